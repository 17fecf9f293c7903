// A tree while this process has it: locked, mounted, and with a wall around it. Its methods are called one at a time.
import fs from "node:fs";
import path from "node:path";
import type { GitResult } from "../../workspace/git/git";
import type { GitChange } from "../../workspace/git/change";
import { IgnoreRules } from "../../workspace/ignore";
import type { Ending } from "../../workspace/processes/child";
import { isFolder, look, makeFolderIn, namesIn } from "../files";
import { Gate, type GatePolicy } from "../gate/gate";
import { toolSettings } from "../gate/settings";
import { RunnerError, type Layer } from "../runner";
import { Access, type AccessOptions } from "../wall/access";
import { Wall, type Program } from "../wall/confine";
import { Crossing } from "../wall/crossing";
import { diagnose, THIS_MACHINE } from "../wall/failure";
import type { Layout } from "../wall/layout";
import { Mounts } from "../wall/mounts";
import { findPrograms, startNamespaces, type Holder, type Programs } from "../wall/namespaces";
import { originalOf, type Confinement } from "../wall/root-folder";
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

export interface CheckoutOptions extends AccessOptions {
  /** Without it, nothing passes the wall's network. */
  gate?: GatePolicy;
}

export class Checkout {
  readonly manifest: Manifest;
  /** There was none on disk that could be used. */
  readonly isNew: boolean;
  readonly surface: Surface;
  /** What was dropped as stale, until the model has been told. */
  readonly dropped = new Set<string>();
  private wall!: Wall;
  private gate: Gate | undefined;
  private readonly access: Access;
  private readonly gitFolders: string[];
  readonly repositories: Repositories;
  private mountedAs = "";
  private haveRulesChanged = false;
  private isRefreshing = false;
  private saving: NodeJS.Timeout | undefined;

  private constructor(
    readonly folder: TreeFolder,
    private readonly options: CheckoutOptions,
    private readonly programs: Programs,
    private readonly namespaces: Holder,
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
    this.access = new Access(
      options,
      { around: this.gitFolders.map((it) => path.dirname(it)), borrowed },
      path.dirname(folder.top),
    );
    this.surface = new Surface(folder, () => this.wall.mounts);
    this.repositories = new Repositories({
      ...{ env, roots, onHost: (file) => this.surface.view(file) },
      runGit: (cwd, args, input) => this.runInside(cwd, ["git", ...args], input),
      original: (objects) => {
        if (!this.manifest.originals.includes(objects)) this.manifest.originals.push(objects);
        return originalOf(objects);
      },
    });
  }

  /** Asks another process that has the tree to let it go, and waits a little for that. */
  static async open(place: string, options: CheckoutOptions): Promise<Checkout> {
    const programs = findPrograms(options.env);
    const folder = new TreeFolder(place);
    fs.writeFileSync(folder.request, String(process.pid));
    const namespaces = await startNamespaces(programs, folder.lock);
    // It was removed while we waited for it.
    if (!look(folder.lock)) return namespaces.release().then(() => Checkout.open(place, options));
    try {
      if (!look(folder.whiteout) && !(await namespaces.run(programs.mknod, folder.whiteout, "c", "0", "0"))) {
        throw new RunnerError(diagnose("overlay", await namespaces.release(), THIS_MACHINE));
      }
      const checkout = new Checkout(folder, options, programs, namespaces);
      await checkout.remountFor("");
      return checkout;
    } catch (error) {
      await namespaces.release();
      throw error;
    }
  }

  get isAlive(): boolean {
    return this.wall.mounts.isAlive && isFolder(this.folder.files);
  }

  /** Mounts anew if what is shown has changed, unless something is running. `text` is the next command. */
  async remountFor(text: string, isBusy = false): Promise<void> {
    // The overlay is refreshed meanwhile, for the `sync` that follows.
    this.isRefreshing = text !== "";
    if (this.isRefreshing) void this.surface.refresh();
    this.access.notePathsIn(text, (file) => this.surface.held(file) !== undefined);
    const layout = this.access.layout();
    const copied = layout.pieces
      .flatMap(({ standIn = [] }) => standIn.map(look))
      .map((it) => it?.isFile() && it.ctimeMs);
    const key = JSON.stringify([layout, copied]);
    if (key === this.mountedAs || isBusy) return;
    if (this.mountedAs) await this.takeDown(this.wall);
    this.wall = await this.putUp(layout, this.folder.newFolder(), this.folder.files, [this.folder.owned]);
    this.mountedAs = key;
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
    const hasDropped = (await dropStaleOutside(surface, this.access.zones)) || stale.isChanged;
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
      ...{ layer, isBusy, hidden: this.access.hidden() },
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
    collected.leftOut.push(...(await writtenOutside(this.surface, this.access.zones, since)));
    return { ...collected, git: made?.changes ?? known.changes, notes: [...known.notes, ...(made?.notes ?? [])] };
  }

  confinement(network = false, reveal: readonly string[] = []): Confinement {
    return { ...this.access.confinement(this.wall.mounts, network, reveal), originals: this.manifest.originals };
  }

  isKeptFrom(confinement: Confinement, file: string): boolean {
    return this.access.isKeptFrom(this.wall.mounts, confinement, file);
  }

  /** Gives a command the package tools' settings, and what it needs to pass the gate. `end` gives the model's notes. */
  async admit(
    program: Program,
    confinement: Confinement,
    isJob: boolean,
  ): Promise<[Program, Confinement, end: () => string[]]> {
    const { env } = toolSettings(program.env, confinement.network);
    const visitor = { text: [program.file, ...program.args].join(" "), cwd: program.cwd, isJob };
    const passage = await this.openGate()?.admit(visitor, env, confinement.network);
    const redacted = new Map([...confinement.redacted, ...(passage?.files ?? [])]);
    return [
      { ...program, env: passage?.env ?? env },
      { ...confinement, redacted, binds: passage?.binds },
      passage?.end ?? (() => []),
    ];
  }

  run(program: Program, confinement: Confinement): Promise<Ending> {
    return this.wall.run(program, confinement, !confinement.network && confinement.revealed.length === 0);
  }

  /** Runs it on a layer of its own above the tree, which then goes with all that it wrote. */
  async runAndForget(program: Program, confinement: Confinement): Promise<Ending> {
    const [folder, upper] = [this.folder.newFolder(), this.folder.newFolder()];
    const wall = await this.putUp(this.wall.mounts.layout, folder, upper, [this.folder.files, this.folder.owned]);
    try {
      return await wall.run(program, confinement, false);
    } finally {
      await this.takeDown(wall);
      this.folder.discard(upper);
    }
  }

  crossing(): Crossing {
    return new Crossing(this.programs.nsenter, this.namespaces.pid);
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
      this.gate?.close();
      await this.takeDown(this.wall);
      await this.folder.settle();
      await this.namespaces.release();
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

  private openGate(): Gate | undefined {
    const { gate: policy, roots, env } = this.options;
    if (!policy || this.gate) return this.gate;
    const runInside = async (cwd: string, words: string[]): Promise<string> =>
      String((await this.runInside(cwd, words)).stdout);
    const project = { roots, env, runInside, view: (file: string) => this.surface.view(file) };
    return (this.gate = new Gate(policy, project, () => this.crossing(), this.folder.newFolder()));
  }

  private kindsOf(root: string, copy: string): PathKinds {
    return new PathKinds(root, copy, this.options.env, (file) => this.repositories.tracked(file));
  }

  private async putUp(layout: Layout, folder: string, upper: string, between: string[]): Promise<Wall> {
    const mounts = new Mounts(folder, layout, this.programs, this.namespaces);
    await mounts.mount({ upper, between }, this.access.covered());
    return new Wall(mounts);
  }

  private async takeDown(wall: Wall): Promise<void> {
    await wall.dispose();
    if (namesIn(wall.mounts.folder).length > 0) this.folder.discard(wall.mounts.folder);
  }

  private async runInside(cwd: string, [file = "", ...args]: string[], input?: Buffer): Promise<GitResult> {
    const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
    const { env } = toolSettings(this.options.env, false);
    const onData: Program["onData"] = (bytes, stream) => output[stream].push(bytes);
    const ending = await this.run(
      { file, args, cwd, env, input, onData, timeoutMs: GIT_TIMEOUT_MS },
      this.confinement(),
    );
    const code = ending.kind === "exit" ? ending.code : 128;
    return { code, stdout: Buffer.concat(output.stdout), stderr: Buffer.concat(output.stderr) };
  }
}
