// How large a project may be, to be copied.
import fs from "node:fs";
import { t } from "../../../support/l10n";
import { pace } from "../../../support/pace";
import { look, namesIn } from "../../files";
import { RunnerError } from "../../runner";

const GB = 2 ** 30;
export const COPY_LIMITS = { entries: 500_000, bytes: 5 * GB };

export type Size = typeof COPY_LIMITS;

/** It stops as soon as it is past the limits. git's objects are borrowed, and so do not count. */
export async function measure(tops: readonly string[], hidden: readonly string[], limits?: Size): Promise<Size> {
  const size = { entries: 0, bytes: 0 };
  const folders = [...tops];
  for (const folder of folders) {
    for (const name of namesIn(folder)) {
      const file = `${folder}/${name}`;
      const stats = name === ".git" || hidden.includes(file) ? undefined : look(file);
      if (stats?.isDirectory()) folders.push(file);
      size.entries++;
      size.bytes += stats?.isFile() ? stats.size : 0;
      if (limits && (size.entries > limits.entries || size.bytes > limits.bytes)) return size;
      if (size.entries % 64 === 0) await pace();
    }
  }
  return size;
}

/** Throws where the folders are too large, or the disk of `place` has no room for them. */
export async function measureForCopy(tops: readonly string[], hidden: readonly string[], place: string): Promise<Size> {
  const size = await measure(tops, hidden, COPY_LIMITS);
  const names = tops.join(", ");
  if (size.entries > COPY_LIMITS.entries || size.bytes > COPY_LIMITS.bytes) {
    throw new RunnerError({
      kind: "size",
      cause: t(
        "{0} is too large to copy: it has over {1} files or {2} GB.",
        names,
        COPY_LIMITS.entries,
        COPY_LIMITS.bytes / GB,
      ),
      mend: t("Delete old builds, or move data out of it."),
    });
  }
  const { bavail, bsize } = fs.statfsSync(place);
  if (size.bytes < 0.8 * bavail * bsize) return size;
  const cause = t("The disk of {0} has no room for a copy of {1}.", place, names);
  throw new RunnerError({ kind: "size", cause, mend: t("Free some space there.") });
}
