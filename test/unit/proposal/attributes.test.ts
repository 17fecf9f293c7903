import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { edit, move, remove, startReview } from "./support";

describe("a file's access list and extended attributes", () => {
  it("stay through an apply, a move, a deletion, an undo and a redo", async function () {
    const h = await startReview({ files: { "a.txt": "one\n" } });
    const run = (program, ...args) => execFileSync(program, args, { cwd: h.root, encoding: "utf8" });
    try {
      run("setfacl", "-m", "u:12345:rw,g::-", "a.txt");
      run("setfattr", "-n", "user.origin", "-v", "mine", "a.txt");
    } catch {
      console.log("Skipped: this needs the packages acl and attr, and a disk that holds both.");
      this.skip();
    }
    const attributes = (name) => (run("getfacl", name) + run("getfattr", "-d", name)).replaceAll(name, "");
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
});
