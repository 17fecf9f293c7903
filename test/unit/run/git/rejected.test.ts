import assert from "node:assert/strict";
import { bringsRejected } from "../../../../src/proposal/rejected";
import { randomBelow } from "../../proposal/sequence";

const PLACES = 6;

describe("telling from content whether a commit holds a rejected hunk", () => {
  it("is right for any choice of hunks that are committed and rejected", () => {
    for (let seed = 1; seed <= 500; seed++) {
      const below = randomBelow(seed);
      // At each place the model inserts, replaces or deletes. The braces are the same everywhere.
      const edits = Array.from(
        { length: PLACES },
        (_, at) => [`old ${at}\nnew ${at} {\n}\n`, `new ${at}\n`, ""][below(3)],
      );
      const ending = below(2) ? "\n" : "\r\n";
      const side = (places: number[], end = "\n") => {
        const text = edits
          .map((edit, at) => `start ${at} {\n${places.includes(at) ? edit : `old ${at}\n`}}\n\n`)
          .join("");
        return { text: text.replaceAll("\n", end), encoding: "utf8" };
      };
      const rejected = below(PLACES);
      const some = () => [...edits.keys()].filter(() => below(2) === 0);
      const [committed, kept] = [some(), some().filter((at) => at !== rejected)];
      const rejection = { kept: side([], ending), refused: side([rejected], ending) };
      assert.equal(
        bringsRejected(rejection, side([]), side(committed), side(kept, ending)),
        committed.includes(rejected),
        `seed ${seed}`,
      );
      const acceptedLater = side([...kept, rejected], ending);
      assert.equal(bringsRejected(rejection, side([]), side(committed), acceptedLater), false, `seed ${seed}`);
    }
  });
});
