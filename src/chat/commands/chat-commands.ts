import { formatClock, formatDay } from "../../cost/format";
import { attemptsAt, leadOf } from "../../log/attempts";
import { removeChat } from "../../log/chat-folder";
import { locateChat } from "../../log/chat-folder";
import { exportLog, listChats } from "../../log/stored-chats";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import type { Services } from "../feature";
import { dropUnanswered, retry } from "../turns/rewind";
import { dropImages } from "../turns/stored-images";
import { badUsage, completeWords, type SlashCommand } from "./slash";

type Needs = Services<
  | "frontEnd"
  | "identity"
  | "log"
  | "history"
  | "review"
  | "view"
  | "title"
  | "unsent"
  | "questions"
  | "messages"
  | "turns"
  | "commands"
>;

const CHATS_LISTED = 30;

export const chatCommands: SlashCommand<Needs>[] = [
  {
    name: "new",
    aliases: ["reset"],
    usage: "[chat|temporary]",
    description: () => t("Start a new chat, and keep this one"),
    whileBusy: true,
    complete: completeWords("chat", "temporary"),
    run(chat, args) {
      if (!["", "chat", "temporary"].includes(args)) throw badUsage("new", "[chat|temporary]");
      const mode = args === "chat" ? "chat" : undefined;
      return chat.frontEnd.open({ kind: "chat", mode, temporary: args === "temporary" || undefined });
    },
  },
  {
    name: "clear",
    description: () => t("Clear the view; the model keeps its context"),
    run(chat) {
      chat.view.clear();
      chat.view.notice("cleared", t("The view is cleared, and the model still has the history. /new starts afresh."));
    },
  },
  { name: "retry", description: () => t("Drop the last answer and ask again"), run: retry },
  {
    name: "continue",
    description: () => t("Go on after a pause, a failure or a reload"),
    run(chat) {
      if (chat.history.entries.length === 0) throw new Error(t("This chat has sent nothing yet."));
      return chat.turns.send();
    },
  },
  {
    name: "drop",
    usage: "[images]",
    description: () => t("Drop the message that the API refused, or the chat's images"),
    complete: completeWords("images"),
    async run(chat, args) {
      if (args === "") return dropUnanswered(chat);
      if (args.toLowerCase() !== "images") throw badUsage("drop", "[images]");
      dropImages(chat);
      if (chat.history.entries.at(-1)?.message.role !== "assistant") await chat.turns.send();
    },
  },
  {
    name: "sessions",
    usage: "[NAME|N]",
    description: () => t("List this folder's chats, or open one"),
    whileBusy: true,
    run: showOrOpenChats,
  },
  {
    name: "rename",
    usage: "TITLE",
    description: () => t("Give this chat a title"),
    whileBusy: true,
    run(chat, args) {
      if (!args) throw badUsage("rename", "TITLE");
      return chat.title.rename(args);
    },
  },
  {
    name: "export",
    description: () => t("Show this chat as Markdown"),
    whileBusy: true,
    run(chat) {
      const title = chat.title.current();
      return chat.frontEnd.open({ kind: "text", title, text: exportLog(title, chat.log), language: "markdown" });
    },
  },
  { name: "forget", description: () => t("Delete this chat from disk"), whileBusy: true, run: forget },
  {
    name: "exit",
    aliases: ["quit"],
    description: () => t("Leave; the chat is kept"),
    whileBusy: true,
    async run(chat) {
      await chat.turns.stop();
      await chat.frontEnd.open({ kind: "exit" });
    },
  },
];

async function showOrOpenChats(chat: Needs, args: string): Promise<void> {
  const chats = await listChats(chat.frontEnd.home, chat.identity.roots);
  if (args) {
    const attempts = attemptsAt(locateChat(chat.frontEnd.home, chat.identity.roots, args));
    const found = (attempts && leadOf(attempts)) ?? chats.find(({ name }) => name === args) ?? chats[Number(args) - 1];
    if (!found) throw new Error(t("There is no chat {0} here. /sessions lists them.", args));
    return chat.frontEnd.open({ kind: "chat", name: found.name });
  }
  if (chats.length === 0) return chat.view.notice("no-chats", t("There are no chats here yet."));
  const rows = chats.slice(0, CHATS_LISTED).map(({ name, title, updatedAt, source }, index) => {
    const marks = [name === chat.identity.name && t("this chat"), source === "reasonix" && t("from Reasonix")];
    const detail = [`${formatDay(updatedAt)} ${formatClock(updatedAt)}`, ...marks].filter(Boolean).join(" · ");
    return { label: `${index + 1}. ${title}`, detail, actions: [commandAction(t("Open"), "sessions", name)] };
  });
  chat.view.show({ kind: "card", title: t("Chats ({0})", chats.length), rows });
}

async function forget(chat: Needs, args: string, signal: AbortSignal): Promise<void> {
  if (args) throw new Error(t("/forget deletes this chat. To forget a memory: /memory forget NAME"));
  const question = {
    title: t("Delete this chat from disk?"),
    detail: t("Its messages, pending edits and undo history go for good. Your files stay as they are."),
    yes: t("Delete"),
    no: t("Keep"),
  };
  if (!(await chat.questions.confirm(question, signal))) return;
  await chat.turns.stop();
  if (chat.identity.file) removeChat(chat.identity.file);
  await chat.frontEnd.open({ kind: "chat" });
}
