import type { ReviewHunk } from "../../protocol/review";
import { t } from "../../support/l10n";
import { diffLines, sharedEnds } from "../../support/line-diff";
import { toLf, wholeLines } from "../../support/lines";
import { safeSlice } from "../../support/text";

/** Nobody scrolls further, and VS Code stops drawing a line at 10,000. */
const FARTHEST_SEEN_COLUMN = 1000;
const EXCERPT = { lead: 20, length: 80 };

/** The hunk that holds `line` of the proposed side, or else the next one, or else the last. */
export function hunkAt(hunks: readonly ReviewHunk[], line: number): ReviewHunk | undefined {
  return hunks.find((hunk) => line < hunk.line + Math.max(hunk.added, 1)) ?? hunks.at(-1);
}

/** Where `line` of the current side is on the proposed side. A changed line maps to the start of its hunk. */
export function proposedLine(hunks: readonly ReviewHunk[], line: number): number {
  let shift = 0;
  for (const hunk of hunks) {
    const start = hunk.line - shift;
    if (line < start) break;
    if (line < start + hunk.removed) return hunk.line;
    shift += hunk.added - hunk.removed;
  }
  return line + shift;
}

/** The changes that begin too far along a line to be seen, in words, with their lines on the new side. */
export function hiddenChanges(before: string, after: string): { line: number; text: string }[] {
  const [oldLines, newLines] = [wholeLines(toLf(before)), wholeLines(toLf(after))];
  return diffLines(oldLines, newLines).flatMap((change) => {
    const removed = oldLines.slice(change.start, change.end);
    return newLines.slice(change.newStart, change.newEnd).flatMap((added, index) => {
      const old = removed[index] ?? "";
      const { head } = sharedEnds(old, added);
      if (head < FARTHEST_SEEN_COLUMN) return [];
      const [from, to] = [old, added].map((line) => {
        const end = head + EXCERPT.length;
        return `…${safeSlice(line, head - EXCERPT.lead, end).trimEnd()}${line.trimEnd().length > end ? "…" : ""}`;
      });
      return { line: change.newStart + index, text: t("Column {0}: {1} becomes {2}", head + 1, from ?? "", to ?? "") };
    });
  });
}
