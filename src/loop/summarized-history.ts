// What the model is sent after a summary: the summary, the user's own words, what the guards say must last, and then
// the latest entries as they were.
import { estimateMessage, estimateTokens } from "../deepseek/tokens";
import { messageText } from "../deepseek/wire";
import type { ChatLog } from "../log/chat-log";
import type { HistoryEntry } from "../log/history";
import type { LogRecord, RecordOf } from "../log/records";
import { capText } from "../tools/output-cap";
import { noteText, type Turn } from "./turn";

/** A message that is cut shorter than this says too little to be worth its place. */
const SHORTEST_QUOTE = 400;

/** How much of the history outlasts a summary word for word. */
export interface KeptHistory {
  /** The index of the first entry that stays. */
  from: number;
  /** Room for the user's earlier messages, in tokens. */
  words: number;
}

export function tokensIn(entries: readonly HistoryEntry[]): number {
  return entries.reduce((sum, { message }) => sum + estimateMessage(message), 0);
}

/** The places from which the rest fits `budget`, latest first. A reply's calls are never parted from their results. */
function startsWithin(entries: readonly HistoryEntry[], budget: number): number[] {
  const starts: number[] = [];
  for (let index = entries.length - 1, tokens = 0; index > 0; index--) {
    const { message } = entries[index] as HistoryEntry;
    tokens += estimateMessage(message);
    if (tokens > budget) break;
    if (message.role !== "tool") starts.push(index);
  }
  return starts;
}

/** Where the latest step begins, if it fits. */
export function latestStep(entries: readonly HistoryEntry[], budget: number): number {
  const starts = startsWithin(entries, budget);
  return starts.find((index) => entries[index]?.message.role === "assistant") ?? starts.at(-1) ?? entries.length;
}

/** Where the latest whole turns that fit begin, or else the latest steps of the last one. */
export function recentTurns(log: ChatLog, entries: readonly HistoryEntry[], budget: number): number {
  const typed = new Set(log.path.filter(isTyped).map(({ id }) => id));
  const starts = startsWithin(entries, budget);
  return starts.findLast((index) => typed.has(entries[index]?.id ?? "")) ?? starts.at(-1) ?? entries.length;
}

function isTyped(record: LogRecord): record is RecordOf<"user"> {
  return record.type === "user" && record.typed !== undefined;
}

/** The path as repairs left it: what was dropped because the API refused it must never be sent again. */
export function repairedPath({ path }: ChatLog): LogRecord[] {
  const repairs = path.flatMap((record) => (record.type === "break" && record.reason === "repair" ? record : []));
  const texts = new Map(repairs.flatMap(({ replace }) => Object.entries(replace ?? {})));
  return path.map((record) => {
    const content = texts.get(record.id);
    if (content === undefined || !("message" in record)) return record;
    const repaired = { ...record, message: { ...record.message, content } } as LogRecord;
    // A message that lost only its images keeps its words.
    return isTyped(repaired) && !content.includes(repaired.typed ?? "") ? { ...repaired, typed: "" } : repaired;
  });
}

/** Fits messages into `budget` tokens. The longest are cut first; then those in the middle of the chat go. */
export function quoteWithin(said: readonly string[], budget: number): string[] {
  const fits = (texts: readonly string[]): boolean => estimateTokens(texts.join("")) <= budget;
  const cutTo = (limit: number): string[] => said.map((text) => capText(text, { limit, keepEnd: true }));
  let limit = said.reduce((longest, text) => Math.max(longest, text.length), 0);
  while (limit > SHORTEST_QUOTE && !fits(cutTo(limit))) limit = Math.max(SHORTEST_QUOTE, Math.floor(limit * 0.8));
  const quotes = cutTo(limit);
  if (fits(quotes) || quotes.length <= 2) return quotes;
  const [first = "", ...rest] = quotes;
  let room = budget - estimateTokens(first);
  const lastGone = rest.findLastIndex((text) => (room -= estimateTokens(text)) < 0);
  const gone = Math.min(lastGone + 1, rest.length - 1);
  return gone === 0 ? quotes : [first, `[${gone} messages left out]`, ...rest.slice(gone)];
}

export function replaceHistory(turn: Turn, summary: string, { from, words }: KeptHistory): void {
  const { log, history } = turn;
  const kept = history.entries.slice(from);
  const keptIds = new Set(kept.map(({ id }) => id));
  const typed = repairedPath(log).filter(isTyped);
  const earlier = typed.filter(({ id }) => !keptIds.has(id));
  // The task in hand goes with its context.
  const task = earlier.at(-1) === typed.at(-1) ? earlier.pop() : undefined;
  const said = earlier.flatMap(({ typed: text }) => text || []);
  const sections = [
    `The earlier history, in summary:\n${summary}`,
    said.length > 0 && `The user's earlier messages, oldest first:\n${quoteWithin(said, words).join("\n---\n")}`,
    task && `The user's latest message:\n${quoteWithin([messageText(task.message)], words).join("")}`,
    Array.isArray(task?.message.content) && "Its images are no longer shown. If you need them, ask for them again.",
    turn.guards.recap?.(),
  ];
  const text = noteText(sections.filter(Boolean).join("\n\n"));
  log.append({
    type: "break",
    reason: "compaction",
    tokens: tokensIn(kept) + estimateTokens(text),
    summary: { text, keepFrom: kept[0]?.id },
  });
}
