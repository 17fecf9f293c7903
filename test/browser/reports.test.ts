import assert from "node:assert/strict";
import path from "node:path";
import { startVsCode } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import { endRunners } from "../support/runners";
import { settableClock } from "./clock";
import { ask, button, conversation, freshChat, input, photographFailure, replied, send } from "./editor-steps";
import { assertAccessible, idle, items, notice } from "./panel-steps";

describe("costs, reports and links in the sidebar", () => {
  let sim, code, panel, clock;

  before(async () => {
    clock = settableClock();
    sim = await startSimulator({ now: clock.now });
    code = await startVsCode({
      env: { ...sim.env, ...clock.env },
      settings: {
        "reasonixPair.summarizeAtTokens": 12_000,
        "reasonixPair.turnBudget": "0.5",
        "reasonixPair.thinkBloks": "show",
      },
      files: {
        "CLAUDE.md": "@docs/style.md",
        "docs/style.md": "Use tabs.",
        ".agents/skills/release-notes/SKILL.md": "Draft the release notes.",
        ".vscode/settings.json": '{ "reasonixPair.autoapply": true }',
      },
      homeFiles: {
        ".reasonix/settings.json": '{ "hooks": { "PreToolUse": [{ "match": "Bahs", "command": "exit 2" }] } }',
      },
      theme: "light",
      viewport: { width: 1000, height: 900 },
    });
  });
  beforeEach(async () => {
    panel = await freshChat(code, sim);
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(async () => {
    if (code) await endRunners(path.join(code.home, ".reasonix"));
    await Promise.all([code?.stop(), sim?.close()]);
  });

  it("shows all of /stats at the default width", async () => {
    await ask(panel, sim, "Hello");
    await send(panel, "/stats");
    await items(panel, "card").getByText("You have spent").waitFor();
    await assertAccessible(panel, "usage");
    await button(panel, "All figures").click();
    await items(panel, "card").getByText("All time").waitFor();
    await code.screenshot("meter-stats");
    const hidden = await panel
      .locator(".card .table")
      .evaluateAll((tables) => tables.map((table) => table.scrollWidth - table.clientWidth));
    assert.deepEqual(hidden, [0, 0, 0]);
  });

  it("adds a memory and an MCP server through forms, for this project", async () => {
    await send(panel, "/memory");
    await button(panel, "Add a memory").click();
    await panel.locator(".card textarea:focus").fill("We use pnpm.");
    await button(panel, "Remember").click();
    await items(panel, "card").getByText("Remembered project/we-use-pnpm").waitFor();
    await send(panel, "/mcp add");
    const target = panel.getByRole("textbox", { name: "Command or URL" });
    await panel.getByRole("combobox", { name: "Server" }).selectOption("git");
    await target.fill("A=1 no-such-command");
    await target.press("Enter");
    await panel.getByRole("alert").getByText("Start with the command").waitFor();
    await assertAccessible(panel, "the form");
    await code.screenshot("mcp-form");
    await target.fill("no-such-command");
    await target.press("Enter");
    await items(panel, "card")
      .getByText(/this project \(config.json\)/)
      .waitFor();
    await notice(panel, "mcp-failed").waitFor();
    await button(panel, "Remove").click();
    await items(panel, "card")
      .last()
      .getByText(/^No MCP server/)
      .waitFor();
  });

  it("shows in /doctor what is loaded and what is misspelt, within the default width", async () => {
    await send(panel, "/doctor");
    await button(panel, "Check again").waitFor();
    const card = items(panel, "card").last();
    const text = await card.innerText();
    for (const expected of [
      /turnBudget: 0.5/,
      /Did you mean thinkBlocks\?/,
      /workspace.autoapply/,
      /Did you mean Bash\?/,
      /style.md/,
    ]) {
      assert.match(text, expected);
    }
    assert.doesNotMatch(text, /autoApply: true/);
    assert.match(text, /^Check-up \(warnings: \d+\)/);
    await code.screenshot("doctor-start");
    await button(panel, "Check again").scrollIntoViewIfNeeded();
    await code.screenshot("doctor-end");
    const cutOff = await conversation(panel).evaluate(
      (log) =>
        [...log.querySelectorAll("[data-kind] *")].filter(
          (element) => element.getBoundingClientRect().right > innerWidth,
        ).length,
    );
    assert.equal(cutOff, 0);
    await assertAccessible(panel, "the check-up");
  });

  it("says in the picker what each effort costs", async () => {
    await panel.getByRole("button", { name: /^Model:/ }).click();
    await panel.getByRole("menuitemradio", { name: /^low <\$0\.\d\d$/ }).waitFor();
    await panel.getByText(/flash above pro/).waitFor();
    await code.screenshot("meter-picker");
    await assertAccessible(panel, "picker");
    const hidden = await panel
      .getByRole("menu")
      .evaluate((menu) => [menu.scrollWidth - menu.clientWidth, menu.scrollHeight - menu.clientHeight]);
    assert.deepEqual(hidden, [0, 0]);
    await panel.getByRole("menuitemradio", { name: /^low/ }).click();
    await button(panel, "Model: flash · low").waitFor();
  });

  it("answers a side question during a turn, and prices the summary that follows a long one", async () => {
    const hold = holdAfter(12);
    const reasoning = Array.from({ length: 2500 }, (_, n) => `Case ${n} is fine.`).join(" ");
    sim.reply({ reasoning, text: "All cases pass.", hold, chunkSize: 2000 }, "A `Map` keeps the order.", "A summary.");
    await send(panel, "Check every case");
    await hold.reached;
    await send(panel, "/btw why a Map?");
    await items(panel, "card")
      .getByText(/not added to the history/)
      .waitFor();
    hold.release();
    await notice(panel, "compaction-payback")
      .getByText(/after \d+ requests/)
      .waitFor();
    await idle(panel);
    await code.screenshot("meter-long-chat");
    await assertAccessible(panel, "side question");
    assert.doesNotMatch((await ask(panel, sim, "Next")).raw, /Case 7|a Map/);
  });

  it("offers to send off-peak at the peak, and the inbox has the task to edit or start at once", async () => {
    // A Wednesday's peak in Beijing. It lies ahead, since the process that runs tasks has the real clock.
    clock.set(Date.parse("2099-12-30T11:00:00+08:00"));
    panel = await freshChat(code, sim);
    await input(panel).fill("Move the config loader to TOML");
    const offer = panel.getByRole("button", { name: /^Send off-peak at \d\d:\d\d, half the price$/ });
    assert.equal(await offer.locator(".muted").evaluate((text) => text.scrollWidth - text.clientWidth), 0);
    await offer.dblclick();
    await code.page.locator(".statusbar-item", { hasText: "1 waiting" }).click();
    await panel.getByText(/^Starts at \d\d:\d\d\.$/).waitFor();
    clock.set(Date.now());
    await button(panel, "Edit").click();
    await panel.getByRole("textbox", { name: "Waiting task" }).fill("Move it to YAML");
    await assertAccessible(panel, "waiting task");
    await code.screenshot("meter-off-peak");
    await button(panel, "Save").click();
    sim.reply("Moved.");
    await button(panel, "Start now").click();
    await panel.getByRole("group", { name: "Done" }).getByText("Move it to YAML").click();
    await replied(panel, "Moved.");
    assert.deepEqual(await items(panel, "user").locator("text=/Move/").allInnerTexts(), ["Move it to YAML"]);
  });

  it("shows the meter at a gateway that reports no cache hits", async () => {
    sim.reply({ text: "Through a relay.", wireUsage: { prompt_tokens: 900, completion_tokens: 5 } });
    await send(panel, "Hello");
    await replied(panel, "Through a relay.");
    await panel.getByRole("button", { name: /^Cost: unknown chat/ }).click();
    await panel.getByRole("figure").waitFor();
    await code.screenshot("meter-gateway");
  });

  it("opens a link with its escapes as they were written", async () => {
    const url = "https://site.test/a%2Fb?q=1%2B1%26x&next=https%3A%2F%2Fapp.test%2F%3Fa%3D1";
    const context = code.page.context();
    await context.route("https://site.test/**", (route) => route.fulfill({ body: "A page" }));
    sim.reply(`See [the sum](${url}).`);
    await send(panel, "Where?");
    await replied(panel, "the sum");
    await panel.getByRole("link", { name: "the sum" }).click();
    const [request] = await Promise.all([
      context.waitForEvent("request", (asked) => asked.url().startsWith("https://site.test/")),
      code.page.getByRole("dialog").getByRole("button", { name: "Open", exact: true }).click(),
    ]);
    assert.equal(request.url(), url);
    await code.page.bringToFront();
  });
});
