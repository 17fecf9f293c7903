/**
 * Servers that sell DeepSeek's models in a wire format of their own. Each reads only its own switch for thinking, as
 * the real one does, and turns the request into DeepSeek's. The sources are listed in test/README.md.
 */
import { Refusal } from "./refusal";
import type { Body, WireMessage, WireUsage } from "./types";

export type GatewayName = "openrouter" | "siliconflow" | "vllm" | "ollama" | "relay";

/** The fields that gateways add to a request. */
interface Asked extends Body {
  reasoning?: { effort?: string; enabled?: boolean };
  enable_thinking?: boolean;
  chat_template_kwargs?: { thinking?: boolean; enable_thinking?: boolean; reasoning_effort?: string };
  messages: (WireMessage & { reasoning?: string })[];
}

export interface Gateway {
  /** What its base URL ends in. Nothing is served outside it. */
  path: string;
  /** Its id for the model. */
  model: string;
  /** Its answer to GET /models, if it has one. */
  listing?: object[];
  /** "none" turns thinking off. */
  effort(body: Asked): string;
  /** The field that holds reasoning in a reply, and those that it reads in a request. */
  writes: "reasoning" | "reasoning_content";
  reads: ("reasoning" | "reasoning_content")[];
  /** A stream has usage only with `include_usage`. */
  usageOnRequest: boolean;
  usage(usage: WireUsage): object;
  unknownModel(id: string): Refusal;
  /** Without it, the oldest messages are dropped until the rest fit, and nobody is told. */
  overflow?(prompt: number, window: number): Refusal;
  /** Each call comes whole, in a delta of its own, and all at index 0. */
  wholeCalls?: boolean;
  error(refusal: Refusal): { status: number; body: unknown };
}

function oneOf(value: string | undefined, allowed: string[], field: string): string | undefined {
  if (value === undefined || allowed.includes(value)) return value;
  throw new Refusal(400, `${field}: expected one of ${allowed.join(", ")}`);
}

function counts({ prompt_tokens, completion_tokens, total_tokens }: WireUsage) {
  return { prompt_tokens, completion_tokens, total_tokens };
}

/** Dollars for a token, in or out. It is nobody's real price, and so cannot be mistaken for DeepSeek's. */
export const OPENROUTER_RATE = 2e-6;

const openrouter: Gateway = {
  path: "/api/v1",
  model: "deepseek/deepseek-v4-flash",
  listing: [{ id: "deepseek/deepseek-v4-flash" }, { id: "other-maker/other-model" }],
  effort({ reasoning }) {
    const efforts = ["max", "xhigh", "high", "medium", "low", "minimal", "none"];
    return reasoning?.enabled === false ? "none" : (oneOf(reasoning?.effort, efforts, "reasoning.effort") ?? "high");
  },
  writes: "reasoning",
  reads: ["reasoning", "reasoning_content"],
  usageOnRequest: false,
  usage: (usage) => ({
    ...counts(usage),
    prompt_tokens_details: usage.prompt_tokens_details,
    completion_tokens_details: usage.completion_tokens_details,
    cost: usage.total_tokens * OPENROUTER_RATE,
    is_byok: false,
  }),
  unknownModel: (id) => new Refusal(400, `${id} is not a valid model ID`),
  overflow: (prompt, window) =>
    new Refusal(
      400,
      `This endpoint's maximum context length is ${window} tokens. However, you requested about ${prompt} tokens.`,
    ),
  error: ({ status, message }) => ({ status, body: { error: { code: status, message } } }),
};

const siliconflow: Gateway = {
  path: "/v1",
  model: "deepseek-ai/DeepSeek-V4-Flash",
  listing: [{ id: "deepseek-ai/DeepSeek-V4-Flash", object: "model", owned_by: "" }],
  effort: (body) =>
    body.enable_thinking === false
      ? "none"
      : (oneOf(body.reasoning_effort, ["high", "max"], "reasoning_effort") ?? "high"),
  writes: "reasoning_content",
  reads: ["reasoning_content"],
  usageOnRequest: false,
  usage: (usage) => usage,
  unknownModel: () => new Refusal(400, "Model does not exist. Please check it carefully."),
  overflow: (prompt, window) =>
    new Refusal(400, `number of input tokens (${prompt}) has exceeded max_prompt_tokens (${window}) limit.`),
  error({ status, message }) {
    if (status === 401) return { status, body: "Invalid token" };
    if (status !== 402) return { status, body: { code: 20015, message, data: null } };
    return { status: 403, body: { code: 30001, message: "Sorry, your account balance is insufficient", data: null } };
  },
};

/** As started without --enable-prompt-tokens-details, in a version that is strict about `reasoning_effort`. */
const vllm: Gateway = {
  path: "/v1",
  model: "deepseek-v4-flash",
  listing: [{ id: "deepseek-v4-flash", object: "model", owned_by: "vllm" }],
  effort({ chat_template_kwargs: template, reasoning_effort: asked }) {
    const effort = oneOf(asked, ["low", "medium", "high"], "reasoning_effort") ?? template?.reasoning_effort;
    if (!template?.thinking && !template?.enable_thinking) return "none";
    return effort === "max" ? "max" : "high";
  },
  writes: "reasoning",
  reads: ["reasoning"],
  usageOnRequest: true,
  usage: (usage) => ({ ...counts(usage), prompt_tokens_details: null }),
  unknownModel: (id) => new Refusal(404, `The model \`${id}\` does not exist.`),
  overflow: (prompt, window) =>
    new Refusal(
      400,
      `This model's maximum context length is ${window} tokens. However, your request has ${prompt} input tokens.`,
    ),
  error: ({ status, message }) => ({
    status,
    body: { error: status === 401 ? "Unauthorized" : { message, type: "BadRequestError", param: null, code: status } },
  }),
};

/** Its listing, errors and fields follow `openai/openai.go`. */
const ollama: Gateway = {
  path: "/v1",
  model: "deepseek-v4-flash:latest",
  listing: [{ id: "deepseek-v4-flash:latest", object: "model", owned_by: "library" }],
  effort({ reasoning_effort: effort = "high" }) {
    if (["high", "medium", "low", "max", "none"].includes(effort)) return effort;
    throw new Refusal(400, `invalid reasoning value: '${effort}' (must be "high", "medium", "low", "max", or "none")`);
  },
  writes: "reasoning",
  reads: ["reasoning"],
  usageOnRequest: true,
  wholeCalls: true,
  usage: counts,
  unknownModel: (id) => new Refusal(404, `model '${id}' not found`),
  error: ({ status, message }) => ({
    status,
    body: { error: { message, type: "api_error", param: null, code: null } },
  }),
};

/** The least that a reseller may offer: DeepSeek's request, a retired id, no list of models and bare counts. */
const relay: Gateway = {
  path: "/v1",
  model: "deepseek-chat",
  effort: (body) => (body.thinking?.type === "disabled" ? "none" : (body.reasoning_effort ?? "high")),
  writes: "reasoning_content",
  reads: ["reasoning_content"],
  usageOnRequest: true,
  usage: counts,
  unknownModel: (id) => new Refusal(404, `model_not_found: ${id}`),
  overflow: () => new Refusal(400, "Input token exceed the limit"),
  error: ({ status, message }) => ({ status, body: { object: "error", message, code: status } }),
};

export const GATEWAYS: Record<GatewayName, Gateway> = { openrouter, siliconflow, vllm, ollama, relay };

/** The request that reaches the model behind a gateway. */
export function throughGateway(gateway: Gateway, body: Asked, model: string): Body {
  if (body?.model !== gateway.model) throw gateway.unknownModel(body?.model);
  const messages = body.messages.map((message) => {
    if (message.role !== "assistant") return message;
    const returned = gateway.reads.map((field) => message[field]).find((text) => text != null);
    return { ...message, reasoning_content: returned };
  });
  return { ...body, model, messages, thinking: undefined, reasoning_effort: gateway.effort(body) };
}
