import { t } from "./l10n";
import { isObject } from "./user-files";

const MAX_FIELD_LENGTH = 8192;
const FENCE = "---";
const KEY = /^["']?([A-Za-z_][\w.-]*)["']?[ \t]*[:：]/;
const NEEDS_YAML = /^["'|>]/;

/** A key's line and the lines that go on from it, as they were written. Lines before any key have none. */
interface Field {
  key: string | undefined;
  lines: string[];
}

/**
 * A Markdown file with `key: value` lines on top. Other agents write YAML. Reasonix writes values with no quoting, such
 * as `Style: short, see #12`, which YAML refuses or cuts short. So each field is read on its own, as YAML where it is
 * quoted or a block. A fault in one spoils no other, and a change rewrites no other.
 */
export class FrontMatter {
  private readonly fields: Field[] = [];
  body: string;

  constructor(text: string, file: string, report: (problem: string) => void) {
    this.body = text.trim();
    const lines = text.split("\n");
    const start = lines.findIndex((line) => line.trim() !== "");
    if (lines[start]?.trim() !== FENCE) return;
    let end = lines.findIndex((line, index) => index > start && line.trimEnd() === FENCE);
    const isClosed = end > 0;
    if (!isClosed) {
      report(t("{0}, line {1}: the front matter that starts here never ends. Close it with ---.", file, start + 1));
      end = lines.findIndex((line, index) => index > start && !KEY.test(line));
      if (end < 0) end = lines.length;
    }
    const between = lines.slice(start + 1, end).filter((line) => line.trim() !== "");
    // Prose between two horizontal lines is part of the body.
    if (between.length > 0 && !between.some((line) => KEY.test(line.trim()))) return;
    const stray = this.split(lines.slice(start + 1, end));
    if (stray >= 0) report(t("{0}, line {1}: expected key: value. Correct that line.", file, start + stray + 2));
    const rest = lines.slice(isClosed ? end + 1 : end);
    this.body = rest.join("\n").trim();
  }

  /** A top-level value, or else the one under `metadata`, where Reasonix 1.x keeps a memory's type and scope. */
  async get(key: string): Promise<string | undefined> {
    const field = this.find(key);
    if (field) return valueOf(field.lines);
    const nested = this.find("metadata")?.lines.find((line) => keyOf(line.trimStart()) === key);
    return nested === undefined ? undefined : valueOf([nested.trimStart()]);
  }

  /** For a value that is one word, where a trailing comment or comma is no part of it. */
  async word(key: string): Promise<string | undefined> {
    return (await this.get(key))?.split(/\s#/)[0]?.trim().replace(/,$/, "");
  }

  /** A YAML list in either form, or items parted by commas, quoted or not. A comma in braces parts nothing. */
  list(key: string): string[] {
    const lines = (this.find(key)?.lines ?? []).map((line, index) =>
      index === 0 ? line.trim().replace(KEY, "") : line,
    );
    const written = lines.map((line) =>
      line.slice(0, MAX_FIELD_LENGTH).replace(/(^|\s)#.*|^\s*(- |[|>][+-]?\s*$)/g, ""),
    );
    const inside = written
      .join("\n")
      .trim()
      .replace(/^\[([^]*)\]$/, "$1");
    const items = inside.match(/(?:\{[^{}\n]*\}|[^,，\n])+/g) ?? [];
    return items.map((item) => item.replace(/["'“”‘’`]/g, "").trim()).filter((item) => !/^(null|~)?$/.test(item));
  }

  /** The top-level keys, in lower case, each with its value as one word, for a schema to read. */
  async words(): Promise<Record<string, string | undefined>> {
    const keys = this.fields.flatMap(({ key }) => key ?? []);
    return Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await this.word(key)] as const)));
  }

  /** Takes a value of one line, and leaves every other line as it is. */
  set(key: string, value: string): void {
    const isYaml = this.find("metadata") !== undefined;
    const needsQuotes = NEEDS_YAML.test(value) || (isYaml && !/^[\w-]+$/.test(value));
    const line = `${key}: ${needsQuotes ? JSON.stringify(value) : value}`;
    const field = this.find(key);
    const nested = this.find("metadata")?.lines ?? [];
    const index = nested.findIndex((other) => keyOf(other.trimStart()) === key);
    if (field) field.lines = [line, ...field.lines.slice(1).filter((other) => /^\S/.test(other))];
    else if (index > 0) nested[index] = `${/^\s*/.exec(nested[index] ?? "")?.[0]}${line}`;
    else this.fields.push({ key, lines: [line] });
  }

  toString(): string {
    return [FENCE, ...this.fields.flatMap((field) => field.lines), FENCE, this.body, ""].join("\n");
  }

  private find(key: string): Field | undefined {
    return this.fields.findLast((field) => field.key === key);
  }

  /** Gives the index of the first line that belongs to no key, or -1. */
  private split(lines: readonly string[]): number {
    let stray = -1;
    for (const [index, line] of lines.entries()) {
      const current = this.fields.at(-1);
      const key = keyOf(current?.key === undefined ? line.trimStart() : line);
      const goesOn = /^(\s|#|- |[\]}]|$)/.test(line);
      if (key === undefined && !goesOn && stray < 0) stray = index;
      if (key === undefined && goesOn && current) current.lines.push(line);
      else this.fields.push({ key, lines: [line] });
    }
    return stray;
  }
}

function keyOf(line: string): string | undefined {
  return KEY.exec(line)?.[1]?.toLowerCase();
}

async function valueOf([first = "", ...rest]: readonly string[]): Promise<string> {
  const lines = [first.trimStart().replace(KEY, ""), ...rest.filter((line) => !line.startsWith("#"))];
  const written = lines.join("\n").slice(0, MAX_FIELD_LENGTH).trim();
  const plain = written.replace(/\s+/g, (gap) => (gap.includes("\n") ? " " : gap));
  if (!NEEDS_YAML.test(written)) return plain;
  const { parseYaml } = await import("./yaml.vendor");
  try {
    const parsed: unknown = parseYaml(`value: ${written}`, { schema: "failsafe", logLevel: "error" });
    return isObject(parsed) && typeof parsed.value === "string" ? parsed.value.trim() : plain;
  } catch {
    return plain;
  }
}
