// Starting a process stops this one for 10 ms, and bubblewrap takes as long again. So a launcher, which is a lasting
// shell, starts one confinement after another, each with a shell in it that waits to be told what to become.
import fs from "node:fs";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_OUTPUT_BYTES, type ChildOptions, type Ending } from "../../workspace/processes/child";
import { openPipe, type Pipe } from "../../workspace/processes/pipes";
import { quoted } from "../../workspace/processes/shells";
import type { Mounts } from "./mounts";
import { Holder } from "./namespaces";

/** How long the output may stay open after the end, held by a job that was handed it. */
const DRAIN_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const STREAMS = ["stdout", "stderr"] as const;

export type Watching = Pick<ChildOptions, "input" | "signal" | "timeoutMs" | "maxBytes" | "onData">;

export class Launcher {
  /** The words of the confinement that is waiting. */
  key: string | undefined;
  private waiting: { script: Socket; output: Pipe[]; status: Promise<string | undefined> } | undefined;

  private constructor(
    private readonly shell: Holder,
    /** Where its pipes lie, for this process and for the shell. */
    private readonly pipes: { here: string; there: string },
  ) {}

  /** `env` has the variables whose names no shell can export. bubblewrap serves here to end it with this process. */
  static async start(mounts: Mounts, network: boolean, env: Record<string, string>): Promise<Launcher> {
    const { bwrap, mkfifo } = mounts.programs;
    const shell = await Holder.start(
      [...mounts.enterWords(network), bwrap, "--die-with-parent", "--dev-bind", "/", "/"],
      "/",
      env,
    );
    const pipes = mounts.scratchName();
    await shell.run(mkfifo, ...["script", ...STREAMS].map((name) => pipes.there + name));
    return new Launcher(shell, pipes);
  }

  get isAlive(): boolean {
    return this.shell.isAlive;
  }

  /** bubblewrap reads `filter` at descriptor 3 and reports at 5. The input is at 4. */
  prepare(words: readonly string[], filter: string): void {
    const { here, there } = this.pipes;
    for (const name of ["input", "info"]) fs.writeFileSync(here + name, "");
    const script = new Socket({ fd: fs.openSync(`${here}script`, "r+"), readable: false })
      .on("error", () => {})
      .unref();
    const output = STREAMS.map((name) => openPipe(here + name));
    for (const { reader } of output) reader.unref();
    const files = {
      "<": `${there}script`,
      ">": `${there}stdout`,
      "2>": `${there}stderr`,
      "3<": filter,
      "4<": `${there}input`,
      "5>": `${there}info`,
    };
    const redirections = Object.entries(files).map(([how, file]) => ` ${how}${quoted([file], "bash")}`);
    const status = this.shell.ask(`${quoted(words, "bash")}${redirections.join("")}; echo $?`, false);
    this.waiting = { script, output, status };
    this.key = words.join("\0");
  }

  /** Gives the waiting shell its script, and resolves once all that it started has ended. */
  async run(
    script: string,
    { input, signal, timeoutMs, maxBytes = MAX_OUTPUT_BYTES, onData }: Watching,
  ): Promise<Ending> {
    const { waiting, shell } = this;
    if (!waiting) return { kind: "stopped" };
    [this.waiting, this.key] = [undefined, undefined];
    let cut: Ending | undefined;
    let hasEnded = false;
    const end = (ending: Ending): void => {
      if (!cut && !hasEnded) this.kill();
      cut ??= ending;
    };
    const stop = (): void => end({ kind: "stopped" });
    const timer = timeoutMs && setTimeout(end, Math.min(timeoutMs, LONGEST_TIMER_MS), { kind: "timeout" });
    signal?.addEventListener("abort", stop);
    let size = 0;
    const closed = waiting.output.map(({ reader }, index) => {
      reader.ref().on("data", (bytes: Buffer) => {
        if (size <= maxBytes) onData(bytes, STREAMS[index] ?? "stdout");
        if ((size += bytes.length) > maxBytes) end({ kind: "flood" });
      });
      return new Promise((resolve) => reader.once("close", resolve));
    });
    if (input !== undefined) fs.writeFileSync(`${this.pipes.here}input`, input);
    if (signal?.aborted) stop();
    else waiting.script.write(script);

    const status = await waiting.status;
    hasEnded = true;
    clearTimeout(timer);
    signal?.removeEventListener("abort", stop);
    waiting.script.destroy();
    for (const { writer } of waiting.output) fs.closeSync(writer);
    if ((await Promise.race([Promise.all(closed), sleep(DRAIN_MS, "open", { ref: false })])) === "open") shell.kill();
    for (const { reader } of waiting.output) reader.destroy();
    return (
      cut ??
      (status ? { kind: "exit", code: Number(status), endedLeftovers: false } : { kind: "signal", signal: "SIGKILL" })
    );
  }

  async dispose(): Promise<void> {
    await this.run("exit\n", { onData() {} });
    await this.shell.release();
  }

  /** When the confinement's first process ends, the kernel ends all the others, and only then does bubblewrap return. */
  private kill(): void {
    try {
      const { "child-pid": pid } = JSON.parse(fs.readFileSync(`${this.pipes.here}info`, "utf8")) as {
        "child-pid": number;
      };
      process.kill(pid, "SIGKILL");
    } catch {
      this.shell.kill();
    }
  }
}
