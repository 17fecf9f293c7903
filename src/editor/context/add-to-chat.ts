import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import { MAX_SELECTION_LENGTH } from "../../features/mentions/selection";
import type { Chat } from "../../protocol/chat";
import { imageType, MAX_IMAGE_FILE_MEGABYTES, MAX_IMAGES, type ImageFile } from "../../protocol/images";
import type { Attachment } from "../../protocol/message";
import { explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { fenced, safeSlice } from "../../support/text";
import { LOCAL_RULES } from "../../workspace/boundary";
import { isSecretPath } from "../../workspace/secrets/files";
import { workspaceOf } from "../chat-workspace";
import type { OpenChats } from "../open-chats";
import type { ActiveEditor } from "./active-editor";
import type { Chips } from "./chips";
import { selectionItem, shareablePath } from "./editor-items";

const MAX_FILES_AT_ONCE = 50;

/** The ways in which the user adds context by hand. Each ends in a chip. */
export class AddToChat {
  constructor(
    private readonly chats: OpenChats,
    private readonly chips: Chips,
    private readonly editor: ActiveEditor,
  ) {}

  /** Without a selection, the whole file. */
  async selection(): Promise<void> {
    const editor = vscode.window.activeTextEditor ?? this.editor.get();
    if (!editor) throw new Error(t("Open a file first, then select what to add."));
    const { document, selection } = editor;
    const file = document.uri.fsPath;
    const onDisk = document.uri.scheme === "file";
    if (isSecretPath(file) || (onDisk && isSecretPath(LOCAL_RULES.realPath(file)))) {
      throw new Error(t("{0} holds secrets, so it was not added to the chat.", file));
    }
    const chat = await this.chats.current();
    const range = selection.isEmpty ? new vscode.Range(0, 0, document.lineCount, 0) : selection;
    const whole = document.validateRange(range);
    if (document.getText(whole).length > MAX_SELECTION_LENGTH) throw tooLong();
    const workspace = workspaceOf(chat);
    const inWorkspace = workspace !== undefined && shareablePath(workspace, document.uri) !== undefined;
    if (selection.isEmpty && inWorkspace) return this.add(chat, await chat.query({ kind: "attachment", file }));
    const shown = (onDisk && workspace?.display(file)) || vscode.workspace.asRelativePath(document.uri);
    await this.add(chat, selectionItem(shown, document, whole, inWorkspace));
  }

  /** From the explorer; from the palette, with no files, it asks for some. */
  async files(given: readonly unknown[]): Promise<void> {
    const clicked = given.filter((uri) => uri instanceof vscode.Uri);
    const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
    const uris = clicked.length > 0 ? clicked : await vscode.window.showOpenDialog({ canSelectMany: true, defaultUri });
    if (!uris) return;
    const chat = await this.chats.current();
    await this.addFiles(
      chat,
      uris.map((uri) => uri.fsPath),
    );
  }

  async dropped(chat: Chat, uris: readonly string[]): Promise<void> {
    await this.addFiles(chat, uris.map(droppedFile));
  }

  /** The stable API reads a terminal's selection only through the clipboard, which is put back. */
  async terminalSelection(): Promise<void> {
    const { clipboard } = vscode.env;
    const before = await clipboard.readText();
    let selected: string;
    try {
      await clipboard.writeText("");
      await vscode.commands.executeCommand("workbench.action.terminal.copySelection");
      selected = (await clipboard.readText()).trimEnd();
    } finally {
      await clipboard.writeText(before);
    }
    if (selected === "") throw new Error(t("Select some text in a terminal first."));
    const cut = selected.length > MAX_SELECTION_LENGTH ? " (its end)" : "";
    const text = `Selected in the terminal${cut}:\n${fenced(safeSlice(selected, -MAX_SELECTION_LENGTH))}`;
    const key = `terminal:${createHash("sha1").update(text).digest("hex")}`;
    const label = t("Terminal ({0} lines)", selected.split("\n").length);
    await this.add(await this.chats.current(), { key, kind: "terminal", label, text });
  }

  private async add(chat: Chat, item: Attachment): Promise<void> {
    this.chips.add(chat, [item]);
    await this.chats.reveal(chat, { focus: true });
  }

  /** One file that cannot be added does not keep the others out. */
  private async addFiles(chat: Chat, files: readonly string[]): Promise<void> {
    if (chat.mode === "chat")
      throw new Failure("needs-folder", t("This chat has no access to files. Open a folder, and start a new chat."));
    if (files.length > MAX_FILES_AT_ONCE) {
      throw new Error(t("At most {0} files can be added at once. Add their folder instead.", MAX_FILES_AT_ONCE));
    }
    const images: ImageFile[] = [];
    for (const file of files) {
      try {
        const type = imageType(file);
        if (type && images.length === MAX_IMAGES) throw new Error(t("A message takes at most {0} images.", MAX_IMAGES));
        if (type) images.push(await readImage(file, type));
        else this.chips.add(chat, [await chat.query({ kind: "attachment", file })]);
      } catch (error) {
        chat.notice("not-attached", explain(error));
      }
    }
    await this.chats.reveal(chat, { focus: true, images });
  }
}

/** Like a pasted one, it may come from outside the workspace. */
async function readImage(file: string, type: string): Promise<ImageFile> {
  const name = path.basename(file);
  if ((await fs.stat(file)).size > MAX_IMAGE_FILE_MEGABYTES * 2 ** 20) {
    throw new Error(t("{0} is larger than {1} MB. Attach a part of it.", name, MAX_IMAGE_FILE_MEGABYTES));
  }
  return { name, type, base64: await fs.readFile(file, "base64") };
}

function tooLong(): Error {
  return new Error(t("At most {0} KB can be added at once. Select less.", MAX_SELECTION_LENGTH / 1024));
}

/** In a remote window the workspace's files arrive as `vscode-remote:`, and `file:` means the user's own machine. */
function droppedFile(text: string): string {
  const uri = vscode.Uri.parse(text);
  const here = vscode.env.remoteName === undefined ? "file" : "vscode-remote";
  if (uri.scheme !== here) throw new Error(t("{0} is not a file of this workspace.", text));
  return (here === "file" ? uri : vscode.Uri.file(uri.path)).fsPath;
}
