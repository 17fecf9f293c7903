import { CURRENCIES, type Charge, type Currency } from "../deepseek/charge";
import { t } from "../support/l10n";
import { formatMoney, formatPercent } from "./format";
import { claudeCachedEquivalent, type Tokens } from "./prices";

export interface PricedUsage {
  usage: Tokens;
  charge?: Pick<Charge, "total">;
  estimated?: boolean;
}

export interface Totals extends Omit<Tokens, "cacheUnknown"> {
  calls: number;
  /** The part of `hit` and `miss` that a server counted, as opposed to our estimate or a prompt that it did not split. */
  reported: { hit: number; miss: number };
  /** The part of `miss` of which nobody said whether it was cached. */
  unsplit: number;
  /** The calls whose usage is our estimate. */
  estimated: number;
  /** The calls with no price at all. */
  unpriced: number;
  cost: Record<Currency, number>;
  /** The part of `cost` that has no price in the other currency, as with Reasonix's usage lines. */
  onlyIn: Record<Currency, number>;
}

export function emptyTotals(): Totals {
  const counts = { calls: 0, estimated: 0, unpriced: 0, hit: 0, miss: 0, output: 0, unsplit: 0 };
  return { ...counts, reported: { hit: 0, miss: 0 }, cost: { USD: 0, CNY: 0 }, onlyIn: { USD: 0, CNY: 0 } };
}

export function addCall(totals: Totals, { usage, charge, estimated }: PricedUsage): Totals {
  totals.calls++;
  totals.hit += usage.hit;
  totals.miss += usage.miss;
  totals.output += usage.output;
  if (estimated) totals.estimated++;
  if (usage.cacheUnknown) totals.unsplit += usage.miss;
  else if (!estimated)
    totals.reported = { hit: totals.reported.hit + usage.hit, miss: totals.reported.miss + usage.miss };
  const priced = CURRENCIES.filter((currency) => charge?.total[currency] !== undefined);
  if (priced.length === 0) totals.unpriced++;
  for (const currency of priced) {
    const amount = charge?.total[currency] ?? 0;
    totals.cost[currency] += amount;
    if (priced.length === 1) totals.onlyIn[currency] += amount;
  }
  return totals;
}

/** Of the input whose hits were reported. Nothing where there is none. */
export function hitRate(counts: Totals | Tokens): number | undefined {
  if ("cacheUnknown" in counts && counts.cacheUnknown) return undefined;
  const { hit, miss } = "reported" in counts ? counts.reported : counts;
  return hit + miss > 0 ? hit / (hit + miss) : undefined;
}

export function formatHitRate(totals: Totals): string {
  const rate = hitRate(totals);
  return rate === undefined && totals.calls > 0 ? t("unknown") : formatPercent(rate);
}

/** The cached and the missed tokens, where they are known. */
export function cacheCounts({ hit, miss, unsplit }: Totals): { hit?: number; miss?: number } {
  return unsplit > 0 && hit + miss === unsplit ? {} : { hit, miss: miss - unsplit };
}

/** The Claude figure with its cache, which needs every call's hits. */
export function claudeCachedTotal(totals: Totals): number | undefined {
  return totals.unsplit > 0 ? undefined : claudeCachedEquivalent(totals);
}

/** Never converts a currency, and never shows an unknown price as zero. `~` marks a sum with an estimate in it. */
export function formatCost(totals: Totals, currency: Currency, decimals?: number): string {
  const other = currency === "USD" ? "CNY" : "USD";
  const parts: string[] = [];
  if (totals.cost[currency] > 0) parts.push(formatMoney(totals.cost[currency], currency, decimals));
  if (totals.onlyIn[other] > 0) parts.push(formatMoney(totals.onlyIn[other], other, decimals));
  const mark = totals.estimated > 0 && parts.length > 0 ? "~" : "";
  if (totals.unpriced > 0) parts.push(t("unknown"));
  return mark + (parts.join(" + ") || formatMoney(0, currency));
}
