// A task stands on the files as they were when it was given, until it ends or something of it is applied.
import fs from "node:fs";
import type { Services } from "../../chat/feature";
import { keepItem } from "../../chat/view/view";
import { companion } from "../../log/chat-file";
import { factIn, type ChatLog } from "../../log/chat-log";
import type { LogRecord } from "../../log/records";
import { REVIEW } from "../../log/review-events";
import { TASK, type StoredTask } from "../../log/task";
import { Overlay, PendingEdits } from "../../proposal/overlay";
import { noticeItem } from "../../protocol/items";
import { freeze, Frozen } from "../../run/frozen";
import { ProjectTooLarge } from "../../run/tracking/scan";
import { t } from "../../support/l10n";
import type { Giver } from "./setup";

export async function freezeFor({ workspace, frontEnd, apiKey }: Giver, chatFile: string, log: ChatLog): Promise<void> {
  const target = companion(chatFile, "frozen");
  fs.rmSync(target, { force: true });
  if (!workspace) return;
  const typed = await new Overlay(workspace, new PendingEdits([])).layer();
  const { roots } = workspace;
  try {
    await freeze(target, { roots, typed, env: frontEnd.env, mayRunGit: frontEnd.isTrusted(), keys: apiKey.secrets() });
  } catch (error) {
    if (!(error instanceof ProjectTooLarge)) throw error;
    const text = t("The project is too large to copy, so this task sees what you change while it runs.");
    keepItem(log, noticeItem("not-tracked", text));
  }
}

export function hasReachedDisk(record: LogRecord): boolean {
  const event = factIn(record, REVIEW);
  if (event?.kind === "applied") return event.decided.some(({ branch }) => !branch);
  return event?.kind === "tracked" || event?.kind === "undone" || event?.kind === "redone";
}

export async function standOnBase(
  { identity, log, workspace, review, frontEnd }: Services<"identity" | "log" | "workspace" | "review" | "frontEnd">,
  task: StoredTask,
): Promise<void> {
  const file = companion(identity.file ?? "", "frozen");
  const since = log.records.slice(log.records.findIndex((record) => factIn(record, TASK)?.id === task.id));
  if (!workspace || !fs.existsSync(file) || since.some(hasReachedDisk)) return;
  const frozen = new Frozen(file, workspace.roots, frontEnd.env);
  await frozen.refresh();
  workspace.frozen = frozen;
  await review?.proposal.refresh();
}
