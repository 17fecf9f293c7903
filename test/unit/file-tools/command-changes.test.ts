import assert from "node:assert/strict";
import { startReview } from "../proposal/support";

const file = (text) => ({ kind: "file", bytes: Buffer.from(text) });
const range = (count) => Array.from({ length: count }, (_, index) => index);

describe("a command's changes", () => {
  it("are refused whole, by their names alone, where they would pass the limit", async () => {
    const h = await startReview({ files: Object.fromEntries(range(5).map((at) => [`app/${at}`, `app ${at}\n`])) });
    const take = (changes) => h.services.review.files.takeChanges(changes, {});
    const made = (name, count) => range(count).map((at) => ({ file: h.file(`${name}-${at}`), after: file("x\n") }));
    await take(made("old", 996));
    const unread = {
      kind: "file",
      get bytes() {
        throw new Error("It was read.");
      },
    };
    const moved = range(5).flatMap((at) => [
      { file: h.file(`app/${at}`), before: unread },
      { file: h.file(`web/${at}`), after: unread },
    ]);
    const { isWhole, remarks } = await take(moved);
    assert.deepEqual([isWhole, h.review().pending().length], [false, 996]);
    assert.match(remarks[0], /all of its changes are undone: .* 1006 files would be pending, and the limit is 1000/);

    const removed = made("old", 10).map((change) => ({ file: change.file, before: change.after }));
    assert.ok((await take([...made("new", 14), ...removed])).isWhole);
    assert.equal(h.review().pending().length, 1000);
  });
});
