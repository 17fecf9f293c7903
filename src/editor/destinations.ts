import fs from "node:fs";
import * as vscode from "vscode";
import type { Chat } from "../protocol/chat";
import type { Destination } from "../protocol/front-end";
import { t } from "../support/l10n";
import { SECTION } from "./ids";
import type { ReadOnlyTexts } from "./read-only-texts";
import type { AppliedDiffs } from "./review/applied-diffs";
import type { ChatViews } from "./views/chat-views";

const LINK_SCHEMES = ["http", "https", "mailto"];
const LOOPBACK = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(:\d+)?$/;

export interface Openers {
  views: ChatViews;
  texts: ReadOnlyTexts;
  applied: AppliedDiffs;
  openDiff(chat: Chat, file?: string, options?: { line?: number }): Promise<void>;
}

export async function openDestination(places: Openers, chat: Chat, destination: Destination): Promise<void> {
  const { views } = places;
  switch (destination.kind) {
    case "file": {
      const { path: file, line } = destination;
      const onlyProposed = !fs.existsSync(file) && chat.state().pending.some((change) => change.file === file);
      return onlyProposed ? places.openDiff(chat, file, { line }) : openFile(file, line);
    }
    case "applied":
      return places.applied.show(chat, destination.card, destination.file);
    case "diff":
      return places.openDiff(chat, destination.file, { line: destination.line });
    case "url":
      return openLink(destination.url);
    case "settings":
      return openSettings(destination.setting);
    case "folderPicker":
      return vscode.commands.executeCommand("vscode.openFolder");
    case "text":
      return places.texts.show(destination);
    case "chat": {
      const { name, mode, temporary } = destination;
      return views.replace(views.viewOf(chat) ?? views.sidebar, { name, mode, temporary });
    }
    case "exit":
      return views.exit(chat);
  }
}

export async function openSettings(setting = ""): Promise<void> {
  const query = setting.includes(".") ? setting : `${SECTION}.${setting}`;
  await vscode.commands.executeCommand("workbench.action.openSettings", query);
}

async function openFile(file: string, line: number | undefined): Promise<void> {
  const uri = vscode.Uri.file(file);
  if (fs.statSync(file).isDirectory()) return vscode.commands.executeCommand("revealInExplorer", uri);
  const row = Math.max(0, Math.trunc(line ?? 1) - 1);
  const selection = line === undefined ? undefined : new vscode.Range(row, 0, row, 0);
  await vscode.commands.executeCommand("vscode.open", uri, { selection, viewColumn: besideChat() });
}

/** A file must not cover the chat tab that it was opened from. */
function besideChat(): vscode.ViewColumn {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  if (!(activeTabGroup.activeTab?.input instanceof vscode.TabInputWebview)) return vscode.ViewColumn.Active;
  return all.find((group) => group !== activeTabGroup)?.viewColumn ?? vscode.ViewColumn.Beside;
}

/** Where the user's browser finds a page of the editor's machine. */
async function addressForBrowser(url: string): Promise<string | undefined> {
  const page = new URL(url);
  const outside = await vscode.env.asExternalUri(vscode.Uri.parse(page.origin));
  const isLocal = LOOPBACK.test(outside.authority);
  // code-server would serve it under a path of its own address, where the model's page could act as the editor.
  if (outside.path.length > 1) {
    const advice = t(
      "The page is at {0} on the editor's machine. To open it from another, start code-server with --proxy-domain.",
      url,
    );
    void vscode.window.showInformationMessage(advice);
    // Browsers take this name for loopback, and send it none of the editor's cookies. code-server leaves it alone.
    page.hostname = "preview.localhost";
    return isLocal ? page.href : undefined;
  }
  // VS Code leads a loopback link through its tunnel by itself, and would take the tunnel's port for another.
  if (isLocal) return url;
  const forwarded = new URL(`${outside.scheme}://${outside.authority}${page.href.slice(page.origin.length)}`);
  for (const [name, value] of new URLSearchParams(outside.query)) forwarded.searchParams.append(name, value);
  return forwarded.href;
}

/** Other schemes can run commands or start programs. */
async function openLink(url: string): Promise<void> {
  const scheme = /^[a-z]+(?=:)/i.exec(url)?.[0].toLowerCase() ?? "";
  if (!LINK_SCHEMES.includes(scheme)) throw new Error(t("Only web and mail links can be opened, not {0}.", url));
  const address = URL.canParse(url) && LOOPBACK.test(new URL(url).host) ? await addressForBrowser(url) : url;
  // A Uri would decode escapes such as %2B. VS Code opens a string as it is, though its types do not say so.
  if (address) await vscode.env.openExternal(address as unknown as vscode.Uri);
}
