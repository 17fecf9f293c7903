import * as vscode from "vscode";
import { conflictsIn, settleConflict, type ConflictSide } from "../../support/conflicts";
import { t } from "../../support/l10n";
import { toLf } from "../../support/lines";
import { showFailure } from "../failures";
import { findProposed } from "./proposals";
import type { Reviewer } from "./reviewer";

const SETTLE = "reasonixPair.review.settleConflict";

/** VS Code colours conflict markers everywhere, but offers its own buttons only in real files. */
export function conflictLenses(document: vscode.TextDocument): vscode.CodeLens[] {
  const titles = { file: t("Keep mine"), edit: t("Take the edit"), both: t("Keep both") };
  return conflictsIn(document.getText()).flatMap(({ start }) =>
    Object.entries(titles).map(([side, title]) => {
      const command = { title, command: SETTLE, arguments: [document, document.version, start, side] };
      return new vscode.CodeLens(new vscode.Range(start, 0, start, 0), command);
    }),
  );
}

export function registerConflictButtons(reviewer: Reviewer): vscode.Disposable {
  const settle = async (
    document: vscode.TextDocument,
    version: number,
    line: number,
    side: ConflictSide,
  ): Promise<void> => {
    const [file, shown] = [findProposed(reviewer.chats, document.uri), toLf(document.getText())];
    const conflict = conflictsIn(shown).find(({ start }) => start === line);
    // After a double click, another conflict may stand on that line.
    if (!file || !conflict || document.version !== version) return;
    await reviewer.handOverTyping(file.chat);
    const text = settleConflict(shown, conflict, side);
    await reviewer.decide(file.chat, { kind: "amend", file: file.change.file, text, shown });
  };
  return vscode.commands.registerCommand(SETTLE, (...args: Parameters<typeof settle>) =>
    settle(...args).catch(showFailure),
  );
}
