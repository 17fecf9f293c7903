// Where trees lie on disk, and for how long.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { ownPath } from "../../support/home";
import { isFolder, look, namesIn, removeFolder } from "../files";

export const TREE_LIMITS = { days: 14, bytes: 10 * 2 ** 30 };
const HOUR_MS = 3600 * 1000;
const LASTING = "chat-";

/** Its output, also where it fails. */
function ask(file: string, args: string[]): Promise<string> {
  return new Promise((resolve) => execFile(file, args, (_, stdout) => resolve(stdout)));
}

export function treesFolder(home: string): string {
  return ownPath(home, "sandbox");
}

/** `chat` is the file of the chat's log. A tree without one ends with its runner. */
export function treePath(stateFolder: string, chat?: string): string {
  const name = chat && LASTING + createHash("sha256").update(chat).digest("hex").slice(0, 24);
  return path.join(stateFolder, name ?? `scratch-${randomUUID()}`);
}

/** One tree's folder. Only whoever holds `lock` may touch what is in it. */
export class TreeFolder {
  readonly top: string;
  /** The tree itself: the overlay's upper layer. */
  readonly files: string;
  /** The layer that marks owned folders. */
  readonly owned: string;
  /** Node cannot make the device that marks a deletion, so each is a hard link to this one. */
  readonly whiteout: string;
  readonly manifest: string;
  readonly lock: string;
  /** Another process writes this to ask for the tree. Its time is that of the last use. */
  readonly request: string;
  private readonly removals = new Set<Promise<unknown>>();

  constructor(folder: string) {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.top = fs.realpathSync.native(folder);
    const at = (name: string): string => path.join(this.top, name);
    [this.files, this.owned, this.whiteout] = [at("files"), at("owned"), at("whiteout")];
    [this.manifest, this.lock, this.request] = [at("manifest.json"), at("lock"), at("request")];
  }

  /** Clears away what a crash left, and without `keepsTree` the tree too. */
  tidy(keepsTree: boolean): void {
    const kept = [
      this.lock,
      this.request,
      this.whiteout,
      ...(keepsTree ? [this.files, this.owned, this.manifest] : []),
    ];
    for (const file of namesIn(this.top).map((name) => path.join(this.top, name)))
      if (!kept.includes(file)) this.discard(file);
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

/** Removes a tree, unless a process is using it. */
export async function removeTree(folder: string): Promise<void> {
  if (!isFolder(folder)) return;
  const trash = path.join(path.dirname(folder), `trash-${randomUUID()}`);
  await ask("flock", ["-n", path.join(folder, "lock"), "mv", "-T", folder, trash]);
  await removeFolder(trash);
}

export interface StoredTree {
  folder: string;
  bytes: number;
  usedAt: number;
}

/** The most recently used first. */
export async function storedTrees(stateFolder: string): Promise<StoredTree[]> {
  const trees: StoredTree[] = [];
  for (const folder of namesIn(stateFolder).map((name) => path.join(stateFolder, name))) {
    const times = ["request", "manifest.json", "."].map((name) => look(path.join(folder, name))?.mtimeMs ?? 0);
    const bytes = (parseInt(await ask("du", ["-skx", folder]), 10) || 0) * 1024;
    trees.push({ folder, bytes, usedAt: Math.max(...times) });
  }
  return trees.sort((a, b) => b.usedAt - a.usedAt);
}

/** Removes the trees that are past the limits, and what crashes have left. The one that was used last may be of any size. */
export async function pruneTrees(stateFolder: string, limits = TREE_LIMITS): Promise<void> {
  let total = 0;
  for (const { folder, bytes, usedAt } of await storedTrees(stateFolder)) {
    const lasts = path.basename(folder).startsWith(LASTING) ? limits.days * 24 * HOUR_MS : HOUR_MS;
    if (Date.now() - usedAt > lasts || (total > 0 && total + bytes > limits.bytes)) await removeTree(folder);
    else total += bytes;
  }
}
