import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { writeFiles } from "../../harness/system.mjs";
import { holdAfter } from "../../simulator";
import { button, choose, conversation, input, replied, send } from "../editor-steps";
import { confirmComposition, discardButton, editOf, question, review } from "../panel-steps";
import { onDisk, runs } from "./support";

export function describeQuestions(current) {
  describe("questions", () => {
    let sim, code, panel, keyboard;
    beforeEach(() => void ({ sim, code, panel, keyboard } = current()));

    it("a question takes neither the focus nor an Enter, and y works only on it", async () => {
      const hold = holdAfter(0);
      sim.reply({ ...runs("echo ran > ran.txt"), hold }, "It ran.");
      await send(panel, "Run it");
      await keyboard.type("y");
      hold.release();
      await question(panel).waitFor();
      await keyboard.type("es 1");
      await keyboard.press("Enter");
      await panel.getByRole("list", { name: "Queued messages" }).getByText("yes 1").waitFor();
      assert.ok(await question(panel).isVisible());
      assert.ok(!fs.existsSync(path.join(code.folder, "ran.txt")));

      await button(panel, "Edit queued message").click();
      await confirmComposition(panel, "改");
      await keyboard.type("2");
      await keyboard.press("Enter");
      await panel.getByRole("list", { name: "Queued messages" }).getByText("yes 1改2").waitFor();

      await keyboard.press("Shift+Tab");
      await keyboard.press("y");
      await replied(panel, "It ran.");
      assert.equal(onDisk(code, "ran.txt"), "ran\n");
      assert.match(sim.requests.at(-1).lastText, /yes 1改2/);
      assert.equal(await input(panel).inputValue(), "");
    });

    it("shows the message that a question holds up, and shows it once", async () => {
      writeFiles(code.home, { ".claude/CLAUDE.md": "Be brief.\n" });
      sim.reply("Hello.");
      await send(panel, "Greet me");
      await question(panel).waitFor();
      await conversation(panel).getByText("Greet me").waitFor();
      await button(panel, "Leave them out").click();
      await replied(panel, "Hello.");
      assert.equal(await conversation(panel).getByText("Greet me").count(), 1);
    });

    it("denies with a reason", async () => {
      sim.reply(runs("rm b.txt"), "Understood.");
      await send(panel, "Clean up");
      await button(panel, "Deny").click();
      await keyboard.type("not yet");
      await keyboard.press("Enter");
      await replied(panel, "Understood.");
      assert.match(sim.requests.at(-1).lastText, /not yet/);
      assert.equal(onDisk(code, "b.txt"), "old\n");
    });

    it("folds the rarer answers to a command with edits pending", async () => {
      sim.reply({ ...runs("cp b.txt seen.txt"), text: editOf("b.txt", "old", "unseen") }, "Copied.");
      await send(panel, "Copy it");
      await question(panel).getByText("Pending: b.txt").waitFor();
      assert.deepEqual(await question(panel).locator("vscode-button").allTextContents(), ["Apply and run", "Deny"]);
      await button(panel, "More").click();
      await panel.getByRole("button", { name: /^Run without applying/ }).click();
      await replied(panel, "Copied.");
      assert.equal(onDisk(code, "seen.txt"), "old\n");
      await discardButton(panel).click();
      await review(panel).waitFor({ state: "detached" });
    });

    it("shows a plan to approve, and ticks its steps", async () => {
      await choose(panel, "Mode:", "Plan mode");
      await button(panel, "Mode: Plan").waitFor();
      await choose(panel, "Mode:", "Auto-apply");
      await button(panel, "Mode: Plan · Auto-apply").waitFor();
      sim.reply(
        { calls: [{ name: "submit_plan", args: { plan: "# Tidy up\n\n1. Sweep\n2. Mop" } }] },
        { calls: [{ name: "mark_step_complete", args: { stepId: "1" } }] },
        "Swept.",
      );
      await send(panel, "Plan it");
      await question(panel).getByRole("heading", { name: "Tidy up" }).waitFor();
      await button(panel, "Approve").click();
      await replied(panel, "Swept.");
      const steps = panel.getByRole("region", { name: "Plan", exact: true }).getByRole("listitem");
      await steps.filter({ hasText: "Sweep" }).getByRole("img", { name: "Done" }).waitFor();
      await steps.filter({ hasText: "Mop" }).getByRole("img", { name: "To do" }).waitFor();
      await button(panel, "Mode: Auto-apply").waitFor();
    });
  });
}
