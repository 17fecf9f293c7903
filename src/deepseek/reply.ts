import { amountIn } from "../support/json";
import { addPiece, type CallPiece } from "./call-pieces";
import type { ToolCall, Usage } from "./wire";

export interface Reply {
  text: string;
  reasoning: string;
  calls: ToolCall[];
  finish?: string;
  usage?: Usage;
  /** The usage lacks DeepSeek's own fields, so someone else served the call. */
  foreign?: boolean;
  /** What the server says that it charged, in a unit of its own. */
  cost?: number;
}

export type Delta =
  | { kind: "text"; text: string }
  | { kind: "reasoning"; text: string }
  | { kind: "call"; index: number; name: string; size: number };

interface WireUsage {
  prompt_tokens?: number | null;
  completion_tokens?: number | null;
  prompt_cache_hit_tokens?: number | null;
  prompt_tokens_details?: { cached_tokens?: number | null } | null;
  completion_tokens_details?: { reasoning_tokens?: number | null } | null;
  cost?: number | null;
  /** With the user's own key at the provider, `cost` is only the gateway's fee. */
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null } | null;
}

interface WirePiece {
  content?: string | null;
  reasoning_content?: string | null;
  /** OpenRouter's, vLLM's and Ollama's name for it. Some servers send both. */
  reasoning?: string | null;
  tool_calls?: CallPiece[] | null;
}

/** A streamed chunk, or a whole unstreamed response. */
export interface WireChunk {
  choices?: { delta?: WirePiece; message?: WirePiece; finish_reason?: string | null; error?: unknown }[];
  usage?: WireUsage | null;
  error?: unknown;
  /** An error that has no `error` key. */
  message?: string;
}

export function emptyReply(): Reply {
  return { text: "", reasoning: "", calls: [] };
}

/** Adds a chunk to `reply`, and reports what it brought. */
export function addChunk(reply: Reply, chunk: WireChunk, report: (delta: Delta) => void): void {
  const choice = chunk.choices?.[0];
  const piece = choice?.delta ?? choice?.message ?? {};
  const thought = piece.reasoning_content || piece.reasoning;
  if (choice?.finish_reason) reply.finish = choice.finish_reason;
  if (thought) {
    reply.reasoning += thought;
    report({ kind: "reasoning", text: thought });
  }
  if (chunk.usage) takeUsage(reply, chunk.usage);
  if (piece.content) {
    reply.text += piece.content;
    report({ kind: "text", text: piece.content });
  }
  for (const part of piece.tool_calls ?? []) {
    const call = addPiece(reply.calls, part);
    const index = reply.calls.lastIndexOf(call);
    report({ kind: "call", index, name: call.function.name, size: call.function.arguments.length });
  }
}

/** A figure that the server left out stays unknown: it is not taken for zero. */
function takeUsage(reply: Reply, usage: WireUsage): void {
  const [prompt, output] = [amountIn(usage.prompt_tokens), amountIn(usage.completion_tokens)];
  if (!prompt || output === undefined) return;
  const cached = amountIn(usage.prompt_cache_hit_tokens) ?? amountIn(usage.prompt_tokens_details?.cached_tokens);
  const reasoning = amountIn(usage.completion_tokens_details?.reasoning_tokens);
  const hit = Math.min(cached ?? 0, prompt);
  reply.usage = { hit, miss: prompt - hit, output, reasoning: Math.min(reasoning ?? 0, output) };
  if (cached === undefined) reply.usage.cacheUnknown = true;
  if (!reasoning && reply.reasoning) reply.usage.reasoningUnknown = true;
  reply.foreign = amountIn(usage.prompt_cache_hit_tokens) === undefined;
  const [fee, upstream] = [
    amountIn(usage.cost),
    usage.is_byok ? amountIn(usage.cost_details?.upstream_inference_cost) : 0,
  ];
  reply.cost = fee === undefined || upstream === undefined ? undefined : fee + upstream;
}
