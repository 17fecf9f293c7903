import fs from "node:fs";
import path from "node:path";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { reviewOf } from "../../chat/review";
import { BINARY } from "../../proposal/content";
import { filesSeenIn, type ModelFiles } from "../../file-tools/model-files";
import type { Overlay } from "../../proposal/overlay";
import { firstLines, locate } from "../../file-tools/file-access";
import { MAX_LISTED_NAMES } from "../../file-tools/listings";
import type { Picture } from "../../file-tools/pictures";
import type { Attachment } from "../../protocol/message";
import type { Completion, Completions } from "../../protocol/state";
import { explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { toLf } from "../../support/lines";
import { fenced } from "../../support/text";
import { loadText } from "../../workspace/load-text";
import type { Workspace } from "../../workspace/workspace";
import { FileIndex } from "./file-index";
import { bestMatches, candidateOf } from "./fuzzy";
import { findAgain, selectionOf } from "./selection";
import { findMentions, looksLikePath, mentionAtEnd, mentionOf, type Mention } from "./syntax";

type Needs = Services<"log" | "workspace" | "proposal" | "files" | "view">;

const MAX_COMPLETIONS = 30;
const RECENT_RECORDS = 500;

function completion(shown: string, { query, range }: { query: string; range: string }): Completion {
  const isFolder = shown.endsWith("/");
  const folder = path.posix.dirname(shown);
  return {
    kind: isFolder ? "folder" : "file",
    insert: `${mentionOf(shown)}${isFolder || !/\d$/.test(range) ? "" : range} `,
    label: path.posix.basename(shown) + (isFolder ? "/" : ""),
    loose: !/[./\\]/.test(query) && !`/${/\p{Lu}/u.test(query) ? shown : shown.toLowerCase()}`.includes(`/${query}`),
    detail: folder === "." ? undefined : folder,
  };
}

/** One that is outside counts too, so that the user hears why it is not sent. */
async function exists(overlay: Overlay, input: string): Promise<boolean> {
  try {
    return (await overlay.kind(locate(overlay, input).file)) !== undefined;
  } catch {
    const isShare = /^[\\/]{2}/.test(input);
    return !isShare && /\w/.test(input) && fs.existsSync(path.resolve(overlay.workspace.roots[0] ?? "", input));
  }
}

/** `@path`: the picker while the user types, and the file's text when the message is sent. */
export class Mentions implements ChatPart {
  private index: FileIndex | undefined;

  constructor(private readonly chat: Needs) {}

  async complete(text: string): Promise<Completions | undefined> {
    const { workspace } = this.chat;
    const typed = text.startsWith("!") ? undefined : mentionAtEnd(text);
    if (workspace && text === "") (this.index ??= new FileIndex(workspace)).prepare();
    if (!workspace || !typed || typed.query.startsWith("#")) return undefined;
    this.index ??= new FileIndex(workspace);
    const pending = this.chat.proposal?.pending() ?? [];
    const proposed = pending.filter(({ operation }) => operation === "create" || operation === "move");
    const lists = [proposed.map((change) => candidateOf(change.path)), ...(await this.index.lists(typed.query === ""))];
    const found = bestMatches(lists, typed.query, this.recent(workspace), MAX_COMPLETIONS);
    return { from: typed.from, items: found.map((shown) => completion(shown, typed)) };
  }

  /** A mention that cannot be inlined is explained, and the message still goes. One such as @Override is text. */
  async beforeSend(text: string, signal: AbortSignal): Promise<Attachment[]> {
    const { files } = this.chat;
    if (!files) return [];
    const attachments = new Map<string, Attachment>();
    const missing = new Set<string>();
    for (const readings of findMentions(text)) {
      try {
        const picture = await firstPicture(files, readings, signal);
        if (picture) {
          const { path: label, url: image } = picture;
          attachments.set(`file:${label}`, {
            key: `file:${label}`,
            kind: "file",
            label,
            text: `Image: ${label}`,
            image,
          });
          continue;
        }
        const mention = await firstThatExists(files.overlay(), readings);
        const meant = mention ? undefined : await meantAsPath(files.overlay(), readings);
        if (meant) missing.add(meant);
        if (!mention || !(await files.mayRead(mention.path, signal))) continue;
        const attachment = await inline(files, mention);
        attachments.set(attachment.key, attachment);
      } catch (error) {
        signal.throwIfAborted();
        this.chat.view.notice("not-attached", t("Not attached: {0}", explain(error)));
      }
    }
    for (const name of missing)
      this.chat.view.notice("not-attached", t("Not attached: {0}", t("{0} does not exist.", name)));
    return [...attachments.values()];
  }

  async readAgain(given: Attachment): Promise<Attachment> {
    const { files, workspace } = this.chat;
    if (!given.source || !files || !workspace) return given;
    const { excerpt } = given.source;
    const file = workspace.respell(given.source.file);
    if (!excerpt) {
      return attachmentFor(files, file, true).catch((error: unknown) => {
        throw new Failure("not-sent", `${t("Not sent, since {0} cannot be attached.", given.label)} ${explain(error)}`);
      });
    }
    const found = findAgain(textAsShown(workspace, file), excerpt);
    if (found) return selectionOf(workspace.display(file), found, file);
    this.chat.view.notice(
      "selection-stale",
      t("{0} is no longer in its file, so it goes as it was when you selected it.", given.label),
    );
    const selection = selectionOf(workspace.display(file), excerpt, file);
    return { ...selection, text: selection.text.replace(":\n", " (the file has changed since):\n") };
  }

  dispose(): void {
    this.index?.dispose();
  }

  /** What the user is typing in, then what this chat has touched, the latest first. */
  private recent(workspace: Workspace): string[] {
    const unsaved = workspace.documents?.unsaved().map((file) => workspace.display(file)) ?? [];
    const touched = this.chat.log.path.slice(-RECENT_RECORDS).flatMap(filesSeenIn).reverse();
    return [...new Set([...unsaved, ...touched])];
  }
}

/** A selection is of the user's own text, without the pending edits. */
function textAsShown(workspace: Workspace, file: string): string {
  try {
    return workspace.documents?.get(file)?.text ?? loadText(workspace.roots, file) ?? "";
  } catch {
    return "";
  }
}

const MAX_MENTION_BYTES = 64 * 1024;

function cut(
  text: string,
  { first, last }: NonNullable<Mention["lines"]>,
  name: string,
): { text: string; place: string } {
  const lines = text.split("\n");
  const [from, to] = [Math.max(1, Math.min(first, last)), Math.min(Math.max(first, last), lines.length)];
  if (from > to) throw new Error(t("{0} has only {1} lines.", name, lines.length));
  return { text: lines.slice(from - 1, to).join("\n"), place: `${name}:${from === to ? from : `${from}-${to}`}` };
}

async function firstPicture(
  files: ModelFiles,
  readings: readonly Mention[],
  signal: AbortSignal,
): Promise<Picture | undefined> {
  for (const reading of readings) {
    const picture = await files.picture(reading.path, signal);
    if (picture) return picture;
  }
  return undefined;
}

async function firstThatExists(overlay: Overlay, readings: readonly Mention[]): Promise<Mention | undefined> {
  for (const mention of readings) if (await exists(overlay, mention.path)) return mention;
  return undefined;
}

/** For a mention that names nothing: its name, where that has a file's ending or starts in a folder that is there. */
async function meantAsPath(overlay: Overlay, readings: readonly Mention[]): Promise<string | undefined> {
  const name = readings.findLast((reading) => looksLikePath(reading.path))?.path;
  const shortest = readings.at(-1)?.path ?? "";
  const folder = /^([^/]+)\/./.exec(shortest)?.[1];
  return name ?? (folder && (await exists(overlay, folder)) ? shortest : undefined);
}

/** A file's text or a folder's names, as the model sees them. Throws when it is outside, binary or too big. */
export async function inline(files: ModelFiles, mention: Mention, sending = true): Promise<Attachment> {
  const overlay = files.overlay();
  const { file, path } = locate(overlay, mention.path);
  if ((await overlay.kind(file)) === "folder") {
    const names = firstLines(await overlay.list(file), MAX_LISTED_NAMES, "use search_files");
    return { key: `file:${path}/`, kind: "folder", label: `${path}/`, text: `${path}/ holds:\n${names}` };
  }
  const seen = await overlay.read(file);
  if (!seen) throw new Error(t("{0} does not exist.", path));
  if (seen.encoding === BINARY) throw new Error(t("{0} is a binary file.", path));
  const whole = overlay.workspace.secrets.mask(toLf(seen.text)).replace(/\n$/, "");
  const { text, place } = mention.lines ? cut(whole, mention.lines, path) : { text: whole, place: path };
  if (Buffer.byteLength(text) > MAX_MENTION_BYTES) {
    throw new Error(
      t(
        "{0} is larger than {1} KB. Name some of its lines, as in {2}.",
        place,
        MAX_MENTION_BYTES / 1024,
        `@${path}:1-200`,
      ),
    );
  }
  if (sending) files.noteRead(file, seen.text);
  return { key: `file:${place}`, kind: "file", label: place, place, text: `${place}\n${fenced(text)}` };
}

/** For a file or folder that the user dropped or picked. A secret is refused, since nothing asks here. */
async function attachmentFor(files: ModelFiles, file: string, sending = false): Promise<Attachment> {
  const { path, secret } = locate(files.overlay(), file);
  if (secret) throw new Error(t("{0} may hold keys or passwords. To send it anyway, type {1}.", path, `@${path}`));
  return { ...(await inline(files, { path: file }, sending)), source: { file } };
}

export const mentionsFeature = defineFeature({
  create: (chat: Needs) => ({ mentions: new Mentions(chat) }),
  queries: { attachment: (chat, { file }) => attachmentFor(reviewOf(chat).files, file) },
});
