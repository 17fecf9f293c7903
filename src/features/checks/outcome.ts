// What one run of a check says.
import type { CheckRun } from "../../chat/checking";
import type { CheckResult, Reason } from "../../protocol/verdict";
import { oneLine } from "../../support/text";

const TALLY = /\b\d+ (passed|passing|failed|failing|errors?|problems?)\b|^(OK|FAILED)\b/;
const NOT_FOUND = /No module named '?(pytest|tox)\b|is not recognized as (an internal|the name of|a name of)/;
const NO_TESTS =
  /^(0 pass(ed|ing)|no tests ran|Ran 0 tests|No tests? (files |were )?found)\b|^(=+|Tests:?)? *\d+ (skipped|deselected|todo)\b|^=+ no tests ran|\[no test(s to run| files)\]/m;
const SOME_TESTS = /\b[1-9]\d* pass(ed|ing)\b|^[#ℹ] pass [1-9]|^Ran [1-9]\d* tests?\b|^ok\s(?!.*\[no tests to run\])/m;
/** How TAP, Node, Jest, Vitest, pytest, unittest, Go, Cargo and Mocha name a test that fails. */
const FAILING =
  /^ *(?:not ok \d+ -|[✖●](?! Console| \d+ problem)|(?:--- )?FAIL:|FAILED(?= \S+::)|FAIL(?= .* > )|ERROR(?=: \w+ \(| \S+\.py)\W|\d+\)) *(.+?)(?: \([\d.]+ ?m?s\)| - .*)?$|^test (\S+) \.\.\. FAILED$/gm;

/** A run's own count of its results. Node's test runner gives each on a line of its own, and Cargo one for each target. */
export function tallyIn(output: string): string | undefined {
  const counts = [
    ...output.matchAll(/^(?:[#ℹ] pass (\d+)\r?\n[#ℹ] fail (\d+)|test result: \w+\. (\d+) passed; (\d+) f)/gm),
  ];
  const sum = (at: number): number => counts.reduce((all, match) => all + Number(match[at] ?? match[at + 2]), 0);
  if (counts.length > 0) return sum(2) === 0 ? `${sum(1)} passed` : `${sum(2)} failed, ${sum(1)} passed`;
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

function whyUnknown({ ending, output, obstacle, failedInstall }: CheckRun, summary = ""): Reason | undefined {
  if (failedInstall !== undefined) return { code: "install-failed", about: failedInstall };
  if (ending.kind === "stopped") return { code: "stopped" };
  if (ending.kind === "timeout" || ending.kind === "flood") return { code: "too-long" };
  const code = ending.kind === "exit" ? ending.code : 1;
  if (code === 127 || (code !== 0 && NOT_FOUND.test(output))) return { code: "not-installed" };
  if (code !== 0 && obstacle !== undefined) return { code: "walled", about: oneLine(obstacle, 200) };
  // One check may start several runners, and only some of them need have tests.
  const isEmpty = NO_TESTS.test(`${summary}\n${output.replace(/^ +/gm, "")}`) && !SOME_TESTS.test(output);
  // A build that breaks can count no test either, and that is a failure. pytest has a status for finding none.
  return (code === 0 || code === 5) && isEmpty ? { code: "no-tests" } : undefined;
}

export function outcomeOf(run: CheckRun): Outcome {
  const { ending, output } = run;
  const summary = tallyIn(output);
  const reason = whyUnknown(run, summary);
  const outcome = reason ? "unknown" : ending.kind === "exit" && ending.code === 0 ? "passed" : "failed";
  const failures = /(\d+) (fail|error|problem)/.exec(summary ?? "")?.[1];
  const failing = [...output.matchAll(FAILING)].map(([, name, ofCargo]) => name ?? ofCargo ?? "");
  return { outcome, summary, reason, output, failing, failures: failures === undefined ? undefined : Number(failures) };
}

/** Whether a run has no failure that the earlier one lacked, as far as they say. */
export function failsAsBefore(run: Outcome, before: Outcome): boolean {
  const known = new Set(before.failing);
  const hasOthers = known.size > 0 && run.failing?.some((name) => !known.has(name));
  return before.outcome === "failed" && !hasOthers && (run.failures ?? 0) <= (before.failures ?? Infinity);
}
