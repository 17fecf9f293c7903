import path from "node:path";
import { namesIn, statIfPresent } from "./load-text";

/** Where Claude Code, Cursor and Copilot keep a folder's rules. */
export const RULE_FOLDERS = [
  { folder: ".claude/rules", named: /\.md$/i },
  { folder: ".cursor/rules", named: /\.mdc?$/i },
  { folder: ".github/instructions", named: /\.instructions\.md$/i },
] as const;
export type RuleFolder = (typeof RULE_FOLDERS)[number];

export const MAX_RULE_FILES = 200;
const MAX_DEPTH = 5;

/** In a fixed order. It stops just past the limit, also where links lead in a circle. */
export function ruleFiles(base: string, { folder, named }: RuleFolder): string[] {
  const files: string[] = [];
  let looked = 0;
  const visit = (parent: string, depth: number): void => {
    for (const name of namesIn(parent)) {
      if (name.startsWith(".") || files.length > MAX_RULE_FILES || looked++ > 10 * MAX_RULE_FILES) continue;
      const file = path.join(parent, name);
      if (named.test(name)) files.push(file);
      else if (depth < MAX_DEPTH && statIfPresent(file)?.isDirectory()) visit(file, depth + 1);
    }
  };
  visit(path.join(base, folder), 0);
  return files;
}
