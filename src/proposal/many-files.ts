// What keeps the drafting of thousands of files quick and small.
import { hashOf, held } from "../support/bytes";
import type { FileState, PathChange } from "../workspace/path-state";
import type { Content } from "./content";
import type { PendingEdit } from "./overlay";

/** Gives the new files that have the bytes of another. */
export function arrivalsIn(changes: readonly PathChange[]): (file: FileState) => PathChange[] {
  const sizes = new Set(changes.map(({ before, after }) => !after && before?.kind === "file" && before.bytes.length));
  const byHash = new Map<string, PathChange[]>();
  for (const change of changes) {
    const { before, after } = change;
    const hash = !before && after?.kind === "file" && sizes.has(after.bytes.length) && hashOf(after.bytes);
    if (hash && !byHash.get(hash)?.push(change)) byHash.set(hash, [change]);
  }
  return ({ bytes }) => byHash.get(hashOf(bytes)) ?? [];
}

/** A command's changes hold their bytes anyway, so a text that is one of these is decoded when it is asked for. */
export function withTextsFrom(entry: PendingEdit, before: Content | undefined, after?: Content): PendingEdit {
  for (const [side, content] of [
    ["base", before],
    ["text", after],
  ] as const) {
    const bytes =
      content?.encoding === "utf8" && !content.uneditable && content.text === entry[side] && held(content.bytes);
    if (bytes) Object.defineProperty(entry, side, { get: bytes.toString.bind(bytes, "utf8") });
  }
  return entry;
}
