import fs from "node:fs";
import { messageText, type HistoryMessage } from "../deepseek/wire";
import { t } from "../support/l10n";
import { pace } from "../support/pace";
import { escapeMarkdown, fenced } from "../support/text";
import { ChatFile, companion, newHeader } from "./chat-file";
import {
  foldersFor,
  locateChat,
  projectSpellings,
  readTitle,
  removeChat,
  storedChat,
  writeTitle,
  type StoredChat,
} from "./chat-folder";
import { ChatLog } from "./chat-log";
import { listReasonixChats, readReasonixChat, reasonixChatName } from "./reasonix-chats";
import type { LogRecord } from "./records";

export type ListedChat = Omit<StoredChat, "file"> & { file?: string; source: "pair" | "reasonix" };

/** This folder's chats and Reasonix's, newest first. `query` is looked for in titles and in what was said. */
export async function listChats(home: string, roots: readonly string[], query = ""): Promise<ListedChat[]> {
  const wanted = query.trim().toLowerCase();
  const folders = foldersFor(home, roots);
  const entries = folders.flatMap((folder) => (fs.existsSync(folder) ? fs.readdirSync(folder) : []));
  const stored = new Set<string>();
  const chats: ListedChat[] = [];
  for (const name of new Set(entries.flatMap((entry) => /^.+(?=\.(?:jsonl|unsent)$)/.exec(entry) ?? []))) {
    await pace();
    const chat = storedChat(folders, name);
    if (!chat) continue;
    stored.add(name);
    const found = chat.title.toLowerCase().includes(wanted) || (await mentions(chat.file, wanted));
    if (found) chats.push({ ...chat, source: "pair" });
  }
  const ownCodeChats = roots.flatMap((root) => projectSpellings(home, root)).map(reasonixChatName);
  for (const chat of listReasonixChats(home)) {
    const elsewhere = chat.name.startsWith("code-") && !ownCodeChats.includes(chat.name);
    const copied = stored.has(chat.name);
    if (elsewhere || copied) continue;
    const found = chat.title.toLowerCase().includes(wanted) || saidInReasonix(home, chat.name, wanted);
    if (found) chats.push({ ...chat, source: "reasonix" });
  }
  return chats.sort((a, b) => b.updatedAt - a.updatedAt);
}

function saidInReasonix(home: string, name: string, wanted: string): boolean {
  const messages = readReasonixChat(home, name)?.messages ?? [];
  return messages.some((message) => message.role !== "tool" && messageText(message).toLowerCase().includes(wanted));
}

async function mentions(file: string, wanted: string): Promise<boolean> {
  const spelled = JSON.stringify(wanted).slice(1, -1);
  const lines = (await fs.promises.readFile(file, "utf8").catch(() => "")).split("\n");
  return lines.some((line) => {
    if (!/^\{"type":"(user|assistant)"/.test(line) || !line.toLowerCase().includes(spelled)) return false;
    try {
      const record = JSON.parse(line) as LogRecord;
      const said = record.type === "user" ? record.typed : record.type === "assistant" ? record.message.content : "";
      return said?.toLowerCase().includes(wanted) ?? false;
    } catch {
      return false;
    }
  });
}

function ownFile(home: string, roots: readonly string[], name: string): string {
  const file = locateChat(home, roots, name);
  if (fs.existsSync(file) || fs.existsSync(companion(file, "unsent"))) return file;
  throw new Error(
    t("{0} is not a Reasonix Pair chat. Reasonix's own chats are never changed; open one to copy it.", name),
  );
}

export async function renameChat(home: string, roots: readonly string[], name: string, title: string): Promise<void> {
  await writeTitle(ownFile(home, roots, name), title);
}

export async function deleteChat(home: string, roots: readonly string[], name: string): Promise<void> {
  removeChat(ownFile(home, roots, name));
}

export async function exportChat(home: string, roots: readonly string[], name: string): Promise<string> {
  const file = locateChat(home, roots, name);
  const foreign = fs.existsSync(file) ? undefined : readReasonixChat(home, name);
  if (foreign) return toMarkdown(name, foreign.messages);
  return exportLog(
    readTitle(file) ?? name,
    new ChatLog(new ChatFile(ownFile(home, roots, name), newHeader(name, roots, "code"))),
  );
}

export function exportLog(title: string, log: ChatLog): string {
  const messages = log.path.flatMap((record): HistoryMessage[] => {
    if (record.type === "user") return record.typed === undefined ? [] : [{ role: "user", content: record.typed }];
    return record.type === "assistant" && !record.guided ? [record.message] : [];
  });
  return toMarkdown(title, messages);
}

function toMarkdown(title: string, messages: readonly HistoryMessage[]): string {
  const parts = [`# ${escapeMarkdown(title)}`];
  let speaker = "";
  for (const message of messages) {
    if (message.role === "tool") continue;
    if (message.role !== speaker) parts.push(`## ${message.role === "user" ? t("You") : "Reasonix Pair"}`);
    speaker = message.role;
    const calls = message.role === "assistant" ? (message.tool_calls ?? []) : [];
    parts.push(messageText(message), ...calls.map(({ function: call }) => fenced(`${call.name} ${call.arguments}`)));
  }
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
