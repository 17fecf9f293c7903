import { lstatSync, readFileSync, type Stats } from "node:fs";
import fs from "node:fs/promises";
import { isMissing } from "../support/errors";

/** Up to here, the thread pool costs many times what the call does, and each command reads every pending file. */
const READ_AT_ONCE = 64 * 1024;

export interface FileState {
  kind: "file";
  bytes: Buffer;
  mode?: number;
}

/** Exactly what stands at a path. Where nothing does, the state is undefined. */
export type PathState = FileState | { kind: "link"; target: string } | { kind: "folder" };

/** What a command did to one path. */
export interface PathChange {
  file: string;
  before: PathState | undefined;
  after: PathState | undefined;
}

/** Follows no link at the path's end. */
export function lstatIfPresent(file: string): Promise<Stats | undefined> {
  return new Promise<Stats | undefined>((resolve) => resolve(lstatSync(file, { throwIfNoEntry: false }))).catch(
    (error: unknown) => {
      if (isMissing(error)) return undefined;
      throw error;
    },
  );
}

/** Undefined also for a socket, a pipe or a device. */
export async function readState(file: string, known?: Stats): Promise<PathState | undefined> {
  const stats = known ?? (await lstatIfPresent(file));
  if (stats?.isDirectory()) return { kind: "folder" };
  if (stats?.isSymbolicLink()) return { kind: "link", target: await fs.readlink(file) };
  if (!stats?.isFile()) return undefined;
  const bytes = stats.size <= READ_AT_ONCE ? readFileSync(file) : await fs.readFile(file);
  return { kind: "file", bytes, mode: stats.mode & 0o7777 };
}

/** A file whose mode is left open is like one of any mode. */
export function sameState(a: PathState | undefined, b: PathState | undefined): boolean {
  if (a?.kind === "file" && b?.kind === "file")
    return (a.mode ?? b.mode) === (b.mode ?? a.mode) && a.bytes.equals(b.bytes);
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  return a?.kind === b?.kind;
}
