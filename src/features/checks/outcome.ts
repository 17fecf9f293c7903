// What one run of a check says.
import type { CheckRun } from "../../chat/checking";
import type { CheckResult, Reason } from "../../protocol/verdict";
import { oneLine } from "../../support/text";

const TALLY = /\b\d+ (passed|passing|failed|failing|errors?|problems?)\b|^(OK|FAILED)\b/;
const NOT_FOUND = /No module named '?(pytest|tox)\b|is not recognized as (an internal|the name of|a name of)/;
const NO_TESTS =
  /^(0 pass(ed|ing)|no tests ran)\b|^=+ (no tests ran|\d+ skipped in)|^Ran 0 tests|^No tests? (files |were )?found/m;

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
  output: string;
}

function whyUnknown(
  { ending, output, obstacle, failedInstall }: CheckRun,
  summary: string | undefined,
): Reason | undefined {
  if (failedInstall !== undefined) return { code: "install-failed", about: failedInstall };
  if (ending.kind === "stopped") return { code: "stopped" };
  if (ending.kind === "timeout" || ending.kind === "flood") return { code: "too-long" };
  const code = ending.kind === "exit" ? ending.code : 1;
  if (code === 127 || (code !== 0 && NOT_FOUND.test(output))) return { code: "not-installed" };
  if (code !== 0 && obstacle !== undefined) return { code: "walled", about: oneLine(obstacle, 200) };
  const isEmptyGo = output.includes("[no test files]") && !/^(ok|FAIL)\s/m.test(output);
  // A build that breaks can count no test either, and that is a failure. pytest has a status for finding none.
  return (code === 0 || code === 5) && (isEmptyGo || NO_TESTS.test(summary ?? output))
    ? { code: "no-tests" }
    : undefined;
}

export function outcomeOf(run: CheckRun): Outcome {
  const { ending, output } = run;
  const summary = tallyIn(output);
  const reason = whyUnknown(run, summary);
  const outcome = reason ? "unknown" : ending.kind === "exit" && ending.code === 0 ? "passed" : "failed";
  const failures = /(\d+) (fail|error|problem)/.exec(summary ?? "")?.[1];
  return { outcome, summary, reason, output, failures: failures === undefined ? undefined : Number(failures) };
}
