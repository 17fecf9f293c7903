import fs from "node:fs";
import { Mutex } from "async-mutex";
import { attemptsAt, leadOf, removeAttempts, type Attempts } from "../log/attempts";
import { lastChatName, locateChat } from "../log/chat-folder";
import { deleteChat, exportChat, renameChat } from "../log/stored-chats";
import type { Chat, ChatOptions } from "../protocol/chat";
import type { FrontEnd } from "../protocol/front-end";
import type { ChatEvent, ChatSummary } from "../protocol/state";
import type { Tasks } from "../protocol/tasks";
import { removeTree, standInFor, treePath, treesFolder } from "../run/tree/store";
import { Emitter, type Unsubscribe } from "../support/emitter";
import { Inbox } from "./inbox";
import { openChat, projectTasks } from "./open-chat";
import { settingsOf } from "./summaries";

/** A runner that dies sends no word. */
const LOOK_FOR_WAITING_MS = 60_000;

export type ChatRequest = Omit<ChatOptions, "frontEnd" | "roots">;

export interface HostOptions {
  home: string;
  /** The project's folders, which can change. */
  roots(): readonly string[];
  /** Each chat has a front end of its own, which knows the chat that asks. */
  frontEndFor(chat: () => Chat): FrontEnd;
  /** Whether the front end still has a use for a chat that is idle. */
  isInUse(chat: Chat): boolean;
  /** For what goes wrong while nobody waits. */
  onFailure(error: unknown): void;
}

/** Owns a project's chats, with no window. A chat stays open while it is in use or at work. */
export class ChatHost {
  private readonly live = new Map<Chat, { roots: string; stopListening: Unsubscribe }>();
  /** By name, the opening or closing that the next one must wait for. */
  private readonly changing = new Map<string, Mutex>();
  private readonly opened = new Emitter<Chat>();
  private readonly closed = new Emitter<Chat>();
  private readonly outdated = new Emitter<Chat>();
  private readonly events = new Emitter<{ chat: Chat; event: ChatEvent }>();
  readonly onOpen = this.opened.subscribe;
  readonly onClose = this.closed.subscribe;
  /** A chat was closed because the project's folders have changed. Whoever shows it opens it again. */
  readonly onOutdated = this.outdated.subscribe;
  readonly onEvent = this.events.subscribe;

  private readonly inbox: Inbox;
  /** The list may have changed, by the doing of any process. */
  readonly onListChange: Inbox["watch"];

  constructor(private readonly options: HostOptions) {
    this.inbox = new Inbox(options.home, options.roots, () => settingsOf(this.frontEnd()));
    this.onListChange = (listener) => this.inbox.watch(listener);
  }

  get tasks(): Tasks {
    return projectTasks(this.frontEnd(), this.options.roots());
  }

  all(): Chat[] {
    return [...this.live.keys()];
  }

  has(chat: Chat): boolean {
    return this.live.has(chat);
  }

  find(name: string): Chat | undefined {
    const own = this.chatFor(name);
    return this.all().find((chat) => chat.name === own);
  }

  /** A name is never open twice. */
  open(request: ChatRequest): Promise<Chat> {
    const name = request.name && this.chatFor(request.name);
    return name
      ? this.oneAtATime(name, async () => this.find(name) ?? this.create({ ...request, name }))
      : this.create(request);
  }

  async close(chat: Chat): Promise<void> {
    const entry = this.live.get(chat);
    // A second caller waits too, since it may end the process.
    if (!entry) return chat.dispose();
    this.live.delete(chat);
    entry.stopListening();
    this.closed.emit(chat);
    await this.oneAtATime(chat.name, () => chat.dispose());
    this.inbox.notice(chat.name);
  }

  async closeAll(): Promise<void> {
    const closing = this.all().map((chat) => this.close(chat));
    await Promise.allSettled([...closing, ...[...this.changing.values()].map((mutex) => mutex.waitForUnlock())]);
  }

  /** Later, since the chat may be in the middle of telling us, and a queued message may start another turn. */
  closeIfUnused(chat: Chat): void {
    setTimeout(() => void this.settle(chat).catch(this.options.onFailure));
  }

  /** Until it is stopped, sees that each waiting task has a runner. A failure is told once. */
  runWaitingTasks(): Unsubscribe {
    let hasFailed = false;
    const onFailure = (error: unknown): void => {
      if (!hasFailed) this.options.onFailure(error);
      hasFailed = true;
    };
    const look = (): void => void this.tasks.resume().catch(onFailure);
    const timers = [setTimeout(look), setInterval(look, LOOK_FOR_WAITING_MS)];
    return () => timers.forEach(clearTimeout);
  }

  /** Newest first. */
  list(query = ""): Promise<ChatSummary[]> {
    // A draft is written in a folder below the one that is watched.
    for (const { name } of this.all()) this.inbox.forget(name);
    return this.inbox.list(query);
  }

  latest(): string | undefined {
    return lastChatName(...this.project);
  }

  async rename(name: string, title: string): Promise<void> {
    const attempts = this.attemptsAt(name);
    if (attempts) return this.forEachOf(attempts, (each) => this.rename(each, title));
    const open = this.find(name);
    await (open?.dispatch({ kind: "command", name: "rename", args: title }) ??
      renameChat(...this.project, name, title));
    this.inbox.forget(name);
  }

  async delete(name: string): Promise<void> {
    const attempts = this.attemptsAt(name);
    if (attempts) return this.forEachOf(attempts, (each) => this.delete(each)).then(() => removeAttempts(attempts));
    const open = this.find(name);
    if (open) await this.close(open);
    const [trees, file] = [treesFolder(this.project[0]), locateChat(...this.project, name)];
    await deleteChat(...this.project, name);
    this.inbox.forget(name);
    for (const folder of [trees, standInFor(trees) ?? []].flat()) await removeTree(treePath(folder, file));
  }

  export(name: string): Promise<string> {
    return exportChat(...this.project, this.chatFor(name));
  }

  private attemptsAt(name: string): Attempts | undefined {
    return attemptsAt(locateChat(...this.project, name));
  }

  /** A task with attempts has no chat under its own name. */
  private chatFor(name: string): string {
    const attempts = this.attemptsAt(name);
    return (attempts && leadOf(attempts)?.name) ?? name;
  }

  private async forEachOf({ chats }: Attempts, work: (name: string) => Promise<void>): Promise<void> {
    for (const { name, file } of chats) if (fs.existsSync(file)) await work(name);
  }

  private get project(): [home: string, roots: readonly string[]] {
    return [this.options.home, this.options.roots()];
  }

  /** For what is done outside any chat. */
  private frontEnd(): FrontEnd {
    return this.options.frontEndFor(() => {
      throw new Error("No chat is open here.");
    });
  }

  private async create(request: ChatRequest): Promise<Chat> {
    const roots = this.options.roots();
    const chat: Chat = await openChat({ ...request, roots, frontEnd: this.options.frontEndFor(() => chat) });
    const stopListening = chat.onEvent((event) => {
      this.events.emit({ chat, event });
      if (event.kind === "state" && !event.state.busy) this.closeIfUnused(chat);
    });
    this.live.set(chat, { roots: JSON.stringify(roots), stopListening });
    this.opened.emit(chat);
    return chat;
  }

  private async settle(chat: Chat): Promise<void> {
    const entry = this.live.get(chat);
    if (!entry) return;
    const isOutdated = !chat.temporary && entry.roots !== JSON.stringify(this.options.roots());
    if (!isOutdated && this.options.isInUse(chat)) return;
    const { busy, question, verdict } = chat.state();
    if (verdict?.standing === "running" && !isOutdated) return;
    if (busy || question) return;
    const closed = this.close(chat);
    if (isOutdated) this.outdated.emit(chat);
    await closed;
  }

  private oneAtATime<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const mutex = this.changing.get(name) ?? new Mutex();
    this.changing.set(name, mutex);
    return mutex.runExclusive(work);
  }
}
