import { t } from "../support/l10n";
import { inScratchRepository, treeWith } from "../workspace/git/scratch";
import { topAbove, usersSite } from "../workspace/git/site";
import { realPath } from "../workspace/real-path";
import type { Commits } from "./commits";
import type { Content } from "./content";
import { realPlace, resultOf, storeVersions } from "./result";
import { planWrites } from "./plan-apply";
import type { ProposalStore } from "./store";

/**
 * The pending edits as a patch, which `git apply` takes on the user's files as they are. git reads its paths from the
 * top of the repository, where there is one.
 */
export async function patchOf(store: ProposalStore, commits: Commits): Promise<Buffer> {
  const { workspace, env } = store;
  const obstacle = commits.obstacle();
  if (obstacle !== undefined) throw new Error(t("No patch was written. {0}", obstacle));
  const { writes } = await planWrites(store, [...store.ledger.pending.values()]);
  if (writes.length === 0) return Buffer.alloc(0);
  const root = realPath(workspace.roots[0] ?? "");
  const top = topAbove(usersSite(env), root) ?? root;
  return inScratchRepository(env, async (git) => {
    const treeOf = async (side: (write: (typeof writes)[number]) => Content | undefined): Promise<string> => {
      const contents = writes.map((write): [string, Content | undefined] => [
        realPlace(workspace, write.file),
        side(write),
      ]);
      return treeWith(git.top, env, undefined, await storeVersions(git, top, contents));
    };
    const trees = [await treeOf(({ current }) => current), await treeOf(resultOf)];
    const patch = await git.read([
      "-c",
      "core.quotePath=true",
      "diff-tree",
      "-p",
      "--binary",
      "--find-renames",
      ...trees,
    ]);
    return Buffer.from(patch, "latin1");
  });
}
