// How a tree's files are reached. The tree is the upper layer of an overlay on the user's folders, so what it does not
// hold is borrowed. The kernel cannot rename a folder that has a borrowed part; a plain file of its name in a layer
// between the two cuts the folder off from the user's, and makes it the tree's own.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { MAX_HELD_BYTES, READ_PLAINLY } from "../../support/bytes";
import { largeBytesAt, type PathState } from "../../workspace/path-state";
import { foldersAbove, isFolder, isWithin, look, makeFolderIn, namesIn } from "../files";
import type { Mounts } from "../wall/mounts";
import type { TreeFolder } from "./store";

const { O_DIRECTORY, O_NOFOLLOW } = fs.constants;
/** A handle that needs no permission on the folder itself. */
const O_PATH = 0o10000000;
export const PERMISSIONS = 0o777;

/** A job can put a link in any folder's place at any time, so each step is taken from an open folder. */
async function atEntry<T>(top: string, relative: string, work: (entry: string) => T | Promise<T>): Promise<T> {
  const names = relative.split("/").filter(Boolean);
  let handle = fs.openSync(top, O_PATH | O_DIRECTORY);
  try {
    for (const name of names.slice(0, -1)) {
      const inner = fs.openSync(`/proc/self/fd/${handle}/${name}`, O_PATH | O_DIRECTORY | O_NOFOLLOW);
      fs.closeSync(handle);
      handle = inner;
    }
    return await work(`/proc/self/fd/${handle}/${names.at(-1) ?? "."}`);
  } finally {
    fs.closeSync(handle);
  }
}

/** A command can take our own permissions away. They are lent for as long as `work` takes. */
async function permitted<T>(file: string, bits: number, work: (handle: string) => T | Promise<T>): Promise<T> {
  const handle = fs.openSync(file, O_PATH | O_NOFOLLOW);
  const [held, stats] = [`/proc/self/fd/${handle}`, fs.fstatSync(handle)];
  const lacks = !stats.isSymbolicLink() && (stats.mode & bits) !== bits;
  try {
    if (lacks) fs.chmodSync(held, stats.mode | bits);
    return await work(held);
  } finally {
    if (lacks) fs.chmodSync(held, stats.mode);
    fs.closeSync(handle);
  }
}

/** Undefined also for a socket or a pipe. `lasting` is where a large file is found later. */
export async function stateAt(file: string, lasting = file): Promise<PathState | undefined> {
  const stats = look(file);
  if (stats?.isSymbolicLink()) return { kind: "link", target: fs.readlinkSync(file) };
  if (!stats?.isFile()) return stats?.isDirectory() ? { kind: "folder" } : undefined;
  const mode = stats.mode & PERMISSIONS;
  if (stats.size > MAX_HELD_BYTES) return { kind: "file", bytes: await largeBytesAt(file, stats, lasting), mode };
  const handle = fs.openSync(file, READ_PLAINLY);
  try {
    return { kind: "file", bytes: fs.readFileSync(handle), mode };
  } finally {
    fs.closeSync(handle);
  }
}

export class Surface {
  /** Resolves once the last `refresh` is through. Only then does `view` show what lies beneath it now. */
  refreshed = Promise.resolve();

  constructor(
    private readonly folder: TreeFolder,
    private readonly mounts: () => Mounts,
  ) {}

  /** Where this process finds a path as commands see it. Links on the way lead out of the tree. */
  view(file: string): string {
    return this.mounts().view(file);
  }

  /** What the tree itself holds at a path, unless that is the overlay's mark for a deletion. */
  held(file: string): Stats | undefined {
    const stats = look(this.folder.files + file);
    return stats?.isCharacterDevice() ? undefined : stats;
  }

  /** When the tree last wrote or deleted a path. */
  writtenAt(file: string): number {
    return look(this.folder.files + file)?.ctimeMs ?? 0;
  }

  /** With the marks for deletions. */
  heldNames(folder: string): string[] {
    return namesIn(this.folder.files + folder);
  }

  /** A folder that is a mount, or holds one, cannot be cut off or removed. */
  isFixed(folder: string): boolean {
    return this.mounts().pieces.some((piece) => isWithin(folder, piece.folder));
  }

  refresh(): Promise<void> {
    return (this.refreshed = this.mounts().refresh());
  }

  /** Works on a path as a command would, which also wakes the file watchers of jobs. */
  async at<T>(file: string, work: (entry: string) => T | Promise<T>): Promise<T> {
    await this.refreshed;
    const top = this.mounts().pieceOf(file)?.folder ?? "/";
    return atEntry(this.view(top), file.slice(top.length), work);
  }

  /** The same, where `work` adds or removes the entry. */
  change(file: string, work: (entry: string) => void | Promise<void>): Promise<void> {
    return this.at(file, (entry) => permitted(`${path.dirname(entry)}/.`, 0o300, () => work(entry)));
  }

  read(file: string): Promise<PathState | undefined> {
    return this.at(file, async (entry) => {
      const stats = look(entry);
      if (!stats?.isFile() || stats.mode & 0o400) return stateAt(entry, this.view(file));
      const state = await permitted(entry, 0o400, () => stateAt(entry, this.view(file)));
      return state?.kind === "file" ? { ...state, mode: stats.mode & PERMISSIONS } : state;
    });
  }

  unlock(folder: string): Promise<void> {
    return this.at(folder, (entry) =>
      permitted(entry, 0, (held) => fs.chmodSync(held, fs.statSync(held).mode | 0o500)),
    );
  }

  /** Takes away what the tree holds at a path, so that the user's shows where it can. `refresh` must follow. */
  async forget(file: string): Promise<void> {
    if (this.isFixed(file)) {
      for (const name of this.heldNames(file)) await this.forget(`${file}/${name}`);
      return;
    }
    if (look(this.folder.owned + file)) fs.rmSync(this.folder.owned + file, { recursive: true });
    if (look(this.folder.files + file)) await atEntry(this.folder.files, file, (entry) => this.folder.discard(entry));
  }

  /** Keeps the user's from showing where the tree holds nothing. `refresh` must follow. */
  async hide(file: string): Promise<void> {
    if (look(this.folder.files + file) || !isFolder(this.folder.files + path.dirname(file))) return;
    await atEntry(this.folder.files, file, (entry) => fs.linkSync(this.folder.whiteout, entry));
  }

  /** `refresh` must follow. */
  setOwned(folder: string, isOwned: boolean): void {
    const mark = this.folder.owned + folder;
    if (!isOwned && !look(mark)?.isFile()) return;
    makeFolderIn(this.folder.owned, foldersAbove(folder).at(-1) ?? "/");
    fs.rmSync(mark, { recursive: true, force: true });
    if (isOwned) fs.writeFileSync(mark, "");
  }
}
