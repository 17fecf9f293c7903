import type { Currency } from "../deepseek/charge";
import { t } from "../support/l10n";

const SYMBOLS: Record<Currency, string> = { USD: "$", CNY: "¥" };
const MOST_DECIMALS = 6;

/** Shows at least two significant digits, since a turn often costs far less than a cent. */
export function formatMoney(amount: number | undefined, currency: Currency, decimals?: number): string {
  if (amount === undefined) return t("unknown");
  const size = Math.abs(amount);
  if (size > 0 && size < 10 ** -MOST_DECIMALS) return `<${formatMoney(10 ** -MOST_DECIMALS, currency)}`;
  const needed = size === 0 || size >= 1 ? 2 : Math.max(4, 1 - Math.floor(Math.log10(size)));
  return `${amount < 0 ? "-" : ""}${SYMBOLS[currency]}${size.toFixed(decimals ?? Math.min(needed, MOST_DECIMALS))}`;
}

export function formatCount(count: number | undefined): string {
  if (count === undefined) return t("unknown");
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** A share from 0 to 1. */
export function formatPercent(share: number | undefined): string {
  return share === undefined ? "–" : `${(share * 100).toFixed(1)}%`;
}

/** The same in whole percent, where a little is not nothing, and nearly all is not all. */
export function formatShare(share: number): string {
  const percent = Math.round(share * 100);
  return percent === 0 && share > 0 ? "<1%" : percent === 100 && share < 1 ? ">99%" : `${percent}%`;
}

function twoDigits(value: number): string {
  return String(value).padStart(2, "0");
}

/** The user's own time of day. */
export function formatClock(at: number): string {
  const date = new Date(at);
  return `${twoDigits(date.getHours())}:${twoDigits(date.getMinutes())}`;
}

/** The user's own calendar day. */
export function formatDay(at: number): string {
  const date = new Date(at);
  return `${date.getFullYear()}-${twoDigits(date.getMonth() + 1)}-${twoDigits(date.getDate())}`;
}
