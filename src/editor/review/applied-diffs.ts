import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { AppliedDiff } from "../../protocol/review";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import { allTabs } from "./buffers";
import { APPLIED_SCHEME, REVERT_CHANGE } from "./contributions";
import { noteLens } from "./hunk-buttons";
import { hiddenChanges } from "./hunks";
import { isPicture, showPictures } from "./pictures";
import { address, chatOf } from "./proposals";
import type { Reviewer } from "./reviewer";

/** What a side's address holds. Without a card, it is the whole chat's diff. */
interface DiffSideAddress {
  side: "before" | "after";
  file: string;
  card?: string;
}

const placeOf = (uri: vscode.Uri): DiffSideAddress => JSON.parse(uri.query) as DiffSideAddress;

export function appliedFileOf(uri: vscode.Uri, side?: "before" | "after"): string | undefined {
  return uri.scheme === APPLIED_SCHEME && (!side || side === placeOf(uri).side) ? placeOf(uri).file : undefined;
}

/** What a turn or a chat has applied, as read-only diffs in which a change can be reverted. */
export class AppliedDiffs implements vscode.TextDocumentContentProvider, vscode.CodeLensProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly onDidChangeCodeLenses = this.lensesChanged.event;
  private isReverting = false;

  constructor(private readonly reviewer: Reviewer) {
    reviewer.onUpdate(() => void this.redraw().catch(showFailure));
  }

  register(): vscode.Disposable[] {
    return [
      vscode.workspace.registerTextDocumentContentProvider(APPLIED_SCHEME, this),
      vscode.languages.registerCodeLensProvider({ scheme: APPLIED_SCHEME }, this),
      vscode.commands.registerCommand(REVERT_CHANGE, (uri: vscode.Uri, hunkId?: string) =>
        this.revert(uri, hunkId).catch(showFailure),
      ),
    ];
  }

  async show(chat: Chat, card?: string, file?: string): Promise<void> {
    const diffs = (await chat.query({ kind: "appliedDiffs", card, file })).filter(
      ({ change }) => change.operation !== "folder",
    );
    const sides = ({ change }: AppliedDiff): vscode.Uri[] =>
      (["before", "after"] as const).map((side) => {
        const shown = (side === "before" && change.movedFrom) || change.path;
        return address(chat, APPLIED_SCHEME, shown).with({ query: JSON.stringify({ side, file: change.file, card }) });
      });
    const [first] = diffs;
    if (!first) return chat.notice("nothing-applied", t("No applied edits are there to show."));
    const page = { name: JSON.stringify([chat.name, card, file]), title: t("Applied images"), file, applied: { card } };
    if (diffs.every(({ change }) => isPicture(change))) return showPictures(chat, page);
    if (diffs.length === 1) {
      const title = t("{0} (applied edit)", path.basename(first.change.path));
      return vscode.commands.executeCommand("vscode.diff", ...sides(first), title, { preserveFocus: true });
    }
    const rows = diffs.map((diff) => {
      const [before, after] = sides(diff);
      return [after, diff.change.operation === "create" ? undefined : before, after];
    });
    await vscode.commands.executeCommand("vscode.changes", t("Applied by Reasonix"), rows);
    if (diffs.some(({ change }) => isPicture(change))) await showPictures(chat, page, vscode.ViewColumn.Beside);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    await this.reviewer.awaitChat(uri.authority);
    return (await this.diffAt(uri))?.[placeOf(uri).side] ?? "";
  }

  async provideCodeLenses({ uri, lineCount }: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const diff = placeOf(uri).side === "after" ? await this.diffAt(uri) : undefined;
    if (!diff) return [];
    const button = (at: number, title: string, hunkId?: string): vscode.CodeLens => {
      const line = Math.min(at, lineCount - 1);
      const command = { title: `$(discard)\u00A0${title}`, command: REVERT_CHANGE, arguments: [uri, hunkId] };
      return new vscode.CodeLens(new vscode.Range(line, 0, line, 0), command);
    };
    return [
      ...(diff.change.warning ? [noteLens(0, "warning", diff.change.warning)] : []),
      ...(diff.hunks.length === 0 ? [button(0, t("Revert this file"))] : []),
      ...diff.hunks.map(({ line, id }) => button(line, t("Revert"), id)),
      ...hiddenChanges(diff.before, diff.after).map(({ line, text }) => noteLens(line, "eye", text)),
    ];
  }

  private async diffAt(uri: vscode.Uri): Promise<AppliedDiff | undefined> {
    const { card, file } = placeOf(uri);
    return (await chatOf(this.reviewer.chats, uri.authority)?.query({ kind: "appliedDiffs", card, file }))?.[0];
  }

  /** A second click finds the first at work, or its change gone. */
  private async revert(uri: vscode.Uri, hunkId: string | undefined): Promise<void> {
    if (this.isReverting) return;
    this.isReverting = true;
    try {
      const diff = await this.diffAt(uri);
      if (!diff || (hunkId !== undefined && !diff.hunks.some(({ id }) => id === hunkId))) return await this.redraw();
      const { file, card } = placeOf(uri);
      await chatOf(this.reviewer.chats, uri.authority)?.decide({ kind: "revert", file, hunk: hunkId, card });
    } finally {
      this.isReverting = false;
    }
  }

  /** A tab whose edit is no longer applied closes. */
  private async redraw(): Promise<void> {
    for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === APPLIED_SCHEME) this.changed.fire(uri);
    this.lensesChanged.fire();
    for (const tab of allTabs()) {
      const side = tab.input instanceof vscode.TabInputTextDiff ? tab.input.modified : undefined;
      if (side?.scheme !== APPLIED_SCHEME || !chatOf(this.reviewer.chats, side.authority)) continue;
      if (!(await this.diffAt(side)) && allTabs().includes(tab)) await vscode.window.tabGroups.close(tab, true);
    }
  }
}
