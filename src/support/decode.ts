// Where bytes become text: by the byte order mark, as UTF-8, in the declared encoding, and only then by a guess.
import { isAscii, isUtf8 } from "node:buffer";

export interface DecodedText {
  /** Without its byte order mark, and with its own line endings. */
  text: string;
  /** VS Code's name for it, or `utf16le-nobom` and `utf16be-nobom`. */
  encoding: string;
  /** Encoding `text` gives the same bytes again. */
  exact: boolean;
}

export const SNIFFED_BYTES = 8192;
export const BYTE_ORDER_MARKS: Record<string, Buffer> = {
  utf8bom: Buffer.of(0xef, 0xbb, 0xbf),
  utf16le: Buffer.of(0xff, 0xfe),
  utf16be: Buffer.of(0xfe, 0xff),
};

/** What may be guessed: jschardet's name for each, and VS Code's. */
const WITH_NULS = { "utf-16-le": "utf16le-nobom", "utf-16-be": "utf16be-nobom", "Windows-1252": "utf8" };
const CYRILLIC = { "Windows-1251": "windows1251", IBM866: "cp866", "KOI8-R": "koi8r" };
const NOT_CYRILLIC = {
  "Windows-1252": "windows1252",
  GB18030: "gbk",
  Big5: "cp950",
  CP932: "shiftjis",
  "EUC-JP": "eucjp",
  CP949: "euckr",
};

export const isUnicode = (encoding: string): boolean => encoding.startsWith("utf");

/** Read on first use, which UTF-8 never is. */
export function codePages(): typeof import("./decode.vendor") {
  // oxlint-disable-next-line typescript/no-require-imports -- settings and output are decoded synchronously
  return require("./decode.vendor") as typeof import("./decode.vendor");
}

/** `names` must hold Windows-1252, jschardet's last resort, or it warns on the console. */
function detect(sample: string | Buffer, names: Record<string, string>): string[] {
  const ranked = codePages().detectAll(sample, { detectEncodings: Object.keys(names), minimumThreshold: 0 });
  return ranked.flatMap(({ encoding }) => names[encoding ?? ""] ?? []);
}

/**
 * What bytes that are not valid UTF-8 may be in, the likeliest first. Left to itself, jschardet takes UTF-8 with one broken
 * byte for a code page, and half of all short Western comments for Russian, so it is offered only what can be meant.
 */
export function guessEncodings(bytes: Buffer): string[] {
  // Each line from its first word beyond ASCII, since the code around it drowns every statistic.
  const words = bytes.toString("latin1").match(/(?:\b[A-Za-z]{1,20})?[\x80-\xff][ -\xff]*/g) ?? [];
  const sample = `\n${words.join("\n")}`.slice(0, SNIFFED_BYTES);
  const count = (pattern: RegExp, text: string): number => text.match(pattern)?.join("").length ?? 0;
  const asUtf8 = bytes.toString();
  if (count(/[^\0-\x7f\uFFFD]+/g, asUtf8) > 3 * count(/\uFFFD+/g, asUtf8)) return [];
  const hasWholeWords = 3 * count(/[\x80-\xff]{3,}/g, sample) > count(/[\x80-\xff]+/g, sample);
  return detect(sample, { ...NOT_CYRILLIC, ...(hasWholeWords && CYRILLIC) });
}

/** Node keeps a long Latin-1 text outside the heap, where V8 lets far less garbage pile up. */
export function fromUtf8(bytes: Buffer): string {
  return bytes.toString(isAscii(bytes) ? "latin1" : "utf8");
}

function decodeUnicode(bytes: Buffer, encoding: string): DecodedText {
  const body = bytes.subarray(BYTE_ORDER_MARKS[encoding]?.length ?? 0);
  if (encoding.startsWith("utf8")) return { text: fromUtf8(body), encoding, exact: isUtf8(body) };
  const units = Buffer.from(body.subarray(0, body.length & ~1));
  const text = (encoding.startsWith("utf16be") ? units.swap16() : units).toString("utf16le");
  return { text: text.toWellFormed(), encoding, exact: units.length === body.length && text.isWellFormed() };
}

/** Undefined where the encoding is no known code page, or has no character for some of the bytes. */
function decodeWhole(bytes: Buffer, encoding: string): DecodedText | undefined {
  if (isUnicode(encoding)) return undefined;
  const { iconv } = codePages();
  if (!iconv.encodingExists(encoding)) return undefined;
  const text = iconv.decode(bytes, encoding, { stripBOM: false });
  if (text.includes("\uFFFD")) return encoding === "gbk" ? decodeWhole(bytes, "gb18030") : undefined;
  return { text, encoding, exact: iconv.encode(text, encoding).equals(bytes) };
}

/** `declared` decides wherever the bytes allow it. What fits no encoding is read as UTF-8, and is not `exact`. */
export function decodeBytes(bytes: Buffer, declared?: string): DecodedText {
  const marked = Object.entries(BYTE_ORDER_MARKS).find(([, mark]) => mark.equals(bytes.subarray(0, mark.length)));
  if (marked) return decodeUnicode(bytes, marked[0]);
  const head = bytes.subarray(0, SNIFFED_BYTES);
  if (head.includes(0)) return decodeUnicode(bytes, detect(head, WITH_NULS)[0] ?? "utf8");
  const utf8 = isUtf8(bytes);
  let decoded = declared && (!utf8 || isAscii(bytes)) ? decodeWhole(bytes, declared) : undefined;
  for (const encoding of utf8 || decoded ? [] : guessEncodings(bytes)) decoded ??= decodeWhole(bytes, encoding);
  return decoded ?? decodeUnicode(bytes, "utf8");
}
