import { signal } from "@preact/signals";
import { splitCommand } from "../../src/protocol/intents";
import { dispatch } from "../host";
import { completer, draft, guidedOnce, images, inputHistory, scrollToEnd, setDraft } from "../store";
import { whenAttached } from "./attachments";

/** For the next message. With more than one, that is a task however it is sent. */
export const attempts = signal(1);

export function canSend(): boolean {
  return draft.value.trim() !== "" || images.value.length > 0;
}

/** The host adds the images and the context, which it holds. */
export function sendDraft(as: { via?: string; fresh?: boolean } = {}): void {
  whenAttached(() => {
    if (!canSend()) return;
    const text = draft.value;
    const guided = guidedOnce.value;
    completer.close();
    if (text.trim()) inputHistory.add(text);
    const several = attempts.value > 1 && !splitCommand(text.trim()) && { via: "task", attempts: attempts.value };
    if (!splitCommand(text.trim())) {
      attempts.value = 1;
      images.value = [];
      guidedOnce.value = undefined;
    }
    // Cleared first, since a command such as /new makes the host leave this chat.
    setDraft("");
    scrollToEnd();
    dispatch({ kind: "send", text, guided, ...several, ...as });
  });
}
