import * as vscode from "vscode";
import type { PartHost } from "../../protocol/part";
import { explain } from "../../support/errors";
import type { Workspace } from "../../workspace/workspace";
import { listed, MAX_RESULTS, nothingFound, type Finding, type SymbolArgs } from "./lookups";
import { ask, hasServer } from "./servers";
import { loadSource, openSource, type Source } from "./sources";
import { declarationsOf, lineList, placesOf } from "./symbols";

const MAX_RENAMED_FILES = 200;

type Edits = [vscode.Uri, vscode.TextEdit[]][];

/** Puts the language server's rename into the proposal, whole or not at all. */
export async function rename(
  workspace: Workspace,
  chat: Pick<PartHost, "proposeTexts" | "state">,
  args: SymbolArgs & { new_name: string },
  signal: AbortSignal,
): Promise<Finding> {
  const source = await openSource(workspace, args.path);
  const edits = await renameEdits(source, args);
  if (edits.length === 0) throw new Error(nothingFound(source, `symbol ${args.symbol} to rename`).text);
  if (edits.length > MAX_RENAMED_FILES) {
    throw new Error(`This rename changes ${edits.length} files; the limit is ${MAX_RENAMED_FILES}. Ask the user to.`);
  }
  const changes = [];
  for (const [uri, inFile] of edits) {
    const { file, path, document } = await loadSource(workspace, workspace.resolve(uri.fsPath, "write").file);
    changes.push({
      file,
      before: document.getText(),
      after: edited(document, inFile),
      line: `${path} ${inFile.length}`,
    });
  }
  const waiting = chat.state().pending.length > 0;
  await chat.proposeTexts(changes, signal);
  const counts = listed(
    changes.map(({ line }) => line),
    MAX_RESULTS,
  );
  const caveat = waiting ? "\nUses that your earlier pending edits add are not renamed." : "";
  return { text: `Proposed. Edits per file:\n${counts}${caveat}`, files: [] };
}

async function renameEdits(source: Source, args: SymbolArgs & { new_name: string }): Promise<Edits> {
  const declared = args.line === undefined ? await declarationsOf(source, args.symbol) : [];
  if (declared.length > 1) throw new Error(`${args.symbol} is declared on lines ${lineList(declared)}. Give the line.`);
  let refusal: unknown;
  for (const place of await placesOf(source, args.symbol, args.line)) {
    try {
      const edit = await ask<vscode.WorkspaceEdit>("DocumentRenameProvider", source.document.uri, place, args.new_name);
      const edits = edit?.entries().filter(([uri]) => uri.scheme === "file") ?? [];
      if (edits.length > 0) return edits;
    } catch (error) {
      refusal ??= error;
    }
  }
  if (refusal && hasServer(source.document)) throw new Error(`The language server refused: ${explain(refusal)}`);
  return [];
}

function edited(document: vscode.TextDocument, edits: readonly vscode.TextEdit[]): string {
  const text = document.getText();
  const pieces: string[] = [];
  let done = 0;
  for (const { range, newText } of edits.toSorted((a, b) => a.range.start.compareTo(b.range.start))) {
    pieces.push(text.slice(done, document.offsetAt(range.start)), newText);
    done = document.offsetAt(range.end);
  }
  return pieces.join("") + text.slice(done);
}
