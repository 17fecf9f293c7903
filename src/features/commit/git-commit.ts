import fs from "node:fs/promises";
import path from "node:path";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { safeSlice } from "../../support/text";
import { runGit, type GitResult } from "../../workspace/git/git";
import type { Repository } from "../../workspace/git/repository";
import { filterOutput } from "../../workspace/processes/output";
import { onDriveOf } from "../../workspace/real-path";
import type { Mask } from "../../workspace/secrets/mask";
import type { CommitCandidate } from "./survey";

const SHOWN_OUTPUT = 4000;
const COMMIT_HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg"];

export async function checkIdentity(repository: Repository): Promise<void> {
  for (const role of ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]) {
    if (await repository.tryRead(["var", role])) continue;
    throw new Failure(
      "no-git-identity",
      t("git does not know who you are. Set user.name and user.email with git config --global, and commit again."),
    );
  }
}

async function gitPath({ top, env }: Repository, name: string): Promise<string> {
  const { stdout } = await runGit(top, env, ["rev-parse", "--git-path", name]);
  return onDriveOf(top, path.resolve(top, stdout.toString().trim()));
}

async function hasCommitHook(repository: Repository): Promise<boolean> {
  const names = await fs.readdir(await gitPath(repository, "hooks")).catch((): string[] => []);
  return COMMIT_HOOKS.some((hook) => names.includes(hook));
}

export interface Committed {
  id: string;
  /** As git has it, which a hook may have changed. */
  subject: string;
  /** Files that a hook put into the commit. */
  added: string[];
}

/**
 * Commits `chosen` and nothing else of `entries`, with the repository's hooks. What is staged and left out stays
 * staged: the commit is then made from a copy of the index.
 */
export async function commitEntries(
  repository: Repository,
  {
    entries,
    chosen,
    message,
  }: { entries: readonly CommitCandidate[]; chosen: readonly CommitCandidate[]; message: string },
  mask: Mask,
): Promise<Committed> {
  const { top, signal } = repository;
  const said = ({ stdout, stderr }: GitResult): string =>
    safeSlice(filterOutput(Buffer.concat([stdout, stderr]), mask).trim(), -SHOWN_OUTPUT);
  const stage = async (env: NodeJS.ProcessEnv, command: string[], some: readonly CommitCandidate[]): Promise<void> => {
    if (some.length === 0) return;
    const args = ["--literal-pathspecs", ...command, "--pathspec-from-file=-", "--pathspec-file-nul"];
    const result = await runGit(top, env, args, { input: some.map((entry) => entry.path).join("\0") });
    if (result.code !== 0) throw new Error(`${t("git could not stage the changes.")}\n${said(result)}`);
  };
  const paths = new Set(chosen.map((entry) => entry.path));
  const setAside = entries.filter((entry) => entry.staged && !paths.has(entry.path));
  const index = await gitPath(repository, "index");
  const copy = setAside.length > 0 ? `${index}.pair-${process.pid}` : undefined;
  const env = copy ? { ...repository.env, GIT_INDEX_FILE: copy } : repository.env;
  const inTree = chosen.filter(({ staged }) => !staged);
  try {
    if (copy) await fs.cp(index, copy, { preserveTimestamps: true });
    await stage(env, ["reset", "--quiet"], setAside);
    await stage(env, ["add", "--all", "--force"], inTree);
    const result = await runGit(top, env, ["commit", "--quiet", "--file=-"], {
      input: message,
      signal,
      runsHooks: true,
    });
    if (result.code !== 0) {
      const staged = await runGit(top, env, ["diff", "--cached", "--name-only"]);
      if (staged.stdout.length + result.stderr.length === 0)
        throw new Failure("nothing-to-commit", t("There is nothing to commit."));
      // git's own failures exit with 128.
      const byHook = result.code === 1 && (await hasCommitHook(repository));
      const cause = byHook ? t("A git hook refused the commit.") : t("git could not commit.");
      throw new Failure(byHook ? "git-hook-refused" : "failed", `${cause}\n${said(result)}`.trim());
    }
  } finally {
    if (copy) await fs.rm(copy, { force: true });
  }
  if (copy) await stage(repository.env, ["reset", "--quiet"], chosen);
  const format = ["--format=%h%x00%s", "--name-only", "--no-renames", "--no-relative", "-z"];
  const [id = "", subject = "", ...names] = (await repository.read(["log", "-1", ...format])).toString().split("\0");
  const files = names.map((name) => name.replace(/^\n/, "")).filter(Boolean);
  return { id, subject, added: files.filter((name) => !paths.has(name) && !paths.has(`${name}/`)) };
}
