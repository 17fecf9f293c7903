import { ChatFile, newHeader } from "../log/chat-file";
import { storedChats } from "../log/chat-folder";
import { Ledger } from "../proposal/ledger";
import { commandAction } from "../protocol/intents";
import { t } from "../support/l10n";
import type { Services } from "./feature";

type Needs = Services<"frontEnd" | "identity" | "view">;

/** Each is read whole. */
const CHATS_SEARCHED = 10;

function hasPending(file: string): boolean {
  try {
    return new Ledger(new ChatFile(file, newHeader("", [], "code")).readNew(), (name) => name).pending.size > 0;
  } catch {
    return false;
  }
}

/** Says that this chat has no pending edits, and names the folder's latest chat that has some. */
export function sayNonePending(chat: Needs): void {
  const recent = storedChats(chat.frontEnd.home, chat.identity.roots).slice(0, CHATS_SEARCHED);
  const other = recent.find(({ name, file }) => name !== chat.identity.name && hasPending(file));
  if (!other) return chat.view.notice("info", t("No edits are pending."));
  const text = t("No edits are pending in this chat, but some are in “{0}”.", other.title);
  chat.view.notice("error", text, [commandAction(t("Open that chat"), "sessions", other.name)]);
}
