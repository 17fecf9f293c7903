import fs from "node:fs";
import { companion } from "../log/chat-file";
import { readTitle, titleFrom, writeTitle } from "../log/chat-folder";
import type { ChatLog } from "../log/chat-log";
import { t } from "../support/l10n";
import type { ChatIdentity } from "./identity";
import type { ChatPart } from "./part";
import type { View } from "./view/view";

interface Needs {
  identity: ChatIdentity;
  log: ChatLog;
  view: View;
}

/** A chat is called by its first message until the user renames it. */
export class Title implements ChatPart {
  private title: string | undefined;

  constructor(private readonly chat: Needs) {
    this.reload();
    chat.log.onRecord((record) => {
      if (record.type === "user" && record.typed !== undefined) this.title ??= titleFrom(record.typed);
    });
  }

  /** The history view renames by file, so the file has the last word. */
  reload(): void {
    this.title = (this.chat.identity.file && readTitle(this.chat.identity.file)) ?? this.title;
  }

  async rename(title: string): Promise<void> {
    this.title = titleFrom(title);
    this.chat.view.redraw();
    if (this.chat.identity.file) await writeTitle(this.chat.identity.file, title);
  }

  async afterTurn(): Promise<void> {
    const { file } = this.chat.identity;
    this.reload();
    if (file && this.title && !fs.existsSync(companion(file, "title"))) await this.rename(this.title);
  }

  current(): string {
    return this.title ?? t("New chat");
  }
}
