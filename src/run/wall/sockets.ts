// What keeps a command from the Unix sockets in folders that it sees without an overlay.
import fs from "node:fs";
import { isWithin, look, namesIn, realPathIfPresent } from "../files";
import { mountPoints } from "./layout";
import type { Mounts } from "./mounts";
import type { Confinement } from "./root-folder";
import type { UnixSockets } from "./seccomp";

export interface SocketRule {
  /** What the command may make. */
  allowed: UnixSockets;
  covered: string[];
  /** A reason to end the command. */
  objection?: () => string | undefined;
}

function socketsAmong(files: readonly string[], mounts: Mounts, revealed: readonly string[]): string[] {
  const bound = mounts.bound(revealed);
  const isExposed = (file: string): boolean => bound.some((folder) => isWithin(folder, file));
  return [...new Set(files)]
    .filter((file) => isExposed(file) && look(file)?.isSocket())
    .flatMap((file) => realPathIfPresent(file) ?? [])
    .filter(isExposed);
}

/** The sockets in folders that have no overlay, as far as the kernel lists them. */
function listeningSockets(mounts: Mounts, revealed: readonly string[]): string[] {
  return socketsAmong(fs.readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*/g) ?? [], mounts, revealed);
}

/** Those, and the ones that were brought in from another network namespace. */
function exposedSockets(mounts: Mounts, revealed: readonly string[]): string[] {
  const temps = mounts.plain.filter((it) => mounts.pieceOf(it)?.zone?.kind === "temp");
  const near = [...revealed, ...temps].flatMap((it) => [it, ...namesIn(it).map((name) => `${it}/${name}`)]);
  // The kernel's own file systems hold none.
  const points = mountPoints().filter((it) => !it.startsWith("/sys/"));
  return [...new Set([...listeningSockets(mounts, revealed), ...socketsAmong([...points, ...near], mounts, revealed)])];
}

/** Where only root can open one, it is enough to cover those that there are. */
export function socketRule(mounts: Mounts, { revealed, binds = [] }: Confinement, isGuarded: boolean): SocketRule {
  if (isGuarded) return { allowed: "connected", covered: [] };
  if (mounts.bindsUsersFolders(revealed)) return { allowed: "pairs", covered: [] };
  const covered = exposedSockets(mounts, revealed);
  const isNew = (socket: string): boolean => !covered.includes(socket) && !binds.some(([source]) => source === socket);
  // A root folder that is built cannot be changed.
  const objection = (): string | undefined => {
    const socket = listeningSockets(mounts, revealed).find(isNew);
    return socket && `because the system's socket ${socket} appeared where it could reach it: run it again`;
  };
  return { allowed: "all", covered, objection };
}
