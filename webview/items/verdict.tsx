import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { describeResult, describeVerdict, type CheckResult, type Verdict } from "../../src/protocol/verdict";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { TextBox } from "../controls/text-box";
import { runCommand } from "../host";
import { busy } from "../store";

const ICONS = {
  proven: "verified-filled",
  passed: "pass",
  failed: "error",
  untested: "circle-large",
  stale: "history",
  running: "loading",
};
/** Running them again would say the same. */
const FINAL = new Set(["no-checks", "untrusted", "conflict", "unsaved"]);

function CheckLine({ check }: { check: CheckResult }): VNode {
  return (
    <div class="file-line muted small" title={`${check.command} · ${describeResult(check)}`}>
      <code class="clip">{check.command}</code>
      <span class="clip">· {describeResult(check)}</span>
    </div>
  );
}

function Link({ label, args }: { label: string; args?: string }): VNode {
  return (
    <button type="button" class="text-link small" onClick={() => runCommand("check", args)}>
      {label}
    </button>
  );
}

function AskForCheck({ offers }: { offers: readonly string[] }): VNode {
  const [typed, setTyped] = useState("");
  return (
    <div class="ask">
      {offers.map((command) => (
        <Link label={t("Use {0}", command)} args={`add ${command}`} />
      ))}
      <TextBox
        value={typed}
        label={t("Which command checks this project?")}
        placeholder={t("Name a check command")}
        onInput={setTyped}
        onSubmit={() => typed.trim() && runCommand("check", `add ${typed}`)}
      />
    </div>
  );
}

/** What the project's checks say of the change. */
export function VerdictBlock({ verdict }: { verdict: Verdict }): VNode {
  const { mark, title, detail, caveats } = describeVerdict(verdict);
  const { checks, offers, reason, standing } = verdict;
  const isCurrent = standing === "current";
  const canRun = standing === "stale" || (isCurrent && !FINAL.has(reason?.code ?? ""));
  return (
    <div class="verdict" role="group" aria-label={t("Checks")} data-verdict={mark}>
      <Icon name={ICONS[mark]} />
      <div>
        <p role="status">
          <strong>{title}</strong> {detail}
        </p>
        {isCurrent && checks.map((check) => <CheckLine check={check} />)}
        {caveats.map((caveat) => (
          <p class="caution small">
            <Icon name="warning" label={t("Warning")} />
            <span>{caveat}</span>
          </p>
        ))}
        {offers && <AskForCheck offers={offers} />}
        <div class="links">
          {mark === "running" && <Link label={t("Stop the checks")} args="stop" />}
          {isCurrent && checks.some(({ output }) => output) && <Link label={t("Show output")} args="output" />}
          {canRun && !busy.value && (
            <Link label={checks.length > 0 ? t("Run the checks again") : t("Run the checks")} />
          )}
        </div>
      </div>
    </div>
  );
}

/** Beside the button that applies. */
export function VerdictMark({ verdict }: { verdict: Verdict }): VNode {
  const { mark, title, detail } = describeVerdict(verdict);
  return (
    <span class="verdict-mark small" data-verdict={mark} title={detail}>
      <Icon name={ICONS[mark]} label={title} />
      <span aria-hidden="true">{title}</span>
    </span>
  );
}
