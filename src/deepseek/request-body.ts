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

/** Every request repeats the whole history, so each message is encoded only once. */
const encoded = { plain: new WeakMap<Message, Buffer>(), vllm: new WeakMap<Message, Buffer>() };

function encode(message: Message, dialect: ApiDialect): Buffer {
  const known = dialect === "vllm" ? encoded.vllm : encoded.plain;
  const bytes = known.get(message) ?? Buffer.from(JSON.stringify(dialect === "vllm" ? forVllm(message) : message));
  known.set(message, bytes);
  return bytes;
}

/** vLLM renamed the field, and some of its versions drop the old name in silence. */
function forVllm(message: Message): object {
  return message.role === "assistant" ? { ...message, reasoning: message.reasoning_content } : message;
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
    case "deepseek":
    case "relay":
      return { thinking: { type: thinking ? "enabled" : "disabled" }, reasoning_effort: level };
  }
}

/** The messages come last, so that a request's bytes begin with its parent's. */
export function requestBody(request: CompletionRequest, { dialect, model }: ModelRoute): Uint8Array {
  const { choice, messages, tools, stream, json, maxTokens } = request;
  const start = JSON.stringify({
    model,
    ...thinkingFields(choice, dialect),
    stream,
    stream_options: stream ? { include_usage: true } : undefined,
    max_tokens: maxTokens,
    response_format: json ? { type: "json_object" } : undefined,
    tools: tools?.length ? tools : undefined,
    messages: [],
  });
  const list = messages.flatMap((message) => [COMMA, encode(message, dialect)]).slice(1);
  return Buffer.concat([Buffer.from(start.slice(0, -END.length)), ...list, END]);
}
