// Ends a command before it takes the machine's memory, its processes or the last of its disk. The kernel offers an
// unprivileged user no limit on a group of processes, so this watches.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import { namesIn } from "../files";

const MB = 2 ** 20;
const PAGE_BYTES = 4096;
const LOOK_EVERY_MS = 100;
const ASK_PS_EVERY_MS = 500;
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

/** The memory of each of a launcher's processes, without what is backed by files. `proc` lists the chat's processes. */
export function memoryOfLauncher(proc: string, launcher: number): number[] {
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

/** The same for a process and its descendants, where only `ps` tells. It gives the last answer. */
export function memoryBelow(pid: number): () => number[] {
  let [memory, askedAt]: [number[], number] = [[], 0];
  return () => {
    if (Date.now() - askedAt < ASK_PS_EVERY_MS) return memory;
    askedAt = Infinity;
    execFile("/bin/ps", ["-Ao", "pid=,ppid=,pgid=,rss="], (_, table) => {
      const rows = table
        .trim()
        .split("\n")
        .map((row) => row.trim().split(/\s+/).map(Number));
      const ours = new Set(rows.filter(([, , group]) => group === pid));
      for (const [parent] of ours) for (const row of rows) if (row[1] === parent) ours.add(row);
      [memory, askedAt] = [[...ours].map(([, , , kilobytes = 0]) => kilobytes * 1024), Date.now()];
    });
    return memory;
  };
}

/** A command or a job, while it runs. */
export interface Watched {
  ceilings: Ceilings;
  /** On the disk that it writes to. */
  folder: string;
  /** The bytes that each of its processes takes. */
  memory(): number[];
  /** Is told why, in words for the model. */
  end(why: string): void;
}

/** Each with the least that it has to leave free of the disk. */
const running = new Map<Watched, number>();
let timer: NodeJS.Timeout | undefined;

const megabytes = (bytes: number): string => `${Math.round(bytes / MB)} MB`;
const sum = (numbers: number[]): number => numbers.reduce((all, it) => all + it, 0);

function end(watched: Watched, why: string): void {
  if (running.delete(watched)) watched.end(why);
}

/** All that run under the same ceilings count together, and the one that takes the most is ended. */
function lookAtAll(): void {
  const groups = new Map<Ceilings, { watched: Watched; bytes: number; processes: number }[]>();
  for (const [watched, leastFree] of running) {
    try {
      const { ceilings, folder } = watched;
      const memory = watched.memory();
      groups.set(ceilings, [
        ...(groups.get(ceilings) ?? []),
        { watched, bytes: sum(memory), processes: memory.length },
      ]);
      if (freeBytes(folder) < leastFree)
        end(watched, `for taking nearly all of the disk, of which ${megabytes(ceilings.reservedBytes)} are kept free`);
    } catch {
      // It has just ended.
    }
  }
  for (const [{ processes, memoryBytes }, uses] of groups) {
    const together = uses.length > 1 ? ", with the other commands and jobs" : "";
    const hold = (what: "bytes" | "processes", most: number, words: string): void => {
      const [largest] = uses.toSorted((a, b) => b[what] - a[what]);
      if (largest && sum(uses.map((it) => it[what])) > most)
        end(largest.watched, `for taking more than ${words}${together}`);
    };
    hold("processes", processes, `${processes} processes`);
    hold("bytes", memoryBytes, `${megabytes(memoryBytes)} of memory`);
  }
}

/** Gives what stops the watch. */
export function watchCeilings(watched: Watched): () => void {
  running.set(watched, freeBytes(watched.folder) - roomOnDisk(watched.folder, watched.ceilings));
  timer ??= setInterval(lookAtAll, LOOK_EVERY_MS);
  return () => {
    running.delete(watched);
    if (running.size === 0) timer = void clearInterval(timer);
  };
}
