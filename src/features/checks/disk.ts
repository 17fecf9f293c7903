// Whether the user's files are still as they were, without reading them: no write leaves a file's stamp alone.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isNoise } from "../../run/cache-folders";
import { IGNORED, Root, Scan, type TrackedPath } from "../../run/tracking/scan";
import { pace } from "../../support/pace";
import { LOCAL_RULES } from "../../workspace/boundary";
import type { FrozenFiles } from "../../workspace/frozen";
import { mayBeWrittenSince, statOf, type Stamp } from "../../workspace/stamp";
import { IgnoredFolders, WALK_LIMITS } from "./ignored-folders";

const NO_LIMITS = { fileBytes: 0, paths: Infinity, totalBytes: Infinity, changedBytes: Infinity };

/** A number for each file. Those of a tree are joined by exclusive or, so that one can be swapped for another. */
export function markOf(...parts: (string | Buffer)[]): bigint {
  const hash = parts.reduce((all, part) => all.update(part).update("\0"), createHash("sha1"));
  return BigInt(`0x${hash.digest("hex")}`);
}

export interface DiskState {
  marks: ReadonlyMap<string, bigint>;
  sum: bigint;
  /** The ignored files and folders among them. */
  ignored: ReadonlySet<string>;
  /** Those that do not count: they are too large, or never come to rest. */
  unfollowed: string[];
  /** Stamps so young that one more write might not change them. */
  fresh: Stamp[];
}

export class Disk {
  readonly folders = new IgnoredFolders();
  readonly restless = new Set<string>();
  private readonly roots: Root[];
  private readonly known = new WeakMap<Stamp, [file: string, mark: bigint]>();

  constructor(
    roots: readonly string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.roots = roots.map((root) => new Root(root, LOCAL_RULES.realPath(root)));
  }

  /** One call at a time. Each of the `own` files has a mark to itself, wherever it is. */
  async look(own: readonly string[], frozen?: FrozenFiles): Promise<DiskState> {
    const scan = new Scan(this.roots, this.env, NO_LIMITS);
    const [marks, ignored, unfollowed] = [new Map<string, bigint>(), new Set<string>(), [...this.restless]];
    const state = { marks, sum: 0n, ignored, unfollowed, fresh: [] as Stamp[] };
    const folders: string[] = [];
    const put = (file: string, mark: bigint, isIgnored: boolean): void => {
      marks.set(file, mark);
      state.sum ^= mark;
      if (isIgnored) ignored.add(file);
    };
    for (const root of this.roots) {
      await scan.withoutReading(root);
      const opened = (location: string | Buffer): string =>
        path.join(root.opened, location.toString().slice(root.real.length));
      const add = (location: string | Buffer, stamp: Stamp | undefined, isIgnored: boolean): void => {
        if (!stamp) return;
        if (!this.known.has(stamp)) {
          const name = location.toString().slice(root.real.length);
          const mark = markOf(name, textOf(stamp));
          this.known.set(stamp, [opened(location), mark]);
          if (mayBeWrittenSince(stamp, scan.startedAt)) state.fresh.push(stamp);
        }
        const [file = "", mark = 0n] = this.known.get(stamp) ?? [];
        put(file, mark, isIgnored);
      };
      // With the stamps that they had, a verdict still holds afterwards where the user has changed nothing.
      for (const [file, stamp] of frozen?.stamps ?? [])
        if (file.startsWith(root.opened + path.sep) && !marks.has(file))
          add(root.real + file.slice(root.opened.length), stamp, false);
      const waiting: TrackedPath[] = [root.entry];
      for (let entry, seen = 0; (entry = waiting.pop());) {
        const { known, location, stamp } = entry;
        if (known?.kind === "folder") for (const child of known.entries.values()) waiting.push(child);
        else if (known !== IGNORED) add(location, frozen ? undefined : stamp, false);
        else if (
          !frozen?.stamps.has(opened(location)) &&
          !isNoise(location.toString()) &&
          !this.restless.has(opened(location))
        ) {
          // An ignored link often leads to packages or settings that several checkouts share.
          const stats = statOf(location.toString());
          if (stats?.isDirectory()) folders.push(opened(location));
          else if (stats?.isFile()) add(location, stats, true);
        }
        if (++seen % 256 === 0) await pace();
      }
    }
    for (const [folder, { mark, entries, fresh, skipped }] of await this.folders.look(folders, own)) {
      if (entries > WALK_LIMITS.followed) unfollowed.push(folder);
      if (mark !== 0n) put(folder, mark, true);
      state.fresh = state.fresh.concat(fresh);
      for (const file of skipped) {
        const stats = statOf(file, fs.lstatSync);
        if (stats && !stats.isDirectory()) put(file, markOf(file, textOf(stats)), true);
      }
    }
    return state;
  }
}

function textOf({ ino, size, mode, mtimeMs, ctimeMs }: Stamp): string {
  return `${ino} ${size} ${mode} ${mtimeMs} ${ctimeMs}`;
}
