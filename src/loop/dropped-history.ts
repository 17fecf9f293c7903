import { estimateTokens } from "../deepseek/tokens";
import { factKey } from "../log/chat-log";
import type { CallBody } from "../log/records";
import type { LoopFacts } from "./events";
import { recordFact, type Turn } from "./turn";

/**
 * Ollama fits a long chat into its window by leaving out the oldest messages, with no error. Its count then stops
 * growing, which is the only sign. Call this before the bill is logged.
 */
export function noticeDroppedHistory(turn: Turn, { gateway, estimated, lineage, usage }: CallBody): void {
  const { log, history, client } = turn;
  if (!gateway || estimated || lineage.kind !== "extends") return;
  const parent = log.path.findLast(
    (record): record is typeof record & CallBody => "history" in record && !!record.history,
  );
  const before = parent?.history?.count ?? Infinity;
  if (parent?.estimated || history.entries.length <= before) return;
  const messages = history.entries.map(({ message }) => message);
  // A template may rightly leave out the thinking that came before the latest user message.
  const isAskedAnew = messages.slice(before).some(({ role }) => role === "user");
  const asked = messages.slice(0, before).findLastIndex(({ role }) => role === "user");
  const thinking = messages
    .slice(asked + 1, before)
    .map((one) => (one.role === "assistant" ? one.reasoning_content : ""));
  const tokens = usage.hit + usage.miss;
  if (tokens + (isAskedAnew ? 2 * estimateTokens(thinking.join("")) : 0) > lineage.sent) return;
  const { host } = client.endpoint;
  if (log.fact(factKey<LoopFacts["historyDropped"]>("historyDropped"))?.host === host) return;
  recordFact(turn, "historyDropped", { host, tokens: lineage.sent });
}
