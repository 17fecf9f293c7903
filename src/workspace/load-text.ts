import fs from "node:fs";
import path from "node:path";
import { explain, isMissing } from "../support/errors";
import { t } from "../support/l10n";
import { decodeUserText } from "../support/user-files";
import { checkPath } from "./boundary";

export const MAX_LOADED_BYTES = 1024 * 1024;

/** Takes a fault in one of the user's files, after which the rest still loads. */
export type Report = (problem: string) => void;

/** Files in the user's own `~/.reasonix` may link into the rest of their home, as dotfile managers make them. */
export function homeRoots(home: string): string[] {
  return [home, path.dirname(home)];
}

export function statIfPresent(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** In an order that no locale or file system changes, since it ends up in the prefix. */
export function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

/** Throws where the file's real path leaves `roots`, or it is a secret or too large. */
export function loadBytes(roots: readonly string[], file: string): Buffer | undefined {
  const stats = statIfPresent(file);
  if (!stats) return undefined;
  const { real, secret } = checkPath(roots, file);
  if (secret) throw new Error(t("{0} was not read: its real path, {1}, may hold secrets.", file, real));
  if (!stats.isFile()) throw new Error(t("{0} was not read: it is not a text file.", file));
  if (stats.size > MAX_LOADED_BYTES) {
    throw new Error(t("{0} is larger than {1} MB, so it was not read.", file, MAX_LOADED_BYTES / 2 ** 20));
  }
  // Not by its real path: a link may lead to a network share, which VS Code refuses to read.
  return fs.readFileSync(file);
}

export function loadText(roots: readonly string[], file: string): string | undefined {
  const bytes = loadBytes(roots, file);
  const text = bytes && decodeUserText(bytes);
  if (text?.includes("\0")) throw new Error(t("{0} was not read: it is not a text file.", file));
  return text;
}

export async function orReport<T>(report: Report, load: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await load();
  } catch (error) {
    report(explain(error));
    return undefined;
  }
}
