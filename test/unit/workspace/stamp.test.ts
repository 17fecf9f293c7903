import assert from "node:assert/strict";
import { mayBeWrittenSince, untilSettled } from "../../../src/workspace/stamp";

describe("a stamp that has been waited for", () => {
  it("is settled, wherever in a millisecond it was made", async () => {
    for (let round = 0; round < 40; round++) {
      const time = Date.now() - 48 + (round + 0.5) / 40;
      const stamp = { ino: 1, size: 1, mode: 1, mtimeMs: time, ctimeMs: time };
      await untilSettled([stamp]);
      assert.equal(mayBeWrittenSince(stamp, Date.now()), false);
    }
  });
});
