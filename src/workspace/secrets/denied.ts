// The paths that the user has denied to Claude Code, as `Read(PATTERN)` and `Edit(PATTERN)`. They hold here too.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { isObject, readUserJson } from "../../support/user-files";
import { sameStamp, stampOf, statOf, type Stamp } from "../stamp";

export const PATH_RULE = /^(Read|Edit|Write)\((.+)\)$/;
const MAX_FOLDERS = 20_000;

interface Rule {
  /** The settings that hold it. */
  source: string;
  onlyWrites: boolean;
  /** What the pattern starts from. */
  base: string;
  pattern: Ignore;
}

const known = new Map<string, { stamp: Stamp; rules: Rule[] }>();

function parse(source: string, root: string): Rule[] {
  const { permissions } = readUserJson(source).value;
  const denied: unknown[] = isObject(permissions) && Array.isArray(permissions.deny) ? permissions.deny : [];
  return denied.flatMap((entry) => {
    const [, tool, given] = PATH_RULE.exec(String(entry).trim()) ?? [];
    if (given === undefined) return [];
    const start = /^(\/\/|~\/|\.?\/)?/.exec(given)?.[0] ?? "";
    const base = start === "//" ? path.parse(root).root : start === "~/" ? os.homedir() : root;
    const pattern = ignore({ allowRelativePaths: true }).add(`${start && "/"}${given.slice(start.length)}`);
    return { source, onlyWrites: tool !== "Read", base, pattern };
  });
}

function rulesFor(root: string): Rule[] {
  const own = ["settings.json", "settings.local.json"].map((name) => path.join(root, ".claude", name));
  return [...own, path.join(os.homedir(), ".claude", "settings.json")].flatMap((source) => {
    const [stats, key] = [statOf(source), `${root}\n${source}`];
    if (!stats) return [];
    const kept = known.get(key);
    const rules = kept && sameStamp(kept.stamp, stats) ? kept.rules : parse(source, root);
    known.set(key, { stamp: stampOf(stats), rules });
    return rules;
  });
}

function ruleAgainst(rules: readonly Rule[], file: string): Rule | undefined {
  return rules.find(({ base, pattern }) => {
    const name = path.relative(base, file).replaceAll(path.sep, "/");
    return name !== "" && !name.startsWith("../") && !path.isAbsolute(name) && pattern.ignores(name);
  });
}

/** Gives the settings file that denies a path in the project at `root`, if one does. */
export function denier(root: string, access: "read" | "write"): (file: string) => string | undefined {
  const rules = rulesFor(root).filter(({ onlyWrites }) => access === "write" || !onlyWrites);
  return (file) => ruleAgainst(rules, file)?.source;
}

/** The topmost files and folders under `start` that may not be read. What is installed is not looked through. */
export function deniedPaths(root: string, start: string = root): string[] {
  const rules = rulesFor(root).filter(({ onlyWrites }) => !onlyWrites);
  const folders = rules.length > 0 && statOf(start)?.isDirectory() ? [start] : [];
  const found: string[] = [];
  for (const folder of folders) {
    let entries: fs.Dirent[] = [];
    try {
      entries = fs.readdirSync(folder, { withFileTypes: true });
    } catch {
      // No command can list it either.
    }
    for (const entry of entries.filter(({ name }) => name !== ".git" && name !== "node_modules")) {
      const file = path.join(folder, entry.name);
      if (ruleAgainst(rules, file)) found.push(file);
      else if (entry.isDirectory() && folders.length < MAX_FOLDERS) folders.push(file);
    }
  }
  return found;
}
