// What the lists, and the other chats, need to know of a chat without reading its log.
import * as z from "zod/mini";
import { parseJson } from "../support/json";
import { readIfPresent, replaceFile } from "../support/storage";
import { companion } from "./chat-file";

const SUMMARY_FORMAT = 1;

const summary = z.object({
  format: z.literal(SUMMARY_FORMAT),
  /** Real paths, since chats can open one folder in several ways. */
  pending: z.array(z.string()),
  /** Something that git did is pending. */
  commits: z.optional(z.boolean()),
  /** The same files as they are shown. */
  shown: z.array(z.string()),
  verdict: z.optional(z.enum(["proven", "passed", "failed", "untested", "stale"])),
  costUsd: z.nullable(z.number()),
  cost: z.optional(z.string()),
  saved: z.optional(z.string()),
  outcome: z.optional(z.enum(["applied", "branch", "discarded", "undone"])),
  isTask: z.boolean(),
  /** Its last turn failed, paused or was cut short. */
  unfinished: z.boolean(),
  /** Its last turn stands at a question. */
  asking: z.boolean(),
  /** The process that has it open. */
  openIn: z.optional(z.number()),
  /** Its front end brings it back after a restart, so being closed does not mean that it was left. */
  reopens: z.boolean(),
});
export type Summary = Omit<z.output<typeof summary>, "format">;

/** Missing for a chat of an older release, and where the file cannot be used. The log has the truth. */
export function readSummary(chatFile: string): Summary | undefined {
  try {
    const stored = summary.parse(parseJson(readIfPresent(companion(chatFile, "summary"))?.toString() ?? ""));
    const { format: _, ...fields } = stored;
    return fields;
  } catch {
    return undefined;
  }
}

/** At once, so that a process which ends next has left it; not flushed, since it can be made again. */
export function writeSummary(chatFile: string, fields: Summary): void {
  replaceFile(companion(chatFile, "summary"), JSON.stringify({ format: SUMMARY_FORMAT, ...fields }), { flush: false });
}
