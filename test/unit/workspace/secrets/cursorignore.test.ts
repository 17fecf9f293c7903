import assert from "node:assert/strict";
import { read, startReview, write } from "../../proposal/support";

const files = {
  ".cursorignore": "\ufeff# Ours\r\nprivate/*\r\n!private/open.txt\r\ndist/\r\n",
  "private/plan.txt": "note KEPT\n",
  "private/open.txt": "note open\n",
  "dist/a.js": "built\n",
};

describe("the paths in .cursorignore", () => {
  it("are not read, searched or mentioned, apart from what tools make", async () => {
    const h = await startReview({ files, answer: "yes" });
    const search = { name: "search_content", args: { pattern: "note" } };
    const [found, refused, built] = await h.call(search, read("private/plan.txt"), read("dist/a.js"));
    await h.send("See @private/plan.txt");
    assert.match(found, /note open/);
    assert.match(refused, /denied by .*\.cursorignore/);
    assert.match(built, /built/);
    assert.deepEqual([h.sent().includes("KEPT"), h.questions], [false, []]);
  });

  it("are not set free by auto-apply", async () => {
    const h = await startReview({ files, settings: { autoApply: true } });
    await h.call(read(".cursorignore"), write(".cursorignore", "dist/\n"));
    assert.match(h.read(".cursorignore"), /private/);
  });
});
