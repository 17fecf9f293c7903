import { diffArrays } from "diff";
import { atOnce, type Steps } from "./steps";

/** Lines `start` to `end` of the old side became `newStart` to `newEnd` of the new. Ends are exclusive. */
export interface LineChange {
  start: number;
  end: number;
  newStart: number;
  newEnd: number;
}

/** Myers' time grows with the square of this. */
const MAX_EDIT_DISTANCE = 600;
const LINES_A_STEP = 4096;
const [LONG_TEXT, HUGE_TEXT] = [20_000, 100_000];

function myers(before: readonly string[], after: readonly string[], range: LineChange): LineChange[] | undefined {
  if (range.start === range.end && range.newStart === range.newEnd) return [];
  if (range.start === range.end || range.newStart === range.newEnd) return [range];
  const parts = diffArrays(before.slice(range.start, range.end), after.slice(range.newStart, range.newEnd), {
    maxEditLength: range.end - range.start > HUGE_TEXT ? MAX_EDIT_DISTANCE / 10 : MAX_EDIT_DISTANCE,
    // Given a comparator, the library does not first index every line, which in a long file costs more than the diff.
    ...(range.end - range.start > LONG_TEXT && { comparator: (a: string, b: string) => a === b }),
  });
  if (!parts) return undefined;
  const changes: LineChange[] = [];
  let { start, newStart } = range;
  for (const { added, removed, count } of parts) {
    const end = start + (added ? 0 : count);
    const newEnd = newStart + (removed ? 0 : count);
    const last = changes.at(-1);
    if (added || removed) {
      if (last?.end === start && last.newEnd === newStart) Object.assign(last, { end, newEnd });
      else changes.push({ start, end, newStart, newEnd });
    }
    [start, newStart] = [end, newEnd];
  }
  return changes;
}

const [UNSEEN, REPEATED] = [-1, -2];

/** For each old line that occurs once on each side, its place among the new. For any other, less than 0. */
function* uniquePlaces(before: readonly string[], after: readonly string[]): Steps<Int32Array> {
  const [once, places] = [new Map<string, number>(), new Int32Array(before.length).fill(UNSEEN)];
  for (const [old, line] of before.entries()) {
    once.set(line, once.has(line) ? REPEATED : old);
    if (old % LINES_A_STEP === 0) yield;
  }
  for (const [place, line] of after.entries()) {
    const old = once.get(line) ?? UNSEEN;
    if (old >= 0) places[old] = places[old] === UNSEEN ? place : REPEATED;
    if (place % LINES_A_STEP === 0) yield;
  }
  return places;
}

/** The longest run of those old lines that keep their order. */
function* anchors(places: Int32Array): Steps<number[]> {
  const [piles, previous] = [[] as number[], new Int32Array(places.length)];
  for (const [old, place] of places.entries()) {
    if (old % LINES_A_STEP === 0) yield;
    if (place < 0) continue;
    let [low, high] = [0, piles.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((places[piles[middle] ?? 0] ?? 0) < place) low = middle + 1;
      else high = middle;
    }
    piles[low] = old;
    previous[old] = piles[low - 1] ?? UNSEEN;
  }
  const chain: number[] = [];
  for (let old = piles.at(-1) ?? UNSEEN; old >= 0; old = previous[old] ?? UNSEEN) chain.push(old);
  return chain.reverse();
}

function trimmed(before: readonly string[], after: readonly string[], range: LineChange): LineChange {
  let { start, end, newStart, newEnd } = range;
  while (start < end && newStart < newEnd && before[start] === after[newStart])
    [start, newStart] = [start + 1, newStart + 1];
  while (start < end && newStart < newEnd && before[end - 1] === after[newEnd - 1])
    [end, newEnd] = [end - 1, newEnd - 1];
  return { start, end, newStart, newEnd };
}

/** The least change where that is cheap to find, and a coarser one for a rewrite, so that time stays near linear. */
export function diffLines(before: readonly string[], after: readonly string[]): LineChange[] {
  return atOnce(diffInSteps(before, after));
}

export function* diffInSteps(before: readonly string[], after: readonly string[]): Steps<LineChange[]> {
  const exact = myers(before, after, { start: 0, end: before.length, newStart: 0, newEnd: after.length });
  if (exact) return exact;
  const [places, changes] = [yield* uniquePlaces(before, after), [] as LineChange[]];
  let [start, newStart] = [0, 0];
  for (const end of (yield* anchors(places)).concat(before.length)) {
    const newEnd = places[end] ?? after.length;
    const gap = (end > start || newEnd > newStart) && trimmed(before, after, { start, end, newStart, newEnd });
    if (gap) {
      changes.push(...(myers(before, after, gap) ?? [gap]));
      yield;
    }
    [start, newStart] = [end + 1, newEnd + 1];
  }
  return changes;
}

/** How many characters two texts share at their start, and then at their end. */
export function sharedEnds(a: string, b: string): { head: number; tail: number } {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return { head, tail };
}
