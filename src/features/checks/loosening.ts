// The former tests fail with a change that has rewritten them. A rewrite that the old code fails asks for the new
// behaviour. Any other only asks for less, so it is put back, and the change has to pass without it.
import path from "node:path";
import { someOf } from "../../chat/questions";
import type { Reason } from "../../protocol/verdict";
import { failsAsBefore, type Outcome } from "./outcome";
import { ASSERTION, expects, TEST, wordsIn, type Mixture, type Rewrite } from "./rewrites";

type Run = (tree: Mixture) => Promise<Outcome | undefined>;

/** Runs that each try one rewrite. */
const MAX_RUNS = 24;

function onlyIn(one: string, other: string): string[] {
  const words = new Set(wordsIn(other));
  return wordsIn(one).filter((word) => !words.has(word));
}

const onlyAdds = ({ gone, come }: Rewrite): boolean => onlyIn(gone, come).length === 0;

function grouped<T>(items: readonly T[], keyOf: (item: T) => string | undefined): T[][] {
  const groups = new Map<string | undefined, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups].flatMap(([key, group]) => (key === undefined ? [] : [group]));
}

/** Why a check's pass is not to be trusted, if it is not. */
export async function loosening(all: readonly Rewrite[], run: Run): Promise<Reason | undefined> {
  const declaring = all.filter(({ declares }) => declares.length > 0);
  const withNeeds = (some: readonly Rewrite[]): Rewrite[] => {
    const needed = new Set(some);
    for (const { come } of needed) {
      const words = new Set(wordsIn(come));
      for (const other of declaring) if (other.declares.some((name) => words.has(name))) needed.add(other);
    }
    return [...needed];
  };
  const newTests = all.filter(({ gone, come, isFile }) => isFile || (!gone && expects(come)));
  const isSupport = (it: Rewrite): boolean => it.declares.length > 0 && onlyAdds(it);
  const lost = all.filter(({ gone, subject, test }) => subject && test && ASSERTION.test(gone) && !TEST.test(gone));
  /** A new assertion elsewhere in its test that is about the same call. */
  const succeeds = (heir: Rewrite, { path: file, test, subject = "" }: Rewrite): boolean =>
    heir.path === file && heir.test === test && withNeeds([heir]).some(({ come }) => come.includes(subject));
  const heirs = newTests.filter((heir) => lost.some((it) => !expects(it.come) && succeeds(heir, it)));
  const tried = all.filter(
    (it) => heirs.includes(it) || (!newTests.includes(it) && !isSupport(it) && (it.come || !expects(it.gone))),
  );
  // Rewrites in one test may break it one by one, and loosen it together.
  const inOneTest = grouped(tried, (it) => it.test && it.path + it.test)
    .flatMap((group) =>
      group.some(({ come }) => expects(come)) ? [group, group.filter(({ gone }) => !gone)] : [group],
    )
    .filter((group) => group.length > 1);
  const loose = await passedByOldCode([...inOneTest, ...tried.map((it) => [it])], (it) => run({ only: withNeeds(it) }));
  const about = (some: readonly Rewrite[]): string => someOf([...new Set(some.map((it) => it.path))]);
  if (!loose) return { code: "maybe-weakened", about: about(tried) };

  const meant = tried.filter((it) => !loose.has(it));
  const moved = all.filter(({ movedTo }) => meant.some((it) => it.path === movedTo));
  const kept = new Set(withNeeds([...meant, ...moved, ...newTests.filter((it) => !it.isFile || !TEST.test(it.come))]));
  const isSucceeded = (it: Rewrite): boolean =>
    lost.includes(it) && heirs.some((heir) => !loose.has(heir) && succeeds(heir, it));
  // That a name is needed does not make up for the assertion that has given way to it.
  const putBack = all.filter(
    (it) =>
      !isSucceeded(it) && (!kept.has(it) || (ASSERTION.test(it.gone) && it.declares.length > 0 && !expects(it.come))),
  );
  if (meant.length === 0) return { code: "weakened", about: about(putBack.length > 0 ? putBack : all) };
  let outcome = putBack.length > 0 ? (await run({ putBack }))?.outcome : "passed";
  // What was put back may be the input of a new assertion. Only the former ones have to hold without it.
  if (outcome === "failed") outcome = (await run({ putBack, muted: true }))?.outcome;
  return outcome === "passed"
    ? undefined
    : { code: outcome === "failed" ? "weakened" : "maybe-weakened", about: about(putBack) };
}

/** The rewrites of each group that brings the old code no new failure. Undefined where that would take too many runs. */
async function passedByOldCode(
  groups: readonly Rewrite[][],
  runWith: (rewrites: Rewrite[]) => Promise<Outcome | undefined>,
): Promise<Set<Rewrite> | undefined> {
  const newFailures = async (rewrites: Rewrite[]): Promise<string[] | undefined> => {
    const outcome = await runWith(rewrites);
    if (outcome?.outcome !== "failed") return undefined;
    const before = await runWith([]);
    if (before && failsAsBefore(outcome, before)) return undefined;
    return (outcome.failing ?? []).filter((name) => !before?.failing?.includes(name));
  };
  // Where the check names the tests that fail, one run tries a group in each test.
  const [byTest, open] = [grouped(groups, ([first]) => first?.test), new Set(groups)];
  for (let round = 0, size = Infinity; round < MAX_RUNS && open.size < size; round++) {
    const batch = byTest.flatMap((some) => some.slice(round, round + 1));
    batch.sort(([a], [b]) => (b?.test?.length ?? 0) - (a?.test?.length ?? 0));
    size = open.size;
    for (const name of (batch.length > 1 && (await newFailures(batch.flat()))) || [])
      open.delete(batch.find(([first]) => name.includes(first?.test ?? "\0")) ?? []);
  }
  // A renaming all over the tests, or snapshots that were taken anew, are one decision.
  const kindOf = (it: Rewrite): string =>
    [path.extname(it.path), onlyIn(it.gone, it.come), onlyIn(it.come, it.gone)].join(" ");
  const alike = grouped([...open], (group) => [...new Set(group.map(kindOf))].join()).map((some) => some.flat());
  if (alike.length > MAX_RUNS) return undefined;
  const loose = new Set<Rewrite>();
  for (const group of open.size > MAX_RUNS / 3 ? alike : open)
    if (!group.every((it) => loose.has(it)) && !(await newFailures(group))) for (const it of group) loose.add(it);
  return loose;
}
