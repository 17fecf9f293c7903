// Freezes a project into one file: the bytes of all that is not ignored, end to end, then an index, then its length.
// Stamps tell later which paths have changed, so that only those need to be put back.
import fs from "node:fs";
import path from "node:path";
import { Mutex } from "async-mutex";
import { MAX_HELD_BYTES } from "../support/bytes";
import { newerFormat } from "../support/errors";
import { pace } from "../support/pace";
import { ensureFolder } from "../support/storage";
import { LOCAL_RULES } from "../workspace/boundary";
import type { FrozenFiles } from "../workspace/frozen";
import { Git, topAbove, usersSite } from "../workspace/git/site";
import { readGitState, type GitState } from "../workspace/git/state";
import type { PathState } from "../workspace/path-state";
import { isSecretPath } from "../workspace/secrets/files";
import { sameStamp, statOf, untilSettled, type Stamp } from "../workspace/stamp";
import type { Layer } from "./runner";
import { IGNORED, NOT_READ, Root, Scan, type Limits, type TrackedPath } from "./tracking/scan";
import { TRACKING_LIMITS } from "./tracking/tracker";

const FROZEN_FORMAT = 1;
const LENGTH_BYTES = 4;

/** `live` is left to the disk, with all that is in it. */
type Held =
  | { kind: "file"; stamp: Stamp; offset: number; length: number }
  | { kind: "link"; stamp: Stamp; target: string }
  | { kind: "folder" }
  | { kind: "live"; stamp?: Stamp };

interface Index {
  format: number;
  /** For each root, by relative path. */
  roots: [string, Held][][];
  git: [top: string, slots: [string, string][]][];
}

/** Every path of the roots as they are now, but none within an ignored folder. */
async function listPaths(
  roots: readonly Root[],
  env: NodeJS.ProcessEnv,
  limits: Limits,
): Promise<Map<string, TrackedPath>[]> {
  const scan = new Scan(roots, env, limits);
  const lists: Map<string, TrackedPath>[] = [];
  for (const root of roots) {
    await scan.withoutReading(root);
    const list = new Map([[root.opened, root.entry]]);
    for (const [folder, { known }] of list) {
      for (const child of known?.kind === "folder" ? known.entries.values() : []) {
        if (child.known && typeof child.location === "string")
          list.set(folder + path.sep + path.basename(child.location), child);
      }
    }
    list.delete(root.opened);
    lists.push(list);
  }
  return lists;
}

const rootsAt = (roots: readonly string[]): Root[] => roots.map((root) => new Root(root, LOCAL_RULES.realPath(root)));

export interface Freezing {
  roots: readonly string[];
  env: NodeJS.ProcessEnv;
  /** Unsaved text, which stands in the place of its files'. */
  typed: Layer;
  mayRunGit: boolean;
  /** A file that holds one of these is not copied. */
  keys: readonly string[];
}

/** Throws `ProjectTooLarge` before it writes anything. */
export async function freeze(target: string, { roots, env, typed, mayRunGit, keys }: Freezing): Promise<void> {
  const lists = await listPaths(rootsAt(roots), env, TRACKING_LIMITS);
  // A write after this gives another stamp, whether or not the copy has caught it.
  await untilSettled(lists.flatMap((list) => [...list.values()].flatMap(({ stamp }) => stamp ?? [])));
  ensureFolder(path.dirname(target));
  const handle = fs.openSync(target, "w", 0o600);
  let offset = 0;
  const hold = (file: string, { known, stamp, listedAs }: TrackedPath): Held => {
    if (known?.kind === "folder") return { kind: "folder" };
    if (known !== NOT_READ || !stamp) return { kind: "live" };
    if (stamp.size > MAX_HELD_BYTES || isSecretPath(file)) return { kind: "live", stamp };
    const text = typed.get(file);
    let bytes: Buffer;
    try {
      if (listedAs !== "file") return { kind: "link", stamp, target: fs.readlinkSync(file) };
      bytes = text?.kind === "file" && Buffer.isBuffer(text.bytes) ? text.bytes : fs.readFileSync(file);
    } catch {
      return { kind: "live", stamp };
    }
    if (keys.some((key) => bytes.includes(key))) return { kind: "live", stamp };
    fs.writeFileSync(handle, bytes);
    offset += bytes.length;
    return {
      kind: "file",
      stamp: text ? { ...stamp, size: -1 } : stamp,
      offset: offset - bytes.length,
      length: bytes.length,
    };
  };
  try {
    const index: Index = { format: FROZEN_FORMAT, roots: [], git: mayRunGit ? await gitStates(roots, env) : [] };
    for (const [number, list] of lists.entries()) {
      const held: [string, Held][] = [];
      for (const [file, entry] of list) {
        held.push([file.slice((roots[number] ?? "").length + 1), hold(file, entry)]);
        await pace();
      }
      index.roots.push(held);
    }
    const [json, length] = [Buffer.from(JSON.stringify(index)), Buffer.alloc(LENGTH_BYTES)];
    length.writeUInt32BE(json.length);
    fs.writeFileSync(handle, Buffer.concat([json, length]));
    fs.fsyncSync(handle);
  } catch (error) {
    fs.rmSync(target, { force: true });
    throw error;
  } finally {
    fs.closeSync(handle);
  }
}

/** A repository that git cannot read now is left to the disk. */
async function gitStates(roots: readonly string[], env: NodeJS.ProcessEnv): Promise<Index["git"]> {
  const site = usersSite(env);
  const states: Index["git"] = [];
  for (const top of new Set(roots.flatMap((root) => topAbove(site, LOCAL_RULES.realPath(root)) ?? []))) {
    const state = await readGitState(new Git(site, top)).catch(() => undefined);
    if (state) states.push([top, [...state]]);
  }
  return states;
}

export class Frozen implements FrozenFiles {
  readonly drift = new Map<string, PathState | undefined>();
  readonly missing = new Set<string>();
  readonly stamps = new Map<string, Stamp>();
  readonly git: ReadonlyMap<string, GitState>;
  private readonly held = new Map<string, Held>();
  private readonly roots: Root[];
  private readonly looking = new Mutex();

  constructor(
    private readonly file: string,
    roots: readonly string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {
    const end = fs.statSync(file).size - LENGTH_BYTES;
    const length = this.read(end, LENGTH_BYTES).readUInt32BE();
    const index = JSON.parse(this.read(end - length, length).toString()) as Index;
    if (index.format > FROZEN_FORMAT) throw newerFormat(file);
    this.roots = rootsAt(roots.slice(0, index.roots.length));
    this.git = new Map(index.git.map(([top, slots]) => [top, new Map(slots)]));
    for (const [number, { opened }] of this.roots.entries()) {
      for (const [name, held] of index.roots[number] ?? []) {
        this.held.set(opened + path.sep + name, held);
        if (held.kind !== "folder" && held.stamp) this.stamps.set(opened + path.sep + name, held.stamp);
      }
    }
  }

  at(file: string): { state: PathState | undefined } | undefined {
    if (this.drift.has(file)) return { state: this.drift.get(file) };
    const held = this.held.get(file);
    return held && held.kind !== "live" ? { state: this.stateOf(held) } : undefined;
  }

  refresh(): Promise<void> {
    return this.looking.runExclusive(async () => {
      const { drift, held } = this;
      const lists = await listPaths(this.roots, this.env, {
        ...TRACKING_LIMITS,
        paths: Infinity,
        totalBytes: Infinity,
      });
      for (const [file, was] of held) {
        if (was.kind === "live") continue;
        const seen = lists.map((list) => list.get(file)).find((entry) => entry && entry.known !== IGNORED)?.stamp;
        const now = seen ?? statOf(file, fs.lstatSync);
        const isFolder = ((now?.mode ?? 0) & fs.constants.S_IFMT) === fs.constants.S_IFDIR;
        if (!now) this.missing.add(file);
        if (!drift.has(file) && !(was.kind === "folder" ? isFolder : sameStamp(now, was.stamp)))
          drift.set(file, this.stateOf(was));
      }
      for (const [number, list] of lists.entries()) {
        for (const [file, { known }] of list)
          if (known === NOT_READ && !held.has(file)) this.hide(file, this.roots[number]);
      }
    });
  }

  /** A new file, and the new folders that it came with. */
  private hide(file: string, root: Root | undefined): void {
    const added = [file];
    for (let above = path.dirname(file); above.length > (root?.opened.length ?? 0); above = path.dirname(above)) {
      const held = this.held.get(above);
      if (held?.kind === "live") return;
      if (!held) added.push(above);
    }
    for (const each of added) this.drift.set(each, undefined);
  }

  private stateOf(held: Exclude<Held, { kind: "live" }>): PathState {
    if (held.kind === "folder") return held;
    if (held.kind === "link") return { kind: "link", target: held.target };
    return { kind: "file", bytes: this.read(held.offset, held.length), mode: held.stamp.mode & 0o7777 };
  }

  private read(offset: number, length: number): Buffer {
    const [handle, bytes] = [fs.openSync(this.file, "r"), Buffer.alloc(length)];
    try {
      fs.readSync(handle, bytes, 0, length, offset);
      return bytes;
    } finally {
      fs.closeSync(handle);
    }
  }
}
