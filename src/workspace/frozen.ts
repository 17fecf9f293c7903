import type { GitState } from "./git/state";
import type { PathState } from "./path-state";
import type { Stamp } from "./stamp";

/**
 * The user's files and repositories as they were when a task was given. While a workspace has these, they stand in the
 * place of the disk for the model, its commands and the checks. Ignored, secret and large files are always the disk's.
 */
export interface FrozenFiles {
  /** What stood at each path that the user has changed since. It only grows. */
  readonly drift: ReadonlyMap<string, PathState | undefined>;
  /** Those of them that the disk has lacked. */
  readonly missing: ReadonlySet<string>;
  /** Of each file and link. */
  readonly stamps: ReadonlyMap<string, Stamp>;
  /** By the real path of each repository's top. */
  readonly git: ReadonlyMap<string, GitState>;
  /** Nothing where the disk has the say. */
  at(file: string): { state: PathState | undefined } | undefined;
  /** Looks at the disk again. */
  refresh(): Promise<void>;
}
