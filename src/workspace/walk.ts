import fs from "node:fs/promises";
import path from "node:path";
import { pathWithin } from "./boundary";
import { IgnoreRules, isDependencyName } from "./ignore";

export interface SearchScope {
  root: string;
  /** A folder in `root`. */
  folder: string;
  /** Also dependencies, and what ignore files name. */
  includeDeps?: boolean;
  signal?: AbortSignal;
}

export interface WalkEntry {
  file: string;
  isFolder: boolean;
}

/** The rules that hold in the scope's folder, with ripgrep's own ignore files. */
export function rulesOf({ root, folder, includeDeps }: SearchScope): IgnoreRules | undefined {
  if (includeDeps) return undefined;
  const options = { env: process.env, alsoRead: [".ignore", ".rgignore"] };
  const names = (pathWithin(root, folder) ?? "").split("/").filter(Boolean);
  const rules = names.reduce((outer, name) => outer.enter(name), IgnoreRules.at(root, options));
  // Whoever names an ignored folder wants to see into it.
  return rules.ignoresEverything ? IgnoreRules.at(folder, options) : rules;
}

export interface SurveyEntry extends WalkEntry {
  /** Why searches pass it over. */
  skipped?: "ignored" | "link";
}

/** A folder's entries in order, and its rules. `outer` holds in its parent, or in the scope's own folder. */
async function readFolder(
  scope: SearchScope,
  folder: string,
  outer: IgnoreRules | undefined,
): Promise<{ entries: SurveyEntry[]; rules: IgnoreRules | undefined }> {
  scope.signal?.throwIfAborted();
  const children = await fs.readdir(folder, { withFileTypes: true }).catch(() => []);
  const holds = (name: string): boolean => children.some((child) => child.name === name);
  const rules = folder === scope.folder ? outer : outer?.enter(path.basename(folder), holds);
  const entries = children
    .filter((child) => child.name !== ".git" && (child.isDirectory() || child.isFile() || child.isSymbolicLink()))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((child): SurveyEntry => {
      const entry = { file: path.join(folder, child.name), isFolder: child.isDirectory() };
      if (child.isSymbolicLink()) return { ...entry, skipped: "link" };
      const ignored = rules && (isDependencyName(child.name) || rules.matches(child.name, entry.isFolder));
      return ignored ? { ...entry, skipped: "ignored" } : entry;
    });
  return { entries, rules };
}

/** What ripgrep would visit, without ripgrep: in order, parents first, and never through a link. */
export async function* walk(scope: SearchScope, maxDepth = Infinity): AsyncGenerator<WalkEntry> {
  async function* visit(folder: string, inherited: IgnoreRules | undefined, depth: number): AsyncGenerator<WalkEntry> {
    const { entries, rules } = await readFolder(scope, folder, inherited);
    for (const entry of entries.filter(({ skipped }) => !skipped)) {
      yield entry;
      if (entry.isFolder && depth < maxDepth) yield* visit(entry.file, rules, depth + 1);
    }
  }
  yield* visit(scope.folder, rulesOf(scope), 1);
}

const MAX_SURVEYED = 3000;

export interface Survey {
  entries: SurveyEntry[];
  /** It reached every folder that a search does. */
  complete: boolean;
}

/** The top of a tree, level by level, with what searches pass over. It is bounded, since it runs beside each search. */
export async function survey(scope: SearchScope, maxDepth = Infinity): Promise<Survey> {
  let entries: SurveyEntry[] = [];
  const waiting = [{ folder: scope.folder, inherited: rulesOf(scope), depth: 1 }];
  for (const { folder, inherited, depth } of waiting) {
    if (entries.length >= MAX_SURVEYED) return { entries, complete: false };
    const read = await readFolder(scope, folder, inherited);
    entries = entries.concat(read.entries);
    for (const { file, isFolder, skipped } of depth < maxDepth ? read.entries : []) {
      if (isFolder && !skipped) waiting.push({ folder: file, inherited: read.rules, depth: depth + 1 });
    }
  }
  return { entries, complete: true };
}
