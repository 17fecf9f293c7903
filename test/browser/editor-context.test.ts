import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { itAtLength } from "../support/at-length";
import { scratchFolder, writeFiles } from "../harness/system.mjs";
import { startVsCode, until } from "../harness/vscode.mjs";
import { startSimulator } from "../simulator";
import {
  ask,
  button,
  chips,
  conversation,
  freshChat,
  input,
  photographFailure,
  replied,
  selectLine,
  send,
} from "./editor-steps";
import { mainButton } from "./panel-steps";

const FILES = {
  "api/users.ts":
    "export const first = 1;\n\nexport function findByEmail(email: string): string {\n  return email.trim();\n}\n\nexport const broken: number = 'text';\n",
  "api/notes.txt": "committed line\n",
  "api/.env": "TOKEN=hunter2hunter2\n",
  "网站 site/页面 one.txt": "text of the second root\n",
  "网站 site/dropped.txt": "text that was dropped\n",
  "third/late.txt": "text of a late root\n",
  "outside/far.txt": "text of no root\n",
};

describe("context from the editor, in a workspace of two roots", () => {
  let sim, code, panel, scratch;
  const file = (name) => path.join(scratch.folder, name);
  const chip = (text) => chips(panel).filter({ hasText: text });
  const suggestion = (name) =>
    panel.getByRole("listbox", { name: "Suggestions" }).getByRole("option", { name }).first();
  const line = (text) => code.page.locator(".editor-instance .view-line", { hasText: text }).first();
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: file("api") });

  function setFolders(...names) {
    const settings = { "reasonixPair.effort": "high", "reasonixPair.autoApply": true };
    fs.writeFileSync(
      file("both.code-workspace"),
      JSON.stringify({ folders: names.map((name) => ({ path: name })), settings }),
    );
  }

  async function fromContextMenu(target, name) {
    // The Explorer's rows move as its folders unfold, so a click can land on another.
    await until("the menu of that row", async () => {
      await target.click({ button: "right" });
      const isOther = await target.evaluate((row) => row.matches("[role=treeitem]:not(.focused)"));
      if (isOther) await code.page.keyboard.press("Escape");
      return !isOther;
    });
    await code.page.getByRole("menuitem", { name }).hover();
    await code.page.keyboard.press("Enter");
  }

  before(async () => {
    scratch = scratchFolder("roots");
    writeFiles(scratch.folder, FILES);
    git("init", "-q");
    git("add", "-A");
    git("commit", "-qm", "Start");
    writeFiles(scratch.folder, { "api/notes.txt": "changed line\n", "api/.env": "TOKEN=hunter3hunter3\n" });
    setFolders("api", "网站 site");
    sim = await startSimulator();
    const homeFiles = { ".reasonix/config.json": JSON.stringify({ preset: "max" }) };
    const settings = {
      "terminal.integrated.gpuAcceleration": "off",
      "terminal.integrated.rightClickBehavior": "default",
    };
    code = await startVsCode({ env: sim.env, folder: file("both.code-workspace"), homeFiles, settings });
  });
  beforeEach(async () => {
    if (await code.page.locator(".tab").count()) await code.command("View: Close All Editors");
    panel = await freshChat(code, sim);
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(async () => {
    await Promise.all([code?.stop(), sim?.close()]);
    scratch.remove();
  });

  it("takes the settings that were set, and none from a workspace that would widen permissions", async () => {
    const { body } = await ask(panel, sim, "Hello");
    assert.deepEqual([body.model, body.reasoning_effort], ["deepseek-v4-pro", "high"]);
    assert.ok(await button(panel, "Mode: Review").isVisible());
  });

  it("mentions and creates a file in the second root, on the remote machine", async () => {
    await input(panel).pressSequentially("See @页面");
    await suggestion(/页面 one/).click();
    sim.reply({ calls: [{ name: "write_file", args: { path: "网站 site/new.txt", content: "made\n" } }] }, "Created.");
    await button(panel, "Send").click();
    await replied(panel, "Created.");
    assert.match(sim.requests.at(-2).lastText, /text of the second root/);
    await mainButton(panel).click();
    await conversation(panel).locator("[data-status=applied]").waitFor();
    assert.equal(fs.readFileSync(file("网站 site/new.txt"), "utf8"), "made\n");
    assert.deepEqual(fs.readdirSync(file("api")).sort(), [".env", ".git", "notes.txt", "users.ts"]);
  });

  it("shows the open file and the selection as chips with tokens, and sends each only when it changed", async () => {
    await code.openFile("users.ts");
    await selectLine(line("email.trim"));
    assert.match(await chip("users.ts:4").innerText(), /\d+ tokens/);
    await code.screenshot("editor-chips");
    const { lastText } = await ask(panel, sim, "What is this?");
    assert.match(lastText, /Open in the editor: api\/users\.ts/);
    assert.match(lastText, /email\.trim/);
    assert.doesNotMatch(lastText, /export const first/);
    assert.equal((await ask(panel, sim, "And again?")).lastText, "And again?");

    await selectLine(line("first"));
    await button(panel, "Remove users.ts:1").click();
    await chip("users.ts:1").waitFor({ state: "detached" });
    assert.equal((await ask(panel, sim, "Without it")).lastText, "Without it");
  });

  it("offers symbols, problems and the git diff after @", async () => {
    await code.openFile("users.ts");
    await code.page.locator(".squiggly-error").first().waitFor();
    for (const [typed, name] of [
      ["@#findBy", /findByEmail/],
      ["@prob", /problems/],
      ["@git-", /git-diff/],
    ] as const) {
      await input(panel).pressSequentially(typed);
      await suggestion(name).click();
    }
    const { lastText } = await ask(panel, sim, await input(panel).inputValue());
    assert.match(lastText, /function findByEmail[^]*email\.trim/);
    assert.match(lastText, /api\/users\.ts:7 error: Type 'string'/);
    assert.match(lastText, /-committed line\n\+changed line/);
  });

  it("inserts a code block at the selection, and copies one", async () => {
    await code.openFile("users.ts");
    await selectLine(line("first"));
    sim.reply("Use this:\n\n```ts\nconst price = `$1 ${total}`;\n```");
    await send(panel, "A snippet");
    await replied(panel, "Use this");
    await conversation(panel).locator("pre").last().hover();
    await conversation(panel)
      .getByRole("button", { name: /^Insert/ })
      .last()
      .click();
    await line("const price = `$1 ${total}`;").waitFor();
    await conversation(panel)
      .getByRole("button", { name: /^Copy code/ })
      .last()
      .click();
    await until("the clipboard", async () =>
      (await code.page.evaluate(() => navigator.clipboard.readText())).startsWith("const price"),
    );
    await code.command("File: Revert File");
  });

  it("never takes a secret file", async () => {
    await code.openFile(".env");
    await selectLine(line("TOKEN"));
    await code.press("Control+Shift+'");
    await code.page.locator(".notification-toast", { hasText: "holds secrets" }).waitFor();
    await chips(panel).first().waitFor({ state: "detached" });
    await code.command("Notifications: Clear All Notifications");
    await ask(panel, sim, "Anything?");
    assert.doesNotMatch(sim.requests.at(-1).raw, /hunter/);
  });

  itAtLength("adds context from the editor, the explorer, a drop and the terminal", async () => {
    await code.openFile("notes.txt");
    await selectLine(line("changed"));
    await fromContextMenu(line("changed").locator("span span"), /^Add to Reasonix Chat/);
    await code.webview("textarea:focus");
    await code.command("View: Close All Editors");
    await chip("notes.txt:1").waitFor();

    await code.command("View: Show Explorer");
    // The roots unfold one after the other, which moves the rows.
    for (const name of [/^users\.ts/, /^dropped\.txt/]) await code.page.getByRole("treeitem", { name }).waitFor();
    await fromContextMenu(code.page.getByRole("treeitem", { name: /^users\.ts/ }), /^Add Files to Reasonix/);
    await chip("users.ts").waitFor();

    const uris = ["网站 site/dropped.txt", "api/.env", "outside/far.txt"].map(
      (name) => `vscode-remote://host${encodeURI(file(name))}`,
    );
    await panel.evaluate((list) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.setData("application/vnd.code.uri-list", list);
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }, uris.join("\r\n"));
    await chip("dropped.txt").waitFor();
    await conversation(panel)
      .getByText(/far\.txt is outside the workspace/)
      .waitFor();

    await code.command("Terminal: Create New Terminal (In Active Workspace)");
    await code.page.locator(".xterm-rows.xterm-focus", { hasText: /[$#%]/ }).waitFor();
    await code.page.keyboard.type("echo sum-$((40+2))\n");
    await code.page.locator(".xterm-rows", { hasText: "sum-42" }).waitFor();
    await code.command("Terminal: Select All");
    await code.page.evaluate(() => navigator.clipboard.writeText("mine"));
    await fromContextMenu(code.page.locator(".terminal-wrapper.active"), /^Add Terminal Selection/);
    await chip("Terminal").waitFor();
    assert.equal(await code.page.evaluate(() => navigator.clipboard.readText()), "mine");
    await code.screenshot("editor-added");

    const { lastText } = await ask(panel, sim, "All of these");
    for (const text of ["changed line", "export const first", "text that was dropped", "sum-42"])
      assert.ok(lastText.includes(text), text);
    assert.doesNotMatch(lastText, /hunter|of no root/);
    assert.equal(await chips(panel).count(), 0);
  });

  it("takes in a folder that joins the workspace, without a cache miss", async () => {
    await ask(panel, sim, "Before it joins");
    setFolders("api", "网站 site", "third");
    await until("the new root in the picker", async () => {
      await input(panel).fill("");
      await input(panel).pressSequentially("@late.t");
      return suggestion(/late\.txt/)
        .waitFor({ timeout: 1000 })
        .then(
          () => true,
          () => false,
        );
    });
    const request = await ask(panel, sim, "Read @third/late.txt now");
    assert.match(request.lastText, /text of a late root/);
    assert.ok(request.extendsPrevious);
  });

  it("drafts a commit message into Source Control", async () => {
    sim.reply("Reword the notes");
    await code.page
      .locator(".activitybar")
      .getByRole("tab", { name: /^Source Control/ })
      .click();
    await code.page.locator(".scm-view .scm-editor").first().hover();
    await code.page.getByRole("button", { name: "Draft Commit Message with Reasonix" }).first().click();
    await code.page.locator(".scm-editor", { hasText: "Reword the notes" }).waitFor();
    assert.match(sim.requests.at(-1).lastText, /changed line/);
    assert.doesNotMatch(sim.requests.at(-1).raw, /hunter/);
    assert.deepEqual(sim.problems(), []);
  });
});
