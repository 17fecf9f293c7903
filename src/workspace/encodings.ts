import {
  BYTE_ORDER_MARKS,
  codePages,
  decodeBytes,
  isUnicode,
  SNIFFED_BYTES,
  type DecodedText,
} from "../support/decode";
import { t } from "../support/l10n";

function looksBinary(text: string): boolean {
  const sample = text.slice(0, SNIFFED_BYTES);
  // oxlint-disable-next-line no-control-regex -- those that text does not have
  const controls = sample.match(/[^\x07-\r\x1a-\uffff]/g)?.length ?? 0;
  return sample.includes("\0") || controls > Math.max(2, sample.length / 20);
}

/** Undefined for binary data. `hint`, in VS Code's names, decides where the bytes leave room for doubt. */
export async function decodeText(bytes: Buffer, hint?: string): Promise<DecodedText | undefined> {
  const decoded = decodeBytes(bytes, hint);
  return looksBinary(decoded.text) ? undefined : decoded;
}

function unencodable(name: string, encoding: string, character: string): Error {
  const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const shown = character.isWellFormed() ? `${character} (U+${code})` : `U+${code}`;
  return new Error(
    t("{0} is in {1}, which cannot hold {2}. Use an escape or another character.", name, encoding, shown),
  );
}

/** Throws rather than write a `?` for a character that the encoding lacks. `name` is for that message. */
export async function encodeText(text: string, encoding: string, name: string): Promise<Buffer> {
  if (!text.isWellFormed()) throw unencodable(name, encoding, /\p{Surrogate}/u.exec(text)?.[0] ?? "");
  if (isUnicode(encoding)) {
    const body = Buffer.from(text, encoding.startsWith("utf8") ? "utf8" : "utf16le");
    if (encoding.startsWith("utf16be")) body.swap16();
    const mark = BYTE_ORDER_MARKS[encoding];
    return mark ? Buffer.concat([mark, body]) : body;
  }
  const { iconv } = codePages();
  const bytes = iconv.encode(text, encoding);
  const back = iconv.decode(bytes, encoding, { stripBOM: false });
  if (back === text && !text.includes("\uFFFD")) return bytes;
  let at = 0;
  while (at < text.length - 1 && text[at] === back[at] && text[at] !== "\uFFFD") at++;
  throw unencodable(name, encoding, String.fromCodePoint(text.codePointAt(at) ?? 0));
}
