import * as vscode from "vscode";
import { followsLog } from "../../protocol/verdict";
import type { OpenChats } from "../open-chats";
import { showFailure } from "../failures";
import { isSide } from "./proposals";

const PAUSE_MS = 150;
/** These change all the time, and no verdict rests on them. */
const NOISE = /\/\.git\/(?!HEAD$|refs\/|reftable\/)/;
/** So do these, on which only a green verdict is worth a look. */
const LOG_OR_CACHE = /\.log$|\/(\.(cache|vite|next)|__pycache__)\//;

/** Has the chats that show a verdict look again when a file changes, or is typed in. */
export function watchVerdicts(chats: OpenChats): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;
  let isDue = false;
  const look = async (): Promise<void> => {
    while (isDue) {
      isDue = false;
      const judged = chats.all().filter((chat) => {
        const { verdict, pending } = chat.state();
        // One that is stale for good is not worth a look at every file, at every save.
        return verdict && (verdict.standing !== "stale" || pending.length > 0);
      });
      await Promise.all(judged.map((chat) => chat.query({ kind: "verdict" }).catch(showFailure)));
    }
    timer = undefined;
  };
  const changed = (log?: string): void => {
    if (log && !chats.all().some((chat) => followsLog(chat.state().verdict, log))) return;
    isDue = true;
    timer ??= setTimeout(() => void look(), PAUSE_MS);
  };
  return vscode.Disposable.from(watchProject(changed), { dispose: () => clearTimeout(timer) });
}

/** Calls `listener` whenever something changes that a verdict may rest on, with its path if it is a log or a cache. */
export function watchProject(listener: (log?: string) => void): vscode.Disposable {
  const changed = (uri: vscode.Uri): void => {
    if ((uri.scheme === "file" || isSide(uri)) && !NOISE.test(uri.path))
      listener(LOG_OR_CACHE.test(uri.path) ? uri.fsPath : undefined);
  };
  const typed = ({ document: { uri }, contentChanges }: vscode.TextDocumentChangeEvent): void => {
    // An event without changes says that the file became dirty or clean, which is all that counts until it is saved.
    if (contentChanges.length === 0) changed(uri);
  };
  const watcher = vscode.workspace.createFileSystemWatcher("**/*");
  return vscode.Disposable.from(
    watcher,
    ...[watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete].map((on) => on(changed)),
    vscode.workspace.onDidChangeTextDocument(typed),
    vscode.workspace.onDidChangeConfiguration(() => listener()),
  );
}
