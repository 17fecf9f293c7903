import assert from "node:assert/strict";
import fc from "fast-check";
import { piecesOf } from "../../../src/log/pieces";

const assembled = (base, pieces) =>
  Buffer.concat(pieces.map((it) => (Array.isArray(it) ? base.subarray(...it) : Buffer.from(it, "latin1"))));

describe("bytes as pieces of similar ones", () => {
  it("give the same bytes again, and hold little but what is new", () => {
    const edit = fc.tuple(fc.nat(2000), fc.nat(300), fc.uint8Array({ maxLength: 60 }));
    const line = fc.constantFrom(
      (n) => `line ${n} of a file\n`,
      () => "the same line\n",
    );
    const property = fc.property(line, fc.array(edit, { maxLength: 6 }), (lineOf, edits) => {
      const lines = Array.from({ length: 2000 }, (_, n) => Buffer.from(lineOf(n)));
      const base = Buffer.concat(lines);
      for (const [at, count, added] of edits) lines.splice(at, count, Buffer.from(added));
      const pieces = piecesOf(base, Buffer.concat(lines));
      assert.ok(assembled(base, pieces).equals(Buffer.concat(lines)));
      assert.ok(pieces.filter((it) => typeof it === "string").join("").length <= 600 * edits.length);
    });
    fc.assert(property, { seed: 3, numRuns: 200 });
  });
});
