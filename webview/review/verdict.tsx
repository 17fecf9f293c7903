import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { describeResult, describeVerdict, type CheckResult, type Verdict } from "../../src/protocol/verdict";
import { t } from "../../src/support/l10n";
import { IconButton } from "../controls/buttons";
import { Caution } from "../controls/caution";
import { Icon } from "../controls/icon";
import { TextBox } from "../controls/text-box";
import { runCommand } from "../host";
import { busy } from "../store";

export const VERDICT_ICONS = {
  proven: "verified-filled",
  passed: "pass",
  failed: "error",
  untested: "circle-large",
  stale: "history",
  running: "loading",
};
const MOST_CAVEATS = 3;
/** Running them again would say the same. */
const FINAL = new Set(["no-checks", "untrusted", "conflict", "unsaved"]);

function CheckLine({ check }: { check: CheckResult }): VNode {
  return (
    <span class="check muted small clip" title={`${check.command} · ${describeResult(check)}`}>
      <code class="clip">{check.command}</code>
      <span>· {describeResult(check)}</span>
    </span>
  );
}

function CheckButton({ icon, label, args }: { icon: string; label: string; args?: string }): VNode {
  return <IconButton icon={icon} label={label} onClick={() => runCommand("check", args)} />;
}

function AskForCheck({ offers }: { offers: readonly string[] }): VNode {
  const [typed, setTyped] = useState("");
  return (
    <div class="ask">
      {offers.map((command) => (
        <button type="button" class="text-link small" onClick={() => runCommand("check", `add ${command}`)}>
          {t("Use {0}", command)}
        </button>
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
  // A project without checks would say so at length after every turn.
  const isBrief = isCurrent && reason?.code === "no-checks";
  return (
    <div class="verdict" role="group" aria-label={t("Checks")} data-verdict={mark}>
      <div class="file-line">
        <Icon name={VERDICT_ICONS[mark]} />
        <strong role="status">{title}</strong>
        {isBrief && (
          <span class="muted small clip" title={detail}>
            {t("No check is declared")}
          </span>
        )}
        <div class="icons end">
          {mark === "running" && <CheckButton icon="stop-circle" label={t("Stop the checks")} args="stop" />}
          {isCurrent && checks.some(({ output }) => output) && (
            <CheckButton icon="output" label={t("Show output")} args="output" />
          )}
          {canRun && !busy.value && checks.length > 0 && (
            <CheckButton icon="refresh" label={t("Run the checks again")} />
          )}
          {canRun && !busy.value && checks.length === 0 && (
            <button type="button" class="quiet" onClick={() => runCommand("check")}>
              <Icon name="play" />
              {t("Run the checks")}
            </button>
          )}
        </div>
      </div>
      <div class="why">
        {!isBrief && <p class="muted small">{detail}</p>}
        {isCurrent && checks.map((check) => <CheckLine check={check} />)}
        {caveats.slice(0, MOST_CAVEATS).map((caveat) => (
          <Caution text={caveat} small />
        ))}
        {caveats.length > MOST_CAVEATS && (
          <p class="muted small" title={caveats.slice(MOST_CAVEATS).join("\n")}>
            {t("{0} more", caveats.length - MOST_CAVEATS)}
          </p>
        )}
        {offers && <AskForCheck offers={offers} />}
      </div>
    </div>
  );
}
