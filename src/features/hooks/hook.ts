import path from "node:path";
import { explain } from "../../support/errors";
import { parseJson } from "../../support/json";
import { stringifyExact } from "../../support/long-numbers";
import { t } from "../../support/l10n";
import type { PlaceInFile } from "../../support/place";
import { condense, revealInvisible } from "../../support/terminal-text";
import { oneLine, safeSlice } from "../../support/text";
import { isObject } from "../../support/user-files";
import { runChild, type Ending } from "../../workspace/processes/child";
import { filterOutput } from "../../workspace/processes/output";
import { cmdArguments } from "../../workspace/processes/shells";
import type { Mask } from "../../workspace/secrets/mask";
import type { Matcher } from "./matcher";

export const HOOK_EVENTS = ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop", "Notification"] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** A question waits, or a long turn has ended. They are Claude Code's names, which people's matchers hold. */
export const NOTIFICATION_TYPES = ["permission_prompt", "idle_prompt"] as const;
export type NotificationType = (typeof NOTIFICATION_TYPES)[number];

export const BLOCKING_TIMEOUT_MS = 5000;
export const OTHER_TIMEOUT_MS = 30_000;

export interface Hook {
  event: HookEvent;
  command: string;
  /** As written. */
  match?: string;
  /** Missing where it matches every tool. */
  matcher?: Matcher;
  description?: string;
  timeoutMs: number;
  cwd?: string;
  place: PlaceInFile;
}

/** What a hook reads on stdin, beside `cwd`. */
export type HookPayload =
  | { event: "PreToolUse"; toolName: string; toolArgs: Record<string, unknown> }
  | { event: "PostToolUse"; toolName: string; toolArgs: Record<string, unknown>; toolResult: string }
  | { event: "UserPromptSubmit"; prompt: string }
  | { event: "Stop"; lastAssistantText: string; turn: number }
  | { event: "Notification"; notificationType: NotificationType; title: string; message: string };

export function canBlock(event: HookEvent): boolean {
  return event === "PreToolUse" || event === "UserPromptSubmit";
}

/** Claude Code's hooks find their scripts by it. */
const PROJECT_VARIABLE = "CLAUDE_PROJECT_DIR";
/** The source of a pattern for it, in the spelling of any shell. */
export const PROJECT_REFERENCE = String.raw`(?:\$\{${PROJECT_VARIABLE}\}|\$${PROJECT_VARIABLE}\b|%${PROJECT_VARIABLE}%)`;

const MAX_HOOK_MESSAGE = 8000;
const BLOCK = 2;
/** From here up, the shell did not find the program, could not start it, or saw it killed. */
const CANNOT_RUN = 126;
/** A shell goes on without a missing program, such as jq, so the guard may even exit 0. */
const NOT_FOUND =
  /: (line )?\d+: (\S+: (command )?not found$|cannot open )|: can't open file '|is not recognized as an|不是内部或外部命令/m;
/** An interpreter that has crashed exits with 1, as a guard may by design. */
const CRASH = /^(Node\.js v\d|Traceback \(most|\w*SyntaxError)/m;

export interface HookContext {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
  /** What a hook leaves running, such as a notification, lasts until this ends. */
  lifetime: AbortSignal;
  /** Asked for only when there is something to say. */
  mask(): Promise<Mask>;
}

export type HookOutcome =
  | { kind: "pass" }
  /** `said` is the hook's own stderr; `message` also names the hook and the cause. A `broken` guard gave no verdict. */
  | { kind: "block" | "warn" | "broken"; said: string; message: string };

function systemShell(command: string, env: Record<string, string>): { file: string; args: string[] } {
  if (process.platform !== "win32") return { file: "/bin/sh", args: ["-c", command] };
  return { file: env.ComSpec ?? "cmd.exe", args: cmdArguments(forCmd(command)) };
}

/** cmd.exe would stop after the first line, and knows no `$NAME`. A shell that it starts does. */
function forCmd(command: string): string {
  const lines = command.split("\n").map((line) => line.trim());
  const line = lines.filter((each) => each && !/^(#|::|rem\b)/i.test(each)).join(" && ");
  if (/\b(ba|z)?sh(\.exe)?"?\s+-\w*c\b/i.test(line)) return line;
  return line.replace(new RegExp(PROJECT_REFERENCE, "g"), `%${PROJECT_VARIABLE}%`);
}

function hookName(hook: Hook): string {
  return revealInvisible(oneLine(hook.description || hook.command, 80));
}

function cause(hook: Hook, ending: Ending): string {
  const name = hookName(hook);
  if (ending.kind === "timeout")
    return t("The {0} hook “{1}” timed out after {2} ms.", hook.event, name, hook.timeoutMs);
  if (ending.kind === "exit") return t("The {0} hook “{1}” exited with code {2}.", hook.event, name, ending.code);
  return t("The {0} hook “{1}” was ended before it finished.", hook.event, name);
}

/** A guard written for another agent may say no in JSON, and exit 0. One that wants a question has not said yes. */
function objectionIn(stdout: string): string | undefined {
  const printed = parseJson(stdout);
  if (!isObject(printed)) return undefined;
  const answer = { ...printed, ...(isObject(printed.hookSpecificOutput) && printed.hookSpecificOutput) };
  const verdicts = [answer.decision, answer.permissionDecision, answer.permission];
  const objects = verdicts.some((verdict) => typeof verdict === "string" && /^(block|deny|ask)$/i.test(verdict));
  if (!objects && answer.continue !== false) return undefined;
  const reasons = [answer.permissionDecisionReason, answer.reason, answer.stopReason];
  return reasons.find((reason) => typeof reason === "string") ?? "";
}

/** Rejects only when `signal` ends. */
export async function runHook(hook: Hook, payload: HookPayload, context: HookContext): Promise<HookOutcome> {
  const { cwd, env, signal } = context;
  const { event, ...fields } = payload;
  const output = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
  let ending: Ending;
  try {
    ending = await runChild({
      ...systemShell(hook.command, env),
      cwd: path.resolve(cwd, hook.cwd ?? ""),
      env: { ...env, [PROJECT_VARIABLE]: cwd },
      input: `${stringifyExact({ event, cwd, ...fields })}\n`,
      timeoutMs: hook.timeoutMs,
      signal,
      leftoversUntil: context.lifetime,
      onData(bytes, stream) {
        // Far more than is shown, so that the cut cannot fall inside a secret before it is masked.
        if (output[stream].length < 8 * MAX_HOOK_MESSAGE) output[stream] = Buffer.concat([output[stream], bytes]);
      },
    });
  } catch (error) {
    return {
      kind: canBlock(event) ? "broken" : "warn",
      said: "",
      message: t("The {0} hook “{1}” could not start: {2}", event, hookName(hook), explain(error)),
    };
  }
  signal.throwIfAborted();
  const shown = async (bytes: Buffer): Promise<string> =>
    safeSlice(condense(filterOutput(bytes, await context.mask())), 0, MAX_HOOK_MESSAGE);
  const lacksProgram = canBlock(event) && NOT_FOUND.test(String(output.stderr));
  if (ending.kind === "exit" && ending.code === 0 && !lacksProgram) {
    const objection = objectionIn(output.stdout.toString());
    if (objection === undefined) return { kind: "pass" };
    const said = await shown(Buffer.from(objection));
    const message = `${t("The {0} hook “{1}” objected.", event, hookName(hook))}\n${said}`.trim();
    return { kind: canBlock(event) ? "block" : "warn", said, message };
  }
  const said = await shown(output.stderr.length > 0 ? output.stderr : output.stdout);
  const message = `${cause(hook, ending)}\n${said}`.trim();
  const code = ending.kind === "exit" ? ending.code : CANNOT_RUN;
  const gaveVerdict = code < CANNOT_RUN && !lacksProgram && (code === BLOCK || !CRASH.test(String(output.stderr)));
  const kind = !gaveVerdict ? "broken" : code === BLOCK ? "block" : "warn";
  return { kind: canBlock(event) ? kind : "warn", said: gaveVerdict ? said : "", message };
}
