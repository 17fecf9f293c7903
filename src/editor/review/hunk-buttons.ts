import { Mutex } from "async-mutex";
import * as vscode from "vscode";
import type { ReviewHunk } from "../../protocol/review";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import { findDocument } from "./buffers";
import { conflictLenses } from "./conflict-buttons";
import { HUNK_THREADS, PROPOSED_SCHEME, REVIEW_COMMANDS } from "./contributions";
import { hiddenChanges } from "./hunks";
import { findProposed, type ProposedFile } from "./proposals";
import type { Reviewer } from "./reviewer";

/** The changes as the user sees them, unsaved typing included. */
export function hunksOf({ chat, change, proposed }: ProposedFile): Promise<ReviewHunk[]> {
  const document = findDocument(proposed);
  return chat.query({ kind: "hunks", file: change.file, typed: document?.isDirty ? document.getText() : undefined });
}

/** Words above a line. A file's text cannot pass for an icon. */
export function noteLens(line: number, icon: string, text: string): vscode.CodeLens {
  const title = `$(${icon})\u00A0${text.replaceAll("$(", "\\$(")}`;
  return new vscode.CodeLens(new vscode.Range(line, 0, line, 0), { title, command: "" });
}

/** The line of buttons above each change. */
export class HunkLenses implements vscode.CodeLensProvider {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;

  constructor(private readonly reviewer: Reviewer) {
    reviewer.onUpdate(() => this.changed.fire());
  }

  async provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const file = findProposed(this.reviewer.chats, document.uri);
    if (!file) return [];
    const hunks = await hunksOf(file);
    const { warning, detail, clash } = findProposed(this.reviewer.chats, document.uri)?.change ?? {};
    const { before, after } = await file.chat.query({ kind: "sides", file: file.change.file });
    const notes = [
      ...(warning ? [noteLens(0, "warning", warning)] : []),
      ...(detail ? [noteLens(0, "info", detail)] : []),
      ...(clash === "mergeable" ? conflictLenses(document) : []),
    ];
    const hidden = hiddenChanges(before, document.isDirty ? document.getText() : after);
    const buttons = hunks.flatMap((hunk, index) => {
      const line = Math.min(hunk.line, document.lineCount - 1);
      const lens = (title: string, command: string): vscode.CodeLens =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), { title, command, arguments: [document.uri, hunk.id] });
      return [
        lens(`$(check)\u00A0${t("Accept")}`, REVIEW_COMMANDS.acceptChange),
        lens(`$(close)\u00A0${t("Reject")}`, REVIEW_COMMANDS.rejectChange),
        lens(t("Reject with a comment…"), REVIEW_COMMANDS.commentOnChange),
        ...(hunks.length > 1 ? [lens(t("{0} of {1}", index + 1, hunks.length), "")] : []),
      ];
    });
    return [...notes, ...buttons, ...hidden.map(({ line, text }) => noteLens(line, "eye", text))];
  }
}

/** The buttons of each change as an empty comment thread, for users whose diffs show no CodeLens. */
export class HunkThreads implements vscode.Disposable {
  private controller: vscode.CommentController | undefined;
  private threads = new Map<string, vscode.CommentThread>();
  private readonly drawing = new Mutex();

  constructor(private readonly reviewer: Reviewer) {
    reviewer.onUpdate(() => void this.drawing.runExclusive(() => this.draw()).catch(showFailure));
  }

  dispose(): void {
    this.controller?.dispose();
  }

  private async draw(): Promise<void> {
    const kept = new Map<string, vscode.CommentThread>();
    for (const document of vscode.workspace.textDocuments) {
      const wanted = document.uri.scheme === PROPOSED_SCHEME && !showsLenses(document);
      const file = wanted ? findProposed(this.reviewer.chats, document.uri) : undefined;
      const hunks = file ? await hunksOf(file) : [];
      for (const [index, { id, line, added }] of hunks.entries()) {
        const key = `${document.uri.toString()} ${id}`;
        const { range } = document.lineAt(Math.min(Math.max(line + added - 1, 0), document.lineCount - 1));
        const thread = this.threads.get(key) ?? this.create(document.uri, range, id);
        thread.range = range;
        thread.label = t("Change {0} of {1}", index + 1, hunks.length);
        kept.set(key, thread);
      }
    }
    for (const [key, thread] of this.threads) if (!kept.has(key)) thread.dispose();
    this.threads = kept;
  }

  private create(uri: vscode.Uri, range: vscode.Range, hunkId: string): vscode.CommentThread {
    this.controller ??= vscode.comments.createCommentController(HUNK_THREADS, "Reasonix");
    const thread = this.controller.createCommentThread(uri, range, []);
    thread.canReply = false;
    thread.contextValue = hunkId;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }
}

function showsLenses(document: vscode.TextDocument): boolean {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  return settings.get("diffEditor.codeLens") === true && settings.get("editor.codeLens") === true;
}
