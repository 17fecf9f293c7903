// What a reading is of: the chat's change, the user's uncommitted one, or a branch. Each is a task and pairs of texts.
import path from "node:path";
import type { Services } from "../../chat/feature";
import { isText, MAX_FILE_BYTES, readCurrent } from "../../proposal/content";
import type { Proposal } from "../../proposal/proposal";
import type { Sides } from "../../protocol/review";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import { decodeText } from "../../workspace/encodings";
import { isUntracked, Repository } from "../../workspace/git/repository";
import { realPath } from "../../workspace/real-path";
import type { Workspace } from "../../workspace/workspace";

type Needs = Services<"log" | "programs">;

export interface ChangedFile {
  file: string;
  /** As shown. */
  path: string;
  operation: string;
  movedFrom?: string;
  /** Undefined where a side is no text. */
  sides(): Promise<Sides | undefined>;
}

export interface Subject {
  /** For the user, and in English for the model. */
  title: string;
  name: string;
  /** The change is the chat's own. */
  ofChat?: true;
  /** What was asked for, oldest first. */
  task: string[];
  files: ChangedFile[];
}

const TRUNKS = ["origin/HEAD", "main", "master"];
const OPERATIONS: Record<string, string> = { A: "create", D: "delete", R: "move" };
const NAMES = ["--name-status", "-z", "--find-renames", "--no-relative"];

/** What it has applied, and what is pending on top of that. */
export async function chatSubject({ log }: Needs, proposal: Proposal): Promise<Subject> {
  await proposal.takeInTyping();
  const files = new Map<string, ChangedFile>();
  const orNone = (sides: Sides): Sides | undefined => (sides.before || sides.after ? sides : undefined);
  for (const { change, before, after } of await proposal.applied.diffs())
    files.set(change.file, { ...change, sides: async () => orNone({ before, after }) });
  for (const change of proposal.pending()) {
    const applied = files.get(change.file);
    const sides = async (): Promise<Sides | undefined> => {
      const now = await proposal.sides(change.file);
      return orNone({ ...now, before: (await applied?.sides())?.before ?? now.before });
    };
    files.set(change.file, { ...change, sides });
  }
  return {
    title: t("this chat's change"),
    name: "the change of this chat",
    ofChat: true,
    task: log.path.flatMap((record) => (record.type === "user" && record.typed) || []),
    files: [...files.values()].filter(({ operation }) => operation !== "folder"),
  };
}

async function repositories({ programs }: Needs, signal: AbortSignal): Promise<Repository[]> {
  const opening = programs.roots().map((root) => Repository.open(root, programs.environment(), signal));
  const results = await Promise.allSettled(opening);
  const opened = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  if (opened.length === 0) throw (results[0] as PromiseRejectedResult).reason;
  return [...new Map(opened.map((repository) => [repository.top, repository])).values()];
}

/** From git's list of names. Without `tip`, the new side is the file as the user has it now. */
function filesIn(workspace: Workspace, git: Repository, listing: string, base: string, tip?: string): ChangedFile[] {
  const fileOf = (name: string): string => {
    const real = path.join(git.top, name);
    const root = workspace.roots.find((each) => pathWithin(realPath(each), real) !== undefined);
    return root === undefined ? real : workspace.canonical({ root, real });
  };
  const stored = async (commit: string, name: string): Promise<string | undefined> => {
    const bytes = await git.read(["cat-file", "blob", `${commit}:${name}`], { cutAt: MAX_FILE_BYTES });
    return bytes.length < MAX_FILE_BYTES ? (await decodeText(bytes))?.text : undefined;
  };
  const current = async (file: string): Promise<string | undefined> => {
    const content = await readCurrent(workspace, file);
    return content && isText(content) ? content.text : undefined;
  };
  return [...listing.matchAll(/(?:R\d*\0([^\0]+)|([A-Z]))\0([^\0]+)\0/g)].map(([, from, letter = "R", name = ""]) => {
    const file = fileOf(name);
    return {
      file,
      path: workspace.rootOf(file) === undefined ? name : workspace.display(file),
      operation: OPERATIONS[letter] ?? "edit",
      movedFrom: from && workspace.display(fileOf(from)),
      async sides() {
        const before = letter === "A" ? "" : await stored(base, from ?? name);
        const after = letter === "D" ? "" : await (tip ? stored(tip, name) : current(file));
        return before === undefined || after === undefined ? undefined : { before, after };
      },
    };
  });
}

export async function uncommittedSubject(chat: Needs, workspace: Workspace, signal: AbortSignal): Promise<Subject> {
  const files: ChangedFile[] = [];
  for (const git of await repositories(chat, signal)) {
    const added = (await git.changes()).filter(isUntracked).map((change) => `A\0${change.path}\0`);
    files.push(...filesIn(workspace, git, `${await git.diff(NAMES, MAX_FILE_BYTES)}${added.join("")}`, "HEAD"));
  }
  return { title: t("your uncommitted changes"), name: "the user's uncommitted changes", task: [], files };
}

/**
 * What a branch has that the current one has not. The current one is compared with the trunk, and so naming the trunk
 * from a branch means that branch. Its commit messages stand for the task.
 */
export async function branchSubject(
  chat: Needs,
  workspace: Workspace,
  branch: string,
  signal: AbortSignal,
): Promise<Subject> {
  for (const git of await repositories(chat, signal)) {
    const commitOf = (name: string): Promise<string | undefined> =>
      git.tryRead(["rev-parse", "--verify", "--quiet", `${name}^{commit}`]);
    if (!(await commitOf(branch))) continue;
    const current = (await git.tryRead(["symbolic-ref", "--quiet", "--short", "HEAD"])) ?? "HEAD";
    const isTrunk = /^(origin\/)?(main|master)$/.test(branch);
    const pairs = [...(isTrunk ? [[current, branch]] : []), ...[current, ...TRUNKS].map((other) => [branch, other])];
    for (const [name = "", other = ""] of pairs) {
      const [tip, against] = await Promise.all([commitOf(name), commitOf(other)]);
      const base = tip && against && (await git.tryRead(["merge-base", against, tip]));
      if (!base || base === tip) continue;
      const messages = await git.read(["log", "--reverse", "--no-merges", "-z", "--format=%B", `${base}..${tip}`]);
      return {
        title: t("{0}, since it left {1}", name, other),
        name: `the branch ${name}, since it left ${other}`,
        task: `${messages}`.split("\0").filter(Boolean),
        files: filesIn(workspace, git, `${await git.read(["diff", ...NAMES, base, tip, "--"])}`, base, tip),
      };
    }
    throw new Failure("nothing-to-read", t("{0} has no commits of its own since a merge base.", branch));
  }
  throw new Failure("no-branch", t("There is no branch {0}. git branch -a lists them.", branch));
}

export async function branchNames(chat: Needs): Promise<string[]> {
  const [git] = await repositories(chat, AbortSignal.timeout(5000));
  return (await git?.tryRead(["for-each-ref", "--format=%(refname:short)", "refs/heads"]))?.split("\n") ?? [];
}
