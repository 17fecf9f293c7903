import { formatCount, formatMoney } from "../../cost/format";
import type { Currency } from "../../deepseek/charge";
import type { Chart } from "../../protocol/items";

/** Each has a round half. */
const ROUND_TOPS = [1, 2, 3, 4, 6, 8, 10];

/** Without a currency it counts tokens. A series that is zero throughout is left out. */
export function chartOf(title: string, series: string[], bars: Chart["bars"], currency?: Currency): Chart {
  const isUsed = (_: unknown, index: number): boolean => bars.some(({ values }) => values[index]);
  const tallest = Math.max(...bars.map(({ values }) => values.reduce((sum, value) => sum + value, 0)), 0) || 1;
  const power = Math.floor(Math.log10(tallest));
  const digit = ROUND_TOPS.find((one) => one * 10 ** power >= tallest) ?? 10;
  const top = digit * 10 ** power;
  const needed = (digit === 10 ? 0 : digit % 2) - power;
  const decimals = needed > 0 ? Math.max(2, needed) : 0;
  const tick = (value: number): string =>
    currency ? formatMoney(value, currency, value === 0 ? 0 : decimals) : formatCount(value);
  return {
    title,
    series: series.filter(isUsed),
    bars: bars.map((bar) => ({ ...bar, values: bar.values.filter(isUsed), shown: bar.shown.filter(isUsed) })),
    scale: { top, ticks: [0, top / 2, top].map(tick) },
  };
}
