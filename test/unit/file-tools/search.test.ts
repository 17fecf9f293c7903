import assert from "node:assert/strict";
import fs from "node:fs";
import { scratchFolder } from "../../support/scratch";
import { numbered, read } from "../proposal/support";
import { call, find, grep, withEachEngine } from "../tools/support";

withEachEngine("a search", (start) => {
  it("gives context for a few hits or when asked, and keeps the indentation", async () => {
    const h = await start({ a: numbered(40).replace("line 20", "\t  needle") });
    const results = await h.call(
      grep("needle"),
      grep("needle", { context: 0 }),
      call("Grep", { pattern: "needle", "-A": 1 }),
      grep("line 3"),
    );
    assert.deepEqual(results.slice(0, 3), [
      "a\n17- line 17\n18- line 18\n19- line 19\n20: \t  needle\n21- line 21\n22- line 22\n23- line 23",
      "a\n20: \t  needle",
      "a\n20: \t  needle\n21- line 21",
    ]);
    assert.doesNotMatch(results[3], /\d- /);
  });

  it("reads a pattern as grep does, or with open brackets as text, before it finds nothing", async () => {
    const h = await start({ a: "open(x)\nclose(y)\nreopen 42\n" });
    const lines = async (pattern) => (await h.call(grep(pattern, { context: 0 })))[0].match(/^\d/gm)?.join();
    assert.equal(await lines("open(\\|close("), "1,2");
    assert.equal(await lines("open(|close("), "1,2");
    assert.equal(await lines("\\<open\\>"), "1");
    assert.equal(await lines("[[:space:]][[:digit:]]+"), "3");
    assert.equal(await lines("x \\|\\| y"), undefined);
    assert.equal(await lines("f(x || y"), undefined);
    assert.match((await h.call(grep("open(.*x")))[0], /no valid regex.*\nNo matches/);
  });

  it("takes the files to search as a list, a type, an exclusion or a path with a star", async () => {
    const h = await start({ "src/a.ts": "x\n", "src/b.TSX": "x\n", "lib/c.js": "x\n", "d.md": "x\n" });
    const files = async (more) => (await h.call(grep("x", more)))[0].match(/^\D+?$/gm).join();
    assert.equal(await files({ include: ["*.{ts,tsx}", "*.md"] }), "d.md,src/a.ts,src/b.TSX");
    assert.equal(await files({ glob: "src/*.ts lib/*.js" }), "lib/c.js,src/a.ts");
    assert.equal(await files({ type: "ts" }), "src/a.ts,src/b.TSX");
    assert.equal(await files({ exclude: ["src", "*.md"] }), "lib/c.js");
    assert.equal(await files({ path: "src/**/*.ts" }), "src/a.ts");
    assert.match(await files({ type: "ts", include: "*.js" }), /has no argument type/);
  });

  it("leaves out what a ! names in a list of globs, and keeps to the rest", async () => {
    const h = await start({ "a.js": "x\n", "a.test.js": "x\n", "b.ts": "x\n", "c.md": "x\n" });
    const files = async (glob) => (await h.call(grep("x", { glob })))[0].match(/^\D+?$/gm).join();
    assert.equal(await files(["*.js", "!*.test.js"]), "a.js");
    assert.equal(await files("*.js !*.test.js *.md"), "a.js,c.md");
    assert.equal(await files("!*.ts,!*.test.js"), "a.js,c.md");
  });

  it("names the nearest file when no name fits", async () => {
    const h = await start({ "src/utils.ts": "" });
    assert.deepEqual(await h.call(find("**/utlis.ts"), find("*.rs")), [
      "No files match. Nearest: src/utils.ts",
      "No files match.",
    ]);
  });

  it("knows the same lockfiles as a diff does", async () => {
    const h = await start({ a: "x\n", "Package.resolved": "x\n" });
    assert.match((await h.call(grep("x")))[0], /Also in Package.resolved \(a lockfile/);
  });

  it("takes brackets in a glob as part of a name", async () => {
    const page = "app/(shop)/[id]/page.tsx";
    const h = await start({ [page]: "word\n", "app/other.tsx": "word\n" });
    const results = await h.call(find("app/(shop)/**"), find("**/[id]/*.tsx"), grep("word", { glob: "app/(shop)/**" }));
    assert.deepEqual(results, [page, page, `${page}\n1: word`]);
  });

  it("finds an ignored file by its name, and searches it by its path", async () => {
    const h = await start({ ".gitignore": "out/\n", "out/deep/made.js": "word\n" });
    assert.deepEqual(
      await h.call(find("made.js"), grep("word", { path: "out/deep/made.js" }), grep("word", { path: "out" })),
      ["out/deep/made.js [ignored]", "out/deep/made.js\n1: word", "out/deep/made.js\n1: word"],
    );
  });

  it("matches across lines, whatever their endings", async () => {
    const h = await start({ a: "one\ntwo\n", b: "one\r\ntwo\r\n", c: "one two\n" });
    assert.deepEqual(await h.call(grep("one\\ntwo")), ["a\n1: one\n2: two\nb\n1: one\n2: two"]);
  });

  it("looks into source with a stray NUL", async () => {
    const h = await start({ "a.js": 'const gap = "\0";\nconst word = 1;\n' });
    const [found, shown] = await h.call(grep("word", { context: 0 }), read("a.js"));
    assert.equal(found, "a.js\n2: const word = 1;");
    assert.match(shown, /1: const gap = "␀";/);
  });

  it("shows a match far along a line, and names a file whose one line is too long to take", async () => {
    const h = await start({ a: `${"x ".repeat(2000)}word\n`, dump: `word${" x".repeat(9_000_000)}\n` });
    assert.match((await h.call(grep("word")))[0], /^a\n1: …[x ]+word\n\[Not searched. too large: dump /);
  });

  it("shows a match at the end of a bundle's one line, and keeps odd names and binary files apart", async () => {
    const odd = process.platform === "win32" ? "b c" : "b\nc";
    const h = await start({ a: `${"x ".repeat(50_000)}word\n`, [odd]: "word\r\n", "d e": "\0\0\0word" });
    const [found] = await h.call(grep("word"));
    assert.match(found, /^a\n1: …[x ]+word\nb\sc\n1: word\n\[Binary files that match: d e\]$/);
  });

  it("shows the start of a match that runs on for a megabyte, and masks a secret beside another", async () => {
    const [gap, key] = ["x ".repeat(250_000), `sk-${"a1B2c3D4".repeat(5)}`];
    const h = await start({ a: `${gap}from${gap}till\n`, b: `${gap}key="${key}" word ${gap}\n` });
    const [long, near] = await h.call(grep("from.*till"), grep("word"));
    assert.match(long, /^a\n1: …[x ]+from[x ]+…$/);
    assert.match(near, /^b\n1: ….+" word [x ]+…$/);
    assert.doesNotMatch(near, /a1B2/);
  });

  it("numbers and masks the lines around hits that lie far apart in a large file", async () => {
    const [gap, body] = ["plain\r\n".repeat(20_000), `word${"a1B2c3D4".repeat(7)}`];
    const key = `-----BEGIN PRIVATE KEY-----\r\n${`${"Zm9v".repeat(16)}\r\n`.repeat(9)}${body}\r\n-----END PRIVATE KEY-----`;
    const h = await start({ a: `${gap}word\r\n${gap}${key}\r\n${gap}` });
    const [found] = await h.call(grep("word"));
    assert.match(found, /^a\n19998- plain\n[^]*\n20001: word\n[^]*\n--\n[^]*\n40012: \[masked[^]*\n40015- plain$/);
    assert.doesNotMatch(found, /a1B2|Zm9v/);
  });

  it("finds either spelling of an accent, and code that is no pattern for itself", async () => {
    const h = await start({ a: "café\n".normalize("NFD"), b: "items[0]\n" });
    const [accent, code] = await h.call(grep("café".normalize("NFC")), grep("items[0]"));
    assert.match(accent, /^a\n1: /);
    assert.equal(code, "[No match as a regex. As plain text:]\nb\n1: items[0]");
  });

  it("names the links, secrets and globs that kept it from looking", async () => {
    const h = await start({ ".env": "word=1\n", "a.ts": "" });
    fs.symlinkSync(scratchFolder({ b: "word" }), h.file("shared"), "junction");
    const [all, none] = await h.call(grep("word"), grep("word", { glob: "*.py" }));
    assert.match(all, /^No matches.\n\[Not searched. links out of the workspace: shared\/ → .*may hold secrets: \.env/);
    assert.match(none, /no file fits the glob \*\.py/);
  });

  it("gives a lockfile and a minified file one line, until they are asked for", async () => {
    const lock = '  "left-pad": "1.0.0",\n'.repeat(2000);
    const h = await start({ "a.js": "left-pad\n", "package-lock.json": lock, "b.min.js": "left-pad;".repeat(9000) });
    const [all, named, glimpse] = await h.call(
      grep("left-pad"),
      grep("left-pad", { path: "package-lock.json" }),
      read("package-lock.json"),
    );
    assert.equal(
      all,
      "a.js\n1: left-pad\n[Also in b.min.js (generated, 1), package-lock.json (a lockfile, 500+); give one as path to see its hits]",
    );
    assert.match(named, /100 of 2000/);
    assert.match(glimpse, /^\[lines 1-\d\d of 2000; it is a lockfile/);
  });
});
