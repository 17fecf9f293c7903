import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { slashCommands } from "../features";
import type { Chat } from "../protocol/chat";
import type { CommandInfo } from "../protocol/intents";
import { t } from "../support/l10n";
import type { AddToChat } from "./context/add-to-chat";
import { openSettings } from "./destinations";
import { showFailure } from "./failures";
import { SECTION, slashCommandId, WALKTHROUGH } from "./ids";
import { needsArguments, SIDEBAR_MENU, sidebarCommandId, type EditorCommand } from "./manifest/commands";
import type { Attention } from "./views/attention";
import type { ChatView } from "./views/chat-view";
import type { ChatViews } from "./views/chat-views";
import { requestFor } from "./views/last-chat";

const WALKTHROUGH_LOAD_MS = 500;

/** `args` are whatever a menu, a key binding or another extension passed. */
type Handler = (view: ChatView, ...args: unknown[]) => PromiseLike<unknown>;

interface Services {
  extensionId: string;
  views: ChatViews;
  attention: Attention;
  addToChat: AddToChat;
}

export function registerCommands(services: Services): vscode.Disposable {
  const { views } = services;
  const handlers = new Map<string, Handler>([
    ...slashCommands().map((command) => [slashCommandId(command.name), slashHandler(views, command)] as const),
    ...Object.entries(editorHandlers(services)).map(([name, handler]) => [`${SECTION}.${name}`, handler] as const),
  ]);
  const register = (id: string, run: (...args: unknown[]) => PromiseLike<unknown> | undefined): vscode.Disposable =>
    vscode.commands.registerCommand(id, (...args: unknown[]) => run(...args)?.then(undefined, showFailure));
  return vscode.Disposable.from(
    ...[...handlers].map(([id, handler]) => register(id, (...args) => handler(views.currentView(), ...args))),
    ...SIDEBAR_MENU.map((entry) =>
      register(sidebarCommandId(entry), () => handlers.get(`${SECTION}.${entry.runs}`)?.(views.sidebar)),
    ),
  );
}

function slashHandler(views: ChatViews, command: CommandInfo): Handler {
  return async (view, given) => {
    const chat = await views.chatIn(view);
    const args = typeof given === "string" ? given : undefined;
    const incomplete = args === undefined && needsArguments(command);
    await views.reveal(chat, { focus: true, text: incomplete ? `/${command.name} ` : undefined });
    if (!incomplete) await chat.dispatch({ kind: "command", name: command.name, args });
  };
}

function editorHandlers({ extensionId, views, attention, addToChat }: Services): Record<EditorCommand, Handler> {
  return {
    focus: async (view) => views.reveal(await views.chatIn(view), { focus: true }),
    newTab: () => views.openTab({}),
    openInTab: async (view) => views.openTab(requestFor(await views.chatIn(view))),
    newTemporaryChat: (view) => views.replace(view, { temporary: true }),
    newChatMode: (view) => views.replace(view, { mode: "chat" }),
    history: async (view) => {
      await views.chatIn(view);
      await view.reveal(true);
      await view.panel.showInbox();
    },
    showWaiting: () => attention.showWaiting(),
    stop: async (view) => view.chat?.dispatch({ kind: "stop" }),
    openSettings: () => openSettings(),
    openWalkthrough: () => openWalkthrough(extensionId),
    addSelection: () => addToChat.selection(),
    addFiles: (_, clicked, selected) => addToChat.files(Array.isArray(selected) ? selected : [clicked]),
    addTerminalSelection: () => addToChat.terminalSelection(),
    draftCommitMessage: async (view, sourceControl) => draftIntoSourceControl(await views.chatIn(view), sourceControl),
  };
}

/** The first call in a window only makes VS Code load its walkthroughs, and may show one of its own instead. */
async function openWalkthrough(extensionId: string): Promise<void> {
  const open = (): Thenable<unknown> =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", `${extensionId}#${WALKTHROUGH}`);
  await open();
  await sleep(WALKTHROUGH_LOAD_MS);
  await open();
}

/** The part of the built-in Git extension's API that is needed here. */
interface Repository {
  readonly rootUri: vscode.Uri;
  readonly inputBox: { value: string };
}

interface GitExtension {
  readonly enabled: boolean;
  getAPI(version: 1): { readonly repositories: readonly Repository[] };
}

/** `clicked` is the source control whose button it was; the palette gives none. */
async function draftIntoSourceControl(chat: Chat, clicked: unknown): Promise<void> {
  const repository = await chooseRepository((clicked as Partial<Repository> | undefined)?.rootUri);
  if (!repository) return;
  const options = { location: vscode.ProgressLocation.SourceControl };
  const draft = await vscode.window.withProgress(options, () =>
    chat.query({ kind: "commitMessage", repository: repository.rootUri.fsPath }),
  );
  const typed = repository.inputBox.value.trim();
  repository.inputBox.value = typed ? `${typed}\n\n${draft}` : draft;
  await vscode.commands.executeCommand("workbench.view.scm");
}

async function chooseRepository(root: vscode.Uri | undefined): Promise<Repository | undefined> {
  const git = await vscode.extensions.getExtension<GitExtension>("vscode.git")?.activate();
  const all = git?.enabled ? git.getAPI(1).repositories : [];
  const repositories = all.filter(({ rootUri }) => !root || rootUri.fsPath === root.fsPath);
  if (repositories.length === 0) throw new Error(t("Source Control shows no git repository. Open one first."));
  if (repositories.length === 1) return repositories[0];
  const choices = repositories.map((repository) => ({ label: repository.rootUri.fsPath, repository }));
  return (await vscode.window.showQuickPick(choices, { title: t("Choose a repository") }))?.repository;
}
