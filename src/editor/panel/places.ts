import type { Chat } from "../../protocol/chat";
import { withReturned } from "../../protocol/message";

const STORAGE_KEY = "drafts.v1";
const MAX_REMEMBERED_CHATS = 100;
const SAVE_MS = 100;

/** The item at the top of the view, and how many pixels of it are scrolled away. No anchor means the end. */
export interface ScrollPosition {
  anchor?: string;
  offset: number;
}

/** The part of VS Code's `Memento` that is needed here. */
export interface Storage {
  get<Value>(key: string): Value | undefined;
  update(key: string, value: unknown): PromiseLike<void>;
}

/** Each chat's scroll position. A temporary chat's never leaves memory. */
export class ScrollPositions {
  /** Version 0.1.0 kept the input's text here too. */
  private readonly stored: Map<string, ScrollPosition & { draft?: string }>;
  private readonly temporary = new WeakMap<Chat, ScrollPosition>();
  private saving?: NodeJS.Timeout;

  constructor(private readonly storage: Storage) {
    this.stored = new Map(storage.get<[string, ScrollPosition][]>(STORAGE_KEY));
  }

  /** Where a chat opens. Text that is still stored here moves into its draft. */
  restore(chat: Chat): ScrollPosition {
    if (chat.temporary) return this.temporary.get(chat) ?? { offset: 0 };
    const { draft, ...place } = this.stored.get(chat.name) ?? { offset: 0 };
    if (draft) {
      void chat.dispatch({ kind: "draft", text: withReturned(chat.draft().text, draft) });
      this.set(chat, place);
    }
    return place;
  }

  set(chat: Chat, place: ScrollPosition): void {
    if (chat.temporary) return void this.temporary.set(chat, place);
    this.stored.delete(chat.name);
    if (place.anchor !== undefined) this.stored.set(chat.name, place);
    this.save();
  }

  forget(name: string): void {
    if (this.stored.delete(name)) this.save();
  }

  private save(): void {
    this.saving ??= setTimeout(() => {
      this.saving = undefined;
      void this.storage.update(STORAGE_KEY, [...this.stored].slice(-MAX_REMEMBERED_CHATS));
    }, SAVE_MS);
  }
}
