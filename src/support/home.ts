import { createHash } from "node:crypto";
import os from "node:os";
import path from "node:path";

/** The folder that we share with Reasonix. Functions that take a `home` mean this one. */
export function defaultHome(): string {
  return path.join(os.homedir(), ".reasonix");
}

/** Our own files stand apart, because Reasonix rewrites what it finds in its folders. */
export function ownPath(home: string, ...segments: string[]): string {
  return path.join(home, "pair", ...segments);
}

/** Reasonix's name for one spelling of a project's path. What we store goes under `projectKey`. */
export function projectHash(root: string): string {
  return createHash("sha1").update(path.resolve(root)).digest("hex").slice(0, 16);
}

/** The folders of other agents, each with `skills` in it, in a project and in the user's home. */
export const OTHER_AGENTS = [".agents", ".claude", ".codex", ".cursor", ".github"];
