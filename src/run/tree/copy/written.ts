// In a large copy, a step would spend most of its time looking at files that nobody has written. `find` does that
// several times faster, and off this thread.
import { execFile } from "node:child_process";
import fs from "node:fs";

/** With fewer files, starting it costs more than it saves. */
export const FIND = { worthFiles: 5000 };
/** ext4, XFS, Btrfs, overlayfs, tmpfs and ZFS, whose times are this machine's clock. */
const LOCAL = [0xef53, 0x58465342, 0x9123683e, 0x794c7630, 0x01021994, 0x2fc12fc1];
const MARGIN_MS = 2000;
const MOST_PRUNED = 100;

/** All below `tops` that may have been written since `time`, apart from what is `pruned`. Undefined where it cannot tell. */
export async function findWritten(
  tops: readonly string[],
  pruned: readonly string[],
  time: number,
): Promise<string[] | undefined> {
  const isLocal = (top: string): boolean => fs.existsSync(top) && LOCAL.includes(fs.statfsSync(top).type >>> 0);
  if (process.platform !== "linux" || time > Date.now() || !tops.every(isLocal)) return undefined;
  const skipped = pruned
    .slice(0, MOST_PRUNED)
    .flatMap((it) => ["-path", it.replace(/[*?[\\]/g, "\\$&"), "-prune", "-o"]);
  const args = [...tops, ...skipped, "-newerct", `@${Math.floor((time - MARGIN_MS) / 1000)}`, "-print0"];
  return new Promise((resolve) =>
    execFile("/usr/bin/find", args, { env: {}, maxBuffer: 2 ** 27 }, (error, names) =>
      resolve(error ? undefined : names.split("\0")),
    ),
  );
}
