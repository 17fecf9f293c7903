import assert from "node:assert/strict";
import fs from "node:fs";
import { documentedNames } from "./surface";

const SNAPSHOT = "test/fixtures/public-surface.txt";

describe("the names that the user docs show", () => {
  it("change only on purpose", () => {
    const names = `${documentedNames().join("\n")}\n`;
    if (process.env.UPDATE_FIXTURES) fs.writeFileSync(SNAPSHOT, names);
    const advice = "A released name must keep working. For a new one, run the tests with UPDATE_FIXTURES=1.";
    assert.equal(names, fs.readFileSync(SNAPSHOT, "utf8"), advice);
  });
});
