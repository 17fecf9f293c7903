// What commands wrote in a tree that is no change: ignored files, dependencies, caches, and what was left out.
import fs from "node:fs";
import type { Reach, TreeFile } from "../../file-tools/tree-view";
import { pace } from "../../support/pace";
import { sameStamp } from "../../workspace/stamp";
import { isCachePath } from "../cache-folders";
import { isFolder, isWithin, look, namesIn } from "../files";
import type { Layer, UnproposedFile } from "../runner";
import { describeLeftOut } from "./collect";
import { forEachEntry, forEachNotPlain, isFolderStamp, type Entry, type Manifest } from "./manifest";
import type { Surface } from "./surface";

/** Apart from dependencies and caches. */
export function ignoredIn(manifest: Manifest | undefined, roots: readonly string[], layer: Layer): UnproposedFile[] {
  const files: UnproposedFile[] = [];
  forEachNotPlain(manifest?.roots, (file, entry) => {
    if (entry.leftOut?.reason !== "ignored" || isFolderStamp(entry.tree ?? entry.user) || layer.has(file)) return;
    // The user has written it since, and the next step drops the tree's.
    if (!sameStamp(look(file), entry.user)) return;
    const isOrdinary = !entry.tree || (entry.tree.mode & fs.constants.S_IFREG) !== 0;
    const root = roots.find((it) => isWithin(it, file));
    if (root && isOrdinary && !isCachePath(file.slice(root.length + 1))) files.push(describeLeftOut(file, entry));
  });
  return files.sort((a, b) => (a.file < b.file ? -1 : 1));
}

/** The files at or under `tops` that are not as the user has them, and the folders that the user lacks and that it does not enter. */
export async function heldIn(
  { surface, manifest }: { surface: Surface; manifest: Manifest },
  tops: readonly string[],
  { depth = Infinity, includeDeps }: Reach,
): Promise<(TreeFile & { size: number })[]> {
  const entries = new Map<string, Entry>();
  forEachEntry(manifest.roots, (file, entry) => void entries.set(file, entry));
  const found: (TreeFile & { size: number })[] = [];
  const waiting = tops.map((file) => ({ file, level: 0 }));
  for (const { file, level } of waiting) {
    await pace();
    const entry = entries.get(file);
    const isFollowed = entry && !entry.leftOut && !entry.children && !entry.bulk;
    const held = isFollowed || file.endsWith("/.git") ? undefined : surface.held(file);
    const user = held && look(file);
    if (held?.isFile() && !surface.isAsCopied(held, user))
      found.push({ file, operation: user ? "edit" : "create", size: held.size });
    if (!held?.isDirectory()) continue;
    const names = level < depth && (includeDeps || level === 0 || !entry?.bulk) ? surface.heldNames(file) : [];
    for (const name of names) waiting.push({ file: `${file}/${name}`, level: level + 1 });
    if (names.length === 0 && !isFolder(file)) found.push({ file, operation: "folder", size: 0 });
  }
  return found;
}

/** The user's files at or under `top` that commands have deleted among dependencies and caches, of which no list is kept. */
export async function deletedIn(
  { surface, manifest }: { surface: Surface; manifest: Manifest },
  top: string,
  { depth = Infinity, includeDeps }: Reach,
): Promise<TreeFile[]> {
  const waiting: { file: string; level: number }[] = [];
  forEachNotPlain(manifest.roots, (file, { bulk }) => {
    if (bulk?.kind !== "cache") return;
    if (isWithin(file, top)) waiting.push({ file: top, level: 0 });
    else if (includeDeps && isWithin(top, file)) waiting.push({ file, level: 0 });
  });
  const found: TreeFile[] = [];
  for (const { file, level } of waiting) {
    await pace();
    const [user, isGone] = [look(file), !look(surface.view(file))];
    if (user && isGone && !user.isDirectory()) found.push({ file, operation: "delete" });
    if (user?.isDirectory() && (isGone || (level < depth && surface.held(file))))
      for (const name of namesIn(file)) waiting.push({ file: `${file}/${name}`, level: level + 1 });
  }
  return found;
}
