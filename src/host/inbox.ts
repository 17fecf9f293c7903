// The list of a project's chats and tasks, made from what stands beside each log. While someone watches it, it is kept,
// and only the rows whose files have changed are read again.
import path from "node:path";
import { Mutex } from "async-mutex";
import { foldersFor, storedChat } from "../log/chat-folder";
import { listChats, type ListedChat } from "../log/stored-chats";
import type { Summary } from "../log/summary";
import { readTicket, type Ticket } from "../log/task";
import { isAtWork } from "../log/turn-lock";
import type { Settings } from "../protocol/settings";
import type { ChatSummary } from "../protocol/state";
import type { ChatStage } from "../protocol/tasks";
import { Emitter, type Unsubscribe } from "../support/emitter";
import { pace } from "../support/pace";
import { watchFolder } from "../support/watch-folder";
import { foldAttempts } from "./attempt-rows";
import { hasPending, summaryOf } from "./summaries";

const GATHER_MS = 100;
/** A process that dies, and Reasonix's own chats, send no word. */
const LOOK_AGAIN_MS = 60_000;

function stageOf(file: string, summary: Summary | undefined, ticket: Ticket | undefined): ChatStage {
  const isStopped = ticket?.status === "failed" || ticket?.status === "cancelled";
  if (ticket?.status === "asking" || (summary?.asking && !ticket)) return "needs-you";
  if (isAtWork(file)) return "running";
  if (ticket) return isStopped ? "failed" : "waiting";
  if (summary?.unfinished) return "failed";
  return hasPending(summary) ? "ready" : "done";
}

interface Kept {
  /** The folders that `rows` are of. */
  roots: string;
  rows: Map<string, ChatSummary>;
}

export class Inbox {
  private readonly changes = new Emitter();
  private listeners = 0;
  private watching: { folders: string; stop: Unsubscribe } | undefined;
  private readonly reading = new Mutex();
  private kept: Kept | undefined;
  /** The chats whose files have changed since. */
  private changed = new Set<string>();
  private telling: NodeJS.Timeout | undefined;

  constructor(
    private readonly home: string,
    private readonly roots: () => readonly string[],
    private readonly settings: () => Settings,
  ) {}

  async list(query: string): Promise<ChatSummary[]> {
    const [folder] = foldersFor(this.home, this.roots());
    return foldAttempts(await this.chats(query), (name) => path.join(folder, `${name}.jsonl`));
  }

  private async chats(query: string): Promise<ChatSummary[]> {
    const roots = this.roots();
    if (query.trim() || !this.follow()) return this.readAll(roots, query);
    return this.reading.runExclusive(async () => {
      const { changed } = this;
      this.changed = new Set();
      let rows = this.kept?.roots === JSON.stringify(roots) ? this.kept.rows : undefined;
      for (const { name, state } of rows?.values() ?? []) if (state === "running") changed.add(name);
      if (!rows || ![...changed].every((name) => rows && this.readAgain(rows, name)))
        rows = new Map((await this.readAll(roots)).map((row) => [row.name, row]));
      this.kept = { roots: JSON.stringify(roots), rows };
      return [...rows.values()].sort((a, b) => b.updatedAt - a.updatedAt);
    });
  }

  private async readAll(roots: readonly string[], query?: string): Promise<ChatSummary[]> {
    const rows: ChatSummary[] = [];
    for (const chat of await listChats(this.home, roots, query)) {
      await pace();
      rows.push(this.row(chat));
    }
    return rows;
  }

  /** For a change of our own, of which the system's word comes too late. */
  forget(name: string): void {
    this.changed.add(name);
  }

  watch(listener: () => void): Unsubscribe {
    const stop = this.changes.subscribe(listener);
    this.listeners++;
    this.follow();
    return () => {
      stop();
      this.listeners--;
      this.follow();
    };
  }

  private row({ name, title, updatedAt, source, file }: ListedChat): ChatSummary {
    const summary = file === undefined ? undefined : summaryOf(file, this.roots(), this.settings);
    const ticket = file === undefined ? undefined : readTicket(file);
    const { shown: pending = [], costUsd = 0, verdict, cost, saved, outcome, isTask = false } = summary ?? {};
    const { text = "", status, begun = false, notBefore, detail } = ticket ?? {};
    const task = status && { text, status, begun, notBefore, detail };
    const state = file === undefined ? "done" : stageOf(file, summary, ticket);
    return {
      name,
      title,
      updatedAt,
      source,
      state,
      verdict,
      pending,
      costUsd,
      cost,
      saved,
      outcome,
      isTask: isTask || !!task,
      task,
    };
  }

  /** Says whether that could be done for this chat alone. One that has gone may have hidden Reasonix's of its name. */
  private readAgain(rows: Kept["rows"], name: string): boolean {
    const chat = storedChat(foldersFor(this.home, this.roots()), name);
    if (chat) rows.set(name, this.row({ ...chat, source: "pair" }));
    return chat !== undefined || !rows.has(name);
  }

  /** Watches the project's folders for as long as someone listens, and says whether it does. */
  private follow(): boolean {
    const folders = this.listeners > 0 ? foldersFor(this.home, this.roots()) : [];
    if (this.watching?.folders === folders.join()) return true;
    this.watching?.stop();
    this.watching = this.kept = undefined;
    if (folders.length === 0) return false;
    const lookAgain = (): void => {
      this.kept = undefined;
      this.changes.emit();
    };
    const timer = setInterval(lookAgain, LOOK_AGAIN_MS).unref();
    const watchers = folders.flatMap((folder) => watchFolder(folder, (entry) => this.notice(entry)) ?? []);
    const stop = (): void => {
      clearInterval(timer);
      for (const watcher of watchers) watcher.close();
    };
    this.watching = { folders: folders.join(), stop };
    return true;
  }

  /** A chat, or one of its files, has changed. */
  notice(entry: string): void {
    this.changed.add(entry.split(".", 1).join(""));
    this.telling ??= setTimeout(() => {
      this.telling = undefined;
      this.changes.emit();
    }, GATHER_MS).unref();
  }
}
