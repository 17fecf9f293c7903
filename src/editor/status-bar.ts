import * as vscode from "vscode";
import type { ChatState } from "../protocol/state";
import { t } from "../support/l10n";
import { EDIT_PROPOSED, HAS_KEY } from "./ids";
import { statusText } from "./status-text";
import type { ChatViews } from "./views/chat-views";

/** Keeps the status bar and the walkthrough's ticks in step with the chat that the user works in. */
export function followCurrentChat(views: ChatViews): vscode.Disposable {
  const statusBar = new StatusBar();
  const reached = new Set<string>();
  const tick = (key: string): void => {
    if (!reached.has(key)) void vscode.commands.executeCommand("setContext", key, true);
    reached.add(key);
  };
  const show = (state: ChatState): void => {
    statusBar.show(state);
    if (state.key.status === "present") tick(HAS_KEY);
    if (state.pending.length > 0) tick(EDIT_PROPOSED);
  };
  views.onChange(() => {
    const { chat } = views.currentView();
    if (chat) show(chat.state());
    else statusBar.hide();
  });
  views.host.onEvent(({ chat, event }) => {
    if (event.kind === "state" && chat === views.currentView().chat) show(event.state);
  });
  return statusBar;
}

/** The current chat's meter, and a warning for as long as its edits apply by themselves. */
class StatusBar {
  private readonly meter = vscode.window.createStatusBarItem("meter", vscode.StatusBarAlignment.Right, 101);
  private readonly autoApply = vscode.window.createStatusBarItem("autoApply", vscode.StatusBarAlignment.Right, 102);
  private shown = "";

  constructor() {
    this.meter.name = t("Reasonix Pair: cache and cost");
    this.meter.command = "reasonixPair.cost";
    this.autoApply.name = t("Reasonix Pair: auto-apply");
    this.autoApply.text = `$(zap) ${t("Auto-apply")}`;
    this.autoApply.tooltip = t("Edits are written without your review. Click to turn that off.");
    this.autoApply.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    this.autoApply.command = { title: this.autoApply.name, command: "reasonixPair.autoApply", arguments: ["off"] };
  }

  show(state: ChatState): void {
    const status = statusText(state);
    // Setting a tooltip again, even to the same text, closes it under the pointer.
    const shown = JSON.stringify([status, state.busy, state.permitted.autoApply]);
    if (shown === this.shown) return;
    this.shown = shown;
    this.meter.text = `${state.busy ? "$(loading~spin)" : "$(pulse)"} ${status.text}`;
    this.meter.accessibilityInformation = { label: `${this.meter.name}, ${status.text}` };
    this.meter.tooltip = new vscode.MarkdownString(status.tooltip);
    this.meter.backgroundColor = status.level && new vscode.ThemeColor(`statusBarItem.${status.level}Background`);
    this.meter.show();
    if (state.permitted.autoApply) this.autoApply.show();
    else this.autoApply.hide();
  }

  hide(): void {
    this.shown = "";
    this.meter.hide();
    this.autoApply.hide();
  }

  dispose(): void {
    this.meter.dispose();
    this.autoApply.dispose();
  }
}
