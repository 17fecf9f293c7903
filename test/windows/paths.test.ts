import assert from "node:assert/strict";
import fs from "node:fs";
import { scratchFolder } from "../support/scratch";
import { edit, move, read, remove, write } from "../unit/proposal/support";
import { namesIn, startOnWindows } from "./support";

describe("paths on Windows", () => {
  it("takes every spelling of a file for that one file", async () => {
    const h = await startOnWindows({ files: { "Src/Main.ts": "0\n" } });
    const file = h.file("Src/Main.ts");
    const spellings = [
      "Src\\Main.ts",
      "src/main.TS",
      file.toLowerCase(),
      `/${file[0].toLowerCase()}${file.slice(2).replaceAll("\\", "/")}`,
      file.replaceAll("\\", "/"),
      ".\\SRC\\Main.ts",
    ];
    await h.call(...spellings.map((name, index) => edit(name, `${index}`, `${index + 1}`)));
    assert.deepEqual(h.rows(), ["pending edit Src/Main.ts +1 -1"]);
    await h.send("/apply");
    assert.deepEqual([h.read(file), namesIn(h.root)], ["6\n", ["Src", "Src/Main.ts"]]);
  });

  it("takes every spelling of a proposed file or folder for that one too", async () => {
    const h = await startOnWindows();
    await h.call(write("Lib/New.ts", "one\n"), edit("lib/new.ts", "one", "two"), write("LIB/other.ts", "x\n"));
    await h.send("/apply");
    assert.deepEqual([h.read("Lib/New.ts"), namesIn(h.root)], ["two\n", ["Lib", "Lib/New.ts", "Lib/other.ts"]]);
  });

  it("takes the editor's c:\\p and a terminal's C:\\P for one project, with its chats, edits, memory and grants", async () => {
    const folder = scratchFolder({ "Project/a.txt": "one\n" });
    const root = `${folder[0].toLowerCase()}${folder.slice(1)}\\Project`;
    const editor = await startOnWindows({ root, settings: {}, answer: "yes", name: "shared" });
    const fact = { type: "project", scope: "project", name: "tabs", description: "Indent with tabs", content: "Tabs." };
    await editor.call({ name: "remember", args: fact }, edit("a.txt", "one", "two"));
    await editor.send("/permissions allow npm test");
    await editor.chat.dispose();

    const terminal = await startOnWindows({
      root: root.toUpperCase(),
      home: editor.home,
      sim: editor.sim,
      kind: "cli",
    });
    await terminal.send("Hello");
    assert.match(terminal.sent(), /Indent with tabs/);
    await terminal.send("/permissions");
    assert.match(JSON.stringify(terminal.items("card").at(-1)), /npm test/);
    await terminal.reopen({ name: "shared" });
    await terminal.send("/apply");
    assert.deepEqual([terminal.read("a.txt"), namesIn(folder)], ["two\n", ["Project", "Project/a.txt"]]);
  });

  it("refuses devices, streams, other drives, and a secret under another spelling", async () => {
    const h = await startOnWindows({ files: { ".env": "TOKEN=abcdefgh1234\n" } });
    const names = ["nul", "aux.txt", "a.txt:stream", "a.txt.", "..\\out.txt", "Q:\\out.txt"];
    for (const result of await h.call(...names.map((name) => write(name, "x")))) {
      assert.match(result, /not a valid file name|outside the workspace/);
    }
    assert.doesNotMatch((await h.call(read(".ENV"), read(".env."), read(".env::$DATA"))).join(), /abcdefgh/);
    assert.deepEqual(h.state().pending, []);
  });

  it("names a read-only file, and applies once it is writable", async () => {
    const h = await startOnWindows({ files: { "a.txt": "a\n" } });
    await h.call(edit("a.txt", "a", "b"));
    fs.chmodSync(h.file("a.txt"), 0o444);
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "read-only"), /a\.txt/);
    fs.chmodSync(h.file("a.txt"), 0o666);
    await h.send("/apply");
    assert.equal(h.read("a.txt"), "b\n");
  });

  describe("a change of case alone", () => {
    it("renames a file, with an edit under its new name, and is undone and redone", async () => {
      const h = await startOnWindows({ files: { "Foo.ts": "one\n" } });
      const results = await h.call(move("Foo.ts", "foo.ts"), edit("foo.ts", "one", "two"), read("foo.ts"));
      assert.match(results[2], /two/, results.join("\n"));
      await h.reopen();
      await h.send("/apply");
      assert.deepEqual([namesIn(h.root), h.read("foo.ts")], [["foo.ts"], "two\n"]);
      await h.send("/undo");
      assert.deepEqual([namesIn(h.root), h.read("Foo.ts")], [["Foo.ts"], "one\n"]);
      await h.send("/redo");
      assert.deepEqual([namesIn(h.root), h.read("foo.ts")], [["foo.ts"], "two\n"]);
    });

    it("renames a folder, and is undone", async () => {
      const h = await startOnWindows({ files: { "Src/a.ts": "a\n", "Src/Deep/b.ts": "b\n" } });
      await h.call(move("Src", "src"));
      await h.send("/apply");
      assert.deepEqual(namesIn(h.root), ["src", "src/Deep", "src/Deep/b.ts", "src/a.ts"]);
      await h.send("/undo");
      assert.deepEqual(namesIn(h.root), ["Src", "Src/Deep", "Src/Deep/b.ts", "Src/a.ts"]);
    });

    it("renames the folders on the way too, or says why not", async () => {
      const names = ["One/a.ts", "Two/Button.tsx", "Three/Utils/a.ts", "Four/a.ts", "Full/a.ts", "Full/b.ts"];
      const h = await startOnWindows({ files: Object.fromEntries(names.map((name) => [name, name])) });
      const results = await h.call(
        move("One/a.ts", "one/a.ts"),
        move("Two/Button.tsx", "two/button.tsx"),
        move("Three/Utils", "three/utils"),
        move("Four", "tmp"),
        move("tmp", "four"),
        move("full/b.ts", "full/c.ts"),
        move("Full/a.ts", "full/a.ts"),
      );
      assert.match(results.at(-1), /Full holds other files. Move the folder Full to full first/);
      const files = () => namesIn(h.root).filter((name) => name.includes("."));
      await h.send("/apply");
      assert.deepEqual(
        files(),
        ["Full/a.ts", "Full/c.ts", "four/a.ts", "one/a.ts", "three/utils/a.ts", "two/button.tsx"],
        results.join("\n"),
      );
      await h.send("/undo");
      assert.deepEqual(files(), names.sort());
    });

    it("works by way of another name, and comes to nothing there and back", async () => {
      const h = await startOnWindows({ files: { "Foo.ts": "foo\n", "Bar.ts": "bar\n" } });
      await h.call(move("Foo.ts", "tmp"), move("tmp", "foo.ts"), move("Bar.ts", "bar.ts"), move("bar.ts", "Bar.ts"));
      assert.equal(h.state().pending.length, 1);
      await h.send("/apply");
      assert.deepEqual(namesIn(h.root), ["Bar.ts", "foo.ts"]);
    });

    it("works by deleting and writing", async () => {
      const h = await startOnWindows({ files: { "Foo.ts": "old\n" } });
      await h.call(remove("Foo.ts"), write("foo.ts", "new\n"));
      await h.send("/apply");
      assert.deepEqual([namesIn(h.root), h.read("foo.ts")], [["foo.ts"], "new\n"]);
    });

    it("never overwrites another file", async () => {
      const h = await startOnWindows({ files: { "a.ts": "a\n", "B.ts": "b\n" } });
      assert.match((await h.call(move("a.ts", "b.ts")))[0], /exists already/);
      await h.call(write("c.ts", "proposed\n"));
      h.write("C.ts", "the user's\n");
      await h.send("/apply");
      assert.deepEqual([namesIn(h.root), h.read("C.ts")], [["B.ts", "C.ts", "a.ts"], "the user's\n"]);
      assert.match(JSON.stringify([h.items("notice"), h.state().pending]), /C\.ts|has been created/);
    });
  });
});
