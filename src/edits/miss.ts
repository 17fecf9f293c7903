// Tells the model what a file really says where it meant to edit, so that one retry is enough.
import { safeSlice } from "../support/text";

const MAX_SHOWN_LINES = 40;
const MAX_SHOWN_CHARACTERS = 4000;
const MAX_COMPARED_LINES = 200;
/** A line that occurs more often than this, such as a closing brace, says nothing about the place. */
const MAX_OCCURRENCES = 1000;
const PROBES = 2;
const CANDIDATES = 20;
const LEAST_LIKENESS = 0.15;
const QUOTED_AROUND = 20;

const squeeze = (line: string): string => line.replace(/\s+/g, "");
const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

function eachTriple(squeezed: string, visit: (triple: number) => void): void {
  for (let at = 0, triple = 0; at <= squeezed.length; at++) {
    triple = ((triple << 10) | (squeezed.charCodeAt(at) % 1021)) & 0x3fffffff;
    if (at > 0) visit(triple);
  }
}

/** Measures from 0 to 1 how much of `wanted` a line holds. The rest of the line counts little: SEARCH may be a part. */
function likenessTo(wanted: string): (line: string) => number {
  const lastSeen = new Map<number, number>();
  eachTriple(wanted, (triple) => lastSeen.set(triple, 0));
  let round = 0;
  return (line) => {
    let shared = 0;
    round++;
    eachTriple(line, (triple) => {
      if ((lastSeen.get(triple) ?? round) === round) return;
      lastSeen.set(triple, round);
      shared++;
    });
    const surplus = Math.abs(line.length - wanted.length);
    return wanted === line ? 1 : (shared / Math.max(1, lastSeen.size)) * (0.75 + 0.24 / (1 + surplus / 10));
  };
}

function best(scores: Iterable<[start: number, score: number]>): number[] {
  return [...scores]
    .sort((a, b) => b[1] - a[1] || a[0] - b[0])
    .slice(0, CANDIDATES)
    .map(([start]) => start);
}

/** Each line that the two sides share votes for the line at which SEARCH would start. */
function votedStarts(lines: readonly string[], wanted: readonly string[]): number[] {
  const places = new Map(wanted.filter(Boolean).map((line) => [line, [] as number[]]));
  for (const [index, line] of lines.entries()) places.get(line)?.push(index);
  const votes = new Map<number, number>();
  for (const [offset, text] of wanted.entries()) {
    const found = places.get(text) ?? [];
    for (const line of found.length > MAX_OCCURRENCES ? [] : found) {
      votes.set(line - offset, (votes.get(line - offset) ?? 0) + text.length / found.length);
    }
  }
  return best(votes);
}

/** Candidates come from equal lines and from what resembles the longest ones; all lines then judge each. */
function nearestStart(fileLines: readonly string[], searchLines: readonly string[]): number | undefined {
  const lines = fileLines.map(squeeze);
  const squeezed = searchLines.slice(0, MAX_COMPARED_LINES).map(squeeze);
  const wanted = squeezed.map((text, offset) => ({ offset, weight: text.length, likeness: likenessTo(text) }));
  const probed = wanted
    .toSorted((a, b) => b.weight - a.weight)
    .slice(0, PROBES)
    .flatMap(({ offset, likeness }) => best(lines.map((line, index) => [index - offset, likeness(line)])));
  const total = squeezed.join("").length;
  const scoreOf = (start: number): number =>
    wanted.reduce((sum, { offset, weight, likeness }) => sum + weight * likeness(lines[start + offset] ?? ""), 0);
  const [start] = best([...new Set([...votedStarts(lines, squeezed), ...probed])].map((at) => [at, scoreOf(at)]));
  return start !== undefined && scoreOf(start) > total * LEAST_LIKENESS ? start : undefined;
}

const CHARACTER_NAMES: [RegExp, string][] = [
  [/[\u00A0\u2007\u202F]/, "no-break space"],
  [/\p{Zs}/u, "typographic space"],
  [/\p{Cf}|\p{Cc}/u, "invisible character"],
  [/\p{M}/u, "combining mark"],
  [/\p{Pi}|\p{Pf}/u, "curly quote"],
  [/\p{Pd}|\u2212/u, "typographic dash"],
  [/[\uFF01-\uFF5E]/, "full-width form"],
  [/\p{Script=Cyrillic}/u, "Cyrillic letter"],
  [/\p{Script=Greek}/u, "Greek letter"],
];

/** A character that passes for another, or for nothing, by its number and kind. */
export function nameOfOdd(character: string): string | undefined {
  const name = /[\t -~]/.test(character) ? undefined : CHARACTER_NAMES.find(([kind]) => kind.test(character))?.[1];
  return name && `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")} (${name})`;
}

function describeIndent(line: string): string {
  const indent = indentOf(line);
  if (indent === "") return "none";
  return indent.includes("\t") ? "tabs" : `${indent.length} spaces`;
}

/** Where in `line` a SEARCH that may begin in the middle of it lines up best, and for how many characters. */
function align(line: string, given: string): { from: number; same: number } {
  let [from, same] = [0, 0];
  for (let at; same < given.length && (at = line.indexOf(given.slice(0, same + 1), from)) >= 0; from = at) {
    while (same < given.length && line[at + same] === given[same]) same++;
  }
  return { from, same };
}

function describeLine(line: string, given: string, number: number, isFirst: boolean): string {
  const parted = given.split("").findIndex((unit, at) => unit !== line[at]);
  const { from, same } = isFirst ? align(line, given) : { from: 0, same: parted < 0 ? given.length : parted };
  const [actual, written] = [line.slice(from), given];
  const quote = (text: string): string =>
    `\`${safeSlice(text, Math.max(0, same - QUOTED_AROUND), same + QUOTED_AROUND)}\``;
  const oddIn = (text: string): string | undefined => {
    return (
      nameOfOdd(text.charAt(same)) ??
      (/\p{M}/u.test(text.charAt(same + 1)) ? nameOfOdd(text.charAt(same + 1)) : undefined)
    );
  };
  const [oddInFile, oddInSearch] = [oddIn(actual), oddIn(written)];
  if (oddInFile) {
    return ` Line ${number} has ${oddInFile} in ${quote(actual)}, and SEARCH does not. Copy it, or keep SEARCH to one side of it.`;
  }
  if (oddInSearch) return ` SEARCH has ${oddInSearch} in ${quote(written)}, where line ${number} has ${quote(actual)}.`;
  if (line.trim() === given.trim() && given.trim() !== "" && indentOf(line) !== indentOf(given)) {
    const [odd] = [...indentOf(line)].flatMap((space) => nameOfOdd(space) ?? []);
    return ` The indentation differs: the file has ${odd ?? describeIndent(line)}, SEARCH has ${describeIndent(given)}.`;
  }
  const where = `Line ${number} has ${quote(actual)} where SEARCH has ${quote(written)}.`;
  return squeeze(line) === squeeze(given) ? ` Only whitespace differs. ${where}` : ` ${where}`;
}

/** As our reads and searches print them, and as other agents' do. */
const LINE_NUMBER = /^ *\d+(?:[:-](?: |$)|[:\t→]| ?\| ?)/;

function describeNumbers(text: string, wanted: readonly string[]): string | undefined {
  if (wanted.filter((line) => LINE_NUMBER.test(line)).length * 2 < wanted.length) return undefined;
  // The numbers may be the file's own.
  if (wanted.some((line) => LINE_NUMBER.test(line) && text.includes(`\n${line}\n`))) return undefined;
  const bare = wanted.map((line) => line.replace(LINE_NUMBER, "")).join("\n");
  const advice = " It carries line numbers, which are not part of the file. Send SEARCH and REPLACE without them";
  const at = text.indexOf(bare);
  if (at < 0) return `${advice}.${describeNearest(text, bare.split("\n"))}`;
  const again = text.includes(bare, at + 1) ? ", and again further on, so add a line" : "";
  return `${advice}: it then matches at line ${text.slice(0, at).split("\n").length}${again}.`;
}

function describeNearest(text: string, wanted: readonly string[]): string {
  const lines = text.split("\n");
  const start = nearestStart(lines, wanted);
  if (start === undefined) return " Nothing like it is there; read the file again.";
  const different = wanted.findIndex((given, index) => {
    const line = lines[start + index] ?? "";
    if (wanted.length === 1) return true;
    return index === 0 ? !line.endsWith(given) : index === wanted.length - 1 ? !line.startsWith(given) : line !== given;
  });
  const index =
    different < 0
      ? Math.max(
          0,
          wanted.findIndex((given, at) => given !== lines[start + at]),
        )
      : different;
  const [line, given = ""] = [lines[start + index], wanted[index]];
  const difference = line === undefined ? "" : describeLine(line, given, start + index + 1, index === 0);
  const skipped = wanted.length > MAX_SHOWN_LINES ? Math.max(0, index - 5) : 0;
  const from = Math.min(Math.max(0, start + skipped - 2), lines.length - 1);
  const shown = lines.slice(from, from + Math.min(wanted.length, MAX_SHOWN_LINES) + 4);
  const excerpt = safeSlice(shown.join("\n"), 0, MAX_SHOWN_CHARACTERS);
  return `${difference} Nearest, lines ${from + 1}-${from + shown.length}:\n${excerpt}`;
}

/** Both texts have LF endings. */
export function describeMiss(text: string, search: string): string {
  const wanted = search.replace(/\n$/, "").split("\n");
  if (search.endsWith("\n") && text.endsWith(wanted.join("\n"))) {
    return " The file has no line break at its end, and SEARCH has.";
  }
  return describeNumbers(text, wanted) ?? describeNearest(text, wanted);
}
