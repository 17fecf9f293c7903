import { diffLines } from "../support/line-diff";
import { endingNear, spliceLines, splitLines, toLf, wholeLines } from "../support/lines";
import { describeMiss } from "./miss";

export interface Replacement {
  search: string;
  replace: string;
  /** It came as lines, so it may not cut a word, and `removesLines` takes the line break too. */
  block?: { removesLines: boolean };
  /** A match inside a longer word does not count. */
  wholeWord?: boolean;
}

/** A SEARCH that does not fit. The user reads `summary`, and the model the whole message. */
export class EditRefused extends Error {
  constructor(
    readonly reason: "ambiguous" | "missing" | "partOfLine",
    readonly summary: string,
    help: string = "",
  ) {
    super(summary + help);
  }
}

const MAX_NAMED_MATCHES = 10;
/** Keeps the time linear. Past it, SEARCH counts as ambiguous. */
const MAX_PASSED_MATCHES = 100;

/** Lines never match inside a word: `x = 1` is not in `max = 10`. */
function matchesIn(text: string, search: string, asLines: boolean): number[] {
  const found: number[] = [];
  let passed = 0;
  let at = text.indexOf(search);
  for (; at >= 0 && found.length <= MAX_NAMED_MATCHES; at = text.indexOf(search, at + 1)) {
    if (!(asLines && isInWord(text, search, at)) || ++passed > MAX_PASSED_MATCHES) found.push(at);
  }
  return found;
}

function lineAt(text: string, offset: number): number {
  let line = 0;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** What stands before `offset` on its line. */
function leadOf(text: string, offset: number): string {
  return offset === 0 ? "" : text.slice(text.lastIndexOf("\n", offset - 1) + 1, offset);
}

/** Scripts that put no spaces between words are left out: a name in a Chinese comment is a whole word. */
const LETTER = String.raw`\w\p{M}\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}`;
const TWO_LETTERS = new RegExp(`^[${LETTER}]{2}$`, "u");
/** `$total` is the same name in PHP and another in JavaScript, so it is replaced, and reported. */
const NAME_START = new RegExp(`^[$${LETTER}]*`, "u");
const NAME_END = new RegExp(`[$${LETTER}]*$`, "u");

function cutsWord(text: string, offset: number): boolean {
  return offset > 0 && TWO_LETTERS.test(text.slice(offset - 1, offset + 1));
}

function isInWord(text: string, search: string, at: number): boolean {
  return cutsWord(text, at) || cutsWord(text, at + search.length);
}

export function nextMatch(text: string, search: string, from: number, wholeWord = false): number {
  let at = text.indexOf(search, from);
  while (at >= 0 && wholeWord && isInWord(text, search, at)) at = text.indexOf(search, at + 1);
  return at;
}

/** Shorter text may be there by chance. */
const SHORTEST_TELLING = 20;

function missing(text: string, search: string, replace: string, name: string): EditRefused {
  const at = replace.trim().length >= SHORTEST_TELLING && !search.includes(replace) ? text.indexOf(toLf(replace)) : -1;
  const done = at < 0 ? "" : ` REPLACE is there already, at line ${lineAt(text, at) + 1}.`;
  return new EditRefused("missing", `SEARCH is not in ${name}.`, done + describeMiss(text, search));
}

function locate(
  text: string,
  search: string,
  { replace, block, wholeWord = false }: Replacement,
  name: string,
): number {
  const asLines = block !== undefined || wholeWord;
  const found = matchesIn(text, search, asLines);
  if (found.length > 1) {
    const lines = [...new Set(found.slice(0, MAX_NAMED_MATCHES).map((at) => lineAt(text, at) + 1))];
    const more = found.length > MAX_NAMED_MATCHES ? " and more" : "";
    throw new EditRefused(
      "ambiguous",
      lines.length === 1 && !more
        ? `SEARCH matches ${name} ${found.length} times in line ${lines[0]}. Quote more of that line.`
        : `SEARCH matches ${name} at lines ${lines.join(", ")}${more}. Add lines around it to make it unique.`,
      " To change them all, call edit_file with replace_all: true.",
    );
  }
  const [at] = found;
  if (at === undefined || (asLines && isInWord(text, search, at))) {
    throw missing(text, search, replace, name);
  }
  return at;
}

/** A block that leaves out its line's indentation would put the later lines of REPLACE at the wrong depth. */
function checkIndentation(text: string, lead: string, search: string, replace: string, name: string): void {
  if (lead === "" || lead.trim() !== "" || search.trim().includes("\n")) return;
  const indent = lead + search.slice(0, search.length - search.trimStart().length);
  const later = replace.split("\n").slice(1);
  if (later.every((line) => line.trim() === "" || line.startsWith(indent))) return;
  throw new EditRefused("partOfLine", `SEARCH is not a whole line of ${name}.`, describeMiss(text, search));
}

/** Replaces the one match, whatever the line endings, and leaves every other character as it is. Throws for the model. */
export function replaceOnce(original: string, replacement: Replacement, name: string): string {
  const text = toLf(original);
  const search = toLf(replacement.search);
  let from = locate(text, search, replacement, name);
  let to = from + search.length;
  const replace = toLf(replacement.replace);
  const lead = leadOf(text, from);
  if (replacement.block) checkIndentation(text, lead, search, replace, name);
  const isWholeLines = (lead === "" || (lead.trim() === "" && search[0] !== "\n")) && (text[to] ?? "\n") === "\n";
  if (replacement.block?.removesLines && isWholeLines) {
    from -= lead.length;
    if (to < text.length) to++;
    else if (from > 0) from--;
  }
  if (!original.includes("\r")) return text.slice(0, from) + replace + text.slice(to);

  const lines = splitLines(original);
  const [first, last] = [lineAt(text, from), lineAt(text, to)];
  const [tail = ""] = text.slice(to).split("\n", 1);
  const texts = (leadOf(text, from) + replace + tail).split("\n");
  // What follows the match belongs to its last line, so that line's ending stays whatever the rest becomes.
  const closing = { start: last, end: last + 1, texts: texts.splice(-1), endings: [endingNear(lines, last)] };
  const lastMatched = lineAt(text, to - 1);
  const splices = diffLines(lines.texts.slice(first, last), texts).map(({ start, end, newStart, newEnd }) => {
    const added = texts.slice(newStart, newEnd);
    const neighbour = first + end === last ? lastMatched : first + Math.max(0, start - 1);
    const endings = start === end ? added.map(() => endingNear(lines, neighbour)) : undefined;
    return { start: first + start, end: first + end, texts: added, endings };
  });
  return spliceLines(lines, [...splices, closing]);
}

export interface Replaced {
  text: string;
  count: number;
  /** The longer words that a match was part of, which a rename may not have meant. */
  cutWords: string[];
}

/** Replaces every match, whatever the line endings. New lines end as the line of their match does. */
export function replaceEvery(original: string, replacement: Replacement, name: string): Replaced {
  const [text, search] = [toLf(original), toLf(replacement.search)];
  const next = (from: number): number => nextMatch(text, search, from, replacement.wholeWord);
  if (!text.includes(search)) throw missing(text, search, replacement.replace, name);
  if (next(0) < 0) throw new EditRefused("missing", `SEARCH is in ${name} only inside longer words.`);
  const lines = splitLines(original);
  let [line, lineStart, dropped] = [0, 0, 0];
  /** The place in `original` of an offset in `text`. Offsets only grow. */
  const placeOf = (offset: number): number => {
    for (let end; offset > (end = lineStart + (lines.texts[line]?.length ?? Infinity)); lineStart = end + 1) {
      dropped += endingNear(lines, line++).length - 1;
    }
    return offset + dropped;
  };
  const pieces: string[] = [];
  const cutWords = new Set<string>();
  const isName = NAME_START.exec(search)?.[0] === search;
  let kept = 0;
  for (let at = next(0); at >= 0; at = next(at + search.length)) {
    const end = at + search.length;
    pieces.push(original.slice(kept, placeOf(at)), toLf(replacement.replace).replaceAll("\n", endingNear(lines, line)));
    kept = placeOf(end);
    if (isName) {
      const [before, after] = [text.slice(Math.max(0, at - 40), at), text.slice(end, end + 40)];
      const word = `${NAME_END.exec(before)?.[0]}${search}${NAME_START.exec(after)?.[0]}`;
      if (word !== search) cutWords.add(word);
    }
  }
  return { text: pieces.join("") + original.slice(kept), count: pieces.length / 2, cutWords: [...cutWords] };
}

/** `text` is a whole number of lines, which go after line `after`. */
export function insertLines(original: string, after: number, text: string, name: string): string {
  const count = wholeLines(original).length;
  if (!Number.isInteger(after) || after < 0 || after > count) {
    throw new Error(`insert_line must be from 0 to ${count}, the last line of ${name}.`);
  }
  const texts = toLf(text).replace(/\n$/, "").split("\n");
  return spliceLines(splitLines(original), [{ start: after, end: after, texts }]);
}
