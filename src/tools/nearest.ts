import { editDistance, loosely } from "../support/spelling";

const LONGEST_COMPARED = 200;

/** From 0 to 1: the share of characters that need no edit to turn one text into the other. */
export function likeness(one: string, other: string): number {
  const [a, b] = [one.slice(0, LONGEST_COMPARED), other.slice(0, LONGEST_COMPARED)];
  return 1 - editDistance(a, b) / Math.max(1, a.length, b.length);
}

const NEAR = 0.6;

/** The names that `given` may be a slip for, the likeliest first. */
export function nearestNames(given: string, names: readonly string[]): string[] {
  const words = given.match(/[A-Z]?[a-z]{3,}/g)?.map(loosely) ?? [];
  return names
    .map((name) => ({ name, score: likeness(loosely(given), loosely(name)) }))
    .filter(({ name, score }) => score >= NEAR || words.some((word) => loosely(name).includes(word)))
    .sort((a, b) => b.score - a.score)
    .map(({ name }) => name);
}
