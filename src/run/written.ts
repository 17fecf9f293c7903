// In a large project, a step would spend most of its time looking at files that nobody has written. `find` does that
// several times faster, on every core, and off this thread.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import { promisify } from "node:util";

/** With fewer files, starting it costs more than it saves. */
export const FIND = { worthFiles: 5000 };
/** ext4, XFS, Btrfs, overlayfs, tmpfs and ZFS, whose times are this machine's clock. */
const LOCAL = [0xef53, 0x58465342, 0x9123683e, 0x794c7630, 0x01021994, 0x2fc12fc1];
const MARGIN_MS = 2000;
const MOST_CORES = 4;
const MOST_ARGUMENT_LENGTH = 500_000;

/** Deals paths out to as many programs as there are cores, or to more where their command lines would be too long. */
export function sharesOf(paths: readonly string[]): string[][] {
  const length = paths.reduce((sum, it) => sum + it.length, 0);
  const count = Math.max(Math.min(os.availableParallelism(), MOST_CORES), Math.ceil(length / MOST_ARGUMENT_LENGTH));
  return Array.from({ length: Math.min(count, paths.length) }, (_, n) => paths.filter((_it, at) => at % count === n));
}

/**
 * All directly in `folders` that may have been written since `time`. The first of them says which disk they are on.
 * Undefined where it cannot tell, as when one of them has gone.
 */
export async function findWritten(folders: readonly string[], time: number): Promise<string[] | undefined> {
  if (process.platform !== "linux" || time > Date.now()) return undefined;
  const test = ["-mindepth", "1", "-maxdepth", "1", "-newerct", `@${Math.floor((time - MARGIN_MS) / 1000)}`, "-print0"];
  const find = (share: string[]): Promise<{ stdout: string }> =>
    promisify(execFile)("/usr/bin/find", [...share, ...test], { env: {}, maxBuffer: 2 ** 27 });
  try {
    if (!LOCAL.includes(fs.statfsSync(folders[0] ?? "").type >>> 0)) return undefined;
    return (await Promise.all(sharesOf(folders).map(find))).flatMap(({ stdout }) => stdout.split("\0"));
  } catch {
    return undefined;
  }
}
