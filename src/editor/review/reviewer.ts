import path from "node:path";
import { Mutex } from "async-mutex";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { ReviewIntent } from "../../protocol/review";
import { Emitter, type Unsubscribe } from "../../support/emitter";
import { showFailure } from "../failures";
import type { OpenChats } from "../open-chats";
import { APPLIED_SCHEME, HAS_PENDING, IN_REVIEW, IN_REVIEW_OF_ALL } from "./contributions";
import {
  AllFilesTab,
  closeDiffs,
  diffTabs,
  followMoves,
  proposedIn,
  showFile,
  shows,
  type Placement,
} from "./diff-tabs";
import { chatKey, chatOf, filesWithDiff, findProposed, isSide, proposedFiles, type ProposedFile } from "./proposals";
import { SideBuffers } from "./side-buffers";
import { watchVerdicts } from "./verdict-watch";

const TYPING_PAUSE_MS = 200;
const DOUBLE_CLICK_MS = 500;
/** How long a restored tab waits for its chat, which may be a restored tab itself. */
const MAX_CHAT_WAIT_MS = 5000;

/** Keeps the diffs of all open chats true to their proposals. One thing happens to the tabs at a time. */
export class Reviewer implements vscode.Disposable {
  readonly buffers: SideBuffers;
  readonly allFiles: AllFilesTab;
  private readonly updated = new Emitter();
  readonly onUpdate = this.updated.subscribe;
  /** Each chat's files as last seen, which says what follows a file that has gone. */
  private readonly order = new Map<string, string[]>();
  private readonly subscriptions = new Map<Chat, Unsubscribe>();
  /** The files that each chat had applied at the last update. */
  private readonly applied = new WeakMap<Chat, string[]>();
  /** The names of real files that changed since the last update. */
  private readonly touched = new Set<string>();
  private readonly tabs = new Mutex();
  private readonly owned: vscode.Disposable;
  private watcher: vscode.Disposable | undefined;
  private timer: NodeJS.Timeout | undefined;
  private deciding = 0;
  private advanced = { to: "", at: 0 };

  constructor(
    readonly chats: OpenChats,
    state: vscode.Memento,
  ) {
    this.allFiles = new AllFilesTab(chats, state);
    this.buffers = new SideBuffers(
      chats,
      (uri) => this.awaitChat(uri.authority),
      () => this.updateSoon(TYPING_PAUSE_MS),
    );
    this.owned = vscode.Disposable.from(
      this.buffers,
      watchVerdicts(chats),
      { dispose: chats.onOpen((chat) => this.follow(chat)) },
      { dispose: chats.onClose((chat) => this.drop(chat)) },
      vscode.window.tabGroups.onDidChangeTabs(() => this.publishContext()),
      vscode.window.tabGroups.onDidChangeTabGroups(() => this.publishContext()),
      vscode.workspace.onDidChangeConfiguration(() => this.watcher && this.updateSoon(0)),
      vscode.workspace.onDidChangeTextDocument(({ document }) => this.fileChanged(document.uri)),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => this.fileChanged(uri)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.fileChanged(uri)),
    );
    for (const chat of chats.all()) this.follow(chat);
  }

  show(file: ProposedFile, placement?: Placement): Promise<void> {
    return this.tabs.runExclusive(async () => {
      await this.buffers.takeIn(file.chat);
      await showFile(file, placement);
    });
  }

  showAll(chat: Chat): Promise<void> {
    return this.tabs.runExclusive(async () => {
      await this.buffers.takeIn(chat);
      await this.allFiles.show(chat);
      await closeDiffs(({ tab, proposed }) => proposed.authority === chatKey(chat) && !tab.isPinned);
    });
  }

  /** Runs a decision made in the editor, and resolves once the tabs show its result. */
  async decide(chat: Chat, intent: ReviewIntent): Promise<void> {
    this.deciding++;
    try {
      await chat.decide(intent);
    } finally {
      await this.update().finally(() => this.deciding--);
    }
  }

  /** Before the chat decides or sends anything, it gets what was typed on its proposed sides. */
  async handOverTyping(chat: Chat): Promise<void> {
    if (!this.subscriptions.has(chat)) return;
    await this.tabs.runExclusive(() => this.buffers.takeIn(chat));
    this.updateSoon(0);
  }

  /** Whether this side took a decided file's place too short a time ago to have been seen, as within a double click. */
  hasJustAppeared(uri: vscode.Uri): boolean {
    return this.advanced.to === uri.toString() && Date.now() - this.advanced.at < DOUBLE_CLICK_MS;
  }

  update(): Promise<void> {
    clearTimeout(this.timer);
    return this.tabs.runExclusive(async () => {
      await this.leaveDecided();
      const sides = vscode.workspace.textDocuments.filter(({ uri }) => isSide(uri));
      await Promise.all(sides.map((document) => this.buffers.refresh(document)));
      for (const chat of this.subscriptions.keys()) {
        this.applied.set(chat, await chat.query({ kind: "appliedFiles" }));
        await followMoves(chat);
      }
      this.lookAgain();
      this.watchFiles(sides.length > 0 || [...this.subscriptions.keys()].some((chat) => this.watched(chat).length > 0));
      this.publishContext();
      this.updated.emit();
    });
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.watchFiles(false);
    this.owned.dispose();
    for (const unsubscribe of this.subscriptions.values()) unsubscribe();
  }

  private updateSoon(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.update().catch(showFailure), ms);
  }

  /** What a card says of a file follows the file. It does not wait, since a turn may be writing. */
  private lookAgain(): void {
    for (const chat of this.subscriptions.keys()) {
      const files = this.watched(chat).filter((file) => this.touched.has(path.basename(file)));
      if (files.length > 0) chat.decide({ kind: "lookAgain", files }).catch(showFailure);
    }
    this.touched.clear();
  }

  private async leaveDecided(): Promise<void> {
    const focusEditor = this.deciding > 0;
    for (const chat of this.subscriptions.keys()) {
      const key = chatKey(chat);
      const files = filesWithDiff(chat);
      const paths = files.map(({ proposed }) => proposed.path);
      const isDecided = (uri: vscode.Uri): boolean => uri.authority === key && !paths.includes(uri.path);
      for (const open of diffTabs(key).filter(({ tab }) => tab.isActive)) {
        const file = files.find(({ proposed }) => proposed.path === open.proposed.path);
        if (file && !shows(open, file)) await showFile(file, { column: open.tab.group.viewColumn, focus: focusEditor });
      }
      const inView = diffTabs(key).find(
        ({ tab, proposed }) => tab.isActive && !(tab.input instanceof vscode.TabInputText) && isDecided(proposed),
      );
      const next = inView && fileAfter(inView.proposed.path, this.order.get(key) ?? [], files);
      this.order.set(key, paths);
      if (next) this.advanced = { to: next.proposed.toString(), at: Date.now() };
      if (next) await showFile(next, { column: inView.tab.group.viewColumn, focus: focusEditor });
      await closeDiffs(({ proposed }) => isDecided(proposed), focusEditor);
      if (this.allFiles.owner === key && this.allFiles.pending().length === 0) await this.allFiles.close(focusEditor);
    }
  }

  private follow(chat: Chat): void {
    if (chat.mode === "chat" || this.subscriptions.has(chat)) return;
    this.subscriptions.set(
      chat,
      chat.onChange(({ kind }) => kind === "edits" && this.updateSoon(0)),
    );
    this.updateSoon(0);
  }

  private drop(chat: Chat): void {
    // Its tabs close without a question, so what was typed in them is kept.
    this.buffers.takeIn(chat).catch(showFailure);
    this.subscriptions.get(chat)?.();
    this.subscriptions.delete(chat);
    this.closeOrphans(chatKey(chat));
  }

  /** The proposal stays in the chat's log, and its diffs can be opened again from there. */
  private closeOrphans(key: string): void {
    this.order.delete(key);
    this.tabs
      .runExclusive(async () => {
        if (chatOf(this.chats, key)) return;
        await closeDiffs(({ proposed }) => proposed.authority === key);
        if (this.allFiles.owner === key) await this.allFiles.close();
        this.publishContext();
      })
      .catch(showFailure);
  }

  async awaitChat(key: string): Promise<void> {
    if (chatOf(this.chats, key)) return;
    await this.chats.current();
    if (chatOf(this.chats, key)) return;
    await new Promise<void>((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        unsubscribe();
        resolve();
      };
      const timer = setTimeout(finish, MAX_CHAT_WAIT_MS);
      const unsubscribe = this.chats.onOpen((chat) => chatKey(chat) === key && finish());
    });
    if (!chatOf(this.chats, key)) this.closeOrphans(key);
  }

  private watchFiles(wanted: boolean): void {
    if (wanted === (this.watcher !== undefined)) return;
    this.watcher?.dispose();
    this.watcher = undefined;
    if (!wanted) return;
    const watcher = vscode.workspace.createFileSystemWatcher("**/*");
    for (const on of [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete])
      on((uri) => this.fileChanged(uri));
    this.watcher = watcher;
  }

  private fileChanged(uri: vscode.Uri): void {
    if (uri.scheme !== "file") return;
    const name = path.basename(uri.fsPath);
    const isShown = vscode.workspace.textDocuments.some(
      (side) => (isSide(side.uri) || side.uri.scheme === APPLIED_SCHEME) && side.uri.path.endsWith(`/${name}`),
    );
    const isWatched = [...this.subscriptions.keys()]
      .flatMap((chat) => this.watched(chat))
      .some((file) => path.basename(file) === name);
    if (!isShown && !isWatched) return;
    this.touched.add(name);
    this.updateSoon(TYPING_PAUSE_MS);
  }

  /** The files whose changes can make a card or a notice untrue. */
  private watched(chat: Chat): string[] {
    return [...proposedFiles(chat).map(({ change }) => change.file), ...(this.applied.get(chat) ?? [])];
  }

  private publishContext(): void {
    const active = proposedIn(vscode.window.tabGroups.activeTabGroup.activeTab);
    const context = {
      [HAS_PENDING]: [...this.subscriptions.keys()].some((chat) => chat.state().pending.length > 0),
      [IN_REVIEW]: this.allFiles.isActive || (active !== undefined && findProposed(this.chats, active) !== undefined),
      [IN_REVIEW_OF_ALL]: this.allFiles.isActive,
    };
    for (const [key, value] of Object.entries(context)) void vscode.commands.executeCommand("setContext", key, value);
  }
}

function fileAfter(gone: string, order: readonly string[], files: readonly ProposedFile[]): ProposedFile | undefined {
  const later = new Set(order.slice(order.indexOf(gone) + 1));
  return files.find(({ proposed }) => later.has(proposed.path)) ?? files[0];
}
