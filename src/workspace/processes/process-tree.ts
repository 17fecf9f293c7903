import { spawn, type ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import path from "node:path";

// At the end of stdin, which our own death also causes, it ends the processes on the last line or else $1, their groups
// and their descendants: politely first, and by force after a second.
const REAPER = `
while read -r line; do set -- $line; done
list() { ps -A -o pid= -o ppid= -o pgid= -o stat= || cat /proc/[0-9]*/stat | sed 's/ (.*) \\(.\\) \\([0-9]* [0-9]*\\).*/ \\2 \\1/'; }
tree() {
  list | awk -v group="$1" -v known=" $* " '
    $4 !~ /^Z/ { children[$2] = children[$2] " " $1; if ($3 == group || index(known, " " $1 " ")) queue[size++] = $1 }
    END {
      for (i = 0; i < size; i++) if (!seen[queue[i]]++) {
        printf "%s ", queue[i]
        for (j = split(children[queue[i]], found, " "); j > 0; j--) queue[size++] = found[j]
      }
    }'
}
reap() {
  pids=$(tree "$1")
  kill -s TERM -- "-$1" $pids
  for pause in 0.02 0.08 0.2 0.3 0.4; do
    sleep $pause
    pids=$(tree "$1" $pids)
    [ -z "$pids" ] && break
  done
  kill -s KILL -- "-$1" $pids
}
for it; do reap "$it" & done
wait
`;

const watched = new Set<number>();
let watcher: ChildProcess | undefined;

function startReaper(pid?: number): ChildProcess {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` };
  const stdio = [pid ? "ignore" : "pipe", "ignore", "ignore"] as const;
  return spawn("/bin/sh", ["-c", REAPER, "reaper", ...(pid ? [String(pid)] : [])], {
    cwd: "/",
    env,
    detached: true,
    stdio: [...stdio],
  });
}

function startTaskkill(pid: number): ChildProcess {
  const SystemRoot = process.env.SystemRoot ?? "C:\\Windows";
  const program = path.join(SystemRoot, "System32", "taskkill.exe");
  return spawn(program, ["/pid", String(pid), "/t", "/f"], { env: { SystemRoot }, stdio: "ignore", windowsHide: true });
}

/** Spawn options that give a child its own process group, so that its orphans can be found too. */
export const OWN_GROUP = { detached: process.platform !== "win32", windowsHide: true } as const;

/** Ends a process that we started and everything that it started. Never rejects. */
export function killTree(pid: number): Promise<void> {
  const killer = process.platform === "win32" ? startTaskkill(pid) : startReaper(pid);
  return new Promise((resolve) => {
    killer.once("exit", (code) => {
      // A policy can forbid taskkill. Its 128 means that the process is gone, whose id may be another's by now.
      if (process.platform === "win32" && code !== 0 && code !== 128) signal(pid, "SIGKILL");
      resolve();
    });
    killer.once("error", () => {
      signal(-pid, "SIGKILL");
      signal(pid, "SIGKILL");
      resolve();
    });
  });
}

/**
 * Ends the tree if this process dies first, even by kill -9. Call the result once the tree has ended.
 * On Windows, Node's own job object does that for the direct child.
 */
export function killTreeWithHost(pid: number): () => void {
  if (process.platform === "win32") return () => {};
  const tell = (): void => void (watcher ??= startWatcher()).stdin?.write(`${[...watched].join(" ")}\n`);
  watched.add(pid);
  tell();
  return () => void (watched.delete(pid) && tell());
}

/** One serves for all, since to start it costs as much as a small command. */
function startWatcher(): ChildProcess {
  const forget = (): void => (watcher = undefined);
  const reaper = startReaper().on("error", forget).on("exit", forget);
  reaper.unref();
  (reaper.stdin as Socket | null)?.on("error", () => {}).unref();
  return reaper;
}

/** Whether a child that was started with `OWN_GROUP` has left processes behind. */
export function hasSurvivors(pid: number): boolean {
  return process.platform !== "win32" && signal(-pid, 0);
}

function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
