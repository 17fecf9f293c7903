// From runs of the checks to a finding. Nothing here knows how or where a check runs.
import { HAD_PRIVATE_FILES, type Check } from "../../chat/checking";
import { someOf } from "../../chat/questions";
import type { Finding, Reason, Weakening } from "../../protocol/verdict";
import { whyUnseen } from "./canary";
import { isSame } from "./declared";
import { loosening } from "./loosening";
import { failsAsBefore, passesIn, type Outcome } from "./outcome";
import type { Mixture, Rewrite } from "./rewrites";

/**
 * `changed` is what Apply would leave, and `again` the same once more. `onlyTests` is the unchanged project with the
 * change's tests. `models` is where the model's commands run, and `withheld` is `changed` less what they are kept from.
 * With `formerTests`, those files have their tests back.
 */
export type Tree =
  | "changed"
  | "again"
  | "unchanged"
  | "onlyTests"
  | "models"
  | "withheld"
  | { formerTests: string[] }
  | { broken: string[] }
  | Mixture;

export interface Trial {
  checks: readonly Check[];
  /** The checks that the project had before the change. */
  former: readonly Check[];
  weakenings: Weakening[];
  /** Where the change alters existing tests: each file whose tests it alters or adds. */
  rewritten: string[];
  rewrites(): Rewrite[];
  /** Where a check can reach the user's own files: each set of changed files that it has to be shown to read. */
  canaries: string[][];
  /** Undefined where that tree cannot be had, or is no other than the changed one. */
  run(check: Check, tree: Tree): Promise<Outcome | undefined>;
  /** What the model's tree has, and Apply will not write. */
  extras(): Promise<string[]>;
  show(check: Check): string;
}

type Explained = Pick<Finding, "without"> & { outputForModel?: string };

export const untested = (reason: Reason): Finding => ({ kind: "untested", reason, checks: [], weakenings: [] });

/** Each check's outputs are still the texts themselves. */
export async function prove(trial: Trial): Promise<Finding> {
  const results: (Outcome & Explained & { command: string })[] = [];
  for (const check of trial.checks) {
    const run = (await trial.run(check, "changed")) ?? { outcome: "unknown", reason: { code: "not-run" }, output: "" };
    results.push({
      ...run,
      command: trial.show(check),
      ...(run.outcome === "failed" && (await explain(trial, check, run))),
    });
  }
  const checks = results.map(({ command, outcome, summary, output, outputForModel }) => ({
    command,
    outcome,
    summary,
    output,
    ...(outputForModel !== undefined && { outputForModel }),
  }));
  const found = { checks, weakenings: trial.weakenings };
  const failed = results.filter(({ outcome }) => outcome === "failed").map(({ without }) => without);
  if (failed.length > 0) {
    const without = failed.includes("passed") ? "passed" : failed.includes(undefined) ? undefined : "failed";
    return { ...found, kind: "failed", without };
  }
  const unknown = results.find(({ reason }) => reason);
  if (unknown?.reason) return { ...found, kind: "untested", reason: { about: unknown.command, ...unknown.reason } };

  const { without, cutShort } = await withoutChange(trial, results);
  if (cutShort) return { ...found, kind: "untested", reason: { code: "cut-short", about: trial.show(cutShort) } };
  // What it removes is among the rewrites.
  const weakened = trial.weakenings.flatMap(({ kind, path }) => (kind === "removes" ? [] : path));
  const isSuspect = without === "failed" || trial.weakenings.length > 0;
  let reexpects: string | undefined;
  for (const check of trial.former) {
    const plainly = await restsOn(trial, check, weakened, true);
    let reason = plainly ?? (await restsOn(trial, check, trial.rewritten, isSuspect));
    if (!plainly && reason?.code === "weakened" && without === "failed") {
      reexpects = reason.about;
      reason = await loosening(trial.rewrites(), (tree) => trial.run(check, tree));
    }
    if (reason) return { ...found, kind: "untested", reason };
  }
  // That a linter reads the copy says nothing of the tests.
  const testing = trial.checks.filter((_check, index) => /pass|^OK/.test(results[index]?.summary ?? ""));
  const unseen = await whyUnseen(trial.canaries, testing.length > 0 ? testing : trial.checks, trial.run);
  if (unseen) return { ...found, kind: "untested", reason: unseen };
  return without === "failed" ? { ...found, kind: "proven", reexpects } : { ...found, kind: "passed", without };
}

/** Whose fault a failure is. */
async function explain(trial: Trial, check: Check, run: Outcome): Promise<Partial<Outcome> & Explained> {
  const before = trial.former.some((it) => isSame(it, check)) ? await trial.run(check, "unchanged") : undefined;
  const isOld = before && failsAsBefore(run, before);
  // A second run costs less than a hunt for a fault which is not there.
  if ((await trial.run(check, "again"))?.outcome === "passed") return { outcome: "unknown", reason: { code: "flaky" } };
  const withheld = run.output.startsWith(HAD_PRIVATE_FILES) ? await trial.run(check, "withheld") : undefined;
  // Where the true files alone fail it, a pass in the model's tree says nothing of what commands left there.
  const extras = withheld?.outcome === "passed" ? [] : await trial.extras();
  if (extras.length > 0 && (await trial.run(check, "models"))?.outcome === "passed")
    return { outcome: "unknown", reason: { code: "rests-on", about: someOf(extras) } };
  return {
    without: isOld ? "failed" : before?.outcome === "passed" ? "passed" : undefined,
    outputForModel: withheld?.outcome === "failed" ? withheld.output : undefined,
  };
}

/** `cutShort` is a check in which fewer of the same tests pass with the change, as where its code ends the run early. */
async function withoutChange(
  trial: Trial,
  results: readonly Outcome[],
): Promise<Pick<Finding, "without"> & { cutShort?: Check }> {
  let without: Finding["without"] = "passed";
  for (const [index, check] of trial.checks.entries()) {
    const run = await trial.run(check, "onlyTests");
    const hasMore = run && passesIn(run) > passesIn(results[index] ?? run);
    if (run?.outcome === "failed") return { without: "failed", ...(hasMore && { cutShort: check }) };
    if (run?.outcome !== "passed") without = undefined;
  }
  return { without };
}

async function restsOn(
  trial: Trial,
  check: Check,
  formerTests: string[],
  weakened: boolean,
): Promise<Reason | undefined> {
  if (formerTests.length === 0) return undefined;
  const run = await trial.run(check, { formerTests });
  if (run?.outcome === "failed") return { code: "weakened", about: someOf(formerTests) };
  // Where that cannot be tried, what plainly weakens a check gets no benefit of the doubt.
  const isDoubtful = run ? run.outcome === "unknown" && run.reason?.code !== "no-tests" : true;
  return weakened && isDoubtful ? { code: "maybe-weakened", about: someOf(formerTests) } : undefined;
}
