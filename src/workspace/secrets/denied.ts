// The paths that the user has denied to Claude Code, as `Read(PATTERN)` and `Edit(PATTERN)`. They hold here too.
// Those in .cursorignore are kept from the model's reads alone, as in Cursor: builds need much of what is listed there.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { decodeUserText, isObject, readUserJson } from "../../support/user-files";
import { IgnoreRules } from "../ignore";
import { sameStamp, stampOf, statOf, type Stamp } from "../stamp";
import { isSecretPath } from "./files";
import { MAX_SECRET_FILE_BYTES, readSmall } from "./values";

export const PATH_RULE = /^(Read|Edit|Write)\((.+)\)$/;
const MAX_FOLDERS = 20_000;
const MAX_READ = 5000;
/** Each is a mount. */
const MAX_UNREADABLE = 200;
const SHORTEST_LINE = 8;
/** These are denied to save tokens, and repeat lines of the sources. */
const GENERATED = /^(build|dist|out|target|coverage|vendor|\.?venv|\.next)$|[.-]lock(\.\w+)?$/;

interface Rule {
  /** The settings that hold it. */
  source: string;
  onlyWrites: boolean;
  /** What the pattern starts from. */
  base: string;
  pattern: Ignore;
}

interface Settings {
  rules: Rule[];
  /** Why some may be missing. */
  problem: string | undefined;
}

const known = new Map<string, Settings & { stamp: Stamp }>();

function mayDenyPaths(source: string): boolean {
  try {
    return /deny[^]*(Read|Edit|Write)\(/.test(decodeUserText(fs.readFileSync(source)));
  } catch {
    return true;
  }
}

function parse(source: string, root: string): Settings {
  const { value, problem } = readUserJson(source);
  const denied: unknown[] = isObject(value.permissions) ? [value.permissions.deny].flat() : [];
  const rules = denied.flatMap((entry) => {
    const [, tool, given] = PATH_RULE.exec(String(entry).trim()) ?? [];
    if (given === undefined) return [];
    const start = /^(\/\/|~\/|\.?\/)?/.exec(given)?.[0] ?? "";
    const base = start === "//" ? path.parse(root).root : start === "~/" ? os.homedir() : root;
    const pattern = ignore({ allowRelativePaths: true }).add(`${start && "/"}${given.slice(start.length)}`);
    return { source, onlyWrites: tool !== "Read", base, pattern };
  });
  return { rules, problem: problem && mayDenyPaths(source) ? problem : undefined };
}

function settingsFor(root: string): Settings[] {
  const own = ["settings.json", "settings.local.json"].map((name) => path.join(root, ".claude", name));
  return [...own, path.join(os.homedir(), ".claude", "settings.json")].flatMap((source) => {
    const [stats, key] = [statOf(source), `${root}\n${source}`];
    if (!stats) return [];
    const kept = known.get(key);
    const settings = kept && sameStamp(kept.stamp, stats) ? kept : parse(source, root);
    known.set(key, { ...settings, stamp: stampOf(stats) });
    return settings;
  });
}

const rulesFor = (root: string): Rule[] => settingsFor(root).flatMap(({ rules }) => rules);

/** What keeps a settings file's rules from being read, with its name and line. */
export function lostDenials(root: string): string[] {
  return settingsFor(root).flatMap(({ problem }) => problem ?? []);
}

function ruleAgainst(rules: readonly Rule[], file: string): Rule | undefined {
  return rules.find(({ base, pattern }) => {
    const name = path.relative(base, file).replaceAll(path.sep, "/");
    return name !== "" && !name.startsWith("../") && !path.isAbsolute(name) && pattern.ignores(name);
  });
}

const namesTo = (root: string, file: string): string[] => path.relative(root, file).split(path.sep);

const hiddenFromCursor = new Map<string, { stamp: Stamp; rule: Rule }>();

function cursorRules(root: string): Rule[] {
  const source = path.join(root, ".cursorignore");
  const stats = statOf(source);
  if (!stats?.isFile()) return [];
  const kept = hiddenFromCursor.get(source);
  if (kept && sameStamp(kept.stamp, stats)) return [kept.rule];
  const pattern = ignore({ allowRelativePaths: true }).add(decodeUserText(fs.readFileSync(source)));
  const rule = { source, onlyWrites: false, base: root, pattern };
  hiddenFromCursor.set(source, { stamp: stampOf(stats), rule });
  return [rule];
}

/** Gives the settings file that denies a path in the project at `root`, if one does. */
export function denier(root: string, access: "read" | "write"): (file: string) => string | undefined {
  const rules = rulesFor(root).filter(({ onlyWrites }) => access === "write" || !onlyWrites);
  const listed = access === "read" ? cursorRules(root) : [];
  const isMadeByTools = (file: string): boolean =>
    !isSecretPath(file) && namesTo(root, file).some((name) => name === "node_modules" || GENERATED.test(name));
  return (file) =>
    ruleAgainst(rules, file)?.source ??
    (listed.length > 0 && !isMadeByTools(file) ? ruleAgainst(listed, file)?.source : undefined);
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

/** What no wall lets a command open. git must be able to read the rest, and a build its secret files, so those are masked. */
export function unreadablePaths(root: string, denied: readonly string[], env: NodeJS.ProcessEnv): string[] {
  if (denied.length === 0) return [];
  const [rules, ignoreRules] = [rulesFor(root).filter(({ onlyWrites }) => !onlyWrites), IgnoreRules.at(root, { env })];
  const isOutsideGit = (file: string): boolean =>
    !ignoreRules.isInRepository ||
    ignoreRules.ignores(namesTo(root, file).join("/"), statOf(file)?.isDirectory() ?? false);
  const whole = [...new Set(denied.map((file) => path.dirname(file)))].filter(
    (folder) => folder !== root && ruleAgainst(rules, path.join(folder, "any name")) && isOutsideGit(folder),
  );
  const single = denied.filter((file) => !whole.includes(path.dirname(file)) && isOutsideGit(file));
  const isNeeded = (file: string): boolean =>
    isSecretPath(file) || namesTo(root, file).some((name) => GENERATED.test(name));
  return [...whole, ...single].filter((file) => !isNeeded(file)).slice(0, MAX_UNREADABLE);
}

/** The lines of the `denied` files, each with its line break. */
export async function deniedLines(denied: readonly string[]): Promise<string[]> {
  const paths = [...denied];
  const texts: string[] = [];
  for (let at = 0, read = 0; at < Math.min(paths.length, MAX_READ) && read < MAX_SECRET_FILE_BYTES; at++) {
    const file = paths[at] ?? "";
    if (GENERATED.test(path.basename(file)) || isSecretPath(file)) continue;
    const names = await fs.promises.readdir(file).catch(() => undefined);
    if (names) paths.push(...names.slice(0, MAX_READ).map((name) => path.join(file, name)));
    else texts.push(await readSmall(file));
    read += names ? 0 : (texts.at(-1)?.length ?? 0);
  }
  const lines = texts.flatMap((text) => (text.includes("\0") ? [] : text.split("\n")));
  return lines.flatMap((line) => (line.trim().length >= SHORTEST_LINE ? `${line.trimStart()}\n` : []));
}
