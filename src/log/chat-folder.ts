import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { ownPath, projectHash } from "../support/home";
import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { realSpelling, withDriveCases } from "../support/project";
import { readIfPresent, writePrivate } from "../support/storage";
import { oneLine } from "../support/text";
import { isObject } from "../support/user-files";
import { isSetAside } from "./attempts";
import { companion, COMPANIONS } from "./chat-file";
import { pathsOf } from "./moved-project";
import { readSummary } from "./summary";
import { isAtWork } from "./turn-lock";
import { unsentSummary } from "./unsent-file";

const TITLE_LENGTH = 80;
const HEADER_BYTES = 16 * 1024;

export interface StoredChat {
  name: string;
  file: string;
  title: string;
  updatedAt: number;
}

/** Says nothing of what the chat is about, since it goes into the usage log. */
export function newChatName(): string {
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${stamp}-${randomBytes(2).toString("hex")}`;
}

/** Reasonix's rule for a name, so that one `--session NAME` means one chat in both. */
export function safeChatName(name: string): string {
  return name.replace(/[^\w\u4e00-\u9fa5-]/g, "_").slice(0, 64) || "default";
}

/** A folder's own chats come first. Those begun with no folder are reachable from everywhere. */
export function foldersFor(home: string, roots: readonly string[]): [string, ...string[]] {
  const unbound = ownPath(home, "chats", "no-folder");
  const [root] = roots;
  return root === undefined
    ? [unbound]
    : [ownPath(home, "chats", projectHash(pathsOf(home, root)[0] ?? root)), unbound];
}

const pastSpellings = new Map<string, string[]>();

/**
 * Each spelling of a project's path that something may be stored under, the real one first. Reasonix and our first
 * release store by the path as it was opened, and the project's chats say what that was.
 */
export function projectSpellings(home: string, root: string): string[] {
  const real = realSpelling(root);
  const [folder] = foldersFor(home, [root]);
  const past =
    pastSpellings.get(folder) ?? [...new Set(chatsIn([folder]).flatMap(({ file }) => openedAs(file)))].sort();
  pastSpellings.set(folder, past);
  // A link may since have been pointed at another project.
  const stillOurs = [...past, ...pathsOf(home, root)].filter(
    (spelling) => !fs.existsSync(spelling) || realSpelling(spelling) === real,
  );
  return [...new Set([real, ...[real, path.resolve(root), ...stillOurs].flatMap(withDriveCases)])];
}

/** The names to look under for what is stored about a project. The first is `projectKey(root)`. */
export function projectKeys(home: string, root: string): string[] {
  return projectSpellings(home, root).map(projectHash);
}

function openedAs(file: string): string[] {
  let handle: number | undefined;
  try {
    handle = fs.openSync(file, "r");
    const bytes = Buffer.allocUnsafe(HEADER_BYTES);
    const start = bytes.subarray(0, fs.readSync(handle, bytes));
    const header = parseJson(start.toString("utf8", 0, start.indexOf("\n")));
    const root: unknown = isObject(header) && Array.isArray(header.roots) ? header.roots[0] : undefined;
    return typeof root === "string" ? [root] : [];
  } catch {
    return [];
  } finally {
    if (handle !== undefined) fs.closeSync(handle);
  }
}

export function locateChat(home: string, roots: readonly string[], name: string): string {
  const folders = foldersFor(home, roots);
  const fileIn = (folder: string): string => path.join(folder, `${safeChatName(name)}.jsonl`);
  return folders.map(fileIn).find((file) => fs.existsSync(file)) ?? fileIn(folders[0]);
}

/** Newest first. */
export function chatsIn(folders: readonly string[]): Omit<StoredChat, "title">[] {
  const chats = folders.flatMap((folder) =>
    (fs.existsSync(folder) ? fs.readdirSync(folder) : []).flatMap((entry) => {
      const file = path.join(folder, entry);
      const stat = entry.endsWith(".jsonl") ? fs.statSync(file, { throwIfNoEntry: false }) : undefined;
      return stat?.isFile() ? { name: path.basename(entry, ".jsonl"), file, updatedAt: stat.mtimeMs } : [];
    }),
  );
  return chats.sort((a, b) => b.updatedAt - a.updatedAt);
}

/** Nothing for a chat in which nothing was ever said. One of the first folder may hold only input that was never sent. */
export function storedChat(folders: readonly [string, ...string[]], name: string): StoredChat | undefined {
  for (const folder of folders) {
    const file = path.join(folder, `${name}.jsonl`);
    const stat = fs.statSync(file, { throwIfNoEntry: false });
    const title = readTitle(file);
    if (stat?.isFile() && title) return { name, file, title, updatedAt: stat.mtimeMs };
    const unsent = folder === folders[0] ? unsentSummary(file) : undefined;
    if (unsent)
      return { name, file, title: title ?? t("Draft: {0}", titleFrom(unsent.text)), updatedAt: unsent.updatedAt };
  }
  return undefined;
}

/** The folder's latest chat of its own, also one that holds only a command's output or a choice of model so far. A task is none. */
export function lastChatName(home: string, roots: readonly string[]): string | undefined {
  const isTask = (file: string): boolean =>
    fs.existsSync(companion(file, "task")) || readSummary(file)?.isTask === true;
  return chatsIn(foldersFor(home, roots).slice(0, 1)).find(({ file }) => !isTask(file) && !isSetAside(file))?.name;
}

/** The title stands in a file of its own, so that listing reads no chat. Where that is lost, the chat is read. */
export function readTitle(file: string): string | undefined {
  try {
    const stored = readIfPresent(companion(file, "title"))?.toString().trim();
    if (stored) return stored;
    const bytes = readIfPresent(file) ?? Buffer.alloc(0);
    const start = bytes.indexOf('"typed":"');
    const typed = /^"typed":"((?:[^"\\]|\\[^u]|\\u\w{4})*)/.exec(bytes.toString("utf8", start, start + 1000))?.[1];
    return start < 0 || typed === undefined ? undefined : titleFrom(JSON.parse(`"${typed}"`) as string);
  } catch {
    return path.basename(file, ".jsonl");
  }
}

export function titleFrom(text: string): string {
  return oneLine(text, TITLE_LENGTH) || "…";
}

export function writeTitle(file: string, title: string): Promise<void> {
  return writePrivate(companion(file, "title"), `${titleFrom(title)}\n`);
}

export function removeChat(file: string): void {
  if (isAtWork(file)) throw new Error(t("That chat is in the middle of a turn. Stop it first."));
  for (const target of [file, ...COMPANIONS.map((kind) => companion(file, kind))]) {
    fs.rmSync(target, { force: true, recursive: true });
  }
}
