import type { InboxRow } from "../../src/protocol/inbox";
import { t } from "../../src/support/l10n";

const waitsForTime = ({ task }: InboxRow): boolean => (task?.notBefore ?? 0) > Date.now();

/** Where a row's task stands, or what it asks. */
export function describeProgress(row: InboxRow): string | undefined {
  const { task, state, pending, isStranded } = row;
  if (!task || state === "running") return undefined;
  const { status, notBefore = 0, detail, begun } = task;
  if (status === "cancelled") return pending.length > 0 ? t("Stopped. Its edits are kept.") : t("Stopped.");
  if (status !== "waiting") return detail;
  if (isStranded) return t("It was given with another key. Start it to use this one.");
  if (!waitsForTime(row)) return t("Starts when a place is free.");
  const time = new Date(notBefore).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit" });
  return [begun ? t("Goes on at {0}.", time) : t("Starts at {0}.", time), detail].filter(Boolean).join(" ");
}

/** None where starting it would change nothing. */
export function startLabel(row: InboxRow): string | undefined {
  const { task, state, isStranded } = row;
  if (state === "waiting") return waitsForTime(row) || isStranded ? t("Start now") : undefined;
  if (state !== "failed") return undefined;
  return task?.status === "failed" ? t("Try again") : t("Go on");
}

export function describeOutcome({ outcome, task }: InboxRow): string | undefined {
  const words = {
    applied: t("Applied"),
    branch: t("Saved as a branch"),
    discarded: t("Discarded"),
    undone: t("Undone"),
  };
  return outcome ? words[outcome] : task ? undefined : t("No edits");
}
