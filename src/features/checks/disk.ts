// Whether the user's files are still as they were, without reading them: no write leaves a file's stamp alone. A check
// may read any ignored file or cache, so all of them count. What never rests is set apart, to be shown to go unread.
import fs from "node:fs";
import path from "node:path";
import type { Surroundings } from "../../chat/checking";
import { isToolState, PACKAGES } from "../../run/cache-folders";
import { IGNORED, Root, Scan, type TrackedPath } from "../../run/tracking/scan";
import { isPauseDue, pace } from "../../support/pace";
import { LOCAL_RULES } from "../../workspace/boundary";
import type { FrozenFiles } from "../../workspace/frozen";
import { mayBeWrittenSince, statOf, type Stamp } from "../../workspace/stamp";

const NO_LIMITS = { fileBytes: 0, paths: Infinity, totalBytes: Infinity, changedBytes: Infinity };
const LOG = /\.(log|pid|tmp|sw[a-p])$|^nohup\.out$/;
/** More files at once are a build's. */
const MAX_LOGS = 16;
/** A link stands in for a folder, and on Windows few may make one. */
const HAS_LINKS = process.platform !== "win32";

export interface DiskState {
  /** A number for each file. Those of a tree are joined by exclusive or, so that one can be swapped for another. */
  marks: ReadonlyMap<string, bigint>;
  /** The same for what is ignored, where a folder has one for most that is in it. */
  ignored: ReadonlyMap<string, bigint>;
  sum: bigint;
  /** The ignored files, and the parts of tools' caches, that are likely to be written again and again, the latest first. */
  logs: string[];
  /** Stamps so young that one more write might not change them. */
  fresh: Stamp[];
  /** How many paths it took. */
  size: number;
}

/** `part` is the folder directly in a tool's cache that it is, or lies in. */
type Waiting = [file: string, within: "packages" | "cache" | undefined, isFolder?: boolean, part?: string];

export class Disk {
  private readonly roots: Root[];
  private readonly around: Root[];
  private tracked = { stamps: [] as Stamp[], marks: new Map<string, bigint>(), sum: 0n };
  /** At how many looks an ignored file had been written since the one before. */
  private readonly writes = new Map<string, number>();
  private parts: ReadonlyMap<string, bigint> | undefined;
  private lookedAt = Date.now();

  constructor(
    roots: readonly string[],
    private readonly env: NodeJS.ProcessEnv,
    private readonly surroundings: () => Surroundings,
  ) {
    const rootAt = (folder: string): Root => new Root(folder, LOCAL_RULES.realPath(folder));
    this.around = surroundings().repositories.map(rootAt);
    this.roots = [...this.around, ...roots.map(rootAt)];
  }

  /** One call at a time. Each of the `own` files has a mark to itself, wherever it is. `logs` are known to be such. */
  async look(own: ReadonlySet<string>, logs: readonly string[], frozen?: FrozenFiles): Promise<DiskState> {
    const scan = new Scan(this.roots, this.env, NO_LIMITS);
    const [stamps, places, tops] = [[] as Stamp[], [] as (string | Buffer)[], [] as string[]];
    for (const root of this.roots) {
      await scan.withoutReading(root);
      // With the stamps that they had, a verdict still holds afterwards where the user has changed nothing.
      for (const [file, stamp] of frozen?.stamps ?? []) {
        if (!stamp || this.roots.findLast(({ opened }) => file.startsWith(opened + path.sep)) !== root) continue;
        stamps.push(stamp);
        places.push(root.real + file.slice(root.opened.length));
      }
      const waiting: TrackedPath[] = [root.entry];
      for (let entry, seen = 0; (entry = waiting.pop());) {
        const { known, location, stamp } = entry;
        if (known?.kind === "folder") for (const child of known.entries.values()) waiting.push(child);
        else if (known === IGNORED) tops.push(this.opened(location));
        else if (stamp && (!frozen || this.around.includes(root))) places[stamps.push(stamp) - 1] = location;
        if (++seen % 1024 === 0) await pace();
      }
    }
    const last = this.tracked;
    if (stamps.length !== last.stamps.length || stamps.some((stamp, at) => stamp !== last.stamps[at])) {
      const tracked = { stamps, marks: new Map<string, bigint>(), sum: 0n };
      for (const [at, stamp] of stamps.entries()) {
        const place = (places[at] ?? "").toString();
        const mark = markOfStamp(place, stamp);
        tracked.marks.set(this.opened(place), mark);
        tracked.sum ^= mark;
        if (at % 1024 === 0) await pace();
      }
      this.tracked = tracked;
    }
    await pace();
    const fresh = stamps.filter((stamp) => mayBeWrittenSince(stamp, scan.startedAt));
    const state = { ...this.tracked, ignored: new Map<string, bigint>(), logs: [], fresh, size: stamps.length };
    const { others, hidden } = this.surroundings();
    const all = new Set([...tops.filter((top) => !frozen?.stamps.has(top)), ...others]);
    await this.addIgnored(state, all, { own, known: logs, hidden });
    this.lookedAt = scan.startedAt;
    return state;
  }

  private async addIgnored(
    state: DiskState & { ignored: Map<string, bigint> },
    tops: ReadonlySet<string>,
    { own, known, hidden }: { own: ReadonlySet<string>; known: readonly string[]; hidden: readonly string[] },
  ): Promise<void> {
    const [written, logs, startedAt] = [[] as string[], new Map<string, number>(), Date.now()];
    const parts = new Map<string, bigint>();
    const noteIfLog = (file: string, time: number, isNamedSo = false): void => {
      if (known.includes(file)) logs.set(file, Infinity);
      else if (isNamedSo || (this.writes.get(file) ?? 0) > 1) logs.set(file, time);
    };
    for (const top of tops) {
      const isLink = statOf(top, fs.lstatSync)?.isSymbolicLink();
      let sum = 0n;
      const waiting: Waiting[] = [[top, undefined]];
      for (let next; (next = waiting.pop());) {
        const [file, within, isFolder, part] = next;
        if (++state.size % 64 === 0 && isPauseDue()) await pace();
        // An ignored link often leads to packages or settings that several checkouts share.
        const stats = isFolder ? undefined : statOf(file, file === top ? fs.statSync : fs.lstatSync);
        if ((isFolder || stats?.isDirectory()) && !hidden.includes(file)) {
          const isCache = !part && !isLink && isToolState(file, !within);
          const inner = isCache ? "cache" : PACKAGES.test(path.basename(file)) ? "packages" : within;
          for (const it of entriesOf(file)) {
            const child = file + path.sep + it.name;
            const isPart = isCache && HAS_LINKS && it.isDirectory();
            waiting.push([child, inner, it.isDirectory(), isPart ? child : part]);
          }
        }
        if (!stats || !(stats.isFile() || stats.isSymbolicLink())) continue;
        // pnpm and uv link a package's files into each project that installs it, which moves their ctime.
        const mark = markOfStamp(file, stats, within === "packages" && stats.nlink > 1 ? 0 : stats.ctimeMs);
        if (mayBeWrittenSince(stats, startedAt)) state.fresh.push(stats);
        if (within !== "packages" && !part && !isLink && stats.isFile() && stats.size > 0 && !own.has(file)) {
          if (stats.ctimeMs > this.lookedAt) written.push(file);
          noteIfLog(file, stats.ctimeMs, LOG.test(path.basename(file)));
        }
        if (own.has(file) || logs.has(file)) state.ignored.set(file, mark);
        else if (part) parts.set(part, (parts.get(part) ?? 0n) ^ mark);
        else sum ^= mark;
        state.sum ^= mark;
      }
      if (sum !== 0n) state.ignored.set(top, sum);
    }
    const rewritten = [...parts.keys()].filter((part) => this.parts && this.parts.get(part) !== parts.get(part));
    for (const [part, mark] of (this.parts = parts)) {
      state.ignored.set(part, mark);
      noteIfLog(part, startedAt);
      if (logs.has(part) && [...own].some((file) => file.startsWith(part + path.sep))) logs.delete(part);
    }
    for (const file of [written, rewritten].flatMap((it) => (it.length > MAX_LOGS ? [] : it)))
      this.writes.set(file, (this.writes.get(file) ?? 0) + 1);
    const timeOf = (file: string): number => logs.get(file) ?? 0;
    const others = [...logs.keys()].filter((file) => !known.includes(file)).sort((a, b) => timeOf(b) - timeOf(a));
    state.logs = [...known.filter((file) => logs.has(file)), ...others.slice(0, MAX_LOGS)];
  }

  private opened(location: string | Buffer): string {
    const real = location.toString();
    const root = this.roots.findLast((it) => real.startsWith(it.real + path.sep));
    return !root || root.real === root.opened ? real : path.join(root.opened, real.slice(root.real.length));
  }
}

const NUMBERS = new Float64Array(5);
const WORDS = new Int32Array(NUMBERS.buffer);
const HALVES = new Int32Array(2);
const MARK = new BigUint64Array(HALVES.buffer);

/** It is taken for every file at each look, where a cryptographic hash would cost more than asking the disk. */
function markOfStamp(name: string, { ino, size, mode, mtimeMs, ctimeMs }: Stamp, changedAt = ctimeMs): bigint {
  NUMBERS.set([ino, size, mode, mtimeMs, changedAt]);
  let [low, high] = [1, 2];
  for (let at = -name.length; at < WORDS.length + 2; at++) {
    low = Math.imul(low ^ (high >>> 13) ^ (at < 0 ? name.charCodeAt(name.length + at) : (WORDS[at] ?? 0)), 0x85ebca6b);
    high = Math.imul(high ^ (low >>> 15) ^ low, 0xc2b2ae35);
  }
  [HALVES[0], HALVES[1]] = [low, high];
  return MARK[0] ?? 0n;
}

function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // What cannot be listed, no check can read either.
    return [];
  }
}
