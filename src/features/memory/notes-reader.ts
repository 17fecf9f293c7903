import path from "node:path";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { realSpelling } from "../../support/project";
import { safeSlice } from "../../support/text";
import { checkPath } from "../../workspace/boundary";
import { loadText, namesIn, orReport, statIfPresent, type Report } from "../../workspace/load-text";
import { importsIn, type Import } from "../../workspace/note-imports";
import { MAX_RULE_FILES, RULE_FOLDERS, ruleFiles, type RuleFolder } from "../../workspace/rule-files";
import { parseRule } from "./rules";

export const NOTES_FILE = "REASONIX.md";
export const MAX_NOTES_LENGTH = 32_000;
export const MAX_IMPORT_DEPTH = 5;
const MAX_IMPORTS = 30;

/** Of these lists, a folder's first that has any text is followed whole: notes written for us replace the others. */
const IN_PROJECT = [
  [NOTES_FILE],
  ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".github/copilot-instructions.md", ".cursorrules"],
];
/** From the user's home, after our own folder. */
const OF_OTHER_AGENTS = [".claude/CLAUDE.md", ".codex/AGENTS.md"];

export interface Notes {
  file: string;
  text: string;
  /** The file whose `@` line brought it in. */
  importedBy?: string;
}

/** A rule that is not given at the start. With no globs, it waits for the user to mention its file. */
export interface WaitingRule {
  file: string;
  /** Where the globs start. */
  base: string;
  globs: string[];
  /** With what it imports. */
  notes: Notes[];
}

export interface FolderNotes {
  notes: Notes[];
  waiting: WaitingRule[];
  /** The files that a REASONIX.md stands in for. */
  replaced: string[];
}

/** A file in any letter case, since the disk that it was written on may not have cared. */
function filesNamed(folder: string, name: string): string[] {
  const parent = path.join(folder, path.dirname(name));
  const wanted = path.basename(name).toLowerCase();
  return namesIn(parent).flatMap((entry) => (entry.toLowerCase() === wanted ? path.join(parent, entry) : []));
}

/** As in Codex, an AGENTS.override.md takes the place of the AGENTS.md beside it. */
function notesNamed(folder: string, name: string): string[] {
  const overriding = name.endsWith("AGENTS.md") ? filesNamed(folder, name.replace(/md$/, "override.md")) : [];
  return overriding.some((file) => statIfPresent(file)?.size) ? overriding : filesNamed(folder, name);
}

export function hasNotes(folder: string): boolean {
  const hasRules = RULE_FOLDERS.some((kind) => statIfPresent(path.join(folder, kind.folder)));
  // One listing rules most folders out, and it may be of thousands.
  const listed = new Set(namesIn(folder).map((name) => name.toLowerCase().replace(".override", "")));
  const likely = IN_PROJECT.flat().filter((name) => listed.has(name.toLowerCase().replace(/\/.*/, "")));
  return hasRules || likely.some((name) => notesNamed(folder, name).length > 0);
}

/** Reads notes and what they import. It gives each file once, however many links, copies or `@` lines lead to it. */
export class NotesReader {
  private readonly files = new Set<string>();
  private readonly texts = new Set<string>();
  private imports = 0;

  constructor(private readonly report: Report) {}

  async inProject(boundary: readonly string[], folder: string): Promise<FolderNotes> {
    const found = await this.firstWithText(boundary, folder, IN_PROJECT);
    for (const kind of RULE_FOLDERS) await this.addRules(found, boundary, folder, kind);
    return found;
  }

  /** `home` is `~/.reasonix`, and `boundary` reaches to the user's home around it. */
  async ofUser(boundary: readonly string[], home: string): Promise<FolderNotes> {
    const found = await this.firstWithText(boundary, home, [
      [NOTES_FILE],
      ["AGENTS.md", ...OF_OTHER_AGENTS.map((name) => `../${name}`)],
    ]);
    await this.addRules(found, boundary, path.dirname(home), RULE_FOLDERS[0]);
    return found;
  }

  /** Rules are followed beside a REASONIX.md too, which has no way to say for which files something holds. */
  private async addRules(
    found: FolderNotes,
    boundary: readonly string[],
    base: string,
    kind: RuleFolder,
  ): Promise<void> {
    const folder = path.join(base, kind.folder);
    const list = (): string[] => (statIfPresent(folder) && checkPath(boundary, folder) ? ruleFiles(base, kind) : []);
    const files = (await orReport(this.report, list)) ?? [];
    if (files.length > MAX_RULE_FILES)
      this.report(t("{0} has more than {1} rules. The rest are not read.", folder, MAX_RULE_FILES));
    for (const file of files.slice(0, MAX_RULE_FILES)) {
      const whole = await this.load(boundary, file);
      const rule = whole && (await parseRule(whole, file, kind, this.report));
      if (!rule || !rule.body) continue;
      // Tools write one rule out for each agent. A copy that waits must not stand in for one that always holds.
      const occasion = rule.when === "always" ? "" : rule.when === "files" ? rule.globs.join() : rule.when;
      if (!this.isNew(base, occasion + rule.body)) continue;
      if (rule.when === "described") {
        found.notes.push({ file, text: `Read this file when the task fits: ${rule.description}` });
        continue;
      }
      const text = this.shortened(file, rule.body);
      // A rule that may never be given must not use up a file that other notes import too.
      const reader = rule.when === "always" ? this : new NotesReader(this.report);
      reader.files.add(realSpelling(file));
      const notes =
        kind.folder === ".claude/rules" ? await reader.withImports(boundary, file, text, []) : [{ file, text }];
      if (rule.when === "always") found.notes.push(...notes);
      else found.waiting.push({ file, base, globs: rule.when === "files" ? rule.globs : [], notes });
    }
  }

  private async firstWithText(boundary: readonly string[], folder: string, lists: string[][]): Promise<FolderNotes> {
    const found: FolderNotes = { notes: [], waiting: [], replaced: [] };
    for (const names of lists) {
      const files = (await orReport(this.report, () => names.flatMap((name) => notesNamed(folder, name)))) ?? [];
      if (found.notes.length > 0) found.replaced.push(...files.filter((file) => !this.files.has(realSpelling(file))));
      else for (const file of files) found.notes.push(...(await this.follow(boundary, file, [])));
    }
    return found;
  }

  private async follow(boundary: readonly string[], file: string, importers: readonly string[]): Promise<Notes[]> {
    const whole = await this.load(boundary, file);
    if (!whole || !this.isNew(path.dirname(file).replace(/[\\/]\.github$/, ""), whole)) return [];
    return this.withImports(boundary, file, this.shortened(file, whole), importers);
  }

  private async load(boundary: readonly string[], file: string): Promise<string | undefined> {
    if (this.files.has(realSpelling(file))) return undefined;
    const whole = (await orReport(this.report, () => loadText(boundary, file)))?.trimEnd();
    if (whole) this.files.add(realSpelling(file));
    return whole;
  }

  /** The same words in another folder are that folder's rules, and their `@` lines lead elsewhere. */
  private isNew(folder: string, text: string): boolean {
    const copy = `${folder}\n${text}`;
    return !this.texts.has(copy) && Boolean(this.texts.add(copy));
  }

  private async withImports(
    boundary: readonly string[],
    file: string,
    text: string,
    importers: readonly string[],
  ): Promise<Notes[]> {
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
