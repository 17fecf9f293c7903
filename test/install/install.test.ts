import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { copyProject } from "../harness/build.mjs";
import { npm, run, WINDOWS } from "../harness/system.mjs";
import { scratchCli } from "../support/cli";
import { scratchFolder } from "../support/scratch";
import { block, read } from "../unit/proposal/support";
import { commitEverything } from "../unit/features/shell/support";

const PROGRAM = `import { createRequire } from "node:module";
import { CacheFirstLoop, DeepSeekClient, ImmutablePrefix } from "reasonix-pair";
const loop = new CacheFirstLoop({ client: new DeepSeekClient(), prefix: new ImmutablePrefix({ system: "Be brief." }) });
for await (const { role, content } of loop.step("Hello")) if (role === "assistant_final") console.log(content);
console.log(createRequire(import.meta.url)("reasonix-pair").CacheFirstLoop === CacheFirstLoop);`;

/** Installs into a folder outside the checkout, where nothing can be found that the package does not bring. */
async function install(spec: string) {
  const folder = scratchFolder({ "package.json": "{}", "program.mjs": PROGRAM });
  await run(...npm("install", "--prefer-offline", "--no-audit", "--no-fund", spec), { cwd: folder, quiet: true });
  return folder;
}

async function doesTheMainJob(folder: string) {
  const installed = path.join(folder, "node_modules/reasonix-pair");
  const cli = await scratchCli({ files: { "a.txt": "one\n" }, packageFolder: installed });
  // As a shell would start it, by the link that npm made and the file's first line.
  const command = async (lines: string[]) => {
    const bin = path.join(folder, "node_modules/.bin/reasonix-pair");
    const { child, ended } = WINDOWS ? cli.start(["code"]) : cli.spawnIn(bin, ["code"]);
    child.stdin.end(lines.map((line) => `${line}\n`).join(""));
    const { status, stderr } = await ended;
    assert.equal(status, 0, stderr);
  };
  const look = [
    { name: "search_content", args: { pattern: "one" } },
    { name: "run_command", args: { command: "echo parsed" } },
  ];
  cli.sim.reply({ calls: [read("a.txt"), ...look] }, block("a.txt", "one", "two"));
  await command(["make it two"]);
  const results = cli.sim.requests[1].body.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  assert.match(results.join("\n--\n"), /one[^]*--\n[^]*a\.txt[^]*--\nparsed\n/);
  assert.equal(cli.read("a.txt"), "one\n");
  await command(["/apply"]);
  assert.equal(cli.read("a.txt"), "two\n");
  await command(["/undo"]);
  assert.equal(cli.read("a.txt"), "one\n");

  cli.sim.reply("Hi.");
  const { stdout, stderr } = await cli.spawnIn(process.execPath, [path.join(folder, "program.mjs")]).ended;
  assert.equal(stdout, "Hi.\ntrue\n", stderr);
  assert.ok(fs.existsSync(path.join(installed, "dist/types/index.d.ts")));
  assert.deepEqual(cli.sim.problems(), []);
}

describe("the installed package", function () {
  this.timeout(900_000);

  it("does the main job, as a CLI and as a library, from its tarball", async () => {
    const packed = scratchFolder();
    await run(...npm("pack", "--pack-destination", packed), { quiet: true });
    await doesTheMainJob(await install(path.join(packed, fs.readdirSync(packed)[0])));
  });

  it("does the same from a git URL, which npm builds", async () => {
    const repository = scratchFolder();
    copyProject(repository);
    commitEverything(repository);
    await doesTheMainJob(await install(`git+${pathToFileURL(repository).href}`));
  });
});
