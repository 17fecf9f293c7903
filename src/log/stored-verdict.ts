import { factKey } from "./chat-log";
import type { Finding } from "./finding";

export interface StoredVerdict {
  /** Stands for the tree, the checks and the card that the finding is about. */
  key: string;
  card?: string;
  /** The logs that no check read, so that what they hold is no part of the key. */
  unread?: string[];
  finding: Finding;
}

export const VERDICT = factKey<StoredVerdict>("verdict");
/** Of edits that have all gone to a branch, which today's files cannot tell. */
export const BRANCH_VERDICT = factKey<Finding["kind"]>("branchVerdict");
