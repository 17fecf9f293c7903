import fs from "node:fs";
import { namesOf } from "../../proposal/store";
import { t } from "../../support/l10n";
import { Repository } from "../../workspace/git/repository";
import { verdictOf } from "../checking";
import type { Services } from "../feature";
import { proposalOf } from "../review";

type Needs = Services<"frontEnd" | "review" | "title" | "view" | "parts">;

/** Commits the chat's result to a new branch, and says what that holds and what it does not. */
export async function applyToBranch(chat: Needs, name: string): Promise<void> {
  // Storing a file runs the repository's own filters, as `git add` does.
  if (!chat.frontEnd.isTrusted()) throw new Error(t("Making a branch needs a trusted workspace."));
  const proposal = proposalOf(chat);
  const wasChecked = (await verdictOf(chat.parts))?.checks.some(({ outcome }) => outcome === "passed");
  const { commits, ignored, mixed, withheld, leftRefs } = await proposal.toBranch(name, chat.title.current());
  const names = (files: string[]): string => namesOf(proposal.workspace, files);
  const made =
    commits === 1
      ? t("The new branch {0} has 1 commit.", name)
      : t("The new branch {0} has {1} commits.", name, commits);
  chat.view.notice("branch-made", `${made} ${t("Your files, index and current branch are as they were.")}`);
  const warnings = [
    withheld.length > 0 &&
      t(
        "The chat's own commits hold a change to {0} that you rejected, so one commit takes their place.",
        names(withheld),
      ),
    mixed.length > 0 && t("In {0}, the branch has your uncommitted work too: the edits rest on it.", names(mixed)),
    ignored.length > 0 && t("git ignores {0}, so that is not on the branch.", names(ignored)),
    leftRefs && t("What the chat did to the stash and to other refs is not on the branch. /restore brings it back."),
  ];
  for (const warning of warnings) if (warning) chat.view.notice("not-on-branch", warning);
  const lacking = wasChecked ? [...(await usersWork(chat)), ...ignored] : [];
  if (lacking.length > 0)
    chat.view.notice(
      "branch-untested",
      t("The branch is not tested: it lacks what the checks saw in {0}.", names(lacking)),
    );
}

/** What is uncommitted and not the chat's, apart from where a script collects the output of this very run. */
async function usersWork(chat: Needs): Promise<string[]> {
  const { workspace, applied } = proposalOf(chat);
  const opened = await Promise.allSettled(workspace.roots.map((root) => Repository.open(root, chat.frontEnd.env)));
  const changes = await Promise.all(
    opened.filter((it) => it.status === "fulfilled").map(({ value }) => value.changes()),
  );
  const isOutput = (file: string): boolean =>
    /\.(patch|diff|log)$/.test(file) || fs.lstatSync(file, { throwIfNoEntry: false })?.size === 0;
  const own = new Set(applied.files());
  const others = changes.flat().filter(({ file, status }) => !own.has(file) && !(status === "??" && isOutput(file)));
  return [...new Set(others.map(({ file }) => file))];
}
