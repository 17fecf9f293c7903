import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chunksOf, held, spooled, type Bytes } from "../../support/bytes";
import { explain } from "../../support/errors";
import {
  complaint,
  INERT_OPTIONS,
  inertOptionsFor,
  LIST_SETTINGS,
  settingsIn,
  runGit,
  type GitResult,
  type GitStreams,
} from "./git";

/** Where repositories are: among the user's files, or in a chat's tree. Both name them by the same paths. */
export interface Site {
  runGit(cwd: string, args: readonly string[], streams?: GitStreams): Promise<GitResult>;
  /** The path by which this process reaches a file there. */
  onHost(file: string): string;
  /** Where git there finds the files at other paths: turns those in a text to git's, and back. */
  relocation?: { inward(text: string): string; outward(text: string): string; isNamedIn(text: string): boolean };
}

const LOCK_TRIES = 8;
const LOCK_WAIT_MS = 100;
const MAX_ANSWER_BYTES = 512 * 1024 * 1024;
/** Set where we were started by a git hook. They would send git to another repository. */
const REDIRECTS = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/;

export function usersSite(env: NodeJS.ProcessEnv, added: NodeJS.ProcessEnv = {}): Site {
  const own = Object.fromEntries(Object.entries(env).filter(([name]) => !REDIRECTS.test(name)));
  return {
    runGit: (cwd, args, streams) => runGit(cwd, { ...own, ...added }, args, { ...streams, maxBytes: MAX_ANSWER_BYTES }),
    onHost: (file) => file,
  };
}

export interface GitFolders {
  /** The folder with HEAD and the index. In a linked worktree, it is not the `common` one. */
  own: string;
  common: string;
}

export function statAt(site: Site, file: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(site.onHost(file), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** As Latin-1. Undefined for all but a plain file: a pipe would hang, and a link could lead anywhere. */
export function textAt(site: Site, file: string): string | undefined {
  return statAt(site, file)?.isFile() ? fs.readFileSync(site.onHost(file), "latin1") : undefined;
}

/** Starts no git, so that it can be asked before every command. */
export function gitFoldersAt(site: Site, top: string): GitFolders | undefined {
  const follow = (from: string, file: string): string | undefined => {
    const text = textAt(site, file);
    const named = text && readable(text.replace(/^gitdir: |[\r\n]+$/g, ""));
    return named && path.resolve(from, site.relocation?.outward(named) ?? named);
  };
  const own = follow(top, path.join(top, ".git")) ?? path.join(top, ".git");
  if (!statAt(site, path.join(own, "HEAD"))) return undefined;
  return { own, common: follow(own, path.join(own, "commondir")) ?? own };
}

/** The top of the repository that holds a folder. */
export function topAbove(site: Site, folder: string): string | undefined {
  if (gitFoldersAt(site, folder)) return folder;
  return path.dirname(folder) === folder ? undefined : topAbove(site, path.dirname(folder));
}

/** git's names are bytes, which `Git` gives and takes as Latin-1. This is such a name for people and for arguments. */
export function readable(name: string): string {
  return Buffer.from(name, "latin1").toString();
}

export function asGitName(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Runs git on one repository, with none of the programs that its settings name. Use one for each piece of work. */
export class Git {
  private inert: Promise<string[]> | undefined;

  constructor(
    readonly site: Site,
    readonly top: string,
  ) {}

  /** For what only reads objects, refs or the index. */
  read(args: readonly string[], input?: string): Promise<string> {
    return this.run([...INERT_OPTIONS, "--no-replace-objects", ...args], input);
  }

  /** The same for an answer of any size. */
  readBytes(args: readonly string[], input?: string): Promise<Bytes> {
    return spooled((onOutput) => this.run([...INERT_OPTIONS, "--no-replace-objects", ...args], input, onOutput));
  }

  async write(args: readonly string[], input?: string | Bytes): Promise<string> {
    this.inert ??= this.site
      .runGit(this.top, LIST_SETTINGS)
      .then(({ stdout }) => inertOptionsFor(settingsIn(stdout.toString())));
    for (let tries = 1; ; tries++) {
      try {
        return await this.run([...(await this.inert), "--no-replace-objects", ...args], input);
      } catch (error) {
        // The files that were just written set editors and prompts running `git status`, which locks the index.
        if (tries === LOCK_TRIES || !explain(error).includes("index.lock")) throw error;
        await sleep(LOCK_WAIT_MS);
      }
    }
  }

  /** Whether `commit` is `tip`, or one that it builds on. */
  async isIn(commit: string, tip: string): Promise<boolean> {
    return (await this.read(["rev-list", "-1", commit, `^${tip}`, "--"]).catch(() => commit)) === "";
  }

  private async run(
    args: readonly string[],
    input: string | Bytes | undefined,
    onOutput?: GitStreams["onOutput"],
  ): Promise<string> {
    const bytes = typeof input === "string" ? Buffer.from(input, "latin1") : input;
    const result = await this.site.runGit(this.top, args, {
      input: bytes && (held(bytes) ?? chunksOf(bytes)),
      onOutput,
    });
    if (result.code !== 0) throw new Error(complaint({ ...result, stdout: Buffer.alloc(0) }));
    return result.stdout.toString("latin1");
  }
}

/** The parts of an answer, each of which ends in `end`. */
export function fields(answer: string, end = "\0"): string[] {
  return answer.split(end).slice(0, -1);
}

export function joined(parts: readonly string[], end = "\0"): string {
  return parts.map((part) => part + end).join("");
}
