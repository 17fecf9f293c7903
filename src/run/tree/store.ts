// Where trees lie on disk, and for how long.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { ownPath } from "../../support/home";
import { writePrivate } from "../../support/storage";
import { realPath } from "../../workspace/real-path";
import { isFolder, look, namesIn, removeFolder, slashed, textOf } from "../files";
import { Size } from "./copy/size";

export const TREE_LIMITS = { days: 14, bytes: 10 * 2 ** 30 };
const HOUR_MS = 3600 * 1000;
const LASTING = "chat-";
const SPARE = "spare-";
/** One for the model's commands, and one for the checks. */
const SPARES = [1, 2];
const COPY_LOCK = "in-use";
const SEARCHED = "searched";
const ELSEWHERE = "-elsewhere";
const ONLY_ITS_OWNER = "*S-1-3-4:(OI)(CI)F";

const digest = (text: string): string => createHash("sha256").update(text).digest("hex");

/** Its output, also where it fails. */
function ask(file: string, args: string[]): Promise<string> {
  return new Promise((resolve) => execFile(file, args, (_, stdout) => resolve(stdout)));
}

export function treesFolder(home: string): string {
  return ownPath(home, "sandbox");
}

/** The folder that stands in for a `stateFolder` whose path will not do, once there is one. */
export function standInFor(stateFolder: string): string | undefined {
  const folder = textOf(stateFolder + ELSEWHERE);
  const stats = look(folder);
  return stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid) ? folder : undefined;
}

/** Makes that, in a folder that all users share. Only this one can open it. */
export async function treesOutsideHome(stateFolder: string, shared: string): Promise<string> {
  const known = standInFor(stateFolder);
  if (known) return known;
  const folder = fs.mkdtempSync(path.join(shared, "reasonix-pair-"));
  try {
    const icacls = path.join(process.env.SystemRoot ?? "C:\\Windows", "System32", "icacls.exe");
    if (process.platform === "win32")
      await promisify(execFile)(icacls, [folder, "/inheritance:r", "/grant:r", ONLY_ITS_OWNER], { windowsHide: true });
    await writePrivate(stateFolder + ELSEWHERE, folder);
    return folder;
  } catch (error) {
    fs.rmdirSync(folder);
    throw error;
  }
}

/** `chat` is the file of the chat's log. A tree without one ends with its runner. */
export function treePath(stateFolder: string, chat?: string): string {
  const name = chat && LASTING + digest(chat).slice(0, 24);
  return path.join(stateFolder, name ?? `scratch-${randomUUID()}`);
}

/** One tree's folder. Only whoever holds `lock` may touch what is in it. */
export class TreeFolder {
  readonly top: string;
  /** The tree itself: the overlay's upper layer, or the copy. */
  readonly files: string;
  /** When a copy was last filled. */
  readonly filled: string;
  /** The layer that marks owned folders. */
  readonly owned: string;
  /** Node cannot make the device that marks a deletion, so each is a hard link to this one. */
  readonly whiteout: string;
  readonly manifest: string;
  readonly lock: string;
  /** Another process writes this to ask for the tree. Its time is that of the last use. */
  readonly request: string;
  /** All trees share it. */
  readonly searched: string;
  private readonly removals = new Set<Promise<unknown>>();

  constructor(folder: string) {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.top = slashed(realPath(folder));
    const at = (name: string): string => `${this.top}/${name}`;
    [this.files, this.filled, this.owned, this.whiteout] = [at("files"), at("filled"), at("owned"), at("whiteout")];
    [this.manifest, this.lock, this.request] = [at("manifest.json"), at("lock"), at("request")];
    this.searched = path.join(this.top, "..", SEARCHED);
  }

  /** Clears away what a crash left, and without `keepsTree` the tree too. A copy's files can serve again. */
  tidy(keepsTree: boolean, isCopy: boolean): void {
    const kept = ["lock", COPY_LOCK, "request", "whiteout"];
    if (keepsTree || isCopy) kept.push("files", "filled");
    if (keepsTree) kept.push("owned", "own", "manifest.json");
    for (const name of namesIn(this.top)) if (!kept.includes(name)) this.discard(`${this.top}/${name}`);
    for (const folder of [this.files, this.owned]) fs.mkdirSync(folder, { recursive: true });
  }

  newFolder(): string {
    return fs.mkdtempSync(path.join(this.top, "run-"));
  }

  /** The name is free at once, however much it held. */
  discard(file: string): void {
    if (!isFolder(file)) return fs.rmSync(file, { force: true });
    const trash = path.join(this.top, `trash-${randomUUID()}`);
    fs.chmodSync(file, 0o700);
    fs.renameSync(file, trash);
    const removal: Promise<unknown> = removeFolder(trash).then(() => this.removals.delete(removal));
    this.removals.add(removal);
  }

  async settle(): Promise<void> {
    await Promise.all(this.removals);
  }
}

/** Gives what lets it go, or undefined where another has it. An overlay's lock is the kernel's, held by its namespaces. */
export async function lockCopy(folder: string, waits: boolean): Promise<(() => Promise<void>) | undefined> {
  const { lock } = await import("../../support/storage.vendor");
  const lockfilePath = path.join(folder, COPY_LOCK);
  const retries = { retries: waits ? 140 : 0, minTimeout: 10, maxTimeout: 50 };
  const options = { lockfilePath, retries, realpath: false, stale: 5000, onCompromised() {} };
  const release = await lock(folder, options).catch(() => undefined);
  return release && (() => release().catch(() => {}));
}

/** Where the copies of these folders wait for their next use. */
export function sparesOf({ stateFolder, roots }: { stateFolder: string; roots: readonly string[] }): string[] {
  return SPARES.map((number) => path.join(stateFolder, `${SPARE}${digest(roots.join("\0")).slice(0, 16)}-${number}`));
}

/** Says whether it did, which takes a source that is there and a target that is not. */
export function moveTree(from: string, to: string): boolean {
  try {
    return !look(to) && (fs.renameSync(from, to), true);
  } catch {
    return false;
  }
}

/** Removes a tree, unless a process is using it. A copy becomes one of the `spares` instead, where that is free. */
export async function removeTree(folder: string, spares: readonly string[] = []): Promise<void> {
  const trash = path.join(path.dirname(folder), `trash-${randomUUID()}`);
  const release = isFolder(folder) && (await lockCopy(folder, false));
  if (!release) return;
  const at = (name: string): string => path.join(folder, name);
  if (look(at("filled")) || !look(at("lock"))) {
    fs.rmSync(at("manifest.json"), { force: true });
    const place = [...(look(at("filled")) ? spares : []), trash].find((it) => moveTree(folder, it));
    if (place) fs.rmdirSync(path.join(place, COPY_LOCK));
  } else await ask("flock", ["-n", at("lock"), "mv", "-T", folder, trash]);
  await release();
  if (look(trash)) await removeFolder(trash);
}

export interface StoredTree {
  folder: string;
  bytes: number;
  usedAt: number;
}

/** The most recently used first. */
export async function storedTrees(stateFolder: string): Promise<StoredTree[]> {
  const trees: StoredTree[] = [];
  for (const folder of namesIn(stateFolder).flatMap((name) =>
    name === SEARCHED ? [] : path.join(stateFolder, name),
  )) {
    const times = ["request", "manifest.json", "."].map((name) => look(path.join(folder, name))?.mtimeMs ?? 0);
    const used = parseInt(await ask("du", ["-skx", folder]), 10) * 1024;
    const bytes = Number.isNaN(used) ? (await new Size().addAllIn([folder])).bytes : used;
    trees.push({ folder, bytes, usedAt: Math.max(...times) });
  }
  return trees.sort((a, b) => b.usedAt - a.usedAt);
}

/** Removes the trees that are past the limits, and what crashes have left. The one that was used last may be of any size. */
export async function pruneTrees(stateFolder: string, limits = TREE_LIMITS): Promise<void> {
  let total = 0;
  for (const { folder, bytes, usedAt } of await storedTrees(stateFolder)) {
    const lasts = [LASTING, SPARE].some((it) => path.basename(folder).startsWith(it))
      ? limits.days * 24 * HOUR_MS
      : HOUR_MS;
    if (Date.now() - usedAt > lasts || (total > 0 && total + bytes > limits.bytes)) await removeTree(folder);
    else total += bytes;
  }
}
