import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { removeFolder } from "../../src/run/files";
import { standInFor, treesFolder } from "../../src/run/tree/store";
import { afterTest, scratchFolder } from "../support/scratch";
import { edit } from "../unit/proposal/support";
import { call, run, turn } from "../unit/features/shell/support";
import { namesIn, startOnWindows } from "./support";

const WHERE = 'console.log(process.cwd()); require("fs").writeFileSync("lib/where.txt", __dirname);';

const startOnCopy = (files, more = {}) =>
  startOnWindows({ files, settings: { shell: "cmd", sandbox: true }, answer: "yes", ...more });

describe("commands on a copy, on Windows", () => {
  it("see pending edits by the project's path after one question, and leave the disk alone until Apply", async () => {
    const files = { "a.txt": "one\r\n", "Gone.txt": "gone\r\n", "src/b.txt": "b\r\n", "node_modules/x/i.js": "x" };
    const h = await startOnCopy({ ...files, ".gitignore": "*.log", "Foo.ts": "", "where.js": WHERE });
    const before = namesIn(h.root);
    const command = `type "${h.root}\\a.txt" & del gone.txt & ren src lib & node where.js`;
    const result = await turn(h, { calls: [edit("a.txt", "one", "two")] }, call("run_command", { command }));
    assert.ok(result.startsWith(`two\n${h.root}\n`), result);
    await h.reopen();
    assert.match(await run(h, "echo x>out.log & type node_modules\\x\\i.js"), /^x/);
    assert.match(await run(h, "ren Foo.ts x & ren x foo.ts"), /by case alone/);
    assert.deepEqual([namesIn(h.root), h.questions.length, h.state().shell.runner.kind], [before, 1, "copy"]);
    await h.send("/keep out.log");
    await h.send("/apply");
    assert.deepEqual(
      ["a.txt", "lib/b.txt", "lib/where.txt", "out.log"].map((name) => h.read(name).trim()),
      ["two", "b", h.root, "x"],
    );
    assert.deepEqual(
      namesIn(h.root).filter((name) => /^(gone|src|foo)/i.test(name)),
      ["Foo.ts"],
    );
    await h.send("/undo");
    assert.deepEqual(namesIn(h.root), before);
  });

  it("prove a change through a script that names the project", async () => {
    const h = await startOnCopy(
      { "a.js": "exports.a = 1;" },
      { flags: { unconfined: true, checks: ["node check.js"] } },
    );
    h.write("check.js", `process.exit(require(${JSON.stringify(path.join(h.root, "a.js"))}).a === 2 ? 0 : 1);`);
    await turn(h, { calls: [edit("a.js", "1", "2")] });
    const verdict = await h.chat.query({ kind: "verdict", wait: true });
    assert.equal(verdict.kind, "proven", JSON.stringify(verdict));
  });

  it("get a path that needs no quotes, though the home's does", async () => {
    const [root, home] = [scratchFolder(), path.join(scratchFolder(), "Jo Doe", ".reasonix")];
    afterTest(() => removeFolder(standInFor(treesFolder(home))));
    const h = await startOnCopy({ "a.txt": "one" }, { root, home });
    const command = `type ${root}\\a.txt`;
    assert.match(await turn(h, { calls: [edit("a.txt", "one", "two")] }, call("run_command", { command })), /^two/);
    assert.equal(h.read("a.txt"), "one");
  });

  it("are had for a network folder, by its own path", async function () {
    // Wine finds a share in a folder of its prefix, and on no host.
    if (!process.env.WINEPREFIX) this.skip();
    const [share, local] = ["\\\\", path.win32.join("Z:", process.env.WINEPREFIX, "dosdevices/unc/")];
    fs.mkdirSync(`${local}host\\share`, { recursive: true });
    const [{ native }, { realpath }] = [fs.realpathSync, fs.promises];
    afterTest(() => ([fs.realpathSync.native, fs.promises.realpath] = [native, realpath]));
    fs.realpathSync.native = (file) => native(file).replace(local, share);
    fs.promises.realpath = async (file) => fs.realpathSync.native(file);
    const root = `${share}host\\share\\app`;
    const h = await startOnCopy({ "a.txt": "one\r\n", "where.js": WHERE, "lib/b.txt": "" }, { root });
    const command = `type ${root}\\a.txt & node where.js`;
    const result = await turn(h, { calls: [edit("a.txt", "one", "two")] }, call("run_command", { command }));
    assert.ok(result.startsWith(`two\n${root}\n`), result);
    assert.equal(h.read("a.txt"), "one\r\n");
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), h.read("lib/where.txt")], ["two\r\n", root]);
  });

  it("follow a junction to the copy", async function () {
    const h = await startOnCopy({ "packages/lib/a.txt": "one", "node_modules/.keep": "" });
    const link = path.join(h.root, "node_modules/lib");
    try {
      fs.symlinkSync(path.join(h.root, "packages/lib"), link, "junction");
      fs.readlinkSync(link);
    } catch {
      // Wine may have none.
      this.skip();
    }
    const command = "type node_modules\\lib\\a.txt";
    assert.match(
      await turn(h, { calls: [edit("packages/lib/a.txt", "one", "two")] }, call("run_command", { command })),
      /^two/,
    );
  });

  it("name a write that reaches the real project, which can be put back", async () => {
    const h = await startOnCopy({ "a.txt": "one" });
    h.write(
      "x.js",
      `require("fs").writeFileSync(Buffer.from("${Buffer.from(h.root).toString("hex")}", "hex") + "/a.txt", "two");`,
    );
    assert.match(await run(h, "node x.js"), /the user's own a.txt changed/);
    await h.send("/sandbox undo");
    assert.equal(h.read("a.txt"), "one");
  });
});
