// A task is two facts in its chat's log: what was asked for, and how far it has come. Until it ends, a ticket beside
// the log repeats what a runner and a list must know, so that neither has to read a chat.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod/mini";
import { parseJson } from "../support/json";
import { readIfPresent, replaceFile } from "../support/storage";
import { companion } from "./chat-file";
import { factKey, type ChatLog } from "./chat-log";

const TICKET_FORMAT = 1;

/** `Setup` is what was in force when it was given, which only the layers above can name. */
export interface StoredTask<Setup = unknown> {
  /** Also the id of its message, so that the log shows whether that was sent. */
  id: string;
  text: string;
  /** The blob with the whole message. Missing where the task is to finish a turn that has begun. */
  message?: string;
  offPeak: boolean;
  givenAt: number;
  /** A fingerprint of the key and its address. Empty where there was no key. */
  account: string;
  /** The same with the environment. It names the process that is to run the task. */
  runner: string;
  setup: Setup;
}

export interface TaskStatus {
  kind: "waiting" | "asking" | "failed" | "cancelled" | "ended";
  detail?: string;
  notBefore?: number;
  /** It waits out the peak, at whose prices it would have run at this time. */
  peakAt?: number;
  /** Since when every request has failed. */
  outageSince?: number;
}

export const TASK = factKey<StoredTask>("task:1");
export const TASK_STATUS = factKey<TaskStatus>("taskStatus:1");

const ticket = z.object({
  format: z.literal(TICKET_FORMAT),
  text: z.string(),
  givenAt: z.number(),
  account: z.string(),
  runner: z.string(),
  begun: z.boolean(),
  status: z.enum(["waiting", "asking", "failed", "cancelled"]),
  detail: z.optional(z.string()),
  notBefore: z.optional(z.number()),
});
export type Ticket = Omit<z.output<typeof ticket>, "format">;

export function hasBegun(log: ChatLog, { id, message }: StoredTask): boolean {
  return !message || log.records.some((record) => record.type === "user" && record.given?.id === id);
}

/** Nothing for a chat with no task, or whose task has ended. */
export function ticketIn(log: ChatLog): Ticket | undefined {
  const [task, status] = [log.lastingFact(TASK), log.lastingFact(TASK_STATUS)];
  if (!task || !status || status.kind === "ended") return undefined;
  const { text, givenAt, account, runner } = task;
  const { kind, detail, notBefore } = status;
  return { text, givenAt, account, runner, begun: hasBegun(log, task), status: kind, detail, notBefore };
}

/** Brings the ticket in step with the log. */
export function writeTicket(chatFile: string, log: ChatLog): void {
  log.catchUp();
  const [file, fields] = [companion(chatFile, "task"), ticketIn(log)];
  if (!fields || !fs.existsSync(chatFile)) return fs.rmSync(file, { force: true });
  const json = JSON.stringify({ format: TICKET_FORMAT, ...fields });
  if (readIfPresent(file)?.toString() === json) return;
  // A ticket must not outlast a power cut that its log does not.
  fs.appendFileSync(chatFile, "", { flush: true });
  replaceFile(file, json);
}

export function setTaskStatus(chatFile: string, log: ChatLog, status: TaskStatus): void {
  log.setFact(TASK_STATUS, status);
  writeTicket(chatFile, log);
  if (status.kind === "ended") fs.rmSync(companion(chatFile, "frozen"), { force: true });
}

/** For a chat whose log cannot be used. */
export function markTicketFailed(chatFile: string, detail: string): void {
  const found = readTicket(chatFile);
  if (found) replaceFile(companion(chatFile, "task"), JSON.stringify({ ...found, status: "failed", detail }));
}

export function readTicket(chatFile: string): Ticket | undefined {
  const file = companion(chatFile, "task");
  return fs.existsSync(file) ? ticket.safeParse(parseJson(readIfPresent(file)?.toString() ?? "")).data : undefined;
}

/** The tasks in a folder of chats that have not ended, in the order given. */
export function ticketsIn(folder: string): (Ticket & { name: string; file: string })[] {
  const names = (fs.existsSync(folder) ? fs.readdirSync(folder) : []).filter((name) => name.endsWith(".task"));
  const tickets = names.flatMap((entry) => {
    const name = path.basename(entry, ".task");
    const file = path.join(folder, `${name}.jsonl`);
    const found = readTicket(file);
    return found && fs.existsSync(file) ? { ...found, name, file } : [];
  });
  return tickets.sort((a, b) => a.givenAt - b.givenAt);
}
