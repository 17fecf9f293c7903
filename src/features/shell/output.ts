import { condense, unfoldRedraws } from "../../support/terminal-text";
import { safeSlice } from "../../support/text";
import type { ToolContext, ToolOutput } from "../../tools/tool";
import { MAX_OUTPUT_BYTES, type ChildOptions, type Ending } from "../../workspace/processes/child";
import { OutputFilter } from "../../workspace/processes/output";
import { shellProgram, type Shell } from "../../workspace/processes/shells";
import type { Mask } from "../../workspace/secrets/mask";
import type { Controls } from "./command";
import { foldPassingTests } from "./passing-tests";

/** A command that may run, with all that it needs. */
export interface Launch {
  shell: Shell;
  command: string;
  cwd: string;
  env: Record<string, string>;
  mask: Mask;
}

/** `spawn` runs the shell, confined or not. */
export async function runInShell<Result>(
  { shell, command, cwd, env, mask }: Launch,
  { signal, timeoutMs, onStart, onText }: Controls,
  spawn: (program: ChildOptions) => Promise<Result>,
): Promise<Result> {
  const filters = { stdout: new OutputFilter(mask), stderr: new OutputFilter(mask) };
  const emit = (text: string): void => void (text && onText(text));
  const result = await spawn({
    ...shellProgram(shell, command, env),
    cwd,
    signal,
    timeoutMs,
    onStart,
    onData: (bytes, stream) => emit(filters[stream].write(bytes)),
  });
  emit(filters.stdout.end() + filters.stderr.end());
  return result;
}

const REPORT_EVERY_MS = 50;
const LONGEST_REPORT = 32_000;

export function describeEnding(ending: Ending): string {
  switch (ending.kind) {
    case "exit":
      return `exit ${ending.code}${ending.endedLeftovers ? "; what it left running was ended, see run_background" : ""}`;
    case "signal":
      return `ended by ${ending.signal}`;
    case "timeout":
      return "timed out and was ended; raise timeoutSec, or use run_background for a server";
    case "stopped":
      return "stopped";
    case "flood":
      return `ended after ${MAX_OUTPUT_BYTES / 2 ** 20} MB of output`;
  }
}

export function hasFailed(ending: Ending | undefined): boolean {
  return ending !== undefined && !(ending.kind === "exit" && ending.code === 0);
}

/** The model gets the output condensed, and the user gets every line. */
export function commandOutput(
  output: string,
  status: readonly string[],
  failed: boolean,
  isTestRun = false,
): ToolOutput {
  const condensed = isTestRun ? foldPassingTests(condense(output)) : condense(output);
  const closed = (text: string): string => [text || [], status.map((line) => `[${line}]`)].flat().join("\n");
  // Repeated lines and a progress bar's old states are not worth asking for.
  const kept = new Set(condensed.split("\n"));
  const folded = output
    .trimEnd()
    .split("\n")
    .some((line) => !kept.has(line) && !line.includes("\r"));
  return { text: closed(condensed), display: closed(unfoldRedraws(output).trimEnd()), folded, failed, keepEnd: true };
}

/** Streams output to the panel in batches. Of a flood, each batch has only the end. */
export class LiveOutput {
  private waiting = "";
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly context: ToolContext) {}

  readonly add = (text: string): void => {
    this.waiting += text;
    if (this.waiting.length > 2 * LONGEST_REPORT) this.waiting = safeSlice(this.waiting, -LONGEST_REPORT);
    this.timer ??= setTimeout(() => this.flush(), REPORT_EVERY_MS);
  };

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.waiting) this.context.report({ kind: "output", text: unfoldRedraws(this.waiting) });
    this.waiting = "";
  }
}
