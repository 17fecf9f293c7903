import type { Services } from "../../chat/feature";
import { costlyItems, type CostlyItem } from "../../cost/costly-items";
import { Bill, MISS_CAUSES } from "../../cost/doctor";
import { formatCount, formatMoney } from "../../cost/format";
import { formatCost, formatHitRate } from "../../cost/totals";
import type { Currency } from "../../deepseek/charge";
import type { RecordOf } from "../../log/records";
import { commandAction } from "../../protocol/intents";
import type { CardItem, Chart } from "../../protocol/items";
import { t } from "../../support/l10n";
import { escapeMarkdown, markdownTable } from "../../support/text";
import { adviceRows, settingsAction } from "./advice";
import { LedgerPart } from "./ledger";
import { MeterPart } from "./meter";
import { billLines, billRemarks, causeLabel, floorText, purposeLabel, reasonLabel } from "./wording";

type Needs = Services<"log" | "options"> & { ledger: LedgerPart; meter: MeterPart };

const MAX_CHARTED_CALLS = 40;
const NAMED_ITEMS = 5;

function barLabel({ purpose, lineage, estimated }: RecordOf<"call">, number: number): string {
  const marks = [
    purpose !== "reply" && purposeLabel(purpose),
    lineage.kind === "break" && reasonLabel(lineage.reason),
    estimated && t("estimate"),
  ];
  return [t("Call {0}", number), ...marks.filter(Boolean)].join(" · ");
}

/** In money, or in tokens where a price is missing. */
function callChart(calls: readonly RecordOf<"call">[], currency: Currency): Chart {
  const first = Math.max(0, calls.length - MAX_CHARTED_CALLS);
  const charted = calls.slice(first);
  const inMoney = charted.every((call) => call.charge?.rates[currency]);
  const bars = charted.map((call, index) => {
    const { money, misses, totals } = new Bill(currency).add(call);
    const tokens = [totals.hit, ...MISS_CAUSES.map((cause) => misses[cause]), totals.output];
    const amounts = [money.cached, ...MISS_CAUSES.map((cause) => money[cause]), money.reasoning + money.reply];
    const shown = tokens.map((count, series) => {
      if (call.usage.cacheUnknown && series < tokens.length - 1) return t("unknown");
      return inMoney ? `${formatMoney(amounts[series], currency)} (${formatCount(count)})` : formatCount(count);
    });
    return { label: barLabel(call, first + index + 1), values: inMoney ? amounts : tokens, shown };
  });
  const title = inMoney ? t("Cost (and tokens) of each call") : t("Tokens of each call");
  return {
    title: first > 0 ? t("{0}, the last {1}", title, MAX_CHARTED_CALLS) : title,
    series: [t("Cached"), ...MISS_CAUSES.map(causeLabel), t("Output")],
    bars,
  };
}

function itemTable(items: readonly CostlyItem[], currency: Currency): string[] {
  const rows = items
    .filter(({ cost }) => cost > 0)
    .slice(0, NAMED_ITEMS)
    .map(({ label, tokens, cost }) => [escapeMarkdown(label), formatCount(tokens), formatMoney(cost, currency)]);
  return rows.length > 0 ? [markdownTable([t("Costliest inputs (estimated)"), t("Tokens"), t("Cost")], rows)] : [];
}

/** The cache doctor: what each call cost, why, and what could be done about it. */
export function doctorCard(chat: Needs): CardItem {
  const { total, calls, currency } = chat.ledger.current();
  const title = t("Cost of this chat");
  const actions = [
    commandAction(t("Usage"), "stats"),
    ...(chat.options.atGateway() ? [] : [commandAction(t("Balance"), "balance")]),
    settingsAction(t("Set a budget"), "chatBudget"),
  ];
  if (calls.length === 0) return { kind: "card", title, markdown: t("This chat has made no call yet."), actions };

  const items = costlyItems(chat.log, currency);
  const summary = t(
    "Paid {0}, with {1} of the input cached. The least possible bill, which pays for each token once as new and then as cached, was {2}.",
    escapeMarkdown(formatCost(total.totals, currency)),
    formatHitRate(total.totals),
    floorText(total),
  );
  const lines = billLines(total).map(({ label, tokens, cost }) => [label, formatCount(tokens), cost]);
  const markdown = [
    [summary, ...billRemarks(total)].join(" "),
    markdownTable([t("Paid for"), t("Tokens"), t("Cost")], lines),
    ...itemTable(items, currency),
  ];
  return {
    kind: "card",
    title,
    charts: [callChart(calls, currency)],
    markdown: markdown.join("\n\n"),
    rows: adviceRows(total, items, chat.options.state(), chat.meter.peakHint()),
    actions,
  };
}
