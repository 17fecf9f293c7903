import { randomBytes } from "node:crypto";
import { lstatSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { errorCode, Failure, withPath } from "../support/errors";
import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { isAlive } from "../support/processes";
import { writePrivate } from "../support/storage";
import { LOCAL_RULES } from "../workspace/boundary";
import { isOnlyCached, sameButForCase } from "../workspace/letter-case";
import type { GitChange } from "../workspace/git/change";
import { readState, sameState, type PathChange, type PathState } from "../workspace/path-state";
import { existingRealPath } from "../workspace/real-path";
import { OVERWRITE, stage, type Staging } from "./staging";

const JOURNAL_FORMAT = 3;

export interface DiskChange extends PathChange {
  /** Its other names, as a hard link, are to change with it. */
  keepsLinks?: boolean;
  /** Where a moved file stood, whose access list and attributes it keeps. */
  movedFrom?: string;
}

/** What a chat must record once its batch is on disk. */
export interface Receipt {
  chat: string;
  /** The chat format of `event`. */
  format: number;
  event: unknown;
}

/** A change, with the folder in which its new bytes wait until a rename finishes it. */
type JournalStep = DiskChange & { spareIn: string };

/** A file's bytes are in Base64. */
type StoredState = { kind: "file"; bytes: string; mode?: number } | Exclude<PathState, { kind: "file" }>;

interface StoredJournal {
  format: number;
  receipt?: Receipt;
  git?: readonly GitChange[];
  changes: (Omit<JournalStep, "before" | "after"> & { before?: StoredState; after?: StoredState })[];
}

interface Format2 extends Omit<StoredJournal, "receipt"> {
  receipt?: { chat: string; value: { event: object; note?: string } };
}

interface Format1 extends Omit<Format2, "changes"> {
  folders: string[];
  changes: { file: string; before?: string; after?: string; mode?: number }[];
}

/** A path that is no longer as the batch found it. */
export class ChangedMeanwhile extends Failure {
  constructor(readonly file: string) {
    super("changed-meanwhile", t("{0} changed while it was being written. Try again.", file));
  }
}

/** Journals that this process is working on. One that only bears its pid is from an earlier process. */
const active = new Set<string>();

function isOwned(name: string): boolean {
  const pid = Number.parseInt(name);
  return pid === process.pid ? active.has(name) : isAlive(pid);
}

/** A batch of changes to the disk, stored before the first is made, so that a failure or a crash can be taken back. */
export class Journal {
  private constructor(
    private readonly folder: string,
    private readonly id: string,
    readonly changes: readonly JournalStep[],
    readonly receipt: Receipt | undefined,
    /** What is replayed on the repositories once the files are written. */
    readonly git: readonly GitChange[] = [],
  ) {}

  /** Each path must be a real one, with no link above it, and each folder that is needed must be among the changes. */
  static async begin(
    folder: string,
    changes: readonly DiskChange[],
    receipt?: Receipt,
    git?: readonly GitChange[],
  ): Promise<Journal> {
    const changing = new Set(changes.map(({ file }) => file));
    const steps = changes.map((change): JournalStep => {
      let spareIn = path.dirname(change.file);
      while (changing.has(spareIn)) spareIn = path.dirname(spareIn);
      return { ...change, spareIn };
    });
    const journal = new Journal(folder, randomBytes(6).toString("hex"), steps, receipt, git);
    const encoded = (state?: PathState): StoredState | undefined =>
      state?.kind === "file" ? { ...state, bytes: state.bytes.toString("base64") } : state;
    const stored: StoredJournal = {
      format: JOURNAL_FORMAT,
      receipt,
      // Only a repository that went needs its objects in order to come back.
      git: git?.map(({ pack, ...change }) => (change.slots.repository?.[0] ? { ...change, pack } : change)),
      changes: steps.map((step) => ({ ...step, before: encoded(step.before), after: encoded(step.after) })),
    };
    active.add(journal.name);
    await writePrivate(journal.file, JSON.stringify(stored));
    return journal;
  }

  /** Takes over the journals whose process is gone. Each must then be closed or released. */
  static async *abandoned(folder: string): AsyncGenerator<Journal> {
    for (const name of await fs.readdir(folder).catch(() => [])) {
      const [, whole = "", id, unfinished] = /^(\d+-([0-9a-f]+)\.json)(\..+)?$/.exec(name) ?? [];
      const file = path.join(folder, name);
      if (!id || isOwned(whole)) continue;
      if (unfinished) await fs.rm(file, { force: true });
      const stored = unfinished ? undefined : await readJournal(file);
      if (!stored) continue;
      const decoded = (state?: StoredState): PathState | undefined =>
        state?.kind === "file" ? { ...state, bytes: Buffer.from(state.bytes, "base64") } : state;
      const steps = stored.changes.map((step) => ({
        ...step,
        before: decoded(step.before),
        after: decoded(step.after),
      }));
      const journal = new Journal(folder, id, steps, stored.receipt, stored.git);
      if (active.has(journal.name)) continue;
      active.add(journal.name);
      const won = await fs.rename(file, journal.file).then(
        () => true,
        () => false,
      );
      if (won) yield journal;
      else journal.release();
    }
  }

  /** Everything that needs space is written before the first file changes. */
  async write(): Promise<void> {
    const staged = await this.stage(this.changes);
    await carryOut(this.changes, async (step, wanted, expected) => {
      if (!sameState(await stateAt(step.file), expected)) throw new ChangedMeanwhile(step.file);
      await naming(step.file, put(step.file, wanted, staged.has(step.file) ? this.spare(step) : undefined));
    });
  }

  async isComplete(): Promise<boolean> {
    for (const { file, after } of this.changes) {
      if (sameState(await stateAt(file), after)) continue;
      // A name that only changed its case still answers to the old spelling.
      if (after || !this.changes.some((step) => step.after && sameButForCase(step.file, file))) return false;
    }
    return true;
  }

  /** Restores every path that the batch wrote or began to write. One that someone else changed since stays. */
  async rollBack(): Promise<void> {
    for (const step of this.changes) await fs.rm(this.spare(step), { force: true }).catch(() => {});
    const reversed = this.changes.map((step) => ({ ...step, before: step.after, after: step.before }));
    await carryOut(reversed, async (step, wanted, written) => {
      const now = await stateAt(step.file);
      if (sameState(now, step.after) || !isBegun(now, written)) return;
      if (now?.kind === "folder") return fs.rmdir(step.file).catch(() => {});
      if (wanted && !(await isReal(path.dirname(step.file)))) return;
      const staged = await this.stage([{ ...step, after: wanted, movedFrom: undefined }]).catch(() => undefined);
      await naming(step.file, put(step.file, wanted, staged?.size ? this.spare(step) : undefined));
    });
  }

  async close(): Promise<void> {
    await fs.rm(this.file, { force: true });
    this.release();
  }

  /** Leaves it for a later recovery. */
  release(): void {
    active.delete(this.name);
  }

  private async stage(steps: readonly JournalStep[]): Promise<Set<string>> {
    const stagings: Staging[] = [];
    for (const step of steps) {
      const { file, after, movedFrom, keepsLinks, spareIn } = step;
      if (after?.kind !== "file" || keepsLinks) continue;
      if (!(await isReal(spareIn))) throw new ChangedMeanwhile(spareIn);
      stagings.push({ ...after, file, movedFrom, spare: this.spare(step) });
    }
    return stage(stagings);
  }

  private get name(): string {
    return `${process.pid}-${this.id}.json`;
  }

  private get file(): string {
    return path.join(this.folder, this.name);
  }

  private spare({ file, spareIn }: JournalStep): string {
    return path.join(spareIn, `.reasonix-${this.id}-${this.changes.findIndex((step) => step.file === file)}.tmp`);
  }
}

/** What goes, the deepest first, and then what comes, from the top down. A file that stays a file is swapped whole. */
async function carryOut(
  steps: readonly JournalStep[],
  change: (step: JournalStep, wanted: PathState | undefined, expected: PathState | undefined) => Promise<void>,
): Promise<void> {
  const ordered = steps.toSorted((a, b) => (a.file < b.file ? -1 : 1));
  const isSwap = ({ before, after }: JournalStep): boolean => before?.kind === "file" && after?.kind === "file";
  for (const step of ordered.toReversed()) if (step.before && !isSwap(step)) await change(step, undefined, step.before);
  for (const step of ordered) if (step.after) await change(step, step.after, isSwap(step) ? step.before : undefined);
}

/** A file that is written in place may hold only the start of its new bytes. */
function isBegun(now: PathState | undefined, written: PathState | undefined): boolean {
  if (now?.kind !== "file" || written?.kind !== "file") return sameState(now, written);
  return now.bytes.equals(written.bytes.subarray(0, now.bytes.length));
}

async function isReal(folder: string): Promise<boolean> {
  return (await existingRealPath(folder).catch(() => undefined)) === folder;
}

async function stateAt(file: string): Promise<PathState | undefined> {
  return (await isReal(path.dirname(file))) && !isOnlyCached(file) ? readState(file) : undefined;
}

async function put(file: string, state: PathState | undefined, spare: string | undefined): Promise<void> {
  if (!(await isReal(path.dirname(file)))) throw new ChangedMeanwhile(path.dirname(file));
  if (!state) return (await fs.lstat(file)).isDirectory() ? fs.rmdir(file) : fs.rm(file);
  if (state.kind === "folder") return fs.mkdir(file);
  if (state.kind === "link") return fs.symlink(state.target, file);
  if (spare !== undefined) {
    try {
      return await fs.rename(spare, file);
    } catch (error) {
      await fs.rm(spare, { force: true });
      // A file that is a mount point, or that Windows holds open, can be written but not replaced.
      const isHeld = errorCode(error) === "EBUSY" || errorCode(error) === "EPERM";
      if (!isHeld || (await fs.lstat(file)).nlink > 1) throw error;
    }
  }
  await fs.writeFile(file, state.bytes, { flag: OVERWRITE, flush: true });
  if (state.mode !== undefined && ((await fs.stat(file)).mode & 0o7777) !== state.mode)
    await fs.chmod(file, state.mode);
}

/** Puts the file's name on an error that knows only a descriptor or a temporary name. */
async function naming<T>(file: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw withPath(error, file);
  });
}

async function readJournal(file: string): Promise<StoredJournal | undefined> {
  const text = await fs.readFile(file, "utf8").catch(() => undefined);
  if (text === undefined) return undefined;
  const stored = parseJson(text) as Partial<StoredJournal> | null | undefined;
  if ((stored?.format ?? 0) > JOURNAL_FORMAT) {
    throw new Failure(
      "newer-format",
      t("{0} holds an unfinished edit from a newer version. Open this folder with that version.", file),
    );
  }
  if (!Array.isArray(stored?.changes)) {
    throw new Error(t("{0} holds an unfinished edit, but is damaged. Check your files, then delete it.", file));
  }
  let lifted: unknown = stored;
  if (stored.format === 1) lifted = fromFormat1(lifted as Format1);
  if (stored.format !== JOURNAL_FORMAT) lifted = fromFormat2(lifted as Format2);
  return lifted as StoredJournal;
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
