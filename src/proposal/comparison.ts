import { createHash } from "node:crypto";
import { diffInSteps, sharedEnds, type LineChange } from "../support/line-diff";
import { toLf, wholeLines } from "../support/lines";
import { paced } from "../support/pace";
import { atOnce, type Steps } from "../support/steps";
import { safeSlice } from "../support/text";
import type { ReviewHunk } from "./file-change";

export interface Hunk extends LineChange {
  id: string;
}

export interface Counts {
  added: number;
  removed: number;
}

const CONTEXT_LINES = 3;

function countsOf(changes: readonly LineChange[]): Counts {
  return {
    added: changes.reduce((sum, change) => sum + change.newEnd - change.newStart, 0),
    removed: changes.reduce((sum, change) => sum + change.end - change.start, 0),
  };
}

const LONG_LINE = 1000;
const CONTEXT_CHARACTERS = 80;

/** Each line is held against the one at its place in `others`. Without `others`, the lines are only context. */
function shortened(lines: string[], others?: string[]): string[] {
  return lines.map((line, index) => {
    if (line.length <= LONG_LINE) return line;
    if (!others) return `${safeSlice(line, 0, CONTEXT_CHARACTERS)}[…]`;
    const { head, tail } = sharedEnds(line, others[index] ?? "");
    const [from, to] = [Math.max(0, head - CONTEXT_CHARACTERS), line.length - Math.max(0, tail - CONTEXT_CHARACTERS)];
    return `${from > 0 ? "[…]" : ""}${safeSlice(line, from, to)}${to < line.length ? "[…]" : ""}`;
  });
}

type Found = [before: string[], after: string[], changes: LineChange[]];

const CHARACTERS_A_STEP = 2 ** 18;

function* linesOf(text: string): Steps<string[]> {
  const lines: string[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = text.indexOf("\n", start + CHARACTERS_A_STEP) + 1 || text.length;
    for (const line of wholeLines(text.slice(start, end))) lines.push(line);
    yield;
  }
  return lines;
}

function* compare(before: string, after: string): Steps<Found> {
  const [old, now] = [yield* linesOf(before), yield* linesOf(after)];
  return [old, now, yield* diffInSteps(old, now)];
}

/** Two texts, and the hunks by which they differ. */
export class Comparison {
  private readonly before: string[];
  private readonly after: string[];
  readonly changes: LineChange[];

  constructor(before: string, after: string, found: Found = atOnce(compare(before, after))) {
    [this.before, this.after, this.changes] = found;
  }

  /** The same, with pauses where the texts are long. */
  static async of(before: string, after: string): Promise<Comparison> {
    return new Comparison(before, after, await paced(compare(before, after)));
  }

  counts(changes: readonly LineChange[] = this.changes): Counts {
    return countsOf(changes);
  }

  removedLines({ start, end }: LineChange): string[] {
    return this.before.slice(start, end);
  }

  addedLines({ newStart, newEnd }: LineChange): string[] {
    return this.after.slice(newStart, newEnd);
  }

  /** An id follows the hunk's content, so it outlives decisions on other hunks. Twins are told apart by place. */
  hunks(): Hunk[] {
    const hunks = this.changes.map((change) => {
      const content = JSON.stringify([this.removedLines(change), this.addedLines(change)]);
      return { ...change, id: createHash("sha1").update(content).digest("hex").slice(0, 12) };
    });
    const seen = new Map<string, number>();
    for (const { id } of hunks) seen.set(id, (seen.get(id) ?? 0) + 1);
    return hunks.map((hunk) =>
      seen.get(hunk.id) === 1 ? hunk : { ...hunk, id: `${hunk.id}-${hunk.start}-${hunk.newStart}` },
    );
  }

  /** The old text with only these changes, which are in order. */
  withOnly(changes: readonly LineChange[]): string {
    const parts = changes.map((change, index) => {
      return [...this.before.slice(changes[index - 1]?.end ?? 0, change.start), ...this.addedLines(change)].join("");
    });
    return parts.join("") + this.before.slice(changes.at(-1)?.end ?? 0).join("");
  }

  /** The new text without this one change. */
  without(change: LineChange): string {
    return [
      ...this.after.slice(0, change.newStart),
      ...this.removedLines(change),
      ...this.after.slice(change.newEnd),
    ].join("");
  }

  /** The body of a unified diff. Of a very long line, it leaves out what did not change. */
  unified(context = CONTEXT_LINES, changes: readonly LineChange[] = this.changes): string {
    const marked = (mark: string, lines: string[]): string =>
      lines.map((line) => `${mark}${toLf(line).replace(/\n$/, "")}\n`).join("");
    let text = "";
    let shown = -1;
    for (const [index, change] of changes.entries()) {
      const from = Math.max(change.start - context, shown, 0);
      const lead = change.start - from;
      if (from > shown) text += `@@ -${from + 1} +${change.newStart - lead + 1} @@\n`;
      shown = Math.min(change.end + context, changes[index + 1]?.start ?? Infinity);
      const [removed, added] = [this.removedLines(change), this.addedLines(change)];
      text += marked(" ", shortened(this.before.slice(from, change.start)));
      text += marked("-", shortened(removed, added)) + marked("+", shortened(added, removed));
      text += marked(" ", shortened(this.before.slice(change.end, shown)));
    }
    return text.slice(0, -1);
  }
}

export function reviewHunk({ id, start, end, newStart, newEnd }: Hunk): ReviewHunk {
  return { id, line: newStart, added: newEnd - newStart, removed: end - start };
}
