// Every request carries all images of the history, so one that DeepSeek refuses would end the chat for good.
import { messageText, type ContentPart, type HistoryMessage } from "../../deepseek/wire";
import type { ChatLog } from "../../log/chat-log";
import type { HistoryEntry, History } from "../../log/history";
import { MAX_IMAGE_SIDE } from "../../protocol/images";
import { noticeItem } from "../../protocol/items";
import { longestSide } from "../../support/image-size";
import { t } from "../../support/l10n";
import type { View } from "../view/view";

interface Needs {
  log: ChatLog;
  history: History;
  view: View;
}

/** DeepSeek's limit for a side, in a request with fewer than `MANY` images. */
export const LARGEST_SIDE = 8192;
const MANY = 15;
/** Of a request's 48 MiB, the rest is left for the text of a full window. */
const MAX_URL_BYTES = 40 * 2 ** 20;
const LEFT_OUT = "[The images of this message were left out, since the API does not take them.]";

interface Images {
  count: number;
  side: number;
  bytes: number;
}

const measured = new WeakMap<HistoryMessage, Images>();

export function imagesIn({ content }: HistoryMessage): string[] {
  return typeof content === "string" ? [] : content.flatMap((part) => ("image_url" in part ? part.image_url.url : []));
}

export function withImages(text: string, images: readonly string[]): string | ContentPart[] {
  const parts = images.map((url): ContentPart => ({ type: "image_url", image_url: { url } }));
  return parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
}

function measure({ message }: HistoryEntry): Images {
  const urls = imagesIn(message);
  const images = measured.get(message) ?? {
    count: urls.length,
    side: Math.max(...urls.map(longestSide)),
    bytes: urls.reduce((sum, url) => sum + url.length, 0),
  };
  measured.set(message, images);
  return images;
}

export function entriesWithImages({ history }: { history: History }): HistoryEntry[] {
  return history.entries.filter(({ message }) => imagesIn(message).length > 0);
}

function total(entries: readonly HistoryEntry[], field: "count" | "bytes"): number {
  return entries.reduce((sum, entry) => sum + measure(entry)[field], 0);
}

/** Runs before each request. Leaves out the images that break one of DeepSeek's limits. */
export function fitImages(chat: Needs): void {
  const all = entriesWithImages(chat);
  let kept = all.filter((entry) => measure(entry).side <= LARGEST_SIDE);
  if (total(kept, "count") >= MANY) kept = kept.filter((entry) => measure(entry).side <= MAX_IMAGE_SIDE);
  // Half goes at once, since each time costs a cache miss.
  if (total(kept, "bytes") > MAX_URL_BYTES) while (total(kept, "bytes") > MAX_URL_BYTES / 2) kept.shift();
  const refused = all.filter((entry) => !kept.includes(entry));
  if (refused.length > 0) leaveOut(chat, refused);
}

/** For a server that takes fewer bytes than DeepSeek does. The heaviest go first. Says whether there were any. */
export function halveImages(chat: Needs): boolean {
  const kept = entriesWithImages(chat).sort((a, b) => measure(b).bytes - measure(a).bytes);
  const half = total(kept, "bytes") / 2;
  const refused: HistoryEntry[] = [];
  while (total(kept, "bytes") > half) refused.push(...kept.splice(0, 1));
  if (refused.length > 0) leaveOut(chat, refused, t("The server refused a request of this size (HTTP 413)."));
  return refused.length > 0;
}

/** For a refusal that `fitImages` could not foresee, such as a gateway's. */
export function dropImages(chat: Needs): void {
  const entries = entriesWithImages(chat);
  if (entries.length === 0) throw new Error(t("The model is sent no images in this chat."));
  leaveOut(chat, entries);
}

function leaveOut(chat: Needs, entries: readonly HistoryEntry[], cause?: string): void {
  const replace = Object.fromEntries(entries.map(({ id, message }) => [id, `${messageText(message)}\n\n${LEFT_OUT}`]));
  const count = total(entries, "count");
  const effect = t("The model no longer sees {0} of this chat's images. Attach again any that it still needs.", count);
  chat.log.append({ type: "break", reason: "repair", tokens: chat.history.tokens(), replace });
  chat.view.keep(noticeItem("images-dropped", cause ? `${cause} ${effect}` : effect));
}
