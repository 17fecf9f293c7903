import { markdownTable } from "../../src/support/text";
import { WAYS, type Trial } from "./trial";

const VERDICTS = ["proven", "passed", "failed", "untested"];

const solvedIn = (trials: Trial[]) => trials.filter(({ solved }) => solved).length;

/** The two-sided sign test: how often a fair coin would split the differing pairs this unevenly. */
function byChance(wins: number, losses: number): number {
  const all = wins + losses;
  let [term, tail] = [0.5 ** all, 0];
  for (let count = 0; count <= Math.min(wins, losses); term *= (all - count) / ++count) tail += term;
  return Math.min(1, 2 * tail);
}

/** A cost that is unknown makes the sum unknown. */
const costOf = (trials: Trial[]) => trials.reduce((sum, { costUsd }) => sum + (costUsd ?? NaN), 0);
const shown = (value: number, format: (value: number) => string) => (Number.isFinite(value) ? format(value) : "–");
const dollars = (value: number) => shown(value, () => `$${value.toFixed(4)}`);

/** A task's nth run in one way is paired with its nth in the other. One that has no partner is left out. */
function compare(trials: Trial[], from: string, to: string): string[] {
  const others = trials.filter(({ way }) => way === to);
  const pairs = trials
    .filter(({ way }) => way === from)
    .flatMap((one) => {
      const at = others.findIndex(({ task }) => task === one.task);
      return at < 0 ? [] : [[one, others.splice(at, 1)[0]]];
    });
  const gained = pairs.filter(([a, b]) => b.solved && !a.solved).length;
  const lost = pairs.filter(([a, b]) => a.solved && !b.solved).length;
  const ratio = costOf(pairs.map(([, b]) => b)) / costOf(pairs.map(([a]) => a));
  const figures = [
    pairs.length,
    gained,
    lost,
    byChance(gained, lost).toFixed(2),
    shown(ratio, () => `${ratio.toFixed(2)}×`),
  ];
  return [`${from} → ${to}`, ...figures.map(String)];
}

/** Markdown. */
export function report(trials: Trial[]): string {
  const byVerdict = VERDICTS.map((name) => {
    const own = trials.filter(({ verdict }) => verdict === name);
    return [name, String(solvedIn(own)), String(own.length - solvedIn(own))];
  });
  const byWay = WAYS.map(({ way }) => {
    const own = trials.filter((one) => one.way === way);
    return [way, `${solvedIn(own)} of ${own.length}`, dollars(costOf(own)), dollars(costOf(own) / solvedIn(own))];
  });
  const [high, max, twice] = WAYS.map(({ way }) => way);
  return [
    markdownTable(["Verdict", "Hidden check passes", "Hidden check fails"], byVerdict),
    markdownTable(["Way", "Solved", "Cost", "Cost for each solved"], byWay),
    markdownTable(
      ["Change", "Pairs", "Gained", "Lost", "p", "Cost"],
      [compare(trials, high, max), compare(trials, max, twice)],
    ),
    "A p above 0.05 may well be chance: raise LIVE_RUNS. Costs compare only if prices did not halve or double meanwhile.",
  ].join("\n\n");
}
