import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { removeFolder } from "../../../../src/run/files";
import { CleanTrees } from "../../../../src/run/tree/clean";
import { pruneTrees, storedTrees } from "../../../../src/run/tree/store";
import { itAtLength } from "../../../support/at-length";
import { afterTest, writeFiles } from "../../../support/scratch";
import { COMMIT_ALL, describeOnLinux, project, treesOf } from "./support";

const INSTALL = "echo {} > package.json; mkdir node_modules; echo installed > node_modules/a";

describeOnLinux("tree: how long it lasts", () => {
  it("keeps installs and commits across a reload while something is pending, and goes when nothing is", async () => {
    const p = project({ a: "a" });
    p.real(COMMIT_ALL);
    await p.ok(`${INSTALL}; git commit -q --allow-empty -m second`);
    await p.sandbox.dispose();
    fs.writeFileSync(p.at("a"), "saved\n");
    const runner = p.reopen();
    const { output, changes, notes } = await p.ok("cat a node_modules/a; git log --format=%s", { runner });
    assert.deepEqual([output, changes, notes], ["saved\ninstalled\nsecond\nfirst\n", [], []]);
    p.layer.clear();
    p.git.pending = [];
    await runner.dispose();
    assert.deepEqual(treesOf(p), []);
  });

  it("lasts for its ignored files, which are listed before any command until the user writes them", async () => {
    const p = project({ ".gitignore": "out" });
    await p.ok("printf x > out");
    await p.sandbox.dispose();
    assert.deepEqual(await p.reopen().ignoredFiles(), [{ file: p.at("out"), operation: "create", size: 1 }]);
    fs.writeFileSync(p.at("out"), "the user's");
    assert.deepEqual(await p.reopen().ignoredFiles(), []);
  });

  it("passes back and forth between two runners of one chat", async () => {
    const p = project();
    const runner = p.reopen();
    await p.ok(INSTALL);
    await p.ok("echo other >> node_modules/a", { runner });
    assert.equal(await p.says("cat node_modules/a"), "installed\nother");
  });

  itAtLength("is not taken from a runner whose job is running", async () => {
    const p = project();
    await p.start("echo up; sleep 60", { background: true }).prints("up");
    await assert.rejects(p.run("true", { runner: p.reopen() }), /Another window or terminal/);
  });

  for (const [loss, lose] of Object.entries({
    "is gone": removeFolder,
    "is of another version": (tree) => fs.writeFileSync(path.join(tree, "manifest.json"), '{"version":0}'),
  })) {
    it(`is made again from the layer where it ${loss}, and says what is lost`, async () => {
      const p = project();
      await p.ok(INSTALL);
      await p.sandbox.dispose();
      await lose((await storedTrees(p.options.stateFolder))[0].folder);
      const { output, notes } = await p.ok("ls", { runner: p.reopen() });
      assert.equal(output, "package.json\n");
      assert.match(notes.join(), /installs are gone/);
    });
  }

  it("prunes the oldest trees past the age and the size, but none that is in use", async () => {
    const p = project();
    await p.start("echo up; sleep 60", { background: true }).prints("up");
    const [{ folder: used }] = await storedTrees(p.options.stateFolder);
    for (const file of ["request", "manifest.json", "."]) fs.utimesSync(path.join(used, file), 1, 1);
    for (const [name, days] of Object.entries({ "chat-new": 0, "chat-older": 1, "chat-oldest": 2, "scratch-1": 1 })) {
      const folder = path.join(p.options.stateFolder, name);
      writeFiles(folder, { data: "x".repeat(name === "scratch-1" ? 1 : 100_000) });
      fs.utimesSync(folder, 1, Date.now() / 1000 - days * 86_400);
    }
    await pruneTrees(p.options.stateFolder, { days: 14, bytes: 280_000 });
    assert.deepEqual(
      fs.readdirSync(p.options.stateFolder).sort(),
      [path.basename(used), "chat-new", "chat-older"].sort(),
    );
  });

  it("starts each command from the user's files in clean trees", async () => {
    const p = project({ "d/a": "a", ".gitignore": "node_modules\n", "node_modules/.store/a": "old" });
    const runner = new CleanTrees(() => ({ ...p.options }));
    afterTest(() => runner.dispose());
    await p.ok(`${INSTALL}; mv d e`, { runner, writes: "drop" });
    await runner.expect([]);
    writeFiles(p.root, { later: "", "node_modules/.store/a": "new" });
    assert.match(
      await p.says("ls; cat node_modules/.store/a", { runner, writes: "drop" }),
      /^d\slater\snode_modules\snew$/,
    );
    await runner.dispose();
    assert.deepEqual(treesOf(p), []);
  });
});
