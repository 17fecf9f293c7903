// Makes a folder of a copy the same as its source, writing only what differs. So a copy that has been used is as good
// as a new one after a look at each file. Files are cloned where the file system can, and never hard-linked, since a
// write would reach the original.
import { execFile } from "node:child_process";
import fs, { type Stats } from "node:fs";
import { errorCode } from "../../../support/errors";
import { isCopyOf, mayBeWrittenSince, stampOf } from "../../../workspace/stamp";
import { pace } from "../../../support/pace";
import { isWithin, look, namesIn } from "../../files";
import type { PathKinds } from "../kinds";
import { signatureOf, type Entry } from "../manifest";
import type { HeadStart } from "./head-start";
import { makeLink, type Mender } from "./mend";

/** Up to here, the thread pool costs more than the copy. */
export const COPIED_AT_ONCE = 2 ** 18;
const CLONE = fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE;
/** pytest's bytecode names the file that it was made from. */
const BOUND_TO_ITS_PATH = /-pytest-[^/]*\.pyc$/;

/** When a copy was last filled whole. A file of it that neither side has written since is still the same. */
export interface Filled {
  startedAt: number;
  endedAt: number;
  entries?: number;
}

export interface Filling {
  /** Where a path is read, and where it is written. */
  from(file: string): string;
  to(file: string): string;
  last?: Filled;
  hidden: readonly string[];
  mender?: Mender;
  headStart?: HeadStart;
  discard(at: string): void;
  signal?: AbortSignal;
  /** Before a path is copied or kept. */
  onEntry?(user: Stats | undefined): void;
}

/** With `kinds`, the folder is not bulk, and what is in it gets an entry. */
interface Place {
  entry?: Entry;
  kinds?: PathKinds;
  /** When `cp` began to clone it. */
  clonedAt?: number;
}

export class Filler {
  constructor(private readonly plan: Filling) {}

  /** The folder itself must be there. */
  async fill(folder: string, place: Place = {}): Promise<void> {
    const { from, to, hidden, mender, signal } = this.plan;
    const stats = look(from(folder));
    const isLeftOut = (file: string): boolean =>
      hidden.includes(file) || (mender !== undefined && BOUND_TO_ITS_PATH.test(file));
    const names = new Set(namesIn(from(folder)).filter((name) => !isLeftOut(`${folder}/${name}`)));
    const children = new Map<string, Entry>();
    // The tree gets a git folder of its own.
    if (place.kinds && !place.kinds.unitOf(folder, true) && names.delete(".git"))
      children.set(".git", { shown: false, bulk: { kind: "git", user: "present", isWhole: true } });
    const mode = ((stats?.mode ?? 0) & 0o7777) | 0o700;
    if (((look(to(folder))?.mode ?? 0) & 0o7777) !== mode) fs.chmodSync(to(folder), mode);
    const held = new Set(namesIn(to(folder)));
    for (const name of held) if (!names.has(name)) this.plan.discard(to(`${folder}/${name}`));
    for (const name of names) {
      await pace();
      signal?.throwIfAborted();
      const child = await this.fillPath(`${folder}/${name}`, held.has(name), place).catch(unlessFatal);
      if (child) children.set(name, child);
    }
    if (stats) setTime(to(folder), stats.mtimeMs);
    if (place.entry) Object.assign(place.entry, { user: stats && stampOf(stats), ...(place.kinds && { children }) });
  }

  private async fillPath(file: string, isHeld: boolean, place: Place): Promise<Entry | undefined> {
    const { mender } = this.plan;
    const [source, at] = [this.plan.from(file), this.plan.to(file)];
    const arrival = this.plan.headStart?.arrivalOf(file);
    if (arrival) await arrival;
    const user = look(source);
    this.plan.onEntry?.(user);
    let held = isHeld || arrival ? look(at) : undefined;
    const isKept = user && held && (user.isDirectory() ? held.isDirectory() : this.isSame(user, held, place));
    if (held && !isKept) this.plan.discard(at);
    if (user?.isDirectory()) return this.fillFolder(file, !!isKept, place);
    if (!user?.isFile() && !user?.isSymbolicLink()) return undefined;
    if (!isKept) {
      await copyPath(source, at, user);
      setTime(at, user.mtimeMs);
    }
    // A link may lead elsewhere by now.
    const isRead = !isKept || place.clonedAt !== undefined || user.isSymbolicLink();
    if ((isRead && mender?.mend(file, at, user, !place.kinds)) || !isKept) held = place.kinds && look(at);
    return held && place.kinds && { shown: true, tree: stampOf(held), user: stampOf(user) };
  }

  private async fillFolder(file: string, isThere: boolean, { kinds, clonedAt }: Place): Promise<Entry | undefined> {
    const at = this.plan.to(file);
    const cloning = isThere ? clonedAt : await this.clone(file);
    if (!isThere) fs.mkdirSync(at, { recursive: true });
    const entry: Entry = { shown: true };
    if (file.endsWith("/.git")) entry.bulk = { kind: "git", user: "", isWhole: true };
    else if (kinds?.isCache(file, true)) entry.bulk = { kind: "cache", user: signatureOf(file), isWhole: true };
    await this.fill(file, { entry, kinds: entry.bulk ? undefined : kinds, clonedAt: cloning });
    const held = kinds && look(at);
    return held && Object.assign(entry, { tree: stampOf(held) });
  }

  private isSame(user: Stats, held: Stats, { clonedAt }: Place): boolean {
    const last = clonedAt === undefined ? this.plan.last : { startedAt: clonedAt, endedAt: Infinity };
    if (!last || held.ctimeMs > last.endedAt || mayBeWrittenSince(user, last.startedAt)) return false;
    return held.mode === user.mode && isCopyOf(held, user);
  }

  /** On a Mac only `cp` clones. Whatever it leaves undone, the look at each file makes good. */
  private async clone(folder: string): Promise<number | undefined> {
    const { from, to, hidden } = this.plan;
    if (process.platform !== "darwin" || hidden.some((file) => isWithin(folder, file))) return undefined;
    const startedAt = Date.now();
    await new Promise((resolve) => execFile("/bin/cp", ["-cRp", from(folder), to(folder)], resolve));
    return startedAt;
  }
}

/** Copies a file or a link. */
export async function copyPath(source: string, at: string, stats: Stats): Promise<void> {
  if (stats.isSymbolicLink()) makeLink(fs.readlinkSync(source), at, source);
  else if (stats.size > COPIED_AT_ONCE) await fs.promises.copyFile(source, at, CLONE);
  else fs.copyFileSync(source, at, CLONE);
}

/** The file system's own clock can be a tick behind. */
export function setTime(file: string, time = Date.now() + 1): void {
  fs.lutimesSync(file, time / 1000, time / 1000);
}

/** What cannot be read, or has gone meanwhile, is left out. */
function unlessFatal(error: unknown): undefined {
  if (!/^(EACCES|EPERM|ENOENT|EBUSY)$/.test(errorCode(error) ?? "")) throw error;
}
