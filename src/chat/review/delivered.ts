// The checks saw the user's uncommitted work, which a branch or a patch goes without. Where there is any, they run
// again on the commit and what is delivered, and a notice says how that went.
import path from "node:path";
import { namesOf } from "../../proposal/names";
import { describeVerdict, type Finding } from "../../protocol/verdict";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import { Repository } from "../../workspace/git/repository";
import { MODES } from "../../workspace/git/scratch";
import { readState, sameState, type PathChange, type PathState } from "../../workspace/path-state";
import { realPath } from "../../workspace/real-path";
import { verdictOf } from "../checking";
import type { Services } from "../feature";
import { proposalOf } from "../review";

type Needs = Services<"frontEnd" | "review" | "view" | "parts">;
type States = Map<string, PathState | undefined>;
type Kind = Finding["kind"];

/** git is asked for each of them by itself. */
const MAX_FILES = 300;

/** Call it while the edits are pending, and what it gives once they are on `branch`, or in a patch, for their verdict. */
export async function beforeDelivery(chat: Needs): Promise<(branch?: string) => Promise<Kind>> {
  const verdict = await verdictOf(chat.parts);
  const kind = verdict?.standing === "current" ? verdict.kind : "untested";
  if (kind !== "proven" && kind !== "passed") return async () => kind;
  const overlay = proposalOf(chat).overlay();
  const pending = new Map([...(await overlay.layer())].filter(([file, state]) => !state || overlay.isPending(file)));
  return async (branch) => {
    try {
      return (await tryDelivered(chat, pending, branch)) ?? kind;
    } catch (error) {
      chat.view.notice("delivery-untested", t("What was delivered is not tested. {0}", explain(error)));
      return "untested";
    }
  };
}

/** Gives nothing where the checks have seen just that. */
async function tryDelivered(chat: Needs, pending: States, branch: string | undefined): Promise<Kind | undefined> {
  const { workspace } = proposalOf(chat);
  const changes = new Map<string, PathChange>();
  for (const root of workspace.roots)
    for (const change of await changesIn(chat, root, pending, branch)) changes.set(change.file, change);
  const differing: string[] = [];
  for (const { file, after } of changes.values()) {
    const checked = pending.has(file) ? pending.get(file) : await readState(file);
    if (!sameState(asInGit(after), asInGit(checked))) differing.push(file);
  }
  if (differing.length === 0) return undefined;
  const names = namesOf(workspace, differing);
  chat.view.notice("delivery-checking", t("The checks run again, since what is delivered differs in {0}.", names));
  const finding = await chat.parts.find((part) => part.tryChange)?.tryChange?.([...changes.values()]);
  if (!finding) return "untested";
  const { title, detail } = describeVerdict({ ...finding, standing: "current" });
  if (finding.kind !== "proven" && finding.kind !== "passed")
    throw new Error(finding.kind === "failed" ? t("The checks fail without what they saw in {0}.", names) : detail);
  chat.view.notice(`delivery-${finding.kind}`, t("What was delivered: {0}. {1}", title, detail));
  return finding.kind;
}

/** From the last commit to what is delivered, for each file that either has otherwise than the disk. */
async function changesIn(chat: Needs, root: string, pending: States, branch?: string): Promise<PathChange[]> {
  const repository = await Repository.open(root, chat.frontEnd.env).catch(() => undefined);
  // With no repository, a patch is for the files as they are.
  if (!repository) {
    const own = [...pending].filter(([file]) => pathWithin(root, file));
    return Promise.all(own.map(async ([file, after]) => ({ file, before: await readState(file), after })));
  }
  const commitOf = (name: string): Promise<string | undefined> =>
    repository.tryRead(["rev-parse", "--verify", "--quiet", name]);
  const head = await commitOf("HEAD");
  const tip = (branch && (await commitOf(`refs/heads/${branch}`))) || head;
  const uncommitted = new Set((await repository.changes()).map((change) => change.path));
  const [command, from] = head ? ["diff-tree", head] : ["ls-tree", "--full-tree"];
  const listing = tip && tip !== head ? await repository.read([command, "-r", "-z", "--name-only", from, tip]) : "";
  const placeOf = (name: string): string => {
    const within = pathWithin(realPath(root), path.join(repository.top, name));
    if (within === undefined) throw new Error(t("The checks saw uncommitted work outside the project: {0}", name));
    return path.join(root, within);
  };
  const edited = [...pending.keys()].flatMap((file) => {
    const within = pathWithin(root, file);
    return (within && pathWithin(repository.top, path.join(realPath(root), within))?.replaceAll("\\", "/")) || [];
  });
  if (uncommitted.size > MAX_FILES) throw new Error(t("The checks saw {0} uncommitted files.", uncommitted.size));
  const onBranch = new Set(String(listing).split("\0").filter(Boolean));
  const changes: PathChange[] = [];
  for (const name of new Set([...uncommitted, ...onBranch, ...edited])) {
    const [file, isUsers] = [placeOf(name), uncommitted.has(name)];
    const before = await (isUsers ? stateIn(repository, head, name) : readState(file));
    const isDelivered = branch ? onBranch.has(name) : pending.has(file);
    if (isDelivered && isUsers && !branch) throw new Error(t("The patch rests on uncommitted work in {0}.", name));
    if (!isDelivered) changes.push({ file, before, after: before });
    else if (pending.has(file) && !isUsers) changes.push({ file, before, after: pending.get(file) });
    else changes.push({ file, before, after: await stateIn(repository, tip, name) });
  }
  return changes;
}

/** As a checkout would write it, through the repository's filters. Only a trusted workspace has a green verdict. */
async function stateIn(git: Repository, commit: string | undefined, name: string): Promise<PathState | undefined> {
  const line = commit && (await git.tryRead(["--literal-pathspecs", "ls-tree", "--full-tree", commit, "--", name]));
  const [mode, type, id = ""] = (line ?? "").split(/\s/, 3);
  if (type === "commit" || name.endsWith("/"))
    throw new Error(t("The checks saw another state of the repository in {0}.", name));
  if (type !== "blob") return type ? { kind: "folder" } : undefined;
  if (mode === MODES.link) return { kind: "link", target: String(await git.read(["cat-file", "blob", id])) };
  const bytes = await git.read(["cat-file", "--filters", `${commit}:${name}`]);
  return { kind: "file", bytes, mode: mode === MODES.program ? 0o755 : 0o644 };
}

/** git keeps no empty folder, and of a mode only whether it can be run. */
function asInGit(state: PathState | undefined): PathState | undefined {
  if (state?.kind !== "file") return state?.kind === "link" ? state : undefined;
  return { ...state, mode: state.mode === undefined || process.platform === "win32" ? undefined : state.mode & 0o100 };
}
