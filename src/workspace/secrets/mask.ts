import { createHmac } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { matchesIn, secretsInBlocks } from "./blocks";
import { isSecretPath } from "./files";
import { secretsByForm, type Span } from "./forms";
import { Literals } from "./literals";

/** Stands for a value that nothing will put back. */
export const MASK = "[masked]";
/** Stands for one value, the same each time, so that an edit can put that value back. */
export const PLACEHOLDER = /\[masked:[\da-f]{6}\]/g;
const ANY_MASK = /\[masked(:[\da-f]{6})?\]/g;
/** A longer secret is looked for in pieces. */
const PIECE = 1000;

let salt: string | undefined;

/** A plain hash would let a weak password be guessed. The salt lasts across restarts, and is stored and sent nowhere. */
export function saltedHash(value: string): Buffer {
  if (salt === undefined) {
    const home = fs.statSync(os.homedir(), { bigint: true, throwIfNoEntry: false });
    salt = `${os.hostname()} ${home?.ino} ${home?.birthtimeNs === home?.ctimeNs ? "" : home?.birthtimeNs}`;
  }
  return createHmac("sha256", salt).update(value).digest();
}

export function placeholderFor(value: string): string {
  return `[masked:${saltedHash(value).toString("hex", 0, 3)}]`;
}

/** Texts to look for, each with how much of its start, such as `NAME=`, may stay. A line break at its end stays too. */
export type KnownSecrets = Map<string, number>;

/** Hides secrets that are known by value, by form or by their surroundings. Every line break stays where it is. */
export class Mask {
  private readonly known: KnownSecrets = new Map();
  private readonly literals: Literals;

  /**
   * `isShown` names the values that the user has let the model see, `isSecretFile` the files whose diffs are hidden,
   * and `isDenied` those whose lines are, where a search prints them.
   */
  constructor(
    known: KnownSecrets = new Map(),
    private readonly isShown: (value: string) => boolean = () => false,
    readonly isSecretFile: (name: string) => boolean = isSecretPath,
    private readonly isDenied?: (name: string) => boolean,
  ) {
    for (const [secret, kept] of known) {
      const size = Math.ceil(secret.length / Math.ceil(secret.length / PIECE));
      for (let at = 0; at < secret.length; at += size) this.known.set(secret.slice(at, at + size), at ? 0 : kept);
    }
    this.literals = new Literals(this.known.keys());
  }

  /** A second pass changes nothing. */
  apply(text: string): string {
    return this.hide(text, this.find(text));
  }

  /** In order and apart, whether the user has shown them or not. */
  find(text: string): Span[] {
    const found = [...secretsByForm(text), ...secretsInBlocks(text, this.isSecretFile).spans];
    if (this.isDenied) for (const span of matchesIn(text, this.isDenied)) found.push(span);
    for (const [index, secret] of this.literals.in(text)) {
      found.push([index + (this.known.get(secret) ?? 0), index + secret.replace(/\n$/, "").length]);
    }
    const masked = new Uint8Array(found.length > 0 ? text.length : 0);
    for (const { 0: mask, index } of text.matchAll(ANY_MASK)) masked.fill(1, index, index + mask.length);
    const spans: Span[] = [];
    for (const [start, end] of found.sort(([a], [b]) => a - b)) {
      if (start >= end || masked.subarray(start, end).includes(1)) continue;
      const last = spans.at(-1);
      if (last && start < last[1]) last[1] = Math.max(last[1], end);
      else spans.push([start, end]);
    }
    return spans;
  }

  /** The text from `from` up to `to`, with a placeholder for each of `spans`. */
  hide(text: string, spans: readonly Span[], from: number = 0, to: number = text.length): string {
    let result = "";
    for (const [start, end] of spans) {
      if (end <= from || end > to || this.isShown(text.slice(start, end))) continue;
      result += text.slice(from, Math.max(from, start)) + placeholderFor(text.slice(start, end));
      from = end;
    }
    return result + text.slice(from, to);
  }

  /** Where the end of `text` may be the start of a known secret, or else its length. */
  knownStart(text: string): number {
    let at = this.known.size > 0 ? Math.max(text.lastIndexOf("\n") + 1, text.length - PIECE) : text.length;
    while (at < text.length && !this.literals.someStartsWith(text.slice(at))) at++;
    return at;
  }
}

/** How much of a line is held back at most, and how much before that is kept to judge it by. */
const REACH = 8192;
/** A last word that is no value and no token yet, such as "45%" or a row of dots. A token's start tells nothing. */
const HARMLESS_END = /(?<![:=]\s*|Bearer|Basic)(?:^|\s)(?:[^\s:=]{0,8}|[^\sA-Z\d_:=-]+)$|\s$/;

/** Masks a text that comes in chunks, wherever they are cut. It holds back only what may yet become a secret. */
export class MaskStream {
  /** The current line, after the first line of its block if it is in one. */
  private text = "";
  private passed = 0;

  constructor(private readonly mask: Mask) {}

  write(chunk: string): string {
    const text = this.text + chunk;
    const lineStart = text.lastIndexOf("\n") + 1;
    const { opener = "" } = secretsInBlocks(text, this.mask.isSecretFile);
    const recent = Math.max(lineStart, text.length - REACH);
    const word = HARMLESS_END.test(text.slice(-40)) ? text.length : Math.max(recent, text.lastIndexOf(" ") + 1);
    let settled = opener ? recent : Math.min(word, this.mask.knownStart(text));
    const spans = this.mask.find(text);
    const open = spans.find(([start, end]) => start < settled && (end > settled || end === text.length));
    if (open) settled = text.length - open[0] > REACH ? open[1] : open[0];
    settled = Math.max(settled, this.passed);

    const result = this.mask.hide(text, spans, this.passed, settled);
    const kept = Math.max(lineStart, settled - REACH);
    this.text = opener + text.slice(kept);
    this.passed = opener.length + settled - kept;
    return result;
  }

  end(): string {
    // A known line is masked also where the output ends without its line break.
    return this.mask.hide(this.text, this.mask.find(`${this.text}\n`), this.passed);
  }
}
