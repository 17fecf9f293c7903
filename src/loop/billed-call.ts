import { chargeFor, SEARCH_CHARGE } from "../cost/prices";
import type { AttemptOptions } from "../deepseek/client";
import type { CompletionRequest } from "../deepseek/request-body";
import type { ModelRoute } from "../deepseek/endpoint";
import { DeepSeekError } from "../deepseek/errors";
import { CHEAPEST } from "../deepseek/models";
import { emptyReply, type Delta, type Reply } from "../deepseek/reply";
import { withRetry } from "../deepseek/retry";
import { SEARCH_SERVICE, type SearchHit } from "../deepseek/search";
import { CACHE_BLOCK, estimateMessage, estimateTokens } from "../deepseek/tokens";
import type { ContentPart, HistoryMessage, Message, Usage } from "../deepseek/wire";
import { factKey } from "../log/chat-log";
import { hashPrefix, wellFormed } from "../log/history";
import { maskedContent } from "../log/masking";
import type { CallBody, CallPurpose, Lineage } from "../log/records";
import type { ToolContext } from "../tools/tool";
import type { LoopFacts } from "./events";
import { recordFact, type Turn } from "./turn";

export interface PreparedCall {
  purpose: CallPurpose;
  request: CompletionRequest;
  prefixHash: string;
  lineage: Lineage;
  promptTokens: number;
}

export interface BilledReply {
  reply: Reply;
  /** For the caller to append, since only it knows whether the next request will build on this one. */
  bill: CallBody;
}

export interface CallWatcher {
  /** Ends this call alone. */
  signal?: AbortSignal;
  onDelta?(delta: Delta): void;
  onDiscard?(): void;
}

/** What the loop gives a tool, so that one that calls the API uses the turn's client, budgets and log. */
export interface TurnContext extends ToolContext {
  turn?: Turn;
}

/** What is sent without being logged passes the log's mask here. */
function unlogged<Each extends Message>({ log }: Turn, messages: readonly Each[]): Each[] {
  return messages.map((each) => ({ ...each, content: maskedContent(each.content, log.mask) }));
}

/** A request that extends the chat: same model, effort, thinking and tools, so that its prefix is cached. */
export function extendChat(turn: Turn, purpose: CallPurpose, extra: readonly HistoryMessage[] = []): PreparedCall {
  const { history } = turn;
  if (!history.prefix || !history.choice) throw new Error("A request needs a prefix in the log.");
  const stream = turn.options.stream && purpose !== "guided";
  const messages = history.messages(unlogged(turn, extra));
  return {
    purpose,
    request: { choice: history.choice, tools: history.prefix.tools, messages, stream },
    prefixHash: history.prefixHash,
    lineage: history.lineage(),
    promptTokens: extra.reduce((sum, message) => sum + estimateMessage(message), history.tokens()),
  };
}

/** A request that shares nothing with the chat, on the cheapest model. At a gateway `send` takes the chat's instead. */
export function standAlone(
  purpose: CallPurpose,
  system: string,
  prompt: string | ContentPart[],
  json = false,
): PreparedCall {
  const messages = wellFormed<Message[]>([
    { role: "system", content: system },
    { role: "user", content: prompt },
  ]);
  return {
    purpose,
    request: { choice: CHEAPEST, messages, stream: false, json, maxTokens: 2048 },
    prefixHash: hashPrefix(system, []),
    lineage: { kind: "standalone" },
    promptTokens: messages.reduce((sum, message) => sum + estimateMessage(message), 0),
  };
}

/** Sends a request, with retries. An attempt that failed after DeepSeek began to work is logged as an estimate. */
export function send(turn: Turn, call: PreparedCall, watcher: CallWatcher = {}): Promise<BilledReply> {
  const signal = watcher.signal ? AbortSignal.any([turn.signal, watcher.signal]) : turn.signal;
  const messages = call.lineage.kind === "standalone" ? unlogged(turn, call.request.messages) : call.request.messages;
  return withRetry(
    turn.client.retry,
    signal,
    (wait) => turn.emit({ kind: "retry", ...wait }),
    async () => {
      signal.throwIfAborted();
      const route = await routeOf(turn, call, signal);
      const request = { ...call.request, messages, choice: { ...call.request.choice, model: route.model } };
      const startedAt = Date.now();
      const reply = emptyReply();
      const onSlow = (): void => (request.stream ? turn.emit({ kind: "phase", phase: "slow" }) : undefined);
      try {
        await turn.client.complete(request, {
          signal,
          reply,
          onDelta: watcher.onDelta,
          onSlow,
          ...refusals(turn, route),
        });
        return { reply, bill: billFor(turn, call, route, reply, startedAt) };
      } catch (error) {
        watcher.onDiscard?.();
        const began = Boolean(reply.text || reply.reasoning || reply.calls.length > 0 || reply.usage);
        if (began || !(error instanceof DeepSeekError)) turn.log.append(billFor(turn, call, route, reply, startedAt));
        throw error;
      }
    },
  );
}

/** The log remembers which fields a server refuses for a model. */
function refusals(turn: Turn, { model }: ModelRoute): Pick<AttemptOptions, "leftOut" | "onLeftOut"> {
  const { host } = turn.client.endpoint;
  const known = turn.log.lastingFact(factKey<LoopFacts["fieldsLeftOut"]>("fieldsLeftOut"));
  return {
    leftOut: known?.host === host && known.model === model ? known.fields : [],
    onLeftOut: (fields) => recordFact(turn, "fieldsLeftOut", { host, model, fields }),
  };
}

/** The route of the model that the user chose, which is the only one that a gateway is known to serve. */
export function chatRoute({ client, history }: Turn, signal: AbortSignal): Promise<ModelRoute> {
  return client.route(client.sideModel ?? history.choice?.model ?? CHEAPEST.model, signal);
}

async function routeOf(turn: Turn, { request, lineage }: PreparedCall, signal: AbortSignal): Promise<ModelRoute> {
  const chats = lineage.kind === "standalone" ? await chatRoute(turn, signal) : undefined;
  return chats && chats.dialect !== "deepseek" ? chats : turn.client.route(request.choice.model, signal);
}

/** DeepSeek's own web search. It charges for each one that finds something, as one that was stopped may have. */
export function sendSearch(turn: Turn, query: string, count: number, signal: AbortSignal): Promise<SearchHit[]> {
  const attempt = async (): Promise<SearchHit[]> => {
    signal.throwIfAborted();
    const startedAt = Date.now();
    const bill = (estimated?: true): unknown =>
      turn.log.append({
        type: "call",
        purpose: "search",
        model: SEARCH_SERVICE,
        startedAt,
        ms: Date.now() - startedAt,
        usage: { hit: 0, miss: 0, output: 0, reasoning: 0 },
        estimated,
        charge: SEARCH_CHARGE,
        prefixHash: hashPrefix("", []),
        lineage: { kind: "standalone" },
      });
    const hits = await turn.client.search(query, count, signal).catch((error: unknown) => {
      if (signal.aborted) bill(true);
      throw error;
    });
    if (hits.length > 0) bill();
    return hits;
  };
  return withRetry(turn.client.retry, signal, (wait) => turn.emit({ kind: "retry", ...wait }), attempt);
}

function billFor(
  turn: Turn,
  call: PreparedCall,
  { dialect, model }: ModelRoute,
  reply: Reply,
  startedAt: number,
): CallBody {
  // DeepSeek's usage comes with its last chunk, in its own fields. Anything else shows a gateway at a proxy's address.
  const gateway = dialect !== "deepseek" || (reply.usage ? reply.foreign === true : reply.finish !== undefined);
  const usage = reply.usage ?? estimateUsage(call, reply, gateway);
  const priced = chargeFor(model, usage, startedAt, turn.options.prices, gateway);
  // OpenRouter's credits are dollars.
  const stated = dialect === "openrouter" && priced?.total.USD === undefined ? reply.cost : undefined;
  return {
    type: "call",
    purpose: call.purpose,
    model,
    startedAt,
    ms: Date.now() - startedAt,
    usage,
    estimated: reply.usage ? undefined : true,
    gateway: gateway || undefined,
    host: turn.client.endpoint.official ? undefined : turn.client.endpoint.host,
    charge:
      stated === undefined ? priced : { rates: {}, peak: false, ...priced, total: { ...priced?.total, USD: stated } },
    prefixHash: call.prefixHash,
    lineage: call.lineage,
  };
}

function estimateUsage({ lineage, promptTokens }: PreparedCall, reply: Reply, gateway: boolean): Usage {
  const reasoning = estimateTokens(reply.reasoning);
  const written = estimateTokens(reply.text + reply.calls.map((call) => call.function.arguments).join(""));
  const output = reasoning + written;
  if (gateway) return { hit: 0, miss: promptTokens, output, reasoning, cacheUnknown: true };
  const cached = lineage.kind === "extends" ? Math.min(promptTokens, lineage.sent + lineage.kept) : 0;
  const hit = cached - (cached % CACHE_BLOCK);
  return { hit, miss: promptTokens - hit, output, reasoning };
}
