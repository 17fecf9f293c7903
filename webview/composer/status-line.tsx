import type { VNode } from "preact";
import { describeRunner, nameOfRunner } from "../../src/protocol/runner";
import type { ChatState, MeterState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Icon } from "../controls/icon";
import { runCommand } from "../host";
import { formatShare, formatTokens, gaugeLevel } from "../model/format";
import { scrollToEnd } from "../store";

function show(command: string): void {
  runCommand(command);
  scrollToEnd();
}

function ContextGauge({ used, window }: ChatState["context"]): VNode {
  const level = gaugeLevel(used, window);
  const share = Math.min(1, used / window || 0);
  const label = t("Context: {0} used, {1} of {2} tokens", formatShare(share), formatTokens(used), formatTokens(window));
  return (
    <>
      <button
        type="button"
        class="quiet gauge"
        data-level={level}
        aria-label={label}
        title={label}
        onClick={() => show("context")}
      >
        <svg viewBox="0 0 14 14" aria-hidden="true">
          <circle cx="7" cy="7" r="5.5" />
          <circle class="used" cx="7" cy="7" r="5.5" pathLength={100} stroke-dasharray={`${share * 100} 100`} />
        </svg>
        {formatShare(share)}
      </button>
      {level !== "low" && (
        <button
          type="button"
          class="text-link"
          title={t("Shrink old tool results to free context")}
          onClick={() => show("compact")}
        >
          /compact
        </button>
      )}
    </>
  );
}

/** One figure, since the status bar and the line under each turn give the others. The tooltip has them all. */
function Meter({ chatCost, calls, details, peak }: MeterState): VNode | null {
  if (calls === 0) return null;
  const summary = [t("{0} chat", chatCost), peak && t("peak")].filter(Boolean).join(" · ");
  const lines = [peak, ...details.map(([label, value]) => t("{0}: {1}", label, value))];
  return (
    <button
      type="button"
      class="quiet meter"
      aria-label={t("Cost: {0}", summary)}
      title={lines.filter(Boolean).join("\n")}
      onClick={() => show("cost")}
    >
      {summary}
    </button>
  );
}

const RUNNER_ICONS = { sandbox: "shield", copy: "copy", direct: "terminal" };

function Runner({ shell: { runner }, permitted: { runsTask } }: ChatState): VNode | null {
  if (!runner) return null;
  const [icon, label, hint] = runsTask
    ? ["run-all", t("Runs freely"), t("Until this turn ends, edits are applied and commands run without a question.")]
    : [
        runner.copied === undefined ? RUNNER_ICONS[runner.kind] : "loading",
        nameOfRunner(runner),
        describeRunner(runner),
      ];
  return (
    <button type="button" class="quiet runner" title={hint} onClick={() => show("sandbox")}>
      <Icon name={icon} />
      {label}
    </button>
  );
}

function RunningJobs({ shell: { runningJobs } }: ChatState): VNode | null {
  if (!runningJobs) return null;
  const hint = t("Commands that run in the background. They end when you leave this chat.");
  return (
    <button type="button" class="quiet" title={hint} onClick={() => show("jobs")}>
      <Icon name="server-process" />
      {t("{0} running", runningJobs)}
    </button>
  );
}

export function StatusLine({ state }: { state: ChatState }): VNode {
  return (
    <div class="status-line muted">
      <ContextGauge {...state.context} />
      <Runner {...state} />
      <RunningJobs {...state} />
      {state.demo && (
        <span class="badge" title={t("The replies come from a script, not from DeepSeek.")}>
          {t("Scripted demo")}
        </span>
      )}
      {state.temporary && (
        <span class="badge" title={t("This chat is not stored.")}>
          {t("Temporary")}
        </span>
      )}
      <Meter {...state.meter} />
      {state.meter.hint && <p>{state.meter.hint}</p>}
    </div>
  );
}
