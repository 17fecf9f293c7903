import fs from "node:fs";
import { ensureFolder } from "./storage";

/** Tells of each entry that changes in one of our folders. Nothing where the system has no watch left to give. */
export function watchFolder(folder: string, listener: (entry: string) => void): fs.FSWatcher | undefined {
  try {
    ensureFolder(folder);
    return fs.watch(folder, { persistent: false }, (_, entry) => listener(entry ?? "")).on("error", () => {});
  } catch {
    return undefined;
  }
}
