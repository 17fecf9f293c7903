// Small file operations for trees and walls. Commands decide what a tree holds, so none follows a link. They are
// synchronous, because a command's overhead is thousands of tiny ones.
import { execFile } from "node:child_process";
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { onDriveOf } from "../workspace/real-path";
import { noteLook, noteRead } from "../workspace/file-memo";

/** Trees spell every path with forward slashes, also on Windows. */
export function slashed(file: string): string {
  return path.sep === "/" ? file : file.replaceAll("\\", "/");
}

/** Where a folder that mirrors absolute paths has this one. A drive is a folder there, and so is the network. */
export function mirrored(mirror: string, file: string): string {
  return (
    mirror +
    (path.sep === "/"
      ? file
      : slashed(file)
          .replace(/^\/(?=\/)/, "/UNC")
          .replace(/^(\w):/, "/$1"))
  );
}

/** For normalised absolute paths. A folder is within itself. */
export function isWithin(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** The folders above a path, outermost first, without "/". */
export function foldersAbove(file: string): string[] {
  const parent = path.dirname(file);
  return parent === path.dirname(parent) ? [] : [...foldersAbove(parent), parent];
}

/** What cannot be looked at counts as absent. */
export function look(file: string): Stats | undefined {
  noteLook(file);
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
  noteRead(folder);
  try {
    return fs.readdirSync(folder);
  } catch {
    return [];
  }
}

/** Empty for anything but a small, readable, plain file. */
export function textOf(file: string): string {
  noteRead(file);
  const stats = look(file);
  try {
    return stats?.isFile() && stats.size < 2 ** 24 ? fs.readFileSync(file, "utf8") : "";
  } catch {
    return "";
  }
}

export function realPathIfPresent(file: string): string | undefined {
  noteLook(file);
  try {
    return fs.existsSync(file) ? onDriveOf(file, fs.realpathSync.native(file)) : undefined;
  } catch {
    return undefined;
  }
}

/** Makes `folder` in `mirror`, which mirrors absolute paths. An overlay shows its top folder's mode, so that is kept. */
export function makeFolderIn(mirror: string, folder: string): string {
  for (const each of [...foldersAbove(folder), folder]) {
    const stats = look(mirror + each);
    if (stats?.isDirectory()) continue;
    if (stats) fs.unlinkSync(mirror + each);
    fs.mkdirSync(mirror + each);
    const real = look(each);
    if (real?.isDirectory()) fs.chmodSync(mirror + each, real.mode | 0o700);
  }
  return mirror + folder;
}

/** In a process of its own, whatever the size. A command can take our permissions from a folder, as Go does. */
export function removeFolder(folder: string): Promise<void> {
  if (process.platform === "win32")
    return fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  const script = 'rm -rf -- "$0" || { chmod -R u+rwx -- "$0"; rm -rf -- "$0"; }';
  return new Promise((resolve) => execFile("/bin/sh", ["-c", script, folder], () => resolve()));
}
