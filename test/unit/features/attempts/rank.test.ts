import assert from "node:assert/strict";
import { pick, seeded } from "../../../../benchmarks/support/random";
import { best } from "../../../../src/features/attempts/rank";

const ORDER = ["proven", "passed", "untested", "failed-before", "failed", "unchanged", "unfinished"];

describe("the best of several attempts", () => {
  it("is beaten by none on its verdict, then the others' tests, then its output, and says which decided", () => {
    const random = seeded("attempts");
    for (let round = 0; round < 2000; round++) {
      const results = Array.from({ length: pick(random, [2, 3, 4]) }, () => {
        const [standing, fails] = [pick(random, [...ORDER, "proven", "proven"]), pick(random, [[], [], [1], [1, 2]])];
        return random() < 0.1 ? null : { standing, fails, outputTokens: pick(random, [1, 2, 3]), files: 1 };
      });
      const scores = results.map((it) => it && `${ORDER.indexOf(it.standing)}${it.fails.length}${it.outputTokens}`);
      const [first, second = "---"] = scores.filter((score) => score && score[0] !== "6").sort();
      const by = first?.[0] !== second[0] ? "verdict" : first[1] !== second[1] ? "tests" : "output";
      assert.deepEqual(best(results), first && { attempt: scores.indexOf(first) + 1, by }, JSON.stringify(results));
    }
  });
});
