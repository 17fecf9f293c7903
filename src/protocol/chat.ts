import type { LogRecord } from "../log/records";
import type { ModelFiles } from "../file-tools/model-files";
import type { Proposal } from "../proposal/proposal";
import type { Unsubscribe } from "../support/emitter";
import type { Workspace } from "../workspace/workspace";
import type { FrontEnd } from "./front-end";
import type { Action, Intent } from "./intents";
import type { NoticeItem, Page } from "./items";
import type { Attachment, Draft } from "./message";
import type { Settings } from "./settings";
import type { ChatEvent, ChatState, Completions } from "./state";

export interface ChatOptions {
  frontEnd: FrontEnd;
  /** Absolute paths. Chats are listed under the first; with none, the chat is in chat mode. */
  roots: readonly string[];
  /** Resumes that chat, imports Reasonix's of that name, or creates it. Without it, the chat is new. */
  name?: string;
  /** For a new chat. */
  mode?: "code" | "chat";
  /** Stores nothing. */
  temporary?: boolean;
  /** Stores a new chat at once, rather than with its first message. */
  storeNow?: boolean;
}

/**
 * `commitMessage` takes a repository's folder. `sandbox` rejects where that does not work. `checks` marks those stale
 * whose files the user has changed.
 */
export type Query = "commitMessage" | "sandbox" | "checks";

/** One chat, as a front end sees it. */
export interface Chat {
  readonly name: string;
  readonly temporary: boolean;
  /** It is on disk. */
  readonly stored: boolean;
  /** These three are missing in chat mode. */
  readonly workspace: Workspace | undefined;
  readonly proposal: Proposal | undefined;
  readonly files: ModelFiles | undefined;
  readonly draft: Draft;
  state(): ChatState;
  settings(): Settings;
  notice(level: NoticeItem["level"], text: string, actions?: Action[]): void;
  /** The records that this process adds, for a transcript or a total. */
  onAppend(listener: (record: LogRecord) => void): Unsubscribe;
  /** Asks a feature for a text that is shown outside the chat. Rejects with the reason. */
  query(name: Query, argument: string): Promise<string>;
  /** The settings or the stored key changed. */
  refresh(): Promise<void>;
  /** Resolves when the work is done, a whole turn included, and never rejects: a failure is an item. */
  dispatch(intent: Intent, attachments?: readonly Attachment[]): Promise<void>;
  onEvent(listener: (event: ChatEvent) => void): Unsubscribe;
  /** The latest items, or those before the item `before`; with `reaching`, back to that item at least. */
  page(options?: { before?: string; reaching?: string }): Page;
  /** What the user typed in this chat, oldest first. */
  inputs(): string[];
  /** An empty text lets the chat get ready for what will be typed. */
  complete(text: string): Promise<Completions>;
  /** Ends the turn and every process that the chat started. */
  dispose(): Promise<void>;
}
