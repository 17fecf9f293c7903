import * as z from "zod/mini";
import { defineTool, type Access, type Tool, type ToolContext, type ToolOutput } from "../../tools/tool";
import { OutputBuffer } from "../../workspace/processes/output";
import { commandArgs, commandSubject, type CommandRequest, type ReadyCommand } from "./command";
import { commandOutput, describeEnding, hasFailed, LiveOutput } from "./output";

export const MAX_KEPT_OUTPUT = 8_000_000;
export const MAX_TIMEOUT_SECONDS = 3600;

/** Decides whether the model's commands run, and where. */
export interface CommandGate {
  access(request: CommandRequest): Promise<Access>;
  /** Asks the user where that is needed, and throws their refusal. */
  prepare(request: CommandRequest, signal: AbortSignal): Promise<ReadyCommand>;
}

/** Runs commands in the foreground, and knows which have yet to end. */
export class Foreground {
  private readonly running = new Map<AbortController, Promise<unknown>>();

  async run(ready: ReadyCommand, seconds: number, context: ToolContext): Promise<ToolOutput> {
    const output = new OutputBuffer(MAX_KEPT_OUTPUT);
    const live = new LiveOutput(context);
    const stopper = new AbortController();
    const ended = ready.run({
      signal: AbortSignal.any([context.signal, stopper.signal]),
      timeoutMs: seconds * 1000,
      onText(text) {
        output.add(text);
        live.add(text);
      },
    });
    this.running.set(stopper, ended);
    const { ending, remarks } = await ended.finally(() => this.running.delete(stopper));
    live.flush();
    return commandOutput(output.text(), [describeEnding(ending), ...remarks], hasFailed(ending), ready.isTestRun);
  }

  async stopAll(): Promise<void> {
    for (const stopper of this.running.keys()) stopper.abort();
    await Promise.allSettled(this.running.values());
  }
}

export function runCommandTool(gate: CommandGate, foreground: Foreground, defaultSeconds: () => number): Tool {
  return defineTool({
    name: "run_command",
    description:
      "Run a shell command in the project's root, or in cwd. Each call is a new shell with no stdin, and all that it starts ends with it. Gives the output, the exit code and the files that it changed.",
    listing: "schema",
    args: z.object({ ...commandArgs, timeoutSec: z.optional(z.number()) }),
    access: (request) => gate.access(request),
    subject: commandSubject,
    async run({ timeoutSec = 0, ...request }, context) {
      const seconds = timeoutSec > 0 ? Math.min(timeoutSec, MAX_TIMEOUT_SECONDS) : defaultSeconds();
      return foreground.run(await gate.prepare(request, context.signal), seconds, context);
    },
  });
}
