// A changed image, before and after, in a page with no script. VS Code's own diff of images is no tab that we can follow.
import path from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../protocol/chat";
import type { FileChange } from "../../protocol/items";
import { imageHeader } from "../../support/image-size";
import { t } from "../../support/l10n";
import { showFailure } from "../failures";
import { escapeHtml } from "../panel/page";
import { REVIEW_COMMANDS } from "./contributions";
import { proposedFiles } from "./proposals";

/** What follows it names the page: for one pending file, that is the address of its proposed side. */
export const PICTURE_VIEW = "reasonixPair.picture ";

const STYLE = `body { padding: 4px 20px 20px; }
h2 { font-size: 1.1em; margin: 20px 0 8px; overflow-wrap: anywhere; }
a { display: inline-block; margin: 0 8px 12px 0; padding: 4px 12px; border-radius: 2px; text-decoration: none;
  border: 1px solid var(--vscode-button-border, var(--vscode-panel-border)); }
a, a:hover { color: var(--vscode-button-secondaryForeground); background: var(--vscode-button-secondaryBackground); }
a:first-of-type { color: var(--vscode-button-foreground); background: var(--vscode-button-background); }
div { display: flex; flex-wrap: wrap; gap: 16px; }
figure { flex: 1 1 240px; min-width: 0; margin: 0; }
figcaption { margin-bottom: 6px; color: var(--vscode-descriptionForeground); }
img { max-width: 100%; outline: 2px solid var(--vscode-gitDecoration-addedResourceForeground);
  background: repeating-conic-gradient(#8884 0 25%, transparent 0 50%) 0 0 / 16px 16px; }
.before { outline-color: var(--vscode-gitDecoration-deletedResourceForeground); }`;

export interface PicturePage {
  name: string;
  title: string;
  /** Only this file. */
  file?: string;
  /** What that card, or the whole chat, has applied. Without it, what is pending. */
  applied?: { card?: string };
}

const panels = new Map<string, vscode.WebviewPanel>();

export function isPicture({ path: name, operation }: FileChange): boolean {
  return operation !== "folder" && /^\.(png|jpe?g|gif|webp|avif|ico|bmp)$/i.test(path.extname(name));
}

async function sections(chat: Chat, { file, applied }: PicturePage): Promise<string[]> {
  const files: readonly { change: FileChange; proposed?: vscode.Uri }[] = applied
    ? await chat.query({ kind: "appliedDiffs", card: applied.card, file })
    : proposedFiles(chat);
  const shown = files.filter(({ change }) => isPicture(change) && (file ?? change.file) === change.file);
  return Promise.all(
    shown.map(async ({ change, proposed }) => {
      const { before, after } = await chat.query({ kind: "bytes", file: change.file, applied });
      const figure = (side: string, bytes: Uint8Array | undefined, word: string): string => {
        if (!bytes) return "";
        const data = Buffer.from(bytes);
        const facts = [word, imageHeader(data)?.sides.join(" × "), `${Math.ceil(data.length / 1024)} KB`];
        // A browser goes by an image's bytes, and not by its type.
        const image = `<img class="${side}" alt="${word}" src="data:image/png;base64,${data.toString("base64")}">`;
        return `<figure><figcaption>${facts.filter(Boolean).join(" · ")}</figcaption>${image}</figure>`;
      };
      const button = (command: string, label: string): string =>
        proposed ? `<a href="command:${command}?${encodeURIComponent(JSON.stringify([proposed]))}">${label}</a>` : "";
      return [
        `<h2>${escapeHtml([change.movedFrom, change.path].filter(Boolean).join(" → "))}</h2>`,
        change.warning ? `<p>${escapeHtml(change.warning)}</p>` : "",
        button(REVIEW_COMMANDS.applyFile, t("Apply")) + button(REVIEW_COMMANDS.discardFile, t("Discard")),
        `<div>${figure("before", before, after ? t("Before") : t("Deleted"))}`,
        `${figure("after", after, before ? t("After") : t("New"))}</div>`,
      ].join("");
    }),
  );
}

/** It follows the chat's edits. Once it has no picture left, it closes. */
export async function showPictures(
  chat: Chat,
  page: PicturePage,
  viewColumn = vscode.ViewColumn.Active,
  preserveFocus = true,
): Promise<void> {
  const open = panels.get(page.name);
  if (open) return open.reveal(undefined, preserveFocus);
  const enableCommandUris = [REVIEW_COMMANDS.applyFile, REVIEW_COMMANDS.discardFile];
  const placement = { viewColumn, preserveFocus };
  const panel = vscode.window.createWebviewPanel(PICTURE_VIEW + page.name, page.title, placement, {
    enableCommandUris,
    localResourceRoots: [],
  });
  panels.set(page.name, panel);
  let drawings = 0;
  const draw = async (): Promise<void> => {
    const drawing = ++drawings;
    const body = (await sections(chat, page)).join("");
    if (drawing !== drawings) return;
    // The review goes on from one decided file to the next, and closes its tab then.
    if (!body) return page.applied || !page.file ? panel.dispose() : undefined;
    const policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
    panel.webview.html = `<!doctype html><meta http-equiv="Content-Security-Policy" content="${policy}"><style>${STYLE}</style>${body}`;
  };
  const unsubscribe = chat.onChange(({ kind }) => kind === "edits" && void draw().catch(showFailure));
  panel.onDidDispose(() => {
    drawings++;
    unsubscribe();
    panels.delete(page.name);
  });
  await draw();
}
