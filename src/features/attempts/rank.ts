// Which attempt is the best: by its verdict, then by the others' tests, then by the least output.
import type { AttemptResult, Attempts } from "../../log/attempts";

/** From the best. */
const STANDINGS = ["proven", "passed", "untested", "failed-before", "failed", "unchanged", "unfinished"];

type Results = readonly (AttemptResult | null)[];
type Choice = NonNullable<Attempts["chosen"]>;

const MEASURES: [by: Choice["by"], measure: (result: AttemptResult) => number][] = [
  ["verdict", ({ standing }) => STANDINGS.indexOf(standing)],
  ["tests", ({ fails = [] }) => fails.length],
  ["output", ({ outputTokens }) => outputTokens],
];

/** The numbers, from 1, of those that the first `measures` leave level at the top. */
export function leaders(results: Results, measures: number): number[] {
  let left = results.flatMap((result, at) => (result && result.standing !== "unfinished" ? { result, at } : []));
  for (const [, measure] of MEASURES.slice(0, measures)) {
    const least = Math.min(...left.map(({ result }) => measure(result)));
    left = left.filter(({ result }) => measure(result) === least);
  }
  return left.map(({ at }) => at + 1);
}

/** Undefined where none has finished. */
export function best(results: Results): Choice | undefined {
  for (const [at, [by]] of MEASURES.entries()) {
    const [attempt, rival] = leaders(results, at + 1);
    if (attempt && (!rival || by === "output")) return { attempt, by };
  }
  return undefined;
}
