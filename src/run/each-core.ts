// Hands bulk work on paths to the system's own programs: on every core, and off this thread. It starts one process
// only, since in a large one such as ours each start takes many milliseconds.
import { spawn } from "node:child_process";
import os from "node:os";
import type { Duplex } from "node:stream";

const MOST_CORES = 4;

interface Options {
  /** The script's `$0`. */
  given?: string;
  /** The most paths for one run of it. */
  atOnce?: number;
  /** For a script that prints one byte as it finishes each path. */
  onFinished?(file: string): void;
  /** Each run of the script then ends as it prints. */
  signal?: AbortSignal;
}

/** Runs a line for `sh` on shares of the paths, and gives all that it printed. Undefined where one failed, or off Linux. */
export async function onEachCore(
  script: string,
  paths: readonly string[],
  options: Options = {},
): Promise<string | undefined> {
  if (process.platform !== "linux") return undefined;
  if (paths.length === 0) return "";
  const { given = "sh", atOnce = 10_000, onFinished, signal } = options;
  // Each share has a socket of its own, in both directions, so that their lines cannot mix.
  const sockets = Array.from({ length: Math.min(os.availableParallelism(), MOST_CORES) }, (_, n) => n + 3);
  const starts = sockets.map((n) => `xargs -0r -n ${atOnce} sh -c "$0" "$1" <&${n} >&${n} & all="$all $!";`);
  const line = `${starts.join(" ")} for it in $all; do wait $it || status=1; done; exit $status`;
  const child = spawn("/bin/sh", ["-c", `status=0; ${line}`, script, given], {
    ...{ cwd: "/", env: { PATH: "/usr/bin:/bin" } },
    stdio: ["ignore", "ignore", "ignore", ...sockets.map(() => "pipe" as const)],
  });
  const outputs = sockets.map((number, share) => {
    const [socket, chunks] = [child.stdio?.at(number) as Duplex | undefined, [] as Buffer[]];
    const waiting = paths.filter((_, at) => at % sockets.length === share);
    socket?.on("error", () => {}).end(waiting.map((it) => `${it}\0`).join(""));
    socket?.on("data", (bytes: Buffer) => {
      if (signal?.aborted) return void socket.destroy();
      chunks.push(bytes);
      if (onFinished) for (const file of waiting.splice(0, bytes.length)) onFinished(file);
    });
    return chunks;
  });
  const status = await new Promise((resolve) => child.once("close", resolve).once("error", resolve));
  return status === 0 ? Buffer.concat(outputs.flat()).toString() : undefined;
}
