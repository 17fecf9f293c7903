import { createHash } from "node:crypto";
import fs from "node:fs";
import * as z from "zod/mini";
import { takesImages } from "../../deepseek/models";
import { messageText } from "../../deepseek/wire";
import { factKey, type FactKey, type ChatLog } from "../../log/chat-log";
import type { RecordOf } from "../../log/records";
import { imageMegabytes, MAX_IMAGES, MAX_TOTAL_IMAGE_MEGABYTES } from "../../protocol/images";
import { attachment, distinct, MESSAGE_LIMIT, type Attachment, type Message } from "../../protocol/message";
import { Failure } from "../../support/errors";
import { longestSide } from "../../support/image-size";
import { parseJson } from "../../support/json";
import { t } from "../../support/l10n";
import type { Secrets } from "../../workspace/secrets/secrets";
import type { ApiKey } from "../api-key";
import type { ChatIdentity } from "../identity";
import type { ModelOptions } from "../model-options";
import type { ChatPart } from "../part";
import { userItem } from "../view/record-items";
import { imagesIn, LARGEST_SIDE, withImages } from "./stored-images";
import type { Outgoing, Unsent } from "./unsent";

interface Needs {
  identity: ChatIdentity;
  log: ChatLog;
  redact: (text: string) => string;
  secrets: Secrets;
  parts: readonly ChatPart[];
  apiKey: ApiKey;
  options: ModelOptions;
  unsent: Unsent;
}

const IMAGE_URL = /^data:image\/(?:png|jpeg|gif|webp);base64,/;

/** What the model was last sent for a place, or as the selection, the open file and the like. */
const attachedKey = (name: string): FactKey<string> => factKey(`attached:${name}`);

/** A message whose context has been read. */
interface Prepared extends Outgoing {
  /** What its text asks for, such as mentions. */
  derived: Attachment[];
  /** Its own images, and then those of its mentions. */
  allImages: string[];
}

/** A message's way into the history: it is checked, its context is read, and it is logged. */
export class Messages {
  constructor(private readonly chat: Needs) {}

  /** Throws with the reason where nothing, or not this message, can be sent. It changes nothing. */
  async check(input?: Message): Promise<void> {
    if (this.chat.identity.file && this.chat.log.records.length > 0 && !fs.existsSync(this.chat.identity.file)) {
      throw new Failure(
        "chat-deleted",
        t("This chat was deleted from disk, so nothing more can be stored in it. Start a /new one."),
      );
    }
    await this.chat.apiKey.reload();
    this.chat.apiKey.client();
    if (!input) return;
    if (!input.text.trim() && !input.images.length) throw new Error(t("The message is empty."));
    checkLength(input.text.length);
    checkImages(input.images, this.chat.options.current().model);
  }

  /** Checks a message that is to enter the history, and readies the parts for it. */
  async prepare(input: Outgoing, signal: AbortSignal): Promise<Prepared> {
    await this.check(input);
    for (const part of this.chat.parts) await part.beforeMessage?.(signal);
    return this.withContext(input, signal);
  }

  /** Reads a message's context as that is now, and adds what the parts attach to it. */
  async withContext(input: Outgoing, signal: AbortSignal): Promise<Prepared> {
    await this.chat.secrets.refreshForMessage();
    const derived: Attachment[] = [];
    for (const part of this.chat.parts) derived.push(...((await part.beforeSend?.(input.text, signal)) ?? []));
    const attachments: Attachment[] = [];
    for (let given of input.attachments) {
      for (const part of this.chat.parts) given = (await part.readAgain?.(given)) ?? given;
      attachments.push(given);
    }
    signal.throwIfAborted();
    checkLength(distinct([...attachments, ...derived]).reduce((sum, { text }) => sum + text.length, input.text.length));
    const allImages = [...input.images, ...derived.flatMap(({ image }) => image ?? [])];
    checkImages(allImages, this.chat.options.current().model);
    return { ...input, attachments, derived, allImages };
  }

  append(input: Prepared): void {
    const { id, text, shown, images, allImages, attachments, derived, guided } = input;
    const { log } = this.chat;
    const clean = (value: string): string => this.chat.redact(value).toWellFormed();
    const selectionsLast = (a: Attachment, b: Attachment): number =>
      Number(a.kind === "selection") - Number(b.kind === "selection");
    const { sent, facts } = unpaid(log, distinct([...attachments, ...derived]).sort(selectionsLast));

    const whole = [clean(text), ...sent.map((item) => item.text.toWellFormed())].join("\n\n");
    const toKeep = attachments.map((item) => (item.source && !item.source.excerpt ? { ...item, text: "" } : item));
    const context = toKeep.length > 0 ? log.blobs.put(clean(JSON.stringify(toKeep))) : undefined;
    log.append({
      type: "user",
      typed: clean(shown ?? text),
      attached: sent.length > 0 ? sent.map((item) => item.label) : undefined,
      given: {
        id,
        labels: attachments.map((item) => item.label),
        context,
        guided,
        mentionedImages: allImages.length - images.length || undefined,
      },
      message: { role: "user", content: withImages(whole, allImages) },
    });
    this.chat.unsent.sent(input);
    for (const [name, value] of facts) log.setFact(attachedKey(name), value);
  }

  /** A sent message as the user gave it. */
  given(record: RecordOf<"user">): Message {
    const { typed = "", given, message } = record;
    const whole = { text: typed, images: imagesIn(message).slice(0, userItem(record).images), guided: given?.guided };
    if (given?.labels.length === 0) return { ...whole, attachments: [] };
    const blob = this.chat.log.blobs.get(given?.context ?? "")?.toString() ?? "";
    return { ...whole, attachments: z.array(attachment).safeParse(parseJson(blob)).data ?? contextInText(record) };
  }
}

function checkLength(length: number): void {
  if (length <= MESSAGE_LIMIT) return;
  throw new Failure(
    "message-too-long",
    t("The message has {0} characters; the limit is {1}. Save the text to a file and name it.", length, MESSAGE_LIMIT),
  );
}

function checkImages(images: readonly string[], model: string): void {
  if (images.length === 0) return;
  if (!takesImages(model))
    throw new Failure("no-vision", t("{0} takes no images. Remove them, or switch to deepseek-flash.", model));
  if (!images.every((url) => IMAGE_URL.test(url))) throw new Error(t("Images must be PNG, JPEG, GIF or WebP."));
  if (images.some((url) => longestSide(url) > LARGEST_SIDE)) {
    throw new Failure(
      "image-too-large",
      t("An image has a side of more than {0} pixels. Remove it and attach it again, which scales it.", LARGEST_SIDE),
    );
  }
  if (images.length > MAX_IMAGES) throw new Error(t("A message takes at most {0} images.", MAX_IMAGES));
  if (imageMegabytes(images) > MAX_TOTAL_IMAGE_MEGABYTES) {
    throw new Error(t("A message takes at most {0} MB of images.", MAX_TOTAL_IMAGE_MEGABYTES));
  }
}

/** Context that the request holds already is left out, or only named where the model must know that it is meant. */
function unpaid(log: ChatLog, attachments: readonly Attachment[]): { sent: Attachment[]; facts: Map<string, string> } {
  const sinceCut = log.last("break", (record) => Boolean(record.summary ?? record.replace))?.id ?? "";
  const fingerprint = (text: string): string =>
    createHash("sha1").update(sinceCut).update(text).digest("hex").slice(0, 16);
  const facts = new Map<string, string>();
  const isKnown = (name: string, text: string): boolean => {
    const known = (facts.get(name) ?? log.fact(attachedKey(name))) === fingerprint(text);
    if (!known) facts.set(name, fingerprint(text));
    return known;
  };
  const bodies = new Set<string>();
  const sent = attachments.flatMap((item) => {
    const heading = item.text.split("\n", 1).join("");
    const body = item.text.slice(heading.length);
    const isCurrent = isKnown(item.kind === "selection" ? "selection" : item.key, item.text);
    const isHeld = item.place !== undefined && isKnown(`at:${item.place}`, body);
    const repeats = item.kind === "selection" && bodies.has(body);
    bodies.add(body);
    // The model may have seen or made another version since.
    if (isHeld && item.kind === "file") return { ...item, text: `${heading} (now exactly as it was last attached)` };
    if (isCurrent && !item.image && (isHeld || item.place === undefined)) return [];
    return isHeld || repeats ? { ...item, text: `${heading} (unchanged, as above)` } : item;
  });
  return { sent, facts };
}

/** Without its blob, a message's context is still there as the end of its text. */
function contextInText({ id, typed = "", attached = [], message }: RecordOf<"user">): Attachment[] {
  const text = messageText(message);
  if (!text.startsWith(`${typed}\n\n`) || attached.every((label) => typed.includes(`@${label}`))) return [];
  return [{ key: `sent:${id}`, label: attached.join(", "), text: text.slice(typed.length + 2) }];
}
