import assert from "node:assert/strict";
import { MAX_PENDING_FILES } from "../../../src/proposal/many-files";
import { startReview } from "../proposal/support";

const file = (text) => ({ kind: "file", bytes: Buffer.from(text) });
const range = (count) => Array.from({ length: count }, (_, index) => index);

describe("a command's changes", () => {
  it("are refused whole, by their names alone, where they would pass the limit", async () => {
    const h = await startReview();
    const take = (changes) => h.services.review.files.takeChanges(changes, {});
    const made = (name, count) => range(count).map((at) => ({ file: h.file(`${name}-${at}`), after: file("x\n") }));
    await take(made("old", 6));
    const unread = {
      kind: "file",
      get bytes() {
        throw new Error("It was read.");
      },
    };
    const many = made("new", MAX_PENDING_FILES - 5).map((change) => ({ ...change, after: unread }));
    const { isWhole, remarks } = await take(many);
    assert.deepEqual([isWhole, h.review().pending().length], [false, 6]);
    assert.match(remarks[0], /all of its changes are undone: .* 10001 files would be pending, and the limit is 10000/);

    const removed = made("old", 1).map((change) => ({ file: change.file, before: change.after }));
    assert.match((await take([...many, ...removed])).remarks[0], /It was read/);
  });
});
