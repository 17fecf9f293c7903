import fs from "node:fs";
import path from "node:path";
import { Failure } from "../../support/errors";
import { FrontMatter } from "../../support/front-matter";
import { t } from "../../support/l10n";
import { PlaceInFile } from "../../support/place";
import { anything, choice, object } from "../../support/schema";
import { nearest } from "../../support/spelling";
import { withFileLock, writePrivate } from "../../support/storage";
import { oneLine, safeSlice } from "../../support/text";
import { decodeUserText } from "../../support/user-files";
import { checkPath } from "../../workspace/boundary";
import { loadBytes, loadText, namesIn, orReport, statIfPresent, type Report } from "../../workspace/load-text";

export const INDEX_NAME = "MEMORY";
const LINE_LENGTH = 130;
const ENTRY_LINE = /^\s?[-*] \[[^\]]{1,80}\]\((?:\.\/)?([\w.-]{1,80})\.md\)(?: +[—–:-])?(.*)$/s;

export interface IndexEntry {
  name: string;
  description: string;
}

export const noSuchMemory = (name: string): Error => new Failure("not-found", t("There is no memory named {0}.", name));

/** Nothing for any other line, such as a heading that the user added. */
export function parseIndexLine(line: string): IndexEntry | undefined {
  const [, name, description = ""] = ENTRY_LINE.exec(line) ?? [];
  return name === undefined ? undefined : { name, description: description.trim() };
}

/** As Reasonix writes it. */
function indexLine({ name, description }: IndexEntry): string {
  const room = LINE_LENGTH - name.length;
  const shown = description.length > room ? `${safeSlice(description, 0, room - 1)}…` : description;
  return `- [${name}](${name}.md) — ${shown}`;
}

function sortsAfter(line: string, name: string): boolean {
  const entry = parseIndexLine(line);
  return entry !== undefined && `${entry.name}.md`.localeCompare(`${name}.md`, "en") > 0;
}

/** Sets the lines of these entries, or removes those without one. Every other line stays where it is. */
function withLines(lines: readonly string[], changes: ReadonlyMap<string, string | undefined>): string[] {
  const listed = new Set(lines.map((line) => parseIndexLine(line)?.name));
  const added = [...changes.keys()].filter((name) => !listed.has(name));
  added.sort((a, b) => `${b}.md`.localeCompare(`${a}.md`, "en"));
  const result: (string | undefined)[] = [];
  for (const line of lines) {
    while (added.length > 0 && sortsAfter(line, added.at(-1) ?? "")) result.push(changes.get(added.pop() ?? ""));
    const name = parseIndexLine(line)?.name;
    result.push(name !== undefined && changes.has(name) ? changes.get(name) : line);
  }
  return [...result, ...added.reverse().map((name) => changes.get(name))].filter((line) => line !== undefined);
}

export const SCOPES = ["global", "project"] as const;
export const MEMORY_TYPES = ["user", "feedback", "project", "reference"] as const;
export const MAX_MEMORY_LENGTH = 32_000;
const MAX_DESCRIPTION_LENGTH = 500;
const NAME = /^[\w-][\w.-]{1,38}[A-Za-z0-9]$/;

export type Scope = (typeof SCOPES)[number];

export interface Memory {
  name: string;
  type: string;
  description: string;
  content: string;
}

/** An entry's file and its line in the index. Either may be missing. */
export interface Stored {
  bytes?: Buffer;
  line?: string;
}

export interface Change {
  name: string;
  before: Stored;
  after: Stored;
}

const FIELDS = { name: anything, description: anything, type: choice(MEMORY_TYPES), scope: choice(SCOPES) };

const ignore: Report = () => {};

function isMemoryName(name: string): boolean {
  return NAME.test(name) && name.toUpperCase() !== INDEX_NAME;
}

/** Some disks ignore case, and Reasonix 1.x shows `_` as `-`. */
function finder(names: readonly string[]): (name: string) => string | undefined {
  const loosely = (name: string): string => name.toLowerCase().replaceAll("_", "-").replace(/\.md$/, "");
  const [exact, loose] = [new Set(names), new Map(names.map((name) => [loosely(name), name]))];
  return (name) => (exact.has(name) ? name : loose.get(loosely(name)));
}

function holds({ bytes }: Stored, other: Stored): boolean {
  return bytes && other.bytes ? bytes.equals(other.bytes) : bytes === other.bytes;
}

function checkMemory({ name, description, content }: Memory): void {
  if (!isMemoryName(name)) {
    throw new Error(
      t("A memory's name has 3 to 40 letters, digits, _, - or dots, and is not MEMORY: {0}", oneLine(name, 60)),
    );
  }
  if (description.trim() === "" || content.trim() === "")
    throw new Error(t("A memory needs a description and content."));
  if (content.length > MAX_MEMORY_LENGTH)
    throw new Error(t("A memory holds at most {0} characters.", MAX_MEMORY_LENGTH));
}

/** One scope's memories, in Reasonix's format: `NAME.md` files and their index. */
export class MemoryFolder {
  readonly scope: Scope;
  readonly folder: string;
  readonly indexFile: string;

  /** `key` is one of a project's keys. Without it, this is the global folder. */
  constructor(
    home: string,
    readonly key?: string,
  ) {
    this.scope = key === undefined ? "global" : "project";
    this.folder = path.join(home, "memory", key ?? "global");
    this.indexFile = this.fileOf(INDEX_NAME);
  }

  fileOf(name: string): string {
    return path.join(this.folder, `${name}.md`);
  }

  names(): string[] {
    const files = namesIn(this.folder).filter((file) => file.endsWith(".md"));
    return files.map((file) => path.basename(file, ".md")).filter(isMemoryName);
  }

  /** The entries, and those that the index still lists although their files are gone. */
  async listed(): Promise<string[]> {
    return this.withIndexed(await this.index(ignore));
  }

  /** The entry that `name` means. */
  async find(name: string): Promise<string | undefined> {
    return finder(await this.listed())(name);
  }

  async read(name: string, report: Report): Promise<Memory | undefined> {
    const text = isMemoryName(name) ? loadText([this.folder], this.fileOf(name)) : undefined;
    if (text === undefined) return undefined;
    const entry = new FrontMatter(text, this.fileOf(name), report);
    const description = oneLine((await entry.get("description")) || entry.body, MAX_DESCRIPTION_LENGTH);
    const words = {
      ...(await entry.words()),
      type: await entry.word("type"),
      scope: await entry.word("scope"),
    };
    const place = PlaceInFile.in(this.fileOf(name), report);
    // The user's own keys are kept, so only one that looks like a slip for one of ours is warned of.
    const harmless = Object.keys(words).filter((key) => !nearest(key, Object.keys(FIELDS)));
    const given = Object.fromEntries(Object.entries(words).filter(([, word]) => word));
    const { type = "", scope = this.scope } = object(FIELDS, { harmless })(given, place) ?? {};
    if (scope !== this.scope) place.at("scope").warn(t("Its folder decides, and that has the scope {0}.", this.scope));
    return { name, type, description, content: entry.body };
  }

  /** Names the files that were meant as entries, and that nothing would ever read. */
  warnOfStrays(report: Report): void {
    const read = new Set([INDEX_NAME, ...this.names()].map((name) => `${name}.md`));
    for (const file of namesIn(this.folder).filter((name) => /^[^.].*\.md(\.txt)?$/i.test(name) && !read.has(name))) {
      report(
        t(
          "{0} is not read. A memory is NAME.md, with 3 to 40 of A-Z, a-z, 0-9, _, - or dots.",
          path.join(this.folder, file),
        ),
      );
    }
  }

  /** MEMORY.md's lines, brought up to date with entries written after it: by hand, or just before a crash. */
  async index(report: Report): Promise<string[]> {
    const text = (await orReport(report, () => loadText([this.folder], this.indexFile)))?.trimEnd();
    const indexedAt = text === undefined ? -1 : (statIfPresent(this.indexFile)?.mtimeMs ?? -1);
    const newer = new Map<string, string>();
    for (const name of this.names()) {
      await orReport(report, async () => {
        const isNewer = (statIfPresent(this.fileOf(name))?.mtimeMs ?? -1) > indexedAt;
        const memory = isNewer ? await this.read(name, report) : undefined;
        if (memory) newer.set(name, indexLine(memory));
      });
    }
    return withLines(text ? text.split("\n") : [], newer);
  }

  /** Creates or updates an entry. An update keeps the keys that we do not know. */
  async write(memory: Memory): Promise<Change[]> {
    checkMemory(memory);
    const description = oneLine(memory.description, MAX_DESCRIPTION_LENGTH);
    return this.change([memory.name], async (name, before) => {
      const entry = new FrontMatter(before.bytes ? decodeUserText(before.bytes) : "", name, ignore);
      const created = (await entry.get("created")) ?? (await entry.get("created_at"));
      if (!(await entry.get("name"))) entry.set("name", name);
      entry.set("description", description);
      entry.set("type", memory.type);
      entry.set("scope", this.scope);
      if (!created) entry.set("created", new Date().toISOString().slice(0, 10));
      entry.body = memory.content.replace(/\r\n?/g, "\n").trim();
      return { bytes: Buffer.from(entry.toString()), line: indexLine({ name, description }) };
    });
  }

  remove(names: readonly string[]): Promise<Change[]> {
    return this.change(names, (name, before) => {
      if (!before.bytes && !before.line) throw noSuchMemory(name);
      return {};
    });
  }

  /** Takes changes back, unless one of their entries has changed again since. */
  async revert(changes: readonly Change[]): Promise<void> {
    const names = changes.map(({ name }) => name);
    await this.change(names, (name, now, index) => {
      const change = changes[index];
      if (change && (holds(now, change.after) || holds(now, change.before))) return change.before;
      throw new Failure("memory-changed", t("{0} has changed since, so it was left as it is.", this.fileOf(name)));
    });
  }

  private withIndexed(lines: readonly string[]): string[] {
    const names = this.names();
    const find = finder(names);
    const indexed = lines.flatMap((line) => parseIndexLine(line)?.name ?? []);
    return [...names, ...new Set(indexed.filter((name) => isMemoryName(name) && !find(name)))];
  }

  /** Decides on every entry before it touches any. */
  private change(
    asked: readonly string[],
    decide: (name: string, before: Stored, index: number) => Stored | Promise<Stored>,
  ): Promise<Change[]> {
    return withFileLock(this.indexFile, async () => {
      // An index that cannot be read must stop the change, or it would be overwritten.
      loadText([this.folder], this.indexFile);
      const lines = await this.index(ignore);
      const lineOf = new Map(lines.map((line) => [parseIndexLine(line)?.name, line]));
      const find = finder(this.withIndexed(lines));
      const changes: Change[] = [];
      for (const name of asked.map((given) => find(given) ?? given)) {
        if (!isMemoryName(name)) throw noSuchMemory(oneLine(name, 60));
        const { file } = checkPath([this.folder], this.fileOf(name));
        const before = { bytes: loadBytes([this.folder], file), line: lineOf.get(name) };
        changes.push({ name, before, after: await decide(name, before, changes.length) });
      }
      await this.store(changes, lines);
      return changes;
    });
  }

  /** In this order, a crash between two writes loses nothing: `index` lists an entry that is newer than it. */
  private async store(changes: readonly Change[], lines: readonly string[]): Promise<void> {
    for (const { name, after } of changes) if (after.bytes) await writePrivate(this.fileOf(name), after.bytes);
    const index = withLines(lines, new Map(changes.map(({ name, after }) => [name, after.line]))).join("\n");
    if (index.trim() === "") fs.rmSync(this.indexFile, { force: true });
    else await writePrivate(this.indexFile, `${index}\n`);
    for (const { name, after } of changes) if (!after.bytes) fs.rmSync(this.fileOf(name), { force: true });
  }
}
