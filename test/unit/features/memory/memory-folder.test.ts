import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { MAX_MEMORY_LENGTH, MemoryFolder } from "../../../../src/features/memory/folder";
import { scratchFolder, writeFiles } from "../../../support/scratch";
import { projectHash } from "../../../../src/support/home";
import { scratchHome, shared } from "../../../support/folders";

const fail = (problem) => assert.fail(problem);
const memory = (name, description = "Short", content = "Long.") => ({ name, type: "user", description, content });
const read = (file) => fs.readFileSync(file, "utf8");
const age = (file) => fs.utimesSync(file, 1000, 1000);

describe("a memory folder", () => {
  it("writes the bytes that Reasonix 0.11 wrote", async function () {
    const theirs = new MemoryFolder(shared(this, "reasonix-home"), projectHash("/srv/demo"));
    const ours = new MemoryFolder(scratchHome(), projectHash("/srv/demo"));
    assert.deepEqual(theirs.names(), ["no-default-exports", "test_command"]);
    for (const name of theirs.names().reverse()) await ours.write(await theirs.read(name, fail));
    const undated = (file) => read(file).replace(/^created: \d{4}-\d\d-\d\d$/m, "");
    for (const name of ["MEMORY", ...theirs.names()])
      assert.equal(undated(ours.fileOf(name)), undated(theirs.fileOf(name)));
  });

  it("keeps the keys and index lines that it does not know", async () => {
    const folder = new MemoryFolder(scratchHome());
    writeFiles(folder.folder, {
      "my_style.md":
        "\uFEFF---\r\nid: 7\r\nname: my-style\r\n# mine\r\ndescription: >\r\n  Old\r\ncreated_at: 2026-01-01\r\nmetadata:\r\n  type: feedback\r\n  scope: global\r\n---\r\nOld.\r\n",
      "MEMORY.md": "# Mine\n\n- [my-style](my_style.md) — Old\n- by hand\n- [gone](gone.md) — No file\n",
    });
    assert.equal((await folder.read("my_style", fail)).type, "feedback");
    await folder.write(memory("My-Style", "New: yes"));
    assert.equal(
      read(folder.fileOf("my_style")),
      '---\nid: 7\nname: my-style\n# mine\ndescription: "New: yes"\ncreated_at: 2026-01-01\nmetadata:\n  type: user\n  scope: global\n---\nLong.\n',
    );
    await folder.remove(["my_style"]);
    assert.equal(read(folder.indexFile), "# Mine\n\n- by hand\n- [gone](gone.md) — No file\n");
  });

  it("lists an entry that was written after its index, and removes an empty index", async () => {
    const folder = new MemoryFolder(scratchHome());
    await folder.write(memory("bbb"));
    age(folder.indexFile);
    writeFiles(folder.folder, { "aaa.md": "No front matter." });
    assert.deepEqual(await folder.index(fail), ["- [aaa](aaa.md) — No front matter.", "- [bbb](bbb.md) — Short"]);
    await folder.remove(["bbb"]);
    await folder.remove(["aaa"]);
    assert.deepEqual(fs.readdirSync(folder.folder), []);
  });

  it("lists its entries past an unreadable index, and never writes over that", async () => {
    const folder = new MemoryFolder(scratchHome());
    writeFiles(folder.folder, { "aaa.md": "Fine", "MEMORY.md": "Mine\0" });
    const problems = [];
    assert.deepEqual(await folder.index((problem) => problems.push(problem)), ["- [aaa](aaa.md) — Fine"]);
    assert.match(problems[0], /MEMORY.md was not read/);
    await assert.rejects(folder.write(memory("bbb")), /MEMORY.md was not read/);
    assert.equal(read(folder.indexFile), "Mine\0");
  });

  it("lets no name or link leave the folder", async () => {
    const home = scratchHome({ "REASONIX.md": "Mine" });
    const folder = new MemoryFolder(home);
    await folder.write(memory("fine", "One\ntype: other"));
    assert.equal((await folder.read("fine", fail)).type, "user");
    for (const name of ["../../REASONIX", "a/b/c", "..\\x\\y", ".hidden", "memory", "ab", "x".repeat(41), "abc\n"]) {
      await assert.rejects(folder.write(memory(name)), /name has 3 to 40/);
      await assert.rejects(folder.remove([name]), /no memory named/);
      assert.equal(await folder.read(name, fail), undefined);
    }
    const outside = path.join(scratchFolder({ "a.md": "Outside" }), "a.md");
    fs.symlinkSync(outside, folder.fileOf("link"));
    await assert.rejects(folder.read("link", fail), /real path/);
    await assert.rejects(folder.write(memory("link")), /real path/);
    await assert.rejects(folder.write(memory("big", "Big", "x".repeat(MAX_MEMORY_LENGTH + 1))), /at most/);
    assert.deepEqual([read(outside), read(path.join(home, "REASONIX.md"))], ["Outside", "Mine"]);
  });

  it("takes a change back byte for byte, but not over a later one", async () => {
    const folder = new MemoryFolder(scratchHome());
    const bytes = Buffer.from("\uFEFF---\r\ndescription: 中文\r\n---\r\nOld", "utf16le");
    writeFiles(folder.folder, { "old.md": bytes, "MEMORY.md": "- [Label](old.md) — my words\n" });
    age(folder.fileOf("old"));
    await folder.revert(await folder.write(memory("old")));
    await folder.revert(await folder.remove(["old"]));
    assert.deepEqual(
      [fs.readFileSync(folder.fileOf("old")), read(folder.indexFile)],
      [bytes, "- [Label](old.md) — my words\n"],
    );
    const change = await folder.write(memory("new"));
    fs.appendFileSync(folder.fileOf("new"), "Mine.");
    await assert.rejects(folder.revert(change), /has changed since/);
  });
});
