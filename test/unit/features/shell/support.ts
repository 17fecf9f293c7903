import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findProgram } from "../../../../src/workspace/processes/shells";
import { scratchFolder, writeFiles } from "../../../support/scratch";

export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: os.devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/** Files that start with `#!` become programs. */
export function writeScripts(root: string, files: Record<string, string | Buffer>) {
  writeFiles(root, files);
  for (const [name, content] of Object.entries(files)) {
    if (content.toString().startsWith("#!")) fs.chmodSync(path.join(root, name), 0o755);
  }
}

/** A project folder, inside a scratch folder of its own. */
export function project(files: Record<string, string | Buffer> = {}) {
  const root = path.join(scratchFolder(), "project");
  fs.mkdirSync(root);
  writeScripts(root, files);
  return root;
}

export function git(root: string, ...args: string[]) {
  return execFileSync("git", args, { cwd: root, env: GIT_ENV, encoding: "utf8", stdio: "pipe" }).trim();
}

export function commitEverything(root: string, message = "Start") {
  if (!fs.existsSync(path.join(root, ".git"))) git(root, "init", "-q", "-b", "main");
  git(root, "add", "-A");
  git(root, "commit", "-q", "--allow-empty", "-m", message);
}

export function needProgram(context: Mocha.Context, name: string) {
  const file = findProgram(name, process.env);
  if (file) return file;
  console.log(`\n  Skipped, since ${name} is not on PATH: ${(context.currentTest ?? context.test)?.title}`);
  return context.skip();
}

export function posixOnly(context: Mocha.Context) {
  if (process.platform !== "win32") return;
  console.log(`\n  Skipped, since it needs a POSIX shell: ${context.test?.parent?.title}`);
  context.skip();
}

/** A zombie has ended, whether or not its parent has noticed. */
export function isRunning(pid: number) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

export async function until<T>(condition: () => T) {
  for (;;) {
    const value = condition();
    if (value) return value;
    await sleep(20);
  }
}

/** A child, an orphan, and a child in a session of its own. Each writes its id to the file `pids`. */
export const TREE = {
  "tree.sh": `#!/bin/sh
sleep 300 & echo $! >> pids
(sleep 300 & echo $! >> pids)
"${process.execPath}" -e 'const child = require("child_process").spawn("sleep", ["300"], { detached: true }); require("fs").appendFileSync("pids", child.pid + "\\n")' &
echo started
wait
`,
};

export function treePids(root: string) {
  return until(() => {
    const file = path.join(root, "pids");
    const pids = fs.existsSync(file) ? fs.readFileSync(file, "utf8").trim().split("\n").map(Number) : [];
    return pids.length === 3 && pids;
  }) as Promise<number[]>;
}

export const call = (name: string, args: object) => ({ calls: [{ name, args }] });

/** Has the model make these calls in one turn, and gives the last result. */
export async function turn(h, ...calls: object[]): Promise<string> {
  h.sim.reply(...calls, "Done.");
  await h.send("Go on.");
  return h.results().at(-1);
}

export const run = (h, command: string, more = {}) => turn(h, call("run_command", { command, ...more }));
export const exists = (h, name: string) => fs.existsSync(path.join(h.root, name));
