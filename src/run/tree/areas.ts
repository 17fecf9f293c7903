// What a tree needs of the user's folders, besides its roots.
import path from "node:path";
import { IgnoreRules } from "../../workspace/ignore";
import { isWithin, look, realPathIfPresent, slashed } from "../files";
import type { WallOptions } from "../wall/wall";
import { repositoryFolders } from "./git-folder";

export interface Areas {
  /** The git folders outside the roots. */
  gitFolders: string[];
  /** git follows the user's own list of borrowed objects, and complains of each folder that it does not find. */
  borrowed: string[];
  /** What a copy holds: for a root that is a subfolder its whole repository, or git would find the rest deleted. */
  tops: string[];
}

export function outermost(folders: readonly string[]): string[] {
  return [...new Set(folders)].filter((it) => !folders.some((other) => other !== it && isWithin(other, it)));
}

export function holdsHome(folder: string, env: NodeJS.ProcessEnv): boolean {
  return isWithin(folder, slashed(realPathIfPresent(env.HOME ?? env.USERPROFILE ?? "/") ?? "/"));
}

export function areasOf({ roots, env }: Pick<WallOptions, "roots" | "env">): Areas {
  const needed = repositoryFolders(roots.map((root) => path.resolve(root))).map(slashed);
  const around = needed.filter((it) => look(`${it}/.git`) ?? look(`${it}/HEAD`));
  const topOf = (root: string): string => {
    const top = around.find((it) => isWithin(it, root) && look(`${it}/.git`) && !holdsHome(it, env));
    return top && IgnoreRules.at(path.resolve(root), { env }).isInRepository ? top : root;
  };
  return {
    gitFolders: around.map((it) => (look(`${it}/.git`) ? `${it}/.git` : it)),
    borrowed: needed.filter((it) => !around.includes(it)),
    tops: outermost(roots.map(topOf)),
  };
}
