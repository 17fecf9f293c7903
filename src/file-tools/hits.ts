// Lays out the hits of a search: exact enough for an edit to follow with no read, and short enough to send.
import { createReadStream } from "node:fs";
import { text as readAll } from "node:stream/consumers";
import { pace } from "../support/pace";
import { safeSlice } from "../support/text";
import { someOf } from "../tools/output-cap";
import { MAX_COLLECTED_HITS, MAX_HITS_PER_FILE, withRegexTimeout, type Hit } from "../workspace/search";
import { BINARY } from "../proposal/content";
import { Notebook } from "../edits/notebook";
import type { Overlay } from "../proposal/overlay";
import { generatedKind, HEAD_LENGTH } from "./generated";
import type { TreeView } from "./tree-view";

const MAX_SHOWN_HITS = 100;
/** Up to this many hits come with context unasked, which costs less than the read that it saves. */
const FEW_HITS = 6;
const UNASKED_CONTEXT = 3;
const MIN_HITS_PER_FILE = 5;
const MAX_WHOLE_LINE = 300;
const CUT_LINE = 160;
/** Far more than any secret, with all that marks it as one. */
const MASKED_AROUND = 32 * 1024;
const MAX_NAMED_FILES = 30;
/** A line of a key, or one that will be cut. Only the whole file tells. */
const MAY_BE_PART_OF_SECRET = /[A-Za-z\d+/]{24}|\w=+\W*$|^.{300}/;

export interface Layout {
  regex: RegExp;
  before?: number;
  after?: number;
  limit?: number;
  /** Only each file's name and count. */
  filesOnly?: boolean;
  /** The file was asked for by name, so it is shown whatever it is. */
  named: boolean;
}

/** The text that reads and searches number the lines of. Undefined for a file that has none. */
export async function readableText(overlay: Overlay, file: string): Promise<string | undefined> {
  const seen = await overlay.read(file);
  return seen && seen.encoding !== BINARY ? (Notebook.open(file, seen.text)?.show() ?? seen.text) : undefined;
}

/** Where the match is in what is kept of a line of megabytes: how it begins, and how far from the end. */
interface Clip {
  start: string;
  fromEnd: number;
}

/** A long line is cut around its match. */
function shortened(text: string, regex: RegExp, clip?: Clip): string {
  if (text.length <= MAX_WHOLE_LINE) return text.replaceAll("\0", "␀");
  // A clipped match may have lost its end, and a mask may have moved it.
  const found = clip ? text.indexOf(clip.start) : withRegexTimeout(() => text.search(regex));
  const from = Math.max(0, (clip && found < 0 ? text.length - clip.fromEnd : found) - CUT_LINE / 4);
  const end = from + CUT_LINE;
  return `${from > 0 ? "…" : ""}${safeSlice(text, from, end)}${end < text.length ? "…" : ""}`;
}

interface FileLines {
  lines: string[];
  clips: Map<number, Clip>;
}

/** The stretches of lines, by index, that are shown or lie near enough to tell whether those hold a secret. */
function stretchesAround(
  lines: readonly string[],
  hits: readonly Hit[],
  { before = 0, after = 0 }: Layout,
): number[][] {
  const stretches: [from: number, to: number][] = [];
  for (const { line } of hits) {
    let [from, to] = [Math.max(0, line - 1 - before), Math.min(lines.length, line + after)];
    for (let size = 0; from > 0 && size < MASKED_AROUND;) size += (lines[--from]?.length ?? 0) + 1;
    for (let size = 0; to < lines.length && size < MASKED_AROUND;) size += (lines[to++]?.length ?? 0) + 1;
    const last = stretches.at(-1);
    if (last && from <= last[1]) last[1] = to;
    else stretches.push([from, to]);
  }
  return stretches;
}

/** Only what is around the hits, with a line of megabytes clipped: to mask all of a large file would hold the editor. */
async function maskedLines(
  text: string,
  hits: readonly Hit[],
  layout: Layout,
  mask: (text: string) => string,
): Promise<FileLines> {
  const all = text ? text.replace(/\r?\n$/, "").split(/\r\n?|\n/) : [];
  const [lines, clips] = [new Array<string>(all.length), new Map<number, Clip>()];
  for (const [from = 0, to] of stretchesAround(all, hits, layout)) {
    await pace();
    const near = all.slice(from, to).map((line, index) => {
      if (line.length <= 2 * MASKED_AROUND) return `${line}\n`;
      const found = withRegexTimeout(() => line.search(layout.regex));
      const at = Math.max(0, found);
      const clip = { start: line.slice(at, at + CUT_LINE), fromEnd: Math.min(MASKED_AROUND, line.length - at) };
      clips.set(from + index, clip);
      return `${safeSlice(line, Math.max(0, at - MASKED_AROUND), at + MASKED_AROUND)}\n`;
    });
    const masked = mask(near.join("")).split("\n", near.length);
    masked.forEach((line, index) => (lines[from + index] = line));
  }
  return { lines, clips };
}

async function kindOf(file: string, hits: readonly Hit[]): Promise<string | undefined> {
  if (hits.length <= MIN_HITS_PER_FILE) return generatedKind(file);
  const head = await readAll(createReadStream(file, { end: HEAD_LENGTH - 1 })).catch(() => undefined);
  const isMinified = hits.every(({ text }) => text.length > 3 * MAX_WHOLE_LINE);
  return generatedKind(file, head) ?? (isMinified ? "minified" : undefined);
}

/** `N: text` for a hit and `N- text` for context, as grep has it. */
function numbered(
  hits: readonly Hit[],
  { lines, clips }: FileLines,
  { regex, before = 0, after = 0 }: Layout,
): string[] {
  const hitAt = new Map(hits.map(({ line, text }) => [line, text]));
  const shown: string[] = [];
  let last = 0;
  for (const { line } of hits) {
    const first = lines.length > 0 ? Math.max(last + 1, line - before) : line;
    if (before + after > 0 && lines.length > 0 && last > 0 && first > last + 1) shown.push("--");
    for (let at = first; at <= Math.max(line, Math.min(line + after, lines.length)); last = at++) {
      const text = shortened(lines[at - 1] ?? hitAt.get(at) ?? "", regex, clips.get(at - 1));
      shown.push(`${at}${hitAt.has(at) ? ":" : "-"}${text && " "}${text}`);
    }
  }
  return shown;
}

export async function layOut(overlay: TreeView, hits: readonly Hit[], layout: Layout): Promise<string> {
  const byFile = new Map<string, Hit[]>();
  for (const hit of hits) {
    const own = byFile.get(hit.file) ?? [];
    own.push(hit);
    byFile.set(hit.file, own);
  }
  const files = [];
  for (const [file, own] of [...byFile].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const count = `${own.length}${own.length >= MAX_HITS_PER_FILE && !layout.named ? "+" : ""}`;
    const kind = layout.named || layout.filesOnly ? undefined : await kindOf(file, own);
    files.push({ file, own, count, kind, name: overlay.workspace.display(file) });
  }
  const limit = Math.max(1, Math.floor(layout.limit ?? MAX_SHOWN_HITS));
  const stopped = hits.length >= MAX_COLLECTED_HITS ? ["[stopped early; narrow the pattern, path or glob]"] : [];
  if (layout.filesOnly) {
    const more = files.length > limit ? [`[${files.length - limit} more files]`] : [];
    return [...files.slice(0, limit).map(({ name, count }) => `${name}: ${count}`), ...more, ...stopped].join("\n");
  }

  const written = files.filter(({ kind }) => !kind);
  const listed = written.length > 0 ? written : files;
  const total = listed.reduce((sum, { own }) => sum + own.length, 0);
  const unasked = total <= FEW_HITS && written.length > 0 ? UNASKED_CONTEXT : 0;
  const isAsked = layout.before !== undefined || layout.after !== undefined;
  const around = isAsked ? layout : { ...layout, before: unasked, after: unasked };
  const share = total <= limit ? Infinity : Math.max(MIN_HITS_PER_FILE, limit / listed.length);
  const lines: string[] = [];
  const unshown: string[] = [];
  let room = limit;
  for (const { file, own, count, kind, name } of listed) {
    const shown = own.slice(0, Math.min(kind ? MIN_HITS_PER_FILE : share, room));
    room -= shown.length;
    if (shown.length === 0) {
      unshown.push(name);
      continue;
    }
    const needsFile =
      overlay.unproposed.has(file) ||
      around.before ||
      around.after ||
      shown.some(({ text }) => MAY_BE_PART_OF_SECRET.test(text));
    const text = needsFile ? await readableText(overlay, file).catch(() => undefined) : undefined;
    const all = await maskedLines(text ?? "", shown, around, (whole) => overlay.masked(file, whole));
    lines.push(name, numbered(shown, all, around).join("\n"));
    if (own.length > shown.length) lines.push(`[${shown.length} of ${count}; give it as path, or raise limit]`);
  }
  if (unshown.length > 0) lines.push(`[${unshown.length} more files: ${someOf(unshown, MAX_NAMED_FILES)}]`);
  const folded = files
    .filter(({ kind }) => kind && written.length > 0)
    .map((it) => `${it.name} (${it.kind}, ${it.count})`);
  if (folded.length > 0) lines.push(`[Also in ${someOf(folded)}; give one as path to see its hits]`);
  return [...lines, ...stopped].join("\n");
}
