import assert from "node:assert/strict";
import fc from "fast-check";
import { readArguments } from "../../../src/loop/repair/arguments";
import { LeakFilter } from "../../../src/loop/repair/leak-filter";
import { findLeak } from "../../../src/loop/repair/scavenge";
import { RepetitionWatch } from "../../../src/loop/sample";
import { capText } from "../../../src/tools/output-cap";
import { dsml, DSML_VARIANTS } from "../../simulator";

const SEEDED = { seed: 20261225, numRuns: 300 };
const key = fc.stringMatching(/^[a-z]{1,8}$/);
const args = fc.dictionary(key, fc.oneof(fc.string(), fc.integer(), fc.boolean(), fc.array(fc.string())), {
  noNullPrototype: true,
});
const PIECES = [
  "<",
  ">",
  "｜DSML｜",
  "|DSML|",
  "invoke",
  " name=",
  '"',
  "parameter",
  "calls",
  "/",
  "{",
  "}",
  '{"name"',
  ":",
  "`",
  "```",
  "\n",
  " ",
  "a",
  "[",
  "\\",
  "'",
];
const noise = fc.array(fc.constantFrom(...PIECES), { maxLength: 80 }).map((pieces) => pieces.join(""));
const anyTool = () => true;

describe("the repair parsers", () => {
  it("read back any call from any kind of markup", () => {
    const property = fc.property(args, fc.constantFrom(...DSML_VARIANTS), (given, variant) => {
      const leak = findLeak(`Now.\n${dsml([{ name: "tool", args: given }], variant)}`, anyTool);
      assert.deepEqual([leak.prose, JSON.parse(leak.calls[0].arguments)], ["Now.", given]);
    });
    fc.assert(property, SEEDED);
  });

  it("show the same text however it is split", () => {
    const property = fc.property(noise, fc.integer({ min: 1, max: 9 }), (text, size) => {
      const filter = new LeakFilter();
      let shown = "";
      for (let start = 0; start < text.length; start += size) shown += filter.push(text.slice(start, start + size));
      assert.equal(shown + filter.push("", true), new LeakFilter().push(text, true));
    });
    fc.assert(property, SEEDED);
  });

  it("never take a cut-off object for a whole one", () => {
    const property = fc.property(args, fc.nat(), (given, cut) => {
      const json = JSON.stringify(given);
      assert.deepEqual(readArguments(json), { status: "intact", args: given });
      assert.match(readArguments(json.slice(0, 1 + (cut % (json.length - 1)))).status, /^(cutOff|unclosed)$/);
    });
    fc.assert(property, SEEDED);
  });

  it("give a verdict on any noise", () => {
    const property = fc.property(noise, (text) => {
      assert.ok((findLeak(text, anyTool)?.prose.length ?? 0) <= text.length + 2);
      assert.match(readArguments(text).status, /^(intact|mended|unclosed|cutOff|invalid)$/);
    });
    fc.assert(property, { ...SEEDED, numRuns: 2000 });
  });

  // Quadratic time would take hours on these, so the suite's own timeout tells.
  for (const unit of ["<", "<｜DSML｜invoke ", '{"name":', "`", "[", "}\n", '<invoke name="a">', " ", "\n"]) {
    it(`get through a megabyte of ${JSON.stringify(unit)}`, () => {
      const text = `x${unit.repeat(1_000_000 / unit.length)}`;
      assert.deepEqual(findLeak(text, anyTool)?.calls ?? [], []);
      assert.notEqual(readArguments(text).status, "intact");
    });
  }

  it("tell repetition from long, varied thinking", () => {
    const loops = (text) => {
      const watch = new RepetitionWatch();
      return text.match(/.{1,7}/gs).some((delta) => watch.loops(delta));
    };
    assert.ok(loops("so ".repeat(600)));
    assert.ok(loops("Let me reconsider the whole of this problem from its start. ".repeat(40)));
    assert.ok(!loops(Array.from({ length: 3000 }, (_, n) => `Case ${n} gives the same result as before.`).join("\n")));
  });

  it("caps within the limit, and never inside an emoji", () => {
    const property = fc.property(fc.integer({ min: 300, max: 900 }), fc.boolean(), (limit, keepEnd) => {
      const capped = capText(`a${"😀".repeat(1000)}`, { limit, keepEnd, blob: "0".repeat(32) });
      assert.ok(capped.isWellFormed() && capped.length <= limit);
    });
    fc.assert(property, SEEDED);
  });
});
