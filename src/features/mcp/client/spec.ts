import os from "node:os";
import { t } from "../../../support/l10n";

interface Timeouts {
  startupTimeoutMs?: number;
  callTimeoutMs?: number;
}

export interface StdioSpec extends Timeouts {
  transport: "stdio";
  command: string;
  args: string[];
  env?: Record<string, string>;
  cwd?: string;
}

export interface HttpSpec extends Timeouts {
  /** `http` is Streamable HTTP, and falls back to HTTP+SSE where the server refuses that. */
  transport: "http" | "sse";
  url: string;
  headers?: Record<string, string>;
  /** The client is for an authorization server that does not let clients register themselves. */
  oauth?: { clientId?: string; clientSecret?: string; callbackPort?: number; redirectUri?: string; scopes?: string[] };
}

/** How to reach one MCP server. */
export type ServerSpec = StdioSpec | HttpSpec;

export interface ParsedSpec {
  name: string;
  /** False where `name` is only our guess. */
  named: boolean;
  spec: ServerSpec;
}

/** Reads `[NAME=]COMMAND ARGS` or `[NAME=]URL`. */
export function parseSpec(text: string): ParsedSpec {
  const given = /^([A-Za-z_][\w-]*)=/.exec(text.trim());
  const body = text.trim().slice(given?.[0].length).trim();
  const [command, ...args] = splitWords(body);
  if (!command) throw new Error(t("An MCP server needs a command or a URL, as in NAME=COMMAND ARGS or NAME=URL."));
  const spec: ServerSpec = /^https?:\/\//i.test(body)
    ? { transport: "http", url: body }
    : { transport: "stdio", command, args };
  return { name: given?.[1] ?? guessName(spec), named: given !== null, spec };
}

/** In quotes, with single backslashes: none of them is an escape, not the first two nor one at the end. */
const WINDOWS_PATH = /^"((?:[a-z]:|\\\\[\w.-]+)\\(?:[^\\"]+\\)*[^\\"]*)"(?=\s|$)/i;

/** Splits on blanks. A backslash escapes only `"` and itself, inside double quotes, so Windows paths stay whole. */
export function splitWords(text: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote = "";
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    const typed = character === '"' && !quote ? WINDOWS_PATH.exec(text.slice(at))?.[1] : undefined;
    if (typed) [word, at] = [(word ?? "") + typed, at + typed.length + 1];
    else if (quote === '"' && character === "\\" && /["\\]/.test(text.charAt(at + 1))) word += text.charAt(++at);
    else if (character === quote) quote = "";
    else if (quote) word += character;
    else if (character === '"' || character === "'") [quote, word] = [character, word ?? ""];
    else if (!/\s/.test(character)) word = (word ?? "") + character;
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  if (quote) throw new Error(t("A quote ({0}) is not closed. Add the closing one.", quote));
  return word === undefined ? words : [...words, word];
}

/** No shell starts a server, so nothing else would read `~/` in a word, or after an option's `=`. */
export function withHome(word: string): string {
  return word.replace(/(?<=^|^--?[\w-]+=)~(?=$|[\\/])/, () => os.homedir());
}

export function quoteWord(word: string): string {
  return /^[^\s'"]+$/.test(word) ? word : `"${word.replace(/["\\]/g, "\\$&")}"`;
}

/** The command line, or the URL without the parts that may hold a token. */
export function describeSpec(spec: ServerSpec): string {
  if (spec.transport === "stdio") return [spec.command, ...spec.args].map(quoteWord).join(" ");
  return spec.url.replace(/[?#].*/s, "").replace(/^(\w+:\/\/)[^/]*@/, "$1");
}

const LAUNCHER = /^(npx|node|bunx?|deno|uvx?|pipx|python3?|pnpm|dlx|docker|run|cmd|c|index|main|dist|build|src|bin)$/;
const FILLER = /^(mcp|server|www|api|com|latest|exe|cmd|[cm]?js|ts|py|\d*)$/;

function guessName(spec: ServerSpec): string {
  const words =
    spec.transport === "stdio" ? [spec.command, ...spec.args] : [spec.url.split(/[/?#]/)[2]?.split("@").pop() ?? ""];
  for (const word of words.filter((candidate) => !candidate.startsWith("-"))) {
    for (const segment of word
      .toLowerCase()
      .split(/[\\/]/)
      .slice(word.startsWith("@") ? 0 : -1)
      .reverse()) {
      const name = segment
        .split(/[^a-z0-9]/)
        .filter((part) => !FILLER.test(part))
        .join("_");
      if (name && !LAUNCHER.test(name)) return name.slice(0, 24);
    }
  }
  return "server";
}
