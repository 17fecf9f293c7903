// What a command writes to a git folder lasts only as long as the command. This finds those folders, and tells what was
// lost with the writes.
import fs from "node:fs";
import path from "node:path";
import type { Stage } from "./stage";
import { foldersAbove, isFolder, isWhiteout, look, namesIn, realPathIfPresent, textOf } from "./trees";

export interface RepositoryFolders {
  top: string;
  /** The folder with HEAD and the index. In a linked worktree, it is not the `common` one. */
  own: string;
  common: string;
}

export function repositoryAt(top: string): RepositoryFolders | undefined {
  const dotGit = realPathIfPresent(path.join(top, ".git"));
  if (!dotGit) return undefined;
  const own = isFolder(dotGit) ? dotGit : path.resolve(top, textOf(dotGit).replace("gitdir:", "").trim());
  if (!look(path.join(own, "HEAD"))) return undefined;
  return { top, own, common: path.resolve(own, textOf(path.join(own, "commondir")).trim()) };
}

export function findRepository(folder: string): RepositoryFolders | undefined {
  for (const top of [...foldersAbove(folder), folder].reverse()) {
    const repository = repositoryAt(top);
    if (repository) return repository;
  }
  return undefined;
}

/** `refs` is any other change to a branch, a tag or the stash list. `repository` is one that was made or deleted. */
export type GitEffect = "commit" | "switch" | "stash" | "refs" | "staging" | "config" | "repository";

const REF = /(^|\/)(refs\/|packed-refs$|(MERGE|CHERRY_PICK|REVERT)_HEAD$|BISECT_START$|rebase-(merge|apply)\/)/;
const COMMITTED = /\t(commit|merge|cherry-pick|revert|rebase|am|pull)\b/;

/** How many files an index lists, as its header says. */
function filesInIndex(file: string): number {
  try {
    return look(file)?.isFile() ? fs.readFileSync(file).readUInt32BE(8) : 0;
  } catch {
    return 0;
  }
}

/** What a command did in one git folder. */
export function gitEffects(stage: Stage, folder: string): GitEffect[] {
  const top = look(stage.upper + folder);
  if (!top?.isDirectory() || !isFolder(folder)) return ["repository"];
  if (!look(stage.view("after", `${folder}/HEAD`))) return look(`${folder}/HEAD`) ? ["repository"] : [];

  const written = (name: string): string[] => {
    if (!isFolder(path.join(stage.upper + folder, name))) return [name];
    if (/^(modules\/.*\/)?objects$/.test(name)) return [name];
    return namesIn(path.join(stage.upper + folder, name)).flatMap((child) => written(path.join(name, child)));
  };
  const names = written("");
  const before = (name: string): string => textOf(path.join(folder, name));
  const after = (name: string): string => textOf(path.join(stage.upper + folder, name));
  const differs = (name: string): boolean => {
    const stats = look(path.join(stage.upper + folder, name));
    return (stats && isWhiteout(stats)) || before(name) !== after(name);
  };
  const changed = (pattern: RegExp): string[] => names.filter((name) => pattern.test(name) && differs(name));
  const stashes = (log: string): string[] => log.split("\n").flatMap((line) => line.split(" ")[1] ?? []);

  const log = changed(/(^|\/)logs\/HEAD$/)
    .map((name) => after(name).slice(before(name).length))
    .join("");
  const movedHead = changed(/(^|\/)HEAD$/).some((name) => !/(^|\/)(logs|refs)\//.test(name) && before(name) !== "");
  const movedRefs = changed(REF).filter((name) => !/(^|\/)logs\//.test(name));
  const effects: GitEffect[] = [];
  if (COMMITTED.test(log)) effects.push("commit");
  // A commit on a detached HEAD moves it too.
  if (movedHead && (log.includes("\tcheckout:") || effects.length === 0)) effects.push("switch");
  const isLeft = (name: string): boolean => stashes(after(name)).some((id) => !stashes(before(name)).includes(id));
  if (changed(/(^|\/)logs\/refs\/stash$/).some(isLeft)) effects.push("stash");
  const isRewritten = (name: string): boolean => !name.endsWith("packed-refs") || before(name) !== "";
  if (effects.length === 0 && movedRefs.some(isRewritten)) effects.push("refs");
  // Nearly every git command refreshes the index. One that stages also writes objects or unlists files, and resets nothing.
  const wrote = (pattern: RegExp): boolean => names.some((name) => pattern.test(name));
  const isStaged = (name: string): boolean =>
    /(^|\/)index$/.test(name) &&
    (wrote(/(^|\/)objects$/) ||
      filesInIndex(path.join(folder, name)) !== filesInIndex(path.join(stage.upper + folder, name)));
  if (effects.length === 0 && !log && names.some(isStaged)) effects.push("staging");
  if (effects.length === 0 && changed(/^worktrees\/[^/]+\/gitdir$/).length > 0) effects.push("repository");
  if (changed(/(^|\/)(config$|hooks\/|info\/exclude$)/).length > 0) effects.push("config");
  return effects;
}
