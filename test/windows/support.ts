import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive } from "../../src/support/processes";
import { scratchFolder } from "../support/scratch";
import { startReview } from "../unit/proposal/support";

/** A chat in a folder with a space and Chinese in its name. Wine's PowerShell does nothing, so the shell is cmd. */
export function startOnWindows(options: Record<string, unknown> = {}) {
  const root = path.join(scratchFolder(), "My 项目");
  return startReview({ root, settings: { shell: "cmd" }, ...options });
}

/** Every name under a folder, as the disk spells it. */
export const namesIn = (folder: string) =>
  fs
    .readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((name) => name.replaceAll("\\", "/"))
    .sort();

export async function ended(pids: number[]) {
  while (pids.some(isAlive)) await sleep(20);
}
