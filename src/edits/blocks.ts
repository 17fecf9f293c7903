export interface EditBlock {
  path: string;
  search: string;
  replace: string;
  /** REPLACE has no line at all, rather than one empty line. */
  removesLines: boolean;
  /** Why the block cannot be used, for the model. */
  problem?: string;
}

interface Span {
  /** The first and last line that belong to the block, with its path line and fence. */
  from: number;
  to: number;
  path: string;
  /** The path was taken from the text around the block, which is not enough to create a file. */
  guessed: boolean;
  body: string[];
  dividers: number[];
  closed: boolean;
}

const OPENING = "<<<<<<< SEARCH";
const DIVIDER = "=======";
const CLOSING = ">>>>>>> REPLACE";
/** Models miscount the marks, close them like a tag, indent a block inside a list, and put the path on the marker's line. */
const OPENS = /^([ \t]*)(<{5,9}) *SEARCH(?: ?[<>]+|:)?(?: +(\S+))?$/;
const CLOSES = /^([ \t]*)>{5,9} *REPLACE(?: ?[<>]+|[.:])?$/;
const FENCE = /^[ \t]*(`{3,}|~{3})[^`]*$/;
const MAX_LINES_TO_PATH = 6;

/** Without the indentation that it shares with its markers. */
function dedented(body: string[], indent: string): string[] {
  const isShared = body.every((line) => line.startsWith(indent) || line.trim() === "");
  return isShared ? body.map((line) => line.slice(indent.length)) : body;
}

/** Reads a reply line by line, knowing at each point which fence is open. */
class Scanner {
  readonly spans: Span[] = [];
  /** Fence lines that are left with nothing to enclose. */
  readonly emptyFences = new Set<number>();
  private fence: { line: number; onlyBlocks: boolean; covered: number } | undefined;

  constructor(private readonly lines: readonly string[]) {
    for (let index = 0; index < lines.length; index++) {
      const line = lines[index] ?? "";
      if (this.opensBlock(index)) index = this.readBlock(index);
      else if (FENCE.test(line)) this.toggleFence(index);
    }
    if (this.fence) this.closeFence(lines.length);
  }

  private opensBlock(index: number): boolean {
    const line = this.line(index);
    const begun = index === this.lines.length - 1 ? line.trimStart() : "";
    return OPENS.test(line) || (begun.length > 1 && OPENING.startsWith(begun));
  }

  private line(index: number): string {
    return this.lines[index]?.trimEnd() ?? "";
  }

  private previousText(index: number): number {
    let previous = index - 1;
    while (previous >= 0 && this.lines[previous]?.trim() === "") previous--;
    return previous;
  }

  /** Where the block that opens at `start` has its path. */
  private pathOf(start: number): Pick<Span, "from" | "path" | "guessed"> {
    const last = this.spans.at(-1);
    let above = this.previousText(start);
    const inFence = above === this.fence?.line ? pathInFence(this.line(above)) : undefined;
    if (above === this.fence?.line) above = this.previousText(above);
    const own = pathIn(OPENS.exec(this.line(start))?.[3] ?? "") ?? inFence;
    if (own !== undefined) return { from: start, path: own, guessed: false };
    if (last && (above <= last.to || this.emptyFences.has(above))) return { ...last, from: start };
    const named = FENCE.test(this.line(above)) ? undefined : pathIn(this.line(above));
    if (named !== undefined) return { from: above, path: named, guessed: false };

    for (let left = MAX_LINES_TO_PATH; above > (last?.to ?? -1); above = this.previousText(above)) {
      const line = this.line(above);
      if (--left < 0 || looksLikeFile(line)) {
        return { from: start, path: left < 0 ? "" : (pathQuotedIn(line) ?? pathIn(line) ?? ""), guessed: true };
      }
    }
    return { from: start, path: last?.path ?? "", guessed: true };
  }

  private readBlock(start: number): number {
    const [, indent = "", marks = ""] = OPENS.exec(this.line(start)) ?? [];
    const isMarker = (marker: RegExp, index: number): boolean => {
      const own = marker.exec(this.line(index))?.[1];
      return own === indent || own === "";
    };
    let end = start + 1;
    while (end < this.lines.length && !isMarker(CLOSES, end) && !isMarker(OPENS, end)) end++;
    const closed = isMarker(CLOSES, end);
    const body = this.lines.slice(start + 1, end);
    const divides = new Set([DIVIDER, indent + DIVIDER, indent + "=".repeat(marks.length || DIVIDER.length)]);
    const dividers = body.flatMap((line, index) => (divides.has(line.trimEnd()) ? [index] : []));
    const span = { ...this.pathOf(start), to: closed ? end : end - 1, body: dedented(body, indent), dividers, closed };
    this.spans.push(span);
    if (this.fence) {
      this.fence.onlyBlocks &&= this.previousText(span.from) <= this.fence.covered;
      this.fence.covered = span.to;
    }
    return span.to;
  }

  private toggleFence(index: number): void {
    if (this.fence) this.closeFence(index);
    else this.fence = { line: index, onlyBlocks: true, covered: index };
  }

  private closeFence(index: number): void {
    const { line, onlyBlocks, covered } = this.fence ?? { line: 0, onlyBlocks: false, covered: 0 };
    this.fence = undefined;
    if (covered === line) return;
    const last = this.previousText(index);
    const halfStreamed = last === this.lines.length - 1 && this.previousText(last) <= covered;
    if (onlyBlocks && (last <= covered || halfStreamed)) {
      this.emptyFences.add(line).add(index);
      if (halfStreamed) this.emptyFences.add(last);
      return;
    }
    // The fence stays for its other text, even where the path line stood above it.
    const straddling = this.spans.findLast((span) => span.from <= line);
    if (straddling && straddling.to > line) straddling.from = line + 1;
  }
}

function problemOf(
  { path, guessed, closed, dividers: { length: dividers } }: Span,
  search: string,
): string | undefined {
  if (!closed) return `It has no "${CLOSING}" line, so it may be cut off.`;
  if (dividers === 0) return `It has no "${DIVIDER}" line.`;
  if (dividers > 1) return `It has ${dividers} "${DIVIDER}" lines, so the divider is unclear. Use edit_file for this.`;
  const lacksPath = path === "" || (guessed && search.trim() === "");
  return lacksPath ? `Put the file's path alone on the line above "${OPENING}".` : undefined;
}

function blockOf(span: Span): EditBlock {
  const [divider = span.body.length] = span.dividers;
  const search = span.body.slice(0, divider).join("\n");
  const replacement = span.body.slice(divider + 1);
  const problem = problemOf(span, search);
  return {
    path: span.path,
    search,
    replace: replacement.join("\n"),
    removesLines: replacement.length === 0,
    ...(problem && { problem }),
  };
}

/** The SEARCH/REPLACE blocks of a finished reply, broken ones included. */
export function parseEditBlocks(text: string): EditBlock[] {
  if (!text.includes("SEARCH")) return [];
  return new Scanner(text.split(/\r?\n/)).spans.map(blockOf);
}

/** A reply, finished or not, without its blocks, their path lines and their fences. */
export function withoutEditBlocks(text: string): string {
  if (!text.includes("<<")) return text;
  const lines = text.split("\n");
  const { spans, emptyFences } = new Scanner(lines);
  if (spans.length === 0) return text;
  const hidden = new Uint8Array(lines.length + 1);
  for (const { from, to } of spans) hidden.fill(1, from, to + 1);
  for (const line of emptyFences) hidden[line] = 1;
  const shown: string[] = [];
  for (const [index, line] of lines.entries()) {
    const spareBlank = hidden[index - 1] && line.trim() === "" && (shown.at(-1) ?? "").trim() === "";
    if (spareBlank) hidden[index] = 1;
    if (!hidden[index]) shown.push(line);
  }
  return shown.join("\n").trimEnd();
}

const MAX_PATH_LINE = 1024;
const LABEL =
  /^(?:(?:(?:new|create|edit|update|modify|in) )?(?:file(?:name)?|path):?|(?:create|edit|update|modify|in):?) +/i;
const CHINESE_LABEL = /^(?:新建|创建|修改|新)?(?:文件|路径)[:：] *|^(?:新建|创建|修改)[:： ] */;
const LINE_NUMBERS = /(?::|#L)\d+(?:-L?\d+)?$/;
const FILE_LIKE = /[\w@~/\\-]\.[a-z]\w*(?![\w(])/i;

function looksLikeFile(text: string): boolean {
  return FILE_LIKE.test(text);
}

/** The file that a line names, without the Markdown, comment marks and labels that models put around it. */
export function pathIn(line: string): string | undefined {
  if (line.length > MAX_PATH_LINE) return undefined;
  const name = line
    .trim()
    .replace(/^(?:<!--|\/\*) +(.*?) +(?:-->|\*\/)$/, "$1")
    .replaceAll("**", "")
    .replace(/^(?:#{1,6} +)?(?:(?:\/\/|[-*]|\d+[.)]) +)?/, "")
    .replace(LABEL, "")
    .replace(CHINESE_LABEL, "")
    .replace(/[:：]$/, "")
    .replace(/ +(?:\([^()]*\)|（[^（）]*）)$|（[^（）]*）$/, "")
    .replace(/^\[(.*)\]\([^()]*\)$/, "$1")
    .replace(/^([`"])(.*)\1$/, "$2")
    .replace(LINE_NUMBERS, "");
  if (name === "" || /[`，。：！？]|[.,!?]$|^[-=_*]+$/.test(name)) return undefined;
  const isWordBeforeColon = /^\w+:$/.test(line.trim()) && !/file$/i.test(name);
  const needsExtension = isWordBeforeColon || /\s/.test(name) || /^[^/\\]*[^ -~][^/\\]*$/.test(name);
  return needsExtension && !/\.\w+$/.test(name) ? undefined : name;
}

/** The file after a fence's marks, as in "```ts src/a.ts" or "```ts:src/a.ts". */
function pathInFence(line: string): string | undefined {
  const info = line.trim().replace(/^[`~]+ *(?:\w\w+[: ] *)?(?:(?:title|file|filename|path)=)?/, "");
  return looksLikeFile(info) ? pathIn(info) : undefined;
}

/** The one file that a sentence quotes as code. */
function pathQuotedIn(line: string): string | undefined {
  if (line.length > MAX_PATH_LINE) return undefined;
  const quoted = (line.match(/`[^`]+`/g) ?? []).filter((code) => looksLikeFile(code) && !/[\s=]/.test(code));
  return quoted.length === 1 ? pathIn(quoted.join("")) : undefined;
}
