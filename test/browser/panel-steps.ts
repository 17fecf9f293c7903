import assert from "node:assert/strict";
import fs from "node:fs";
import type { Frame, Locator } from "playwright-core";
import { until } from "../harness/vscode.mjs";
import { button, conversation, input } from "./editor-steps";

export const items = (panel: Frame, kind: string) => conversation(panel).locator(`[data-kind=${kind}]`);
export const notice = (panel: Frame, code: string) => conversation(panel).locator(`[data-code=${code}]`);
export const question = (panel: Frame) => panel.getByRole("region", { name: "Question", exact: true });
export const idle = (panel: Frame) => button(panel, "Stop").waitFor({ state: "detached" });

export const review = (panel: Frame) => panel.getByRole("region", { name: "Pending edits" });
export const fileRow = (panel: Frame, path: string) => review(panel).getByRole("group", { name: path, exact: true });
export const mainButton = (panel: Frame) => review(panel).getByRole("button", { name: /^Apply (edit|all)$/ });
export const discardButton = (panel: Frame) => review(panel).getByRole("button", { name: /^Discard( all)?$/ });
export const lastCard = (panel: Frame) => panel.locator(".edit-card").last();

/** A row shows its buttons while it is pointed at. */
export async function rowButton(panel: Frame, path: string, name: string): Promise<Locator> {
  await fileRow(panel, path).hover();
  return fileRow(panel, path).getByRole("button", { name, exact: true });
}

/** Unfolds the review or a card. */
export async function unfold(box: Locator): Promise<void> {
  const toggle = box.locator(".box-title > .disclosure");
  if ((await toggle.getAttribute("aria-expanded")) === "false") await toggle.click();
}

export const editOf = (path: string, search: string, replace: string) =>
  `${path}\n<<<<<<< SEARCH\n${search}\n=======\n${replace}\n>>>>>>> REPLACE\n`;

export function draftIs(panel: Frame, text: string): Promise<boolean> {
  return until(`the draft "${text}"`, async () => (await input(panel).inputValue()) === text);
}

/** Two frames, after which the panel has reacted to whatever came before. */
export function painted(panel: Frame): Promise<unknown> {
  return panel.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

/** Presses Enter in the focused box while an input method is composing `text`, as when it confirms a candidate. */
export async function confirmComposition(panel: Frame, text: string): Promise<void> {
  const devtools = await panel.page().context().newCDPSession(panel.page());
  await devtools.send("Input.imeSetComposition", { text, selectionStart: text.length, selectionEnd: text.length });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await devtools.send("Input.insertText", { text });
  await devtools.detach();
}

export async function assertAccessible(panel: Frame, where: string): Promise<void> {
  if (!(await panel.evaluate(() => "axe" in window))) {
    await panel.evaluate(fs.readFileSync(require.resolve("axe-core/axe.min.js"), "utf8"));
  }
  const { violations, passes, incomplete } = await panel.evaluate(async () => {
    const axe = Reflect.get(window, "axe");
    // That rule is for Safari. Chromium lets Tab reach a box while it has something to scroll, which a test shows.
    const first = await axe.run(document, {
      preload: false,
      rules: { "scrollable-region-focusable": { enabled: false } },
    });
    // axe gives up on all colours at text that is scrolled out of a box within a box, so it goes round that box.
    const exclude: Element[] = [];
    for (let last = first; exclude.length < 10;) {
      const crash = last.incomplete.find(({ id, error }) => id === "color-contrast" && error);
      if (!crash) break;
      const text = document.querySelector(crash.nodes[0].target[0]);
      exclude.push(text.closest(".table, .code-block, .scroll") ?? text);
      last = await axe.run({ exclude }, { preload: false, runOnly: ["color-contrast"] });
      for (const key of ["violations", "passes"]) first[key].push(...last[key]);
    }
    return first;
  });
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, any }) => `${id}: ${html} ${any[0]?.message}`),
  );
  assert.deepEqual(found, [], where);
  assert.ok(
    passes.some(({ id }) => id === "color-contrast"),
    `axe did not look at the colours: ${incomplete.find(({ id }) => id === "color-contrast")?.error?.stack}`,
  );
}
