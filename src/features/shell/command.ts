// A command's stages: a request, that request once it has been read, ready to run, and the report on it.
import * as z from "zod/mini";
import { oneLine } from "../../support/text";
import type { Ending } from "../../workspace/processes/child";
import type { Shell } from "../../workspace/processes/shells";
import type { Assessment } from "./policy/judge";

export const commandArgs = {
  command: z.string(),
  cwd: z.optional(z.string()),
  needs: z.optional(z.enum(["network", "direct"])),
  reach: z.optional(z.string()),
  reason: z.optional(z.string()),
};

/** `needs` asks for a way out of the sandbox, `reach` for one service, and `reason` tells the user why. */
export type CommandRequest = z.output<z.ZodMiniObject<typeof commandArgs>> & { background?: boolean };

export interface AssessedCommand extends CommandRequest {
  shell: Shell;
  /** Absolute. */
  folder: string;
  assessment: Assessment;
}

export interface ReadyCommand {
  isTestRun: boolean;
  run(controls: Controls): Promise<CommandReport>;
}

export interface Controls {
  signal: AbortSignal;
  timeoutMs?: number;
  onStart?: (pid: number) => void;
  /** Gets stdout and stderr as plain, masked text. */
  onText(text: string): void;
}

export interface CommandReport {
  ending: Ending;
  /** What the model must know beside the output, such as the files that changed; one line each. */
  remarks: string[];
  changedFiles: boolean;
  /** The line that shows it to have met the wall. */
  obstacle?: string;
  /** What may have led it to the user's own code. */
  doubt?: string;
}

export function commandSubject({ command, cwd }: CommandRequest): string {
  return cwd && cwd !== "." ? `(${oneLine(cwd, 200)}) ${command}` : command;
}
