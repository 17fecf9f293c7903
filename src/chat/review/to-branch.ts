import { BRANCH_VERDICT } from "../../log/stored-verdict";
import { namesOf } from "../../proposal/names";
import { t } from "../../support/l10n";
import type { Services } from "../feature";
import { allPending, proposalOf } from "../review";
import { beforeDelivery } from "./delivered";

type Needs = Services<"frontEnd" | "log" | "review" | "title" | "view" | "parts">;

/** Commits the chat's result to a new branch, and says what that holds and what it does not. */
export async function applyToBranch(chat: Needs, name: string): Promise<void> {
  // Storing a file runs the repository's own filters, as `git add` does.
  if (!chat.frontEnd.isTrusted()) throw new Error(t("Making a branch needs a trusted workspace."));
  const proposal = proposalOf(chat);
  const tryDelivered = await beforeDelivery(chat);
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
  const verdict = await tryDelivered(name);
  if (allPending(proposal).length === 0) chat.log.setFact(BRANCH_VERDICT, verdict);
}
