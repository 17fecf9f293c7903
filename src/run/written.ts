// In a large project, a step would spend most of its time looking at files that nobody has written. `find` does that
// several times faster.
import fs from "node:fs";
import path from "node:path";
import { onEachCore } from "./each-core";

/** With fewer files, starting it costs more than it saves. The margin is for a disk whose clock moves in long ticks. */
export const FIND = { worthFiles: 5000, marginMs: 2000 };
/** ext4, XFS, Btrfs, overlayfs, tmpfs and ZFS, whose times are this machine's clock. */
const LOCAL = [0xef53, 0x58465342, 0x9123683e, 0x794c7630, 0x01021994, 0x2fc12fc1];
const NONE: ReadonlySet<string> = new Set();

/** Paths by their folders, so that a walk need not spell out those that it passes over. */
export class Written {
  private readonly folders = new Map<string, Set<string>>();
  private readonly ways = new Set<string>();

  add(file: string): void {
    const folder = path.dirname(file);
    for (let at = file; !this.ways.has(at); at = path.dirname(at)) this.ways.add(at);
    this.folders.set(folder, (this.folders.get(folder) ?? new Set<string>()).add(path.basename(file)));
  }

  /** Whether one of them is this path, or lies below it. */
  touches(file: string): boolean {
    return this.ways.has(file);
  }

  namesIn(folder: string): ReadonlySet<string> {
    return this.folders.get(folder) ?? NONE;
  }
}

let latest: { startedAt: number; since: number; folders: readonly string[]; found: string[] } | undefined;

/**
 * All directly in `folders` that may have been written since `time`. The first of them says which disk they are on.
 * Undefined where it cannot tell, as when one of them has gone. With `until`, later writes need not be found, so the
 * folders that another caller has searched since then are not searched again.
 */
export async function findWritten(
  folders: readonly string[],
  time: number,
  until = Infinity,
): Promise<string[] | undefined> {
  const [[top = ""], startedAt] = [folders, Date.now()];
  if (time > startedAt || !fs.existsSync(top) || !LOCAL.includes(fs.statfsSync(top).type >>> 0)) return undefined;
  const shared = latest && latest.startedAt >= until && latest.since <= time - FIND.marginMs / 2 ? latest : undefined;
  const [searched, since] = [new Set(shared?.folders), time - FIND.marginMs];
  const script = `exec find "$@" -mindepth 1 -maxdepth 1 -newerct @${(since / 1000).toFixed(3)} -print0`;
  const names = await onEachCore(
    script,
    folders.filter((it) => !searched.has(it)),
  );
  const found = names
    ?.split("\0")
    .slice(0, -1)
    .concat(shared?.found ?? []);
  if (found && !shared) latest = { startedAt, since, folders, found };
  return found;
}
