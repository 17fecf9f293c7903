/** JPEG's markers that start a frame; the three others of that range are tables. */
const isFrame = (marker: number): boolean => marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);

function jpegSides(bytes: Buffer): number[] {
  let at = 2;
  while (!isFrame(bytes.readUInt8(at + 1))) at += bytes[at + 1] === 0xff ? 1 : 2 + bytes.readUInt16BE(at + 2);
  return [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
}

function webpSides(bytes: Buffer): number[] {
  const variant = bytes.toString("latin1", 12, 16);
  if (variant === "VP8X") return [24, 27].map((at) => bytes.readUIntLE(at, 3) + 1);
  if (variant === "VP8L") return [0, 14].map((shift) => ((bytes.readUInt32LE(21) >> shift) & 0x3fff) + 1);
  return [26, 28].map((at) => bytes.readUInt16LE(at) & 0x3fff);
}

/** The media type, width and height of a PNG, JPEG, GIF or WebP. */
export function imageHeader(bytes: Buffer): { type: string; sides: number[] } | undefined {
  const start = bytes.toString("latin1", 0, 12);
  try {
    if (start.startsWith("\x89PNG")) return { type: "image/png", sides: [16, 20].map((at) => bytes.readUInt32BE(at)) };
    if (start.startsWith("GIF8")) return { type: "image/gif", sides: [6, 8].map((at) => bytes.readUInt16LE(at)) };
    if (start.startsWith("\xff\xd8")) return { type: "image/jpeg", sides: jpegSides(bytes) };
    return start.endsWith("WEBP") ? { type: "image/webp", sides: webpSides(bytes) } : undefined;
  } catch {
    return undefined;
  }
}

/** In pixels, from a data URL. Zero where it cannot be read. */
export function longestSide(url: string): number {
  return Math.max(0, ...(imageHeader(Buffer.from(url.slice(url.indexOf(",") + 1), "base64"))?.sides ?? []));
}
