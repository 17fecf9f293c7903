import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../protocol/chat";
import type { Destination, FrontEnd } from "../protocol/front-end";
import type { FrontEndPart } from "../protocol/part";
import { defaultHome } from "../support/home";
import { t } from "../support/l10n";
import type { OpenDocuments } from "../workspace/workspace";
import { EDITOR_CAN } from "./capabilities";
import type { ChosenSettings } from "./chosen-settings";
import { defaultKeys, type KeyManifest } from "./default-keys";
import { textEditing } from "./edit-text";

export interface EditorFeatures {
  settings: ChosenSettings;
  documents: OpenDocuments;
  handOverTyping(chat: Chat): Promise<void>;
  hasTyping(chat: Chat): boolean;
  parts: readonly FrontEndPart[];
  open(chat: Chat, destination: Destination): Promise<void>;
}

export function editorFrontEnd(context: vscode.ExtensionContext, features: EditorFeatures, chat: () => Chat): FrontEnd {
  const { secrets, extension } = context;
  return {
    id: "editor",
    can: EDITOR_CAN,
    home: defaultHome(),
    env: process.env,
    secrets: {
      get: async (name) => secrets.get(name),
      set: async (name, value) => (value === undefined ? secrets.delete(name) : secrets.store(name, value)),
      place: () => t("the editor's secret storage"),
    },
    settings: () => features.settings.get(),
    settingsSource: () => t("VS Code's settings"),
    isTrusted: () => vscode.workspace.isTrusted,
    open: (destination) => features.open(chat(), destination),
    ...textEditing(defaultHome(), () => chat().name),
    keys: () => [
      ["Shift+Enter", t("Break the line")],
      ["Shift+Tab", t("Go to the question, or to the pending edits")],
      ...defaultKeys(extension.packageJSON as KeyManifest),
    ],
    documents: features.documents,
    handOverTyping: () => features.handOverTyping(chat()),
    hasTyping: () => features.hasTyping(chat()),
    proxies: editorProxies,
    ripgrepPaths: ripgrepPaths(),
    parts: features.parts,
  };
}

/** Where VS Code keeps its ripgrep is no API, and has changed between versions. */
function ripgrepPaths(): string[] {
  const program = process.platform === "win32" ? "rg.exe" : "rg";
  const folders = [`ripgrep-universal/bin/${process.platform}-${process.arch}`, "ripgrep/bin"];
  return folders.flatMap((folder) =>
    ["node_modules", "node_modules.asar.unpacked"].map((modules) =>
      path.join(vscode.env.appRoot, modules, "@vscode", folder, program),
    ),
  );
}

/** The extension runs where the files are, so a remote workspace's folders are `file:` too. */
export function workspaceRoots(): string[] {
  return (vscode.workspace.workspaceFolders ?? [])
    .filter((folder) => folder.uri.scheme === "file")
    .map((folder) => folder.uri.fsPath);
}

export function editorProxies(): Record<string, string> | undefined {
  const http = vscode.workspace.getConfiguration("http");
  const [proxy, exempt] = [http.get<string>("proxy")?.trim(), http.get<string[]>("noProxy")?.join()];
  if (!proxy || http.get("proxySupport") === "off") return undefined;
  return { https_proxy: proxy, http_proxy: proxy, ...(exempt && { no_proxy: exempt }) };
}
