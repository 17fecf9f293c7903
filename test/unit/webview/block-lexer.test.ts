import assert from "node:assert/strict";
import fc from "fast-check";
import { Lexer } from "marked";
import { BlockLexer, LEX_WINDOW } from "../../../webview/markdown/block-lexer";

const PIECES = [
  "Some **bold** prose.\n\n",
  "a line\n",
  "# Title\n",
  "Setext\n===\n",
  "- one\n- two\n",
  "1. first\n\n2. second\n\n",
  "- outer\n\n  inner\n\n",
  "> quoted\n> on\n\n",
  "```ts\nconst a = 1;\n\n# no title\n```\n",
  "| a | b |\n|---|---|\n| 1 | 2 |\n\n",
  "---\n\n",
  "中文段落。\r\n\r\n",
];

const shape = (blocks) => blocks.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);
const repeated = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("");

function stream(text, step) {
  const lexer = new BlockLexer((open) => open);
  const frames = [];
  for (let end = step; end < text.length + step; end += step) frames.push(lexer.blocks(text.slice(0, end), true));
  return { lexer, frames, blocks: frames.at(-1) };
}

/** The most source that one frame lexed anew, fenced code aside. */
function mostRelexed(frames) {
  const seen = new Set();
  const sizes = frames.map((blocks) =>
    blocks.reduce((sum, block) => (seen.has(block) || !seen.add(block) ? sum : sum + block.raw.length), 0),
  );
  return Math.max(...sizes);
}

describe("BlockLexer", () => {
  it("gives the blocks of the whole text, however the stream is cut", () => {
    const pieces = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 12 });
    fc.assert(
      fc.property(pieces, fc.integer({ min: 1, max: 30 }), (parts, step) => {
        const text = `${parts.join("")}\n\nEnd.`;
        assert.deepEqual(shape(stream(text, step).blocks), shape(Lexer.lex(text)));
      }),
      { seed: 7, numRuns: 150 },
    );
  });

  it("lexes a long finished text as marked does", () => {
    const text = repeated(2_000, (index) => PIECES[(index * 5) % PIECES.length]);
    assert.deepEqual(shape(new BlockLexer((open) => open).blocks(text, false)), shape(Lexer.lex(text)));
  });

  it("closes half-written markup while streaming, and not afterwards", () => {
    const lexer = new BlockLexer((open) => `${open}**`);
    assert.equal(lexer.blocks("so **impor", true)[0].tokens[1].type, "strong");
    assert.equal(lexer.blocks("so **impor", false)[0].raw, "so **impor");
    assert.equal(lexer.blocks("```\na ** b", true)[0].text, "a ** b");
  });

  it("keeps a huge code block whole", () => {
    const code = repeated(2_000, (index) => `line ${index}\n\n`) + "last";
    const { blocks } = stream(`Here:\n\`\`\`js\n${code}\n\`\`\`\nDone.`, 997);
    assert.deepEqual(
      blocks.map(({ text }) => text),
      ["Here:", code, "Done."],
    );
  });

  it("cuts a huge list between items, and goes on counting", () => {
    const { blocks, frames } = stream(
      repeated(2_000, (index) => `${index + 1}. item\n`),
      500,
    );
    const numbers = blocks.flatMap(({ start, items }) => items.map((_, index) => start + index));
    assert.deepEqual(
      numbers,
      Array.from({ length: 2_000 }, (_, index) => index + 1),
    );
    assert.ok(mostRelexed(frames) < 2 * LEX_WINDOW);
  });

  it("cuts a huge table between rows, and repeats its header", () => {
    for (const count of [2_000, 1_000, 748, 749]) {
      const rows = repeated(count, (index) => `|${String(index).padStart(5)}|\n`);
      const tables = stream(`| n |\n|---|\n${rows}\nEnd.`, 500).blocks.slice(0, -1);
      assert.ok(tables.every((table) => table.header[0].text === "n" && table.rows.length > 0));
      assert.deepEqual(
        tables.flatMap((table) => table.rows.map(([cell]) => Number(cell.text))),
        Array.from({ length: count }, (_, index) => index),
      );
    }
  });

  it("bounds the work on one endless line, and splits no character", () => {
    const text = `a${"😀".repeat(15_000)}`;
    const { blocks, frames } = stream(text, 1_001);
    assert.equal(blocks.map(({ raw }) => raw).join(""), text);
    assert.ok(blocks.every(({ raw }) => raw.isWellFormed()));
    assert.ok(mostRelexed(frames) < 2 * LEX_WINDOW);
  });

  it("redoes only what changed when the text is replaced", () => {
    const start = repeated(1_000, (index) => `Paragraph ${index}.\n\n`);
    const { lexer, blocks } = stream(`${start}Old one.\n\nOld two.\n\nOld three.`, 300);
    const after = lexer.blocks(`${start}New.`, false);
    assert.equal(after[900], blocks[900]);
    assert.deepEqual(shape(after), shape(Lexer.lex(`${start}New.`)));
  });

  it("ends on any text", () => {
    const runs = fc.tuple(fc.constantFrom(..."> -|`\n\t#a", "- ", "|a|\n|-|\n", "[a]: b\n"), fc.nat(900));
    fc.assert(
      fc.property(fc.array(runs, { maxLength: 8 }), (parts) => {
        const text = parts.map(([piece, count]) => piece.repeat(count)).join("");
        const { lexer } = stream(`${text}\n\n`, 4_000);
        const blocks = lexer.blocks(`${text}\n\nEND`, false);
        assert.match(blocks.at(-1).raw, /END/);
      }),
      { seed: 7, numRuns: 25 },
    );
  });
});

describe("a bare address", () => {
  it("ends at Chinese punctuation, and keeps its escapes and Chinese letters", () => {
    const text = "见 https://example.com/a?q=1%2B2。然后（https://example.com/中文）和 [它](https://example.com/（b）)";
    const [{ tokens }] = new BlockLexer((open) => open).blocks(text, false);
    assert.deepEqual(
      tokens.flatMap(({ href }) => href ?? []),
      ["https://example.com/a?q=1%2B2", "https://example.com/中文", "https://example.com/（b）"],
    );
  });
});
