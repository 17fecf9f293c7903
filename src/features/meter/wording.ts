import { MISS_CAUSES, type Bill, type MissCause } from "../../cost/doctor";
import { formatCount, formatMoney, formatPercent } from "../../cost/format";
import { cacheCounts, formatCost, hitRate } from "../../cost/totals";
import type { BreakReason, CallPurpose } from "../../log/records";
import type { CostItem } from "../../protocol/items";
import { t } from "../../support/l10n";

export function reasonLabel(reason: BreakReason): string {
  return {
    model: t("model change"),
    effort: t("effort change"),
    thinking: t("thinking change"),
    compaction: t("compaction"),
    import: t("import"),
    refresh: t("refresh"),
    repair: t("repair"),
  }[reason];
}

export function purposeLabel(purpose: CallPurpose): string {
  return {
    reply: t("reply"),
    branch: t("branch"),
    guided: t("guided thinking"),
    harvest: t("harvest"),
    summary: t("summary"),
    aside: t("side call"),
    search: t("web search"),
  }[purpose];
}

export interface BillLine {
  label: string;
  tokens: number;
  amount: number;
  cost: string;
}

/** A share of the bill. Calls whose rates we lack make it unknown, or a part of it. */
function shareText({ unrated, totals, currency }: Bill, amount: number): string {
  if (unrated === 0) return formatMoney(amount, currency);
  return unrated === totals.calls || amount === 0 ? t("unknown") : `${formatMoney(amount, currency)} + ${t("unknown")}`;
}

export function floorText(bill: Bill): string {
  return shareText(bill, bill.floor);
}

function lineOf(bill: Bill, label: string, tokens: number, amount: number): BillLine {
  return {
    label,
    tokens,
    amount,
    cost: tokens + amount === 0 ? formatMoney(0, bill.currency) : shareText(bill, amount),
  };
}

/** The output's two lines, or one for what the server did not split. */
function outputLines(bill: Bill, thinking: string, answer: string): BillLine[] {
  const { totals, money, reasoningTokens, unsplitOutputTokens: unsplit } = bill;
  const split = [
    lineOf(bill, thinking, reasoningTokens, money.reasoning),
    lineOf(bill, answer, totals.output - reasoningTokens - unsplit, money.reply),
  ];
  if (unsplit === 0) return split;
  return [
    ...(unsplit < totals.output ? split : []),
    lineOf(bill, t("Thinking and answer"), unsplit, money.unsplitOutput),
  ];
}

/** The input's lines, or one for what the server did not split. */
function inputLines(bill: Bill, cached: string, missed: BillLine[]): BillLine[] {
  const { totals, money } = bill;
  const split =
    cacheCounts(totals).hit === undefined ? [] : [lineOf(bill, cached, totals.hit, money.cached), ...missed];
  if (totals.unsplit === 0) return split;
  return [...split, lineOf(bill, t("Input, cached or new"), totals.unsplit, money.unsplitInput)];
}

function searchLines(bill: Bill): BillLine[] {
  return bill.money.searches > 0 ? [lineOf(bill, t("Web searches"), 0, bill.money.searches)] : [];
}

/** Why input that had been sent before was not cached. */
function whyAgain(bill: Bill, cause: "declared" | "provider" | "avoidable"): string {
  if (cause === "declared") return [...bill.breakReasons].map(reasonLabel).join(", ");
  return cause === "provider" ? t("the cache had lost it") : t("a fault of ours");
}

/** Where the money went. The lines add up to the bill, and none is empty. */
export function billLines(bill: Bill): BillLine[] {
  const { misses, money } = bill;
  const missed = [
    // The cache works in blocks, so the history's last few tokens always count as new.
    lineOf(bill, t("New input"), misses.fresh + misses.rounding, money.fresh + money.rounding),
    ...(["declared", "provider", "avoidable"] as const).map((cause) =>
      lineOf(bill, t("Sent again: {0}", whyAgain(bill, cause)), misses[cause], money[cause]),
    ),
  ];
  return [
    ...inputLines(bill, t("Cached history"), missed),
    ...outputLines(bill, t("Thinking"), t("Answers and edits")),
    ...searchLines(bill),
  ].filter(({ tokens, amount }) => tokens + amount > 0);
}

/** The same in four: cached, new, thinking and answer. */
function splitLines(bill: Bill): BillLine[] {
  const sum = (amounts: Record<MissCause, number>): number =>
    MISS_CAUSES.reduce((total, cause) => total + amounts[cause], 0);
  const missed = lineOf(bill, t("New input"), sum(bill.misses), sum(bill.money));
  return [
    ...inputLines(bill, t("Cached"), [missed]),
    ...outputLines(bill, t("Thinking"), t("Answer")),
    ...searchLines(bill),
  ];
}

/** The meter's rows for that split, of the turn beside the chat. In tokens where no rate is known. */
export function splitRows(turn: Bill, chat: Bill): [label: string, value: string][] {
  if (chat.totals.calls === 0) return [];
  const shown = (bill: Bill, line: BillLine): string =>
    bill.unrated > 0 && (line.tokens > 0 || line.amount === 0) ? t("{0} tokens", formatCount(line.tokens)) : line.cost;
  const turnLines = splitLines(turn);
  return splitLines(chat).map((line) => {
    const own = turnLines.find(({ label }) => label === line.label);
    const parts = [own && t("{0} turn", shown(turn, own)), t("{0} chat", shown(chat, line))];
    return [line.label, parts.filter(Boolean).join(" · ")];
  });
}

export function billRemarks({ totals, paidAtPeak }: Bill): string[] {
  return [
    ...(paidAtPeak > 0 ? [t("Peak prices applied.")] : []),
    ...(totals.estimated > 0 ? [t("Calls that were cut short and are estimated: {0}.", totals.estimated)] : []),
    ...(totals.unpriced > 0
      ? [t("Calls to a model with no known price: {0}. Add it to the prices setting.", totals.unpriced)]
      : []),
    ...(totals.unsplit > 0
      ? [t("The server did not say what was cached in some calls. They are priced only if hit and miss cost the same.")]
      : []),
  ];
}

/** The line under a turn: what was paid, the least possible, and what made the difference. */
export function costItem(bill: Bill): CostItem {
  const { totals, currency, misses, money } = bill;
  const [cause] = (["avoidable", "declared", "provider"] as const).filter((excess) => {
    return misses[excess] > 0 && (excess !== "provider" || money.provider > bill.paid / 10);
  });
  const why = cause && whyAgain(bill, cause);
  const rate = hitRate(totals);
  const text = [
    formatCost(totals, currency),
    rate === undefined ? t("cache hit unknown") : t("{0} cached", formatPercent(rate)),
    bill.unrated === 0 && floorText(bill) !== formatCost(totals, currency) && t("least possible {0}", floorText(bill)),
    why && t("cache miss: {0}", why),
  ];
  const detail = [
    ...billLines(bill).map(({ label, tokens, cost }) =>
      tokens > 0 ? t("{0}: {1} tokens, {2}", label, formatCount(tokens), cost) : `${label}: ${cost}`,
    ),
    t("Calls: {0}", totals.calls),
    ...billRemarks(bill),
  ];
  return { kind: "cost", text: text.filter(Boolean).join(" · "), detail: detail.join("\n") };
}
