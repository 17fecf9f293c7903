import assert from "node:assert/strict";
import { replaceEvery } from "../../../src/edits/replace";
import { toLf } from "../../../src/support/lines";
import { block, edit, move, numbered, read, remove, startReview, write } from "../proposal/support";
import { call, grep } from "../tools/support";

const editAll = (path, search, replace) => call("edit_file", { path, search, replace, replace_all: true });

describe("a folder's path in the place of a file's", () => {
  it("is refused with the path to give, and makes no file of that name", async () => {
    const h = await startReview({ files: { "a.txt": "one\n", "web/b": "" } });
    assert.deepEqual(await h.call(move("a.txt", "docs/"), move("a.txt", "web"), write("new/", "")), [
      "docs/ names a folder. Give the new path in full: docs/a.txt",
      "web/ names a folder. Give the new path in full: web/a.txt",
      "new/ names a folder. Give a file's path, or use create_directory.",
    ]);
    assert.deepEqual(h.state().pending, []);
  });
});

describe("replace_all", () => {
  it("gives the count, and names the longer words that it changed", async () => {
    const h = await startReview({ files: { a: "user(user)\r\nusername\r\n" } });
    const [ambiguous] = await h.call(edit("a", "user", "member"));
    assert.match(ambiguous, /replace_all: true/);
    assert.deepEqual(await h.call(editAll("a", "user", "$&r")), [
      "Proposed. Replaced 3 matches, also inside username.",
    ]);
    await h.send("/apply");
    assert.equal(h.read("a"), "$&r($&r)\r\n$&rname\r\n");
  });

  it("leaves longer names alone with whole_word", async () => {
    const h = await startReview({ files: { a: "total(subtotal, total_2, total)\n", b: "subtotal\n" } });
    const rename = (path) => call("edit_file", { ...editAll(path, "total", "sum").args, whole_word: true });
    assert.deepEqual(await h.call(rename("a"), rename("b"), read("a")), [
      "Proposed. Replaced 2 matches.",
      "SEARCH is in b only inside longer words.",
      "1: sum(subtotal, total_2, sum)",
    ]);
  });

  it("counts accented letters as part of a name, and reports a name with a dollar sign", async () => {
    const h = await startReview({ files: { a: "caf café caf$ 调用caf函数\n" } });
    const rename = call("edit_file", { path: "a", search: "caf", replace: "bar", replace_all: true, whole_word: true });
    assert.deepEqual(await h.call(rename, read("a")), [
      "Proposed. Replaced 3 matches, also inside caf$.",
      "1: bar café bar$ 调用bar函数",
    ]);
  });

  it("agrees with a plain replacement on random texts with any line endings", () => {
    let seed = 13;
    const next = (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
    const text = (pieces, most) => Array.from({ length: 1 + next(most) }, () => pieces[next(pieces.length)]).join("");
    for (let round = 0; round < 2000; round++) {
      const [original, search, replace] = [text(["a", "b", "\n", "\r\n"], 20), text("ab\n", 3), text("c\n", 3)];
      const parts = toLf(original).split(search);
      if (parts.length === 1) continue;
      const result = replaceEvery(original, { search, replace }, "a");
      assert.deepEqual([toLf(result.text), result.count], [parts.join(replace), parts.length - 1]);
      if (!(search + replace).includes("\n")) assert.equal(result.text, original.replaceAll(search, replace));
    }
  });
});

describe("a near miss", () => {
  it("names the line that differs, among functions that look alike", async () => {
    const body = (n) => `function check${n}(a) {\n  if (a.kind !== KIND_${n}) return;\n  run(a);\n}\n\n`;
    const h = await startReview({ files: { "a.ts": Array.from({ length: 90 }, (_, n) => body(n)).join("") } });
    const [result] = await h.call(edit("a.ts", "  if (a.kind != KIND_65) return;\n  run(a);", "x"));
    assert.match(result, /Line 327 has `.*!== KIND_65.*` where SEARCH has `.*!= KIND_65/);
  });

  it("names a character that passes for another", async () => {
    const h = await startReview({ files: { a: "const price\u00A0= 1;\nsay('hello there');\n" } });
    const results = await h.call(edit("a", "const price = 1;", "x"), edit("a", "say(‘hello there’);", "x"));
    assert.match(results[0], /Line 1 has U\+00A0 \(no-break space\)/);
    assert.match(results[1], /SEARCH has U\+2018 \(curly quote\)/);
  });

  it("says that SEARCH carries a read's line numbers, and where it matches without them", async () => {
    const h = await startReview({ files: { a: numbered(30) } });
    const [result] = await h.call(edit("a", "21: line 21\n22: line 22", "x"));
    assert.match(result, /carries line numbers.*matches at line 21\.$/);
  });

  it("names the nearest path, for every tool", async () => {
    const h = await startReview({ files: { "src/utils.ts": "a\n", "src/main.ts": "" } });
    const path = "src/util.ts";
    const calls = [read(path), edit(path, "a", "b"), remove(path), move(path, "b"), grep("a", { path })];
    for (const result of await h.call(...calls)) assert.equal(result, `${path} does not exist. Nearest: src/utils.ts`);
    assert.match((await h.call(call("list_directory", { path: "scr" })))[0], /Nearest: src$/);
  });

  it("names the file meant by a path under another root, or with backslashes", async () => {
    const h = await startReview({ files: { "src/a.ts": "one\n", "a.ts": "" } });
    const paths = ["/workspace/src/a.ts", "/src/a.ts", "lib\\src\\a.ts"];
    for (const result of await h.call(...paths.map((path) => read(path)), edit(paths[0], "one", "two"))) {
      assert.match(result, /Nearest.*: src\/a\.ts/);
    }
  });

  it("names each line once, and asks for more of a line that matches twice", async () => {
    const h = await startReview({ files: { a: "x x y y\ny\n" } });
    const results = await h.call(edit("a", "x", "z"), edit("a", "y", "z"));
    assert.match(results[0], /2 times in line 1\. Quote more of that line/);
    assert.match(results[1], /at lines 1, 2\. /);
  });

  it("finds a file whose accent is composed the other way", async () => {
    const [composed, apart] = ["café.txt".normalize("NFC"), "café.txt".normalize("NFD")];
    const h = await startReview({ files: { [apart]: "one\n" } });
    assert.deepEqual(await h.call(read(composed), edit(composed, "one", "two")), ["1: one", "Proposed."]);
    await h.send("/apply");
    assert.equal(h.read(apart), "two\n");
  });

  it("takes a block whose marker is closed like a tag", async () => {
    const h = await startReview({ files: { a: "one\n" } });
    h.sim.reply(`${block("a", "one", "two")}>`);
    await h.send("go");
    await h.send("/apply");
    assert.equal(h.read("a"), "two\n");
  });
});

describe("line endings", () => {
  it("are converted by a write or an edit that changes nothing else", async () => {
    const h = await startReview({ files: { "a.bat": "a\nb\n", "b.bat": "a\nb\n", "c.sh": "a\r\nb\r\n" } });
    const results = await h.call(
      write("a.bat", "a\r\nb\r\n"),
      editAll("b.bat", "\n", "\r\n"),
      editAll("c.sh", "\r", ""),
    );
    assert.match(results.join(), /end in CRLF.*end in CRLF.*end in LF/);
    await h.send("/apply");
    assert.deepEqual(
      ["a.bat", "b.bat", "c.sh"].map((name) => h.read(name)),
      ["a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n"],
    );
    await h.send("/undo");
    assert.equal(h.read("a.bat"), "a\nb\n");
  });

  it("are otherwise kept, with the way to convert them", async () => {
    const h = await startReview({ files: { a: "a\nb\n", b: "a\r\n" } });
    const results = await h.call(edit("a", "a\nb", "a\r\nb"), write("a", "a\r\nb\r\nc\r\n"), write("b", "a\n"));
    for (const result of results) assert.match(result, /keeps .*line endings. To convert them, call edit_file/);
  });
});

describe("a notebook", () => {
  const picture = {
    output_type: "display_data",
    data: { "image/png": "A".repeat(300_000), "text/plain": ["<Figure>"] },
  };
  const cells = [
    { cell_type: "markdown", id: "a", metadata: {}, source: ["# Title"] },
    { cell_type: "code", id: "b", metadata: {}, outputs: [picture], source: ['name = "x"\n', "plot(name)"] },
  ];
  const json = `${JSON.stringify({ cells, metadata: { n: 1 }, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;
  const start = () => startReview({ files: { "n.ipynb": json } });
  const cell = (args) => call("edit_file", { path: "n.ipynb", ...args });

  it("is read and searched as cells, without its pictures", async () => {
    const h = await start();
    const [shown, found] = await h.call(read("n.ipynb"), grep('"x"', { context: 0 }));
    assert.match(
      shown,
      /3: \[cell 2: code\]\n4: name = "x"\n5: plot\(name\)\n6: \[output; not shown: image\/png\]\n7: <Figure>$/,
    );
    assert.equal(found, 'n.ipynb\n4: name = "x"');
  });

  it("is edited by a cell's text, and no other byte changes", async () => {
    const h = await start();
    await h.call(edit("n.ipynb", '"x"\nplot(', '"y"\ndraw('));
    await h.send("/apply");
    assert.equal(h.read("n.ipynb"), json.replace('\\"x\\"', '\\"y\\"').replace("plot(", "draw("));
  });

  it("has whole cells inserted, replaced and deleted", async () => {
    const h = await start();
    const drop = cell({ cell: 1, cell_mode: "delete" });
    await h.call(cell({ cell: 2, cell_mode: "insert", replace: "a\nb" }), drop, drop, cell({ cell: 1, replace: "c" }));
    await h.send("/apply");
    assert.deepEqual(JSON.parse(h.read("n.ipynb")).cells, [
      { cell_type: "code", execution_count: null, id: "cell-3", metadata: {}, outputs: [], source: ["c"] },
    ]);
  });

  it("refuses what would leave it invalid", async () => {
    const h = await start();
    const results = await h.call(write("n.ipynb", "[cell 1: code]\nx"), edit("n.ipynb", '"nbformat": 4,', "4"));
    assert.match(results.join("\n"), /not a notebook's JSON.*\n.*no valid notebook/);
    assert.deepEqual(h.state().pending, []);
  });
});
