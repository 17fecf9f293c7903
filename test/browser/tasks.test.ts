import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { startVsCode, until, Workbench } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import { endRunners, untilNoRunner } from "../support/runners";
import { byTask, edit } from "../unit/features/tasks/support";
import { describeOnLinux } from "../unit/run/tree/support";
import { button, choose, freshChat, input, photographFailure, statusItem } from "./editor-steps";
import { assertAccessible, mainButton, painted, question, review } from "./panel-steps";

const FILES = {
  "package.json": '{ "scripts": { "test": "sh test.sh" } }\n',
  "test.sh":
    "grep -q 'retries = [0-9]' config.py && ! { grep -q 'retries = 5' config.py && grep -q Three README.md; }\n",
  "config.py": "retries = 3\n\n\ntimeout = 30\n",
  "login.py": "def find(email):\n    return users[email]\n",
  "README.md": "# Shop\n",
};
const [LOGIN, RETRY, README, TIMEOUT, ASK, FAIL] = [
  "Make login ignore the case of an email",
  "Retry five times",
  "Document the retries",
  "Raise the timeout",
  "Check the settings in .env",
  "Move the config loader to TOML",
];

describeOnLinux("tasks in the editor", () => {
  let sim, code, panel;
  const hold = holdAfter(0);
  const plays = {
    [LOGIN]: [edit("users[email]", "users[email.lower()]", "login.py"), { text: "Done.", hold }],
    [RETRY]: [edit("retries = 3", "retries = 5", "config.py")],
    [README]: [edit("# Shop", "# Shop\n\nThree retries.", "README.md")],
    [TIMEOUT]: [edit("timeout = 30", "timeout = 60", "config.py")],
    [ASK]: [{ calls: [{ name: "read_file", args: { path: ".env" } }] }],
    [FAIL]: [{ fault: 402 }],
    "Say five": [edit("Three", "Five", "README.md")],
    "Think for ever": [{ text: "Never", hold: holdAfter(0) }],
  };
  const inbox = () => panel.getByRole("region", { name: "Inbox" });
  const row = (title, stage?) =>
    (stage ? inbox().getByRole("group", { name: stage }) : inbox()).getByRole("listitem").filter({ hasText: title });
  const press = (title, name) => row(title).getByRole("button", { name, exact: true }).click();
  const verdict = (title, mark) => row(title).locator(`[data-verdict=${mark}]`).waitFor();
  const toast = (text) => code.page.locator(".notification-toast", { hasText: text });
  const badge = () =>
    code.page
      .locator(".activitybar")
      .getByRole("tab", { name: /Reasonix/ })
      .locator(".badge-content");
  const read = (name) => fs.readFileSync(path.join(code.folder, name), "utf8");
  const git = (...args) => execFileSync("git", args, { cwd: code.folder, encoding: "utf8" });
  const shot = async (name) => (await painted(panel), code.screenshot(`tasks-${name}`));

  async function showInbox() {
    await code.page.locator(".sidebar .title-actions").getByRole("button", { name: "Inbox" }).click();
    await inbox().waitFor();
  }

  async function sendTask(text) {
    await input(panel).fill(text);
    await choose(panel, "Send as a task", "Send as a task");
    await panel.getByText(`“${text}” is a task of its own now.`).waitFor();
  }

  before(async () => {
    if (process.env.REASONIX_PAIR_QUICK) return;
    sim = await startSimulator({ script: byTask(plays) });
    code = await startVsCode({ env: sim.env, files: { ...FILES, ".env": "MODE=dev\n", ".gitignore": ".env\n" } });
    git("init", "-q");
    git("config", "user.name", "Ann");
    git("config", "user.email", "ann@example.com");
    git("add", "-A");
    git("commit", "-qm", "Start");
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(async () => {
    if (code) await endRunners(path.join(code.home, ".reasonix"));
    await Promise.all([code?.stop(), sim?.close()]);
  });

  itAtLength("go on with the window closed, and are counted and announced when it opens", async () => {
    panel = await freshChat(code, sim);
    await showInbox();
    await code.page.keyboard.press("Escape");
    await sendTask(LOGIN);
    await hold.reached;
    await statusItem(code, /^1 running$/);
    for (const text of [RETRY, README, TIMEOUT, ASK, FAIL]) await sendTask(text);
    await showInbox();
    await row(LOGIN, "Running").waitFor();
    await shot("busy");
    await code.command("View: Show Explorer");

    const address = code.page.url();
    await code.page.goto("about:blank");
    hold.release();
    await untilNoRunner(path.join(code.home, ".reasonix"));
    await code.page.goto(address);
    await toast(/ready|has edits/).waitFor();
    await badge().getByText("6").waitFor();
    await code.page.locator(".statusbar-item", { hasText: "1 asking · 4 ready · 1 failed" }).click();
    panel = await code.webview(".inbox");
    for (const title of [LOGIN, RETRY, README, TIMEOUT]) await verdict(title, "passed");
    await shot("morning");
    await assertAccessible(panel, "inbox");
  });

  itAtLength("are judged again once another is applied, and take a request for changes across a reload", async () => {
    await row(RETRY).getByRole("button", { name: "Apply", exact: true }).dblclick();
    await row(RETRY, "Done").getByText("Applied").waitFor();
    assert.match(read("config.py"), /retries = 5/);
    await verdict(README, "failed");
    await press(README, "Ask for changes");
    await code.page.keyboard.type("Say five");
    await shot("changes");
    await code.reload();
    panel = await code.openPanel();
    await showInbox();
    await row(README).getByRole("textbox").press("Enter");
    await verdict(README, "passed");
  });

  itAtLength("are saved as a branch, or discarded and brought back, from a row and by keys", async () => {
    await press(README, "Save as a branch");
    await code.page.locator(".quick-input-box input").press("Enter");
    await toast("document-the-retries").waitFor();
    assert.match(git("show", "document-the-retries:README.md"), /Five retries/);
    await row(README, "Done").getByText("Saved as a branch").waitFor();

    await row(LOGIN).locator(".open-chat").focus();
    for (const key of ["Tab", "Tab", "Tab", "Tab", "Tab", "Enter"]) await code.page.keyboard.press(key);
    await row(LOGIN, "Done").getByText("Discarded").waitFor();
    await panel.locator(".open-chat:focus").waitFor();
    await toast("Discarded").getByRole("button", { name: "Bring back" }).click();
    await verdict(LOGIN, "passed");
  });

  itAtLength("show a clash on the row, which is merged in the diff", async () => {
    fs.writeFileSync(path.join(code.folder, "config.py"), read("config.py").replace("30", "45"));
    await verdict(TIMEOUT, "clash");
    await code.setTheme("light");
    await shot("clash-light");
    await press(TIMEOUT, "Resolve");
    await review(panel).getByRole("button", { name: "Merge" }).waitFor();
    const take = code.page.getByRole("button", { name: "Take the edit" });
    await take.waitFor();
    await shot("merge");
    await take.click();
    await mainButton(panel).click();
    await until("the merge", () => read("config.py") === "retries = 5\n\n\ntimeout = 60\n");
  });

  itAtLength("are answered, tried again, stopped and deleted, with nothing lost in silence", async () => {
    await showInbox();
    await press(ASK, "Answer");
    await question(panel).getByRole("button", { name: "Deny" }).click();
    await sendTask("Think for ever");
    await showInbox();
    await row(ASK, "Done").waitFor();
    plays[FAIL] = ["Nothing to move."];
    await press(FAIL, "Try again");
    await row(FAIL, "Done").getByText("No edits").waitFor();

    await row("Think for ever", "Running").locator(".open-chat").click();
    await panel.getByText("Running in the background").waitFor();
    await shot("watching");
    await showInbox();
    await button(panel, "Stop all tasks").click();
    await row("Think for ever", "Failed or stopped").hover();
    await shot("stopped");
    await press("Think for ever", "Delete");
    const dialog = code.page.locator(".monaco-dialog-box", { hasText: "never will: Think for ever" });
    await dialog.getByRole("button", { name: "Delete" }).click();
    await row("Think for ever").waitFor({ state: "detached" });
  });

  itAtLength("are decided in one window, and the other follows", async () => {
    const second = new Workbench(await code.page.context().newPage());
    await second.page.goto(code.page.url());
    await second.page.locator(".statusbar-item", { hasText: "1 ready" }).click();
    await button(await second.webview(".inbox"), "Apply").click();
    await row(LOGIN, "Done").getByText("Applied").waitFor();
    assert.match(read("login.py"), /lower/);
    await badge().waitFor({ state: "hidden" });
  });

  itAtLength("get several attempts at a price that is shown first, of which the user takes another", async () => {
    const firsts = [edit("def find", "def find_user", "login.py"), "It is fine as it is."];
    plays["Rename find"] = [() => firsts.shift()];
    panel = await freshChat(code, sim);
    await input(panel).fill("Rename find");
    await choose(panel, "Send as a task", "2 attempts");
    await panel.getByText("About 2× the price of one. They share the budget of $2").waitFor();
    await shot("attempts-price");
    await panel.getByRole("menuitem", { name: /^Send as a task/ }).click();
    await showInbox();
    await row("Rename find", "Ready to review").locator(".open-chat").click();
    await panel.getByText(/is the result. No other has as good a verdict/).waitFor();
    await shot("attempts");
    await button(panel, "Take").click();
    await panel.getByText(/is the result. You took it/).waitFor();
    await review(panel).waitFor({ state: "detached" });
  });
});
