import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { describeVerdict, type CheckResult, type Verdict } from "../../src/protocol/verdict";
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

function CheckLine({ check: { command, outcome, summary } }: { check: CheckResult }): VNode {
  const words = { passed: t("Passed"), failed: t("Failed"), unknown: t("No result") };
  return (
    <div class="file-line muted small">
      <code class="clip" title={command}>
        {command}
      </code>
      <span class="folder clip" title={summary}>
        {outcome !== "unknown" && summary ? summary : words[outcome]}
      </span>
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
        placeholder={t("Which command checks this project?")}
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
    <div class="verdict" role="group" aria-label={t("Checks")} data-mark={mark}>
      <Icon name={ICONS[mark]} />
      <div>
        <p role="status">
          <strong>{title}</strong> <span class="muted">{detail}</span>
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
    <span class="verdict-mark small" data-mark={mark} title={detail}>
      <Icon name={ICONS[mark]} />
      {title}
    </span>
  );
}
