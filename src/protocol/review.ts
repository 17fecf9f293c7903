import * as z from "zod/mini";
import type { FileChange, ReviewHunk } from "../proposal/file-change";

export type { ReviewHunk };

/** Absolute or shown paths. Without them, all that is pending. */
const files = z.optional(z.array(z.string()));
/** An `EditsItem`'s. */
const card = z.string();
/** The model reads it with the next message. */
const comment = z.optional(z.string());

/** What a user can decide about a chat's edits. Each has its case in chat/review/decisions.ts. */
export const reviewIntent = z.discriminatedUnion("kind", [
  /** With `card`, apply, discard and reject take only what that card shows. With `andContinue`, the model goes on afterwards. */
  z.object({ kind: z.literal("apply"), files, card: z.optional(card), andContinue: z.optional(z.boolean()) }),
  /** Commits the result to a new branch instead. */
  z.object({ kind: z.literal("applyToBranch"), name: z.string() }),
  /** With `git`, or without `files`, the pending commits go too. */
  z.object({ kind: z.literal("discard"), files, card: z.optional(card), comment, git: z.optional(z.boolean()) }),
  /** Asks for a comment, and discards. */
  z.object({ kind: z.literal("reject"), files, card: z.optional(card) }),
  /** Makes discarded edits pending again: the latest, or those of a card or a file. */
  z.object({ kind: z.literal("restore"), card: z.optional(card), file: z.optional(z.string()) }),
  /** Accepting writes that hunk. */
  z.object({ kind: z.literal("decideHunk"), file: z.string(), hunk: z.string(), accept: z.boolean(), comment }),
  /** The user changed the proposed side from `shown` to `text`. */
  z.object({ kind: z.literal("amend"), file: z.string(), text: z.string(), shown: z.optional(z.string()) }),
  z.object({ kind: z.literal("undo"), scope: z.union([z.enum(["batch", "turn"]), z.object({ card })]) }),
  z.object({ kind: z.literal("redo"), card: z.optional(card) }),
  /** Takes back an applied file, or one hunk of its diff: that of `card`, or else that of the whole chat. */
  z.object({ kind: z.literal("revert"), file: z.string(), hunk: z.optional(z.string()), card: z.optional(card) }),
  /** Saves a file whose applied edit is only in the editor, among the user's unsaved typing. */
  z.object({ kind: z.literal("save"), file: z.string() }),
  /** The user changed, saved or reverted these, so what is said of them may be untrue. */
  z.object({ kind: z.literal("lookAgain"), files: z.array(z.string()) }),
]);
export type ReviewIntent = z.output<typeof reviewIntent>;

export function isReviewIntent(intent: { kind: string }): intent is ReviewIntent {
  return reviewIntent.safeParse(intent).success;
}

/** A file as it is now, unsaved typing included, and as it would be. A missing side is empty. */
export interface Sides {
  before: string;
  after: string;
}

export interface AppliedDiff extends Sides {
  change: FileChange;
  hunks: ReviewHunk[];
}

/** What a second reading says of one line. Plain text. */
export interface LineFinding {
  id: string;
  /** Zero-based. */
  line: number;
  label: string;
  text: string;
}
