// Brings a tree in step with the user's files and the layer on top of them. It writes only what differs, and gives it
// the time that build tools need: whatever differs from what was last built is newer than that.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { errorCode } from "../../support/errors";
import { sameState, type PathState } from "../../workspace/path-state";
import { mayBeWrittenSince, sameStamp, stampOf } from "../../workspace/stamp";
import { foldersAbove, isFolder, isWithin, look, namesIn, pace } from "../files";
import { CHANGE_LIMITS, type Layer } from "../runner";
import type { PathKinds } from "./kinds";
import { borrowedFrom, forEachEntry, isFolderStamp, signatureOf, type Entry, type Manifest } from "./manifest";
import { Room } from "./room";
import { PERMISSIONS, stateAt, type Surface } from "./surface";

const BUILD_FOLDER = /\/(build|dist|out|target|obj|bin)$/;
/** Up to here, the thread pool costs more than the copy. */
const COPIED_AT_ONCE = 2 ** 18;

export interface SyncPlan {
  layer: Layer;
  /** Folders to own whole, since they are about to be moved. */
  demanded: readonly string[];
  /** Commands are running, and may change any path under our hands. */
  isBusy: boolean;
  /** Resolves once the overlay has forgotten what it knew. */
  refreshed: Promise<void>;
  kindsOf(root: string): PathKinds;
}

interface Place {
  kinds: PathKinds;
  /** The user has a folder here, and no link on the way to it. */
  isReal: boolean;
  /** What of the user's is copied in here: all, all but large ignored things, or only what is new and small. */
  owns?: "all" | "sources";
}

export class Sync {
  /** Whether the user has built something, which then lacks the edits. */
  sawBuild = false;
  wroteRules = false;
  private readonly room = new Room();
  /** For each folder, the names that lead to an edit or to a demanded folder. */
  private readonly ways = new Map<string, Set<string>>();
  private readonly filled = new Set<string>();
  private owned: string[] = [];
  private isStale = false;
  private failure: unknown;

  constructor(
    private readonly surface: Surface,
    private readonly manifest: Manifest,
    private readonly plan: SyncPlan,
  ) {
    for (const file of [...plan.layer.keys(), ...plan.demanded]) {
      for (let each = file, folder; each !== (folder = path.dirname(each)); each = folder) {
        this.ways.set(folder, (this.ways.get(folder) ?? new Set<string>()).add(path.basename(each)));
        if (plan.layer.get(file)) this.filled.add(folder);
      }
    }
  }

  async run(): Promise<void> {
    const startedAt = Date.now();
    for (const [root, entry] of this.manifest.roots) {
      await this.visitChildren(root, entry, look(root), { kinds: this.plan.kindsOf(root), isReal: true });
    }
    await this.plan.refreshed;
    await this.setOwned(this.owned);
    if (this.isStale) await this.surface.refresh();
    this.manifest.syncedAt = startedAt;
    if (this.failure) throw this.failure as Error;
  }

  /** Gives the edited files the present time. */
  async freshen(): Promise<void> {
    const edited: [string, Entry][] = [];
    forEachEntry(
      this.manifest.roots,
      (file, entry) => void (entry.state?.kind === "file" && edited.push([file, entry])),
    );
    const now = (Date.now() + 1) / 1000;
    for (const [file, entry] of edited.filter(([it, { tree }]) => sameStamp(this.surface.held(it), tree))) {
      await this.surface.at(file, (it) => fs.lutimesSync(it, now, now)).catch(() => {});
      this.record(file, entry);
    }
  }

  /** Says whether nothing in the folder is borrowed. */
  private async visitChildren(folder: string, entry: Entry, user: Stats | undefined, place: Place): Promise<boolean> {
    const children = (entry.children ??= new Map<string, Entry>());
    const ways = this.ways.get(folder);
    const isListed = (!entry.bulk || place.owns === "all") && (!this.isFollowed(user, entry) || !!place.owns);
    const usersNames = new Set(isListed && user ? namesIn(folder) : []);
    entry.user = user && stampOf(user);
    let isWhole = true;
    await pace();
    for (const name of isListed || ways
      ? new Set([...children.keys(), ...usersNames, ...(ways ?? [])])
      : children.keys()) {
      const file = `${folder}/${name}`;
      let child = children.get(name);
      if (child?.tree && !child.children && !child.edited && !ways?.has(name) && !child.bulk) {
        if (child.leftOut || this.isFollowed(place.isReal ? look(file) : undefined, child)) continue;
      }
      await pace();
      const isNew = !child;
      if (!child || (isListed && child.shown && !child.tree && !usersNames.has(name))) {
        await this.plan.refreshed;
        children.set(name, (child = { shown: look(this.surface.view(file)) !== undefined }));
      }
      try {
        if (!(await this.visit(file, child, place, isNew && usersNames.has(name)))) isWhole = false;
      } catch (error) {
        // A file of the user's that cannot be copied stays borrowed, and a job's own doings come first.
        const isFatal = /ENOSPC|EDQUOT/.test(errorCode(error) ?? "") || (ways?.has(name) && !this.plan.isBusy);
        if (isFatal) this.failure ??= error;
        isWhole = false;
      }
      if (!child.shown && !child.edited && !child.leftOut && !child.user && !child.bulk?.user && isWhole)
        children.delete(name);
    }
    return isWhole;
  }

  private isFollowed(user: Stats | undefined, entry: Entry): boolean {
    return !!user && sameStamp(user, entry.user) && !mayBeWrittenSince(user, this.manifest.syncedAt);
  }

  private async visit(file: string, entry: Entry, place: Place, isNew: boolean): Promise<boolean> {
    const { layer, demanded } = this.plan;
    if (file.endsWith("/.git")) return this.visitGit(file, entry, place, isNew);
    if (file.includes("\ufffd") && !look(file) && !entry.tree) return false;
    if (BUILD_FOLDER.test(file) && (entry.bulk || !entry.tree) && layer.size > 0) {
      const built = signatureOf(file);
      this.sawBuild ||= built !== (entry.built ?? "");
      entry.built = built;
    }
    const isInTheWay = layer.has(file) || this.filled.has(file);
    if ((entry.leftOut || entry.bulk) && !entry.edited && !isInTheWay && !isFolderStamp(entry.tree)) {
      if (!entry.shown || entry.tree) return true;
    }
    const isBorrowed = entry.shown && !entry.tree;
    const isNeeded = layer.has(file) || this.ways.has(file) || demanded.includes(file);
    if (isBorrowed && !isNeeded && !isNew && !place.owns) return false;

    const user = place.isReal ? look(file) : undefined;
    let owns = demanded.includes(file) && user && (await this.room.demand(file)) ? "all" : place.owns;
    const isArriving = isNew || (!entry.shown && !layer.has(file)) || user?.isDirectory() !== isFolderStamp(entry.tree);
    const mustAsk = owns === "sources" ? user && place.kinds.unitOf(file, user.isDirectory()) : !owns && isArriving;
    if (user && mustAsk && (isNew || owns || !isBorrowed) && (user.isDirectory() || !entry.tree)) {
      const fits = await this.room.take(file, user.isDirectory(), place.kinds);
      owns = !fits ? undefined : place.kinds.unitOf(file, user.isDirectory()) ? "all" : "sources";
      if (isNew && place.kinds.unitOf(file, user.isDirectory())) this.noteIgnored(file, place);
      if (!fits && !layer.has(file) && (isBorrowed || (await this.borrow(file, entry))) && !isNeeded) return false;
    }

    const state = layer.get(file);
    const isUsers = !layer.has(file) && !this.filled.has(file);
    const mayStay = isUsers && !user && isFolderStamp(entry.tree);
    if (state ? state.kind === "folder" : this.filled.has(file) || (isUsers && user?.isDirectory()) || mayStay) {
      return this.visitFolder(file, entry, user, { kinds: place.kinds, isReal: !!user?.isDirectory(), owns }, mayStay);
    }
    await this.plan.refreshed;
    // What a command has written is collected first.
    const held = this.surface.held(file);
    if (!held?.isDirectory() && !sameStamp(held, entry.tree)) return true;
    if (isUsers) await this.follow(file, entry, user, place);
    else if (!(await this.holds(file, entry, state))) await this.write(file, entry, state);
    else if (entry.shown && !entry.tree) await this.copyUp(file, entry);
    Object.assign(entry, { user: user && stampOf(user), edited: !isUsers, state, leftOut: undefined, bulk: undefined });
    return true;
  }

  private async visitFolder(
    file: string,
    entry: Entry,
    user: Stats | undefined,
    place: Place,
    mayGo: boolean,
  ): Promise<boolean> {
    const { surface, plan } = this;
    const isBorrowed = entry.shown && !entry.tree && place.isReal;
    if (!isBorrowed && !isFolderStamp(entry.tree)) {
      await this.write(file, entry, undefined);
      await surface.change(file, (it) => fs.mkdirSync(it, place.isReal ? (user?.mode ?? 0) | 0o700 : undefined));
      if (!entry.leftOut) Object.assign(entry, { children: undefined, bulk: undefined, user: undefined });
      this.record(file, entry);
    } else if (isBorrowed) await this.copyUp(file, entry);
    const isCache = !entry.children && !entry.bulk && place.kinds.isCache(file, true);
    if (isCache) entry.bulk = { kind: "cache", user: signatureOf(file), isWhole: !place.isReal };
    else if (isBorrowed && !entry.bulk && !place.owns) entry.children ??= borrowedFrom(file);
    if (!isBorrowed && isCache) place = { ...place, owns: "all" };
    const wasEdited = entry.edited;
    const count = entry.children?.size ?? 0;
    const firstOwned = this.owned.length;
    let isWhole = await this.visitChildren(file, entry, place.isReal ? user : undefined, place);
    entry.edited = plan.layer.has(file);
    entry.state = entry.edited ? { kind: "folder" } : undefined;
    if (entry.bulk) {
      if (place.owns === "all") entry.bulk.isWhole = isWhole;
      isWhole = entry.bulk.isWhole;
      const isKept = ([name, it]: [string, Entry]): boolean =>
        !!it.edited || !!this.ways.get(file)?.has(name) || (!isWhole && !!it.bulk);
      entry.children = new Map([...(entry.children ?? [])].filter(isKept));
    } else if (mayGo && !entry.leftOut) {
      // A folder that only an edit called for goes with it, caches and all.
      const left = [...(entry.children?.values() ?? [])].filter((it) => it.shown);
      const isEmptied = wasEdited || (entry.children?.size ?? 0) < count;
      if (isEmptied ? left.every((it) => it.bulk?.kind === "cache") : surface.heldNames(file).length === 0) {
        this.owned.length = firstOwned;
        await this.write(file, entry, undefined);
        return true;
      }
    }
    if (!isWhole || surface.isFixed(file)) return false;
    this.owned.splice(firstOwned, Infinity, ...(place.isReal ? [file] : []));
    return true;
  }

  /** The tree gets a git folder of its own, so the user's must not show. */
  private async visitGit(file: string, entry: Entry, place: Place, isNew: boolean): Promise<boolean> {
    if (entry.bulk) return entry.bulk.isWhole;
    if (!place.isReal || !look(file)) return true;
    if (!(isNew || place.owns) || place.kinds.unitOf(path.dirname(file), true)) return false;
    await this.surface.hide(file);
    this.isStale = true;
    Object.assign(entry, { shown: !!this.surface.held(file), bulk: { kind: "git", user: "present", isWhole: true } });
    return true;
  }

  private async follow(file: string, entry: Entry, user: Stats | undefined, place: Place): Promise<void> {
    if (entry.shown && !entry.tree) return user && this.copyUp(file, entry);
    if (!user?.isFile() && !user?.isSymbolicLink())
      return user && !entry.edited ? undefined : this.write(file, entry, undefined);
    const isComparable = entry.tree?.size === user.size && user.size <= CHANGE_LIMITS.fileBytes;
    if (isComparable && (await this.holds(file, entry, stateAt(file)))) return;
    const isIgnored = !entry.edited && place.kinds.unitOf(file, false) !== undefined;
    if (isIgnored) this.noteIgnored(file, place);
    // The user's own times say which of their files was built from which, unless a command has built since.
    const isFirst = !entry.shown && !entry.edited;
    const keepsTime = isFirst || isIgnored || (!entry.edited && user.mtimeMs > this.manifest.collectedAt);
    await this.replace(file, entry, keepsTime ? user.mtimeMs : undefined, async (target) => {
      const flags = fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE;
      if (user.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(file), target);
      else if (user.size > COPIED_AT_ONCE) await fs.promises.copyFile(file, target, flags);
      else fs.copyFileSync(file, target, flags);
    });
  }

  private noteIgnored(file: string, { kinds }: Place): void {
    this.sawBuild ||= !/\.log$|\/\.env/.test(file) && !kinds.isCache(file, isFolder(file));
  }

  private async holds(file: string, entry: Entry, state: PathState | undefined): Promise<boolean> {
    if (!entry.shown || !state) return !entry.shown && !state;
    const size = (entry.tree ?? look(file))?.size;
    if (state.kind === "file" && state.bytes.length !== size) return false;
    const plain = state.kind === "file" && state.mode ? { ...state, mode: state.mode & PERMISSIONS } : state;
    return entry.state === state || sameState(entry.state ?? (await this.surface.read(file)), plain);
  }

  /** Any change of its attributes makes the overlay copy a file in, with its times, by cloning where it can. */
  private async copyUp(file: string, entry: Entry): Promise<void> {
    await this.plan.refreshed;
    const isLarge = (look(file)?.size ?? 0) > COPIED_AT_ONCE;
    await this.surface.at(file, (it) => (isLarge ? fs.promises.lchown(it, -1, -1) : fs.lchownSync(it, -1, -1)));
    this.record(file, entry);
  }

  private write(file: string, entry: Entry, state: PathState | undefined): Promise<void> {
    if (!state || state.kind === "folder") return this.replace(file, entry);
    return this.replace(file, entry, undefined, (target) => {
      if (state.kind === "link") return fs.symlinkSync(state.target, target);
      const handle = fs.openSync(target, "wx");
      try {
        fs.writeFileSync(handle, state.bytes);
        if (state.mode !== undefined) fs.fchmodSync(handle, state.mode & PERMISSIONS);
      } finally {
        fs.closeSync(handle);
      }
    });
  }

  /** Removes what is there, and has `make` put something in its place. */
  private async replace(
    file: string,
    entry: Entry,
    time?: number,
    make?: (target: string) => void | Promise<void>,
  ): Promise<void> {
    const { surface } = this;
    await this.plan.refreshed;
    if (entry.shown && isFolder(surface.view(file))) await this.removeFolder(file, entry);
    else if (entry.shown) await surface.change(file, (it) => fs.rmSync(it, { force: true }));
    Object.assign(entry, { shown: false, tree: undefined, state: undefined });
    this.wroteRules ||= file.endsWith("/.gitignore");
    if (!make) return;
    await surface.change(file, async (target) => {
      await make(target);
      const seconds = (time ?? Date.now() + 1) / 1000;
      fs.lutimesSync(target, seconds, seconds);
    });
    this.record(file, entry);
    entry.children = undefined;
    if (time === undefined && file.endsWith(".py")) await this.dropBytecode(file);
  }

  private async removeFolder(folder: string, entry: Entry): Promise<void> {
    const { surface } = this;
    for (const [name, child] of entry.children ?? []) await this.replace(`${folder}/${name}`, child);
    entry.children = undefined;
    if (
      await surface.change(folder, fs.rmdirSync).then(
        () => true,
        () => false,
      )
    )
      return;
    await surface.forget(folder);
    await surface.refresh();
    if (!look(surface.view(folder))) return;
    await surface.hide(folder);
    await surface.refresh();
  }

  /** Python trusts its bytecode while the source has the same size and the same time in whole seconds. */
  private async dropBytecode(source: string): Promise<void> {
    const cache = `${path.dirname(source)}/__pycache__`;
    for (const name of namesIn(this.surface.view(cache)).filter((it) => it.startsWith(path.basename(source, "py")))) {
      await this.surface.change(`${cache}/${name}`, fs.unlinkSync).catch(() => {});
    }
  }

  private record(file: string, entry: Entry): void {
    const held = this.surface.held(file);
    Object.assign(entry, { shown: held !== undefined, tree: held && stampOf(held) });
  }

  /** Lets the user's show, which it cannot in a folder that a command has made anew. */
  private async borrow(file: string, entry: Entry): Promise<boolean> {
    await this.plan.refreshed;
    await this.setOwned(this.manifest.owned.filter((folder) => !isWithin(folder, file)));
    await this.surface.forget(file);
    await this.surface.refresh();
    const shown = look(this.surface.view(file)) !== undefined;
    for (const key of Object.keys(entry)) delete entry[key as keyof Entry];
    return (entry.shown = shown);
  }

  private async setOwned(folders: string[]): Promise<void> {
    const { surface, manifest } = this;
    const [before, now] = [new Set(manifest.owned), new Set(folders)];
    const released = manifest.owned.filter((folder) => !now.has(folder));
    // What was deleted in an owned folder has left no mark.
    const deleted: string[] = [];
    if (released.length > 0) forEachEntry(manifest.roots, (file, { shown }) => void (shown || deleted.push(file)));
    for (const file of deleted) {
      if (
        released.some((folder) => isWithin(folder, file)) &&
        look(file) &&
        !foldersAbove(file).some((it) => now.has(it))
      )
        await surface.hide(file);
    }
    for (const folder of released) surface.setOwned(folder, false);
    // A mark alone would show as a file.
    manifest.owned = folders.filter((folder) => before.has(folder) || surface.held(folder)?.isDirectory());
    for (const folder of manifest.owned) if (!before.has(folder)) surface.setOwned(folder, true);
    this.isStale ||= released.length > 0 || folders.some((folder) => !before.has(folder));
  }
}
