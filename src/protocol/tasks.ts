import { t } from "../support/l10n";
import type { Message } from "./message";

/** Every chat is in one of these, a task or not. They are in the order of the inbox. */
export const CHAT_STAGES = ["needs-you", "ready", "running", "waiting", "failed", "done"] as const;
export type ChatStage = (typeof CHAT_STAGES)[number];

export function describeStage(stage: ChatStage): string {
  return {
    "needs-you": t("Needs you"),
    ready: t("Ready to review"),
    running: t("Running"),
    waiting: t("Waiting"),
    failed: t("Failed"),
    done: t("Done"),
  }[stage];
}

/** A task that has not reached its end. */
export interface OpenTask {
  text: string;
  /** `waiting` also while it runs. A `failed` or `cancelled` one can be started again. */
  status: "waiting" | "asking" | "failed" | "cancelled";
  /** Its message has been sent, so it cannot be edited. */
  begun: boolean;
  /** It waits for this time, at which prices halve or a request is tried again. */
  notBefore?: number;
  /** For the user: its question, or why it waits or has failed. */
  detail?: string;
}

export interface TaskRequest {
  message: Message;
  /** It makes no request while prices are at their peak. */
  offPeak?: boolean;
  /** With more than one, each is a chat of its own, and the best is the result. */
  attempts?: number;
  /** The chat whose history it starts from. */
  from?: string;
  /** Its own chat, which may exist already, as when the user asks for changes. Without it, the chat is new. */
  name?: string;
  /** What becomes of the result, in the place of a review. Paths are absolute. */
  delivery?: { apply?: boolean; toBranch?: string; patch?: string; transcript?: string };
}

/** What can be done to a project's tasks, whichever process runs them. Each call rejects with a reason for the user. */
export interface Tasks {
  /** Gives the name of the task's chat, once the task is on disk. */
  add(request: TaskRequest): Promise<string>;
  /** Stops a task, waiting or running. Its text and its edits stay. */
  cancel(name: string): Promise<void>;
  /** Starts a waiting task at any price. A failed or cancelled one goes on, off-peak if it was given so. */
  start(name: string): Promise<void>;
  /** Only for one that has not begun. */
  edit(name: string, text: string): Promise<void>;
  /** Sees that each waiting task has a runner, as after a reboot. Gives those that have none, and need another key. */
  resume(): Promise<string[]>;
}
