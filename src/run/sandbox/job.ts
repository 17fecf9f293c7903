// The layers under a mounted overlay must not change. So later edits reach a running job the way its own writes do,
// through its overlay, which also wakes its file watchers.
import fs from "node:fs";
import path from "node:path";
import { sameState, type PathState } from "../../workspace/path-state";
import { stateOnDisk, type Layer } from "./layer";
import type { Stage } from "./stage";
import { entryIn, isFolder, isWhiteout, look, PERMISSIONS, permissionsOf, writeState } from "./trees";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants;

/** The job can put a link in any folder's place at any time, so each step is taken from an open folder. */
function atEntry(top: string, names: readonly string[], create: boolean, work: (entry: string) => void): void {
  let handle = fs.openSync(top, O_DIRECTORY);
  const entry = (name: string | undefined): string => `/proc/self/fd/${handle}/${name}`;
  try {
    for (const name of names.slice(0, -1)) {
      if (!create && !isFolder(entry(name))) return;
      if (!look(entry(name))) fs.mkdirSync(entry(name));
      const inner = fs.openSync(entry(name), O_DIRECTORY | O_NOFOLLOW);
      fs.closeSync(handle);
      handle = inner;
    }
    work(entry(names.at(-1)));
  } finally {
    fs.closeSync(handle);
  }
}

/** Whether the job's own copy of a path, if it has one, is still what it was given. */
function isAsGiven(upper: string, file: string, given: PathState | undefined): boolean {
  const stats = entryIn(upper, file);
  if (!stats) return true;
  if (isWhiteout(stats)) return !given;
  if (stats.isDirectory()) return !given || given.kind === "folder";
  if (given?.kind === "link") return stats.isSymbolicLink() && fs.readlinkSync(upper + file) === given.target;
  if (given?.kind !== "file" || !stats.isFile() || stats.size !== given.bytes.length) return false;
  const handle = fs.openSync(upper + file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    return (stats.mode & PERMISSIONS) === permissionsOf(given) && fs.readFileSync(handle).equals(given.bytes);
  } finally {
    fs.closeSync(handle);
  }
}

/** Shows `layer` to a running job, and records in `given` what it then sees. A path that it changed itself stays. */
export function showToJob(stage: Stage, given: Map<string, PathState | undefined>, layer: Layer): void {
  const wanted = [...new Set([...given.keys(), ...layer.keys()])]
    .sort()
    .map((file) => ({ file, state: layer.has(file) ? layer.get(file) : stateOnDisk(file) }))
    .filter(({ file, state }) => !given.has(file) || !sameState(given.get(file), state));
  const deletions = wanted.filter(({ state }) => !state).reverse();
  for (const { file, state } of [...deletions, ...wanted.filter(({ state }) => state)]) {
    const piece = stage.pieceOf(file);
    if (!piece?.zone || piece.folder === file) continue;
    try {
      if (!isAsGiven(stage.upper, file, given.has(file) ? given.get(file) : stateOnDisk(file))) continue;
      const names = path.relative(piece.folder, file).split("/");
      const top = stage.view("after", piece.folder);
      atEntry(top, names, state !== undefined, (entry) => {
        const old = look(entry);
        if (old?.isDirectory() && state?.kind === "folder") return;
        if (old?.isDirectory()) fs.rmdirSync(entry);
        else if (old) fs.unlinkSync(entry);
        if (state) writeState(entry, state);
      });
      given.set(file, state);
      if (state) continue;
      // Folders that only the edit implied go with it. One that holds anything else refuses.
      for (let depth = names.length - 1; depth > 0; depth--) {
        const folder = path.join(piece.folder, ...names.slice(0, depth));
        if (isFolder(folder) || layer.get(folder)) break;
        atEntry(top, names.slice(0, depth), false, (entry) => fs.rmdirSync(entry));
      }
    } catch {
      // The job has put something else there. It goes on seeing that.
    }
  }
}
