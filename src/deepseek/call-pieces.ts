/**
 * Puts streamed tool calls together. DeepSeek numbers them and names each once. Other servers give every call index 0,
 * or none, or count the pieces instead; they leave ids out, repeat them, or make up one for each piece.
 */
import { parseJson } from "../support/json";
import type { ToolCall } from "./wire";

export interface CallPiece {
  index?: number | null;
  id?: string | null;
  /** Some servers send the arguments as an object. */
  function?: { name?: string | null; arguments?: unknown } | null;
}

const indexes = new WeakMap<ToolCall, CallPiece["index"]>();

/** Gives the call that the piece went into. */
export function addPiece(calls: ToolCall[], piece: CallPiece): ToolCall {
  const given = piece.function?.arguments ?? "";
  const text = typeof given === "string" ? given : JSON.stringify(given);
  let call = callBefore(calls, piece);
  if (!call || startsAnother(call, piece, text)) {
    calls.push((call = { id: "", type: "function", function: { name: "", arguments: "" } }));
    indexes.set(call, piece.index);
  }
  const sofar = call.function.arguments;
  call.id ||= piece.id ?? "";
  call.function.name ||= piece.function?.name ?? "";
  // An opening `{}` only holds the place, and a last piece may repeat the whole.
  const replaces = text.startsWith("{") && (sofar === "{}" || (sofar === text && isWhole(text)));
  call.function.arguments = replaces ? text : sofar + text;
  return call;
}

function callBefore(calls: readonly ToolCall[], { index, id, function: part }: CallPiece): ToolCall | undefined {
  const placed = index == null ? calls : calls.filter((call) => indexes.get(call) === index);
  const known = (call: ToolCall): boolean => Boolean(id) && call.id === id;
  const found = placed.findLast(known) ?? placed.at(-1);
  if (found || part?.name) return found;
  return id ? calls.findLast(known) : calls.at(-1);
}

function startsAnother({ id, function: call }: ToolCall, piece: CallPiece, text: string): boolean {
  const name = piece.function?.name;
  if (!name || !call.name) return false;
  if (name !== call.name) return true;
  if (piece.id && id && piece.id !== id)
    return call.arguments === "" ? !text : isWhole(call.arguments) || isWhole(text);
  return text.startsWith("{") && text !== call.arguments && call.arguments !== "{}" && isWhole(call.arguments);
}

function isWhole(json: string): boolean {
  return json.trimEnd().endsWith("}") && parseJson(json) !== undefined;
}
