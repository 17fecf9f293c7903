import assert from "node:assert/strict";
import { Comparison } from "../../../src/proposal/comparison";
import { isPauseDue, pace } from "../../../src/support/pace";

describe("paced work", () => {
  it("lets timers run while two long texts are compared, with the same result", async () => {
    const text = (mark) => Array.from({ length: 120_000 }, (_, n) => `line ${n}${n % 10 ? "" : mark}\n`).join("");
    const [before, after] = [text("a"), text("b")];
    let ticks = 0;
    const timer = setInterval(() => ticks++);
    const comparison = await Comparison.of(before, after).finally(() => clearInterval(timer));
    assert.deepEqual([ticks > 0, comparison.counts()], [true, { added: 12_000, removed: 12_000 }]);
    assert.equal(comparison.withOnly(comparison.changes), after);
  });

  it("takes turns, and lets the event loop run between any two stretches", async () => {
    const order = [];
    const useUpStretch = () => {
      while (!isPauseDue());
    };
    const work = async (name) => {
      for (let round = 0; round < 2; round++) {
        await pace();
        order.push(name);
        setTimeout(() => order.push("timer"));
        useUpStretch();
        for (const end = performance.now() + 2; performance.now() < end;);
      }
    };
    useUpStretch();
    await Promise.all([work("a"), work("b")]);
    assert.deepEqual(order, ["a", "timer", "b", "timer", "a", "timer", "b"]);
  });
});
