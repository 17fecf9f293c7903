import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { writeFiles } from "../harness/system.mjs";
import { startVsCode, until } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import {
  ask,
  button,
  chips,
  choose,
  conversation,
  freshChat,
  input,
  photographFailure,
  replied,
  send,
} from "./editor-steps";
import {
  confirmComposition,
  draftIs,
  discardButton,
  editOf,
  fileRow,
  idle,
  items,
  lastCard,
  mainButton,
  painted,
  question,
  review,
  rowButton,
  unfold,
} from "./panel-steps";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const FILES = { "src/a.ts": "// a\nconst one = 1;\nconst two = 2;\n", "b.txt": "old\n", "empty.txt": "" };

describe("the panel", () => {
  let sim, code, panel, keyboard;
  const onDisk = (file) => fs.readFileSync(path.join(code.folder, file), "utf8");
  const runs = (command) => ({ calls: [{ name: "run_command", args: { command } }] });
  const options = () => panel.getByRole("listbox", { name: "Suggestions" }).getByRole("option");

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({ sandbox: false, files: FILES, env: { DEEPSEEK_BASE_URL: sim.url } });
    keyboard = code.page.keyboard;
    panel = await code.openPanel();
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  it("asks for a key, and keeps what was typed when it is refused", async () => {
    const key = panel.getByLabel("DeepSeek API key");
    await input(panel).fill("Hello");
    await key.fill("sk-wrong");
    await key.press("Enter");
    await panel.getByRole("alert").waitFor();
    assert.equal(await key.inputValue(), "sk-wrong");
    await key.fill(sim.apiKey);
    await button(panel, "Save key").click();
    await key.waitFor({ state: "detached" });
    await panel.locator("#message:focus").waitFor();
    assert.equal(await input(panel).inputValue(), "Hello");
  });

  describe("with a key", () => {
    before(async () => {
      const key = panel.getByLabel("DeepSeek API key");
      await button(panel, "Send").waitFor();
      if (!(await key.isVisible())) return;
      await key.fill(sim.apiKey);
      await key.press("Enter");
      await key.waitFor({ state: "detached" });
    });
    beforeEach(async () => {
      panel = await freshChat(code, sim);
      for (const [name, text] of Object.entries(FILES)) {
        if (onDisk(name) !== text) writeFiles(code.folder, { [name]: text });
      }
    });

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
      await options().filter({ hasText: "/status" }).waitFor();
      await keyboard.type("u");
      await keyboard.press("Enter");
      await draftIs(panel, "/status");
      await input(panel).fill("see @a.t");
      await options().filter({ hasText: "a.ts" }).waitFor();
      await keyboard.press("Tab");
      await draftIs(panel, "see @src/a.ts ");
    });

    it("keeps a model's HTML and images as text, and opens its file references", async () => {
      const text = `<img src=x onerror=alert(1)>\n\n![pixel](${sim.url}/pixel.png) [run](command:noop) See \`src/a.ts:3\`.`;
      sim.reply({ reasoning: "Let me see.", text: `${text}\n\n\`\`\`ts\nconst three = 3;\n\`\`\`` });
      await send(panel, "Show me");
      await replied(panel, "const three");
      const reply = items(panel, "reply").last();
      assert.match(await reply.innerText(), /<img src=x onerror=alert\(1\)>/);
      assert.equal(await reply.locator("img").count(), 0);
      assert.deepEqual(await reply.getByRole("link").allInnerTexts(), ["pixel", "src/a.ts:3"]);
      assert.equal(await reply.locator(".hljs-keyword").innerText(), "const");

      await reply.getByRole("link", { name: "src/a.ts:3" }).click();
      await until("line 3", async () => (await code.statusBar()).some((item) => item.startsWith("Ln 3,")));
      assert.ok(!sim.gets.includes("/pixel.png"));
    });

    it("colours the hidden middle of a long code block only once it comes into view", async () => {
      const text = `\`\`\`ts\n${"const three = 3;\n".repeat(2000)}\`\`\`\n\nThe end.`;
      sim.reply({ text, chunkSize: text.length });
      await send(panel, "Show me");
      await replied(panel, "The end.");
      const middle = panel.locator(".chunk").nth(8);
      assert.equal(await middle.locator(".hljs-keyword").count(), 0);
      await middle.scrollIntoViewIfNeeded();
      await middle.locator(".hljs-keyword").first().waitFor();
    });

    it("copies and inserts code, and unfolds the thinking", async () => {
      sim.reply({ reasoning: "Let me see.", text: "```ts\nconst three = 3;\n```" });
      await send(panel, "Show me");
      await replied(panel, "const three");
      await button(panel, "Copy code").click();
      await until("the copy", () =>
        code.page.evaluate("navigator.clipboard.readText().then((text) => text === 'const three = 3;')"),
      );
      await code.openFile("empty.txt");
      await button(panel, "Insert at cursor").click();
      await code.page.locator(".view-line", { hasText: "const three = 3;" }).waitFor();
      await code.command("View: Revert and Close Editor");

      assert.equal(await conversation(panel).getByText("Let me see.").count(), 0);
      await panel.getByRole("button", { name: /^Thinking [\d.]+ s · .*\$/ }).click();
      await conversation(panel).getByText("Let me see.").waitFor();
    });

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
      assert.equal(onDisk("ran.txt"), "ran\n");
      assert.match(sim.requests.at(-1).lastText, /yes 1改2/);
      assert.equal(await input(panel).inputValue(), "");
    });

    it("denies with a reason", async () => {
      sim.reply(runs("rm b.txt"), "Understood.");
      await send(panel, "Clean up");
      await button(panel, "Deny").click();
      await keyboard.type("not yet");
      await keyboard.press("Enter");
      await replied(panel, "Understood.");
      assert.match(sim.requests.at(-1).lastText, /not yet/);
      assert.equal(onDisk("b.txt"), "old\n");
    });

    it("closes a picker on Esc before it stops a reply, and announces only what is finished", async () => {
      const spoken = () => panel.getByRole("status").innerText();
      sim.reply({ text: "Partly **writ", hold: holdAfter(13) });
      await send(panel, "Go on");
      await items(panel, "reply").locator("strong", { hasText: "writ" }).waitFor();
      assert.doesNotMatch(await spoken(), /Partly/);
      await keyboard.type("/");
      await options().first().waitFor();
      await keyboard.press("Escape");
      await options().first().waitFor({ state: "detached" });
      await send(panel, "/keys");
      await items(panel, "card").waitFor();
      assert.ok(await button(panel, "Stop").isVisible());
      await keyboard.press("Escape");
      await panel.getByRole("status").getByText("Partly writ").waitFor();
      await idle(panel);
    });

    it("counts down to a retry", async () => {
      sim.reply({ fault: 429, retryAfter: 50 });
      await send(panel, "Busy?");
      await panel
        .getByRole("timer")
        .getByText(/Next try in \d+ s/)
        .waitFor();
      await button(panel, "Stop").click();
      await idle(panel);
    });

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
      assert.match(onDisk("src/a.ts"), /one = 11/);

      await (await rowButton(panel, "b.txt", "Reject with a comment")).click();
      await question(panel).locator("input:focus").waitFor();
      await keyboard.type("Keep it old");
      await keyboard.press("Enter");
      await outcome("b.txt", "Discarded");

      await button(panel, "Undo").click();
      await outcome("src/a.ts", "Undone");
      assert.equal(onDisk("src/a.ts"), FILES["src/a.ts"]);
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
      assert.match(onDisk("src/a.ts"), /\/\/ A/);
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
      assert.deepEqual([onDisk("b.txt"), await items(panel, "user").count()], ["old\n", 1]);

      await button(panel, "Rename Look around").click();
      await panel.getByRole("textbox", { name: "Title" }).fill("A tour");
      await keyboard.press("Enter");
      await button(panel, "Rename A tour").waitFor();
    });

    it("attaches a file and an image from the menu, and shows the image in the sent message", async () => {
      await choose(panel, "Attach", "File");
      await options().filter({ hasText: "b.txt" }).click();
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

    it("applies and continues, then resends the message with the files restored, and retries", async () => {
      sim.reply(`Again.\n\n${editOf("b.txt", "old", "newer")}`, "Carried on.", "Sampled once.", "Sampled twice.");
      await send(panel, "First wording");
      await choose(panel, "More decisions", "Apply and continue");
      await replied(panel, "Carried on.");
      assert.equal(onDisk("b.txt"), "newer\n");

      await button(panel, "Edit and resend").last().click();
      await panel.getByRole("textbox", { name: "Edited message" }).fill("Second wording");
      await button(panel, "Restore files and resend").click();
      await replied(panel, "Sampled once.");
      assert.equal(onDisk("b.txt"), "old\n");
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

    it("folds the rarer answers to a command with edits pending", async () => {
      sim.reply({ ...runs("cp b.txt seen.txt"), text: editOf("b.txt", "old", "unseen") }, "Copied.");
      await send(panel, "Copy it");
      await question(panel).getByText("Pending: b.txt").waitFor();
      assert.deepEqual(await question(panel).locator("vscode-button").allTextContents(), ["Apply and run", "Deny"]);
      await button(panel, "More").click();
      await panel.getByRole("button", { name: /^Run without applying/ }).click();
      await replied(panel, "Copied.");
      assert.equal(onDisk("seen.txt"), "old\n");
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
});
