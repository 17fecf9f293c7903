import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { pace } from "../../../support/pace";
import { checkPath, LOCAL_RULES, pathWithin } from "../../../workspace/boundary";
import type { Dialect } from "../../../workspace/processes/shells";
import { existingRealPath } from "../../../workspace/real-path";
import { deniedPaths } from "../../../workspace/secrets/denied";
import { isSecretPath } from "../../../workspace/secrets/files";
import type { StoredFile } from "../../../workspace/secrets/in-git";
import { statOf } from "../../../workspace/stamp";
import type { Word } from "./script";

/** Past this many file names for one command line, it asks. */
export const MAX_CHECKED_PATHS = 5000;

/** Past this many folders, a search that follows links asks. */
export const MAX_FOLDERS_SEARCHED_FOR_LINKS = 20_000;

export interface NamedProblem {
  kind: "outside" | "secret";
  path: string;
  /** The secret was named as git has it, as in `HEAD:.env`. */
  stored?: StoredFile;
}

export type PathProblem = NamedProblem | { kind: "unproved" };

/** A word that may be a path, with the name of the git object that it was a part of. */
export interface PathWord extends Word {
  object?: string;
}

/** `HEAD:.env` names a file too. */
export function withGitPath(word: Word): PathWord[] {
  const colon = word.text.lastIndexOf(":");
  if (colon < 0 || path.isAbsolute(word.text)) return [word];
  return [word, { ...word, text: word.text.slice(colon + 1), object: word.text }];
}

/** Of a program that we do not know, any word may be a path, and so may a value in it, however it is attached. */
export function possiblePaths(word: Word, folder: string): PathWord[] {
  const text = word.text.replace(/^-*[\w.-]+=/, "").replace(/^(@|file:(\/\/)?)(?=[./~])/, "");
  if (text.includes("://") || (/\s/.test(text) && !/^(-[a-z]+)?(\/|\.\.|~\/)/i.test(text))) return [];
  const startExists = (value: string): boolean =>
    existsSync(path.resolve(folder, /^[\\/]?[^\\/]*/.exec(value)?.[0] ?? ""));
  const letters = /^-([a-z]+)/i.exec(text)?.[1]?.slice(0, 8) ?? "";
  const [attached = "", ...afterCluster] = [...letters].map((_, index) => text.slice(index + 2));
  const value = text.startsWith("-") ? attached : text;
  // `-sC../x` may be two options, but `-Isrc/lib` does not name /lib.
  const guesses = [...(startExists(attached) ? [] : afterCluster), ...text.split(/[,:=]/).slice(1, 32)].filter(
    (guess) => guess !== "" && guess !== "/" && (/^[~$]/.test(guess) || startExists(guess)),
  );
  const named = value ? withGitPath({ ...word, text: value }) : [];
  const others = guesses.filter((guess) => !named.some((known) => known.text === guess));
  return [...named, ...others.map((guess) => ({ ...word, text: guess }))];
}

/** Matches more than any shell would: `?` counts as `*`, and case is ignored. */
function mayMatch(pattern: string, name: string): boolean {
  const [first = "", ...pieces] = pattern.toLowerCase().split(/[*?]/);
  const last = pieces.pop() ?? "";
  const lower = name.toLowerCase();
  if (!lower.startsWith(first)) return false;
  let position = first.length;
  for (const piece of pieces) {
    position = lower.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return lower.slice(position).endsWith(last);
}

/** Not `path.resolve`, which would drop `link/..` where the system follows the link. */
function joined(folder: string, file: string): string {
  return path.isAbsolute(file) ? file : `${folder}${path.sep}${file}`;
}

/** Checks the paths of one command line against the workspace's boundary. */
export class PathCheck {
  private budget = MAX_CHECKED_PATHS;

  constructor(
    private readonly roots: readonly string[],
    private readonly dialect: Dialect,
  ) {}

  /** The real path, if it is inside the workspace. */
  async inside(folder: string, file: string): Promise<{ real: string; secret: boolean } | undefined> {
    try {
      const given = joined(folder, file);
      const named = checkPath(this.roots, given);
      if (!file.includes("..")) return named;
      const followed = checkPath(this.roots, await existingRealPath(given).catch(() => given));
      return { real: followed.real, secret: named.secret || followed.secret };
    } catch {
      // A word that cannot be a file's name, such as `HEAD:a` on Windows, leads nowhere.
      const isName = !/[\\/]/.test(file) && file !== ".." && !(await fs.lstat(joined(folder, file)).catch(() => false));
      return isName && !/^[a-z]:/i.test(file) ? { real: joined(folder, file), secret: isSecretPath(file) } : undefined;
    }
  }

  /** Whether the way from a root to this path, which is inside it, leads through a link. */
  isLinked(folder: string, file: string): boolean {
    const place = checkPath(this.roots, joined(folder, file));
    return pathWithin(place.root, place.file) !== pathWithin(LOCAL_RULES.realPath(place.root), place.real);
  }

  /** The first link under `start` that leads out of the workspace, or to a secret file. */
  async problemBehindLinks(start: string): Promise<PathProblem | undefined> {
    const folders = new Set([start]);
    for (const folder of folders) {
      if (folders.size > MAX_FOLDERS_SEARCHED_FOR_LINKS) return { kind: "unproved" };
      for (const entry of await fs.readdir(folder, { withFileTypes: true }).catch(() => [])) {
        if (entry.name.includes("\uFFFD")) return { kind: "unproved" };
        const file = path.join(folder, entry.name);
        if (entry.isDirectory()) folders.add(file);
        if (!entry.isSymbolicLink()) continue;
        const place = await this.inside(folder, file);
        if (!place) return { kind: "outside", path: file };
        // A search leaves out the files that have a secret's name.
        if (place.secret && !isSecretPath(file)) return { kind: "secret", path: file };
        folders.add(place.real);
      }
    }
    return undefined;
  }

  /** The first path under a folder that a deny rule keeps from the model. */
  async problemBelow(folder: string, file: string): Promise<PathProblem | undefined> {
    const [denied] = (
      await Promise.all(this.roots.map((root) => deniedPaths(root, path.resolve(folder, file))))
    ).flat();
    return denied === undefined ? undefined : { kind: "secret", path: denied };
  }

  async isFolder(folder: string, file: string): Promise<boolean> {
    return statOf(joined(folder, file))?.isDirectory() ?? false;
  }

  async problem(folder: string, word: PathWord, use: "names" | "contents"): Promise<PathProblem | undefined> {
    const own = await this.problemOf(folder, word.text, use);
    if (own?.kind === "secret" && word.object) return { ...own, stored: { folder, object: word.object } };
    if (own || !word.glob) return own;
    const matches = await this.expand(folder, word.text);
    if (!matches) return { kind: "unproved" };
    for (const match of matches) {
      await pace();
      const problem = await this.problemOf(folder, match, use);
      if (problem) return problem;
    }
    return undefined;
  }

  /** Every name that a pattern may stand for; undefined where we cannot tell. */
  async expand(folder: string, pattern: string): Promise<string[] | undefined> {
    if (pattern.includes("[") || (this.dialect === "zsh" && pattern.includes("**"))) return undefined;
    let found = [""];
    for (const [index, segment] of pattern.split(process.platform === "win32" ? /[\\/]/ : "/").entries()) {
      const parents = found.map((parent) => (index === 0 ? "" : `${parent}/`));
      found = [];
      for (const parent of parents) {
        if (--this.budget < 0) return undefined;
        const names = /[*?]/.test(segment) ? await this.matching(folder, parent, segment) : [segment];
        if (!names || names.length > this.budget) return undefined;
        found.push(...names.map((name) => parent + name));
      }
    }
    return found;
  }

  private async matching(folder: string, parent: string, segment: string): Promise<string[] | undefined> {
    if (!(await this.inside(folder, parent || "."))) return undefined;
    const names = await fs.readdir(joined(folder, parent), "utf8").catch(() => []);
    // Before bash 5.2, `.*` matches the parent folder too.
    const candidates = segment.startsWith(".") && this.dialect === "bash" ? [...names, ".."] : names;
    const seesHidden = segment.startsWith(".") || this.dialect === "powershell";
    const matches = candidates.filter((name) => (seesHidden || !name.startsWith(".")) && mayMatch(segment, name));
    // A name that is not UTF-8 cannot be looked up again.
    return matches.some((name) => name.includes("\uFFFD")) ? undefined : matches;
  }

  private async problemOf(folder: string, file: string, use: "names" | "contents"): Promise<PathProblem | undefined> {
    return --this.budget < 0 ? { kind: "unproved" } : this.problemOfName(folder, file, use);
  }

  /** Of one name as it stands, however many have been checked. */
  async problemOfName(folder: string, file: string, use: "names" | "contents"): Promise<NamedProblem | undefined> {
    if (file === "/dev/null") return undefined;
    const place = await this.inside(folder, file);
    if (use === "contents" && (place?.secret ?? isSecretPath(file)))
      return { kind: "secret", path: joined(folder, file) };
    return place ? undefined : { kind: "outside", path: file };
  }
}
