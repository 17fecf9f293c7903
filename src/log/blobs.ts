import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { parseJson } from "../support/json";
import { diffLines, sharedEnds } from "../support/line-diff";
import { wholeLines } from "../support/lines";
import { readIfPresent, replaceFile } from "../support/storage";

/** File snapshots and whole outputs, named by their content. */
export interface Blobs {
  /** With `like`, the name of a similar blob, only the difference may be stored. */
  put(data: Uint8Array | string, like?: string): string;
  /** Undefined where it is missing, or is not what was stored. */
  get(name: string): Buffer | undefined;
}

function nameOf(data: Uint8Array | string): string {
  return createHash("sha256").update(data).digest("hex").slice(0, 32);
}

export function blobsInMemory(): Blobs {
  const blobs = new Map<string, Buffer>();
  return {
    put(data) {
      const name = nameOf(data);
      blobs.set(name, Buffer.from(data));
      return name;
    },
    get: (name) => blobs.get(name),
  };
}

/** The ending of an old chat's blob. */
export const COMPRESSED = ".gz";
const DELTA_FORMAT = 1;
const SMALLEST_WITH_DELTA = 8192;
/** Reading a blob reads every one that it rests on. */
const LONGEST_CHAIN = 16;

/** A blob as pieces: ranges of the blob `like`, and bytes of its own as Latin-1. */
interface Delta {
  format: number;
  like: string;
  pieces: (string | [start: number, end: number])[];
}

export function blobsInFolder(folder: string): Blobs {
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
    return bytes && nameOf(bytes) === name ? bytes : undefined;
  }

  function deltaFor(bytes: Buffer, similar: string): string | undefined {
    const { root, deltas } = chainOf(similar);
    const like = deltas.length < LONGEST_CHAIN ? similar : root;
    const base = get(like);
    const delta = base && JSON.stringify({ format: DELTA_FORMAT, like, pieces: piecesOf(base, bytes) });
    return delta && delta.length < bytes.length / 2 ? delta : undefined;
  }

  return {
    get,
    put(data, like) {
      const bytes = Buffer.from(data);
      const name = nameOf(bytes);
      if (get(name)) return name;
      const file = path.join(folder, name);
      const mayRest = isBlobName(like) && bytes.length >= SMALLEST_WITH_DELTA && !fs.existsSync(file);
      const delta = mayRest ? deltaFor(bytes, like) : undefined;
      replaceFile(delta ? `${file}.delta` : file, delta ?? bytes);
      return name;
    },
  };
}

function readWhole(file: string): Buffer | undefined {
  const plain = readIfPresent(file);
  const compressed = plain ? undefined : readIfPresent(file + COMPRESSED);
  try {
    return compressed ? gunzipSync(compressed) : plain;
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

function piecesOf(base: Buffer, bytes: Buffer): Delta["pieces"] {
  const [before, after] = [wholeLines(base.toString("latin1")), wholeLines(bytes.toString("latin1"))];
  const pieces: Delta["pieces"] = [];
  let [line, offset, copiedTo] = [0, 0, 0];
  for (const { start, end, newStart, newEnd } of diffLines(before, after)) {
    for (; line < start; line++) offset += before[line]?.length ?? 0;
    const [removed, added] = [before.slice(start, end).join(""), after.slice(newStart, newEnd).join("")];
    const { head, tail } = sharedEnds(removed, added);
    pieces.push([copiedTo, offset + head], added.slice(head, added.length - tail));
    copiedTo = offset + removed.length - tail;
  }
  return [...pieces, [copiedTo, base.length]];
}
