import assert from "node:assert/strict";
import { ChildProcess, execFileSync } from "node:child_process";
import { mock } from "node:test";
import { edit, move, remove, startReview } from "./support";

async function startWithAttributes(test, others = {}) {
  const h = await startReview({ files: { "a.txt": "one\n", ...others } });
  const run = (program, ...args) => execFileSync(program, args, { cwd: h.root, encoding: "utf8" });
  try {
    run("setfacl", "-m", "u:12345:rw,g::-", "a.txt");
    run("setfattr", "-n", "user.origin", "-v", "mine", "a.txt");
  } catch {
    console.log("Skipped: this needs the packages acl and attr, and a disk that holds both.");
    test.skip();
  }
  const attributes = (name) => (run("getfacl", name) + run("getfattr", "-d", name)).replaceAll(name, "");
  return { h, run, attributes };
}

describe("a file's access list and extended attributes", () => {
  it("stay through an apply, a move, a deletion, an undo and a redo", async function () {
    const { h, attributes } = await startWithAttributes(this);
    const before = attributes("a.txt");
    await h.call(edit("a.txt", "one", "two"));
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), attributes("a.txt")], ["two\n", before]);
    await h.call(move("a.txt", "deep/b.txt"));
    for (const [command, name] of [
      ["/apply", "deep/b.txt"],
      ["/undo", "a.txt"],
      ["/undo", "a.txt"],
      ["/redo", "a.txt"],
      ["/redo", "deep/b.txt"],
    ]) {
      await h.send(command);
      assert.equal(attributes(name), before, command);
    }
    await h.call(remove("deep/b.txt"));
    for (const command of ["/apply", "/undo"]) await h.send(command);
    assert.equal(attributes("deep/b.txt"), before);
  });

  it("stay with each of many files, which one process carries over", async function () {
    const others = ["b", "c", "d", "e", "-f"].map((name) => `./${name}.txt`);
    const { h, run, attributes } = await startWithAttributes(
      this,
      Object.fromEntries(others.map((it) => [it, "one\n"])),
    );
    run("setfattr", "-n", "user.origin", "-v", "theirs", "d.txt");
    run("chmod", "750", "e.txt");
    const names = ["a.txt", ...others];
    const before = names.map(attributes);
    await h.call(...names.map((name) => edit(name, "one", "two")));
    const starts = mock.method(ChildProcess.prototype, "spawn");
    await h.send("/apply").finally(() => starts.mock.restore());
    assert.deepEqual([h.read("-f.txt"), names.map(attributes)], ["two\n", before]);
    const copiers = starts.mock.calls.map((call) => call.arguments[0]).filter(({ args }) => /\/cp\b/.test(args));
    assert.deepEqual(
      copiers.map(({ file }) => file),
      ["/bin/cp"],
    );
  });
});
