import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { look, namesIn, realPathIfPresent, textOf } from "../../../src/run/files";
import { whileFilesStay } from "../../../src/workspace/file-memo";
import { untilSettled } from "../../../src/workspace/stamp";
import { scratchFolder } from "../../support/scratch";

const READERS = { look: (file) => look(file)?.mode, namesIn, textOf, realPathIfPresent };
const answer = (top, questions) => questions.map(([reader, name]) => READERS[reader](`${top}/${name}`));

const CHANGES = {
  write: (file, other) => fs.writeFileSync(file, other),
  folder: (file) => fs.mkdirSync(file, { recursive: true }),
  remove: (file) => fs.rmSync(file, { recursive: true }),
  link: (file, other) => (fs.rmSync(file, { force: true }), fs.symlinkSync(path.basename(other), file)),
  move: (file, other) => fs.renameSync(file, other),
  moveAndLink: (file, other) => (fs.renameSync(file, other), fs.symlinkSync(other, file)),
};

const settle = (folder) => {
  fs.writeFileSync(`${folder}/clock`, "");
  return untilSettled([fs.statSync(`${folder}/clock`)]);
};

(process.platform === "win32" ? describe.skip : describe)("a result that is kept while its files stay", () => {
  it("is always what reading them anew gives", async () => {
    const name = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 }).map((it) => it.join("/"));
    const change = fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), name, name);
    const story = fc.record({
      questions: fc.array(fc.tuple(fc.constantFrom(...Object.keys(READERS)), name), { minLength: 1, maxLength: 3 }),
      changes: fc.array(change, { minLength: 8, maxLength: 8 }),
    });
    const base = scratchFolder();
    const stories = fc.sample(story, { seed: 7, numRuns: 120 }).map((it, index) => {
      fs.mkdirSync(`${base}/${index}/a/b`, { recursive: true });
      return { ...it, top: `${base}/${index}`, kept: whileFilesStay(answer) };
    });
    for (let round = 0; round < 8; round++) {
      // In the other rounds a change follows at once, and can leave a stamp as it was.
      if (round % 2 === 0) await settle(base);
      for (const { top, questions, changes, kept } of stories) {
        kept(top, questions);
        const [kind, file, other] = changes[round];
        try {
          CHANGES[kind](`${top}/${file}`, `${top}/${other}`);
        } catch {
          // It does not fit what stands there.
        }
        assert.deepEqual(kept(top, questions), answer(top, questions), JSON.stringify([questions, changes, round]));
      }
    }
  });

  it("is not worked out again for a change beside them, and also follows what an inner one reads", async () => {
    const top = scratchFolder({ "a/settings": "one" });
    await settle(top);
    let count = 0;
    const inner = whileFilesStay(() => textOf(`${top}/a/settings`));
    const outer = whileFilesStay(() => (count++, [inner(), look(`${top}/a/absent/deep`)]));
    inner();
    outer();
    fs.writeFileSync(`${top}/a/other`, "");
    assert.deepEqual([outer(), count], [["one", undefined], 1]);
    fs.writeFileSync(`${top}/a/settings`, "two");
    assert.deepEqual([outer(), count], [["two", undefined], 2]);
  });
});
