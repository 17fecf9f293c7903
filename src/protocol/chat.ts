import type { Unsubscribe } from "../support/emitter";
import type { NoticeCode } from "../support/notice-codes";
import type { ChatReader } from "./chat-reader";
import type { FrontEnd } from "./front-end";
import type { Action, Intent } from "./intents";
import type { Page } from "./items";
import type { Attachment, Message } from "./message";
import type { ReviewIntent } from "./review";
import type { ChatEvent, Completions } from "./state";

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

/** One chat, as a front end sees it. Every argument, answer and event is plain data. */
export interface Chat extends ChatReader {
  readonly name: string;
  readonly temporary: boolean;
  /** It is on disk. */
  readonly stored: boolean;
  /** The message that is being written in the input. It outlives the chat's window and process. */
  draft(): Message;
  notice(code: NoticeCode, text: string, actions?: Action[]): void;
  /** For a decision made outside the chat's view, as in a diff. It rejects, so that the reason can be shown there. */
  decide(intent: ReviewIntent): Promise<void>;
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
