import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { isLockfile, leftOutLine, shareDiff } from "../../support/diff-shares";
import { safeSlice } from "../../support/text";
import { checkPath, pathWithin } from "../boundary";
import { filterOutput } from "../processes/output";
import { existingRealPath } from "../real-path";
import { denier } from "../secrets/denied";
import { isSecretPath } from "../secrets/files";
import { Secrets } from "../secrets/secrets";
import { isStaged, isUntracked, Repository } from "./repository";

export const MAX_DIFF_CHARACTERS = 64_000;
const MAX_DIFF_BYTES = 4 * 1024 * 1024;
const MAX_NEW_FILES = 200;
/** A file with more changed lines is not fetched, since it could use up the bytes before the other files come. */
const MAX_LINES_OF_FILE = 20_000;

export interface DiffOptions {
  signal?: AbortSignal;
  /** Only what is staged. */
  staged?: boolean;
  limit?: number;
}

async function newFile(root: string, name: string, limit: number): Promise<Buffer> {
  const header = `diff --git a/${name} b/${name}\nnew file\n`;
  try {
    const { file, secret } = checkPath([root], `./${name}`);
    const stats = await fs.lstat(file);
    const bytes = !secret && stats.isFile() ? await buffer(createReadStream(file, { end: limit })) : undefined;
    if (!bytes || bytes.includes(0)) return Buffer.from(header);
    const text = bytes.toString("latin1");
    // Half a line could hold half a secret, which the mask would not know.
    const whole = stats.size > bytes.length ? text.slice(0, text.lastIndexOf("\n") + 1) : text;
    const lines = whole.replace(/\n$/, "").replaceAll("\n", "\n+");
    const size = whole === text ? "" : `new file size ${stats.size} bytes, of which this is the start\n`;
    return Buffer.concat([Buffer.from(header + size), Buffer.from(`+${lines}\n`, "latin1")]);
  } catch {
    return Buffer.from(header);
  }
}

function fitted(diff: string, limit: number): string {
  const shared = shareDiff(diff, limit);
  return shared.length <= limit ? shared : `${safeSlice(shared, 0, limit - 8)}\n[cut]\n`;
}

/** The diff of the files that git knows, with one line for each that would crowd out the rest. */
async function trackedDiff(repository: Repository, staged: boolean, hidden: readonly string[]): Promise<Buffer> {
  const read = (options: readonly string[], excluded: readonly string[]): Promise<Buffer> => {
    const paths = [".", ...excluded.map((name) => `:(exclude,literal)${name}`)];
    return repository.diff([...(staged ? ["--cached"] : []), "--relative", ...options, "--", ...paths], MAX_DIFF_BYTES);
  };
  const counts = (await read(["--numstat", "-z", "--no-renames"], hidden)).toString();
  const files = [...counts.matchAll(/(\d+)\t(\d+)\t([^\0]+)\0/g)];
  const bulky = files
    .map(([, added, removed, name = ""]) => ({ name, added: Number(added), removed: Number(removed) }))
    .filter(({ added, removed }) => files.length > 1 && added + removed > MAX_LINES_OF_FILE);
  const diff = await read([], [...hidden, ...bulky.map(({ name }) => name)]);
  const notes = bulky.map(
    ({ name, ...count }) => `diff --git a/${name} b/${name}\n${leftOutLine(count, isLockfile(name))}`,
  );
  if (diff.length > MAX_DIFF_BYTES)
    notes.unshift(`[The diff is over ${MAX_DIFF_BYTES / 2 ** 20} MB, so its last files are left out]\n`);
  return Buffer.concat([Buffer.from(notes.join("")), diff]);
}

/** What changed under `root` since the last commit, new files included. Secret files are named but not shown. */
export async function workingTreeDiff(
  root: string,
  env: NodeJS.ProcessEnv,
  options: DiffOptions = {},
): Promise<string> {
  const { signal, staged = false, limit = MAX_DIFF_CHARACTERS } = options;
  const repository = await Repository.open(root, env, signal);
  const realRoot = await existingRealPath(root);
  const changes = (await repository.changes()).flatMap((change) => {
    const name = pathWithin(realRoot, change.file);
    return name && (!staged || isStaged(change)) ? [{ ...change, name }] : [];
  });
  if (changes.length === 0) return "";
  const denies = denier(root, "read");
  const secrets = changes.filter(({ file, name }) => isSecretPath(file) || denies(path.join(root, name)));
  const hidden = secrets.filter((change) => !isUntracked(change)).map(({ name }) => name);
  const parts = [await trackedDiff(repository, staged, hidden)];
  const added = changes.filter((change) => isUntracked(change) && !secrets.includes(change));
  for (const { name } of added.slice(0, MAX_NEW_FILES)) parts.push(await newFile(root, name, limit));

  // Before the cut, which could halve a secret.
  const mask = await new Secrets({ roots: [root], env, keys: async () => [], mayRunGit: () => true }).forOutput();
  const notes = [
    secrets.length > 0 ? `[Secret files left out: ${secrets.map(({ name }) => name).join(", ")}]\n` : "",
    added.length > MAX_NEW_FILES ? `[${added.length - MAX_NEW_FILES} more new files left out]\n` : "",
  ];
  return fitted(notes.join("") + filterOutput(Buffer.concat(parts), mask), limit);
}
