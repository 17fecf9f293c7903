import type { Currency } from "../deepseek/charge";
import { currentModel, PRO } from "../deepseek/models";
import { t } from "../support/l10n";
import { markdownTable } from "../support/text";
import { formatCount, formatDay, formatMoney, formatPercent, formatShare } from "./format";
import { chargeFor, claudeCachedEquivalent } from "./prices";
import { addCall, emptyTotals, formatCost, formatHitRate, hitRate, type Totals } from "./totals";
import { readUsage, type UsageEntry } from "./usage-log";

const PERIODS = ["today", "week", "month", "all"] as const;
export type Period = (typeof PERIODS)[number];

export interface PeriodStats extends Totals {
  turns: number;
  /** In USD, for the calls whose own price in USD is known. */
  claude: number;
  /** Missing once such a call has not said what was cached. */
  claudeCached: number | undefined;
}

/** In USD, of the calls that were billed from DeepSeek's list. */
type MonthCauses = Record<"hit" | "miss" | "output" | "atPeak" | "onPro", number>;

export interface UsageStats {
  causes: MonthCauses;
  periods: Record<Period, PeriodStats>;
  /** The days of the last 30 that saw any use, oldest first. */
  days: { day: string; totals: Totals; models: { model: string; totals: Totals }[] }[];
  /** Lines that are damaged, or from a newer format. */
  skipped: number;
}

export function midnight(now: number, daysBack: number): number {
  const date = new Date(now);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() - daysBack).getTime();
}

function emptyPeriod(): PeriodStats {
  return { ...emptyTotals(), turns: 0, claude: 0, claudeCached: 0 };
}

function addEntry(period: PeriodStats, entry: UsageEntry, startsTurn: boolean): void {
  addCall(period, entry);
  if (startsTurn) period.turns++;
  if (entry.charge?.total.USD === undefined) return;
  period.claude += entry.claudeUsd;
  if (entry.usage.cacheUnknown) period.claudeCached = undefined;
  else if (period.claudeCached !== undefined) period.claudeCached += claudeCachedEquivalent(entry.usage);
}

/** A line keeps only its total, so the list of its day is trusted where it gives that very total. */
function addCauses(causes: MonthCauses, { model, usage, at, charge }: UsageEntry): void {
  const listed = chargeFor(model, usage, at);
  const [rates, paid] = [listed?.rates.USD, charge?.total.USD];
  if (!listed || !rates || paid === undefined || Math.abs(paid - (listed.total.USD ?? 0)) > 1e-9) return;
  for (const kind of ["hit", "miss", "output"] as const) causes[kind] += (usage[kind] * rates[kind]) / 1e6;
  if (listed.peak) causes.atPeak += paid;
  if (model === PRO) causes.onPro += paid;
}

/** A week and a month are the last 7 and 30 days of the user's own calendar, today included. */
export async function usageStats(home: string, now: number = Date.now()): Promise<UsageStats> {
  const since = { today: midnight(now, 0), week: midnight(now, 6), month: midnight(now, 29), all: 0 };
  const periods = { today: emptyPeriod(), week: emptyPeriod(), month: emptyPeriod(), all: emptyPeriod() };
  const days = new Map<string, Map<string, Totals>>();
  const dayTotals = new Map<string, Totals>();
  const turns = new Set<string>();
  const causes = { hit: 0, miss: 0, output: 0, atPeak: 0, onPro: 0 };

  const { skipped } = await readUsage(home, (entry) => {
    const startsTurn = entry.turn === undefined || (entry.turn !== null && !turns.has(entry.turn));
    if (entry.turn) turns.add(entry.turn);
    for (const period of PERIODS) if (entry.at >= since[period]) addEntry(periods[period], entry, startsTurn);
    if (entry.at < since.month) return;
    addCauses(causes, entry);
    const [day, model] = [formatDay(entry.at), currentModel(entry.model)];
    dayTotals.set(day, addCall(dayTotals.get(day) ?? emptyTotals(), entry));
    const models = days.get(day) ?? new Map<string, Totals>();
    days.set(day, models.set(model, addCall(models.get(model) ?? emptyTotals(), entry)));
  });

  const byDay = [...days].map(([day, models]) => ({
    day,
    totals: dayTotals.get(day) ?? emptyTotals(),
    models: [...models].map(([model, totals]) => ({ model, totals })),
  }));
  return { causes, periods, days: byDay.sort((a, b) => a.day.localeCompare(b.day)), skipped };
}

function savedShare(paidUsd: number, claudeUsd: number | undefined): number | undefined {
  return claudeUsd ? 1 - paidUsd / claudeUsd : undefined;
}

/** Calls without a price in USD are left out of the comparison, which must not make it read as zero. */
function compared({ calls, claude }: PeriodStats, amount: number | undefined): string {
  return formatMoney(calls > 0 && claude === 0 ? undefined : amount, "USD");
}

export function claudeMethod(): string {
  return t(
    "The Claude figure prices the same token counts at Claude Sonnet 4.6's list price: $3 per million in, $15 out. With its cache, a hit costs $0.30 and a miss $3.75. Claude would count and answer differently, so it is only a guide.",
  );
}

function periodTable(periods: UsageStats["periods"], shown: readonly Period[], currency: Currency): string {
  const names = { today: t("Today"), week: t("Week"), month: t("Month"), all: t("All time") };
  const row = (label: string, cell: (period: PeriodStats) => string): string[] => [
    label,
    ...shown.map((period) => cell(periods[period])),
  ];
  return markdownTable(
    [t("Usage"), ...shown.map((period) => names[period])],
    [
      row(t("Turns"), (period) => formatCount(period.turns)),
      row(t("Calls"), (period) => formatCount(period.calls)),
      row(t("Cache hit"), (period) => formatHitRate(period)),
      row(t("Cost"), (period) => formatCost(period, currency)),
      row(t("On Claude"), (period) => compared(period, period.claude)),
      row(t("Saved"), (period) => formatPercent(savedShare(period.cost.USD, period.claude))),
      row(t("On Claude, with its cache"), (period) => compared(period, period.claudeCached)),
      row(t("Saved against that"), (period) => formatPercent(savedShare(period.cost.USD, period.claudeCached))),
    ],
  );
}

/** Advice on a smaller share of the bill is not worth the user's time. */
const WORTH_SAYING = 0.2;
/** A chat's first calls have nothing to find in the cache. */
const FEW_CALLS = 20;

/** What was spent, on what, and how to spend less. */
export function usageAnswer({ periods, causes, skipped }: UsageStats, currency: Currency): string {
  const unread = skipped > 0 && t("Lines of usage.jsonl that could not be read: {0}.", skipped);
  const paragraphs = (...texts: (string | false)[]): string => texts.filter(Boolean).join("\n\n");
  if (periods.all.calls === 0) return paragraphs(t("No usage yet. Each call to DeepSeek is counted here."), unread);
  const { today, week, month } = periods;
  const spent = t(
    "You have spent **{0}** today, {1} in the last 7 days and {2} in the last 30.",
    ...[today, week, month].map((period) => formatCost(period, currency)),
  );
  const share = (amount: number): number => amount / month.cost.USD;
  const listed = causes.hit + causes.miss + causes.output;
  if (listed === 0) return paragraphs(spent, unread);
  const parts: [string, number][] = [
    [t("Thinking and answers"), causes.output],
    [t("New input"), causes.miss],
    [t("Cached history"), causes.hit],
    [t("Searches and other prices"), month.cost.USD - listed],
  ];
  const rows = parts.filter(([, amount]) => share(amount) > 1e-6).sort((a, b) => b[1] - a[1]);
  const tips: [amount: number, text: string][] = [
    [
      causes.atPeak / 2,
      t("{0} was spent at peak hours. `/later` runs a task when it costs half.", formatShare(share(causes.atPeak))),
    ],
    [causes.onPro, t("{0} went to Pro. Flash costs less than a third as much.", formatShare(share(causes.onPro)))],
    [causes.output / 2, t("If you work at max effort, `/effort high` thinks less.")],
    [causes.hit, t("A long chat pays for its history at each step. Start a new one for a new task.")],
    [
      month.calls > FEW_CALLS && (hitRate(month) ?? 1) < 0.5 ? causes.miss : 0,
      t("Little came from the cache. `/cost` in a chat says why."),
    ],
  ];
  const advice = tips.filter(([amount]) => share(amount) > WORTH_SAYING).sort((a, b) => b[0] - a[0]);
  return paragraphs(
    spent,
    markdownTable(
      [t("In 30 days, paid for"), t("Share")],
      rows.map(([label, amount]) => [label, formatShare(share(amount))]),
    ),
    advice.length > 0 && `**${t("How to pay less")}**`,
    advice.map(([, text]) => `- ${text}`).join("\n"),
    unread,
  );
}

/** A sidebar has room for two periods side by side, so `narrow` makes two tables. */
export function usageTables({ periods }: UsageStats, currency: Currency, narrow = false): string {
  const groups = narrow ? [PERIODS.slice(0, 2), PERIODS.slice(2)] : [PERIODS];
  const tables = groups.map((shown) => periodTable(periods, shown, currency));
  const notes = [
    t("A week and a month are the last 7 and 30 days."),
    periods.all.estimated > 0 && t("A marked cost includes an estimate for a call that was cut short."),
    periods.all.unsplit > 0 && t("The cache hit leaves out calls whose server did not say what was cached."),
  ];
  return [...tables, notes.filter(Boolean).join(" "), claudeMethod()].join("\n\n");
}
