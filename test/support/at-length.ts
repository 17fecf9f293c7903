/** For a test that takes far longer than the rest. `npm test` skips it, unless it is given --all. */
export function itAtLength(title: string, test: Mocha.AsyncFunc): void {
  (process.env.REASONIX_PAIR_QUICK ? it.skip : it)(title, test);
}

/** How many of a seeded test's rounds are played: half, unless `npm test` is given --all. */
export function shareOf(rounds: number): number {
  return process.env.REASONIX_PAIR_QUICK ? Math.ceil(rounds / 2) : rounds;
}
