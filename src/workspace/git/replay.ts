// One replay serves Apply, Undo, redo, recovery after a crash, and keeping a tree's repository in step. It runs after
// the files are in place, and none of a repository's hooks or other programs run.
import fs from "node:fs/promises";
import path from "node:path";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { pace } from "../../support/pace";
import { difference, filterSlots, importPack, moving, reversed, withSide, type GitChange, type Slots } from "./change";
import { makeRepository, registerSubmodule, removeRepository } from "./making";
import { Git, gitFoldersAt, joined, readable, statAt, type Site } from "./site";
import {
  INDEX,
  indexEntries,
  INTENDED,
  isObjectId,
  isOperationFile,
  isRef,
  OPERATION_FOLDERS,
  readGitState,
  stashEntries,
  SYMBOLIC,
  type GitState,
} from "./state";

const REASON = "reasonix-pair";

/** Each ref moves only from where its change says that it is. After a failure, `takeBack` restores the rest. */
export async function replay(site: Site, changes: readonly GitChange[]): Promise<void> {
  for (const change of changes) {
    const git = new Git(site, change.top);
    const [was, exists] = change.slots.repository ?? ["yes", "yes"];
    if (!exists) await removeRepository(git);
    else if (was) await setSlots(git, change);
    else {
      await makeRepository(git, change);
      const made = await readGitState(git);
      await setSlots(git, { ...change, slots: difference(made, withSide(made, change.slots, "to")) });
      await registerSubmodule(git, change);
    }
  }
}

/** Whether all that the changes move is as they leave it. */
export async function isReplayed(site: Site, changes: readonly GitChange[]): Promise<boolean> {
  for (const { top, slots } of changes) {
    const state = await readGitState(new Git(site, top));
    if (Object.entries(moving(slots)).some(([slot, [, to]]) => (state.get(slot) ?? null) !== to)) return false;
  }
  return true;
}

/** Takes back as much of a replay as was done. What someone else has changed since stays. */
export async function takeBack(site: Site, changes: readonly GitChange[]): Promise<void> {
  for (const change of reversed(changes)) {
    const state = await readGitState(new Git(site, change.top));
    const { repository, stash } = change.slots;
    const slots = filterSlots(change.slots, (slot, from) => (state.get(slot) ?? null) === from);
    if (stash && isBetween(state, stash)) slots.stash = [state.get("stash") ?? null, stash[1]];
    if (!repository || slots.repository) await replay(site, [{ ...change, slots }]);
  }
}

/** The stash is rewritten entry by entry, so an interrupted one is the start of either list. */
function isBetween(state: GitState, sides: Slots[string]): boolean {
  return sides.some((side) => (side ?? "").startsWith(state.get("stash") ?? ""));
}

async function setSlots(git: Git, change: GitChange): Promise<void> {
  const slots = moving(change.slots);
  const among = (fits: (slot: string) => boolean): Slots => filterSlots(slots, fits);
  await pace();
  await importPack(git, change);
  await setRefs(git, among(isRef));
  if (slots.HEAD) await setHead(git, slots.HEAD);
  if (slots.stash) await setStash(git, slots.stash);
  await setIndex(
    git,
    among((slot) => slot.startsWith(INDEX)),
  );
  await setOperationFiles(git, among(isOperationFile));
}

async function setRefs(git: Git, slots: Slots): Promise<void> {
  const refs = Object.entries(slots).map(([name, [from, to]]) => ({ name, from, to }));
  const made = refs.filter(({ from }) => from === null).map(({ name }) => name);
  // One transaction cannot put refs/heads/a/b in the place of refs/heads/a.
  const isInTheWay = (name: string): boolean =>
    made.some((it) => it.startsWith(`${name}/`) || name.startsWith(`${it}/`));
  const transactions: [string[], string[]] = [[], []];
  for (const { name, from, to } of refs) {
    const expected = isObjectId(from) ? from : "";
    if (to === null) transactions[isInTheWay(name) ? 0 : 1].push(`delete ${name}`, expected);
    else if (isObjectId(to))
      transactions[1].push(...(from ? [`update ${name}`, to, expected] : [`create ${name}`, to]));
  }
  for (const commands of transactions.filter(({ length }) => length > 0))
    await git.write(["update-ref", "--no-deref", "-m", REASON, "-z", "--stdin"], joined(commands));
  for (const { name, to } of refs) if (to?.startsWith(SYMBOLIC)) await setRef(git, name, to, REASON);
}

function setRef(git: Git, name: string, value: string, reason: string): Promise<string> {
  const command = isObjectId(value) ? ["update-ref", "--no-deref"] : ["symbolic-ref"];
  return git.write([...command, "-m", reason, "--", name, value.replace(SYMBOLIC, "")].map(readable));
}

async function setHead(git: Git, sides: Slots[string]): Promise<void> {
  const [from, to] = sides.map((side) => side?.replace(`${SYMBOLIC}refs/heads/`, ""));
  // `git switch -` looks for these words.
  if (sides[1]) await setRef(git, "HEAD", sides[1], `checkout: moving from ${from} to ${to}`);
}

async function setStash(git: Git, sides: Slots[string]): Promise<void> {
  const [from = [], to = []] = sides.map(stashEntries);
  let same = 0;
  while (same < from.length && from[same]?.id === to[same]?.id && from[same]?.message === to[same]?.message) same++;
  for (let left = from.length; left > same; left--) await git.write(["stash", "drop", "--quiet"]);
  for (const { id, message } of to.slice(same))
    await git.write(["update-ref", "--create-reflog", "-m", readable(message) || REASON, "--", "refs/stash", id]);
}

async function setIndex(git: Git, slots: Slots): Promise<void> {
  const paths = Object.entries(slots).map(([slot, [from, to]]) => {
    return { name: slot.slice(INDEX.length), old: indexEntries(from)[0], entries: indexEntries(to) };
  });
  if (paths.length === 0) return;
  const entries = paths.flatMap(({ name, entries: own }) => own.map((entry) => ({ ...entry, name })));
  const lines = [
    ...paths.flatMap(({ name, old }) => (old ? `0 ${old.id}\t${name}` : [])),
    ...entries.flatMap(({ flag, mode, id, stage, name }) =>
      flag === INTENDED ? [] : `${mode} ${id} ${stage}\t${name}`,
    ),
  ];
  await git.write(["update-index", "-z", "--index-info"], joined(lines));
  const mark = async (flags: string, args: string[]): Promise<void> => {
    const names = entries.filter(({ flag }) => flags.includes(flag)).map(({ name }) => name);
    if (names.length > 0) await git.write(args, joined(names));
  };
  await mark("Ss", ["update-index", "--skip-worktree", "-z", "--stdin"]);
  await mark("hs", ["update-index", "--assume-unchanged", "-z", "--stdin"]);
  // This one needs the file, and the refresh only spares the next git some reading.
  const intend = ["--literal-pathspecs", "add", "-N", "-f", "--pathspec-from-file=-", "--pathspec-file-nul"];
  await mark(INTENDED, intend).catch(() => {});
  await git.write(["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]).catch(() => {});
}

async function setOperationFiles({ site, top }: Git, slots: Slots): Promise<void> {
  if (Object.keys(slots).length === 0) return;
  const own = gitFoldersAt(site, top)?.own;
  if (own === undefined)
    throw new Failure("no-repository", t("{0} is not in a git repository. Run git init there first.", top));
  const at = (name: string): string => site.onHost(path.join(own, name));
  for (const folder of OPERATION_FOLDERS)
    if (statAt(site, path.join(own, folder))?.isDirectory() === false) await fs.rm(at(folder));
  for (const [name, [, text]] of Object.entries(slots)) {
    await fs.rm(at(name), { force: true, recursive: true });
    if (text === null) continue;
    await fs.mkdir(at(path.dirname(name)), { recursive: true });
    await fs.writeFile(at(name), text, { encoding: "latin1", flag: "wx" });
  }
  for (const folder of OPERATION_FOLDERS) await fs.rmdir(at(folder)).catch(() => {});
}
