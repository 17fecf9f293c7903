import assert from "node:assert/strict";
import { startChat } from "../../support/chat";

describe("the order of changed files", () => {
  it("is the same in the review, on the card and in the diffs, however they were made", async () => {
    const h = await startChat();
    const order = ["a/z.txt", "b.txt", "c.txt"];
    const paths = (changes) => changes.map(({ path }) => path);
    h.sim.reply({ calls: order.toReversed().map((path) => ({ name: "write_file", args: { path, content: "x" } })) });
    await h.send("Write");
    assert.deepEqual([paths(h.state().pending), paths(h.items("edits")[0].files)], [order, order]);
    await h.command("changes");
    assert.deepEqual(
      h.items("card")[0].rows.map(({ label }) => label.split(" ")[0]),
      order,
    );
    await h.command("apply");
    assert.deepEqual(paths((await h.chat.query({ kind: "appliedDiffs" })).map(({ change }) => change)), order);
  });
});
