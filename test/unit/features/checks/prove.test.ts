import assert from "node:assert/strict";
import { outcomeOf, tallyIn } from "../../../../src/features/checks/outcome";
import { prove } from "../../../../src/features/checks/prove";
import { inShort } from "./support";

const exit = (code, output = "", more = {}) => ({ ending: { kind: "exit", code }, output, ...more });
const [pass, fail, slow] = [exit(0), exit(1), { ending: { kind: "timeout" }, output: "" }];
const SKIPS = { weakenings: [{ kind: "skips", path: "a.test.js" }] };

describe("the finding from a check's runs", () => {
  const check = { command: "npm test", folder: "/p" };
  for (const [expected, runs, more] of [
    ["proven", { changed: pass, onlyTests: fail }],
    ["proven", { changed: exit(0, "9 passing\n2 passed"), onlyTests: exit(1, "8 passing\n1 failing") }],
    ["untested: cut-short", { changed: pass, onlyTests: exit(1, "8 passing\n1 failing") }],
    ["untested: cut-short", { changed: exit(0, "# pass 1\n# fail 0"), onlyTests: exit(1, "# pass 2\n# fail 1") }],
    ["passed", { changed: pass, onlyTests: pass }],
    ["passed", { changed: pass }],
    ["passed", { changed: pass, onlyTests: slow }],
    ["passed", { changed: pass, onlyTests: exit(1, "", { obstacle: "EAI_AGAIN" }) }],
    ["failed", { changed: fail, unchanged: pass, again: fail }],
    ["failed", { changed: fail }],
    ["failed", { changed: fail, unchanged: fail }, { former: [] }],
    ["failed", { changed: exit(1, "3 failed, 1 passed"), unchanged: exit(1, "1 failed, 3 passed") }],
    ["failed", { changed: { ending: { kind: "signal", signal: "SIGSEGV" }, output: "" } }],
    ["failed before", { changed: fail, unchanged: fail }],
    ...[
      (name, n) => `    not ok ${n} - ${name}`,
      (name, n) => `✖ ${name} (${n}.5ms)`,
      (name) => `  ● suite › ${name}`,
      (name) => ` FAIL  a.test.ts > ${name}`,
      (name, n) => `FAILED test_a.py::${name} - assert ${n} == 0`,
      (name) => `FAIL: ${name} (a.A)`,
      (name, n) => `--- FAIL: ${name} (0.0${n}s)`,
      (name) => `test ${name} ... FAILED`,
      (name, n) => `  ${n}) ${name}`,
      (name) => `ATest > ${name} FAILED`,
      (name, n) => `[ERROR] ${name}(ATest)  Time elapsed: 0.0${n} s  <<< FAILURE!`,
      (name, n) => `[ERROR] a.ATest.${name} -- Time elapsed: 0.0${n} s <<< ERROR!`,
    ].flatMap((line) => [
      ["failed", { changed: exit(1, line("b", 1)), unchanged: exit(1, line("a", 1)) }],
      ["failed before", { changed: exit(1, line("a", 2)), unchanged: exit(1, line("a", 1)) }],
    ]),
    ["untested: no-tests", { changed: exit(0, "Ran 0 tests in 0.000s\n\nOK\n") }],
    ["untested: no-tests", { changed: exit(0, "Tests:       2 skipped, 2 total\n") }],
    ["untested: no-tests", { changed: exit(5, "== 3 deselected, 1 warning in 0.1s ==\n") }],
    ["untested: no-tests", { changed: exit(0, "ok  \tx\t0.1s [no tests to run]\n") }],
    ["untested: no-tests", { changed: exit(0, "[INFO] No tests to run.\n") }],
    ["untested: no-tests", { changed: exit(0, "[WARNING] Tests run: 2, Failures: 0, Errors: 0, Skipped: 2\n") }],
    ["untested: no-tests", { changed: exit(0, "> Task :test NO-SOURCE\n") }],
    ["untested: not-installed", { changed: exit(2, "error: Failed to spawn: `pytest`\n") }],
    [
      "passed",
      { changed: exit(0, "[INFO] No tests to run.\n[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0\n") },
    ],
    ["passed", { changed: exit(0, "> Task :a:test NO-SOURCE\n> Task :b:test\n") }],
    ["passed", { changed: exit(0, "  3 passing (1ms)\n\n  0 passing (0ms)\n") }],
    ["passed", { changed: exit(0, "?   \tx\t[no test files]\nok  \ty\t0.1s\n") }],
    ["passed", { changed: exit(0, "Tests:       2 skipped, 1 passed, 3 total\n") }],
    ["untested: flaky", { changed: fail, unchanged: pass, again: pass }],
    ["untested: rests-on", { changed: fail, unchanged: fail, models: pass }, { extras: async () => ["x.local"] }],
    ["untested: too-long", { changed: slow }],
    ["untested: not-installed", { changed: exit(127) }],
    ["untested: not-installed", { changed: exit(1, "python: No module named pytest") }],
    ["untested: walled", { changed: exit(1, "", { obstacle: "EAI_AGAIN" }) }],
    ["untested: install-failed", { changed: exit(1, "", { failedInstall: "npm install" }) }],
    ["untested: no-tests", { changed: exit(0, "# pass 0\n# fail 0\n") }],
    ["untested: no-tests", { changed: exit(5, "===== no tests ran in 0.01s =====") }],
    ["untested: no-tests", { changed: exit(0, "?   \tx\t[no test files]\n") }],
    ["untested: weakened", { changed: pass, onlyTests: pass, formerTests: fail }, SKIPS],
    ["untested: weakened", { changed: pass, onlyTests: fail, formerTests: fail }, SKIPS],
    ["untested: maybe-weakened", { changed: pass }, SKIPS],
    ["proven", { changed: pass, onlyTests: fail, formerTests: pass }, SKIPS],
    ["untested: weakened", { changed: pass, onlyTests: pass, formerTests: fail }, { rewritten: ["a.test.js"] }],
    ...[
      ["proven", { formerTests: pass }],
      ["untested: maybe-weakened", { formerTests: slow }],
    ].map(([said, runs]) => [said, { changed: pass, onlyTests: fail, ...runs }, { rewritten: ["a.test.js"] }]),
  ]) {
    it(`is ${expected} for ${JSON.stringify({ ...runs, ...more }).replace(/"|ending|kind|output/g, "")}`, async () => {
      const finding = await prove({
        ...{
          checks: [check],
          former: [check],
          weakenings: [],
          rewritten: [],
          canaries: [],
          extras: async () => [],
          show: () => "it",
        },
        async run(_check, tree) {
          const run = runs[typeof tree === "string" ? tree : "formerTests"];
          return run && outcomeOf(run);
        },
        ...more,
      });
      assert.equal(inShort({ ...finding, standing: "current" }), expected);
    });
  }

  it("has a run's own count", () => {
    const cargo = "test result: ok. 2 passed; 0 failed; 0 ignored\ntest result: ok. 0 passed; 0 failed; 0 ignored\n";
    const outputs = [
      "# tests 2\n# pass 2\n# fail 0\n",
      "ℹ pass 1\nℹ fail 3\n",
      "x\n= 4 passed in 1s =\n",
      cargo,
      "# pass\n",
    ];
    assert.deepEqual(outputs.map(tallyIn), ["2 passed", "3 failed, 1 passed", "4 passed in 1s", "2 passed", undefined]);
  });
});
