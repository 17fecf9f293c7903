import assert from "node:assert/strict";
import { holdAfter } from "../../simulator";
import { button, replied, send } from "../editor-steps";
import { discardButton, editOf, review } from "../panel-steps";

export function describeKeys(current) {
  describe("by keys alone", () => {
    let sim, panel, keyboard;
    beforeEach(() => void ({ sim, panel, keyboard } = current()));

    it("moves the focus to a safe place when its button goes", async () => {
      sim.reply({ fault: 402 }, `Changed.\n\n${editOf("b.txt", "old", "new")}`);
      await send(panel, "Change it");
      await button(panel, "Try again").press("Enter");
      await replied(panel, "Changed.");
      await panel.locator("#message:focus").waitFor();
      await discardButton(panel).press("Enter");
      await button(panel, "Bring all back").press("Enter");
      await review(panel).waitFor();
      await panel.locator(".edit-card .disclosure:focus").waitFor();
    });

    it("closes a form on Esc from any of its controls, and leaves the turn running", async () => {
      const hold = holdAfter(0);
      sim.reply({ text: "Never", hold });
      await send(panel, "Go on");
      await hold.reached;
      await button(panel, "Edit and resend").press("Enter");
      await button(panel, "Cancel").focus();
      await keyboard.press("Escape");
      await panel.locator("#message:focus").waitFor();
      assert.equal(await button(panel, "Resend").count(), 0);
      assert.ok(await button(panel, "Stop").isVisible());
    });

    it("stops at a block of code only where there is something to scroll", async () => {
      sim.reply(`\`\`\`\n${"wide ".repeat(80)}\n\`\`\`\n\n\`\`\`\nnarrow\n\`\`\``);
      await send(panel, "Show me");
      await replied(panel, "narrow");
      await button(panel, "Insert at cursor").first().press("Tab");
      await panel.locator("pre:focus-visible", { hasText: "wide" }).waitFor();
      await button(panel, "Insert at cursor").last().press("Tab");
      await panel.locator("[aria-label='Copy reply']:focus").waitFor();
    });
  });
}
