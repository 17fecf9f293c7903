import { spawn, type ChildProcess } from "node:child_process";
import fs from "node:fs";
import type { Socket } from "node:net";
import { pipeline, Readable } from "node:stream";
import { errorCode, explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { outputPipes } from "./pipes";
import { hasSurvivors, killTree, killTreeWithHost, OWN_GROUP } from "./process-tree";

export const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
/** How long after its exit a program's pipes may stay open, held by something that it left running. */
const DRAIN_MS = 250;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface ChildOptions {
  file: string;
  args: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** Without it, stdin is empty. */
  input?: string | Buffer | AsyncIterable<Buffer>;
  timeoutMs?: number;
  maxBytes?: number;
  signal?: AbortSignal;
  /** It ends soon by itself, or with this process, so nothing has to end it should that die. */
  brief?: boolean;
  /** What it leaves running lasts until this ends, rather than ending with it. */
  leftoversUntil?: AbortSignal;
  /** It can open /dev/stdout and /dev/stderr, which costs one more process. */
  realPipes?: boolean;
  onStart?: (pid: number) => void;
  onData(bytes: Buffer, stream: "stdout" | "stderr"): void;
}

export type Ending =
  | { kind: "exit"; code: number; endedLeftovers: boolean }
  | { kind: "signal"; signal: string }
  | { kind: "timeout" }
  | { kind: "stopped" }
  | { kind: "flood" };

/** Runs a program, and resolves once its whole process tree has ended. Rejects only when it cannot start. */
export async function runChild(options: ChildOptions): Promise<Ending> {
  const { file, args, cwd, env, input, signal } = options;
  const pipes = options.realPipes ? await outputPipes() : undefined;
  let ending: Promise<Ending>;
  try {
    if (signal?.aborted) return { kind: "stopped" };
    const child = spawn(file, args, {
      ...OWN_GROUP,
      cwd,
      env,
      stdio: [input === undefined ? "ignore" : "pipe", pipes?.stdout.writer ?? "pipe", pipes?.stderr.writer ?? "pipe"],
      windowsVerbatimArguments: /(^|\\)cmd(\.exe)?$/i.test(file),
    });
    ending = followChild(child, options, pipes && { stdout: pipes.stdout.reader, stderr: pipes.stderr.reader });
  } finally {
    // A reader closes by itself, once it has no writer left.
    for (const { writer } of Object.values(pipes ?? {})) fs.closeSync(writer);
  }
  return ending;
}

/** The same for a child that has just been started, in a process group of its own. */
export async function followChild(
  child: ChildProcess,
  options: Omit<ChildOptions, "args" | "env">,
  output: Record<"stdout" | "stderr", Readable | null> = child,
): Promise<Ending> {
  const { input, timeoutMs, signal, maxBytes = MAX_OUTPUT_BYTES } = options;
  const { pid } = child;
  if (pid === undefined) throw startFailure(await new Promise((resolve) => child.once("error", resolve)), options);
  options.onStart?.(pid);
  const release = options.brief ? undefined : killTreeWithHost(pid);

  let cut: { ending: Ending; killed: Promise<void> } | undefined;
  const end = (ending: Ending): void => void (cut ??= { ending, killed: killTree(pid) });
  const stop = (): void => end({ kind: "stopped" });
  const timer = timeoutMs && setTimeout(end, Math.min(timeoutMs, LONGEST_TIMER_MS), { kind: "timeout" });
  signal?.addEventListener("abort", stop);

  let size = 0;
  let listening = true;
  for (const stream of ["stdout", "stderr"] as const) {
    output[stream]?.on("data", (bytes: Buffer) => {
      if (!listening) return;
      if (size <= maxBytes) options.onData(bytes, stream);
      size += bytes.length;
      if (size > maxBytes) end({ kind: "flood" });
    });
  }
  // A program need not read its input.
  if (child.stdin) pipeline(Readable.from(input ?? []), child.stdin, () => {});

  const streams = [output.stdout, output.stderr].flatMap((stream) => stream ?? []);
  const closed = Promise.all(streams.map((stream) => new Promise((resolve) => stream.once("close", resolve))));
  await new Promise((resolve) => child.once("exit", resolve));
  clearTimeout(timer);
  signal?.removeEventListener("abort", stop);
  await drained(closed);
  listening = false;
  await cut?.killed;

  const finish = async (): Promise<void> => {
    if (hasSurvivors(pid)) await killTree(pid);
    for (const stream of streams) stream.destroy();
    release?.();
  };
  const leftovers = !cut && hasSurvivors(pid);
  const until = leftovers && options.leftoversUntil?.aborted === false ? options.leftoversUntil : undefined;
  if (until) {
    for (const stream of streams) (stream as Socket).unref();
    finishLater(pid, until, finish);
  } else await finish();

  if (cut) return cut.ending;
  if (child.exitCode === null) return { kind: "signal", signal: String(child.signalCode) };
  return { kind: "exit", code: child.exitCode, endedLeftovers: leftovers && !until };
}

function drained(closed: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    // One more turn of the event loop reads what arrived while this process was too busy to look.
    const timer = setTimeout(() => setImmediate(resolve), DRAIN_MS);
    void closed.then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

/** Watches the group, so that its id is let go before the system can give it to another process. */
function finishLater(pid: number, until: AbortSignal, finish: () => Promise<void>): void {
  const done = (): void => {
    clearInterval(watch);
    until.removeEventListener("abort", done);
    void finish();
  };
  const watch = setInterval(() => hasSurvivors(pid) || done(), 1000).unref();
  until.addEventListener("abort", done);
}

function startFailure(error: unknown, { file, cwd }: Pick<ChildOptions, "file" | "cwd">): Error {
  if (!fs.existsSync(cwd)) return new Error(t("The folder {0} does not exist.", cwd));
  if (errorCode(error) === "ENOENT") return new Error(t("{0} was not found. Install it, or add it to PATH.", file));
  return new Error(t("{0} could not be started: {1}", file, explain(error)));
}
