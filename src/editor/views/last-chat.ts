import type * as vscode from "vscode";
import * as z from "zod/mini";
import type { ChatHost, ChatRequest } from "../../host/chat-host";
import type { Chat } from "../../protocol/chat";
import { workspaceRoots } from "../front-end";

const STORAGE_KEY = "sidebarChat.v1";

const savedChat = z.object({
  name: z.string(),
  mode: z.optional(z.enum(["code", "chat"])),
  temporary: z.optional(z.boolean()),
});

/** What reopens a chat. With no folder every chat is in chat mode, which is then no choice to be kept. */
export function requestFor(chat: Chat): ChatRequest {
  return { name: chat.name, mode: workspaceRoots().length > 0 ? chat.state().mode : undefined };
}

/** What to open for the state that a view saved before a reload. Nothing is left of a temporary chat. */
export function restoredRequest(saved: unknown): ChatRequest | undefined {
  const { data } = savedChat.safeParse(saved);
  return data?.temporary ? { mode: data.mode, temporary: true } : data;
}

export function rememberSidebarChat(storage: vscode.Memento, chat: Chat): void {
  if (!chat.temporary) void storage.update(STORAGE_KEY, requestFor(chat));
}

/** The chat that the sidebar last showed; the first time, the folder's latest, which may be the CLI's. */
export function lastSidebarChat(storage: vscode.Memento, host: ChatHost): ChatRequest {
  return restoredRequest(storage.get(STORAGE_KEY)) ?? { name: host.latest() };
}
