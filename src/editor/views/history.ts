import * as vscode from "vscode";
import type { ChatSummary } from "../../protocol/state";
import { t } from "../../support/l10n";
import type { HistoryAction } from "../panel/connection";
import type { ScrollPositions } from "../panel/places";
import type { ChatView } from "./chat-view";
import type { ChatViews } from "./chat-views";

/** What the buttons of the history view do. */
export class History {
  constructor(
    private readonly views: ChatViews,
    private readonly places: ScrollPositions,
  ) {}

  async act(view: ChatView, action: HistoryAction, name: string): Promise<void> {
    const chat = (await this.views.host.list()).find((candidate) => candidate.name === name);
    if (!chat) throw new Error(t("That chat is no longer stored. Open the history again to see the rest."));
    switch (action) {
      case "open":
        return this.views.replace(view, { name });
      case "openInTab":
        return this.views.openTab({ name });
      case "rename":
        return this.rename(chat);
      case "delete":
        return this.delete(chat);
      case "export":
        return this.export(chat);
    }
  }

  private async rename({ name, title }: ChatSummary): Promise<void> {
    const typed = await vscode.window.showInputBox({ title: t("Rename Chat"), value: title, ignoreFocusOut: true });
    if (typed?.trim()) await this.views.host.rename(name, typed.trim());
  }

  private async delete({ name, title }: ChatSummary): Promise<void> {
    const detail = t(
      "Its messages, pending edits and undo history are removed from disk. Your files stay as they are.",
    );
    const question = t("Delete the chat “{0}”?", title);
    if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, t("Delete")))) return;
    const open = this.views.host.find(name);
    if (open) await this.views.retire(open);
    await this.views.host.delete(name);
    this.places.forget(name);
  }

  private async export({ name }: ChatSummary): Promise<void> {
    const content = await this.views.host.export(name);
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: "markdown", content }));
  }
}
