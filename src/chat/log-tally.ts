import { formatMoney } from "../cost/format";
import { chargeFor } from "../cost/prices";
import { addCall, emptyTotals, formatCost } from "../cost/totals";
import { factIn } from "../log/chat-log";
import type { LogRecord } from "../log/records";
import { REVIEW, type ReviewEvent } from "../log/review-events";
import { BRANCH_VERDICT } from "../log/stored-verdict";
import type { Summary } from "../log/summary";
import { TASK_STATUS } from "../log/task";
import { ASKING } from "../loop/run-tools";
import type { Settings } from "../protocol/settings";

export type LogFacts = Pick<
  Summary,
  "verdict" | "costUsd" | "cost" | "saved" | "outcome" | "isTask" | "unfinished" | "asking"
>;

/** To discard the rest of what was applied leaves it applied. */
function outcomeAfter(event: ReviewEvent, before: Summary["outcome"]): Summary["outcome"] {
  if (event.kind === "applied") return event.decided.some(({ branch }) => branch) ? "branch" : "applied";
  if (event.kind === "tracked" || event.kind === "redone") return "applied";
  if (event.kind === "undone") return "undone";
  return event.kind === "discarded" && before !== "applied" ? "discarded" : before;
}

/** The part of a summary that is a fold over the records alone. */
export class LogTally {
  private folded = 0;
  private outcome: Summary["outcome"];
  /** Only while the edits have gone to a branch, and nothing has happened to them since. */
  private verdict: Summary["verdict"];
  private readonly totals = emptyTotals();
  private readonly saved = { USD: 0, CNY: 0 };
  private readonly flags = { isTask: false, unfinished: false, asking: false };

  /** `peakAt` is known from a task's first wait for the peak until its end. */
  constructor(private peakAt?: number) {}

  read(records: readonly LogRecord[], { currency, prices }: Pick<Settings, "currency" | "prices">): LogFacts {
    for (const record of records.slice(this.folded)) this.take(record, prices);
    this.folded = records.length;
    const { totals, saved } = this;
    return {
      ...this.flags,
      ...(this.verdict && { verdict: this.verdict }),
      outcome: this.outcome,
      costUsd: totals.unpriced > 0 ? null : totals.cost.USD,
      cost: totals.calls > 0 ? formatCost(totals, currency) : undefined,
      saved: saved[currency] > 0 ? formatMoney(saved[currency], currency) : undefined,
    };
  }

  private take(record: LogRecord, prices: Settings["prices"]): void {
    const { flags } = this;
    const status = factIn(record, TASK_STATUS);
    if (status)
      [flags.isTask, this.peakAt] = [true, status.kind === "ended" ? undefined : (status.peakAt ?? this.peakAt)];
    const review = factIn(record, REVIEW);
    if (review) this.outcome = outcomeAfter(review, this.outcome);
    this.verdict = review ? undefined : (factIn(record, BRANCH_VERDICT) ?? this.verdict);
    flags.asking = factIn(record, ASKING) ?? flags.asking;
    if (record.type === "turnStart") [flags.unfinished, flags.asking] = [true, false];
    if (record.type === "turnEnd")
      [flags.unfinished, flags.asking] = [record.outcome === "failed" || record.outcome === "paused", false];
    if (record.type !== "call") return;
    addCall(this.totals, record);
    const atPeak = this.peakAt && chargeFor(record.model, record.usage, this.peakAt, prices, record.gateway);
    for (const currency of ["USD", "CNY"] as const) {
      const [full, paid] = [atPeak ? atPeak.total[currency] : undefined, record.charge?.total[currency]];
      if (full !== undefined && paid !== undefined) this.saved[currency] += full - paid;
    }
  }
}
