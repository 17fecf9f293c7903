import type { Delta } from "../deepseek/reply";
import type { OptionalField } from "../deepseek/request-body";
import type { RetryWait } from "../deepseek/retry";
import type { ToolProgress } from "../tools/tool";

/** What passes during a turn. What lasts is a record, and is heard from the log. */
export type LoopEvent =
  | Delta
  /** The reply that was streaming is given up. */
  | { kind: "discard"; stopped: boolean }
  | { kind: "phase"; phase: "reply" | "slow" | "guided" | "tools" | "harvest" | "summary" }
  | ({ kind: "retry" } & RetryWait)
  | { kind: "branching"; done: number; total: number }
  | { kind: "toolProgress"; callId: string; progress: ToolProgress };

export interface Repair {
  kind: "flatten" | "scavenge" | "arguments" | "cutOff" | "storm" | "empty" | "interrupted";
  tool?: string;
}

export interface Harvest {
  subgoals: string[];
  hypotheses: string[];
  uncertainties: string[];
  rejectedPaths: string[];
}

export interface BranchChoice {
  chosen: number;
  by: "agreement" | "edits" | "uncertainties" | "order";
  /** Each sample's text and calls, for reading. */
  samples: string[];
}

export type PauseReason = "steps" | "repeatedCall" | "repeatedThought" | "length";

/** The facts that the loop writes into the log, by key. */
export interface LoopFacts {
  repair: Repair;
  harvest: Harvest;
  branches: BranchChoice;
  paused: PauseReason;
  sideCallFailed: { purpose: "guided" | "harvest"; cause: string };
  summaryFailed: { cause: string };
  fieldsLeftOut: { host: string; model: string; fields: OptionalField[] };
  historyDropped: { host: string; tokens: number };
}
