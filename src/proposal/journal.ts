import { randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { chunksOf, startsWith } from "../support/bytes";
import { errorCode, Failure, withPath } from "../support/errors";
import { t } from "../support/l10n";
import { isAlive } from "../support/processes";
import { isOnlyCached, sameButForCase } from "../workspace/letter-case";
import type { GitChange } from "../workspace/git/change";
import { readState, sameState, type PathState } from "../workspace/path-state";
import { existingRealPath } from "../workspace/real-path";
import {
  readJournal,
  writeJournal,
  type DiskChange,
  type JournalContents,
  type JournalStep,
  type Receipt,
} from "./journal-file";
import { keepAttributes, OVERWRITE, stage, type Staging } from "./staging";

/** A path that is no longer as the batch found it. */
export class ChangedMeanwhile extends Failure {
  constructor(readonly file: string) {
    super("changed-meanwhile", t("{0} changed while it was being written. Try again.", file));
  }
}

/** Journals that this process is working on. One that only bears its pid is from an earlier process. */
const active = new Set<string>();

const nameFor = (id: string): string => `${process.pid}-${id}.json`;

function isOwned(name: string): boolean {
  const pid = Number.parseInt(name);
  return pid === process.pid ? active.has(name) : isAlive(pid);
}

/** A batch of changes to the disk, stored before the first is made, so that a failure or a crash can be taken back. */
export class Journal {
  readonly changes: readonly JournalStep[];
  readonly receipt: Receipt | undefined;
  readonly git: readonly GitChange[];
  private readonly name: string;
  private readonly file: string;
  private readonly numbers: Map<string, number>;

  private constructor(
    folder: string,
    private readonly id: string,
    { changes, receipt, git }: JournalContents,
  ) {
    [this.changes, this.receipt, this.git] = [changes, receipt, git];
    this.name = nameFor(id);
    this.file = path.join(folder, this.name);
    this.numbers = new Map(changes.map(({ file }, index) => [file, index]));
  }

  /** Each path must be a real one, with no link above it, and each folder that is needed must be among the changes. */
  static async begin(
    folder: string,
    changes: readonly DiskChange[],
    receipt?: Receipt,
    git: readonly GitChange[] = [],
  ): Promise<Journal> {
    const changing = new Set(changes.map(({ file }) => file));
    const steps = changes.map((change): JournalStep => {
      let spareIn = path.dirname(change.file);
      while (changing.has(spareIn)) spareIn = path.dirname(spareIn);
      return { ...change, spareIn };
    });
    const id = randomBytes(6).toString("hex");
    active.add(nameFor(id));
    const stored = await writeJournal(path.join(folder, nameFor(id)), { receipt, git, changes: steps });
    return new Journal(folder, id, { receipt, git, changes: stored });
  }

  /** Takes over the journals whose process is gone. Each must then be closed or released. */
  static async *abandoned(folder: string): AsyncGenerator<Journal> {
    for (const name of await fs.readdir(folder).catch(() => [])) {
      const [, whole = "", id, unfinished] = /^(\d+-([0-9a-f]+)\.json)(\..+)?$/.exec(name) ?? [];
      const file = path.join(folder, name);
      if (!id || isOwned(whole)) continue;
      if (unfinished) await fs.rm(file, { force: true });
      const stored = unfinished ? undefined : await readJournal(file, path.join(folder, nameFor(id)));
      if (!stored) continue;
      const journal = new Journal(folder, id, stored);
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
    await keepAttributes(this.changes.flatMap(({ file, keptAt }) => (keptAt ? [[file, keptAt]] : [])));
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
      if (sameState(now, step.after) || !(await isBegun(now, written))) return;
      if (now?.kind === "folder") return fs.rmdir(step.file).catch(() => {});
      if (wanted && !(await isReal(path.dirname(step.file)))) return;
      const staged = await this.stage([{ ...step, after: wanted, movedFrom: step.keptAt }]).catch(() => undefined);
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
    const [stagings, folders] = [[] as Staging[], new Set<string>()];
    for (const step of steps) {
      const { file, after, movedFrom, keepsLinks, spareIn } = step;
      if (after?.kind !== "file" || keepsLinks) continue;
      if (!folders.has(spareIn) && !(await isReal(spareIn))) throw new ChangedMeanwhile(spareIn);
      folders.add(spareIn);
      stagings.push({ state: after, file, movedFrom, spare: this.spare(step) });
    }
    return stage(stagings);
  }

  private spare({ file, spareIn }: JournalStep): string {
    return path.join(spareIn, `.reasonix-${this.id}-${this.numbers.get(file)}.tmp`);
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
async function isBegun(now: PathState | undefined, written: PathState | undefined): Promise<boolean> {
  if (now?.kind !== "file" || written?.kind !== "file") return sameState(now, written);
  return startsWith(written.bytes, now.bytes);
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
  await fs.writeFile(file, chunksOf(state.bytes), { flag: OVERWRITE, flush: true });
  if (state.mode !== undefined && ((await fs.stat(file)).mode & 0o7777) !== state.mode)
    await fs.chmod(file, state.mode);
}

/** Puts the file's name on an error that knows only a descriptor or a temporary name. */
async function naming<T>(file: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw withPath(error, file);
  });
}
