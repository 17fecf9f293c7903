// In a stored copy of a file, a stand-in takes the place of the DeepSeek key.
import { createHash } from "node:crypto";

export const STAND_IN = /\[DeepSeek key #[0-9a-f]{12}\]/;

export function standInFor(key: string): string {
  return `[DeepSeek key #${createHash("sha256").update(key).digest("hex").slice(0, 12)}]`;
}

/** As UTF-16 of either byte order has it. */
const wide = (text: string): string => [...text].join("\0");

export const holds = (bytes: Buffer, text: string): boolean =>
  bytes.includes(text, 0, "latin1") || bytes.includes(wide(text), 0, "latin1");

export function swapped(bytes: Buffer, from: string, to: string): Buffer {
  if (!holds(bytes, from)) return bytes;
  const text = bytes.toString("latin1").split(from).join(to);
  return Buffer.from(text.split(wide(from)).join(wide(to)), "latin1");
}
