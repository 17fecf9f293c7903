/** One file's change as the user is shown it. The panel reads this type too, so this file imports nothing. */
export interface FileChange {
  /** The absolute path, which names the file in commands and targets. */
  file: string;
  /** The path as shown. */
  path: string;
  operation: "edit" | "create" | "delete" | "move" | "folder";
  movedFrom?: string;
  added: number;
  removed: number;
  /** `dropped`: it no longer fitted, and a later edit took its place. `reverted`: the user took back a hunk. */
  status: "pending" | "applied" | "discarded" | "undone" | "dropped" | "reverted";
  /** It left the proposal for a new branch of this name. */
  branch?: string;
  /** What its lines do not tell, such as a new mode. */
  detail?: string;
  /** Why it deserves a close look, or why it cannot be applied. */
  warning?: string;
  /** It no longer fits its file, as `warning` says. With `mergeable`, its proposed side holds both versions. */
  clash?: "mergeable" | "whole";
}

/** The one order in which files are shown, which is git's. */
export function byPath(a: FileChange, b: FileChange): number {
  return a.path === b.path ? 0 : a.path < b.path ? -1 : 1;
}

export interface ReviewHunk {
  /** Changes whenever the hunk does, so that a stale click decides nothing. */
  id: string;
  /** Zero-based, on the new side. */
  line: number;
  added: number;
  removed: number;
}

/** What a chat's git commands did to one repository, as the user is shown it. */
export interface GitSummary {
  /** Names it where an intent takes a file. */
  file: string;
  /** The repository's folder as shown, unless it is the project's own. */
  path?: string;
  /** The newest first. */
  commits: { id: string; subject: string }[];
  /** How many commits are not listed. */
  more: number;
  /** What else it does, a sentence each: a moved branch, a switch, a stash, staging. */
  effects: string[];
  status: "pending" | "applied" | "discarded" | "undone" | "dropped";
  /** Why nothing at all can be applied now, as half-way through a rebase. */
  blocked?: string;
  /** Why the last apply left it pending. */
  warning?: string;
}
