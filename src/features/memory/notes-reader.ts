import path from "node:path";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { realSpelling } from "../../support/project";
import { safeSlice } from "../../support/text";
import { checkPath } from "../../workspace/boundary";
import { loadText, namesIn, orReport, statIfPresent, type Report } from "../../workspace/load-text";
import { importsIn, type Import } from "../../workspace/note-imports";

export const NOTES_FILE = "REASONIX.md";
export const MAX_NOTES_LENGTH = 32_000;
export const MAX_IMPORT_DEPTH = 5;
const MAX_IMPORTS = 30;

/** Of these lists, a folder's first that has any text is followed whole: notes written for us replace the others. */
const IN_PROJECT = [[NOTES_FILE], ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]];
/** From the user's home, after our own folder. */
const OF_OTHER_AGENTS = [".claude/CLAUDE.md", ".codex/AGENTS.md"];

export interface Notes {
  file: string;
  text: string;
  /** The file whose `@` line brought it in. */
  importedBy?: string;
}

export interface FolderNotes {
  notes: Notes[];
  /** The files that a REASONIX.md stands in for. */
  replaced: string[];
}

/** A file in any letter case, since the disk that it was written on may not have cared. */
function filesNamed(folder: string, name: string): string[] {
  const parent = path.join(folder, path.dirname(name));
  const wanted = path.basename(name).toLowerCase();
  return namesIn(parent).flatMap((entry) => (entry.toLowerCase() === wanted ? path.join(parent, entry) : []));
}

export function hasNotes(folder: string): boolean {
  return IN_PROJECT.flat().some((name) => filesNamed(folder, name).length > 0);
}

/** Reads notes and what they import. It gives each file once, however many links, copies or `@` lines lead to it. */
export class NotesReader {
  private readonly files = new Set<string>();
  private readonly texts = new Set<string>();
  private imports = 0;

  constructor(private readonly report: Report) {}

  inProject(boundary: readonly string[], folder: string): Promise<FolderNotes> {
    return this.firstWithText(boundary, folder, IN_PROJECT);
  }

  /** `home` is `~/.reasonix`, and `boundary` reaches to the user's home around it. */
  ofUser(boundary: readonly string[], home: string): Promise<FolderNotes> {
    return this.firstWithText(boundary, home, [
      [NOTES_FILE],
      ["AGENTS.md", ...OF_OTHER_AGENTS.map((name) => `../${name}`)],
    ]);
  }

  private async firstWithText(boundary: readonly string[], folder: string, lists: string[][]): Promise<FolderNotes> {
    const found: FolderNotes = { notes: [], replaced: [] };
    for (const names of lists) {
      const files = (await orReport(this.report, () => names.flatMap((name) => filesNamed(folder, name)))) ?? [];
      if (found.notes.length > 0) found.replaced.push(...files.filter((file) => !this.files.has(realSpelling(file))));
      else for (const file of files) found.notes.push(...(await this.follow(boundary, file, [])));
    }
    return found;
  }

  private async follow(boundary: readonly string[], file: string, importers: readonly string[]): Promise<Notes[]> {
    if (this.files.has(realSpelling(file))) return [];
    const whole = (await orReport(this.report, () => loadText(boundary, file)))?.trimEnd();
    if (!whole) return [];
    this.files.add(realSpelling(file));
    // The same words in another folder are that folder's rules, and their `@` lines lead elsewhere.
    const copy = `${path.dirname(file)}\n${whole}`;
    if (this.texts.has(copy)) return [];
    this.texts.add(copy);
    const text = this.shortened(file, whole);
    const notes: Notes[] = [{ file, text: text.trim(), importedBy: importers.at(-1) }];
    for (const found of importsIn(text)) {
      const imported = this.locate(boundary, file, found, importers.length);
      if (imported) notes.push(...(await this.follow(boundary, imported, [...importers, file])));
    }
    return notes;
  }

  private shortened(file: string, text: string): string {
    if (text.length <= MAX_NOTES_LENGTH) return text;
    const kept = safeSlice(text, 0, MAX_NOTES_LENGTH);
    const line = kept.split("\n").length;
    this.report(
      t("{0}, line {1}: the model gets only the first {2} characters. Shorten it.", file, line, MAX_NOTES_LENGTH),
    );
    return `${kept}\n[The rest of this file is cut off.]`;
  }

  private locate(
    boundary: readonly string[],
    from: string,
    { target, line, certain }: Import,
    depth: number,
  ): string | undefined {
    const warn = (cause: string): undefined =>
      void this.report(t("{0}, line {1}: @{2} is not followed. {3}", from, line, target, cause));
    try {
      const { file } = checkPath(boundary, target.startsWith("~/") ? target : path.resolve(path.dirname(from), target));
      if (!statIfPresent(file)?.isFile()) return certain ? warn(t("{0} does not exist.", file)) : undefined;
      if (this.files.has(realSpelling(file))) return undefined;
      if (depth < MAX_IMPORT_DEPTH && this.imports++ < MAX_IMPORTS) return file;
      return warn(t("Notes can import {0} files, {1} levels deep.", MAX_IMPORTS, MAX_IMPORT_DEPTH));
    } catch (error) {
      return certain ? warn(explain(error)) : undefined;
    }
  }
}
