import { randomBytes } from "node:crypto";
import type { Reply } from "../../deepseek/reply";
import type { AssistantMessage, ToolCall } from "../../deepseek/wire";
import { wellFormed } from "../../log/history";
import { stringifyExact } from "../../support/long-numbers";
import { toolNamed } from "../../tools/dialects";
import { USE_TOOL, type ToolRegistry } from "../../tools/registry";
import type { Repair } from "../events";
import { readArguments } from "./arguments";
import { findLeak, type LeakedCall } from "./scavenge";

const CUT_OFF = "Not run: the arguments were cut off. Send the whole call again; split a long write into parts.";
const INVALID = "Not run: the arguments were not a JSON object. Send the call again.";

/** A reply in the form that goes back to DeepSeek. */
export interface MendedReply {
  message: AssistantMessage;
  /** Why a call must not run, by its id. */
  refused: Map<string, string>;
  repairs: Repair[];
  /** It has neither an answer nor a call, so it is asked for again. */
  unusable: boolean;
}

export function mendReply(reply: Reply, tools: ToolRegistry, isTaken: (id: string) => boolean): MendedReply {
  const repairs: Repair[] = [];
  const refused = new Map<string, string>();
  const { text, leaked, broken } = scavenge(reply, (name) => name === USE_TOOL || toolNamed(name, tools) !== undefined);
  for (const { name } of leaked) repairs.push({ kind: "scavenge", tool: name });

  const ids = new Set<string>();
  const found = [...reply.calls, ...leaked.map((call) => ({ id: "", function: call }))];
  const calls = found.map(({ id: given, function: { name, arguments: raw } }, index): ToolCall => {
    const id = given && !isTaken(given) && !ids.has(given) ? given : `call_${randomBytes(8).toString("hex")}`;
    ids.add(id);
    const neverBegan = reply.finish === "length" && index === found.length - 1 && !raw.trim();
    const read = readArguments(neverBegan ? "{" : raw);
    let json = "{}";
    if (read.status === "intact") json = raw.trim() ? raw : json;
    else if (read.status === "mended" || (read.status === "unclosed" && toolNamed(name, tools)?.alwaysReads)) {
      json = stringifyExact(read.args);
      repairs.push({ kind: "arguments", tool: name });
    } else {
      refused.set(id, read.status === "invalid" ? INVALID : CUT_OFF);
      if (read.status !== "invalid") repairs.push({ kind: "cutOff", tool: name });
    }
    return { id, type: "function", function: { name: name.replace(/[^\w-]/g, "_") || "unnamed", arguments: json } };
  });

  const message: AssistantMessage = { role: "assistant", content: text, reasoning_content: reply.reasoning };
  if (calls.length > 0) message.tool_calls = calls;
  return { message: wellFormed(message), refused, repairs, unusable: calls.length === 0 && (broken || !text.trim()) };
}

function scavenge(
  reply: Reply,
  isTool: (name: string) => boolean,
): { text: string; leaked: LeakedCall[]; broken: boolean } {
  const inText = findLeak(reply.text, isTool);
  const text = inText?.prose ?? reply.text;
  if (reply.calls.length > 0) return { text, leaked: [], broken: false };
  if (inText) return { text, leaked: inText.calls, broken: inText.calls.length === 0 };
  // Thinking may weigh a call and then answer without it. Only markup that ends the thinking outranks an answer.
  const inThought = findLeak(reply.reasoning, isTool);
  const endsThought = inThought?.form === "markup" && reply.reasoning.trimEnd().endsWith(">");
  return { text, leaked: inThought && (endsThought || !text.trim()) ? inThought.calls : [], broken: false };
}
