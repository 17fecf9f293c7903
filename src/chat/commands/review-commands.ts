import { locate } from "../../file-tools/file-access";
import { Comparison, type Counts, type Hunk } from "../../proposal/comparison";
import { byPath, type FileChange } from "../../proposal/file-change";
import { named } from "../../proposal/restore";
import { changedSinceShown } from "../../proposal/store";
import { commandAction, type Action } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import type { ReviewIntent } from "../../protocol/review";
import type { Completion } from "../../protocol/state";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { mapPaced } from "../../support/pace";
import { escapeMarkdown, fenced, safeSlice } from "../../support/text";
import type { Services } from "../feature";
import { describeUndo, proposalOf } from "../review";
import { mergeByHand, rework, waysOn } from "../review/clashes";
import { chosen, decide, decideInChat, redo, revert, undo } from "../review/decisions";
import { badUsage, completeWords, readSwitch, type SlashCommand } from "./slash";

type Needs = Services<
  | "parts"
  | "frontEnd"
  | "log"
  | "otherChats"
  | "redact"
  | "review"
  | "view"
  | "questions"
  | "permissions"
  | "title"
  | "turns"
  | "briefing"
>;

const MAX_SHOWN_DIFF = 200_000;

const unquoted = (args: string): string => args.trim().replace(/^"(.*)"$/, "$1");
const filesIn = (args: string): string[] | undefined => (args.trim() ? [unquoted(args)] : undefined);

const APPLY_USAGE = "[FILE | --to-branch NAME]";

function applyIntent(args: string): ReviewIntent {
  const [asked, name] = /^--to-branch(?:[\s=]+(.*))?$/s.exec(args.trim()) ?? [];
  if (asked && !name) throw badUsage("apply", APPLY_USAGE);
  return name ? { kind: "applyToBranch", name: unquoted(name) } : { kind: "apply", files: filesIn(args) };
}

function completeFile(chat: Needs, args: string): Completion[] {
  return proposalOf(chat)
    .pending()
    .filter(({ path }) => path.toLowerCase().includes(args.trim().toLowerCase()))
    .map((change) => ({ kind: "argument", insert: change.path, label: change.path, detail: counted(change) }));
}

/** Where no line differs, it says what does. */
function counted({ added, removed, detail }: Counts & Pick<FileChange, "detail">): string {
  return [added + removed > 0 && `+${added} −${removed}`, detail].filter(Boolean).join(" · ");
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

async function showDiff(chat: Needs, args: string): Promise<void> {
  const proposal = proposalOf(chat);
  const word = args.trim().toLowerCase();
  const namesFile = proposal.pending().some(({ path }) => path === args.trim());
  const rest = unquoted(args);
  if (word === "applied" && !namesFile) return showApplied(chat, undefined);
  if (word === "turn" && !namesFile) return showApplied(chat, proposal.applied.lastCard() ?? "");
  const hasApplied = proposal.applied.files().length > 0;
  if (!rest && proposal.pending().length === 0 && proposal.commits.summaries().length > 0) return showChanges(chat);
  if (!rest && hasApplied && proposal.pending().length === 0) return showApplied(chat, undefined);
  const isPending = (): boolean => proposal.overlay().isPending(locate(proposal.overlay(), rest).file);
  if (rest && !namesFile && hasApplied && !isPending() && appliedFile(chat, rest))
    return showApplied(chat, undefined, rest);

  const changes = chosen(chat, filesIn(args)).sort(byPath);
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
    `**${escapeMarkdown(described(change))}** ${counted(change)}`,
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
  const diffs = (await proposalOf(chat).applied.diffs(card, file)).sort((a, b) => byPath(a.change, b.change));
  if (diffs.length === 0) return chat.view.notice("nothing-applied", t("No applied edits are there to show."));
  if (chat.frontEnd.can.showDiffs) return chat.frontEnd.open({ kind: "applied", card, file });
  const sections = await mapPaced(diffs, ({ change, before, after, hunks }) => {
    const comparison = new Comparison(before, after);
    const withId = (hunk: Hunk): string => comparison.unified(2, [hunk]).replace(/@@\n/, `@@ ${hunk.id.slice(0, 4)}\n`);
    return diffText(change, hunks.length > 0 ? comparison.hunks().map(withId).join("\n") : comparison.unified());
  });
  sections.push(t("/revert FILE takes back a file's changes, and /revert FILE ID the one with that id."));
  chat.view.show({ kind: "card", title: t("Applied edits"), markdown: chat.redact(sections.join("\n\n")) });
}

async function revertTyped(chat: Needs, args: string): Promise<void> {
  const { applied, workspace } = proposalOf(chat);
  const [, name = args, id] = /^(.+?)\s+([0-9a-f]{4,}[\d-]*)$/i.exec(args.trim()) ?? [];
  if (!name.trim()) throw badUsage("revert", "FILE [ID]");
  const whole = appliedFile(chat, unquoted(args));
  const file = whole ?? appliedFile(chat, unquoted(name));
  if (!file) throw new Error(t("This chat has applied no edit to {0}.", name));
  if (whole || id === undefined) {
    await revert(proposalOf(chat), { file });
    return chat.view.notice("undone", describeUndo(workspace, { files: [file], kept: [] }));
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
    await revert(proposalOf(chat), { file, hunk: hunks[0].id, card });
    const text = t("That change to {0} is reverted. /undo brings it back.", workspace.display(file));
    return chat.view.notice("reverted", text);
  }
  throw changedSinceShown();
}

function undoTyped(chat: Needs, args: string, signal: AbortSignal): Promise<void> {
  const word = args.trim().toLowerCase();
  if (word === "discard") return decide(chat, { kind: "restore" }, signal);
  if (word !== "" && word !== "turn") throw badUsage("undo", "[turn | discard]");
  return undo(chat, word || "batch", signal);
}

function changeRow(change: FileChange, pending: ReadonlySet<string>): Row {
  const { file, path, status } = change;
  const isPending = status === "pending";
  // /diff FILE prefers a pending edit.
  const typed = `/diff ${pending.has(file) ? "applied" : path}`;
  const review: Action = isPending
    ? commandAction(t("Review"), "diff", file)
    : { label: t("Review"), intent: { kind: "open", target: { kind: "applied", file } }, typed };
  return {
    label: described(change),
    detail: [counted(change), isPending ? t("pending") : t("applied"), change.clash && change.warning]
      .filter(Boolean)
      .join(" · "),
    actions: change.clash ? waysOn(change) : change.operation === "folder" ? [] : [review],
  };
}

async function showChanges(chat: Needs): Promise<void> {
  const proposal = proposalOf(chat);
  await proposal.refresh();
  const [applied, pending] = [await proposal.applied.diffs(), proposal.pending()];
  const changes = [...applied.map(({ change }) => change), ...pending].sort(byPath);
  const git = proposal.commits.summaries().flatMap(({ commits, effects, blocked }) => {
    const lines = blocked
      ? [blocked]
      : [...commits.map(({ id, subject }) => `${id.slice(0, 7)} ${subject}`), ...effects];
    return lines.map((label) => ({ label, detail: t("pending") }));
  });
  if (changes.length + git.length === 0)
    return chat.view.notice("nothing-changed", t("This chat has changed no files."));
  const files = new Set(pending.map(({ file }) => file));
  const rows = await mapPaced(changes, (change) => changeRow(change, files));
  const sum = (key: keyof Counts): number => changes.reduce((total, change) => total + change[key], 0);
  const total = counted({ added: sum("added"), removed: sum("removed") });
  chat.view.show({
    kind: "card",
    title: total ? t("Changes in this chat: {0}", total) : t("Changes in this chat"),
    rows: [...rows, ...git],
  });
}

function setAutoApply(chat: Needs, args: string): void {
  const on = readSwitch("auto-apply", args.trim(), chat.permissions.now().autoApply);
  if (on && !chat.frontEnd.isTrusted()) throw new Failure("untrusted", t("Auto-apply needs a trusted workspace."));
  proposalOf(chat).setAutoApply(on);
  if (!on) return chat.view.notice("auto-off", t("Auto-apply is off. Edits wait for your review."));
  chat.view.notice("auto-on", t("Auto-apply is on. Edits are written without your review; /undo takes them back."));
}

const atAnyTime = { whileBusy: true, needsWorkspace: true };
const onPending = { ...atAnyTime, usage: "[FILE]", complete: completeFile };

export const reviewCommands: SlashCommand<Needs>[] = [
  {
    ...onPending,
    name: "apply",
    usage: APPLY_USAGE,
    description: () => t("Apply the pending edits"),
    run: (chat, args, signal) => decideInChat(chat, applyIntent(args), signal),
  },
  {
    ...onPending,
    name: "discard",
    description: () => t("Discard the pending edits"),
    run: (chat, args, signal) => decide(chat, { kind: "discard", files: filesIn(args) }, signal),
  },
  {
    ...onPending,
    name: "reject",
    description: () => t("Discard an edit and tell the model why"),
    run: (chat, args, signal) => decide(chat, { kind: "reject", files: filesIn(args) }, signal),
  },
  {
    ...onPending,
    name: "merge",
    description: () => t("Merge an edit that clashes with your file"),
    run: (chat, args, signal) => mergeByHand(chat, filesIn(args), signal),
  },
  {
    ...onPending,
    name: "rework",
    description: () => t("Let the model redo the edits that clash with your files"),
    run: (chat, args) => rework(chat, filesIn(args)),
  },
  {
    ...atAnyTime,
    name: "restore",
    usage: "[FILE]",
    description: () => t("Bring back the last discarded edits"),
    run: (chat, args, signal) => decide(chat, { kind: "restore", file: unquoted(args) || undefined }, signal),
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
    run: undoTyped,
  },
  {
    name: "redo",
    needsWorkspace: true,
    description: () => t("Apply again what was last undone"),
    run(chat, args, signal) {
      if (args.trim()) throw badUsage("redo", "");
      return redo(chat, undefined, signal);
    },
  },
  {
    name: "revert",
    usage: "FILE [ID]",
    needsWorkspace: true,
    description: () => t("Take back one applied file or change"),
    run: revertTyped,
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
];
