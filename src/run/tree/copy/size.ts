// How large a project may be, to be copied.
import fs, { type Stats } from "node:fs";
import { t } from "../../../support/l10n";
import { pace } from "../../../support/pace";
import { look, namesIn } from "../../files";
import { RunnerError } from "../../runner";

const GB = 2 ** 30;
export const COPY_LIMITS = { entries: 500_000, bytes: 5 * GB };
/** Fewer are not worth a program, and more would not share out evenly. */
const PLAIN_ENTRIES = { least: 40, most: 4000 };
/** So that a small project, too, is copied on every core, with the look at its files close behind. */
const FEWEST_SHARES = 8;

/** A folder that can be copied whole. */
interface Plain {
  folder: string;
  entries: number;
  within: Plain[];
}

/** Counts what goes into a copy, and throws as soon as that is past the limits. */
export class Size {
  entries = 0;
  bytes = 0;
  private readonly plain: Plain[] = [];

  /** Without `tops`, which name the project, there is no limit. */
  constructor(private readonly tops?: readonly string[]) {}

  add(stats: Stats | undefined): void {
    const { entries, bytes } = COPY_LIMITS;
    this.entries++;
    this.bytes += stats?.isFile() ? stats.size : 0;
    if (!this.tops || (this.entries <= entries && this.bytes <= bytes)) return;
    const cause = t(
      "{0} is too large to copy: it has over {1} files or {2} GB.",
      this.tops.join(", "),
      entries,
      bytes / GB,
    );
    throw new RunnerError({ kind: "size", cause, mend: t("Delete old builds, or move data out of it.") });
  }

  /** Adds all that is in the folders. git's objects are borrowed, and so do not count. */
  async addAllIn(tops: readonly string[], hidden: readonly string[] = []): Promise<this> {
    for (const top of tops) await this.addFolder(top, hidden, false);
    return this;
  }

  /** Says whether it holds nothing that a copy leaves out. */
  private async addFolder(folder: string, hidden: readonly string[], mayBePlain = true): Promise<boolean> {
    const [entries, count] = [this.entries, this.plain.length];
    let isPlain = mayBePlain;
    for (const name of namesIn(folder)) {
      const file = `${folder}/${name}`;
      const stats = name === ".git" || hidden.includes(file) ? undefined : look(file);
      this.add(stats);
      if (this.entries % 64 === 0) await pace();
      if (stats?.isDirectory() ? !(await this.addFolder(file, hidden)) : !stats?.isFile() && !stats?.isSymbolicLink())
        isPlain = false;
    }
    const size = this.entries - entries;
    if (isPlain && size >= PLAIN_ENTRIES.least && size <= PLAIN_ENTRIES.most)
      this.plain.push({ folder, entries: size, within: this.plain.splice(count) });
    return isPlain;
  }

  /** Folders that can be copied whole, none within another. */
  plainFolders(among = this.plain): string[] {
    return among.flatMap(({ folder, entries, within }) => {
      const isMostlyWithin = within.reduce((sum, it) => sum + it.entries, 0) > 0.9 * entries;
      return entries > this.entries / FEWEST_SHARES && isMostlyWithin ? this.plainFolders(within) : folder;
    });
  }

  fitsOn(folder: string): boolean {
    const { bavail, bsize } = fs.statfsSync(folder);
    return this.bytes < 0.8 * bavail * bsize;
  }
}
