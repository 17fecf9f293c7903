import type { IncomingHttpHeaders } from "node:http";
import type { CacheOptions } from "./cache";
import type { GatewayName } from "./gateways";
import type { Hold } from "./hold";
import type { PricePeriod } from "./prices";

export interface WireCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export type WirePart = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

export interface WireMessage {
  role: string;
  content?: string | WirePart[] | null;
  reasoning_content?: string | null;
  tool_calls?: WireCall[];
  tool_call_id?: string;
}

export interface WireTool {
  type: "function";
  function: { name: string; description?: string; parameters?: Record<string, unknown>; strict?: boolean };
}

export interface Body {
  model: string;
  messages: WireMessage[];
  tools?: WireTool[];
  tool_choice?: string | { function: { name: string } };
  thinking?: { type: string };
  reasoning_effort?: string;
  response_format?: { type: string };
  max_tokens?: number;
  n?: number;
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  user_id?: string;
}

export interface WireUsage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  prompt_cache_hit_tokens: number;
  prompt_cache_miss_tokens: number;
  prompt_tokens_details: { cached_tokens: number };
  completion_tokens_details: { reasoning_tokens: number };
}

export interface ScriptedCall {
  name: string;
  /** A string is sent as it is, valid JSON or not. */
  args?: unknown;
  id?: string;
}

export type Finish = "stop" | "length" | "tool_calls" | "content_filter" | "insufficient_system_resource" | "aborted";

export type Fault =
  /** An HTTP status, with DeepSeek's error body. */
  | number
  /** 400 "Content Exists Risk". */
  | "moderation"
  /** The cache is emptied first; the reply itself is sound. */
  | "evict"
  /** 200, then an `error` object. */
  | "error"
  /** 200, then keep-alives for ever. */
  | "keep-alive"
  /** Silence for ever. */
  | "stall"
  /** The connection is destroyed. */
  | "reset"
  /** The response ends cleanly, without a finish reason, usage or [DONE]. */
  | "cut";

export interface Delivery {
  /** Characters in a delta. */
  chunkSize?: number;
  /** Bytes in a write, to split events and UTF-8 sequences on the wire. */
  writeSize?: number;
  /** The pause between deltas. */
  paceMs?: number;
}

export interface ScriptedReply extends Delivery {
  /** Dropped when the request turns thinking off. */
  reasoning?: string;
  text?: string;
  calls?: ScriptedCall[];
  finish?: Finish;
  fault?: Fault;
  /** Characters (reasoning, then text, then arguments) sent before the fault: none, or half for "cut". */
  faultAfter?: number;
  /** The Retry-After header of a status fault. */
  retryAfter?: number | string;
  /** Replaces the error message of a fault. */
  message?: string;
  /** Replaces the whole body of a status fault, or the event of an "error". A string is sent as it is. */
  errorBody?: unknown;
  /** Sends this in place of the usage; null sends none. */
  wireUsage?: object | null;
  /** Keep-alives sent before the reply. */
  keepAlives?: number;
  /** Sends all calls, whole, in one delta. */
  callsInOneChunk?: boolean;
  /** Ends as usual, but with no finish reason. */
  noFinishReason?: boolean;
  hold?: Hold;
  /** Bills these counts in place of the real ones. */
  usage?: { hit: number; miss: number; output: number };
}

export type Reply = string | ScriptedReply;
export type Script = (request: SimulatedRequest) => Reply | undefined | Promise<Reply | undefined>;

/** What the model wrote. */
export interface Output {
  reasoning: string;
  text: string;
  calls: WireCall[];
  finish: Finish;
}

export interface SimulatedRequest {
  index: number;
  /** As it reaches the model. In a gateway's mode, `raw` has it as it was sent. */
  body: Body;
  raw: string;
  headers: IncomingHttpHeaders;
  /** Zero when the connection ended before a status was sent. */
  status: number;
  /** The message of a refusal or of an injected error. */
  error?: string;
  /** True when the request broke the API's rules, as opposed to an injected fault. */
  invalid: boolean;
  fault?: Fault;
  output?: Output;
  /** Absent when nothing was billed. */
  usage?: WireUsage;
  costUsd: number;
  /** The index of the longest earlier request whose whole rendered prompt begins this one. */
  parent?: number;
  /** Whether this prompt begins with the whole prompt of the valid request before it. True for the first. */
  extendsPrevious: boolean;
  /** Whether the reasoning of the simulator's own earlier replies came back, where it is rendered. */
  reasoning: "intact" | "altered" | "missing";
  /** The text of the last message. */
  lastText: string;
  /** The client hung up before the reply ended. */
  aborted: boolean;
  /** Settles when the response is over, either way. */
  closed: Promise<void>;
}

export interface ScriptedSearch {
  hits?: { url: string; title: string; date?: string; snippet?: string; summary?: string }[];
  /** An HTTP status, or 200 with no list of results. */
  fault?: number | "no-list";
  message?: string;
  hold?: Hold;
}

export interface SimulatedSearch {
  raw: string;
  headers: IncomingHttpHeaders;
  /** The query. */
  text: string;
  /** The rule that it broke. */
  invalid?: string;
  costUsd: number;
}

export interface SimulatorOptions extends Delivery {
  /** Speaks as this gateway, which has neither DeepSeek's search nor its balance. */
  gateway?: GatewayName;
  /** Fields that a strict gateway answers with 400, wherever they stand. */
  refusedFields?: string[];
  /** Answers when the queue is empty. */
  script?: Script;
  apiKey?: string;
  /** The clock for prices and for the cache. */
  now?: () => Date | number;
  cache?: Partial<CacheOptions>;
  prices?: PricePeriod[];
  contextWindow?: number;
  /** A gateway's web server may take less than DeepSeek's 48 MiB. */
  maxBodyBytes?: number;
  /** More model ids to accept and list. They are rendered as flash, and have no price. */
  extraModels?: string[];
  /** Every request whose JSON matches is refused by moderation. */
  moderate?: RegExp;
  /** At zero, completions get 402. */
  balance?: { currency: "USD" | "CNY"; total: number };
  /** Called with each completion request once its response is over. */
  onRequest?: (request: SimulatedRequest) => void;
}
