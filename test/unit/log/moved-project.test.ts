import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { listChats } from "../../../src/log/stored-chats";
import { scratchFolder } from "../../support/scratch";
import { edit, startReview } from "../proposal/support";

describe("a project's folder", () => {
  const titles = async (home, root) => (await listChats(home, [root])).map(({ title }) => title);
  async function moved(h, root = path.join(scratchFolder(), "renamed")) {
    await h.chat.dispose();
    fs.renameSync(h.root, root);
    assert.deepEqual(await titles(h.home, root), ["Go on"]);
    return startReview({ root, home: h.home, name: h.chat.name });
  }

  it("takes its chats along when it is moved, with their pending and applied edits", async function () {
    // Wine gives a folder's last change as its birth.
    const [folder, later] = [scratchFolder(), Date.now() / 1000 + 3600];
    fs.utimesSync(folder, later, later);
    if (fs.statSync(folder).birthtimeMs > Date.now() + 60_000) this.skip();
    let h = await startReview({ files: { "a.txt": "a\n", "b.txt": "b\n" } });
    const first = h.root;
    await h.call(edit("a.txt", "a", "A"));
    h = await moved(h);
    await h.send("/apply");
    await h.call(edit("b.txt", "b", "B"));
    h = await moved(h);
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), h.read("b.txt")], ["A\n", "B\n"]);
    h = await moved(h, first);
    for (const _ of ["b", "a"]) await h.send("/undo");
    assert.deepEqual([h.read("a.txt"), h.read("b.txt")], ["a\n", "b\n"]);
  });

  it("leaves its chats where they are when it is copied, or when another takes its place first", async () => {
    const h = await startReview({ files: { "a.txt": "a\n" } });
    await h.call(edit("a.txt", "a", "A"));
    const [copy, old] = ["copy", "old"].map((name) => path.join(scratchFolder(), name));
    fs.renameSync(h.root, old);
    for (const to of [copy, h.root]) fs.cpSync(old, to, { recursive: true });
    assert.deepEqual(await Promise.all([copy, old, h.root].map((root) => titles(h.home, root))), [[], [], ["Go on"]]);
  });
});
