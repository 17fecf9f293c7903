// Keeps the pending edits on disk as a tree that an overlay can show, with the times that build tools need: whatever
// differs from what was last built is newer than it.
import fs from "node:fs";
import path from "node:path";
import { sameState, type PathState } from "../../workspace/path-state";
import type { Collected } from "./collect";
import type { Store } from "./store";
import { entryIn, foldersAbove, isFolder, isWithin, look, makeFolderIn, readState, stampOf, writeState } from "./trees";

/** What stands at each absolute path in place of what the disk has. Undefined is a deletion. */
export type Layer = ReadonlyMap<string, PathState | undefined>;

const BUILD_FOLDERS = ["build", "dist", "out", "target", "obj", "bin"];

/** Undefined also for what cannot be read. */
export function stateOnDisk(file: string): PathState | undefined {
  try {
    return readState(file);
  } catch {
    return undefined;
  }
}

function sameContent(a: PathState | undefined, b: PathState | undefined): boolean {
  return a?.kind === "file" && b?.kind === "file" ? a.bytes.equals(b.bytes) : sameState(a, b);
}

export interface Withdrawal {
  file: string;
  /** The number of the first command that saw the edit. */
  since: number;
}

export class LayerTree {
  private tree: string;
  private written: Layer = new Map();
  private readonly users = new Map<string, number>();
  /** The edits that commands have seen or made. */
  private readonly seen = new Map<string, { state: PathState | undefined; since: number }>();
  /** Disk files that commands have seen with other bytes. They get a new time for as long as the disk's stamp holds. */
  private readonly restored = new Map<string, { state: PathState; stamp: string }>();
  /** Files that nothing has been built from yet. */
  private readonly unbuilt = new Set<string>();
  private surroundings = new Map<string, string>();

  constructor(
    private readonly store: Store,
    private readonly roots: readonly string[],
  ) {
    this.tree = store.newFolder("layer");
  }

  /** Notes the layer of command number `serial`, and gives the edits that have left it without reaching the disk. */
  withdrawn(layer: Layer, serial: number): Withdrawal[] {
    const withdrawals: Withdrawal[] = [];
    for (const [file, { state, since }] of this.seen) {
      if (layer.has(file)) continue;
      this.seen.delete(file);
      if (sameContent(state, stateOnDisk(file))) continue;
      withdrawals.push({ file, since });
      this.restore(file);
    }
    for (const [file, state] of layer) withdrawals.push(...this.see(file, state, serial));
    return withdrawals;
  }

  /** Takes in what command number `serial` did. Its own changes can be withdrawn before any other command sees them. */
  note({ changes, touched, output }: Collected, serial: number, built: boolean): Withdrawal[] {
    if (built) this.unbuilt.clear();
    for (const file of this.restored.keys()) {
      if (output.some((kept) => isWithin(kept.file, file))) this.restored.delete(file);
    }
    for (const file of touched) {
      this.unbuilt.add(file);
      this.restore(file);
    }
    return changes.flatMap(({ file, after }) => this.see(file, after, serial));
  }

  /** All that the tree holds. */
  get entries(): Layer {
    return this.written;
  }

  /** Brings the tree up to date, writing only what differs, and gives those paths. */
  write(layer: Layer): string[] {
    const wanted = this.wanted(layer);
    const differs = (file: string): boolean =>
      wanted.has(file) !== this.written.has(file) || !sameState(wanted.get(file), this.written.get(file));
    const stale = [...new Set([...this.written.keys(), ...wanted.keys()])].filter(differs).sort();
    if (stale.length === 0) return [];
    const previous = this.tree;
    const keepsShape = stale.every(
      (file) => wanted.get(file)?.kind === "file" && this.written.get(file)?.kind !== "folder",
    );
    const inPlace = keepsShape && !this.users.has(previous);
    const tree = inPlace ? previous : this.store.newFolder("layer");
    for (const file of inPlace ? stale : [...wanted.keys()].sort()) {
      const state = wanted.get(file);
      const isUnchanged = state?.kind === "file" && !differs(file) && entryIn(previous, file)?.isFile();
      makeFolderIn(tree, path.dirname(file));
      this.store.discard(tree + file);
      if (!state) fs.linkSync(this.store.whiteout, tree + file);
      else if (state.kind === "folder") makeFolderIn(tree, file);
      else if (isUnchanged) fs.linkSync(previous + file, tree + file);
      else writeState(tree + file, state);
    }
    this.tree = tree;
    this.written = wanted;
    if (!inPlace && !this.users.has(previous)) this.store.removeLater(previous);
    for (const file of stale) this.unbuilt.add(file);
    return stale;
  }

  /**
   * Output that the user builds for real lacks the edits, so they have to be newer than it. They get the present time
   * until something is built from them, and again on any sign of a real build.
   */
  freshen(outputWasDropped: boolean): void {
    const files = [...this.written].filter(([, state]) => state?.kind === "file").map(([file]) => file);
    const folders = new Set(files.flatMap(foldersAbove));
    const inRoots = [...folders].filter((folder) => this.roots.some((root) => isWithin(root, folder)));
    const watched = inRoots.flatMap((folder) => [folder, ...BUILD_FOLDERS.map((name) => path.join(folder, name))]);
    const previous = this.surroundings;
    this.surroundings = new Map(watched.map((folder) => [folder, stampOf(look(folder))]));
    const moved = [...this.surroundings].some(([folder, stamp]) => (previous.get(folder) ?? stamp) !== stamp);
    if (moved || outputWasDropped) for (const file of files) this.unbuilt.add(file);
    const now = (Date.now() + 1) / 1000;
    for (const file of files) {
      if (this.unbuilt.has(file) && entryIn(this.tree, file)) fs.lutimesSync(this.tree + file, now, now);
    }
  }

  /** The tree, which then stays as it is until it is released. */
  acquire(): string {
    this.users.set(this.tree, (this.users.get(this.tree) ?? 0) + 1);
    return this.tree;
  }

  release(tree: string): void {
    const users = (this.users.get(tree) ?? 1) - 1;
    if (users > 0) return void this.users.set(tree, users);
    this.users.delete(tree);
    if (tree !== this.tree) this.store.removeLater(tree);
  }

  /** An ignore rule that goes counts as withdrawn, or the output under it would be seen and never reviewed. */
  private see(file: string, state: PathState | undefined, serial: number): Withdrawal[] {
    const known = this.seen.get(file);
    this.seen.set(file, { state, since: known?.since ?? serial });
    if (path.basename(file) !== ".gitignore") return [];
    const rulesOf = (each: PathState | undefined): string[] =>
      each?.kind === "file" ? (each.bytes.toString().match(/^[^#\s].*/gm) ?? []) : [];
    const [before, after] = [rulesOf(known ? known.state : stateOnDisk(file)), rulesOf(state)];
    const ignoresLess =
      before.some((rule) => !after.includes(rule)) ||
      after.some((rule) => rule.startsWith("!") && !before.includes(rule));
    return ignoresLess ? [{ file, since: 0 }] : [];
  }

  private restore(file: string): void {
    const stamp = stampOf(look(file));
    const state = stateOnDisk(file);
    if (state?.kind === "file") this.restored.set(file, { state, stamp });
  }

  private wanted(layer: Layer): Layer {
    const liesInNoFolder = (file: string): boolean =>
      foldersAbove(file).some((folder) => layer.has(folder) && layer.get(folder)?.kind !== "folder");
    const wanted = new Map<string, PathState | undefined>();
    for (const [file, { state, stamp }] of this.restored) {
      if (layer.has(file) || stampOf(look(file)) !== stamp) this.restored.delete(file);
      else if (!liesInNoFolder(file)) wanted.set(file, state);
    }
    const filled = new Set([...layer].flatMap(([file, state]) => (state ? foldersAbove(file) : [])));
    const isGone = (folder: string): boolean =>
      layer.has(folder) && layer.get(folder)?.kind !== "folder" && !filled.has(folder);
    for (const [file, state] of layer) {
      if (state) wanted.set(file, state);
      // A deletion of nothing would be listed as an entry that cannot be opened.
      else if (!filled.has(file) && look(file) && isFolder(path.dirname(file)) && !foldersAbove(file).some(isGone)) {
        wanted.set(file, undefined);
      }
    }
    return wanted;
  }
}
