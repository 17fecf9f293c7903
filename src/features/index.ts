import fs from "node:fs";
import { ChatSession } from "../chat/chat-session";
import { chatCommands } from "../chat/commands/chat-commands";
import { contextCommands } from "../chat/commands/context-commands";
import { infoCommands } from "../chat/commands/info-commands";
import { modelCommands } from "../chat/commands/model-commands";
import { reviewCommands } from "../chat/commands/review-commands";
import { setupCommands } from "../chat/commands/setup-commands";
import { defineFeature, type Feature, type Services } from "../chat/feature";
import { copyReasonixChat, pendingAsBlocks } from "../chat/import-chat";
import { Resumption } from "../chat/turns/resumption";
import { ChatFile, newHeader } from "../log/chat-file";
import { locateChat, newChatName, safeChatName } from "../log/chat-folder";
import { ChatLog, factKey } from "../log/chat-log";
import { readReasonixChat, type ReasonixChat } from "../log/reasonix-chats";
import type { Chat, ChatOptions } from "../protocol/chat";
import type { CommandInfo } from "../protocol/intents";
import { t } from "../support/l10n";
import { commitFeature } from "./commit";
import { doctorFeature } from "./doctor";
import { hooksFeature } from "./hooks";
import { longChatsFeature } from "./long-chats";
import { mcpFeature } from "./mcp";
import { memoryFeature } from "./memory";
import { mentionsFeature } from "./mentions";
import { meterFeature } from "./meter";
import { neighboursFeature } from "./neighbours";
import { offPeakFeature } from "./off-peak";
import { planFeature } from "./plan";
import { PLAN } from "./plan/planning";
import { projectFeature } from "./project";
import { shellFeature } from "./shell";
import { sideQuestionsFeature } from "./side-questions";
import { skillsFeature } from "./skills";
import { updatesFeature } from "./updates";
import { webFeature } from "./web";

/** The order is that of the guards, of the tools in the prefix and of the commands in /help. */
const FEATURES: readonly Feature[] = [
  defineFeature({ commands: [...infoCommands, ...chatCommands] }),
  doctorFeature,
  planFeature,
  hooksFeature,
  defineFeature({ commands: reviewCommands }),
  mentionsFeature,
  commitFeature,
  shellFeature,
  neighboursFeature,
  defineFeature({ commands: [...modelCommands, ...contextCommands] }),
  projectFeature,
  sideQuestionsFeature,
  memoryFeature,
  skillsFeature,
  webFeature,
  mcpFeature,
  offPeakFeature,
  meterFeature,
  longChatsFeature,
  defineFeature({
    create: (chat: Services<"frontEnd" | "identity" | "log" | "history" | "parts" | "view" | "unsent" | "turns">) => ({
      resumption: new Resumption(chat),
    }),
    commands: setupCommands,
  }),
  updatesFeature,
];

const BEGUN = factKey<true>("begun");

/** The one table from which help, completion, the palette and the CLI are made. */
export function slashCommands(): CommandInfo[] {
  return FEATURES.flatMap((feature) => feature.commands);
}

/** Opens a chat by reading its log. A new one reaches the disk with its first record. */
export async function openChat(options: ChatOptions): Promise<Chat> {
  const { frontEnd, roots, temporary } = options;
  const name = options.name === undefined ? newChatName() : safeChatName(options.name);
  const header = newHeader(name, roots, roots.length > 0 ? (options.mode ?? "code") : "chat");
  const file = temporary ? undefined : new ChatFile(locateChat(frontEnd.home, roots, name), header);

  const isNew = file && options.name !== undefined && !fs.existsSync(file.file);
  const foreign = isNew ? readReasonixChat(frontEnd.home, name) : undefined;
  if (file && foreign) {
    const { plan } = foreign;
    await copyReasonixChat(foreign, file, (copy) => plan && copy.setFact(PLAN, { ...plan, body: plan.title }));
  }

  const log = new ChatLog(file);
  const mode = roots.length > 0 ? (file?.header ?? header).mode : "chat";
  const chat = new ChatSession({
    frontEnd,
    identity: { name, roots, file: file?.file },
    mode,
    log,
    features: FEATURES,
  });
  await chat.start();
  if (options.storeNow) log.setFact(BEGUN, true);
  if (foreign) await chat.services.view.warnOnFailure(() => proposePending(chat.services, foreign));
  if (file?.damagedLines) {
    chat.notice("repair", t("Damaged lines were skipped ({0}). They are still in {1}.", file.damagedLines, file.file));
  }
  return chat;
}

async function proposePending({ review, view }: Services<"review" | "view">, foreign: ReasonixChat): Promise<void> {
  if (foreign.pending.length === 0 || !review) return;
  const refusal = await review.takeBlocks(pendingAsBlocks(foreign), new AbortController().signal);
  if (refusal) view.notice("warning", t("The edits that were pending in Reasonix no longer match the files."));
}
