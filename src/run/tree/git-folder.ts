// The files of a git folder: how one is copied into a tree, and how a change to one is noticed without starting git.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { errorCode } from "../../support/errors";
import { pathWithin } from "../../workspace/boundary";
import {
  gitFoldersAt,
  readable,
  statAt,
  textAt,
  topAbove,
  usersSite,
  type GitFolders,
  type Site,
} from "../../workspace/git/site";
import { lfsFolder } from "../../workspace/git/lfs";
import { OPERATION_FOLDERS } from "../../workspace/git/state";
import { textOf } from "../files";

const USERS = usersSite({});
/** What holds the repository's contents. Objects are borrowed, and the others are left behind. */
const BULK = ["objects", "lfs", "annex"];
const SETTINGS = ["config", "config.worktree", "info", "hooks"];
/** As they stand, these would lead a copy's git to the user's repository or files. */
const NAMES_PATHS = /[\\/](\.git|gitdir|commondir|config(\.worktree)?|hooks[\\/][^\\/.]+)$/;

export interface Borrowing extends Site {
  /** Where a command reads the user's version of a folder. */
  original(folder: string): string;
}

/** The folders outside the roots that git needs at their real paths: a repository's top, and its git folders. */
export function repositoryFolders(roots: readonly string[]): string[] {
  const needed = roots.flatMap((root) => {
    const top = topAbove(USERS, root);
    const common = top && gitFoldersAt(USERS, top)?.common;
    return top && common ? [top, common, ...objectFolders(common)] : [];
  });
  const isCovered = (folder: string): boolean =>
    roots.includes(folder) || [...roots, ...needed].some((other) => pathWithin(other, folder));
  return [...new Set(needed)].filter((folder) => !isCovered(folder));
}

function entriesOf(site: Site, folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(site.onHost(folder), { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Changes whenever a ref, the stash, the index, an operation or a setting does. git replaces such files by a rename. */
export function stampOfGit(site: Site, { own, common }: GitFolders): string {
  const stamps: string[] = [];
  const add = (file: string): void => {
    const stats = statAt(site, file);
    if (stats) stamps.push(`${file} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`);
  };
  const addFolders = (folder: string): void => {
    add(folder);
    for (const entry of entriesOf(site, folder)) if (entry.isDirectory()) addFolders(path.join(folder, entry.name));
  };
  for (const folder of new Set([own, common])) {
    for (const entry of entriesOf(site, folder)) {
      const file = path.join(folder, entry.name);
      if (entry.name === "refs") addFolders(file);
      else if (!entry.isDirectory() || ["reftable", "hooks", ...OPERATION_FOLDERS].includes(entry.name)) add(file);
    }
  }
  for (const name of ["logs/refs/stash", "info/exclude"]) add(path.join(common, name));
  return stamps.join("\n");
}

/** What such a stamp says of all else. */
export function withoutIndex(stamp: string): string {
  return stamp.replace(/^.*[\\/]index( [\d.]+){4}\n/gm, "");
}

/** A digest of the settings and the hooks. */
export function settingsDigest(site: Site, { common }: GitFolders): string {
  const files = SETTINGS.map((name) => path.join(common, name));
  const below = files.flatMap((folder) => entriesOf(site, folder).map(({ name }) => path.join(folder, name)));
  const digest = createHash("sha1");
  // `git gc` writes info/refs.
  for (const file of [...files, ...below.sort()].filter((it) => !/(\Wrefs|\.sample)$/.test(it)))
    digest.update(`${file}\0${textAt(site, file) ?? ""}\0`);
  return digest.digest("hex");
}

/** The real folders that hold the objects of a git folder of the user's: its own, and those that it borrows. */
function objectFolders(common: string): string[] {
  const folders = new Set<string>();
  const add = (folder: string): void => void (fs.existsSync(folder) && folders.add(fs.realpathSync(folder)));
  add(path.join(common, "objects"));
  for (const folder of folders) {
    const listed = textAt(USERS, path.join(folder, "info", "alternates"))?.match(/^[^#\n].*/gm) ?? [];
    for (const line of listed) add(path.resolve(folder, readable(line)));
  }
  return [...folders];
}

/** With what git-lfs keeps, which it looks for beside each borrowed folder. */
export function contentFolders(common: string): string[] {
  return objectFolders(common).flatMap((it) => [it, lfsFolder(path.dirname(it))].filter((each) => fs.existsSync(each)));
}

/** Puts the user's file or folder in the place of the tree's. Each git folder in it borrows its objects. */
export async function copyIn(tree: Borrowing, file: string): Promise<void> {
  await fs.promises.rm(tree.onHost(file), { recursive: true, force: true });
  await fs.promises.mkdir(tree.onHost(path.dirname(file)), { recursive: true });
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (stats) await copy(tree, file, stats);
}

export async function copySettings(tree: Borrowing, { common }: GitFolders): Promise<void> {
  for (const name of SETTINGS) await copyIn(tree, path.join(common, name));
}

async function copy(tree: Borrowing, file: string, kind: fs.Stats | fs.Dirent): Promise<void> {
  const target = tree.onHost(file);
  try {
    if (kind.isSymbolicLink()) return await fs.promises.symlink(await fs.promises.readlink(file), target);
    if (kind.isFile()) {
      // git compares the index's own time with those of its entries.
      const { atime, mtime } = await fs.promises.stat(file);
      await fs.promises.copyFile(file, target, fs.constants.COPYFILE_EXCL);
      const text = tree.relocation && NAMES_PATHS.test(file) ? textOf(target) : "";
      const moved = tree.relocation?.inward(text) ?? text;
      if (moved !== text) await fs.promises.writeFile(target, moved);
      return await fs.promises.utimes(target, atime, mtime);
    }
    if (!kind.isDirectory()) return;
    const entries = await fs.promises.readdir(file, { withFileTypes: true });
    await fs.promises.mkdir(target);
    const isGitFolder = ["HEAD", "config", "objects"].every((name) => entries.some((it) => it.name === name));
    for (const entry of entries) {
      if (entry.name.endsWith(".lock") || (isGitFolder && BULK.includes(entry.name))) continue;
      await copy(tree, path.join(file, entry.name), entry);
    }
    if (!isGitFolder) return;
    const objects = path.join(target, "objects");
    for (const name of ["info", "pack"]) await fs.promises.mkdir(path.join(objects, name), { recursive: true });
    const borrowed = objectFolders(file).map((folder) => `${tree.original(folder)}\n`);
    for (const folder of contentFolders(file)) tree.original(folder);
    await fs.promises.writeFile(path.join(objects, "info", "alternates"), borrowed.join(""));
  } catch (error) {
    // The user's git may be at work. What it removes meanwhile is not needed.
    if (errorCode(error) !== "ENOENT" || fs.existsSync(file)) throw error;
  }
}
