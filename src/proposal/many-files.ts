// What keeps work on thousands of files quick and small.
import { hashOf } from "../support/bytes";
import { fromUtf8 } from "../support/decode";
import { pace } from "../support/pace";
import type { Spool } from "../support/spool";
import type { FileState, PathChange, PathState } from "../workspace/path-state";
import type { Content } from "./content";
import type { PendingEdit } from "./overlay";

export const MAX_PENDING_FILES = 10_000;

export function tooManyFiles(): Error {
  return new Error(`At most ${MAX_PENDING_FILES} files can be pending. Wait for the user to apply.`);
}

/** Gives the new files that have the bytes of another. */
export async function arrivalsIn(changes: readonly PathChange[]): Promise<(file: FileState) => PathChange[]> {
  const sizes = new Set<number>();
  for (const { before, after } of changes)
    if (!after && before?.kind === "file") await pace().then(() => sizes.add(before.bytes.length));
  const byHash = new Map<string, PathChange[]>();
  for (const change of sizes.size > 0 ? changes : []) {
    await pace();
    const { before, after } = change;
    const hash = !before && after?.kind === "file" && sizes.has(after.bytes.length) && hashOf(after.bytes);
    if (hash && !byHash.get(hash)?.push(change)) byHash.set(hash, [change]);
  }
  return ({ bytes }) => (byHash.size > 0 && byHash.get(hashOf(bytes))) || [];
}

/** Has a field that holds this content's text read that from the spool, where the spool takes it. */
function textAside(spool: Spool, holder: object, field: string, { bytes, text, encoding, uneditable }: Content): void {
  const form = encoding === "utf8" && !uneditable ? "utf8" : "utf16le";
  const read = spool.readerOf(form === "utf8" ? bytes : Buffer.from(text, form));
  if (read)
    Object.defineProperty(holder, field, { get: () => (form === "utf8" ? fromUtf8(read()) : read().toString(form)) });
}

/** Takes those of an entry's texts out of memory that these contents have. */
export function withTextsFrom(spool: Spool, entry: PendingEdit, before?: Content, after?: Content): PendingEdit {
  if (before?.text === entry.base) textAside(spool, entry, "base", before);
  if (after?.text === entry.text) textAside(spool, entry, "text", after);
  return spool.aside(entry);
}

/** Takes all of a content out of memory. */
export function contentAside<Side extends Content | undefined>(spool: Spool, content: Side): Side {
  if (content) textAside(spool, content, "text", content);
  if (content && "disk" in content) spool.aside(content.disk as PathState);
  return spool.aside(content);
}
