import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { InboxAction } from "../../protocol/inbox";
import type { NoticeItem } from "../../protocol/items";
import { messageOf } from "../../protocol/message";
import type { ReviewIntent } from "../../protocol/review";
import type { ChatSummary } from "../../protocol/state";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { notificationText, showFailure } from "../failures";
import type { ScrollPositions } from "../panel/places";
import type { ChatView } from "../views/chat-view";
import type { ChatViews } from "../views/chat-views";
import { standingOf } from "./fresh-verdicts";
import type { Inbox } from "./inbox";

const short = ({ title }: ChatSummary): string => oneLine(title, 60);

/** What the buttons of the inbox do. */
export class InboxActions {
  constructor(
    private readonly inbox: Inbox,
    private readonly views: ChatViews,
    private readonly places: ScrollPositions,
  ) {}

  /** The chat lies behind the inbox, so a failure is a notification. */
  async act(view: ChatView, action: InboxAction): Promise<void> {
    const work = async (): Promise<void> => {
      const rows = await this.inbox.host.list();
      if (action.kind === "stopAll") return this.stopAll(rows);
      const row = rows.find(({ name }) => name === action.name);
      if (!row) throw new Error(t("That chat is no longer stored."));
      await this.actOn(view, row, action);
    };
    await this.inbox.once("name" in action ? action.name : "", work).catch(showFailure);
  }

  private async actOn(
    view: ChatView,
    row: ChatSummary,
    action: Exclude<InboxAction, { kind: "stopAll" }>,
  ): Promise<void> {
    const [{ host }, { name }] = [this.inbox, row];
    switch (action.kind) {
      case "open":
        return this.views.replace(view, { name });
      case "openInTab":
        return this.views.openTab({ name });
      case "rename":
        return this.rename(row);
      case "delete":
        return this.delete(row);
      case "export": {
        const document = await vscode.workspace.openTextDocument({
          language: "markdown",
          content: await host.export(name),
        });
        return void (await vscode.window.showTextDocument(document));
      }
      case "review":
        return this.review(view, name);
      case "apply":
        return this.whilePending(row, (chat) => this.apply(view, row, chat));
      case "toBranch":
        return this.whilePending(row, (chat) => this.toBranch(view, row, chat));
      case "discard":
        return this.whilePending(row, async (chat) => {
          await this.decide(view, chat, { kind: "discard" });
          this.report(view, row, t("Discarded the edits of “{0}”.", short(row)), [
            t("Bring back"),
            { kind: "restore" },
          ]);
        });
      case "start":
        return host.tasks.start(name);
      case "stop":
        return host.tasks.cancel(name);
      case "edit":
        return host.tasks.edit(name, action.text);
      case "askForChanges":
        return void (await host.tasks.add({
          name,
          message: messageOf({ text: action.text }),
          offPeak: action.offPeak,
        }));
    }
  }

  /** Those that wait go first, or they would take the places of those that run. */
  private async stopAll(rows: readonly ChatSummary[]): Promise<void> {
    for (const stage of ["waiting", "running"]) {
      const tasks = rows.filter(({ task, state }) => task && state === stage);
      await Promise.all(tasks.map(({ name }) => this.inbox.host.tasks.cancel(name).catch(showFailure)));
    }
  }

  private async review(view: ChatView, name: string): Promise<void> {
    await this.views.replace(view, { name });
    const chat = this.inbox.host.find(name);
    if (chat?.state().pending.length) await chat.dispatch({ kind: "open", target: { kind: "diff" } });
  }

  /** A button acts on what its row showed, which another window may have decided since. */
  private whilePending(row: ChatSummary, work: (chat: Chat) => Promise<void>): Promise<void> {
    return this.inbox.withChat(row.name, async (chat) => {
      chat.page();
      const { pending, git } = chat.state();
      if (row.state !== "ready" || pending.length + git.length === 0)
        throw new Error(t("“{0}” is no longer ready to review, so nothing was done.", short(row)));
      await chat.decide({ kind: "lookAgain", files: pending.map(({ file }) => file) });
      await work(chat);
    });
  }

  private async apply(view: ChatView, row: ChatSummary, chat: Chat): Promise<void> {
    if (standingOf(chat.state()).needsLook) return this.review(view, row.name);
    const said = await this.decide(view, chat, { kind: "apply" });
    const text = [t("Applied “{0}”.", short(row)), ...said].join(" ");
    this.report(view, row, text, [t("Undo"), { kind: "undo", scope: "batch" }]);
  }

  private async toBranch(view: ChatView, row: ChatSummary, chat: Chat): Promise<void> {
    const words = row.title.toLowerCase().match(/[\p{L}\d]+/gu) ?? [row.name];
    const typed = await vscode.window.showInputBox({
      title: t("Save “{0}” as a branch", short(row)),
      prompt: t("Your files, index and current branch stay as they are."),
      value: words.slice(0, 5).join("-").slice(0, 40),
      ignoreFocusOut: true,
      validateInput: (name) => chat.query({ kind: "checkBranchName", name: name.trim() }).then(() => "", explain),
    });
    if (typed === undefined) return;
    this.report(view, row, (await this.decide(view, chat, { kind: "applyToBranch", name: typed.trim() })).join(" "));
  }

  /** Gives what the chat said of it. A question brings the chat into view. */
  private async decide(view: ChatView, chat: Chat, intent: ReviewIntent): Promise<string[]> {
    const notices = new Map<string, NoticeItem>();
    let hasAsked = false;
    const stopListening = chat.onEvent((event) => {
      if (event.kind === "item" && event.item.kind === "notice") notices.set(event.item.id, event.item);
      if (event.kind !== "state" || !event.state.question || hasAsked) return;
      hasAsked = true;
      this.views.replace(view, { name: chat.name }).catch(showFailure);
    });
    try {
      await chat.decide(intent);
    } finally {
      stopListening();
      this.inbox.filesChanged();
    }
    return [...notices.values()].map(({ text }) => text);
  }

  private report(view: ChatView, row: ChatSummary, text: string, back?: [label: string, intent: ReviewIntent]): void {
    const offer = async (): Promise<void> => {
      // Without a button, all but its first words would be folded away.
      const chosen = await vscode.window.showInformationMessage(notificationText(text), back?.[0] ?? t("Show Chat"));
      if (!chosen) return;
      if (back) await this.inbox.withChat(row.name, (chat) => this.decide(view, chat, back[1]));
      else await this.views.replace(view, { name: row.name });
    };
    offer().catch(showFailure);
  }

  private async rename({ name, title }: ChatSummary): Promise<void> {
    const typed = await vscode.window.showInputBox({ title: t("Rename Chat"), value: title, ignoreFocusOut: true });
    if (typed?.trim()) await this.inbox.host.rename(name, typed.trim());
  }

  private async delete({ name, title, task, pending }: ChatSummary): Promise<void> {
    const detail = [
      task && t("Its task has not finished, and never will: {0}", oneLine(task.text, 500)),
      pending.length > 0 && t("These edits were never applied: {0}", oneLine(pending.join(", "), 300)),
      t("Its messages, pending edits and undo history are removed from disk. Your files stay as they are."),
    ];
    const options = { modal: true, detail: detail.filter(Boolean).join("\n\n") };
    if (!(await vscode.window.showWarningMessage(t("Delete the chat “{0}”?", title), options, t("Delete")))) return;
    const open = this.inbox.host.find(name);
    if (open) await this.views.retire(open);
    await this.inbox.host.delete(name);
    this.places.forget(name);
  }
}
