// FIRST_SEED=73 SEQUENCES=1 plays that one again.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { shareOf } from "../../../support/at-length";
import { bash } from "../../../support/git";
import { writeFiles } from "../../../support/scratch";
import { describeOnLinux } from "../tree/support";
import { Sequence } from "./sequence";
import { HISTORY, PROJECT } from "./steps";

const [first, count] = [Number(process.env.FIRST_SEED ?? 1), Number(process.env.SEQUENCES ?? shareOf(15))];
/** These once failed, and no other test has their case. */
const FOUND = [2255];

describeOnLinux("random commands, git, edits and jobs", () => {
  let template;
  before(() => {
    template = fs.mkdtempSync(path.join(os.tmpdir(), "pair-test-"));
    writeFiles(template, PROJECT);
    bash(template, `${HISTORY}; rm -r .git/hooks`);
  });
  after(() => fs.rmSync(template, { recursive: true }));

  for (const seed of [...Array.from({ length: count }, (_, n) => first + n), ...(process.env.SEQUENCES ? [] : FOUND)]) {
    it(`see, apply and undo what plain bash does (seed ${seed})`, async () => {
      const sequence = new Sequence(seed);
      await sequence
        .play(template, seed % 10 === 0 ? 12 : 3 + (seed % 4))
        .catch(({ message, actual, expected, stack }) => {
          const [ours, plain] = [actual, expected].map((it) => (Array.isArray(it) ? it : String(it).split("\n")));
          const only = (sign, own, other) =>
            own.filter((line) => !other.includes(line)).map((line) => `${sign} ${line}`);
          const found = actual === undefined ? [stack] : [...only("chat:", ours, plain), ...only("bash:", plain, ours)];
          assert.fail([message.split("\n")[0], ...sequence.trace, ...found].join("\n"));
        });
    });
  }
});
