// A folder moves as its files do, one by one. Its dependencies are too many for that, and are nobody's work, so they
// follow with one rename each once the batch is written. The same takes them back after an undo.
import fs from "node:fs/promises";
import path from "node:path";
import { isDependencyName } from "../workspace/ignore";
import { lstatIfPresent } from "../workspace/path-state";
import { FOLDER, type Content } from "./content";

interface Write {
  current: Content | undefined;
  next: Content | undefined;
  movedFrom?: string;
}

/** For each folder that a batch makes, the one that it comes from, where only dependencies would stay in that. */
export async function movedFolders(writes: ReadonlyMap<string, Write>): Promise<Map<string, string>> {
  const isMade = (folder: string): boolean =>
    writes.get(folder)?.next?.encoding === FOLDER && !writes.get(folder)?.current;
  const targets = new Map<string, string>();
  for (const [file, { movedFrom }] of writes) {
    for (let [from, to] = [movedFrom ?? "", file]; from && path.basename(from) === path.basename(to);) {
      [from, to] = [path.dirname(from), path.dirname(to)];
      if (!isMade(to)) break;
      targets.set(from, to);
    }
  }
  const filled = new Set([...writes].flatMap(([file, { next }]) => (next ? path.dirname(file) : [])));
  const emptied = new Set<string>();
  const moved = new Map<string, string>();
  for (const [from, to] of [...targets].sort(([a], [b]) => b.length - a.length)) {
    const isThere = (await lstatIfPresent(from))?.isDirectory();
    const entries = isThere ? await fs.readdir(from, { withFileTypes: true }) : [];
    const staying = entries.filter(({ name }) => {
      const write = writes.get(path.join(from, name));
      return !write || write.next || moved.has(path.join(to, name));
    });
    const follows = (name: string): boolean => isDependencyName(name) || moved.has(path.join(to, name));
    const left = staying.filter(({ name }) => follows(name) || !emptied.has(path.join(from, name)));
    if (filled.has(from) || !left.every((it) => it.isDirectory() && follows(it.name))) continue;
    if (left.length > 0) moved.set(to, from);
    else emptied.add(from);
  }
  return moved;
}

/** What cannot be renamed stays, and can be installed again. */
export async function carryDependencies(from: string, to: string): Promise<void> {
  for (const name of await fs.readdir(from).catch(() => [])) {
    const [source, target] = [path.join(from, name), path.join(to, name)];
    await (isDependencyName(name) ? fs.rename(source, target) : fs.rmdir(source)).catch(() => {});
  }
  await fs.rmdir(from).catch(() => {});
}
