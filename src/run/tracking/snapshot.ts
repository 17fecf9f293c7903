import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { isMissing } from "../../support/errors";
import { isPauseDue, pace } from "../../support/pace";
import { LOCAL_RULES } from "../../workspace/boundary";
import type { PathChange, PathState } from "../../workspace/path-state";
import { mayBeWrittenSince, type Stamp } from "../../workspace/stamp";
import { Copies, type Copy } from "./copies";
import { IGNORED, NOT_READ, Root, Scan, UNREADABLE } from "./scan";
import type { TrackedPath, Known, Limits, Suspect, Unknown } from "./scan";

const PERMISSIONS = 0o7777;
/** Should a link or a pipe have taken the file's place since the scan, it is neither followed nor waited for. */
const READ_FLAGS = fs.constants.O_RDONLY | (fs.constants.O_NOFOLLOW ?? 0) | (fs.constants.O_NONBLOCK ?? 0);

/** A path that changed, or may have, and cannot be shown or put back. `total`: the result was full. */
export interface LeftOut {
  file: string;
  reason: Unknown["reason"] | "total";
  /** As it stood before. */
  stamp?: Stamp;
}

export interface Difference {
  /** In the order of their paths, so a folder comes before what is in it. */
  changes: PathChange[];
  leftOut: LeftOut[];
}

interface Moved {
  file: string;
  before: Known | undefined;
  after: Known | undefined;
  stamp?: Stamp;
}

/** A copy of the roots' non-ignored files, which says what differs each time that it is brought up to date. */
export class Snapshot {
  private readonly roots: Root[] = [];
  private copies: Copies;
  private updatedAt = 0;
  /** The size of the ignored files that it has copied. */
  private ignoredBytes = 0;

  constructor(
    roots: readonly string[],
    private readonly storage: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly limits: Limits,
  ) {
    for (const opened of roots) {
      const real = LOCAL_RULES.realPath(opened);
      if (!this.roots.some((root) => root.real === real)) this.roots.push(new Root(opened, real));
    }
    this.copies = new Copies(storage);
  }

  /** Without `report`, the difference is left empty. After a failure, the snapshot is of no more use. */
  async update(report: boolean, signal?: AbortSignal): Promise<Difference> {
    const scan = new Scan(this.roots, this.env, this.limits, signal);
    // Every root is measured before anything is copied, so that a project past the limits is refused at once.
    const found = new Map<Root, Suspect[]>();
    for (const root of this.roots) found.set(root, await scan.of(root));
    // No change would be seen in a root that cannot be read. This throws the cause.
    for (const { entry, real } of report ? [] : this.roots) if (entry.known === UNREADABLE) fs.readdirSync(real);

    const moved: Moved[] = [];
    for (const [{ opened, real }, suspects] of found) {
      // Settings and databases lie near the top, so they get the room before a build does.
      if (this.limits.ignored) suspects.sort((a, b) => depthOfIgnored(a) - depthOfIgnored(b));
      for (const { entry, before, stats } of suspects) {
        if (isPauseDue()) await pace(signal);
        if (stats && !stats.isDirectory()) entry.known = this.read(entry, stats, before, report);
      }
      // Whether a new folder counts depends on the files in it, so those are read first.
      for (const { entry, before, earlierStamp: stamp } of report
        ? suspects.filter((suspect) => this.differs(suspect))
        : []) {
        const file = path.join(opened, entry.location.toString().slice(real.length));
        const isNamed = typeof entry.location === "string";
        moved.push({ file, before, stamp, after: isNamed ? entry.known : { kind: "unknown", reason: "name" } });
      }
    }
    const difference = await this.describe(moved, signal);
    for (const entry of scan.newlyIgnored) entry.known &&= IGNORED;
    if (this.copies.size > 2 * (scan.bytes + this.ignoredBytes) + this.limits.fileBytes)
      await this.dropOldCopies(signal);
    this.updatedAt = scan.startedAt;
    return difference;
  }

  close(): void {
    this.copies.close();
  }

  /** Gives `before` itself where nothing has changed. */
  private read(entry: TrackedPath, stats: fs.Stats, before: Known | undefined, report: boolean): Known | undefined {
    const { fileBytes, changedBytes, ignored } = this.limits;
    if (stats.size > fileBytes || (entry.matched === "stamped" && stats.isFile())) return NOT_READ;
    if (ignored && entry.matched === "copied" && before?.kind !== "file") {
      if (this.ignoredBytes + stats.size > ignored.bytes + (report ? changedBytes : 0)) return NOT_READ;
      this.ignoredBytes += stats.size;
    }
    let bytes: Buffer;
    try {
      bytes = stats.isFile() ? readFile(entry.location) : fs.readlinkSync(entry.location, "buffer");
    } catch (error) {
      entry.settled = false;
      return isMissing(error) ? undefined : UNREADABLE;
    }
    if (!stats.isFile()) {
      if (!isUtf8(bytes)) return { kind: "unknown", reason: "name" };
      const target = bytes.toString();
      return before?.kind === "link" && before.target === target ? before : { kind: "link", target };
    }
    const mode = stats.mode & PERMISSIONS;
    if (before?.kind === "file" && before.copy.length === bytes.length && this.copies.read(before.copy).equals(bytes)) {
      return before.mode === mode ? before : { ...before, mode };
    }
    return { kind: "file", copy: this.copies.add(bytes), mode };
  }

  private differs({ entry: { known: after }, before, stats, restamped }: Suspect): boolean {
    if (before === IGNORED) return after?.kind !== "folder" && !!stats && mayBeWrittenSince(stats, this.updatedAt);
    if (before?.kind === "unknown") return restamped;
    // A cache folder comes and goes unseen, as it does for git.
    if (!before || !after) return !holdsOnlyIgnored(before ?? after);
    return before !== after;
  }

  private async describe(moved: Moved[], signal?: AbortSignal): Promise<Difference> {
    const difference: Difference = { changes: [], leftOut: [] };
    const sizeOf = (known: Known | undefined): number => (known?.kind === "file" ? known.copy.length : 0);
    let room = this.limits.changedBytes;
    // What is lost matters more than what is new, so it gets the room first.
    for (const { file, before, after, stamp } of moved.sort((a, b) => Number(!a.before) - Number(!b.before))) {
      if (isPauseDue()) await pace(signal);
      const size = sizeOf(before) + sizeOf(after);
      if (before?.kind === "unknown") difference.leftOut.push({ file, reason: before.reason, stamp });
      else if (after?.kind === "unknown") difference.leftOut.push({ file, reason: after.reason, stamp });
      else if (size > room) difference.leftOut.push({ file, reason: "total", stamp });
      else {
        room -= size;
        difference.changes.push({ file, before: this.stateOf(before), after: this.stateOf(after) });
      }
    }
    for (const list of [difference.changes, difference.leftOut]) list.sort((a, b) => (a.file < b.file ? -1 : 1));
    return difference;
  }

  private stateOf(known: Exclude<Known, Unknown> | undefined): PathState | undefined {
    if (known?.kind === "file") return { kind: "file", bytes: this.copies.read(known.copy), mode: known.mode };
    return known?.kind === "folder" ? { kind: "folder" } : known;
  }

  private async dropOldCopies(signal?: AbortSignal): Promise<void> {
    const old = this.copies;
    this.copies = new Copies(this.storage);
    try {
      for (const copy of copiesIn(this.roots.map(({ entry }) => entry))) {
        if (isPauseDue()) await pace(signal);
        copy.offset = this.copies.add(old.read(copy)).offset;
      }
    } finally {
      old.close();
    }
  }
}

function depthOfIgnored({ entry }: Suspect): number {
  return entry.matched === "copied" ? entry.location.toString().split(path.sep).length : 0;
}

function readFile(location: string | Buffer): Buffer {
  const handle = fs.openSync(location, READ_FLAGS);
  try {
    return fs.readFileSync(handle);
  } finally {
    fs.closeSync(handle);
  }
}

/** Also true of nothing at all, but not of an empty folder. */
function holdsOnlyIgnored(known: Known | undefined): boolean {
  if (known?.kind !== "folder") return known === undefined || known === IGNORED;
  const entries = [...known.entries.values()];
  return (entries.length > 0 || known.isRepository) && entries.every((entry) => holdsOnlyIgnored(entry.known));
}

function* copiesIn(entries: Iterable<TrackedPath>): Generator<Copy> {
  for (const { known } of entries) {
    if (known?.kind === "file") yield known.copy;
    else if (known?.kind === "folder") yield* copiesIn(known.entries.values());
  }
}
