import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { ChatEvent } from "../../protocol/state";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { notificationText, showFailure } from "../failures";
import { CHAT_WAITING, COUNT_VIEW } from "../ids";
import type { ChatViews } from "./chat-views";

const MAX_TOOLTIP_LINES = 10;

type Reason = "question" | "done" | "failed" | "paused";

/** Tells the user, by a badge and a notification, when a chat that is out of sight wants them. */
export class Attention {
  private readonly waiting = new Map<Chat, Reason>();
  private readonly questions = new WeakMap<Chat, string | undefined>();
  private readonly count = vscode.window.createTreeView<never>(COUNT_VIEW, {
    treeDataProvider: { getChildren: () => [], getTreeItem: (item) => item },
  });
  private tasks: ReadonlyMap<string, string> = new Map();

  constructor(private readonly views: ChatViews) {
    views.host.onEvent(({ chat, event }) => this.follow(chat, event));
    views.onClose((chat) => this.mark(chat, undefined));
    views.onChange(() => {
      for (const chat of views.all()) {
        if (views.isInSight(chat.name)) this.mark(chat, undefined);
        else if (this.questions.get(chat)) this.mark(chat, "question");
      }
    });
  }

  async showWaiting(): Promise<void> {
    const [chat] = this.waiting.keys();
    if (chat) await this.views.reveal(chat, { focus: true });
  }

  /** By name, what each task wants. They count until that is done, also while they are in sight. */
  showTasks(tasks: ReadonlyMap<string, string>): void {
    this.tasks = tasks;
    const chats = [...this.waiting].map(([chat, why]) => [chat.name, describe(chat, why)] as const);
    const lines = [...new Map([...tasks, ...chats]).values()];
    const badge = { value: lines.length, tooltip: lines.slice(0, MAX_TOOLTIP_LINES).join("\n") };
    if (!isDeepStrictEqual(badge, this.count.badge)) this.count.badge = badge;
  }

  dispose(): void {
    this.count.dispose();
  }

  private follow(chat: Chat, event: ChatEvent): void {
    if (event.kind === "turnEnd" && event.outcome !== "stopped") this.announce(chat, event.outcome);
    if (event.kind !== "state") return;
    const question = event.state.question?.id;
    if (question === this.questions.get(chat)) return;
    this.questions.set(chat, question);
    if (question) this.announce(chat, "question");
    else if (this.waiting.get(chat) === "question") this.mark(chat, undefined);
  }

  private announce(chat: Chat, reason: Reason): void {
    if (this.views.isInSight(chat.name)) return;
    this.mark(chat, reason);
    this.notify(chat, reason).catch(showFailure);
  }

  private async notify(chat: Chat, reason: Reason): Promise<void> {
    const show = reason === "failed" ? vscode.window.showErrorMessage : vscode.window.showInformationMessage;
    const chosen = await show(notificationText(describe(chat, reason)), t("Show Chat"));
    if (chosen) await this.views.reveal(chat, { focus: true });
  }

  private mark(chat: Chat, reason: Reason | undefined): void {
    if (this.waiting.get(chat) === reason) return;
    if (reason) this.waiting.set(chat, reason);
    else this.waiting.delete(chat);
    this.views.hold(chat, reason !== undefined);
    void vscode.commands.executeCommand("setContext", CHAT_WAITING, this.waiting.size > 0);
    this.showTasks(this.tasks);
  }
}

function describe(chat: Chat, reason: Reason): string {
  const { title, pending } = chat.state();
  const name = oneLine(title, 60);
  switch (reason) {
    case "question":
      return t("“{0}” needs your answer.", name);
    case "done":
      return pending.length > 0 ? t("“{0}” has edits for you to review.", name) : t("“{0}” has finished.", name);
    case "failed":
      return t("“{0}” has failed.", name);
    case "paused":
      return t("“{0}” has paused.", name);
  }
}
