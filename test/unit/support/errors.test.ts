import assert from "node:assert/strict";
import { DeepSeekError } from "../../../src/deepseek/errors";
import { codeOf, needsFolder } from "../../../src/support/errors";
import { startChat } from "../../support/chat";

describe("an error's code", () => {
  it("is its own, its cause's, or the general one", () => {
    const full = Object.assign(new Error("write"), { code: "ENOSPC" });
    const reworded = new Error("Other words", { cause: needsFolder() });
    const errors = [new DeepSeekError("busy", ""), reworded, full, new TypeError("x"), "text", undefined];
    assert.deepEqual(errors.map(codeOf), ["api-busy", "needs-folder", "disk-full", "failed", "failed", "failed"]);
  });

  it("stays on a notice that only warns of it", async () => {
    const h = await startChat();
    await h.services.view.warnOnFailure(() => Promise.reject(needsFolder()));
    assert.deepEqual([h.notices(), h.items("notice")[0].level], [["needs-folder"], "warning"]);
  });
});
