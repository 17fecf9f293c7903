import { createHash } from "node:crypto";
import * as z from "zod/mini";
import { safeSlice } from "../support/text";
import { defineTool, type Tool, type ToolOutput } from "../tools/tool";
import { textDespiteNuls } from "../workspace/search";
import { BINARY } from "../proposal/content";
import { Notebook } from "../edits/notebook";
import { locate, type FileAccess } from "./file-access";
import { generatedKind } from "./generated";
import { listFolder } from "./listings";
import { noSuchPath } from "../proposal/near-path";

/** Leaves room for the lines that say what to read next, under the cap on a result. */
const MAX_READ_CHARACTERS = 31_400;
export const MAX_LINE_LENGTH = 4000;
/** What is shown of a generated file for which no lines were named. */
const GLIMPSE_CHARACTERS = 1500;
export const UNCHANGED = "Unchanged since your last read of it.";

const NOTEBOOK_HELP =
  "[A notebook: edit_file matches text within a cell. For a whole cell, give it an empty search, cell: N, " +
  'cell_mode: "replace", "insert" (after N) or "delete", and cell_type if not code.]';

const args = z.object({
  path: z.string(),
  offset: z.optional(z.number().check(z.describe("first line, from 1"))),
  limit: z.optional(z.number().check(z.describe("number of lines"))),
  range: z.optional(z.string()),
  head: z.optional(z.number()),
  tail: z.optional(z.number()),
});
type Args = z.output<typeof args>;
type Span = [first: number, last: number];

/** Undefined for the whole file. A negative `first` counts from the end. */
function askedSpan({ offset, limit, range, head, tail }: Args): Span | undefined {
  const spans = new Map<string, Span>();
  if (range?.trim()) {
    const [, first, dash, last] = /^(\d+)(?:\s*([-–:,])\s*(\d+)?)?$/.exec(range.trim()) ?? [];
    const [from, to] = [Math.max(1, Number(first)), Number(last ?? (dash ? Infinity : first))];
    if (!(from <= to)) throw new Error('range must be like "10-40".');
    spans.set("range", [from, to]);
  }
  if (offset || (limit && limit >= 1)) {
    const first = Math.trunc(offset ?? 1) || 1;
    const last = limit && limit >= 1 ? first + Math.floor(limit) - 1 : Infinity;
    spans.set("offset and limit", [first, first < 0 && last >= 0 ? Infinity : last]);
  }
  if (head && head >= 1) spans.set("head", [1, Math.floor(head)]);
  if (tail && tail >= 1) spans.set("tail", [-Math.floor(tail), Infinity]);
  if (spans.size > 1) throw new Error(`Give only one of these: ${[...spans.keys()].join("; ")}.`);
  return [...spans.values()][0];
}

function excerpt(file: string, text: string, asked: Span | undefined): string {
  if (text === "") return "[empty file]";
  const lines = text.split(/\r\n?|\n/);
  if (lines.at(-1) === "") lines.pop();
  const [first = 1, wanted = Infinity] =
    asked?.map((line) => Math.max(1, line < 0 ? lines.length + line + 1 : line)) ?? [];
  if (first > lines.length) throw new Error(`The file has only ${lines.length} lines.`);
  const end = Math.min(wanted, lines.length);

  const kind = asked || text.length < 2 * GLIMPSE_CHARACTERS ? undefined : generatedKind(file, text);
  const room = kind ? GLIMPSE_CHARACTERS : MAX_READ_CHARACTERS;
  const longest = first === wanted ? Infinity : Math.min(room, MAX_LINE_LENGTH);
  const shown: string[] = [];
  for (let number = first, size = 0; number <= end; number++) {
    const line = lines[number - 1] ?? "";
    const cut = line.length > longest ? `… [cut: read line ${number} alone for all ${line.length} characters]` : "";
    const row = `${number}:${line && " "}${cut ? safeSlice(line, 0, longest / 4) : line}${cut}`;
    if ((size += row.length + 1) > room && number > first) break;
    shown.push(row);
  }

  const last = first + shown.length - 1;
  const body = shown.join("\n");
  if (first === 1 && last === lines.length) return body;
  const more = `go on at offset ${last + 1}`;
  const advice = kind ? `; it is ${kind}, so search it, or ${more}` : last < end ? `; ${more}` : "";
  return `[lines ${first}-${last} of ${lines.length}${advice}]\n${body}`;
}

function subject(request: Args): string {
  const [first, last] = askedSpan(request) ?? [];
  if (first === undefined) return request.path;
  return first < 0 ? `${request.path} (${first})` : `${request.path}:${first}-${last === Infinity ? "" : last}`;
}

async function read(files: FileAccess, request: Args, signal: AbortSignal): Promise<ToolOutput> {
  const picture = await files.picture(request.path, signal);
  if (picture) {
    if (!files.takesImages()) throw new Error(`${picture.path} is an image, and this model takes none.`);
    // The digest tells a new picture from the last, for the model and for the watch on loops.
    const text = `[Image ${createHash("sha1").update(picture.url).digest("hex").slice(0, 8)}: the next message shows it]`;
    return files.wasJustRead(subject(request), text)
      ? { text: UNCHANGED, unchanged: true }
      : { text, image: picture.url };
  }
  const overlay = files.overlay();
  const located = locate(overlay, request.path);
  const { file, path, secret } = located;
  const view = await files.view(request.path, { depth: 1 });
  const kind = await view.kind(file);
  if (!kind) throw await noSuchPath(overlay, located);
  if (kind === "folder") {
    return { text: `${path} is a folder. It holds:\n${await listFolder(view, request.path)}` };
  }
  const seen = await view.read(file);
  const users = view.unproposed.has(file) ? await overlay.read(file) : seen;
  if (!seen) throw await noSuchPath(overlay, located);
  if (secret) await files.allowRead(request.path, signal);
  const source =
    seen.encoding === BINARY ? await view.bytes(file).then((bytes) => bytes && textDespiteNuls(bytes)) : seen.text;
  if (source === undefined) return { text: `${path} is not text: ${seen.text.trim()}` };
  files.noteRead(file, (users ?? seen).text);

  const cells = Notebook.open(file, source)?.show();
  const text = [
    seen.stale && `[Your pending edit is not shown, and a new one will replace it. ${seen.stale}]`,
    seen.encoding === BINARY && "[It holds NUL bytes, shown as ␀, so only a command can edit it.]",
    cells && NOTEBOOK_HELP,
    // An excerpt could start in the middle of a key.
    excerpt(file, view.masked(file, cells ?? source), askedSpan(request)).replaceAll("\0", "␀"),
  ]
    .filter(Boolean)
    .join("\n");
  const unchanged = text.length > 4 * UNCHANGED.length && files.wasJustRead(subject(request), text);
  return unchanged ? { text: UNCHANGED, unchanged } : { text };
}

export function readFileTool(files: FileAccess): Tool {
  return defineTool({
    name: "read_file",
    description:
      'Read a file, whole or in part. Each line comes as "N: text"; the number is not in the file. ' +
      "A notebook comes as cells. An image, such as a screenshot that you took, is shown to you.",
    args,
    unlisted: ["range", "head", "tail"],
    listing: "schema",
    access: "read",
    subject,
    run: (request, { signal }) => read(files, request, signal),
  });
}
