import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { DEMO_PROMPT } from "../harness/demo";
import { ROOT, scratchEnvironment, scratchFolder } from "../harness/system.mjs";
import { openBrowser, until, Workbench } from "../harness/vscode.mjs";
import { itAtLength } from "../support/at-length";
import { mainButton, review } from "./panel-steps";

describe("npm start without a key", () => {
  let start, closed, browser;
  after(async () => {
    start?.kill();
    await Promise.all([closed, browser?.close()]);
  });

  itAtLength("serves a labelled demo behind a password, and cleans up after Ctrl+C", async () => {
    const { folder: home } = scratchFolder("pair-home");
    start = spawn(process.execPath, ["test/harness/start.mjs", "--server"], {
      cwd: ROOT,
      env: scratchEnvironment(home),
    });
    closed = once(start, "close");
    let printed = "";
    for (const stream of [start.stdout, start.stderr]) stream.on("data", (text) => (printed += text));
    await until("the address", () => printed.includes("Ctrl+C") || start.exitCode !== null);
    assert.match(printed, /SCRIPTED DEMO/);
    const [, url, password] = /Open +(http:\/\/127\.0\.0\.1:\S+)\nPassword +(\w+)/.exec(printed);
    const project = new URL(url).searchParams.get("folder");

    let page;
    ({ browser, page } = await openBrowser({ viewport: { width: 1280, height: 720 }, scale: 1.5 }));
    await page.goto(url);
    await page.locator("input[type=password]").fill(password);
    await page.keyboard.press("Enter");
    const code = new Workbench(page);
    const panel = await code.openPanel("textarea");
    await panel.getByText("Scripted demo", { exact: true }).waitFor();
    await panel.locator("textarea").fill(DEMO_PROMPT);
    await panel.locator("textarea").press("Enter");
    await review(panel).locator("[data-verdict=proven]").waitFor();
    await panel.locator("[data-kind=cost]").waitFor();
    const runs = panel.locator("[data-tool=run_command]");
    assert.deepEqual(await runs.evaluateAll((rows) => rows.map((row) => row.dataset.status)), ["failed", "done"]);
    assert.doesNotMatch(fs.readFileSync(path.join(project, "users.ts"), "utf8"), /toLowerCase/);
    await panel.getByRole("button", { name: "Open diff of users.ts" }).click();
    await page.locator(".monaco-diff-editor .line-insert").first().waitFor();
    await code.widenSidebar(panel);
    await code.screenshot("demo");
    await mainButton(panel).click();
    await until("the fix", () => fs.readFileSync(path.join(project, "users.ts"), "utf8").includes("toLowerCase"));

    start.kill("SIGINT");
    await closed;
    assert.equal(fs.existsSync(project), false);
    assert.equal(fs.existsSync(path.join(home, ".reasonix")), false);
  });
});
