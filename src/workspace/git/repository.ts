import path from "node:path";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { onDriveOf } from "../real-path";
import { complaint, runGit, type GitOptions } from "./git";
import { inertOptions } from "./settings";

export interface Change {
  /** From the repository's top, with forward slashes. */
  path: string;
  /** Absolute. */
  file: string;
  /** The two letters of `git status --short`. */
  status: string;
}

/** Reads the repository that holds a folder. Nothing here writes to it or runs its programs. */
export class Repository {
  private constructor(
    readonly folder: string,
    readonly top: string,
    readonly env: NodeJS.ProcessEnv,
    private readonly inert: readonly string[],
    readonly signal: AbortSignal | undefined,
  ) {}

  static async open(folder: string, env: NodeJS.ProcessEnv, signal?: AbortSignal): Promise<Repository> {
    const [result, inert] = await Promise.all([
      runGit(folder, { ...env, LC_ALL: "C" }, ["rev-parse", "--show-toplevel"], { signal }),
      inertOptions(folder, env),
    ]);
    if (result.code === 0) {
      const top = onDriveOf(folder, path.resolve(result.stdout.toString().replace(/\n$/, "")));
      return new Repository(folder, top, env, inert, signal);
    }
    if (!complaint(result).includes("not a git repository")) throw new Error(complaint(result));
    throw new Failure("no-repository", t("{0} is not in a git repository. Run git init there first.", folder));
  }

  /** For one who has found its top, and is spared a start of git. */
  static async at(top: string, env: NodeJS.ProcessEnv, signal?: AbortSignal): Promise<Repository> {
    return new Repository(top, top, env, await inertOptions(top, env), signal);
  }

  /** Undefined when git fails. */
  async tryRead(args: readonly string[]): Promise<string | undefined> {
    const result = await runGit(this.folder, this.env, [...this.inert, ...args], { signal: this.signal });
    return result.code === 0 ? result.stdout.toString().trim() : undefined;
  }

  async read(args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
    const result = await runGit(this.folder, this.env, [...this.inert, ...args], { ...options, signal: this.signal });
    if (result.code !== 0) throw new Error(complaint({ ...result, stdout: Buffer.alloc(0) }));
    return result.stdout;
  }

  /** Everything that differs from the last commit, untracked files included. */
  async changes(): Promise<Change[]> {
    return (await this.status()).changes;
  }

  /** Those, and the branch unless HEAD is detached. */
  async status(): Promise<{ branch: string | undefined; changes: Change[] }> {
    const options = ["--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames"];
    const listing = await this.read(["status", "--porcelain", "-z", ...options]);
    const [head = "", ...entries] = listing.toString().split("\0").filter(Boolean);
    const changes = entries.map((entry) => ({
      ...{ status: entry.slice(0, 2), path: entry.slice(3) },
      file: path.join(this.top, entry.slice(3)),
    }));
    return { branch: /^## (?:No commits yet on )?(\S+?)(\.\.\.|$)/.exec(head)?.[1], changes };
  }

  /** Where case is ignored, git sees no change in a name that changes only its case. */
  async unseenRenames(): Promise<{ from: string; to: string }[]> {
    if ((await this.tryRead(["config", "--bool", "core.ignorecase"])) !== "true") return [];
    const list = async (...options: string[]): Promise<string[]> => {
      const args = ["-c", "core.ignorecase=false", "ls-files", "-z", "--full-name", ...options, ":/"];
      return (await this.read(args)).toString().split("\0").filter(Boolean);
    };
    const tracked = new Map((await list()).map((name) => [name.toLowerCase(), name]));
    return (await list("--others", "--exclude-standard")).flatMap((to) => {
      const from = tracked.get(to.toLowerCase());
      return from === undefined ? [] : [{ from, to }];
    });
  }

  /** `git diff` from the last commit, or from nothing before the first. */
  async diff(args: readonly string[], cutAt: number): Promise<Buffer> {
    const head = await this.tryRead(["rev-parse", "--verify", "--quiet", "HEAD"]);
    const base = head ?? (await this.read(["hash-object", "-t", "tree", "--stdin"], { input: "" })).toString().trim();
    const plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];
    return this.read(["diff", ...plain, base, ...args], { cutAt });
  }
}

export function isStaged({ status }: Change): boolean {
  return !/^[ ?]/.test(status);
}

export function isUntracked({ status }: Change): boolean {
  return status === "??";
}
