// A tree while this process has it: locked, mounted or copied, and with a wall around it. Its methods are called one at a time.
import fs from "node:fs";
import path from "node:path";
import { Mutex } from "async-mutex";
import { paced } from "../../support/pace";
import { replaceInSteps } from "../../support/storage";
import type { FrozenFiles } from "../../workspace/frozen";
import type { GitChange } from "../../workspace/git/change";
import { IgnoreRules } from "../../workspace/ignore";
import { quoted } from "../../workspace/processes/shells";
import { isFolder, isWithin, look } from "../files";
import type { Layer } from "../runner";
import { outputOf, type Allowance, type Outcome, type Program, type WallMaker } from "../wall/wall";
import { areasOf } from "./areas";
import { Collector, type Collected } from "./collect";
import { Copy } from "./copy/copy";
import { PathKinds } from "./kinds";
import { forEachNotPlain, loadManifest, manifestText, newManifest, type Manifest } from "./manifest";
import { Overlay } from "./overlay";
import { Repositories } from "./repositories";
import { Room } from "./room";
import { byRealPaths } from "./spelling";
import { dropStale, dropStaleOutside, writtenOutside } from "./stale";
import { TreeFolder } from "./store";
import type { Surface, SurfaceOptions } from "./surface";
import { Sync } from "./sync";
import { NOTHING_WITHHELD, withholding, type Withheld } from "./withheld";

const SAVE_AFTER_MS = 1000;
const GIT_TIMEOUT_MS = 600_000;
/** Vite renames folders in it as it starts. */
const TOOL_FOLDERS = ["node_modules/.vite"];

interface CheckoutOptions extends SurfaceOptions {
  /** What commands are not to find as this layer, or the user, has it. */
  withhold?(layer: Layer): Promise<Withheld>;
}

export class Checkout {
  readonly manifest: Manifest;
  /** There was none on disk that could be used. */
  readonly isNew: boolean;
  /** What was dropped as stale, until the model has been told. */
  readonly dropped = new Set<string>();
  readonly repositories: Repositories;
  /** What commands whose writes are dropped have failed to rename. */
  private readonly renamed = new Set<string>();
  private frozen: FrozenFiles | undefined;
  private withheld = NOTHING_WITHHELD;
  private haveRulesChanged = false;
  private isRefreshing = false;
  /** A large copy's manifest takes a while to write. */
  private saveAfterMs = SAVE_AFTER_MS;
  private readonly saves = new Mutex();
  private saving: NodeJS.Timeout | undefined;

  private constructor(
    readonly folder: TreeFolder,
    private readonly options: CheckoutOptions,
    readonly surface: Surface,
    readonly copy: WallMaker | undefined,
  ) {
    const { tops, make, relocation } = surface;
    const stored = isFolder(folder.files) ? loadManifest(folder.manifest) : undefined;
    const fits = stored?.make === make && [...stored.roots.keys()].join("\0") === tops.join("\0");
    [this.manifest, this.isNew] = [fits ? stored : newManifest(tops, make), !fits];
    folder.tidy(fits, copy !== undefined);
    this.repositories = new Repositories({
      ...{ env: options.env, roots: options.roots.map((root) => path.resolve(root)), relocation },
      searched: folder.searched,
      onHost: (file) => surface.view(file),
      runGit: (cwd, args, streams) =>
        outputOf(surface.wall, { file: "git", args, cwd, env: options.env, ...streams, timeoutMs: GIT_TIMEOUT_MS }),
      original: (objects) => {
        if (!this.manifest.originals.includes(objects)) this.manifest.originals.push(objects);
        return surface.wall.original(objects);
      },
      showOnly: (folders) => void (this.manifest.originals = this.manifest.originals.filter((it) => folders.has(it))),
    });
  }

  /** Asks another process that has the tree to let it go, and waits a little for that. With `copy`, it is one. */
  static async open(place: string, options: CheckoutOptions & { copy?: WallMaker }): Promise<Checkout> {
    const [folder, areas, { copy }] = [new TreeFolder(place), areasOf(options), options];
    fs.writeFileSync(folder.request, String(process.pid));
    const surface = copy ? new Copy(folder, options, areas, copy) : new Overlay(folder, options, areas);
    await surface.lock();
    // It was removed while we waited for it.
    if (!look(folder.request)) return surface.close().then(() => Checkout.open(place, options));
    try {
      const checkout = new Checkout(folder, options, surface, copy);
      const { manifest, isNew } = checkout;
      for (const top of isNew ? surface.tops : []) await IgnoreRules.at(path.resolve(top), { env: options.env }).load();
      const site = {
        ...{ top: folder.top, newFolder: () => folder.newFolder(), discard: (file: string) => folder.discard(file) },
        git: { around: areas.gitFolders.map((it) => path.dirname(it)), borrowed: areas.borrowed },
        originals: () => manifest.originals,
      };
      await surface.start(site, manifest, (top) => checkout.kindsOf(top, top));
      return checkout;
    } catch (error) {
      await surface.close();
      throw error;
    }
  }

  get isAlive(): boolean {
    return this.surface.wall.isAlive && isFolder(this.folder.files);
  }

  /** Mounts anew if what is shown has changed, unless something is running. `text` is the next command. */
  async remountFor(text: string, isBusy = false): Promise<void> {
    // The overlay is refreshed meanwhile, for the `sync` that follows.
    this.isRefreshing = text !== "";
    if (this.isRefreshing) void this.surface.refresh();
    await this.surface.wall.prepare(text, isBusy);
  }

  /** Brings the files in step, and with `git` the repositories too. */
  async sync(
    edits: Layer,
    isBusy: boolean,
    more: { demanded?: readonly string[]; git?: readonly GitChange[]; frozen?: FrozenFiles; askedAt?: number } = {},
  ): Promise<void> {
    const { surface, manifest } = this;
    this.frozen = more.frozen;
    const withheld = (this.withheld = (await this.options.withhold?.(edits)) ?? NOTHING_WITHHELD);
    const layer = withholding(edits, withheld);
    const isFirst = manifest.syncedAt === 0;
    const stale = await dropStale(surface, manifest, layer);
    for (const file of stale.named) this.dropped.add(file);
    const hasDropped = (await dropStaleOutside(surface, surface.zones)) || stale.isChanged;
    const tools =
      isFirst || stale.isChanged ? this.options.roots.flatMap((root) => TOOL_FOLDERS.map((it) => `${root}/${it}`)) : [];
    // The user's files are looked through meanwhile.
    if (isFirst || hasDropped || !this.isRefreshing) void surface.refresh();
    this.isRefreshing = false;
    const sync = new Sync(surface, manifest, {
      ...{ layer, isBusy, askedAt: more.askedAt, hidden: surface.hidden() },
      room: new Room(this.options.borrowsAll),
      demanded: (surface.borrows ? [...(more.demanded ?? []), ...tools] : []).filter(isFolder),
      kindsOf: (root) => this.kindsOf(root, root),
    });
    await sync.run().finally(() => this.saveSoon());
    this.haveRulesChanged ||= sync.writer.wroteRules && !isFirst;
    // What the user has built lacks the edits, so they have to be newer.
    if (!isFirst && (sync.sawBuild || stale.named.length > 0)) await sync.writer.freshen(manifest);
    if (more.git) {
      const tops: string[] = [];
      forEachNotPlain(
        manifest.roots,
        (file, { bulk }) => void (bulk?.kind === "git" && bulk.user && tops.push(path.resolve(file, ".."))),
      );
      await this.repositories.prepare(more.git, tops, more.frozen?.git, withheld);
      await this.repositories.forgetSizes(surface.takeMended());
    }
    if (!look(this.folder.manifest)) await this.save();
  }

  /** To its layer all of the tree is borrowed, so that gets its own copy of the folders that it may rename. */
  async runAndForget(program: Program, allowance: Allowance, named: readonly string[]): Promise<Outcome> {
    const { surface, options } = this;
    const tools = options.roots.flatMap((root) => TOOL_FOLDERS.map((it) => `${root}/${it}`));
    const [room, folders] = [new Room(), [] as string[]];
    for (const folder of surface.borrows ? new Set([...tools, ...named, ...this.renamed]) : []) {
      const isProjects = options.roots.some((root) => isWithin(root, folder)) && !surface.isFixed(folder);
      if (isProjects && isFolder(surface.view(folder)) && (await room.demand(surface.view(folder))))
        folders.push(folder);
    }
    if (folders.length === 0) return surface.runAndForget(program, allowance);
    const script = `for it in${quoted(folders, "bash")}; do mv -T "$it" "$it.$$" && mv -T "$it.$$" "$it"; done >/dev/null 2>&1; exec "$@"`;
    return surface.runAndForget(
      { ...program, file: "/bin/sh", args: ["-c", script, "sh", program.file, ...program.args] },
      allowance,
    );
  }

  /** Does ahead what the next command needs. */
  rest(isBusy: boolean): void {
    this.surface.wall.getReady?.();
    if (!isBusy) this.surface.rest();
  }

  /** Says whether one of them is news. */
  noteRenamed(folders: readonly string[]): boolean {
    const count = this.renamed.size;
    for (const folder of folders) this.renamed.add(folder);
    return this.renamed.size > count;
  }

  async collectFiles(): Promise<Collected> {
    const kindsOf = (root: string): Record<"tree" | "user", PathKinds> => ({
      tree: this.kindsOf(root, this.surface.view(root)),
      user: this.kindsOf(root, root),
    });
    await this.frozen?.refresh();
    const collected = await new Collector(
      this.surface,
      this.manifest,
      kindsOf,
      this.haveRulesChanged,
      this.options.roots,
      byRealPaths(this.frozen?.drift ?? new Map()),
      this.withheld.files,
    ).collect();
    this.haveRulesChanged = collected.changes.some(({ file }) => file.endsWith("/.gitignore"));
    this.saveSoon();
    return collected;
  }

  /** All that commands have done since this was last asked. */
  async collect(): Promise<Collected & { git: GitChange[] | undefined; notes: string[] }> {
    const since = this.manifest.collectedAt;
    // git comes first, since no ignore rule holds for what it has taken in.
    const known = await this.repositories.collect();
    const collected = await this.collectFiles();
    const made =
      collected.repositories.length > 0
        ? await this.repositories.collect(collected.repositories.map((it) => path.resolve(it)))
        : undefined;
    collected.leftOut.push(...(await writtenOutside(this.surface, this.surface.zones, since)));
    return { ...collected, git: made?.changes ?? known.changes, notes: [...known.notes, ...(made?.notes ?? [])] };
  }

  async save(): Promise<void> {
    clearTimeout(this.saving);
    const [startedAt, isDue] = [performance.now(), this.saving !== undefined];
    this.saving = undefined;
    await this.saves.runExclusive(async () => {
      if (!isDue) return;
      const bytes = Buffer.from(await paced(manifestText(this.manifest)));
      if (isFolder(this.folder.files)) await paced(replaceInSteps(this.folder.manifest, bytes, false));
      this.saveAfterMs = Math.max(SAVE_AFTER_MS, 100 * (performance.now() - startedAt));
    });
  }

  async close(): Promise<void> {
    try {
      await this.save();
    } finally {
      await this.surface.close();
    }
  }

  /** A manifest that is behind costs only a closer look, so a failure can wait for the next try. */
  private saveSoon(): void {
    clearTimeout(this.saving);
    this.saving = setTimeout(() => void this.save().catch(() => {}), this.saveAfterMs).unref();
  }

  private kindsOf(root: string, copy: string): PathKinds {
    return new PathKinds(root, copy, this.options.env, (file) => this.repositories.tracked(file));
  }
}
