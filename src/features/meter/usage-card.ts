import { formatDay } from "../../cost/format";
import { emptyTotals, formatCost } from "../../cost/totals";
import { midnight, usageAnswer, usageStats, usageTables, type UsageStats } from "../../cost/usage-stats";
import type { Currency } from "../../deepseek/charge";
import type { CardItem, Chart } from "../../protocol/items";
import { t } from "../../support/l10n";
import { chartOf } from "./chart";

const [LEAST_DAYS, MOST_DAYS] = [7, 30];

/** Every day from the first one used, so that a pause shows as one. */
function dayChart({ days }: UsageStats, wanted: Currency, now: number): Chart {
  const used = days.flatMap(({ models }) => models);
  // Reasonix's lines have a price in USD only, and one chart cannot mix currencies.
  const currency = used.some(({ totals }) => totals.onlyIn.USD > 0) ? "USD" : wanted;
  const series = [...new Set(used.map(({ model }) => model))].sort();
  const month = Array.from({ length: MOST_DAYS }, (_, index) => formatDay(midnight(now, MOST_DAYS - 1 - index)));
  const charted = month.filter((day, index) => index >= MOST_DAYS - LEAST_DAYS || day >= (days[0]?.day ?? day));
  const bars = charted.map((label) => {
    const models = days.find(({ day }) => day === label)?.models ?? [];
    const totals = series.map((model) => models.find((entry) => entry.model === model)?.totals ?? emptyTotals());
    return {
      label,
      values: totals.map(({ cost }) => cost[currency]),
      shown: totals.map((each) => formatCost(each, currency)),
      total: formatCost(days.find(({ day }) => day === label)?.totals ?? emptyTotals(), currency),
    };
  });
  return chartOf(t("Cost of each day"), series, bars, currency);
}

export async function usageCard(home: string, currency: Currency, narrow: boolean): Promise<CardItem> {
  const now = Date.now();
  const stats = await usageStats(home, now);
  const { month, all } = stats.periods;
  return {
    kind: "card",
    title: t("Usage"),
    markdown: usageAnswer(stats, currency),
    charts: month.cost.USD + month.cost.CNY > 0 ? [dayChart(stats, currency, now)] : [],
    details: all.calls > 0 ? usageTables(stats, currency, narrow) : undefined,
  };
}
