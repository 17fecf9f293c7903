// The paths that the user keeps from the model: `Read(PATTERN)` and `Edit(PATTERN)` in Claude Code's settings, and the
// lines of .cursorignore.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { pace } from "../../support/pace";
import { decodeUserText, isObject, readUserJson } from "../../support/user-files";
import { isDependencyName } from "../ignore";
import { mayBeWrittenSince, sameStamp, stampOf, statOf, type Stamp } from "../stamp";
import { isSecretPath, TEMPLATE } from "./files";
import { MAX_SECRET_FILE_BYTES, readSmall } from "./values";

export const PATH_RULE = /^(Read|Edit|Write)\((.+)\)$/;
const CURSORS = ".cursorignore";
const MAX_FOLDERS = 200_000;
const MAX_READ = 5000;
/** A denied folder with more entries is taken as one path. */
const MOST_LISTED = 200;
const SHORTEST_LINE = 8;
export const ANY_NAME = "any name";
/** These are denied to save tokens, and builds need them. */
export const GENERATED =
  /^(build|dist|out|target|obj|coverage|vendor|venv|\.(next|nuxt|svelte-kit|turbo|gradle|yarn|(.*[_-])?cache))$|[.-]lock(\.\w+)?$/;
/** So are these, where a rule takes all of their kind. */
const ASSET = /\.(png|jpe?g|gif|webp|avif|ico|svg|woff2?|ttf|otf|eot|mp[34]|webm|wasm|jar|dll|so|map|snap|min\.\w+)$/;

type Access = "read" | "write";

interface Rule {
  /** The settings that hold it. */
  source: string;
  kinds: Access[];
  /** What the pattern starts from. */
  base: string;
  pattern: Ignore;
}

interface Settings {
  stamp: Stamp;
  rules: Rule[];
  /** Why some may be missing. */
  problem: string | undefined;
}

const known = new Map<string, Settings>();

function mayDenyPaths(source: string): boolean {
  try {
    return /deny[^]*(Read|Edit|Write)\(/.test(decodeUserText(fs.readFileSync(source)));
  } catch {
    return true;
  }
}

const patternOf = (text: string): Ignore => ignore({ allowRelativePaths: true }).add(text);

function parse(source: string, root: string): Omit<Settings, "stamp"> {
  if (source.endsWith(CURSORS)) {
    const pattern = patternOf(decodeUserText(fs.readFileSync(source)));
    return { rules: [{ source, kinds: ["read"], base: root, pattern }], problem: undefined };
  }
  const { value, problem } = readUserJson(source);
  const denied: unknown[] = isObject(value.permissions) ? [value.permissions.deny].flat() : [];
  const rules = denied.flatMap((entry): Rule | [] => {
    const [, tool, given] = PATH_RULE.exec(String(entry).trim()) ?? [];
    if (given === undefined) return [];
    const start = /^(\/\/|~\/|\.?\/)?/.exec(given)?.[0] ?? "";
    const base = start === "//" ? path.parse(root).root : start === "~/" ? os.homedir() : root;
    const pattern = patternOf(`${start && "/"}${given.slice(start.length)}`);
    return { source, kinds: tool === "Read" ? ["read", "write"] : ["write"], base, pattern };
  });
  return { rules, problem: problem && mayDenyPaths(source) ? problem : undefined };
}

function settingsFor(root: string): Settings[] {
  const own = [".claude/settings.json", ".claude/settings.local.json", CURSORS].map((name) => path.join(root, name));
  return [path.join(os.homedir(), ".claude", "settings.json"), ...own].flatMap((source) => {
    const [stats, key] = [statOf(source), `${root}\n${source}`];
    if (!stats || (source.endsWith(CURSORS) && !stats.isFile())) return [];
    if (!sameStamp(known.get(key)?.stamp, stats)) known.set(key, { ...parse(source, root), stamp: stampOf(stats) });
    return known.get(key) ?? [];
  });
}

/** What keeps a settings file's rules from being read, with its name and line. */
export function lostDenials(root: string): string[] {
  return settingsFor(root).flatMap(({ problem }) => problem ?? []);
}

function rulesFor(root: string, access: Access): Rule[] {
  return settingsFor(root).flatMap(({ rules }) => rules.filter(({ kinds }) => kinds.includes(access)));
}

function matches({ base, pattern }: Rule, file: string): boolean {
  const name = path.relative(base, file).replaceAll(path.sep, "/");
  const isInside = name !== "" && !name.startsWith("../") && !path.isAbsolute(name);
  return isInside && pattern.ignores(name);
}

/** By the part of the path that the rule is about: `private/` does not spare private/build. */
function isMadeByTools(rule: Rule, root: string, file: string): boolean {
  let folder = root;
  for (const name of path.relative(root, file).split(path.sep)) {
    if (folder !== root && matches(rule, path.join(folder, ANY_NAME))) return false;
    if (isDependencyName(name) || GENERATED.test(name)) return !isSecretPath(file);
    folder = path.join(folder, name);
  }
  return false;
}

/** Gives the settings file that denies a path in the project at `root`, if one does. */
export function denier(root: string, access: Access): (file: string) => string | undefined {
  const rules = rulesFor(root, access);
  return (file) =>
    rules.find((rule) => matches(rule, file) && !(rule.source.endsWith(CURSORS) && isMadeByTools(rule, root, file)))
      ?.source;
}

/** Whether a path is kept from commands too. They get what is denied only to save tokens. */
export function commandsDenier(root: string): (file: string) => boolean {
  const rules = rulesFor(root, "read");
  const isNeeded = (rule: Rule, file: string): boolean => {
    const name = path.basename(file);
    const kind = ASSET.exec(name)?.[0] ?? (name.startsWith(".env") && TEMPLATE.test(name) ? name : undefined);
    if (isMadeByTools(rule, root, file)) return true;
    if (!kind || matches(rule, path.join(file, "..", ANY_NAME))) return false;
    return kind === name || matches(rule, path.join(root, ANY_NAME + kind));
  };
  return (file) => rules.some((rule) => matches(rule, file) && !isNeeded(rule, file));
}

/** It changes with the rules. */
export function versionOfRules(root: string): string {
  const reading = settingsFor(root).filter(({ rules }) => rules.some(({ kinds }) => kinds.includes("read")));
  return reading.map(({ stamp }) => `${stamp.ino} ${stamp.size} ${stamp.ctimeMs}`).join();
}

interface Listing {
  stamp: Stamp | undefined;
  denied: string[];
  folders: string[];
}

const listings = new Map<string, { version: string; byFolder: Map<string, Listing> }>();

function listIn(folder: string, isDenied: (file: string) => boolean): Omit<Listing, "stamp"> {
  const [denied, folders]: [string[], string[]] = [[], []];
  let entries: fs.Dirent[] = [];
  try {
    entries = fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    // No command can list it either.
  }
  for (const entry of entries.filter(({ name }) => name !== ".git")) {
    const file = path.join(folder, entry.name);
    if (isDenied(file)) denied.push(file);
    else if (entry.isDirectory() && !isDependencyName(entry.name)) folders.push(file);
  }
  const isWhole =
    denied.length > MOST_LISTED && denied.length === entries.length && isDenied(path.join(folder, ANY_NAME));
  return { denied: isWhole ? [folder] : denied, folders };
}

/** The topmost files and folders under `start` that are kept from commands. What is installed is not looked through. */
export async function deniedPaths(root: string, start: string = root): Promise<string[]> {
  const version = versionOfRules(root);
  if (!version) return [];
  const kept = listings.get(root);
  const byFolder = kept?.version === version ? kept.byFolder : new Map<string, Listing>();
  listings.set(root, { version, byFolder });
  const [isDenied, folders, found] = [commandsDenier(root), [start], [] as string[][]];
  for (const folder of folders) {
    await pace();
    // A folder's times change with its entries, except on some of Windows' drives.
    const stats = process.platform === "win32" ? undefined : statOf(folder);
    let listing = byFolder.get(folder);
    if (!listing?.stamp || !sameStamp(listing.stamp, stats)) {
      const stamp = stats && !mayBeWrittenSince(stats, Date.now()) ? stampOf(stats) : undefined;
      byFolder.set(folder, (listing = { stamp, ...listIn(folder, isDenied) }));
    }
    found.push(listing.denied);
    if (folders.length < MAX_FOLDERS) for (const inner of listing.folders) folders.push(inner);
  }
  return found.flat();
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
