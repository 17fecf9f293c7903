import fs from "node:fs";
import path from "node:path";
import { splitCommand, type FeatureIntent, type Intent, type Target } from "../protocol/intents";
import { distinct, messageOf, queuedBox, type Attachment, type Message } from "../protocol/message";
import { isReviewIntent } from "../protocol/review";
import { needsFolder } from "../support/errors";
import { t } from "../support/l10n";
import { listFiles } from "../workspace/ripgrep";
import type { Services } from "./feature";
import { decideInChat } from "./review/decisions";
import { goBack, resend } from "./turns/rewind";

type Needs = Services<
  | "parts"
  | "frontEnd"
  | "identity"
  | "title"
  | "otherChats"
  | "options"
  | "log"
  | "history"
  | "workspace"
  | "proposal"
  | "review"
  | "view"
  | "apiKey"
  | "unsent"
  | "questions"
  | "messages"
  | "turns"
  | "commands"
> & { toFeatures(intent: FeatureIntent): Promise<void> };

/** Does what the user asked. `closing` ends with the chat. */
export async function carryOut(
  chat: Needs,
  intent: Exclude<Intent, { kind: "draft" }>,
  attachments: readonly Attachment[],
  closing: AbortSignal,
): Promise<void> {
  const turns = chat.turns;
  switch (intent.kind) {
    case "send": {
      const text = intent.literal ? intent.text : intent.text.trim();
      const command = intent.literal ? undefined : splitCommand(text);
      const { images, guided, via } = intent;
      if (command)
        return typedCommand(chat, command, messageOf({ text, images, attachments: [...attachments], guided }), closing);
      if (!text && !images?.length) return;
      const message = messageOf({ text, images, attachments: [...attachments], guided });
      const take = chat.commands.named(via ?? "")?.take;
      return take ? keeping(chat, message, () => take(message, intent)) : turns.submit(message);
    }
    case "command":
      return chat.commands.run(intent.name, intent.args ?? "", closing);
    case "stop":
      chat.questions.dismissAside();
      return turns.stop();
    case "answer":
      return chat.questions.answer(intent.question, intent.answer);
    case "resend":
      return resend(chat, intent, closing);
    case "goBack":
      return turns.exclusively((signal) => goBack(chat, intent.item, signal));
    case "write":
      chat.unsent.write(intent.box, intent.text);
      // Its message may have been sent while this was on its way. The holder of a busy chat sweeps as it ends.
      if (!turns.busy && intent.box.startsWith(queuedBox(""))) chat.unsent.sweep();
      return turns.sendQueued();
    case "editQueued":
      chat.unsent.editQueued(intent.id, intent.text);
      return turns.sendQueued();
    case "setKey":
      return setKey(chat, intent.key, closing);
    case "open":
      return open(chat, intent.target, closing);
    case "openOutput":
      return chat.frontEnd.open({ kind: "text", title: t("Tool output"), text: chat.view.output(intent.item) });
    case "editDocument":
      return chat.questions.editDocument(intent.question);
    case "adoptSettings":
      return chat.options.adopt(chat.frontEnd.settings());
    default:
      return isReviewIntent(intent) ? decideInChat(chat, intent, closing) : chat.toFeatures(intent);
  }
}

/** A command whose text is a message takes the draft's images and context along. Any other leaves them there. */
function typedCommand(
  chat: Needs,
  { name, args }: { name: string; args: string },
  typed: Message,
  closing: AbortSignal,
): Promise<void> {
  const command = chat.commands.named(name);
  const take = args && !command?.words?.includes(args.toLowerCase()) ? command?.take : undefined;
  const run = (): Promise<void> =>
    name === "!" ? chat.toFeatures({ kind: "runShell", command: args }) : chat.commands.run(name, args, closing);
  if (!take) return keeping(chat, messageOf({ text: typed.text }), run);
  const draft = chat.unsent.get();
  const whole = {
    text: typed.text,
    images: [...draft.images, ...typed.images],
    attachments: distinct([...typed.attachments, ...draft.attachments]),
    guided: typed.guided ?? draft.guided,
  };
  chat.unsent.set({ images: [], attachments: [] });
  return keeping(chat, whole, () => take({ ...whole, text: args }));
}

async function keeping(chat: Needs, message: Message, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    chat.unsent.giveBack(message);
    throw error;
  }
}

async function setKey(chat: Needs, typed: string, signal: AbortSignal): Promise<void> {
  const key = chat.apiKey;
  try {
    await key.enter(typed, signal);
  } catch (error) {
    return key.refuse(error);
  }
  if (chat.log.last("turnEnd")?.outcome === "failed") await chat.turns.goOn();
}

/** Targets come from links in a model's text, so each is checked before a front end acts on it. */
async function open(chat: Needs, target: Target, signal: AbortSignal): Promise<void> {
  if (target.kind === "url" && !/^(https?|mailto):/i.test(target.url)) {
    throw new Error(t("Only web links are opened, and this is none: {0}", target.url));
  }
  if (target.kind !== "file") return chat.frontEnd.open(target);
  await chat.frontEnd.open({ ...target, path: await linkedFile(chat, target.path, signal) });
}

/** The file that a reference in a reply means. Models often write a bare name for a file deep in the tree. */
async function linkedFile(chat: Needs, reference: string, signal: AbortSignal): Promise<string> {
  const { workspace } = chat;
  if (!workspace) throw needsFolder();
  const { file } = workspace.resolve(reference, "read");
  if (fs.existsSync(file) || chat.proposal?.pending().some((change) => change.file === file)) return file;

  const matches = (candidate: string): boolean => `/${candidate}`.endsWith(`/${reference.replaceAll("\\", "/")}`);
  const read = chat.log.last("toolResult", ({ subject, failed }) => !failed && matches(subject));
  if (read) return workspace.resolve(read.subject, "read").file;
  for (const root of workspace.roots) {
    const found = (await listFiles(workspace.ripgrepPaths, { root, folder: root, signal })).find(matches);
    if (found) return workspace.resolve(path.join(root, found), "read").file;
  }
  throw new Error(t("There is no file {0} in the workspace.", reference));
}
