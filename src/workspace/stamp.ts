import fs, { type Stats } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const FINE_TICK_MS = 50;
/** FAT counts in steps of two seconds. */
const COARSE_TICK_MS = 2050;

const tick = (stamped: number): number => (stamped % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS);

/** What the system says of a path without reading it. No program can set the ctime back. */
export type Stamp = Pick<Stats, "ino" | "size" | "mode" | "mtimeMs" | "ctimeMs">;

/** Undefined wherever the system will not say. */
export function statOf(file: string, stat = fs.statSync): Stats | undefined {
  try {
    return stat(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function stampOf({ ino, size, mode, mtimeMs, ctimeMs }: Stats): Stamp {
  return { ino, size, mode, mtimeMs, ctimeMs };
}

export function sameStamp(a: Stamp | undefined, b: Stamp | undefined): boolean {
  if (!a || !b) return a === b;
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
  );
}

/** By its size, and the time that copying keeps. */
export function isCopyOf(copy: Stamp | undefined, original: Stamp | undefined): boolean {
  return !!copy && copy.size === original?.size && Math.abs(copy.mtimeMs - original.mtimeMs) < 1;
}

/** Whether a write at `time` or later could have left this stamp: a file system's clock moves in ticks. */
export function mayBeWrittenSince({ mtimeMs, ctimeMs }: Stamp, time: number): boolean {
  return ctimeMs > time - tick(ctimeMs) || Math.abs(mtimeMs - time) < tick(mtimeMs);
}

/** Waits until any further write is sure to change these stamps. */
export async function untilSettled(stamps: readonly Stamp[]): Promise<void> {
  const left = ({ ctimeMs }: Stamp): number => tick(ctimeMs) - Math.max(0, Date.now() - ctimeMs);
  const ms = stamps.reduce((longest, stamp) => Math.max(longest, left(stamp)), 0);
  // A timer counts whole milliseconds, and so can be one early.
  if (ms > 0) await sleep(Math.ceil(ms) + 1);
}
