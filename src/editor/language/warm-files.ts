import * as vscode from "vscode";
import type { ChatReader } from "../../protocol/chat-reader";
import type { FileChange } from "../../protocol/items";
import { diffLines } from "../../support/line-diff";
import type { Workspace } from "../../workspace/workspace";
import { isAskedOutright, problemsSettled } from "./problems";
import { ask, hasServer } from "./servers";
import { openSource } from "./sources";
import { outlineOf } from "./symbols";

/** Each costs the language server a check before and after an apply. */
export const MAX_CHECKED_FILES = 30;
const MAX_SYMBOLS_FOLLOWED = 5;

/** Opens, out of sight, the files that a proposal may break, so that their errors are known before it is applied. */
export class WarmFiles {
  private documents: vscode.TextDocument[] = [];
  /** The files that use what a change touches, by that change. */
  private users = new Map<string, string[]>();

  constructor(private readonly workspace: Workspace) {}

  /** Those whose server has had time to check them. */
  ready(): vscode.TextDocument[] {
    return this.documents.filter((document) => !document.isClosed);
  }

  async prepare(chat: ChatReader): Promise<void> {
    // An open document would hide from its server that the file has gone, so only edited files are opened.
    const edited = chat.state().pending.filter(({ operation }) => operation === "edit");
    const users = new Map<string, string[]>();
    await this.add(edited.map(({ file }) => file));
    for (const change of edited.slice(0, MAX_CHECKED_FILES)) {
      const key = `${change.added} ${change.removed} ${change.file}`;
      users.set(key, this.users.get(key) ?? (await this.usersOf(chat, change).catch(() => [])));
    }
    this.users = users;
    await this.add([...edited.map(({ file }) => file), ...[...users.values()].flat()]);
  }

  async add(files: readonly string[]): Promise<void> {
    const opened: vscode.TextDocument[] = [];
    for (const file of [...new Set(files)].slice(0, MAX_CHECKED_FILES)) {
      const source = await openSource(this.workspace, file).catch(() => undefined);
      if (source && hasServer(source.document)) opened.push(source.document);
    }
    const unchecked = opened.filter((document) => !this.documents.includes(document) && !isAskedOutright(document));
    if (unchecked.length > 0) await problemsSettled();
    this.documents = [...new Set([...opened, ...this.ready()])].slice(0, MAX_CHECKED_FILES);
  }

  private async usersOf(chat: ChatReader, { file }: FileChange): Promise<string[]> {
    const { before, after } = await chat.query({ kind: "sides", file });
    const { document } = await openSource(this.workspace, file);
    const changes = diffLines(before.split(/\r?\n/), after.split(/\r?\n/));
    const touched = (await outlineOf(document))
      .filter(({ symbol: { range } }) =>
        changes.some(({ start, end }) => start <= range.end.line && end > range.start.line),
      )
      .slice(0, MAX_SYMBOLS_FOLLOWED);
    const files = new Set<string>();
    for (const { symbol } of touched) {
      const uses = await ask<vscode.Location[]>("ReferenceProvider", document.uri, symbol.selectionRange.start);
      for (const { uri } of uses ?? []) if (uri.scheme === "file") files.add(uri.fsPath);
    }
    return [...files];
  }
}
