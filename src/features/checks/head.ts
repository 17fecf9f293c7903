// Where the user's repositories stand.
import path from "node:path";
import type { FrozenFiles } from "../../workspace/frozen";
import type { GitChange } from "../../workspace/git/change";
import { gitFoldersAt, readable, textAt, topAbove, usersSite, type Site } from "../../workspace/git/site";
import { commitIn, SYMBOLIC } from "../../workspace/git/state";
import { realPath } from "../../workspace/real-path";

/** What stands in the file where the refs are in a table. */
const IN_TABLE = `${SYMBOLIC}refs/heads/.invalid`;

async function ask(site: Site, top: string, ...args: string[]): Promise<string> {
  const result = await site.runGit(top, args).catch(() => undefined);
  return result?.code === 0 ? result.stdout.toString("latin1").trim() : "";
}

/** "ref: NAME", or a commit's id. It is asked before each request, so git runs only where it must. */
async function headAt(site: Site, top: string, frozen: FrozenFiles | undefined): Promise<string> {
  const head =
    frozen?.git.get(top)?.get("HEAD") ??
    textAt(site, path.join(gitFoldersAt(site, top)?.own ?? top, "HEAD"))?.trim() ??
    "";
  if (head !== IN_TABLE) return head;
  const branch = await ask(site, top, "symbolic-ref", "--quiet", "HEAD");
  return branch ? SYMBOLIC + branch : ask(site, top, "rev-parse", "HEAD");
}

function topsOf(site: Site, roots: readonly string[]): string[] {
  return [...new Set(roots.flatMap((root) => topAbove(site, realPath(root)) ?? []))];
}

/** The branch of each repository, or the start of its commit's id, as one text. */
export async function branchesOf(
  roots: readonly string[],
  env: NodeJS.ProcessEnv,
  frozen?: FrozenFiles,
): Promise<string> {
  const site = usersSite(env);
  const heads = await Promise.all(topsOf(site, roots).map((top) => headAt(site, top, frozen)));
  const nameOf = (head: string): string =>
    head.startsWith(SYMBOLIC) ? readable(head.replace(/^ref: (refs\/heads\/)?/, "")) : head.slice(0, 8);
  return heads.map(nameOf).join(", ");
}

/** The branches and their commits, as they will be once `pending` is applied. */
export async function headsAfter(
  roots: readonly string[],
  env: NodeJS.ProcessEnv,
  pending: readonly GitChange[],
  frozen: FrozenFiles | undefined,
): Promise<string> {
  const site = usersSite(env);
  const heads = topsOf(site, roots).map(async (top) => {
    const slots = pending.find((change) => change.top === top)?.slots ?? {};
    const moved = (slot: string): string | undefined =>
      slots[slot]?.[0] === slots[slot]?.[1] ? undefined : (slots[slot]?.[1] ?? undefined);
    const head = moved("HEAD") ?? (await headAt(site, top, frozen));
    const ref = head.replace(SYMBOLIC, "");
    const state = frozen?.git.get(top);
    return `${head} ${moved(ref) ?? (state ? (commitIn(state) ?? "") : await ask(site, top, "rev-parse", "--verify", "--quiet", readable(ref)))}`;
  });
  return (await Promise.all(heads)).join("\n");
}
