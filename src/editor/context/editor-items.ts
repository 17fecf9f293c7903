import path from "node:path";
import * as vscode from "vscode";
import { MARGIN, MAX_SELECTION_LENGTH, placeOnly, selectionOf } from "../../features/mentions/selection";
import type { Chat } from "../../protocol/chat";
import type { Attachment } from "../../protocol/message";
import { toLf } from "../../support/lines";
import type { Workspace } from "../../workspace/workspace";
import { workspaceOf } from "../chat-workspace";

/** The file's path as shown, unless it is secret or outside the workspace. */
export function shareablePath(workspace: Workspace, uri: vscode.Uri): string | undefined {
  if (uri.scheme !== "file") return undefined;
  try {
    const resolved = workspace.resolve(uri.fsPath, "read");
    return resolved.secret ? undefined : resolved.path;
  } catch {
    return undefined;
  }
}

/** What goes with a message unasked: the open file's name, and the selected text. */
export function shownInEditor(chat: Chat, editor: vscode.TextEditor | undefined): Attachment[] {
  const workspace = workspaceOf(chat);
  const shown = workspace && editor && shareablePath(workspace, editor.document.uri);
  if (!shown) return [];
  const file: Attachment = {
    key: "activeFile",
    kind: "file",
    label: path.posix.basename(shown),
    text: `Open in the editor: ${shown}`,
    implicit: true,
  };
  if (editor.selection.isEmpty) return [file];
  return [file, selectionItem(shown, editor.document, editor.selection, true)];
}

/** Only a selection `inWorkspace` can be read again when it is sent. */
export function selectionItem(
  shown: string,
  document: vscode.TextDocument,
  range: vscode.Range,
  inWorkspace: boolean,
): Attachment {
  const [start, end] = [document.offsetAt(range.start), document.offsetAt(range.end)];
  const line = range.start.line + 1;
  if (end - start > MAX_SELECTION_LENGTH) {
    return placeOnly(shown, line, range.end.line + (range.end.character === 0 ? 0 : 1));
  }
  const between = (from: number, to: number): string =>
    toLf(document.getText(new vscode.Range(document.positionAt(from), document.positionAt(to))));
  const excerpt = {
    before: between(start - MARGIN, start),
    text: between(start, end),
    after: between(end, end + MARGIN),
    line,
  };
  return selectionOf(shown, excerpt, inWorkspace ? document.uri.fsPath : undefined);
}
