import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import iconv from "iconv-lite";
import { Buffers, edit, move, numbered, read, remove, startReview, write } from "../proposal/support";
import { withEachEngine } from "../tools/support";

const tool =
  (name) =>
  (args = {}) => ({ name, args });
const [list, tree, info, names, content] = [
  "list_directory",
  "directory_tree",
  "get_file_info",
  "search_files",
  "search_content",
].map(tool);

describe("read_file", () => {
  it("numbers the lines, and gives ranges with their place", async () => {
    const h = await startReview({ files: { "a.ts": numbered(4).replaceAll("\n", "\r\n"), empty: "" } });
    const reads = [
      {},
      { range: "2-3" },
      { range: "4-99" },
      { head: 1 },
      { tail: 1 },
      { range: "9-10" },
      { range: "x" },
    ];
    assert.deepEqual(await h.call(...reads.map((args) => read("a.ts", args)), read("empty"), read("no"), read(".")), [
      "1: line 1\n2: line 2\n3: line 3\n4: line 4",
      "[lines 2-3 of 4]\n2: line 2\n3: line 3",
      "[lines 4-4 of 4]\n4: line 4",
      "[lines 1-1 of 4]\n1: line 1",
      "[lines 4-4 of 4]\n4: line 4",
      "The file has only 4 lines.",
      'range must be like "10-40".',
      "[empty file]",
      "no does not exist.",
      ". is a folder. It holds:\na.ts\nempty",
    ]);
  });

  it("says which offset to read next, and the two parts make the whole", async () => {
    const h = await startReview({ files: { "a.ts": numbered(3000) } });
    const [first] = await h.call(read("a.ts"));
    const [second] = await h.call(read("a.ts", { offset: Number(/go on at offset (\d+)/.exec(first)[1]) }));
    assert.ok(first.length <= 32_000);
    assert.equal(
      `${[first, second].map((part) => part.replace(/.*\n/, "")).join("\n")}\n`.replace(/^\d+: /gm, ""),
      numbered(3000),
    );
  });

  it("answers shortly for a binary file, a huge one and a pipe", async () => {
    const h = await startReview({ files: { "a.png": Buffer.of(1, 0, 0, 2, 3), "big.log": "" } });
    fs.truncateSync(h.file("big.log"), 2 ** 25);
    const [binary, huge] = await h.call(read("a.png"), read("big.log"));
    assert.match(binary, /not text: \[binary, 5 bytes/);
    assert.match(huge, /has 33554432 bytes; the limit is/);
    if (process.platform === "win32") return;
    execFileSync("mkfifo", [h.file("pipe")]);
    assert.deepEqual(await h.call(read("pipe")), ["pipe is not a regular file."]);
  });

  it("answers a repeated read in one line, only while the first is still in the request", async () => {
    const h = await startReview({ files: { "a.ts": numbered(50) } });
    const isShort = async () => (await h.call(read("a.ts")))[0].startsWith("Unchanged");
    assert.deepEqual([await isShort(), await isShort()], [false, true]);
    await h.reopen();
    assert.equal(await isShort(), true);
    h.write("a.ts", numbered(51));
    assert.equal(await isShort(), false);
    h.log.append({ type: "break", reason: "compaction", tokens: 0 });
    assert.equal(await isShort(), false);
    h.sim.reply({ calls: [read("a.ts")] }, "Done.");
    await h.send("/retry");
    assert.match(h.results().at(-1), /^1: line 1\n[^]*51: line 51$/);
  });
});

describe("the writing tools", () => {
  it("compose: each acts on what the earlier ones proposed", async () => {
    const h = await startReview({ files: { "index.ts": "code\n", a: "a\n", b: "b\n", c: "c\n" } });
    const results = await h.call(
      ...[move("index.ts", "core.ts"), edit("core.ts", "code", "CODE"), write("index.ts", "export\n")],
      ...[move("a", "spare"), move("b", "a"), move("spare", "b")],
      ...[write("scratch", "x"), remove("scratch"), move("c", "d"), move("d", "c")],
    );
    assert.ok(
      results.every((result) => /^(Proposed|No change)/.test(result)),
      results.join("\n"),
    );
    await h.send("/apply");
    const files = Object.fromEntries(fs.readdirSync(h.root).map((name) => [name, h.read(name)]));
    assert.deepEqual(files, { "index.ts": "export\n", "core.ts": "CODE\n", a: "b\n", b: "a\n", c: "c\n" });
  });

  it("refuse what cannot work, with the reason", async () => {
    const h = await startReview({ files: { a: "a\n", "lib/b": "b\n", bin: Buffer.of(0, 0, 0) } });
    const calls = [
      edit("a", "", "x"),
      edit("a", "a", "a"),
      edit("no", "a", "b"),
      write("bin", "x"),
      write("a/b", "x"),
      write("lib", "x"),
    ];
    assert.deepEqual(await h.call(...calls, move("a", "lib/b"), move("lib", "lib/in"), remove("lib")), [
      "a exists, so SEARCH cannot be empty. Quote its lines, or use write_file.",
      "This changes nothing in a.",
      "no does not exist.",
      "bin is a binary file.",
      "a is a file, not a folder.",
      "lib is a folder.",
      "lib/b exists already.",
      "A folder cannot move into itself.",
      "lib is a folder. Delete its files, or use run_command.",
    ]);
  });
});

withEachEngine("listing and searching", (start) => {
  it("honours ignore files, and groups hits by file", async () => {
    const h = await start({
      ".gitignore": "out/\n*.log\n",
      "src/.ignore": "made.ts\n",
      "src/a b.ts": "  Find(1)\r\nx\r\nfind(2)\r\n",
      "src/made.ts": "find",
      "src/x.log": "find",
      "src/中.md": iconv.encode("find 用户\n", "gbk"),
      "out/a.ts": "find",
      "node_modules/m/a.ts": "find",
      ".git/config": "find",
      "a.bin": Buffer.from("\0\0\0find"),
    });
    const results = await h.call(
      content({ pattern: "find" }),
      content({ pattern: "Find(", case_sensitive: true }),
      content({ pattern: "find(?=\\(2)", glob: "*.{ts,log}", path: "src" }),
      content({ pattern: "^find$", glob: "**/*" }),
      content({ pattern: "^find$", include_deps: true, glob: "a.ts" }),
      content({ pattern: "--version" }),
      content({ pattern: "用户" }),
      names({ pattern: "*.ts" }),
      names({ pattern: "A B" }),
      names({ pattern: "\\.(md|bin)$" }),
      tree({ maxDepth: 5 }),
    );
    const ignored = "ignored: node_modules/, out/, src/made.ts, src/x.log (set include_deps: true)";
    assert.deepEqual(results, [
      "src/a b.ts\n1:   Find(1)\n2- x\n3: find(2)\nsrc/中.md\n1: find 用户\n[Binary files that match: a.bin]",
      "src/a b.ts\n1:   Find(1)\n2- x\n3- find(2)",
      "src/a b.ts\n1-   Find(1)\n2- x\n3: find(2)",
      `No matches.\n[Not searched. ${ignored}]`,
      "node_modules/m/a.ts\n1: find\nout/a.ts\n1: find",
      `No matches.\n[Not searched. ${ignored}]`,
      "src/中.md\n1: find 用户",
      "src/a b.ts\nsrc/made.ts [ignored]",
      "src/a b.ts",
      "a.bin\nsrc/中.md",
      `.gitignore\na.bin\nsrc/\n .ignore\n a b.ts\n 中.md\n[Not shown. ${ignored}]`,
    ]);
  });

  it("sees the proposal on top of unsaved typing", async () => {
    const documents = new Buffers();
    const h = await start(
      { "a.ts": "word one\n", "b.ts": "word\n", "c.ts": "word\n", "d.ts": "word\n" },
      { documents },
    );
    documents.type(h.file("d.ts"), "typed word\n");
    await h.call(edit("a.ts", "one", "two"), remove("b.ts"), move("c.ts", "lib/c.ts"));
    const results = await h.call(
      content({ pattern: "word" }),
      names({ pattern: ".ts" }),
      list(),
      list({ path: "lib" }),
      tree(),
      read("b.ts"),
      info({ path: "a.ts" }),
    );
    assert.deepEqual(results.slice(0, -1), [
      "a.ts\n1: word two\nd.ts\n1: typed word\nlib/c.ts\n1: word",
      "a.ts\nd.ts\nlib/c.ts",
      "a.ts\nd.ts\nlib/",
      "c.ts",
      "a.ts\nd.ts\nlib/\n c.ts",
      "b.ts does not exist: a pending edit deletes or moves it.",
    ]);
    assert.match(results.at(-1), /^file, 9 bytes, utf8, 1 lines, LF, modified .*, edit pending$/);
  });

  it("keeps a flood of hits short, and says what it left out", async () => {
    const files = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`f${index + 10}`, numbered(20)]));
    const h = await start({ ...files, long: `${"x".repeat(900)}needle${"y".repeat(900)}` });
    const [flood, long] = await h.call(content({ pattern: "line" }), content({ pattern: "needle" }));
    assert.match(flood, /^f10\n1: line 1\n[^]*5: line 5\n\[5 of 20; .*\]\nf11[^]*\[10 more files: f30, /);
    assert.match(long, /^long\n1: …x{40}needley{114}…$/);
  });
});

describe("a pattern that backtracks without end", () => {
  it("is refused", async () => {
    const h = await startReview({ files: { a: `${"a".repeat(60)}!` } });
    assert.deepEqual(await h.call(content({ pattern: "(a+)+$", path: "a" })), [
      "The pattern is too slow. Simplify it.",
    ]);
  });
});
