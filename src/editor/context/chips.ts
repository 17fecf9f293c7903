import { estimateTokens } from "../../deepseek/tokens";
import type { Chat } from "../../protocol/chat";
import { distinct, type Attachment } from "../../protocol/message";
import type { Chip } from "../../protocol/panel";
import { Emitter } from "../../support/emitter";

/** What goes with each chat's next message: what the editor shows, and what the user added to the draft. */
export class Chips {
  /** By chat, the texts of the editor's chips that the user removed. One returns when the editor has moved on. */
  private readonly removed = new Map<string, string[]>();
  private readonly changes = new Emitter();
  /** The editor shows something else. */
  readonly onChange = this.changes.subscribe;

  constructor(private readonly inEditor: (chat: Chat) => Attachment[]) {}

  list(chat: Chat): Chip[] {
    return this.items(chat).map(({ key, label, kind = "context", text }) => {
      return { key, label, kind, tokens: estimateTokens(text) };
    });
  }

  add(chat: Chat, items: readonly Attachment[]): void {
    void chat.dispatch({ kind: "draft", attachments: distinct([...chat.draft().attachments, ...items]) });
  }

  remove(chat: Chat, key: string): void {
    const shown = this.inEditor(chat).filter((item) => item.key === key);
    this.removed.set(chat.name, [...(this.removed.get(chat.name) ?? []), ...shown.map(({ text }) => text)]);
    void chat.dispatch({ kind: "draft", attachments: chat.draft().attachments.filter((item) => item.key !== key) });
  }

  items(chat: Chat): Attachment[] {
    const shown = this.inEditor(chat);
    const removed = this.removed.get(chat.name)?.filter((text) => shown.some((item) => item.text === text)) ?? [];
    if (removed.length > 0) this.removed.set(chat.name, removed);
    else this.removed.delete(chat.name);
    return distinct([...shown.filter(({ text }) => !removed.includes(text)), ...chat.draft().attachments]);
  }

  changed(): void {
    this.changes.emit();
  }
}
