import type { OpenTask } from "../../src/protocol/tasks";
import { t } from "../../src/support/l10n";

/** Where a task stands, or what it asks. */
export function describeProgress(
  { status, notBefore, detail, begun }: OpenTask,
  isRunning: boolean,
): string | undefined {
  if (status === "cancelled") return begun ? t("Stopped. Its edits are kept.") : t("Stopped before it began.");
  if (status !== "waiting") return detail;
  if (isRunning) return undefined;
  if (notBefore === undefined) return detail ?? t("Starts when a place is free.");
  const time = new Date(notBefore).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit" });
  return [begun ? t("Goes on at {0}.", time) : t("Starts at {0}.", time), detail].filter(Boolean).join(" ");
}

export function startLabel({ status, begun }: OpenTask): string {
  if (status === "waiting") return t("Start now");
  return status === "failed" ? t("Try again") : begun ? t("Continue") : t("Start");
}
