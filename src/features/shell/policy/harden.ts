import path from "node:path";
import { inertOptions } from "../../../workspace/git/settings";
import { quoted, type Dialect } from "../../../workspace/processes/shells";
import { isSecretPath } from "../../../workspace/secrets/files";
import { storedSecretFiles } from "../../../workspace/secrets/in-git";
import type { Step } from "./judge";
import { texts } from "./script";
import { unwrap } from "./wrappers";

const MAX_EXCLUDED_NAMES = 200;

export interface Surroundings {
  dialect: Dialect;
  env: NodeJS.ProcessEnv;
  secretFiles: readonly string[];
}

async function additions(
  { command, reading, git }: Step,
  around: Surroundings,
): Promise<[number, readonly string[]][]> {
  const { words } = unwrap(command.words);
  const added: [number, readonly string[]][] = [];
  if (git) {
    const inert = await Promise.all(git.folders.map((folder) => inertOptions(folder, around.env)));
    added.push([words[0]?.end ?? 0, inert.flat()], [git.safety.after.end, git.safety.options]);
  }
  if (!reading?.exclude) return added;
  // The last of several filters wins, so ours go after the command's own.
  const { before, option, inRevisions } = reading.exclude;
  const operands = texts(reading.contents);
  const files = [...around.secretFiles];
  // A search that names a secret file has been approved.
  for (const folder of inRevisions && git && !operands.some(isSecretPath) ? git.folders : []) {
    files.push(...(await storedSecretFiles(folder, operands, around.env)));
  }
  const last = before ? words[words.indexOf(before) - 1] : words.at(-1);
  const names = new Set(files.map((file) => path.basename(file).replace(/[^\p{L}\p{N}._ -]/gu, "*")));
  return [...added, [last?.end ?? 0, [...names].slice(0, MAX_EXCLUDED_NAMES).map(option)]];
}

/**
 * The command line with the options that keep its allowlisted steps harmless: git runs none of the repository's own
 * programs, and a search of folders leaves secret files out.
 */
export async function harden(source: string, steps: readonly Step[], around: Surroundings): Promise<string> {
  let hardened = "";
  let position = 0;
  for (const step of steps) {
    for (const [offset, words] of await additions(step, around)) {
      hardened += source.slice(position, offset) + quoted(words, around.dialect);
      position = offset;
    }
  }
  return hardened + source.slice(position);
}
