// Finds what real commands change. `begin` brings a private copy of the project's non-ignored files up to date, and
// `finish` does so again and gives the difference. Only stamps are compared (scan.ts), and only what they point to is
// read (snapshot.ts). git is asked what is ignored, and holds none of the bytes, so a command may do anything to it.
import { Mutex } from "async-mutex";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { ProjectTooLarge, type Limits } from "./scan";
import { Snapshot, type Difference } from "./snapshot";

const MB = 2 ** 20;
export const TRACKING_LIMITS: Limits = {
  fileBytes: 16 * MB,
  paths: 200_000,
  totalBytes: 1024 * MB,
  changedBytes: 256 * MB,
};
/** A project that is too large is not measured again before every command. */
const REFUSAL_LASTS_MS = 60_000;

export interface NotTracked {
  kind: "untracked";
  reason: ProjectTooLarge["limit"] | "failed";
  /** For the user: the cause and the way out. */
  message: string;
}

export type Tracked = ({ kind: "tracked" } & Difference) | NotTracked;

export interface TrackedCommand {
  /**
   * What changed before this command while another was running, such as a background job; empty when none was. Where
   * this is `untracked`, the result of `finish` will be too.
   */
  readonly earlier: Tracked;
  /** What changed since the latest `begin` or `finish` of any command. A second call gives the same result. */
  finish(): Promise<Tracked>;
}

export interface TrackerOptions {
  roots: readonly string[];
  /** A folder for the copies. Trackers and processes can share it. */
  storage: string;
  /** For git. */
  env: NodeJS.ProcessEnv;
  limits?: Limits;
}

/**
 * Each change is given once and in order, however commands overlap, so putting the results back from the last to the
 * first restores the project. Whoever else writes while a command runs cannot be told from it.
 */
export class Tracker {
  private readonly limits: Limits;
  private readonly mutex = new Mutex();
  /** The commands that are running, each with the reason why a part of its time went unwatched. */
  private readonly running = new Set<{ gap?: NotTracked }>();
  private snapshot: Snapshot | undefined;
  private refusal: { until: number; result: NotTracked } | undefined;

  constructor(private readonly options: TrackerOptions) {
    this.limits = options.limits ?? TRACKING_LIMITS;
  }

  /** Call it just before the command starts. It rejects only for `signal`. */
  begin(signal?: AbortSignal): Promise<TrackedCommand> {
    return this.mutex.runExclusive(async () => {
      signal?.throwIfAborted();
      // Stopping halfway would lose what a running command has changed.
      const isAlone = this.running.size === 0;
      const earlier = await this.look(!isAlone, isAlone ? signal : undefined);
      const command = { gap: earlier.kind === "untracked" ? earlier : undefined };
      this.running.add(command);
      let result: Promise<Tracked> | undefined;
      const finish = async (): Promise<Tracked> => {
        const tracked = command.gap ?? (await this.look(true));
        this.running.delete(command);
        return tracked;
      };
      return { earlier, finish: () => (result ??= this.mutex.runExclusive(finish)) };
    });
  }

  /** Frees the copies. A command that has not finished by now is not tracked. */
  dispose(): Promise<void> {
    const message = t("Changes were not tracked, because the chat was closed.");
    return this.mutex.runExclusive(() => void this.giveUp({ kind: "untracked", reason: "failed", message }));
  }

  private async look(report: boolean, signal?: AbortSignal): Promise<Tracked> {
    if (this.refusal && Date.now() < this.refusal.until) return this.refusal.result;
    const { roots, storage, env } = this.options;
    try {
      const isFirst = !this.snapshot;
      this.snapshot ??= new Snapshot(roots, storage, env, this.limits);
      return { kind: "tracked", ...(await this.snapshot.update(report && !isFirst, signal)) };
    } catch (error) {
      const result = this.giveUp(this.notTracked(error));
      signal?.throwIfAborted();
      if (error instanceof ProjectTooLarge) this.refusal = { until: Date.now() + REFUSAL_LASTS_MS, result };
      return result;
    }
  }

  private giveUp(result: NotTracked): NotTracked {
    this.snapshot?.close();
    this.snapshot = undefined;
    for (const command of this.running) command.gap ??= result;
    return result;
  }

  private notTracked(error: unknown): NotTracked {
    if (!(error instanceof ProjectTooLarge)) {
      const message = t("What this command changes is not tracked, so /undo cannot take it back. {0}", explain(error));
      return { kind: "untracked", reason: "failed", message };
    }
    const size =
      error.limit === "paths"
        ? t("{0} files and folders", this.limits.paths)
        : `${Math.round(this.limits.totalBytes / MB)} MB`;
    const message = t(
      "What commands change is not tracked, so /undo cannot take it back: the project has more than {0}. Add generated folders to .gitignore, or open a smaller folder.",
      size,
    );
    return { kind: "untracked", reason: error.limit, message };
  }
}
