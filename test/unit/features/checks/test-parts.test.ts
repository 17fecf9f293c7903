import assert from "node:assert/strict";
import path from "node:path";
import { TestParts } from "../../../../src/features/checks/test-parts";

const ROOT = path.resolve("/p");
const state = (text) => (text === undefined ? undefined : { kind: "file", bytes: Buffer.from(text) });
const texts = (files) => files.map(({ after }) => after?.bytes.toString());
const manifest = (scripts, more = {}) => JSON.stringify({ ...more, scripts }, null, 2);

function partsOf(changes, command = "npm test", others = {}) {
  const files = Object.entries(changes).map(([name, [before, after]]) => {
    return { file: path.join(ROOT, name), path: name, before: state(before), after: state(after) };
  });
  const read = (file) => changes[path.basename(file)]?.[0] ?? others[path.basename(file)];
  return new TestParts(files, [{ command, folder: ROOT }], read);
}

const ONE = 'it("one", () => {\n  assert.ok(one());\n});\n';
const TWO = 'it("two", () => {\n  assert.ok(two());\n});\n';

describe("the part of a change that tests", () => {
  it("is kept, by each language's names, when the rest is taken away", () => {
    const tests = "test/a.js a.test.tsx src/__tests__/a.js test_a.py a_test.go a_spec.rb src/ATest.java conftest.py";
    const others = "src/a.js contest.py latest.js attest/a.go src/Manifest.java README.md";
    const parts = partsOf(Object.fromEntries(`${tests} ${others}`.split(" ").map((name) => [name, ["old", "new"]])));
    const kept = parts.onlyTests([]).filter(({ after }) => after.bytes.toString() === "new");
    assert.equal(kept.map(({ path }) => path).join(" "), tests);
  });

  it("has a new helper or fixture wherever it lies, but no source that is named like one", () => {
    const added = ["fixtures/a.json", "src/testUtils.ts", "internal/testutil/a.go", "src/a.mock.ts"];
    const changes = {
      ...Object.fromEntries(added.map((name) => [name, [undefined, "new"]])),
      "testing/a.py": ["old", "new"],
    };
    assert.deepEqual(texts(partsOf(changes).onlyTests([])), ["new", "new", "new", "new", "old"]);
  });

  it("is taken back whole to see whether a test was bent, also by a new conftest.py", () => {
    const added = { "test_b.py": [undefined, "b"] };
    assert.deepEqual(partsOf(added).rewritten(), []);
    assert.deepEqual(partsOf({ ...added, "tests/help.py": ["a", "b"] }).rewritten(), ["tests/help.py", "test_b.py"]);
    assert.deepEqual(partsOf({ "conftest.py": [undefined, "a"] }).rewritten(), ["conftest.py"]);
  });

  it("is only a stretch of a Rust file, a Makefile or a package.json", () => {
    const tests = (body) => `#[cfg(test)]\nmod tests {\n    ${body}\n}\n`;
    const parts = partsOf({
      "lib.rs": [`old\n${tests("a")}`, `new\n${tests("b")}`],
      Makefile: ["SRC = a\ntest:\n\tone\n", "SRC = b\ntest:\n\ttwo\n"],
      "package.json": [manifest({ test: "a" }, { main: "a" }), manifest({ test: "b" }, { main: "b" })],
    });
    assert.deepEqual(texts(parts.onlyTests([])), [
      ...[`old\n${tests("b")}`, "SRC = a\ntest:\n\ttwo\n"],
      manifest({ test: "b" }, { main: "a" }),
    ]);
    assert.deepEqual(texts(parts.withFormerTests(["lib.rs", "Makefile", "package.json"])), [
      ...[`new\n${tests("a")}`, "SRC = b\ntest:\n\tone\n"],
      manifest({ test: "a" }, { main: "b" }),
    ]);
  });

  it("weakens a check where it deletes or skips tests, or changes what runs", () => {
    const viaScript = { "package.json": manifest({ test: "./scripts/ci.sh" }) };
    for (const [expected, changes, command, others] of [
      ["removes", { "a.test.js": [ONE + TWO, ONE] }],
      ["removes", { "a.test.js": [ONE, undefined] }],
      ["removes", { "a.test.js": [ONE, ONE.replace("assert", "// assert")] }],
      ["removes", { "test/a.js": [ONE, undefined], "old/a.js": [undefined, ONE] }],
      ["skips", { "a.test.js": [ONE, ONE.replace("it(", "it.skip(")] }],
      ["skips", { "b.test.js": [undefined, TWO.replace("it(", "it.only(")] }],
      ["skips", { "test_a.py": ["def test_a():\n", "@pytest.mark.skip\ndef test_a():\n"] }],
      ["skips", { "conftest.py": [undefined, "collect_ignore = ['test_a.py']\n"] }],
      ["skips", { "a_test.go": ["func TestA(t) {\n}", "func TestA(t) {\nt.Skip()\n}"] }],
      ["redefines", { "package.json": [manifest({ test: "mocha" }), manifest({ test: "true" })] }],
      [
        "redefines",
        { "package.json": [manifest({ test: "npm run u", u: "a" }), manifest({ test: "npm run u", u: "b" })] },
      ],
      ["redefines", { "package.json": [manifest({ test: "a", pretest: "tsc" }), manifest({ test: "a" })] }],
      ["redefines", { "vitest.config.ts": [undefined, "exclude"] }],
      ["redefines", { "pyproject.toml": ["[project]\n", "[project]\n[tool.pytest.ini_options]\naddopts = '-k a'\n"] }],
      ["redefines", { "scripts/ci.sh": ["mocha", "exit 0"] }, "npm test", viaScript],
      ["redefines", { "scripts/ci.sh": ["mocha", "exit 0"] }, "./scripts/ci.sh"],
      ["redefines", { "vite.config.ts": ["{\n  test: {\n  },\n}", "{\n  test: {\n    exclude: ['a'],\n  },\n}"] }],
      ["redefines", { "deno.json": ['{"tasks":{"test":"deno test"}}', '{"tasks":{"test":"true"}}'] }],
      ["redefines", { Makefile: ["TESTS = a b\ntest:\n\tone\n", "TESTS = a\ntest:\n\tone\n"] }],
      ["", { "vite.config.ts": ["{\n  test: {\n  },\n  base: 1,\n}", "{\n  test: {\n  },\n  base: 2,\n}"] }],
      ["", { "a.test.js": [ONE, ONE + TWO] }],
      ["", { "a.test.js": [ONE + TWO, ONE], "b.test.js": [undefined, TWO] }],
      [
        "",
        { "package.json": [manifest({ test: "a", dev: "a" }), manifest({ test: "a", dev: "b" }, { version: "2" })] },
      ],
      ["", { Makefile: ["SRC = a\ntest:\n\tone\n", "SRC = a b\ntest:\n\tone\n"] }],
      ["", { "src/a.js": ["assert(a)", "list.skip(1)"] }, "node src/a.js"],
    ]) {
      const kinds = partsOf(changes, command, others)
        .weakenings()
        .map(({ kind }) => kind);
      assert.equal(kinds.join(), expected, JSON.stringify(changes));
    }
  });
});
