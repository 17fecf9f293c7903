// How a tree's files are reached, whatever its make. An overlay (overlay.ts) borrows the user's files until it has to
// hold them. A copy (copy/) holds them all, and may have to translate the project's path in them.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { MAX_HELD_BYTES, READ_PLAINLY } from "../../support/bytes";
import { largeBytesAt, type PathState } from "../../workspace/path-state";
import { O_PATH } from "../../workspace/processes/pipes";
import { isCopyOf } from "../../workspace/stamp";
import { isFolder, look, mirrored, namesIn } from "../files";
import type { Zone } from "../wall/layout";
import type { Allowance, Outcome, Program, Site, Wall, WallOptions } from "../wall/wall";
import type { Written } from "../written";
import type { Relocation } from "./copy/relocation";
import type { PathKinds } from "./kinds";
import type { Manifest } from "./manifest";
import type { TreeFolder } from "./store";

const { O_DIRECTORY, O_NOFOLLOW } = fs.constants;
const HAS_HANDLES = process.platform === "linux";
export const PERMISSIONS = 0o777;

/** A job can put a link in any folder's place at any time, so each step is taken from an open folder where that can be. */
export async function atEntry<T>(top: string, relative: string, work: (entry: string) => T | Promise<T>): Promise<T> {
  const names = relative.split("/").filter(Boolean);
  if (!HAS_HANDLES) {
    for (const name of names.slice(0, -1))
      if (!isFolder((top += `/${name}`))) throw new Error(`${top} is not a folder.`);
    return work(`${top}/${names.at(-1) ?? "."}`);
  }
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
  const handle = HAS_HANDLES ? fs.openSync(file, O_PATH | O_NOFOLLOW) : undefined;
  const [held, stats] = handle ? [`/proc/self/fd/${handle}`, fs.fstatSync(handle)] : [file, fs.lstatSync(file)];
  const lacks = process.platform !== "win32" && !stats.isSymbolicLink() && (stats.mode & bits) !== bits;
  try {
    if (lacks) fs.chmodSync(held, stats.mode | bits);
    return await work(held);
  } finally {
    if (lacks) fs.chmodSync(held, stats.mode);
    if (handle) fs.closeSync(handle);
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

export interface SurfaceOptions extends WallOptions {
  /** The real path of each root that was given by another. */
  spellings: ReadonlyMap<string, string>;
  /** An overlay then copies nothing that the layer leaves alone, so that nothing in it can fall behind. */
  borrowsAll?: boolean;
  /** Ends the making of a copy. */
  signal?: AbortSignal;
  onProgress?(share: number | undefined): void;
}

/** What one make has no need of does nothing here. */
export abstract class Surface {
  /** Whether commands find the user's version of what the tree does not hold. */
  abstract readonly borrows: boolean;
  abstract readonly wall: Wall;
  /** Where commands find the tree at another path than the project's. */
  relocation: Relocation | undefined;
  /** What the last step had to work on, and so may have left undone. Unknown before the first. */
  unsettled: ReadonlySet<string> | undefined;
  /** Resolves once the last `refresh` is through. Only then does `view` show what lies beneath it now. */
  refreshed = Promise.resolve();

  /** `tops` are the folders that it follows file by file. */
  constructor(
    protected readonly folder: TreeFolder,
    readonly tops: readonly string[],
    readonly make: Manifest["make"],
  ) {}

  /** Waits a little for another process to let the tree go. From then on, `close` must follow. */
  abstract lock(): Promise<void>;
  /** Puts up the wall. A new manifest gets an entry for whatever the tree holds from the start. */
  abstract start(site: Site, manifest: Manifest, kindsOf: (top: string) => PathKinds): Promise<void>;
  abstract close(): Promise<void>;
  /** Credentials and the trees themselves, which a project can hold, and which are never copied. */
  abstract hidden(): string[];
  /** Where this process finds a path as commands see it. Links on the way lead out of the tree. */
  abstract view(file: string): string;
  /** Works on a path as a command would, which also wakes the file watchers of jobs. */
  abstract at<T>(file: string, work: (entry: string) => T | Promise<T>): Promise<T>;
  /** Runs it on the tree as that is now, and then drops all that it wrote. */
  abstract runAndForget(program: Program, allowance: Allowance): Promise<Outcome>;

  /** The folders outside the project in which commands write over the user's files. */
  get zones(): readonly Zone[] {
    return [];
  }

  /** The folders below which it can hold what commands wrote. */
  holdings(): string[] {
    return [...this.tops];
  }

  protected holder(file: string): string {
    return mirrored(this.folder.files, file);
  }

  /** What the tree itself holds at a path, unless that is the overlay's mark for a deletion. */
  held(file: string): Stats | undefined {
    const stats = look(this.holder(file));
    return stats?.isCharacterDevice() ? undefined : stats;
  }

  /** When the tree last wrote or deleted a path. */
  writtenAt(file: string): number {
    return look(this.holder(file))?.ctimeMs ?? 0;
  }

  /** With the marks for deletions. */
  heldNames(folder: string): string[] {
    return namesIn(this.holder(folder));
  }

  /** Whether a file of the tree can, by its size, stand for one of this `size`. A path in it may have been mended. */
  fits(held: number | undefined, size: number): boolean {
    return held === size || (this.relocation !== undefined && held !== undefined && held > size && size > 0);
  }

  /** Whether a held file is still what was copied from the user's. */
  isAsCopied(held: Stats, user: Stats | undefined): boolean {
    return isCopyOf(held, user);
  }

  /** A folder that is a mount, or holds one, cannot be cut off or removed. */
  isFixed(_folder: string): boolean {
    return false;
  }

  async refresh(): Promise<void> {}

  /** Nothing runs or reads in it, so the next `refresh` can be done ahead. */
  rest(): void {}

  /** Makes a borrowed path its own. */
  async takeOver(_file: string): Promise<void> {}

  /** Keeps the user's from showing where the tree holds nothing. `refresh` must follow. */
  async hide(_file: string): Promise<void> {}

  /** `refresh` must follow. */
  setOwned(_folder: string, _isOwned: boolean): void {}

  /** Makes a bulk folder that it holds the same as the user's, and says whether it could. */
  async fill(_folder: string): Promise<boolean> {
    return false;
  }

  /** All files that may differ from their entries on one side, where that is quicker to find than to look at each. */
  async suspects(_side: "user" | "tree", _manifest: Manifest, _until?: number): Promise<Written | undefined> {
    return undefined;
  }

  /** Marks the bulk folders that the user has changed as stale. */
  async lookDeeper(_manifest: Manifest): Promise<void> {}

  /** Turns the project's path in a file or a link to the tree's, and says whether there was one. */
  async mend(_file: string, _stats?: Stats): Promise<boolean> {
    return false;
  }

  /** The files that were mended since this was last asked. */
  takeMended(): string[] {
    return [];
  }

  /** Whether a file holds the tree's path in a form that cannot be translated back. */
  async isBoundToTree(_file: string): Promise<boolean> {
    return false;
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
    const { folder } = this;
    if (look(mirrored(folder.files, file)))
      await atEntry(folder.files, mirrored("", file), (entry) => folder.discard(entry));
  }
}
