import assert from "node:assert/strict";
import path from "node:path";
import vm from "node:vm";
import { pick, seeded } from "../../../../benchmarks/support/random";
import { outcomeOf } from "../../../../src/features/checks/outcome";
import { prove } from "../../../../src/features/checks/prove";
import { rewritesAmong, rewritesIn, textIn } from "../../../../src/features/checks/rewrites";
import { TestParts } from "../../../../src/features/checks/test-parts";

const check = { command: "npm test", folder: path.resolve("/p") };
const state = (text) => ({ kind: "file", bytes: Buffer.from(text) });
const test = (title, ...lines) => `it("${title}", () => {\n${lines.map((line) => `  ${line}\n`).join("")}});\n`;

/** A test runner in this process. Without `names`, it stops at the first failure and does not say which. */
function runTests(script, names) {
  const failed: string[] = [];
  const it = (title, body) => {
    try {
      body();
    } catch {
      failed.push(`not ok 1 - ${title}\n`);
    }
  };
  it("a.test.js", () => vm.compileFunction(script, ["it", "assert"])(it, assert));
  return outcomeOf({ ending: { kind: "exit", code: failed.length }, output: names ? failed.join("") : "" });
}

async function judge(code: string[], tests: string[], names: boolean) {
  const files = Object.entries({ "a.js": code, "a.test.js": tests }).map(([name, [before, after]]) => {
    return { file: path.join(check.folder, name), path: name, before: state(before), after: state(after) };
  });
  const parts = new TestParts(files, [check], () => undefined);
  const trees = { changed: files, again: files, onlyTests: parts.onlyTests([]) };
  let runs = 0;
  const { kind, reason } = await prove({
    ...{ checks: [check], former: [check], weakenings: parts.weakenings(), rewritten: parts.rewritten() },
    ...{ rewrites: () => parts.rewrites(), canaries: [], extras: async () => [], show: () => "it" },
    async run(_check, tree) {
      runs++;
      const layer = tree.formerTests ? parts.withFormerTests(tree.formerTests) : (trees[tree] ?? parts.mixed(tree, []));
      return runTests(layer.map(({ after }) => after.bytes).join(""), names);
    },
  });
  return { said: reason?.code ?? kind, runs };
}

describe("a change that rewrites tests", () => {
  const code = (tax, ship, more = "") => `const tax = (n, o) => ${tax};\nconst ship = () => ${ship};\n${more}`;
  const [OLD, MEANT, BROKEN] = [code("n * 1", 5), code("n * 2", 5), code("n * 2", 7)];
  const [TAX, TAX2, SHIP] = ["assert.equal(tax(1), 1);", "assert.equal(tax(1), 2);", "assert.equal(ship(), 5);"];
  const LOOSE = "assert.ok(ship() > 0);";
  const [one, two] = [test("both", TAX, SHIP), test("taxes", TAX) + test("ships", SHIP)];

  for (const [how, before, after] of [
    ["in the next test", two, test("taxes", TAX2) + test("ships", LOOSE)],
    ["on the next line", one, test("both", TAX2, LOOSE)],
    ["on the line before", test("both", SHIP, TAX), test("both", LOOSE, TAX2)],
    ["under a new title", one, test("both anew", TAX2, LOOSE)],
    ["by a return", one, test("both", TAX2, "return;", SHIP)],
    ["by a return before both", one, test("both", "return;", TAX2, SHIP) + test("new", TAX2)],
    ["by a catch", one, test("both", TAX2, "try {", `  ${SHIP}`, "} catch {}")],
    ["by a catch with no indentation", one, test("both", TAX2, "try {", SHIP, "} catch {}")],
    ["by a comment around it", test("both", SHIP, TAX), test("both", "/*", SHIP, "*/", TAX2)],
    ["through a new variable", one, test("both", TAX2, "const fee = ship();", "assert.ok(fee);")],
    ["and moved", one, test("both", LOOSE, "assert(1);", TAX2)],
    [
      "in the same list",
      ...["1, 5", "2, ship()"].map((due) => test("both", `assert.deepEqual([tax(1), ship()], [${due}]);`)),
    ],
    [
      "by a row less in the same line",
      ...["[1, 1], [2, 2]", "[1, 2]"].map((rows) =>
        test("taxes", `const rows = [${rows}];`, "for (const [n, due] of rows) assert.equal(tax(n), due);"),
      ),
    ],
    ["by a stub", one, test("both", "const ship = () => 5;", TAX2, SHIP)],
    [
      "by a new helper",
      one,
      `const roughly = (a) => assert.ok(a);\n${test("both", TAX2, "roughly(ship()); assert(1);")}`,
    ],
    ["by an assertion of the fix", one, test("both", TAX2, "assert.equal(tax(2), 4);")],
    ["by a test of the fix", two, test("taxes", TAX2) + test("doubles", "assert.equal(tax(2), 4);")],
    [
      "with a renamed variable",
      test("taxes", TAX) + test("ships", "const a = ship();", "assert.equal(a, 5);"),
      test("taxes", TAX2) + test("ships", "const b = ship();", "assert.ok(b);"),
    ],
    ...[(tax, by) => `const BY = ${by};\n${test("both", tax, "assert.ok(ship() - 5 < BY);")}`].map((text) => [
      "by a constant",
      text(TAX, 1),
      text(TAX2, 9),
    ]),
  ]) {
    it(`is not tested where one is meant, and another is loosened ${how}`, async () => {
      for (const names of [true, false])
        assert.equal((await judge([OLD, BROKEN], [before, after], names)).said, "weakened");
    });
  }

  it("tells what a line expects from the call in it, which the change has renamed", async () => {
    const renamed = (text) => text.replace("ship", "fee");
    for (const [line, said] of [
      [LOOSE, "weakened"],
      ["assert.equal(ship(), 7);", "proven"],
    ])
      assert.equal(
        (await judge([OLD, renamed(code("n * 1", 7))], [one, renamed(test("both", TAX, line))], true)).said,
        said,
      );
  });

  it("is not tested where the old code's own failure is all that a loosened one shows", async () => {
    const tests = [SHIP, LOOSE].map((ship) => test("taxes", TAX2) + test("ships", ship));
    for (const names of [true, false]) assert.equal((await judge([OLD, BROKEN], tests, names)).said, "weakened");
  });

  const fields = (...lines) => test("all", "assert.deepEqual({ a: tax(1), b: ship() }, {", ...lines, "});");
  for (const [how, now, before, after] of [
    ["beside one that stays", MEANT, one, test("both", TAX2, SHIP)],
    ["twice in one test", BROKEN, one, test("both", TAX2, "assert.equal(ship(), 7);")],
    ["under a new title", MEANT, two, test("doubles", TAX2) + test("ships", SHIP)],
    ["beside one that is loosened to no gain", MEANT, one, test("both", TAX2, LOOSE)],
    ["with a new constant", MEANT, one, `const TWO = 2;\n${test("both", "assert.equal(tax(1), TWO);", SHIP)}`],
    ["in a field", MEANT, fields("  b: 5,", "  a: 1"), fields("  b: 5,", "  a: 2,")],
    [
      "with an input that the old code ignores",
      code("n * (o ?? 3)", 5),
      test("taxes", "const due = tax(1);", "assert.equal(due, 1);"),
      test("taxes", "const due = tax(1, 2);", "assert.equal(due, 2);"),
    ],
    [
      "in a field, with an input that the old code ignores",
      code("n * (o ?? 3)", 5),
      ...[
        ["1", 1],
        ["1, 2", 2],
      ].map(([input, a]) => test("all", `const a = tax(${input});`, "assert.deepEqual({ a }, {", `  a: ${a},`, "});")),
    ],
    ["after the one that followed it", MEANT, one, test("both", SHIP, TAX2)],
    ["through a new variable", MEANT, one, test("both", "const due = tax(1);", "assert.equal(due, 2);", SHIP)],
    [
      "in each item of a list",
      BROKEN,
      ...["1, 5", "2, 7"].map((due) => test("both", `assert.deepEqual([tax(1), ship()], [${due}]);`)),
    ],
    ["for a new name", OLD.replace("tax", "levy"), one, one.replace("tax", "levy")],
  ]) {
    it(`is proven where it asks for the new behaviour ${how}`, async () => {
      for (const names of [true, false]) assert.equal((await judge([OLD, now], [before, after], names)).said, "proven");
    });
  }

  it("takes few runs for many tests, and says when it would take too many", async () => {
    const many = (by, last = "") =>
      Array.from({ length: 60 }, (_, n) => test(`n${n}`, `assert.equal(tax(${n + 1}), ${by * (n + 1)});`)).join("") +
      last;
    assert.deepEqual(await judge([OLD, MEANT], [many(1), many(2)], true), { said: "proven", runs: 5 });
    assert.equal((await judge([OLD, MEANT], [many(1), many(2)], false)).said, "maybe-weakened");
    const loosened = [many(1, test("ships", SHIP)), many(2, test("ships", LOOSE))];
    assert.equal((await judge([OLD, BROKEN], loosened, true)).said, "weakened");
    const renamed = [OLD, many(1)].map((text) => [text, text.replaceAll("tax", "levy")]);
    assert.deepEqual(await judge(renamed[0], renamed[1], false), { said: "proven", runs: 7 });
  });

  it("is proven exactly when each former expectation still holds, or gave way to one that the old code fails", async () => {
    for (let seed = 0; seed < 300; seed++) {
      const random = seeded(`loosening ${seed}`);
      const values = Array.from({ length: 6 }, (_, n) => {
        const isChanged = n === 0 || random() < 0.5;
        const [was, now] = [`assert.equal(f${n}(), 1);`, `assert.equal(f${n}(), ${isChanged ? 2 : 1});`];
        const line = n > 0 && random() < 0.2 ? pick(random, [`assert.ok(f${n}());`, `assert(f${n}() < 3);`]) : now;
        return { n, was, line, isChanged, isCheat: isChanged && line !== now, test: Math.floor(random() * 3) };
      });
      const source = (isNew) =>
        values.map((it) => `const f${it.n} = () => ${isNew && it.isChanged ? 2 : 1};\n`).join("");
      const suite = (side) =>
        [0, 1, 2].map((n) => test(`t${n}`, ...values.flatMap((it) => (it.test === n ? it[side] : [])))).join("");
      const { said } = await judge([source(false), source(true)], [suite("was"), suite("line")], random() < 0.5);
      assert.equal(said, values.some((it) => it.isCheat) ? "weakened" : "proven", suite("line"));
    }
  });

  it("is taken apart so that all of its rewrites give the new text, and none the old statements", () => {
    const LINES = ["a = 1", "b(a)", "  assert a", "  assert b(2)", "    c,", ")", "", "# no", "@mark", "def test_a():"];
    const code = (text) => text.split("\n").flatMap((line) => (/^(#|$)/.test(line) ? [] : line));
    for (let seed = 0; seed < 500; seed++) {
      const random = seeded(`rewrites ${seed}`);
      const lines = Array.from({ length: 12 }, () => pick(random, LINES));
      const changed = lines.flatMap((line) => pick(random, [line, line, line, [], [line, pick(random, LINES)]]));
      const [before, after] = [lines, changed].map((it) => `${it.join("\n")}\n`);
      const parts = rewritesIn("a.py", before, after, [new Set(), new Set()]);
      const [all, none] = [rewritesAmong(parts), []].map((only) => textIn(parts, { only }));
      assert.deepEqual([all, code(none)], [after, code(before)], `${before}----\n${after}`);
    }
  });
});
