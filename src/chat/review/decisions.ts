// Carries out what the user decides about the edits. A button and its slash command end in the same function here.
import { UndoConflict, type UndoScope } from "../../proposal/applied";
import { readCurrent } from "../../proposal/content";
import type { FileChange } from "../../proposal/file-change";
import type { Proposal } from "../../proposal/proposal";
import { StaleEdit } from "../../proposal/plan-apply";
import { namesOf } from "../../proposal/names";
import { commandAction } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import type { ReviewIntent } from "../../protocol/review";
import type { QuestionBody } from "../../protocol/state";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { hasMixedEndings } from "../../support/lines";
import type { Services } from "../feature";
import { someOf } from "../questions";
import { proposalOf, reviewOf } from "../review";
import { waysOn } from "./clashes";
import { applyToBranch } from "./to-branch";

type Needs = Services<
  "parts" | "frontEnd" | "log" | "otherChats" | "review" | "view" | "questions" | "title" | "turns"
>;
type IntentOf<Kind> = Omit<Extract<ReviewIntent, { kind: Kind }>, "kind">;

/** Rejects with the reason. */
export async function decide(chat: Needs, intent: ReviewIntent, signal: AbortSignal): Promise<void> {
  const proposal = proposalOf(chat);
  switch (intent.kind) {
    case "apply":
      return apply(chat, intent);
    case "applyToBranch":
      return applyToBranch(chat, intent.name);
    case "discard":
      return proposal.discard(filesOf(chosen(chat, intent.files)), intent.comment, {
        card: intent.card,
        git: intent.git ?? !intent.files,
      });
    case "reject":
      return reject(chat, intent, signal);
    case "restore":
      return restore(chat, intent);
    case "decideHunk":
      return proposal.decideHunk(intent.file, intent.hunk, intent.accept, intent.comment);
    case "amend":
      return proposal.amend(intent.file, intent.text, intent.shown);
    case "undo":
      return chat.turns.exclusively((held) => undo(chat, intent.scope, held));
    case "redo":
      return chat.turns.exclusively((held) => redo(chat, intent.card, held));
    case "revert":
      return revert(proposal, intent);
    case "save":
      return save(proposal, intent.file);
    case "lookAgain":
      return proposal.refresh(intent.files);
    default:
      return intent satisfies never;
  }
}

/** For a decision made in the chat itself, where the notice that an edit no longer fits stays until it does. */
export async function decideInChat(chat: Needs, intent: ReviewIntent, signal: AbortSignal): Promise<void> {
  try {
    await decide(chat, intent, signal);
  } catch (error) {
    if (!(error instanceof StaleEdit)) throw error;
    const actions = proposalOf(chat).pending([error.file]).flatMap(waysOn);
    const notice = chat.view.show(noticeItem("stale-edit", error.message, actions));
    chat.view.keepWhile(notice, () => proposalOf(chat).isStale(error.file));
  }
}

const filesOf = (changes: readonly FileChange[]): string[] => changes.map(({ file }) => file);

/** The pending changes to these files. Says so when nothing is pending. */
export function chosen(chat: Needs, files: readonly string[] | undefined): FileChange[] {
  const changes = proposalOf(chat).pending(files);
  if (changes.length + proposalOf(chat).commits.summaries().length === 0) sayNonePending(chat);
  return changes;
}

function sayNonePending({ otherChats, view }: Needs): void {
  const other = otherChats.latestWithPending();
  if (!other) return view.notice("nothing-pending", t("No edits are pending."));
  const text = t("No edits are pending in this chat, but some are in “{0}”.", other.title);
  view.notice("pending-elsewhere", text, [commandAction(t("Open that chat"), "sessions", other.name)]);
}

async function apply(chat: Needs, { files, card, andContinue }: IntentOf<"apply">): Promise<void> {
  const changes = chosen(chat, files);
  if (changes.length + proposalOf(chat).commits.summaries().length === 0) return;
  await proposalOf(chat).apply(filesOf(changes), { card });
  if (andContinue) await chat.turns.goOn();
}

async function reject(chat: Needs, { files, card }: IntentOf<"reject">, signal: AbortSignal): Promise<void> {
  const [changes, proposal] = [chosen(chat, files), proposalOf(chat)];
  if (changes.length === 0) return proposal.discard(files);
  const stillPending = (): string[] => filesOf(proposal.pending()).filter((file) => filesOf(changes).includes(file));
  const decided = new AbortController();
  const unsubscribe = proposal.onChange(() => stillPending().length === 0 && decided.abort());
  const question: QuestionBody = {
    topic: "confirm",
    title: t("Reject the edits to {0}?", someOf(changes.map(({ path }) => path))),
    detail: t("The model reads your comment with the next message."),
    input: { placeholder: t("What should be different?") },
    options: [
      { id: "reject", label: t("Reject"), role: "yes" },
      { id: "cancel", label: t("Cancel"), role: "no" },
    ],
  };
  const answer = await chat.questions
    .askAside(question, AbortSignal.any([signal, decided.signal]))
    .finally(unsubscribe);
  if (answer?.option === "reject") await proposal.discard(stillPending(), answer.text, { card, git: !files });
}

async function restore(chat: Needs, { card, file }: IntentOf<"restore">): Promise<void> {
  const files = await proposalOf(chat).restore({ card, file });
  if (files.length === 0) chat.view.notice("nothing-discarded", t("There is no discarded edit to bring back."));
  else if (card === undefined)
    chat.view.notice("pending-again", t("Pending again: {0}.", namesOf(proposalOf(chat).workspace, files)));
}

/** For a caller that holds the chat. */
export async function undo(chat: Needs, scope: UndoScope, signal: AbortSignal): Promise<void> {
  const review = reviewOf(chat);
  review.sayUndone(await review.askingOnClash((keep) => review.proposal.applied.undo(scope, keep), signal));
}

/** For a caller that holds the chat. */
export async function redo(chat: Needs, card: string | undefined, signal: AbortSignal): Promise<void> {
  const { applied, workspace } = proposalOf(chat);
  const { files, kept } = await reviewOf(chat).askingOnClash((keep) => applied.redo(card, keep), signal);
  const sentences = [
    files.length > 0 && t("Applied again: {0}.", namesOf(workspace, files)),
    kept.length > 0 && t("The edits to {0} stay undone.", namesOf(workspace, kept)),
  ];
  const text = sentences.filter(Boolean).join(" ");
  chat.view.notice(text ? "redone" : "nothing-to-redo", text || t("There is nothing to redo."));
}

export async function revert(proposal: Proposal, { file, hunk, card }: IntentOf<"revert">): Promise<void> {
  await proposal.applied.revert(file, hunk, card).catch((error: unknown) => {
    if (!(error instanceof UndoConflict)) throw error;
    throw new Failure("clash", t("Later changes to {0} stand in the way.", proposal.workspace.display(file)));
  });
}

async function save(proposal: Proposal, file: string): Promise<void> {
  const { workspace } = proposal;
  const resolved = workspace.resolve(file, "write");
  const current = await readCurrent(workspace, workspace.canonical(resolved));
  if (current?.document?.dirty) {
    if (current.uneditable) throw new Error(current.uneditable);
    if (hasMixedEndings(current.text)) {
      throw new Error(
        t(
          "{0} has mixed line endings, which the editor would make alike. To accept that, save it there.",
          resolved.path,
        ),
      );
    }
    await workspace.documents?.save(current.document.file);
  }
  await proposal.refresh([]);
}
