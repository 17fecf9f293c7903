/** A name without what people vary: letter case and width, and `_`, `-` or blanks between its words. */
export function loosely(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]/g, "");
}

/** The name that `given` spells, exactly or loosely. */
export function spelledBy<Name extends string>(given: string, names: readonly Name[]): Name | undefined {
  return names.find((name) => name === given) ?? names.find((name) => loosely(name) === loosely(given));
}

const LONGEST_NAME = 64;

/** The name that `given` may be a slip for: a few letters away, or holding it. */
export function nearest(given: string, names: readonly string[]): string | undefined {
  const typed = loosely(given).slice(0, LONGEST_NAME);
  const ranked = names
    .map((name) => ({ name, own: loosely(name), slips: editDistance(typed, loosely(name)) }))
    .sort((a, b) => a.slips - b.slips);
  const overlaps = (own: string): boolean =>
    Math.min(own.length, typed.length) >= 4 && (own.includes(typed) || typed.includes(own));
  const close = ranked.find(({ own, slips }) => slips <= Math.max(1, Math.floor(own.length / 3)));
  return (close ?? ranked.find(({ own }) => overlaps(own)))?.name;
}

const LONGEST_COMPARED = 200;

/** From 0 to 1: the share of characters that need no edit to turn one text into the other. */
export function likeness(one: string, other: string): number {
  const [a, b] = [one.slice(0, LONGEST_COMPARED), other.slice(0, LONGEST_COMPARED)];
  return 1 - editDistance(a, b) / Math.max(1, a.length, b.length);
}

const NEAR = 0.6;

/** For the model, which invents names: those near `given` or that share a word with it, the likeliest first. */
export function nearestNames(given: string, names: readonly string[]): string[] {
  const words = given.match(/[A-Z]?[a-z]{3,}/g)?.map(loosely) ?? [];
  return names
    .map((name) => ({ name, score: likeness(loosely(given), loosely(name)) }))
    .filter(({ name, score }) => score >= NEAR || words.some((word) => loosely(name).includes(word)))
    .sort((a, b) => b.score - a.score)
    .map(({ name }) => name);
}

/** Two letters that changed places count as one slip. */
function editDistance(a: string, b: string): number {
  let [twoAbove, above] = [[] as number[], Array.from({ length: b.length + 1 }, (_, column) => column)];
  for (let row = 1; row <= a.length; row++) {
    const costs = [row];
    for (let column = 1; column <= b.length; column++) {
      const swapped = a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      costs[column] = Math.min(
        (above[column] ?? 0) + 1,
        (costs[column - 1] ?? 0) + 1,
        (above[column - 1] ?? 0) + (a[row - 1] === b[column - 1] ? 0 : 1),
        swapped ? (twoAbove[column - 2] ?? 0) + 1 : Infinity,
      );
    }
    [twoAbove, above] = [above, costs];
  }
  return above[b.length] ?? 0;
}
