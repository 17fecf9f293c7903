import type { CheckResult, Finding, Reason, Weakening } from "../log/finding";
import { t } from "../support/l10n";

export type { CheckResult, Finding, Reason, Weakening };

export interface Verdict extends Finding {
  /** Unless it is `current`, the finding is of another tree than Apply would leave. */
  standing: "current" | "stale" | "running";
  /** The card that it leads. */
  card?: string;
  /** The card asks for a check, and offers these commands. */
  offers?: string[];
  /** The logs and caches that no check read. */
  unread?: string[];
}

/** Whether a write to this log or cache could make a green mark untrue. */
export function followsLog(verdict: Verdict | undefined, log: string): boolean {
  const isGreen = verdict?.standing === "current" && (verdict.kind === "proven" || verdict.kind === "passed");
  return isGreen && !verdict.unread?.some((it) => log === it || log.startsWith(`${it}/`));
}

function reasonTexts(about: string): Record<Reason["code"], string> {
  return {
    "no-checks": t("The project declares no check for these files."),
    "not-run": t("The checks have not run on this change."),
    untrusted: t("Nothing runs in an untrusted workspace."),
    "apply-first": t("There is no sandbox, so the checks can run only once the edits are applied."),
    "needs-approval": t("The checks would run on your real files, which takes your word."),
    conflict: t("The edit to {0} no longer fits the file.", about),
    unsaved: t("{0} holds unsaved typing, so Apply would not put the edit on disk. Save it.", about),
    stopped: t("The checks were stopped."),
    "too-long": t("{0} did not finish within its limits.", about),
    "not-installed": t("{0} needs a program that is not installed.", about),
    "no-tests": t("{0} ran no test.", about),
    "install-failed": t("The change needs packages that could not be installed in the sandbox: {0}", about),
    walled: t("A check needs something outside the sandbox: {0}", about),
    "wrong-code": t("A check may have run your own files, and not the copy with the edits: {0}", about),
    unseen: t(
      "The checks pass even with {0} broken in the copy: they do not use that, or they ran your own files.",
      about,
    ),
    "cut-short": t("{0} passes fewer tests with this change than without it, so some did not run.", about),
    flaky: t("{0} failed, and then passed on the same files.", about),
    "rests-on": t("The checks pass only with what Apply will not write: {0}", about),
    weakened: t("The checks pass only thanks to the change to {0}.", about),
    "maybe-weakened": t("The checks pass, but could not be tried without the change to {0}.", about),
    "files-changed": t("{0} changed while the checks ran. If they write it, have git ignore it.", about),
    other: about,
  };
}

/** In plain words, and the same in every front end. `mark` is what to paint it as. */
export function describeVerdict({ kind, standing, reason, without, weakenings, reexpects }: Verdict): {
  mark: Finding["kind"] | "stale" | "running";
  title: string;
  detail: string;
  caveats: string[];
} {
  const failures = {
    passed: t("The checks passed before this change."),
    failed: t("The checks failed before this change too."),
    unknown: t("The checks fail with this change."),
  };
  const words = {
    proven: [t("Proven"), t("The checks fail without this change, and pass with it.")],
    passed: [t("Passed"), without ? t("The checks pass, as they do without this change.") : t("The checks pass.")],
    failed: [t("Failed"), failures[without ?? "unknown"]],
    untested: [t("Not tested"), reason ? reasonTexts(reason.about ?? "")[reason.code] : ""],
    stale: [t("Stale"), t("Something has changed since the checks ran.")],
    running: [t("Checking…"), t("You can review meanwhile.")],
  } as const;
  const mark = standing === "current" ? kind : standing;
  const caveats = weakenings.map(({ kind: how, path }) => {
    if (how === "redefines") return t("{0} changes what a check runs.", path);
    return how === "skips" ? t("{0} skips tests.", path) : t("{0} loses tests or assertions.", path);
  });
  if (reexpects && standing === "current")
    caveats.push(t("The former tests fail with this change. Read what it now expects in {0}.", reexpects));
  return { mark, title: words[mark][0], detail: words[mark][1], caveats };
}

/** A count alone, such as "2 passed", would hide that the check failed after its tests. */
export function describeResult({ outcome, summary }: CheckResult): string {
  if (outcome === "unknown") return t("No result");
  if (outcome === "passed") return summary ?? t("Passed");
  return summary && /fail|error|problem/i.test(summary) ? summary : t("Failed");
}
