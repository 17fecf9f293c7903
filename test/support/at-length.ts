const IS_QUICK = Boolean(process.env.REASONIX_PAIR_QUICK);

/** For a test that takes far longer than the rest. `npm test` skips it, unless it is given --all. */
export function itAtLength(title: string, test: Mocha.AsyncFunc): void {
  (IS_QUICK ? it.skip : it)(title, test);
}

/** How many of a seeded test's rounds are played: a third, unless `npm test` is given --all. */
export function shareOf(rounds: number): number {
  return IS_QUICK ? Math.ceil(rounds / 3) : rounds;
}

/** The same for a table of slow cases, of which every other is played. */
export function sampleOf<Case>(cases: readonly Case[]): readonly Case[] {
  return IS_QUICK ? cases.filter((_, index) => index % 2 === 0) : cases;
}
