import type { AttemptsReport } from "./attempts";
import type { Attachment } from "./message";
import type { AppliedDiff, LineFinding, ReviewHunk, Sides } from "./review";
import type { Verdict } from "./verdict";

/** What a front end can ask about a chat's edits, each with its answer. Files are named by absolute path. */
interface ReviewQueries {
  sides: (query: { file: string }) => Sides;
  /** With `typed`, those that the file would have once that is its proposed side. */
  hunks: (query: { file: string; typed?: string }) => ReviewHunk[];
  /** Both sides of a pending file that is no text, or of one that a card or the chat has applied. */
  bytes: (query: { file: string; applied?: { card?: string } }) => { before?: Uint8Array; after?: Uint8Array };
  /** A tool row's `image`, as a data URL. */
  image: (query: { name: string }) => string | undefined;
  isAmendable: (query: { file: string }) => boolean;
  /** What one card or the whole chat has applied, to one file or to all. */
  appliedDiffs: (query: { card?: string; file?: string }) => AppliedDiff[];
  /** With those whose edit is not yet saved. */
  appliedFiles: (query: object) => string[];
  /** Where the chat's applied and undone moves have left a file, unless it is where it was. */
  movedTo: (query: { file: string }) => string | undefined;
  /** The pending edits, as `git apply` takes them. */
  patch: (query: object) => Uint8Array;
  /** Rejects unless a new branch can have this name. */
  checkBranchName: (query: { name: string }) => void;
}

/** Those that a feature answers. */
interface FeatureQueries {
  /** A file or a folder, as a mention of it would attach it. */
  attachment: (query: { file: string }) => Attachment;
  /** The findings that stand in a file while this is its text. */
  findings: (query: { file: string; text: string }) => LineFinding[];
  commitMessage: (query: { repository: string }) => string;
  /** What Apply will not write, as shown paths: ignored files, and changes that were dropped since the last message. */
  leftOut: (query: object) => { ignored: string[]; dropped: string[] };
  /** For a front end that runs attempts itself: this one has ended. The last to say so has the best chosen. */
  endAttempt: (query: { finished: boolean }) => AttemptsReport;
  /** Rejects where the sandbox does not work. */
  sandbox: (query: object) => void;
  /** Looks at the files again. With `wait`, also until the checks have ended, and any turn that they start. */
  verdict: (query: { wait?: boolean }) => Verdict | undefined;
}

type Queries = ReviewQueries & FeatureQueries;

export type QueryKind = keyof Queries;
export type ReviewQueryKind = keyof ReviewQueries;
export type Query<Kind extends QueryKind> = { kind: Kind } & Parameters<Queries[Kind]>[0];
export type QueryResult<Kind extends QueryKind> = ReturnType<Queries[Kind]>;

/** A table that answers these kinds. `Given` is what its entries need. */
export type QueryHandlers<Given, Kinds extends QueryKind = QueryKind> = {
  [Kind in Kinds]: (
    given: Given,
    query: Query<Kind>,
    signal: AbortSignal,
  ) => QueryResult<Kind> | Promise<QueryResult<Kind>>;
};
