import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { isMissing } from "../../support/errors";
import { isPauseDue, pace } from "../../support/pace";
import { IgnoreRules } from "../../workspace/ignore";
import { mayBeWrittenSince, sameStamp, stampOf, type Stamp } from "../../workspace/stamp";
import { FIND, findWritten, Written } from "../written";
import type { Copy } from "./copies";

const PATHS_BETWEEN_PAUSES = 64;
/** On Windows, a FAT drive leaves a folder's times alone when a file is added to it. */
const FOLDER_STAMPS_TELL = process.platform !== "win32";

/**
 * Why a path's content is not known: it is over the size for one file, it cannot be read, its name or target is not
 * UTF-8, or it was ignored until now.
 */
export type Unknown = { kind: "unknown"; reason: "large" | "unreadable" | "name" | "ignored" };

export interface Folder {
  kind: "folder";
  entries: Map<string, TrackedPath>;
  /** The fingerprint of the ignore rules that its entries were matched against. */
  matchedBy?: string;
  isRepository: boolean;
  /** What a pass counts below it, where all of that is settled and no rule matches any. Only a write calls for a look. */
  plain?: { paths: number; bytes: number; seen: number; folders: string[] };
}

/** What stood at a path when it was last looked at. */
export type Known = { kind: "file"; copy: Copy; mode: number } | { kind: "link"; target: string } | Folder | Unknown;

/** Of an ignored path, the bytes may be copied, or only its stamp kept. */
export type Following = "copied" | "stamped";

export interface TrackedPath {
  /** Its real path, which is a Buffer only where a name in it is not UTF-8. */
  readonly location: string | Buffer;
  known: Known | undefined;
  stamp: Stamp | undefined;
  /** Any further write will change the stamp. */
  settled: boolean;
  listedAs: "folder" | "file" | "other";
  /** Whether an ignore rule matches it, once that is known, and how it is followed all the same. */
  matched: boolean | Following | undefined;
}

/** A path that may have changed. Unless it is a folder or gone, its content has yet to be read. */
export interface Suspect {
  entry: TrackedPath;
  before: Known | undefined;
  stats: fs.Stats | undefined;
  /** Its stamp differs, rather than being too fresh to trust. */
  restamped: boolean;
  earlierStamp?: Stamp;
}

export interface Limits {
  /** A larger file is left out. */
  fileBytes: number;
  /** With more files and folders, or more bytes in them, nothing is tracked. */
  paths: number;
  totalBytes: number;
  /** The most that one result holds, before and after together. Further files are left out. */
  changedBytes: number;
  /** Which ignored paths are followed all the same, and how much of them is copied. They count for no other limit. */
  ignored?: {
    follows(file: string, isInStamped: boolean): Following | undefined;
    bytes: number;
    /** Of an outermost stamped folder: whether the look through it can be left to a later pass. */
    canWait(folder: string): boolean;
  };
  /** What is never looked at. */
  skips?(file: string): boolean;
}

export class ProjectTooLarge extends Error {
  constructor(readonly limit: "paths" | "totalBytes") {
    super(limit);
  }
}

export const IGNORED: Unknown = { kind: "unknown", reason: "ignored" };
export const NOT_READ: Unknown = { kind: "unknown", reason: "large" };
export const UNREADABLE: Unknown = { kind: "unknown", reason: "unreadable" };

function newEntry(location: string | Buffer, known: Known | undefined): TrackedPath {
  return { location, known, stamp: undefined, settled: false, listedAs: "other", matched: undefined };
}

const nameOf = ({ location }: TrackedPath): string => path.basename(location.toString());

const isSettledFile = ({ settled, listedAs, known, location }: TrackedPath): boolean =>
  settled &&
  (listedAs === "file" || known?.kind === "link") &&
  typeof location === "string" &&
  !!known &&
  known !== IGNORED &&
  known !== UNREADABLE;

export class Root {
  readonly entry: TrackedPath;
  /** The last whole pass. A search reaches back to the one `before` it, and so serves a copy's next sync as well. */
  last: { startedAt: number; before: number; paths: number; folders: string[] } | undefined;

  constructor(
    /** As the user opened it. */
    readonly opened: string,
    readonly real: string,
  ) {
    this.entry = newEntry(real, undefined);
  }
}

/** One pass over the roots. It reads no file, and lists only the folders that have changed. */
export class Scan {
  readonly startedAt = Date.now();
  /** The size of all that is worth a copy. */
  bytes = 0;
  /** Ignored from now on, and compared this last time. */
  readonly newlyIgnored: TrackedPath[] = [];
  private paths = 0;
  private suspects: Suspect[] = [];
  private folders: string[] = [];
  private seen = 0;
  /** Where `find` could tell: no other file of the last pass has been written since. */
  private written: Written | undefined;

  constructor(
    private readonly roots: readonly Root[],
    private readonly env: NodeJS.ProcessEnv,
    private readonly limits: Limits,
    private readonly signal?: AbortSignal,
  ) {}

  async of(root: Root): Promise<Suspect[]> {
    const { last, entry } = root;
    const written = last && last.paths >= FIND.worthFiles && (await findWritten(last.folders, last.before));
    [this.suspects, this.folders, this.seen, this.written] = [[], [], 0, written ? new Written() : undefined];
    for (const file of written || []) this.written?.add(file);
    root.last = undefined;
    await this.visit(entry, () => IgnoreRules.at(root.real, { env: this.env }));
    const { startedAt } = this;
    root.last = { startedAt, before: last?.startedAt ?? startedAt, paths: this.seen, folders: this.folders };
    return this.suspects;
  }

  /** For one who wants only the stamps. */
  async withoutReading(root: Root): Promise<void> {
    for (const { entry, stats } of await this.of(root)) if (stats && !stats.isDirectory()) entry.known = NOT_READ;
    for (const entry of this.newlyIgnored) entry.known &&= IGNORED;
  }

  private async visit(at: TrackedPath, rulesIn: (folder: Folder) => IgnoreRules): Promise<void> {
    const { stamp, location } = at;
    const folder = this.check(at);
    if (!folder) return;
    const [rules, before] = [rulesIn(folder), { paths: this.paths, bytes: this.bytes, seen: this.seen }];
    // The files of a folder that was moved here have their old times.
    const written = typeof location === "string" && at.stamp === stamp ? this.written?.namesIn(location) : undefined;
    const [first, suspects] = [this.folders.length, this.suspects.length];
    if (typeof location === "string") this.folders.push(location);
    const hasSameRules = folder.matchedBy === rules.fingerprint;
    if (!hasSameRules) for (const entry of folder.entries.values()) entry.matched = undefined;
    [folder.matchedBy, folder.plain] = [rules.fingerprint, undefined];
    let isPlain = written !== undefined && at.settled && !folder.isRepository;
    for (const entry of folder.entries.values()) {
      entry.matched ??= this.match(entry, rules, at);
      isPlain &&= entry.matched !== true;
      if (entry.matched === true && !rules.isTracked(nameOf(entry))) {
        entry.known ??= IGNORED;
        if (entry.known === IGNORED) continue;
        this.newlyIgnored.push(entry);
      }
      if (typeof entry.matched !== "string" && ++this.paths > this.limits.paths) throw new ProjectTooLarge("paths");
      if (++this.seen % PATHS_BETWEEN_PAUSES === 0 && isPauseDue()) await pace(this.signal);
      const isQuiet = written && isSettledFile(entry) && (written.size === 0 || !written.has(nameOf(entry)));
      if (isQuiet) this.count(entry, entry.stamp?.size);
      else if (written && hasSameRules && this.countsAsBefore(entry)) continue;
      else if (at.matched !== "stamped" && this.canWait(entry)) isPlain = false;
      else {
        const holds = ({ isRepository, entries }: Folder, name: string): boolean =>
          name === ".git" ? isRepository : entries.has(name);
        if (entry.listedAs === "file") this.check(entry);
        else await this.visit(entry, (inner) => rules.enter(nameOf(entry), (name) => holds(inner, name)));
        isPlain &&= entry.known?.kind === "folder" ? !!entry.known.plain : isSettledFile(entry);
      }
    }
    if (!isPlain || this.suspects.length > suspects) return;
    const [paths, bytes, seen] = [this.paths - before.paths, this.bytes - before.bytes, this.seen - before.seen];
    folder.plain = { paths, bytes, seen, folders: this.folders.slice(first) };
  }

  /** Says whether it is a plain folder in which nothing has been written. */
  private countsAsBefore({ known, location }: TrackedPath): boolean {
    const plain = known?.kind === "folder" && known.plain;
    if (!plain || this.written?.touches(location.toString()) !== false) return false;
    [this.paths, this.bytes, this.seen] = [this.paths + plain.paths, this.bytes + plain.bytes, this.seen + plain.seen];
    for (const folder of plain.folders) this.folders.push(folder);
    return true;
  }

  private canWait({ matched, listedAs, known, location }: TrackedPath): boolean {
    return (
      matched === "stamped" && listedAs === "folder" && !!this.limits.ignored?.canWait(location.toString()) && !!known
    );
  }

  private match(entry: TrackedPath, rules: IgnoreRules, folder: TrackedPath): TrackedPath["matched"] {
    if (!rules.matches(nameOf(entry), entry.listedAs === "folder")) return false;
    return this.limits.ignored?.follows(entry.location.toString(), folder.matched === "stamped") ?? true;
  }

  private count({ matched }: TrackedPath, size = 0): void {
    if (size <= this.limits.fileBytes && typeof matched !== "string") this.bytes += size;
    if (this.bytes > this.limits.totalBytes) throw new ProjectTooLarge("totalBytes");
  }

  /** Notes the entry if it may have changed, and gives the folder that it is, with its entries up to date. */
  private check(entry: TrackedPath): Folder | undefined {
    const { known: before, stamp: earlierStamp } = entry;
    let stats: fs.Stats | undefined;
    try {
      stats = fs.lstatSync(entry.location);
    } catch (error) {
      if (!isMissing(error)) return this.cannotRead(entry, undefined);
    }
    if (!stats || !(stats.isFile() || stats.isDirectory() || stats.isSymbolicLink())) return this.remove(entry);
    if (stats.isFile()) this.count(entry, stats.size);

    const restamped = !sameStamp(earlierStamp, stats);
    if (!restamped && entry.settled && before !== UNREADABLE && before !== IGNORED) {
      if (before?.kind !== "folder") return undefined;
      if (FOLDER_STAMPS_TELL) return before;
    }
    const folder = stats.isDirectory() ? this.list(entry) : undefined;
    if (stats.isDirectory() && !folder) return this.cannotRead(entry, stats);
    entry.stamp = stampOf(stats);
    entry.settled = !mayBeWrittenSince(stats, this.startedAt);
    if (folder === undefined || folder !== before)
      this.suspects.push({ entry, before, stats, restamped, earlierStamp });
    if (folder) entry.known = folder;
    else this.removeEntriesOf(before);
    return folder;
  }

  /** What it held may still be there, so none of that counts as removed. */
  private cannotRead(entry: TrackedPath, stats: fs.Stats | undefined): undefined {
    const restamped = entry.known !== UNREADABLE || !sameStamp(entry.stamp, stats);
    if (restamped) this.suspects.push({ entry, before: UNREADABLE, stats: undefined, restamped });
    entry.known = UNREADABLE;
    entry.stamp = stats && stampOf(stats);
  }

  private remove(entry: TrackedPath): undefined {
    const { known: before, stamp: earlierStamp } = entry;
    if (before && before !== IGNORED)
      this.suspects.push({ entry, before, stats: undefined, restamped: true, earlierStamp });
    this.removeEntriesOf(before);
    entry.known = entry.stamp = undefined;
  }

  private removeEntriesOf(known: Known | undefined): void {
    if (known?.kind === "folder") for (const entry of known.entries.values()) this.remove({ ...entry });
  }

  private list({ location, known }: TrackedPath): Folder | undefined {
    const children = childrenOf(location);
    if (!children) return undefined;
    const folder: Folder =
      known?.kind === "folder" ? known : { kind: "folder", entries: new Map(), isRepository: false };
    // What turns up in a folder that could not be seen into need not be new.
    const unseen = known === IGNORED || known === UNREADABLE ? known : undefined;
    const earlier = folder.entries;
    folder.entries = new Map();
    folder.isRepository = children.some(({ key }) => key === ".git");
    for (const child of children) {
      if (child.key === ".git" || this.roots.some(({ real }) => real === child.location)) continue;
      if (this.limits.skips?.(child.location.toString())) continue;
      const entry = earlier.get(child.key) ?? newEntry(child.location, unseen);
      if (entry.listedAs !== child.listedAs) [entry.listedAs, entry.matched] = [child.listedAs, undefined];
      folder.entries.set(child.key, entry);
      earlier.delete(child.key);
    }
    for (const entry of earlier.values()) this.remove(entry);
    return folder;
  }
}

interface Child extends Pick<TrackedPath, "location" | "listedAs"> {
  /** Its name's bytes, one to a character. */
  key: string;
}

/** Undefined where the folder cannot be read. */
function childrenOf(folder: string | Buffer): Child[] | undefined {
  const prefix = Buffer.concat([
    Buffer.from(folder),
    Buffer.from(folder.toString().endsWith(path.sep) ? "" : path.sep),
  ]);
  try {
    return fs.readdirSync(prefix, { withFileTypes: true, encoding: "buffer" }).map((child) => {
      const bytes = Buffer.concat([prefix, child.name]);
      const listedAs = child.isDirectory() ? "folder" : child.isFile() ? "file" : "other";
      return { key: child.name.toString("latin1"), location: isUtf8(bytes) ? bytes.toString() : bytes, listedAs };
    });
  } catch (error) {
    return isMissing(error) && !fs.existsSync(folder) ? [] : undefined;
  }
}
