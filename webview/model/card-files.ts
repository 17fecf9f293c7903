import type { FileChange } from "../../src/protocol/items";

/** A file as a card lists it: once, whatever became of its parts. */
export interface CardFile extends FileChange {
  /** What became of its other parts. */
  partly: FileChange["status"][];
}

export function stands({ status }: FileChange): boolean {
  return status === "pending" || status === "applied";
}

/** A file's rows come with what still stands first. */
export function cardFiles(rows: readonly FileChange[]): CardFile[] {
  const files = new Map<string, CardFile>();
  for (const row of rows) {
    const known = files.get(row.file);
    if (!known) files.set(row.file, { ...row, partly: [] });
    else {
      if (row.status !== known.status) known.partly.push(row.status);
      if (stands(row)) Object.assign(known, { added: known.added + row.added, removed: known.removed + row.removed });
    }
  }
  return [...files.values()];
}
