import assert from "node:assert/strict";
import { Comparison } from "../../../src/proposal/comparison";
import { findPlaceholder } from "../../../src/file-tools/elision";
import { rows } from "../../support/texts";

describe("placeholders", () => {
  const found = (comment, kept = 2) =>
    findPlaceholder(new Comparison(rows(40).join(""), `${rows(kept).join("")}${comment}\n`));

  it("are found in any comment syntax", () => {
    for (const comment of [
      "// ... rest of the file",
      "# existing code here",
      "/* ... */",
      "<!-- unchanged -->",
      "// 其余代码不变",
      "...",
    ]) {
      assert.equal(found(comment), comment);
    }
  });

  it("are not seen in code, in plain comments, or where nothing is lost", () => {
    assert.deepEqual(
      [found("...rest,"), found("// Sorts the users."), found("// as before", 40)],
      [undefined, undefined, undefined],
    );
  });
});
