// Finds any of many texts in one pass. A regular expression of their alternatives takes only some thousands.

const HEAD = 4;

function headAt(text: string, at: number): number {
  let hash = 0;
  for (let next = 0; next < HEAD; next++) hash = (hash * 521 + text.charCodeAt(at + next)) & 0xfffff;
  return hash;
}

export class Literals {
  private readonly all: ReadonlySet<string>;
  /** Of those that start alike, the longest first. */
  private readonly lengths = new Map<number, number[]>();
  /** One bit for each key of `lengths`, which is quicker to ask. */
  private readonly heads: Uint8Array;
  private sorted: string[] | undefined;

  /** One of under four characters is never found. */
  constructor(texts: Iterable<string>) {
    this.all = new Set([...texts].filter(({ length }) => length >= HEAD));
    this.heads = new Uint8Array(this.all.size > 0 ? 2 ** 17 : 0);
    for (const text of this.all) {
      const head = headAt(text, 0);
      const lengths = this.lengths.get(head) ?? [];
      if (!lengths.includes(text.length))
        this.lengths.set(
          head,
          [...lengths, text.length].sort((a, b) => b - a),
        );
      this.heads[head >> 3] = (this.heads[head >> 3] ?? 0) | (1 << (head & 7));
    }
  }

  /** The longest at each place, also where they overlap. */
  *in(text: string): Generator<[at: number, found: string]> {
    for (let at = 0; this.all.size > 0 && at + HEAD <= text.length; at++) {
      const head = headAt(text, at);
      if (!((this.heads[head >> 3] ?? 0) & (1 << (head & 7)))) continue;
      const length = this.lengths.get(head)?.find((it) => this.all.has(text.slice(at, at + it)));
      if (length) yield [at, text.slice(at, at + length)];
    }
  }

  someStartsWith(start: string): boolean {
    const sorted = (this.sorted ??= [...this.all].sort());
    let low = 0;
    for (let high = sorted.length; low < high;) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] ?? "") < start) low = middle + 1;
      else high = middle;
    }
    return sorted[low]?.startsWith(start) ?? false;
  }
}
