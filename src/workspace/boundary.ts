import os from "node:os";
import path from "node:path";
import { t } from "../support/l10n";
import { realPath } from "./real-path";
import { denier } from "./secrets/denied";
import { isSecretPath } from "./secrets/files";

const MAX_PATH_LENGTH = 4096;
/** What agents, git and editors obey or run by its name alone. */
const PROTECTED = new RegExp(
  `(^|/)(${[
    String.raw`\.(git|husky|git[-_]?hooks|lefthook|vscode|devcontainer|reasonix|agents|claude|codex|cursor|gemini|windsurf)`,
    String.raw`\.github/(skills|instructions|hooks|copilot-instructions\.md)`,
    String.raw`(reasonix|agents(\.override)?|claude(\.local)?|gemini)\.md|\.(cursor|windsurf|cline)rules`,
    String.raw`\.(mcp|devcontainer)\.json|\.cursorignore|\.pre-commit-config\.ya?ml|\.?lefthook(-local)?\.(ya?ml|toml|json)|\.envrc`,
    String.raw`[^/]*\.code-workspace`,
  ].join("|")})(/|$)`,
  "i",
);
// Windows reads these as a device, a hidden stream, or the same name without its last character.
const WINDOWS_TRAP = /[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

export interface ResolvedPath {
  /** Absolute, under `root` as the user opened it. */
  file: string;
  /** With every link followed. */
  real: string;
  /** As shown to the user and the model, with forward slashes. */
  path: string;
  root: string;
  secret: boolean;
  /** The settings file that forbids reading it, which makes it a secret too. */
  deniedBy?: string;
  /** It steers the agent, git or the editor, so a change to it is never applied unseen. */
  protected: boolean;
}

/** How paths are spelled and followed, so that Windows' rules can be tested anywhere. */
export interface PathRules {
  paths: path.PlatformPath;
  realPath(file: string): string;
}

export const LOCAL_RULES: PathRules = { paths: path, realPath };

/** The way from `folder` down to `file` with forward slashes; undefined when `file` is not in it. */
export function pathWithin(folder: string, file: string, paths: path.PlatformPath = path): string | undefined {
  // Most are plainly below it, and `relative` takes both apart.
  const rest = paths.sep === "/" && file[0] === "/" && file.startsWith(folder) ? file.slice(folder.length) : "";
  if (folder && rest[0] === "/" && !/\/\.{0,2}(\/|$)/.test(rest)) return rest.slice(1);
  const segments = paths.relative(folder, file).split(paths.sep);
  const relative = segments.join("/");
  return segments[0] === ".." || paths.isAbsolute(relative) ? undefined : relative;
}

/** A distinct name for each root. With several roots, a shown path starts with one. */
function rootNames(roots: readonly string[], paths: path.PlatformPath = path): string[] {
  const names: string[] = [];
  for (const root of roots) {
    const base = paths.basename(root) || "root";
    let name = base;
    for (let count = 2; names.includes(name); count++) name = `${base}-${count}`;
    names.push(name);
  }
  return names;
}

export function shownPath(roots: readonly string[], file: string, paths: path.PlatformPath = path): string {
  for (const [index, root] of roots.entries()) {
    const relative = pathWithin(root, file, paths);
    if (relative === undefined) continue;
    if (roots.length === 1) return relative || ".";
    return [rootNames(roots, paths)[index], relative].filter(Boolean).join("/");
  }
  return file;
}

function absolutePath(roots: readonly string[], input: string, paths: path.PlatformPath): string {
  const [first = "", ...rest] = input.split(paths.sep === "/" ? "/" : /[\\/]/);
  if (first === "~") return paths.resolve(os.homedir(), rest.join("/"));
  // Git Bash prints C:\dir as /c/dir.
  const onDrive = paths.sep === "\\" ? input.replace(/^\/([a-z])\//i, "$1:/") : input;
  if (onDrive !== input && roots.some((root) => pathWithin(root, onDrive, paths) !== undefined)) return onDrive;
  const named = roots.length > 1 ? roots[rootNames(roots, paths).indexOf(first)] : undefined;
  return named === undefined ? paths.resolve(roots[0] ?? "", input) : paths.join(named, rest.join("/") || ".");
}

/** Resolves `input` against the roots, and throws when it leads out of them, by `..` or by a link. */
export function checkPath(roots: readonly string[], input: string, rules: PathRules = LOCAL_RULES): ResolvedPath {
  const { paths } = rules;
  if (input.length > MAX_PATH_LENGTH) throw new Error(t("A path can have at most {0} characters.", MAX_PATH_LENGTH));
  if (input.includes("\0")) throw new Error(t("{0} is not a valid file name.", JSON.stringify(input)));
  const given = paths.resolve(absolutePath(roots, input, paths));
  // Merely looking at a network share would send it the user's Windows credentials.
  const foreignShare = given.startsWith("\\\\") && !roots.some((root) => pathWithin(root, given, paths) !== undefined);
  const real = foreignShare ? given : rules.realPath(given);
  for (const root of roots) {
    const realRelative = pathWithin(rules.realPath(root), real, paths);
    if (realRelative === undefined) continue;
    const relative = pathWithin(root, given, paths) ?? realRelative;
    if (paths.sep === "\\" && relative.split("/").some((name) => WINDOWS_TRAP.test(name))) {
      throw new Error(t("{0} is not a valid file name.", input));
    }
    const file = relative ? paths.join(root, relative) : root;
    const denies = denier(root, "read");
    const deniedBy = denies(file) ?? denies(paths.join(root, realRelative));
    return {
      ...(deniedBy && { deniedBy }),
      file,
      real,
      path: shownPath(roots, file, paths),
      root,
      secret: isSecretPath(given) || isSecretPath(real) || deniedBy !== undefined,
      protected: PROTECTED.test(relative) || PROTECTED.test(realRelative),
    };
  }
  throw new Error(t("{0} is outside the workspace: its real path is {1}.", input, real));
}
