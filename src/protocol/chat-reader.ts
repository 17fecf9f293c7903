import type { LogRecord } from "../log/records";
import type { Unsubscribe } from "../support/emitter";
import type { Query, QueryKind, QueryResult } from "./queries";
import type { Settings } from "./settings";
import type { ChatState } from "./state";

/** What changed beneath the view, for a front end that keeps more than the view true. */
export type ChatChange =
  /** Pending or applied edits, so earlier answers about them may be outdated. */
  | { kind: "edits" }
  | { kind: "draft" }
  /** This process added it to the log. For a transcript or a total. */
  | { kind: "record"; record: LogRecord };

/** What a front end and its parts can learn of a chat. */
export interface ChatReader {
  readonly mode: "code" | "chat";
  /** Absolute paths. In chat mode, they only say where it is listed. */
  readonly roots: readonly string[];
  state(): ChatState;
  settings(): Settings;
  /** Rejects with the reason. */
  query<Kind extends QueryKind>(query: Query<Kind>): Promise<QueryResult<Kind>>;
  onChange(listener: (change: ChatChange) => void): Unsubscribe;
}
