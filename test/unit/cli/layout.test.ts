import assert from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { cardText } from "../../../src/cli/terminal/item-text";
import { widthOf } from "../../../src/cli/terminal/layout";
import { renderMarkdown } from "../../../src/cli/terminal/markdown";
import { ReplyRows } from "../../../src/cli/terminal/reply-rows";
import { painterFor } from "../../../src/cli/terminal/style";
import { escapeMarkdown } from "../../../src/support/text";
import { afterTest } from "../../support/scratch";

const paint = painterFor({ isTTY: true }, {});

describe("text on a terminal of 31 columns", () => {
  beforeEach(() => {
    const { isTTY, columns } = process.stdout;
    afterTest(() => Object.assign(process.stdout, { isTTY, columns }));
    Object.assign(process.stdout, { isTTY: true, columns: 31 });
  });

  it("lays out a reply alike however it is cut into deltas", () => {
    const reply = [
      "- It has **a bold span that is longer than a row** and `some code` too.",
      "这个函数区分大小写这个函数区分，所以应该修复。",
      "| Name | Use |\n|---|---|\n| `a` | first |",
      "```\nconst long = `never wrapped` ** 2 + 1234567890;\n```",
    ].join("\n");
    const expected = [
      "- It has a bold span that is\n  longer than a row and some\n  code too.",
      "这个函数区分大小写这个函数区\n分，所以应该修复。",
      "Name  Use\na     first",
      "```\nconst long = `never wrapped` ** 2 + 1234567890;\n```",
    ].join("\n");
    const holds = (size) => {
      const rows = new ReplyRows(paint);
      const streamed = reply.match(new RegExp(`[^]{1,${size}}`, "g")).flatMap((delta) => rows.push(delta));
      assert.equal(stripVTControlCharacters([...streamed, ...rows.end()].join("\n")), expected);
    };
    fc.assert(fc.property(fc.integer({ min: 1, max: 40 }), holds), { seed: 1 });
  });

  it("wraps a table's cells within their columns", () => {
    const table = "| Command | Effect |\n|---|---|\n| /memory [list or show NAME] | Show and manage the notes |";
    const lines = stripVTControlCharacters(renderMarkdown(table, paint)).split("\n");
    assert.deepEqual(lines.slice(1), [
      "/memory [list   Show and",
      "or show NAME]   manage the",
      "                notes",
    ]);
    assert.ok(lines.every((line) => widthOf(line) <= 30));
  });

  it("measures emoji, accents and rare Chinese characters as a terminal draws them", () => {
    const texts = ["✅", "👩‍👩‍👧", "e\u0301", "𠮷", "ｱ", paint("bold", "a中")];
    assert.deepEqual(texts.map(widthOf), [2, 2, 1, 2, 1, 3]);
  });

  it("draws every bar of a chart, with a figure where it is too small to see, above an axis", () => {
    const bars = Array.from({ length: 40 }, (_, n) => ({ label: `${n}`, values: [0, n ** 4], total: `$${n}` }));
    bars[0].values[1] = 1;
    const scale = { top: 39 ** 4, ticks: ["$0", "$20", "$40"] };
    const text = cardText(
      { kind: "card", title: "Cost", charts: [{ title: "", series: ["a", "b"], bars, scale }] },
      paint,
    );
    assert.match(text, /^ {2}0 {2}│ {10} \$0$.*^ {2}39 │▓{10} \$39\n {5}└─{9}┘\n {5}\$0 {6}\$40$/ms);
  });

  it("escapes a long run of spaces without quadratic time", () => {
    assert.equal(escapeMarkdown(`a${" ".repeat(1e6)}b \n c`).length, 1e6 + 4);
  });
});
