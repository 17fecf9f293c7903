// With front-end.ts, the ports: the only calls that go from a chat to its front end. All else in this folder is data.
import type { Tool, ToolArgs, ToolOutput } from "../tools/tool";
import type { ChatReader } from "./chat-reader";
import type { ItemBody } from "./items";
import type { Attachment } from "./message";
import type { Sides } from "./review";
import type { Completions } from "./state";

/**
 * Something that the model must know, such as the project's notes. The chat remembers what it last said under `key`,
 * and sends a change as a note, so a part never has to think about Law 1.
 */
export interface Section {
  key: string;
  /** With its own heading. Empty means that there is nothing to say. */
  text: string;
  /** Where it stands in a new chat's prefix, which runs from the user's to the project's. Without it: always a note. */
  pin?: "user" | "project";
  /** A shorter note than the whole new text; empty means that the model knows already. */
  change?(told: string): string;
}

/** A capability that joins a chat. Parts are asked in the order of the feature table, and a front end's last. */
export interface Part {
  /** Runs when the chat opens, and must not wait on anything slow. */
  start?(): void | Promise<void>;
  /** Asked before each step. Those listed in the prefix must not depend on timing or on the front end. */
  tools?(): readonly Tool[];
  /** Asked at the start of each turn, and at the next step after `changed()`. */
  sections?(): readonly Section[] | Promise<readonly Section[]>;
  /** Completes the input, which is cut at the cursor. The items of all parts that answer are joined. */
  complete?(text: string): Completions | undefined | Promise<Completions | undefined>;
  /** Adds context to a message. Throwing drops the message, shows the error and hands the text back. */
  beforeSend?(text: string, signal: AbortSignal): Promise<readonly Attachment[] | void>;
  afterTool?(name: string, args: ToolArgs, output: ToolOutput, signal: AbortSignal): Promise<void>;
  beforeApply?(files: readonly { file: string }[]): void | Promise<void>;
  /** The edits are on disk. What this changes in those files joins the batch, and the model is told. */
  afterApply?(files: readonly { file: string }[]): void | Promise<void>;
  dispose?(): void | Promise<void>;
}

/** What a front end's part can use of its chat. */
export interface PartHost extends ChatReader {
  /** Ends with the turn or command that holds the chat now. */
  readonly signal: AbortSignal | undefined;
  /** Adds changes of whole texts to the pending edits, through the guards of `edit_file`; all or nothing. */
  proposeTexts(changes: readonly (Sides & { file: string })[], signal: AbortSignal): Promise<void>;
  /** Adds an item to the view, or replaces the one with this `id`. It lasts until the chat is closed. */
  show(item: ItemBody, id?: string): string;
  /** Tells the model something with the next request, after a restart too. */
  tell(note: string): void;
  /** A part's state or sections changed. */
  changed(): void;
}

export type FrontEndPart = new (host: PartHost) => Part;
