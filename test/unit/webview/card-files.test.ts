import assert from "node:assert/strict";
import { cardFiles } from "../../../webview/model/card-files";

describe("a card's files", () => {
  it("lists a file once, with the lines that stand and what became of the rest", () => {
    const row = (file, status, added) => ({ file, path: file, operation: "edit", status, added, removed: 1 });
    const rows = [row("a", "pending", 1), row("a", "applied", 2), row("a", "discarded", 4), row("b", "discarded", 8)];
    assert.deepEqual(cardFiles(rows), [
      { ...row("a", "pending", 3), removed: 2, partly: ["applied", "discarded"] },
      { ...row("b", "discarded", 8), partly: [] },
    ]);
  });
});
