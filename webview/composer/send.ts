import { splitCommand } from "../../src/protocol/intents";
import { dispatch } from "../host";
import { completer, draft, guidedOnce, images, inputHistory, scrollToEnd, setDraft } from "../store";
import { whenAttached } from "./attachments";

export function canSend(): boolean {
  return draft.value.trim() !== "" || images.value.length > 0;
}

/** The host adds the images and the context, which it holds. */
export function sendDraft(as: { via?: string; fresh?: boolean; attempts?: number } = {}): void {
  whenAttached(() => {
    if (!canSend()) return;
    const text = draft.value;
    const guided = guidedOnce.value;
    completer.close();
    if (text.trim()) inputHistory.add(text);
    if (!splitCommand(text.trim())) {
      images.value = [];
      guidedOnce.value = undefined;
    }
    // Cleared first, since a command such as /new makes the host leave this chat.
    setDraft("");
    scrollToEnd();
    dispatch({ kind: "send", text, guided, ...as });
  });
}
