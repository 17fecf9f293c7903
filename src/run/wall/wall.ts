// What stands around a tree's commands. A tree knows its wall only as this.
import type { GitStreams } from "../../workspace/git/git";
import type { ChildOptions, Ending } from "../../workspace/processes/child";
import type { GatePolicy } from "../gate/gate";
import type { AccessOptions } from "./access";
import type { Crossing } from "./crossing";

/** What a wall's proof tries. */
export type Trial = "write" | "original" | "unlisted" | "hidden" | "socket" | "port";

type Watching = "input" | "signal" | "timeoutMs" | "maxBytes" | "onStart" | "onData";
export type Program = Pick<ChildOptions, "file" | "args" | "cwd" | "env" | Watching>;

export interface WallOptions extends AccessOptions {
  /** Without it, nothing passes the wall's network. */
  gate?: GatePolicy;
}

/** What a wall is told of its tree. */
export interface Site {
  /** The tree's own folder, beside the other trees. */
  top: string;
  /** An empty folder in it, which the tree clears away when it is next opened. */
  newFolder(): string;
  discard(file: string): void;
  /** Outside the roots, git writes to the folders `around` and reads the `borrowed`. */
  git: { around: readonly string[]; borrowed: readonly string[] };
  /** The user's folders that commands read, each at `Wall.original`. */
  originals(): readonly string[];
}

export interface CopySite extends Site {
  /** It mirrors absolute paths: the copy of `file` is `files + file`. */
  files: string;
  /** The user's folders that have a copy: the roots, and git's folders outside them. */
  copied: readonly string[];
  /** The wall's own, which lasts with the tree: it holds the commands' home and temp folders. */
  own: string;
}

/** A wall that can stand around a copy. */
export interface WallMaker {
  name: "bubblewrap" | "seatbelt" | "none";
  /** Commands find the copy at the user's path. Otherwise they are given the copy's own paths. */
  atRealPath: boolean;
  /** What it cannot hold: the trials that it may fail, and lines for the user. */
  gaps?: { trials: readonly Trial[]; describe(): string[] };
  /** Throws a `RunnerError` where the machine lacks it. */
  open(options: WallOptions, site: CopySite): Promise<Wall>;
}

/** What one command may do that others may not. */
export interface Allowance {
  network?: boolean;
  /** Paths behind the wall that it may read. */
  reveal?: readonly string[];
  isJob?: boolean;
  /** It is our own, such as git collecting commits, and does not come by the gate. */
  isOurs?: boolean;
}

export interface Outcome {
  ending: Ending;
  /** For the model: what the gate refused, and which ceiling was met. */
  notes: string[];
  /** What may have led it to the user's own code, in place of the tree's. */
  doubt?: string;
  /** Whether the user has something at this path that the command could not find. */
  isKeptFrom(file: string): boolean;
}

export interface Wall {
  readonly isAlive: boolean;
  /** Before each command, of which `text` is the words. While the wall `isBusy`, what runs must not be disturbed. */
  prepare(text: string, isBusy: boolean): Promise<void>;
  /** Resolves once all that it started has ended. After a `RunnerError` or `NoSuchFolder`, it has not run. */
  run(program: Program, allowance?: Allowance): Promise<Outcome>;
  /** For when a result is out, which this would slow: makes the next start quicker. */
  getReady?(): void;
  /** Where this process finds a path that commands can write to, as they see it. */
  view(file: string): string;
  /** Where commands find the user's version of a folder. */
  original(folder: string): string;
  /** The way into the commands' network, where they have one of their own. The caller closes it. */
  crossing(): Crossing | undefined;
  close(): Promise<void>;
}

/** A program's exit status and output. */
export async function outputOf(
  wall: Wall,
  { onOutput, ...program }: Omit<Program, "onData" | "env"> & GitStreams & { env: NodeJS.ProcessEnv },
  allowance: Allowance = { isOurs: true },
): Promise<{ code: number; stdout: Buffer; stderr: Buffer }> {
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const env = Object.fromEntries(
    Object.entries(program.env).filter((it): it is [string, string] => it[1] !== undefined),
  );
  const { ending } = await wall.run(
    {
      ...program,
      ...(onOutput && { maxBytes: Infinity }),
      env,
      onData: (bytes, stream) => (onOutput && stream === "stdout" ? onOutput(bytes) : output[stream].push(bytes)),
    },
    allowance,
  );
  const code = ending.kind === "exit" ? ending.code : 128;
  return { code, stdout: Buffer.concat(output.stdout), stderr: Buffer.concat(output.stderr) };
}
