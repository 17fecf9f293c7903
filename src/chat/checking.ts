// What features share of the project's checks. One part judges a change by them, another runs them, and any can read
// the verdict.
import type { Finding, Verdict } from "../protocol/verdict";
import { needsFolder } from "../support/errors";
import type { PathChange } from "../workspace/path-state";
import type { Ending } from "../workspace/processes/child";

export interface Check {
  command: string;
  /** Absolute. */
  folder: string;
}

export type Site = "sandbox" | "real";

/** Begins an output that is for the user alone: the model's code could have printed those files in any disguise. */
export const HAD_PRIVATE_FILES = "[It had the secrets or the denied files that the model's commands lack.]\n";

export interface CheckRun {
  ending: Ending;
  /** Masked. */
  output: string;
  /** The line that shows it to have met the sandbox's wall. */
  obstacle?: string;
  /** What may have led it to the user's own code, in place of the tree's. */
  doubt?: string;
  /** The install that had to come first, where that failed. */
  failedInstall?: string;
  /** The stand-ins that it is sure not to have read. */
  unread?: string[];
}

export interface CleanRun {
  /** Files and folders that are there with another content. */
  standIns?: readonly string[];
  /** It takes longer to make, and even a folder of the user's can be renamed in it. */
  thorough?: boolean;
  /** It gets no more than the model's commands do, so that the model may read its output. */
  withheld?: boolean;
  /** Another run is likely to follow. */
  hasSequel?: boolean;
}

export interface CheckLimits {
  signal: AbortSignal;
  timeoutMs: number;
}

/** What a check can read outside the roots. */
export interface Surroundings {
  /** Around the roots, with ignore rules of their own. */
  repositories: string[];
  /** Files and folders in which everything counts. */
  others: string[];
  /** No check finds these. */
  hidden: string[];
}

export interface CheckRunner {
  hasSandbox(): Promise<boolean>;
  /** Whether a wall keeps a check in the sandbox from the user's own files. */
  isConfined(): boolean;
  surroundings(): Surroundings;
  /** Changes when a program that these checks may start is another, or has other packages. */
  toolchainOf(checks: readonly Check[]): string;
  /** The manifests and lockfiles among these that need an install. */
  needInstall(changes: readonly PathChange[]): string[];
  /** On the user's files with each `after` in place, and the install that those need. What it writes is dropped. */
  inCleanTree(check: Check, changes: readonly PathChange[], limits: CheckLimits, how?: CleanRun): Promise<CheckRun>;
  /** Gets a clean tree ready. */
  expect(): void;
  /** What the model's commands see and Apply will not write, as it is shown. */
  extras(): Promise<string[]>;
  /** Where the model's commands run. What it writes is dropped. */
  inModelsTree(check: Check, limits: CheckLimits): Promise<CheckRun>;
  /** Whether the rules let it run on the real files as they are. With `asking`, the user is asked where they do not. */
  mayRunOnRealFiles(check: Check, asking?: AbortSignal): Promise<boolean>;
  onRealFiles(check: Check, limits: CheckLimits): Promise<CheckRun>;
}

export interface CheckingPart {
  readonly checkRunner?: CheckRunner;
  isCheck?(command: Check): boolean;
  /** Someone else runs a check on just what Apply would leave. What this gives takes the result, if no file changed. */
  beforeCheck?(check: Check, site: Site): Promise<(run: CheckRun) => Promise<void>>;
  /** Any other command that can write has ended, and changed no file. */
  afterCommand?(command: Check, ending: Ending): void;
  verdict?(): Promise<Verdict | undefined>;
  /** The same once no check runs, nor a turn that one has started. */
  settled?(): Promise<Verdict | undefined>;
  /** The change that the verdict is about, as it was last looked at. */
  change?(): PathChange[];
  /** How one change fares on another's tests. Undefined where that has none, or they give no result. */
  tryTests?(code: readonly PathChange[], tests: readonly PathChange[]): Promise<"passed" | "failed" | undefined>;
  /** What the checks say of some other change to the user's files. Nothing of it is kept. */
  tryChange?(changes: readonly PathChange[]): Promise<Finding>;
}

export function runnerOf({ parts }: { parts: readonly CheckingPart[] }): CheckRunner {
  const runner = parts.find((part) => part.checkRunner)?.checkRunner;
  if (!runner) throw needsFolder();
  return runner;
}

/** Looks at the files again. Undefined where the chat has changed nothing. */
export async function verdictOf(parts: readonly CheckingPart[]): Promise<Verdict | undefined> {
  return parts.find((part) => part.verdict)?.verdict?.();
}
