import type { Currency } from "../deepseek/charge";
import { CACHE_BLOCK } from "../deepseek/tokens";
import type { BreakReason, CallBody, CallPurpose } from "../log/records";
import { costAt } from "./prices";
import { addCall, emptyTotals, type Totals } from "./totals";

export const MISS_CAUSES = ["fresh", "rounding", "declared", "provider", "avoidable"] as const;
export type MissCause = (typeof MISS_CAUSES)[number];

export type BilledCall = Pick<CallBody, "usage" | "lineage" | "charge" | "estimated" | "purpose" | "gateway">;

function noMisses(): Record<MissCause, number> {
  return { fresh: 0, rounding: 0, declared: 0, provider: 0, avoidable: 0 };
}

export function tokensSentBefore({ usage, lineage }: Pick<BilledCall, "usage" | "lineage">): number {
  return "sent" in lineage ? Math.min(usage.hit + usage.miss, lineage.sent + lineage.kept) : 0;
}

/** Splits a call's missed tokens by cause. The parts add up to `usage.miss`, unless the misses are unknown. */
export function diagnose({ usage, lineage }: Pick<BilledCall, "usage" | "lineage">): Record<MissCause, number> {
  if (usage.cacheUnknown) return noMisses();
  const seen = tokensSentBefore({ usage, lineage });
  const again = Math.max(0, seen - usage.hit);
  const misses = { ...noMisses(), fresh: usage.miss - again };
  if (lineage.kind === "break") return { ...misses, declared: again };
  if (lineage.kind === "diverged") return { ...misses, avoidable: again };
  const rounding = Math.min(again, seen % CACHE_BLOCK);
  return { ...misses, rounding, provider: again - rounding };
}

/** The least possible bill for a call: each token is paid once as new, and from then on as cached. */
export function floorCost(call: BilledCall, currency: Currency): number | undefined {
  const rates = call.charge?.rates[currency];
  const { hit, miss, output } = call.usage;
  const { fresh } = diagnose(call);
  return rates && costAt(rates, { hit: hit + miss - fresh, miss: fresh, output });
}

/** What a run of calls cost, and why. The amounts in `money` add up to the cost, from the rates stored with each call. */
export class Bill {
  readonly totals: Totals = emptyTotals();
  readonly misses = noMisses();
  readonly breakReasons = new Set<BreakReason>();
  readonly money = { ...noMisses(), cached: 0, unsplitInput: 0, reasoning: 0, reply: 0, unsplitOutput: 0, searches: 0 };
  readonly byPurpose = new Map<CallPurpose, number>();
  reasoningTokens = 0;
  /** The output of calls that did not say how much of it was thinking. */
  unsplitOutputTokens = 0;
  floor = 0;
  paidAtPeak = 0;
  /** The calls that have no price in this currency. */
  uncounted = 0;
  /** The calls that are not in `money`: those, and the ones of which a gateway stated only the total. */
  unrated = 0;
  /** A gateway served the latest call. */
  atGateway = false;

  constructor(readonly currency: Currency) {}

  get paid(): number {
    return this.totals.cost[this.currency];
  }

  add(call: BilledCall): this {
    const { usage, lineage, charge, purpose } = call;
    const misses = diagnose(call);
    addCall(this.totals, call);
    this.atGateway = call.gateway === true;
    this.reasoningTokens += usage.reasoning;
    for (const cause of MISS_CAUSES) this.misses[cause] += misses[cause];
    if (lineage.kind === "break") this.breakReasons.add(lineage.reason);
    const unsplitOutput = usage.reasoningUnknown ? usage.output : 0;
    this.unsplitOutputTokens += unsplitOutput;

    const paid = charge?.total[this.currency];
    if (paid === undefined) this.uncounted++;
    else this.byPurpose.set(purpose, (this.byPurpose.get(purpose) ?? 0) + paid);
    const rates = charge?.rates[this.currency];
    if (!rates) {
      this.unrated++;
      return this;
    }
    if (purpose === "search" && usage.hit + usage.miss === 0) {
      this.money.searches += paid ?? 0;
      this.floor += paid ?? 0;
    }
    for (const cause of MISS_CAUSES) this.money[cause] += (misses[cause] * rates.miss) / 1e6;
    this.money.cached += (usage.hit * rates.hit) / 1e6;
    if (usage.cacheUnknown) this.money.unsplitInput += (usage.miss * rates.miss) / 1e6;
    this.money.reasoning += (usage.reasoning * rates.output) / 1e6;
    this.money.reply += ((usage.output - usage.reasoning - unsplitOutput) * rates.output) / 1e6;
    this.money.unsplitOutput += (unsplitOutput * rates.output) / 1e6;
    this.floor += floorCost(call, this.currency) ?? 0;
    if (charge.peak) this.paidAtPeak += paid ?? 0;
    return this;
  }
}
