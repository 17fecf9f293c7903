// What keeps work on thousands of files quick and small.
import { hashOf } from "../support/bytes";
import { pace } from "../support/pace";
import { withGetter, type Spool } from "../support/spool";
import type { FileState, PathChange, PathState } from "../workspace/path-state";
import type { Content } from "./content";
import type { PendingEdit } from "./overlay";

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

/** What gives its text again, where the spool has taken that. */
function textReader(spool: Spool, { bytes, text, encoding, uneditable }: Content): (() => string) | undefined {
  const isItsBytes = encoding === "utf8" && !uneditable;
  const read = spool.readerOf(isItsBytes ? bytes : Buffer.from(text, "utf16le"));
  return read && textOf(read, isItsBytes ? "utf8" : "utf16le");
}

const textOf = (read: () => Buffer, encoding: BufferEncoding) => (): string => read().toString(encoding);

/** The same entry, without those of its texts in memory that these contents have. */
export function withTextsFrom(spool: Spool, entry: PendingEdit, before?: Content, after?: Content): PendingEdit {
  const base = before?.text === entry.base && textReader(spool, before);
  const text = after?.text === entry.text && textReader(spool, after);
  const based = spool.aside(base ? withGetter(entry, "base", base) : entry);
  return text ? withGetter(based, "text", text) : based;
}

/** The same content, with none of it in memory. */
export function contentAside<Side extends Content | undefined>(spool: Spool, content: Side): Side {
  if (!content) return content;
  const whole = "disk" in content ? { ...content, disk: spool.aside(content.disk as PathState) } : content;
  const text = textReader(spool, content);
  return spool.aside(text ? withGetter(whole, "text", text) : whole);
}
