// What a chat's log holds of its proposal. A new kind of event is one more member of `ReviewStep`, and its effect one
// more case in `Ledger.take`.

import { factKey } from "./chat-log";

export const REVIEW = factKey<ReviewEvent>("review");

export type Operation = "edit" | "create" | "delete" | "move" | "folder";

/** One file's pending change. `base`, `text`, `bytes` and `call` name blobs. */
export interface StoredEdit {
  file: string;
  operation: Operation;
  /** A move's source. */
  from?: string;
  byCommand?: true;
  base: string;
  text: string;
  encoding: string;
  mode?: number;
  bytes?: string;
  call: string;
  added: number;
  removed: number;
  /** The turns that wrote it, the latest last. */
  cards: string[];
  /** Where several turns wrote it, the card of each hunk. Any other is on the last card. */
  owners?: HunkOwner[];
  /** Why it is never applied unseen. */
  warning?: string;
  /** The warning is that it replaces lines which the model has not read. No later edit makes up for that. */
  unread?: true;
  /** It holds the user's own typing. */
  amended?: true;
  /** The user has begun to merge it, and `text` still has conflict markers. */
  unmerged?: true;
  /** Some of its hunks are on disk already. */
  begun?: true;
}

export interface HunkOwner {
  /** A hash of its lines. */
  hunk: string;
  line: number;
  card: string;
}

/** What was done to one path, with its contents as blobs. A missing side means that nothing stood there. */
export interface AppliedChange {
  file: string;
  from?: string;
  before?: string;
  after?: string;
  encoding: string;
  mode?: number;
  /** Where the two sides differ in these. */
  afterEncoding?: string;
  afterMode?: number;
  /** A command changed the disk while the editor held unsaved typing, which therefore lacks the change. */
  underTyping?: true;
  /** Where the batch has a decision on this file for each card, whose it is. */
  card?: string;
}

/** What reached the files together. */
export interface AppliedBatch {
  id: string;
  changes: AppliedChange[];
  /** Those that came or went only for the sake of its files. */
  folders: string[];
}

/** What git commands did to the project's repositories, as one whole. */
export interface StoredGit {
  /** Names the blob of a `GitChange` for each repository, whose pack names a blob too. */
  changes: string;
  /** The turns that changed it, the latest last. */
  cards: string[];
  /** How many events there were before the first of those commands. */
  since: number;
}

/** `restored` means pending again. */
export type DecisionStatus = "applied" | "undone" | "discarded" | "dropped" | "restored";

/**
 * What became of a file's edit, or of some of its hunks. It is shown on the last of its cards.
 * Its id is its event's, a dot, and its index in `decided`.
 */
export interface StoredDecision extends Pick<
  StoredEdit,
  "file" | "operation" | "from" | "byCommand" | "cards" | "added" | "removed"
> {
  status: DecisionStatus;
  /** The id of its batch. */
  apply?: string;
  /** What was discarded or dropped, so that it can be brought back. */
  entry?: StoredEdit;
  /** The line at which its first hunk starts, where it is about only some, and those of the others. */
  line?: number;
  moreLines?: number[];
  /** Other hunks of the file were applied before. */
  rest?: true;
  comment?: string;
  /** It takes back a hunk that was applied. */
  reverts?: true;
  /** Its last step went into a buffer with unsaved typing, over a disk with this hash. */
  unsavedOver?: string;
  /** It is about this, and no file. */
  git?: StoredGit;
  /** It went to a new branch of this name. */
  branch?: string;
}

/** A change to the model's text by someone else. `before` and `after` name blobs. */
export interface Amendment {
  by: "user" | "hook";
  file: string;
  before: string;
  after: string;
  cards: string[];
}

/** The edits that are new or changed, the files that are no longer pending, and what became of those. */
export interface PendingChange {
  pending: StoredEdit[];
  gone: string[];
  decided: StoredDecision[];
  /** Where what is pending of git changes. Null for nothing. */
  git?: StoredGit | null;
}

export type ReviewStep =
  /** The model wrote. `decided` holds the earlier edits that gave way. */
  | ({ kind: "proposed" } & PendingChange)
  /** A command changed the real files, which counts as applied. */
  | { kind: "tracked"; decided: StoredDecision[]; batch: AppliedBatch }
  /** The user typed on the proposed side. */
  | { kind: "amended"; edit: StoredEdit; amendment: Amendment }
  | ({ kind: "applied"; batch: AppliedBatch } & PendingChange)
  /** A hook changed a file of the batch that has this id. Without `amendment`, a note told the model. */
  | { kind: "hooked"; batch: AppliedBatch; amendment?: Amendment }
  | ({ kind: "discarded" } & PendingChange)
  /** A restore or a rewind made edits pending as they were. */
  | ({ kind: "restored"; decisions: string[] } & PendingChange)
  /** `kept` are the decisions that later changes stood in the way of. `unsavedOver` is as in `StoredDecision`. */
  | { kind: "undone" | "redone"; decisions: string[]; kept: string[]; unsavedOver: [decision: string, hash: string][] }
  /** The files show that the user took decisions back by other means, or saved the buffers that held them. */
  | { kind: "noticed"; statuses: [decision: string, status: DecisionStatus][]; saved: string[] }
  /** The commits were not applied, since they hold rejected changes to these files. */
  | { kind: "withheld"; files: string[] }
  | { kind: "autoApply"; on: boolean };

/** One step in the life of a proposal. Each is a single record, so it happens whole or not at all. */
export type ReviewEvent = ReviewStep & {
  id: string;
  /** A tool's result or a note tells the model of it. */
  told?: boolean;
};

export function isByModel(event: ReviewEvent): event is ReviewEvent & { kind: "proposed" | "tracked" } {
  return event.kind === "proposed" || event.kind === "tracked";
}

/** Whether it changed edits or files behind the model's back. */
export function isNewsToModel(event: ReviewEvent): boolean {
  return !event.told && !isByModel(event) && event.kind !== "autoApply";
}
