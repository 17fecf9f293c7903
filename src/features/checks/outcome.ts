// What one run of a check says.
import type { CheckRun } from "../../chat/checking";
import type { CheckResult, Reason } from "../../protocol/verdict";
import { oneLine } from "../../support/text";

const TALLY = /\b\d+ (passed|passing|failed|failing|errors?|problems?)\b|^(OK|FAILED)\b/;
/** For each module. Those for a class go on with a time. */
const MAVEN_TALLY = /Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)\r?$/gm;
const NOT_FOUND =
  /No module named '?(pytest|tox)\b|Failed to spawn: `|is not recognized as (an internal|the name of|a name of)/;
const NO_TESTS =
  /^(0 pass(ed|ing)|no tests ran|Ran 0 tests|No tests? (files |were )?found)\b|^(=+|Tests:?)? *\d+ (skipped|deselected|todo)\b|^=+ no tests ran|\[no test(s to run| files)\]|^\[INFO\] (No tests to run|Tests are skipped)|^> Task \S*:test (NO-SOURCE|SKIPPED)/m;
const SOME_TESTS =
  /\b[1-9]\d* pass(ed|ing)\b|^[#ℹ] pass [1-9]|^Ran [1-9]\d* tests?\b|^ok\s(?!.*\[no tests to run\])|^> Task \S*:test( UP-TO-DATE| FROM-CACHE)?\r?$/m;
/** How TAP, Node, Jest, Vitest, pytest, unittest, Go, Cargo, Mocha, Gradle and Maven name a test that fails. */
const FAILING =
  /^ *(?:not ok \d+ -|[✖●](?! Console| \d+ problem)|(?:--- )?FAIL:|FAILED(?= \S+::)|FAIL(?= .* > )|ERROR(?=: \w+ \(| \S+\.py)\W|\d+\)) *(.+?)(?: \([\d.]+ ?m?s\)| - .*)?$|^test (\S+) \.\.\. FAILED$|^(\S+ > .+) FAILED$|^\[ERROR\] (\S+) +(?:-- )?Time elapsed.* <<< /gm;

/** A run's own count of its results. Node's test runner gives each on a line of its own, and Cargo one for each target. */
export function tallyIn(output: string): string | undefined {
  const counts = [
    ...output.matchAll(/^(?:[#ℹ] pass (\d+)\r?\n[#ℹ] fail (\d+)|test result: \w+\. (\d+) passed; (\d+) f)/gm),
  ];
  const results = [
    ...counts.map((it) => [Number(it[1] ?? it[3]), Number(it[2] ?? it[4])]),
    ...[...output.matchAll(MAVEN_TALLY)].map((it) => {
      const [run = 0, failures = 0, errors = 0, skipped = 0] = it.slice(1).map(Number);
      return [run - failures - errors - skipped, failures + errors];
    }),
  ];
  const [passed, failed] = [0, 1].map((at) => results.reduce((all, result) => all + (result[at] ?? 0), 0));
  if (results.length > 0) return failed === 0 ? `${passed} passed` : `${failed} failed, ${passed} passed`;
  const line = output.split("\n").findLast((each) => TALLY.test(each));
  return line && oneLine(line.replace(/^[\s=#]+|[\s=]+$/g, ""), 100);
}

export interface Outcome extends Pick<CheckResult, "outcome" | "summary"> {
  /** Why it is unknown. Without `about`, that is the check itself. */
  reason?: Reason;
  /** How many tests failed, where it says. */
  failures?: number;
  /** Which, where it says. */
  failing?: string[];
  output: string;
}

function whyUnknown({ ending, output, obstacle, doubt, failedInstall }: CheckRun, summary = ""): Reason | undefined {
  if (failedInstall !== undefined) return { code: "install-failed", about: failedInstall };
  if (ending.kind === "stopped") return { code: "stopped" };
  if (ending.kind === "timeout" || ending.kind === "flood") return { code: "too-long" };
  const code = ending.kind === "exit" ? ending.code : 1;
  if (code === 127 || (code !== 0 && NOT_FOUND.test(output))) return { code: "not-installed" };
  if (doubt !== undefined) return { code: "wrong-code", about: oneLine(doubt, 200) };
  if (code !== 0 && obstacle !== undefined) return { code: "walled", about: oneLine(obstacle, 200) };
  // One check may start several runners, and only some of them need have tests.
  const isEmpty =
    NO_TESTS.test(`${summary}\n${output.replace(/^ +/gm, "")}`) && !SOME_TESTS.test(`${summary}\n${output}`);
  // A build that breaks can count no test either, and that is a failure. pytest has a status for finding none.
  return (code === 0 || code === 5) && isEmpty ? { code: "no-tests" } : undefined;
}

export function outcomeOf(run: CheckRun): Outcome {
  const { ending, output } = run;
  const summary = tallyIn(output);
  const reason = whyUnknown(run, summary);
  const outcome = reason ? "unknown" : ending.kind === "exit" && ending.code === 0 ? "passed" : "failed";
  const failures = /(\d+) (fail|error|problem)/.exec(summary ?? "")?.[1];
  const failing = [...output.matchAll(FAILING)].map((match) => match.slice(1).join(""));
  return { outcome, summary, reason, output, failing, failures: failures === undefined ? undefined : Number(failures) };
}

/** By all the tallies in its output, since one check may start several runners. */
export function passesIn({ output }: Outcome): number {
  const counts = output.match(/\b\d+(?= pass(ed|ing)\b)|(?<=^[#ℹ] pass )\d+/gm) ?? [];
  return counts.reduce((all, count) => all + Number(count), 0);
}

/** Whether a run has no failure that the earlier one lacked, as far as they say. */
export function failsAsBefore(run: Outcome, before: Outcome): boolean {
  const known = new Set(before.failing);
  const hasOthers = known.size > 0 && run.failing?.some((name) => !known.has(name));
  return before.outcome === "failed" && !hasOthers && (run.failures ?? 0) <= (before.failures ?? Infinity);
}
