// Whether the user's files are still as they were, without reading them: no write leaves a file's stamp alone.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { isCachePath } from "../../run/cache-folders";
import { IGNORED, Pace, Root, Scan, type Known, type TrackedPath } from "../../run/tracking/scan";
import { LOCAL_RULES } from "../../workspace/boundary";
import { mayBeWrittenSince, statOf, type Stamp } from "../../workspace/stamp";

const NO_LIMITS = { fileBytes: 0, paths: Infinity, totalBytes: Infinity, changedBytes: Infinity };
const NOT_READ: Known = { kind: "unknown", reason: "large" };
/** Ignored files that a check may well read. Logs, databases and caches change all the time, and are left out. */
const SETTINGS_OR_SOURCE = /^\.env|\.local\b|\.(json|ya?ml|toml|ini|cfg|conf|properties|py|[cm]?[jt]s|rb|php|h)$/;
/** For each ignored folder, from the top down. */
const MAX_IGNORED_ENTRIES = 200;
/** Editors, language servers and running programs keep writing there. */
const BUSY_FOLDERS = /^(\..*|target|obj|coverage|logs?|te?mp|data)$/;
const INSTALL_RECORDS = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/** A number for each file. Those of a tree are joined by exclusive or, so that one can be swapped for another. */
export function markOf(...parts: (string | Buffer)[]): bigint {
  const hash = parts.reduce((all, part) => all.update(part).update("\0"), createHash("sha1"));
  return BigInt(`0x${hash.digest("hex")}`);
}

export interface DiskState {
  marks: ReadonlyMap<string, bigint>;
  sum: bigint;
  /** The ignored files among them. */
  ignored: ReadonlySet<string>;
  /** Stamps so young that one more write might not change them. */
  fresh: Stamp[];
}

export class Disk {
  private readonly roots: Root[];
  private readonly known = new WeakMap<Stamp, [file: string, mark: bigint]>();

  constructor(
    roots: readonly string[],
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.roots = roots.map((root) => new Root(root, LOCAL_RULES.realPath(root)));
  }

  /** One call at a time. */
  async look(): Promise<DiskState> {
    const pace = new Pace();
    const scan = new Scan(this.roots, this.env, NO_LIMITS, pace);
    const state = { marks: new Map<string, bigint>(), sum: 0n, ignored: new Set<string>(), fresh: [] as Stamp[] };
    for (const root of this.roots) {
      for (const { entry, stats } of await scan.of(root)) if (stats && !stats.isDirectory()) entry.known = NOT_READ;
      for (const entry of scan.newlyIgnored) entry.known &&= IGNORED;
      const add = (location: string | Buffer, stamp: Stamp | undefined, isIgnored: boolean): void => {
        if (!stamp) return;
        if (!this.known.has(stamp)) {
          const name = location.toString().slice(root.real.length);
          const mark = markOf(name, `${stamp.ino} ${stamp.size} ${stamp.mode} ${stamp.mtimeMs} ${stamp.ctimeMs}`);
          this.known.set(stamp, [path.join(root.opened, name), mark]);
          if (mayBeWrittenSince(stamp, scan.startedAt)) state.fresh.push(stamp);
        }
        const [file = "", mark = 0n] = this.known.get(stamp) ?? [];
        state.marks.set(file, mark);
        state.sum ^= mark;
        if (isIgnored) state.ignored.add(file);
      };
      const waiting: TrackedPath[] = [root.entry];
      for (let entry; (entry = waiting.pop());) {
        const { known, location, stamp } = entry;
        if (known?.kind === "folder") for (const child of known.entries.values()) waiting.push(child);
        else if (known !== IGNORED) add(location, stamp, false);
        else for (const file of worthKnowing(entry)) add(file, statOf(file, fs.lstatSync), true);
        if (waiting.length % 256 === 0 && pace.isDue) await pace.pause();
      }
    }
    return state;
  }
}

function worthKnowing({ location, listedAs }: TrackedPath): string[] {
  const [file, name] = [location.toString(), path.basename(location.toString())];
  if (name === "node_modules") return INSTALL_RECORDS.map((record) => path.join(file, record));
  if (listedAs === "folder") return isCachePath(name) || BUSY_FOLDERS.test(name) ? [] : worthKnowingIn(file);
  return SETTINGS_OR_SOURCE.test(name) ? [file] : [];
}

/** Such as generated sources, or a build that the tests import. */
function worthKnowingIn(top: string): string[] {
  const [folders, files] = [[top], [] as string[]];
  let left = MAX_IGNORED_ENTRIES;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      if (--left < 0) return files;
      if (isCachePath(entry.name)) continue;
      if (entry.isDirectory()) folders.push(path.join(folder, entry.name));
      else if (SETTINGS_OR_SOURCE.test(entry.name)) files.push(path.join(folder, entry.name));
    }
  }
  return files;
}

function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // What cannot be listed, no check can read either.
    return [];
  }
}
