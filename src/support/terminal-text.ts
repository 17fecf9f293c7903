import { shareDiff } from "./diff-shares";
import { innermost } from "./errors";
import { oneLine } from "./text";

/* oxlint-disable no-control-regex -- terminal control codes are this file's subject */
const ESCAPE_CODE = /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\]P_^][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[ -/]{0,4}[0-~])/g;
const UNFINISHED = /(?:\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[\]P_^][^\x07\x1b\n]{0,2048}\x1b?|[ -/]{0,4})|\r)$/;
const LONGEST_CODE = 2060;
const BACK_TO_LINE_START = /\x1b\[[01]?G/g;
const CONTROL = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const INVISIBLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;
const SHORTEST_FOLDED_RUN = 40;
/** A little under the cap on a tool's result, which would cut whole files out of the middle. */
const DIFF_ROOM = 31_000;

/** Text without escape and control codes. A carriage return stays where it redraws a line. */
export function stripControls(text: string): string {
  return text.replace(BACK_TO_LINE_START, "\r").replace(ESCAPE_CODE, "").replace(CONTROL, "").replaceAll("\r\n", "\n");
}

/** Where a chunk's last code begins, if the next chunk has yet to finish it. */
export function unfinishedCodeAt(text: string): number {
  return text.length - (UNFINISHED.exec(text.slice(-LONGEST_CODE))?.[0].length ?? 0);
}

/** Spells out the characters that could hide a part of a command from the person who approves it. */
export function revealInvisible(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/** For the user: every state of a progress bar, each on its own line. */
export function unfoldRedraws(text: string): string {
  return text.replaceAll("\r", "\n");
}

/** For the model: the last state of each progress bar, a count for a run of equal lines, and a share for each file of a diff. */
export function condense(text: string): string {
  const kept: string[] = [];
  let previous: string | undefined;
  let repeats = 0;
  const endRun = (): void => {
    if (previous === undefined) return;
    if (repeats > 1 && repeats * (previous.length + 1) > SHORTEST_FOLDED_RUN)
      kept.push(`[repeated ${repeats} more times]`);
    else for (; repeats > 0; repeats--) kept.push(previous);
    repeats = 0;
  };
  for (const drawn of shareDiff(text, DIFF_ROOM).split("\n")) {
    const line = drawn.includes("\r") ? (drawn.split("\r").findLast((state) => state.trim()) ?? "") : drawn;
    if (line === previous) {
      repeats++;
      continue;
    }
    endRun();
    kept.push((previous = line));
  }
  endRun();
  return kept.join("\n").trimEnd();
}

/** Text from a server or a page, without escape codes or the marks that reverse what a reader sees. */
export function withoutControls(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, "");
}

/** The same on one line, for a value that should be a string and may be anything. */
export function plainLine(value: unknown, length: number): string {
  return typeof value === "string" ? withoutControls(oneLine(value, length)) : "";
}

/** The reason for a network failure, as one line. */
export function rootCause(error: unknown): string {
  const root = innermost(error);
  return plainLine(root instanceof Error ? root.message : String(root), 300);
}
