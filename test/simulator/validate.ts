import type { Gateway } from "./gateways";
import { checkImageSizes } from "./images";
import { EFFORTS, isThinking, MAX_OUTPUT, servedModel } from "./models";
import { Refusal } from "./refusal";
import { textOf } from "./render";
import type { Body, WireMessage, WireTool } from "./types";

const ROLES = ["system", "user", "assistant", "tool"];
const IMAGE_URL = /^(https?:\/\/|data:image\/(jpeg|png|gif|webp);base64,)/;
const LONE_SURROGATE = /\p{Surrogate}/u;

function need(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Refusal(400, message);
}

function needShape(condition: unknown, detail: string): asserts condition {
  if (!condition) throw new Refusal(422, `Failed to deserialize the JSON body into the target type: ${detail}`);
}

function checkUnicode(value: unknown, where: string): void {
  if (typeof value === "string") {
    const lone = LONE_SURROGATE.exec(value)?.[0];
    if (!lone) return;
    const reason = lone >= "\udc00" ? "lone leading surrogate in hex escape" : "unexpected end of hex escape";
    throw new Refusal(400, `Failed to parse the request body as JSON: ${where}: ${reason}`);
  }
  if (!value || typeof value !== "object") return;
  for (const [key, inner] of Object.entries(value)) {
    checkUnicode(inner, Array.isArray(value) ? `${where}[${key}]` : where ? `${where}.${key}` : key);
  }
}

function checkMessage(message: WireMessage, where: string): void {
  needShape(ROLES.includes(message?.role), `${where}.role: unknown variant \`${message?.role}\``);
  const { role, content, tool_calls: calls } = message;
  if (Array.isArray(content)) {
    for (const part of content) {
      if (part?.type === "text" && typeof part.text === "string") continue;
      needShape(part?.type === "image_url", `${where}.content: unknown variant \`${part?.type}\``);
      need(role === "user" || role === "tool", `Image in ${role} message is not supported`);
      need(IMAGE_URL.test(part.image_url?.url), `${where}: unsupported image; use JPEG, PNG, GIF or WebP`);
    }
  } else {
    const optional = role === "assistant" && content == null;
    needShape(typeof content === "string" || optional, `${where}: content should be a string or a list`);
  }
  if (role === "tool") needShape(typeof message.tool_call_id === "string", `${where}: missing field \`tool_call_id\``);
  if (role !== "assistant") return;
  needShape(typeof (message.reasoning_content ?? "") === "string", `${where}.reasoning_content: expected a string`);
  needShape(Array.isArray(calls ?? []), `${where}.tool_calls: expected a sequence`);
  need(calls?.length !== 0, `Invalid '${where}.tool_calls': empty array. Expected an array with minimum length 1.`);
  need(content != null || calls, "Invalid assistant message: content or tool_calls must be set");
  for (const call of calls ?? []) {
    const strings = [call?.id, call?.function?.name, call?.function?.arguments];
    const sound = call?.type === "function" && strings.every((field) => typeof field === "string");
    needShape(sound, `${where}.tool_calls: a call needs id, type, function.name and function.arguments`);
  }
}

function checkPairing(messages: WireMessage[]): void {
  const unanswered =
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. (insufficient tool messages following tool_calls message)";
  const orphan = "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'";
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const message of messages) {
    if (message.role === "tool") {
      need(open.delete(message.tool_call_id!), orphan);
      continue;
    }
    need(open.size === 0, unanswered);
    for (const { id } of message.tool_calls ?? []) {
      need(!seen.has(id), `Duplicate value for 'tool_call_id' of ${id}`);
      seen.add(id);
      open.add(id);
    }
  }
  need(open.size === 0, unanswered);
}

function checkReasoning({ messages }: Body): void {
  const lastUser = messages.findLastIndex((message) => message.role === "user");
  for (const message of messages.slice(lastUser + 1)) {
    const waived = message.tool_calls?.some((call) => /^call_\d+_ET_/.test(call.id));
    need(
      message.role !== "assistant" || message.reasoning_content != null || waived,
      "The `reasoning_content` in the thinking mode must be passed back to the API.",
    );
  }
}

function isStrictSchema(schema: unknown): boolean {
  if (!schema || typeof schema !== "object") return true;
  const { type, properties = {}, required = [], additionalProperties, items } = schema as Record<string, never>;
  if (type !== "object") return isStrictSchema(items);
  const complete = Object.keys(properties).every((key) => (required as string[]).includes(key));
  return complete && additionalProperties === false && Object.values(properties).every(isStrictSchema);
}

function checkTools(tools: WireTool[], beta: boolean): void {
  needShape(Array.isArray(tools), "tools: expected a sequence");
  tools.forEach((tool, at) => {
    needShape(tool?.type === "function" && typeof tool.function?.name === "string", `tools[${at}]: not a function`);
    const { name, parameters } = tool.function;
    need(/^[a-zA-Z0-9_-]{1,128}$/.test(name), `Invalid 'tools[${at}].function.name': string does not match pattern.`);
    need(!parameters || parameters.type === "object", `Invalid schema for function '${name}': type must be "object"`);
  });
  need(new Set(tools.map((tool) => tool.function.name)).size === tools.length, "Tool names must be unique.");
  if (!beta || !tools.some((tool) => tool.function.strict)) return;
  for (const { function: tool } of tools) {
    need(tool.strict, "Either all functions or none must be strict");
    need(isStrictSchema(tool.parameters), `Invalid strict schema for function '${tool.name}'`);
  }
}

function checkOptions(body: Body): void {
  const { thinking, reasoning_effort: effort, tool_choice: choice, max_tokens: limit } = body;
  needShape(!thinking || ["enabled", "disabled"].includes(thinking.type), "thinking.type: unknown variant");
  needShape(effort == null || EFFORTS.has(effort), `reasoning_effort: unknown variant \`${effort}\``);
  need((body.n ?? 1) === 1, "Invalid n value (currently only n = 1 is supported)");
  need(body.stream || !body.stream_options, "stream_options should be set along with stream = true");
  need(
    limit == null || (Number.isInteger(limit) && limit >= 1 && limit <= MAX_OUTPUT),
    `Invalid max_tokens value, the valid range of max_tokens is [1, ${MAX_OUTPUT}]`,
  );
  const forced = choice != null && choice !== "auto" && choice !== "none";
  need(!(forced && isThinking(body)), "Thinking mode does not support this tool_choice");
  need(
    body.response_format?.type !== "json_object" || body.messages.some((message) => /json/i.test(textOf(message))),
    "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'.",
  );
}

export function parseBody(raw: string): Body {
  try {
    return JSON.parse(raw) as Body;
  } catch (error) {
    throw new Refusal(400, `Failed to parse the request body as JSON: ${(error as Error).message}`);
  }
}

/** Throws what the real API answers. */
export function validate(body: Body, models: string[], beta: boolean): void {
  checkUnicode(body, "");
  needShape(typeof body?.model === "string", "missing field `model`");
  needShape(Array.isArray(body.messages), "missing field `messages`");
  need(
    models.includes(servedModel(body.model)),
    `The supported API model names are ${models.join(", ")}, but you passed ${body.model}.`,
  );
  need(body.messages.length > 0, "Empty input messages");
  body.messages.forEach((message, at) => checkMessage(message, `messages[${at}]`));
  checkImageSizes(body.messages);
  checkPairing(body.messages);
  checkTools(body.tools ?? [], beta);
  checkOptions(body);
  if (isThinking(body) && body.tools?.length) checkReasoning(body);
}

export function checkWindow(prompt: number, body: Body, window: number, gateway?: Gateway): void {
  const completion = body.max_tokens ?? 0;
  if (gateway && !gateway.overflow) return;
  if (gateway?.overflow && prompt + completion > window) throw gateway.overflow(prompt, window);
  need(
    prompt + completion <= window,
    `This model's maximum context length is ${window} tokens. However, you requested ${prompt + completion} tokens (${prompt} in the messages, ${completion} in the completion). Please reduce the length of the messages or completion.`,
  );
}
