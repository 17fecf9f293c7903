import { CURRENCIES, type Charge, type Currency, type PriceOverrides, type Rates } from "../deepseek/charge";
import { currentModel, FLASH, PRO } from "../deepseek/models";
import type { Usage } from "../deepseek/wire";

export type Tokens = Pick<Usage, "hit" | "miss" | "output" | "cacheUnknown">;

const HOUR = 3_600_000;
const BEIJING_OFFSET = 8 * HOUR;

export function costAt(rates: Rates, tokens: Tokens): number {
  return (tokens.hit * rates.hit + tokens.miss * rates.miss + tokens.output * rates.output) / 1e6;
}

/** When prices halve, or nothing if `at` is off-peak already. */
export function peakEndsAt(at: number): number | undefined {
  if (!PRICE_LISTS.findLast((list) => list.from <= at)?.hasPeak) return undefined;
  const beijing = new Date(at + BEIJING_OFFSET);
  const day = beijing.toISOString().slice(0, 10);
  if (beijing.getUTCDay() % 6 === 0 && at >= WEEKENDS_OFF_PEAK_FROM) return undefined;
  if (CHINESE_HOLIDAYS.some(([first, last]) => first <= day && day <= last)) return undefined;
  const hour = beijing.getUTCHours();
  const hours = PEAK_HOURS.find(([start, end]) => start <= hour && hour < end);
  return hours && Date.parse(day) + hours[1] * HOUR - BEIJING_OFFSET;
}

function isRates(value: Partial<Rates> | undefined): boolean {
  return [value?.hit, value?.miss, value?.output].every((rate) => Number.isFinite(rate) && Number(rate) >= 0);
}

function listedRates(
  model: string,
  currency: Currency,
  at: number,
  overrides: PriceOverrides,
  gateway: boolean,
): (Rates & { halfOffPeak?: boolean }) | undefined {
  const own = (overrides[model] ?? overrides[gateway ? model : currentModel(model)])?.[currency];
  if (isRates(own)) return own;
  if (gateway) return undefined;
  const list = PRICE_LISTS.findLast(({ from }) => from <= at);
  const rates = list?.models[currentModel(model)]?.[currency];
  return rates && { ...rates, halfOffPeak: list.hasPeak };
}

/**
 * Prices a call made at the time `at`. A model without a price has no charge, rather than one of zero. At a gateway
 * only the user's own prices apply.
 */
export function chargeFor(
  model: string,
  usage: Tokens,
  at: number,
  overrides: PriceOverrides = {},
  gateway = false,
): Charge | undefined {
  const isPeak = peakEndsAt(at) !== undefined;
  const charge: Charge = { total: {}, rates: {}, peak: false };
  for (const currency of CURRENCIES) {
    const listed = listedRates(model, currency, at, overrides, gateway);
    if (!listed || (usage.cacheUnknown && listed.hit !== listed.miss)) continue;
    const share = listed.halfOffPeak && !isPeak ? 0.5 : 1;
    const rates = { hit: listed.hit * share, miss: listed.miss * share, output: listed.output * share };
    charge.rates[currency] = rates;
    charge.total[currency] = costAt(rates, usage);
    charge.peak ||= isPeak && listed.halfOffPeak === true;
  }
  return Object.keys(charge.total).length > 0 ? charge : undefined;
}

/** One web search that found something: $0.75 or ¥5 for 1,000, at all hours. It has no tokens to price. */
export const SEARCH_CHARGE: Charge = {
  total: { USD: 0.00075, CNY: 0.005 },
  rates: { USD: rates(0, 0, 0), CNY: rates(0, 0, 0) },
  peak: false,
};

/** The same token counts at Claude Sonnet 4.6's list price, in USD. */
export function claudeEquivalent(usage: Tokens): number {
  return costAt(CLAUDE_RATES.plain, usage);
}

/** The same, had Claude's own cache hit where DeepSeek's did. */
export function claudeCachedEquivalent(usage: Tokens): number {
  return costAt(CLAUDE_RATES.cached, usage);
}

export interface PriceList {
  from: number;
  /** These are peak prices, and other hours cost half. */
  hasPeak: boolean;
  models: Record<string, Record<Currency, Rates>>;
}

function rates(hit: number, miss: number, output: number): Rates {
  return { hit, miss, output };
}

const PRO_AT_PEAK = { USD: rates(0.044, 1.32, 3.96), CNY: rates(0.3, 9, 27) };

/** From https://api-docs.deepseek.com/quick_start/pricing, oldest first. A change of price is a new entry. */
const PRICE_LISTS: readonly PriceList[] = [
  {
    from: Date.parse("2026-04-26T20:15+08:00"),
    hasPeak: false,
    models: {
      [FLASH]: { USD: rates(0.0028, 0.14, 0.28), CNY: rates(0.02, 1, 2) },
      [PRO]: { USD: rates(0.003625, 0.435, 0.87), CNY: rates(0.025, 3, 6) },
    },
  },
  {
    from: Date.parse("2026-08-16T16:00Z"),
    hasPeak: true,
    models: { [FLASH]: { USD: rates(0.014, 0.44, 1.32), CNY: rates(0.1, 3, 9) }, [PRO]: PRO_AT_PEAK },
  },
  {
    from: Date.parse("2026-09-10T04:00Z"),
    hasPeak: true,
    models: { [FLASH]: { USD: rates(0.006, 0.3, 1.2), CNY: rates(0.04, 2, 8) }, [PRO]: PRO_AT_PEAK },
  },
];

/** In Beijing time, each from its first hour up to its second. */
const PEAK_HOURS: readonly (readonly [number, number])[] = [
  [9, 12],
  [14, 18],
];

const WEEKENDS_OFF_PEAK_FROM = Date.parse("2026-08-23T00:00+08:00");

/** First and last days, from the State Council's notice, which comes out each November for the next year. */
export const CHINESE_HOLIDAYS: readonly (readonly [string, string])[] = [
  ["2026-09-25", "2026-09-27"],
  ["2026-10-01", "2026-10-07"],
  ["2027-01-01", "2027-01-03"],
  ["2027-02-05", "2027-02-13"],
  ["2027-04-03", "2027-04-05"],
  ["2027-05-01", "2027-05-05"],
  ["2027-06-09", "2027-06-09"],
  ["2027-09-15", "2027-09-15"],
  ["2027-10-01", "2027-10-07"],
];

/** Claude Sonnet 4.6 in USD. With its cache, a miss is priced as a five-minute cache write. */
const CLAUDE_RATES = { plain: rates(3, 3, 15), cached: rates(0.3, 3.75, 15) };
