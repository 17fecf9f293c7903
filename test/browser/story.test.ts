import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { startVsCode, until } from "../harness/vscode.mjs";
import { holdAfter, startSimulator } from "../simulator";
import { storedFiles } from "../support/stored";
import { ask, button, conversation, input, photographFailure, replied, send, statusItem } from "./editor-steps";
import { mainButton, review } from "./panel-steps";

const TASK = "findByEmail in users.ts is case-sensitive, fix it";
const SEARCH = "  return users.find((user) => user.email === email);";
const REPLACE =
  "  const wanted = email.toLowerCase();\n  return users.find((user) => user.email.toLowerCase() === wanted);";
const block = (search, replace) => `users.ts\n<<<<<<< SEARCH\n${search}\n=======\n${replace}\n>>>>>>> REPLACE`;

describe("the main job, from the packaged VSIX", function () {
  this.bail();
  let sim, code, panel, original: string;
  const onDisk = () => fs.readFileSync(path.join(code.folder, "users.ts"), "latin1");
  const reload = async () => {
    await code.reload();
    panel = await code.openPanel();
  };

  before(async () => {
    sim = await startSimulator();
    code = await startVsCode({
      env: { DEEPSEEK_BASE_URL: sim.url },
      settings: { "remote.autoForwardPorts": false },
      viewport: { width: 1280, height: 720 },
      scale: 1.5,
    });
    original = onDisk();
  });
  afterEach(function () {
    return photographFailure(this.currentTest, code);
  });
  after(() => Promise.all([code?.stop(), sim?.close()]));

  it("asks for the key, refuses a wrong one and keeps what was typed", async () => {
    panel = await code.openPanel();
    await input(panel).fill(TASK);
    await code.screenshot("story-first-run");
    const key = panel.getByLabel("DeepSeek API key").last();
    await key.fill("sk-00000000000000000000000000000000");
    await button(panel, "Save key").click();
    await panel.getByRole("alert").filter({ hasText: /key/ }).first().waitFor();
    await key.fill(sim.apiKey);
    await button(panel, "Save key").click();
    await button(panel, "Save key").waitFor({ state: "detached" });
    await key.waitFor({ state: "detached" });
    assert.equal(await input(panel).inputValue(), TASK);
    assert.equal(sim.requests.length, 0);
  });

  it("streams the reply, shows the search and the read, and proposes an edit without writing it", async () => {
    const reasoning = "Both sides must be lower-cased, since stored addresses have capitals too.";
    const hold = holdAfter(reasoning.length + 40);
    const text =
      "`findByEmail` in users.ts:16 compares with `===`, so `Admin@example.com` finds no one. It now compares both addresses in lower case.";
    sim.reply(
      { calls: [{ name: "search_content", args: { pattern: "findByEmail" } }] },
      { calls: [{ name: "read_file", args: { path: "users.ts" } }] },
      { reasoning, text: `${text}\n\n${block(SEARCH, REPLACE)}`, hold },
    );
    await input(panel).press("Enter");
    await conversation(panel).locator("[data-kind=reply]", { hasText: "findByEmail" }).waitFor();
    await panel.locator("[data-tool=search_content][data-status=done]").waitFor();
    await panel.locator("[data-tool=read_file][data-status=done]").waitFor();
    assert.doesNotMatch(await conversation(panel).innerText(), /in lower case/);
    hold.release();
    await replied(panel, "in lower case");
    await button(panel, "Open diff of users.ts").first().waitFor();

    assert.equal(onDisk(), original);
    const [first, second, third] = sim.requests;
    assert.equal(first.headers.authorization, `Bearer ${sim.apiKey}`);
    assert.deepEqual([first.body.model, first.body.reasoning_effort], ["deepseek-flash", "max"]);
    assert.ok(first.lastText.includes(TASK));
    assert.match(second.lastText, /login\.ts/);
    assert.ok(third.lastText.includes(SEARCH));
  });

  it("opens the diff editor on a click, and writes exactly the edit on Apply edit", async () => {
    await button(panel, "Open diff of users.ts").first().click();
    const diff = code.page.locator(".monaco-diff-editor");
    await diff.locator(".view-line", { hasText: "wanted" }).first().waitFor();
    await diff.locator(".line-insert").first().waitFor();
    await code.widenSidebar(panel);
    await code.page.locator(".statusbar-item .codicon-loading").first().waitFor({ state: "detached" });
    await code.screenshot("story-diff");
    assert.equal(onDisk(), original);

    await code.page
      .locator(".editor-actions")
      .getByRole("button", { name: /^Apply edit/ })
      .click();
    await conversation(panel).locator("[data-status=applied]").waitFor();
    assert.equal(onDisk(), original.replace(SEARCH, REPLACE));
  });

  it("shows the API's own cache hit and cost in the status bar, and more in its tooltip", async () => {
    const text = await statusItem(code, /cached/);
    const sum = (field) => sim.requests.reduce((total, { usage }) => total + usage[field], 0);
    const hit = (100 * sum("prompt_cache_hit_tokens")) / sum("prompt_tokens");
    assert.ok(hit > 0 && Math.abs(Number(/(\d+)% cached/.exec(text)[1]) - hit) < 1, `${text} against ${hit}`);
    const shown = /\$([\d.]+) chat/.exec(text)[1];
    assert.equal(shown, sim.costUsd.toFixed(shown.length - 2));

    const item = code.page.locator(".statusbar-item", { hasText: "cached" });
    const tooltip = code.page.locator(".monaco-hover", { hasText: "Claude Sonnet 4.6" });
    // VS Code closes a tooltip when its item changes, as it does once the apply is over.
    await until("the tooltip", async () => {
      await code.page.mouse.move(0, 0);
      await item.hover();
      return tooltip.waitFor({ timeout: 5000 }).then(
        () => true,
        () => false,
      );
    });
    await code.screenshot("story-tooltip");
    await item.click();
    await conversation(panel).locator("[data-kind=card]").waitFor();
  });

  it("goes on after a reload, with its key and its draft, still cached", async () => {
    const before = await statusItem(code, /cached/);
    await input(panel).fill("Does addUser need the same?");
    await reload();
    await replied(panel, "in lower case");
    assert.equal(await input(panel).inputValue(), "Does addUser need the same?");
    assert.equal(await statusItem(code, /cached/), before);

    const parent = sim.requests.at(-1);
    const request = await ask(panel, sim, "Does addUser need the same?");
    assert.deepEqual(request.body.messages.slice(0, parent.body.messages.length), parent.body.messages);
    assert.ok(request.usage.prompt_cache_hit_tokens > 0.9 * parent.usage.prompt_tokens);
    assert.match(
      JSON.stringify(request.body.messages.slice(parent.body.messages.length + 1)),
      /applied[^"]*users\.ts|users\.ts[^"]*applied/i,
    );
  });

  it("offers Continue after a reload in mid-turn, with the proposal back", async () => {
    const applied = onDisk();
    const hold = holdAfter(5);
    const args = { path: "users.ts", search: "is taken", replace: "is already in use" };
    sim.reply({ calls: [{ name: "edit_file", args }] }, { text: "This never ends.", hold });
    await send(panel, "Reword the error");
    await hold.reached;
    await reload();
    await sim.requests.at(-1).closed;

    await review(panel).waitFor();
    await code.screenshot("story-mid-turn");
    assert.equal(onDisk(), applied);
    sim.reply("I reworded the error.");
    await button(panel, "Continue").click();
    await replied(panel, "I reworded the error.");
    await mainButton(panel).click();
    await until("the edit on disk", () => onDisk() === applied.replace(args.search, args.replace));
  });

  it("sent only valid requests that extend one another, and stored the key in no file of the home", () => {
    assert.deepEqual(sim.problems(), []);
    assert.deepEqual(
      sim.requests.filter((request) => !request.extendsPrevious).map(({ index }) => index),
      [],
    );
    const stored = storedFiles(code.home);
    const paths = [...stored.keys()];
    assert.ok(paths.some((file) => file.endsWith(".jsonl")));
    assert.deepEqual(
      paths.filter((file) => stored.get(file).includes(sim.apiKey)),
      [],
    );
  });
});
