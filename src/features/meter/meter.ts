import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatClock, formatCount, formatMoney } from "../../cost/format";
import { claudeEquivalent, peakEndsAt } from "../../cost/prices";
import { cacheCounts, claudeCachedTotal, formatCost, formatHitRate, hitRate } from "../../cost/totals";
import type { MeterState } from "../../protocol/state";
import { t } from "../../support/l10n";
import { BalancePart } from "./balance";
import { BudgetsPart } from "./budgets";
import { LedgerPart } from "./ledger";
import { costItem, floorText, splitRows } from "./wording";

type Needs = Services<"view" | "options"> & { ledger: LedgerPart; budgets: BudgetsPart; balance: BalancePart };

const MINUTE = 60_000;

/** Shows what the turn and the chat have cost. */
export class MeterPart implements ChatPart {
  private clock: NodeJS.Timeout | undefined;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.watchClock();
  }

  afterTurn(): void {
    const { turn, firstTurnId } = this.chat.ledger.current();
    if (turn.totals.calls > 0) this.chat.view.keep(costItem(turn), `cost-${firstTurnId}`);
  }

  dispose(): void {
    clearTimeout(this.clock);
  }

  /** During peak hours, when prices halve. */
  peakHint(): string | undefined {
    const endsAt = peakEndsAt(Date.now());
    if (endsAt === undefined) return undefined;
    const { options } = this.chat;
    const isDearer = options.charge(options.current().model)?.peak;
    return isDearer ? t("Peak hours: prices halve at {0}.", formatClock(endsAt)) : undefined;
  }

  state(): MeterState {
    const { total, turn, currency } = this.chat.ledger.current();
    const { totals } = total;
    const balance = this.chat.options.atGateway() ? undefined : this.chat.balance.text;
    const budgets = this.chat.budgets;
    const [chatCost, turnCost] = [formatCost(totals, currency), formatCost(turn.totals, currency)];
    const details: MeterState["details"] = [
      [t("This turn"), turnCost],
      [t("This chat"), chatCost],
      ...splitRows(turn, total),
      [t("Least possible"), floorText(total)],
      [t("Cache hit"), formatHitRate(totals)],
      [t("Cached tokens"), formatCount(cacheCounts(totals).hit)],
      [t("Missed tokens"), formatCount(cacheCounts(totals).miss)],
      [t("Output tokens"), formatCount(totals.output)],
      [t("On Claude Sonnet 4.6"), formatMoney(claudeEquivalent(totals), "USD")],
      [t("On Claude, with its cache"), formatMoney(claudeCachedTotal(totals), "USD")],
      ...budgets.details(),
    ];
    if (balance !== undefined) details.push([t("Balance"), balance]);
    return {
      chatCost,
      turnCost,
      calls: totals.calls,
      hitRate: hitRate(totals),
      details,
      budget: budgets.forMessage(),
      hint: budgets.hint(),
      peak: this.peakHint(),
    };
  }

  /** Peak hours start and end on the hour, but a timer stands still while the machine sleeps. */
  private watchClock(): void {
    const hour = (): number => Math.floor(Date.now() / (60 * MINUTE));
    const seen = hour();
    const tick = (): void => {
      if (hour() !== seen) this.chat.view.redraw();
      this.watchClock();
    };
    this.clock = setTimeout(tick, MINUTE - (Date.now() % MINUTE)).unref();
  }
}
