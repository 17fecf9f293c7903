// The places where git keeps secrets: its settings, and the versions of secret files that are no longer on disk.
import fs from "node:fs/promises";
import path from "node:path";
import { decodeUserText } from "../../support/user-files";
import { runGit } from "../git/git";
import { settingsAt } from "../git/settings";
import { statOf } from "../stamp";
import { isSecretPath } from "./files";

const MAX_REVISIONS = 16;
const MAX_MODULE_FOLDERS = 500;
const INERT = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"];

/** A file as git has it. */
export interface StoredFile {
  folder: string;
  /** Such as `HEAD~1:.env`. */
  object: string;
}

/** Empty where git is missing or refuses, in which case a command cannot print it either. */
async function ask(folder: string, env: NodeJS.ProcessEnv, args: readonly string[], cutAt?: number): Promise<Buffer> {
  const result = await runGit(folder, env, [...INERT, ...args], { cutAt }).catch(() => undefined);
  return result?.code === 0 ? result.stdout : Buffer.alloc(0);
}

export async function readStored(
  { folder, object }: StoredFile,
  env: NodeJS.ProcessEnv,
  limit: number,
): Promise<string> {
  return object.startsWith("-") ? "" : decodeUserText(await ask(folder, env, ["cat-file", "blob", object], limit));
}

/** The secret files in the index, and in each of `words` that is a revision. */
export async function storedSecretFiles(
  folder: string,
  words: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<string[]> {
  const revisions = words.filter((word) => !word.startsWith("-")).slice(0, MAX_REVISIONS);
  const questions = [["ls-files", "-z"], ...revisions.map((word) => ["ls-tree", "-r", "-z", "--name-only", word])];
  const listings = await Promise.all(questions.map((args) => ask(folder, env, args)));
  return listings.flatMap((listing) => listing.toString().split("\0").filter(isSecretPath));
}

/** The settings files of a repository and of its submodules, by its `.git`. */
async function settingsFiles(dotGit: string): Promise<string[]> {
  const pointer = async (file: string, from: string): Promise<string | undefined> => {
    const text = statOf(file)?.isFile() ? await fs.readFile(file, "utf8").catch(() => "") : "";
    return text ? path.resolve(from, text.replace(/^gitdir:/, "").trim()) : undefined;
  };
  const own = (await pointer(dotGit, path.dirname(dotGit))) ?? dotGit;
  const common = (await pointer(path.join(own, "commondir"), own)) ?? own;
  const files = [
    path.join(common, "config"),
    path.join(own, "config.worktree"),
    path.join(path.dirname(dotGit), ".gitmodules"),
  ];
  const folders = [path.join(own, "modules")];
  for (let index = 0; index < Math.min(folders.length, MAX_MODULE_FOLDERS); index++) {
    const folder = folders[index] ?? "";
    const names = statOf(folder)?.isDirectory() ? await fs.readdir(folder).catch((): string[] => []) : [];
    if (names.includes("HEAD")) files.push(path.join(folder, "config"));
    folders.push(...(names.includes("HEAD") ? ["modules"] : names).map((name) => path.join(folder, name)));
  }
  return files;
}

/**
 * `listings` are git's own answers for the roots, with included files, a worktree's and the user's global settings.
 * `files` are those of the repositories above the roots and `near`, which can be read also where git is not there to ask.
 */
export async function gitSettings(
  roots: readonly string[],
  env: NodeJS.ProcessEnv,
  near: readonly string[],
): Promise<{ listings: string[]; files: string[] }> {
  const folders = new Set<string>();
  for (let folder of roots) for (; !folders.has(folder); folder = path.dirname(folder)) folders.add(folder);
  const above = [...folders].map((folder) => path.join(folder, ".git"));
  const files = await Promise.all([...new Set([...above, ...near])].map(settingsFiles));
  const settings = await Promise.all(roots.map((root) => settingsAt(root, env)));
  const listings = settings.flat().map(({ name, value }) => `${name}\n${value}`);
  return { listings, files: files.flat() };
}
