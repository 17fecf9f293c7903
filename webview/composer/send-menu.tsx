import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { describePrice, MAX_ATTEMPTS } from "../../src/protocol/attempts";
import { splitCommand } from "../../src/protocol/intents";
import type { ChatState } from "../../src/protocol/state";
import { t } from "../../src/support/l10n";
import { Menu, MenuItem } from "../controls/menu";
import { draft, transcript } from "../store";
import { attempts, canSend, sendDraft } from "./send";

const withHistory = signal(true);

export function canSendTask(): boolean {
  return canSend() && !splitCommand(draft.value.trim());
}

export function sendTask(via: "task" | "later"): void {
  if (canSendTask()) sendDraft({ via, fresh: !withHistory.value });
}

/** A choice leaves the menu open. */
function Attempts({ budget }: { budget?: string }): VNode {
  return (
    <div role="group" aria-label={t("Attempts")} onClick={(event) => event.stopPropagation()}>
      <hr />
      {Array.from({ length: MAX_ATTEMPTS }, (_, at) => at + 1).map((count) => (
        <MenuItem
          radio
          label={count === 1 ? t("One attempt") : t("{0} attempts", count)}
          detail={count > 1 ? describePrice(count, count === attempts.value ? budget : undefined) : undefined}
          checked={count === attempts.value}
          onChoose={() => (attempts.value = count)}
        />
      ))}
    </div>
  );
}

/** The ways to hand the input over, beside Send. */
export function SendMenu({
  state: { offPeak, atGateway, temporary, mode, meter },
}: {
  state: ChatState;
}): VNode | null {
  if (temporary) return null;
  const { startsAt } = offPeak;
  return (
    <Menu label={t("Send as a task")} icon="chevron-down" tint={attempts.value > 1 ? "info" : undefined}>
      {!canSendTask() && <p class="note muted">{t("Type the task first.")}</p>}
      <MenuItem
        icon="inbox"
        label={t("Send as a task")}
        detail={t("In a chat of its own, also once VS Code is closed")}
        onChoose={() => sendTask("task")}
      />
      {!atGateway && (
        <MenuItem
          icon="watch"
          label={t("Send off-peak")}
          detail={startsAt ? t("at {0}, half the price", startsAt) : t("Starts now, and pauses for the peak hours")}
          onChoose={() => sendTask("later")}
        />
      )}
      {mode === "code" && <Attempts budget={meter.budget} />}
      {!transcript.isEmpty.value && (
        // A switch leaves the menu open.
        <div role="group" onClick={(event) => event.stopPropagation()}>
          <hr />
          <MenuItem
            label={t("With this chat's history")}
            checked={withHistory.value}
            onChoose={() => (withHistory.value = !withHistory.value)}
          />
        </div>
      )}
    </Menu>
  );
}
