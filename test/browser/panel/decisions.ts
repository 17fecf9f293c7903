import assert from "node:assert/strict";
import { ask, button, choose, conversation, replied, send } from "../editor-steps";
import {
  draftIs,
  editOf,
  fileRow,
  items,
  lastCard,
  mainButton,
  painted,
  question,
  review,
  rowButton,
  unfold,
} from "../panel-steps";
import { FILES, onDisk } from "./support";

export function describeDecisions(current) {
  describe("deciding and going back", () => {
    let sim, code, panel, keyboard;
    beforeEach(() => void ({ sim, code, panel, keyboard } = current()));

    it("applies one file, rejects another with a comment, and undoes", async () => {
      sim.reply(
        `Both.\n\n${editOf("src/a.ts", "const one = 1;", "const one = 11;")}\n${editOf("b.txt", "old", "new")}`,
      );
      await send(panel, "Change both");
      await replied(panel, "Both.");
      await review(panel).getByText("2 files pending").waitFor();
      await unfold(lastCard(panel));
      const outcome = (path, text) => lastCard(panel).getByRole("group", { name: path }).getByText(text).waitFor();
      await (await rowButton(panel, "src/a.ts", "Apply this file")).click();
      await outcome("src/a.ts", "Applied");
      assert.match(onDisk(code, "src/a.ts"), /one = 11/);

      await (await rowButton(panel, "b.txt", "Reject with a comment")).click();
      await question(panel).locator("input:focus").waitFor();
      await keyboard.type("Keep it old");
      await keyboard.press("Enter");
      await outcome("b.txt", "Discarded");

      await button(panel, "Undo").click();
      await outcome("src/a.ts", "Undone");
      assert.equal(onDisk(code, "src/a.ts"), FILES["src/a.ts"]);
      assert.match((await ask(panel, sim, "Well?")).raw, /Keep it old/);
    });

    it("has one main button and one short list for 200 files of two turns, which the keys go through", async () => {
      const created = Array.from({ length: 199 }, (_, index) => editOf(`made/${899 - index}.txt`, "", "new"));
      sim.reply(
        `One.\n\n${editOf("src/a.ts", "// a", "// A")}`,
        `Many.\n\n${created.join("\n").replaceAll("SEARCH\n\n", "SEARCH\n")}`,
      );
      await send(panel, "Change one");
      await replied(panel, "One.");
      await send(panel, "Make many");
      await replied(panel, "Many.");
      await review(panel).getByText("200 files pending").waitFor();
      assert.deepEqual(await panel.locator("vscode-button[appearance=primary]").allTextContents(), ["Apply all"]);
      assert.equal(await panel.locator(".file").count(), 0);
      await code.screenshot("review-many-folded");

      await lastCard(panel).getByRole("button", { name: "Review", exact: true }).click();
      await fileRow(panel, "src/a.ts").waitFor();
      for (const key of ["Tab", "Tab", "ArrowDown", "Tab", "Tab", "Enter"]) await keyboard.press(key);
      await fileRow(panel, "made/702.txt").waitFor({ state: "detached" });
      await fileRow(panel, "made/703.txt").locator(".file:focus").waitFor();
      await code.screenshot("review-many");
      assert.ok((await review(panel).boundingBox()).height < 450);
      for (const key of ["End", "Tab", "Enter"]) await keyboard.press(key);
      await review(panel).getByText("198 files pending").waitFor();
      assert.match(onDisk(code, "src/a.ts"), /\/\/ A/);
    });

    it("goes back to before a message, with its files, and renames the chat", async () => {
      await ask(panel, sim, "Look around");
      sim.reply(`Changed.\n\n${editOf("b.txt", "old", "regretted")}`);
      await send(panel, "Change it");
      await replied(panel, "Changed.");
      await mainButton(panel).click();
      await button(panel, "Undo").waitFor();
      await button(panel, "Go back to before this message").last().click();
      await question(panel).waitFor();
      await code.screenshot("go-back");
      await button(panel, "Go back and restore files").click();
      await draftIs(panel, "Change it");
      assert.deepEqual([onDisk(code, "b.txt"), await items(panel, "user").count()], ["old\n", 1]);

      await button(panel, "Rename Look around").click();
      await panel.getByRole("textbox", { name: "Title" }).fill("A tour");
      await keyboard.press("Enter");
      await button(panel, "Rename A tour").waitFor();
    });

    it("applies and continues, then resends the message with the files restored, and retries", async () => {
      sim.reply(`Again.\n\n${editOf("b.txt", "old", "newer")}`, "Carried on.", "Sampled once.", "Sampled twice.");
      await send(panel, "First wording");
      await choose(panel, "More decisions", "Apply and continue");
      await replied(panel, "Carried on.");
      assert.equal(onDisk(code, "b.txt"), "newer\n");

      await button(panel, "Edit and resend").last().click();
      await panel.getByRole("textbox", { name: "Edited message" }).fill("Second wording");
      await button(panel, "Restore files and resend").click();
      await replied(panel, "Sampled once.");
      assert.equal(onDisk(code, "b.txt"), "old\n");
      assert.doesNotMatch(await conversation(panel).innerText(), /First wording|Carried on/);

      await button(panel, "Retry").click();
      await replied(panel, "Sampled twice.");
      assert.doesNotMatch(await conversation(panel).innerText(), /Sampled once/);
    });

    it("keeps a message in sight while it is edited", async () => {
      sim.reply("Line.\n\n".repeat(60));
      await send(panel, "A long answer, please");
      await replied(panel, "Line.");
      sim.reply("Shorter.\n\n".repeat(8));
      await send(panel, "And a shorter one");
      await replied(panel, "Shorter.");
      await painted(panel);
      const message = items(panel, "user").last();
      const { y } = await message.boundingBox();
      await button(panel, "Edit and resend").last().click();
      await panel.getByRole("textbox", { name: "Edited message" }).waitFor();
      await painted(panel);
      assert.equal((await message.boundingBox()).y, y);
      await keyboard.press("Escape");
    });
  });
}
