import { formatCount } from "../../cost/format";
import type { BreakBody, RecordOf } from "../../log/records";
import type { BranchChoice, Harvest, LoopEvent, LoopFacts, PauseReason, Repair } from "../../loop/events";
import type {} from "../../loop/turn";
import { commandAction } from "../../protocol/intents";
import { noticeItem, type ItemBody, type NoticeItem, type ToolItem, type UserItem } from "../../protocol/items";
import type { ChatState } from "../../protocol/state";
import { t } from "../../support/l10n";
import type { NoticeCode } from "../../support/notice-codes";
import { escapeMarkdown, fenced, safeSlice } from "../../support/text";

export const PREVIEW_LENGTH = 4000;

export function userItem({ typed = "", attached = [], given, message }: RecordOf<"user">): UserItem {
  const images = typeof message.content === "string" ? 0 : message.content.length - 1 - (given?.mentionedImages ?? 0);
  const context = given?.labels ?? [];
  return { kind: "user", text: typed, attached: [...new Set([...context, ...attached])], context, images };
}

export function toolItem(
  { name, subject, failed, image }: { name: string; subject: string; failed?: boolean; image?: string },
  output: string,
  hasMore: boolean,
): ToolItem {
  const clipped = output.length > PREVIEW_LENGTH;
  const text = clipped ? safeSlice(output, 0, PREVIEW_LENGTH) : output;
  return {
    kind: "tool",
    name,
    subject,
    status: failed ? "failed" : "done",
    text,
    clipped: clipped || hasMore,
    ...(image && { image }),
  };
}

export function breakItem(record: BreakBody): NoticeItem {
  const price = record.tokens > 0 ? ` ${t("About {0} tokens are cached anew.", formatCount(record.tokens))}` : "";
  const [code, text] = describeBreak(record);
  return noticeItem(code, text + price);
}

function describeBreak({ reason, choice, summary, replace }: BreakBody): [NoticeCode, string] {
  switch (reason) {
    case "model":
      return ["model-changed", t("The model is now {0}.", choice?.model ?? "")];
    case "effort":
      return ["effort-changed", t("The effort is now {0}.", choice?.effort ?? "")];
    case "thinking":
      return ["thinking-changed", choice?.thinking ? t("Thinking is on.") : t("Thinking is off.")];
    case "compaction":
      return summary
        ? ["summarised", t("Compacted: a summary now stands in for the earlier history.")]
        : ["shortened", t("Compacted: long tool results were shortened ({0}).", Object.keys(replace ?? {}).length)];
    case "import":
      return ["imported", t("Copied from Reasonix. The original is unchanged.")];
    case "refresh":
      return ["prefix-refreshed", t("The prefix was written again from today's notes, memory and tools.")];
    case "repair":
      return replace
        ? ["part-dropped", t("Dropped what the API refused.")]
        : ["history-mended", t("Repaired a damaged part of the history.")];
  }
}

const FACT_ITEMS: { [Key in keyof LoopFacts]: (value: LoopFacts[Key]) => ItemBody } = {
  repair: (repair) => noticeItem(...describeRepair(repair)),
  harvest: (harvest) => ({ kind: "card", title: t("Harvested from the reasoning"), markdown: harvestText(harvest) }),
  branches: branchesItem,
  paused: (reason) =>
    noticeItem(...describePause(reason), [{ ...commandAction(t("Continue"), "continue"), primary: true }]),
  sideCallFailed: ({ purpose, cause }) =>
    purpose === "guided"
      ? noticeItem("guided-failed", t("Guided thinking failed, and the turn goes on without it: {0}", cause))
      : noticeItem("harvest-failed", t("The harvest failed; the answer is not affected: {0}", cause)),
  fieldsLeftOut: ({ host, fields }) =>
    noticeItem(
      "field-left-out",
      t(
        "{0} refuses {1}, so requests now go without that, and the server's own default applies.",
        host,
        fields.join(", "),
      ),
    ),
  historyDropped: ({ host, tokens }) =>
    noticeItem(
      "history-dropped",
      t(
        "{0} seems to drop this chat's oldest messages: its count stopped growing at {1} tokens. The model may have lost the task. Give the server a larger context (in Ollama, OLLAMA_CONTEXT_LENGTH), or run /compact.",
        host,
        tokens,
      ),
    ),
  summaryFailed: ({ cause }) =>
    noticeItem(
      "summary-from-excerpts",
      t(
        "The window is full, and the model wrote no summary: {0}. Excerpts of the messages serve as one, so repeat what it must not lose.",
        cause,
      ),
    ),
};

/** The item for one of the loop's facts. */
export function factItem(key: string, value: unknown): ItemBody | undefined {
  if (!Object.hasOwn(FACT_ITEMS, key)) return undefined;
  try {
    return (FACT_ITEMS[key as keyof LoopFacts] as (value: unknown) => ItemBody)(value);
  } catch {
    // A damaged fact loses its own row, and not the whole chat.
    return undefined;
  }
}

function describeRepair({ kind, tool = "" }: Repair): [NoticeCode, string] {
  switch (kind) {
    case "flatten":
      return ["arguments-nested", t("Nested the flat arguments of {0} again.", tool)];
    case "scavenge":
      return ["call-recovered", t("Recovered a call to {0} that had leaked into the text.", tool)];
    case "arguments":
      return ["arguments-mended", t("Mended the arguments of {0}.", tool)];
    case "cutOff":
      return ["call-cut-off", t("A call to {0} was cut off, so it was refused and asked for again.", tool)];
    case "storm":
      return ["loop-stopped", t("Stopped a loop: {0} kept giving the same result for the same arguments.", tool)];
    case "empty":
      return ["reply-empty", t("The reply was empty or broken, so it was asked for again.")];
    case "interrupted":
      return ["call-interrupted", t("{0} was interrupted. Its outcome is unknown, and it is not run again.", tool)];
  }
}

function describePause(reason: PauseReason): [NoticeCode, string] {
  switch (reason) {
    case "steps":
      return ["step-limit", t("Paused: this turn reached its step limit (the maxSteps setting).")];
    case "repeatedCall":
      return ["call-loop", t("Paused: the model was in a loop, repeating one call.")];
    case "repeatedThought":
      return ["thought-loop", t("Paused: the model's thinking was in a loop.")];
    case "length":
      return ["output-limit", t("Paused: the reply reached the output limit and is cut off.")];
  }
}

function harvestText({ subgoals, hypotheses, uncertainties, rejectedPaths }: Harvest): string {
  const groups: [string, string[]][] = [
    [t("Subgoals"), subgoals],
    [t("Hypotheses"), hypotheses],
    [t("Uncertainties"), uncertainties],
    [t("Rejected paths"), rejectedPaths],
  ];
  const filled = groups.filter(([, phrases]) => phrases.length > 0);
  const list = (phrases: string[]): string => phrases.map((phrase) => `- ${escapeMarkdown(phrase)}`).join("\n");
  return filled.map(([title, phrases]) => `**${title}**\n\n${list(phrases)}`).join("\n\n") || t("Nothing of note.");
}

function branchesItem({ chosen, by, samples }: BranchChoice): ItemBody {
  const reasons = {
    agreement: t("most agreement"),
    edits: t("its edits match the files"),
    uncertainties: t("fewest uncertainties"),
    order: t("no difference that counts"),
  };
  const others = samples.flatMap((text, index) => {
    return index === chosen ? [] : `**${t("Branch {0}", index + 1)}**\n\n${fenced(text)}`;
  });
  const title = t("Branch {0} of {1} chosen: {2}", chosen + 1, samples.length, reasons[by]);
  return { kind: "card", title, markdown: others.join("\n\n"), folded: true };
}

const SIZE_STEP = 1000;

/** What to say that a busy chat is doing, where an event changes that. */
export function activityFor(event: LoopEvent): ChatState["activity"] {
  switch (event.kind) {
    case "reasoning":
      return { text: t("Thinking…") };
    case "text":
      return { text: t("Writing…") };
    case "call": {
      const size = event.size - (event.size % SIZE_STEP);
      if (size === 0) return { text: t("Preparing {0}…", event.name) };
      return { text: t("Preparing {0} ({1} characters)…", event.name, formatCount(size)) };
    }
    case "retry":
      return {
        text: `${event.error.message} · ${t("Attempt {0} of {1}", event.attempt, event.attempts)}`,
        until: event.until,
      };
    case "branching":
      return { text: t("Sampling branches: {0} of {1} done…", event.done, event.total) };
    case "phase":
      return { text: phaseText(event.phase) };
    case "discard":
    case "toolProgress":
      return undefined;
  }
}

function phaseText(phase: Extract<LoopEvent, { kind: "phase" }>["phase"]): string {
  switch (phase) {
    case "reply":
      return t("Asking DeepSeek…");
    case "slow":
      return t("DeepSeek has gone quiet. Still waiting…");
    case "guided":
      return t("Working out which guidelines apply…");
    case "tools":
      return t("Running tools…");
    case "harvest":
      return t("Harvesting the reasoning…");
    case "summary":
      return t("Summarising the history…");
  }
}
