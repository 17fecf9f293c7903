// SEQUENCES=10000 npx mocha test/unit/proposal/sequences.test.ts
// A failure names its seed: FIRST_SEED=123 SEQUENCES=1 plays that one again.
import assert from "node:assert/strict";
import { shareOf } from "../../support/at-length";
import { afterTest, scratchFolder } from "../../support/scratch";
import { bypassThreadPool, Sequence } from "./sequence";

const [first, count] = [Number(process.env.FIRST_SEED ?? 1), Number(process.env.SEQUENCES ?? shareOf(100))];
const stepsFor = (seed) => 8 + (seed % 13);

describe("random reviews", () => {
  it(`agree with the reference model on disk, cards and notes, and lose no typing (${count} sequences)`, async function () {
    this.timeout(count * 2000 + 60_000);
    const folder = scratchFolder();
    afterTest(bypassThreadPool());
    const failures: string[][] = [];
    for (let seed = first; seed < first + count; seed++) {
      const sequence = new Sequence(folder, seed);
      await sequence.play(stepsFor(seed)).catch(({ message, actual, expected, stack }) => {
        const found = actual === undefined ? stack : JSON.stringify({ actual, expected });
        failures.push([`Seed ${seed}: ${message}`, ...sequence.trace, found]);
      });
    }
    const shortest = failures.sort((a, b) => a.length - b.length).slice(0, 3);
    assert.ok(
      failures.length === 0,
      `${failures.length} failed.\n\n${shortest.map((it) => it.join("\n  ")).join("\n")}`,
    );
  });
});
