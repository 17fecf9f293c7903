import { Mutex } from "async-mutex";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import { appliedFileOf } from "./applied-diffs";
import { PROPOSED_SCHEME } from "./contributions";
import { chatKey, sideIn } from "./proposals";
import type { Reviewer } from "./reviewer";

const TYPING_PAUSE_MS = 200;

/** The file whose findings belong in this document: on the proposed side while it has one, and then in the file. */
function fileShown(chat: Chat, uri: vscode.Uri): string | undefined {
  const { reading, pending } = chat.state();
  if (!reading) return undefined;
  if (uri.scheme === PROPOSED_SCHEME) return sideIn(chat, uri)?.change.file;
  if (uri.authority === chatKey(chat)) return appliedFileOf(uri, "after");
  const file = reading.files.find((each) => `${vscode.Uri.file(each)}` === `${uri}`);
  return reading.ofChat && pending.some((change) => change.file === file) ? undefined : file;
}

/** A second reading's findings, as comments on their lines. */
export class FindingThreads implements vscode.Disposable {
  private controller: vscode.CommentController | undefined;
  private threads = new Map<string, vscode.CommentThread>();
  private readonly drawing = new Mutex();
  private readonly owned: vscode.Disposable;
  /** Each chat's reading, as last seen. */
  private readonly readings = new Map<Chat, string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(reviewer: Reviewer) {
    const { chats } = reviewer;
    const see = (chat: Chat, id: string | undefined): void => {
      if (id === this.readings.get(chat)) return;
      if (id === undefined) this.readings.delete(chat);
      else this.readings.set(chat, id);
      this.drawSoon();
    };
    const follow = (chat: Chat): void => {
      chat.onEvent((event) => event.kind === "state" && see(chat, event.state.reading?.id));
      see(chat, chat.state().reading?.id);
    };
    this.owned = vscode.Disposable.from(
      { dispose: chats.onOpen(follow) },
      { dispose: chats.onClose((chat) => see(chat, undefined)) },
      { dispose: reviewer.onUpdate(() => this.drawSoon()) },
      vscode.workspace.onDidOpenTextDocument(({ uri }) => uri.scheme === "comment" || this.drawSoon()),
      vscode.workspace.onDidChangeTextDocument(() => this.drawSoon()),
    );
    chats.all().forEach(follow);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.owned.dispose();
    this.controller?.dispose();
  }

  private drawSoon(): void {
    if (this.readings.size + this.threads.size === 0) return;
    clearTimeout(this.timer);
    const draw = (): void => void this.drawing.runExclusive(() => this.draw()).catch(showFailure);
    this.timer = setTimeout(draw, TYPING_PAUSE_MS);
  }

  private async draw(): Promise<void> {
    const kept = new Map<string, vscode.CommentThread>();
    for (const chat of this.readings.keys()) {
      for (const document of vscode.workspace.textDocuments) {
        const file = fileShown(chat, document.uri);
        if (file === undefined) continue;
        for (const { id, line, label, text } of await chat.query({
          kind: "findings",
          file,
          text: document.getText(),
        })) {
          const key = `${document.uri} ${id}`;
          const range = new vscode.Range(line, 0, line, 0);
          const thread = kept.get(key) ?? this.threads.get(key) ?? this.create(document.uri, range, label, text);
          thread.range = range;
          kept.set(key, thread);
        }
      }
    }
    for (const [key, thread] of this.threads) if (!kept.has(key)) thread.dispose();
    this.threads = kept;
  }

  private create(uri: vscode.Uri, range: vscode.Range, name: string, body: string): vscode.CommentThread {
    this.controller ??= vscode.comments.createCommentController("reasonixPair.findings", t("Second reading"));
    // A string, unlike Markdown, is shown as it is.
    const comment = { author: { name }, body, mode: vscode.CommentMode.Preview };
    const thread = this.controller.createCommentThread(uri, range, [comment]);
    thread.label = t("Second reading");
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }
}
