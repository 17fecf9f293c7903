import { stringifyExact } from "../support/long-numbers";
import type { ApiDialect, ModelRoute } from "./endpoint";
import type { Message, ModelChoice, ToolSpec } from "./wire";

export interface CompletionRequest {
  choice: ModelChoice;
  /** A message must not change once it has been sent. */
  messages: readonly Message[];
  tools?: readonly ToolSpec[];
  stream: boolean;
  json?: boolean;
  maxTokens?: number;
}

const COMMA = Buffer.from(",");
const END = Buffer.from("]}");

/** What a request can do without. `max` is that effort, for which `high` then stands. */
const OPTIONAL = [
  "max",
  "thinking",
  "enable_thinking",
  "chat_template_kwargs",
  "reasoning",
  "reasoning_effort",
  "reasoning_content",
  "stream_options",
  "response_format",
] as const;
export type OptionalField = (typeof OPTIONAL)[number];

/** Every request repeats the whole history, so each message is encoded only once for each way to name its reasoning. */
const encoded = new Map<string, WeakMap<Message, Buffer>>();

function encodeAll(messages: readonly Message[], names: readonly string[]): Buffer[] {
  const known = encoded.get(names.join()) ?? new WeakMap<Message, Buffer>();
  encoded.set(names.join(), known);
  return messages.flatMap((message) => {
    const bytes = known.get(message) ?? Buffer.from(JSON.stringify(withReasoningAs(names, message)));
    known.set(message, bytes);
    return [COMMA, bytes];
  });
}

function withReasoningAs(names: readonly string[], message: Message): object {
  if (message.role !== "assistant") return message;
  const named = Object.fromEntries(names.map((name) => [name, message.reasoning_content]));
  return { ...message, reasoning_content: undefined, ...named };
}

/** Ollama and some versions of vLLM drop DeepSeek's name for it in silence. */
function reasoningNames(dialect: ApiDialect): OptionalField[] {
  return dialect === "vllm" || dialect === "ollama" ? ["reasoning_content", "reasoning"] : ["reasoning_content"];
}

/** Each server has its own switch for thinking, and ignores the others'. */
function thinkingFields({ thinking, effort }: ModelChoice, dialect: ApiDialect): object {
  const level = thinking ? effort : undefined;
  switch (dialect) {
    case "openrouter":
      return { reasoning: thinking ? { effort } : { enabled: false } };
    case "siliconflow":
      return { enable_thinking: thinking, reasoning_effort: level === "low" ? "high" : level };
    case "vllm":
      // Not at the top level, where some versions refuse "max".
      return { chat_template_kwargs: { thinking, reasoning_effort: level } };
    case "ollama":
      return { reasoning_effort: level ?? "none" };
    case "relay":
      return { thinking: { type: thinking ? "enabled" : "disabled" }, reasoning_effort: level ?? "none" };
    case "deepseek":
      return { thinking: { type: thinking ? "enabled" : "disabled" }, reasoning_effort: level };
  }
}

/** The messages come last, so that a request's bytes begin with its parent's. */
export function requestBody(
  request: CompletionRequest,
  { dialect, model }: ModelRoute,
  refused: readonly OptionalField[] = [],
): Uint8Array {
  const { choice, messages, tools, stream, json, maxTokens } = request;
  const effort = choice.effort === "max" && refused.includes("max") ? "high" : choice.effort;
  const start = stringifyExact({
    model,
    ...thinkingFields({ ...choice, effort }, dialect),
    stream,
    stream_options: stream ? { include_usage: true } : undefined,
    max_tokens: maxTokens,
    response_format: json ? { type: "json_object" } : undefined,
    tools: tools?.length ? tools : undefined,
    ...Object.fromEntries(refused.map((field) => [field, undefined])),
    messages: [],
  });
  const names = reasoningNames(dialect).filter((name) => !refused.includes(name));
  return Buffer.concat([Buffer.from(start.slice(0, -END.length)), ...encodeAll(messages, names).slice(1), END]);
}

/** The field that a refusal blames, of those that the request still has and can do without. */
export function blamedField(
  said: string,
  request: CompletionRequest,
  route: ModelRoute,
  refused: readonly OptionalField[],
): OptionalField | undefined {
  if (/must be passed back|missing|required/i.test(said)) return undefined;
  const size = (left: readonly OptionalField[]): number => requestBody(request, route, left).length;
  const named = OPTIONAL.filter((field) => new RegExp(field === "max" ? "['\"`]max\\b" : `\\b${field}\\b`).test(said));
  // Ollama says that the model "does not support thinking", whichever field asked for it.
  if (named.includes("thinking")) named.push("reasoning_effort");
  return named.find((field) => size([...refused, field]) !== size(refused));
}
