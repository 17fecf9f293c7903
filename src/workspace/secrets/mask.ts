import { escapeRegex } from "../../support/text";
import { isSecretPath } from "./files";

export const MASK = "[masked]";
const MAX_MASKED_VALUES = 10_000;
/** A longer secret is masked in pieces. */
const PIECE = 1000;

/** Replaces known secrets in a text. None of them holds a line break, except at its end. */
export class Mask {
  private readonly standIns = new Map<string, string>();
  private readonly sorted: string[];
  private readonly pattern: RegExp | undefined;

  constructor(secrets: ReadonlyMap<string, string> = new Map()) {
    for (const [secret, standIn] of [...secrets].slice(0, MAX_MASKED_VALUES)) {
      const size = Math.ceil(secret.length / Math.ceil(secret.length / PIECE));
      for (let at = 0; at < secret.length; at += size)
        this.standIns.set(secret.slice(at, at + size), at ? MASK : standIn);
    }
    this.sorted = [...this.standIns.keys()].sort();
    // In reverse order, a secret comes before any other that it starts with.
    const literals = this.sorted.toReversed().map(escapeRegex);
    this.pattern = literals.length > 0 ? new RegExp(literals.join("|"), "g") : undefined;
  }

  apply(text: string): string {
    return this.pattern ? text.replace(this.pattern, (secret) => this.standIns.get(secret) ?? MASK) : text;
  }

  /** How much of a stream's text can be masked now: the rest may be the start of a secret. */
  settledLength(text: string): number {
    if (!this.pattern) return text.length;
    const lineStart = text.lastIndexOf("\n") + 1;
    let end = Math.max(lineStart, text.length - PIECE);
    while (end < text.length && !this.startsSecret(text.slice(end))) end++;
    for (const match of text.slice(lineStart).matchAll(this.pattern)) {
      const start = lineStart + match.index;
      if (start < end && end < start + match[0].length) return start;
    }
    return end;
  }

  private startsSecret(text: string): boolean {
    let low = 0;
    for (let high = this.sorted.length; low < high;) {
      const middle = (low + high) >>> 1;
      if ((this.sorted[middle] ?? "") < text) low = middle + 1;
      else high = middle;
    }
    return this.sorted[low]?.startsWith(text) ?? false;
  }
}

const BLOCK_START = /PRIVATE KEY|diff --(git|cc) /;
const KEY_START = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----$/;
const KEY_LINE = /[A-Za-z0-9+/]{16}={0,2}$/;
const KEY_HEADER = /^[+ -]?([\w-]+: .*)?$/;
/** `--graph` draws before each line, and the prefixes `a/` and `b/` are a setting. */
const DIFF_START = /^([|*/\\ ]*)diff --(?:git|cc) (.*)$/;
const DIFF_HEADER = /^(index |--- |\+\+\+ |new file |deleted file |old mode |new mode |similarity |rename |copy |\\ )/;
const LONGEST_LINE = 1000;

/**
 * Masks secrets that are known by their surroundings, not by their value: the body of any private key, and the lines
 * of a secret file in a git diff, whose old values are no longer on disk.
 */
export class SecretBlocks {
  private block: "key" | "diff" | undefined;
  /** The start of the current line. Inside a block it is held back; outside, it has gone out already. */
  private line = "";
  private graphWidth = 0;

  write(text: string): string {
    if (!this.block && !BLOCK_START.test(this.line + text)) {
      const lineStart = text.lastIndexOf("\n") + 1;
      this.line = ((lineStart ? "" : this.line) + text.slice(lineStart)).slice(0, LONGEST_LINE);
      return text;
    }
    let passed = "";
    for (const piece of text.split(/(?<=\n)/)) {
      const ends = piece.endsWith("\n");
      this.line = (this.line + (ends ? piece.slice(0, -1) : piece)).slice(0, LONGEST_LINE);
      if (!this.block) passed += piece;
      else if (ends) passed += `${this.end()}\n`;
      if (ends) this.nextLine();
    }
    return passed;
  }

  /** The line that is held back, masked. */
  end(): string {
    const { block, line } = this;
    if (!block) return "";
    if (block === "key") {
      if (KEY_LINE.test(line)) return MASK;
      if (line.includes("-----END") || !(KEY_HEADER.test(line) || /^\S{1,20}$/.test(line))) this.block = undefined;
      return this.block && !KEY_HEADER.test(line) ? MASK : line;
    }
    const masked = maskedDiffLine(line.slice(this.graphWidth));
    if (masked !== undefined && /^[|/\\ ]*$/.test(line.slice(0, this.graphWidth))) {
      return line.slice(0, this.graphWidth) + masked;
    }
    this.block = undefined;
    return line;
  }

  private nextLine(): void {
    if (!this.block && KEY_START.test(this.line)) this.block = "key";
    const [, graph = "", names = ""] = (!this.block && DIFF_START.exec(this.line)) || [];
    if (names.split(/[" ]/).some(isSecretPath)) [this.block, this.graphWidth] = ["diff", graph.length];
    this.line = "";
  }
}

/** Undefined for a line that is no part of a file's diff. */
function maskedDiffLine(line: string): string | undefined {
  if (line.startsWith("@@")) return /^@+[^@]*@+/.exec(line)?.[0] ?? "@@";
  if (DIFF_HEADER.test(line)) return line;
  const lead = /^[+ -](?:(?:export )?\w{1,60}=(?=[^=]))?/.exec(line)?.[0];
  return lead && `${lead}${MASK}`;
}
