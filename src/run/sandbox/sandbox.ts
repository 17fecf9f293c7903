// One chat's sandbox. For each command it writes the layer to a tree, mounts overlays of that tree, the kept output and
// the disk, runs the command confined on them, and sorts what it wrote into changes and output.
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import type { PathState } from "../../workspace/path-state";
import type { Ending } from "../../workspace/processes/child";
import { Collector, type Outcome } from "./collect";
import { hiddenPaths, redactedFiles, runConfined, type Confinement, type Program } from "./confine";
import { RunnerError } from "../runner";
import { THIS_MACHINE, unknownProblem, wrongSystem } from "./failure";
import { GitFacts } from "./ignored";
import { showToJob } from "./job";
import { LayerTree, type Layer } from "./layer";
import { planLayout } from "./layout";
import { findPrograms, Namespaces } from "./namespaces";
import { ObstacleWatch, type Obstacle } from "./obstacle";
import { KeptOutput, type Install } from "./output";
import { Stage } from "./stage";
import { Store } from "./store";
import { entryIn, foldersAbove, isFolder, isWithin, look, realPathIfPresent } from "./trees";

export interface SandboxOptions {
  roots: readonly string[];
  /** Where sandboxes keep their files. Every chat and process can be given the same one. */
  stateFolder: string;
  /** What commands may not read, besides the usual credentials. */
  hidden: readonly string[];
  /** Masks our key. */
  redact?: (text: string) => string;
  /** Where bubblewrap, util-linux and git are found. */
  env: NodeJS.ProcessEnv;
}

export interface SandboxCommand extends Program {
  /** The pending edits and unsaved text within the roots. */
  layer: Layer;
  network?: boolean;
  /** False drops all that it writes. */
  keepWrites?: boolean;
  /** A job: it is shown later layers, and later commands see what it has written so far. */
  background?: boolean;
  /** Hidden paths, or paths within them, that this one command may read. */
  reveal?: readonly string[];
  /** The command as it is shown in `installs`. */
  label?: string;
  /** The paths that it may be naming, for `ignored`. */
  named?: readonly string[];
}

interface Sorted extends Outcome {
  /** The user's own ignored files and folders that it named, and rewrote or removed only in the sandbox. */
  ignored: string[];
}

export interface SandboxResult extends Sorted {
  ending: Ending;
  obstacle?: Obstacle;
  /** Earlier output that was dropped before this command, because it may have gone stale. */
  dropped: string[];
}

interface Parts {
  store: Store;
  namespaces: Namespaces;
  layers: LayerTree;
  output: KeptOutput;
  /** Real paths, none within another. */
  roots: string[];
}

interface Run {
  stage: Stage;
  layerTree: string;
  given: Map<string, PathState | undefined>;
  confinement: Confinement;
  serial: number;
  startedAt: number;
  dropped: string[];
}

/** By then a command's result has gone to the model, so nobody waits for the tidying. */
const TIDY_AFTER_MS = 60;

const nothingCollected = (): Sorted => ({ changes: [], leftOut: [], git: [], undone: false, ignored: [] });

export class Sandbox {
  private parts: Parts | undefined;
  private readonly facts: GitFacts;
  private readonly bookkeeping = new Mutex();
  private readonly closing = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  private readonly jobs = new Map<Run, { isVisible: boolean }>();
  private serial = 0;

  constructor(private readonly options: SandboxOptions) {
    this.facts = new GitFacts(options.env);
  }

  /** Resolves once all that the command started has ended. A `RunnerError` means that it did not run. */
  run(command: SandboxCommand): Promise<SandboxResult> {
    const signal = AbortSignal.any([this.closing.signal, ...(command.signal ? [command.signal] : [])]);
    if (signal.aborted) return Promise.resolve({ ending: { kind: "stopped" }, ...nothingCollected(), dropped: [] });
    const result = this.execute({ ...command, signal });
    const settled: Promise<unknown> = result.catch(() => {}).then(() => this.running.delete(settled));
    this.running.add(settled);
    return result;
  }

  /** Shows a changed layer to the running jobs, and drops stale output, without waiting for the next command. */
  update(layer: Layer): Promise<void> {
    return this.bookkeeping.runExclusive(() => {
      if (this.parts && !this.closing.signal.aborted) this.follow(this.parts, this.resolve(layer));
    });
  }

  /** Where the output lies; empty before the first command. */
  get outputTree(): string {
    return this.parts?.output.tree ?? "";
  }

  installs(): Install[] {
    return (this.parts?.output.installs() ?? []).map((install) => ({ ...install, folder: this.spell(install.folder) }));
  }

  /** Ends every command, and removes all that the sandbox stored. */
  async dispose(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.running);
    const { parts } = this;
    this.parts = undefined;
    await parts?.namespaces.dispose();
    await parts?.store.dispose();
  }

  private async execute(command: SandboxCommand): Promise<SandboxResult> {
    const [parts, run] = await this.bookkeeping
      .runExclusive(async () => {
        const opened = (this.parts ??= this.open());
        return [opened, await this.prepare(opened, command)] as const;
      })
      .catch((error: unknown) => {
        throw error instanceof RunnerError ? error : new RunnerError(unknownProblem(explain(error)));
      });
    try {
      const { hidden, revealed, network } = run.confinement;
      const text = [command.file, ...command.args].join(" ");
      const closed = hidden.filter((file) => ![...revealed, ...parts.roots].some((shown) => isWithin(file, shown)));
      const watch = new ObstacleWatch(text, closed, realPathIfPresent(command.env.HOME ?? "/"), network);
      const onData: Program["onData"] = (bytes, stream) => {
        watch.add(bytes);
        command.onData(bytes, stream);
      };
      const ending = await runConfined(parts.namespaces, run.stage, { ...command, onData }, run.confinement);
      const collected = await this.bookkeeping.runExclusive(() => {
        this.jobs.delete(run);
        return command.keepWrites === false
          ? nothingCollected()
          : this.collect(parts, run, { label: text, ...command });
      });
      const obstacle = watch.find(ending.kind !== "stopped" && (ending.kind !== "exit" || ending.code !== 0));
      return {
        ending,
        ...collected,
        ...(obstacle && { obstacle }),
        dropped: run.dropped.map((file) => this.spell(file)),
      };
    } finally {
      this.jobs.delete(run);
      this.strike(parts, run.stage, run.layerTree);
    }
  }

  private open(): Parts {
    const problem = wrongSystem(THIS_MACHINE);
    if (problem) throw new RunnerError(problem);
    const programs = findPrograms(this.options.env);
    const real = this.options.roots.map((root) => {
      const folder = realPathIfPresent(root);
      if (!folder || !isFolder(folder)) throw new Error(t("The folder {0} does not exist.", root));
      if (folder === "/") throw new Error(t("The whole file system cannot be a project. Open a folder in it."));
      return folder;
    });
    const roots = [...new Set(real)].filter((root) => !real.some((other) => other !== root && isWithin(other, root)));
    const store = new Store(this.options.stateFolder);
    const namespaces = new Namespaces(programs, store);
    return { store, namespaces, roots, layers: new LayerTree(store, roots), output: new KeptOutput(store) };
  }

  private follow({ layers, output }: Parts, layer: Layer): void {
    const withdrawals = layers.withdrawn(layer, this.serial + 1);
    output.dropBuiltFrom(withdrawals, this.serial);
    for (const { stage, given } of this.jobs.keys()) showToJob(stage, given, layer);
  }

  private async prepare(parts: Parts, command: SandboxCommand): Promise<Run> {
    const { store, namespaces, layers, output, roots } = parts;
    await namespaces.open();
    const layer = this.resolve(command.layer);
    this.follow(parts, layer);
    const dropped = output.dropCovering();
    output.dropBytecode(layers.write(layer));
    layers.freshen(dropped.length > 0);
    const startedAt = Date.now() + 1;

    const hidden = hiddenPaths([store.parent, ...this.options.hidden], command.env);
    const revealed = (command.reveal ?? [])
      .flatMap((file) => realPathIfPresent(file) ?? [])
      .filter((file) => hidden.some((folder) => isWithin(folder, file)) && !isWithin(store.parent, file));
    const mentions = [...this.options.roots, command.file, ...command.args, ...Object.values(command.env)].join("\n");
    const layout = planLayout(roots, command.env, mentions, store.parent);
    const stage = new Stage(store.newFolder("run"), layout);
    const layerTree = layers.acquire();
    const jobs = [...this.jobs].filter(([, { isVisible }]) => isVisible).map(([job]) => job.stage.upper);
    try {
      await stage.mount(namespaces, { layer: layerTree, jobs: jobs.reverse(), output: output.tree }, hidden);
    } catch (error) {
      this.strike(parts, stage, layerTree);
      throw error;
    }
    const redacted = redactedFiles(command.env.HOME, this.options.redact ?? String);
    // The project's own files have to stay editable.
    for (const file of redacted.keys()) if (roots.some((root) => isWithin(root, file))) redacted.delete(file);
    const confinement = { network: command.network ?? false, hidden, revealed, redacted };
    // A job has to be told when a disk file changes that the tree holds a copy of.
    const given = new Map(command.background ? [...layers.entries, ...layer] : layer);
    const run = { stage, layerTree, given, confinement, serial: ++this.serial, startedAt, dropped };
    if (command.background) this.jobs.set(run, { isVisible: command.keepWrites !== false });
    return run;
  }

  private async collect({ layers, output }: Parts, run: Run, ran: SandboxCommand & { label: string }): Promise<Sorted> {
    const { label: command, cwd, named = [] } = ran;
    const { stage, given, serial, startedAt } = run;
    const collected = await new Collector(stage, given, startedAt).collect(this.facts);
    const { changes, leftOut, git, undone, touched } = collected;
    const ignored = collected.output.flatMap(({ file: unit, zone }) => {
      const spelled = zone.kind === "project" && this.spell(unit);
      return named.filter((file) => {
        if (!spelled || !isWithin(spelled, file) || leftOut.some((left) => left.file === unit)) return false;
        const real = unit + file.slice(spelled.length);
        return look(real) && entryIn(stage.upper, real)?.isDirectory() === false;
      });
    });
    const built = output.keep(stage, collected, { command, cwd, serial, startedAt });
    output.dropBytecode(touched);
    output.dropBuiltFrom(layers.note(collected, serial, built && serial === this.serial), this.serial);
    const spelled = <T extends { file: string }>(item: T): T => ({ ...item, file: this.spell(item.file) });
    return { git, undone, ignored, changes: changes.map(spelled), leftOut: leftOut.map(spelled) };
  }

  private strike({ store, layers, namespaces }: Parts, stage: Stage, layerTree: string): void {
    layers.release(layerTree);
    const { signal } = this.closing;
    const quiet = sleep(TIDY_AFTER_MS, undefined, { signal })
      .then(() => signal.aborted || namespaces.shells.refill())
      .catch(() => {});
    store.removeLater(stage.folder, Promise.all([stage.unmount(), quiet]));
  }

  /** The layer by real paths. A folder that the layer itself replaces is not followed. */
  private resolve(layer: Layer): Layer {
    const folders = new Map<string, string>();
    const real = (folder: string): string => {
      let known = folders.get(folder);
      if (known === undefined) {
        const isReplaced = [...foldersAbove(folder), folder].some((each) => layer.has(each));
        known = (isReplaced ? undefined : realPathIfPresent(folder)) ?? entry(folder);
        folders.set(folder, known);
      }
      return known;
    };
    const entry = (file: string): string => path.join(real(path.dirname(file)), path.basename(file));
    return new Map([...layer].map(([file, state]) => [entry(path.resolve(file)), state]));
  }

  /** A real path, under its root as that was given. */
  private spell(file: string): string {
    for (const root of this.options.roots) {
      const real = realPathIfPresent(root);
      if (real && isWithin(real, file)) return path.join(root, file.slice(real.length));
    }
    return file;
  }
}
