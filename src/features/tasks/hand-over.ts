// Starts the process that runs tasks. It gets the key on its standard input, and keeps it only in memory.
import { spawn } from "node:child_process";
import os from "node:os";
import path from "node:path";
import { isHeld } from "../../log/turn-lock";
import type { HandOver } from "../../protocol/front-end";
import { ownPath } from "../../support/home";
import { t, translationsInUse } from "../../support/l10n";
import { runnerEnvironment, type Giver } from "./setup";

/** A runner holds this for as long as it lives. `folder` is that of the project's chats. */
export function runnerLock(home: string, folder: string, runner: string): string {
  return ownPath(home, "runners", `${path.basename(folder)}-${runner}.lock`);
}

/** Resolves once that runner is there. One that lives finds new tasks by itself. */
export async function handOver(giver: Giver, folder: string, runner: string): Promise<void> {
  const { frontEnd, identity, apiKey } = giver;
  const { home, ripgrepPaths, patience } = frontEnd;
  const key = apiKey.value();
  if (key === undefined || isHeld(runnerLock(home, folder, runner))) return;
  const given = { home, roots: identity.roots, folder, runner, key, ripgrepPaths, patience };
  await (frontEnd.startRunner ?? startDetached)(
    { ...given, translations: translationsInUse() },
    runnerEnvironment(giver),
  );
}

function startDetached(given: HandOver, env: Record<string, string>): Promise<void> {
  const child = spawn(process.execPath, [path.join(__dirname, "task-runner.js")], {
    // Windows cannot move or delete a folder that a process stands in.
    cwd: os.tmpdir(),
    // In the editor, `execPath` is the editor itself.
    env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  child.stdin.on("error", () => {}).end(JSON.stringify(given));
  return new Promise<void>((resolve, reject) => {
    child.stdout.once("data", () => resolve());
    child.once("error", reject);
    child.once("close", () =>
      reject(new Error(t("The process that runs tasks could not start. Reinstall Reasonix Pair."))),
    );
  }).finally(() => {
    child.stdout.destroy();
    child.unref();
  });
}
