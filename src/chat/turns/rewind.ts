import { messageText } from "../../deepseek/wire";
import type { RecordOf } from "../../log/records";
import { splitCommand, type Intent } from "../../protocol/intents";
import { messageOf, resendBox } from "../../protocol/message";
import type { QuestionOption } from "../../protocol/state";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import type { Services } from "../feature";

type Needs = Services<"log" | "history" | "review" | "unsent" | "messages" | "questions" | "turns" | "commands">;

const DROPPED = "[Dropped, since the API refused it.]";

async function rewind(chat: Needs, id: string | null, restoreFiles: boolean): Promise<void> {
  if (chat.review) await chat.review.rewind(id, restoreFiles);
  else chat.log.rewindTo(id);
}

function lastTyped(chat: Needs): RecordOf<"user"> | undefined {
  return chat.log.last("user", (record) => record.typed !== undefined);
}

const messageGone = (): Error => new Error(t("That message is no longer part of this chat."));

/** Drops the last answer and asks again. The request is one that DeepSeek has cached. */
export async function retry(chat: Needs): Promise<void> {
  const message = lastTyped(chat);
  if (!message) throw new Error(t("There is nothing to retry yet."));
  await chat.messages.check();
  await rewind(chat, message.id, false);
  await chat.turns.send(undefined, true);
}

/** Goes on from just before an earlier message, with new text in its place. Its images and context go along. */
export async function resend(
  chat: Needs,
  { item, text, restoreFiles, without = [], withoutImages }: Extract<Intent, { kind: "resend" }>,
  closing: AbortSignal,
): Promise<void> {
  const { log, turns, unsent } = chat;
  const find = (): RecordOf<"user"> | undefined => log.last("user", ({ id }) => id === item);
  const found = find();
  const original = found ? chat.messages.given(found) : messageOf();
  const attachments = original.attachments.filter(({ label }) => !without.includes(label));
  unsent.write(resendBox(item));
  const message = unsent.take({ ...original, text, attachments, images: withoutImages ? [] : original.images });
  // A command such as /skill made the message, and makes it again.
  const command = splitCommand(text.trim());
  const remakes = command && found && !messageText(found.message).startsWith(original.text);
  let rewound = false;
  try {
    await turns.exclusively(async () => {
      const record = find();
      if (!record) throw messageGone();
      await chat.messages.check(message);
      await rewind(chat, log.path[log.path.indexOf(record) - 1]?.id ?? null, restoreFiles);
      rewound = true;
      if (!remakes) await turns.sendTaken(message);
    });
    if (!remakes || !rewound) return;
    unsent.sent(message);
    await chat.commands.run(command.name, command.args, closing);
  } catch (error) {
    if (remakes || unsent.isSending(message)) unsent.giveBack(message);
    throw error;
  }
}

/** For the holder of the chat. Nothing is sent: the message goes back into the input, whole. */
export async function goBack(chat: Needs, item: string, signal: AbortSignal): Promise<void> {
  const { log } = chat;
  const record = log.last("user", ({ id }) => id === item);
  if (!record) throw messageGone();
  const hasApplied = Boolean(chat.review?.proposal.applied.files().length);
  const options: QuestionOption[] = [
    { id: "restore", label: hasApplied ? t("Go back and restore files") : t("Go back"), role: "yes" },
    ...(hasApplied ? [{ id: "keep", label: t("Go back, keep files") }] : []),
    { id: "cancel", label: t("Cancel"), role: "no" },
  ];
  const title = t("Go back to before “{0}”?", oneLine(record.typed ?? "", 60));
  const detail = t("The message returns to the input. All that followed it leaves the chat, pending edits too.");
  const { option } = await chat.questions.ask({ topic: "confirm", title, detail, options }, signal);
  if (option !== "restore" && option !== "keep") return;
  const before = log.path.slice(0, log.path.indexOf(record));
  const start = before.findLastIndex(({ type }) => type === "turnStart");
  const joinedTurn = before.slice(start + 1).some(({ type }) => type === "assistant");
  await rewind(
    chat,
    (joinedTurn || start < 0 ? before : before.slice(0, start)).at(-1)?.id ?? null,
    option === "restore",
  );
  if (joinedTurn && start >= 0) log.append({ type: "turnEnd", outcome: "stopped" });
  chat.unsent.giveBack(chat.messages.given(record));
}

/** Blanks all that the model has not answered yet, so that a message that the API refuses cannot end the chat. */
export function dropUnanswered(chat: Needs): void {
  const { entries } = chat.history;
  const answer = chat.log.last("assistant", ({ guided }) => !guided);
  const summary = chat.log.last("break", (record) => record.summary !== undefined);
  const unanswered = entries.slice(entries.findLastIndex(({ id }) => id === answer?.id || id === summary?.id) + 1);
  const standing = unanswered.filter(({ message }) => messageText(message) !== DROPPED);
  // Notes are never told again, so they go only once nothing else is left to blame.
  const others = standing.filter(({ id }) => !chat.log.last("user", (record) => record.id === id)?.notes);
  const dropped = others.length > 0 ? others : standing;
  if (dropped.length === 0) {
    throw new Error(t("No message is waiting for an answer. To take back an earlier one, edit and resend it."));
  }
  const replace = Object.fromEntries(dropped.map(({ id }) => [id, DROPPED]));
  chat.log.append({ type: "break", reason: "repair", tokens: 0, replace });
  const typed = lastTyped(chat);
  if (typed && typed.id in replace) chat.unsent.giveBack(chat.messages.given(typed));
}
