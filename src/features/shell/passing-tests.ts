import type { Dialect } from "../../workspace/processes/shells";
import { outline } from "./policy/outline";
import { texts } from "./policy/script";

const SHORTEST_FOLDED_RUN = 6;
/** A test runner, or a task named for tests, behind whatever starts it. */
const RUNS_TESTS =
  /^(\w+=\S* )*(timeout \S+ |(npx|bunx|uvx|\S+ (run|exec))( -\S+)* |\S*python[\d.]* -m )*(\S*\/)?(pytest|unittest|jest|vitest|mocha|ava|tap|rspec|phpunit|ctest|bats|tox|(node|tsx)( \S+)* --test\S*|(npm|pnpm|yarn|bun|deno|go|cargo|make|just|mvnw?|gradlew?|dotnet|mix|swift)( \S+)*? test)(?=[ @:]|$)/;
/** Not `grep`: whoever filters the output wants the lines that are left. */
const BESIDE = /^(cd|export|source|\.|tail|head|cat|tee)( |$)/;
const PASSED = /^\s*([✔✓√] |ok \d|PASS |--- PASS: )| \.\.\. ok$| PASSED( +\[ *\d+%\])?$/;
const NOT_RUN = /# (SKIP|TODO)/i;
/** What TAP and Go print around each result. */
const FRAME = /^\s*(# Subtest: |=== RUN |---$|\.\.\.$|duration_ms: |type: 'test'$)/;

/** Only where nothing but tests runs is a line with a tick sure to be a test that passed. */
export function isTestRun(command: string, dialect: Dialect = "bash"): boolean {
  const lines = outline(command, dialect).map(({ words }) => texts(words).join(" "));
  const others = lines.filter((line) => !BESIDE.test(line));
  return others.length > 0 && others.every((line) => RUNS_TESTS.test(line));
}

/** For the model: a count in place of each run of passing tests. Every other line stays. */
export function foldPassingTests(text: string): string {
  const kept: string[] = [];
  let runStart = 0;
  let passed = 0;
  const endRun = (): void => {
    if (passed >= SHORTEST_FOLDED_RUN) kept.splice(runStart, Infinity, `[${passed} passing lines]`);
    passed = 0;
  };
  for (const line of text.split("\n")) {
    if (PASSED.test(line) && !NOT_RUN.test(line)) {
      if (passed++ === 0) runStart = kept.length;
    } else if (!FRAME.test(line)) endRun();
    kept.push(line);
  }
  endRun();
  return kept.join("\n");
}
