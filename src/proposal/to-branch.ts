// The chat's result as a new branch: its commits, and one more for what it left uncommitted. The user's own uncommitted
// work is in the files that the chat saw, and is taken out again wherever the two can be told apart.
import path from "node:path";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { pace } from "../support/pace";
import { pathWithin } from "../workspace/boundary";
import { commitsOf, importPack, moving, tipsIn, withSide, type GitChange } from "../workspace/git/change";
import { bytesOf, MODES, namesBetween, treeWith, versionsIn, type Version } from "../workspace/git/scratch";
import { asGitName, fields, Git, joined, readable, topAbove, usersSite } from "../workspace/git/site";
import { branchIn, commitIn, INDEX, isOperationSlot, slotsWhere } from "../workspace/git/state";
import { realPath } from "../workspace/real-path";
import type { AppliedEdits } from "./applied";
import { byFile } from "./plan-undo";
import type { Commits } from "./commits";
import { readCurrent, withText, type Content } from "./content";
import { mergeCleanly } from "../support/merge";
import { rejectedIn } from "./rejected";
import { realPlace, resultOf, storeVersions } from "./result";
import { sharesOf } from "./shares";
import { decisionOn, planWrites } from "./plan-apply";
import { newId, type ProposalStore } from "./store";

export interface Branched {
  /** How many commits the branch has beyond where it starts. */
  commits: number;
  /** The ignored files, which are not committed and stay pending. */
  ignored: string[];
  /** The files in which the user's uncommitted work could not be told from the chat's, so that the branch has both. */
  mixed: string[];
  /** The files whose rejected changes kept the chat's own commits out. */
  withheld: string[];
  /** The chat's git commands also changed the stash or other refs, which the branch cannot hold. */
  leftRefs: boolean;
}

interface Parts {
  store: ProposalStore;
  commits: Commits;
  applied: AppliedEdits;
}

/** One file as the chat found it and as it leaves it, by its real place. */
type Sides = Map<string, { file: string; found: Content | undefined; left: Content | undefined }>;

/** Throws unless a branch of this name can be made in the repository that holds `folder`. */
export async function checkBranchName(folder: string, env: NodeJS.ProcessEnv, name: string): Promise<void> {
  const site = usersSite(env);
  const top = topAbove(site, realPath(folder));
  if (top === undefined)
    throw new Failure("no-repository", t("{0} is not in a git repository. Run git init there first.", folder));
  const git = new Git(site, top);
  const taken = fields(readable(await git.read(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])), "\n");
  const spelled = await git.read(["check-ref-format", "--branch", name]).catch(() => "");
  if (readable(spelled) !== `${name}\n` || name === "@")
    throw new Failure("no-branch", t('git takes no branch named "{0}". Give a name such as fix/login.', name));
  const other = taken.find((it) => it === name || it.startsWith(`${name}/`) || name.startsWith(`${it}/`));
  if (other !== undefined)
    throw new Failure("no-branch", t("The branch {0} exists already. Give another name.", other));
}

export async function toBranch(parts: Parts, name: string, message: string): Promise<Branched> {
  const { store, commits } = parts;
  const { workspace, ledger, env } = store;
  const { outcome } = await store.transact(async () => {
    const obstacle = commits.obstacle();
    if (obstacle !== undefined) throw new Failure("git-not-ready", t("No branch was made. {0}", obstacle));
    const sides = await sidesOf(parts);
    const pending = commits.pending();
    const made = pending.find(({ slots }) => slots.repository);
    if (made)
      throw new Failure("no-branch", t("A branch cannot hold the new repository in {0}. Use /apply.", made.top));
    const byTop = new Map<string, Sides>(pending.map(({ top }) => [top, new Map()]));
    for (const [place, it] of sides) {
      await pace();
      const top = topAbove(usersSite(env), path.dirname(place));
      if (top === undefined)
        throw new Failure(
          "no-branch",
          t("{0} is in no git repository, so no branch can hold it.", workspace.display(it.file)),
        );
      byTop.set(top, (byTop.get(top) ?? new Map()).set(place, it));
    }
    for (const top of byTop.keys()) await checkBranchName(top, env, name);

    const outcome: Branched = { commits: 0, ignored: [], mixed: [], withheld: [], leftRefs: false };
    const git: GitChange[] = [];
    for (const [top, own] of byTop) {
      const change = pending.find((it) => it.top === top) ?? { top, slots: {} };
      const branch = await commitResult(parts, change, own, message, outcome);
      if (!branch) continue;
      const ref: GitChange = {
        top,
        slots: { [asGitName(`refs/heads/${name}`)]: [null, branch.tip] },
        commits: branch.commits,
      };
      git.push(await commits.signed(ref, [ref]));
    }
    const [id, entries] = [newId(), [...ledger.pending.values()].filter(({ file }) => !outcome.ignored.includes(file))];
    const { cards = [] } = ledger.git ?? entries.at(-1) ?? ledger.having("applied").at(-1) ?? {};
    const stored = await commits.save(git, { cards, since: ledger.events.size });
    if (!stored) throw new Failure("no-branch", t("This chat has changed nothing that a branch could hold."));
    const decided = [
      ...entries
        .flatMap((entry) => sharesOf(store, entry))
        .map(({ edit }) => decisionOn(edit, "discarded", { branch: name })),
      ...(ledger.git ? [commits.decision(ledger.git, "discarded", { branch: name })] : []),
      commits.decision(stored, "applied", { apply: id, branch: name }),
    ];
    const batch = { id, changes: [], folders: [] };
    const gone = entries.map(({ file }) => file);
    return {
      writes: [],
      git,
      outcome,
      step: { kind: "applied" as const, pending: [], gone, decided, batch, git: null },
    };
  });
  return outcome;
}

/** What is already applied is a part of the result too. */
async function sidesOf({ store, applied }: Parts): Promise<Sides> {
  const { workspace } = store;
  const sides: Sides = new Map();
  const set = (file: string, found: Content | undefined, left: Content | undefined): void => {
    const place = realPlace(workspace, file);
    sides.set(place, { file, found: sides.has(place) ? sides.get(place)?.found : found, left });
  };
  for (const decisions of byFile(store.ledger.having("applied"))) {
    const [{ from, before, after }, file] = [await applied.ends(decisions), decisions.at(-1)?.file];
    if (from) set(from, before, undefined);
    if (from && file) set(file, undefined, after);
  }
  for (const stored of store.ledger.pending.values()) {
    const { file, operation, base, text, encoding, bytes, mode } = store.entry(stored);
    try {
      for (const write of (await planWrites(store, [stored])).writes) set(write.file, write.current, resultOf(write));
    } catch (error) {
      // An edit that no longer fits the user's file still fits the commit that the chat began from.
      if (operation !== "edit" || bytes) throw error;
      const [name, now] = [workspace.display(file), await readCurrent(workspace, file)];
      const found = await withText({ encoding, mode: now?.mode }, base, name);
      set(file, found, await withText({ encoding, mode: mode ?? now?.mode }, text, name));
    }
  }
  return sides;
}

/** Stores the result's commits in one repository, and moves no ref. Undefined where there are none. */
async function commitResult(
  { store, commits }: Parts,
  change: GitChange,
  sides: Sides,
  message: string,
  outcome: Branched,
): Promise<({ tip: string } & Pick<GitChange, "commits">) | undefined> {
  const { workspace, env } = store;
  const { top, slots } = change;
  const git = new Git(usersSite(env), top);
  const state = workspace.frozen?.git.get(top) ?? (await commits.stateAt(top));
  const refs = new Map(slotsWhere(state, (slot) => !slot.startsWith(INDEX)));
  const after = withSide(refs, slots, "to");
  const writes = [...sides.values()].map(({ file, left }) => ({ file, next: left }));
  const withheld = change.commits ? await rejectedIn(store, change, commits.pending(), tipsIn(refs), writes) : [];
  const start = commitIn(withSide(refs, slots, "from"));
  const parent = withheld.length > 0 ? start : commitIn(after);
  if (parent !== start) await importPack(git, change);
  const isLeft = (slot: string): boolean =>
    slot === "stash" || (slot.startsWith("refs/") && !isOperationSlot(slot) && slot !== branchIn(after));
  outcome.leftRefs ||= Object.keys(moving(slots)).some(isLeft);
  outcome.withheld.push(...withheld);

  const committed = await namesBetween(git, start, parent);
  const asked = [...committed, ...[...sides.keys()].map((place) => pathWithin(top, place) ?? "")];
  const users = await versionsIn(git, start, asked);
  const chats = parent === start ? users : await versionsIn(git, parent, asked);
  // What the chat committed and then changed back is as the user has it, and so not pending.
  for (const name of committed) {
    const place = path.join(top, name);
    const root = workspace.roots.find((it) => pathWithin(realPath(it), place));
    const isFile = [users.get(name), chats.get(name)].every((it) => !it || Object.values(MODES).includes(it.mode));
    if (!root || !isFile || sides.has(place)) continue;
    const file = workspace.canonical({ root, real: place });
    const current = await readCurrent(workspace, file);
    sides.set(place, { file, found: current, left: current });
  }
  const names = [...sides.keys()].map((place) => pathWithin(top, place) ?? "");
  const question = joined(names.filter((name) => !chats.has(name)).map((name) => `./${asGitName(name)}`));
  const ignored = fields(readable(await git.read(["check-ignore", "-z", "--stdin"], question).catch(() => "")));
  for (const place of ignored.map((name) => path.join(top, name))) {
    outcome.ignored.push(sides.get(place)?.file ?? place);
    sides.delete(place);
  }

  const versions = (side: "found" | "left"): Promise<Map<string, Version | undefined>> =>
    storeVersions(
      git,
      top,
      [...sides].map(([place, it]) => [place, it[side]]),
    );
  const [found, result] = [await versions("found"), await versions("left")];
  for (const [name, left] of result) {
    const four = { users: users.get(name), chats: chats.get(name), found: found.get(name), left };
    const { version, isMixed } = await withoutUsersWork(git, four);
    result.set(name, version);
    if (isMixed) outcome.mixed.push(sides.get(path.join(top, name))?.file ?? name);
  }
  let tip = parent;
  if ([...result].some(([name, version]) => !isSame(version, chats.get(name)))) {
    const tree = await treeWith(top, env, parent, result);
    tip = (await git.read(["commit-tree", tree, ...(parent ? ["-p", parent] : [])], asGitName(`${message}\n`))).trim();
  }
  if (tip === undefined || tip === start) return undefined;
  const made = await commitsOf(git, [tip], start === undefined ? [] : [`^${start}`]);
  outcome.commits += made?.count ?? 0;
  return { tip, commits: made };
}

function isSame(a: Version | undefined, b: Version | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}

/** A file in the user's commit and in the chat's, and on the disk as the chat found it and left it. */
type FourVersions = Record<"users" | "chats" | "found" | "left", Version | undefined>;

async function withoutUsersWork(
  git: Git,
  { users, chats, found, left }: FourVersions,
): Promise<{ version?: Version; isMixed?: boolean }> {
  if (isSame(found, left) && found?.id !== users?.id && !(found && users && chats)) return { version: chats };
  if (!left) return {};
  // Where the chat has not changed a mode, the commit knows it better than a disk that may have none.
  const keepsMode = chats && found?.mode === left.mode && users?.mode === chats.mode;
  const version = keepsMode ? { ...left, mode: chats.mode } : left;
  if (version.id === chats?.id || found?.id === users?.id || !found) return { version };
  if (!users || !chats) return { version, isMixed: !chats };
  const [before, committed, theirs, result] = await Promise.all(
    [found, chats, users, version].map(async (it) => (await bytesOf(git, it)).toString("latin1")),
  );
  const without = (text = ""): string | undefined =>
    text.includes("\0") ? undefined : mergeCleanly(before ?? "", theirs ?? "", text);
  // The chat has committed that work itself.
  if (chats.id !== users.id && without(committed) !== committed) return { version };
  const text = without(result);
  if (text === undefined) return { version, isMixed: true };
  return { version: { ...version, id: (await git.read(["hash-object", "-w", "--stdin"], text)).trim() } };
}
