// What is known of each path that a tree holds, or that stands beside one. It is how a command's writes are told from
// the user's, and it is stored so that the tree outlasts this process.
import fs from "node:fs";
import { parseJson } from "../../support/json";
import type { Steps } from "../../support/steps";
import type { PathState } from "../../workspace/path-state";
import type { Stamp } from "../../workspace/stamp";
import { look, namesIn } from "../files";
import type { LeftOut } from "../runner";

const VERSION = 1;
const SAMPLED_ENTRIES = 100;
const ENTRIES_A_STEP = 256;

export interface Entry {
  /** Whether commands find something here. */
  shown: boolean;
  /** Of the tree's own file or folder. What is shown and has none is borrowed from the user. */
  tree?: Stamp;
  /** Of the user's, as the tree last followed it. */
  user?: Stamp;
  children?: Map<string, Entry>;
  /** It stands as the layer had it, or as a command left it and was reported as a change. */
  edited?: boolean;
  /** What an edited path holds. It is not stored. */
  state?: PathState;
  /** A command's write that is no change. It goes with all of `unit` when the user writes the same path. */
  leftOut?: { reason: LeftOut["reason"]; unit: string };
  /**
   * A folder that is not looked into: dependencies, a cache, a `.git`, or too many new files. Its children are only
   * those on the way to an edit. `user` is a signature of the user's folder.
   */
  bulk?: { kind: "cache" | "git" | "many"; user: string; isWhole: boolean };
  /** All below this folder of a copy is as the user has it, so only a write calls for a look. It is not stored. */
  isPlain?: boolean;
  /** A signature of the user's build folder. */
  built?: string;
}

export interface Manifest {
  /** A tree of one make is of no use as another. A `relocated` one is a copy that is mended for its own path. */
  make: "overlay" | "copy" | "relocated";
  roots: Map<string, Entry>;
  /** The outermost folders of which nothing is borrowed. */
  owned: string[];
  /** Folders of the user's that the tree's repositories read. */
  originals: string[];
  syncedAt: number;
  collectedAt: number;
}

export function newManifest(roots: readonly string[], make: Manifest["make"]): Manifest {
  const entries = roots.map((root): [string, Entry] => [root, { shown: true, children: new Map() }]);
  return { make, roots: new Map(entries), owned: [], originals: [], syncedAt: 0, collectedAt: Date.now() };
}

/** Undefined where there is none that this release can use. */
export function loadManifest(file: string): Manifest | undefined {
  const stored = parseJson(look(file) ? fs.readFileSync(file, "utf8") : "") as
    | (Manifest & { version: number })
    | undefined;
  if (stored?.version !== VERSION) return undefined;
  const revive = (pairs: Iterable<[string, Entry]>): Map<string, Entry> => {
    for (const [, entry] of pairs) entry.children &&= revive(entry.children);
    return new Map(pairs);
  };
  return { ...stored, roots: revive(stored.roots) };
}

/** Its times are taken first, so an entry that changes meanwhile costs only a closer look. */
export function* manifestText({ roots, ...rest }: Manifest): Steps<string> {
  const head = JSON.stringify({ ...rest, version: VERSION });
  let count = 0;
  function* pairs(entries: Map<string, Entry>): Steps<string> {
    const texts: string[] = [];
    for (const [name, { children, state: _state, isPlain: _isPlain, ...stored }] of [...entries]) {
      if (++count % ENTRIES_A_STEP === 0) yield;
      const pair = JSON.stringify([name, stored]);
      texts.push(children ? `${pair.slice(0, -2)},"children":${yield* pairs(children)}}]` : pair);
    }
    return `[${texts.join()}]`;
  }
  return `${head.slice(0, -1)},"roots":${yield* pairs(roots)}}`;
}

/** Calls `visit` for each entry, a folder before what it holds. */
export function forEachEntry(
  entries: Map<string, Entry> | undefined,
  visit: (file: string, entry: Entry, siblings: Map<string, Entry>) => void,
  prefix = "",
): void {
  entries?.forEach((entry, name) => {
    visit(prefix + name, entry, entries);
    if (entry.children) forEachEntry(entry.children, visit, `${prefix}${name}/`);
  });
}

/** The same, less what is in plain folders. */
export function forEachNotPlain(
  entries: Map<string, Entry> | undefined,
  visit: (file: string, entry: Entry) => void,
  prefix = "",
): void {
  entries?.forEach((entry, name) => {
    visit(prefix + name, entry);
    if (entry.children && !entry.isPlain) forEachNotPlain(entry.children, visit, `${prefix}${name}/`);
  });
}

export function isBorrowed({ shown, tree }: Entry): boolean {
  return shown && !tree;
}

export function isFolderStamp(stamp: Stamp | undefined): boolean {
  return ((stamp?.mode ?? 0) & fs.constants.S_IFMT) === fs.constants.S_IFDIR;
}

/** The entries of a user's folder that the tree has only borrowed so far. */
export function borrowedFrom(folder: string): Map<string, Entry> {
  return new Map(namesIn(folder).map((name) => [name, { shown: true }]));
}

/** Changes when the user builds or installs in a folder, as far as a sample tells. Tools' own caches in it do not count. */
export function signatureOf(folder: string): string {
  const files = [folder];
  let sum = 0;
  for (const file of files) {
    const stats = look(file);
    if (!stats || (stats.isDirectory() && file !== folder && /\/(\.[^/]*|__pycache__)$/.test(file))) continue;
    sum += stats.mtimeMs + stats.size;
    if (!stats.isDirectory() || files.length >= SAMPLED_ENTRIES || file.endsWith("/__pycache__")) continue;
    files.push(
      ...namesIn(file)
        .slice(0, SAMPLED_ENTRIES / 2)
        .map((name) => `${file}/${name}`),
    );
  }
  return sum ? String(sum) : "";
}
