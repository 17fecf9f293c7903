// Finds what commands have written in a tree since it was last looked at, and sorts it into changes, ignored files and
// what is neither. It reads only what the tree holds, and no dependencies, so its cost follows the owned part.
import type { Stats } from "node:fs";
import path from "node:path";
import { sameState, type PathChange, type PathState } from "../../workspace/path-state";
import { sameStamp, stampOf } from "../../workspace/stamp";
import { isWithin, look, pace } from "../files";
import { CHANGE_LIMITS, type LeftOut, type UnproposedFile } from "../runner";
import type { PathKinds } from "./kinds";
import { borrowedFrom, isFolderStamp, signatureOf, type Entry, type Manifest } from "./manifest";
import { stateAt, type Surface } from "./surface";

/** A file system's clock moves in ticks, so a file that was just written can be written again under the same stamp. */
const TICK_MS = 20;

export interface Collected {
  changes: PathChange[];
  leftOut: LeftOut[];
  ignored: UnproposedFile[];
  /** The folders in which a `.git` has appeared. */
  repositories: string[];
  /** None of its changes can be taken, and they are still in the tree. */
  isRefused: boolean;
}

/** What is known of the folder that holds a path. */
interface Place {
  /** By the ignore files of the tree, and by the user's. */
  kinds: [PathKinds, PathKinds];
  exists: boolean;
  isChanged: boolean;
  /** The user has a folder here, and no link on the way to it. */
  isReal: boolean;
  /** It was borrowed, and the user has changed it meanwhile, so what it held is not known. */
  isUnknown: boolean;
  /** The outermost folder above that the command made. */
  newFolder?: [string, Entry];
}

/** A change whose bytes have not been read yet. */
interface Found {
  file: string;
  entry: Entry;
  before(): PathState | undefined;
  bytes: number;
  newFolder?: [string, Entry];
}

export function describeLeftOut(file: string, { shown, tree, user }: Entry): UnproposedFile {
  const operation = !shown ? "delete" : user && !isFolderStamp(user) ? "edit" : "create";
  return { file, operation, size: tree?.size ?? 0 };
}

export class Collector {
  private found: Found[] = [];
  private readonly result: Collected = { changes: [], leftOut: [], ignored: [], repositories: [], isRefused: false };

  /** With `judgeAgain`, what was ignored is looked at anew, since the rules have changed. */
  constructor(
    private readonly surface: Surface,
    private readonly manifest: Manifest,
    private readonly kindsOf: (root: string) => Place["kinds"],
    private readonly judgeAgain: boolean,
  ) {}

  async collect(): Promise<Collected> {
    const startedAt = Date.now();
    for (const [root, entry] of this.manifest.roots) {
      const place = { kinds: this.kindsOf(root), exists: true, isChanged: true, isReal: true, isUnknown: false };
      await this.visitChildren(root, entry, place);
    }
    this.manifest.collectedAt = startedAt;
    this.holdToLimits();
    for (const { file, entry, before } of this.found) {
      await pace();
      try {
        if (this.result.isRefused) break;
        const change = { file, before: before(), after: entry.shown ? await this.surface.read(file) : undefined };
        entry.state = change.after;
        this.result.changes.push(change);
      } catch {
        this.refuse(file, "special");
      }
    }
    return this.result.isRefused ? { ...this.result, changes: [] } : this.result;
  }

  private async visitChildren(folder: string, entry: Entry, place: Place): Promise<void> {
    const children = (entry.children ??= new Map<string, Entry>());
    const written = place.isChanged && place.exists && !entry.bulk ? this.surface.heldNames(folder) : [];
    const names = written.length > 0 ? [...new Set([...children.keys(), ...written])].sort() : children.keys();
    await pace();
    for (const name of names) {
      const child = children.get(name) ?? { shown: false };
      if (!child.tree && !place.isChanged) continue;
      const file = `${folder}/${name}`;
      const held = place.exists ? this.surface.held(file) : undefined;
      if (held && !held.isDirectory() && this.isAsRecorded(held, child) && !(this.judgeAgain && child.leftOut))
        continue;
      await pace();
      if (held || child.shown) children.set(name, child);
      else if (name.includes("\ufffd")) this.result.leftOut.push({ file, reason: "special", kept: true });
      if (held || (child.shown && !(place.exists && !child.tree && look(this.surface.view(file))))) {
        await this.visit(file, child, held, place);
      }
    }
  }

  private isAsRecorded(held: Stats, { tree }: Entry): boolean {
    return sameStamp(held, tree) && held.mtimeMs < this.manifest.collectedAt - TICK_MS;
  }

  /** `held` is missing where the path was deleted. */
  private async visit(file: string, entry: Entry, held: Stats | undefined, place: Place): Promise<void> {
    if (held?.isDirectory() && this.isAsRecorded(held, entry) && !this.judgeAgain) {
      const isReal = place.isReal && isFolderStamp(entry.user);
      return this.visitChildren(file, entry, { ...place, isReal, isChanged: !!entry.bulk, isUnknown: false });
    }
    const user = place.isReal ? look(file) : undefined;
    const old = { ...entry };
    const wasBorrowed = old.shown && !old.tree;
    const changedAt = user?.isDirectory() ? user.birthtimeMs : user?.ctimeMs;
    const isRaced = wasBorrowed
      ? !user || (changedAt ?? 0) > this.manifest.syncedAt
      : (place.isUnknown && !user) || (user?.isDirectory() ? !isFolderStamp(old.user) : !sameStamp(user, old.user));
    Object.assign(entry, { shown: held !== undefined, tree: held && stampOf(held) });
    if (wasBorrowed && !isRaced && user) entry.user = stampOf(user);
    if (path.basename(file) === ".git") {
      if (held && !old.shown) this.result.repositories.push(path.dirname(file));
      entry.bulk ??= { kind: "git", user: "", isWhole: !wasBorrowed || !held?.isDirectory() };
      return;
    }

    const wasFolder = wasBorrowed ? user?.isDirectory() : isFolderStamp(old.tree);
    const isFolder = held?.isDirectory() ?? wasFolder ?? false;
    const [kinds, usersKinds] = place.kinds;
    // A deleted folder takes its ignore files with it.
    const unit = kinds.unitOf(file, isFolder) ?? (held ? undefined : usersKinds.unitOf(file, isFolder));
    if (held?.isDirectory() || wasFolder) {
      const isCache = isFolder && (held ? kinds : usersKinds).isCache(file, true);
      if (isCache && !entry.bulk) entry.bulk = { kind: "cache", user: signatureOf(file), isWhole: !user };
      else if (held && !isCache && old.bulk?.kind === "cache")
        Object.assign(entry, { bulk: undefined, children: undefined });
      const isListed = entry.children !== undefined || entry.bulk !== undefined;
      if (!isListed && user?.isDirectory() && old.shown) entry.children = borrowedFrom(file);
      if (held?.isDirectory() && (held.mode & 0o500) !== 0o500) await this.surface.unlock(file);
      await this.visitChildren(file, entry, {
        ...{ kinds: place.kinds, exists: held?.isDirectory() ?? false, isChanged: true },
        isReal: user?.isDirectory() ?? false,
        isUnknown: wasBorrowed ? !user || user.ctimeMs > this.manifest.syncedAt : place.isUnknown,
        newFolder: place.newFolder ?? (old.shown || user ? undefined : [file, entry]),
      });
      if (!isFolder) entry.bulk = undefined;
      if (entry.bulk && !old.edited) return;
    }

    const before = (): PathState | undefined => (old.edited ? old.state : user && stateAt(file));
    const oldSize = old.edited ? (old.state?.kind === "file" ? old.state.bytes.length : 0) : sizeOf(user);
    const size = Math.max(oldSize, sizeOf(held));
    const isWritten = !held || !sameStamp(held, old.tree);
    if (held?.isDirectory()) {
      entry.leftOut = unit ? { reason: "ignored", unit } : undefined;
      const existed = old.edited ? old.state !== undefined : user !== undefined;
      if (old.edited ? wasFolder : user?.isDirectory() || (wasFolder && old.user)) return;
      // A new folder goes without saying, unless it is empty.
      if (!old.edited && (unit || (!existed && [...(entry.children?.values() ?? [])].some((it) => it.shown)))) return;
    } else if (oldSize === sizeOf(held) && (await this.isAlike(file, held, user, before, size))) {
      entry.leftOut = undefined;
      return;
    }

    const isSpecial = [held, old.edited ? undefined : user].some((it) => it && !isPlain(it));
    const reason = unit ? "ignored" : isSpecial ? "special" : size > CHANGE_LIMITS.fileBytes ? "large" : undefined;
    if (reason && !old.edited) {
      entry.leftOut = { reason, unit: unit ?? file };
      if (!isWritten || held?.isSocket() || isFolder) return;
      if (reason !== "ignored") this.result.leftOut.push({ file, reason, kept: true });
      else if (!isSpecial && !kinds.isCache(file, false)) this.result.ignored.push(describeLeftOut(file, entry));
      return;
    }
    if (isRaced && !isWritten && !old.edited) return;
    Object.assign(entry, { edited: true, state: undefined, leftOut: undefined });
    if (isSpecial || size > CHANGE_LIMITS.fileBytes) this.refuse(file, isSpecial ? "special" : "large");
    // The change would take the user's back. Where they only saved over a pending edit, the proposal can merge.
    else if (isRaced && !(old.edited && user)) this.refuse(file, "raced");
    else this.found.push({ file, entry, before, bytes: oldSize + sizeOf(held), newFolder: place.newFolder });
  }

  private async isAlike(
    file: string,
    held: Stats | undefined,
    user: Stats | undefined,
    before: Found["before"],
    size: number,
  ): Promise<boolean> {
    if (held && !isPlain(held)) return false;
    if (size > CHANGE_LIMITS.fileBytes) return held?.mtimeMs === user?.mtimeMs && held?.mode === user?.mode;
    try {
      return sameState(before(), held && (await this.surface.read(file)));
    } catch {
      return false;
    }
  }

  private refuse(file: string, reason: LeftOut["reason"]): void {
    this.result.isRefused = true;
    this.result.leftOut.push({ file, reason, kept: false });
  }

  /** The fullest new folders are set aside until the rest fits. If it does not, none is taken: half a change is worse. */
  private holdToLimits(): void {
    const load = (found: readonly Found[]): number =>
      Math.max(found.length / CHANGE_LIMITS.files, found.reduce((sum, it) => sum + it.bytes, 0) / CHANGE_LIMITS.bytes);
    if (load(this.found) <= 1) return;
    const groups = new Map<Found["newFolder"], Found[]>();
    for (const found of this.found) if (!groups.get(found.newFolder)?.push(found)) groups.set(found.newFolder, [found]);
    // To leave out where files were moved to would propose only their deletion.
    const deleted = new Set(this.found.filter(({ entry }) => !entry.shown).map(({ file }) => path.basename(file)));
    const spare = [...groups]
      .flatMap(([folder, inside]) => (folder ? [{ folder, inside }] : []))
      .filter(({ inside }) => !inside.some(({ file }) => deleted.has(path.basename(file))));
    if (load(this.found.filter((found) => !spare.some(({ folder }) => folder === found.newFolder))) > 1) {
      const roots = [...this.manifest.roots.keys()].filter((root) =>
        this.found.some(({ file }) => isWithin(root, file)),
      );
      return roots.forEach((root) => this.refuse(root, "many"));
    }
    for (const { folder } of spare.sort((a, b) => load(b.inside) - load(a.inside))) {
      if (load(this.found) <= 1) return;
      const [file, entry] = folder;
      this.found = this.found.filter(({ newFolder }) => newFolder !== folder);
      Object.assign(entry, { children: undefined, bulk: { kind: "many", user: "", isWhole: true } });
      this.result.leftOut.push({ file, reason: "many", kept: true });
    }
  }
}

function sizeOf(stats: Stats | undefined): number {
  return stats?.isFile() ? stats.size : 0;
}

function isPlain(stats: Stats): boolean {
  return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
}
