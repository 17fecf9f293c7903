import { lstatSync, readFileSync, type Stats } from "node:fs";
import fs from "node:fs/promises";
import { LargeBytes, MAX_HELD_BYTES, sameBytes, type Bytes } from "../support/bytes";
import { isMissing } from "../support/errors";
import { mayBeWrittenSince } from "./stamp";

/** Up to here, the thread pool costs many times what the call does, and each command reads every pending file. */
export const READ_AT_ONCE = 256 * 1024;
const REMEMBERED_HASHES = 1000;
const hashes = new Map<string, string>();

export interface FileState {
  kind: "file";
  bytes: Bytes;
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
  const mode = stats.mode & 0o7777;
  if (stats.size > MAX_HELD_BYTES) return { kind: "file", bytes: await largeBytesAt(file, stats), mode };
  return { kind: "file", bytes: stats.size <= READ_AT_ONCE ? readFileSync(file) : await fs.readFile(file), mode };
}

/** Each is read through once, while it stays as it is. `lasting` is where it is found later. */
export async function largeBytesAt(file: string, stats: Stats, lasting = file): Promise<LargeBytes> {
  const key = [lasting, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
  const isSettled = !mayBeWrittenSince(stats, Date.now());
  const hash = hashes.get(key) ?? (await LargeBytes.of(file, stats.size)).hash;
  if (hashes.size > REMEMBERED_HASHES) hashes.clear();
  if (isSettled) hashes.set(key, hash);
  return new LargeBytes(stats.size, hash, lasting);
}

/** A file whose mode is left open is like one of any mode. */
export function sameState(a: PathState | undefined, b: PathState | undefined): boolean {
  if (a?.kind === "file" && b?.kind === "file")
    return (a.mode ?? b.mode) === (b.mode ?? a.mode) && sameBytes(a.bytes, b.bytes);
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  return a?.kind === b?.kind;
}
