import assert from "node:assert/strict";
import v8 from "node:v8";
import { withLateOptimizing } from "../../../src/support/wasm";

describe("loading a grammar", () => {
  it("changes V8's flags only meanwhile, also for two at once and where one fails", async () => {
    const before = v8.cachedDataVersionTag();
    const failing = withLateOptimizing(() => Promise.reject(new Error("damaged")));
    const meanwhile = withLateOptimizing(async () => v8.cachedDataVersionTag());
    await assert.rejects(failing, /damaged/);
    assert.notEqual(await meanwhile, before);
    assert.equal(v8.cachedDataVersionTag(), before);
  });
});
