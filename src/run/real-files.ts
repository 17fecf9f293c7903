// Runs commands on the user's own files, unconfined, and finds out what they change so that it can be undone.
import fs from "node:fs";
import { t } from "../support/l10n";
import { runChild } from "../workspace/processes/child";
import { WriteListener } from "../workspace/write-notices";
import { NoSuchFolder } from "./runner";
import type { Changes, Command, CommandResult, Layer, LeftOut, Runner, RunOptions, UnproposedFile } from "./runner";
import { Tracker, type Tracked, type TrackedCommand, type TrackerOptions } from "./tracking/tracker";

export interface RealFilesOptions extends TrackerOptions {
  home: string;
  /** The files that the user has saved since then. */
  savedSince(time: number): readonly string[];
}

/** A running command whose changes are looked for. */
interface Watch {
  tracked: TrackedCommand;
  otherWriters: WriteListener;
  onChanges: RunOptions["onChanges"];
  isJob: boolean;
  /** What nobody has taken yet. */
  found: Changes;
  /** The command's result waits for what is still being taken. */
  taking?: Promise<unknown>;
}

const REASONS = { large: "large", total: "many", unreadable: "special", name: "special", ignored: "ignored" } as const;

export class RealFiles implements Runner {
  readonly traits = { confined: false, privateTree: false };
  private readonly tracker: Tracker;
  private readonly watches = new Set<Watch>();
  private scannedAt = 0;
  private pause: TrackedCommand | undefined;

  constructor(private readonly options: RealFilesOptions) {
    this.tracker = new Tracker(options);
  }

  async run(command: Command, _layer: Layer, options: RunOptions): Promise<CommandResult> {
    // It would run the command in the Windows folder instead.
    if (/\\cmd(\.exe)?$/i.test(command.file) && command.cwd.startsWith("\\\\"))
      throw new Error(
        t("cmd.exe cannot work in the network folder {0}. Map it to a drive letter, and open that.", command.cwd),
      );
    if (!fs.statSync(command.cwd, { throwIfNoEntry: false })?.isDirectory()) throw new NoSuchFolder(command.cwd);
    const [ending, found] = await this.watching(options, () => runChild({ ...command, ...options, realPipes: true }));
    return { ending, ignored: [], notes: [], ...found };
  }

  /** What changes in the user's files while `work` lasts, or until it calls `onEnd`. It may be another runner's command. */
  async watching<T>(
    options: Omit<RunOptions, "onData">,
    work: (onEnd: () => void) => Promise<T>,
  ): Promise<[T, Changes]> {
    const watch = options.writes === "none" ? undefined : await this.watch(options);
    let finishing: Promise<void> | undefined;
    const finish = (): Promise<void> => (finishing ??= this.finish(watch));
    const result = await work(() => void finish().catch(() => {})).finally(finish);
    await watch?.taking;
    return [result, watch?.found ?? { changes: [], leftOut: [] }];
  }

  /** What is written from now until `resumeWatching` is no running command's doing. */
  async pauseWatching(): Promise<void> {
    const running = [...this.watches].at(-1);
    if (!running) return;
    this.pause = await this.tracker.begin();
    this.note(this.pause.earlier, running);
    // The caller may hold a lock that taking them needs.
    running.taking = Promise.allSettled([running.taking, this.handOver(running)]);
  }

  async resumeWatching(): Promise<void> {
    await this.pause?.finish();
    if (this.pause) for (const { otherWriters } of this.watches) otherWriters.take();
    this.pause = undefined;
  }

  /** For jobs that go on while the user works, or all that the user does next would pass for their work. */
  async stopWatching(): Promise<void> {
    for (const watch of [...this.watches].filter(({ isJob }) => isJob)) {
      await this.finish(watch);
      await this.handOver(watch);
    }
  }

  async update(): Promise<void> {}

  async ignoredFiles(): Promise<UnproposedFile[]> {
    return [];
  }

  async strayFiles(): Promise<UnproposedFile[]> {
    return [];
  }

  async read(): Promise<undefined> {}

  dispose(): Promise<void> {
    return this.tracker.dispose();
  }

  private async watch({ signal, onChanges, background = false }: Omit<RunOptions, "onData">): Promise<Watch> {
    const running = [...this.watches].at(-1);
    const otherWriters = new WriteListener(this.options.home);
    const tracked = await this.tracker.begin(signal).catch((error: unknown) => {
      otherWriters.close();
      throw error;
    });
    if (running) {
      this.note(tracked.earlier, running);
      await this.handOver(running);
    }
    this.scannedAt = Date.now();
    const watch = { tracked, otherWriters, onChanges, isJob: background, found: { changes: [], leftOut: [] } };
    this.watches.add(watch);
    return watch;
  }

  private async finish(watch: Watch | undefined): Promise<void> {
    if (!watch || !this.watches.delete(watch)) return;
    this.note(await watch.tracked.finish(), watch);
    watch.otherWriters.close();
  }

  private note(tracked: Tracked, { found, otherWriters }: Watch): void {
    if (tracked.kind === "untracked") return void (found.untracked = tracked.message);
    const isOthers = otherWriters.take();
    const saved = new Set(this.options.savedSince(this.scannedAt));
    this.scannedAt = Date.now();
    const leaveOut = (file: string, reason: LeftOut["reason"]): number =>
      found.leftOut.push({ file, reason, kept: true });
    for (const each of [...tracked.leftOut, ...tracked.changes]) {
      if (saved.has(each.file)) leaveOut(each.file, "raced");
      else if (isOthers(each.file)) leaveOut(each.file, "overtaken");
      else if ("reason" in each) found.leftOut.push({ ...each, reason: REASONS[each.reason], kept: true });
      else found.changes.push(each);
    }
  }

  private async handOver(watch: Watch): Promise<void> {
    const { found, onChanges } = watch;
    if (!onChanges) return;
    watch.found = { changes: [], leftOut: [] };
    await onChanges(found);
  }
}
