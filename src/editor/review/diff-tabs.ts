import fs from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { FileChange } from "../../protocol/items";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import type { OpenChats } from "../open-chats";
import { allTabs, findDocument, makeClean } from "./buffers";
import { PROPOSED_SCHEME } from "./contributions";
import { isPicture, PICTURE_VIEW, showPictures } from "./pictures";
import { chatKey, chatOf, filesWithDiff, proposedFiles, type ProposedFile } from "./proposals";

/** A tab that shows one proposed file. */
export interface DiffTab {
  tab: vscode.Tab;
  proposed: vscode.Uri;
}

export interface Placement {
  column?: vscode.ViewColumn;
  focus?: boolean;
  /** Zero-based, on the proposed side. Without it, a diff that was not open starts at its first change. */
  line?: number;
}

/** VS Code also gives a plain tab to a side that is typed in inside the multi-file diff. */
export function proposedIn(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  const input = tab?.input;
  const picture = input instanceof vscode.TabInputWebview ? input.viewType.split(PICTURE_VIEW)[1] : undefined;
  if (picture?.startsWith(PROPOSED_SCHEME)) return vscode.Uri.parse(picture);
  const plain = input instanceof vscode.TabInputText ? input.uri : undefined;
  const uri = input instanceof vscode.TabInputTextDiff ? input.modified : plain;
  return uri?.scheme === PROPOSED_SCHEME ? uri : undefined;
}

export function diffTabs(key?: string): DiffTab[] {
  return allTabs().flatMap((tab) => {
    const proposed = proposedIn(tab);
    return proposed && (key === undefined || proposed.authority === key) ? [{ tab, proposed }] : [];
  });
}

/** Shows a file in its chat's one review tab. That is no preview tab, which would replace the user's own. */
export async function showFile(file: ProposedFile, placement: Placement = {}): Promise<void> {
  const { authority, path: shown } = file.proposed;
  const open = diffTabs(authority);
  const existing = open.find((tab) => shows(tab, file));
  const firstChange = async (): Promise<number | undefined> =>
    (await file.chat.query({ kind: "hunks", file: file.change.file }))[0]?.line;
  const line = placement.line ?? (existing ? undefined : await firstChange());
  const options: vscode.TextDocumentShowOptions = {
    viewColumn: placement.column ?? (existing ?? open[0])?.tab.group.viewColumn,
    preserveFocus: !placement.focus,
    preview: false,
    selection: line === undefined ? undefined : new vscode.Range(line, 0, line, 0),
  };
  const page = { name: `${file.proposed}`, title: diffTitle(file.change), file: file.change.file };
  if (isPicture(file.change)) await showPictures(file.chat, page, options.viewColumn, options.preserveFocus);
  else await vscode.commands.executeCommand("vscode.diff", file.current, file.proposed, page.title, options);
  await closeDiffs((other) => {
    const isSame = other.proposed.path === shown;
    return other.proposed.authority === authority && (isSame ? !shows(other, file) : !other.tab.isPinned);
  });
}

/** Once a move's first hunk is accepted, what is left is an edit, with another left side. */
export function shows({ tab: { input }, proposed }: DiffTab, file: ProposedFile): boolean {
  const hasOtherLeft = input instanceof vscode.TabInputTextDiff && `${input.original}` !== `${file.current}`;
  return proposed.path === file.proposed.path && !hasOtherLeft;
}

/** "Open File" in a diff opens the side that it shows, in a tab that looks like the file's. The user meant the file. */
export function openRealFiles(fileOf: (side: vscode.Uri) => string | undefined): vscode.Disposable {
  // A tab is announced before it becomes the active one.
  const fresh = new Set<string>();
  return vscode.window.tabGroups.onDidChangeTabs(({ opened, changed }) => {
    for (const tab of [...opened, ...changed]) {
      const side = tab.input instanceof vscode.TabInputText ? tab.input.uri : undefined;
      const file = side && fileOf(side);
      if (!file) continue;
      if (opened.includes(tab)) fresh.add(`${side}`);
      if (findDocument(side)?.isDirty) fresh.delete(`${side}`);
      if (!tab.isActive || !fresh.delete(`${side}`) || !fs.existsSync(file)) continue;
      const options = { viewColumn: tab.group.viewColumn };
      Promise.resolve(vscode.commands.executeCommand("vscode.open", vscode.Uri.file(file), options))
        .then(() => closePlainTabs(side))
        .catch(showFailure);
    }
  });
}

async function closePlainTabs(uri: vscode.Uri): Promise<void> {
  const tabs = allTabs().filter(({ input }) => input instanceof vscode.TabInputText && `${input.uri}` === `${uri}`);
  await vscode.window.tabGroups.close(tabs, true);
}

/** The user's tabs follow the files that a chat has moved. */
export async function followMoves(chat: Chat): Promise<void> {
  for (const tab of allTabs()) {
    const { input } = tab;
    if (!(input instanceof vscode.TabInputText) || input.uri.scheme !== "file" || tab.isDirty) continue;
    const file = input.uri.fsPath;
    const now = fs.existsSync(file) ? undefined : await chat.query({ kind: "movedTo", file });
    if (now === undefined || !fs.existsSync(now)) continue;
    const { selection } = vscode.window.visibleTextEditors.find(({ document }) => document.uri === input.uri) ?? {};
    const options = { viewColumn: tab.group.viewColumn, preview: tab.isPreview, preserveFocus: true, selection };
    await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(now), {
      ...options,
      background: !tab.isActive,
    });
    await closePlainTabs(input.uri);
  }
}

/** Closes without a question about saving, so typing must have been handed over. */
export async function closeDiffs(matches: (tab: DiffTab) => boolean, focusEditor = false): Promise<void> {
  for (const { proposed } of diffTabs().filter(matches)) {
    const document = findDocument(proposed);
    if (document) await makeClean(document);
  }
  const tabs = diffTabs().filter(matches);
  if (tabs.length === 0) return;
  await vscode.window.tabGroups.close(
    tabs.map(({ tab }) => tab),
    !focusEditor,
  );
}

function diffTitle(change: FileChange): string {
  const name = path.basename(change.path);
  switch (change.operation) {
    case "create":
      return t("{0} (proposed new file)", name);
    case "delete":
      return t("{0} (proposed deletion)", name);
    case "move":
      return t("{0} → {1} (proposed move)", change.movedFrom ?? "", change.path);
    default:
      return t("{0} (proposed edit)", name);
  }
}

const STATE_KEY = "reasonixPair.reviewOfAll";

interface Listed {
  chat: string;
  files: string[];
}

/** The window's one multi-file diff. The stable API tells nothing of such a tab but its label, so we remember the rest. */
export class AllFilesTab {
  constructor(
    private readonly chats: OpenChats,
    private readonly state: vscode.Memento,
  ) {}

  get owner(): string | undefined {
    return this.tabs().length > 0 ? this.state.get<Listed>(STATE_KEY)?.chat : undefined;
  }

  get isActive(): boolean {
    return this.tabs().some((tab) => tab.isActive && tab.group.isActive);
  }

  /** The files that it lists and that still wait. What was proposed after it opened has not been seen there. */
  pending(): ProposedFile[] {
    const listed = this.state.get<Listed>(STATE_KEY);
    const chat = listed && chatOf(this.chats, listed.chat);
    const files = new Set(listed?.files);
    return chat ? proposedFiles(chat).filter(({ change }) => files.has(change.file)) : [];
  }

  async show(chat: Chat): Promise<void> {
    await this.close();
    const listed: Listed = { chat: chatKey(chat), files: proposedFiles(chat).map(({ change }) => change.file) };
    const rows = filesWithDiff(chat).map(({ change, current, proposed }) => [
      proposed,
      change.operation === "create" ? undefined : current,
      change.operation === "delete" ? undefined : proposed,
    ]);
    await this.state.update(STATE_KEY, listed);
    // It opens as a preview, which the next file would replace, and the command ends only when every diff is drawn.
    const keeping = vscode.window.tabGroups.onDidChangeTabs(() => {
      const isPreview = this.isActive && this.tabs().some((tab) => tab.isPreview);
      if (isPreview) void vscode.commands.executeCommand("workbench.action.keepEditor");
    });
    try {
      await vscode.commands.executeCommand("vscode.changes", title(), rows);
    } finally {
      keeping.dispose();
    }
    const page = { name: chatKey(chat), title: t("Proposed images") };
    if (chat.state().pending.some(isPicture)) await showPictures(chat, page, vscode.ViewColumn.Beside);
  }

  /** Closes without a question about saving, so typing must have been handed over. */
  async close(focusEditor = false): Promise<void> {
    const owner = this.owner;
    if (owner === undefined) return;
    for (const document of vscode.workspace.textDocuments) {
      const { scheme, authority } = document.uri;
      if (scheme === PROPOSED_SCHEME && authority === owner) await makeClean(document);
    }
    await vscode.window.tabGroups.close(this.tabs(), !focusEditor);
  }

  private tabs(): vscode.Tab[] {
    return allTabs().filter((tab) => tab.label.startsWith(title()) && !(tab.input instanceof vscode.TabInputWebview));
  }
}

function title(): string {
  return t("Proposed by Reasonix");
}
