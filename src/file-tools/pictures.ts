// An image as the model is shown it, whether it reads the file or the user mentions it.
import path from "node:path";
import type { Overlay } from "../proposal/overlay";
import { held, type Bytes } from "../support/bytes";
import { Failure } from "../support/errors";
import { imageHeader } from "../support/image-size";
import { t } from "../support/l10n";
import type { FileState } from "../workspace/path-state";
import { locate } from "./file-access";

/** Nothing scales a file, and every later request carries it again. */
const MAX_PICTURE_MEGABYTES = 5;
const MAX_PICTURE_SIDE = 4096;

export interface Picture {
  /** As shown. */
  path: string;
  /** A data URL. */
  url: string;
}

export interface PictureSource {
  overlay: Overlay;
  allowRead(file: string): Promise<void>;
  /** A file that the chat's commands wrote in their private tree. */
  written(file: string): Promise<FileState | undefined>;
}

async function bytesAt(source: PictureSource, input: string): Promise<[shown: string, Bytes | undefined]> {
  const { overlay } = source;
  let located;
  try {
    located = locate(overlay, input);
  } catch (error) {
    const outside = path.isAbsolute(input) ? await source.written(path.resolve(input)) : undefined;
    if (!outside) throw error;
    return [input, outside.bytes];
  }
  if (located.secret) await source.allowRead(input);
  const written = overlay.isPending(located.file) ? undefined : await source.written(located.file);
  return [located.path, written?.bytes ?? (await overlay.bytes(located.file))];
}

/** Undefined where that is no image, or is not there. */
export async function readPicture(source: PictureSource, input: string): Promise<Picture | undefined> {
  if (!/\.(png|jpe?g|gif|webp)$/i.test(input)) return undefined;
  const [shown, found] = await bytesAt(source, input);
  const bytes = held(found);
  const header = bytes && imageHeader(bytes);
  if (!bytes || !header) return undefined;
  const megabytes = bytes.length / 2 ** 20;
  if (Math.max(...header.sides) > MAX_PICTURE_SIDE || megabytes > MAX_PICTURE_MEGABYTES) {
    const size = t("{0} has {1} pixels and {2} MB.", shown, header.sides.join("×"), megabytes.toFixed(1));
    const way = t(
      "The limits are {0} pixels a side and {1} MB: crop it, scale it down or save it as JPEG.",
      MAX_PICTURE_SIDE,
      MAX_PICTURE_MEGABYTES,
    );
    throw new Failure("image-too-large", `${size} ${way}`);
  }
  // The API would refuse it, and with it every later request.
  if (header.type === "image/png" && !bytes.includes("IEND")) throw new Error(t("{0} is cut off or damaged.", shown));
  return { path: shown, url: `data:${header.type};base64,${bytes.toString("base64")}` };
}
