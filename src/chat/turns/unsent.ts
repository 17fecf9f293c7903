// A message is the draft, then queued, then being sent, and then in the log; or it goes back into the draft.
// Until it is in the log it is here, and on disk, together with what is typed in the chat's other boxes.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import * as z from "zod/mini";
import type { ChatLog } from "../../log/chat-log";
import { OLD_TASK_BOX } from "../../log/old-formats";
import { ticketIn } from "../../log/task";
import { UnsentFile } from "../../log/unsent-file";
import type { FrontEnd } from "../../protocol/front-end";
import {
  distinct,
  message,
  messageOf,
  queuedBox,
  resendBox,
  TASK_BOX,
  withReturned,
  type Message,
} from "../../protocol/message";
import type { ChatState } from "../../protocol/state";
import { Emitter } from "../../support/emitter";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import type { ChatIdentity } from "../identity";
import type { ChatPart } from "../part";
import type { View } from "../view/view";

interface Needs {
  frontEnd: FrontEnd;
  identity: ChatIdentity;
  log: ChatLog;
  redact: (text: string) => string;
  view: View;
  isAsking: (box: string) => boolean;
}

const SAVE_MS = 100;
/** Starts the name of a box that goes with its question. */
export const QUESTION_BOX = "question:";

const outgoing = z.extend(message, { id: z.string() });
/** A message on its way. The log records its `id`, so that a crash cannot have it sent twice. */
export type Outgoing = z.output<typeof outgoing>;

const stored = z.object({
  draft: message,
  queue: z.array(outgoing),
  boxes: z.array(z.tuple([z.string(), z.string()])),
});

/** One draft with `text`, and all that the user gave with `messages`. */
function joined(text: string, messages: readonly Message[]): Message {
  return {
    text,
    images: [...new Set(messages.flatMap(({ images }) => images))],
    attachments: distinct(messages.flatMap(({ attachments }) => attachments).filter(({ implicit }) => !implicit)),
    guided: messages.findLast(({ guided }) => guided !== undefined)?.guided,
  };
}

export class Unsent implements ChatPart {
  private draft = messageOf();
  private queue: Outgoing[] = [];
  private sending: Outgoing[] = [];
  /** On their way in an earlier process, which may still be at work. */
  private stranded: Outgoing[] = [];
  private boxes = new Map<string, string>();
  private readonly file: UnsentFile | undefined;
  private readonly changes = new Emitter();
  private saving: NodeJS.Timeout | undefined;
  private closed = false;
  private warned = false;
  readonly onChange = this.changes.subscribe;

  constructor(private readonly chat: Needs) {
    this.file = chat.identity.file === undefined ? undefined : new UnsentFile(chat.identity.file, chat.frontEnd.id);
  }

  start(): void {
    const { file } = this;
    if (!file) return;
    const found = file.takeOver(
      (value) => stored.safeParse(value).data,
      (problem) => this.chat.view.notice("unsent-unreadable", problem),
    );
    if (found.length === 0) return;
    const withImages = <Given extends Message>(given: Given): Given => {
      const images = given.images.flatMap((name) => file.image(name) ?? []);
      if (images.length < given.images.length) {
        this.chat.view.notice("image-gone", t("An image that you had not sent is gone from disk. Attach it again."));
      }
      return { ...given, images };
    };
    const drafts = found.map(({ draft }) => withImages(draft));
    this.draft = joined([...new Set(drafts.map(({ text }) => text))].filter(Boolean).join("\n"), drafts);
    const queued = new Map(found.flatMap(({ queue }) => queue).map((given) => [given.id, given]));
    this.stranded = [...queued.values()].map(withImages);
    this.boxes = new Map(found.flatMap(({ boxes }) => boxes));
  }

  get(): Message {
    return this.draft;
  }

  set(change: Partial<Message>): void {
    this.draft = { ...this.draft, ...change };
    this.saveSoon();
    this.changes.emit();
  }

  box(name: string): string | undefined {
    return this.boxes.get(name);
  }

  /** Without `text`, the box is closed. */
  write(name: string, text?: string): void {
    if (text === this.boxes.get(name)) return;
    if (text === undefined || !this.boxes.has(name)) this.chat.view.redraw();
    if (text === undefined) this.boxes.delete(name);
    else this.boxes.set(name, text);
    this.saveSoon();
  }

  enqueue(given: Message): void {
    this.queue.push({ ...given, id: randomUUID() });
    this.save();
    this.chat.view.redraw();
  }

  /** Empty text removes it, unless it has images and `text` is what is left of an edit. */
  editQueued(id: string, text: string): void {
    const queued = this.queue.find((candidate) => candidate.id === id);
    const edited = this.boxes.delete(queuedBox(id));
    if (!queued) {
      // Its box, if that was still open, has gone back into the input already.
      if (edited) this.giveBack(messageOf({ text }));
      return;
    }
    const stays = text.trim() !== "" || (edited && queued.images.length > 0);
    const changed = text === (queued.shown ?? queued.text) ? queued : { ...queued, text, shown: undefined };
    this.queue = this.queue.flatMap((other) => (other !== queued ? other : stays ? changed : []));
    this.save();
    this.chat.view.redraw();
  }

  /** A message that is being edited waits, and so do those behind it. */
  get hasNext(): boolean {
    return this.queue[0] !== undefined && !this.boxes.has(queuedBox(this.queue[0].id));
  }

  /** Starts the next queued message on its way, which ends with `sent` or `giveBack`. */
  next(): Outgoing | undefined {
    const next = this.hasNext ? this.queue.shift() : undefined;
    if (next) this.sending.push(next);
    this.chat.view.redraw();
    return next;
  }

  /** The same for a message that does not queue. */
  take(given: Message): Outgoing {
    const taken = { ...given, id: randomUUID() };
    this.sending.push(taken);
    this.save();
    return taken;
  }

  isSending({ id }: Outgoing): boolean {
    return this.sending.some((other) => other.id === id);
  }

  sent(done: Outgoing): void {
    this.sending = this.sending.filter(({ id }) => id !== done.id);
    this.save();
  }

  /** Puts messages back into the input, whole. While the chat closes they stay as they are, for the next time. */
  giveBack(...messages: readonly (Message & { id?: string })[]): void {
    if (this.closed || messages.length === 0) return;
    const others = ({ id }: Outgoing): boolean => !messages.some((given) => given.id === id);
    this.queue = this.queue.filter(others);
    this.sending = this.sending.filter(others);
    const texts = messages.map(({ id = "", shown, text }) => this.boxes.get(queuedBox(id)) ?? shown ?? text);
    for (const { id = "" } of messages) this.boxes.delete(queuedBox(id));
    const text = texts.filter(Boolean).join("\n\n");
    this.draft = joined(withReturned(this.draft.text, text), [...messages, this.draft]);
    this.save();
    this.changes.emit();
    this.chat.view.redraw();
    this.chat.view.emit({ kind: "draft", text, guided: this.draft.guided });
  }

  giveBackAll(): void {
    this.giveBack(...this.sending, ...this.queue);
  }

  /** Closes a box, and puts its text into the input. */
  giveBackBox(name: string): void {
    const text = this.boxes.get(name);
    if (this.closed || text === undefined) return;
    this.write(name);
    if (text.trim()) this.giveBack(messageOf({ text }));
  }

  /** Gives back what an earlier process left on its way. No other process may be in a turn of this chat. */
  recover(): void {
    if (this.closed || this.stranded.length === 0) return;
    const logged = new Set(this.chat.log.records.map((record) => record.type === "user" && record.given?.id));
    const left = this.stranded.splice(0).filter(({ id }) => !logged.has(id));
    if (left.length === 0) return this.save();
    this.giveBack(...left);
    if (this.chat.frontEnd.can.keepInput) {
      this.chat.view.notice("back-in-input", t("What was still waiting to be sent is back in the input."));
    }
  }

  /** Gives back the text of each box whose message or question is gone. */
  sweep(): void {
    const { view, isAsking, log } = this.chat;
    for (const [name, text] of [...this.boxes]) {
      const id = name.slice(name.indexOf(":") + 1);
      const isOrphan =
        (name === resendBox(id) && !view.list.get(id)) ||
        (name === queuedBox(id) && ![...this.queue, ...this.stranded].some((queued) => queued.id === id)) ||
        name.startsWith(OLD_TASK_BOX) ||
        (name === TASK_BOX && ticketIn(log)?.begun !== false) ||
        (name.startsWith(QUESTION_BOX) && !isAsking(name));
      if (!isOrphan) continue;
      const unchanged = log.records.some(
        (record) => record.type === "user" && (record.id === id || record.given?.id === id) && record.typed === text,
      );
      if (unchanged) this.write(name);
      else this.giveBackBox(name);
    }
  }

  state(): Pick<ChatState, "sending" | "queued" | "boxes"> {
    const queued = this.queue.map(({ id, text, shown, images, attachments }) => ({
      id,
      text: shown ?? text,
      attached: attachments.filter(({ implicit }) => !implicit).map(({ label }) => label),
      images: images.length,
    }));
    const [first] = this.sending;
    return { sending: first?.shown ?? first?.text, queued, boxes: Object.fromEntries(this.boxes) };
  }

  /** Comes before the chat's turn and questions end, so that their ending moves nothing. */
  close(): void {
    this.closed = true;
    if (this.saving) this.save();
  }

  private saveSoon(): void {
    if (this.closed) this.save();
    else this.saving ??= setTimeout(() => this.save(), SAVE_MS);
  }

  private save(): void {
    clearTimeout(this.saving);
    this.saving = undefined;
    const { chat, draft } = this;
    const deleted =
      chat.identity.file !== undefined && chat.log.records.length > 0 && !fs.existsSync(chat.identity.file);
    // A terminal cannot go back to a chat that has stored nothing.
    const unreachable = !chat.frontEnd.can.keepInput && chat.log.records.length === 0;
    const queue = [...this.stranded, ...this.sending, ...this.queue];
    const size = draft.text.length + draft.images.length + draft.attachments.length + queue.length + this.boxes.size;
    try {
      const value = size > 0 && !deleted && !unreachable ? { draft, queue, boxes: [...this.boxes] } : undefined;
      this.file?.write(value, (text) => chat.redact(text));
    } catch (error) {
      if (!this.warned)
        chat.view.notice("not-stored", t("What you have not sent will not survive a reload: {0}", explain(error)));
      this.warned = true;
    }
  }
}
