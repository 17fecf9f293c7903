import { conflicts, withSide, type GitChange } from "../../workspace/git/change";
import type { Git } from "../../workspace/git/site";
import { commitIn, INDEX, isObjectId, type GitState } from "../../workspace/git/state";

/**
 * The states that the change lies between. It starts where the user's repository was when the chat first changed each
 * slot, until the chat has built on all that the user has committed since.
 */
export async function endsOf(
  git: Git,
  users: GitState,
  tree: GitState,
  change: GitChange | undefined,
): Promise<[GitState, GitState]> {
  const usual: [GitState, GitState] = [withSide(users, change?.slots ?? {}, "from"), tree];
  const moved = change ? conflicts(change, users).filter((slot) => !slot.startsWith(INDEX)) : [];
  if (moved.length === 0) return usual;
  const now = new Map(tree);
  for (const slot of moved) {
    const [from, theirs] = [change?.slots[slot]?.[0], users.get(slot)];
    const onlyRestsOn = from === tree.get(slot);
    const ours = onlyRestsOn ? commitIn(tree) : tree.get(slot);
    if (!isObjectId(theirs) || !isObjectId(ours) || !(await git.isIn(theirs, ours))) return usual;
    if (isObjectId(from) && (await git.isIn(theirs, from))) return usual;
    if (onlyRestsOn) now.set(slot, theirs);
  }
  return [users, now];
}
