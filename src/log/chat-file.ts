import fs from "node:fs";
import { newerFormat } from "../support/errors";
import { parseJson } from "../support/json";
import { jsonAtOnce } from "../support/large-json";
import { appendLine } from "../support/storage";
import { isObject } from "../support/user-files";
import { blobsInFolder, type Blobs } from "./blobs";
import type { LogStore } from "./chat-log";
import { lift } from "./old-formats";
import { CHAT_FORMAT, isRecord, type ChatHeader, type LogRecord } from "./records";

const NEWLINE = 0x0a;
const READ_SIZE = 8 << 20;

/** A chat as JSON Lines. It is only ever appended to, so a damaged line is skipped and its bytes stay. */
export class ChatFile implements LogStore {
  readonly blobs: Blobs;
  damagedLines = 0;
  private offset = 0;
  private removed = false;
  /** That of the last header before `offset`. */
  private format = 0;
  private hasOwnHeader = false;
  /** The records of older formats so far, which later ones may refer to. */
  private lifted: LogRecord[] = [];
  private readonly written = new Set<string>();

  /** `header` is for a new file, which is made with its first record. An existing file's own replaces it. */
  constructor(
    readonly file: string,
    public header: ChatHeader,
  ) {
    this.blobs = blobsInFolder(companion(file, "blobs"));
  }

  write(record: LogRecord): void {
    if (this.removed) return;
    const before = this.size();
    const needsHeader = before === 0 || !this.hasOwnHeader;
    const header = needsHeader ? `${JSON.stringify(this.header)}\n` : "";
    const after = before + appendLine(this.file, header, ...jsonAtOnce(record));
    this.hasOwnHeader = true;
    if (before === this.offset && this.size() === after) [this.offset, this.format] = [after, CHAT_FORMAT];
    else this.written.add(record.id);
  }

  readNew(): LogRecord[] {
    const size = this.size();
    if (size < this.offset) this.removed = true;
    if (size <= this.offset || this.removed) return [];
    const parts: { format: number; records: LogRecord[] }[] = [];
    for (const line of this.newLines(size)) {
      const record = this.parse(line);
      if (!record || this.written.delete(record.id)) continue;
      if (parts.at(-1)?.format !== this.format) parts.push({ format: this.format, records: [] });
      parts.at(-1)?.records.push(record);
    }
    return parts.flatMap(({ format, records }) => {
      if (format === CHAT_FORMAT) return records;
      const lifted = lift(format, records, this.lifted);
      this.lifted = this.lifted.concat(lifted);
      return lifted;
    });
  }

  private size(): number {
    return fs.existsSync(this.file) ? fs.statSync(this.file).size : 0;
  }

  /** An unfinished last line is left for later, as another process may be writing it. */
  private *newLines(size: number): Generator<string> {
    const handle = fs.openSync(this.file, "r");
    try {
      for (let length = READ_SIZE; this.offset < size;) {
        const buffer = Buffer.allocUnsafe(Math.min(length, size - this.offset));
        const bytes = buffer.subarray(0, fs.readSync(handle, buffer, 0, buffer.length, this.offset));
        let start = 0;
        for (let end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
          yield bytes.toString("utf8", start, end);
        }
        this.offset += start;
        if (start > 0) continue;
        if (bytes.length === length) {
          length *= 2;
          continue;
        }
        const last = bytes.toString();
        if (parseLine(last) === undefined) return;
        this.offset += bytes.length;
        yield last;
      }
    } finally {
      fs.closeSync(handle);
    }
  }

  private parse(line: string): LogRecord | undefined {
    const value = parseLine(line);
    if (isRecord(value)) return value;
    if (isObject(value) && value.type === "header") this.takeHeader(value);
    else if (line.trim()) this.damagedLines++;
    return undefined;
  }

  private takeHeader({ format, mode }: Record<string, unknown>): void {
    if (typeof format === "number" && format > CHAT_FORMAT) {
      throw newerFormat(this.file);
    }
    if (typeof format === "number") [this.format, this.hasOwnHeader] = [format, format === CHAT_FORMAT];
    if (mode === "code" || mode === "chat") this.header = { ...this.header, mode };
  }
}

function parseLine(line: string): unknown {
  return parseJson(line.charCodeAt(0) === 0xfeff ? line.slice(1) : line);
}

/** What stands beside a chat's file. */
export const COMPANIONS = ["task", "title", "summary", "blobs", "unsent", "lock", "running", "frozen"] as const;

export function companion(file: string, kind: (typeof COMPANIONS)[number]): string {
  return file.replace(/\.jsonl$/, `.${kind}`);
}

export function newHeader(name: string, roots: readonly string[], mode: ChatHeader["mode"]): ChatHeader {
  return { type: "header", format: CHAT_FORMAT, name, roots: [...roots], mode };
}
