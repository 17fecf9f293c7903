import { Clash } from "../../proposal/applied";
import { Comparison, type Counts, type Hunk } from "../../proposal/comparison";
import { readCurrent } from "../../proposal/content";
import type { FileChange } from "../../proposal/file-change";
import type { Proposal } from "../../proposal/proposal";
import { named, StaleEdit } from "../../proposal/steps";
import { namesOf } from "../../proposal/store";
import { locate } from "../../file-tools/file-access";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import type { Completion, QuestionBody } from "../../protocol/state";
import { t } from "../../support/l10n";
import { hasMixedEndings } from "../../support/lines";
import { escapeMarkdown, fenced, safeSlice } from "../../support/text";
import type { Services } from "../feature";
import { sayNonePending } from "../pending-elsewhere";
import { someOf } from "../questions";
import { describeUndo, reviewOf } from "../review";
import { badUsage, completeWords, readSwitch, type SlashCommand } from "./slash";

type Needs = Services<"frontEnd" | "identity" | "redact" | "review" | "view" | "questions" | "permissions" | "turns">;

const MAX_SHOWN_DIFF = 200_000;

const proposalOf = (chat: Needs): Proposal => reviewOf(chat).proposal;
const filesOf = (changes: readonly FileChange[]): string[] => changes.map(({ file }) => file);
const unquoted = (args: string): string => args.trim().replace(/^"(.*)"$/, "$1");

/** The pending changes that a command's argument names. Says so when there are none. */
function chosen(chat: Needs, args: string): FileChange[] {
  const changes = proposalOf(chat).pending(args.trim() ? [unquoted(args)] : undefined);
  if (changes.length === 0) sayNonePending(chat);
  return changes;
}

/** A button names its own card with `card ID`, which more arguments may follow. */
function splitCard(args: string): { card?: string; rest: string } {
  const [, card, rest = args] = /^card (\w+)(?: +(.*))?$/s.exec(args.trim()) ?? [];
  return { card, rest: card !== undefined && rest === args ? "" : unquoted(rest) };
}

function completeFile(chat: Needs, args: string): Completion[] {
  return proposalOf(chat)
    .pending()
    .filter(({ path }) => path.toLowerCase().includes(args.trim().toLowerCase()))
    .map((change) => ({ kind: "argument", insert: change.path, label: change.path, detail: counted(change) }));
}

function counted({ added, removed }: Counts): string {
  return `+${added} −${removed}`;
}

function described({ operation, movedFrom = "", path }: FileChange): string {
  switch (operation) {
    case "create":
      return t("{0} (new)", path);
    case "folder":
      return t("{0} (new)", `${path}/`);
    case "delete":
      return t("{0} (deleted)", path);
    case "move":
      return `${movedFrom} → ${path}`;
    case "edit":
      return path;
  }
}

async function apply(chat: Needs, args: string): Promise<boolean> {
  const changes = chosen(chat, args);
  const proposal = proposalOf(chat);
  try {
    if (changes.length > 0) await proposal.apply(filesOf(changes));
    return changes.length > 0;
  } catch (error) {
    if (!(error instanceof StaleEdit)) throw error;
    const notice = chat.view.show({ kind: "notice", level: "error", text: error.message });
    chat.view.keepWhile(notice, () => proposal.isStale(error.file));
    return false;
  }
}

/** `card ID new` names the files that a turn has created. */
function discard(chat: Needs, args: string): Promise<void> {
  const proposal = proposalOf(chat);
  const { card, rest } = splitCard(args);
  if (card === undefined || rest !== "new") return proposal.discard(filesOf(chosen(chat, args)));
  const isNew = ({ status, operation }: FileChange): boolean =>
    status === "pending" && (operation === "create" || operation === "folder");
  return proposal.discard(filesOf(proposal.card(card).filter(isNew)));
}

async function reject(chat: Needs, args: string, signal: AbortSignal): Promise<void> {
  const changes = chosen(chat, args);
  if (changes.length === 0) return;
  const proposal = proposalOf(chat);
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
  if (answer?.option === "reject") await proposal.discard(stillPending(), answer.text);
}

async function showDiff(chat: Needs, args: string): Promise<void> {
  const proposal = proposalOf(chat);
  const word = args.trim().toLowerCase();
  const namesFile = proposalOf(chat)
    .pending()
    .some(({ path }) => path === args.trim());
  const { card, rest } = splitCard(args);
  if (card !== undefined) return showApplied(chat, card === "all" ? undefined : card, rest);
  if (word === "applied" && !namesFile) return showApplied(chat, undefined);
  if (word === "turn" && !namesFile) return showApplied(chat, proposal.applied.lastCard() ?? "");
  const hasApplied = proposal.applied.files().length > 0;
  if (!rest && hasApplied && proposal.pending().length === 0) return showApplied(chat, undefined);
  const isPending = (): boolean => proposal.overlay().isPending(locate(proposal.overlay(), rest).file);
  if (rest && !namesFile && hasApplied && !isPending() && appliedFile(chat, rest))
    return showApplied(chat, undefined, rest);

  const changes = chosen(chat, args);
  if (changes.length === 0) return;
  if (chat.frontEnd.can.showDiffs)
    return chat.frontEnd.open({ kind: "diff", file: rest ? changes[0]?.file : undefined });
  const sections: string[] = [];
  for (const { file } of changes) {
    const { before, after } = await proposal.sides(file);
    for (const change of proposal.pending([file]))
      sections.push(diffText(change, new Comparison(before, after).unified()));
  }
  chat.view.show({ kind: "card", title: t("Pending edits"), markdown: chat.redact(sections.join("\n\n")) });
}

function diffText(change: FileChange, diff: string): string {
  const parts = [
    `**${escapeMarkdown(described(change))}** ${[counted(change), change.detail].filter(Boolean).join(" · ")}`,
    change.warning && escapeMarkdown(change.warning),
    diff && fenced(safeSlice(diff, 0, MAX_SHOWN_DIFF), "diff"),
    diff.length > MAX_SHOWN_DIFF && t("The diff is cut at {0} characters.", MAX_SHOWN_DIFF),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function appliedFile(chat: Needs, input: string): string | undefined {
  const { workspace, applied } = proposalOf(chat);
  const files = applied.files().map((file) => ({ file }));
  return named(workspace, files, input)[0]?.file;
}

async function showApplied(chat: Needs, card: string | undefined, input = ""): Promise<void> {
  const file = input ? (appliedFile(chat, input) ?? input) : undefined;
  const diffs = await proposalOf(chat).applied.diffs(card, file);
  if (diffs.length === 0) return chat.view.notice("info", t("No applied edits are there to show."));
  if (chat.frontEnd.can.showDiffs) return chat.frontEnd.open({ kind: "applied", card, file });
  const sections = diffs.map(({ change, before, after, hunks }) => {
    const comparison = new Comparison(before, after);
    const withId = (hunk: Hunk): string => comparison.unified(2, [hunk]).replace(/@@\n/, `@@ ${hunk.id.slice(0, 4)}\n`);
    return diffText(change, hunks.length > 0 ? comparison.hunks().map(withId).join("\n") : comparison.unified());
  });
  sections.push(t("/revert FILE takes back a file's changes, and /revert FILE ID the one with that id."));
  chat.view.show({ kind: "card", title: t("Applied edits"), markdown: chat.redact(sections.join("\n\n")) });
}

async function revert(chat: Needs, args: string): Promise<void> {
  const { applied, workspace } = proposalOf(chat);
  const [, name = args, id] = /^(.+?)\s+([0-9a-f]{4,}[\d-]*)$/i.exec(args.trim()) ?? [];
  if (!name.trim()) throw badUsage("revert", "FILE [ID]");
  const whole = appliedFile(chat, unquoted(args));
  const file = whole ?? appliedFile(chat, unquoted(name));
  if (!file) throw new Error(t("This chat has applied no edit to {0}.", name));
  if (whole || id === undefined) {
    await applied.revert(file, undefined).catch((error: unknown) => {
      throw error instanceof Clash
        ? new Error(t("Your later changes to {0} stand in the way.", workspace.display(file)))
        : error;
    });
    return chat.view.notice("info", describeUndo(workspace, { files: [file], kept: [] }));
  }
  // A turn's diff has hunks of its own where a later turn changed the same lines.
  for (const card of [undefined, applied.lastCard()]) {
    const hunks =
      (await applied.diffs(card, file))[0]?.hunks.filter((hunk) => hunk.id.startsWith(id.toLowerCase())) ?? [];
    if (hunks.length > 1)
      throw new Error(
        t("Several changes have that id. Give one of these: {0}", hunks.map((hunk) => hunk.id).join(", ")),
      );
    if (!hunks[0]) continue;
    await applied.revert(file, hunks[0].id, card);
    return chat.view.notice(
      "info",
      t("That change to {0} is reverted. /undo brings it back.", workspace.display(file)),
    );
  }
  throw new Error(t("That change is no longer as it was shown. Look at the diff again."));
}

async function undo(chat: Needs, args: string, signal: AbortSignal): Promise<void> {
  const review = reviewOf(chat);
  const { card, rest } = splitCard(args.toLowerCase());
  if (rest === "discard") return restore(chat, "");
  if (rest !== "" && rest !== "turn") throw badUsage("undo", "[turn | discard]");
  const scope = card !== undefined ? { card } : rest === "turn" ? "turn" : "batch";
  const undone = await review.askingOnClash((keep) => review.proposal.applied.undo(scope, keep), signal);
  chat.view.notice("info", describeUndo(review.proposal.workspace, undone) || t("There is nothing to undo."));
}

async function redo(chat: Needs, args: string, signal: AbortSignal): Promise<void> {
  const review = reviewOf(chat);
  const { card, rest } = splitCard(args);
  if (rest !== "") throw badUsage("redo", "");
  const { applied, workspace } = review.proposal;
  const { files, kept } = await review.askingOnClash((keep) => applied.redo(card, keep), signal);
  const sentences = [
    files.length > 0 && t("Applied again: {0}.", namesOf(workspace, files)),
    kept.length > 0 && t("The edits to {0} stay undone.", namesOf(workspace, kept)),
  ];
  chat.view.notice("info", sentences.filter(Boolean).join(" ") || t("There is nothing to redo."));
}

async function restore(chat: Needs, args: string): Promise<void> {
  const proposal = proposalOf(chat);
  const { card, rest } = splitCard(args);
  const files = await proposal.restore({ card, file: rest || undefined });
  if (files.length === 0) chat.view.notice("info", t("There is no discarded edit to bring back."));
  else if (card === undefined) chat.view.notice("info", t("Pending again: {0}.", namesOf(proposal.workspace, files)));
}

function changeRow(change: FileChange): Row {
  const pending = change.status === "pending";
  const review = commandAction(t("Review"), "diff", pending ? change.file : `card all ${change.file}`);
  return {
    label: described(change),
    detail: `${counted(change)} · ${pending ? t("pending") : t("applied")}`,
    actions: change.operation === "folder" ? [] : [review],
  };
}

async function showChanges(chat: Needs): Promise<void> {
  const proposal = proposalOf(chat);
  await proposal.refresh();
  const changes = [...(await proposal.applied.diffs()).map(({ change }) => change), ...proposal.pending()];
  if (changes.length === 0) return chat.view.notice("info", t("This chat has changed no files."));
  const sum = (key: keyof Counts): number => changes.reduce((total, change) => total + change[key], 0);
  const total = counted({ added: sum("added"), removed: sum("removed") });
  chat.view.show({ kind: "card", title: t("Changes in this chat: {0}", total), rows: changes.map(changeRow) });
}

function setAutoApply(chat: Needs, args: string): void {
  const on = readSwitch("auto-apply", args.trim(), chat.permissions.now().autoApply);
  if (on && !chat.frontEnd.isTrusted()) throw new Error(t("Auto-apply needs a trusted workspace."));
  proposalOf(chat).setAutoApply(on);
  if (!on) return chat.view.notice("info", t("Auto-apply is off. Edits wait for your review."));
  chat.view.notice("info", t("Auto-apply is on. Edits are written without your review; /undo takes them back."));
}

async function saveApplied(chat: Needs, args: string): Promise<void> {
  const proposal = proposalOf(chat);
  const { workspace } = proposal;
  const resolved = workspace.resolve(args.trim(), "write");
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

const atAnyTime = { whileBusy: true, needsWorkspace: true };
const onPending = { ...atAnyTime, usage: "[FILE]", complete: completeFile };

export const reviewCommands: SlashCommand<Needs>[] = [
  {
    ...onPending,
    name: "apply",
    description: () => t("Apply the pending edits"),
    run: async (chat, args) => void (await apply(chat, args)),
  },
  {
    ...onPending,
    name: "apply-continue",
    hidden: true,
    description: () => t("Apply and continue"),
    async run(chat, args) {
      if (await apply(chat, args)) await chat.turns.goOn();
    },
  },
  {
    ...onPending,
    name: "discard",
    description: () => t("Discard the pending edits"),
    run: discard,
  },
  { ...onPending, name: "reject", description: () => t("Discard an edit and tell the model why"), run: reject },
  {
    ...atAnyTime,
    name: "restore",
    usage: "[FILE]",
    description: () => t("Bring back the last discarded edits"),
    run: restore,
  },
  {
    ...onPending,
    name: "diff",
    usage: "[FILE | turn | applied]",
    description: () => t("Show the pending or the applied edits"),
    complete: (chat, args) => [...completeFile(chat, args), ...completeWords("turn", "applied")(chat, args)],
    run: showDiff,
  },
  {
    name: "undo",
    usage: "[turn | discard]",
    needsWorkspace: true,
    description: () => t("Take back the last applied edits"),
    complete: completeWords("turn", "discard"),
    run: undo,
  },
  { name: "redo", needsWorkspace: true, description: () => t("Apply again what was last undone"), run: redo },
  {
    name: "revert",
    usage: "FILE [ID]",
    needsWorkspace: true,
    description: () => t("Take back one applied file or change"),
    run: revert,
  },
  { ...atAnyTime, name: "changes", description: () => t("List the files that this chat changed"), run: showChanges },
  {
    ...atAnyTime,
    name: "auto-apply",
    usage: "[on|off]",
    description: () => t("Apply edits without review"),
    complete: completeWords("on", "off"),
    run: setAutoApply,
  },
  { ...atAnyTime, name: "save-applied", hidden: true, description: () => t("Save"), run: saveApplied },
];
