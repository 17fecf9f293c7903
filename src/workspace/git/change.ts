import path from "node:path";
import { held, type Bytes } from "../../support/bytes";
import { pace } from "../../support/pace";
import { isSecretPath } from "../secrets/files";
import { importLfs, lfsObjectsOf } from "./lfs";
import { fields, gitFoldersAt, joined, readable, textAt, type Git } from "./site";
import {
  branchIn,
  commitIn,
  INDEX,
  indexEntries,
  INTENDED,
  isObjectId,
  isOperationSlot,
  isRef,
  isShared,
  operationIn,
  OPERATIONS,
  slotsWhere,
  stashEntries,
  type GitState,
  type Operation,
} from "./state";

const MAX_LISTED_COMMITS = 100;
const MAX_LISTED_PATHS = 8;
export const SUBMODULE_MODE = "160000";

/** What each slot of a `GitState` was and is to be. Where the two are the same, the change rests on that value. */
export type Slots = Record<string, [from: string | null, to: string | null]>;

/** All that git commands did to one repository, as plain data. */
export interface GitChange {
  top: string;
  slots: Slots;
  /** The new objects. */
  pack?: Bytes;
  /** The content that git-lfs keeps for them. */
  lfs?: Bytes[];
  /** The newest first. `count` is of them all. */
  commits?: { count: number; listed: { id: string; subject: string }[] };
  /** The paths that those commits change, secret files first. In a new repository, none is listed. */
  touched?: { count: number; listed: string[] };
  /** The refs, or HEAD, that lose commits. */
  rewritten?: string[];
  /** It stands half-way through this, so it can go into a tree but not to the user. */
  halfway?: Operation;
  /** Why else it cannot go to the user. */
  obstacle?: string;
  /** The secret file whose stand-in is among the new objects, by its real path. Such a change is never taken. */
  standIn?: string;
  /** For a new worktree, the top of its repository. */
  worktreeOf?: string;
  /** For a new shallow clone, the commits at which its history ends. */
  shallow?: string[];
}

export function difference(from: GitState, to: GitState): Slots {
  const slots: Slots = {};
  if (from === to) return slots;
  const changed = slotsWhere(from, (slot, value) => to.get(slot) !== value);
  for (const [slot, value] of changed) slots[slot] = [value, to.get(slot) ?? null];
  for (const [slot, value] of slotsWhere(to, (slot) => !from.has(slot))) slots[slot] = [null, value];
  return slots;
}

/** The state with one side of each slot in the place of what it holds. */
export function withSide(state: GitState, slots: Slots, side: "from" | "to"): GitState {
  if (Object.keys(slots).length === 0) return state;
  const next = new Map(state);
  for (const [slot, values] of Object.entries(slots)) {
    const value = values[side === "from" ? 0 : 1];
    if (value === null) next.delete(slot);
    else next.set(slot, value);
  }
  return next;
}

export function filterSlots(
  slots: Slots,
  keeps: (slot: string, from: string | null, to: string | null) => boolean,
): Slots {
  // An index can have a slot for each of thousands of files, and this is several times faster than a list of entries.
  const kept: Slots = {};
  for (const slot in slots) {
    const sides = slots[slot];
    if (sides && keeps(slot, sides[0], sides[1])) kept[slot] = sides;
  }
  return kept;
}

/** Without those that it only rests on. */
export function moving(slots: Slots): Slots {
  return filterSlots(slots, (_slot, from, to) => from !== to);
}

/** What takes the changes back, in the order for that. */
export function reversed(changes: readonly GitChange[]): GitChange[] {
  return changes.toReversed().map((change) => {
    const slots = Object.entries(change.slots).map(([slot, [from, to]]): [string, Slots[string]] => [slot, [to, from]]);
    return { ...change, slots: Object.fromEntries(slots) };
  });
}

/** The slots in which `state` is neither as the change found it nor as it would leave it. */
export function conflicts({ slots, worktreeOf }: GitChange, state: GitState): string[] {
  const [was, exists] = slots.repository ?? ["yes", "yes"];
  if (!was) return state.size > 0 ? ["repository"] : [];
  // A repository that goes must hold nothing else.
  const isLost = (slot: string): boolean => !slots[slot] && !isOperationSlot(slot) && !(worktreeOf && isShared(slot));
  const lost = exists ? [] : [...state.keys()].filter(isLost);
  const found = Object.entries(slots).flatMap(([slot, sides]) => (sides.includes(state.get(slot) ?? null) ? [] : slot));
  return [...found, ...lost];
}

/** The commits and tags that it names, the stash's apart. */
export function tipsIn(state: GitState): string[] {
  return slotsWhere(state, (slot, id) => (slot === "HEAD" || isRef(slot)) && isObjectId(id)).map(([, id]) => id);
}

/** Every object that the slots come to name. */
export function objectsOf(slots: Slots): string[] {
  return Object.entries(slots).flatMap(([slot, [from, to]]) => {
    if (from === to) return [];
    if (slot === "stash") return stashEntries(to).map(({ id }) => id);
    if (!slot.startsWith(INDEX)) return isObjectId(to?.trim()) ? to.trim() : [];
    return indexEntries(to).flatMap(({ flag, mode, id }) => (mode === SUBMODULE_MODE || flag === INTENDED ? [] : id));
  });
}

/** The slots that are worth taking from `base` to `now`, with those that they rest on. */
function slotsBetween(base: GitState, now: GitState, hasRefs: boolean): { slots: Slots; halfway?: Operation } {
  const all = difference(base, now);
  const halfway = Object.keys(all).some(isOperationSlot) ? operationIn(now) : undefined;
  // git leaves some notes behind when an operation ends. They matter only where it was the user's, and they go.
  const ends = operationIn(base) !== undefined;
  const slots = filterSlots(all, (slot, _from, to) => !isOperationSlot(slot) || !!halfway || (ends && to === null));
  if (halfway || slots.HEAD || commitIn(base) !== commitIn(now)) {
    for (const slot of ["HEAD", branchIn(base), branchIn(now), ...Object.keys(OPERATIONS)])
      if (slot !== undefined && (hasRefs || !isShared(slot)))
        slots[slot] ??= [base.get(slot) ?? null, base.get(slot) ?? null];
  }
  return { slots, halfway };
}

/**
 * The change from `base` to `now`, which is the state of `git`. Undefined where there is none. For a worktree whose
 * refs another change answers for, `first` is that one. What the repository borrows is left out of the pack, unless the repository is new.
 */
export async function changeBetween(
  git: Git,
  base: GitState,
  now: GitState,
  first?: { top: string; state: GitState },
): Promise<GitChange | undefined> {
  await pace();
  const { slots, halfway } = slotsBetween(base, now, !first);
  await pace();
  const moved = moving(slots);
  if (Object.keys(moved).length === 0) return undefined;
  const isNew = base.size === 0 && !first;
  const worktreeOf = base.size === 0 ? first?.top : undefined;
  const old = [...new Set([...tipsIn(base), ...(first ? tipsIn(first.state) : [])])].map((id) => `^${id}`);
  await pace();
  const lasting = filterSlots(moved, (slot) => !isOperationSlot(slot) && !slot.startsWith(INDEX));
  const tips = tipsIn(withSide(new Map(), lasting, "to"));
  await pace();
  const objects = objectsOf(slots);
  await pace();
  const [pack, lfs, commits, touched, rewritten] = await Promise.all([
    packOf(git, objects, old, isNew),
    lfsObjectsOf(git, objects, old),
    commitsOf(git, tips, old),
    touchedBy(git, isNew ? [] : tips, old),
    rewrittenIn(git, slots, [commitIn(base), commitIn(now)]),
  ]);
  const ends = isNew ? textAt(git.site, path.join(gitFoldersAt(git.site, git.top)?.common ?? "", "shallow")) : "";
  const shallow = ends ? ends.split("\n").filter(isObjectId) : undefined;
  return { top: git.top, slots, pack, lfs, commits, touched, rewritten, halfway, worktreeOf, shallow };
}

export async function packOf(git: Git, objects: string[], old: string[], isNew: boolean): Promise<Bytes | undefined> {
  if (objects.length === 0) return undefined;
  const args = ["pack-objects", "--revs", "--stdout", "--quiet", "--missing=allow-promisor"];
  const pack = await git.readBytes(isNew ? args : [...args, "--local"], joined([...objects, ...old], "\n"));
  return held(pack)?.readUInt32BE(8) === 0 ? undefined : pack;
}

/** Adds the change's objects, which git checks first. No ref moves. */
export async function importPack(git: Git, { pack, lfs, slots }: GitChange): Promise<void> {
  if (pack !== undefined) await git.write(["index-pack", "--stdin", "--fsck-objects"], pack);
  await importLfs(git, lfs);
  const objects = objectsOf(slots);
  const check = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all"];
  if (objects.length > 0) await git.read(check, joined(objects, "\n"));
}

/** Those that `tips` reach. Each of `old` begins with `^`. */
export async function commitsOf(git: Git, tips: string[], old: string[]): Promise<GitChange["commits"]> {
  if (tips.length === 0) return undefined;
  const args = ["log", "-z", "--topo-order", "--encoding=UTF-8", "--format=%H %s", "--stdin", "--"];
  const lines = fields(await git.read(args, joined([...tips, ...old], "\n")));
  const listed = lines.slice(0, MAX_LISTED_COMMITS).map((line) => {
    const [id = "", ...words] = readable(line).split(" ");
    return { id, subject: words.join(" ") };
  });
  return lines.length > 0 ? { count: lines.length, listed } : undefined;
}

/** A commit can hold what no diff of the files shows, such as the user's own work that `git add -A` swept up. */
async function touchedBy(git: Git, tips: string[], old: string[]): Promise<GitChange["touched"]> {
  if (tips.length === 0) return undefined;
  const args = ["log", "-z", "--format=", "--name-only", "--no-renames", "--root", "--stdin", "--"];
  const names = [...new Set(fields(readable(await git.read(args, joined([...tips, ...old], "\n")))))].filter(Boolean);
  names.sort().sort((a, b) => Number(isSecretPath(b)) - Number(isSecretPath(a)));
  return names.length > 0 ? { count: names.length, listed: names.slice(0, MAX_LISTED_PATHS) } : undefined;
}

async function rewrittenIn(git: Git, slots: Slots, head: (string | undefined)[]): Promise<string[]> {
  const refs = filterSlots(moving(slots), (slot) => isRef(slot) && !isOperationSlot(slot));
  const rewritten: string[] = [];
  for (const [slot, [from, to]] of Object.entries({ ...refs, HEAD: head }))
    if (isObjectId(from) && from !== to && !(isObjectId(to) && (await git.isIn(from, to)))) rewritten.push(slot);
  return rewritten;
}
