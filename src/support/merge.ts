import { diffLines, type LineChange } from "./line-diff";
import { hasMixedEndings, spliceLines, splitLines, type Splice } from "./lines";

export interface Merged {
  /** Without the changes that clash. */
  text: string;
  /** The line of `current`, from 1, at which each of those would have gone. */
  clashes: number[];
}

/** Each one costs a search of the whole file. */
const MAX_RELOCATIONS = 50;

function overlap(a: Pick<LineChange, "start" | "end">, b: Pick<LineChange, "start" | "end">): boolean {
  if (a.start === a.end && b.start === b.end) return a.start === b.start;
  return a.start < b.end && b.start < a.end;
}

function surroundings(lines: readonly string[], index: number): string {
  return `${lines[index - 1] ?? ""}\n${lines[index] ?? ""}\n${lines[index + 1] ?? ""}`;
}

/** Whether the text around a line of `base` occurs more often in `current`, as when its function was copied. */
function copyDetector(base: readonly string[], current: readonly string[]): (line: number) => boolean {
  const surplus = new Map<string, number>();
  for (const [lines, step] of [[current, 1] as const, [base, -1] as const]) {
    for (let index = 0; index < lines.length; index++) {
      const key = surroundings(lines, index);
      surplus.set(key, (surplus.get(key) ?? 0) + step);
    }
  }
  return (line) => /[\p{L}\d]/u.test(base[line] ?? "") && (surplus.get(surroundings(base, line)) ?? 0) > 0;
}

/** The line at which `wanted` stands, if it stands there alone. */
function onlyPlace(lines: readonly string[], wanted: readonly string[]): number | undefined {
  const text = `\n${lines.join("\n")}\n`;
  const needle = `\n${wanted.join("\n")}\n`;
  const at = text.indexOf(needle);
  if (at < 0 || needle.trim() === "" || text.includes(needle, at + 1)) return undefined;
  return text.slice(0, at).split("\n").length - 1;
}

/** Carries the change from `base` to `changed` over to `current`, which may have changed too. */
export function merge(base: string, changed: string, current: string): Merged {
  if (current === base || current === changed) return { text: changed, clashes: [] };
  const [old, ours, theirs] = [splitLines(base), splitLines(changed), splitLines(current)];
  const theirChanges = diffLines(old.texts, theirs.texts);
  const wasCopied = copyDetector(old.texts, theirs.texts);
  const keepsEndings = hasMixedEndings(current) || hasMixedEndings(changed);
  const placed: Splice[] = [];
  const clashes: number[] = [];
  let [next, shift, relocations] = [0, 0, 0];

  for (const change of diffLines(old.texts, ours.texts)) {
    let other = theirChanges[next];
    for (; other && other.end <= change.start && !overlap(change, other); other = theirChanges[++next]) {
      shift = other.newEnd - other.end;
    }
    const texts = ours.texts.slice(change.newStart, change.newEnd);
    const removed = old.texts.slice(change.start, change.end);
    let start: number | undefined = change.start + shift;
    if (other && overlap(change, other)) {
      const sameLines = other.start === change.start && other.end === change.end;
      const sameSize = other.newEnd - other.newStart === texts.length;
      if (sameLines && sameSize && texts.every((text, index) => text === theirs.texts[other.newStart + index]))
        continue;
      const mayHaveMoved = ++relocations <= MAX_RELOCATIONS && onlyPlace(old.texts, removed) !== undefined;
      start = mayHaveMoved ? onlyPlace(theirs.texts, removed) : undefined;
    } else if (removed.length > 0 && wasCopied(change.start)) {
      start = undefined;
    }
    const endings = keepsEndings ? ours.endings.slice(change.newStart, change.newEnd) : undefined;
    if (start === undefined) clashes.push(Math.min(change.start + shift + 1, theirs.texts.length));
    else placed.push({ start, end: start + removed.length, texts, endings });
  }

  const apart: Splice[] = [];
  for (const splice of placed.sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (splice.start < (apart.at(-1)?.end ?? 0)) clashes.push(splice.start + 1);
    else apart.push(splice);
  }
  return { text: spliceLines(theirs, apart), clashes };
}

/** Undefined when the two changes clash. */
export function mergeCleanly(base: string, changed: string, current: string): string | undefined {
  const { text, clashes } = merge(base, changed, current);
  return clashes.length === 0 ? text : undefined;
}
