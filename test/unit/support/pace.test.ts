import assert from "node:assert/strict";
import { isPauseDue, pace } from "../../../src/support/pace";

describe("paced work", () => {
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
