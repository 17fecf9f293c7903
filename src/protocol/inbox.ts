// The editor's list of a project's chats and tasks, as the panel is sent it.
import * as z from "zod/mini";
import type { ChatSummary } from "./state";
import { CHAT_STAGES, type ChatStage } from "./tasks";
import type { Verdict } from "./verdict";

/** `more` has a stage once for each press of its "Show more". */
export const inboxRequest = z.object({ query: z.string(), more: z.array(z.enum(CHAT_STAGES)) });
export type InboxRequest = z.output<typeof inboxRequest>;

/** A row's button. */
export const inboxAction = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["open", "openInTab", "rename", "export", "delete"]), name: z.string() }),
  z.object({ kind: z.enum(["review", "apply", "toBranch", "discard", "start", "stop"]), name: z.string() }),
  z.object({ kind: z.literal("edit"), name: z.string(), text: z.string() }),
  z.object({ kind: z.literal("askForChanges"), name: z.string(), text: z.string(), offPeak: z.boolean() }),
  z.object({ kind: z.literal("stopAll") }),
]);
export type InboxAction = z.output<typeof inboxAction>;

export interface InboxRow extends Omit<ChatSummary, "verdict"> {
  /** It is `current` only while it is known to hold for the files as they are now. */
  verdict?: Pick<Verdict, "kind" | "standing">;
  /** An edit no longer fits its file. */
  clashes?: boolean;
  /** An edit is never applied unseen. */
  needsLook?: boolean;
  /** It was given with another key or address, so nothing here starts it until the user does. */
  isStranded?: boolean;
  /** Something that was pressed on it is under way. */
  isActing?: boolean;
}

export interface InboxPage {
  query: string;
  /** Those that have rows, in order. */
  groups: { stage: ChatStage; count: number; rows: InboxRow[] }[];
}
