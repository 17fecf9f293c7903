import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { longestSide } from "../../src/support/image-size";
import { writeFiles } from "../harness/system.mjs";
import { startVsCode, until } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import { pngUrl } from "../support/images";
import { button, chips, freshChat, input, photographFailure, replied, selectLine, send } from "./editor-steps";
import { assertAccessible, draftIs, editOf, idle, items, mainButton, notice, question } from "./panel-steps";

const FILES = { "a.ts": "export const first = 1;\nexport const second = 2;\n", "overrides.ts": "export {};\n" };
const PLAN = "## Findings\n1. It is slow\n\n## Steps\n1. Measure\n2. Cache\n\n## Questions\n1. How large?\n";

describe("what the user gives", () => {
  let sim, code, panel;
  const git = (...args) => execFileSync("git", args, { cwd: code.folder, encoding: "utf8" }).trim();
  const box = (name) => panel.getByRole("textbox", { name, exact: true });
  const line = (text) => code.page.locator(".editor-instance .view-line", { hasText: text }).first();
  const titleButton = (name) => code.page.locator(".sidebar .title-actions").getByRole("button", { name });
  const chipsAre = (...labels) =>
    until(`the chips ${labels}`, async () => {
      const shown = await chips(panel).allInnerTexts();
      return shown.length === labels.length && labels.every((label, index) => shown[index].includes(label));
    });

  async function reload() {
    await code.reload();
    panel = await code.openPanel();
  }

  function paste(url) {
    return input(panel).evaluate((target, base64) => {
      const clipboardData = new DataTransfer();
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
      target.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, url.split(",")[1]);
  }

  before(async () => {
    sim = await startSimulator();
    const homeFiles = { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n" };
    code = await startVsCode({ sandbox: false, env: sim.env, files: FILES, homeFiles });
  });
  beforeEach(async () => {
    if (await code.page.locator(".tab").count()) await code.command("View: Close All Editors");
    panel = await freshChat(code, sim);
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  itAtLength("keeps a message whole through another chat, the queue, a reload and a resend", async () => {
    await code.openFile("a.ts");
    await selectLine(line("second"));
    await chips(panel).getByText("a.ts:2").waitFor();
    await code.press("Control+Shift+'");
    await code.webview("textarea:focus");
    await code.command("View: Close All Editors");
    await paste(pngUrl(9000, 300));
    await input(panel).fill("Explain this");
    await chipsAre("a.ts:2", "Image 1");
    await titleButton("New Chat").click();
    await chipsAre();
    await titleButton("History").click();
    await panel.locator(".open-chat", { hasText: "Draft: Explain this" }).click();
    await chipsAre("a.ts:2", "Image 1");

    const hold = holdAfter(1);
    sim.reply({ text: "It is a constant.", hold });
    await input(panel).press("Enter");
    await hold.reached;
    const image = sim.requests.at(-1).body.messages.at(-1).content[1];
    assert.equal(longestSide(image.image_url.url), 4096);
    await paste(pngUrl(20, 20));
    await send(panel, "And this");
    await button(panel, "Edit queued message").click();
    await box("Queued message").fill("And this picture");
    await panel.getByText("Waits until you save or cancel").waitFor();
    hold.release();
    await replied(panel, "It is a constant.");
    await button(panel, "Edit and resend").click();
    await box("Edited message").fill("Explain it briefly");
    await code.screenshot("messages-editing");

    await reload();
    await draftIs(panel, "And this picture");
    await chipsAre("a.ts:2", "1 image", "Image 1");
    await code.screenshot("messages-reloaded");
    sim.reply("Briefly.");
    await button(panel, "Resend").click();
    await replied(panel, "Briefly.");
    assert.match(sim.requests.at(-1).lastText, /^Explain it briefly[^]*const second/);
  });

  it("scales an image that is dragged from the Explorer", async () => {
    writeFiles(code.folder, { "wide.PNG": Buffer.from(pngUrl(9000, 300).split(",")[1], "base64") });
    await panel.evaluate((uri) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.setData("application/vnd.code.uri-list", uri);
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }, `vscode-remote://host${code.folder}/wide.PNG`);
    await chipsAre("Image 1");
    fs.rmSync(`${code.folder}/wide.PNG`);
    await code.screenshot("messages-explorer-image");
    await send(panel, "Look");
    await replied(panel, "OK.");
    assert.equal(longestSide(sim.requests.at(-1).body.messages.at(-1).content[1].image_url.url), 4096);
  });

  itAtLength("refines a plan with a typed message, and approves it as edited before and after a reload", async () => {
    const submit = { calls: [{ name: "submit_plan", args: { plan: PLAN } }] };
    sim.reply(submit, submit, "Begun.");
    await send(panel, "Plan it");
    await question(panel).waitFor();
    await send(panel, "A smaller change");
    await items(panel, "user").getByText("A smaller change").waitFor();
    const append = async (after, text) => {
      await line(after).click();
      await code.page.keyboard.press("End");
      await code.page.keyboard.insertText(text);
      await question(panel).getByText(text).waitFor();
    };
    await button(panel, "Open and edit").click();
    await append("Measure", " twice");
    await reload();
    await question(panel).getByText("Measure twice").waitFor();
    await append("Cache", " less");
    await button(panel, "Approve").click();
    await replied(panel, "Begun.");
    const checklist = panel.getByRole("region", { name: "Plan", exact: true });
    const steps = await checklist.getByRole("listitem").allInnerTexts();
    assert.deepEqual(
      steps.map((step) => step.trim()),
      ["Measure twice", "Cache less"],
    );
    await code.screenshot("messages-checklist");
    await button(panel, "Close the checklist").click();
    await checklist.waitFor({ state: "detached" });
    await code.page.locator(".tab").waitFor({ state: "detached" });
  });

  it("leaves a word after @ as it is, and takes a queued message as the reason for a no", async () => {
    sim.reply({ calls: [{ name: "run_command", args: { command: "touch ../elsewhere" } }] }, "Not then.");
    await input(panel).pressSequentially("why @Override");
    await panel.getByRole("option", { name: /overrides\.ts/ }).waitFor();
    await input(panel).press("Enter");
    await question(panel).waitFor();
    await send(panel, "That is not ours");
    const deny = panel.getByRole("button", { name: /queued message as the reason/ });
    await deny.waitFor();
    await code.screenshot("messages-reason");
    await deny.click();
    await replied(panel, "Not then.");
    assert.deepEqual(await panel.locator(".bubble").allInnerTexts(), ["why @Override", "That is not ours"]);
  });

  itAtLength("commits only this chat's files, with the message that is typed straight after the palette", async () => {
    for (const args of [
      ["init", "-q"],
      ["add", "-A"],
      ["-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", "Start"],
    ])
      git(...args);
    writeFiles(code.folder, {
      ".env": "A=1\n",
      "docs/guides/a rather long name for a file.md": "",
      "overrides.ts": "",
    });
    sim.reply(`${editOf("a.ts", "export const first = 1;", "export const first = 11;")}\nChanged.`, "Raise first");
    await send(panel, "Change it");
    await replied(panel, "Changed.");
    await mainButton(panel).click();
    await panel.locator("[data-status=applied]").waitFor();
    await idle(panel);
    await code.command("Reasonix: /commit");
    await question(panel).getByText("3 of 4").waitFor();
    await code.page.keyboard.type(" to 11\n\nWhy.");
    await code.screenshot("messages-commit");
    await assertAccessible(panel, "the commit card");
    await code.setTheme("light");
    await button(panel, "Only this chat's").click();
    await code.screenshot("messages-commit-light");
    await box("Commit message").press("ControlOrMeta+Enter");
    await notice(panel, "committed").getByText("Left out").waitFor();
    assert.equal(git("show", "--format=%s|%b", "--name-only"), "Raise first to 11|Why.\n\n\na.ts");
  });
});
