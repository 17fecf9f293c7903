// A journal on disk: its steps as JSON, a NUL, and then the bytes that they name, end to end.
import { lstatSync, readSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { chunksOf, hashOf, LargeBytes, MAX_HELD_BYTES, type Bytes } from "../support/bytes";
import { Failure } from "../support/errors";
import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { jsonInSteps } from "../support/large-json";
import { pace, paced } from "../support/pace";
import { Spool } from "../support/spool";
import { replaceWithBytes } from "../support/storage";
import { LOCAL_RULES } from "../workspace/boundary";
import type { GitChange } from "../workspace/git/change";
import type { PathChange, PathState } from "../workspace/path-state";

const JOURNAL_FORMAT = 4;

export interface DiskChange extends PathChange {
  /** Its other names, as a hard link, are to change with it. */
  keepsLinks?: boolean;
  /** Where a moved file stood, whose access list and attributes it keeps. */
  movedFrom?: string;
  /** Where those of a file that goes are kept, for when it comes back. */
  keptAt?: string;
}

/** What a chat must record once its batch is on disk. */
export interface Receipt {
  chat: string;
  /** The chat format of `event`. */
  format: number;
  event: unknown;
}

/** A change, with the folder in which its new bytes wait until a rename finishes it. */
export type JournalStep = DiskChange & { spareIn: string };

export interface JournalContents {
  receipt?: Receipt;
  /** What is replayed on the repositories once the files are written. */
  git: readonly GitChange[];
  changes: readonly JournalStep[];
}

/** Where they lie after the NUL. Up to format 3, the bytes themselves in Base64. */
type StoredBytes = { at: number; length: number; hash: string } | string;
type StoredState = { kind: "file"; bytes: StoredBytes; mode?: number } | Exclude<PathState, { kind: "file" }>;

interface StoredJournal {
  format: number;
  receipt?: Receipt;
  git?: (Omit<GitChange, "pack" | "lfs"> & { pack?: StoredBytes })[];
  changes: (Omit<JournalStep, "before" | "after"> & { before?: StoredState; after?: StoredState })[];
}

interface Format2 extends Omit<StoredJournal, "receipt"> {
  receipt?: { chat: string; value: { event: object; note?: string } };
}

interface Format1 extends Omit<Format2, "changes"> {
  folders: string[];
  changes: { file: string; before?: string; after?: string; mode?: number }[];
}

/** Returns the steps with each large file read from the journal, since its own place is about to change. */
export async function writeJournal(file: string, { receipt, git, changes }: JournalContents): Promise<JournalStep[]> {
  const parts = new Map<string, { at: number; holder: { bytes: Bytes } }>();
  const large = new Set<object>();
  let end = 0;
  const placed = (holder: { bytes: Bytes }): StoredBytes => {
    const { bytes } = holder;
    if (bytes instanceof LargeBytes) large.add(holder);
    const [hash, { length }] = [hashOf(bytes), bytes];
    if (!parts.has(hash)) parts.set(hash, { at: (end += length) - length, holder });
    return { at: parts.get(hash)?.at ?? 0, length, hash };
  };
  const encoded = (state?: PathState): StoredState | undefined =>
    state?.kind === "file" ? { kind: "file", mode: state.mode, bytes: placed(state) } : state;
  const steps: StoredJournal["changes"] = [];
  for (const step of changes) {
    await pace();
    steps.push({ ...step, before: encoded(step.before), after: encoded(step.after) });
  }
  const stored: StoredJournal = {
    format: JOURNAL_FORMAT,
    receipt,
    // Only a repository that went needs its objects in order to come back.
    git: git.map(({ pack, ...change }) => ({
      ...change,
      lfs: undefined,
      pack: pack && change.slots.repository?.[0] ? placed({ bytes: pack }) : undefined,
    })),
    changes: steps,
  };
  const head = [...(await paced(jsonInSteps(stored))), Buffer.of(0)];
  const start = head.reduce((sum, { length }) => sum + length, 0);
  async function* chunks(): AsyncGenerator<Buffer> {
    yield* head;
    for (const { holder } of parts.values()) yield* chunksOf(holder.bytes);
  }
  await replaceWithBytes(file, chunks());
  const copied = (state?: PathState): PathState | undefined => {
    if (state?.kind !== "file" || !large.has(state)) return state;
    const { length, hash } = state.bytes as LargeBytes;
    return { ...state, bytes: new LargeBytes(length, hash, file, start + (parts.get(hash)?.at ?? 0)) };
  };
  return changes.map((step) => ({ ...step, before: copied(step.before), after: copied(step.after) }));
}

/** Undefined where it is gone. `lasting` is the name that it is about to get. */
export async function readJournal(file: string, lasting: string): Promise<JournalContents | undefined> {
  const handle = await fs.open(file).catch(() => undefined);
  if (!handle) return undefined;
  try {
    const head: Buffer[] = [];
    for (let isWhole = false; !isWhole;) {
      const { buffer, bytesRead } = await handle.read();
      const end = buffer.subarray(0, bytesRead).indexOf(0);
      head.push(buffer.subarray(0, end < 0 ? bytesRead : end));
      isWhole = end >= 0 || bytesRead === 0;
    }
    const json = Buffer.concat(head);
    const stored = lifted(file, json.toString());
    const bytesOf = (bytes: StoredBytes): Bytes => {
      if (typeof bytes === "string") return Buffer.from(bytes, "base64");
      const [{ length, hash }, at] = [bytes, json.length + 1 + bytes.at];
      if (length > MAX_HELD_BYTES) return new LargeBytes(length, hash, lasting, at);
      const buffer = Buffer.alloc(length);
      readSync(handle.fd, buffer, 0, length, at);
      if (hashOf(buffer) !== hash) throw damaged(file);
      return buffer;
    };
    const spool = new Spool();
    const decoded = (state?: StoredState): PathState | undefined =>
      state?.kind === "file" ? spool.aside({ ...state, bytes: bytesOf(state.bytes) }) : state;
    return {
      receipt: stored.receipt,
      git: (stored.git ?? []).map(({ pack, ...change }) => ({ ...change, pack: pack ? bytesOf(pack) : undefined })),
      changes: stored.changes.map((step) => ({ ...step, before: decoded(step.before), after: decoded(step.after) })),
    };
  } finally {
    await handle.close();
  }
}

function damaged(file: string): Error {
  return new Error(t("{0} holds an unfinished edit, but is damaged. Check your files, then delete it.", file));
}

function lifted(file: string, json: string): StoredJournal {
  const stored = parseJson(json) as Partial<StoredJournal> | null | undefined;
  const format = stored?.format ?? 0;
  if (format > JOURNAL_FORMAT) {
    throw new Failure(
      "newer-format",
      t("{0} holds an unfinished edit from a newer version. Open this folder with that version.", file),
    );
  }
  if (!Array.isArray(stored?.changes)) throw damaged(file);
  let result: unknown = stored;
  if (format === 1) result = fromFormat1(result as Format1);
  if (format < 3) result = fromFormat2(result as Format2);
  return result as StoredJournal;
}

/** Its receipt may have come from format 1, whose note for the model is worked out anew. */
function fromFormat2({ receipt, ...stored }: Format2): StoredJournal {
  if (!receipt) return stored;
  const { event, note } = receipt.value;
  return { ...stored, receipt: { chat: receipt.chat, format: 1, event: note ? { ...event, untold: true } : event } };
}

/** It knew only files, under the names by which the project was open, and listed new folders apart. */
function fromFormat1({ changes, folders, ...stored }: Format1): Format2 {
  const located = (name: string): { file: string; spareIn: string } => {
    const spareIn = LOCAL_RULES.realPath(path.dirname(name));
    return { file: path.join(spareIn, path.basename(name)), spareIn };
  };
  const steps = [
    ...changes.map(({ file, before, after, mode }) => {
      const state = (bytes?: string): StoredState | undefined =>
        bytes === undefined ? bytes : { kind: "file", bytes, mode };
      const keepsLinks = (lstatSync(file, { throwIfNoEntry: false })?.nlink ?? 1) > 1;
      return { ...located(file), before: state(before), after: state(after), keepsLinks };
    }),
    ...folders.map((folder) => ({ ...located(folder), after: { kind: "folder" as const } })),
  ];
  return { ...stored, changes: steps };
}
