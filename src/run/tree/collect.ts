// Finds what commands have written in a tree since it was last looked at. It reads only what the tree holds, and no
// dependencies, so its cost follows the owned part. For each path whose stamp has changed:
//   1. look into it, if it is or was a folder;
//   2. pass over it, if it stands as it did;
//   3. leave it out, if it is ignored, special or too large;
//   4. take it as a change, unless the user has overtaken it.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { MAX_HELD_BYTES } from "../../support/bytes";
import { Spool } from "../../support/spool";
import { sameState, type PathChange, type PathState } from "../../workspace/path-state";
import { sameStamp, stampOf } from "../../workspace/stamp";
import { isPauseDue, pace } from "../../support/pace";
import { isWithin, look } from "../files";
import { CHANGE_LIMITS, heldSize, type Layer, type LeftOut, type UnproposedFile } from "../runner";
import type { Written } from "../written";
import type { PathKinds } from "./kinds";
import { borrowedFrom, isBorrowed, isFolderStamp, signatureOf, type Entry, type Manifest } from "./manifest";
import { PERMISSIONS, stateAt, type Surface } from "./surface";
import { withheldAt } from "./withheld";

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
  kinds: { tree: PathKinds; user: PathKinds };
  exists: boolean;
  isChanged: boolean;
  /** The user has a folder here, and no link on the way to it. */
  isReal: boolean;
  /** It was borrowed, and the user has changed it meanwhile, so what it held is not known. */
  isUnknown: boolean;
  /** The outermost folder above that the command made. */
  newFolder?: Write;
}

/** A path that a command may have written. */
interface Write {
  file: string;
  place: Place;
  entry: Entry;
  /** The entry as it was. */
  old: Entry;
  /** Missing where the path was deleted. */
  held: Stats | undefined;
  user: Stats | undefined;
  wasFolder: boolean;
}

export function describeLeftOut(file: string, { shown, tree, user }: Entry): UnproposedFile {
  const operation = !shown ? "delete" : user && !isFolderStamp(user) ? "edit" : "create";
  return { file, operation, size: tree?.size ?? 0 };
}

const sizeOf = (stats: Stats | undefined): number => (stats?.isFile() ? stats.size : 0);
const isSpecial = (stats: Stats | undefined): boolean =>
  !!stats && !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink());
const isFolder = ({ held, wasFolder }: Write): boolean => held?.isDirectory() ?? wasFolder;
const holdsSomething = ({ children }: Entry): boolean => [...(children?.values() ?? [])].some(({ shown }) => shown);

/** What the command was given: the edit, or else the user's. */
async function stateBefore({ file, old, user }: Write): Promise<PathState | undefined> {
  if (!old.edited) return user && stateAt(file);
  // A new file leaves its mode open, and would then be the same after a chmod.
  const { state, tree } = old;
  const isOpen = state?.kind === "file" && state.mode === undefined && tree && !isFolderStamp(tree);
  return isOpen ? { ...state, mode: tree.mode & PERMISSIONS } : state;
}

function sizeBefore({ old, user }: Write): number {
  return !old.edited ? sizeOf(user) : old.state?.kind === "file" ? old.state.bytes.length : 0;
}

/** A deleted folder takes its ignore files with it, so the user's count too. */
function ignoredUnitOf(write: Write): string | undefined {
  const { file, held, place } = write;
  return (
    place.kinds.tree.unitOf(file, isFolder(write)) ??
    (held ? undefined : place.kinds.user.unitOf(file, isFolder(write)))
  );
}

function whyUnfit(write: Write): "special" | "large" | undefined {
  if (isSpecial(write.held) || (!write.old.edited && isSpecial(write.user))) return "special";
  return Math.max(sizeBefore(write), sizeOf(write.held)) > CHANGE_LIMITS.fileBytes ? "large" : undefined;
}

/** As a share of what one command may bring. */
function loadOf(writes: readonly Write[]): number {
  const bytes = writes.reduce((sum, write) => sum + heldSize(sizeBefore(write)) + heldSize(sizeOf(write.held)), 0);
  return Math.max(writes.length / CHANGE_LIMITS.files, bytes / CHANGE_LIMITS.bytes);
}

export class Collector {
  private found: Write[] = [];
  private suspects: Written | undefined;
  private readonly spool = new Spool();
  private readonly setAside: Entry[] = [];
  private readonly result: Collected = { changes: [], leftOut: [], ignored: [], repositories: [], isRefused: false };

  /** With `judgeAgain`, what was ignored is looked at anew, since the rules have changed. */
  constructor(
    private readonly surface: Surface,
    private readonly manifest: Manifest,
    private readonly kindsOf: (root: string) => Place["kinds"],
    private readonly judgeAgain: boolean,
    /** A copy also follows the rest of their repositories. */
    private readonly roots: readonly string[],
    /** For a task, what stood where the user has changed something. A command's change is to that. */
    private readonly drift: Layer,
    /** The tree has never had the user's version of what lies in these. */
    private readonly withheld: Layer,
  ) {}

  async collect(): Promise<Collected> {
    const startedAt = Date.now();
    this.suspects = await this.surface.suspects("tree", this.manifest);
    for (const [root, entry] of this.manifest.roots) {
      const place = { kinds: this.kindsOf(root), exists: true, isChanged: true, isReal: true, isUnknown: false };
      await this.visitChildren(root, entry, place);
    }
    this.manifest.collectedAt = startedAt;
    this.holdToLimits();
    for (const write of this.found) if (!this.result.isRefused) await this.load(write);
    if (!this.result.isRefused) return this.result;
    // The new half of a move goes back with the rest.
    for (const entry of this.setAside) Object.assign(entry, { edited: true, leftOut: undefined });
    return { ...this.result, changes: [], leftOut: this.result.leftOut.filter(({ kept }) => !kept) };
  }

  private async visitChildren(folder: string, entry: Entry, place: Place): Promise<void> {
    const children = (entry.children ??= new Map<string, Entry>());
    const written = place.isChanged && place.exists && !entry.bulk ? await this.namesWritten(folder, children) : [];
    const names = written.length > 0 ? [...new Set([...children.keys(), ...written])].sort() : children.keys();
    const suspects = this.suspects?.namesIn(folder);
    entry.isPlain &&= false;
    await pace();
    for (const name of names) {
      const child = children.get(name) ?? { shown: false };
      if (!child.tree && !place.isChanged) continue;
      const file = `${folder}/${name}`;
      // A later command can have git take in an ignored file, which does not touch it.
      const isTakenIn = child.leftOut?.reason === "ignored" && place.kinds.tree.isTracked(file);
      const isQuiet = !place.isChanged && !this.judgeAgain && !isTakenIn && suspects?.has(name) === false;
      if (isQuiet && (!isFolderStamp(child.tree) || (child.isPlain && !this.suspects?.touches(file)))) continue;
      child.isPlain &&= false;
      if (isPauseDue()) await pace();
      const held = place.exists ? this.surface.held(file) : undefined;
      const isSame = held && !isTakenIn && this.isAsRecorded(held, child);
      if (isSame && !held.isDirectory()) continue;
      if (isSame) {
        const isReal = place.isReal && isFolderStamp(child.user);
        await this.visitChildren(file, child, { ...place, isReal, isChanged: !!child.bulk, isUnknown: false });
      } else if (held || this.isDeleted(file, child, place)) {
        children.set(name, child);
        // git may have put back a file that names the project.
        await this.visit(
          file,
          child,
          held && (await this.surface.mend(file, held)) ? this.surface.held(file) : held,
          place,
        );
      } else if (!child.shown && name.includes("\ufffd"))
        this.result.leftOut.push({ file, reason: "special", kept: true });
    }
  }

  /** On a disk that ignores case, a path that was renamed by case alone would be two. It gets its old name back. */
  private async namesWritten(folder: string, children: Map<string, Entry>): Promise<string[]> {
    const { surface } = this;
    const names = surface.heldNames(folder);
    const listed = new Set(names);
    for (const [old, { tree }] of surface.borrows ? [] : children) {
      if (!tree || listed.has(old) || !surface.held(`${folder}/${old}`)) continue;
      const at = names.findIndex((name) => name.toLowerCase() === old.toLowerCase());
      if (at < 0) continue;
      const file = `${folder}/${names.splice(at, 1)[0]}`;
      await surface.change(file, (entry) => fs.renameSync(entry, `${path.dirname(entry)}/${old}`));
      this.result.leftOut.push({ file, reason: "case", kept: false });
    }
    return names;
  }

  private isAsRecorded(held: Stats, { tree, leftOut }: Entry): boolean {
    if (this.judgeAgain && (leftOut || held.isDirectory())) return false;
    return sameStamp(held, tree) && held.mtimeMs < this.manifest.collectedAt - TICK_MS;
  }

  private isDeleted(file: string, entry: Entry, place: Place): boolean {
    return entry.shown && !(isBorrowed(entry) && place.exists && look(this.surface.view(file)));
  }

  private async visit(file: string, entry: Entry, held: Stats | undefined, place: Place): Promise<void> {
    const [old, user] = [{ ...entry }, place.isReal ? look(file) : undefined];
    const wasFolder = isBorrowed(old) ? !!user?.isDirectory() : isFolderStamp(old.tree);
    if (!old.edited && this.drift.has(file)) Object.assign(old, { edited: true, state: this.drift.get(file) });
    const write = { file, place, entry, old, held, user, wasFolder };
    Object.assign(entry, { shown: held !== undefined, tree: held && stampOf(held) });
    if (isBorrowed(old) && user && !this.isRaced(write)) entry.user = stampOf(user);
    if (file.endsWith("/.git")) return this.noteGit(write);
    if (held?.isDirectory() || wasFolder) await this.enterFolder(write);
    if (entry.bulk && !old.edited) return;

    const unit = old.edited ? undefined : ignoredUnitOf(write);
    // One that was made for an edit, and still holds something, does not become a command's.
    const isCommands = old.leftOut || !wasFolder || !old.shown || user || !holdsSomething(entry);
    if (held?.isDirectory()) entry.leftOut = unit && isCommands ? { reason: "ignored", unit } : undefined;
    if (held?.isDirectory() ? unit || this.goesWithoutSaying(write) : await this.standsAsBefore(write)) {
      if (!held?.isDirectory()) entry.leftOut = undefined;
      return;
    }
    const reason = unit ? "ignored" : ((await this.whyStranded(write)) ?? whyUnfit(write));
    // To take the rest without a change to a large file of the user's would be half a change.
    if (reason === "bound" && (old.edited || user)) {
      Object.assign(entry, { edited: true, state: undefined });
      this.refuse(file, reason);
    } else if (reason && !old.edited && !(reason === "large" && user)) this.leaveOut(write, reason, unit ?? file);
    else this.take(write);
  }

  private isOutside(file: string): boolean {
    return !this.roots.some((root) => isWithin(root, file));
  }

  private async whyStranded({ file, held }: Write): Promise<"outside" | "bound" | undefined> {
    if (this.isOutside(file)) return "outside";
    return held?.isFile() && (await this.surface.isBoundToTree(file)) ? "bound" : undefined;
  }

  /** What git does is for `Repositories` to read. */
  private noteGit({ file, entry, old, held }: Write): void {
    if (held && !old.shown) this.result.repositories.push(path.dirname(file));
    entry.bulk ??= { kind: "git", user: "", isWhole: !isBorrowed(old) || !held?.isDirectory() };
  }

  private async enterFolder(write: Write): Promise<void> {
    const { file, place, entry, old, held, user } = write;
    const isCache = isFolder(write) && place.kinds[held ? "tree" : "user"].isCache(file, true);
    if (isCache) entry.bulk ??= { kind: "cache", user: signatureOf(file), isWhole: !user };
    else if (held && old.bulk?.kind === "cache") Object.assign(entry, { bulk: undefined, children: undefined });
    if (!entry.bulk && old.shown && user?.isDirectory()) entry.children ??= borrowedFrom(file);
    if (held?.isDirectory() && (held.mode & 0o500) !== 0o500) await this.surface.unlock(file);
    await this.visitChildren(file, entry, {
      ...{ kinds: place.kinds, exists: !!held?.isDirectory(), isChanged: true, isReal: !!user?.isDirectory() },
      isUnknown: isBorrowed(old) ? !user || user.ctimeMs > this.manifest.syncedAt : place.isUnknown,
      newFolder: place.newFolder ?? (old.shown || user ? undefined : write),
    });
    if (!isFolder(write)) entry.bulk = undefined;
  }

  /** A folder is a change only in the place of something else, or where it is new and empty. */
  private goesWithoutSaying({ entry, old, user, wasFolder }: Write): boolean {
    if (old.edited) return wasFolder;
    if (user?.isDirectory() || (wasFolder && old.user)) return true;
    return !user && holdsSomething(entry);
  }

  private async standsAsBefore(write: Write): Promise<boolean> {
    const { file, held, user } = write;
    if (isSpecial(held) || !this.surface.fits(sizeOf(held), sizeBefore(write))) return false;
    if (sizeOf(held) > MAX_HELD_BYTES && !write.old.edited)
      return (
        (!write.old.leftOut && sameStamp(held, write.old.tree)) ||
        (Math.abs((held?.mtimeMs ?? 0) - (user?.mtimeMs ?? 0)) < 0.01 && held?.mode === user?.mode)
      );
    try {
      return sameState(await stateBefore(write), held && (await this.surface.read(file)));
    } catch {
      return false;
    }
  }

  private leaveOut(write: Write, reason: LeftOut["reason"], unit: string): void {
    const { file, entry, old, held, place } = write;
    entry.leftOut = { reason, unit };
    if (reason === "large" && !old.shown) this.setAside.push(entry);
    if ((held && sameStamp(held, old.tree)) || held?.isSocket() || isFolder(write)) return;
    if (reason !== "ignored") this.result.leftOut.push({ file, reason, kept: true });
    else if (!isSpecial(held) && !this.isOutside(file) && !place.kinds.tree.isCache(file, false))
      this.result.ignored.push(describeLeftOut(file, entry));
  }

  private take(write: Write): void {
    const { file, entry, old, held, user } = write;
    // Where the user has only saved under a pending edit, the proposal can merge.
    const isRaced =
      this.isRaced(write) && !(old.edited && user) && !this.drift.has(file) && !withheldAt(this.withheld, file);
    if (isRaced && held && sameStamp(held, old.tree)) return;
    Object.assign(entry, { edited: true, state: undefined, leftOut: undefined });
    const refusal = whyUnfit(write) ?? (isRaced && "raced");
    if (refusal) this.refuse(file, refusal);
    else this.found.push(write);
  }

  /** Whether the user has saved, moved or deleted the path since the tree followed it. The change would undo that. */
  private isRaced({ old, user, place }: Write): boolean {
    if (isBorrowed(old))
      return !user || (user.isDirectory() ? user.birthtimeMs : user.ctimeMs) > this.manifest.syncedAt;
    if (place.isUnknown && !user) return true;
    return user?.isDirectory() ? !isFolderStamp(old.user) : !sameStamp(user, old.user);
  }

  private async load(write: Write): Promise<void> {
    const { file, entry } = write;
    await this.spool.written.then(() => pace());
    try {
      entry.state = entry.shown ? this.spool.aside(await this.surface.read(file)) : undefined;
      await pace();
      this.result.changes.push({ file, before: this.spool.aside(await stateBefore(write)), after: entry.state });
    } catch {
      this.refuse(file, "special");
    }
  }

  private refuse(file: string, reason: LeftOut["reason"]): void {
    this.result.isRefused = true;
    this.result.leftOut.push({ file, reason, kept: false });
  }

  /** The fullest new folders are set aside until the rest fits. If it does not, none is taken: half a change is worse. */
  private holdToLimits(): void {
    if (loadOf(this.found) <= 1) return;
    const groups = new Map<Write, Write[]>();
    for (const write of this.found) {
      const { newFolder } = write.place;
      if (newFolder && !groups.get(newFolder)?.push(write)) groups.set(newFolder, [write]);
    }
    // To leave out where files were moved to would propose only their deletion.
    const deleted = new Set(this.found.filter(({ held }) => !held).map(({ file }) => path.basename(file)));
    for (const [folder, inside] of groups)
      if (inside.some(({ file }) => deleted.has(path.basename(file)))) groups.delete(folder);
    if (loadOf(this.found.filter(({ place }) => !place.newFolder || !groups.has(place.newFolder))) > 1) {
      for (const root of this.manifest.roots.keys())
        if (this.found.some(({ file }) => isWithin(root, file))) this.refuse(root, "many");
      return;
    }
    for (const [folder] of [...groups].sort(([, a], [, b]) => loadOf(b) - loadOf(a))) {
      if (loadOf(this.found) <= 1) return;
      this.found = this.found.filter(({ place }) => place.newFolder !== folder);
      Object.assign(folder.entry, { children: undefined, bulk: { kind: "many", user: "", isWhole: true } });
      this.result.leftOut.push({ file: folder.file, reason: "many", kept: true });
    }
  }
}
