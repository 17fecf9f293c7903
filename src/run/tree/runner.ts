// Runs commands in a chat's private tree. The layer is the truth: before a command the tree is brought in step with
// it, and afterwards what differs is collected. The tree is opened when it is first needed, and let go when another
// process asks for it.
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { Mutex } from "async-mutex";
import { pace } from "../../support/pace";
import type { Reach, TreeFile } from "../../file-tools/tree-view";
import { pathWithin } from "../../workspace/boundary";
import type { GitChange } from "../../workspace/git/change";
import type { FileState, PathState } from "../../workspace/path-state";
import { isCopyOf, type Stamp } from "../../workspace/stamp";
import { isFolder, isWithin, look } from "../files";
import type {
  Changes,
  Command,
  CommandResult,
  Layer,
  Runner,
  RunnerTraits,
  RunOptions,
  UnproposedFile,
} from "../runner";
import type { Crossing } from "../wall/crossing";
import { ObstacleWatch, pathsIn } from "../wall/obstacle";
import { Checkout } from "./checkout";
import { Handovers } from "./handovers";
import { loadManifest } from "./manifest";
import { foldersNamedIn } from "./moved-folders";
import type { TreeOptions } from "./options";
import { pnpmStore } from "./pnpm";
import { watchReads } from "./reads";
import { byRealPaths, realRoots, respeller, spellingsOf } from "./spelling";
import { moveTree, pruneTrees, removeTree, sparesOf, treePath } from "./store";
import { deletedIn, heldIn, ignoredIn } from "./unproposed";

const PRUNE_AFTER_MS = 30_000;
const MOVES = /\b(mv|rename|move)/i;
const IS_NEW =
  "the sandbox is new since your last command: its temp files, ignored files, builds and installs are gone";

type Taken = Omit<CommandResult, "ending" | "obstacle">;

/** `turn` resolves once all that was collected earlier has been taken. */
type Collected = Taken & { turn?: Promise<unknown> };

interface Step {
  demanded?: string[];
  git?: readonly GitChange[];
  starts?: RunOptions;
  /** What is deleted, unless the layer has it. */
  without?: readonly string[];
}

const nothing = (): Taken => ({ changes: [], leftOut: [], ignored: [], notes: [] });
const pruned = new Set<string>();

export class TreeRunner implements Runner {
  lastRunAt = 0;
  private readonly name: string;
  private readonly turns = new Mutex();
  private readonly closing = new AbortController();
  private readonly calls = new Set<Promise<unknown>>();
  private readonly running = new Set<RunOptions>();
  private readonly handovers = new Handovers();
  private hasHadJob = false;
  private checkout: Checkout | undefined;
  private requests: fs.FSWatcher | undefined;
  private isRequested = false;
  private isLost = false;
  private layer: Layer = new Map();
  private git: readonly GitChange[] = [];

  constructor(private readonly options: TreeOptions) {
    this.name = treePath("", options.chat?.file);
  }

  private get place(): string {
    return path.join(this.options.stateFolder, this.name);
  }

  get traits(): RunnerTraits {
    return { confined: this.options.copy?.()?.name !== "none", privateTree: true };
  }

  run(command: Command, layer: Layer, options: RunOptions): Promise<CommandResult> {
    const signal = AbortSignal.any([this.closing.signal, ...(options.signal ? [options.signal] : [])]);
    if (signal.aborted) return Promise.resolve({ ending: { kind: "stopped" }, ...nothing() });
    this.lastRunAt = performance.now();
    return this.track(this.execute(command, layer, { ...options, signal }));
  }

  async update(layer: Layer, without?: readonly string[]): Promise<void> {
    await this.step(layer, () => Promise.resolve(this.checkout?.isAlive ? this.checkout : undefined), { without });
  }

  async prepare(layer: Layer, git: readonly GitChange[]): Promise<void> {
    await this.step(layer, async () => (this.closing.signal.aborted ? undefined : this.open()), { git });
    this.checkout?.surface.wall.getReady?.();
  }

  /** Looks for what a step has no time for. The next step follows it. */
  lookDeeper(): Promise<void> {
    return this.turns.runExclusive(async () => {
      const checkout = this.closing.signal.aborted || this.running.size > 0 ? undefined : await this.open();
      await checkout?.surface.lookDeeper(checkout.manifest);
    });
  }

  async catchUp(): Promise<void> {
    // A turn's end must not wait for a tree that is being made for nothing.
    if (!this.hasHadJob) return;
    const { taking } = await this.turns.runExclusive(() => this.collectFromJobs());
    await taking;
  }

  async ignoredFiles(): Promise<UnproposedFile[]> {
    await this.turns.waitForUnlock();
    const roots = this.options.roots.every((root) => look(root)) ? realRoots(this.options.roots) : [];
    const manifest = this.checkout?.manifest ?? loadManifest(path.join(this.place, "manifest.json"));
    return this.spelled(ignoredIn(manifest, roots, this.layer));
  }

  async strayFiles(): Promise<UnproposedFile[]> {
    const { checkout } = this;
    const held = checkout ? await heldIn(checkout, checkout.surface.holdings(), { includeDeps: true }) : [];
    const ignored = new Set((await this.ignoredFiles()).map(({ file }) => file));
    return this.spelled(held).filter((it): it is UnproposedFile => it.operation !== "folder" && !ignored.has(it.file));
  }

  async unproposedIn(place: string, reach: Reach): Promise<TreeFile[]> {
    const real = respeller(this.options.roots, false)(place);
    const { checkout } = this;
    const held = checkout
      ? [...(await heldIn(checkout, [real], reach)), ...(await deletedIn(checkout, real, reach))]
      : [];
    const deleted = (await this.ignoredFiles()).filter(
      (it) => it.operation === "delete" && pathWithin(place, it.file) !== undefined,
    );
    return [...this.spelled(held), ...deleted];
  }

  /** Makes these files of the tree as the user has them. */
  async forget(files: readonly string[]): Promise<void> {
    const { layer } = this;
    await this.update(layer, files);
    await this.update(layer);
  }

  /** With `like`, only where the tree holds an untouched copy of the user's file that had this stamp. */
  async read(file: string, like?: Stamp): Promise<PathState | undefined> {
    const real = respeller(this.options.roots, false)(file);
    if (like && !isCopyOf(this.checkout?.surface.held(real), like)) return undefined;
    return this.turns.runExclusive(async () => (await this.open()).surface.read(real).catch(() => undefined));
  }

  /** A plain file that the tree itself holds, and does not borrow from the user. */
  async written(file: string): Promise<FileState | undefined> {
    const [surface, real] = [this.checkout?.surface, respeller(this.options.roots, false)(file)];
    const held = surface?.held(real);
    const state =
      held?.isFile() && (surface?.borrows || !surface?.isAsCopied(held, look(real)))
        ? await this.read(file)
        : undefined;
    return state?.kind === "file" ? state : undefined;
  }

  /** It leads into the network of the commands that run now. The caller closes it. */
  crossing(): Promise<Crossing | undefined> {
    return this.turns.runExclusive(async () => (await this.open()).surface.wall.crossing());
  }

  async dispose(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.calls);
    await this.turns.runExclusive(() => this.letGo());
    const { chat } = this.options;
    if (!isFolder(this.place) || (chat && (chat.hasPending() || (await this.ignoredFiles()).length > 0))) return;
    await removeTree(this.place, sparesOf(this.options));
  }

  private async execute(command: Command, layer: Layer, options: RunOptions): Promise<CommandResult> {
    const { writes = "keep", network = false } = options;
    const text = [command.file, ...command.args].join(" ");
    const cwd = respeller(this.options.roots, false)(command.cwd);
    const opening = async (): Promise<Checkout> => {
      const checkout = await this.open();
      await checkout.remountFor(text, this.running.size > 0);
      return checkout;
    };
    const demanded = MOVES.test(text) ? foldersNamedIn(text, cwd) : [];
    try {
      if (!(await this.isOpenBefore(options.signal))) return { ending: { kind: "stopped" }, ...nothing() };
      const checkout = await this.step(layer, opening, { demanded, git: options.git ?? [], starts: options });
      const notes = this.notesBefore(checkout, writes === "keep");
      const watch = new ObstacleWatch(text, network);
      const program = {
        ...{ ...command, signal: options.signal, timeoutMs: options.timeoutMs, onStart: options.onStart },
        env: { ...pnpmStore(cwd, (file) => checkout.surface.view(file)), ...command.env },
        onData(bytes: Buffer, stream: "stdout" | "stderr"): void {
          watch.add(bytes);
          options.onData(bytes, stream);
        },
      };
      const isApart = writes === "drop" && !this.options.forgets;
      const { surface } = checkout;
      const allowance = { network, reveal: options.reveal, isJob: options.background };
      const named = (words: string): string[] => foldersNamedIn(words, cwd, (file) => surface.view(file));
      const how = { roots: this.options.roots, likeUsers: writes === "drop", isBusy: this.running.size > 1 };
      const findUnread = options.watched && (await watchReads(surface, options.watched(), how));
      const outcome = await (isApart
        ? checkout.runAndForget(program, allowance, MOVES.test(text) ? named(text) : [])
        : surface.wall.run(program, allowance));
      options.onEnd?.();
      const [{ ending, doubt }, unread] = [outcome, findUnread?.()];
      notes.push(...outcome.notes);
      const hiddenIn = (said: string): string | undefined =>
        pathsIn(said, cwd, command.env.HOME ?? "/").find((file) => outcome.isKeptFrom(file));
      const hasFailed = ending.kind !== "stopped" && (ending.kind !== "exit" || ending.code !== 0);
      let obstacle = this.traits.confined ? watch.find(hasFailed, hiddenIn) : undefined;
      const { turn, ...taken } = await this.turns.runExclusive(async (): Promise<Collected> => {
        this.running.delete(options);
        if (!checkout.isAlive) return nothing();
        const collected = writes === "keep" ? await this.collect(checkout, options.taken) : nothing();
        const folders = obstacle?.kind === "rename" ? named(obstacle.evidence) : [];
        const mayRetry = isApart
          ? checkout.noteRenamed(folders)
          : folders.length > 0 && writes === "keep" && (await this.own(checkout, folders, collected));
        if (mayRetry) {
          notes.push("the sandbox could not rename that folder, and now can: run the command again");
          obstacle = undefined;
        }
        return collected;
      });
      await turn;
      return { ...taken, ending, obstacle, doubt, notes: [...notes, ...taken.notes], ...(unread && { unread }) };
    } finally {
      this.running.delete(options);
      this.answerRequest();
      const rest = (): unknown => this.turns.isLocked() || this.checkout?.rest(this.running.size > 0);
      const taken = writes === "keep" ? options.taken : undefined;
      if (!this.options.forgets) void Promise.resolve(taken).then(() => setTimeout(rest).unref());
    }
  }

  /** A first copy can take a while, which Stop does not wait for. */
  private async isOpenBefore(signal: AbortSignal | undefined): Promise<boolean> {
    if (this.checkout || !signal) return true;
    const opened = this.track(this.turns.runExclusive(() => this.open()));
    await Promise.race([opened, once(signal, "abort")]).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    return !signal.aborted;
  }

  /** Hands out what jobs have changed, and then brings the tree in step with a layer. */
  private async step<T extends Checkout | undefined>(
    layer: Layer,
    find: () => Promise<T>,
    { starts, without = [], ...more }: Step = {},
  ): Promise<T> {
    const [checkout, taking] = await this.turns.runExclusive(async () => {
      const [frozen, earlier] = [this.options.frozen?.(), this.handovers.now()];
      const now = this.hasHadJob ? await this.options.proposed?.() : undefined;
      const forgotten = without.map((file) => [file, undefined] as const);
      const withDrift = (): Layer =>
        byRealPaths(new Map([...(frozen?.drift ?? []), ...forgotten, ...(now?.layer ?? layer)]));
      this.layer = withDrift();
      await pace();
      const found = await find();
      const jobs = await this.collectFromJobs();
      this.git = this.handovers.git(earlier) ?? (more.git && (now?.git ?? more.git)) ?? this.git;
      const plan = { ...more, git: more.git && this.git, frozen, askedAt: starts?.askedAt };
      // What the user changes while the tree is brought in step may have got in, and is then put back too.
      for (let known = -1; found && known < (frozen?.drift.size ?? 0); await frozen?.refresh()) {
        [known, this.layer] = [frozen?.drift.size ?? 0, withDrift()];
        await found.sync(this.handovers.over(this.layer, earlier), this.running.size > 0, plan);
      }
      if (starts) this.running.add(starts);
      this.hasHadJob ||= starts?.background === true;
      return [found, jobs.taking] as const;
    });
    // Whoever takes changes may call `update`, so only a command waits for that.
    if (starts) await taking;
    return checkout;
  }

  /** While a command runs, what has changed may be its own, and is left for its end. */
  private async collectFromJobs(): Promise<{ taking?: Promise<unknown> }> {
    const writers = [...this.running].filter(({ writes = "keep" }) => writes === "keep");
    const job = writers.at(-1);
    if (!this.checkout?.isAlive || !job?.onChanges || writers.some(({ background }) => !background)) return {};
    let settle = (): void => {};
    const { turn, ...changes } = await this.collect(this.checkout, new Promise((resolve) => (settle = resolve)));
    const hasNews =
      changes.git !== undefined || [changes.changes, changes.leftOut, changes.ignored].some((it) => it.length > 0);
    const taking = Promise.resolve(turn)
      .then(() => (hasNews ? job.onChanges?.(changes) : undefined))
      .catch(() => {})
      .then(settle);
    return { taking: this.track(taking) };
  }

  private async collect(checkout: Checkout, taken: Promise<void> | undefined): Promise<Collected> {
    const { changes, leftOut, ignored, git, notes, isRefused } = await checkout.collect();
    if (isRefused) {
      await checkout.sync(this.handovers.over(this.layer), this.running.size > 0);
      notes.push("none of its changes to the project's files were taken, and the files are as they were before it");
    }
    const turn = taken && this.handovers.add(isRefused ? { changes: [] } : { changes, git }, taken);
    const spelled = { changes: this.spelled(changes), leftOut: this.spelled(leftOut), ignored: this.spelled(ignored) };
    return { ...spelled, notes, turn, ...(git && !isRefused && { git }) };
  }

  /** Says whether one of the folders has become the tree's own. */
  private async own(checkout: Checkout, folders: string[], { changes }: Changes): Promise<boolean> {
    const isOwned = (folder: string): boolean => checkout.manifest.owned.some((it) => isWithin(it, folder));
    const demanded = folders.filter((folder) => !isOwned(folder));
    const layer = new Map([
      ...this.handovers.over(this.layer),
      ...byRealPaths(new Map(changes.map((it) => [it.file, it.after]))),
    ]);
    await checkout.sync(layer, this.running.size > 0, { demanded });
    return demanded.some(isOwned);
  }

  private notesBefore({ dropped, repositories }: Checkout, mayWrite: boolean): string[] {
    const names = this.spelled([...dropped].map((file) => ({ file }))).map(({ file }) =>
      path.relative(this.options.roots[0] ?? "/", file),
    );
    const isLost = mayWrite && this.options.chat?.markUsed() && this.isLost;
    if (mayWrite) this.isLost = false;
    dropped.clear();
    const stale = `dropped first, as an edit was taken back or the user has built or installed since: ${names.join(", ")}`;
    return [isLost && IS_NEW, names.length > 0 && stale, repositories.news()].flatMap((note) => note || []);
  }

  private async open(): Promise<Checkout> {
    const copy = this.options.copy?.();
    if (this.checkout?.isAlive && (this.checkout.copy === copy || this.running.size > 0)) return this.checkout;
    await this.letGo();
    if (copy) sparesOf(this.options).some((spare) => moveTree(spare, this.place));
    const { stateFolder, roots } = this.options;
    // A root may be spelled through links, which commands then need.
    const shown = (): string[] => [...roots, ...(this.options.shown?.() ?? [])];
    const checkout = (this.checkout = await Checkout.open(this.place, {
      ...this.options,
      ...{ shown, copy, signal: this.closing.signal },
      ...{ roots: realRoots(roots), spellings: spellingsOf(roots) },
    }));
    this.isLost ||= checkout.isNew;
    try {
      this.requests = fs
        .watch(checkout.folder.request, { persistent: false }, () => this.answerRequest(true))
        .on("error", () => {});
    } catch {
      // The system has no watches left. The other process then says that the tree is in use.
    }
    // What a crash cut short never reached the log, and the next step takes it back.
    if (!checkout.isNew) await checkout.collectFiles();
    if (!pruned.has(stateFolder)) setTimeout(() => void pruneTrees(stateFolder), PRUNE_AFTER_MS).unref();
    pruned.add(stateFolder);
    return checkout;
  }

  private answerRequest(isNew = false): void {
    if (!(this.isRequested ||= isNew)) return;
    void this.track(
      this.turns.runExclusive(async () => (this.running.size === 0 && this.isRequested ? this.letGo() : undefined)),
    );
  }

  private async letGo(): Promise<void> {
    const { checkout } = this;
    this.requests?.close();
    [this.checkout, this.isRequested] = [undefined, false];
    await checkout?.close();
  }

  private track<T>(call: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = call.catch(() => {}).then(() => this.calls.delete(settled));
    this.calls.add(settled);
    return call;
  }

  private spelled<T extends { file: string }>(items: T[]): T[] {
    const spell = items.length > 0 ? respeller(this.options.roots, true) : String;
    return items.map((item) => ({ ...item, file: spell(item.file) }));
  }
}
