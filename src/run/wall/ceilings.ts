// Ends a command before it takes the machine's memory, its processes or the last of its disk. The kernel offers an
// unprivileged user no limit on a group of processes, so this watches.
import fs from "node:fs";
import os from "node:os";
import { namesIn } from "../files";

const MB = 2 ** 20;
const PAGE_BYTES = 4096;
const LOOK_EVERY_MS = 100;
/** So that a command which only cleans up can still run on a full disk. */
const ALWAYS_WRITABLE = 16 * MB;

export interface Ceilings {
  memoryBytes: number;
  processes: number;
  /** What is kept free of the disk that holds the tree, and with it the chat's log. */
  reservedBytes: number;
}

export const CEILINGS: Ceilings = {
  memoryBytes: 0.75 * Math.min(os.totalmem(), process.constrainedMemory() || Infinity),
  processes: 2000,
  reservedBytes: 512 * MB,
};

function freeBytes(folder: string): number {
  const { bavail, bsize } = fs.statfsSync(folder);
  return bavail * bsize;
}

/** How much a command that starts now may write. */
function roomOnDisk(folder: string, { reservedBytes }: Ceilings): number {
  const free = freeBytes(folder);
  return Math.max(free - reservedBytes, Math.min(ALWAYS_WRITABLE, free / 2));
}

/**
 * A line of shell for what can happen between two looks: one huge file, a flood of processes, or memory running out,
 * when the kernel is to end a command before anything of the user's. dash and bash name the second limit differently.
 */
export function limitsFor(folder: string, ceilings: Ceilings): string {
  const [blocks, tasks] = [Math.floor(roomOnDisk(folder, ceilings) / 512), ceilings.processes * 8];
  return `{ ulimit -f ${blocks}; ulimit -u ${tasks} || ulimit -p ${tasks}; echo 1000 > /proc/self/oom_score_adj; } 2>&-`;
}

/** The memory of each of a launcher's processes, without what is backed by files. */
function memoryOfEach(proc: string, launcher: number): number[] {
  const own = fs.readlinkSync(`${proc}/${launcher}/ns/uts`);
  return namesIn(proc).flatMap((pid) => {
    try {
      if (!/^\d/.test(pid) || fs.readlinkSync(`${proc}/${pid}/ns/uts`) !== own) return [];
      const [, resident = 0, shared = 0] = fs.readFileSync(`${proc}/${pid}/statm`, "latin1").split(" ").map(Number);
      return (resident - shared) * PAGE_BYTES;
    } catch {
      return [];
    }
  });
}

/** `proc` lists the chat's processes. `onPast` is told, in words for the model, which ceiling was met. */
export function watchCeilings(
  { proc, launcher, folder }: { proc: string; launcher: number; folder: string },
  ceilings: Ceilings,
  onPast: (ceiling: string) => void,
): () => void {
  const leastFree = freeBytes(folder) - roomOnDisk(folder, ceilings);
  const megabytes = (bytes: number): string => `${Math.round(bytes / MB)} MB`;
  const timer = setInterval(() => {
    try {
      const memory = memoryOfEach(proc, launcher);
      if (memory.length > ceilings.processes) onPast(`more than ${ceilings.processes} processes`);
      else if (memory.reduce((sum, bytes) => sum + bytes, 0) > ceilings.memoryBytes)
        onPast(`more than ${megabytes(ceilings.memoryBytes)} of memory`);
      else if (freeBytes(folder) < leastFree)
        onPast(`nearly all of the disk, of which ${megabytes(ceilings.reservedBytes)} are kept free`);
    } catch {
      // It has just ended.
    }
  }, LOOK_EVERY_MS);
  return () => clearInterval(timer);
}
