// A tree is a folder that mirrors absolute paths: `tree + file` is its entry for `file`. Commands decide what trees
// hold, so nothing here follows a link inside one. Calls are synchronous, because a command's overhead is hundreds of
// tiny ones.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import type { PathState } from "../../workspace/path-state";

export const PERMISSIONS = 0o777;

/** For normalised absolute paths. A folder is within itself. */
export function isWithin(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** The folders above a path, outermost first, without "/". */
export function foldersAbove(file: string): string[] {
  const parent = path.dirname(file);
  return parent === "/" ? [] : [...foldersAbove(parent), parent];
}

/** What cannot be looked at counts as absent. */
export function look(file: string): Stats | undefined {
  try {
    return fs.lstatSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFolder(file: string): boolean {
  return look(file)?.isDirectory() ?? false;
}

export function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder);
  } catch {
    return [];
  }
}

/** Empty for anything but a small, readable, plain file. */
export function textOf(file: string): string {
  const stats = look(file);
  try {
    return stats?.isFile() && stats.size < 2 ** 24 ? fs.readFileSync(file, "utf8") : "";
  } catch {
    return "";
  }
}

export function realPathIfPresent(file: string): string | undefined {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return undefined;
  }
}

/** Differs after any change to the path itself. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.ctimeMs}:${stats.size}` : "";
}

/** How an overlay records a deletion. */
export function isWhiteout(stats: Stats): boolean {
  return stats.isCharacterDevice() && stats.rdev === 0;
}

/** Undefined for a special file too. */
export function readState(file: string, stats = look(file)): PathState | undefined {
  if (stats?.isFile()) return { kind: "file", bytes: fs.readFileSync(file), mode: stats.mode & PERMISSIONS };
  if (stats?.isSymbolicLink()) return { kind: "link", target: fs.readlinkSync(file) };
  return stats?.isDirectory() ? { kind: "folder" } : undefined;
}

/** A new file that names no mode gets the usual one. */
export function permissionsOf({ mode = 0o644 }: { mode?: number }): number {
  return mode & PERMISSIONS;
}

/** Nothing may stand at `file` yet. */
export function writeState(file: string, state: PathState): void {
  if (state.kind === "folder") fs.mkdirSync(file);
  else if (state.kind === "link") fs.symlinkSync(state.target, file);
  else {
    const handle = fs.openSync(file, "wx");
    try {
      fs.writeFileSync(handle, state.bytes);
      fs.fchmodSync(handle, permissionsOf(state));
    } finally {
      fs.closeSync(handle);
    }
  }
}

export function entryIn(tree: string, file: string): Stats | undefined {
  return foldersAbove(file).every((folder) => isFolder(tree + folder)) ? look(tree + file) : undefined;
}

/** An overlay shows the mode of its topmost folder, so each new one takes the real one's. */
export function makeFolderIn(tree: string, folder: string): string {
  for (const each of [...foldersAbove(folder), folder]) {
    const stats = look(tree + each);
    if (stats?.isDirectory()) {
      unlock(tree + each, stats);
      continue;
    }
    if (stats) fs.unlinkSync(tree + each);
    fs.mkdirSync(tree + each);
    const real = look(each);
    if (real?.isDirectory()) fs.chmodSync(tree + each, real.mode | 0o700);
  }
  return tree + folder;
}

/** A command can take our own permissions from a folder, as Go does in its module cache. */
export function unlock(folder: string, stats: Stats): void {
  if ((stats.mode & 0o700) !== 0o700) fs.chmodSync(folder, stats.mode | 0o700);
}

/** Unlike `fs.rm`, it gets into folders without permissions. */
export async function removeTree(folder: string | Buffer): Promise<void> {
  const ignore = (): void => {};
  const stats = await fs.promises.lstat(folder).catch(ignore);
  if (!stats) return;
  if (!stats.isDirectory()) return fs.promises.unlink(folder).catch(ignore);
  if ((stats.mode & 0o700) !== 0o700) await fs.promises.chmod(folder, 0o700).catch(ignore);
  const names = await fs.promises.readdir(folder, "buffer").catch(() => []);
  // Most of a command's folder is links and empty folders, which one call removes.
  const isSmall = names.length <= REMOVED_AT_ONCE;
  const children = names.map((name) => Buffer.concat([Buffer.from(folder), Buffer.from("/"), name]));
  await Promise.all(children.filter((child) => !(isSmall && removeLeaf(child))).map(removeTree));
  await fs.promises.rmdir(folder).catch(ignore);
}

const REMOVED_AT_ONCE = 64;

/** Only what takes no time to remove: a file can be large. */
function removeLeaf(file: Buffer): boolean {
  try {
    const stats = fs.lstatSync(file);
    if (stats.isSymbolicLink()) fs.unlinkSync(file);
    else if (stats.isDirectory()) fs.rmdirSync(file);
    return stats.isSymbolicLink() || stats.isDirectory();
  } catch {
    return false;
  }
}
