import { factKey } from "../log/chat-log";
import type { TurnOutcome } from "../log/records";
import type { AppliedFile } from "../proposal/deciding";
import type { Attachment } from "../protocol/message";
import type { Part } from "../protocol/part";
import type { ToolArgs } from "../tools/tool";
import type { PrivateTree } from "../file-tools/tree-view";
import type { CheckingPart } from "./checking";

/** Set once text from the web or from a server has entered the chat other than as a tool's result. */
export const EXTERNAL = factKey<true>("external");

/** One heading of /doctor: what was loaded or found, and from where. Plain text. */
export interface CheckUp {
  title: string;
  lines: string[];
}

/** A feature's part, which can also guard the turn. */
export interface ChatPart extends Part, CheckingPart {
  /** Like `beforeSend`, but only for a message that enters the history: a side question does not. */
  beforeMessage?(signal: AbortSignal): void | Promise<void>;
  /** An attachment as its source has it now. Throwing hands its message back. */
  readAgain?(attachment: Attachment): Promise<Attachment>;
  /** What it tells the model goes with the step's request. */
  beforeStep?(): Promise<void>;
  /** Runs before each billed request. `false` pauses the turn. */
  beforeRequest?(signal: AbortSignal): Promise<boolean>;
  /** A string refuses the call and is its result. */
  beforeTool?(name: string, args: ToolArgs, signal: AbortSignal): Promise<string | undefined>;
  afterApply?(files: readonly AppliedFile[]): void | Promise<void>;
  /** Runs while the turn still holds the chat. */
  afterTurn?(outcome: TurnOutcome): void | Promise<void>;
  /** Where the chat's commands work, in step with the proposal. */
  privateTree?(): Promise<PrivateTree | undefined>;
  /** It will take up the unfinished turn itself, so the user is not offered that. */
  resumesTurn?(): boolean;
  /** Another process is running the chat's task, and this one only looks on. */
  runsElsewhere?(): boolean;
  /** The chat's task has come to an end. Says whether its result is to be delivered, as of several attempts only one is. */
  endAttempt?(finished: boolean): Promise<boolean>;
  /** What must survive a summary of the history, such as the plan or the pending edits. */
  recap?(): string | undefined;
  /** For /doctor. It reports every fault that holds now, also those that the chat has shown before. */
  checkUp?(report: (problem: string) => void, signal: AbortSignal): CheckUp | Promise<CheckUp>;
}

/** The first part's reason to refuse a call, if one has any. */
export async function refusalOf(
  parts: readonly ChatPart[],
  name: string,
  args: ToolArgs,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const part of parts) {
    const refusal = await part.beforeTool?.(name, args, signal);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}
