// Writes bytes as pieces of similar ones. It need not find the fewest, and must be quick at any size, so it only compares
// and searches, which are the system's own work.

/** A range of the other, or bytes of its own as Latin-1. */
export type Piece = string | [start: number, end: number];

/** So many equal bytes show where the two go on alike. */
const PROBE = 24;
const BLOCK = 4096;
const NEAR = 4096;
/** With more, or with this much searching, the whole is stored. */
const MOST = { pieces: 4000, searched: 2 ** 26 };

function sharedLength(base: Buffer, from: number, bytes: Buffer, at: number): number {
  const most = Math.min(base.length - from, bytes.length - at);
  let same = 0;
  const isSame = (count: number): boolean =>
    base.compare(bytes, at + same, at + same + count, from + same, from + same + count) === 0;
  while (same + BLOCK <= most && isSame(BLOCK)) same += BLOCK;
  while (same < most && base[from + same] === bytes[at + same]) same++;
  return same;
}

export function piecesOf(base: Buffer, bytes: Buffer): Piece[] | undefined {
  const pieces: Piece[] = [];
  let [from, at, searched] = [0, 0, 0];
  for (;;) {
    const same = sharedLength(base, from, bytes, at);
    pieces.push([from, (from += same)]);
    at += same;
    let [next, found, gap] = [at, -1, Infinity];
    // Lines are often alike, so the nearest place counts, and not the first that is found.
    for (let skip = 0; skip < gap && at + skip + PROBE <= bytes.length; skip = 2 * skip + 1) {
      // What has changed for longer than a line or two may have been cut, or moved.
      const isNear = skip < 255 || found >= 0;
      const [start, end] = isNear ? [from, from + Math.min(NEAR, gap + PROBE)] : [0, base.length];
      const place = base.subarray(start, end).indexOf(bytes.subarray(at + skip, at + skip + PROBE));
      const distance = skip + (isNear ? place : 0);
      if (place >= 0 && distance < gap) [next, found, gap] = [at + skip, start + place, distance];
      searched += place < 0 ? end - start : place;
      if (searched > MOST.searched || pieces.length > MOST.pieces) return undefined;
    }
    if (found < 0) return [...pieces, bytes.toString("latin1", at)];
    while (next > at && found > 0 && base[found - 1] === bytes[next - 1]) [found, next] = [found - 1, next - 1];
    pieces.push(bytes.toString("latin1", at, next));
    [from, at] = [found, next];
  }
}
