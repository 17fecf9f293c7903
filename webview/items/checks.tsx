import type { VNode } from "preact";
import type { CheckResult } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { runCommand } from "../host";
import { busy, chat, scrollToEnd } from "../store";

const ICONS = { passed: "pass", failed: "error", unknown: "question", stale: "history" };
type Standing = keyof typeof ICONS;

const standingOf = ({ stale, outcome }: CheckResult): Standing => (stale ? "stale" : outcome);

function runAgain(): void {
  runCommand("check");
  scrollToEnd();
}

/** The checks that ran on the chat's edits, each with its result. */
export function Checks(): VNode | null {
  const checks = chat.value?.shell.checks ?? [];
  if (checks.length === 0) return null;
  const words = { passed: t("Passed"), failed: t("Failed"), unknown: t("No status"), stale: t("Stale") };
  const hints: Partial<Record<Standing, string>> = {
    stale: t("The edits have changed since it ran."),
    unknown: t("Its line hid its exit status. Run the checks again to get it."),
  };
  return (
    <div class="file-row checks" role="group" aria-label={t("Checks")}>
      {checks.map((check) => (
        <div class="file-line" data-standing={standingOf(check)} title={hints[standingOf(check)]}>
          <Icon name={ICONS[standingOf(check)]} />
          <code class="clip" title={check.command}>
            {check.command}
          </code>
          <span class="folder clip muted small">{!check.stale && check.summary}</span>
          <span class="muted small">{words[standingOf(check)]}</span>
        </div>
      ))}
      {!busy.value && checks.some(({ repeatable }) => repeatable) && (
        <button type="button" class="text-link small" onClick={runAgain}>
          {t("Run the checks again")}
        </button>
      )}
    </div>
  );
}

/** The worst of the checks, beside the button that applies. */
export function ChecksMark(): VNode | null {
  const standings = (chat.value?.shell.checks ?? []).map(standingOf);
  const order: Standing[] = ["failed", "stale", "unknown", "passed"];
  const worst = order.find((standing) => standings.includes(standing));
  if (!worst) return null;
  const words = {
    passed: t("The checks passed on these edits"),
    failed: t("A check failed on these edits"),
    unknown: t("A check gave no status"),
    stale: t("The edits have changed since a check ran"),
  };
  return (
    <span class="checks-mark" data-standing={worst} title={words[worst]}>
      <Icon name={ICONS[worst]} label={words[worst]} />
    </span>
  );
}
