import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { Attachment } from "../../protocol/message";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { toLf } from "../../support/lines";
import { fenced } from "../../support/text";
import { isSecretPath } from "../../workspace/secrets/files";
import { workspaceOf } from "../chat-workspace";
import type { OpenChats } from "../open-chats";
import type { OpenDiff } from "../review/register";
import { describeProblem, toProblem } from "./problems";
import { lineSpan, outlineOf } from "./symbols";

export const MAX_SELECTION_LENGTH = 64_000;
const LINES_AROUND_PROBLEM = 5;

/** Explain, Edit selection and Fix: each sends one message, with the code that it is about. */
export class EditorActions {
  constructor(
    private readonly chats: OpenChats,
    private readonly openDiff: OpenDiff,
  ) {}

  async explain(): Promise<void> {
    const editor = activeEditor();
    const chat = await this.chats.current();
    const code = excerpt(chat, editor.document, await chosenLines(editor));
    await this.chats.reveal(chat);
    await chat.dispatch({ kind: "send", text: t("Explain {0}.", code.label) }, [code]);
  }

  async edit(): Promise<void> {
    const editor = activeEditor();
    const chat = await this.chatThatMayEdit(editor.document);
    const code = excerpt(chat, editor.document, await chosenLines(editor));
    const wish = await vscode.window.showInputBox({
      title: t("Edit {0}", code.label),
      placeHolder: t("What should change?"),
      ignoreFocusOut: true,
    });
    if (wish?.trim()) await this.askForEdit(chat, editor.document, t("Edit {0}: {1}", code.label, wish.trim()), code);
  }

  /** Without `diagnostics`, it takes those at the cursor, or else all of the file. */
  async fix(uri?: vscode.Uri, diagnostics?: readonly vscode.Diagnostic[]): Promise<void> {
    const document = uri ? await vscode.workspace.openTextDocument(uri) : activeEditor().document;
    const problems = diagnostics ?? problemsNearCursor(activeEditor());
    if (!problems[0]) return void vscode.window.showInformationMessage(t("This file has no errors or warnings."));
    const chat = await this.chatThatMayEdit(document);
    const { start, end } = problems.reduce((all, { range }) => all.union(range), problems[0].range);
    const around = new vscode.Range(
      Math.max(start.line - LINES_AROUND_PROBLEM, 0),
      0,
      end.line + LINES_AROUND_PROBLEM,
      0,
    );
    const code = excerpt(chat, document, around);
    const list = problems.map((problem) => describeProblem(nameOf(chat, document), toProblem(problem))).join("\n");
    await this.chats.reveal(chat);
    await this.askForEdit(chat, document, t("Fix {0}", list), code);
  }

  private async chatThatMayEdit({ uri }: vscode.TextDocument): Promise<Chat> {
    const chat = await this.chats.current();
    const workspace = workspaceOf(chat);
    if (!workspace)
      throw new Failure("needs-folder", t("This chat cannot edit files. Open a folder and start a new chat."));
    workspace.resolve(uri.fsPath, "write");
    return chat;
  }

  /** Goes to the diff when the turn proposed something, and otherwise to the chat, which says why not. */
  private async askForEdit(chat: Chat, document: vscode.TextDocument, text: string, code: Attachment): Promise<void> {
    const earlier = new Set(chat.state().pending.map((change) => JSON.stringify(change)));
    let [proposed, movedOn] = [false, false];
    const listeners = vscode.Disposable.from(
      { dispose: chat.onChange(({ kind }) => (proposed ||= kind === "edits")) },
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => (movedOn ||= kind !== undefined)),
    );
    const progress = { location: vscode.ProgressLocation.Notification, cancellable: true };
    try {
      await vscode.window.withProgress(
        { ...progress, title: t("Reasonix is working on the edit…") },
        async (_, token) => {
          token.onCancellationRequested(() => chat.dispatch({ kind: "stop" }));
          await chat.dispatch({ kind: "send", text }, [code]);
          await untilIdle(chat);
        },
      );
    } finally {
      listeners.dispose();
    }
    const pending = proposed ? chat.state().pending : [];
    const changed = pending.filter((change) => !earlier.has(JSON.stringify(change)));
    const shown = nameOf(chat, document);
    const target =
      changed.find(({ path }) => path === shown) ?? changed[0] ?? pending.find(({ path }) => path === shown);
    if (target) await this.openDiff(chat, target.file, { beside: movedOn });
    else await this.chats.reveal(chat);
  }
}

/** A message sent during a turn only joins the queue. */
function untilIdle(chat: Chat): Promise<void> {
  if (!chat.state().busy) return Promise.resolve();
  return new Promise((resolve) => {
    const unsubscribe = chat.onEvent((event) => {
      if (event.kind !== "state" || event.state.busy) return;
      unsubscribe();
      resolve();
    });
  });
}

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error(t("Open a file and select some code first."));
  return editor;
}

export function isWorthFixing({ severity }: vscode.Diagnostic): boolean {
  return severity <= vscode.DiagnosticSeverity.Warning;
}

function problemsNearCursor({ document, selection }: vscode.TextEditor): vscode.Diagnostic[] {
  const all = vscode.languages.getDiagnostics(document.uri).filter(isWorthFixing);
  const near = all.filter(
    ({ range }) => range.start.line <= selection.end.line && range.end.line >= selection.start.line,
  );
  return near.length > 0 ? near : all;
}

/** The selection, or else the declaration around the cursor, or else its line. */
async function chosenLines({ document, selection }: vscode.TextEditor): Promise<vscode.Range> {
  const { start, end } = selection;
  if (!selection.isEmpty) return new vscode.Range(start.line, 0, end.character > 0 ? end.line : end.line - 1, 0);
  const around = (await outlineOf(document)).findLast(
    ({ symbol: { range } }) => range.start.line <= start.line && start.line <= range.end.line,
  );
  return around?.symbol.range ?? selection;
}

function nameOf(chat: Chat, { uri }: vscode.TextDocument): string {
  return (uri.scheme === "file" && workspaceOf(chat)?.display(uri.fsPath)) || path.posix.basename(uri.path);
}

/** The whole lines that `range` touches. */
function excerpt(chat: Chat, document: vscode.TextDocument, range: vscode.Range): Attachment {
  const name = nameOf(chat, document);
  if (isSecret(chat, document)) {
    throw new Error(t("{0} may hold secrets, so it was not sent. Copy what is safe into the chat.", name));
  }
  const lines = document.validateRange(new vscode.Range(range.start.line, 0, range.end.line, Number.MAX_SAFE_INTEGER));
  const text = toLf(document.getText(lines));
  if (text.length > MAX_SELECTION_LENGTH) {
    throw new Error(t("That is more than {0} characters. Select less.", MAX_SELECTION_LENGTH));
  }
  const label = `${name}:${lineSpan(lines)}`;
  return { key: `code:${label}`, label, text: `${label}\n${fenced(text, document.languageId)}` };
}

function isSecret(chat: Chat, { uri }: vscode.TextDocument): boolean {
  const workspace = workspaceOf(chat);
  try {
    if (uri.scheme === "file" && workspace) return workspace.resolve(uri.fsPath, "read").secret;
  } catch {
    // The user may ask about a file from outside the workspace, having opened it themselves.
  }
  return isSecretPath(uri.path);
}
