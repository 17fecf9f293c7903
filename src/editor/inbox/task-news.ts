import type { ChatSummary } from "../../protocol/state";
import type { ChatStage } from "../../protocol/tasks";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";

/** By a task's name, how far it had come when the user was last told. */
export type Told = Record<string, string>;

export function wantsUser({ isTask, state, task }: ChatSummary): boolean {
  return isTask && ["needs-you", "ready", "failed"].includes(state) && task?.status !== "cancelled";
}

/** The tasks that have ended, failed or asked since `told`, also while no window was open. */
export function newsSince(told: Told, rows: readonly ChatSummary[]): { news: ChatSummary[]; told: Told } {
  const tasks = rows.filter(({ isTask }) => isTask);
  // Once it has ended, it is a chat like any other.
  const reached = ({ name, task, state }: ChatSummary): string =>
    task?.status ?? (state === "running" ? (told[name] ?? "waiting") : "ended");
  const news = tasks.filter(
    (row) => reached(row) !== told[row.name] && (wantsUser(row) || (row.state === "done" && row.name in told)),
  );
  const settled = (row: ChatSummary): string => (row.state === "running" && row.task ? "waiting" : reached(row));
  return { news, told: Object.fromEntries(tasks.map((row) => [row.name, settled(row)])) };
}

export function describeTask({ title, state, task }: ChatSummary): string {
  const name = oneLine(title, 60);
  if (state === "needs-you") return t("“{0}” needs your answer.", name);
  if (state === "ready") return t("“{0}” has edits for you to review.", name);
  if (state === "failed") return `${t("“{0}” has failed.", name)} ${oneLine(task?.detail ?? "", 200)}`.trim();
  return t("“{0}” has finished.", name);
}

/** Such as "2 ready, 1 running". */
export function countTasks(rows: readonly ChatSummary[]): string {
  const words: Record<ChatStage, (count: number) => string> = {
    "needs-you": (count) => t("{0} asking", count),
    ready: (count) => t("{0} ready", count),
    running: (count) => t("{0} running", count),
    waiting: (count) => t("{0} waiting", count),
    failed: (count) => t("{0} failed", count),
    done: (count) => t("{0} done", count),
  };
  const counts = Object.entries(words).flatMap(([stage, say]) => {
    const count = rows.filter(({ state }) => state === stage).length;
    return count > 0 ? say(count) : [];
  });
  return counts.join(" · ");
}
