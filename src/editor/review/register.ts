import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import { t } from "../../support/l10n";
import type { OpenDocuments } from "../../workspace/workspace";
import type { OpenChats } from "../open-chats";
import { AppliedDiffs, appliedFileOf } from "./applied-diffs";
import { registerConflictButtons } from "./conflict-buttons";
import { CURRENT_SCHEME, PROPOSED_SCHEME } from "./contributions";
import { openRealFiles } from "./diff-tabs";
import { EditorDocuments } from "./editor-documents";
import { FindingThreads } from "./findings";
import { HunkLenses, HunkThreads } from "./hunk-buttons";
import { filesWithDiff, findProposed, proposedFiles } from "./proposals";
import { ReviewCommands } from "./review-commands";
import { Reviewer } from "./reviewer";

/** Someone who typed in an editor this recently is still typing. */
const STILL_TYPING_MS = 2000;

/** Shows one pending file, or all of them. With `beside`, it leaves the active editor in view. */
export type OpenDiff = (chat: Chat, file?: string, options?: { beside?: boolean; line?: number }) => Promise<void>;

export function registerReview(
  context: vscode.ExtensionContext,
  chats: OpenChats,
): { documents: OpenDocuments; openDiff: OpenDiff; applied: AppliedDiffs; reviewer: Reviewer } {
  const reviewer = new Reviewer(chats, context.workspaceState);
  const { files } = reviewer.buffers;
  const applied = new AppliedDiffs(reviewer);
  const documents = new EditorDocuments();
  let typedAt = 0;
  context.subscriptions.push(
    reviewer,
    documents,
    vscode.workspace.registerFileSystemProvider(PROPOSED_SCHEME, files, { isCaseSensitive: true }),
    vscode.workspace.registerFileSystemProvider(CURRENT_SCHEME, files, { isCaseSensitive: true, isReadonly: true }),
    vscode.languages.registerCodeLensProvider({ scheme: PROPOSED_SCHEME }, new HunkLenses(reviewer)),
    vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
      if (kind === vscode.TextEditorSelectionChangeKind.Keyboard) typedAt = Date.now();
    }),
    openRealFiles((side) => findProposed(chats, side)?.change.file ?? appliedFileOf(side)),
    registerConflictButtons(reviewer),
    new HunkThreads(reviewer),
    new FindingThreads(reviewer),
    ...applied.register(),
    ...new ReviewCommands(reviewer).register(),
  );

  const openDiff: OpenDiff = async (chat, file, options) => {
    const shown = filesWithDiff(chat).filter(({ change }) => file === undefined || change.file === file);
    if (!shown[0]) return showWithoutDiff(chat, file);
    if (shown.length > 1) return reviewer.showAll(chat);
    const inEditor = vscode.window.tabGroups.activeTabGroup.activeTab?.input instanceof vscode.TabInputText;
    const beside = inEditor && (options?.beside ?? Date.now() - typedAt < STILL_TYPING_MS);
    const line = options?.line === undefined ? undefined : Math.max(0, options.line - 1);
    await reviewer.show(shown[0], { column: beside ? vscode.ViewColumn.Beside : undefined, line });
  };
  return { documents, openDiff, applied, reviewer };
}

async function showWithoutDiff(chat: Chat, file: string | undefined): Promise<void> {
  const folder = proposedFiles(chat).find(({ change }) => file === undefined || change.file === file);
  if (folder)
    chat.notice("folder-not-compared", t("{0} is a folder, so there is nothing to compare.", folder.change.path));
  else if (file === undefined) chat.notice("nothing-pending", t("No edits are pending."));
  else await chat.dispatch({ kind: "open", target: { kind: "file", path: file } });
}
