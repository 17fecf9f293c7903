import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterTest } from "./scratch";

/** The ids of the task runners that have a lock in this scratch home, and so were started from it. */
export function runnersOf(home: string): number[] {
  const folder = path.join(home, "pair", "runners");
  const locks = (fs.existsSync(folder) ? fs.readdirSync(folder) : []).filter((name) => name.endsWith(".lock"));
  return locks.flatMap((name) => {
    try {
      const pid = parseInt(fs.readFileSync(path.join(folder, name), "utf8"), 10);
      return process.kill(pid, 0) ? pid : [];
    } catch {
      return [];
    }
  });
}

/** A detached process sends no event as it ends. */
export async function untilNoRunner(home: string) {
  while (runnersOf(home).length > 0) await sleep(20);
}

export async function endRunners(home: string) {
  for (const pid of runnersOf(home)) {
    try {
      process.kill(pid);
    } catch {
      // It has ended by itself.
    }
  }
  await untilNoRunner(home);
}

export function endRunnersAfterTest(home: string) {
  afterTest(() => endRunners(home));
}
