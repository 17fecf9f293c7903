import type { ChatLog } from "../../log/chat-log";
import type { LogRecord } from "../../log/records";

/** What the model has been told, and what guards it. The rest is the other chat's own: its bills, edits and undo. */
const CARRIED_FACTS =
  /^(told:|attached:|notes\.|project$|external$|options$|plan$|planMode$|web\.allowed$|mcp\.declined$)/;

export const FORK_NOTE =
  "What follows is a task of its own, on the user's files as they are now. Edits from above that the user has not applied are not there, nor is anything that commands left in the sandbox.";

function isCarried(record: LogRecord): boolean {
  if (record.type === "fact") return CARRIED_FACTS.test(record.key);
  return !["call", "rewind", "note", "turnStart", "turnEnd"].includes(record.type);
}

/**
 * The records with which another chat sends what this one would, byte for byte, and the blobs that they name. A turn
 * that has not ended is left behind.
 */
export function historyOf(log: ChatLog): { records: LogRecord[]; blobs: Buffer[] } {
  const { path } = log;
  const last = path.findLastIndex(({ type }) => type === "turnStart" || type === "turnEnd");
  const end = path[last]?.type === "turnStart" ? last : path.length;
  const records = path.slice(0, end).filter(isCarried);
  const names = records.flatMap((record) => {
    return record.type === "toolResult"
      ? [record.blob, record.image]
      : record.type === "user"
        ? record.given?.context
        : [];
  });
  return { records, blobs: names.flatMap((name) => (name && log.blobs.get(name)) || []) };
}
