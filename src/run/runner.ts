// How a command is run, whatever runs it. A caller knows a runner only by its traits.
import { MAX_PROPOSED_BYTES } from "../proposal/content";
import { MAX_PENDING_FILES } from "../proposal/many-files";
import { MAX_HELD_BYTES } from "../support/bytes";
import { Failure } from "../support/errors";
import type { GitChange } from "../workspace/git/change";
import type { PathChange, PathState } from "../workspace/path-state";
import type { Ending } from "../workspace/processes/child";
import type { Stamp } from "../workspace/stamp";

/** The pending edits and unsaved text: what stands at each absolute path instead of the disk's. Undefined deletes. */
export type Layer = ReadonlyMap<string, PathState | undefined>;

/** The most that one command, or one keeping of ignored files, can bring into a proposal. */
export const CHANGE_LIMITS = { fileBytes: MAX_PROPOSED_BYTES, files: MAX_PENDING_FILES, bytes: 512 * 2 ** 20 };

/** What a file counts towards `CHANGE_LIMITS.bytes`. A large one is never in memory. */
export const heldSize = (size: number): number => (size > MAX_HELD_BYTES ? 0 : size);

export interface RunnerTraits {
  /** A wall keeps commands from the network, from secrets, and from writing anywhere that lasts. */
  confined: boolean;
  /** Commands see the layer, and their changes are not on the user's disk. Otherwise they work on the real files. */
  privateTree: boolean;
}

/** A program and its arguments. Paths, here and in results, are absolute and spelled as the roots were given. */
export interface Command {
  file: string;
  args: readonly string[];
  /** It may exist only in the tree. Where it does not exist, `run` rejects with `NoSuchFolder`. */
  cwd: string;
  env: Record<string, string>;
}

export interface RunOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Gets the id of the process from which all of the command descends. */
  onStart?: (pid: number) => void;
  /** Once it has ended in a private tree, before its changes are looked for. */
  onEnd?: () => void;
  onData(bytes: Buffer, stream: "stdout" | "stderr"): void;
  /** `drop` leaves a private tree as it was. `none` promises that the command only reads, so nothing is looked for. */
  writes?: "keep" | "drop" | "none";
  /** A job: other commands run meanwhile, and it sees later layers. */
  background?: boolean;
  /** When it was asked for, where the user's files have been looked through since. A tree need not look again. */
  askedAt?: number;
  /** Opens the wall to the network. */
  network?: boolean;
  /** Paths behind the wall that this one command may read. */
  reveal?: readonly string[];
  /** Files that the tree holds once it is in step, of which the result tells whether it has read them. */
  watched?(): readonly string[];
  /** Takes what it has changed so far, where that cannot wait for its end. The result does not repeat it. */
  onChanges?(changes: Changes): Promise<void>;
  /** Resolves once the result's changes are in the proposal, or refused. Until then no layer takes them back. */
  taken?: Promise<void>;
  /** The pending commits and all else of git's, which are to a repository what the layer is to files. */
  git?: readonly GitChange[];
}

/** A write that is neither a change nor merely ignored. */
export interface LeftOut {
  file: string;
  /**
   * `large` is one file past the limit, and `many` a folder whose changes together are. `special` is a pipe, a socket,
   * an unreadable file or a name that is not UTF-8. `outside` is in no root. `raced` was changed by the user meanwhile,
   * and `overtaken` by a later edit. `ignored` has no known earlier state, since it was ignored until this command.
   * `bound` holds the path of a copy, in a form that lasts. `case` was renamed by case alone, on a disk that ignores it.
   */
  reason: "large" | "many" | "special" | "outside" | "raced" | "overtaken" | "ignored" | "bound" | "case";
  /** Whether later commands still see it. */
  kept: boolean;
  /** Of a real file, as it stood before. */
  stamp?: Stamp;
}

export interface Changes {
  /** Each from what the command was given. In a private tree, one that the next layer lacks is taken back. */
  changes: PathChange[];
  leftOut: LeftOut[];
  /** All of git's that is pending now. Missing where that is as before. */
  git?: GitChange[];
  /** For the user, where they could not be found out: the cause and the way out. */
  untracked?: string;
}

/** A file or link that commands wrote or deleted in a private tree, and that is neither a change nor in the layer. */
export interface UnproposedFile {
  file: string;
  operation: "create" | "edit" | "delete";
  /** In bytes; 0 where it is deleted. */
  size: number;
}

/** What stood in a command's way, as far as its output tells. */
export interface Obstacle {
  kind: "network" | "read-only" | "socket" | "hidden" | "rename" | "privilege" | "signing";
  /** The line of output that says so, or for `hidden` the path. */
  evidence: string;
}

export interface CommandResult extends Changes {
  ending: Ending;
  /** The part of `Runner.ignoredFiles` that this command wrote or deleted. */
  ignored: UnproposedFile[];
  obstacle?: Obstacle;
  /** What may have led it to the user's own code, in place of the tree's. */
  doubt?: string;
  /** Those of `watched` that it is sure not to have read. */
  unread?: string[];
  /** For the model, a line each: whatever else went otherwise than in a plain shell. */
  notes: string[];
}

export interface Runner {
  readonly traits: RunnerTraits;
  /** Resolves once all that the command started has ended. After a `RunnerError`, it has not run. */
  run(command: Command, layer: Layer, options: RunOptions): Promise<CommandResult>;
  /** Shows running jobs a changed layer, without waiting for the next command. */
  update(layer: Layer): Promise<void>;
  /**
   * The project's ignored files in which the tree differs from the user's now, apart from dependencies and caches.
   * A path in the layer is never ignored. On the real files there are none.
   */
  ignoredFiles(): Promise<UnproposedFile[]>;
  /**
   * All other files that commands wrote and that are not proposed: dependencies, caches, what was left out, and what
   * lies outside the project. It can be slow, and serves to find where a deleted file went.
   */
  strayFiles(): Promise<UnproposedFile[]>;
  /** One of those files, as the next command would see it. */
  read(file: string): Promise<PathState | undefined>;
  /** Ends every command. */
  dispose(): Promise<void>;
}

/** Why a runner cannot work here. Both texts are for the user. */
export interface RunnerProblem {
  /** `system` is nothing that the user could correct. */
  kind:
    | "system"
    | "program"
    | "kernel"
    | "apparmor"
    | "sysctl"
    | "container"
    | "file-system"
    | "owner"
    | "size"
    | "unknown";
  cause: string;
  mend: string;
}

export class RunnerError extends Failure {
  constructor(readonly problem: RunnerProblem) {
    super("no-sandbox", `${problem.cause} ${problem.mend}`);
  }
}

export class NoSuchFolder extends Error {
  constructor(readonly folder: string) {
    super(`cwd: there is no folder ${folder}.`);
  }
}
