// The attempts at one task are ordinary chats, named NAME-attempt-1 and so on. NAME is no chat, but a small file that
// says how each ended and which is the task's result. Whatever is asked of NAME goes to that one.
import fs from "node:fs";
import path from "node:path";
import * as z from "zod/mini";
import { Failure } from "../support/errors";
import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { ensureFolder, readIfPresent, replaceFile, withFileLock } from "../support/storage";
import { readTicket } from "./task";

const ATTEMPTS_FORMAT = 1;
/** With its ending, an attempt's name must still be a chat's. */
const MAX_NAME_LENGTH = 54;
const ATTEMPT = /^(.+)-attempt-([1-9])\.jsonl$/;

const result = z.object({
  /** The record of the message that it answers. */
  message: z.optional(z.string()),
  /** `unfinished`: its turn failed, paused or was stopped. `failed-before`: the checks fail as they did without it. */
  standing: z.enum(["proven", "passed", "untested", "failed-before", "failed", "unchanged", "unfinished"]),
  files: z.number(),
  outputTokens: z.number(),
  /** Blobs in its own chat. */
  changes: z.optional(z.string()),
  patch: z.optional(z.string()),
  /** The others, from 1, whose tests it passes and fails. */
  passes: z.optional(z.array(z.number())),
  fails: z.optional(z.array(z.number())),
});
const stored = z.object({
  format: z.literal(ATTEMPTS_FORMAT),
  /** One for each attempt, and null until that has ended. */
  results: z.array(z.nullable(result)),
  chosen: z.optional(z.object({ attempt: z.number(), by: z.enum(["verdict", "tests", "output", "user"]) })),
  /** The chosen one has taken up its delivery. */
  delivered: z.optional(z.boolean()),
});
export type AttemptResult = z.output<typeof result>;
type Stored = Omit<z.output<typeof stored>, "format">;

export interface Attempts extends Stored {
  name: string;
  /** Where the log of a chat called `name` would be. */
  file: string;
  /** Each one's name and log. */
  chats: { name: string; file: string }[];
}

const recordOf = (file: string): string => file.replace(/\.jsonl$/, ".attempts");

/** By the log that a chat of the task's name would have. */
export function attemptsAt(file: string): Attempts | undefined {
  const found = stored.safeParse(parseJson(readIfPresent(recordOf(file))?.toString() ?? "")).data;
  if (!found) return undefined;
  const name = path.basename(file, ".jsonl");
  const chats = found.results.map((_, at) => `${name}-attempt-${at + 1}`);
  return { ...found, name, file, chats: chats.map((it) => ({ name: it, file: path.join(file, "..", `${it}.jsonl`) })) };
}

/** Those that this chat is one of, with its own number. */
export function attemptsOf(chatFile: string | undefined): (Attempts & { own: number }) | undefined {
  const [, task, own] = ATTEMPT.exec(chatFile ?? "") ?? [];
  const found = task === undefined ? undefined : attemptsAt(`${task}.jsonl`);
  return found && Number(own) <= found.chats.length ? { ...found, own: Number(own) } : undefined;
}

/** How many attempts contend with this chat, itself included. Once one is chosen, each is a chat like any other. */
export function contenders(chatFile: string | undefined): number {
  const attempts = attemptsOf(chatFile);
  return attempts && !attempts.chosen ? attempts.chats.length : 1;
}

/** An attempt that is not the task's result, or not yet. */
export function isSetAside(chatFile: string): boolean {
  const attempts = attemptsOf(chatFile);
  return attempts !== undefined && attempts.chosen?.attempt !== attempts.own;
}

/** The one that stands for the task: the chosen one, or else one that needs the user, or is still at work. */
export function leadOf({ chats, chosen }: Attempts): Attempts["chats"][number] | undefined {
  const statuses = chats.map(({ file }) => readTicket(file)?.status);
  const open = (["asking", "waiting", "failed", "cancelled"] as const).map((status) => chats[statuses.indexOf(status)]);
  // The user may have deleted any of them.
  return [chats[(chosen?.attempt ?? 0) - 1], ...open, ...chats].find((chat) => chat && fs.existsSync(chat.file));
}

export function createAttempts(file: string, count: number): Attempts {
  const name = path.basename(file, ".jsonl");
  if (name.length > MAX_NAME_LENGTH)
    throw new Failure("usage", t("With attempts, a name can have {0} characters at most.", MAX_NAME_LENGTH));
  if ([file, recordOf(file), file.replace(/\.jsonl$/, "-attempt-1.jsonl")].some((it) => fs.existsSync(it)))
    throw new Failure("name-taken", t("Attempts are new chats, and {0} exists already. Give another name.", name));
  ensureFolder(path.dirname(file));
  write(file, { results: Array.from({ length: count }, () => null) });
  return attemptsAt(file) as Attempts;
}

/** `change` gets them as they are under the lock. */
export function updateAttempts(
  file: string,
  change: (now: Attempts) => Partial<Stored>,
): Promise<Attempts | undefined> {
  return withFileLock(recordOf(file), () => {
    const now = attemptsAt(file);
    if (now) write(file, { ...now, ...change(now) });
    return attemptsAt(file);
  });
}

export function removeAttempts({ file }: Attempts): void {
  fs.rmSync(recordOf(file), { force: true });
}

function write(file: string, { results, chosen, delivered }: Stored): void {
  replaceFile(recordOf(file), JSON.stringify({ format: ATTEMPTS_FORMAT, results, chosen, delivered }));
}
