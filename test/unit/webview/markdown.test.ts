import assert from "node:assert/strict";
import fc from "fast-check";
import { decodeEntities } from "../../../webview/markdown/entities";
import { codeChunks, highlight, MAX_CHUNK } from "../../../webview/markdown/highlight";
import { fileReference, linkTarget, splitReferences } from "../../../webview/markdown/references";

const textOf = (nodes) => nodes.map((node) => (typeof node === "string" ? node : textOf(node.props.children))).join("");

describe("file references", () => {
  it("finds a path with its line", () => {
    assert.deepEqual(fileReference("users.ts"), { kind: "file", path: "users.ts" });
    for (const location of [":12", ":12:4", ":12-20", "#L12", "#L12-L20"]) {
      assert.deepEqual(fileReference(`src/用户.ts${location}`), { kind: "file", path: "src/用户.ts", line: 12 });
    }
    assert.deepEqual(fileReference("C:\\app\\main.py:3"), { kind: "file", path: "C:\\app\\main.py", line: 3 });
  });

  it("leaves code and prose alone", () => {
    const others = ["user.email", "console.log", "res.json", "Node.js", "and/or", "1.5", ".ts", "cat a.ts", "a.com:80"];
    assert.deepEqual(others.filter(fileReference), []);
  });

  it("leaves a path in the user's home as text", () => {
    assert.deepEqual(splitReferences("See ~/.reasonix/config.json"), ["See ~/.reasonix/config.json"]);
  });

  it("finds paths in English and Chinese prose, without the full stop", () => {
    assert.deepEqual(splitReferences("请看src/a.ts:3，or b.py."), [
      "请看",
      { text: "src/a.ts:3", target: { kind: "file", path: "src/a.ts", line: 3 } },
      "，or ",
      { text: "b.py", target: { kind: "file", path: "b.py" } },
      ".",
    ]);
  });

  it("never changes the prose", () => {
    const prose = fc.string({ unit: fc.constantFrom("a", ".ts", "/", ":", "1", " ", ".", "#L") });
    fc.assert(
      fc.property(prose, (text) => {
        const parts = splitReferences(text).map((part) => part.text ?? part);
        assert.equal(parts.join(""), text);
      }),
      { seed: 7 },
    );
  });

  it("links only to web pages and files", () => {
    assert.deepEqual(linkTarget("https://example.com/a:1"), { kind: "url", url: "https://example.com/a:1" });
    assert.deepEqual(linkTarget("my%20notes.md#L4"), { kind: "file", path: "my notes.md", line: 4 });
    assert.deepEqual(linkTarget("users.ts:4"), { kind: "file", path: "users.ts", line: 4 });
    assert.deepEqual(linkTarget("100%.md#top"), { kind: "file", path: "100%.md" });
    const others = ["javascript:alert(1)", "command:workbench.action.quit", "data:text/html,x", "//host/a", "#top", ""];
    assert.deepEqual(others.filter(linkTarget), []);
  });
});

describe("code", () => {
  it("is highlighted without a character changed", () => {
    const code = fc.string({ unit: fc.constantFrom(..."<>&\"'`/* \na=", "&amp;", "</span>", "const", "${") });
    fc.assert(
      fc.property(code, fc.constantFrom("ts", "html", "unknown"), (text, language) => {
        assert.equal(textOf(highlight(text, language)), text);
      }),
      { seed: 7 },
    );
    assert.equal(highlight("const a", "ts")[0].props.class, "hljs-keyword");
  });

  it("is cut into bounded chunks that stay as they are while it grows", () => {
    const code = Array.from({ length: 3_000 }, (_, index) => (index % 400 ? `line ${index}` : "")).join("\n");
    const chunks = codeChunks(code);
    assert.equal(chunks.join(""), code);
    assert.ok(chunks.every((chunk) => chunk.length < MAX_CHUNK + 20));
    const earlier = codeChunks(code.slice(0, 20_000)).slice(0, -1);
    assert.deepEqual(earlier, chunks.slice(0, earlier.length));
  });
});

describe("character references", () => {
  it("are decoded once, and unknown ones are kept", () => {
    assert.equal(decodeEntities("&amp;lt; &#20013;&#x6587; &nope; &#9999999;"), "&lt; 中文 &nope; &#9999999;");
  });
});
