// A file's bytes, of any size. Small ones are a Buffer. Large ones stay on disk, are compared by their hash, and are
// only ever streamed.
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { Failure } from "./errors";
import { t } from "./l10n";
import { pace } from "./pace";

/** The most that is read into memory, and so the most that is shown or edited as text. */
export const MAX_HELD_BYTES = 16 * 2 ** 20;
const CHUNK_BYTES = 2 ** 20;
/** Should a link or a pipe have taken a file's place, it is neither followed nor waited for. */
export const READ_PLAINLY = fs.constants.O_RDONLY | (fs.constants.O_NOFOLLOW ?? 0) | (fs.constants.O_NONBLOCK ?? 0);

export type Bytes = Buffer | LargeBytes;

const read = promisify(fs.read);
const spools = new FinalizationRegistry<number>((handle) => fs.close(handle, () => {}));

export function hashOf(data: Uint8Array | string | LargeBytes): string {
  return data instanceof LargeBytes ? data.hash : createHash("sha256").update(data).digest("hex").slice(0, 32);
}

export function sameBytes(a: Bytes, b: Bytes): boolean {
  if (a.length !== b.length) return false;
  return a instanceof LargeBytes || b instanceof LargeBytes ? hashOf(a) === hashOf(b) : a === b || a.equals(b);
}

/** Undefined for large ones. */
export function held(bytes: Bytes | undefined): Buffer | undefined {
  return bytes instanceof LargeBytes ? undefined : bytes;
}

export async function* chunksOf(...parts: readonly (Bytes | string)[]): AsyncGenerator<Buffer> {
  for (const part of parts) {
    if (part instanceof LargeBytes) yield* part.chunks();
    else yield typeof part === "string" ? Buffer.from(part) : part;
  }
}

/** At the position of an open file. */
export async function writeBytes(handle: number, bytes: Bytes | string): Promise<void> {
  for await (const chunk of chunksOf(bytes)) {
    for (let at = 0; at < chunk.length; at += CHUNK_BYTES) {
      if (at > 0) await pace();
      fs.writeFileSync(handle, chunk.subarray(at, at + CHUNK_BYTES));
    }
  }
}

/** Whether `bytes` begin with all of `start`. */
export async function startsWith(bytes: Bytes, start: Bytes): Promise<boolean> {
  if (start.length > bytes.length) return false;
  const hash = createHash("sha256");
  let left = start.length;
  for await (const chunk of chunksOf(bytes)) {
    hash.update(chunk.subarray(0, left));
    if ((left -= chunk.length) <= 0) break;
  }
  return hash.digest("hex").startsWith(hashOf(start));
}

async function* chunksAt(source: string | number, offset: number, length: number): AsyncGenerator<Buffer> {
  const handle = typeof source === "string" ? fs.openSync(source, READ_PLAINLY) : source;
  try {
    for (let done = 0; done < length;) {
      const wanted = Math.min(CHUNK_BYTES, length - done);
      const { buffer, bytesRead } = await read(handle, Buffer.allocUnsafe(wanted), 0, wanted, offset + done);
      if (bytesRead === 0) return;
      done += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    if (handle !== source) fs.closeSync(handle);
  }
}

export class LargeBytes {
  /** `source` is a path or an open file, which held these bytes at `offset` when it was last looked at. */
  constructor(
    readonly length: number,
    readonly hash: string,
    private readonly source: string | number,
    private readonly offset = 0,
  ) {}

  static async of(source: string | number, length: number): Promise<LargeBytes> {
    const hash = createHash("sha256");
    for await (const chunk of chunksAt(source, 0, length)) hash.update(chunk);
    return new LargeBytes(length, hash.digest("hex").slice(0, 32), source);
  }

  /** Throws after the last one where the source no longer holds these bytes, so write them aside first. */
  async *chunks(): AsyncGenerator<Buffer> {
    const hash = createHash("sha256");
    for await (const chunk of chunksAt(this.source, this.offset, this.length)) {
      hash.update(chunk);
      yield chunk;
    }
    if (!hash.digest("hex").startsWith(this.hash))
      throw new Failure("changed-meanwhile", t("A large file, or its stored copy, is no longer as it was."));
  }

  /** What stands for them in a diff. */
  toString(): string {
    return `[large file, ${this.length} bytes, ${this.hash.slice(0, 12)}]\n`;
  }
}

/** Gathers what `fill` adds. Past what may be held, it goes to a file without a name, which lasts as long as the result. */
export async function spooled(fill: (add: (chunk: Buffer) => void) => Promise<unknown>): Promise<Bytes> {
  const chunks: Buffer[] = [];
  const spool: { length: number; handle?: number; failure?: Error } = { length: 0 };
  const add = (chunk: Buffer): void => {
    chunks.push(chunk);
    if ((spool.length += chunk.length) <= MAX_HELD_BYTES) return;
    const waiting = chunks.splice(0);
    try {
      for (const each of waiting) fs.writeFileSync((spool.handle ??= openNameless()), each);
    } catch (error) {
      spool.failure ??= error as Error;
    }
  };
  try {
    await fill(add);
    if (spool.failure) throw spool.failure;
    if (spool.handle === undefined) return Buffer.concat(chunks);
    const large = await LargeBytes.of(spool.handle, spool.length);
    closeWith(large, spool.handle);
    return large;
  } catch (error) {
    if (spool.handle !== undefined) fs.closeSync(spool.handle);
    throw error;
  }
}

/** Closes the file once nothing holds its owner. */
export function closeWith(owner: object, handle: number): number {
  spools.register(owner, handle);
  return handle;
}

export function openNameless(): number {
  // On Linux, /tmp is often memory.
  const isOnDisk = process.platform === "linux" && os.tmpdir() === "/tmp";
  const open = (folder: string): number => {
    const file = path.join(folder, `reasonix-${randomUUID()}`);
    const handle = fs.openSync(file, "wx+", 0o600);
    fs.unlinkSync(file);
    return handle;
  };
  try {
    return open(isOnDisk ? "/var/tmp" : os.tmpdir());
  } catch {
    return open(os.tmpdir());
  }
}
