import fs from "node:fs/promises";
import path from "node:path";
import type { Operation } from "../log/review-events";
import { held, MAX_HELD_BYTES, type Bytes } from "../support/bytes";
import { firstMarker, withConflicts } from "../support/conflicts";
import { t } from "../support/l10n";
import { mapPaced, pace } from "../support/pace";
import { Spool } from "../support/spool";
import { pathWithin } from "../workspace/boundary";
import { ignoresCase, spelledAsIn, withCaseOf } from "../workspace/letter-case";
import { lstatIfPresent, type PathState } from "../workspace/path-state";
import { mayBeWrittenSince, sameStamp, stampOf, type Stamp } from "../workspace/stamp";
import type { ResolvedPath, Workspace } from "../workspace/workspace";
import {
  contentOf,
  FOLDER,
  isText,
  LARGE,
  LINK,
  obstacleAbove,
  readCurrent,
  stateOf,
  statIfPresent,
  TooLarge,
  unsavedFiles,
  withText,
  type Content,
  type CurrentFile,
} from "./content";
import { merge } from "../support/merge";

/** One file's pending change. Files are named by their canonical path. */
export interface PendingEdit {
  file: string;
  operation: Operation;
  /** A move's source. */
  from?: string;
  /** A command made the move, so the folders that it leaves empty stay, unless it removed them too. */
  byCommand?: true;
  /** The text that the change started from. */
  base: string;
  text: string;
  encoding: string;
  /** The user has begun to merge it, and has left conflict markers. */
  unmerged?: true;
  /** The new mode, where that changes. */
  mode?: number;
  /** The exact result, where `text` cannot give it: a binary file, a link's target, another encoding. It never merges. */
  bytes?: Bytes;
}

/** By file. It also knows what they take away, since thousands may be pending. */
export class PendingEdits extends Map<string, PendingEdit> {
  /** The paths that are deleted or moved away, each with the entries that do so. */
  readonly takers = new Map<string, PendingEdit[]>();

  constructor(entries: Iterable<PendingEdit>) {
    super();
    for (const entry of entries) this.set(entry.file, entry);
  }

  override set(file: string, entry: PendingEdit): this {
    this.untake(file);
    const source = takenBy(entry);
    if (source !== undefined) this.takers.set(source, [...(this.takers.get(source) ?? []), entry]);
    return super.set(file, entry);
  }

  override delete(file: string): boolean {
    this.untake(file);
    return super.delete(file);
  }

  private untake(file: string): void {
    if (!this.has(file)) return;
    const source = takenBy(this.get(file)) ?? "";
    const others = this.takers.get(source)?.filter((entry) => entry.file !== file);
    if (others?.length) this.takers.set(source, others);
    else this.takers.delete(source);
  }
}

/** An entry reads its contents each time that they are asked for, and each may have megabytes. */
export async function withContents(entry: PendingEdit): Promise<PendingEdit> {
  const keys = Object.keys(entry) as (keyof PendingEdit)[];
  return Object.assign({}, ...(await mapPaced(keys, (key) => ({ [key]: entry[key] })))) as PendingEdit;
}

const takenBy = (entry?: PendingEdit): string | undefined => (entry?.operation === "delete" ? entry.file : entry?.from);

/** What an entry came to on a file with this stamp. Each command asks for all, and few have changed. */
const layered = new WeakMap<PendingEdit, { stamp: Stamp | undefined; state: PathState | undefined }>();

/** An entry, placed on the file as it is now. */
export interface PlacedEdit {
  /** The file that changes: for a move, its source. */
  current: CurrentFile | undefined;
  before: string;
  after: string;
  /** Why it no longer fits. */
  stale?: string;
  /** It is stale, and `after` has both versions of each clash, between markers. */
  mergeable?: true;
}

export interface SeenFile extends Omit<Content, "bytes" | "mode"> {
  /** Why the pending edit, which `text` then lacks, no longer fits. */
  stale?: string;
}

export type PathKind = "file" | "folder";

/** The workspace as the model sees it: the disk, then unsaved typing, then the proposal. */
export class Overlay {
  constructor(
    readonly workspace: Workspace,
    readonly entries: PendingEdits,
  ) {}

  /** A path's canonical name. Where case is ignored, it is spelled as the disk will spell it after an apply. */
  nameOf(resolved: ResolvedPath): string {
    const onDisk = this.workspace.canonical(resolved);
    if (!ignoresCase(path.dirname(onDisk))) return onDisk;
    const staying = [...this.entries.values()].filter(({ operation }) => operation !== "delete");
    const file = spelledAsIn(
      staying.map((entry) => entry.file),
      onDisk,
    );
    const isFree = this.isGone(onDisk) && !staying.some((entry) => entry.file === file);
    return isFree ? withCaseOf(resolved.file, file) : file;
  }

  /** The files that pending edits delete or move away, and those that the user has added since a task was given. */
  gone(): Set<string> {
    const drift = [...(this.workspace.frozen?.drift ?? [])].flatMap(([file, state]) => (state ? [] : file));
    const added = drift.length > 0 ? [...this.entries.keys()] : [];
    const newer = drift.filter((file) => !added.some((own) => own === file || own.startsWith(file + path.sep)));
    return new Set([...this.entries.takers.keys(), ...newer]);
  }

  /** The files and folders under `folder` that the disk lacks. */
  added(folder: string): Pick<PendingEdit, "file" | "operation">[] {
    const { frozen } = this.workspace;
    const lost = [...(frozen?.missing ?? [])]
      .filter((file) => !this.isGone(file))
      .map((file) => ({ file, operation: frozen?.drift.get(file)?.kind === "folder" ? "folder" : "create" }) as const);
    // Only Windows has two spellings of a canonical name.
    const start = process.platform === "win32" ? "" : folder;
    return [...this.entries.values(), ...lost].filter(({ file, operation }) => {
      return (
        operation !== "edit" &&
        operation !== "delete" &&
        file.startsWith(start) &&
        pathWithin(folder, file) !== undefined
      );
    });
  }

  /** The files whose text is not the disk's. */
  differing(): Set<string> {
    const proposed = [...this.entries.values()].filter(({ operation }) => operation !== "folder");
    const drift = [...(this.workspace.frozen?.drift ?? [])].flatMap(([file, was]) =>
      was?.kind === "file" ? file : [],
    );
    return new Set([
      ...proposed.map(({ file }) => file),
      ...drift,
      ...this.gone(),
      ...unsavedFiles(this.workspace).keys(),
    ]);
  }

  isPending(file: string): boolean {
    return this.entries.has(file);
  }

  async kind(file: string): Promise<PathKind | undefined> {
    const entry = this.entries.get(file);
    if (entry && entry.operation !== "delete") return entry.operation === "folder" ? "folder" : "file";
    const frozen = this.isGone(file) ? { state: undefined } : this.workspace.frozen?.at(file);
    if (frozen?.state && frozen.state.kind !== "link") return frozen.state.kind;
    const stats = frozen && !frozen.state ? undefined : await statIfPresent(file);
    if (stats) return stats.isDirectory() ? "folder" : "file";
    return this.added(file).length > 0 ? "folder" : undefined;
  }

  async read(file: string): Promise<SeenFile | undefined> {
    const entry = this.entries.get(file);
    if ((await this.kind(file)) === "folder") throw new Error(`${this.workspace.display(file)} is a folder.`);
    const isOnDisk = !entry || entry.operation === "delete";
    if (isOnDisk && this.isGone(file)) return undefined;
    const size = await this.sizeOf(file);
    if (size > MAX_HELD_BYTES) throw new TooLarge(this.workspace.display(file), size);
    if (isOnDisk) return this.current(file);
    const { current, after, stale } = await this.place(entry);
    if (stale !== undefined) return current && { ...current, stale };
    if (entry.bytes)
      return contentOf(stateOf({ ...entry, bytes: entry.bytes }), this.workspace.display(file), entry.encoding);
    const edited = entry.operation === "create" ? undefined : current;
    return { text: after, encoding: edited?.encoding ?? entry.encoding, uneditable: edited?.uneditable };
  }

  /** Of what is no text, or is not proposed. */
  private async sizeOf(file: string): Promise<number> {
    const entry = this.entries.get(file);
    if (entry && entry.encoding !== LARGE) return 0;
    return entry?.bytes?.length ?? (await lstatIfPresent(entry?.from ?? file))?.size ?? 0;
  }

  /** For a file that is no text, and not large. */
  async bytes(file: string): Promise<Buffer | undefined> {
    if ((await this.kind(file)) !== "file") return undefined;
    const entry = this.entries.get(file);
    if (entry?.bytes) return held(entry.bytes);
    return entry && entry.operation !== "move"
      ? Buffer.from(entry.text)
      : held((await this.current(entry?.from ?? file))?.bytes);
  }

  /** Carries an entry over to its file as that is now. */
  async place(entry: PendingEdit): Promise<PlacedEdit> {
    const placed = await this.carry(entry);
    const line = entry.unmerged && placed.stale === undefined ? firstMarker(placed.after) : -1;
    if (line < 0) return placed;
    const stale = t("{0} still has conflict markers, at line {1}.", this.workspace.display(entry.file), line + 1);
    return { ...placed, stale, mergeable: true };
  }

  entryOf(file: string): PendingEdit | undefined {
    return this.entries.get(file);
  }

  private async carry(entry: PendingEdit): Promise<PlacedEdit> {
    await pace();
    const { file, operation, base } = entry;
    await pace();
    const { text } = entry;
    await pace();
    const source = entry.from ?? file;
    const name = this.workspace.display(source);
    const current = await this.current(source, entry.encoding);
    const placed = { current, before: current?.encoding === FOLDER ? "" : (current?.text ?? ""), after: text };
    const stale = (reason: string): PlacedEdit => ({ ...placed, stale: reason });
    const clash = (reason: string, theirs: string, ours: string): PlacedEdit => {
      const after = current && !current.uneditable && isText(entry) && !entry.bytes ? withConflicts(theirs, ours) : "";
      return firstMarker(after) < 0 ? stale(reason) : { ...stale(reason), after, mergeable: true };
    };
    const obstacle = await obstacleAbove(this.workspace, source);
    if (obstacle?.isLink && !this.isGone(obstacle.file)) {
      return stale(t("{0} has become a link.", this.workspace.display(obstacle.file)));
    }
    if (operation === "folder") {
      const replaces = current?.encoding === FOLDER || (current?.text ?? base) === base;
      return replaces ? placed : stale(t("{0} has been created since this was proposed.", name));
    }
    if (operation === "create") {
      const free = !current || current.text === text || (current.encoding === FOLDER && (await this.isEmptied(file)));
      return free ? placed : clash(t("{0} has been created since this was proposed.", name), placed.before, text);
    }
    if (operation === "delete") {
      return (current?.text ?? base) === base
        ? placed
        : stale(t("{0} has changed since its deletion was proposed.", name));
    }
    if (!current) return stale(t("{0} has been deleted since this was proposed.", name));
    if (operation === "move" && (await this.current(file)) && !(await this.isEmptied(file))) {
      return stale(t("{0} has been created since this was proposed.", this.workspace.display(file)));
    }
    if (current.text === base) return placed;
    if (current.encoding === LINK) return stale(t("{0} has become a link.", name));
    if (text === base && !entry.bytes && current.encoding !== FOLDER) return { ...placed, after: current.text };
    if (entry.bytes || !isText(current)) return stale(t("{0} has changed since this was proposed.", name));
    const merged = merge(base, text, current.text);
    const [line] = merged.clashes;
    if (line === undefined) return { ...placed, after: merged.text };
    // Merged either way round, the two differ just where they clash.
    const editWins = merge(base, current.text, text).text;
    return clash(t("{0} has changed at line {1} since this was proposed.", name, line), merged.text, editWins);
  }

  /** What a placed entry makes of its file. */
  async result(entry: PendingEdit, { current, after }: PlacedEdit): Promise<Content | undefined> {
    const name = this.workspace.display(entry.file);
    if (entry.operation === "delete") return undefined;
    if (entry.operation === "folder") return contentOf({ kind: "folder" }, name);
    const mode = entry.mode ?? current?.mode;
    if (entry.bytes) return contentOf(stateOf({ ...entry, bytes: entry.bytes, mode }), name, entry.encoding);
    if (current?.text === after && current.encoding !== FOLDER) return { ...current, mode };
    return { ...(await withText(entry.operation === "create" || !current ? entry : current, after, name)), mode };
  }

  /** All that differs from the disk, for a command to run on. An entry that no longer fits is left out. */
  async layer(): Promise<Map<string, PathState | undefined>> {
    const layer = new Map<string, PathState | undefined>();
    for (const file of unsavedFiles(this.workspace).keys()) {
      const current = await this.current(file).catch(() => undefined);
      if (current) layer.set(file, stateOf(current));
    }
    const spool = new Spool();
    for (const entry of this.entries.values()) {
      const result = await this.layerOf(entry, layer.has(entry.from ?? entry.file), spool);
      if (!result) continue;
      if (entry.from !== undefined && !this.entries.has(entry.from)) layer.set(entry.from, undefined);
      layer.set(entry.file, result.state);
    }
    return layer;
  }

  /** Undefined where the entry no longer fits. */
  private async layerOf(
    entry: PendingEdit,
    isTypedIn: boolean,
    spool: Spool,
  ): Promise<{ state: PathState | undefined } | undefined> {
    await pace();
    const [now, stamp] = [Date.now(), await lstatIfPresent(entry.from ?? entry.file)];
    // In any other case, the other entries and the editor have a say.
    const standsAlone =
      !isTypedIn &&
      !this.workspace.frozen &&
      !stamp?.isDirectory() &&
      (entry.from === undefined || !(await lstatIfPresent(entry.file))) &&
      !(await obstacleAbove(this.workspace, entry.from ?? entry.file));
    const known = layered.get(entry);
    if (known && standsAlone && sameStamp(known.stamp, stamp)) return known;
    const placed = await this.place(entry);
    if (placed.stale !== undefined) return undefined;
    const next = await this.result(entry, placed);
    const result = { stamp: stamp && stampOf(stamp), state: next && spool.aside(stateOf(next)) };
    if (standsAlone && !(stamp && mayBeWrittenSince(stamp, now))) layered.set(entry, result);
    return result;
  }

  protected async current(file: string, hint?: string): Promise<CurrentFile | undefined> {
    const frozen = this.workspace.frozen?.at(file);
    if (!frozen) return readCurrent(this.workspace, file, hint);
    const { state: disk } = frozen;
    return disk && { ...(await contentOf(disk, this.workspace.display(file), hint)), disk, unsaved: false };
  }

  /** Whether pending edits take away what the disk has at `file`, or put a file in the place of a folder above it. */
  protected isGone(file: string): boolean {
    const gone = this.entries.takers;
    if (gone.size > 0 && gone.has(this.workspace.otherSpelling(file) ?? file)) return true;
    for (let above = file; above !== path.dirname(above); above = path.dirname(above)) {
      if (gone.has(above)) return true;
      const entry = above === file ? undefined : this.entries.get(above);
      if (entry && (entry.operation !== "folder" || entry.base !== "")) return true;
    }
    return false;
  }

  /** Whether the disk has a folder here of which pending edits leave no file. */
  protected async isEmptied(folder: string): Promise<boolean> {
    if (!(await lstatIfPresent(folder))?.isDirectory()) return false;
    const gone = this.entries.takers;
    for (const child of await fs.readdir(folder, { withFileTypes: true })) {
      const file = path.join(folder, child.name);
      if (!(child.isDirectory() ? await this.isEmptied(file) : gone.has(file))) return false;
    }
    return true;
  }

  /** A folder's names in order, each folder's with a slash at its end. */
  async list(folder: string): Promise<string[]> {
    const gone = this.gone();
    const names = new Set<string>();
    const isOnDisk = !this.isGone(folder) && (await statIfPresent(folder))?.isDirectory();
    for (const child of isOnDisk ? await fs.readdir(folder, { withFileTypes: true }) : []) {
      const file = path.join(folder, child.name);
      const target = child.isSymbolicLink() ? await fs.stat(file).catch(() => child) : child;
      if (!gone.has(file)) names.add(target.isDirectory() ? `${child.name}/` : child.name);
    }
    for (const { file, operation } of this.added(folder)) {
      const [name, ...deeper] = (pathWithin(folder, file) ?? "").split("/");
      if (name) names.add(deeper.length > 0 || operation === "folder" ? `${name}/` : name);
    }
    return [...names].sort();
  }
}
