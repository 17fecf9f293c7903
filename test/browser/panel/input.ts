import assert from "node:assert/strict";
import { ask, button, chips, choose, input, replied, send } from "../editor-steps";
import { confirmComposition, draftIs, items } from "../panel-steps";
import { options } from "./support";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

export function describeInput(current) {
  describe("the input", () => {
    let sim, code, panel, keyboard;
    beforeEach(() => void ({ sim, code, panel, keyboard } = current()));

    it("chooses the model by keyboard", async () => {
      for (let stop = 0; stop < 3; stop++) await keyboard.press("Tab");
      await keyboard.press("Enter");
      await panel.getByRole("menu", { name: "Model" }).waitFor();
      await keyboard.press("ArrowDown");
      await keyboard.press("Enter");
      await panel.getByRole("button", { name: /^Model: v4-pro/ }).click();
      await panel.getByRole("group", { name: "Effort" }).getByRole("menuitemradio", { name: "high" }).click();
      await button(panel, "Model: v4-pro · high").waitFor();
      const { body } = await ask(panel, sim, "Who are you?");
      assert.deepEqual([body.model, body.reasoning_effort], ["deepseek-v4-pro", "high"]);
    });

    it("Enter confirms an IME candidate, Shift+Enter breaks the line, and Enter sends", async () => {
      await confirmComposition(panel, "你好");
      await keyboard.press("Shift+Enter");
      await keyboard.type("two");
      sim.reply("Hi.");
      await keyboard.press("Enter");
      await replied(panel, "Hi.");
      assert.equal(await items(panel, "user").count(), 1);
      assert.match(sim.requests.at(-1).lastText, /你好\ntwo/);
    });

    it("walks the history with the arrows, back to the draft", async () => {
      await ask(panel, sim, "你好\ntwo");
      await input(panel).focus();
      await keyboard.type("half");
      await keyboard.press("ArrowUp");
      await draftIs(panel, "你好\ntwo");
      await keyboard.press("ArrowDown");
      await draftIs(panel, "half");
    });

    it("completes commands and files", async () => {
      await input(panel).fill("/stat");
      await options(panel).filter({ hasText: "/status" }).waitFor();
      await keyboard.type("u");
      await keyboard.press("Enter");
      await draftIs(panel, "/status");
      await input(panel).fill("see @a.t");
      await options(panel).filter({ hasText: "a.ts" }).waitFor();
      await keyboard.press("Tab");
      await draftIs(panel, "see @src/a.ts ");
    });

    it("attaches a file and an image from the menu, and shows the image in the sent message", async () => {
      await choose(panel, "Attach", "File");
      await options(panel).filter({ hasText: "b.txt" }).click();
      const chooser = code.page.waitForEvent("filechooser");
      await choose(panel, "Attach", "Image");
      await (await chooser).setFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
      await chips(panel).filter({ hasText: "Image 1" }).waitFor();
      await button(panel, "Attach or add").click();
      await code.screenshot("attach");
      await input(panel).press("Enter");
      await replied(panel, "OK.");
      assert.match(await items(panel, "user").getByRole("img", { name: "Image 1" }).getAttribute("src"), /^data:image/);
      assert.match(sim.requests.at(-1).raw, /@b\.txt/);
    });

    it("turns guided thinking on for one message", async () => {
      await choose(panel, "Mode:", "Guided thinking");
      sim.reply("No guideline applies.", "Guided.");
      await send(panel, "Think first");
      await replied(panel, "Guided.");
      await items(panel, "think")
        .getByRole("button", { name: /^Guided thinking/ })
        .waitFor();
      await button(panel, "Mode: Review").waitFor();
    });

    it("takes a pasted image and a dropped file", async () => {
      await input(panel).evaluate(
        (box, [png, uri]) => {
          const [clipboardData, dataTransfer] = [new DataTransfer(), new DataTransfer()];
          const bytes = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
          clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
          clipboardData.items.add(new File(["BM"], "old.bmp", { type: "image/bmp" }));
          box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
          dataTransfer.setData("text/uri-list", uri);
          box.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        },
        [PIXEL, `vscode-remote://${new URL(code.page.url()).host}${code.folder}/b.txt`],
      );
      await chips(panel).filter({ hasText: "Image 1" }).waitFor();
      await chips(panel)
        .filter({ hasText: /b\.txt \d+ tokens/ })
        .waitFor();
      await panel.getByRole("alert").getByText("old.bmp is not a PNG").waitFor();
      const { raw } = await ask(panel, sim, "What are these?");
      assert.ok(raw.includes(`data:image/png;base64,${PIXEL}`) && raw.includes("b.txt"));
    });

    it("suggests /compact as the context fills, and explains the gauge and the meter", async () => {
      sim.reply({ text: "Full.", usage: { hit: 600_000, miss: 0, output: 1 } });
      await send(panel, "Fill it");
      await replied(panel, "Full.");
      await button(panel, "/compact").waitFor();
      await panel.getByRole("button", { name: /^Context: 57% used/ }).click();
      await items(panel, "card")
        .getByRole("group", { name: /^Context/ })
        .waitFor();
      await panel.getByRole("button", { name: /^Cost:/ }).click();
      const card = panel.getByRole("group", { name: "Cost of this chat" });
      await card.getByRole("button", { name: "Show as a table" }).click();
      await card
        .getByRole("figure")
        .getByRole("cell", { name: /^\$0\.00(18|36)$/ })
        .waitFor();
      assert.deepEqual(sim.problems(), []);
    });
  });
}
