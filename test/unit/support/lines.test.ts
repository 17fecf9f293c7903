import assert from "node:assert/strict";
import { toLf, withEndingsOf } from "../../../src/support/lines";
import { check, text } from "../../support/texts";

describe("line endings", () => {
  it("come back for a text that lost them", () => {
    check(text, text, (original, other) => {
      assert.equal(withEndingsOf(original, toLf(original)), original);
      assert.equal(toLf(withEndingsOf(original, other)), toLf(other));
    });
  });
});
