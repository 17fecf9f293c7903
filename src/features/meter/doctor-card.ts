import type { Services } from "../../chat/feature";
import { costlyItems, type CostlyItem } from "../../cost/costly-items";
import { Bill } from "../../cost/doctor";
import { formatCount, formatMoney, formatShare } from "../../cost/format";
import { formatCost, hitRate } from "../../cost/totals";
import type { Currency } from "../../deepseek/charge";
import type { RecordOf } from "../../log/records";
import { commandAction } from "../../protocol/intents";
import type { CardItem, Chart } from "../../protocol/items";
import { t } from "../../support/l10n";
import { escapeMarkdown, markdownTable } from "../../support/text";
import { adviceRows, settingsAction } from "./advice";
import { chartOf } from "./chart";
import { LedgerPart } from "./ledger";
import { MeterPart } from "./meter";
import { billLines, billRemarks, floorText, purposeLabel, reasonLabel } from "./wording";

type Needs = Services<"frontEnd" | "log" | "options"> & { ledger: LedgerPart; meter: MeterPart };

/** A terminal gives each call a line, which would push the answer out of sight. */
const CHARTED_CALLS = { panel: 40, terminal: 8 };
const NAMED_ITEMS = 5;

function barLabel({ purpose, lineage, estimated }: RecordOf<"call">, number: number): string {
  const marks = [
    purpose !== "reply" && purposeLabel(purpose),
    lineage.kind === "break" && reasonLabel(lineage.reason),
    estimated && t("estimate"),
  ];
  return [t("Request {0}", number), ...marks.filter(Boolean)].join(" · ");
}

/** In money, or in tokens where a price is missing. */
function callChart(calls: readonly RecordOf<"call">[], currency: Currency, most: number): Chart {
  const first = Math.max(0, calls.length - most);
  const charted = calls.slice(first);
  const inMoney = charted.every((call) => call.charge?.rates[currency]);
  const format = (value: number): string => (inMoney ? formatMoney(value, currency) : formatCount(value));
  const bars = charted.map((call, index) => {
    const { money, misses, totals } = new Bill(currency).add(call);
    const { fresh, rounding, declared, provider, avoidable } = inMoney ? money : misses;
    const [cached, output, searches, unsplit] = inMoney
      ? [money.cached, money.reasoning + money.reply + money.unsplitOutput, money.searches, money.unsplitInput]
      : [totals.hit, totals.output, 0, totals.unsplit];
    const values = [cached, fresh + rounding, unsplit, output, declared + provider + avoidable, searches];
    const total = format(values.reduce((sum, value) => sum + value, 0));
    return { label: barLabel(call, first + index + 1), values, shown: values.map(format), total };
  });
  const series = [
    t("Cached history"),
    t("New input"),
    t("Input, cached or new"),
    t("Output"),
    t("Sent again"),
    t("Web searches"),
  ];
  return chartOf(
    inMoney ? t("Cost of each request") : t("Tokens of each request"),
    series,
    bars,
    inMoney ? currency : undefined,
  );
}

/** What it cost, and on what, dearest first. */
function answerOf(bill: Bill): string[] {
  const { totals, currency, paid, unrated } = bill;
  const rate = hitRate(totals);
  const said = [
    totals.unpriced === totals.calls
      ? t("**The cost of this chat is unknown.**")
      : t("This chat has cost **{0}**.", escapeMarkdown(formatCost(totals, currency))),
    rate !== undefined && rate > 0 && t("{0} of its input came from the cache.", formatShare(rate)),
    ...billRemarks(bill),
  ];
  const lines = billLines(bill).toSorted((a, b) => b.amount - a.amount);
  const shares = lines.map(({ label, amount }) => [label, formatShare(amount / paid)]);
  const table = unrated === 0 && paid > 0 ? [markdownTable([t("Paid for"), t("Share")], shares)] : [];
  return [said.filter(Boolean).join(" "), ...table];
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
  const rows = adviceRows(total, items, chat.options.state(), chat.meter.peakHint());
  const advice =
    rows.length > 0 ? `**${t("How to pay less")}**` : total.paid > 0 && t("No setting would have saved much.");
  const tokens = billLines(total).flatMap((line) =>
    line.tokens > 0 ? [[line.label, formatCount(line.tokens), line.cost]] : [],
  );
  const details = [
    markdownTable([t("Paid for"), t("Tokens"), t("Cost")], tokens),
    ...itemTable(items, currency),
    total.unrated === 0 && t("With a perfect cache it would have cost {0}.", floorText(total)),
  ];
  return {
    kind: "card",
    title,
    markdown: [...answerOf(total), advice].filter(Boolean).join("\n\n"),
    rows,
    charts: [callChart(calls, currency, CHARTED_CALLS[chat.frontEnd.can.redraw ? "panel" : "terminal"])],
    details: details.filter(Boolean).join("\n\n"),
    actions,
  };
}
