import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { isMissing, withPath } from "./errors";
import { atOnce, type Steps } from "./steps";

const OWNER_FILE = 0o600;
const OWNER_FOLDER = 0o700;
const NEWLINE = 0x0a;
const FLUSHED_AT_ONCE = 4;
const BYTES_A_STEP = 2 ** 21;

export function ensureFolder(folder: string): void {
  fs.mkdirSync(folder, { recursive: true, mode: OWNER_FOLDER });
}

export function readIfPresent(file: string): Buffer | undefined {
  try {
    // Most are missing, and an error costs ten times the look.
    return fs.statSync(file, { throwIfNoEntry: false }) && fs.readFileSync(file);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Replaces a file whole or not at all, readable by its owner only. Without `flush`, a power cut may lose it. */
export function replaceFile(file: string, data: string | Buffer, { flush = true } = {}): void {
  atOnce(replaceInSteps(file, Buffer.isBuffer(data) ? data : Buffer.from(data), flush));
}

export function* replaceInSteps(file: string, bytes: Buffer, flush: boolean): Steps<void> {
  ensureFolder(path.dirname(file));
  const partial = `${file}.${randomUUID()}`;
  // Not write-file-atomic: it takes a short write on a nearly full disk for a whole one.
  try {
    for (let at = 0; at === 0 || at < bytes.length; at += BYTES_A_STEP) {
      const options = { mode: OWNER_FILE, flag: "a", flush: flush && at + BYTES_A_STEP >= bytes.length };
      if (at > 0) yield;
      fs.writeFileSync(partial, bytes.subarray(at, at + BYTES_A_STEP), options);
    }
    fs.renameSync(partial, file);
  } catch (error) {
    fs.rmSync(partial, { force: true });
    throw withPath(error, file);
  }
}

/** The same for bytes of any number. */
export async function replaceWithBytes(file: string, chunks: AsyncIterable<Buffer>): Promise<void> {
  ensureFolder(path.dirname(file));
  const partial = `${file}.${randomUUID()}`;
  try {
    await fs.promises.writeFile(partial, chunks, { mode: OWNER_FILE, flush: true });
    fs.renameSync(partial, file);
  } catch (error) {
    fs.rmSync(partial, { force: true });
    throw withPath(error, file);
  }
}

/** Flushes written files to the disk. For many, that is far quicker than to flush each as it is written. */
export async function flushAll(files: readonly string[]): Promise<void> {
  // On a Mac each flush is of the whole drive, so one is enough once `sync` has handed it all the files.
  const isHandedOver = process.platform === "darwin" && files.length > FLUSHED_AT_ONCE && (await syncAll());
  const queue = files.slice(isHandedOver ? -1 : 0).values();
  const flushNext = async (): Promise<void> => {
    for (const file of queue) {
      // Its chat may have been deleted meanwhile.
      if (!fs.existsSync(file)) continue;
      const handle = fs.openSync(file, fs.constants.O_WRONLY);
      await fsync(handle)
        .catch((error: unknown) => Promise.reject(withPath(error, file)))
        .finally(() => fs.closeSync(handle));
    }
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: FLUSHED_AT_ONCE }, flushNext)))
    if (outcome.status === "rejected") throw outcome.reason;
}

const fsync = promisify(fs.fsync);

function syncAll(): Promise<boolean> {
  return new Promise((resolve) => execFile("/bin/sync", (error) => resolve(!error)));
}

/** As `replaceFile`, for a file that the user may have made a link. */
export async function writePrivate(file: string, data: string | Buffer): Promise<void> {
  // Only a link is followed: the real path of a mapped drive is a network share, which VS Code refuses to write.
  const real = fs.promises.readlink(file).then(() => fs.promises.realpath(file));
  replaceFile(await real.catch(() => file), data);
}

const PARTS_IN_ONE_WRITE = process.platform === "win32" ? 1 : 1024;
const asBuffer = (text: string | Buffer): Buffer => (typeof text === "string" ? Buffer.from(text) : text);

/**
 * Appends in one write, so that processes never interleave, and steps past a line that a crash left unfinished. Returns
 * how many bytes that took.
 */
export function appendLine(file: string, ...pieces: (string | Buffer)[]): number {
  if (!fs.existsSync(file)) ensureFolder(path.dirname(file));
  const handle = fs.openSync(file, "a+", OWNER_FILE);
  try {
    const { size } = fs.fstatSync(handle);
    const last = Buffer.of(NEWLINE);
    if (size > 0) fs.readSync(handle, last, 0, 1, size - 1);
    const parts = [last[0] === NEWLINE ? "" : "\n", ...pieces, "\n"].map(asBuffer);
    const all = parts.length > PARTS_IN_ONE_WRITE ? [Buffer.concat(parts)] : parts;
    const [length, written] = [all.reduce((sum, it) => sum + it.length, 0), fs.writevSync(handle, all)];
    // A full disk shows as a short write, and only the next one says why.
    if (written < length) fs.writeFileSync(handle, Buffer.concat(all).subarray(written));
    return length;
  } catch (error) {
    throw withPath(error, file);
  } finally {
    fs.closeSync(handle);
  }
}

/** Runs a short read-change-write of `file` while other windows and the CLI wait. */
export async function withFileLock<T>(file: string, work: () => T | Promise<T>): Promise<T> {
  const { lock } = await import("./storage.vendor");
  ensureFolder(path.dirname(file));
  const retries = { retries: 200, minTimeout: 10, maxTimeout: 80, randomize: true };
  // Only a held lock is worth waiting for: a read-only folder must fail at once.
  fs.accessSync(path.dirname(file), fs.constants.W_OK);
  const release = await lock(file, { realpath: false, stale: 5000, retries, onCompromised: () => {} });
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}
