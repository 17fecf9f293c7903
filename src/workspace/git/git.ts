import { spawnSync } from "node:child_process";
import os from "node:os";
import path from "node:path";
import { t } from "../../support/l10n";
import { pace } from "../../support/pace";
import { stripControls } from "../../support/terminal-text";
import { runChild, type ChildOptions } from "../processes/child";
import { childEnvironment } from "../processes/environment";
import { decodeOutput } from "../processes/output";
import { findProgram, unattended } from "../processes/shells";

export const MAX_GIT_OUTPUT_BYTES = 32 * 1024 * 1024;
export const GIT_TIMEOUT_SECONDS = 600;

export interface GitStreams {
  input?: ChildOptions["input"];
  /** Takes the standard output, however much, in the place of the result. */
  onOutput?: (chunk: Buffer) => void;
}

export interface GitOptions extends GitStreams {
  signal?: AbortSignal;
  /** Output past this is cut off, and that is no failure. */
  cutAt?: number;
  /** Output past this is a failure. */
  maxBytes?: number;
  /** Hooks can take long, and what they leave running lasts as long as this process. */
  runsHooks?: boolean;
}

export interface GitResult {
  code: number;
  stdout: Buffer;
  stderr: Buffer;
}

/** Runs git without a shell, so every argument stays text. */
export async function runGit(
  cwd: string,
  env: NodeJS.ProcessEnv,
  args: readonly string[],
  { input, onOutput, signal, cutAt, maxBytes = MAX_GIT_OUTPUT_BYTES, runsHooks }: GitOptions = {},
): Promise<GitResult> {
  const file = findProgram("git", env);
  if (!file) throw new Error(t("{0} was not found. Install it, or add it to PATH.", "git"));
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  // A start holds the thread for as long as the system takes to fork it, and several often come at once.
  await pace();
  const ending = await runChild({
    file,
    args,
    cwd,
    env: unattended(childEnvironment(env), false),
    input,
    signal,
    brief: !runsHooks,
    leftoversUntil: new AbortController().signal,
    timeoutMs: GIT_TIMEOUT_SECONDS * 1000,
    maxBytes: onOutput ? Infinity : (cutAt ?? maxBytes),
    onData: (bytes, stream) => (onOutput && stream === "stdout" ? onOutput(bytes) : chunks[stream].push(bytes)),
  });
  signal?.throwIfAborted();
  const output = { stdout: Buffer.concat(chunks.stdout), stderr: Buffer.concat(chunks.stderr) };
  if (ending.kind === "exit") return { code: ending.code, ...output };
  if (ending.kind === "flood" && cutAt) return { code: 0, ...output };
  if (ending.kind === "flood")
    throw new Error(t("git printed more than {0} MB. Run it in a terminal.", maxBytes / 2 ** 20));
  throw new Error(t("git did not finish. Run it in a terminal to see why."));
}

const INERT_SETTINGS = [
  "core.fsmonitor=false",
  `core.hooksPath=${process.platform === "win32" ? "NUL" : os.devNull}`,
  "core.quotePath=false",
  "diff.submodule=short",
  "log.showSignature=false",
  "protocol.allow=never",
  "safe.bareRepository=explicit",
  "status.submoduleSummary=false",
];

const asOptions = (settings: readonly string[]): string[] => settings.flatMap((setting) => ["-c", setting]);

/** Enough where git reads no file of the working tree, and writes nothing. */
export const INERT_OPTIONS = ["--no-optional-locks", ...asOptions(INERT_SETTINGS)];

/** For a quick look at the index or the settings. Empty where git is missing or refuses. */
export function askGitSync(cwd: string, env: NodeJS.ProcessEnv, args: readonly string[]): string {
  const file = findProgram("git", env);
  if (!file) return "";
  const options = { cwd, env: childEnvironment(env), maxBuffer: Infinity, timeout: 10_000, windowsHide: true };
  const { status, stdout } = spawnSync(file, [...INERT_OPTIONS, ...args], options);
  return status === 0 ? stdout.toString() : "";
}

export interface Setting {
  /** The system or the user has set it, and not the repository. */
  isUsers: boolean;
  /** From the repository's top, where a file has it. */
  file?: string;
  name: string;
  value: string;
}

export const LIST_SETTINGS = ["config", "--list", "--show-origin", "-z"];

export function settingsIn(listing: string): Setting[] {
  const all = [...listing.matchAll(/(?:file:([^\0]*)|[^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)];
  // A repository's own come last. git 2.25 does not name their scope.
  const own = all.find(([, , name]) => name === "core.repositoryformatversion")?.[1];
  const first = all.findIndex(([, file = ""]) => file === own || !path.isAbsolute(file) || /\.git[\\/]/.test(file));
  return all.map(([, file, name = "", value = ""], at) => ({ isUsers: !!own && at < first, file, name, value }));
}

/** Global options under which git runs no hook, and none of the programs that a repository's own settings name. */
export function inertOptionsFor(all: readonly Setting[]): string[] {
  const settings: string[] = [];
  for (const { isUsers, name, value } of all) {
    if (!/^(filter\..*\.(clean|process)|hook\..*\.event)$/s.test(name)) continue;
    const isHook = name.startsWith("hook.");
    if (!isHook && (isUsers || /^git-lfs (clean -- %f|filter-process)$/.test(value))) continue;
    if (/[="]/.test(name))
      throw new Error(t("The git setting {0} cannot be switched off. Rename it in .git/config.", name));
    const beside = (key: string): string => name.replace(/\w+$/, key);
    settings.push(...(isHook ? [`${beside("enabled")}=false`] : [`${name}=`, `${beside("required")}=false`]));
  }
  return [...INERT_OPTIONS, ...asOptions(settings)];
}

/** git's own words, for the user. */
export function complaint({ stdout, stderr }: GitResult): string {
  return stripControls(decodeOutput(Buffer.concat([stdout, stderr]))).trim();
}
