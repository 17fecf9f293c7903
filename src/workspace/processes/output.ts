import { isUtf8 } from "node:buffer";
import { codePages, guessEncodings } from "../../support/decode";
import { stripControls, unfinishedCodeAt } from "../../support/terminal-text";
import { safeSlice } from "../../support/text";
import { MaskStream, type Mask } from "../secrets/mask";

const NEWLINE = 0x0a;
const RETURN = 0x0d;
const LONGEST_HELD_LINE = 16_384;

/** A program's output as text: UTF-8 where it is valid, and otherwise the likeliest code page, line by line. */
export function decodeOutput(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const lines = bytes
    .toString("latin1")
    .split(/(?<=\n)/)
    .map((line) => Buffer.from(line, "latin1"));
  const [encoding = "utf8"] = guessEncodings(Buffer.concat(lines.filter((line) => !isUtf8(line))));
  return lines.map((line) => codePages().iconv.decode(line, isUtf8(line) ? "utf8" : encoding)).join("");
}

/** The length without a UTF-8 character that the next chunk will finish. */
function wholeCharacters(bytes: Buffer): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte < 0x80) break;
    if (byte >= 0xc0) return back < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) ? bytes.length - back : bytes.length;
  }
  return bytes.length;
}

/** Holds back a cut character, and a line that is not UTF-8 until it is whole. */
class OutputDecoder {
  private held: Buffer = Buffer.alloc(0);

  write(chunk: Buffer): string {
    const bytes = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    let end = wholeCharacters(bytes);
    if (!isUtf8(bytes.subarray(0, end))) {
      const lineEnd = Math.max(bytes.lastIndexOf(NEWLINE), bytes.lastIndexOf(RETURN)) + 1;
      if (bytes.length - lineEnd <= LONGEST_HELD_LINE) end = lineEnd;
    }
    this.held = bytes.subarray(end);
    return decodeOutput(bytes.subarray(0, end));
  }

  end(): string {
    const isCutCharacter = wholeCharacters(this.held) === 0;
    return isCutCharacter ? this.held.toString() : decodeOutput(this.held);
  }
}

/** Turns one stream of bytes into plain, masked text, wherever its chunks happen to be cut. */
export class OutputFilter {
  private readonly decoder = new OutputDecoder();
  private readonly masked: MaskStream;
  private heldCode = "";

  constructor(mask: Mask) {
    this.masked = new MaskStream(mask);
  }

  write(bytes: Buffer): string {
    const decoded = this.heldCode + this.decoder.write(bytes);
    const codeAt = unfinishedCodeAt(decoded);
    this.heldCode = decoded.slice(codeAt);
    // Codes go first: a colour in the middle of a secret would hide it from the mask.
    return this.masked.write(stripControls(decoded.slice(0, codeAt)));
  }

  end(): string {
    return this.masked.write(stripControls(this.heldCode + this.decoder.end())) + this.masked.end();
  }
}

export function filterOutput(bytes: Buffer, mask: Mask): string {
  const filter = new OutputFilter(mask);
  return filter.write(bytes) + filter.end();
}

/** Keeps the first quarter and the last three quarters of `limit` characters, however much is added. */
export class OutputBuffer {
  /** Everything that was added, kept or not. */
  length = 0;
  private head = "";
  private tail = "";

  constructor(private readonly limit: number) {}

  add(text: string): void {
    const room = Math.max(0, Math.floor(this.limit / 4) - this.length);
    this.length += text.length;
    this.head += text.slice(0, room);
    this.tail += text.slice(room);
    if (this.tail.length > 2 * this.limit) this.tail = this.tail.slice(-this.limit);
  }

  /** The text from the offset `since` on, with a line in place of what was dropped. */
  text(since = 0): string {
    const tail = this.tail.slice(this.head.length - this.limit);
    const tailStart = this.length - tail.length;
    const dropped = tailStart - Math.max(since, this.head.length);
    if (dropped <= 0) return safeSlice(this.head.slice(since) + tail.slice(Math.max(0, since - tailStart)), 0);
    return `${safeSlice(this.head, since)}\n[${dropped} characters dropped]\n${safeSlice(tail, 0)}`;
  }
}
