// Sorts what a command wrote into changes for the proposal, output that stays in the sandbox, and what is neither.
// It walks only the command's upper tree, and not into ignored folders, so its cost follows what was changed.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { sameState, type PathChange, type PathState } from "../../workspace/path-state";
import { gitEffects, type GitEffect } from "./git";
import { IgnoreRules, type GitFacts } from "./ignored";
import type { Layer } from "./layer";
import { isElsewhere, type Zone } from "./layout";
import type { Stage } from "./stage";
import { foldersAbove, isFolder, isWhiteout, isWithin, look, namesIn, permissionsOf, readState } from "./trees";

export const MAX_FILE_BYTES = 16 * 2 ** 20;
export const MAX_CHANGED_FILES = 1000;
export const MAX_CHANGED_BYTES = 256 * 2 ** 20;

/** A write that is not ignored output, and yet is not among the changes. */
export interface LeftOut {
  file: string;
  /**
   * `large` is past `MAX_FILE_BYTES`. `many` is a folder with `count` changes, past the limits for one command.
   * `special` is a pipe, a socket, a file that we may not read or a name that is not UTF-8. `outside` is in no root.
   * `raced` was also changed on disk while the command ran, and `overtaken` in the proposal while a job did.
   */
  reason: "large" | "many" | "special" | "outside" | "raced" | "overtaken";
  count?: number;
  /** Whether later commands still see it. */
  kept: boolean;
}

export interface Outcome {
  changes: PathChange[];
  leftOut: LeftOut[];
  git: GitEffect[];
  /** It left a stash or another branch behind. Its files only make sense with that, so none of them are taken. */
  undone: boolean;
}

export interface Collected extends Outcome {
  output: { file: string; zone: Zone }[];
  /** Paths that stood only in earlier output, and that it deleted or turned into changes. */
  superseded: string[];
  /** Files that it wrote, and that are not among the changes. It may have built from what they held meanwhile. */
  touched: string[];
}

/** A change whose bytes have not been read yet. */
interface Found {
  file: string;
  zone: Zone;
  before: PathState | Stats | undefined;
  after: Stats | undefined;
  /** The outermost folder above it that the command made. */
  newFolder: string | undefined;
}

/** What is known of a path's folder. */
interface Place {
  zone: Zone;
  rules: IgnoreRules;
  ignored: boolean;
  existed: boolean;
  exists: boolean;
  newFolder?: string;
}

/** Where tools keep their own files in a home. */
const TOOL_FOLDER =
  /^(\.(?!config\/git\b)[^/]+\/|\.(cache|npm|local|config|cargo|m2|gradle)$|go(\/|$))|\/(site-packages|__pycache__)\b/;

const isState = (side: PathState | Stats): side is PathState => "kind" in side;
const sizeOf = (side: PathState | Stats | undefined): number =>
  !side || !isState(side) ? (side?.isFile() ? side.size : 0) : side.kind === "file" ? side.bytes.length : 0;

export class Collector {
  private found: Found[] = [];
  private leftOut: LeftOut[] = [];
  private output: Collected["output"] = [];
  private readonly superseded: string[] = [];
  private readonly rewritten: string[] = [];
  private readonly git = new Set<GitEffect>();
  private readonly layerFolders: Set<string>;

  constructor(
    private readonly stage: Stage,
    private readonly layer: Layer,
    private readonly startedAt: number,
  ) {
    this.layerFolders = new Set([...layer.keys()].flatMap(foldersAbove));
  }

  async collect(facts: GitFacts): Promise<Collected> {
    for (const zone of this.stage.layout.zones) {
      const { folder, kind } = zone;
      if (this.stage.pieceOf(folder)?.folder !== folder || this.written(folder).length === 0) continue;
      if (kind === "git") this.noteGit(folder);
      else if (isElsewhere(zone)) this.visitElsewhere(folder, zone);
      else {
        const rules = await IgnoreRules.at(folder, this.stage, facts);
        const place = { zone, rules, ignored: false, existed: true, exists: true };
        for (const name of this.written(folder)) await this.visit(path.join(folder, name), place);
      }
    }
    const undone = this.git.has("stash") || this.git.has("switch");
    if (undone) this.undo();
    else this.holdToLimits();
    const changes = this.found.flatMap((found) => this.load(found));
    const changed = new Set(changes.map(({ file }) => file));
    const touched = this.rewritten.filter((file) => !changed.has(file)).slice(0, MAX_CHANGED_FILES);
    const { leftOut, output, superseded } = this;
    return { changes, leftOut, git: [...this.git], undone, output, superseded, touched };
  }

  /** The names in a folder of the upper tree, without the zones within it. */
  private written(folder: string): string[] {
    const isZone = (name: string): boolean =>
      this.stage.layout.zones.some((zone) => zone.folder === `${folder}/${name}`);
    return this.stage.writtenIn(folder).filter((name) => !isZone(name));
  }

  private noteGit(folder: string): void {
    for (const effect of gitEffects(this.stage, folder)) this.git.add(effect);
  }

  private visitElsewhere(folder: string, zone: Zone): void {
    for (const name of this.written(folder)) {
      const file = path.join(folder, name);
      const isMerged = isFolder(this.stage.upper + file) && isFolder(file);
      if (name === ".git" && isMerged) this.noteGit(file);
      else if (isMerged && !this.stage.wasReplaced(file)) this.visitElsewhere(file, zone);
      else {
        this.output.push({ file, zone });
        const inHome = path.relative(zone.folder, file) + (isFolder(this.stage.upper + file) ? "/" : "");
        if (zone.kind === "home" && !TOOL_FOLDER.test(inHome))
          this.leftOut.push({ file, reason: "outside", kept: true });
      }
    }
  }

  private async visit(file: string, place: Place): Promise<void> {
    const { stage } = this;
    const { zone, rules } = place;
    if (path.basename(file) === ".git") return this.noteGit(file);
    const entry = place.exists ? look(stage.upper + file) : undefined;
    const after = entry && !isWhiteout(entry) ? entry : undefined;
    const old = place.existed ? look(stage.view("before", file)) : undefined;
    const ignored = place.ignored || rules.matches(file, (after ?? old)?.isDirectory() ?? false);
    if (!entry && !old) return void (ignored || this.leftOut.push({ file, reason: "special", kept: false }));
    if (ignored && !this.layer.has(file) && !this.layerFolders.has(file) && !(await rules.isTracked(file))) {
      return void this.output.push({ file, zone });
    }

    const before = this.layer.has(file) ? this.layer.get(file) : old && look(file);
    const [existed, exists] = [old?.isDirectory() ?? false, after?.isDirectory() ?? false];
    const names = new Set(exists ? this.written(file) : []);
    if (existed && (!exists || stage.wasReplaced(file)))
      for (const name of namesIn(stage.view("before", file))) names.add(name);
    if (names.size > 0) {
      const newFolder = place.newFolder ?? (before || this.layerFolders.has(file) ? undefined : file);
      const inner = { zone, rules: rules.enter(file), ignored, existed, exists, newFolder };
      for (const name of [...names].sort()) await this.visit(path.join(file, name), inner);
    }
    if (old && !before && !exists) this.superseded.push(file);
    if (old?.isFile() && old.size <= MAX_FILE_BYTES && after?.mtimeMs !== old.mtimeMs) this.rewritten.push(file);
    // A new folder goes without saying, unless it is empty.
    const isImplied = exists && !before && !this.layer.has(file);
    if (isImplied && (ignored || namesIn(stage.view("after", file)).length > 0)) return;
    this.consider({ file, zone, before, after, newFolder: place.newFolder });
  }

  private consider(found: Found): void {
    const { file, zone, before, after } = found;
    const leaveOut = (reason: LeftOut["reason"], kept = false): void => {
      this.leftOut.push({ file, reason, kept });
      if (kept) this.output.push({ file, zone });
    };
    const onDisk = before && !isState(before) ? before : undefined;
    const isPlain = (stats: Stats): boolean => stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
    if ([onDisk, after].some((stats) => stats && !isPlain(stats))) return leaveOut("special");
    if (this.isUnchanged(found)) return;
    if (zone.kind === "repository") return leaveOut("outside");
    if (Math.max(sizeOf(before), sizeOf(after)) > MAX_FILE_BYTES) return leaveOut("large", !before);
    // What the command saw of it is gone, and the change would take the user's back.
    const changedAt = onDisk?.isDirectory() ? onDisk.birthtimeMs : onDisk?.ctimeMs;
    if (changedAt && changedAt > this.startedAt) return leaveOut("raced");
    this.found.push(found);
  }

  private isUnchanged({ file, before, after }: Found): boolean {
    if (!before || !after) return !before && !after;
    if (sizeOf(before) !== sizeOf(after) || sizeOf(after) > MAX_CHANGED_BYTES) return false;
    try {
      const old = isState(before) ? before : readState(file, before);
      const plain = old?.kind === "file" ? { ...old, mode: permissionsOf(old) } : old;
      return sameState(plain, this.readAfter(file, after));
    } catch {
      return false;
    }
  }

  private readAfter(file: string, stats: Stats): PathState | undefined {
    if (stats.isFile() && !(stats.mode & 0o400)) fs.chmodSync(this.stage.upper + file, 0o400);
    return readState(this.stage.upper + file, stats);
  }

  private load({ file, before, after }: Found): PathChange[] {
    try {
      const old = before && (isState(before) ? before : readState(file, before));
      return [{ file, before: old, after: after && this.readAfter(file, after) }];
    } catch {
      this.leftOut.push({ file, reason: "special", kept: false });
      return [];
    }
  }

  /** The fullest new folders become output until the rest fits. If it does not, none is taken: half a change is worse. */
  private holdToLimits(): void {
    const bytesOf = (found: readonly Found[]): number =>
      found.reduce((sum, each) => sum + sizeOf(each.before) + sizeOf(each.after), 0);
    const load = (found: readonly Found[]): number =>
      Math.max(found.length / MAX_CHANGED_FILES, bytesOf(found) / MAX_CHANGED_BYTES);
    if (load(this.found) <= 1) return;
    const grouped = (key: (found: Found) => string | undefined): [string, Found[]][] => {
      const groups = new Map<string, Found[]>();
      for (const found of this.found) {
        const name = key(found);
        if (name && !groups.get(name)?.push(found)) groups.set(name, [found]);
      }
      return [...groups];
    };
    // To leave out where files were moved to would propose only their deletion.
    const deleted = new Set(this.found.filter(({ after }) => !after).map(({ file }) => path.basename(file)));
    const wasMovedInto = (inside: readonly Found[]): boolean =>
      inside.some(({ file }) => deleted.has(path.basename(file)));
    const spare = grouped(({ newFolder }) => newFolder).filter(([, inside]) => !wasMovedInto(inside));
    const isSpare = new Set(spare.flatMap(([, inside]) => inside));
    if (load(this.found.filter((found) => !isSpare.has(found))) > 1) {
      const roots = grouped(({ zone }) => zone.folder);
      this.undo();
      for (const [file, { length }] of roots) this.leftOut.push({ file, reason: "many", count: length, kept: false });
      return;
    }
    for (const [file, inside] of spare.sort(([, a], [, b]) => load(b) - load(a))) {
      if (load(this.found) <= 1) return;
      this.found = this.found.filter(({ newFolder }) => newFolder !== file);
      this.output = this.output.filter((each) => !isWithin(file, each.file));
      this.output.push(...inside.slice(0, 1).map(({ zone }) => ({ file, zone })));
      this.leftOut.push({ file, reason: "many", count: inside.length, kept: true });
    }
  }

  /** The project's output goes too, since it may have been built from the changes. */
  private undo(): void {
    this.found = [];
    this.superseded.length = 0;
    this.output = this.output.filter(({ zone }) => isElsewhere(zone));
    this.leftOut = this.leftOut.filter(({ file }) => this.output.some((each) => each.file === file));
  }
}
