import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import {
  imageMegabytes,
  MAX_IMAGE_MEGABYTES,
  MAX_IMAGES,
  MAX_TOTAL_IMAGE_MEGABYTES,
  scaledSize,
  type ImageFile,
} from "../../src/protocol/images";
import { t } from "../../src/support/l10n";
import { post } from "../host";
import { chat, focusInput, images } from "../store";

const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);
/** VS Code puts only the first of several dragged files in the standard list. */
const URI_LISTS = ["application/vnd.code.uri-list", "text/uri-list"];

/** Why the last paste or drop was refused. */
export const attachmentProblem = signal<string | undefined>(undefined);

function refusal(file: File): string | undefined {
  if (!IMAGE_TYPES.has(file.type)) {
    return t("{0} is not a PNG, JPEG, GIF or WebP image. Add other files with @, or from the Explorer.", file.name);
  }
  if (!chat.value?.takesImages) return t("{0} takes no images. Choose another model first.", chat.value?.model ?? "");
  return images.value.length >= MAX_IMAGES ? t("A message takes at most {0} images.", MAX_IMAGES) : undefined;
}

function readDataUrl(file: Blob): Promise<string | undefined> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(typeof reader.result === "string" ? reader.result : undefined);
    reader.readAsDataURL(file);
  });
}

/** An image that is small enough stays as it is. Rejects where the file is no image after all. */
async function scaled(file: File): Promise<Blob> {
  const bitmap = await createImageBitmap(file);
  try {
    const { width, height } = scaledSize(bitmap);
    const fits = (image: Blob): boolean => image.size <= MAX_IMAGE_MEGABYTES * 2 ** 20;
    if (width === bitmap.width && height === bitmap.height && fits(file)) return file;
    const canvas = new OffscreenCanvas(width, height);
    const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, 0, 0, width, height);
    const lossless = file.type === "image/jpeg" ? undefined : await canvas.convertToBlob({ type: "image/png" });
    if (lossless && fits(lossless)) return lossless;
    // JPEG would make what is transparent black.
    context.globalCompositeOperation = "destination-over";
    context.fillStyle = "white";
    context.fillRect(0, 0, width, height);
    return await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
  } finally {
    bitmap.close();
  }
}

/** Resolves to why it was not added. */
async function addImage(file: File): Promise<string | undefined> {
  const problem = refusal(file);
  if (problem) return problem;
  const name = chat.value?.name;
  const url = await scaled(file).then(readDataUrl, () => undefined);
  if (!url) return t("{0} could not be read.", file.name);
  if (chat.value?.name !== name) return t("{0} was not attached, since you left its chat.", file.name);
  const all = [...new Set([...images.value, url])];
  if (imageMegabytes(all) > MAX_TOTAL_IMAGE_MEGABYTES) {
    return t("A message takes at most {0} MB of images.", MAX_TOTAL_IMAGE_MEGABYTES);
  }
  images.value = all;
  post({ kind: "addImage", url });
  return undefined;
}

let attaching: Promise<void> | undefined;

function addImages(files: readonly File[]): void {
  attachmentProblem.value = undefined;
  const added = (attaching ?? Promise.resolve()).then(async () => {
    for (const file of files) attachmentProblem.value = (await addImage(file)) ?? attachmentProblem.value;
    if (attaching === added) attaching = undefined;
  });
  attaching = added;
}

/** The browser's own dialog, so that the image comes from the user's machine in a remote window too. */
export function pickImages(): void {
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  picker.accept = [...IMAGE_TYPES].join();
  picker.onchange = () => addImages([...(picker.files ?? [])]);
  picker.click();
}

export function addImageFiles(files: readonly ImageFile[]): void {
  const bytesOf = (base64: string): Uint8Array<ArrayBuffer> =>
    Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  addImages(files.map(({ name, type, base64 }) => new File([bytesOf(base64)], name, { type })));
}

/** Enter right after a paste must not send the text without its image. */
export function whenAttached(act: () => void): void {
  if (attaching) void attaching.then(() => attachmentProblem.value ?? whenAttached(act));
  else act();
}

/** Office programs copy text together with a picture of it, and then the text is what was meant. */
export function pasteImages(event: ClipboardEvent): void {
  const data = event.clipboardData;
  if (!data?.files.length || (data.types.includes("text/html") && data.getData("text/plain"))) return;
  event.preventDefault();
  addImages([...data.files]);
}

function carriesFiles({ dataTransfer }: DragEvent): boolean {
  return dataTransfer?.types.some((type) => type === "Files" || URI_LISTS.includes(type)) ?? false;
}

function takeDrop(data: DataTransfer): void {
  const files = [...data.files];
  const list = URI_LISTS.map((type) => data.getData(type)).find(Boolean) ?? "";
  const uris = list.split(/\r?\n/).filter((line) => line !== "" && !line.startsWith("#"));
  if (uris.length > 0 && !files.some((file) => IMAGE_TYPES.has(file.type))) post({ kind: "drop", uris });
  else addImages(files);
  focusInput();
}

/** Takes files dropped anywhere in the panel. Returns whether some are being held over it. */
export function useAttachmentDrop(): boolean {
  const [dropping, setDropping] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const onDrag = (event: DragEvent): void => {
      if (!carriesFiles(event)) return;
      event.preventDefault();
      event.stopPropagation();
      setDropping(event.type === "dragleave" ? event.relatedTarget !== null : event.type !== "drop");
      if (event.type === "drop" && event.dataTransfer) takeDrop(event.dataTransfer);
    };
    for (const type of ["dragenter", "dragover", "dragleave", "drop"] as const) {
      document.addEventListener(type, onDrag, { signal: listening.signal });
    }
    return () => listening.abort();
  }, []);
  return dropping;
}
