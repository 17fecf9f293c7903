import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";
import { errorCode } from "../support/errors";
import { pace } from "../support/pace";
import { escapeRegex } from "../support/text";
import { decodeText, encodeText } from "./encodings";
import { findRipgrep, ignoredFromAbove, printedPath, runRipgrep } from "./ripgrep";
import { statOf } from "./stamp";
import { walk, type SearchScope } from "./walk";

/** A search stops once it has this many matching lines. */
export const MAX_COLLECTED_HITS = 5000;
/** So that one lockfile cannot use those up. */
export const MAX_HITS_PER_FILE = 500;
const MAX_SEARCHED_BYTES = 16 * 1024 * 1024;
/** Of a longer line, ripgrep gives the start. A bundle or a source map can be one line of many megabytes. */
const LONGEST_LINE = 16 * 1024;
const REGEX_TIMEOUT_MS = 2000;
/** Setting the timeout up takes longer than searching a small file. */
const BYTES_PER_TIMEOUT = 256 * 1024;
const LEGACY = ["gbk", "shiftjis", "windows1252"];

export interface SearchPattern {
  /** For ripgrep: the expression in each of its Unicode spellings. */
  sources: string[];
  regex: RegExp;
  /** A match can span lines. */
  multiline: boolean;
}

export interface SearchQuery extends SearchPattern {
  /** A glob for the file's name that every wanted file matches. It only saves work. */
  nameGlob?: string;
  wants(file: string): boolean;
}

export interface Hit {
  file: string;
  line: number;
  /** Of a very long line, it may be only the start. */
  text: string;
}

export interface SearchResults {
  hits: Hit[];
  /** Files that match, but have no lines to show. */
  binary: string[];
  /** Files that could not be searched. */
  tooLarge: string[];
}

function tryRegex(source: string, flags: string): RegExp | undefined {
  for (const unicode of ["u", ""]) {
    try {
      return new RegExp(source, unicode + flags);
    } catch {
      continue;
    }
  }
  return undefined;
}

const INLINE_FLAGS = /^\(\?([ims]+)\)/;

export function isRegex(given: string): boolean {
  return tryRegex(given.replace(INLINE_FLAGS, ""), "") !== undefined;
}

/** ripgrep knows these, and JavaScript would take them for a list of letters. */
const POSIX_CLASSES: Record<string, string> = {
  "[:alpha:]": "a-zA-Z",
  "[:alnum:]": "a-zA-Z0-9",
  "[:upper:]": "A-Z",
  "[:lower:]": "a-z",
  "[:digit:]": "0-9",
  "[:xdigit:]": "0-9a-fA-F",
  "[:punct:]": "!-/:-@\\[-`{-~",
  "[:blank:]": " \\t",
  "[:space:]": "\\s",
};

const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]|\r?\n/g;

/** A pattern that is no regular expression, such as `find(`, means its own text. */
export function compilePattern(given: string, caseSensitive: boolean, multiline = false): SearchPattern {
  const [prefix = "", inline = ""] = INLINE_FLAGS.exec(given) ?? [];
  const dotAll = multiline || inline.includes("s");
  const flags = (!caseSensitive || inline.includes("i") ? "i" : "") + (dotAll ? "s" : "");
  const expression = given.slice(prefix.length).replace(/(?<=\[.*)\[:\w+:\]/g, (name) => POSIX_CLASSES[name] ?? name);
  let spansLines = dotAll;
  const source = (tryRegex(expression, flags) ? expression : escapeRegex(given)).replace(ESCAPE_OR_CLASS, (piece) => {
    const isBreak = piece === "\\n" || piece.endsWith("\n");
    spansLines ||= isBreak || /^\[(?!\^).*(\\n|\\s\\S|\\S\\s)/.test(piece);
    return isBreak ? "(?:\\r?\\n)" : piece;
  });
  // Taken apart in a class, an accented letter would match its bare one too.
  const forms = /(?<!\\)\[[^\]]*[^ -~]/.test(source) ? [] : [source.normalize("NFC"), source.normalize("NFD")];
  const sources = [...new Set([source, ...forms])].filter((form) => tryRegex(form, flags));
  const regex = tryRegex(sources.join("|"), `${flags}m`) ?? new RegExp(source, `${flags}m`);
  return { sources, regex, multiline: spansLines };
}

let guard: { script: vm.Script; context: vm.Context } | undefined;

/** JavaScript's regular expressions can backtrack for hours, and only a script's timeout can end one. */
export function withRegexTimeout<T>(work: () => T): T {
  guard ??= { script: new vm.Script("work()"), context: vm.createContext({}) };
  if (guard.context.work) return work();
  guard.context.work = work;
  try {
    return guard.script.runInContext(guard.context, { timeout: REGEX_TIMEOUT_MS }) as T;
  } catch (error) {
    if (errorCode(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error("The pattern is too slow. Simplify it.", { cause: error });
  } finally {
    guard.context.work = undefined;
  }
}

/** The indexes of the lines that matches across lines touch. */
function* spannedLines(lines: readonly string[], regex: RegExp): Generator<number> {
  let [line, start, next] = [0, 0, 0];
  const lineAt = (offset: number): number => {
    while (offset > start + (lines[line]?.length ?? Infinity)) start += (lines[line++]?.length ?? 0) + 1;
    return Math.min(line, lines.length - 1);
  };
  for (const match of `${lines.join("\n")}\n`.matchAll(new RegExp(regex, `${regex.flags}g`))) {
    next = Math.max(next, lineAt(match.index));
    for (const last = lineAt(match.index + Math.max(0, match[0].length - 1)); next <= last; next++) yield next;
  }
}

export function searchText(file: string, text: string, { regex, multiline }: SearchPattern, limit: number): Hit[] {
  const lines = text.replace(/\r?\n$/, "").split(/\r\n?|\n/);
  return withRegexTimeout(() => {
    const hits: Hit[] = [];
    for (const index of multiline ? spannedLines(lines, regex) : lines.keys()) {
      const line = lines[index] ?? "";
      if ((multiline || regex.test(line)) && hits.push({ file, line: index + 1, text: line }) >= limit) break;
    }
    return hits;
  });
}

/** Source with a stray NUL is still source. */
export function textDespiteNuls(bytes: Buffer): string | undefined {
  if (!isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  const nuls = text.length - text.replaceAll("\0", "").length;
  return nuls > 0 && nuls <= Math.max(1, text.length / 100) ? text : undefined;
}

/** Gives the work of searching it, which is all that the timeout is for. */
async function readToSearch(file: string, pattern: SearchPattern, found: SearchResults): Promise<() => unknown> {
  let bytes: Buffer;
  try {
    bytes = fs.readFileSync(file);
  } catch {
    return () => {};
  }
  const text = (await decodeText(bytes))?.text ?? textDespiteNuls(bytes);
  if (text === undefined) return () => pattern.regex.test(bytes.toString("latin1")) && found.binary.push(file);
  return () => found.hits.push(...searchText(file, text, pattern, MAX_HITS_PER_FILE));
}

/** Adds what these files on disk hold to `found`. */
export async function searchFiles(
  files: AsyncIterable<string> | Iterable<string>,
  pattern: SearchPattern,
  found: SearchResults,
): Promise<void> {
  let [batch, bytes] = [[] as (() => unknown)[], 0];
  const search = (): void =>
    withRegexTimeout(() => batch.forEach((work) => found.hits.length < MAX_COLLECTED_HITS && work()));
  for await (const file of files) {
    const stats = statOf(file);
    if (stats && stats.size > MAX_SEARCHED_BYTES) found.tooLarge.push(file);
    else if (stats?.isFile()) {
      batch.push(await readToSearch(file, pattern, found));
      bytes += stats.size;
    }
    if (bytes > BYTES_PER_TIMEOUT) {
      search();
      [batch, bytes] = [[], 0];
    }
    if (found.hits.length >= MAX_COLLECTED_HITS) return;
    await pace();
  }
  search();
}

async function searchWithoutRipgrep(scope: SearchScope, query: SearchQuery): Promise<SearchResults> {
  const found: SearchResults = { hits: [], binary: [], tooLarge: [] };
  async function* wanted(): AsyncGenerator<string> {
    for await (const { file, isFolder } of walk(scope)) {
      scope.signal?.throwIfAborted();
      if (!isFolder && query.wants(file)) yield file;
    }
  }
  await searchFiles(wanted(), query, found);
  return found;
}

/**
 * ripgrep compares bytes, so plain words beyond ASCII are also looked for as legacy encodings spell them. Decoding
 * each such file instead would take seconds in a project that is all GBK.
 */
async function legacySpellings(pattern: string): Promise<string[]> {
  if (/[\\^$.*+?()[\]{}]/.test(pattern)) return [];
  const words = pattern.split("|").filter((word) => /[^\t -~]/.test(word));
  const spelled = await Promise.allSettled(words.flatMap((word) => LEGACY.map((name) => encodeText(word, name, ""))));
  return spelled.flatMap((bytes) => {
    return bytes.status === "fulfilled" ? `--regexp=(?-ui:${bytes.value.toString("hex").replace(/../g, "\\x$&")})` : [];
  });
}

/** Our globs ignore case, and ripgrep's types do not. */
function inAnyCase(glob: string): string {
  return glob.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
}

const PRINTED_HIT = /^(\.[\\/][^\0]+)\0(\d+):(.*?)\r?$/s;
/** As ripgrep words it from version 13 on, and before. */
const PRINTED_BINARY = /^(?:Binary file )?(\.[\\/][^\0]+?)(?:: binary file)? matches \(found .* offset \d+\)\r?$/;

const isCut = (text: string): boolean => text.endsWith("[... omitted end of long line]");
const isTooLarge = (file: string): boolean => (statOf(file)?.size ?? 0) > MAX_SEARCHED_BYTES;

/** Undefined where ripgrep refuses the pattern. A file with a NUL, or with other than UTF-8, is searched again. */
async function searchWithRipgrep(
  program: string,
  scope: SearchScope,
  query: SearchQuery,
): Promise<SearchResults | undefined> {
  const { regex, sources } = query;
  const spellings = await legacySpellings(sources[0] ?? "");
  const args = [
    // Not --json, which has no limit on a line's length.
    ...["--with-filename", "--null", "--line-number", `--max-columns=${LONGEST_LINE}`, "--max-columns-preview"],
    ...["--crlf", "--binary", "--engine=auto", `--max-count=${MAX_HITS_PER_FILE}`],
    regex.ignoreCase ? "--ignore-case" : "--case-sensitive",
    ...(query.multiline ? ["--multiline"] : []),
    ...(regex.dotAll ? ["--multiline-dotall"] : []),
    // Unlike --glob, a type does not override the ignore files.
    ...(query.nameGlob ? [`--type-add=wanted:${inAnyCase(query.nameGlob)}`, "--type=wanted"] : []),
    ...spellings,
    ...sources.map((source) => `--regexp=${source}`),
  ];
  const hits: Hit[] = [];
  const isIgnored = ignoredFromAbove(scope);
  const again = new Set<string>();
  let nameSoFar = "";
  let last: { printed: string; file: string; isWanted: boolean } | undefined;
  const complaint = await runRipgrep(program, scope, args, "\n", (piece) => {
    const record = nameSoFar + piece;
    const [, printed, line, text] = PRINTED_HIT.exec(record) ?? PRINTED_BINARY.exec(record) ?? [];
    // A file's name can hold a line break.
    nameSoFar = printed || record.includes("\0") ? "" : `${record}\n`;
    if (!printed) return undefined;
    if (last?.printed !== printed) {
      const file = path.join(scope.folder, printedPath(printed));
      last = { printed, file, isWanted: !isIgnored(printedPath(printed)) && query.wants(file) };
    }
    const { file, isWanted } = last;
    if (!isWanted) return undefined;
    const isPlain = text !== undefined && !/[\0\uFFFD]/.test(text) && (spellings.length === 0 || regex.test(text));
    // To show a cut line, its file is read.
    if (isPlain && !(isCut(text) && isTooLarge(file))) hits.push({ file, line: Number(line), text });
    else again.add(file);
    return hits.length + again.size >= MAX_COLLECTED_HITS ? "enough" : undefined;
  });
  if (hits.length + again.size === 0 && /regex|PCRE2|literal|glob|type/i.test(complaint)) return undefined;
  const found: SearchResults = { hits: hits.filter(({ file }) => !again.has(file)), binary: [], tooLarge: [] };
  await searchFiles(again, query, found);
  return found;
}

/** What matches on disk, in no order. */
export async function searchDisk(
  ripgrepPaths: readonly string[],
  scope: SearchScope,
  query: SearchQuery,
): Promise<SearchResults> {
  const program = query.sources.some((source) => source.includes("\0")) ? undefined : findRipgrep(ripgrepPaths);
  return (program && (await searchWithRipgrep(program, scope, query))) || searchWithoutRipgrep(scope, query);
}
