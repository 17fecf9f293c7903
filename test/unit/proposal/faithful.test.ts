import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import iconv from "iconv-lite";
import { scratchFolder } from "../../support/scratch";
import { block, Buffers, edit, move, numbered, read, remove, startReview, write } from "./support";

describe("faithful edits", () => {
  it("keeps each encoding, and refuses a character that it cannot hold", async () => {
    const samples = {
      gbk: "// 用户名不区分大小写\n",
      shiftjis: "// ユーザー名の検索\n",
      windows1252: "// café, don’t\n",
      utf16le: "\uFEFF// 你好\n",
      utf16be: "\uFEFF// 你好\n",
    };
    const names = Object.keys(samples);
    const bytes = (name, value) => iconv.encode(`${samples[name]}x = ${value};\n`, name);
    const h = await startReview({ files: Object.fromEntries(names.map((name) => [name, bytes(name, 1)])) });
    assert.deepEqual(
      await h.call(...names.map((name) => read(name))),
      names.map((name) => `1: ${samples[name].replace("\uFEFF", "")}2: x = 1;`),
    );
    await h.call(...names.map((name) => edit(name, "x = 1", "x = 2")));
    await h.send("/apply");
    for (const name of names) assert.deepEqual(h.bytes(name), bytes(name, 2), name);

    const results = await h.call(...names.map((name) => edit(name, "x = 2", "x = 😀")));
    for (const result of results.slice(0, 3)) assert.match(result, /cannot hold 😀 \(U\+1F600\)/);
    await h.send("/apply");
    for (const name of names) assert.deepEqual(h.bytes(name), bytes(name, name.startsWith("utf") ? "😀" : 2), name);
  });

  it("refuses to edit text that cannot be decoded, and still reads it", async () => {
    const damaged = Buffer.concat([Buffer.from("// 用户名不区分大小写 "), Buffer.of(0xe4), Buffer.from("\nx = 1;\n")]);
    const h = await startReview({ files: { "a.ts": damaged } });
    const [seen, edited, written] = await h.call(read("a.ts"), edit("a.ts", "1", "2"), write("a.ts", "x"));
    assert.match(seen, /用户名/);
    assert.match(edited, /cannot be edited safely/);
    assert.match(written, /cannot be edited safely/);
  });

  it("matches across line endings, and keeps them, the BOM and a missing final newline", async () => {
    const cases = {
      crlf: ["a\r\nb\r\nc\r\n", "a\r\nB\r\nnew\r\nc\r\n"],
      mixed: ["a\nb\r\nc\nd\r\n", "a\nB\r\nnew\r\nc\nd\r\n"],
      bom: ["\uFEFFa\nb\nc\n", "\uFEFFa\nB\nnew\nc\n"],
      bare: ["a\r\nb", "a\r\nB\r\nnew"],
      cr: ["a\rb\rc\r", "a\rB\rnew\rc\r"],
    };
    const files = Object.fromEntries(Object.entries(cases).map(([name, [before]]) => [name, before]));
    const h = await startReview({ files: { ...files, whole: "\uFEFFa\r\nb\r\n" } });
    await h.call(...Object.keys(cases).map((name) => edit(name, "a\nb", "a\nB\nnew")), write("whole", "x\ny\n"));
    await h.send("/apply");
    for (const [name, [, after]] of Object.entries(cases)) assert.equal(h.read(name), after);
    assert.equal(h.read("whole"), "\uFEFFx\r\ny\r\n");
    await h.send("/undo");
    for (const [name, before] of Object.entries(files)) assert.equal(h.read(name), before);
  });

  it("writes replacement patterns literally, as previewed", async () => {
    const h = await startReview({ files: { "a.py": "tag = 1\n" } });
    h.sim.reply(block("a.py", "tag = 1", `tag = "$& $$ $' $1"`));
    await h.send("Change it");
    const { after } = await h.review().sides(h.file("a.py"));
    await h.send("/apply");
    assert.equal(after, `tag = "$& $$ $' $1"\n`);
    assert.equal(h.read("a.py"), after);
  });

  it("refuses a block whose divider is unclear, and resolves the conflict through edit_file", async () => {
    const conflict = "<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> other";
    const h = await startReview({ files: { "a.txt": `${conflict}\n`, "b.md": "Title\n=======\n" } });
    h.sim.reply(
      `${block("a.txt", conflict, "both")}\n${block("b.md", "Title\n=======", "Name\n=======")}`,
      { calls: [edit("a.txt", conflict, "both"), edit("b.md", "Title\n=======", "Name\n=======")] },
      "Done.",
    );
    await h.send("Resolve it");
    assert.match(h.sent(1), /Block 1 of 2: .*divider is unclear. Use edit_file[^]*Block 2 of 2: .*divider is unclear/);
    await h.send("/apply");
    assert.deepEqual([h.read("a.txt"), h.read("b.md")], ["both\n", "Name\n=======\n"]);
  });

  it("refuses a SEARCH that occurs twice, naming both lines", async () => {
    const h = await startReview({ files: { "a.c": numbered(10).replace(/line [49]/g, "  return 0;") } });
    assert.match((await h.call(edit("a.c", "return 0;", "return 1;")))[0], /a\.c at lines 4, 9\./);
    assert.deepEqual(h.state().pending, []);
  });

  it("takes none of three blocks when the second misses, and one retry is enough", async () => {
    const text = `${numbered(20)}const total = price * count;\n${numbered(20).replaceAll("line", "row")}`;
    const h = await startReview({ files: { "a.ts": text }, settings: { autoApply: true } });
    const reply = (second) =>
      [block("a.ts", "line 20", "L"), block("a.ts", second, "M"), block("a.ts", "row 20", "R")].join("\n\n");
    h.sim.reply(reply("const total = price * amount;"), "I give up.");
    await h.send("Change it");
    assert.match(h.sent(), /Block 2 of 3: SEARCH is not in a\.ts\. .*Nearest, lines 19-23:[^]*price \* count;/);
    assert.deepEqual([h.read("a.ts"), h.state().pending], [text, []]);
    h.sim.reply(reply("const total = price * amount;"), reply("const total = price * count;"));
    await h.send("Again");
    assert.match(h.read("a.ts"), /line 19\nL\nM\nrow 1\n[^]*R\n$/);
  });

  it("stops asking for better blocks after three retries", async () => {
    const h = await startReview({ files: { "a.ts": "one\n" }, script: () => block("a.ts", "two", "three") });
    await h.send("Change it");
    assert.equal(h.sim.requests.length, 4);
    assert.match(h.noticeAt(-1, "edits-given-up"), /\b4 times/);
  });

  it("names the indentation, and shows the real lines", async () => {
    const h = await startReview({ files: { "a.go": "func a() {\n\tif x {\n\t\treturn\n\t}\n}\n" } });
    const [result] = await h.call(edit("a.go", "    if x {\n        return\n    }", ""));
    assert.match(result, /indentation differs: the file has tabs, SEARCH has 4 spaces/);
    assert.ok(result.includes("\tif x {\n\t\treturn\n\t}"));
  });

  it("flags a rewrite that stands a comment for code, and never auto-applies it", async () => {
    const h = await startReview({ files: { "a.ts": numbered(200) }, settings: { autoApply: true } });
    const [result] = await h.call(write("a.ts", `${numbered(10)}// other handlers as before\n`));
    assert.match(result, /waits for the user's review.*other handlers as before/);
    await h.call(edit("a.ts", "line 3", "three"));
    assert.match(h.state().pending[0].warning, /other handlers as before/);
    assert.equal(h.read("a.ts"), numbered(200));
  });

  it("starts from unsaved typing, which survives reject, accept and undo, and saves only when told", async () => {
    const documents = new Buffers();
    const h = await startReview({ files: { "a.ts": "one\ntwo\n" }, frontEnd: { documents } });
    const file = h.file("a.ts");
    documents.type(file, "typed\none\ntwo\n");
    await h.call(edit("a.ts", "two", "2"));
    assert.deepEqual(await h.review().sides(file), { before: "typed\none\ntwo\n", after: "typed\none\n2\n" });
    await h.send("/discard");
    assert.equal(documents.get(file).text, "typed\none\ntwo\n");

    await h.call(edit("a.ts", "two", "2"));
    documents.type(file, "typed more\none\ntwo\n");
    await h.send("/apply");
    assert.deepEqual([documents.get(file).text, h.read("a.ts")], ["typed more\none\n2\n", "one\ntwo\n"]);
    const save = h.items("notice").at(-1).actions[0].intent;
    assert.match(await h.told(), /a\.ts is unsaved in the editor/);
    await h.chat.dispatch(save);
    assert.equal(h.read("a.ts"), "typed more\none\n2\n");
    await h.send("/undo");
    assert.deepEqual([h.read("a.ts"), documents.reloads], ["typed more\none\ntwo\n", [file]]);
  });

  it("refuses to touch a buffer that the editor misread, or to delete one with unsaved typing", async () => {
    const documents = new Buffers();
    const gbk = iconv.encode("// 用户名\nx\n", "gbk");
    const h = await startReview({ files: { "a.c": gbk, "b.c": "b\n" }, frontEnd: { documents } });
    documents.type(h.file("a.c"), `${gbk.toString()}typed`);
    documents.type(h.file("b.c"), "typed\n");
    assert.match((await h.call(edit("a.c", "x", "y"), remove("b.c")))[0], /is in gbk, but is open as utf8/);
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "unsaved-typing"), /b\.c/);
    assert.ok(h.exists("b.c"));
  });

  it("places the edit again after the user's change, or refuses it as stale", async () => {
    const h = await startReview({ files: { "a.ts": numbered(5), "b.ts": "b\n" } });
    await h.call(edit("a.ts", "line 3", "three"));
    h.write("a.ts", `mine\n${numbered(5).replace("line 4", "four")}`.replaceAll("\n", "\r\n"));
    await h.send("/apply");
    assert.equal(h.read("a.ts"), "mine\r\nline 1\r\nline 2\r\nthree\r\nfour\r\nline 5\r\n");

    await h.call(edit("b.ts", "b", "B"), edit("a.ts", "line 5", "five"));
    h.write("a.ts", "mine\nline 1\nline 2\nthree\nfour\nmy five\n");
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "stale-edit"), /a\.ts .*line 6/);
    assert.deepEqual([h.read("a.ts").endsWith("my five\n"), h.read("b.ts")], [true, "b\n"]);
    assert.match(h.state().pending[0].warning, /has changed/);
    assert.deepEqual(await h.review().hunks(h.file("a.ts")), []);

    const [seen, edited] = await h.call(read("a.ts"), edit("a.ts", "my five", "our five"));
    assert.match(edited, /earlier pending edits to it are dropped/);
    assert.match(seen, /^\[Your pending edit is not shown[^]*my five/);
    await h.send("/apply");
    assert.ok(h.read("a.ts").endsWith("our five\n"));
  });

  it("refuses to create over, delete or edit what the user made, changed or deleted meanwhile", async () => {
    const h = await startReview({ files: { old: "old\n", lost: "lost\n" } });
    await h.call(write("new", "new\n"), remove("old"), edit("lost", "lost", "found"));
    h.write("new", "mine\n");
    h.write("old", "old\nmine\n");
    fs.rmSync(h.file("lost"));
    for (const name of ["new", "old", "lost"]) await h.send(`/apply ${name}`);
    assert.match(h.noticesOf("stale-edit"), /new has been created[^]*old has changed[^]*lost has been deleted/);
    assert.deepEqual([h.read("new"), h.read("old"), h.exists("lost")], ["mine\n", "old\nmine\n", false]);
  });

  it("refuses a rewrite of a file that the user changed after the model read it", async () => {
    const h = await startReview({ files: { "a.ts": "one\n" }, settings: { autoApply: true } });
    await h.call(read("a.ts"));
    h.write("a.ts", "one\nmine\n");
    const results = await h.call(
      write("a.ts", "1\n"),
      read("a.ts"),
      write("a.ts", "1\nmine\n"),
      write("a.ts", "2\nmine\n"),
    );
    assert.match(results[0], /has changed since you read it/);
    assert.deepEqual(results.slice(2), ["Applied.", "Applied."]);
  });

  it("refuses a write through a link that leaves the root, also one made after the proposal", async () => {
    const outside = scratchFolder();
    const h = await startReview();
    fs.symlinkSync(outside, h.file("link"));
    const [result] = await h.call(write("link/a.txt", "x"), write("later/a.txt", "x"));
    assert.ok(result.includes(`its real path is ${path.join(outside, "a.txt")}`));
    fs.symlinkSync(outside, h.file("later"));
    await h.send("/apply");
    assert.match(h.noticeAt(-1, "stale-edit"), /later has become a link/);
    assert.deepEqual(fs.readdirSync(outside), []);
    await h.send("/discard");
    assert.deepEqual(h.state().pending, []);
  });

  it("keeps modes, hard links and links inside the root", async () => {
    const h = await startReview({ files: { "run.sh": "one\ntwo\n", hard: "hard\n" } });
    fs.chmodSync(h.file("run.sh"), 0o775);
    fs.symlinkSync("run.sh", h.file("alias"));
    fs.linkSync(h.file("hard"), h.file("twin"));
    const results = await h.call(
      edit("alias", "one", "1"),
      edit("run.sh", "two", "2"),
      edit("hard", "hard", "H"),
      remove("alias"),
    );
    assert.match(results[3], /is a link/);
    await h.send("/apply");
    assert.deepEqual([h.read("run.sh"), fs.readlinkSync(h.file("alias")), h.read("twin")], ["1\n2\n", "run.sh", "H\n"]);
    await h.call(move("run.sh", "bin/run.sh"));
    await h.send("/apply");
    assert.equal(fs.statSync(h.file("bin/run.sh")).mode & 0o777, 0o775);
  });
});
