// A check may read any ignored file, so all of them count, but for what tools keep writing for themselves. A look walks
// the small folders, and takes the large ones as the last sweep found them.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isNoise, PACKAGES } from "../../run/cache-folders";
import { pace } from "../../support/pace";
import { mayBeWrittenSince, statOf, type Stamp } from "../../workspace/stamp";

/** The entries that one look walks again, in all; and the most that a folder may have to be followed. */
export const WALK_LIMITS = { atEachLook: 4000, followed: 1_000_000 };

const INSTALL_RECORDS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

export interface Walk {
  /** Of all the files' stamps. Zero where there is none. */
  mark: bigint;
  entries: number;
  fresh: Stamp[];
  /** The files that count by themselves. */
  skipped: string[];
  /** What says at once that it has to be walked again. */
  hint: string;
}

export class IgnoredFolders {
  private readonly walks = new Map<string, Walk>();
  private passedOver: string[] = [];

  /** Whether the last look has left something to `sweep`. */
  get needsSweep(): boolean {
    return this.passedOver.length > 0;
  }

  /** `own` are files to leave out. */
  async look(folders: readonly string[], own: readonly string[]): Promise<[string, Walk][]> {
    const sizeOf = (folder: string): number => this.walks.get(folder)?.entries ?? 0;
    const [found, passedOver] = [[] as [string, Walk][], [] as string[]];
    let left = WALK_LIMITS.atEachLook;
    for (const folder of folders.toSorted((a, b) => sizeOf(a) - sizeOf(b))) {
      const skipped = own.filter((file) => file.startsWith(folder + path.sep)).sort();
      let last = this.walks.get(folder);
      if (!last || (left -= last.entries) >= 0 || last.hint !== hintOf(folder, skipped))
        this.walks.set(folder, (last = await walk(folder, skipped)));
      else if (last.entries <= WALK_LIMITS.followed) passedOver.push(folder);
      found.push([folder, last]);
    }
    this.passedOver = passedOver;
    return found;
  }

  /** Walks the large folders, and says whether one has changed. Looks go on meanwhile. */
  async sweep(signal: AbortSignal): Promise<boolean> {
    let hasChanged = false;
    for (const folder of this.passedOver) {
      const last = this.walks.get(folder);
      const now = await walk(folder, last?.skipped ?? [], signal);
      if (this.walks.get(folder) === last) this.walks.set(folder, now);
      hasChanged ||= now.mark !== last?.mark;
    }
    return hasChanged;
  }
}

function hintOf(folder: string, skipped: readonly string[]): string {
  const records = path.basename(folder) === "node_modules" ? INSTALL_RECORDS : [];
  return [...records.map((name) => statOf(path.join(folder, name))?.ctimeMs), ...skipped].join("\0");
}

async function walk(top: string, skipped: string[], signal?: AbortSignal): Promise<Walk> {
  const [hash, startedAt, skips] = [createHash("sha1").update(top), Date.now(), new Set(skipped)];
  const found: Walk = { mark: 0n, entries: 0, fresh: [], skipped, hint: hintOf(top, skipped) };
  const folders: [folder: string, inPackages: boolean][] = [[top, PACKAGES.test(path.basename(top))]];
  let isEmpty = true;
  for (const [folder, inPackages] of folders) {
    for (const entry of entriesOf(folder)) {
      if (++found.entries > WALK_LIMITS.followed) return found;
      if (found.entries % 256 === 0) await pace(signal);
      const file = folder + path.sep + entry.name;
      if (isNoise(file, !inPackages)) continue;
      if (entry.isDirectory()) folders.push([file, inPackages || PACKAGES.test(entry.name)]);
      const stats = entry.isDirectory() || skips.has(file) ? undefined : statOf(file, fs.lstatSync);
      if (!stats || !(stats.isFile() || stats.isSymbolicLink())) continue;
      // pnpm and uv link a package's files into each project that installs it, which moves their ctime.
      const changedAt = inPackages && stats.nlink > 1 ? 0 : stats.ctimeMs;
      hash.update(`${file}\0${stats.ino} ${stats.size} ${stats.mode} ${stats.mtimeMs} ${changedAt}\0`);
      if (mayBeWrittenSince(stats, startedAt)) found.fresh.push(stats);
      isEmpty = false;
    }
  }
  return isEmpty ? found : { ...found, mark: BigInt(`0x${hash.digest("hex")}`) };
}

function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // What cannot be listed, no check can read either.
    return [];
  }
}
