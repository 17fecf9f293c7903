// What chats take on disk, and how the old ones come to take less. Nothing is ever deleted.
import fs from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import zlib from "node:zlib";
import { MAX_HELD_BYTES } from "../support/bytes";
import { ownPath } from "../support/home";
import { replaceFile } from "../support/storage";
import { COMPRESSED, isBlobName } from "./blobs";
import { companion } from "./chat-file";

const OLD_AFTER_MS = 14 * 24 * 60 * 60 * 1000;
const SMALLEST_COMPRESSED = 16 * 1024;

const namesIn = (folder: string, recursive = false): Promise<string[]> =>
  fs.readdir(folder, { recursive }).then(
    (names) => names.map((name) => path.join(folder, name)),
    () => [],
  );

const statOf = (file: string): Promise<{ size: number; mtimeMs: number }> =>
  fs.stat(file).catch(() => ({ size: 0, mtimeMs: Infinity }));

/** Compresses the large outputs and snapshots of every chat that has long been left alone. */
export async function compressOldChats(home: string, signal: AbortSignal): Promise<void> {
  for (const folder of await namesIn(ownPath(home, "chats"))) {
    for (const chat of (await namesIn(folder)).filter((file) => file.endsWith(".jsonl"))) {
      if (Date.now() - (await statOf(chat)).mtimeMs < OLD_AFTER_MS) continue;
      for (const blob of await namesIn(companion(chat, "blobs"))) {
        if (signal.aborted) return;
        const { size } = await statOf(blob);
        // A large one is streamed from where it lies.
        if (!isBlobName(path.basename(blob)) || size < SMALLEST_COMPRESSED || size > MAX_HELD_BYTES) continue;
        replaceFile(blob + COMPRESSED, await promisify(zlib.gzip)(await fs.readFile(blob)));
        await fs.rm(blob, { force: true });
      }
    }
  }
}

/** Of every project. */
export async function sizeOfChats(home: string): Promise<{ folder: string; chats: number; bytes: number }> {
  const folder = ownPath(home, "chats");
  const files = await namesIn(folder, true);
  let bytes = 0;
  for (const file of files) bytes += (await statOf(file)).size;
  return { folder, chats: files.filter((file) => file.endsWith(".jsonl")).length, bytes };
}
