import assert from "node:assert/strict";
import { replaceOnce } from "../../../src/edits/replace";
import { toLf } from "../../../src/support/lines";
import { check, rows, text } from "../../support/texts";

describe("replacing", () => {
  it("changes no character outside the match", () => {
    check(text, text, text, text, (head, middle, tail, replace) => {
      const result = replaceOnce(`${head}<${middle}>${tail}`, { search: toLf(`<${middle}>`), replace }, "f");
      assert.ok(result.startsWith(head) && result.endsWith(tail));
      assert.equal(toLf(result), toLf(head) + toLf(replace) + toLf(tail));
    });
  });

  it("removes whole lines for a block with no replacement", () => {
    const removing = (search) => ({ search, replace: "", block: { removesLines: true } });
    assert.equal(replaceOnce("a\r\nb\r\nc\r\n", removing("b"), "f"), "a\r\nc\r\n");
    assert.equal(replaceOnce("a\r\nb", removing("b"), "f"), "a");
  });

  it("does not let a block match half a word", () => {
    assert.throws(
      () => replaceOnce("max = 10\n", { search: "max = 1", replace: "max = 2", block: {} }, "f"),
      /Nearest[^]*max = 10/,
    );
  });

  it("shows the place where a long SEARCH first goes wrong", () => {
    const search = rows(300).slice(100).join("").replace("row 250", "row two fifty");
    assert.throws(() => replaceOnce(rows(400).join(""), { search, replace: "" }, "f"), /\nrow 250\n/);
  });
});
