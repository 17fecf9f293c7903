import { parseExact, stringifyExact } from "../../support/long-numbers";
import { isObject } from "../../support/user-files";
import { findOpenings } from "./leak-filter";

const TAG =
  /<(\/?)\s?(?:[｜|]{1,2}\s?DSML\s?[｜|]{1,2}\s?)?((?:tool_|function_)?calls|invoke|parameter)((?:\s[^<>]{0,300})?)>/g;
const DSML_OPENING = /^<\/?\s?[｜|]{1,2}\s?DSML/;
/** Each try reads to the end of the text, so their number is bounded. */
const OPENINGS_TRIED = 16;

export interface LeakedCall {
  name: string;
  arguments: string;
}

export interface Leak {
  /** The text without the leak. */
  prose: string;
  /** Empty where the markup broke off or made no sense. */
  calls: LeakedCall[];
  form: "markup" | "json";
}

/** A call that the model meant to make: it ends the text, or is DSML on lines of its own. */
export function findLeak(text: string, isTool: (name: string) => boolean): Leak | undefined {
  let passedUntil = 0;
  for (const start of findOpenings(text).slice(0, OPENINGS_TRIED)) {
    if (start < passedUntil) continue;
    const before = text.slice(0, start);
    const rest = text.slice(start);
    if (!rest.startsWith("<")) {
      const calls = readJsonCalls(rest);
      if (calls?.every((call) => isTool(call.name))) return { prose: before.trimEnd(), calls, form: "json" };
      continue;
    }
    const { calls, end } = readMarkup(rest);
    const after = rest.slice(end).trim();
    const isDsml = DSML_OPENING.test(rest);
    const ownLine = !before.slice(before.lastIndexOf("\n") + 1).trim();
    const meant = isDsml ? !after || ownLine : !after && calls.length > 0 && calls.every((call) => isTool(call.name));
    if (meant) return { prose: `${before.trimEnd()}\n\n${after}`.trim(), calls, form: "markup" };
    passedUntil = start + end;
  }
  return undefined;
}

/** Reasoning as it is shown. It goes back to DeepSeek unchanged, leak and all. */
export function withoutLeak(reasoning: string): string {
  return findLeak(reasoning, () => true)?.prose ?? reasoning;
}

/** Reads the run of tags at the start of `text`. */
function readMarkup(text: string): { calls: LeakedCall[]; end: number } {
  const calls: LeakedCall[] = [];
  let call: { name: string; entries: [string, unknown][] } | undefined;
  let parameter: { attributes: string; from: number } | undefined;
  let end = 0;
  for (const match of text.matchAll(TAG)) {
    const [whole, closing, tag, attributes = ""] = match;
    if (parameter && !(closing && tag === "parameter")) continue;
    if (!parameter && text.slice(end, match.index).trim()) break;
    end = match.index + whole.length;
    if (parameter) {
      const value = text.slice(parameter.from, match.index);
      const isJson = /string="false"/.test(parameter.attributes);
      call?.entries.push([nameIn(parameter.attributes), isJson ? (parseExact(value) ?? value) : value]);
      parameter = undefined;
    } else if (tag === "parameter" && !closing) parameter = { attributes, from: end };
    else if (tag === "invoke" && !closing) call = { name: nameIn(attributes), entries: [] };
    else if (tag === "invoke" && call) {
      calls.push({ name: call.name, arguments: stringifyExact(Object.fromEntries(call.entries)) });
      call = undefined;
    }
  }
  const rest = text.slice(end).trim();
  const brokeOff = parameter !== undefined || end === 0 || /^<[^>]*$/.test(rest);
  return { calls: parameter || call ? [] : calls, end: brokeOff ? text.length : end };
}

function nameIn(attributes: string): string {
  return /name="([^"]*)"/.exec(attributes)?.[1] ?? "";
}

function readJsonCalls(text: string): LeakedCall[] | undefined {
  const value =
    parseExact(text) ??
    parseExact(
      `[${text
        .trim()
        .split(/(?<=\})\n+(?=\{)/)
        .join(",")}]`,
    );
  const list: unknown = isObject(value) ? (value.tool_calls ?? [value]) : value;
  if (!Array.isArray(list) || list.length === 0) return undefined;
  const calls = list.map(readJsonCall);
  return calls.every((call) => call !== undefined) ? calls : undefined;
}

function readJsonCall(value: unknown): LeakedCall | undefined {
  if (!isObject(value)) return undefined;
  const call = isObject(value.function) ? value.function : value;
  const name = call.name ?? call.tool ?? call.tool_name;
  const args = call.arguments ?? call.args ?? call.tool_args ?? call.parameters;
  // A description makes it a tool's definition, not a call.
  if (typeof name !== "string" || args === undefined || "description" in call) return undefined;
  return { name, arguments: typeof args === "string" ? args : stringifyExact(args) };
}
