// How much of the user's files a tree copies. The rest is borrowed, which costs nothing and differs only in that its
// folders cannot be renamed.
import { pace } from "../../support/pace";
import { look, namesIn } from "../files";
import type { PathKinds } from "./kinds";

const MB = 2 ** 20;

interface Amount {
  entries: number;
  bytes: number;
}

/** For what one step brings in. Each source file is looked at twice for every command, which sets that limit. */
export class Room {
  private readonly sources: Amount = { entries: 4000, bytes: 64 * MB };
  private readonly ignored: Amount = { entries: 2000, bytes: 32 * MB };
  private readonly demanded: Amount = { entries: 50_000, bytes: 1024 * MB };
  /** How many more entries may be looked at in vain. */
  private patience = 12_000;

  constructor(private readonly borrowsAll = false) {}

  /** Takes room for a path, if there is some. What is ignored in a source folder asks for itself. */
  take(file: string, isFolder: boolean, kinds: PathKinds): Promise<boolean> {
    if (this.borrowsAll || (this.patience < 0 && isFolder)) return Promise.resolve(false);
    if (kinds.unitOf(file, isFolder)) return this.measure(file, this.ignored, { entries: 300, bytes: 16 * MB });
    return this.measure(file, this.sources, this.sources, kinds);
  }

  /** For a folder that is about to be moved, with all that is in it. */
  demand(folder: string): Promise<boolean> {
    return this.measure(folder, this.demanded, this.demanded);
  }

  private async measure(top: string, left: Amount, most: Amount, kinds?: PathKinds): Promise<boolean> {
    const files = [top];
    const needed = { entries: 0, bytes: 0 };
    for (const file of files) {
      const stats = look(file);
      if (!stats || file.endsWith("/.git") || kinds?.unitOf(file, stats.isDirectory())) continue;
      needed.entries++;
      needed.bytes += stats.isFile() ? stats.size : 0;
      if (stats.isDirectory()) for (const name of namesIn(file)) files.push(`${file}/${name}`);
      const entries = kinds ? Math.max(needed.entries, files.length / 2) : files.length;
      if (entries > Math.min(left.entries, most.entries) || needed.bytes > Math.min(left.bytes, most.bytes)) {
        this.patience -= needed.entries;
        return false;
      }
      await pace();
    }
    left.entries -= needed.entries;
    left.bytes -= needed.bytes;
    return true;
  }
}
