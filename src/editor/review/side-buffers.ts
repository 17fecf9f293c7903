import * as vscode from "vscode";
import { mergeCleanly } from "../../support/merge";
import type { Chat } from "../../protocol/chat";
import { toLf } from "../../support/lines";
import type { OpenChats } from "../open-chats";
import { findDocument, isBeingMadeClean, makeClean, replaceText, untilShown } from "./buffers";
import { CURRENT_SCHEME, PROPOSED_SCHEME } from "./contributions";
import { findProposed, isSide, sideIn, type ProposedFile } from "./proposals";

const MAX_RELOAD_MS = 1000;

/**
 * Keeps the open sides of diffs true to their proposals. Typing belongs to its buffer, as in any file, until it is saved
 * or the user decides or sends with it in view. So "Don't Save" drops it.
 */
export class SideBuffers implements SideSource, vscode.Disposable {
  readonly files = new SideFiles(this);
  /** What each buffer and its proposal last had in common. Missing for a buffer that VS Code restored unsaved. */
  private readonly agreed = new Map<string, string>();
  /** What we are putting into each buffer, so that its arrival is not taken for typing. */
  private readonly sent = new Map<string, string>();
  /** Buffers whose typing has joined the proposal, and which must stop looking unsaved. */
  private readonly taken = new WeakSet<vscode.TextDocument>();
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly chats: OpenChats,
    private readonly chatIsReady: (uri: vscode.Uri) => Promise<void>,
    onTouched: () => void,
  ) {
    const changed = (document: vscode.TextDocument): void => {
      if (!isSide(document.uri)) return;
      const key = document.uri.toString();
      const text = toLf(document.getText());
      if (text === this.sent.get(key) || isBeingMadeClean(document)) this.agreed.set(key, text);
      this.sent.delete(key);
      onTouched();
    };
    this.listeners = vscode.Disposable.from(
      vscode.workspace.onDidOpenTextDocument(changed),
      vscode.workspace.onDidChangeTextDocument((event) => event.contentChanges.length > 0 && changed(event.document)),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => findDocument(uri) ?? this.agreed.delete(uri.toString())),
    );
  }

  async read(uri: vscode.Uri): Promise<string> {
    await this.chatIsReady(uri);
    const text = await textOf(findProposed(this.chats, uri), uri);
    this.sent.set(uri.toString(), text);
    return text;
  }

  async save(uri: vscode.Uri): Promise<void> {
    const document = findDocument(uri);
    if (document && !isBeingMadeClean(document)) await this.amend(findProposed(this.chats, uri), document);
  }

  async isWritable(uri: vscode.Uri): Promise<boolean> {
    const file = findProposed(this.chats, uri);
    return !file || file.chat.query({ kind: "isAmendable", file: file.change.file });
  }

  hasTyping(chat: Chat): boolean {
    return vscode.workspace.textDocuments.some((document) => {
      const { isDirty, uri } = document;
      return isDirty && sideIn(chat, uri) && toLf(document.getText()) !== this.agreed.get(uri.toString());
    });
  }

  /** Hands a chat's unsaved typing to its proposal. It throws for a refusal, so that nothing is decided without it. */
  async takeIn(chat: Chat): Promise<void> {
    const typedIn = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && sideIn(chat, uri));
    await Promise.all(
      typedIn.map(async (document) => {
        await this.amend(sideIn(chat, document.uri), document);
        this.taken.add(document);
      }),
    );
  }

  /** Shows what the proposal says now, under any unsaved typing. The sides of a decided file become empty. */
  async refresh(document: vscode.TextDocument): Promise<void> {
    const key = document.uri.toString();
    const file = findProposed(this.chats, document.uri);
    const text = await textOf(file, document.uri);
    const shown = toLf(document.getText());
    if (!document.isDirty) {
      if (shown === text) return void this.agreed.set(key, text);
      this.files.reload(document.uri);
      return void (await untilShown(document, text, MAX_RELOAD_MS));
    }
    const agreed = this.agreed.get(key) ?? text;
    const merged = file ? mergeCleanly(agreed, text, shown) : text;
    // Where the two clash, the typing stands, on the screen and in the amendment.
    if (merged === undefined || !(await replaceText(document, merged))) return;
    this.agreed.set(key, text);
    if ((this.taken.delete(document) || !file) && toLf(document.getText()) === text) await makeClean(document);
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async amend(file: ProposedFile | undefined, document: vscode.TextDocument): Promise<void> {
    const key = document.uri.toString();
    const [typed, agreed] = [toLf(document.getText()), this.agreed.get(key)];
    if (typed !== agreed)
      await file?.chat.decide({ kind: "amend", file: file.change.file, text: typed, shown: agreed });
    this.agreed.set(key, typed);
  }
}

async function textOf(file: ProposedFile | undefined, uri: vscode.Uri): Promise<string> {
  if (!file) return "";
  const { before, after } = await file.chat.query({ kind: "sides", file: file.change.file });
  return toLf(uri.scheme === PROPOSED_SCHEME ? after : before);
}

export interface SideSource {
  read(uri: vscode.Uri): Promise<string>;
  save(uri: vscode.Uri): Promise<void>;
  isWritable(uri: vscode.Uri): Promise<boolean>;
}

/** Serves both sides of a proposal's diffs as files, since only a file can be typed in. */
class SideFiles implements vscode.FileSystemProvider {
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  private clock = 0;

  constructor(private readonly source: SideSource) {}

  /** Makes VS Code read a clean buffer again. */
  reload(uri: vscode.Uri): void {
    this.changes.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  // A new time makes VS Code read again, and a constant size keeps it from calling a save a conflict.
  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const locked = uri.scheme === CURRENT_SCHEME || !(await this.source.isWritable(uri));
    this.clock = Math.max(this.clock + 1, Date.now());
    const permissions = locked ? vscode.FilePermission.Readonly : undefined;
    return { type: vscode.FileType.File, ctime: 0, mtime: this.clock, size: 0, permissions };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const text = await this.source.read(uri);
    return Buffer.from(readsAsUtf8(uri) ? text : `\uFEFF${text}`);
  }

  // The buffer's text is used, since these bytes are in whatever encoding the user has set.
  writeFile(uri: vscode.Uri): Promise<void> {
    return this.source.save(uri);
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  readDirectory(): [] {
    return [];
  }

  createDirectory(): void {}

  delete(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }

  rename(uri: vscode.Uri): never {
    throw vscode.FileSystemError.NoPermissions(uri);
  }
}

/** Where a setting names another encoding, for any language, only a byte order mark overrules it. */
function readsAsUtf8(uri: vscode.Uri): boolean {
  const files = vscode.workspace.getConfiguration("files", uri);
  const byLanguage = ["encoding", "autoGuessEncoding"].some((key) => files.inspect(key)?.languageIds?.length);
  return files.get("encoding") === "utf8" && !files.get("autoGuessEncoding") && !byLanguage;
}
