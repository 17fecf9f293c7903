// A tree while this process has it: locked, mounted, and with a wall around it. Its methods are called one at a time.
import fs from "node:fs";
import path from "node:path";
import type { GitChange } from "../../workspace/git/change";
import { IgnoreRules } from "../../workspace/ignore";
import { isFolder, look, makeFolderIn } from "../files";
import { RunnerError, type Layer } from "../runner";
import { diagnose, THIS_MACHINE } from "../wall/failure";
import { Namespaces, requireProgram } from "../wall/namespaces";
import { OverlayWall } from "../wall/overlays";
import { outputOf, type Site, type WallOptions } from "../wall/wall";
import { Collector, type Collected } from "./collect";
import { repositoryFolders } from "./git-folder";
import { PathKinds } from "./kinds";
import { forEachEntry, loadManifest, newManifest, saveManifest, type Manifest } from "./manifest";
import { Repositories } from "./repositories";
import { dropStale, dropStaleOutside, writtenOutside } from "./stale";
import { TreeFolder } from "./store";
import { Surface } from "./surface";
import { Sync } from "./sync";

const SAVE_AFTER_MS = 1000;
const GIT_TIMEOUT_MS = 600_000;
/** Vite renames folders in it as it starts. */
const TOOL_FOLDERS = ["node_modules/.vite"];

export class Checkout {
  readonly manifest: Manifest;
  /** There was none on disk that could be used. */
  readonly isNew: boolean;
  readonly surface: Surface;
  /** What was dropped as stale, until the model has been told. */
  readonly dropped = new Set<string>();
  readonly wall: OverlayWall;
  private readonly gitFolders: string[];
  readonly repositories: Repositories;
  private haveRulesChanged = false;
  private isRefreshing = false;
  private saving: NodeJS.Timeout | undefined;

  private constructor(
    readonly folder: TreeFolder,
    private readonly options: WallOptions,
    private readonly namespaces: Namespaces,
  ) {
    const { roots, env } = options;
    const stored = isFolder(folder.files) ? loadManifest(folder.manifest, roots) : undefined;
    [this.manifest, this.isNew] = [stored ?? newManifest(roots), !stored];
    folder.tidy(!this.isNew);
    const needed = repositoryFolders(roots);
    const around = needed.filter((it) => look(`${it}/.git`) ?? look(`${it}/HEAD`));
    // git follows the user's own list of borrowed objects, and complains of each folder that it does not find.
    const borrowed = needed.filter((it) => !around.includes(it));
    this.gitFolders = around.map((it) => (look(`${it}/.git`) ? `${it}/.git` : it));
    const site: Site = {
      top: folder.top,
      newFolder: () => folder.newFolder(),
      discard: (file) => folder.discard(file),
      git: { around: this.gitFolders.map((it) => path.dirname(it)), borrowed },
      originals: () => this.manifest.originals,
    };
    this.wall = new OverlayWall(options, site, namespaces, { upper: folder.files, between: [folder.owned] });
    this.surface = new Surface(folder, () => this.wall.mounts);
    this.repositories = new Repositories({
      ...{ env, roots, onHost: (file) => this.surface.view(file) },
      runGit: (cwd, args, input) =>
        outputOf(this.wall, { file: "git", args, cwd, env: options.env, input, timeoutMs: GIT_TIMEOUT_MS }),
      original: (objects) => {
        if (!this.manifest.originals.includes(objects)) this.manifest.originals.push(objects);
        return this.wall.original(objects);
      },
    });
  }

  /** Asks another process that has the tree to let it go, and waits a little for that. */
  static async open(place: string, options: WallOptions): Promise<Checkout> {
    const [, mknod = ""] = ["bwrap", "mknod"].map((name) => requireProgram(name, options.env));
    const folder = new TreeFolder(place);
    fs.writeFileSync(folder.request, String(process.pid));
    const namespaces = await Namespaces.start(options.env, folder.lock);
    // It was removed while we waited for it.
    if (!look(folder.lock)) return namespaces.holder.release().then(() => Checkout.open(place, options));
    try {
      if (!look(folder.whiteout) && !(await namespaces.holder.run(mknod, folder.whiteout, "c", "0", "0"))) {
        throw new RunnerError(diagnose("overlay", await namespaces.holder.release(), THIS_MACHINE));
      }
      const checkout = new Checkout(folder, options, namespaces);
      await checkout.remountFor("");
      return checkout;
    } catch (error) {
      await namespaces.holder.release();
      throw error;
    }
  }

  get isAlive(): boolean {
    return this.wall.isAlive && isFolder(this.folder.files);
  }

  /** Mounts anew if what is shown has changed, unless something is running. `text` is the next command. */
  async remountFor(text: string, isBusy = false): Promise<void> {
    // The overlay is refreshed meanwhile, for the `sync` that follows.
    this.isRefreshing = text !== "";
    if (this.isRefreshing) void this.surface.refresh();
    await this.wall.prepare(text, isBusy);
  }

  /** Brings the files in step, and with `git` the repositories too. */
  async sync(
    layer: Layer,
    isBusy: boolean,
    more: { demanded?: readonly string[]; git?: readonly GitChange[] } = {},
  ): Promise<void> {
    const { surface, manifest } = this;
    const isFirst = manifest.syncedAt === 0;
    if (isFirst) for (const root of this.options.roots) await IgnoreRules.at(root, this.options).load();
    const stale = await dropStale(surface, manifest, layer);
    for (const file of stale.named) this.dropped.add(file);
    const hasDropped = (await dropStaleOutside(surface, this.wall.access.zones)) || stale.isChanged;
    for (const file of isFirst ? this.gitFolders : []) {
      makeFolderIn(this.folder.files, path.dirname(file));
      await surface.hide(file);
    }
    const tools =
      isFirst || stale.isChanged ? this.options.roots.flatMap((root) => TOOL_FOLDERS.map((it) => `${root}/${it}`)) : [];
    // The user's files are looked through meanwhile.
    if (isFirst || hasDropped || !this.isRefreshing) void surface.refresh();
    this.isRefreshing = false;
    const sync = new Sync(surface, manifest, {
      ...{ layer, isBusy, hidden: this.wall.access.hidden() },
      demanded: [...(more.demanded ?? []), ...tools].filter(isFolder),
      kindsOf: (root) => this.kindsOf(root, root),
    });
    await sync.run().finally(() => this.saveSoon());
    this.haveRulesChanged ||= sync.writer.wroteRules && !isFirst;
    // What the user has built lacks the edits, so they have to be newer.
    if (!isFirst && (sync.sawBuild || stale.named.length > 0)) await sync.writer.freshen(manifest);
    if (more.git) {
      const tops: string[] = [];
      forEachEntry(
        manifest.roots,
        (file, { bulk }) => void (bulk?.kind === "git" && bulk.user && tops.push(path.dirname(file))),
      );
      await this.repositories.prepare(more.git, tops);
    }
    if (isFirst) this.save();
  }

  async collectFiles(): Promise<Collected> {
    const kindsOf = (root: string): Record<"tree" | "user", PathKinds> => ({
      tree: this.kindsOf(root, this.surface.view(root)),
      user: this.kindsOf(root, root),
    });
    const collected = await new Collector(this.surface, this.manifest, kindsOf, this.haveRulesChanged).collect();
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
      collected.repositories.length > 0 ? await this.repositories.collect(collected.repositories) : undefined;
    collected.leftOut.push(...(await writtenOutside(this.surface, this.wall.access.zones, since)));
    return { ...collected, git: made?.changes ?? known.changes, notes: [...known.notes, ...(made?.notes ?? [])] };
  }

  save(): void {
    clearTimeout(this.saving);
    if (this.saving && isFolder(this.folder.files)) saveManifest(this.folder.manifest, this.manifest);
    this.saving = undefined;
  }

  async close(): Promise<void> {
    try {
      this.save();
    } finally {
      await this.wall.close();
      await this.folder.settle();
      await this.namespaces.holder.release();
    }
  }

  /** A manifest that is behind costs only a closer look, so a failure can wait for the next try. */
  private saveSoon(): void {
    clearTimeout(this.saving);
    this.saving = setTimeout(
      () =>
        void Promise.resolve()
          .then(() => this.save())
          .catch(() => {}),
      SAVE_AFTER_MS,
    ).unref();
  }

  private kindsOf(root: string, copy: string): PathKinds {
    return new PathKinds(root, copy, this.options.env, (file) => this.repositories.tracked(file));
  }
}
