import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { scratchFolder, SYSTEM_ENV } from "./scratch";

/** With these, the same commands make the same commits. */
export const GIT_ENV = {
  ...SYSTEM_ENV,
  ...{ GIT_CONFIG_NOSYSTEM: "1", GIT_EDITOR: "true" },
  ...{ GIT_AUTHOR_NAME: "Ada", GIT_AUTHOR_EMAIL: "ada@example.com", GIT_AUTHOR_DATE: "2026-01-01T00:00:00Z" },
  ...{ GIT_COMMITTER_NAME: "Ada", GIT_COMMITTER_EMAIL: "ada@example.com", GIT_COMMITTER_DATE: "2026-01-01T00:00:00Z" },
};

/** Runs a script under plain bash, and throws if it fails. */
export function bash(cwd: string, script: string) {
  return execFileSync("bash", ["--norc", "-ec", script], {
    cwd,
    env: GIT_ENV,
    encoding: "utf8",
    stdio: "pipe",
  }).trimEnd();
}

/** A repository on `main` with one commit of the files. */
export function scratchRepository(files = { "a.txt": "one\n" } as object, initOptions = "") {
  const top = scratchFolder(files);
  bash(top, `git init -q -b main ${initOptions}; git add -A; git commit -qm first`);
  return top;
}

/** All that a user would ask git about a repository, without the product's own reading of it. */
export function gitView(top: string) {
  const questions = `git for-each-ref --format='%(refname) %(objectname) %(symref)'; git symbolic-ref -q HEAD
    git rev-parse -q --verify HEAD; git stash list --format='%H %gs'; git ls-files --stage -v
    git status | grep -vE '^(HEAD detached|Not currently on|Your branch|$)'
    git fsck --no-dangling --no-progress --connectivity-only`;
  const env = { ...GIT_ENV, GIT_OPTIONAL_LOCKS: "0" };
  const { stdout, stderr } = spawnSync("bash", ["--norc", "-c", questions], { cwd: top, env, encoding: "utf8" });
  return (stdout + stderr).replaceAll(top, "");
}

/** Every file but git's own, with its text. */
export function workingFiles(top: string) {
  const names = fs.readdirSync(top, { recursive: true, encoding: "utf8" }).sort();
  const files = names.filter((it) => !it.split(path.sep).includes(".git") && fs.lstatSync(path.join(top, it)).isFile());
  return Object.fromEntries(files.map((name) => [name, fs.readFileSync(path.join(top, name), "latin1")]));
}

/** Skips the test where git is older than `major.minor`. */
export function needsGit(test: Mocha.Context, major: number, minor: number) {
  const version = execFileSync("git", ["--version"], { encoding: "utf8" }).trim();
  const [, has, hasMinor] = /(\d+)\.(\d+)/.exec(version).map(Number);
  if (has > major || (has === major && hasMinor >= minor)) return;
  console.log(`Skipped "${test.test?.title}": it needs git ${major}.${minor}, and this is ${version}.`);
  test.skip();
}
