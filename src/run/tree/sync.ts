// Brings a tree in step with the user's files and the layer on top of them. For each path that the tree holds, that the
// user has added beside one, or that leads to an edit:
//   1. leave it, if it is borrowed or a command's own and no edit needs it;
//   2. decide whether the user's version is copied or borrowed, if it is new to the tree;
//   3. make it the folder or the file that is wanted, writing only what differs.
// A folder in which nothing is borrowed then becomes the tree's own.
import type { Stats } from "node:fs";
import path from "node:path";
import { MAX_HELD_BYTES } from "../../support/bytes";
import { errorCode } from "../../support/errors";
import { mayBeWrittenSince, sameStamp, stampOf } from "../../workspace/stamp";
import { isPauseDue, pace } from "../../support/pace";
import { foldersAbove, isWithin, look, namesIn } from "../files";
import { RunnerError, type Layer } from "../runner";
import type { Written } from "../written";
import { Size } from "./copy/size";
import type { PathKinds } from "./kinds";
import {
  borrowedFrom,
  forEachEntry,
  isBorrowed,
  isFolderStamp,
  signatureOf,
  type Entry,
  type Manifest,
} from "./manifest";
import type { Room } from "./room";
import { stateAt, type Surface } from "./surface";
import { Writer } from "./writer";

const BUILD_FOLDER = /\/(build|dist|out|target|obj|bin)$/;
const NO_BUILD = /\.(log|db|sqlite3?)(-\w+)?$|\/\.env/;

export interface SyncPlan {
  layer: Layer;
  /** Folders to own whole, since they are about to be moved. */
  demanded: readonly string[];
  /** Credentials and the trees themselves, which a project can hold, and which are never copied. */
  hidden: readonly string[];
  /** Commands are running, and may change any path under our hands. */
  isBusy: boolean;
  /** What the user writes after this may wait for the next sync. */
  askedAt?: number;
  room: Room;
  kindsOf(root: string): PathKinds;
}

/** What is known of the folder that holds a path. */
interface Place {
  kinds: PathKinds;
  /** The user has a folder here, and no link on the way to it. */
  isReal: boolean;
  /** What of the user's is copied in: all, or all but large ignored things. Otherwise only what is new and fits. */
  copies?: "all" | "sources";
}

/** Whether the tree holds all that is at or below a path. */
type Holding = "whole" | "borrowed";

export class Sync {
  readonly writer: Writer;
  /** Whether the user has built something, which then lacks the edits. */
  sawBuild = false;
  /** What the user has added, where all of it has to be copied. */
  private readonly arrived: Size;
  /** For each folder, the names that lead to an edit or to a demanded folder. */
  private readonly ways = new Map<string, Set<string>>();
  /** The folders in which the layer has something. */
  private readonly filled = new Set<string>();
  private readonly owned: string[] = [];
  private readonly visited = new Set<string>();
  private suspects: Written | undefined;
  private needsRefresh = false;
  private failure: Error | undefined;

  constructor(
    private readonly surface: Surface,
    private readonly manifest: Manifest,
    private readonly plan: SyncPlan,
  ) {
    this.writer = new Writer(surface);
    this.arrived = new Size(surface.tops);
    for (const file of [...plan.layer.keys(), ...plan.demanded]) {
      for (let each = file, folder; each !== (folder = path.dirname(each)); each = folder) {
        this.ways.set(folder, (this.ways.get(folder) ?? new Set<string>()).add(path.basename(each)));
        if (plan.layer.get(file)) this.filled.add(folder);
      }
    }
  }

  async run(): Promise<void> {
    const startedAt = this.plan.askedAt ?? Date.now();
    this.suspects = await this.surface.suspects("user", this.manifest, this.plan.askedAt);
    this.surface.unsettled = undefined;
    for (const [root, entry] of this.manifest.roots) {
      await this.syncChildren(root, entry, look(root), { kinds: this.plan.kindsOf(root), isReal: true });
    }
    await this.surface.refreshed;
    await this.setOwned(this.owned);
    if (this.needsRefresh) await this.surface.refresh();
    this.manifest.syncedAt = startedAt;
    this.surface.unsettled = this.visited;
    if (this.failure) throw this.failure;
  }

  private async syncChildren(folder: string, entry: Entry, user: Stats | undefined, place: Place): Promise<Holding> {
    const children = (entry.children ??= new Map<string, Entry>());
    const ways = this.ways.get(folder);
    const mustList = entry.bulk ? place.copies === "all" : !!place.copies || !this.isFollowed(user, entry);
    const listed = mustList ? new Set(user ? namesIn(folder) : []) : undefined;
    const names = listed || ways ? new Set([...children.keys(), ...(listed ?? []), ...(ways ?? [])]) : children.keys();
    entry.user = user && stampOf(user);
    const suspects = mustList || entry.bulk ? undefined : this.suspects?.namesIn(folder);
    let [holding, isPlain]: [Holding, boolean] = ["whole", suspects !== undefined && !ways];
    entry.isPlain = false;
    await pace();
    for (const name of names) {
      const file = `${folder}/${name}`;
      let child = children.get(name);
      if (isPauseDue()) await pace();
      if (child && !ways?.has(name) && this.isSettledFile(file, child, place, suspects?.has(name))) {
        isPlain &&= !child.leftOut;
        continue;
      }
      if (child?.isPlain && suspects && place.isReal && !ways?.has(name) && !this.suspects?.touches(file)) continue;
      this.visited.add(file);
      if (child) child.isPlain &&= false;
      const isNew = !child && listed?.has(name) === true;
      if (!child || (isBorrowed(child) && listed?.has(name) === false)) {
        await this.surface.refreshed;
        children.set(name, (child = { shown: look(this.surface.view(file)) !== undefined }));
        if (!this.surface.borrows) this.writer.record(file, child);
      }
      const held = await this.syncPath(file, child, place, isNew).catch((error: Error) => this.fail(file, error));
      child.isPlain &&= held === "whole" && !!child.user && !child.edited && !child.leftOut;
      if (child.isPlain) this.visited.delete(file);
      else isPlain = false;
      if (held === "borrowed") holding = held;
      else if (!child.shown && !child.edited && !child.leftOut && !child.user && !child.bulk?.user)
        children.delete(name);
    }
    entry.isPlain = isPlain;
    return holding;
  }

  private async syncPath(file: string, entry: Entry, place: Place, isNew: boolean): Promise<Holding> {
    const { layer } = this.plan;
    if (file.endsWith("/.git")) return this.hideGit(file, entry, place, isNew);
    // A name that is not UTF-8 cannot be copied.
    if (file.includes("\ufffd") && !look(file) && !entry.tree) return "borrowed";
    this.watchForBuild(file, entry);
    const isWanted = layer.has(file) || this.filled.has(file);
    const isNeeded = layer.has(file) || this.ways.has(file) || this.plan.demanded.includes(file);
    if (isBorrowed(entry) && !isNeeded && !isNew && !place.copies) return "borrowed";
    if (this.plan.hidden.includes(file) && !isNeeded) return this.borrow(file, entry).then(() => "borrowed");
    const isCommands = (entry.leftOut ?? entry.bulk) && !entry.edited && !isBorrowed(entry);
    if (isCommands && !isWanted && !isFolderStamp(entry.tree)) return "whole";

    const user = place.isReal ? look(file) : undefined;
    const copies = user && (await this.decideCopying(file, entry, user, place, isNew));
    if (copies === "nothing" && !layer.has(file) && (await this.borrow(file, entry)) && !isNeeded) return "borrowed";

    const isFolder = layer.get(file)
      ? layer.get(file)?.kind === "folder"
      : this.filled.has(file) || (!layer.has(file) && (user?.isDirectory() ?? isFolderStamp(entry.tree)));
    if (!isFolder) return this.syncFile(file, entry, user, place);
    const inner = {
      kinds: place.kinds,
      isReal: !!user?.isDirectory(),
      copies: copies === "nothing" ? undefined : copies,
    };
    return this.syncFolder(file, entry, inner.isReal ? user : undefined, inner);
  }

  /** Room is asked for what arrives in the tree, and within a source folder for each ignored thing. */
  private async decideCopying(
    file: string,
    entry: Entry,
    user: Stats,
    place: Place,
    isNew: boolean,
  ): Promise<Place["copies"] | "nothing"> {
    const isFolder = user.isDirectory();
    if (place.copies === "all" || (this.plan.demanded.includes(file) && (await this.plan.room.demand(file))))
      return "all";
    const isIgnored = (): boolean => place.kinds.unitOf(file, isFolder) !== undefined;
    const isMissing = isFolder ? !isBorrowed(entry) && !isFolderStamp(entry.tree) : !entry.shown;
    const isRemade = this.plan.layer.has(file) || (entry.children !== undefined && this.ways.has(file));
    const mustAsk = place.copies ? isIgnored() : isNew || (isMissing && !isRemade);
    if (!mustAsk || (entry.tree && !isMissing)) return place.copies;
    if (isNew && isIgnored()) this.noteIgnored(file, isFolder, place);
    if (!this.surface.borrows && !place.copies)
      (await this.arrived.addAllIn(isFolder ? [file] : [], this.plan.hidden)).add(user);
    if (this.surface.borrows && !(await this.plan.room.take(file, isFolder, place.kinds))) return "nothing";
    return isIgnored() ? "all" : "sources";
  }

  private async syncFile(file: string, entry: Entry, user: Stats | undefined, place: Place): Promise<Holding> {
    const { writer, plan } = this;
    const held = this.surface.held(file);
    // What a command has written is collected first.
    if (!held?.isDirectory() && !sameStamp(held, entry.tree)) return "whole";
    const [isEdited, state] = [plan.layer.has(file), plan.layer.get(file)];
    if (!isEdited) await this.followUser(file, entry, user, place);
    else if (!state) await writer.remove(file, entry);
    else if (!(await writer.holds(file, entry, state))) await writer.write(file, entry, state);
    else if (isBorrowed(entry)) await writer.copyUp(file, entry);
    Object.assign(entry, { user: user && stampOf(user), edited: isEdited, state, leftOut: undefined, bulk: undefined });
    return "whole";
  }

  private async followUser(file: string, entry: Entry, user: Stats | undefined, place: Place): Promise<void> {
    const { writer } = this;
    if (isBorrowed(entry)) return user && writer.copyUp(file, entry);
    if (!user) return writer.remove(file, entry);
    if (!user.isFile() && !user.isSymbolicLink()) return entry.edited ? writer.remove(file, entry) : undefined;
    const isComparable = this.surface.fits(entry.tree?.size, user.size) && user.size <= MAX_HELD_BYTES;
    if (isComparable && (await writer.holds(file, entry, await stateAt(file)))) return;
    const isIgnored = !entry.edited && place.kinds.unitOf(file, false) !== undefined;
    if (isIgnored) this.noteIgnored(file, false, place);
    // The user's own times say which of their files was built from which, unless a command may have built since.
    const keepsTime = !entry.edited && (!entry.shown || isIgnored || user.mtimeMs > this.manifest.collectedAt);
    await writer.copy(file, entry, user, keepsTime);
  }

  /** `place` is the folder itself. */
  private async syncFolder(folder: string, entry: Entry, user: Stats | undefined, given: Place): Promise<Holding> {
    const { layer } = this.plan;
    const place = await this.makeFolder(folder, entry, given);
    const [wasEdited, count, firstOwned] = [entry.edited, entry.children?.size ?? 0, this.owned.length];
    let holding = await this.syncChildren(folder, entry, user, place);
    Object.assign(entry, { edited: layer.has(folder), state: layer.has(folder) ? { kind: "folder" } : undefined });
    if (entry.bulk) holding = this.foldUp(folder, entry, entry.bulk, place.copies === "all" ? holding : undefined);
    const isCalledFor = user || entry.edited || entry.leftOut || entry.bulk || this.filled.has(folder);
    if (!isCalledFor && this.isLeftOver(folder, entry, wasEdited || (entry.children?.size ?? 0) < count)) {
      await this.writer.remove(folder, entry);
      this.owned.length = firstOwned;
      return "whole";
    }
    if (holding === "borrowed" || this.surface.isFixed(folder)) return "borrowed";
    this.owned.splice(firstOwned, Infinity, ...(user ? [folder] : []));
    return "whole";
  }

  /** Sees that the tree holds the folder, and gives the place for what is in it. */
  private async makeFolder(folder: string, entry: Entry, place: Place): Promise<Place> {
    if (isFolderStamp(entry.tree)) return place;
    const wasBorrowed = isBorrowed(entry) && place.isReal;
    if (wasBorrowed) await this.writer.copyUp(folder, entry);
    else {
      await this.writer.write(folder, entry, { kind: "folder" });
      entry.user = undefined;
      // Where its deletion is taken back whole, its ignored files come back too.
      if (!this.ways.has(folder)) Object.assign(entry, { children: undefined, bulk: undefined, leftOut: undefined });
    }
    if (!entry.children && !entry.bulk && place.kinds.isCache(folder, true)) {
      entry.bulk = { kind: "cache", user: signatureOf(folder), isWhole: !place.isReal };
      if (await this.fill(folder, entry)) return { ...place, copies: undefined };
      return wasBorrowed ? place : { ...place, copies: "all" };
    }
    if (wasBorrowed && !entry.bulk && !place.copies) entry.children ??= borrowedFrom(folder);
    return place;
  }

  private async fill(folder: string, entry: Entry): Promise<boolean> {
    if (!entry.bulk || !(await this.surface.fill(folder))) return false;
    this.writer.record(folder, entry);
    return (entry.bulk.isWhole = true);
  }

  /** Of a bulk folder only the ways to edits are remembered. `copied` is known where all in it was gone through. */
  private foldUp(folder: string, entry: Entry, bulk: NonNullable<Entry["bulk"]>, copied: Holding | undefined): Holding {
    if (copied) bulk.isWhole = copied === "whole";
    for (const [name, child] of entry.children ?? []) {
      const isKept = child.edited || this.ways.get(folder)?.has(name) || (child.bulk && !bulk.isWhole);
      if (!isKept) entry.children?.delete(name);
    }
    return bulk.isWhole ? "whole" : "borrowed";
  }

  /** A folder that only an edit called for goes with it, caches and all. Ignored files and a `.git` keep it. */
  private isLeftOver(folder: string, entry: Entry, hasLostSomething: boolean): boolean {
    if (!hasLostSomething) return this.surface.heldNames(folder).length === 0;
    return [...(entry.children?.values() ?? [])].every(({ shown, bulk }) => !shown || bulk?.kind === "cache");
  }

  /** The tree gets a git folder of its own, so the user's must not show. */
  private async hideGit(file: string, entry: Entry, place: Place, isNew: boolean): Promise<Holding> {
    if (entry.bulk) return entry.bulk.isWhole ? "whole" : "borrowed";
    if (!place.isReal || !look(file)) return "whole";
    if (!(isNew || place.copies) || place.kinds.unitOf(path.dirname(file), true)) return "borrowed";
    await this.surface.hide(file);
    this.needsRefresh = true;
    Object.assign(entry, { shown: !!this.surface.held(file), bulk: { kind: "git", user: "present", isWhole: true } });
    return "whole";
  }

  /** True of nearly every file, so it has to be quick. */
  private isSettledFile(file: string, entry: Entry, { isReal }: Place, isSuspect = true): boolean {
    if (!entry.tree || entry.children || entry.edited || entry.bulk) return false;
    if (isReal && entry.user && !isSuspect) return true;
    return entry.leftOut !== undefined || (isReal && this.isFollowed(look(file), entry));
  }

  private isFollowed(user: Stats | undefined, entry: Entry): boolean {
    return !!user && sameStamp(user, entry.user) && !mayBeWrittenSince(user, this.manifest.syncedAt);
  }

  /** Where the tree does not follow a build folder file by file, a sample has to tell. */
  private watchForBuild(file: string, entry: Entry): void {
    if (!BUILD_FOLDER.test(file) || (entry.tree && !entry.bulk) || this.plan.layer.size === 0) return;
    const built = signatureOf(file);
    this.sawBuild ||= built !== (entry.built ?? "");
    entry.built = built;
  }

  private noteIgnored(file: string, isFolder: boolean, { kinds }: Place): void {
    this.sawBuild ||= !NO_BUILD.test(file) && !kinds.isCache(file, isFolder);
  }

  /** A file of the user's that cannot be copied stays borrowed, and a job's own doings come first. */
  private fail(file: string, error: Error): Holding {
    const isEdit = this.plan.layer.has(file) || this.filled.has(file);
    if (error instanceof RunnerError || /ENOSPC|EDQUOT/.test(errorCode(error) ?? "") || (isEdit && !this.plan.isBusy))
      this.failure ??= error;
    return "borrowed";
  }

  /** Lets the user's version show, and says whether it does. In a folder that a command has made anew, it cannot. */
  private async borrow(file: string, entry: Entry): Promise<boolean> {
    if (isBorrowed(entry)) return true;
    await this.setOwned(this.manifest.owned.filter((folder) => !isWithin(folder, file) && !isWithin(file, folder)));
    await this.surface.forget(file);
    await this.surface.refresh();
    for (const key of Object.keys(entry)) delete entry[key as keyof Entry];
    return (entry.shown = look(this.surface.view(file)) !== undefined);
  }

  private async setOwned(folders: readonly string[]): Promise<void> {
    const { surface, manifest } = this;
    if (!surface.borrows) return;
    const [before, now] = [new Set(manifest.owned), new Set(folders)];
    const released = new Set(manifest.owned.filter((folder) => !now.has(folder)));
    // What was deleted in an owned folder has left no mark, and would show again.
    const deleted: string[] = [];
    if (released.size > 0) forEachEntry(manifest.roots, (file, { shown }) => void (shown || deleted.push(file)));
    for (const file of deleted) {
      await pace();
      const above = foldersAbove(file);
      if (above.some((it) => released.has(it)) && !above.some((it) => now.has(it)) && look(file))
        await surface.hide(file);
    }
    for (const folder of released) surface.setOwned(folder, false);
    // A mark alone would show as a file.
    manifest.owned = folders.filter((folder) => before.has(folder) || surface.held(folder)?.isDirectory());
    const taken = manifest.owned.filter((folder) => !before.has(folder));
    for (const folder of taken) surface.setOwned(folder, true);
    this.needsRefresh ||= released.size + taken.length > 0;
  }
}
