import type { Endpoint } from "../deepseek/endpoint";
import { DeepSeekError } from "../deepseek/errors";
import { CONTEXT_WINDOW, outputReserve } from "../deepseek/models";
import { estimateMessage, estimateTokens } from "../deepseek/tokens";
import { messageText, type UserMessage } from "../deepseek/wire";
import { factKey, type ChatLog, type FactKey } from "../log/chat-log";
import type { History } from "../log/history";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { capText } from "../tools/output-cap";
import { extendChat } from "./billed-call";
import { RepeatedThought, takeSample } from "./sample";
import { latestStep, replaceHistory, tokensIn, type KeptHistory } from "./summarized-history";
import { noteText, permitRequest, recordFact, type Turn } from "./turn";

export const DEFAULT_RESULT_TOKENS = 4000;
/** The model's reasoning counts against it too. */
const SUMMARY_TOKENS = 65_536;
const SUMMARY_ATTEMPTS = 3;
const MOST_OWN_WORDS = 16_000;
/** Compacting costs a cache miss, so it must leave room for many steps. */
const FULL_AT = 0.97;
const ROOMY_AT = 0.8;

const INSTRUCTION: UserMessage = {
  role: "user",
  content: noteText(
    "The history is about to be replaced by your summary. Call no tool. Write down the user's task and constraints, " +
      "the user's corrections and answers, the decisions made, what was tried and failed, the files and commands that " +
      "matter, what is done and what is left.",
  ),
};

export interface ShrinkPlan {
  replace: Record<string, string>;
  savedTokens: number;
  /** What must be cached again: all from the first changed result on. */
  freshTokens: number;
}

/** A window that was learnt holds for one model at one server. DeepSeek's own models share theirs. */
function windowFact({ official, host }: Endpoint, { choice }: History): FactKey<number> {
  return factKey(official ? "contextWindow" : `contextWindow ${host} ${choice?.model}`);
}

/** DeepSeek's window, or the one that an overflow error named. */
export function contextWindow({ log, history }: Pick<Turn, "log" | "history">, endpoint: Endpoint): number {
  return log.fact(windowFact(endpoint, history)) ?? CONTEXT_WINDOW;
}

/** What cutting each tool result down to `maxTokens` would do. The whole results stay readable. */
export function planShrinking(log: ChatLog, history: History, maxTokens: number): ShrinkPlan {
  const plan: ShrinkPlan = { replace: {}, savedTokens: 0, freshTokens: 0 };
  for (const { id, message } of history.entries) {
    let tokens = estimateMessage(message);
    if (message.role === "tool" && tokens > maxTokens * 1.1 + 100) {
      const limit = Math.floor((message.content.length * maxTokens) / tokens);
      const content = capText(message.content, { limit, keepEnd: true, blob: log.blobs.put(message.content) });
      plan.replace[id] = content;
      plan.savedTokens += tokens - estimateTokens(content);
      tokens = estimateTokens(content);
    }
    if (plan.savedTokens > 0) plan.freshTokens += tokens;
  }
  return plan;
}

export function shrink(log: ChatLog, { replace, freshTokens }: ShrinkPlan): void {
  log.append({ type: "break", reason: "compaction", tokens: freshTokens, replace });
}

/** The most that a prompt may hold. In a small window the reply gets a quarter, by an explicit `max_tokens`. */
export function promptRoom(turn: Turn): { room: number; maxTokens?: number } {
  const { history, client } = turn;
  const window = contextWindow(turn, client.endpoint);
  const reserve = history.choice ? outputReserve(history.choice) : 0;
  if (reserve <= window / 2) return { room: window - reserve };
  const maxTokens = Math.floor(window / 4);
  return { room: window - maxTokens, maxTokens };
}

export async function makeRoom(turn: Turn): Promise<void> {
  const { room } = promptRoom(turn);
  if (turn.history.tokens() > room * FULL_AT) await compact(turn, room);
}

/** A limit on a request's bytes is met by leaving out images, which a summary's request would only carry again. */
export function droppedImagesFor({ guards }: Turn, error: unknown): boolean {
  const { status, window } = error instanceof DeepSeekError ? error.details : {};
  return status === 413 && window === undefined && guards.lighten?.() === true;
}

export async function recoverFromOverflow(turn: Turn, error: DeepSeekError): Promise<void> {
  const { window } = error.details;
  if (window === undefined || window === contextWindow(turn, turn.client.endpoint)) {
    // All that is known of the real room is that this prompt did not fit it.
    return compact(turn, Math.min(promptRoom(turn).room, turn.history.tokens()));
  }
  turn.log.setFact(windowFact(turn.client.endpoint, turn.history), window);
  await makeRoom(turn);
}

async function compact(turn: Turn, room: number): Promise<void> {
  const { log, history } = turn;
  const plan = planShrinking(log, history, DEFAULT_RESULT_TOKENS);
  const left = history.tokens() * (1 - plan.savedTokens / (history.prefixTokens() + tokensIn(history.entries)));
  if (plan.savedTokens > 0 && left <= room * ROOMY_AT) shrink(log, plan);
  else await summarizeOrCut(turn, room);
}

/** Throws, and leaves the history as it is, where no summary can be had. By default only the latest step stays. */
export async function summarize(turn: Turn, kept: KeptHistory = leastKept(turn, promptRoom(turn).room)): Promise<void> {
  const answer = await askForSummary(turn);
  if ("cause" in answer)
    throw new Failure("no-summary", t("No summary could be had, so the history is unchanged: {0}", answer.cause));
  replaceHistory(turn, answer.summary, kept);
}

/** A full window leaves no choice: without a summary the chat goes on from excerpts, and both sides are told. */
async function summarizeOrCut(turn: Turn, room: number): Promise<void> {
  const answer = await askForSummary(turn);
  const kept = leastKept(turn, room);
  if ("summary" in answer) return replaceHistory(turn, answer.summary, kept);
  recordFact(turn, "summaryFailed", answer);
  const text = `(No summary could be made. These are excerpts, without any tool result.)\n${excerpts(turn, room)}`;
  replaceHistory(turn, text, kept);
}

function leastKept({ history }: Turn, room: number): KeptHistory {
  return { from: latestStep(history.entries, room / 5), words: Math.min(MOST_OWN_WORDS, room / 10) };
}

async function askForSummary(turn: Turn): Promise<{ summary: string } | { cause: string }> {
  const tooLong = { cause: t("the history is too long for the model to read") };
  let cause = "";
  for (let attempt = 0; attempt < SUMMARY_ATTEMPTS; attempt++) {
    await permitRequest(turn);
    turn.emit({ kind: "phase", phase: "summary" });
    const call = extendChat(turn, "summary", [INSTRUCTION]);
    const spare = contextWindow(turn, turn.client.endpoint) - call.promptTokens;
    if (spare < 512) return tooLong;
    call.request.maxTokens = Math.min(SUMMARY_TOKENS, Math.floor(spare / 2));
    try {
      const { message, reply, bill } = await takeSample(turn, call, false);
      turn.log.append(bill);
      // Text before a call only announces that call.
      const isWhole = !message.tool_calls && reply.finish !== "length" && reply.finish !== "content_filter";
      if (isWhole && message.content.trim()) return { summary: message.content.trim() };
      cause = t("the model's answer was empty or unfinished {0} times", SUMMARY_ATTEMPTS);
    } catch (error) {
      turn.signal.throwIfAborted();
      if (droppedImagesFor(turn, error)) return askForSummary(turn);
      if (error instanceof DeepSeekError && error.kind === "overflow") return tooLong;
      if (!(error instanceof RepeatedThought)) throw error;
      cause = error.message;
    }
  }
  return { cause };
}

/** The first and last things that were said. */
function excerpts(turn: Turn, room: number): string {
  const said = turn.history.entries
    .filter(({ message }) => message.role !== "tool" && message.content.length > 0)
    .map(({ message }) => `${message.role}: ${capText(messageText(message), { limit: 2000 })}`);
  return capText(said.join("\n"), { limit: Math.min(40_000, Math.floor(room / 2)), keepEnd: true });
}
