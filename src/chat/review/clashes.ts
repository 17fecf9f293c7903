// The two ways on from a pending edit that clashes with today's file: the user merges it, or the model redoes it.
import path from "node:path";
import { Comparison } from "../../proposal/comparison";
import type { FileChange } from "../../proposal/file-change";
import { withDiff } from "../../proposal/review-notes";
import { commandAction, type Action } from "../../protocol/intents";
import { firstMarker } from "../../support/conflicts";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import type { Services } from "../feature";
import { proposalOf } from "../review";

type Needs = Services<"frontEnd" | "review" | "view" | "turns" | "briefing">;

/** The model reads the rest of its edits in the chat. */
const MAX_TOLD_DIFFS = 10;

export function waysOn({ clash, path: shown }: FileChange): Action[] {
  const redo = commandAction(t("Let the model redo it"), "rework");
  return clash === "mergeable" ? [commandAction(t("Merge"), "merge", shown), redo] : [redo];
}

async function clashing(chat: Needs, files: readonly string[] | undefined): Promise<FileChange[]> {
  const proposal = proposalOf(chat);
  await proposal.takeInTyping();
  await proposal.refresh();
  const changes = proposal.pending(files).filter(({ clash }) => clash);
  if (changes.length === 0) chat.view.notice("no-clash", t("No pending edit clashes with your files."));
  return changes;
}

/** Shows the first clash in the diff, whose proposed side can be typed in, or else goes through them in `$EDITOR`. */
export async function mergeByHand(
  chat: Needs,
  files: readonly string[] | undefined,
  signal: AbortSignal,
): Promise<void> {
  const [proposal, changes] = [proposalOf(chat), await clashing(chat, files)];
  const mergeable = changes.filter(({ clash }) => clash === "mergeable");
  if (changes[0] && !mergeable[0]) {
    const text = t("{0} There are no lines to merge: let the model redo it, or discard it.", changes[0].warning ?? "");
    throw new Failure("stale-edit", text);
  }
  for (const { file, path: shown } of mergeable) {
    const { after } = await proposal.sides(file);
    if (chat.frontEnd.can.showDiffs) return chat.frontEnd.open({ kind: "diff", file, line: firstMarker(after) + 1 });
    let typed = after;
    await chat.frontEnd.editText(path.basename(file), after, (text) => (typed = text), signal);
    await proposal.amend(file, typed, after);
    if (firstMarker(typed) >= 0)
      return chat.view.notice("stale-edit", t("{0} still has conflict markers. /merge opens it again.", shown));
    chat.view.notice("merged", t("{0} is merged, and waits to be applied.", shown));
  }
}

/** The clashing edits stay until new ones take their place, so a turn that fails loses nothing. */
export async function rework(chat: Needs, files: readonly string[] | undefined): Promise<void> {
  const [proposal, changes] = [proposalOf(chat), await clashing(chat, files)];
  if (changes.length === 0) return;
  for (const [index, { file, path: shown, operation }] of changes.entries()) {
    const { base, text } = proposal.overlay().entryOf(file) ?? { base: "", text: "" };
    const diff = index < MAX_TOLD_DIFFS ? withDiff(proposal.workspace, file, new Comparison(base, text)) : ".";
    chat.briefing.tell(`Your change to ${shown} (${operation}) no longer fits${diff}`);
  }
  chat.briefing.tell(
    "The user asks you to read those files again, and redo that on them. Keep what has changed since.",
  );
  const names = changes.map((change) => change.path).join(", ");
  chat.view.notice("reworking", t("The model was asked to redo its edits to {0} on today's files.", names));
  await chat.turns.goOn();
}
