import assert from "node:assert/strict";
import { slashCommands } from "../../src/features";
import { startVsCode, until } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import {
  ask,
  button,
  choose,
  conversation,
  freshChat,
  input,
  photographFailure,
  replied,
  send,
  statusItem,
} from "./editor-steps";

describe("chats in the sidebar and in tabs", () => {
  let sim, code, panel;
  const titleButton = (name) => code.page.locator(".sidebar .title-actions").getByRole("button", { name });
  const badge = () =>
    code.page
      .locator(".activitybar")
      .getByRole("tab", { name: /Reasonix/ })
      .locator(".badge-content:visible");
  const toast = (text) => code.page.locator(".notification-toast", { hasText: text });
  const history = () => panel.getByRole("region", { name: "Inbox" });
  const showing = (text) => code.webview(`[data-kind=user]:has-text("${text}")`);

  async function newChat() {
    await input(panel).fill("left behind");
    await titleButton("New Chat").click();
    await until("an empty draft", async () => (await input(panel).inputValue()) === "");
  }

  async function fromMenu(name) {
    await titleButton(/More Actions/).click();
    await code.page.getByRole("menuitem", { name, exact: true }).hover();
    await code.page.keyboard.press("Enter");
  }

  async function inHistory(title, action) {
    if (!(await history().isVisible())) await titleButton("History").click();
    const row = history().getByRole("listitem").filter({ hasText: title });
    await row.hover();
    await row.getByRole("button", { name: action }).first().click();
  }

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({ sandbox: false, env: sim.env });
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  it("opens on its key, with the focus in the input", async () => {
    assert.ok(!(await code.statusBar()).includes("Reasonix"));
    await until("the key to be bound", async () => {
      await code.press("Control+'");
      return titleButton("History").isVisible();
    });
    panel = await code.webview("textarea:focus");
    await code.page.keyboard.type("typed");
    assert.equal(await input(panel).inputValue(), "typed");
  });

  describe("once open", () => {
    beforeEach(async () => {
      panel = await freshChat(code, sim);
    });

    it("lets a replaced chat go on, and says when it has finished", async () => {
      const hold = holdAfter(3);
      sim.reply({ text: "The slow answer.", hold });
      await send(panel, "Slow question");
      await hold.reached;
      await newChat();
      await ask(panel, sim, "Quick question");
      hold.release();
      await toast("“Slow question” has finished.").waitFor();
      assert.equal(await badge().innerText(), "1");
      await code.screenshot("editor-hidden-chat");
      await toast("Slow question").getByRole("button", { name: "Show Chat" }).click();
      await replied(panel, "The slow answer.");
      await badge().waitFor({ state: "hidden" });
    });

    itAtLength("says when a hidden chat needs an answer or fails, and keeps the draft meanwhile", async () => {
      const [asking, failing] = [holdAfter(), holdAfter(2)];
      sim.reply({ calls: [{ name: "run_command", args: { command: "touch x" } }], hold: asking });
      await send(panel, "Make a file");
      await asking.reached;
      await input(panel).fill("unsent");
      await code.command("View: Show Explorer");
      asking.release();
      await toast("needs your answer").waitFor();
      assert.equal(await badge().innerText(), "1");

      panel = await code.openPanel();
      assert.equal(await input(panel).inputValue(), "unsent");
      sim.reply(
        { text: "Next.", calls: [{ name: "list_directory", args: { path: "." } }], hold: failing },
        { fault: 402 },
      );
      await panel.getByRole("region", { name: "Question" }).getByRole("button", { name: "Run", exact: true }).click();
      await failing.reached;
      await code.command("View: Show Explorer");
      failing.release();
      await toast("has failed").getByRole("button", { name: "Show Chat" }).click();
      await code.command("Notifications: Clear All Notifications");
    });

    itAtLength("searches, renames, exports and deletes chats in the history", async () => {
      await ask(panel, sim, "Kept chat");
      await newChat();
      await ask(panel, sim, "Unwanted chat");
      await titleButton("History").click();
      await history().getByRole("searchbox").fill("Kept");
      await history().getByText("Unwanted chat").waitFor({ state: "detached" });
      await inHistory("Kept chat", "Rename");
      await code.page.locator(".quick-input-box input").fill("Kept 改名");
      await code.page.keyboard.press("Enter");
      await inHistory("Kept 改名", "Export to Markdown");
      await code.page.locator(".view-line", { hasText: "Answer number" }).waitFor();
      await code.command("View: Revert and Close Editor");
      await history().getByRole("searchbox").fill("");
      await history().getByText("Unwanted chat").waitFor();
      await code.screenshot("editor-history");

      await inHistory("Unwanted chat", "Delete");
      await code.page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
      await history().getByText("Unwanted chat").waitFor({ state: "detached" });
      await inHistory("Kept 改名", "Kept 改名");
      await conversation(panel).getByText("Kept chat").waitFor();
    });

    itAtLength(
      "runs a tab beside the sidebar, and restores both after a reload, with the scroll position",
      async () => {
        await ask(panel, sim, "Moved chat");
        await fromMenu("Move Chat to Editor Tab");
        await code.page.locator(".tab", { hasText: "Moved chat" }).waitFor();
        await conversation(panel).getByText("Moved chat").waitFor({ state: "detached" });
        let tab = await showing("Moved chat");
        const hold = holdAfter(3);
        sim.reply({ text: Array.from({ length: 90 }, (_, line) => `Paragraph ${line}.`).join("\n\n"), hold });
        await send(tab, "A long one");
        await hold.reached;
        await ask(panel, sim, "In the sidebar");
        hold.release();
        await replied(tab, "Paragraph 89.");

        const top = async (frame) => (await conversation(frame).getByText("Paragraph 20.").boundingBox()).y;
        await conversation(tab).hover();
        await code.page.mouse.wheel(0, -1500);
        await button(tab, "Scroll to the end").waitFor();
        await input(tab).fill("tab draft");
        await code.screenshot("editor-tab");
        const before = await top(tab);
        await code.reload();
        [panel, tab] = [await showing("In the sidebar"), await showing("A long one")];
        assert.equal(await input(tab).inputValue(), "tab draft");
        await conversation(tab).getByText("Paragraph 20.").waitFor();
        const moved = (await top(tab)) - before;
        assert.ok((await ask(tab, sim, "Go on")).usage.prompt_cache_hit_tokens > 0);
        await send(tab, "/exit");
        await code.page.locator(".tab", { hasText: "Moved chat" }).waitFor({ state: "detached" });
        assert.ok(Math.abs(moved) < 3, `the view moved by ${moved} px`);
      },
    );

    it("starts a chat without file tools, and a temporary one that the history never lists", async () => {
      await ask(panel, sim, "With files");
      await fromMenu("New Chat Without Files");
      await conversation(panel).getByText("With files").waitFor({ state: "detached" });
      assert.doesNotMatch(JSON.stringify((await ask(panel, sim, "Just talk")).body.tools), /read_file/);
      await fromMenu("New Temporary Chat");
      await conversation(panel).getByText("Just talk").waitFor({ state: "detached" });
      await ask(panel, sim, "Off the record");
      await titleButton("History").click();
      await history().getByText("Just talk").waitFor();
      assert.equal(await history().getByText("Off the record").count(), 0);
      await button(panel, "Back to the chat").click();
    });

    it("runs slash commands from the sidebar's menu and the palette", async () => {
      await ask(panel, sim, "Spend something");
      await fromMenu("Usage Statistics");
      await conversation(panel).getByText("You have spent").first().waitFor();
      const fromPalette = async (name) => {
        await code.page.keyboard.press("F1");
        await code.page.locator(".quick-input-box input").fill(`>Reasonix: ${name}:`);
        await code.page.locator(".quick-input-list .label-name", { hasText: `Reasonix: ${name}:` }).click();
      };
      await fromPalette("/plan");
      await button(panel, "Mode: Plan").waitFor();
      await titleButton(/More Actions/).click();
      await code.screenshot("editor-menu");
      await code.page.keyboard.press("Escape");
    });

    it("shows auto-apply in the status bar, where a click turns it off", async () => {
      await choose(panel, "Mode:", "Auto-apply");
      const question = panel.getByRole("region", { name: "Question" });
      await until("auto-apply", async () => {
        if (await question.isVisible()) await question.getByRole("button").first().click();
        return (await code.statusBar()).includes("Auto-apply");
      });
      await code.screenshot("editor-auto-apply");
      await code.page.locator(".statusbar-item", { hasText: "Auto-apply" }).click();
      await panel.getByRole("button", { name: /^Mode:.*Auto-apply/ }).waitFor({ state: "detached" });
      await statusItem(code, /^Reasonix$/);
    });

    it("has a walkthrough with pictures, whose steps tick and whose buttons work", async () => {
      await code.command("Reasonix: Get Started");
      const step = (id) => code.page.locator(`.getting-started-step[data-step-id$="#${id}"]`);
      await step("key").waitFor();
      const picture = await code.webview("svg text:has-text('sk-')");
      const fill = await picture
        .locator("rect")
        .first()
        .evaluate((card) => getComputedStyle(card).fill);
      assert.notEqual(fill, "rgb(0, 0, 0)");
      sim.reply({ calls: [{ name: "write_file", args: { path: "new.txt", content: "x" } }] }, "Proposed.");
      await send(panel, "Add a file");
      await replied(panel, "Proposed.");
      await step("edit").locator(".complete").waitFor();
      await code.screenshot("editor-walkthrough");
      await step("mcp").click();
      await step("mcp").getByRole("button", { name: "Show MCP Servers" }).click();
      await conversation(panel).locator("[data-kind=card]", { hasText: "MCP" }).waitFor();
      assert.deepEqual(sim.problems(), []);
    });
  });

  it("has a page among the extensions, on which every link and picture works", async () => {
    await code.command("Extensions: Show Installed Extensions");
    await code.page.locator(".extension-list-item", { hasText: "Reasonix Pair" }).first().click();
    const page = await code.webview("h1#reasonix-pair");
    await code.screenshot("extension-page");
    // VS Code strips an address that is relative, and shows only pictures from the web.
    const addresses = await page
      .locator("a:not(#scroll-to-top), img")
      .evaluateAll((all) => all.map((each) => each.getAttribute("href") ?? each.getAttribute("src")));
    assert.ok(addresses.length > 0);
    for (const address of addresses) assert.match(String(address), /^https:\/\//);
    const known = slashCommands().map(({ name }) => `/${name}`);
    for (const text of await page.locator("code").allInnerTexts())
      assert.ok(text[0] !== "/" || known.includes(text.split(" ")[0]), text);
  });
});
