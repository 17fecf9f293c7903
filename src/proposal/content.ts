import { isAscii } from "node:buffer";
import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { LargeBytes, MAX_HELD_BYTES, type Bytes } from "../support/bytes";
import { explain, isMissing } from "../support/errors";
import { t } from "../support/l10n";
import { withEndingsOf } from "../support/lines";
import { pace } from "../support/pace";
import { decodeText, encodeText } from "../workspace/encodings";
import { isOnlyCached } from "../workspace/letter-case";
import { lstatIfPresent, readState, sameState, type PathState } from "../workspace/path-state";
import type { OpenDocument, Workspace } from "../workspace/workspace";

export const MAX_FILE_BYTES = MAX_HELD_BYTES;
/** Applying a file reads it and copies it a few times. */
export const MAX_PROPOSED_BYTES = 2 * 2 ** 30;
/** What stands in the place of an encoding for all that is no text. */
export const BINARY = "binary";
export const LARGE = "large";
export const LINK = "link";
export const FOLDER = "folder";

export interface Content {
  /** A link's are its target. */
  bytes: Bytes;
  /** For what is no text, a line that stands for it and changes when it does. */
  text: string;
  encoding: string;
  /** Why it can be moved or deleted, but not edited. */
  uneditable?: string;
  /** Without it, a file keeps its own, or gets the usual one. */
  mode?: number;
}

/** A file as the user sees it now: the editor's unsaved text where there is some, and else the disk. */
export interface CurrentFile extends Content {
  disk: PathState;
  unsaved: boolean;
  /** The editor's buffer, under the name by which it was opened. */
  document?: OpenDocument & { file: string };
}

interface Obstacle {
  file: string;
  isLink: boolean;
}

export async function statIfPresent(file: string): Promise<Stats | undefined> {
  return fs.stat(file).catch((error: unknown) => {
    if (isMissing(error)) return undefined;
    throw error;
  });
}

export function isText({ encoding }: Pick<Content, "encoding">): boolean {
  return encoding !== BINARY && encoding !== LARGE && encoding !== LINK && encoding !== FOLDER;
}

export async function contentOf(state: PathState, name: string, hint?: string): Promise<Content> {
  await pace();
  if (state.kind === "file") return { ...(await decoded(state.bytes, name, hint)), mode: state.mode };
  if (state.kind === "folder") {
    return { bytes: Buffer.alloc(0), text: "[folder]\n", encoding: FOLDER, uneditable: t("{0} is a folder.", name) };
  }
  const { target } = state;
  const uneditable = t("{0} is a link.", name);
  return { bytes: Buffer.from(target), text: `[link to ${target}]\n`, encoding: LINK, uneditable };
}

export function stateOf({ bytes, encoding, mode }: Pick<Content, "bytes" | "encoding" | "mode">): PathState {
  if (encoding === FOLDER) return { kind: "folder" };
  return encoding === LINK ? { kind: "link", target: bytes.toString() } : { kind: "file", bytes, mode };
}

export function diskHash({ disk }: CurrentFile): string {
  const bytes = disk.kind === "file" ? disk.bytes : "";
  return bytes instanceof LargeBytes ? bytes.hash : createHash("sha1").update(bytes).digest("hex");
}

export function sameContent(a: Content | undefined, b: Content | undefined): boolean {
  return sameState(a && stateOf(a), b && stateOf(b));
}

export class TooLarge extends Error {
  constructor(name: string, size: number, limit = MAX_HELD_BYTES) {
    super(t("{0} has {1} bytes; the limit is {2}. Use a search or a command.", name, size, limit));
  }
}

async function decoded(bytes: Bytes, name: string, hint?: string): Promise<Content> {
  if (bytes instanceof LargeBytes)
    return { bytes, text: bytes.toString(), encoding: LARGE, uneditable: new TooLarge(name, bytes.length).message };
  const read = await decodeText(bytes, hint !== undefined && isText({ encoding: hint }) ? hint : undefined);
  await pace();
  if (!read) {
    const text = `[binary, ${bytes.length} bytes, ${createHash("sha1").update(bytes).digest("hex").slice(0, 12)}]\n`;
    return { bytes, text, encoding: BINARY, uneditable: t("{0} is a binary file.", name) };
  }
  const { text, encoding, exact } = read;
  if (exact) return { bytes, text, encoding };
  const uneditable = t("{0} has bytes that would not survive as {1}, so it cannot be edited safely.", name, encoding);
  return { bytes, text, encoding, uneditable };
}

export async function withText(
  content: Pick<Content, "encoding" | "uneditable" | "mode">,
  text: string,
  name: string,
): Promise<Content> {
  if (content.uneditable) throw new Error(content.uneditable);
  return {
    bytes: await encodeText(text, content.encoding, name),
    text,
    encoding: content.encoding,
    mode: content.mode,
  };
}

/** The files with unsaved typing, by canonical name, with the name under which each is open. */
export function unsavedFiles(workspace: Workspace): Map<string, string> {
  const files = new Map<string, string>();
  for (const file of workspace.documents?.unsaved() ?? []) {
    try {
      files.set(workspace.canonical(workspace.resolve(file, "read")), file);
    } catch {
      continue;
    }
  }
  return files;
}

async function typedOver(saved: Content, document: OpenDocument, name: string): Promise<Content> {
  if (saved.uneditable || saved.bytes instanceof LargeBytes) return saved;
  const misread = document.encoding.slice(0, 4) !== saved.encoding.slice(0, 4) && !isAscii(saved.bytes);
  if (misread) {
    const uneditable = t(
      "{0} is in {1}, but is open as {2} with unsaved typing. Saving would damage it: use Reopen with Encoding.",
      name,
      saved.encoding,
      document.encoding,
    );
    return { ...saved, uneditable };
  }
  const text = withEndingsOf(saved.text, document.text);
  return withText(saved, text, name).catch((error: unknown) => ({ ...saved, text, uneditable: explain(error) }));
}

/** The first thing on the way from its root down to `file` that is not a plain folder. */
export async function obstacleAbove(workspace: Workspace, file: string): Promise<Obstacle | undefined> {
  let folder = workspace.rootOf(file) ?? path.dirname(file);
  for (const name of path.relative(folder, file).split(path.sep).slice(0, -1)) {
    folder = path.join(folder, name);
    const stats = await lstatIfPresent(folder);
    if (!stats?.isDirectory()) return stats && { file: folder, isLink: stats.isSymbolicLink() };
  }
  return undefined;
}

/** What stands at the canonical name `file`. No link is followed, so nothing stands below one, and case counts. */
export async function readCurrent(workspace: Workspace, file: string, hint?: string): Promise<CurrentFile | undefined> {
  const name = workspace.display(file);
  const stats = workspace.roots.includes(file) ? await statIfPresent(file) : await lstatIfPresent(file);
  if (!stats || isOnlyCached(file)) return undefined;
  if ((await obstacleAbove(workspace, file)) || workspace.otherSpelling(file)) return undefined;
  if (stats.size > MAX_PROPOSED_BYTES && stats.isFile()) throw new TooLarge(name, stats.size, MAX_PROPOSED_BYTES);
  const disk = await readState(file, stats);
  if (!disk) throw new Error(t("{0} is not a regular file.", name));
  const { documents } = workspace;
  const openAs = unsavedFiles(workspace).get(file) ?? file;
  const open = disk.kind === "file" ? documents?.get(openAs) : undefined;
  const named = open?.encoding ?? documents?.configuredEncoding?.(file);
  const saved = await contentOf(disk, name, named && !named.startsWith("utf") ? named : hint);
  const content = open?.dirty ? await typedOver(saved, open, name) : saved;
  const document = open && { text: open.text, dirty: open.dirty, encoding: open.encoding, file: openAs };
  return { ...content, disk, unsaved: open?.dirty ?? false, document };
}
