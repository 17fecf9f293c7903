import assert from "node:assert/strict";
import fc from "fast-check";
import { importsIn } from "../../../src/workspace/note-imports";

const RUNS = { seed: 14, numRuns: 400 };

describe("the imports of notes", () => {
  it("are found in prose, and never in code or in an address", () => {
    const line = fc.constantFrom(
      "See @a.md.",
      "@a.md",
      "(@a.md)",
      "见：@a.md。",
      "**@a.md**",
      "`@b.md`",
      "me@b.md",
      "```\n@b.md\n```",
      "",
    );
    fc.assert(
      fc.property(fc.array(line), (lines) => {
        const targets = importsIn(lines.join("\n")).map(({ target }) => target);
        assert.deepEqual(
          targets,
          lines.flatMap((text) => (text.includes("@a.md") ? "a.md" : [])),
        );
      }),
      RUNS,
    );
  });
});
