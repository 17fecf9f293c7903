import assert from "node:assert/strict";
import fs from "node:fs";
import { startChat } from "../../support/chat";

describe("a chat of 0.1.0", () => {
  it("does not carry out a plan that was cancelled, which that release left standing", async () => {
    const h = await startChat({ answer: "cancel" });
    h.sim.reply({ calls: [{ name: "submit_plan", args: { plan: "1. One" } }] });
    await h.send("Plan it");
    await h.chat.dispose();
    const { file } = h.services.identity;
    const lines = fs.readFileSync(file, "utf8").replace('"format":3', '"format":1').split("\n");
    fs.writeFileSync(file, lines.filter((line) => !line.includes('"submittedPlan","value":null')).join("\n"));
    await h.reopen();
    await h.send("/apply-plan");
    assert.equal(h.notices().at(-1), "no-plan");
  });
});

describe("a notice that an old release kept", () => {
  for (const format of [1, 2]) {
    it(`gets a code in format ${format}, and keeps its level and text`, async () => {
      const h = await startChat();
      await h.send("Hi");
      const old = { kind: "notice", level: "warning", text: "As it was." };
      h.services.view.keep(old, "old");
      await h.chat.dispose();
      const { file } = h.services.identity;
      fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/"format":\d+/, `"format":${format}`));
      await h.reopen();
      assert.deepEqual(h.items("notice"), [{ ...old, code: "from-old-release", id: "old" }]);
    });
  }
});
