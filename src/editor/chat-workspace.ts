import type { ChatReader } from "../protocol/chat-reader";
import { Workspace } from "../workspace/workspace";

/** The editor's own copy of a chat's boundary, to name and check paths while the user types. None in chat mode. */
export function workspaceOf(chat: ChatReader): Workspace | undefined {
  if (chat.mode === "chat") return undefined;
  return new Workspace({ roots: chat.roots, writableFolder: () => chat.settings().writableFolder });
}
