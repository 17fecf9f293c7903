// Each repository in a chat's tree has a git folder of its own, which borrows the user's objects. Before a command,
// `prepare` makes it the user's state with the pending change on top; after it, `collect` reads the change anew.
// Its settings are the model's to write, so git runs on it only behind the wall.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { explain, Failure } from "../../support/errors";
import { parseJson } from "../../support/json";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import {
  changeBetween,
  conflicts,
  difference,
  SUBMODULE_MODE,
  withSide,
  type GitChange,
} from "../../workspace/git/change";
import type { FrozenFiles } from "../../workspace/frozen";
import { removeRepository } from "../../workspace/git/making";
import { replay } from "../../workspace/git/replay";
import {
  asGitName,
  Git,
  gitFoldersAt,
  joined,
  readable,
  statAt,
  textAt,
  topAbove,
  usersSite,
  type GitFolders,
  type Site,
} from "../../workspace/git/site";
import { INDEX, indexEntries, isShared, readGitState, slotsWhere, type GitState } from "../../workspace/git/state";
import { slashed } from "../files";
import { endsOf } from "./change-ends";
import { hasCommittedDenied } from "./denied-history";
import {
  contentFolders,
  copyIn,
  copySettings,
  repositoryFolders,
  settingsDigest,
  stampOfGit,
  withoutIndex,
  type Borrowing,
} from "./git-folder";
import { namesTheCopy, reachOutside } from "./git-obstacles";
import {
  copyObjects,
  hasDenied,
  lentFolders,
  NOTHING_WITHHELD,
  slotsToSkip,
  standInAmong,
  swapCredentials,
  withFlag,
  withheldAt,
  type Contents,
} from "./withheld";

export interface RepositoriesOptions extends Borrowing {
  /** For git on the user's own repositories. */
  env: NodeJS.ProcessEnv;
  /** Real paths. */
  roots: readonly string[];
  /** Takes how far each history has been searched for denied files. */
  searched: string;
  /** Commands are shown the user's version of no other folder than these. */
  showOnly(folders: ReadonlySet<string>): void;
}

export interface CollectedGit {
  /** All that is pending now. Undefined where that is as before. */
  changes?: GitChange[];
  /** For the model. */
  notes: string[];
}

interface Reading {
  stamp: string;
  state: GitState;
}

interface Worktree {
  top: string;
  /** The first worktree of a repository answers for the refs of all. For any other, this is that one's top. */
  sharesWith: string | undefined;
  change: GitChange | undefined;
}

interface Kept extends Worktree {
  users: Reading;
  tree: Reading;
  settings: string;
  /** What was withheld when it was brought in step, and the slots whose flag is ours. */
  skipping?: { paths: string; slots: string[] };
  /** The user's folders that hold its contents, and whether a denied file may be among those. */
  contents?: Contents;
}

/** In each git folder of the tree that is accounted for. Without it, a command has made or replaced that folder. */
const MARK = "reasonix-pair.json";

interface Mark {
  /** Who last read it. Another process's reading is out of date. */
  reader: string;
  /** The digest of the user's settings as they were copied. Missing where the chat made the repository. */
  copied?: string;
  /** The version of what is denied, and whether the repository has objects of its own for that. */
  denied?: { version: string; isStored: boolean };
}

const NOTHING: Reading = { stamp: "", state: new Map() };
/** Of the user's repositories, while any tree holds them. Each check gets a new tree. */
const lastRead = new Map<string, WeakRef<Reading>>();

export class Repositories {
  private readonly reader = randomUUID();
  private readonly users: Site;
  private readonly kept = new Map<string, Kept>();
  private readonly areas: string[];
  private readonly failures: string[] = [];
  private readonly told = new Set<string>();
  /** These stand in the place of the user's states. */
  private frozen: FrozenFiles["git"] | undefined;
  private withheld = NOTHING_WITHHELD;

  constructor(private readonly tree: RepositoriesOptions) {
    this.users = usersSite(tree.env);
    this.areas = [...tree.roots, ...repositoryFolders(tree.roots)];
  }

  /** Call it once the files are in step. `usersTops` are the folders in the roots that are known to hold a `.git`. */
  async prepare(
    pending: readonly GitChange[],
    usersTops: readonly string[] = [],
    frozen?: FrozenFiles["git"],
    withheld = NOTHING_WITHHELD,
  ): Promise<void> {
    [this.frozen, this.withheld] = [frozen, withheld];
    const above = this.tree.roots.flatMap((root) => topAbove(this.users, root) ?? []);
    const others = [...usersTops, ...pending.map(({ top }) => top), ...this.kept.keys()];
    const tops = new Set([...above, ...others.sort()]);
    const firsts = new Map<string, string>();
    for (const top of tops) {
      const change = pending.find((it) => it.top === top);
      const folders = change?.slots.repository ? undefined : gitFoldersAt(this.users, top);
      const worktree = { top, change, sharesWith: change?.worktreeOf ?? (folders && firsts.get(folders.common)) };
      if (folders && !worktree.sharesWith) firsts.set(folders.common, top);
      const before = this.kept.get(top)?.users;
      try {
        // Whatever a command has done to the folder, a new one can be made.
        await this.bringInStep(worktree, folders, false).catch(() => this.bringInStep(worktree, folders, true));
      } catch (error) {
        // What git did to a half-made folder would be lost in silence. What is pending outlasts this.
        if (this.isPlain(top)) fs.rmSync(this.tree.onHost(path.join(top, ".git")), { recursive: true, force: true });
        this.failures.push(`git cannot be used in ${top}: ${explain(error)}`);
        this.kept.set(top, { ...worktree, users: NOTHING, tree: NOTHING, settings: "" });
      }
      const after = this.kept.get(top)?.users;
      if (after && after !== before) for (const submodule of submodulesIn(top, after.state)) tops.add(submodule);
    }
    if (withheld.version) this.tree.showOnly(lentFolders([...this.kept.values()]));
  }

  /** `treeTops` are the folders of the tree, not ignored, in which a `.git` has appeared. */
  async collect(treeTops: readonly string[] = []): Promise<CollectedGit> {
    const notes: string[] = [];
    const before = this.changes();
    const tops = new Set([...this.kept.keys(), ...[...this.tree.roots, ...treeTops].sort()]);
    for (const top of tops) {
      const [kept, folders] = [this.kept.get(top), this.foldersInTree(top)];
      const isUsers = !kept?.change?.slots.repository && gitFoldersAt(this.users, top) !== undefined;
      if (isUsers && (!kept || kept.users === NOTHING)) continue;
      if (isUsers && !(folders && this.markIn(folders))) {
        notes.push(...this.once([`The user keeps their repository in ${top}: it cannot be deleted or replaced.`]));
      } else if (!folders) this.kept.delete(top);
      else
        for (const submodule of await this.read(kept ?? this.adopt(top, folders), folders, notes)) tops.add(submodule);
    }
    const changes = this.changes();
    const isSame = changes.length === before.length && changes.every((change, index) => change === before[index]);
    return { changes: isSame ? undefined : changes, notes };
  }

  /** git takes a file for changed by its size alone, unless the index lacks that. A mended file has another. */
  async forgetSizes(files: readonly string[]): Promise<void> {
    for (const { top, tree } of this.kept.values()) {
      const lines = files.flatMap((file) => {
        const name = asGitName(pathWithin(top, file) ?? "");
        const entries = indexEntries(tree.state.get(INDEX + name)).filter(({ flag }) => flag === "H");
        return entries.map(({ mode, id, stage }) => `${mode} ${id} ${stage}\t${name}`);
      });
      if (lines.length > 0)
        await new Git(this.tree, top).write(["update-index", "-z", "--index-info"], joined(lines)).catch(() => {});
    }
  }

  /** Whether the chat has staged or committed a file, so that no ignore rule holds for it. */
  tracked(file: string): boolean {
    return this.changes().some(({ top, slots }) => slots[INDEX + asGitName(pathWithin(top, file) ?? "")]?.[1]);
  }

  private changes(): GitChange[] {
    return [...this.kept.values()].flatMap(({ change }) => change ?? []);
  }

  /** `folders` are the user's, and missing where the chat made the repository. */
  private async bringInStep(worktree: Worktree, folders: GitFolders | undefined, anew: boolean): Promise<void> {
    const { top, sharesWith, change } = worktree;
    const found = this.foldersInTree(top);
    const { withheld } = this;
    const marked = anew ? undefined : found && this.markIn(found);
    const mark = folders && (marked?.denied?.version ?? "") !== withheld.version ? undefined : marked;
    const kept = mark?.reader === this.reader ? this.kept.get(top) : undefined;
    const frozen = folders && this.frozen?.get(top);
    const stamp = frozen ? "frozen" : folders ? stampOfGit(this.users, folders) : "";
    const paths = [...withheld.files.keys(), ...withheld.swaps].join("\0");
    if (kept?.users.stamp === stamp && kept.change === change && kept.skipping?.paths === paths) return;
    // A folder that the chat has deleted or moved does not come back for the sake of its `.git`.
    if (folders ? !statAt(this.tree, top) && !change : !change?.slots.repository) {
      if (mark) await removeRepository(new Git(this.tree, top));
      return void this.kept.delete(top);
    }
    if (!this.isPlain(top) || (folders && !this.isPlain(path.dirname(folders.own), folders.own)))
      throw noRepository(top);

    let users = kept?.users.stamp === stamp ? kept.users : NOTHING;
    if (folders && users === NOTHING) users = frozen ? { stamp, state: frozen } : await this.usersAt(worktree, stamp);
    const copied = folders && settingsDigest(this.users, folders);
    const isUsable = mark !== undefined && (mark.copied === undefined) === (copied === undefined);
    let state = isUsable ? kept?.tree.state : undefined;
    if (!isUsable) {
      const dotGit = path.join(top, ".git");
      await fs.promises.rm(this.tree.onHost(dotGit), { recursive: true, force: true });
      for (const file of new Set(folders && [dotGit, sharesWith ? folders.own : folders.common]))
        await copyIn(this.tree, file);
      if (folders && stampOfGit(this.users, folders) === stamp) state = users.state;
    } else if (folders && mark.copied !== copied) await copySettings(this.tree, folders);

    const pending = withSide(users.state, change?.slots ?? {}, "to");
    const skipping = { paths, slots: slotsToSkip(top, pending, withheld) };
    const wanted = withFlag(pending, skipping.slots, "S");
    const before = isUsable ? mark.denied : undefined;
    const isStored =
      !!folders &&
      (before?.isStored ||
        hasDenied(top, skipping.slots, withheld) ||
        ((!isUsable || users !== kept?.users) &&
          (await hasCommittedDenied(new Git(this.users, top), users.state, withheld, this.tree.searched))));
    const earlier = before?.isStored ? kept?.users : undefined;
    if (folders) swapCredentials(withheld, this.placesIn(folders, top));
    if (folders && isStored && users !== earlier) {
      const gits: [Git, Git] = [new Git(this.users, top), new Git(this.tree, top)];
      await copyObjects(gits, [users.state, (earlier ?? NOTHING).state], withheld, this.placesIn(folders, top));
    }
    const slots = difference(state ?? (await this.stateOf(this.tree, worktree)), wanted);
    if (Object.keys(slots).length > 0) await replay(this.tree, [{ ...change, top, slots }]);
    const made = this.foldersInTree(top);
    if (!made) throw noRepository(top);
    if (!kept || mark?.copied !== copied || before?.isStored !== isStored)
      this.setMark(made, { reader: this.reader, copied, denied: { version: withheld.version, isStored } });
    // What a job has done since the last reading is still to be collected, so an older stamp stays.
    const tree = { stamp: kept && isUsable ? kept.tree.stamp : stampOfGit(this.tree, made), state: wanted };
    const isPrivate = isStored || !!withheldAt(withheld.files, slashed(top));
    const contents = folders && withheld.version ? { folders: contentFolders(folders.common), isPrivate } : undefined;
    this.kept.set(top, { ...worktree, users, tree, skipping, contents, settings: settingsDigest(this.tree, made) });
  }

  private async usersAt(worktree: Worktree, stamp: string): Promise<Reading> {
    const place = `${worktree.top}\0${worktree.sharesWith}`;
    const last = lastRead.get(place)?.deref();
    const reading = last?.stamp === stamp ? last : { stamp, state: await this.stateOf(this.users, worktree) };
    lastRead.set(place, new WeakRef(reading));
    return reading;
  }

  /** Gives where this process may write in a git folder of the tree. */
  private placesIn({ common }: GitFolders, top: string): (...names: string[]) => string {
    return (...names) => {
      const file = path.join(common, ...names);
      if (!this.isPlain(file)) throw noRepository(top);
      fs.mkdirSync(this.tree.onHost(path.dirname(file)), { recursive: true });
      return this.tree.onHost(file);
    };
  }

  /** Begins to keep a repository or a worktree that a command has made. */
  private adopt(top: string, { own, common }: GitFolders): Kept {
    const first = [...this.kept.keys()].find((other) => own !== common && this.foldersInTree(other)?.common === common);
    const kept = { top, sharesWith: first, users: NOTHING, tree: NOTHING, settings: "", change: undefined };
    this.kept.set(top, kept);
    return kept;
  }

  /** Takes in what has happened to one repository. Where its git folder has changed, it returns the submodules. */
  private async read(kept: Kept, folders: GitFolders, notes: string[]): Promise<string[]> {
    const { top, sharesWith, change } = kept;
    if (!this.markIn(folders)) this.setMark(folders, { reader: this.reader });
    const stamp = stampOfGit(this.tree, folders);
    if (stamp === kept.tree.stamp) return [];
    const settings = settingsDigest(this.tree, folders);
    if (settings !== kept.settings && !sharesWith)
      notes.push(
        `git settings, remotes and hooks written in ${top} stay in the sandbox. So does an upstream: where a branch needs one, give the user the command git branch -u REMOTE/BRANCH NAME.`,
      );
    kept.settings = settings;
    try {
      const isOnlyIndex = withoutIndex(stamp) === withoutIndex(kept.tree.stamp);
      const state = await this.stateOf(this.tree, kept, isOnlyIndex ? kept.tree.state : undefined);
      const isSame = !change?.obstacle && Object.keys(difference(kept.tree.state, state)).length === 0;
      kept.tree = { stamp, state };
      if (isSame) return submodulesIn(top, state);
      const git = new Git(this.tree, top);
      const [base, flagged] = await endsOf(git, kept.users.state, state, change);
      const now = withFlag(flagged, kept.skipping?.slots ?? [], "H");
      // A command can clear the flags.
      if (kept.skipping?.slots.length) kept.skipping.paths = "?";
      const first = this.kept.get(sharesWith ?? "");
      const next = await changeBetween(git, base, now, first && { top: first.top, state: first.tree.state });
      kept.change = next && {
        ...next,
        obstacle: reachOutside(this.users, this.tree, next) ?? (await namesTheCopy(git, next)),
      };
      if (kept.change?.pack) kept.change.standIn = await standInAmong(git, kept.change, base, this.withheld);
      if (kept.change?.obstacle) notes.push(`Nothing can be applied like this. ${kept.change.obstacle}`);
      return submodulesIn(top, state);
    } catch (error) {
      const obstacle = t("What git did in {0} could not be read. {1}", top, explain(error));
      kept.change = { slots: {}, ...change, top, obstacle };
      this.setMark(folders, { ...this.markIn(folders), reader: "" });
      notes.push(`${obstacle} The next command finds the repository as it was before this one.`);
      return [];
    }
  }

  /** For the model, once each: a repository that could not be prepared, and a branch that has moved meanwhile. */
  news(): string[] {
    const notes = [...this.kept.values()].flatMap(({ change, users }) =>
      (change ? conflicts(change, users.state) : []).flatMap((slot) => {
        const id = users.state.get(slot)?.slice(0, 12);
        if (!slot.startsWith("refs/heads/") || id === undefined) return [];
        const moved = `The user's ${readable(slot.slice("refs/heads/".length))} has moved to ${id}`;
        return `${moved}. Your commits can be applied once they build on that: git rebase --autostash ${id}`;
      }),
    );
    return this.once([...this.failures.splice(0), ...notes]);
  }

  private once(notes: string[]): string[] {
    return notes.filter((note) => !this.told.has(note) && this.told.add(note));
  }

  private async stateOf(site: Site, { top, sharesWith }: Worktree, besidesIndex?: GitState): Promise<GitState> {
    const state = await readGitState(new Git(site, top), besidesIndex);
    return sharesWith ? new Map(slotsWhere(state, (slot) => !isShared(slot))) : state;
  }

  /** Only those that this process can use without being led out of the tree. */
  private foldersInTree(top: string): GitFolders | undefined {
    const folders = this.isPlain(path.join(top, ".git")) ? gitFoldersAt(this.tree, top) : undefined;
    return folders && this.isPlain(folders.own) && this.isPlain(folders.common) ? folders : undefined;
  }

  /** Whether `inside` is in the tree, and no link lies on the way to `file`. */
  private isPlain(file: string, inside = file): boolean {
    const area = this.areas.find((folder) => pathWithin(folder, inside) !== undefined);
    if (area === undefined) return false;
    for (let at = file; at.length > area.length; at = path.dirname(at))
      if (statAt(this.tree, at)?.isSymbolicLink()) return false;
    return true;
  }

  private markIn({ own }: GitFolders): Mark | undefined {
    return (parseJson(textAt(this.tree, path.join(own, MARK)) ?? "") as Mark | null) ?? undefined;
  }

  private setMark({ own }: GitFolders, mark: Mark): void {
    const file = this.tree.onHost(path.join(own, MARK));
    fs.rmSync(file, { recursive: true, force: true });
    fs.writeFileSync(file, JSON.stringify(mark), { flag: "wx" });
  }
}

function submodulesIn(top: string, state: GitState): string[] {
  const slots = slotsWhere(state, (slot, value) => value.startsWith(SUBMODULE_MODE, 2) && slot.startsWith(INDEX));
  return slots.map(([slot]) => path.join(top, readable(slot.slice(INDEX.length))));
}

function noRepository(top: string): Error {
  return new Failure("no-repository", t("{0} is not in a git repository. Run git init there first.", top));
}
