// What lies outside the project is the user's own, and is not copied. Some of it leads back into the original.
import fs from "node:fs";
import path from "node:path";
import { foldersAbove, isWithin, look, mirrored, namesIn, realPathIfPresent, slashed, textOf } from "../../files";
import type { Relocation } from "./relocation";

/** No script there names a project, and they are too many to read. */
const SYSTEM_FOLDER = /^\/((usr\/)?s?bin\/?$|nix\/|snap\/|mnt\/[a-z]\/)/;
/** Such a script would not work from another folder. */
const FINDS_ITSELF = /\$\{?0|BASH_SOURCE|__file__|__dirname|import\.meta/;
const MOST_SCRIPT_BYTES = 2 ** 15;
const MOST_PACKAGE_FOLDERS = 100;
const MOST_SCRIPTS = 50;
const MANIFESTS = ["Makefile", "justfile", "package.json", "tox.ini"];
const RUNS_A_MANIFEST = /\b(make|just|npm|pnpm|yarn|bun|tox)\b/;
const FROM_HOME = /(?:~|\$+[({]?HOME[)}]?)\//g;
/** One that leaves the folder, or a shell's script. */
const NAMED_PATH = new RegExp(
  `(?:(${FROM_HOME.source})|(?<![\\w/.:-])(?=\\.\\./|/|[A-Z]:/|[\\w./-]+\\.sh\\b))((?:[A-Z]:)?[\\w./-]+)`,
  "g",
);

/**
 * A program on PATH can be a link into the project, as after `npm link`, or a script that names it. Each gets a
 * stand-in in `bin`, which leads to the copy.
 */
export function standInForPrograms(folders: readonly string[], bin: string, relocation: Relocation): void {
  const seen = new Set<string>();
  const standIn = (name: string): string => (fs.mkdirSync(bin, { recursive: true }), `${bin}/${name}`);
  for (const [folder, name] of folders.flatMap((it) => namesIn(it).map((each) => [it, each] as const))) {
    if (seen.has(name) || !seen.add(name) || relocation.covers(folder)) continue;
    const file = `${folder}/${name}`;
    const stats = look(file);
    const end = stats?.isSymbolicLink() && realPathIfPresent(file);
    if (end && relocation.covers(end)) fs.symlinkSync(mirrored(relocation.files, end), standIn(name));
    if (!stats?.isFile() || stats.size > MOST_SCRIPT_BYTES || SYSTEM_FOLDER.test(folder)) continue;
    const script = textOf(file);
    if (!script.startsWith("#!") || FINDS_ITSELF.test(script)) continue;
    const mended = relocation.relocate(Buffer.from(script)).toString();
    if (mended !== script) fs.writeFileSync(standIn(name), mended, { mode: stats.mode });
  }
}

/** A package that Node would find from `cwd` in a node_modules outside the copy, and that is a link to the original. */
export function packageOfOriginal(cwd: string, relocation: Relocation, nodePath = ""): string | undefined {
  const start = slashed(relocation.inward(cwd));
  const folders = new Set<string>();
  const add = (folder: string): void => {
    const real = folders.size < MOST_PACKAGE_FOLDERS && look(folder) && realPathIfPresent(folder);
    if (real) folders.add(slashed(real));
  };
  for (const folder of [start, ...foldersAbove(start)]) add(`${folder}/node_modules`);
  for (const folder of nodePath.split(path.delimiter).filter(path.isAbsolute)) add(relocation.inward(folder));
  for (const folder of folders) {
    for (const entry of entriesIn(folder)) {
      const file = `${folder}/${entry.name}`;
      if (entry.name.startsWith("@")) add(file);
      const end = entry.isSymbolicLink() && realPathIfPresent(file);
      if (!end || isWithin(relocation.files, slashed(end))) continue;
      if (relocation.covers(end)) return relocation.outward(file);
      add(`${end}/node_modules`);
    }
  }
  return undefined;
}

/** A script outside the project that names it, and to which a command leads by way of the project's own. */
export function scriptOfOriginal(command: string, cwd: string, relocation: Relocation, home = ""): string | undefined {
  const files = new Set(RUNS_A_MANIFEST.test(command) ? MANIFESTS.map((name) => path.resolve(cwd, name)) : []);
  const follow = (text: string): void => {
    for (const [, fromHome, name = ""] of text.matchAll(NAMED_PATH))
      if (files.size < MOST_SCRIPTS) files.add(path.resolve(cwd, fromHome ? `${home}/${name}` : name));
  };
  follow(command);
  for (const file of files) {
    const isOwn = relocation.covers(slashed(file));
    const at = isOwn ? mirrored(relocation.files, file) : realPathIfPresent(file);
    const text = at && (look(at)?.size ?? 0) <= MOST_SCRIPT_BYTES ? textOf(at) : "";
    const bytes = Buffer.from(text.replace(FROM_HOME, () => `${home}/`));
    if (!isOwn && relocation.relocate(bytes) !== bytes) return file;
    follow(relocation.outward(text));
  }
  return undefined;
}

function entriesIn(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
