// Work on objects that needs no working tree of the user's: making trees of files, and reading a change's pack.
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { chunksOf, held, type Bytes } from "../../support/bytes";
import { importPack, moving, SUBMODULE_MODE, type GitChange } from "./change";
import { asGitName, fields, Git, gitFoldersAt, joined, readable, textAt, usersSite } from "./site";
import { INDEX, indexEntries, INTENDED, isObjectId, isRef, stashEntries } from "./state";

export const MODES = { file: "100644", program: "100755", link: "120000" };

/** What a tree or the index holds at one path. */
export interface Version {
  mode: string;
  id: string;
}

async function inTemporaryFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), "reasonix-git-"));
  try {
    return await work(folder);
  } finally {
    await fs.rm(folder, { recursive: true, force: true });
  }
}

/** An empty repository that converts no file, and knows none of the user's settings. */
export function inScratchRepository<Result>(
  env: NodeJS.ProcessEnv,
  work: (git: Git) => Promise<Result>,
  format = "sha1",
): Promise<Result> {
  return inTemporaryFolder(async (folder) => {
    const alone = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: path.join(folder, "none") };
    const git = new Git(usersSite(env, alone), folder);
    await git.read(["init", "--quiet", "--template=", `--object-format=${format}`]);
    await fs.mkdir(path.join(folder, ".git", "info"), { recursive: true });
    const asBytes = "* -text -eol -filter -ident -working-tree-encoding !diff\n";
    await fs.writeFile(path.join(folder, ".git", "info", "attributes"), asBytes);
    return work(git);
  });
}

/** Stores each file as `git add` would under that name, and returns the ids. */
export function storeFiles(git: Git, files: ReadonlyMap<string, Bytes>): Promise<Map<string, string>> {
  return inTemporaryFolder(async (folder) => {
    const names = [...files.keys()];
    for (const [name, bytes] of files) {
      await fs.mkdir(path.dirname(path.join(folder, name)), { recursive: true });
      await fs.writeFile(path.join(folder, name), chunksOf(bytes));
    }
    const quoted = names.map((name) => `"${asGitName(name).replace(/[^\w./-]/g, asOctal)}"`);
    const places = [`--git-dir=${gitFoldersAt(git.site, git.top)?.own}`, `--work-tree=${folder}`];
    const args = [...places, "-c", "core.safecrlf=false", "hash-object", "-w", "--stdin-paths"];
    const ids = fields(await new Git(git.site, folder).read(args, joined(quoted, "\n")), "\n");
    return new Map(names.map((name, index) => [name, ids[index] ?? ""]));
  });
}

function asOctal(byte: string): string {
  return `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
}

/** The tree of `commit`, or an empty one, with these paths set or removed. The repository's own index stays as it is. */
export function treeWith(
  top: string,
  env: NodeJS.ProcessEnv,
  commit: string | undefined,
  versions: ReadonlyMap<string, Version | undefined>,
): Promise<string> {
  return inTemporaryFolder(async (folder) => {
    const git = new Git(usersSite(env, { GIT_INDEX_FILE: path.join(folder, "index") }), top);
    const write = (args: string[], input?: string): Promise<string> =>
      git.write(["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", ...args], input);
    await write(["read-tree", commit ?? "--empty"]);
    const lines = [...versions].flatMap(([name, version]) => {
      if (version) return `${version.mode} ${version.id}\t${asGitName(name)}`;
      return commit === undefined ? [] : `0 ${commit}\t${asGitName(name)}`;
    });
    // What goes must go first, in case a folder takes its name.
    await write(["update-index", "-z", "--index-info"], joined(lines.sort()));
    return (await write(["write-tree", "--missing-ok"])).trim();
  });
}

/** The paths in which two commits differ. */
export async function namesBetween(git: Git, from: string | undefined, to: string | undefined): Promise<string[]> {
  const [one, ...other] = [from, to].flatMap((commit) => commit ?? []);
  if (one === undefined || from === to) return [];
  const list = other.length > 0 ? ["diff-tree", "--no-renames"] : ["ls-tree", "--full-tree"];
  return fields(readable(await git.read([...list, "-r", "-z", "--name-only", one, ...other, "--"])));
}

/** What a commit holds at these paths. */
export async function versionsIn(
  git: Git,
  commit: string | undefined,
  names: readonly string[],
): Promise<Map<string, Version>> {
  const lines = commit === undefined ? [] : fields(await git.read(["ls-tree", "-r", "-z", "--full-tree", commit]));
  const [wanted, versions] = [new Set(names.map(asGitName)), new Map<string, Version>()];
  for (const line of lines) {
    const name = line.slice(line.indexOf("\t") + 1);
    const [mode = "", , id] = wanted.has(name) ? line.split(/[ \t]/, 3) : [];
    if (id) versions.set(readable(name), { mode, id });
  }
  return versions;
}

export function bytesOf(git: Git, { id }: Version): Promise<Bytes> {
  return git.readBytes(["cat-file", "blob", id]);
}

/** The same for many, with one start of git where all of them can be held. */
export async function readAhead(git: Git, versions: readonly Version[]): Promise<(version: Version) => Promise<Bytes>> {
  const ids = [...new Set(versions.map(({ id }) => id))];
  const answer = held(await git.readBytes(["cat-file", "--batch"], joined(ids, "\n"))) ?? Buffer.alloc(0);
  const found = new Map<string, Buffer>();
  for (let at = 0, end; (end = answer.indexOf("\n", at)) >= 0; at = end + 1) {
    const [id = "", , size] = answer.toString("latin1", at, end).split(" ");
    if (size) found.set(id, answer.subarray(end + 1, (end += 1 + Number(size))));
  }
  return async (version) => found.get(version.id) ?? bytesOf(git, version);
}

/** One path's step from one version to the next, in a new commit, a new stash entry or the index. */
export interface Revision {
  name: string;
  from: Version | undefined;
  to: Version | undefined;
}

/** Shows `work` the objects of a change and its `fellows`, without adding them to the user's repository. */
export function withObjectsOf<Result>(
  change: GitChange,
  fellows: readonly GitChange[],
  env: NodeJS.ProcessEnv,
  work: (git: Git) => Promise<Result>,
): Promise<Result> {
  const users = usersSite(env);
  const commonOf = ({ top, worktreeOf }: GitChange): string | undefined =>
    gitFoldersAt(users, worktreeOf ?? top)?.common;
  const common = commonOf(change);
  const isLong = Object.values(change.slots).some((sides) => /\b[0-9a-f]{64}\b/.test(sides.join(" ").slice(0, 200)));
  const fill = async (git: Git): Promise<Result> => {
    const put = (name: string, text: string | undefined): Promise<void> | undefined =>
      text ? fs.writeFile(path.join(git.top, ".git", name), text) : undefined;
    await put("objects/info/alternates", common && path.join(common, "objects"));
    await put("shallow", change.shallow?.join("\n") ?? (common && textAt(users, path.join(common, "shallow"))));
    // The worktrees of a repository share its objects.
    for (const other of fellows)
      if ([change.top, change.worktreeOf].includes(other.top) || (common && commonOf(other) === common))
        await importPack(git, { ...other, slots: {}, lfs: undefined });
    return work(git);
  };
  return inScratchRepository(env, fill, isLong ? "sha256" : "sha1");
}

/** All that the slots bring of files. `known` are commits that the user has already. */
export async function revisionsIn(git: Git, { slots }: GitChange, known: readonly string[]): Promise<Revision[]> {
  const version = (mode = "0", id = ""): Version | undefined =>
    Number(mode) === 0 || mode === SUBMODULE_MODE ? undefined : { mode, id };
  const revisions: Revision[] = [];
  const tips = known.map((id) => `^${id}`);
  for (const [slot, [from, to]] of Object.entries(moving(slots))) {
    const [was, is] = [from, to].map((side) => indexEntries(side).find(({ flag }) => flag !== INTENDED));
    if (slot.startsWith(INDEX) && (was?.id !== is?.id || was?.mode !== is?.mode))
      revisions.push({
        name: readable(slot.slice(INDEX.length)),
        from: version(was?.mode, was?.id),
        to: version(is?.mode, is?.id),
      });
    else if (slot === "stash") tips.push(...stashEntries(to).flatMap(({ id }) => (from?.includes(id) ? [] : id)));
    else if ((slot === "HEAD" || isRef(slot)) && isObjectId(to)) tips.push(to);
  }
  if (tips.length === known.length) return revisions;
  const log = ["log", "--raw", "-m", "--root", "--no-renames", "--no-abbrev", "-z", "--format=", "--stdin", "--"];
  const listing = await git.read(log, joined(tips, "\n"));
  for (const [, was, is, wasId, isId, name = ""] of listing.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g))
    revisions.push({ name: readable(name), from: version(was, wasId), to: version(is, isId) });
  return revisions;
}
