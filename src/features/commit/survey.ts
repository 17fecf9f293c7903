// What a commit could hold at one moment: the rows of its card, and stamps that tell whether it is still the same.
import fs from "node:fs/promises";
import { someOf } from "../../chat/questions";
import { parseJson } from "../../support/json";
import { t } from "../../support/l10n";
import { isPauseDue, pace } from "../../support/pace";
import { revealInvisible } from "../../support/terminal-text";
import { pathWithin } from "../../workspace/boundary";
import { isStaged, isUntracked, type Change, type Repository } from "../../workspace/git/repository";
import { existingRealPath } from "../../workspace/real-path";
import { isSecretPath } from "../../workspace/secrets/files";
import { holdsSecret } from "../../workspace/secrets/forms";

const HUGE_FILE_BYTES = 5 * 1024 * 1024;
const MANY_NEW_FILES = 1000;
const MAX_SCANNED_DIFF_BYTES = 16 * 1024 * 1024;
const CONFLICT = /^(U.|.U|AA|DD)$/;
const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

export type Concern = "secret" | "huge" | "conflict" | "many" | "outside" | "repository" | "untracked";

/** A file that is partly staged has two: what is staged, and the whole. */
export interface CommitCandidate extends Change {
  id: string;
  /** It stands for the index's version, rather than the working tree's. */
  staged: boolean;
  /** git's letter for the change. */
  letter: string;
  concern?: Concern;
  /** A merge cannot be committed without it. */
  required: boolean;
  /** Changes whenever the content does. */
  stamp: string;
}

export interface Survey {
  entries: CommitCandidate[];
  /** What has changed though no commit here can hold it, each with the way out. */
  omissions: string[];
  /** A merge or the like is waiting for its commit. */
  concluding: boolean;
  /** The branch and its last commit. */
  base: string;
}

export function describeConcern(concern: Concern): string {
  switch (concern) {
    case "secret":
      return t("likely holds a secret");
    case "huge":
      return t("larger than {0} MB", HUGE_FILE_BYTES / 2 ** 20);
    case "conflict":
      return t("has an unresolved conflict");
    case "many":
      return t("among more than {0} new files", MANY_NEW_FILES);
    case "outside":
      return t("outside the open folder");
    case "repository":
      return t("a repository of its own");
    case "untracked":
      return t("you took it out of git, and this would put it back");
  }
}

/** git quotes a name that holds a quote, a backslash or a control character. */
function nameInHeader(line: string): string {
  const name = line.slice("+++ ".length).replace(/\t$/, "");
  return String(parseJson(name) ?? name).slice("b/".length);
}

/** The tracked files whose added lines hold something like a key. */
async function filesGainingTokens(repository: Repository, options: readonly string[]): Promise<Set<string>> {
  const diff = await repository.diff([...options, "--unified=0", "--no-relative"], MAX_SCANNED_DIFF_BYTES);
  const files = new Set<string>();
  let current = "";
  for (const line of diff.toString().split("\n")) {
    if (isPauseDue()) await pace();
    if (/^\+\+\+ "?b\//.test(line)) current = nameInHeader(line);
    else if (line.startsWith("+") && holdsSecret(line)) files.add(current);
  }
  return files;
}

async function concernOf(entry: CommitCandidate, scan: boolean): Promise<Concern | undefined> {
  if (entry.letter === "D") return undefined;
  if (isSecretPath(entry.path)) return "secret";
  if (entry.path.endsWith("/")) return "repository";
  const stats = await fs.lstat(entry.file).catch(() => undefined);
  if (!stats?.isFile()) return undefined;
  if (stats.size > HUGE_FILE_BYTES) return "huge";
  const inConflict = CONFLICT.test(entry.status);
  if (!inConflict && !(scan && isUntracked(entry))) return undefined;
  const text = await fs.readFile(entry.file, "latin1").catch(() => "");
  if (inConflict) return /^<{7} /m.test(text) ? "conflict" : undefined;
  return holdsSecret(text) ? "secret" : undefined;
}

/** Marks what the user may not mean to commit. */
export async function markConcerns(
  repository: Repository,
  { entries }: Survey,
  roots: readonly string[],
): Promise<void> {
  const added = entries.filter(isUntracked);
  const topOf = (entry: CommitCandidate | undefined): string | undefined => entry?.path.split("/", 1)[0];
  const tooMany = added.length > MANY_NEW_FILES;
  const crowded = tooMany ? topOf(added[added.length >> 1]) : undefined;
  const inTree = await filesGainingTokens(repository, []);
  const inIndex = entries.some(({ staged }) => staged) ? await filesGainingTokens(repository, ["--cached"]) : inTree;
  const open = await Promise.all(roots.map(existingRealPath));
  const removed = new Set(entries.flatMap(({ staged, letter, path }) => (staged && letter === "D" ? path : [])));
  for (const entry of entries) {
    repository.signal?.throwIfAborted();
    const inCrowd = isUntracked(entry) && topOf(entry) === crowded;
    const isOutside = open.every((root) => pathWithin(root, entry.file) === undefined);
    if ((entry.staged ? inIndex : inTree).has(entry.path)) entry.concern = "secret";
    entry.concern ??= await concernOf(entry, !inCrowd);
    if (isUntracked(entry) && removed.has(entry.path)) entry.concern ??= "untracked";
    entry.concern ??= inCrowd ? "many" : isOutside && !entry.required ? "outside" : undefined;
  }
}

/** By path, the mode and the object of each staged change. */
async function stagedObjects(repository: Repository): Promise<Map<string, string>> {
  const options = ["--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"];
  const listing = (await repository.diff(options, MAX_SCANNED_DIFF_BYTES)).toString();
  return new Map([...listing.matchAll(/(:[^\0]+)\0([^\0]+)\0/g)].map(([, object = "", name = ""]) => [name, object]));
}

async function unseenRenames(repository: Repository): Promise<string[]> {
  const renames = (await repository.unseenRenames()).map(({ from, to }) => `${from} → ${to}`);
  return renames.length > 0
    ? [t("git has not seen a change of case: {0}. To commit it, first rename with git mv -f.", someOf(renames))]
    : [];
}

export async function survey(repository: Repository): Promise<Survey> {
  const revision = (name: string): Promise<string | undefined> =>
    repository.tryRead(["rev-parse", "--verify", "--quiet", name]);
  const [changes, omissions, head, branch, ...unfinished] = await Promise.all([
    repository.changes(),
    unseenRenames(repository),
    revision("HEAD"),
    repository.tryRead(["symbolic-ref", "--quiet", "HEAD"]),
    ...UNFINISHED.map(revision),
  ]);
  const concluding = unfinished.some(Boolean);
  const objects = changes.some(isStaged) ? await stagedObjects(repository) : undefined;
  const result: Survey = { entries: [], omissions, concluding, base: `${branch} ${head} ${concluding}` };
  for (const change of changes) {
    const { path, file, status } = change;
    const required = CONFLICT.test(status);
    if (isStaged(change) && !required) {
      const stamp = objects?.get(path) ?? "";
      const letter = status.charAt(0);
      result.entries.push({ ...change, id: `staged:${path}`, staged: true, letter, required: concluding, stamp });
    }
    if (status.endsWith(" ")) continue;
    const stats = await fs.lstat(file).catch(() => undefined);
    let stamp = stats ? `${stats.mode} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : "";
    if (stats?.isDirectory()) {
      const line = await repository.tryRead(["status", "--porcelain=v2", "--", `:(top,literal)${path}`]);
      const [, moved, inner] = /^1 .. S(.)(..)/.exec(line ?? "") ?? [];
      if (inner && inner !== "..") {
        const name = revealInvisible(path);
        result.omissions.push(t("The changes inside the submodule {0} are left out. Commit them there first.", name));
      }
      if (moved === ".") continue;
      stamp = (await repository.tryRead(["-C", file, "rev-parse", "HEAD"])) ?? "";
    }
    const letter = isUntracked(change) ? "A" : required ? "U" : status.charAt(1);
    result.entries.push({ ...change, id: `file:${path}`, staged: false, letter, required, stamp });
  }
  return result;
}
