import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import type { Frame } from "playwright-core";
import { startVsCode, until } from "../harness/vscode.mjs";
import { whyNoSandbox } from "../support/machine";
import { holdAfter, startSimulator, type ScriptedCall, type Simulator } from "../simulator";
import { itAtLength } from "../support/at-length";
import { choose, photographFailure } from "./editor-steps";
import { discardButton, fileRow, lastCard, mainButton, review, rowButton, unfold } from "./panel-steps";

const CART = `import { rate } from "./tax";

export interface Item {
  price: number;
  count: number;
}

export function subtotal(items: Item[]): number {
  return items.reduce((sum, item) => sum + item.price, 0);
}

export function total(items: Item[]): number {
  console.log("total", items);
  return subtotal(items) * (1 + rate);
}

export function label(amount: number): string {
  return "$" + amount;
}
`;
const TAX = "export const rate = 0.2;\n";
const edit = (path: string, search: string, replace: string) => ({
  name: "edit_file",
  args: { path, search, replace },
});
const COUNT = edit("cart.ts", "item.price, 0", "item.price * item.count, 0");
const LOG = edit("cart.ts", '  console.log("total", items);\n', "");
const LABEL = edit("cart.ts", '"$" + amount', "`$${amount.toFixed(2)}`");
const RATE = edit("tax.ts", "0.2", "0.19");
const cartWith = (...edits: (typeof COUNT)[]) =>
  edits.reduce((text, { args }) => text.replace(args.search, () => args.replace), CART);

describe("reviewing with the mouse and the keys", () => {
  let sim: Simulator;
  let code: Awaited<ReturnType<typeof startVsCode>>;
  let panel: Frame;
  const read = (name: string) => fs.readFileSync(path.join(code.folder, name), "utf8");
  const tabs = () => code.page.locator(".tabs-container .tab .label-name").allInnerTexts();
  const showsTabs = (...labels: string[]) => until(`the tabs ${labels}`, async () => `${await tabs()}` === `${labels}`);
  const proposedSide = () => code.page.locator(".editor.modified .view-lines[role=presentation]").last();
  const lens = (name: string) => code.page.locator(".codelens-decoration a").getByText(name, { exact: true });
  const titleButton = (name: string) => code.page.locator(".editor-actions").getByRole("button", { name });
  const message = () => panel.getByRole("textbox", { name: "Message", exact: true });
  const press = (key: string) => code.press(key);

  async function send(text: string) {
    const replies = panel.locator("[data-kind=cost]");
    const before = await replies.count();
    await message().fill(text);
    await message().press("Enter");
    await replies.nth(before).waitFor();
  }
  async function propose(...calls: ScriptedCall[]) {
    sim.reply({ calls }, "Here are the changes.");
    await send("Fix the cart.");
  }
  async function openDiff(name: string) {
    await review(panel)
      .getByRole("button", { name: `Open diff of ${name}` })
      .click();
    await showsTabs(`${name} (proposed edit)`);
  }
  async function answerInputBox(text: string) {
    await code.page.locator(".quick-input-box input:focus").fill(text);
    await press("Enter");
  }

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({ env: sim.env, files: { "cart.ts": CART, "tax.ts": TAX, "old.md": "Old notes.\n" } });
    code.page.setDefaultTimeout(25_000);
    panel = await code.openPanel();
  });
  beforeEach(() => {
    fs.writeFileSync(path.join(code.folder, "cart.ts"), CART);
    fs.writeFileSync(path.join(code.folder, "tax.ts"), TAX);
  });
  afterEach(async function () {
    await photographFailure(this.currentTest, code);
    await discardButton(panel).evaluateAll((buttons: HTMLElement[]) => buttons.forEach((button) => button.click()));
    await discardButton(panel).waitFor({ state: "detached" });
    await until("the diffs to close", async () => !/proposed/i.test(`${await tabs()}`));
    if ((await tabs()).length > 0) await code.command("View: Close All Editors");
  });
  after(async () => {
    await code?.stop();
    await sim.close();
  });

  it("accepts and rejects changes with the buttons above them, with a comment too", async () => {
    await propose(COUNT, LOG, LABEL);
    await openDiff("cart.ts");
    await lens("Accept").nth(2).waitFor();
    await code.screenshot("review-dark");
    await lens("Accept").first().click();
    await until("the first change on disk", async () => read("cart.ts") === cartWith(COUNT));
    await lens("Accept").nth(2).waitFor({ state: "detached" });
    await lens("Reject with a comment…").first().click();
    await answerInputBox("The log line is needed");
    await lens("Accept").nth(1).waitFor({ state: "detached" });
    await titleButton("Apply edit").click();
    await showsTabs();
    assert.equal(read("cart.ts"), cartWith(COUNT, LABEL));
    await send("Thanks.");
    assert.match(sim.requests.at(-1)!.raw, /The log line is needed/);
  });

  it("goes through two files by keys alone, however fast they are pressed", async () => {
    await propose(COUNT, LOG, LABEL, RATE);
    await press("Shift+Alt+J");
    await showsTabs("cart.ts (proposed edit)");
    await lens("Accept").first().waitFor();
    await press("Shift+Alt+J");
    await until("the second change", async () => (await code.statusBar()).includes("Ln 13, Col 1"));
    await press("Shift+Alt+N");
    await proposedSide().getByText("console").waitFor();
    for (let count = 0; count < 3; count++) await press("Shift+Alt+Y");
    await showsTabs();
    assert.deepEqual([read("cart.ts"), read("tax.ts")], [cartWith(COUNT, LABEL), TAX.replace("0.2", "0.19")]);
  });

  it("applies unsaved typing, and moves to the next file without a question", async () => {
    await propose(COUNT, RATE);
    await openDiff("cart.ts");
    await proposedSide().getByText("price").first().click();
    await press("End");
    await code.page.keyboard.type(" // in cents");
    await titleButton("Apply edit").click();
    await showsTabs("tax.ts (proposed edit)");
    await press("Control+Shift+Alt+Backspace");
    await showsTabs();
    assert.equal(read("cart.ts"), cartWith(COUNT).replace("price: number;", "price: number; // in cents"));
    assert.equal(read("tax.ts"), TAX);
  });

  itAtLength("leaves the keys in the panel while a diff opens, is applied and closes", async () => {
    await propose(COUNT, RATE);
    await code.openFile("old.md");
    const clickWithoutFocus = (name: string) =>
      panel.getByRole("button", { name, exact: true }).last().dispatchEvent("click");
    const text = "one two three four five six seven eight";
    await message().click();
    const typing = code.page.keyboard.type(text, { delay: 60 });
    await clickWithoutFocus("Open diff of tax.ts");
    await showsTabs("old.md", "tax.ts (proposed edit)");
    await (await rowButton(panel, "tax.ts", "Apply this file")).dispatchEvent("click");
    await showsTabs("old.md", "cart.ts (proposed edit)");
    await clickWithoutFocus("Apply edit");
    await showsTabs("old.md");
    await typing;
    await code.page.keyboard.type(" nine");
    assert.equal(await message().inputValue(), `${text} nine`);
    assert.deepEqual([read("cart.ts"), await code.page.locator(".tab.dirty").count()], [cartWith(COUNT), 0]);
  });

  it("shows all files in one tab, with buttons on each change and in the title", async () => {
    const created = { name: "write_file", args: { path: "notes.md", content: "New notes.\n" } };
    await propose(COUNT, RATE, created, { name: "delete_file", args: { path: "old.md" } });
    await panel.getByRole("button", { name: "Review all", exact: true }).click();
    await showsTabs("Proposed by Reasonix (4 files)");
    await lens("Reject").nth(2).waitFor();
    await code.setTheme("light");
    await code.screenshot("review-all-light");
    await lens("Reject").first().click();
    await review(panel).getByText("3 files pending").waitFor();
    await until("its buttons to go", async () => (await lens("Reject").count()) === 2);
    await code.page.locator(".multiDiffEditor .editor.modified").getByText("New notes.").click();
    await press("End");
    await code.page.keyboard.type(" And mine, typed slowly.", { delay: 60 });
    await code.screenshot("review-all-decided");
    await press("Shift+Alt+Y");
    await until("the new file", () => fs.existsSync(path.join(code.folder, "notes.md")));
    await titleButton("Apply these files").click();
    await showsTabs();
    assert.deepEqual(fs.readdirSync(code.folder).sort(), ["cart.ts", "notes.md", "tax.ts"]);
    assert.equal(read("notes.md"), "New notes. And mine, typed slowly.\n");
    assert.equal([read("cart.ts") === CART, read("tax.ts") === TAX].filter(Boolean).length, 1);
  });

  itAtLength(
    "opens the real file from the tab of all files, and a double click discards one file, which can come back",
    async () => {
      await propose(COUNT, RATE, { name: "write_file", args: { path: "extra.md", content: "Extra.\n" } });
      await panel.getByRole("button", { name: "Review all", exact: true }).click();
      await code.page.locator(".multiDiffEditor").getByRole("button", { name: "Open File" }).first().click();
      await showsTabs("Proposed by Reasonix (3 files)", "cart.ts");
      const card = lastCard(panel);
      await unfold(card);
      const pending = (text: string) => review(panel).getByText(text).waitFor();
      // The list grows upwards, so the row above takes the place of the one that goes.
      await (await rowButton(panel, "tax.ts", "Discard this file")).dblclick({ delay: 100 });
      await pending("2 files pending");
      await (await rowButton(panel, "extra.md", "Discard this file")).click();
      await pending("1 file pending");
      await card.getByRole("button", { name: "Bring back" }).first().click();
      await pending("2 files pending");
      await mainButton(panel).click();
      await card.getByRole("button", { name: "Review the applied edits" }).click();
      await Promise.all([lens("Revert").waitFor(), lens("Revert this file").waitFor()]);
      await code.screenshot("review-applied");
      await card.getByRole("button", { name: "Undo" }).dblclick({ delay: 100 });
      await card.getByRole("button", { name: "Redo" }).waitFor();
      assert.deepEqual([read("cart.ts"), read("tax.ts")], [CART, TAX]);
      await card.getByRole("button", { name: "Redo" }).click();
      await until("the edit to be back", () => read("cart.ts") === cartWith(COUNT));
    },
  );

  it("ends a task with one review, whose verdict follows a rejected change", async function () {
    if (process.platform === "linux" && whyNoSandbox(false)) this.skip();
    const run = (command, more = {}) => ({ name: "run_command", args: { command, ...more } });
    const makefile = String.raw`printf 'test:\n\t@grep -q item.count cart.ts && grep -q toFixed cart.ts && echo 1 passed\n' > Makefile`;
    await propose(COUNT, LABEL, run(`${makefile}; touch scratch.py`), run("make test"));
    const card = review(panel);
    await card.locator("[data-verdict=proven]").waitFor();
    await panel.getByRole("button", { name: whyNoSandbox(true) ? "Sandboxed copy" : "Sandbox", exact: true }).waitFor();
    await code.screenshot("hands-off-passed");
    assert.equal(read("cart.ts"), CART);
    await openDiff("cart.ts");
    await lens("Reject").first().click();
    await card.locator("[data-verdict=failed]").waitFor();
    await code.screenshot("hands-off-failed");
    await choose(panel, "More decisions", "Discard the new files");
    await card.getByText("1 file pending").waitFor();

    sim.reply({ calls: [run("make deps", { needs: "network", reason: "The tests need a package." })] }, "Fine.");
    await message().fill("Install it.");
    await message().press("Enter");
    await panel.getByRole("button", { name: "Allow the network", exact: true }).waitFor();
    await code.screenshot("hands-off-question");
    await press("Escape");
    await panel.getByRole("button", { name: "Stop", exact: true }).waitFor({ state: "detached" });
    sim.queued.length = 0;
  });

  it("lists the ignored files that a turn made, and a click keeps them", async () => {
    fs.writeFileSync(path.join(code.folder, ".gitignore"), "dist/\n*.db\n");
    fs.writeFileSync(path.join(code.folder, "dev.db"), "rows");
    const long = "fixtures/of/the/customer/import/a-rather-long-name.db";
    const command = `mkdir -p dist ${path.dirname(long)}; echo a > dist/a.js; echo b > dist/b.js; rm dev.db; touch ${long}`;
    sim.reply({ calls: [{ name: "run_command", args: { command } }] }, "Built.");
    await message().fill("Build it.");
    await message().press("Enter");
    const card = review(panel);
    const keep = card.getByRole("button", { name: "Keep dist/" });
    await keep.waitFor();
    await code.screenshot("ignored-files");
    await keep.click();
    await fileRow(panel, "dist/b.js").waitFor();
    await keep.waitFor({ state: "detached" });
    await mainButton(panel).click();
    await until("the kept files", () => fs.existsSync(path.join(code.folder, "dist/b.js")));
  });

  itAtLength("has a bar of buttons under each change where CodeLens is off", async () => {
    await propose(COUNT, LOG, LABEL);
    await openDiff("cart.ts");
    await lens("Accept").nth(2).waitFor();
    await code.screenshot("review-light");
    code.setSettings({ "editor.codeLens": false });
    const accept = code.page.locator(".review-widget").getByRole("button", { name: "Accept this change" });
    await accept.nth(2).waitFor();
    await code.screenshot("review-threads");
    await accept.first().click();
    await until("the change on disk", () => read("cart.ts") === cartWith(COUNT));
    code.setSettings({ "editor.codeLens": true });
    await accept.first().waitFor({ state: "detached" });
  });

  it("Edit selection goes straight to the diff, where a key accepts and Ctrl+Z takes it back", async () => {
    await code.openFile("tax.ts");
    await code.page.locator(".view-lines").getByText("rate").click();
    await press("Control+A");
    await press("Shift+Alt+E");
    sim.reply({ calls: [RATE] }, "Done.");
    await answerInputBox("Use the German rate");
    await showsTabs("tax.ts", "tax.ts (proposed edit)");
    assert.match(sim.requests.at(-2)!.raw, /Edit tax\.ts:1: Use the German rate/);
    await lens("Accept").waitFor();
    await press("Shift+Alt+Y");
    await showsTabs("tax.ts");
    await code.page.locator(".view-lines").getByText("0.19").waitFor();
    await press("Control+Z");
    await code.page.locator(".view-lines").getByText("0.2", { exact: true }).waitFor();
    await press("Control+S");
    await until("the old text on disk", () => read("tax.ts") === TAX);
  });

  itAtLength("opens the diff beside a user who has gone on typing", async () => {
    await code.openFile("cart.ts");
    await code.page.locator(".view-lines").getByText("reduce").click();
    await press("Shift+Alt+E");
    const hold = holdAfter(1);
    sim.reply({ calls: [COUNT] }, { text: "Done.", hold });
    await answerInputBox("Count the items");
    await hold.reached;
    await press("Control+End");
    await code.page.keyboard.type("// one");
    await press("Control+S");
    await until("the first words on disk", () => read("cart.ts").endsWith("// one"));
    hold.release();
    await showsTabs("cart.ts", "cart.ts (proposed edit)");
    await code.page.keyboard.type(" two");
    await press("Control+S");
    await until("the typing on disk", () => read("cart.ts") === `${CART}// one two`);
  });

  itAtLength("has Explain in the context menu, and offers to fix what an edit broke", async () => {
    await code.openFile("cart.ts");
    await code.page.locator(".view-lines").getByText("reduce").click({ button: "right" });
    const explain = code.page.getByRole("menuitem", { name: "Explain with Reasonix" });
    await code.page.getByRole("menuitem", { name: "Edit selection…" }).waitFor();
    await explain.hover();
    await press("Enter");
    await panel.getByRole("log").getByText("Explain cart.ts:8-10.").waitFor();
    await panel.getByRole("button", { name: "Stop", exact: true }).waitFor({ state: "detached" });

    await propose(edit("cart.ts", "item.price, 0", "item.cost, 0"));
    await mainButton(panel).click();
    const fix = panel.getByRole("button", { name: "Fix these" });
    await fix.waitFor();
    await code.screenshot("review-new-errors");
    const next = sim.request(sim.requests.length);
    await fix.click();
    assert.match((await next).raw, /cart\.ts:9 error ts2339/);
  });

  itAtLength("brings the diff back after a reload, typing included, with the file unchanged", async () => {
    await propose(COUNT);
    await openDiff("cart.ts");
    await proposedSide().getByText("price").first().click();
    await press("End");
    await code.page.keyboard.type(" // in cents");
    await press("Control+S");
    await lens("Accept").nth(1).waitFor();
    await code.page.locator(".tab.dirty").waitFor({ state: "detached" });
    await code.command("View: Show Explorer");
    await code.reload();
    // The extension starts anew, which takes longer than any other step here.
    await proposedSide().getByText("in cents").waitFor({ timeout: 90_000 });
    await lens("Accept").nth(1).waitFor();
    assert.equal(read("cart.ts"), CART);
    await titleButton("Apply edit").click();
    await showsTabs();
    assert.match(read("cart.ts"), /in cents[^]*item\.count/);
    panel = await code.openPanel();
  });
});
