import { spawnSync, type ChildProcess } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startSimulator } from "../simulator";

const ON_WINDOWS = ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "NODE_OPTIONS"];
/** The least that programs need in order to run. */
export const SYSTEM_ENV = Object.fromEntries(
  [
    "PATH",
    ...(process.env.REASONIX_PAIR_WALL ? ["REASONIX_PAIR_WALL"] : []),
    ...(process.platform === "win32" ? ON_WINDOWS : []),
  ].map((name) => [name, process.env[name]]),
);

const cleanUps: (() => unknown)[] = [];

/** Runs after the current test, the latest first. */
export function afterTest(cleanUp) {
  cleanUps.push(cleanUp);
}

/** Runs them all, and then throws what went wrong. */
export async function runCleanUps() {
  const errors: unknown[] = [];
  // Taken at once, so that a run which outlasts its timeout cannot take the next test's.
  for (const cleanUp of cleanUps.splice(0).reverse()) {
    await (async () => cleanUp())().catch((error) => errors.push(error));
  }
  if (errors.length > 0) throw errors.length > 1 ? new AggregateError(errors, errors.join("\n")) : errors[0];
}

/** Those of `pids` that still run, and their descendants. Empty where there is no `ps`. */
function runningTree(pids: number[]) {
  const table = spawnSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).stdout ?? "";
  const running = [...table.matchAll(/^ *(\d+) +(\d+) +[^Z ]/gm)].map(([, pid, parent]) => [+pid, +parent]);
  const tree = new Set(running.flatMap(([pid]) => (pids.includes(pid) ? pid : [])));
  for (const member of tree) for (const [pid, parent] of running) if (parent === member) tree.add(pid);
  return [...tree];
}

/** Ends a process and all that it started, and waits for that, before the folders made earlier are removed. */
export function endAfterTest<Child extends ChildProcess>(child: Child) {
  const exited = new Promise((resolve) => child.once("exit", resolve));
  afterTest(async () => {
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    if (process.platform === "win32") spawnSync("taskkill", ["/pid", String(child.pid), "/t", "/f"]);
    for (let tree = runningTree([child.pid]); tree.length > 0; tree = runningTree(tree)) {
      for (const pid of tree) {
        try {
          process.kill(pid, "SIGKILL");
        } catch {
          // It has ended by itself.
        }
      }
      await sleep(5);
    }
    child.kill("SIGKILL");
    await exited;
  });
  return child;
}

export function writeFiles(folder, files = {}) {
  for (const [name, content] of Object.entries<string | Buffer>(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

export function scratchFolder(files = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pair-test-")));
  // Windows keeps a file while it is open, and a read that is under way needs the event loop to end.
  afterTest(() => fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  writeFiles(folder, files);
  return folder;
}

export async function scratchSimulator(options = {}) {
  const sim = await startSimulator(options);
  afterTest(() => sim.close());
  return sim;
}
