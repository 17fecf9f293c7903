// A repository's state is a map of slots, so that one comparison and one replay serve every git command:
//
//   repository              "yes" where there is one
//   HEAD, refs/…            an object's id, or "ref: NAME"
//   stash                   a line of "ID MESSAGE" for each entry, the oldest first
//   index:PATH              a line of "FLAG MODE ID STAGE" for each stage
//   MERGE_HEAD, sequencer/… what git notes of an operation that is under way
//
// Refs and the index are asked of git, since their files differ from format to format.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pace } from "../../support/pace";
import { fields, gitFoldersAt, readable, statAt, textAt, type Git, type GitFolders, type Site } from "./site";

export type GitState = ReadonlyMap<string, string>;

export const INDEX = "index:";
export const SYMBOLIC = "ref: ";
/** Beside the flags of `ls-files -v`: the entry that `git add -N` makes. */
export const INTENDED = "N";

/** The slot that shows each operation to be under way. The first that fits names it. */
export const OPERATIONS = {
  "rebase-merge/head-name": "rebase",
  "rebase-apply/applying": "am",
  "rebase-apply/next": "rebase",
  MERGE_HEAD: "merge",
  REVERT_HEAD: "revert",
  CHERRY_PICK_HEAD: "cherry-pick",
  "sequencer/todo": "cherry-pick",
  BISECT_START: "bisect",
} as const;
export type Operation = (typeof OPERATIONS)[keyof typeof OPERATIONS];

const OPERATION_REFS = [
  ...["CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH"],
  ...["BISECT_HEAD", "BISECT_EXPECTED_REV"],
];
/** These are files whatever the format of the refs. */
const OPERATION_FILE =
  /^(MERGE_(HEAD|MSG|MODE)|SQUASH_MSG|BISECT_(START|LOG|NAMES|TERMS|ANCESTORS_OK|FIRST_PARENT)|(rebase-merge|rebase-apply|sequencer)\/\w[\w.-]*)$/;
export const OPERATION_FOLDERS = ["rebase-merge", "rebase-apply", "sequencer"];
const EMPTY_BLOB = /^(e69de29bb2d1d6434b8b29ae775ad8c2e48c5391|473a0f4c3be8a93681a267e3b1e9a7dcda1185436f\w+)$/;

export function isObjectId(value: string | null | undefined): value is string {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(value ?? "");
}

export function isOperationFile(slot: string): boolean {
  return OPERATION_FILE.test(slot);
}

export function isOperationSlot(slot: string): boolean {
  return isOperationFile(slot) || OPERATION_REFS.includes(slot) || /^refs\/(bisect|rewritten)\//.test(slot);
}

/** HEAD apart. */
export function isRef(slot: string): boolean {
  return slot.startsWith("refs/") || OPERATION_REFS.includes(slot);
}

/** Whether all worktrees of a repository have this slot in common. */
export function isShared(slot: string): boolean {
  return slot === "stash" || /^refs\/(?!bisect\/|rewritten\/|worktree\/)/.test(slot);
}

export function operationIn(state: GitState): Operation | undefined {
  return Object.entries(OPERATIONS).find(([slot]) => state.has(slot))?.[1];
}

/** The ref that HEAD names. */
export function branchIn(state: GitState): string | undefined {
  const head = state.get("HEAD");
  return head?.startsWith(SYMBOLIC) ? head.slice(SYMBOLIC.length) : undefined;
}

/** Undefined before the first commit. */
export function commitIn(state: GitState): string | undefined {
  return state.get(branchIn(state) ?? "HEAD");
}

export interface IndexEntry {
  flag: string;
  mode: string;
  id: string;
  stage: string;
}

export function indexEntries(value: string | null | undefined): IndexEntry[] {
  return (value?.split("\n") ?? []).map((line) => {
    const [flag = "", mode = "", id = "", stage = ""] = line.split(" ");
    return { flag, mode, id, stage };
  });
}

export function stashEntries(value: string | null | undefined): { id: string; message: string }[] {
  return (value?.split("\n") ?? []).map((line) => {
    const [id = "", ...words] = line.split(" ");
    return { id, message: words.join(" ") };
  });
}

/** Empty where there is no repository. `besidesIndex` is an earlier state, of which only the index can have changed. */
export async function readGitState(git: Git, besidesIndex?: GitState): Promise<GitState> {
  const folders = gitFoldersAt(git.site, git.top);
  if (!folders) return new Map();
  const listing = git.read(["ls-files", "-z", "-v", "--stage"]);
  const known = besidesIndex && slotsWhere(besidesIndex, (slot) => !slot.startsWith(INDEX));
  const [index, ...others] = await Promise.all([
    listing,
    ...(known ? [known] : [readRefs(git), readHead(git, folders)]),
  ]);
  const state = new Map([["repository", "yes"], ...others.flat()]);
  await addIndex(git, fields(index), state);
  for (const [slot, text] of readOperationFiles(git.site, folders.own)) state.set(slot, text);
  return state;
}

type Slot = [name: string, value: string];

async function readRefs(git: Git): Promise<Slot[]> {
  const slots: Slot[] = [];
  for (const line of fields(await git.read(["for-each-ref", "--format=%(refname) %(objectname) %(symref)"]), "\n")) {
    const [name = "", id = "", target] = line.split(" ");
    if (name !== "refs/stash") slots.push([name, target ? SYMBOLIC + target : id]);
    else {
      const entries = fields(await git.read(["log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--"]), "\n");
      if (entries.length > 0) slots.push(["stash", entries.reverse().join("\n")]);
    }
  }
  return slots;
}

async function readHead(git: Git, { own, common }: GitFolders): Promise<Slot[]> {
  const isAbsent = (file: string): boolean => !statAt(git.site, file);
  const plain = /^ref: refs\/heads\/(?!\.)\S+(?=\n$)/.exec(textAt(git.site, path.join(own, "HEAD")) ?? "")?.[0];
  const others = [path.join(common, "reftable"), ...OPERATION_REFS.map((name) => path.join(own, name))];
  // The usual case is worth two starts of git.
  const isAlias =
    plain && textAt(git.site, path.join(common, readable(plain.slice(SYMBOLIC.length))))?.startsWith(SYMBOLIC);
  if (plain && !isAlias && others.every(isAbsent)) return [["HEAD", plain]];
  const names = ["HEAD", ...OPERATION_REFS];
  const [branch, answer] = await Promise.all([
    git.read(["symbolic-ref", "--quiet", "HEAD"]).catch(() => ""),
    git.read(["cat-file", "--batch-check=%(objectname)"], names.join("\n")),
  ]);
  const slots = fields(answer, "\n").flatMap((id, index): Slot[] => (isObjectId(id) ? [[names[index] ?? "", id]] : []));
  return branch ? [...slots, ["HEAD", SYMBOLIC + branch.slice(0, -1)]] : slots;
}

async function addIndex(git: Git, lines: readonly string[], slots: Map<string, string>): Promise<void> {
  const empty = new Set<string>();
  for (const line of lines) {
    if (slots.size % 1024 === 0) await pace();
    const tab = line.indexOf("\t");
    const [name, entry] = [line.slice(tab + 1), line.slice(0, tab)];
    const [slot, isMerged] = [INDEX + name, entry.endsWith("0")];
    slots.set(slot, !isMerged && slots.has(slot) ? `${slots.get(slot)}\n${entry}` : entry);
    if (entry.startsWith("H") && EMPTY_BLOB.test(entry.slice(9, -2))) empty.add(name);
  }
  if (empty.size === 0) return;
  // An entry that is only intended is listed as an empty file is.
  const nothing = createHash(lines[0]?.indexOf(" ", 9) === 49 ? "sha1" : "sha256")
    .update("tree 0\0")
    .digest("hex");
  const question = ["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", nothing];
  for (const name of fields(await git.read(question))) empty.delete(name);
  for (const name of empty) slots.set(INDEX + name, INTENDED + (slots.get(INDEX + name) ?? "").slice(1));
}

/** The slots that pass a test. A state has one for each file, which is too many to spread into an array. */
export function slotsWhere(state: GitState, test: (slot: string, value: string) => boolean): Slot[] {
  const slots: Slot[] = [];
  state.forEach((value, slot) => test(slot, value) && slots.push([slot, value]));
  return slots;
}

function readOperationFiles(site: Site, own: string): Slot[] {
  const namesIn = (folder: string): string[] => fs.readdirSync(site.onHost(path.join(own, folder)));
  const isFolder = (name: string): boolean => statAt(site, path.join(own, name))?.isDirectory() ?? false;
  const below = OPERATION_FOLDERS.filter(isFolder).flatMap((folder) => namesIn(folder).map((it) => `${folder}/${it}`));
  return [...namesIn(""), ...below].filter(isOperationFile).flatMap((name): Slot[] => {
    const text = textAt(site, path.join(own, name));
    return text === undefined ? [] : [[name, text]];
  });
}
