import { Mutex } from "async-mutex";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { ReviewHunk } from "../../protocol/review";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import { REVIEW_COMMANDS } from "./contributions";
import { proposedIn } from "./diff-tabs";
import { hunksOf } from "./hunk-buttons";
import { hunkAt, proposedLine } from "./hunks";
import { filesWithDiff, findProposed, type ProposedFile } from "./proposals";
import type { Reviewer } from "./reviewer";

type Verdict = "accept" | "reject" | "comment";
type Handler = (uri?: unknown, hunkId?: unknown) => Promise<void>;

/** What the title bar's buttons, the buttons above a change and the keys do. */
export class ReviewCommands {
  private readonly queue = new Mutex();
  /** The button last pressed, whose second click finds its change gone. */
  private lastHunk: unknown;

  constructor(private readonly reviewer: Reviewer) {}

  register(): vscode.Disposable[] {
    const handlers: Record<keyof typeof REVIEW_COMMANDS, Handler> = {
      applyFile: (uri) => this.decideFiles([this.fileAt(uri)], "accept"),
      discardFile: (uri) => this.decideFiles([this.fileAt(uri)], "reject"),
      rejectFile: (uri) => this.decideFiles([this.fileAt(uri)], "comment"),
      applyAll: () => this.decideFiles(this.reviewer.allFiles.pending(), "accept"),
      discardAll: () => this.decideFiles(this.reviewer.allFiles.pending(), "reject", true),
      acceptChange: (uri, hunkId) => this.decideHunk(uri, hunkId, "accept"),
      rejectChange: (uri, hunkId) => this.decideHunk(uri, hunkId, "reject"),
      commentOnChange: (uri, hunkId) => this.decideHunk(uri, hunkId, "comment"),
      nextChange: () => this.move(1),
      previousChange: () => this.move(-1),
      openAll: async (uri) => {
        const chat = this.fileAt(uri)?.chat ?? (await this.chatInReview());
        if (chat) await this.reviewer.showAll(chat);
      },
    };
    // Keys pressed in quick succession each wait for the diff that the one before leaves.
    return Object.entries(handlers).map(([name, handler]) =>
      vscode.commands.registerCommand(
        REVIEW_COMMANDS[name as keyof typeof handlers],
        (target: unknown, id: unknown) => {
          const [uri, hunkId] = isThread(target) ? [target.uri, target.contextValue] : [target, id];
          if (uri instanceof vscode.Uri && this.reviewer.hasJustAppeared(uri)) return;
          return this.queue.runExclusive(() => handler(uri, hunkId)).catch(showFailure);
        },
      ),
    );
  }

  private fileAt(uri?: unknown): ProposedFile | undefined {
    const inAllFiles = this.reviewer.allFiles.isActive ? vscode.window.activeTextEditor?.document.uri : undefined;
    const target =
      uri instanceof vscode.Uri ? uri : (inAllFiles ?? proposedIn(vscode.window.tabGroups.activeTabGroup.activeTab));
    return target && findProposed(this.reviewer.chats, target);
  }

  private async chatInReview(): Promise<Chat | undefined> {
    const { chats } = this.reviewer;
    const chat = [await chats.current(), ...chats.all()].find((each) => filesWithDiff(each).length > 0);
    if (!chat) void vscode.window.showInformationMessage(t("No edits are pending."));
    return chat;
  }

  private async decideFiles(
    targets: readonly (ProposedFile | undefined)[],
    verdict: Verdict,
    git = false,
  ): Promise<void> {
    const chat = targets[0]?.chat;
    const files = targets.flatMap((target) => target?.change.file ?? []);
    if (!chat) return;
    const comment = verdict === "comment" ? await askComment() : "";
    if (comment === undefined) return;
    await this.reviewer.decide(
      chat,
      verdict === "accept" ? { kind: "apply", files } : { kind: "discard", files, comment, git },
    );
  }

  private async decideHunk(uri: unknown, hunkId: unknown, verdict: Verdict): Promise<void> {
    await this.reviewer.update();
    const file = this.fileAt(uri);
    if (!file) return;
    const hunks = await hunksOf(file);
    const byKey = typeof hunkId !== "string";
    if (byKey && hunks.length === 0) return this.decideFiles([file], verdict);
    const hunk = byKey ? hunkAt(hunks, cursorLine(file, hunks)) : hunks.find(({ id }) => id === hunkId);
    if (!hunk && hunkId === this.lastHunk) return;
    if (!hunk) throw new Error(t("That change is different now. Look at it again."));
    // A key never decides what is out of sight: the first press shows it.
    if (byKey && !isInView(file, hunk)) return moveCursor(file, hunk);
    const comment = verdict === "comment" ? await askComment() : "";
    if (comment === undefined) return;
    const accept = verdict === "accept";
    await this.reviewer.decide(file.chat, {
      kind: "decideHunk",
      file: file.change.file,
      hunk: hunk.id,
      accept,
      comment,
    });
    this.lastHunk = hunk.id;
    if (!byKey || !findProposed(this.reviewer.chats, file.proposed)) return;
    const left = await hunksOf(file);
    const next = left[hunks.indexOf(hunk)] ?? left[0];
    if (next) moveCursor(file, next);
  }

  /** Goes through the changes of every file in turn, and into the review from anywhere else. */
  private async move(step: 1 | -1): Promise<void> {
    await this.reviewer.update();
    const file = this.fileAt();
    if (file) {
      const hunks = await hunksOf(file);
      const line = cursorLine(file, hunks);
      const last = (editorOf(file)?.document.lineCount ?? Infinity) - 1;
      const hunk =
        step > 0
          ? hunks.find((each) => Math.min(each.line, last) > line)
          : hunks.findLast((each) => Math.min(each.line, last) < line);
      if (hunk && this.reviewer.allFiles.isActive) return moveCursor(file, hunk);
      if (hunk) return this.reviewer.show(file, { focus: true, line: hunk.line });
    }
    const chat = file?.chat ?? (await this.chatInReview());
    const files = chat ? filesWithDiff(chat) : [];
    const index = files.findIndex(({ change }) => change.file === file?.change.file);
    const next = files.at(index < 0 ? Math.min(step, 0) : (index + step) % files.length);
    if (!next) return;
    await this.reviewer.show(next, { focus: true, line: (await hunksOf(next)).at(Math.min(step, 0))?.line });
  }
}

function isThread(target: unknown): target is vscode.CommentThread {
  return typeof target === "object" && target !== null && "comments" in target;
}

async function askComment(): Promise<string | undefined> {
  const comment = await vscode.window.showInputBox({
    title: t("Reject with a comment"),
    prompt: t("The model reads it with your next message."),
    placeHolder: t("What is wrong, or what you want instead"),
    ignoreFocusOut: true,
  });
  return comment?.trim();
}

function editorOf(file: ProposedFile): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor?.document.uri.toString() === file.proposed.toString());
}

function cursorLine(file: ProposedFile, hunks: readonly ReviewHunk[]): number {
  const active = vscode.window.activeTextEditor;
  if (active?.document.uri.toString() === file.current.toString()) {
    return proposedLine(hunks, active.selection.active.line);
  }
  return editorOf(file)?.selection.active.line ?? 0;
}

function isInView(file: ProposedFile, hunk: ReviewHunk): boolean {
  const ranges = editorOf(file)?.visibleRanges;
  return !ranges || ranges.some(({ start, end }) => hunk.line <= end.line + 1 && hunk.line + hunk.added >= start.line);
}

function moveCursor(file: ProposedFile, hunk: ReviewHunk): void {
  const editor = editorOf(file);
  if (!editor) return;
  const start = editor.document.validatePosition(new vscode.Position(hunk.line, 0));
  editor.selection = new vscode.Selection(start, start);
  editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
