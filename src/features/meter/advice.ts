import type { CostlyItem } from "../../cost/costly-items";
import type { Bill } from "../../cost/doctor";
import { formatMoney } from "../../cost/format";
import { PRO } from "../../deepseek/models";
import { commandAction, type Action } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import type { Options } from "../../protocol/settings";
import { t } from "../../support/l10n";

/** Advice on a smaller share of the bill is not worth the user's time. */
const WORTH_SAYING = 0.1;
const MOST_ADVICE = 3;
const LARGE_RESULT_TOKENS = 4000;

interface Advice {
  applies: boolean;
  /** The money that it concerns. */
  amount: number;
  label(amount: string): string;
  detail: string;
  action?: Action;
}

export function settingsAction(label: string, setting: string): Action {
  return { label, intent: { kind: "open", target: { kind: "settings", setting } } };
}

function candidates(
  bill: Bill,
  items: readonly CostlyItem[],
  options: Options & { guided: boolean },
  peakHint?: string,
): Advice[] {
  const large = items.filter((item) => item.type === "toolResult" && item.carried && item.tokens > LARGE_RESULT_TOKENS);
  return [
    {
      applies: large.length > 0,
      amount: large.reduce((sum, item) => sum + item.cost, 0),
      label: (amount) => t("Large tool results cost about {0}", amount),
      detail: t("Every request carries them. Compacting shrinks them, and says after how many requests that pays."),
      action: commandAction(t("Compact"), "compact"),
    },
    {
      applies: options.thinking && options.effort === "max",
      amount: bill.money.reasoning,
      label: (amount) => t("Thinking cost {0}", amount),
      detail: t("High effort thinks less. Switching sends the history once more, and shows that price first."),
      action: commandAction(t("Use high effort"), "effort", "high"),
    },
    {
      applies: options.model === PRO && !bill.atGateway,
      amount: bill.paid,
      label: () => t("This chat runs on the dearer model"),
      detail: t("Flash costs less than a third as much for the same tokens."),
      action: commandAction(t("Use the fast preset"), "preset", "fast"),
    },
    {
      applies: options.branches > 1,
      amount: bill.byPurpose.get("branch") ?? 0,
      label: (amount) => t("Branches that were not chosen cost {0}", amount),
      detail: t("Keep them for hard questions."),
      action: commandAction(t("Turn off"), "branch", "off"),
    },
    {
      applies: options.harvest,
      amount: bill.byPurpose.get("harvest") ?? 0,
      label: (amount) => t("Harvest cost {0}", amount),
      detail: t("It makes an extra call that shares no cache with the chat."),
      action: commandAction(t("Turn off"), "harvest", "off"),
    },
    {
      applies: options.guided,
      amount: bill.byPurpose.get("guided") ?? 0,
      label: (amount) => t("Guided thinking cost {0}", amount),
      detail: t("It can be turned on for one message at a time instead."),
      action: settingsAction(t("Open the setting"), "enableThinking"),
    },
    {
      applies: true,
      amount: bill.money.cached,
      label: (amount) => t("Sending the history again cost {0}", amount),
      detail: t("That grows with every step, even when cached. Start a new chat for a new task."),
      action: commandAction(t("New chat"), "new"),
    },
    {
      applies: true,
      amount: bill.money.declared,
      label: (amount) => t("Changes during the chat cost {0}", amount),
      detail: t("Choose the model, effort and thinking at the start of a chat, when there is little to send again."),
    },
    {
      applies: !bill.atGateway,
      amount: bill.money.provider,
      label: (amount) => t("History that the cache had lost cost {0}", amount),
      detail: t(
        "DeepSeek's cache takes seconds to fill and drops idle chats. After a long pause, a new chat can be cheaper.",
      ),
    },
    {
      applies: true,
      amount: bill.paidAtPeak / 2,
      label: (amount) => t("Off-peak hours would have saved {0}", amount),
      detail: peakHint ?? t("Peak hours are 9 to 12 and 14 to 18 on weekdays, Beijing time."),
    },
  ];
}

/** What the user could do about this bill, with the most money first. */
export function adviceRows(
  bill: Bill,
  items: readonly CostlyItem[],
  options: Options & { guided: boolean },
  peakHint?: string,
): Row[] {
  const rows = candidates(bill, items, options, peakHint)
    .filter(({ applies, amount }) => applies && amount > bill.paid * WORTH_SAYING)
    .sort((a, b) => b.amount - a.amount)
    .slice(0, MOST_ADVICE)
    .map(({ label, amount, detail, action }): Row => {
      return { label: label(formatMoney(amount, bill.currency)), detail, actions: action && [action] };
    });
  if (bill.misses.avoidable === 0) return rows;
  const fault: Row = {
    label: t("A fault of ours cost {0}", formatMoney(bill.money.avoidable, bill.currency)),
    detail: t(
      "A request did not extend the one before it. Unless the chat's file was changed, that is a bug: please report it.",
    ),
  };
  return [fault, ...rows];
}
