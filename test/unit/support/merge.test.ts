import assert from "node:assert/strict";
import fc from "fast-check";
import { Comparison } from "../../../src/proposal/comparison";
import { merge, mergeCleanly } from "../../../src/support/merge";
import { check, rows, text } from "../../support/texts";

describe("hunks", () => {
  it("lead to the new text when all are accepted, and to the old when all are rejected", () => {
    check(text, text, (before, after) => {
      let [accepted, rejected] = [before, after];
      for (let open; (open = new Comparison(accepted, after)).changes.length > 0;)
        accepted = open.withOnly([open.changes.at(-1)]);
      for (let open; (open = new Comparison(before, rejected)).changes.length > 0;)
        rejected = open.without(open.changes[0]);
      assert.deepEqual([accepted, rejected], [after, before]);
      const ids = new Comparison(before, after).hunks().map(({ id }) => id);
      assert.equal(new Set(ids).size, ids.length);
    });
  });

  it("stay exact and quick for a huge rewrite", () => {
    const before = rows(100_000);
    const after = before.map((row, index) => (index % 10 === 0 ? "changed\n" : row));
    assert.deepEqual(new Comparison(before.join(""), after.join("")).counts(), { added: 10_000, removed: 10_000 });
    assert.equal(new Comparison(before.join(""), before.toReversed().join("")).counts().added, 99_999);
  });
});

describe("merging", () => {
  it("keeps both sides' changes to different lines, and takes one back out again", () => {
    const owners = fc.array(fc.tuple(fc.constantFrom("", "ours", "theirs"), fc.nat(2)), {
      minLength: 1,
      maxLength: 12,
    });
    check(owners, fc.constantFrom("\n", "\r\n"), (lines, ending) => {
      const version = (...sides) =>
        lines
          .map(
            ([owner, count], index) =>
              `${sides.includes(owner) ? rows(count, `${owner} ${index}`).join("") : `old ${index}\n`}fixed ${index}\n`,
          )
          .join("")
          .replaceAll("\n", ending);
      assert.equal(mergeCleanly(version(), version("ours"), version("theirs")), version("ours", "theirs"));
      assert.equal(mergeCleanly(version("ours"), version(), version("ours", "theirs")), version("theirs"));
    });
  });

  it("never loses a line that the user added", () => {
    check(text, text, fc.nat(12), (base, changed, place) => {
      const current = base.split("\n").toSpliced(place, 0, "mine").join("\n");
      assert.match(merge(base, changed, current).text, /mine/);
    });
  });

  it("follows lines that were moved", () => {
    assert.equal(mergeCleanly("x = 1\na\nb\nc\n", "x = 2\na\nb\nc\n", "a\nb\nc\nx = 1\n"), "a\nb\nc\nx = 2\n");
  });

  it("reports a clash for the same line, the same gap, and a copied block", () => {
    assert.deepEqual(merge("a\nb\n", "a\nB\n", "a\nmine\n"), { text: "a\nmine\n", clashes: [2] });
    assert.equal(mergeCleanly("a\nb\n", "a\nours\nb\n", "a\nmine\nb\n"), undefined);
    assert.equal(mergeCleanly("{\nx\n}\n", "{\ny\n}\n", "{\nx\n}\n{\nx\n}\n"), undefined);
  });
});
