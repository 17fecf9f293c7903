// What a tree's git is kept from. A withheld file has the flag of a sparse checkout, so git neither misses it nor writes
// it. A repository that has stored a denied file borrows no objects: it gets its own, with a mask for each such text.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import zlib from "node:zlib";
import { held } from "../../support/bytes";
import { pace } from "../../support/pace";
import { pathWithin } from "../../workspace/boundary";
import { objectsOf, tipsIn, type GitChange } from "../../workspace/git/change";
import { asGitName, fields, joined, readable, type Git } from "../../workspace/git/site";
import { INDEX, indexEntries, isObjectId, slotsWhere, type GitState } from "../../workspace/git/state";
import { textOf } from "../files";
import type { Layer } from "../runner";

/** By real paths. */
export interface Withheld {
  /** Over the pending edits: a stand-in for each secret file, and nothing at or under a denied path. */
  files: Layer;
  /** Also of a path that only the history has. */
  isDenied(file: string): boolean;
  /** It changes when `isDenied` does, and is empty where no rule denies anything. */
  version: string;
  /** In git's settings: a credential and its stand-in, or the other way round. */
  swaps: readonly [from: string, to: string][];
}

/** What git writes for a denied text. */
export const MASKED_TEXT = /^\[masked:[\da-f]{6}\]\r?$/m;

export const NOTHING_WITHHELD: Withheld = { files: new Map(), isDenied: () => false, version: "", swaps: [] };

/** The one of `files` that this path is, or lies in. */
export function withheldAt(files: Layer, file: string): string | undefined {
  if (files.has(file)) return file;
  return files.size === 0 || path.dirname(file) === file ? undefined : withheldAt(files, path.dirname(file));
}

export function withholding(layer: Layer, { files }: Withheld): Layer {
  return files.size === 0 ? layer : new Map([...[...layer].filter(([file]) => !withheldAt(files, file)), ...files]);
}

function namesIn(top: string, files: readonly string[]): string[] {
  return files.flatMap((file) => pathWithin(top, file) || []);
}

/** The index's slots for the withheld files that git would look at. */
export function slotsToSkip(top: string, state: GitState, { files }: Withheld): string[] {
  const slots = new Set(namesIn(top, [...files.keys()]).map((name) => INDEX + asGitName(name)));
  const isWithheld = (slot: string): boolean =>
    slots.has(slot) || (slot.includes("/") && isWithheld(slot.slice(0, slot.lastIndexOf("/"))));
  return slots.size === 0
    ? []
    : slotsWhere(state, (slot, value) => /^H.* 0$/.test(value) && isWithheld(slot)).map(([slot]) => slot);
}

export function withFlag(state: GitState, slots: readonly string[], flag: "S" | "H"): GitState {
  const flagged = slots.flatMap((slot) => {
    const value = state.get(slot);
    return value && /^[HS].* 0$/.test(value) ? [[slot, flag + value.slice(1)] as const] : [];
  });
  return flagged.length > 0 ? new Map([...state, ...flagged]) : state;
}

export interface Contents {
  folders: string[];
  isPrivate: boolean;
}

/** Only what is known to hold no denied file: a submodule that is not checked out has not been looked at. */
export function lentFolders(repositories: readonly { contents?: Contents }[]): Set<string> {
  const those = (isPrivate: boolean): string[] =>
    repositories.flatMap(({ contents }) => (contents?.isPrivate === isPrivate ? contents.folders : []));
  return new Set(those(false).filter((it) => !those(true).includes(it)));
}

/** The file whose stand-in a change would bring to the user, in a commit or the stash and under any name. */
export async function standInAmong(
  git: Git,
  { slots }: GitChange,
  base: GitState,
  { files }: Withheld,
): Promise<string | undefined> {
  const texts = [...files].flatMap(([file, state]) =>
    state?.kind === "file" ? { file, bytes: held(state.bytes) } : [],
  );
  if (texts.length === 0) return undefined;
  const ends = [...objectsOf(slots), ...tipsIn(base).map((id) => `^${id}`)];
  const walk = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"];
  const ids = fields(await git.read(walk, joined(ends, "\n")), "\n");
  const idOf = (bytes: Buffer): string =>
    createHash(ids[0]?.length === 64 ? "sha256" : "sha1")
      .update(`blob ${bytes.length}\0`)
      .update(bytes)
      .digest("hex");
  return texts.find(({ bytes }) => bytes && ids.includes(idOf(bytes)))?.file;
}

/** Whether a denied path is among these slots of the index. */
export function hasDenied(top: string, slots: readonly string[], { isDenied }: Withheld): boolean {
  return slots.some((slot) => isDenied(path.join(top, readable(slot.slice(INDEX.length)))));
}

/**
 * Gives the tree's repository the user's objects that it lacks, apart from those under `earlier`, which it was given.
 * git does not hash a text that it compares or prints, so a mask can lie under a denied text's id. `placeOf` gives
 * where this process may write a file of the git folder.
 */
export async function copyObjects(
  [users, tree]: [Git, Git],
  [state, earlier]: [GitState, GitState],
  { isDenied }: Withheld,
  placeOf: (...names: string[]) => string,
): Promise<void> {
  fs.rmSync(placeOf("objects", "info", "alternates"), { force: true });
  const idsIn = (it: GitState): string[] =>
    slotsWhere(it, (slot) => !slot.startsWith(INDEX)).flatMap(([, value]) => value.split("\n").filter(isObjectId));
  const walk = ["rev-list", "--objects", "--all", "--reflog", "--missing=allow-any", "--ignore-missing"];
  // A task's state can be older than the user's index.
  const indexed = slotsWhere(state, (slot) => slot.startsWith(INDEX));
  const staged = indexed.flatMap(([slot, value]) => (earlier.get(slot) === value ? [] : indexEntries(value)));
  const ends = [...staged.map(({ id }) => id), ...idsIn(state), ...idsIn(earlier).map((id) => `^${id}`)];
  const listed = await users.read([...walk, "--stdin"], joined(ends, "\n"));
  const ask = (git: Git, lines: string): Promise<string> =>
    git.read(["cat-file", "--batch-check=%(objectname) %(objecttype) %(rest)"], lines);
  const lacking = (await ask(tree, listed)).match(/^\w+(?= missing$)/gm) ?? [];
  if (lacking.length === 0) return;

  const judged = new Map<string, boolean>();
  const isDeniedName = (name: string): boolean => {
    if (!judged.has(name)) judged.set(name, isDenied(path.join(users.top, readable(name))));
    return judged.get(name) === true;
  };
  const masked = new Set<string>();
  for (const line of fields(await ask(users, listed), "\n")) {
    await pace();
    const [, id, name] = /^(\w+) blob (.+)/.exec(line) ?? [];
    if (id && name && isDeniedName(name)) masked.add(id);
  }
  // git lists a text under one of its names. It is open where a file that is not denied has it now.
  for (const isOpen of [false, true]) {
    for (const [slot, value] of indexed) {
      await pace();
      if (isDeniedName(slot.slice(INDEX.length)) === isOpen) continue;
      for (const { id } of indexEntries(value)) masked[isOpen ? "delete" : "add"](id);
    }
  }
  const copied = joined(
    lacking.filter((id) => !masked.has(id)),
    "\n",
  );
  const pack = await users.readBytes(
    ["pack-objects", "--stdout", "--quiet", "--window=0", "--delta-base-offset"],
    copied,
  );
  await tree.write(["index-pack", "--stdin"], pack);
  for (const id of lacking.filter((it) => masked.has(it))) {
    await pace();
    const text = `[masked:${id.slice(0, 6)}]\n`;
    fs.writeFileSync(
      placeOf("objects", id.slice(0, 2), id.slice(2)),
      zlib.deflateSync(`blob ${text.length}\0${text}`),
      {
        flag: "wx",
      },
    );
  }
}

/** `placeOf` gives where this process may write a file of the tree's git folder. */
export function swapCredentials({ swaps }: Withheld, placeOf: (name: string) => string): void {
  for (const file of swaps.length > 0 ? ["config", "config.worktree"].map((it) => placeOf(it)) : []) {
    const text = textOf(file);
    const swapped = swaps.reduce((it, [from, to]) => it.replaceAll(from, () => to), text);
    if (swapped === text) continue;
    fs.rmSync(file);
    fs.writeFileSync(file, swapped, { flag: "wx" });
  }
}
