// Takes what a change does to a file of tests apart, into rewrites that can each be made or put back by themselves.
// It goes by indentation, so that it needs no grammar, and each rewrite is a whole statement.
import { diffLines } from "../../support/line-diff";

export const TEST =
  /\b(it|test|specify)(\.each\b.*)?[ (]\s*["'`]|\bdef test|\bfunc Test|#\[(\w+::)?test\b|@Test\b|\[(Fact|Test)\]|\bTEST\w*\(/;
export const ASSERTION = /\b(assert|expect\b|pytest\.raises|require\.[A-Z]|t\.(Error|Fatal)|ASSERT_|EXPECT_|Assert\.)/;
const TITLE = /\b(?:it|test|specify|describe)[ (]\s*(["'`])(.*?)\1|\b(?:def|func|fn|void|TEST\w*\(\w+,) (\w+)/;
const IMPORT = /^\s*(import|from|use|using|#include)\b|^.*\brequire\(/;
const DECLARATION =
  /^\s*(?:(?:[a-z]+ )*(?:def|fn|func|function|class) (\w+)|(?:const |let |var )?([\w\s,{}[\]]+):?=(?!=|.*,\s*$))/;
const GOES_ON = /^([)\]}.]|\{$|(else|elif|except|finally|catch|rescue|end|fi|done|esac)\b)/;
const LEADS_ON = /^(@|#\[|\[(Fact|Test))/;
/** Each gone statement is compared with each that has come. */
const MAX_PAIRS = 2500;
/** Each costs a run. A list in which more has changed was made anew. */
const MAX_HALVES = 6;

export interface Rewrite {
  /** The file, as it is shown. */
  path: string;
  gone: string;
  come: string;
  /** The title of the test that it lies in. */
  test?: string;
  /** The new names that it brings, for others to use. */
  declares: string[];
  /** Where it changes several things in one statement, each by itself. */
  halves?: Rewrite[];
  /** What a lost assertion was about. */
  subject?: string;
  /** A new file. The former tests have to pass without it if it holds tests, which may leave things behind. */
  isFile?: boolean;
  /** Of a deleted file, the new one that has its tests. */
  movedTo?: string;
}

type Lines = string[];
type Traits = { first?: string; title?: string; words: Set<string> };
/** A stretch that stays, a rewrite, or an assertion of several lines with rewrites in it. */
export type Part = string | Rewrite | Part[];
/** The old code with only these rewrites, or the new code with all others. `muted` leaves out the assertions that those make. */
export type Mixture = { only: Rewrite[] } | { putBack: Rewrite[]; muted?: boolean };

export const wordsIn = (text: string): string[] => text.match(/\w+/g) ?? [];
export const expects = (text: string): boolean => TEST.test(text) || ASSERTION.test(text);
const isCode = (line: string): boolean => !/^\s*($|\/\/|#(?!\[))/.test(line);
const depthOf = (line = ""): number => line.search(/\S/);
const callsIn = (text: string): string[] => text.match(/\w+(?=\()/g) ?? [];
const keyOf = (lines: Lines): string =>
  lines
    .filter(isCode)
    .join("")
    .replace(/,?\s*$/, "");

function titleOf(lines: Lines): string | undefined {
  const head = lines.filter((line) => isCode(line) && depthOf(line) === depthOf(lines.find(isCode))).join("");
  const match = TEST.test(head) ? TITLE.exec(head) : undefined;
  return match?.[2] ?? match?.[3];
}

const traitsOf = (lines: Lines): Traits => ({
  first: lines[0],
  title: titleOf(lines),
  words: new Set(wordsIn(keyOf(lines))),
});

/** The places of the commas within a bracket, between its own two. */
function partingsFrom(text: string, open: number): number[] {
  const places = [open];
  for (let at = open, depth = 0; at < text.length; at++) {
    if (/[([{]/.test(text.charAt(at))) depth++;
    else if (text[at] === "," && depth === 1) places.push(at);
    else if (/[)\]}]/.test(text.charAt(at)) && --depth === 0) return [...places, at];
  }
  return [];
}

/** With its arguments. */
function firstCall(text: string, names: Set<string>): string | undefined {
  const call = [...text.matchAll(/\w+(?=\()/g)].find(([name]) => names.has(name) && !expects(name));
  return call && text.slice(call.index, (partingsFrom(text, call.index + call[0].length).at(-1) ?? 0) + 1);
}

/** Where two texts differ only within one list: for each item, the new text without its change, and the old with it. */
function byItem(gone: string, come: string): Pick<Rewrite, "gone" | "come">[] {
  for (let open = gone.split("").findIndex((it, at) => it !== come[at]) - 1; open >= 0; open--) {
    if (!/(?<![\w)\]])[([{]$/.test(gone.slice(Math.max(0, open - 1), open + 1))) continue;
    const [old, now] = [partingsFrom(gone, open), partingsFrom(come, open)];
    if (old.length < 3 || now.length > old.length || gone.slice(old.at(-1)) !== come.slice(now.at(-1))) continue;
    // The items that are lost count as one.
    const ends = (at: number): (number | undefined)[] =>
      at < now.length - 1 ? [old[at + 1], now[at + 1]] : [old.at(-1), now[at]];
    return now.map((start, at) => ({
      gone: come.slice(0, start) + gone.slice(old[at], ends(at)[0]) + come.slice(ends(at)[1]),
      come: gone.slice(0, old[at]) + come.slice(start, ends(at)[1]) + gone.slice(ends(at)[0]),
    }));
  }
  return [];
}

function statementsIn(lines: Lines): Lines[] {
  const statements: Lines[] = [];
  let [depth, isOpen, last] = [Infinity, false, ""];
  for (const line of lines) {
    const isOuter = isCode(line) && depthOf(line) <= depth;
    if (statements.length === 0 || (isOuter && !isOpen && !GOES_ON.test(line.trim()))) statements.push([]);
    statements.at(-1)?.push(line);
    if (isOuter)
      [depth, isOpen] = [
        depthOf(line),
        LEADS_ON.test(line.trim()) ||
          /[{([]\s*$/.test(line) ||
          (isOpen && !GOES_ON.test(line.trim()) && !LEADS_ON.test(last)),
      ];
    if (isOuter) last = line.trim();
  }
  return statements;
}

/** Each of a statement's own lines, followed by the lines within. */
function framesOf(lines: Lines): Lines[] {
  const [depth, frames] = [depthOf(lines.find(isCode)), [] as Lines[]];
  for (const line of lines) {
    if (frames.length === 0 || (isCode(line) && depthOf(line) <= depth)) frames.push([]);
    frames.at(-1)?.push(line);
  }
  return frames;
}

/** The new text, in parts. `sources` are the words of the changed code, before and after. */
export function rewritesIn(
  path: string,
  before: string,
  after: string,
  [formerSources, sources]: [Set<string>, Set<string>],
): Part[] {
  const known = new Set(wordsIn(before));
  const rewrite = (old: Lines, now: Lines, test?: string): Rewrite => {
    const [gone, come] = [old.join(""), now.join("")];
    const head = now.find((line) => isCode(line) && !LEADS_ON.test(line.trim())) ?? "";
    const names = IMPORT.test(head) ? come : (DECLARATION.exec(head)?.slice(1).join(" ") ?? "");
    const whole = { path, gone, come, test, declares: wordsIn(names).filter((word) => !known.has(word)) };
    const [oldCall, newCall] = [firstCall(gone, formerSources), firstCall(come, sources)];
    const isCallNew = oldCall && newCall && oldCall !== newCall;
    const ways = !isCallNew
      ? byItem(gone, come)
      : [{ gone: gone.replace(oldCall, () => newCall), come: come.replace(newCall, () => oldCall) }];
    const halves = ways.filter((it) => it.come !== gone && it.gone !== gone && (!isCallNew || expects(gone)));
    const fields = oldCall && /^(\.\w+|\[.*?\])*/.exec(gone.slice(gone.indexOf(oldCall) + oldCall.length))?.[0];
    return {
      ...whole,
      subject: oldCall && oldCall + fields,
      halves: (halves.length > MAX_HALVES ? [] : halves).map((it) => ({ ...whole, ...it })),
    };
  };

  /** For each of the new statements. Zero where it cannot be a new form of the old one, since it tests something else. */
  const likenesses = (old: Lines, all: readonly Traits[]): number[] => {
    const { first, title, words } = traitsOf(old);
    const calls = callsIn(keyOf(old)).filter((name) => name !== title);
    const subjects = calls.filter((name) => sources.has(name));
    const kept = title === undefined || subjects.length > 0 ? subjects : calls;
    return all.map((now) => {
      if ((title === undefined) !== (now.title === undefined)) return 0;
      if (title === undefined ? old.length > 1 && first === now.first : title === now.title) return 2;
      if (!kept.every((name) => now.words.has(name)) || (title !== undefined && kept.length === 0)) return 0;
      const shared = [...words].filter((word) => now.words.has(word)).length;
      return (shared + 1) / (words.size + now.words.size - shared + 1);
    });
  };

  const within = (old: Lines, now: Lines, outer?: string): Part[] => {
    const [from, to, test] = [framesOf(old), framesOf(now), outer ?? titleOf(now)];
    const isHead = (line = ""): boolean => TITLE.test(line) && !ASSERTION.test(line);
    const fits = to.every(([line = ""], at) => {
      const former = from[at]?.[0] ?? "";
      return keyOf([line]) === keyOf([former]) || (isHead(line) && isHead(former)) || LEADS_ON.test(line.trim());
    });
    if (!fits || from.length !== to.length || keyOf(now).split("\n").length < 2 || IMPORT.test(now[0] ?? ""))
      return [rewrite(old, now, test)];
    const parts = to.flatMap(([line = "", ...inner], at) => {
      const [former = "", ...formerInner] = from[at] ?? [];
      const head = LEADS_ON.test(line.trim()) && line !== former ? rewrite([former], [line], test) : line;
      return [head, ...compare(formerInner, inner, test)];
    });
    return ASSERTION.test(now[0] ?? "") && !TEST.test(now[0] ?? "") ? [parts] : parts;
  };

  const pair = (old: Lines[], now: Lines[], test?: string, given?: number[][]): Part[] => {
    const isLong = !given && old.length * now.length > MAX_PAIRS / 10;
    const middle = old.length >> 1;
    const at = isLong && old.length !== now.length ? now.findIndex(([first]) => first === old[middle]?.[0]) : middle;
    if (isLong && middle > 0 && at > 0)
      return [...pair(old.slice(0, middle), now.slice(0, at), test), ...pair(old.slice(middle), now.slice(at), test)];
    const traits = given || old.length * now.length > MAX_PAIRS ? [] : now.map(traitsOf);
    const table = given ?? old.map((it) => likenesses(it, traits));
    const best = Math.max(0, ...table.flat());
    if (best === 0) return [...old.map((it) => rewrite(it, [], test)), ...now.map((it) => rewrite([], it, test))];
    const from = table.findIndex((row) => row.includes(best));
    const to = table[from]?.indexOf(best) ?? 0;
    const side = (rows: number[], columns: number[]): Part[] =>
      pair(
        old.slice(...rows),
        now.slice(...columns),
        test,
        table.slice(...rows).map((row) => row.slice(...columns)),
      );
    return [
      ...side([0, from], [0, to]),
      ...within(old[from] ?? [], now[to] ?? [], test),
      ...side([from + 1], [to + 1]),
    ];
  };

  const compare = (oldLines: Lines, nowLines: Lines, test?: string): Part[] => {
    const [old, now] = [statementsIn(oldLines), statementsIn(nowLines)];
    let at = 0;
    const parts = diffLines(old.map(keyOf), now.map(keyOf)).flatMap(({ start, end, newStart, newEnd }) => {
      const same = now.slice(at, newStart).flat().join("");
      at = newEnd;
      return [same, ...pair(old.slice(start, end), now.slice(newStart, newEnd), test)];
    });
    return [...parts, now.slice(at).flat().join("")];
  };

  const linesOf = (text: string): Lines => (text ? text.replace(/\n?$/, "\n").split(/(?<=\n)/) : []);
  return compare(linesOf(before), linesOf(after));
}

export const rewritesAmong = (part: Part): Rewrite[] =>
  Array.isArray(part) ? part.flatMap(rewritesAmong) : typeof part === "string" ? [] : [part, ...(part.halves ?? [])];

export function isMade(rewrite: Rewrite, mixture: Mixture): boolean {
  return "only" in mixture ? mixture.only.includes(rewrite) : !mixture.putBack.includes(rewrite);
}

function textOf(rewrite: Rewrite, mixture: Mixture): string {
  const named = "only" in mixture ? mixture.only : mixture.putBack;
  const [half, other] = named.includes(rewrite) ? [] : (rewrite.halves ?? []).filter((it) => named.includes(it));
  if (other) return "only" in mixture ? rewrite.come : rewrite.gone;
  return isMade(half ?? rewrite, mixture) ? (half ?? rewrite).come : (half ?? rewrite).gone;
}

export function textIn(parts: readonly Part[], mixture: Mixture): string {
  const texts = parts.map((part) => {
    if (typeof part === "string") return part;
    const rewrites = rewritesAmong(part);
    const text = Array.isArray(part) ? textIn(part, mixture) : textOf(part, mixture);
    if (!("muted" in mixture) || !expects(text) || !rewrites.every((it) => isMade(it, mixture))) return text;
    return rewrites[0]?.path.endsWith(".py") ? `${/^[ \t]*/.exec(text)?.[0]}pass\n` : "";
  });
  return texts.join("");
}
