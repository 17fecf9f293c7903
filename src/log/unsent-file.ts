import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { readIfPresent, replaceFile } from "../support/storage";
import { isObject } from "../support/user-files";
import { companion } from "./chat-file";

const FORMAT = 1;
/** An image's file is named for its writer and its content. */
const IMAGE = /^(\w+-[0-9a-f]+)-[0-9a-f]{40}$/;

/**
 * What one window or terminal has not sent yet, beside its chat. Each writes files of its own, so that two on one chat
 * erase nothing of each other's, and takes over what it finds as it opens. It is written on every pause in the typing,
 * so each image has a file of its own, which is written once.
 */
export class UnsentFile {
  private readonly folder: string;
  private readonly writer: string;
  /** What was taken over from each earlier writer. Its files go with the next write, unless it has written since. */
  private readonly taken = new Map<string, Buffer>();
  private imageNames = new Map<string, string>();

  constructor(
    chatFile: string,
    private readonly frontEnd: string,
  ) {
    this.folder = companion(chatFile, "unsent");
    this.writer = `${frontEnd}-${randomBytes(6).toString("hex")}`;
  }

  /** All that this kind of front end has left, the oldest first. A file that cannot be used is reported, and kept. */
  takeOver<Value>(parse: (stored: unknown) => Value | undefined, report: (problem: string) => void): Value[] {
    return filesOf(this.folder, this.frontEnd).flatMap(({ file, bytes }) => {
      const stored = parseJson(bytes.toString().replace(/^\uFEFF/, ""));
      if (isObject(stored) && Number(stored.format) > FORMAT) {
        report(t("{0} was written by a newer Reasonix Pair. Update to open it; it is unchanged.", file));
        return [];
      }
      const value = parse(stored);
      if (value !== undefined) {
        this.taken.set(path.basename(file, ".json"), bytes);
        return [value];
      }
      fs.renameSync(file, `${file}.damaged`);
      report(t("What you had not sent could not be read. It is still in {0}.", `${file}.damaged`));
      return [];
    });
  }

  /** The data URL behind a name in a stored `images` list. */
  image(name: string): string | undefined {
    return IMAGE.test(name) ? readIfPresent(path.join(this.folder, name))?.toString() : undefined;
  }

  /** Without a value, nothing is left. `clean` passes over every text. */
  write(value: object | undefined, clean: (text: string) => string): void {
    if (!value && !fs.existsSync(this.folder)) return;
    const names = new Map<string, string>();
    if (value) {
      const json = JSON.stringify({ format: FORMAT, ...value }, (key, field: unknown) => {
        if (key === "images") return (field as string[]).map((url) => this.storeImage(url, names));
        return typeof field === "string" ? clean(field) : field;
      });
      replaceFile(this.fileOf(this.writer), json, { flush: false });
    }
    this.imageNames = names;
    const idle = [...this.taken].flatMap(([writer, bytes]) =>
      readIfPresent(this.fileOf(writer))?.equals(bytes) ? writer : [],
    );
    this.taken.clear();
    const used = new Set(value && [`${this.writer}.json`, ...names.values()]);
    for (const name of fs.readdirSync(this.folder)) {
      const writer = IMAGE.exec(name)?.[1] ?? path.basename(name, ".json");
      if ([this.writer, ...idle].includes(writer) && !used.has(name))
        fs.rmSync(path.join(this.folder, name), { force: true });
    }
    if (fs.readdirSync(this.folder).length === 0) fs.rmdirSync(this.folder);
  }

  private fileOf(writer: string): string {
    return path.join(this.folder, `${writer}.json`);
  }

  private storeImage(url: string, names: Map<string, string>): string {
    const name = this.imageNames.get(url) ?? `${this.writer}-${createHash("sha1").update(url).digest("hex")}`;
    const file = path.join(this.folder, name);
    if (!fs.existsSync(file)) replaceFile(file, url, { flush: false });
    names.set(url, name);
    return name;
  }
}

function filesOf(folder: string, frontEnd: string): { file: string; bytes: Buffer; updatedAt: number }[] {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const files = names
    .filter((name) => name.startsWith(frontEnd) && name.endsWith(".json"))
    .flatMap((name) => {
      const file = path.join(folder, name);
      const [bytes, stats] = [readIfPresent(file), fs.statSync(file, { throwIfNoEntry: false })];
      return bytes && stats ? { file, bytes, updatedAt: stats.mtimeMs } : [];
    });
  return files.sort((a, b) => a.updatedAt - b.updatedAt);
}

/** What stands for the editor's unsent input in a list of chats; nothing where there is none. */
export function unsentSummary(chatFile: string): { text: string; updatedAt: number } | undefined {
  const latest = filesOf(companion(chatFile, "unsent"), "editor").at(-1);
  const stored = parseJson(latest?.bytes.toString() ?? "");
  if (!latest || !isObject(stored)) return undefined;
  const messages: unknown[] = [stored.draft, stored.queue].flat();
  const texts = messages.flatMap((item) => (isObject(item) && typeof item.text === "string" ? item.text : []));
  return { text: texts.join(" "), updatedAt: latest.updatedAt };
}
