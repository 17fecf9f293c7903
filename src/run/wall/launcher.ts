// Starting a process stops this one for 10 ms, and bubblewrap takes as long again. So a launcher, which is a lasting
// shell, starts one confinement after another, each with a shell in it that waits to be told what to become.
import fs from "node:fs";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_OUTPUT_BYTES, type ChildOptions, type Ending } from "../../workspace/processes/child";
import { openPipe, type Pipe } from "../../workspace/processes/pipes";
import { quoted } from "../../workspace/processes/shells";
import { memoryOfLauncher, watchCeilings, type Watched } from "./ceilings";
import type { Mounts } from "./mounts";
import { AS_IT_IS, Holder } from "./namespaces";

/** How long the output may stay open after the end, held by a job that was handed it. */
const DRAIN_MS = 2000;
const KILL_AGAIN_MS = 200;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const STREAMS = ["stdout", "stderr"] as const;

export type Watching = Pick<ChildOptions, "input" | "signal" | "timeoutMs" | "maxBytes" | "onStart" | "onData">;

/**
 * A line of shell that ends all that a launcher has started, and sets `found` if there was anything. A chat's commands
 * share their processes, so they are told apart by the launcher's UTS namespace, which even a daemon keeps.
 */
function endAllOf(launcher: number): string {
  const isOurs = `[ $p != /proc/${launcher} ] && [ $p/ns/uts -ef /proc/${launcher}/ns/uts ]`;
  const round = `for p in /proc/[0-9]*; do ${isOurs} && kill -9 \${p#/proc/} 2>&- && more=1 found=1; done`;
  return `found= more=1; while [ $more ]; do more=; ${round}; done`;
}

export interface Design {
  /** bubblewrap's, which can name the filter as descriptor 3. The program's input is at 4. */
  words: string;
  /** Which file stands at each path that they mount or cover. One that is replaced takes its mount with it. */
  files: string;
  filter: Buffer;
  /** The socket guard lets a connection through to these. */
  granted: string[];
}

interface Waiting extends Design {
  script: Socket;
  output: Pipe[];
  /** The exit status, and a word if anything outlived the program. */
  answer: Promise<string | undefined>;
}

export class Launcher {
  private waiting: Waiting | undefined;

  private constructor(
    private readonly mounts: Mounts,
    private readonly shell: Holder,
    /** Where its pipes lie, for this process and for the shell. */
    private readonly pipes: { here: string; there: string },
  ) {}

  /** `env` has the variables whose names no shell can export. */
  static async start(mounts: Mounts, network: boolean, env: Record<string, string>): Promise<Launcher> {
    const { nice, mkfifo } = mounts.programs;
    const { namespaces } = mounts;
    const [isGuarded, mark] = await Promise.all([
      namespaces.canGuardSockets(),
      namespaces.nest(["--unshare-uts", ...AS_IT_IS]),
    ]);
    const pipes = mounts.scratchName();
    const enter = mounts.enterWords(network, isGuarded ? `${pipes.here}granted` : undefined);
    // Commands yield to the user's own work.
    const words = [...enter, `--uts=/proc/${mark.firstPid}/ns/uts`, nice, "-n", "5"];
    const shell = await Holder.start(words, env).finally(() => void mark.release());
    await shell.run(mkfifo, ...["script", ...STREAMS].map((name) => pipes.there + name));
    return new Launcher(mounts, shell, pipes);
  }

  get isAlive(): boolean {
    return this.shell.isAlive;
  }

  get isFree(): boolean {
    return this.shell.isAlive && !this.waiting;
  }

  /** A command can end the confinement that waits, as it can any other of the chat's processes. */
  isWaitingWith({ words, files, filter }: Design): boolean {
    const { waiting } = this;
    return waiting?.words === words && waiting.files === files && waiting.filter.equals(filter) && this.shell.isBusy;
  }

  prepare(design: Design): void {
    const { mounts, shell } = this;
    const { here, there } = this.pipes;
    fs.writeFileSync(`${here}input`, "");
    fs.writeFileSync(`${here}granted`, design.granted.join("\0"));
    const script = new Socket({ fd: fs.openSync(`${here}script`, "r+"), readable: false });
    const output = STREAMS.map((name) => openPipe(here + name));
    for (const stream of [script.on("error", () => {}), ...output.map(({ reader }) => reader)]) stream.unref();
    const files = {
      ...{ "<": `${there}script`, ">": `${there}stdout`, "2>": `${there}stderr` },
      ...{ "3<": mounts.fileWith(design.filter), "4<": `${there}input`, "5<": mounts.fileWith(design.words) },
    };
    const redirections = Object.entries(files).map(([how, file]) => ` ${how}${quoted([file], "bash")}`);
    const confined = `(exec${quoted([mounts.programs.bwrap], "bash")} --args 5 /bin/sh${redirections.join("")})`;
    const answer = shell.ask(`${confined}; code=$?; ${endAllOf(shell.pid)}; echo $code $found`, false);
    this.waiting = { ...design, script, output, answer };
  }

  /** Gives the waiting shell its script, and resolves once all that it started has ended. */
  async run(script: string, watching: Watching, limits?: Omit<Watched, "folder" | "memory">): Promise<Ending> {
    const { input, signal, timeoutMs, maxBytes = MAX_OUTPUT_BYTES, onData } = watching;
    const { waiting } = this;
    if (!waiting) return { kind: "stopped" };
    this.waiting = undefined;
    if (this.shell.outerPid) watching.onStart?.(this.shell.outerPid);
    let cut: { ending: Ending; killed: Promise<void> } | undefined;
    const end = (ending: Ending): void => void (cut ??= { ending, killed: this.killUntil(waiting.answer) });
    const stop = (): void => end({ kind: "stopped" });
    const timer = timeoutMs && setTimeout(end, Math.min(timeoutMs, LONGEST_TIMER_MS), { kind: "timeout" });
    signal?.addEventListener("abort", stop);
    const stopWatching =
      limits &&
      watchCeilings({
        ...limits,
        folder: this.mounts.folder,
        memory: () => memoryOfLauncher(this.mounts.proc, this.shell.pid),
        end(why) {
          if (!cut) limits.end(why);
          end({ kind: "signal", signal: "SIGKILL" });
        },
      });
    let size = 0;
    const closed = waiting.output.map(({ reader }, index) => {
      reader.ref().on("data", (bytes: Buffer) => {
        if (size <= maxBytes) onData(bytes, STREAMS[index] ?? "stdout");
        if ((size += bytes.length) > maxBytes) end({ kind: "flood" });
      });
      return new Promise((resolve) => reader.once("close", resolve));
    });
    if (input !== undefined) await fs.promises.writeFile(`${this.pipes.here}input`, input).catch(stop);
    if (signal?.aborted) stop();
    else waiting.script.write(script);

    const [code, found] = (await waiting.answer)?.split(" ") ?? [];
    stopWatching?.();
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    waiting.script.destroy();
    for (const { writer } of waiting.output) fs.closeSync(writer);
    const isDrained = await Promise.race([Promise.all(closed), sleep(DRAIN_MS, false, { ref: false })]);
    for (const { reader } of waiting.output) reader.destroy();
    await cut?.killed;
    if (!isDrained) await this.shell.release();
    if (cut) return cut.ending;
    return code ? { kind: "exit", code: Number(code), endedLeftovers: !!found } : { kind: "signal", signal: "SIGKILL" };
  }

  /** Sends the waiting confinement away. */
  async clear(): Promise<void> {
    await this.run("exit\n", { onData() {} });
  }

  async dispose(): Promise<void> {
    await this.clear();
    await this.shell.release();
  }

  /** The confinement may not have started yet, and the launcher may have been stopped. */
  private async killUntil(ended: Promise<unknown>): Promise<void> {
    const { pid } = this.shell;
    do await this.mounts.runShell(`${endAllOf(pid)}; kill -CONT ${pid}`);
    while (await Promise.race([ended.then(() => false), sleep(KILL_AGAIN_MS, true)]));
  }
}
