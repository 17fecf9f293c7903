import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { usageStats } from "../../../src/cost/usage-stats";
import { MemoryFolder } from "../../../src/features/memory/folder";
import { configFile } from "../../../src/support/config";
import { readUserJson } from "../../../src/support/user-files";
import { scratchHome } from "../../support/folders";

const NOBODY = 65534;
const fail = (problem) => assert.fail(problem);

async function startWriter(args: (string | number)[], wrapper: string[] = []) {
  const [program, ...rest] = [
    ...wrapper,
    process.execPath,
    "--import",
    "tsx",
    path.join(__dirname, "home-writer.ts"),
    ...args.map(String),
  ];
  const child = spawn(program, rest, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  const ended = once(child, "close");
  await Promise.race([once(child, "message"), ended.then(() => assert.fail("The writer did not start."))]);
  const rounds: string[][] = [];
  child.on("message", (failures: string[]) => rounds.push(failures));
  const run = async () => {
    child.send("go");
    await ended;
    return rounds;
  };
  return { child, run };
}

async function stored(home) {
  const folder = new MemoryFolder(home);
  for (const name of folder.names()) assert.equal((await folder.read(name, fail)).content.length, 30_000);
  const { value, problem } = readUserJson(configFile(home));
  assert.equal(problem, undefined);
  const index = await folder.index(fail);
  return {
    usage: (await usageStats(home)).periods.all.turns,
    memory: index.length,
    config: Object.keys(value.written ?? {}).length,
  };
}

describe("one home", function () {
  this.timeout(120_000);

  it("loses no usage, memory or config when processes write at once", async () => {
    const home = scratchHome();
    const writers = await Promise.all(["one", "two", "three"].map((id) => startWriter([home, id, 8])));
    assert.deepEqual((await Promise.all(writers.map(({ run }) => run()))).flat(2), []);
    assert.deepEqual(await stored(home), { usage: 24, memory: 24, config: 24 });
    assert.equal((await usageStats(home)).skipped, 0);
    assert.equal(fs.readFileSync(new MemoryFolder(home).indexFile, "utf8").trim().split("\n").length, 24);
  });

  it("keeps every finished write through kill -9, and the next process goes on", async () => {
    const home = scratchHome();
    const [victim, next] = await Promise.all([startWriter([home, "victim", 1000]), startWriter([home, "next", 1])]);
    victim.child.send("go");
    await once(victim.child, "message");
    const watcher = fs.watch(new MemoryFolder(home).folder, (_, name) => {
      if (name?.startsWith("victim-")) victim.child.kill("SIGKILL");
    });
    await once(victim.child, "close");
    watcher.close();
    const before = await stored(home);
    assert.ok(Object.values(before).every((count) => count >= 1));
    assert.deepEqual(await next.run(), [[]]);
    assert.deepEqual(await stored(home), {
      usage: before.usage + 1,
      memory: before.memory + 1,
      config: before.config + 1,
    });
  });

  it("names the cause when it is read-only, and changes nothing", async function () {
    if (process.platform === "win32") return this.skip();
    const home = scratchHome({ "config.json": '{"mine": 1}' });
    fs.chmodSync(path.dirname(home), 0o755);
    fs.chmodSync(home, 0o555);
    const [failures] = await (await startWriter([home, "one", 1, ...(process.getuid() === 0 ? [NOBODY] : [])])).run();
    fs.chmodSync(home, 0o755);
    assert.equal(failures.length, 3);
    for (const failure of failures) assert.ok(failure.startsWith(`Permission was denied for ${home}`), failure);
    assert.deepEqual([fs.readdirSync(home), readUserJson(configFile(home)).value], [["config.json"], { mine: 1 }]);
  });

  it("keeps the old files whole when a write runs out of room", async function () {
    if (process.platform === "win32") return this.skip();
    const home = scratchHome({ "config.json": '{"mine": 1}' });
    const limited = ["sh", "-c", 'ulimit -f 16; TSX_DISABLE_CACHE=1 exec "$@"', "sh"];
    const [failures] = await (await startWriter([home, "one", 1], limited)).run();
    assert.equal(failures.length, 2, failures.join("\n"));
    assert.deepEqual(
      [await stored(home), readUserJson(configFile(home)).value],
      [{ usage: 1, memory: 0, config: 0 }, { mine: 1 }],
    );
  });
});
