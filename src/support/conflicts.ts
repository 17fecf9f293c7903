// Where an edit clashes with its file, both versions stand between git's markers until the user has chosen.
import { diffLines } from "./line-diff";
import { spliceLines, splitLines } from "./lines";

const [START, MIDDLE, END] = ["<<<<<<< your file", "=======", ">>>>>>> proposed edit"];

/** The lines of its three markers, from 0. */
export interface Conflict {
  start: number;
  middle: number;
  end: number;
}

export type ConflictSide = "file" | "edit" | "both";

/** One text that holds both, with markers wherever they differ. */
export function withConflicts(file: string, edit: string): string {
  const [lines, proposed] = [splitLines(file), splitLines(edit).texts];
  const splices = diffLines(lines.texts, proposed).map(({ start, end, newStart, newEnd }) => {
    const texts = [START, ...lines.texts.slice(start, end), MIDDLE, ...proposed.slice(newStart, newEnd), END];
    return { start, end, texts };
  });
  return spliceLines(lines, splices);
}

/** The line, from 0, of the first marker that is left, or -1. */
export function firstMarker(text: string): number {
  return splitLines(text).texts.findIndex((line) => line === START || line === END);
}

export function conflictsIn(text: string): Conflict[] {
  const found: Conflict[] = [];
  let [start, middle] = [-1, -1];
  for (const [index, line] of splitLines(text).texts.entries()) {
    if (line === START) start = index;
    else if (line === MIDDLE && middle < start) middle = index;
    else if (line === END) {
      if (start >= 0 && middle > start) found.push({ start, middle, end: index });
      [start, middle] = [-1, -1];
    }
  }
  return found;
}

export function settleConflict(text: string, { start, middle, end }: Conflict, side: ConflictSide): string {
  const lines = splitLines(text);
  const texts = [
    ...(side === "edit" ? [] : lines.texts.slice(start + 1, middle)),
    ...(side === "file" ? [] : lines.texts.slice(middle + 1, end)),
  ];
  return spliceLines(lines, [{ start, end: end + 1, texts }]);
}
