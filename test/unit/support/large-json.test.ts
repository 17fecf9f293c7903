import assert from "node:assert/strict";
import fc from "fast-check";
import { jsonAtOnce, jsonInSteps, withJsonAhead } from "../../../src/support/large-json";
import { atOnce } from "../../../src/support/steps";

describe("large JSON", () => {
  it("is what JSON.stringify gives, in steps and when a part was made ahead", async () => {
    const item = fc.option(fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }), { nil: undefined });
    const list = fc.tuple(item, item, fc.constantFrom(0, 200, 201, 400, 401));
    const long = list.map(([a, b, length]) => Array.from({ length }, (_, index) => (index % 3 ? a : b)));
    const part = fc.dictionary(fc.string(), fc.oneof(item, long), { maxKeys: 4 });
    const property = fc.asyncProperty(part, item, async (value, other) => {
      const whole = { other, value };
      assert.equal(atOnce(jsonInSteps(whole)).join(""), JSON.stringify(whole));
      assert.equal(await withJsonAhead(value, () => jsonAtOnce(whole).join("")), JSON.stringify(whole));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
