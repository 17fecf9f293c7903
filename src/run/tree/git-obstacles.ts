// Why what git did in a tree cannot go to the user.
import path from "node:path";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import { moving, type GitChange } from "../../workspace/git/change";
import { readable, textAt, type Git, type Site } from "../../workspace/git/site";
import { INDEX } from "../../workspace/git/state";

/** Apply writes no file outside the roots, so an index that counts on such a file would not fit the user's. */
export function reachOutside(
  users: Site,
  tree: Site & { roots: readonly string[] },
  { top, slots }: GitChange,
): string | undefined {
  const outside = Object.keys(moving(slots))
    .flatMap((slot) => (slot.startsWith(INDEX) ? path.join(top, readable(slot.slice(INDEX.length))) : []))
    .filter((file) => tree.roots.every((root) => pathWithin(root, file) === undefined))
    .find((file) => textAt(users, file) !== textAt(tree, file));
  return outside && t("git also changed {0}, which is outside the project. Open {1} to work on both.", outside, top);
}

/** A filter keeps a copy's path out of the text files in commits, but not out of messages and links. */
export async function namesTheCopy(git: Git, { commits }: GitChange): Promise<string | undefined> {
  const { relocation } = git.site;
  if (!relocation || !commits) return undefined;
  const shown = readable(
    await git.read(["show", "--no-ext-diff", "--no-textconv", ...commits.listed.map(({ id }) => id), "--"]),
  );
  if (!relocation.isNamedIn(shown)) return undefined;
  return t(
    "A commit holds an absolute path of the copy, in its message, a link or a file. Amend it with a relative path.",
  );
}
