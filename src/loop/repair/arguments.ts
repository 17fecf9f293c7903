import { jsonrepair } from "jsonrepair";
import type { ToolArgs } from "../../tools/tool";
import { parseExact } from "../../support/long-numbers";
import { isObject } from "../../support/user-files";

/** Mending is slow on long text, and a long write is better asked for again than guessed at. */
const LONGEST_MENDED = 200_000;
const DEEPEST_ARGUMENTS = 64;
const TRAILING_MARKUP = /<\/\s?[｜|]{1,2}\s?DSML\s?[｜|]{1,2}\s?(?:parameter|invoke|(?:tool_)?calls)>\s*$/;

export type ReadArguments =
  | { status: "intact" | "mended"; args: ToolArgs }
  /** Every value is whole, but closing brackets are missing, so more may have been on its way. */
  | { status: "unclosed"; args: ToolArgs }
  | { status: "cutOff" | "invalid" };

/** Reads a call's arguments, and never invents the end of a value. */
export function readArguments(raw: string): ReadArguments {
  if (!raw.trim()) return { status: "intact", args: {} };
  const { open, inString, deepest } = scan(raw);
  if (deepest > DEEPEST_ARGUMENTS) return { status: "invalid" };
  const exact = parseExact(raw);
  if (isObject(exact)) return withoutMarkup(exact);
  if (inString) return { status: "cutOff" };
  if (open > 0 && !/(["'\]}]|true|false|null)\s*$/.test(raw)) return { status: "cutOff" };
  const mended = typeof exact === "string" ? parseExact(exact) : mend(trimMarkup(raw));
  if (!isObject(mended)) return { status: open > 0 ? "cutOff" : "invalid" };
  return { status: open > 0 ? "unclosed" : "mended", args: mended };
}

function mend(text: string): unknown {
  try {
    return text.length > LONGEST_MENDED ? undefined : parseExact(jsonrepair(text));
  } catch {
    return undefined;
  }
}

function trimMarkup(text: string): string {
  let trimmed = text;
  for (let tags = 0; tags < 3; tags++) {
    const tail = trimmed.slice(-80);
    const tag = TRAILING_MARKUP.exec(tail);
    if (!tag) break;
    trimmed = trimmed.slice(0, trimmed.length - tail.length + tag.index);
  }
  return trimmed;
}

function withoutMarkup(args: ToolArgs): ReadArguments {
  const entries = Object.entries(args).map(([key, value]) => {
    return [key, typeof value === "string" ? trimMarkup(value) : value] as const;
  });
  const intact = entries.every(([key, value]) => value === args[key]);
  return intact ? { status: "intact", args } : { status: "mended", args: Object.fromEntries(entries) };
}

function scan(text: string): { open: number; inString: boolean; deepest: number } {
  let open = 0;
  let deepest = 0;
  let quote = "";
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (quote) {
      if (character === "\\") index++;
      else if (character === quote) quote = "";
    } else if (character === '"' || character === "'") quote = character;
    else if (character === "{" || character === "[") deepest = Math.max(deepest, ++open);
    else if (character === "}" || character === "]") open--;
  }
  return { open, inString: quote !== "", deepest };
}
