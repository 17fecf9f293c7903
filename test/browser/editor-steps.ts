import type { Frame, Locator } from "playwright-core";
import { until } from "../harness/vscode.mjs";

export const input = (panel: Frame) => panel.getByRole("textbox", { name: "Message", exact: true });
export const button = (panel: Frame, name: string) => panel.getByRole("button", { name, exact: true });
export const conversation = (panel: Frame) => panel.getByRole("log", { name: "Conversation" });
export const chips = (panel: Frame) => panel.getByRole("list", { name: "Context" }).getByRole("listitem");

export async function send(panel: Frame, text: string): Promise<void> {
  await input(panel).fill(text);
  await button(panel, "Send").click();
}

/** Opens the menu whose button's name starts with `menu`, and chooses an item by the start of its name. */
export async function choose(panel: Frame, menu: string, item: string): Promise<void> {
  await panel
    .getByRole("button", { name: new RegExp(`^${menu}`) })
    .and(panel.locator("[aria-haspopup]"))
    .click();
  await panel.locator("[role^=menuitem]", { hasText: new RegExp(`^${item}`) }).click();
}

/** Waits for a reply with this text, and for its turn to end. */
export async function replied(panel: Frame, text: string): Promise<void> {
  await conversation(panel).locator("[data-kind=reply]", { hasText: text }).last().waitFor();
  await button(panel, "Stop").waitFor({ state: "detached" });
}

/** An empty chat in the sidebar, whatever an earlier test left running, pending or unanswered. */
export async function freshChat(code, sim): Promise<Frame> {
  sim.queued.length = 0;
  await code.page.keyboard.press("Escape");
  const panel: Frame = await code.openPanel("#message, [type=search]");
  // Looking and clicking are one step in the page, since a button may be about to go by itself.
  for (const name of ["Back to the chat", "Stop", /^Discard( all)?$/]) {
    const found = panel.getByRole("button", { name, exact: true });
    await found.evaluateAll((all: HTMLElement[]) => all.forEach((each) => each.click()));
    await found.waitFor({ state: "detached" });
  }
  await input(panel).fill("left behind");
  await code.page.locator(".sidebar .title-actions").getByRole("button", { name: "New Chat" }).click();
  await until("an empty draft", async () => (await input(panel).inputValue()) === "");
  await input(panel).focus();
  return panel;
}

let replies = 0;

/** Runs one turn, and gives the request that it made. */
export async function ask(panel: Frame, sim, text: string) {
  const reply = `Answer number ${++replies}.`;
  sim.reply(reply);
  await send(panel, text);
  await replied(panel, reply);
  return sim.requests.at(-1);
}

export function statusItem(code, pattern: RegExp): Promise<string> {
  return until(`${pattern} in the status bar`, async () => (await code.statusBar()).find((text) => pattern.test(text)));
}

/** Call it from `afterEach`. */
export async function photographFailure(test: { state?: string; title: string } | undefined, code): Promise<void> {
  if (test?.state === "failed") await code.screenshot(`failed-${test.title.slice(0, 40).replace(/\W+/g, "-")}`);
}

/** By key, since a busy editor takes a triple click for a double one. */
export async function selectLine(line: Locator): Promise<void> {
  await line.click({ position: { x: 20, y: 8 } });
  await line.page().keyboard.press("ControlOrMeta+L");
}
