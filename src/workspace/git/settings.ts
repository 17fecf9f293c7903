// What `git config` lists for a repository. Starting git would slow each command, so its answer is kept until a file
// that it may have read changes.
import os from "node:os";
import path from "node:path";
import { mayBeWrittenSince, sameStamp, statOf, type Stamp } from "../stamp";
import { askGitSync, inertOptionsFor, LIST_SETTINGS, runGit, settingsIn, type Setting } from "./git";
import { gitFoldersAt, topAbove, usersSite } from "./site";

/** For what no file shows, such as a system's settings that appear in an unusual place. */
const LASTS_MS = 30_000;
const DISK = usersSite({});

interface Kept {
  settings: Setting[];
  files: [file: string, stamp: Stamp | undefined][];
  until: number;
}

const kept = new Map<string, Kept>();
const asking = new Map<string, { answer: Promise<Setting[]>; at: number }>();
/** Those who ask at one time share an answer. */
const SHARED_MS = 10;

class Question {
  readonly key: string;
  private readonly top: string;
  private readonly askedAt = Date.now();

  constructor(
    folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.top = topAbove(DISK, folder) ?? folder;
    const variables = Object.entries(env).filter(([name]) =>
      /^(GIT_(CONFIG|DIR|COM|CEI)|XDG_CONFIG_|HOME$|PATH$)/i.test(name),
    );
    this.key = JSON.stringify([this.top, variables.sort()]);
  }

  known(): Setting[] | undefined {
    const { settings, files = [], until = 0 } = kept.get(this.key) ?? {};
    return this.askedAt < until && files.every(([file, stamp]) => sameStamp(stamp, statOf(file)))
      ? settings
      : undefined;
  }

  answered(listing: string): Setting[] {
    const { top, env, askedAt } = this;
    const [settings, home, folders] = [settingsIn(listing), env.HOME || os.homedir(), gitFoldersAt(DISK, top)];
    const named = settings.flatMap(({ file, name, value }) => {
      const origin = file && path.resolve(top, file);
      const included = /^include(if\..*)?\.path$/.test(name) && value.replace(/^~(?=\/)/, () => home);
      return origin ? [origin, ...(included ? [path.resolve(origin, "..", included)] : [])] : [];
    });
    const usual = [
      env.GIT_CONFIG_GLOBAL ?? path.join(home, ".gitconfig"),
      path.join(env.XDG_CONFIG_HOME || path.join(home, ".config"), "git", "config"),
      // An include can depend on the branch.
      ...(folders ? [`${folders.common}/config`, `${folders.own}/config.worktree`, `${folders.own}/HEAD`] : []),
    ];
    const files = [...new Set([...usual, ...named])].map((file): Kept["files"][0] => [file, statOf(file)]);
    const isSettled = !files.some(([, stamp]) => stamp && mayBeWrittenSince(stamp, askedAt));
    // Only outside a repository is an empty answer no refusal.
    if (isSettled && (listing || !folders)) kept.set(this.key, { settings, files, until: askedAt + LASTS_MS });
    return settings;
  }
}

/** Empty where git is missing or refuses. */
export async function settingsAt(folder: string, env: NodeJS.ProcessEnv): Promise<Setting[]> {
  const question = new Question(folder, env);
  const [known, open] = [question.known(), asking.get(question.key)];
  if (known || (open && performance.now() - open.at < SHARED_MS)) return known ?? open?.answer ?? [];
  const answer = runGit(folder, env, LIST_SETTINGS)
    .then(
      ({ code, stdout }) => question.answered(code === 0 ? stdout.toString() : ""),
      () => [],
    )
    .finally(() => asking.delete(question.key));
  asking.set(question.key, { answer, at: performance.now() });
  return answer;
}

/** The same, for which it may stop this process. */
export function settingsAtOnce(folder: string, env: NodeJS.ProcessEnv): Setting[] {
  const question = new Question(folder, env);
  return question.known() ?? question.answered(askGitSync(folder, env, LIST_SETTINGS));
}

/** Global options under which git runs no hook, and none of the programs that a repository's own config names. */
export async function inertOptions(folder: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  return inertOptionsFor(await settingsAt(folder, env));
}
