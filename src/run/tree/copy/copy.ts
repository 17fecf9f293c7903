// A tree that is a plain copy of the project, for where there is no overlay. It borrows nothing but git's objects.
// Its wall either shows it at the project's path, or paths are translated and the copy is mended.
import fs, { type Stats } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../../../support/errors";
import { parseJson } from "../../../support/json";
import { t } from "../../../support/l10n";
import type { PathState } from "../../../workspace/path-state";
import { pace } from "../../../support/pace";
import {
  foldersAbove,
  isFolder,
  isWithin,
  look,
  mirrored,
  namesIn,
  realPathIfPresent,
  slashed,
  textOf,
} from "../../files";
import { TOOLS } from "../../gate/tools";
import { RunnerError } from "../../runner";
import { hiddenPaths } from "../../wall/hidden";
import type { Allowance, Outcome, Program, Site, Wall, WallMaker } from "../../wall/wall";
import { holdsHome, outermost, type Areas } from "../areas";
import type { PathKinds } from "../kinds";
import { forEachNotPlain, isFolderStamp, type Entry, type Manifest } from "../manifest";
import { lockCopy, type TreeFolder } from "../store";
import { atEntry, Surface, type SurfaceOptions } from "../surface";
import { Filler, setTime, type Filled, type Filling } from "./filler";
import { HeadStart } from "./head-start";
import { isText, linkSiblings, Mender } from "./mend";
import { RelocatedWall } from "./relocated-wall";
import { Relocation } from "./relocation";
import { Size } from "./size";
import { FIND, findWritten, Written } from "../../written";

const LONGEST_TICK_MS = 2000;

/** A copy with its wall: the tree itself, or one in which a command's writes are dropped. */
interface Mirror {
  files: string;
  own: string;
  relocation?: Relocation;
  last?: Filled;
  wall?: Wall;
}

export class Copy extends Surface {
  readonly borrows = false;
  wall!: Wall;
  private readonly mirror: Mirror;
  private readonly mender: Mender | undefined;
  private readonly idle: Mirror[] = [];
  /** The folders that have a copy. */
  private readonly copied: string[];
  private site!: Site;
  private release: (() => Promise<void>) | undefined;
  private renewedAt = 0;

  constructor(
    folder: TreeFolder,
    private readonly options: SurfaceOptions,
    private readonly areas: Areas,
    private readonly maker: WallMaker,
  ) {
    super(folder, areas.tops, maker.atRealPath ? "copy" : "relocated");
    const holders = areas.gitFolders.map((it) => path.dirname(it)).filter((it) => !holdsHome(it, options.env));
    this.copied = outermost([...areas.tops, ...holders]);
    this.mirror = this.mirrorIn(folder.top);
    this.relocation = this.mirror.relocation;
    this.mender = this.relocation && new Mender(this.relocation);
  }

  async lock(): Promise<void> {
    this.release = await lockCopy(this.folder.top, true);
    if (!this.release)
      throw new Error(t("Another window or terminal runs a command or a job of this chat. End it there first."));
  }

  async start(site: Site, manifest: Manifest, kindsOf: (top: string) => PathKinds): Promise<void> {
    this.site = site;
    const openWall = async (): Promise<void> => void (this.wall = await this.wallAround(this.mirror));
    if (manifest.syncedAt === 0) {
      await this.fillWhole(manifest, kindsOf, openWall).catch((error: unknown) => {
        throw /ENOSPC|EDQUOT/.test(errorCode(error) ?? "") ? this.noRoom() : error;
      });
    } else {
      this.mirror.last = this.storedFill();
      await openWall();
    }
    this.renewedAt = this.mirror.last?.startedAt ?? 0;
  }

  hidden(): string[] {
    return hiddenPaths([path.dirname(this.folder.top), ...this.options.hidden], this.options.env).map(slashed);
  }

  view(file: string): string {
    const name = slashed(file);
    return this.isCopied(name) || !this.wall ? mirrored(this.folder.files, name) : this.wall.view(name);
  }

  at<T>(file: string, work: (entry: string) => T | Promise<T>): Promise<T> {
    const { top } = this.folder;
    return atEntry(top, this.view(file).slice(top.length), work);
  }

  /** A wall has a home and temp folders of its own. */
  override holdings(): string[] {
    const { HOME, TMPDIR } = this.options.env;
    const folders = this.maker.name === "none" ? [] : [HOME, TMPDIR, "/tmp", "/var/tmp"];
    const own = folders
      .flatMap((it) => (it && realPathIfPresent(it)) || [])
      .filter((it) => isWithin(this.mirror.own, this.view(it)));
    return [...new Set([...this.tops, ...own])];
  }

  override heldNames(folder: string): string[] {
    if (this.isCopied(folder)) return super.heldNames(folder);
    // A wall writes the package tools' settings there itself.
    const apart = [...this.holdings(), ...this.copied, ...TOOLS.flatMap((tool) => tool.files(this.options.env))];
    return super.heldNames(folder).filter((name) => !apart.includes(`${folder}/${name}`));
  }

  /** A mended file is of another size, and a wall leaves an empty one where it shows the user's. */
  override isAsCopied(held: Stats, user: Stats | undefined): boolean {
    return (
      super.isAsCopied(held, user) || (!!user && (held.size === 0 || held.ctimeMs <= (this.mirror.last?.endedAt ?? 0)))
    );
  }

  protected override holder(file: string): string {
    return this.view(file);
  }

  private isCopied(file: string): boolean {
    const isAround = (folder: string): boolean => isWithin(folder, file);
    return this.copied.some(isAround) || this.areas.gitFolders.some(isAround);
  }

  override async read(file: string): Promise<PathState | undefined> {
    const [state, { relocation }] = [await super.read(file), this];
    if (!relocation || state?.kind === "folder" || !state) return state;
    if (state.kind === "link") return { ...state, target: relocation.outward(state.target) };
    return Buffer.isBuffer(state.bytes) && isText(state.bytes)
      ? { ...state, bytes: relocation.restore(state.bytes) }
      : state;
  }

  override async isBoundToTree(file: string): Promise<boolean> {
    const { relocation } = this;
    const state = relocation && (await this.read(file).catch(() => undefined));
    if (!relocation || state?.kind !== "file" || !Buffer.isBuffer(state.bytes)) return false;
    // It may be in UTF-16.
    return relocation.isNamedIn(state.bytes.toString("latin1").replaceAll("\0", ""));
  }

  override async mend(file: string, stats = this.held(file)): Promise<boolean> {
    const { mender } = this;
    return !!mender && !!stats && this.at(file, (entry) => mender.mend(file, entry, stats)).catch(() => false);
  }

  override takeMended(): string[] {
    const files = [...(this.mender?.mended ?? [])];
    this.mender?.mended.clear();
    return files;
  }

  override async fill(folder: string): Promise<boolean> {
    if (!isFolder(folder) || !this.held(folder)?.isDirectory()) return false;
    await this.at(folder, () => new Filler(this.filling()).fill(folder));
    return true;
  }

  /** A step looks only at a sample of each dependency folder. This finds the rest of what the user has done in them. */
  override async lookDeeper({ roots, syncedAt }: Manifest): Promise<void> {
    if (syncedAt === this.mirror.last?.startedAt) return;
    const [since, startedAt, folders] = [this.renewedAt, Date.now(), new Map<string, { user: string }>()];
    forEachNotPlain(roots, (file, { bulk }) => void (bulk?.kind === "cache" && folders.set(file, bulk)));
    for (const [folder, bulk] of folders) if (await isWrittenSince(folder, since)) bulk.user = "changed";
    this.renewedAt = startedAt;
  }

  override async suspects(side: "user" | "tree", manifest: Manifest, until?: number): Promise<Written | undefined> {
    const [mirror, time, more] =
      side === "user" ? ["", manifest.syncedAt, this.unsettled] : [this.folder.files, manifest.collectedAt, []];
    if (!more || (this.mirror.last?.entries ?? 0) < FIND.worthFiles) return undefined;
    const found = new Written();
    for (const file of more) found.add(file);
    for (const [top, entry] of manifest.roots) {
      const folders: string[] = [];
      const add = (folder: string, { children }: Entry): void => {
        folders.push(folder);
        children?.forEach(
          (child, name) => child.children?.size && isFolderStamp(child[side]) && add(`${folder}/${name}`, child),
        );
      };
      add(mirror + top, entry);
      const written = await findWritten(folders, time, until);
      if (!written) return undefined;
      for (const file of written) found.add(file.slice(mirror.length));
    }
    return found;
  }

  /** In a second copy, which is first made the same as this one. */
  async runAndForget(program: Program, allowance: Allowance): Promise<Outcome> {
    const apart = this.idle.pop() ?? this.mirrorIn(slashed(this.folder.newFolder()));
    const mender = apart.relocation && new Mender(apart.relocation, this.relocation);
    const between = (from: string, to: string): Filling => ({
      ...{ ...this.filling(), last: apart.last, mender, hidden: [] },
      ...{ from: (file) => mirrored(from, file), to: (file) => mirrored(to, file) },
    });
    try {
      await apart.wall?.close();
      const startedAt = Date.now();
      const folders = outermost([...this.copied, ...this.areas.gitFolders]);
      this.clearAround(apart.files, folders);
      for (const folder of folders) await new Filler(between(this.mirror.files, apart.files)).fill(folder);
      fs.mkdirSync(apart.own, { recursive: true });
      await new Filler({ ...between(this.mirror.own, apart.own), mender: undefined }).fill("");
      apart.last = { startedAt, endedAt: await nextTick(apart.files) };
      apart.wall = await this.wallAround(apart);
      await apart.wall.prepare([program.file, ...program.args].join(" "), false);
      return await apart.wall.run(program, allowance);
    } finally {
      this.idle.push(apart);
    }
  }

  async close(): Promise<void> {
    for (const { wall } of [this, ...this.idle]) await wall?.close();
    for (const { files } of this.idle) this.folder.discard(path.dirname(files));
    await this.folder.settle();
    await this.release?.();
  }

  private mirrorIn(top: string): Mirror {
    const [files, own] = [`${top}/files`, `${top}/own`];
    const { areas, options, maker } = this;
    const folders = [...outermost([...areas.tops, ...areas.gitFolders]), ...options.spellings.keys()];
    return { files, own, relocation: maker.atRealPath ? undefined : new Relocation(files, folders) };
  }

  private async wallAround({ files, own, relocation }: Mirror): Promise<Wall> {
    const { options, maker, copied } = this;
    fs.mkdirSync(own, { recursive: true });
    const wall = await maker.open(options, { ...this.site, files, own, copied });
    return relocation ? new RelocatedWall(wall, relocation, options.env) : wall;
  }

  private filling(): Filling {
    const { folder, mirror, mender, options } = this;
    return {
      ...{ from: String, to: (file) => mirrored(folder.files, file), discard: (at) => folder.discard(at) },
      ...{ last: mirror.last, hidden: this.hidden(), mender, signal: options.signal },
    };
  }

  private storedFill(): Filled | undefined {
    const stored = parseJson(textOf(this.folder.filled)) as (Filled & { make: string }) | undefined;
    return stored?.make === this.make ? stored : undefined;
  }

  /** From nothing, or from a copy that has served before. */
  private async fillWhole(
    manifest: Manifest,
    kindsOf: (top: string) => PathKinds,
    meanwhile: () => Promise<void>,
  ): Promise<void> {
    const { folder, options, tops, mirror } = this;
    const startedAt = Date.now();
    mirror.last = this.storedFill();
    const total = mirror.last ? undefined : await new Size(tops).addAllIn(tops, this.hidden());
    if (total?.fitsOn(folder.top) === false) throw this.noRoom();
    const done = new Size(tops);
    const onEntry = (user: Stats | undefined): void => {
      done.add(user);
      if (total && done.entries % 256 === 0) options.onProgress?.(done.entries / total.entries);
    };
    // Whatever is there would pass for what `cp` has brought.
    if (total && namesIn(folder.files).length > 0) folder.discard(folder.files);
    this.clearAround(folder.files, tops);
    const headStart = new HeadStart(total?.plainFolders() ?? [], folder.files, options.signal);
    try {
      await meanwhile();
      const [filler, clonedAt] = [new Filler({ ...this.filling(), onEntry, headStart }), total && startedAt];
      for (const [top, entry] of manifest.roots) await filler.fill(top, { entry, kinds: kindsOf(top), clonedAt });
    } finally {
      await headStart.stop();
      options.onProgress?.(undefined);
    }
    mirror.last = { startedAt, endedAt: await nextTick(folder.files), entries: done.entries };
    this.unsettled = new Set();
    fs.writeFileSync(folder.filled, JSON.stringify({ ...mirror.last, make: this.make }));
    Object.assign(manifest, { syncedAt: startedAt, collectedAt: Date.now() });
  }

  /** Leaves in a mirror only the folders that are `kept`, and the ways to all that is copied. */
  private clearAround(files: string, kept: readonly string[]): void {
    const ways = new Set(
      [...this.copied, ...kept].flatMap((it) => [...foldersAbove(mirrored("", it)), mirrored("", it)]),
    );
    for (const way of ["", ...ways]) {
      if (!isFolder(files + way)) this.folder.discard(files + way);
      fs.mkdirSync(files + way, { recursive: true });
      if (kept.some((it) => isWithin(mirrored("", it), way))) continue;
      for (const name of namesIn(files + way))
        if (!ways.has(`${way}/${name}`)) this.folder.discard(`${files}${way}/${name}`);
    }
    if (!this.relocation) return;
    for (const [given, real] of this.options.spellings) linkSpelling(mirrored(files, given), mirrored(files, real));
    linkSiblings(files, [...new Set(this.tops.flatMap(foldersAbove))], this.hidden());
  }

  private noRoom(): RunnerError {
    const { folder, tops } = this;
    folder.discard(folder.files);
    const cause = t("The disk of {0} has no room for a copy of {1}.", folder.top, tops.join(", "));
    return new RunnerError({ kind: "size", cause, mend: t("Free some space there.") });
  }
}

/** A root that was opened through a link is found in the copy by that path too. */
function linkSpelling(given: string, real: string): void {
  fs.mkdirSync(path.dirname(given), { recursive: true });
  if (!look(given)) fs.symlinkSync(real, given, "junction");
}

/** A time after all that was written so far, and before all that is written next, by the file system's slower clock. */
async function nextTick(folder: string): Promise<number> {
  const now = (): number => (setTime(folder), look(folder)?.ctimeMs ?? NaN);
  const time = now();
  for (const end = Date.now() + LONGEST_TICK_MS; now() === time && Date.now() < end;) await sleep(1);
  return time;
}

/** Tools' own caches in it do not count. */
async function isWrittenSince(top: string, time: number): Promise<boolean> {
  const folders = [top];
  for (const folder of folders) {
    await pace();
    for (const name of namesIn(folder).filter((it) => !/^(\.cache|\.vite.*|__pycache__)$/.test(it))) {
      const stats: Stats | undefined = look(`${folder}/${name}`);
      if (stats?.isDirectory()) folders.push(`${folder}/${name}`);
      else if (stats && stats.ctimeMs > time) return true;
    }
  }
  return false;
}
