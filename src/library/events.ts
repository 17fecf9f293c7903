import { wrapThought } from "../cost/transcript-writer";
import type { CallBody, LogRecord, RecordOf, TurnOutcome } from "../log/records";
import type { BranchChoice, Harvest, LoopEvent, LoopFacts, Repair } from "../loop/events";
import type {} from "../loop/turn";
import { callStats, type CallStats } from "./stats";

type EventBody =
  | { role: "assistant_delta"; reasoningDelta?: string }
  | { role: "tool_call_delta"; toolName: string; toolCallIndex: number; toolCallArgsChars: number }
  /** One for each reply, also one that calls tools. */
  | { role: "assistant_final"; stats: CallStats; repairs: Repair[]; planState?: Harvest; branch?: BranchChoice }
  /** Guided thinking, wrapped in `<think>`. */
  | { role: "think"; tag: "THINK"; stats: CallStats }
  | { role: "tool_start" | "tool"; toolName: string; toolArgs: string }
  | { role: "branch_start" | "branch_progress"; branchProgress: { completed: number; total: number } }
  | { role: "branch_done"; branch: BranchChoice }
  /** The deltas since the last reply are void, as when a stream broke off and is retried. */
  | { role: "discard" }
  | { role: "status" | "warning" }
  | { role: "error"; error: string }
  | { role: "done"; outcome: TurnOutcome };

export type StepEvent = EventBody & { turn: number; content: string };

/** Makes a program's events from the loop's, and from the records that it appends. */
export class EventTranslator {
  lastText = "";
  private call: CallBody | undefined;
  private branch: BranchChoice | undefined;
  private readonly argumentsOf = new Map<string, string>();
  /** A reply is held until its repairs and its harvest are known. */
  private held: Extract<StepEvent, { role: "assistant_final" }> | undefined;

  constructor(
    private readonly turn: number,
    private readonly push: (event: StepEvent) => void,
  ) {}

  send(body: EventBody, content = ""): void {
    if (this.held) this.push(this.held);
    this.held = undefined;
    this.push({ ...body, turn: this.turn, content });
  }

  takeEvent(event: LoopEvent): void {
    switch (event.kind) {
      case "text":
        return this.send({ role: "assistant_delta" }, event.text);
      case "reasoning":
        return this.send({ role: "assistant_delta", reasoningDelta: event.text });
      case "call":
        return this.send({
          role: "tool_call_delta",
          toolName: event.name,
          toolCallIndex: event.index,
          toolCallArgsChars: event.size,
        });
      case "branching": {
        const branchProgress = { completed: event.done, total: event.total };
        return this.send({ role: event.done === 0 ? "branch_start" : "branch_progress", branchProgress });
      }
      case "discard":
        return this.send({ role: "discard" });
      case "retry":
        return this.send({ role: "status" }, `${event.error.message} Attempt ${event.attempt} of ${event.attempts}.`);
      case "phase":
      case "toolProgress":
        return;
    }
  }

  takeRecord(record: LogRecord): void {
    if (record.type === "call") this.call = record;
    else if (record.type === "assistant") this.takeReply(record);
    else if (record.type === "fact") this.takeFact(record.key, record.value);
    else if (record.type === "break") this.send({ role: "status" }, `The cache starts anew: ${record.reason}.`);
    else if (record.type === "toolStart") this.sendTool("tool_start", record.name, record.callId, "");
    else if (record.type === "toolResult")
      this.sendTool("tool", record.name, record.message.tool_call_id, record.message.content);
  }

  private sendTool(role: "tool_start" | "tool", toolName: string, callId: string, content: string): void {
    this.send({ role, toolName, toolArgs: this.argumentsOf.get(callId) ?? "{}" }, content);
  }

  private takeReply({ message, guided }: RecordOf<"assistant">): void {
    const stats = callStats(this.call as CallBody, this.turn);
    if (guided) return this.send({ role: "think", tag: "THINK", stats }, wrapThought(message.content));
    for (const call of message.tool_calls ?? []) this.argumentsOf.set(call.id, call.function.arguments);
    if (this.held) this.push(this.held);
    this.lastText = message.content;
    this.held = {
      role: "assistant_final",
      turn: this.turn,
      content: message.content,
      stats,
      repairs: [],
      branch: this.branch,
    };
    this.branch = undefined;
  }

  private takeFact(key: string, value: unknown): void {
    const facts: Partial<LoopFacts> = { [key]: value };
    if (facts.harvest && this.held) this.held.planState = facts.harvest;
    if (facts.branches) this.send({ role: "branch_done", branch: (this.branch = facts.branches) });
    if (facts.paused) this.send({ role: "warning" }, `Paused: ${facts.paused}.`);
    if (facts.sideCallFailed) {
      this.send({ role: "warning" }, `The ${facts.sideCallFailed.purpose} call failed: ${facts.sideCallFailed.cause}`);
    }
    if (facts.fieldsLeftOut) {
      this.send({ role: "warning" }, `The server refuses ${facts.fieldsLeftOut.fields.join(", ")}: left out.`);
    }
    if (facts.historyDropped) this.send({ role: "warning" }, "The server seems to drop the oldest messages.");
    if (facts.summaryFailed) {
      this.send({ role: "warning" }, `Excerpts stand in for a summary of the history: ${facts.summaryFailed.cause}`);
    }
    if (facts.repair && this.held) this.held.repairs.push(facts.repair);
    else if (facts.repair)
      this.send({ role: "status" }, `Repair: ${facts.repair.kind} ${facts.repair.tool ?? ""}`.trim());
  }
}
