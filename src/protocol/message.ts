import * as z from "zod/mini";

/** In characters, with the context. */
export const MESSAGE_LIMIT = 1_000_000;

/** Some text of a file, with enough around it to find its place again after a change. */
const excerpt = z.object({ before: z.string(), text: z.string(), after: z.string(), line: z.number() });
export type Excerpt = z.output<typeof excerpt>;

/** Context that goes with a message. */
export const attachment = z.object({
  /** A message holds one attachment for each key. */
  key: z.string(),
  label: z.string(),
  /** What the model reads: a line that says what it is, and then the thing itself. */
  text: z.string(),
  kind: z.optional(z.enum(["file", "selection", "folder", "terminal", "context"])),
  /** The file and lines that it quotes. What the model was last sent for a place is not sent again. */
  place: z.optional(z.string()),
  /** Where `text` is read again when the message is sent. */
  source: z.optional(z.object({ file: z.string(), excerpt: z.optional(excerpt) })),
  /** A data URL, for a mention of an image. */
  image: z.optional(z.string()),
  /** The front end adds it to every message, so it is not handed back with one. */
  implicit: z.optional(z.boolean()),
});
export type Attachment = z.output<typeof attachment>;

/** All that the user gives at once. It is the same value in the input, in the queue, on disk and in a resend. */
export const message = z.object({
  text: z.string(),
  /** Data URLs. */
  images: z.array(z.string()),
  attachments: z.array(attachment),
  /** Guided thinking for this message, whatever the setting. */
  guided: z.optional(z.boolean()),
  /** What the user typed, where `text` is what a command such as /skill made of it. */
  shown: z.optional(z.string()),
});
export type Message = z.output<typeof message>;

export function messageOf(given: Partial<Message> = {}): Message {
  return { ...given, text: given.text ?? "", images: given.images ?? [], attachments: given.attachments ?? [] };
}

/** The last of each key. */
export function distinct(attachments: readonly Attachment[]): Attachment[] {
  return [...new Map(attachments.map((item) => [item.key, item])).values()];
}

/** Text that was not sent goes ahead of what has been typed since. */
export function withReturned(typed: string, returned: string): string {
  return typed === returned ? typed : [returned, typed].filter(Boolean).join("\n");
}

/** An answer's text, where the user has put their reason into a message. */
export const SEE_NEXT_MESSAGE = "(see the next message)";

/** The names of the other text boxes, for the `write` intent and `ChatState.boxes`. */
export const resendBox = (item: string): string => `resend:${item}`;
export const queuedBox = (id: string): string => `queued:${id}`;

/** What the `image` query calls an image of a sent message. */
export const sentImage = (item: string, index: number): string => `${item}:${index}`;
export const TASK_BOX = "task";
