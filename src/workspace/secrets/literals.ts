// Finds any of many texts in one pass. A regular expression of their alternatives takes only some thousands.

const HEAD = 4;

/** Five bits of each of the last four characters. */
const rolled = (head: number, text: string, at: number): number => ((head << 5) ^ text.charCodeAt(at)) & 0xfffff;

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
      const head = [0, 1, 2, 3].reduce((sum, at) => rolled(sum, text, at), 0);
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
  in(text: string): [at: number, found: string][] {
    const { all, heads } = this;
    const found: [number, string][] = [];
    for (let last = 0, head = 0; heads.length > 0 && last < text.length; last++) {
      head = rolled(head, text, last);
      if (!((heads[head >> 3] ?? 0) & (1 << (head & 7))) || last < HEAD - 1) continue;
      const secret = this.lengths
        .get(head)
        ?.map((length) => text.slice(last + 1 - HEAD, last + 1 - HEAD + length))
        .find((it) => all.has(it));
      if (secret) found.push([last + 1 - HEAD, secret]);
    }
    return found;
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
