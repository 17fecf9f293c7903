import fs from "node:fs";
import path from "node:path";
import zlib from "node:zlib";
import { hashOf, held, LargeBytes, MAX_HELD_BYTES, spooled, type Bytes } from "../support/bytes";
import { parseJson } from "../support/json";
import { atOnce, type Steps } from "../support/steps";
import { flushAll, readIfPresent, replaceInSteps, replaceWithBytes } from "../support/storage";
import { piecesOf, type Piece } from "./pieces";

/** File snapshots and whole outputs, named by their content. */
export interface Blobs {
  /** Missing where they are in memory. */
  folder?: string;
  /** With `like`, the name of a similar blob, only the difference may be stored. */
  put(data: Uint8Array | string, like?: string): string;
  putInSteps(data: Uint8Array | string, like?: string): Steps<string>;
  /** Undefined where it is missing, or is not what was stored. */
  get(name: string): Buffer | undefined;
  /**
   * What `work` puts is flushed to the disk at its end, all at once, which for many is far quicker. Only what `lasts`
   * is waited for, with all before it: the log is never flushed, so any other flush is through long before its record.
   */
  together<Result>(work: () => Promise<Result>, lasts: boolean): Promise<Result>;
  /** Its hash is its name. */
  putLarge(bytes: LargeBytes): Promise<void>;
  /** Undefined where it is not that large. Whether it is what was stored is found as it is read. */
  getLarge(name: string): LargeBytes | undefined;
}

export function blobsInMemory(): Blobs {
  const blobs = new Map<string, Bytes>();
  const put = (data: Uint8Array | string): string => {
    const name = hashOf(data);
    blobs.set(name, Buffer.from(data));
    return name;
  };
  return {
    put,
    *putInSteps(data) {
      yield;
      return put(data);
    },
    get: (name) => held(blobs.get(name)),
    together: (work) => work(),
    async putLarge(bytes) {
      const copy = async (add: (chunk: Buffer) => void): Promise<void> => {
        for await (const chunk of bytes.chunks()) add(chunk);
      };
      blobs.set(bytes.hash, blobs.get(bytes.hash) ?? (await spooled(copy)));
    },
    getLarge: (name) => [blobs.get(name)].find((bytes) => bytes instanceof LargeBytes),
  };
}

/** The ending of an old chat's blob. */
export const COMPRESSED = ".gz";
const DELTA_FORMAT = 1;
const SMALLEST_WITH_DELTA = 8192;
/** Reading a blob reads every one that it rests on. */
const LONGEST_CHAIN = 16;

/** A blob as pieces of the blob `like`. */
interface Delta {
  format: number;
  like: string;
  pieces: Piece[];
}

export function blobsInFolder(folder: string): Blobs {
  let unflushed: Set<string> | undefined;
  /** An edit is stored right after its base, which then need not be read back. */
  let latest: { name: string; bytes: WeakRef<Buffer> } | undefined;
  const behind = new Set<string>();
  const flush = async (files: string[]): Promise<void> => {
    await flushAll(files);
    for (const file of files) behind.delete(file);
  };
  const readDelta = (name: string): Delta | undefined => {
    const delta = parseJson(readIfPresent(path.join(folder, `${name}.delta`))?.toString() ?? "") as Partial<Delta>;
    const usable = delta?.format === DELTA_FORMAT && isBlobName(delta.like) && Array.isArray(delta.pieces);
    return usable ? (delta as Delta) : undefined;
  };

  /** The whole blob that `name` rests on, and the deltas from there up to it. */
  function chainOf(name: string): { root: string; deltas: Delta[] } {
    const deltas: Delta[] = [];
    let root = name;
    while (deltas.length <= LONGEST_CHAIN && !fs.existsSync(path.join(folder, root))) {
      const delta = readDelta(root);
      if (!delta) break;
      deltas.unshift(delta);
      root = delta.like;
    }
    return { root, deltas };
  }

  function get(name: string): Buffer | undefined {
    if (!isBlobName(name)) return undefined;
    const { root, deltas } = chainOf(name);
    const whole = readWhole(path.join(folder, root));
    const bytes = whole && deltas.reduce(assemble, whole);
    return bytes && hashOf(bytes) === name ? bytes : undefined;
  }

  function* deltaFor(bytes: Buffer, similar: string): Steps<string | undefined> {
    const { root, deltas } = chainOf(similar);
    const like = deltas.length < LONGEST_CHAIN ? similar : root;
    const base = (like === latest?.name && latest.bytes.deref()) || get(like);
    yield;
    const pieces = base && piecesOf(base, bytes);
    const delta = pieces && JSON.stringify({ format: DELTA_FORMAT, like, pieces });
    return delta && delta.length < bytes.length / 2 ? delta : undefined;
  }

  function* putInSteps(data: Uint8Array | string, like?: string): Steps<string> {
    const bytes = Buffer.isBuffer(data) ? data : Buffer.from(data);
    const name = hashOf(bytes);
    yield;
    if (get(name)) return name;
    const file = path.join(folder, name);
    const mayRest = isBlobName(like) && bytes.length >= SMALLEST_WITH_DELTA && !fs.existsSync(file);
    const delta = mayRest ? yield* deltaFor(bytes, like) : undefined;
    yield;
    const target = delta ? `${file}.delta` : file;
    const batch = unflushed;
    yield* replaceInSteps(target, delta ? Buffer.from(delta) : bytes, !batch);
    batch?.add(target);
    latest = { name, bytes: new WeakRef(bytes) };
    return name;
  }

  function getLarge(name: string): LargeBytes | undefined {
    const file = path.join(folder, name);
    const size = (isBlobName(name) && fs.statSync(file, { throwIfNoEntry: false })?.size) || 0;
    return size > MAX_HELD_BYTES ? new LargeBytes(size, name, file) : undefined;
  }

  return {
    folder,
    get,
    getLarge,
    async together(work, lasts) {
      const files = new Set<string>();
      unflushed = files;
      const result = await work().finally(() => (unflushed = undefined));
      for (const file of files) behind.add(file);
      const flushed = flush([...(lasts ? behind : files)]);
      if (lasts) await flushed;
      else flushed.catch(() => {});
      return result;
    },
    async putLarge(bytes) {
      if (getLarge(bytes.hash)?.length !== bytes.length)
        await replaceWithBytes(path.join(folder, bytes.hash), bytes.chunks());
    },
    put: (data, like) => atOnce(putInSteps(data, like)),
    putInSteps,
  };
}

function readWhole(file: string): Buffer | undefined {
  const plain = readIfPresent(file);
  const compressed = plain ? undefined : readIfPresent(file + COMPRESSED);
  try {
    return compressed ? zlib.gunzipSync(compressed) : plain;
  } catch {
    return undefined;
  }
}

export function isBlobName(name: unknown): name is string {
  return typeof name === "string" && /^[0-9a-f]{32}$/.test(name);
}

function assemble(base: Buffer, { pieces }: Delta): Buffer {
  return Buffer.concat(
    pieces.map((piece) => (Array.isArray(piece) ? base.subarray(...piece) : Buffer.from(String(piece), "latin1"))),
  );
}
