import { accessSync, constants, lstatSync, type BigIntStats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { hashOf } from "../support/bytes";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { pace } from "../support/pace";
import { Spool } from "../support/spool";
import type { GitChange } from "../workspace/git/change";
import { replay, takeBack } from "../workspace/git/replay";
import type { Site } from "../workspace/git/site";
import { sameButForCase } from "../workspace/letter-case";
import { sameState, type PathState } from "../workspace/path-state";
import { listFiles } from "../workspace/ripgrep";
import type { Workspace } from "../workspace/workspace";
import {
  contentOf,
  FOLDER,
  obstacleAbove,
  readCurrent,
  sameContent,
  stateOf,
  type Content,
  type CurrentFile,
} from "./content";
import { ChangedMeanwhile, Journal } from "./journal";
import type { DiskChange, Receipt } from "./journal-file";
import { carryDependencies, movedFolders } from "./moved-folders";

export interface FileWrite {
  file: string;
  current: CurrentFile | undefined;
  /** Undefined deletes it. */
  next: Content | undefined;
  /** What the disk is to hold beneath unsaved typing, where that changes. */
  beneath?: Content;
  /** The file has its mode from the change that is taken back, so being read-only does not protect it. */
  ownMode?: boolean;
  movedFrom?: string;
  /** For a new folder, the one whose dependencies follow into it. */
  succeeds?: string;
}

/** Writes that are applied together, with all that they need done to folders. */
export interface Batch {
  writes: FileWrite[];
  /** The folders that are made only to hold its files. */
  folders: string[];
  /** The files that cannot be written, each with what stands in its way. */
  blocked: Map<string, string>;
  /** The folders that were to be deleted, and stay because they hold other files. */
  occupied: string[];
}

export async function completeBatch(workspace: Workspace, wanted: readonly FileWrite[]): Promise<Batch> {
  const writes = new Map<string, FileWrite>();
  for (const write of wanted) {
    await pace();
    if (write.beneath ?? !sameContent(write.current, write.next)) writes.set(write.file, write);
  }
  const batch: Batch = { writes: [], folders: [], blocked: new Map(), occupied: [] };
  const folder = await contentOf({ kind: "folder" }, "");

  /** The empty folders below go with a folder. Undefined where it holds a file that stays. */
  async function emptied(at: string): Promise<FileWrite[] | undefined> {
    const below: FileWrite[] = [];
    for (const child of await fs.readdir(at, { withFileTypes: true })) {
      const file = path.join(at, child.name);
      const inner = child.isDirectory() ? await emptied(file) : writes.has(file) ? [] : undefined;
      if (!inner || writes.get(file)?.next) return undefined;
      below.push(...inner, writes.get(file) ?? { file, current: await readCurrent(workspace, file), next: undefined });
    }
    return below;
  }

  for (const { file, current, next } of [...writes.values()]) {
    if (current?.encoding !== FOLDER) continue;
    const getsFiles = [...writes.values()].some((it) => it.next && it.file.startsWith(file + path.sep));
    const below = getsFiles ? undefined : await emptied(file);
    if (below) for (const write of below) writes.set(write.file, write);
    else if (next) batch.blocked.set(file, file);
    else if (writes.delete(file)) batch.occupied.push(file);
  }
  const found = new Map<string, CurrentFile | undefined>();
  for (const { file, next } of [...writes.values()]) {
    await pace();
    const root = next ? (workspace.rootOf(file) ?? file) : file;
    for (let above = path.dirname(file); above.length > root.length; above = path.dirname(above)) {
      const write = writes.get(above);
      const current = write ? write.current : (found.get(above) ?? (await readCurrent(workspace, above)));
      found.set(above, current);
      const then = write ? write.next : current;
      if (then && then.encoding !== FOLDER) batch.blocked.set(file, above);
      if (then) break;
      writes.set(above, { file: above, current, next: folder });
      batch.folders.push(above);
    }
  }
  // Where case is ignored, a name is free only once its other spelling has gone.
  for (const { file, current, next } of [...writes.values()]) {
    const twin = next && !current ? workspace.otherSpelling(file) : undefined;
    const there = twin === undefined ? undefined : await readCurrent(workspace, twin);
    if (twin === undefined || !there || (writes.has(twin) && !writes.get(twin)?.next)) continue;
    const below = there.encoding === FOLDER ? await emptied(twin) : undefined;
    if (!below) batch.blocked.set(file, twin);
    else for (const write of [...below, { file: twin, current: there, next: undefined }]) writes.set(write.file, write);
  }
  const moved = await movedFolders(writes);
  const cleared = new Set(moved.values());
  return {
    ...batch,
    occupied: batch.occupied.filter((file) => !cleared.has(file)),
    writes: [...writes.values()].map((write) => ({ ...write, succeeds: moved.get(write.file) })),
  };
}

/** Why a file of the batch cannot be written. */
export function describeBlock(workspace: Workspace, file: string, obstacle: string): string {
  const name = workspace.display(file);
  if (obstacle === file) return t("{0} is a folder that still holds files.", name);
  if (sameButForCase(obstacle, file)) {
    return t("{0} cannot be made while {1} exists, since this disk ignores case.", name, workspace.display(obstacle));
  }
  return t("{0} cannot be made while {1} is no folder.", name, workspace.display(obstacle));
}

export interface WriteOptions {
  journals: string;
  /** Where the attributes of deleted files are kept. */
  attributes?: string;
  receipt?: Receipt;
  git: { site: Site; changes: readonly GitChange[] };
  /** Records the batch once it is written. If this throws, the batch is taken back. */
  commit(): void;
}

/**
 * Writes all of a batch or none of it. A buffer with unsaved typing is edited and left unsaved. Every other file is
 * written as bytes, since VS Code's save can change encodings and line endings, and an open one is then reloaded.
 * Returns the hard links that became files of their own.
 */
export async function writeBatch(
  workspace: Workspace,
  writes: readonly FileWrite[],
  options: WriteOptions,
): Promise<string[]> {
  const [{ documents }, { git }] = [workspace, options];
  const changes: DiskChange[] = [];
  const unlinked: string[] = [];
  const sources = new Set(writes.map(({ movedFrom }) => movedFrom));
  const spool = new Spool();
  for (const write of writes) {
    await pace();
    const { file, current, next } = write;
    const real = await checkWritable(workspace, write);
    const onDisk = write.beneath ?? (current?.unsaved ? undefined : next);
    const after = onDisk ? stateOf(onDisk) : current?.unsaved ? { ...current.disk, mode: next?.mode } : undefined;
    if (sameState(current?.disk, after)) continue;
    const stats =
      current?.disk.kind === "file" && after?.kind === "file" ? lstatSync(file, { bigint: true }) : undefined;
    const keepsLinks = stats && stats.nlink > 1n ? await hasOnlyPlainNames(workspace, stats) : undefined;
    if (keepsLinks === false) unlinked.push(file);
    const placeFor = (state?: PathState): string | undefined =>
      options.attributes && state?.kind === "file"
        ? path.join(options.attributes, hashOf(real + hashOf(state.bytes)))
        : undefined;
    const keptAt = after || sources.has(file) ? undefined : placeFor(current?.disk);
    const movedFrom = write.movedFrom ?? (current ? undefined : placeFor(after));
    changes.push({ file: real, before: current?.disk, after: spool.aside(after), keepsLinks, movedFrom, keptAt });
  }

  const journal = await Journal.begin(options.journals, changes, options.receipt, git.changes);
  const edited: { file: string; text: string }[] = [];
  try {
    await journal.write();
    for (const { file, current, next } of writes) {
      if (!current?.document?.dirty || !next || next.text === current.text) continue;
      if (documents?.get(current.document.file)?.text !== current.document.text) throw new ChangedMeanwhile(file);
      await documents.edit(current.document.file, next.text);
      edited.push(current.document);
    }
    await replay(git.site, git.changes);
    await pace();
    options.commit();
  } catch (error) {
    try {
      await takeBack(git.site, git.changes).finally(() => journal.rollBack());
      await journal.close();
    } finally {
      journal.release();
      for (const { file, text } of edited) await documents?.edit(file, text);
    }
    throw error;
  }
  await journal.close();
  for (const { file, succeeds } of writes.toSorted((a, b) => b.file.length - a.file.length))
    if (succeeds) await carryDependencies(succeeds, file);
  const open = writes.flatMap(({ current, next }) =>
    next && current?.document?.dirty === false ? current.document.file : [],
  );
  await Promise.allSettled(open.map(async (file) => documents?.reloaded(file)));
  return unlinked;
}

/** Returns the file's real path. */
async function checkWritable(workspace: Workspace, { file, current, next, ownMode }: FileWrite): Promise<string> {
  const { real, path: name } = workspace.named(file, "write");
  if (current?.disk.kind !== "file") return real;
  if (current.unsaved && (next?.uneditable !== undefined || next?.encoding !== current.encoding)) {
    throw new Failure("unsaved-typing", t("{0} has unsaved typing. Save or revert it, and try again.", name));
  }
  if (ownMode || (next?.mode !== undefined && next.mode !== current.mode)) return real;
  if (((current.mode ?? 0o222) & 0o222) === 0)
    throw new Failure("read-only", t("{0} is read-only. Make it writable and try again.", name));
  accessSync(file, constants.W_OK);
  return real;
}

/** Whether every name of a hard link is a file of the project that could be edited by that name too. */
async function hasOnlyPlainNames(workspace: Workspace, { dev, ino, nlink }: BigIntStats): Promise<boolean> {
  const names = new Set<string>();
  for (const root of workspace.roots) {
    for (const name of await listFiles(workspace.ripgrepPaths, {
      root,
      folder: root,
      signal: new AbortController().signal,
    })) {
      const file = path.join(root, name);
      const stats = lstatSync(file, { bigint: true, throwIfNoEntry: false });
      if (stats?.ino !== ino || stats.dev !== dev) continue;
      try {
        const { real, secret, protected: steers } = workspace.resolve(file, "write");
        if (!secret && !steers) names.add(real);
      } catch {
        return false;
      }
    }
  }
  return BigInt(names.size) === nlink;
}

/** A folder that holds anything stays. */
export async function removeIfEmpty(workspace: Workspace, folders: readonly string[]): Promise<void> {
  for (const folder of [...folders].sort().reverse()) {
    if (!(await obstacleAbove(workspace, folder))) await fs.rmdir(folder).catch(() => {});
  }
}
