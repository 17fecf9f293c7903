import type { Chat } from "../../protocol/chat";
import type { ImageFile } from "../../protocol/images";
import type { InboxAction, InboxRequest } from "../../protocol/inbox";
import { splitCommand, type Intent } from "../../protocol/intents";
import { withReturned } from "../../protocol/message";
import { panelMessage, type HostMessage, type PanelMessage } from "../../protocol/panel";
import type { ChatEvent } from "../../protocol/state";
import type { Unsubscribe } from "../../support/emitter";
import { codeOf, explain } from "../../support/errors";
import type { Chips } from "../context/chips";
import type { Inbox } from "../inbox/inbox";
import { EventBatch } from "./event-batch";
import type { ScrollPositions } from "./places";

/** The chat is drawn first. */
const PREPARE_MS = 500;

/** What a panel needs of the editor around it. */
export interface PanelHost {
  readonly places: ScrollPositions;
  readonly chips: Chips;
  post(message: HostMessage): void;
  /** The user did something in this panel. */
  used(): void;
  copy(text: string): PromiseLike<void>;
  insert(text: string): Promise<void>;
  drop(chat: Chat, uris: readonly string[]): Promise<void>;
  readonly inbox: Pick<Inbox, "page" | "onChange">;
  actOnInbox(action: InboxAction): Promise<void>;
}

/** The host's side of the panel protocol, for one webview and the chat that it shows at the time. */
export class PanelConnection {
  private chat?: Chat;
  private ready = false;
  private waiting: HostMessage[] = [];
  private inboxRequest?: InboxRequest;
  private shownInbox = "";
  private shownChips = "";
  private preparing?: NodeJS.Timeout;
  private shownImages?: readonly string[];
  /** The chats that the page has shown last, each with the texts that were handed back to it since it opened. */
  private inputs: { chat: Chat; returned: string[] }[] = [];
  private stopListening: Unsubscribe[] = [];
  private readonly stopWatching: Unsubscribe[];
  private readonly batch = new EventBatch((events) => this.host.post({ kind: "events", events }));

  constructor(private readonly host: PanelHost) {
    this.stopWatching = [
      host.chips.onChange(() => this.sendChips()),
      // A list that cannot be read is reported by whoever counts it.
      host.inbox.onChange(() => void this.sendInbox().catch(() => {})),
    ];
  }

  show(chat: Chat | undefined): void {
    for (const stop of this.stopListening) stop();
    clearTimeout(this.preparing);
    this.batch.clear();
    this.chat = chat;
    this.stopListening = chat
      ? [
          chat.onEvent((event) => this.forward(event)),
          chat.onChange(({ kind }) => kind === "draft" && this.sendChips()),
        ]
      : [];
    this.sendChat();
  }

  /** The page is gone. A new one will say `ready`. */
  disconnect(): void {
    this.ready = false;
    this.inboxRequest = undefined;
    this.batch.clear();
  }

  focus(text?: string): void {
    this.sendWhenOpen({ kind: "focus", text });
  }

  attach(files: ImageFile[]): void {
    this.sendWhenOpen({ kind: "attach", files });
  }

  get showsInbox(): boolean {
    return this.inboxRequest !== undefined;
  }

  showInbox(): Promise<void> {
    this.inboxRequest ??= { query: "", more: [] };
    return this.sendInbox(true);
  }

  /** Never rejects: what does not parse is dropped, and a failure is shown in the chat. */
  async receive(raw: unknown): Promise<void> {
    const { data: message } = panelMessage.safeParse(raw);
    if (message?.kind === "ready") this.ready = true;
    const { chat } = this;
    if (!message || !chat) return;
    // A panel loads and scrolls by itself.
    if (!["ready", "remember", "rowImage"].includes(message.kind)) this.host.used();
    try {
      await this.handle(chat, message);
    } catch (error) {
      chat.notice(codeOf(error), explain(error));
    }
  }

  dispose(): void {
    this.show(undefined);
    for (const stop of this.stopWatching) stop();
  }

  private async handle(chat: Chat, message: PanelMessage): Promise<void> {
    switch (message.kind) {
      case "ready":
        return this.sendChat();
      case "intent":
        return this.dispatch(chat, message.intent);
      case "older":
        this.batch.flush();
        return this.host.post({ kind: "older", page: chat.page({ before: message.before }) });
      case "complete": {
        const completions = await chat.complete(message.text);
        return this.host.post({ kind: "completions", request: message.request, completions });
      }
      case "typed":
        return this.takeTyping(message);
      case "addImage":
        return chat.dispatch({ kind: "draft", images: [...new Set([...chat.draft().images, message.url])] });
      case "rowImage":
        return this.host.post({ ...message, url: await chat.query({ kind: "image", name: message.name }) });
      case "removeImage":
        return chat.dispatch({
          kind: "draft",
          images: chat.draft().images.filter((_, index) => index !== message.index),
        });
      case "removeChip":
        return this.host.chips.remove(chat, message.key);
      case "drop":
        return this.host.drop(chat, message.uris);
      case "copy":
        return this.host.copy(message.text);
      case "insert":
        return this.host.insert(message.text);
      case "remember":
        return this.host.places.set(chat, { anchor: message.anchor, offset: message.offset });
      case "watchInbox":
        this.inboxRequest = message.request;
        return this.sendInbox();
      case "inbox":
        return this.host.actOnInbox(message.action);
    }
  }

  /** The page may have typed before it heard of a change of chat, or of text that was handed back. */
  private takeTyping({ chat, text, guided, returned }: Extract<PanelMessage, { kind: "typed" }>): void {
    const input = this.inputs.find((candidate) => candidate.chat.name === chat);
    void input?.chat.dispatch({
      kind: "draft",
      text: input.returned.slice(returned).reduce(withReturned, text),
      guided,
    });
  }

  /** A message takes the draft's images and context along. Whether a command does is the chat's to say. */
  private dispatch(chat: Chat, intent: Intent): Promise<void> {
    if (intent.kind !== "send") return chat.dispatch(intent);
    if (splitCommand(intent.text.trim())) return chat.dispatch(intent, this.host.chips.items(chat));
    const images = [...chat.draft().images, ...(intent.images ?? [])];
    if (!intent.text.trim() && images.length === 0) return Promise.resolve();
    const attachments = this.host.chips.items(chat);
    void chat.dispatch({ kind: "draft", images: [], attachments: [] });
    return chat.dispatch({ ...intent, images }, attachments);
  }

  private forward(event: ChatEvent): void {
    if (!this.ready) return;
    if (event.kind === "draft") this.inputs[0]?.returned.push(event.text);
    this.batch.add(event);
  }

  private sendChat(): void {
    const { chat, host } = this;
    if (!chat || !this.ready) return;
    const place = host.places.restore(chat);
    const page = chat.page({ reaching: place.anchor });
    const state = chat.state();
    const { text: draft, guided } = chat.draft();
    this.batch.clear();
    this.inputs = [{ chat, returned: [] }, ...this.inputs.slice(0, 1)];
    host.post({ kind: "open", state, page, inputs: chat.inputs(), draft, guided, ...place });
    this.shownChips = "";
    this.shownImages = undefined;
    this.sendChips();
    for (const message of this.waiting.splice(0)) host.post(message);
    clearTimeout(this.preparing);
    this.preparing = setTimeout(() => void chat.complete(""), PREPARE_MS);
  }

  private sendChips(): void {
    if (!this.chat || !this.ready) return;
    const chips = this.host.chips.list(this.chat);
    const shown = JSON.stringify(chips);
    if (shown !== this.shownChips) this.host.post({ kind: "chips", chips });
    this.shownChips = shown;
    const { images } = this.chat.draft();
    if (images !== this.shownImages) this.host.post({ kind: "images", images });
    this.shownImages = images;
  }

  private async sendInbox(show = false): Promise<void> {
    const request = this.inboxRequest;
    const page = request && (await this.host.inbox.page(request));
    if (!page || (request !== this.inboxRequest && !show)) return;
    if (this.shownInbox !== (this.shownInbox = JSON.stringify(page)) || show)
      this.sendWhenOpen({ kind: "inbox", page, show });
  }

  private sendWhenOpen(message: HostMessage): void {
    if (this.chat && this.ready) this.host.post(message);
    else this.waiting.push(message);
  }
}
