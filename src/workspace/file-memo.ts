// What a command needs is worked out from hundreds of small files, most of them absent, which hardly ever change. A
// folder's stamp vouches for all the names in it, so a result can be checked with a few looks and used again.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { mayBeWrittenSince, sameStamp, stampOf, statOf, type Stamp } from "./stamp";

const MOST_KEPT = 8;
const MOST_LINKS = 40;
/** A read that failed for a passing reason leaves no trace in any stamp. */
const LASTS_MS = 60_000;

interface Place {
  /** Missing where it was too fresh to vouch for anything. */
  stamp: Stamp | undefined;
  /** What stood at each name that was looked for in it. */
  names: Map<string, Standing>;
  /** Its bytes, or all of its names, went into the result. */
  isRead: boolean;
}

/** A link's target, anything else's mode, or nothing. */
type Standing = string | number | undefined;

const lstat = (file: string): Stats | undefined => statOf(file, fs.lstatSync);
const settled = (stats: Stats | undefined): Stamp | undefined =>
  stats && !mayBeWrittenSince(stats, Date.now()) ? stampOf(stats) : undefined;

function standingAt(file: string): Standing {
  const stats = lstat(file);
  try {
    return stats?.isSymbolicLink() ? fs.readlinkSync(file) : stats?.mode;
  } catch {
    return NaN;
  }
}

class Sources {
  private readonly places = new Map<string, Place>();

  /** Follows the path as the kernel does, since a change at any step of the way can change what is found. */
  add(file: string, isRead: boolean): void {
    let [at, links] = ["/", 0];
    const names = file.split("/");
    for (let name; (name = names.shift()) !== undefined && links < MOST_LINKS;) {
      if (name === "") continue;
      const [next, known] = [path.join(at, name), this.placeAt(at).names];
      if (!known.has(name)) known.set(name, standingAt(next));
      const standing = known.get(name);
      if (standing === undefined) return;
      if (typeof standing === "number") at = next;
      else {
        links++;
        names.unshift(...standing.split("/"));
        if (standing.startsWith("/")) at = "/";
      }
    }
    if (isRead) this.placeAt(at).isRead = true;
  }

  areUnchanged(): boolean {
    for (const [file, place] of this.places) {
      const stats = lstat(file);
      if (place.stamp && sameStamp(stats, place.stamp)) continue;
      if (place.isRead) return false;
      const stamp = settled(stats);
      for (const [name, standing] of place.names) if (standingAt(path.join(file, name)) !== standing) return false;
      place.stamp = stamp;
    }
    return true;
  }

  private placeAt(file: string): Place {
    const place = this.places.get(file) ?? { stamp: settled(lstat(file)), names: new Map(), isRead: false };
    this.places.set(file, place);
    return place;
  }
}

let noting: Sources | undefined;

/** Comes before a look at whether something is at a path, of what kind, and where the path really leads. */
export function noteLook(file: string): void {
  noting?.add(path.isAbsolute(file) ? file : path.resolve(file), false);
}

/** Comes before a file is read or a folder is listed. */
export function noteRead(file: string): void {
  noting?.add(path.isAbsolute(file) ? file : path.resolve(file), true);
}

/** `work` may depend only on its arguments, which are plain data, and on the paths that it notes. Its result is shared. */
export function whileFilesStay<Args extends unknown[], Result>(
  work: (...args: Args) => Result,
): (...args: Args) => Result {
  // On some of Windows' drives a folder's times do not change with its entries.
  if (process.platform === "win32") return work;
  const kept = new Map<string, { sources: Sources; result: Result; until: number }>();
  return (...args) => {
    // Within another's work, the paths are noted for that one.
    if (noting) return work(...args);
    const key = JSON.stringify(args);
    const known = kept.get(key);
    if (known && performance.now() < known.until && known.sources.areUnchanged()) return known.result;
    kept.delete(key);
    if (kept.size >= MOST_KEPT) kept.delete([...kept.keys()][0] ?? "");
    const sources = (noting = new Sources());
    try {
      const result = work(...args);
      kept.set(key, { sources, result, until: performance.now() + LASTS_MS });
      return result;
    } finally {
      noting = undefined;
    }
  };
}
