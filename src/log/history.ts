import { createHash } from "node:crypto";
import { estimateMessage, estimateTokens } from "../deepseek/tokens";
import type { HistoryMessage, Message, ModelChoice, ToolCall, ToolSpec } from "../deepseek/wire";
import type { ChatLog } from "./chat-log";
import type { BreakBody, BreakReason, CallBody, Lineage, LogRecord, PrefixBody } from "./records";

export const OUTCOME_UNKNOWN = "Outcome unknown: the chat was interrupted while this ran. Check before repeating it.";

export interface HistoryEntry {
  /** The record that it came from. */
  id: string;
  message: HistoryMessage;
  /** Of all messages up to here, once asked for. */
  hash?: string;
}

interface Parent {
  call: CallBody;
  choice: string;
  kept: number;
  broken?: BreakReason;
}

function digest(...parts: string[]): string {
  const hash = createHash("sha1");
  for (const part of parts) hash.update(part);
  return hash.digest("hex").slice(0, 16);
}

export function hashPrefix(system: string, tools: readonly ToolSpec[]): string {
  return digest(system, JSON.stringify(tools));
}

/** What DeepSeek is sent: a fold over the log's path that is valid whatever the log has lost. */
export class History {
  entries: HistoryEntry[] = [];
  prefix: PrefixBody | undefined;
  prefixHash = "";
  choice: ModelChoice | undefined;
  /** The last reply's calls that have no result yet. */
  openCalls: ToolCall[] = [];
  /** How many messages the fold had to add, leave out or mend. */
  healed = 0;
  private callIds = new Set<string>();
  private parent: Parent | undefined;
  /** The last bill's count, and how many entries it covered. */
  private counted: { tokens: number; entries: number } | undefined;

  constructor(private readonly log: ChatLog) {
    this.rebuild();
    log.onRecord((record) => (record.type === "rewind" ? this.rebuild() : this.take(record)));
  }

  messages(extra: readonly HistoryMessage[] = []): Message[] {
    const system: Message[] = this.prefix?.system ? [{ role: "system", content: this.prefix.system }] : [];
    return system.concat(
      this.entries.map((entry) => entry.message),
      extra,
    );
  }

  /** The next prompt's size: the last bill, plus an estimate for what came since. */
  tokens(): number {
    this.counted ??= { tokens: this.prefixTokens(), entries: 0 };
    for (const entry of this.entries.slice(this.counted.entries)) this.counted.tokens += estimateMessage(entry.message);
    this.counted.entries = this.entries.length;
    return this.counted.tokens;
  }

  prefixTokens(): number {
    return this.prefix ? estimateTokens(this.prefix.system + JSON.stringify(this.prefix.tools)) : 0;
  }

  hasCall(id: string): boolean {
    return this.callIds.has(id);
  }

  /** Names the history as it would be sent now, so that a later request can prove that it extends this one. */
  mark(extra: readonly HistoryMessage[] = []): { count: number; hash: string } {
    const hash = extra.reduce((sum, message) => digest(sum, JSON.stringify(message)), this.hashAt(this.entries.length));
    return { count: this.entries.length + extra.length, hash };
  }

  lineage(): Lineage {
    if (!this.parent) return { kind: "first" };
    const { call, choice, kept, broken } = this.parent;
    const sizes = { sent: call.usage.hit + call.usage.miss, kept };
    if (broken) return { kind: "break", reason: broken, ...sizes };
    const sameStart = call.prefixHash === this.prefixHash && choice === JSON.stringify(this.choice);
    const sameHistory = call.history && this.hashAt(call.history.count) === call.history.hash;
    return { kind: sameStart && sameHistory ? "extends" : "diverged", ...sizes };
  }

  private hashAt(count: number): string {
    const entries = this.entries.slice(0, count);
    const known = entries.findLastIndex((entry) => entry.hash !== undefined);
    let hash = entries[known]?.hash ?? "";
    for (const entry of entries.slice(known + 1)) hash = entry.hash = digest(hash, JSON.stringify(entry.message));
    return hash;
  }

  private rebuild(): void {
    this.entries = [];
    this.openCalls = [];
    this.callIds = new Set();
    this.healed = 0;
    this.prefix = this.choice = this.parent = this.counted = undefined;
    for (const record of this.log.path) this.take(record);
  }

  private take(record: LogRecord): void {
    switch (record.type) {
      case "prefix":
        this.prefix = record;
        this.prefixHash = hashPrefix(record.system, record.tools);
        this.choice = record.choice;
        this.counted = undefined;
        return;
      case "user":
      case "assistant":
      case "toolResult":
        return this.add(record.id, record.message);
      case "call":
        if (!record.history) return;
        this.parent = { call: record, choice: JSON.stringify(this.choice), kept: 0 };
        if (!record.estimated) {
          this.counted = { tokens: record.usage.hit + record.usage.miss, entries: this.entries.length };
        }
        return;
      case "break":
        return this.applyBreak(record);
      default:
        return;
    }
  }

  private add(id: string, original: HistoryMessage): void {
    const message = this.mend(original);
    if (message.role === "tool") {
      const index = this.openCalls.findIndex((call) => call.id === message.tool_call_id);
      if (index < 0) return void this.healed++;
      this.openCalls.splice(index, 1);
    } else {
      this.closeCalls(id);
    }
    if (message.role === "assistant") {
      this.openCalls = [...(message.tool_calls ?? [])];
      for (const call of this.openCalls) this.callIds.add(call.id);
      if (this.parent?.call.history?.count === this.entries.length) this.parent.kept = this.parent.call.usage.output;
    }
    this.entries.push({ id, message });
  }

  private closeCalls(nextId: string): void {
    for (const call of this.openCalls.splice(0)) {
      this.healed++;
      const message = { role: "tool", tool_call_id: call.id, content: OUTCOME_UNKNOWN } as const;
      this.entries.push({ id: `${nextId}:${call.id}`, message });
    }
  }

  /** Returns the same object where DeepSeek would take it as it is. */
  private mend(message: HistoryMessage): HistoryMessage {
    let mended = wellFormed(message);
    if (mended.role === "assistant" && mended.tool_calls) {
      const { tool_calls: calls, ...rest } = mended;
      const seen = new Set<string>();
      const fresh = calls.filter(({ id }) => !this.callIds.has(id) && !seen.has(id) && seen.add(id));
      if (fresh.length === 0) mended = rest;
      else if (fresh.length < calls.length) mended = { ...rest, tool_calls: fresh };
    }
    if (mended !== message) this.healed++;
    return mended;
  }

  private applyBreak(record: BreakBody & { id: string }): void {
    if (this.parent) this.parent.broken = record.reason;
    this.choice = record.choice ?? this.choice;
    const { replace, summary } = record;
    if (!replace && !summary) return;
    let entries = this.entries.map(({ id, message }): HistoryEntry => {
      const content = replace?.[id];
      return { id, message: content === undefined ? message : { ...message, content } };
    });
    if (summary) {
      const kept = entries.findIndex((entry) => entry.id === summary.keepFrom);
      const opening: HistoryEntry = { id: record.id, message: { role: "user", content: summary.text } };
      entries = [opening, ...(kept < 0 ? [] : entries.slice(kept))];
    }
    this.entries = entries;
    this.counted = undefined;
  }
}

/** Replaces halves of surrogate pairs anywhere in a value, and returns the value itself where it has none. */
export function wellFormed<Value>(value: Value): Value {
  if (typeof value === "string") return value.toWellFormed() as Value;
  if (typeof value !== "object" || value === null) return value;
  let result = value;
  for (const key in value) {
    const mended = wellFormed(value[key]);
    if (mended === value[key]) continue;
    if (result === value) result = (Array.isArray(value) ? [...value] : { ...value }) as typeof value;
    result[key] = mended;
  }
  return result;
}
