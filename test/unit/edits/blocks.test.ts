import assert from "node:assert/strict";
import fc from "fast-check";
import { parseEditBlocks, withoutEditBlocks } from "../../../src/edits/blocks";

const BODY = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE";
const parsed = (text) =>
  parseEditBlocks(text).map(({ path, search, replace, problem }) => problem ?? `${path}|${search}|${replace}`);

describe("edit blocks", () => {
  const layouts = {
    plain: `src/a.ts\n${BODY}`,
    "in a fence": `\`\`\`ts\nsrc/a.ts\n${BODY}\n\`\`\``,
    "with the path above the fence": `**src/a.ts**\n\n\`\`\`\n${BODY}\n\`\`\``,
    "under a heading": `### \`src/a.ts\`:\n${BODY}`,
    "with a label": `File: src/a.ts\n${BODY}`,
    "with a Chinese label": `文件：src/a.ts\n${BODY}`,
    "with a verb and a remark": `**1. Update \`src/a.ts\`** (the lookup):\n${BODY}`,
    "with line numbers": `src/a.ts:10-12\n${BODY}`,
    "under a link": `[src/a.ts](src/a.ts)\n${BODY}`,
    "under a comment": `\`\`\`css\n/* src/a.ts */\n${BODY}\n\`\`\``,
    "with the path on the fence": `\`\`\`ts:src/a.ts\n${BODY}\n\`\`\``,
    "indented in a list": `- src/a.ts\n${`\`\`\`ts\n${BODY}\n\`\`\``.replace(/^/gm, "    ")}`,
  };
  for (const [name, layout] of Object.entries(layouts)) {
    it(`reads and hides a block ${name}`, () => {
      const reply = `Before.\n\n${layout}\n\nAfter.`;
      assert.deepEqual(parsed(reply), ["src/a.ts|old|new"]);
      assert.deepEqual(parsed(reply.replaceAll("\n", "\r\n")), ["src/a.ts|old|new"]);
      assert.equal(withoutEditBlocks(reply), "Before.\n\nAfter.");
      for (let end = reply.indexOf("<<") + 2; end <= reply.indexOf("After"); end++) {
        assert.equal(withoutEditBlocks(reply.slice(0, end)), "Before.", reply.slice(0, end));
      }
    });
  }

  it("takes names with spaces and CJK, and carries a path on to the next block", () => {
    assert.deepEqual(parsed(`我的 文件.ts\n${BODY}\n\n${BODY}`), ["我的 文件.ts|old|new", "我的 文件.ts|old|new"]);
    assert.deepEqual(parsed(`a.ts\n\`\`\`\n${BODY}\n\`\`\`\n\`\`\`\n${BODY}\n\`\`\``), [
      "a.ts|old|new",
      "a.ts|old|new",
    ]);
  });

  it("never takes a sentence for a path, and leaves it shown", () => {
    for (const sentence of ["Here is the fix:", "Done.", "修改如下："]) {
      assert.match(parsed(`${sentence}\n${BODY}`)[0], /Put the file's path/);
      assert.equal(withoutEditBlocks(`${sentence}\n${BODY}`), sentence);
    }
  });

  it("names what is wrong with a broken block", () => {
    assert.match(parsed("a\n<<<<<<< SEARCH\nold\n>>>>>>> REPLACE")[0], /no "=======" line/);
    assert.match(parsed(`a\n<<<<<<< SEARCH\nold\n=======\nnew\nb\n${BODY}`)[0], /may be cut off/);
  });

  it("keeps other code, and a fence that holds more than blocks", () => {
    assert.equal(withoutEditBlocks("```\na << b\n```"), "```\na << b\n```");
    assert.equal(withoutEditBlocks(`\`\`\`\nrun it, please\n\na.ts\n${BODY}\n\`\`\``), "```\nrun it, please\n\n```");
    assert.equal(withoutEditBlocks(`a.md\n${BODY.replace("new", "```js\nx")}\n\`\`\`\nkept\n\`\`\``), "```\nkept\n```");
  });

  const markers = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "```", "```ts", "~~~", "", " ", "a.ts", "<<<", "\r"];

  it("survives any text, and shows only lines of it and no opening marker", () => {
    const lines = fc.array(
      fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...markers) }, fc.string({ unit: "binary" })),
      { maxLength: 40, size: "max" },
    );
    const property = fc.property(lines, (parts) => {
      const text = parts.join("\n");
      const shown = withoutEditBlocks(text);
      assert.equal(parseEditBlocks(text).length >= parts.filter((part) => part === markers[0]).length, true);
      assert.ok(shown.split("\n").every((line) => text.includes(line) && line !== markers[0]));
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  it("returns what was written, for any content without markers", () => {
    const content = fc
      .array(fc.oneof(fc.constantFrom(...markers.slice(3, -1)), fc.string()), { minLength: 1 })
      .map((lines) => lines.join("\n"));
    const property = fc.property(fc.array(fc.tuple(content, content), { maxLength: 4 }), (pairs) => {
      const text = pairs
        .map(([a, b], index) => `\`\`\`\nf${index}.ts\n<<<<<<< SEARCH\n${a}\n=======\n${b}\n>>>>>>> REPLACE\n\`\`\``)
        .join("\n");
      assert.deepEqual(
        parsed(text),
        pairs.map(([a, b], index) => `f${index}.ts|${a}|${b}`),
      );
      assert.equal(withoutEditBlocks(text), "");
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });

  // Quadratic time on any of these would run into the test's timeout.
  it("gets through huge degenerate replies", () => {
    for (const unit of ["<<<<<<< SEARCH\n", `\`\`\`\n${BODY}\n\`\`\`\n`, "\n", "```\n", "`", " "]) {
      const text = `${unit.repeat(40_000)}\na\n${BODY}`;
      assert.ok(parseEditBlocks(text).length > 0);
      assert.ok(!withoutEditBlocks(text).includes("SEARCH"));
    }
  });

  it("takes miscounted marks, and a path on the marker's line", () => {
    assert.deepEqual(parsed("a.ts\n<<<<<<SEARCH\nold\n======\nnew\n>>>>>>>> REPLACE"), ["a.ts|old|new"]);
    assert.deepEqual(parsed(BODY.replace("SEARCH", "SEARCH a.ts")), ["a.ts|old|new"]);
  });

  it("keeps indented markers inside a block as its text", () => {
    const quoted = BODY.replace(/^/gm, "  ");
    assert.deepEqual(parsed(`a.md\n${BODY.replace("new", quoted)}`), [`a.md|old|${quoted}`]);
  });

  it("finds the path in the prose around a block, but creates no file on such a guess", () => {
    const paths = (text) => parsed(text).map((block) => block.split("|")[0]);
    assert.deepEqual(paths(`In \`src/a.ts\`, lowercase it:\n${BODY}\nThen:\n${BODY}`), ["src/a.ts", "src/a.ts"]);
    assert.deepEqual(paths(`a.ts\n${BODY}\n### b.ts\nThe same here.\n${BODY}`), ["a.ts", "b.ts"]);
    assert.match(parsed(`a.ts\n${BODY}\nDo the same in b.ts too.\n${BODY}`)[1], /Put the file's path/);
    assert.match(parsed(`It sets \`user.email\` now.\n${BODY.replace("old\n", "")}`)[0], /Put the file's path/);
    assert.deepEqual(paths(`Create src/new.ts\n${BODY}\nNew file: b.ts\n${BODY}`), ["src/new.ts", "b.ts"]);
  });
});
