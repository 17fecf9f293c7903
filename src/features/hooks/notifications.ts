import type { Services } from "../../chat/feature";
import type { TurnOutcome } from "../../log/records";
import { t } from "../../support/l10n";
import type { HookPayload, NotificationType } from "./hook";

type Needs = Services<"log" | "view" | "title">;

/** A question that a flag, a pipe or a user at the screen answers at once has kept nobody waiting. */
const QUESTION_GRACE_MS = 1000;
export const LONG_TURN_MS = 30_000;

export type Notification = Extract<HookPayload, { event: "Notification" }>;

function notification(chat: Needs, notificationType: NotificationType, message: string): Notification {
  return { event: "Notification", notificationType, title: chat.title.current() || "Reasonix Pair", message };
}

/** Notifies once of each question that stays open, until `signal` ends. */
export function watchQuestions(chat: Needs, notify: (payload: Notification) => void, signal: AbortSignal): void {
  let watched: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const unsubscribe = chat.view.onEvent((event) => {
    if (event.kind !== "state" || event.state.question?.id === watched) return;
    const { question } = event.state;
    watched = question?.id;
    clearTimeout(timer);
    if (question)
      timer = setTimeout(() => notify(notification(chat, "permission_prompt", question.title)), QUESTION_GRACE_MS);
  });
  signal.addEventListener("abort", () => {
    unsubscribe();
    clearTimeout(timer);
  });
}

/** Nothing for a short turn, nor for one that the user stopped, and so is watching. */
export function longTurnNotification(chat: Needs, outcome: TurnOutcome): Notification | undefined {
  const startedAt = chat.log.last("turnStart")?.at ?? Date.now();
  if (outcome === "stopped" || Date.now() - startedAt < LONG_TURN_MS) return undefined;
  const messages = { done: t("The turn is done."), failed: t("The turn failed."), paused: t("The turn is paused.") };
  return notification(chat, "idle_prompt", messages[outcome]);
}
