import assert from "node:assert/strict";
import path from "node:path";
import { ChatFile, newHeader } from "../../src/log/chat-file";
import { locateChat, writeTitle } from "../../src/log/chat-folder";
import { ChatLog } from "../../src/log/chat-log";
import { startVsCode, until } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import { button, conversation, freshChat, input, photographFailure, replied, send } from "./editor-steps";
import { assertAccessible, draftIs, editOf, idle, items, painted, question } from "./panel-steps";

const lines = (word, count) => Array.from({ length: count }, (_, index) => `${word} ${index}.\n\n`).join("");

const SHOWCASE = `### What I found

\`findByEmail\` in \`users.ts:16\` compares the address **as typed**; see [the RFC](https://example.com/rfc).

\`\`\`ts
// Addresses differ only in case.
export function same(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase() && a !== "" && a.length < 255;
}
\`\`\`

| Caller | Affected |
| --- | --- |
| login.ts | yes |

- [x] Find it
- [ ] Fix it

${editOf("users.ts", "  return users.find((user) => user.email === email);", "  return users.find((user) => same(user.email, email));")}`;

describe("the panel's view", () => {
  let sim, code, panel;
  const gapBelow = () => conversation(panel).evaluate((view) => view.scrollHeight - view.clientHeight - view.scrollTop);
  const atEnd = () => until("the end of the chat", async () => (await gapBelow()) <= 1);
  const topOf = (text) =>
    conversation(panel)
      .getByText(text, { exact: true })
      .evaluate((element) => Math.round(element.getBoundingClientRect().top));

  let longChats = 0;

  /** Stores a chat of 2,000 messages, and finds it in the history. */
  async function findLongChat() {
    const name = `long${++longChats}`;
    const file = locateChat(path.join(code.home, ".reasonix"), [code.folder], name);
    const log = new ChatLog(new ChatFile(file, newHeader(name, [code.folder], "code")));
    for (let turn = 0; turn < 1_000; turn++) {
      log.append({ type: "user", typed: `Question ${turn}`, message: { role: "user", content: `Question ${turn}` } });
      log.append({
        type: "assistant",
        message: { role: "assistant", content: `Answer ${turn}`, reasoning_content: "" },
      });
    }
    await writeTitle(file, `Chat ${name}`);
    await code.page.locator(".sidebar .title-actions").getByRole("button", { name: "History" }).click();
    await panel.getByRole("searchbox", { name: "Search chats" }).fill(name);
    const row = panel.getByRole("button", { name: new RegExp(`^Chat ${name}`) });
    await row.waitFor();
    return row;
  }

  async function openLongChat() {
    await (await findLongChat()).click();
    await conversation(panel).getByText("Answer 999").waitFor();
    await atEnd();
  }

  async function showReply() {
    const calls = [
      { name: "search_content", args: { pattern: "findByEmail" } },
      { name: "read_file", args: { path: "missing.ts" } },
    ];
    sim.reply({ reasoning: "Search first.", calls }, SHOWCASE);
    await send(panel, "findByEmail is case-sensitive, fix it");
    await replied(panel, "What I found");
  }

  async function showCost() {
    await panel.getByRole("button", { name: /^Cost:/ }).click();
    await panel.getByRole("figure").waitFor();
    await painted(panel);
  }

  async function showErrorAndQuestion() {
    sim.reply({ fault: 402 }, { calls: [{ name: "run_command", args: { command: "npm test" } }] });
    await send(panel, "Now test it");
    await items(panel, "notice").getByRole("img", { name: "Error" }).waitFor();
    await idle(panel);
    await send(panel, "Try again");
    await question(panel).waitFor();
  }

  async function setSidebarWidth(width) {
    const { x, width: now } = await code.page.locator(".part.sidebar").boundingBox();
    await code.page.mouse.move(x + now, 400);
    await code.page.mouse.down();
    await code.page.mouse.move(x + width, 400, { steps: 3 });
    await code.page.mouse.up();
    await until("the new width", async () => Math.abs((await panel.evaluate("innerWidth")) - width) <= 2);
  }

  async function inEachTheme(scene) {
    const classes = {
      light: "light",
      highContrast: "high-contrast",
      highContrastLight: "high-contrast-light",
      dark: "dark",
    };
    for (const [theme, name] of Object.entries(classes)) {
      await code.setTheme(theme);
      await panel.locator(`body[data-vscode-theme-kind=vscode-${name}]`).waitFor();
      await painted(panel);
      await assertAccessible(panel, `${scene}, ${theme}`);
      await code.screenshot(`panel-${scene}-${theme}`);
      if (!theme.startsWith("highContrast")) continue;
      const filled = await panel
        .locator("vscode-button")
        .evaluateAll((all) =>
          all
            .filter((it) => getComputedStyle(it).backgroundColor !== "rgba(0, 0, 0, 0)")
            .map((it) => it.getAttribute("appearance")),
        );
      assert.deepEqual(filled, ["primary"], `only the main button is filled: ${scene}, ${theme}`);
    }
  }

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({ sandbox: false, env: sim.env, viewport: { width: 1000, height: 900 } });
  });
  beforeEach(async () => {
    panel = await freshChat(code, sim);
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  it("opens a long chat from the history, at its end", async () => {
    await assertAccessible(panel, "empty");
    await findLongChat();
    await assertAccessible(panel, "history");
    await code.page.keyboard.press("ArrowDown");
    await code.page.keyboard.press("Enter");
    await conversation(panel).getByText("Answer 999").waitFor();
    await atEnd();
    assert.ok((await items(panel, "user").count()) < 100);
  });

  it("pages older messages in without moving the view", async () => {
    await openLongChat();
    const first = await items(panel, "user").first().locator(".bubble").innerText();
    const before = await conversation(panel).evaluate((view) => {
      view.scrollTop = 0;
      return Math.round(view.querySelector(".bubble").getBoundingClientRect().top);
    });
    await conversation(panel).getByText("Question 960", { exact: true }).waitFor();
    await painted(panel);
    assert.ok(Math.abs((await topOf(first)) - before) <= 1);
  });

  itAtLength("keeps the draft and the place across a reload", async () => {
    await openLongChat();
    await conversation(panel).evaluate((view) => (view.scrollTop = 0));
    await conversation(panel).getByText("Question 960", { exact: true }).waitFor();
    await painted(panel);
    await conversation(panel)
      .getByText("Question 965", { exact: true })
      .evaluate((element) => element.scrollIntoView());
    await painted(panel);
    await input(panel).fill("Half a thought");
    const before = await topOf("Question 965");
    await code.reload();
    panel = await code.openPanel();
    await draftIs(panel, "Half a thought");
    await painted(panel);
    assert.ok(Math.abs((await topOf("Question 965")) - before) <= 1);
  });

  it("with 2,000 messages and a 5 MB output, a reply never pulls the view from a reader", async () => {
    await openLongChat();
    await send(panel, `!node -e "console.log('a line of output\\n'.repeat(320000))"`);
    await conversation(panel).locator("[data-tool=run_command][data-status=done]").waitFor();
    await button(panel, "Open full output").waitFor();
    await idle(panel);

    const start = lines("Start", 60);
    const hold = holdAfter(start.length);
    sim.reply({ text: start + lines("Rest", 200), hold, chunkSize: 50 });
    await send(panel, "Write a lot");
    await conversation(panel).getByText("Start 59.").waitFor();
    await atEnd();
    await conversation(panel).hover();
    await code.page.mouse.wheel(0, -400);
    await until("the wheel", async () => (await gapBelow()) >= 399);
    const before = await topOf("Start 40.");
    hold.release();
    await replied(panel, "Rest 199.");
    await painted(panel);
    assert.equal(await topOf("Start 40."), before);

    await button(panel, "Scroll to the end").click();
    await atEnd();
  });

  it("leaves a selection alone while a reply streams", async () => {
    await openLongChat();
    const start = "Pick this line";
    const hold = holdAfter(start.length);
    sim.reply({ text: `${start}, which grows.\n\n${lines("After", 200)}`, hold, chunkSize: 50 });
    await send(panel, "Once more");
    await conversation(panel).getByText(start).waitFor();
    await code.page.locator(".part.editor").click();
    await conversation(panel)
      .getByText(start)
      .dblclick({ position: { x: 8, y: 8 } });
    const before = await topOf(start);
    hold.release();
    await replied(panel, "After 199.");
    await painted(panel);
    assert.deepEqual(
      [await panel.evaluate("String(getSelection())"), await topOf(`${start}, which grows.`)],
      ["Pick", before],
    );
  });

  it("has no axe violation in any theme", async () => {
    await setSidebarWidth(400);
    await showReply();
    await inEachTheme("reply");

    await showCost();
    assert.ok((await topOf("Cost of this chat")) >= 0, "a tall card is shown from its top");
    await panel.getByRole("button", { name: /^Model:/ }).click();
    await inEachTheme("cost");
    await code.page.keyboard.press("Escape");

    await showErrorAndQuestion();
    await inEachTheme("question");
    await input(panel).fill("/");
    await panel.getByRole("listbox").waitFor();
    await assertAccessible(panel, "suggestions");
    await input(panel).fill("");
  });

  it("fits in 250 px", async () => {
    await showReply();
    await showErrorAndQuestion();
    await setSidebarWidth(250);
    await painted(panel);
    await code.screenshot("panel-narrow");
    await showCost();
    await assertAccessible(panel, "narrow");
    const outside = await panel
      .locator("button, vscode-button, textarea, p")
      .evaluateAll((elements) =>
        elements
          .filter((element) => element.getBoundingClientRect().right > innerWidth)
          .map(({ outerHTML }) => outerHTML),
      );
    assert.deepEqual(outside, []);
  });
});
