import fs from "node:fs";
import { ChatSession } from "../chat/chat-session";
import { defineFeature, type Feature, type Services } from "../chat/feature";
import { LogTally } from "../chat/log-tally";
import type { ChatServices } from "../chat/services";
import { FEATURES } from "../features";
import { PLAN } from "../features/plan/planning";
import { TaskControl } from "../features/tasks/control";
import { asGiven } from "../features/tasks/setup";
import { ChatFile, newHeader } from "../log/chat-file";
import { locateChat, newChatName, safeChatName } from "../log/chat-folder";
import { ChatLog, factKey } from "../log/chat-log";
import { readReasonixChat, type ReasonixChat } from "../log/reasonix-chats";
import type { Chat, ChatOptions } from "../protocol/chat";
import type { FrontEnd } from "../protocol/front-end";
import type { ChatState } from "../protocol/state";
import { t } from "../support/l10n";
import { copyReasonixChat, pendingAsBlocks } from "./import-chat";
import { Summaries } from "./summaries";

const BEGUN = factKey<true>("begun");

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
  const identity = { name, roots, file: file?.file };
  const otherChats = new Summaries(frontEnd, identity);
  const features = [...FEATURES, keepingSummary(otherChats)];
  const chat = new ChatSession({ frontEnd: asGiven(frontEnd, log), identity, mode, log, otherChats, features });
  await chat.start();
  if (options.storeNow) log.setFact(BEGUN, true);
  if (foreign) await chat.services.view.warnOnFailure(() => proposePending(chat.services, foreign));
  if (file?.damagedLines) {
    const text = t("Damaged lines were skipped ({0}). They are still in {1}.", file.damagedLines, file.file);
    chat.notice("damaged-lines", text);
  }
  return chat;
}

/** A project's tasks, for a front end with no chat at hand. Its key and settings are those that a new chat would have. */
export function projectTasks(frontEnd: FrontEnd, roots: readonly string[]): TaskControl {
  const identity = { name: "", roots, file: undefined };
  const empty = { identity, log: new ChatLog(), otherChats: new Summaries(frontEnd, identity), features: [] };
  const { services } = new ChatSession({
    ...empty,
    frontEnd: { ...frontEnd, parts: [] },
    mode: roots.length > 0 ? "code" : "chat",
  });
  return new TaskControl(services);
}

/** It comes last, so that it sees what the others leave as they close. */
function keepingSummary(summaries: Summaries): Feature {
  return defineFeature({
    create({ view, state, log, settings, parts }: ChatServices) {
      const tally = new LogTally();
      const update = (now: ChatState, isOpen: boolean): void => {
        if (!parts.some((part) => part.runsElsewhere?.()))
          summaries.update(now, tally.read(log.records, settings()), isOpen);
      };
      const start = (): void => {
        view.onEvent((event) => event.kind === "state" && update(event.state, true));
        update(state(), true);
      };
      return { summary: { start, dispose: () => update(state(), false) } };
    },
  });
}

async function proposePending({ review, view }: Services<"review" | "view">, foreign: ReasonixChat): Promise<void> {
  if (foreign.pending.length === 0 || !review) return;
  const refusal = await review.takeBlocks(pendingAsBlocks(foreign), new AbortController().signal);
  if (refusal) view.notice("import-stale", t("The edits that were pending in Reasonix no longer match the files."));
}
