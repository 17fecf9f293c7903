// What a chat says of its own task, and of waiting for off-peak hours.
import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "../../chat/feature";
import { LogTally } from "../../chat/log-tally";
import type { ChatPart } from "../../chat/part";
import { formatClock } from "../../cost/format";
import { factIn } from "../../log/chat-log";
import { TASK, TASK_STATUS, ticketIn, type Ticket } from "../../log/task";
import type { Action } from "../../protocol/intents";
import { noticeItem, type ItemBody } from "../../protocol/items";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { peakWait } from "./setup";

/** A timer stands still while the machine sleeps, so the clock is read this often. */
export const LOOK_EVERY_MS = 15_000;

/** For the records from `from` on. `peakAt` is for a wait that is not in the log. */
export function showSaving(
  { log, view, settings }: Services<"log" | "view" | "settings">,
  from: number,
  peakAt?: number,
): void {
  const { cost, saved } = new LogTally(peakAt).read(log.records.slice(from), settings());
  if (cost && saved)
    view.keep(noticeItem("off-peak-saved", t("Off-peak, this task cost {0} and saved {1}.", cost, saved)));
}

export function whenItStarts({
  begun,
  notBefore = 0,
  detail,
}: Pick<Ticket, "begun" | "notBefore" | "detail">): string | undefined {
  if (notBefore <= Date.now()) return undefined;
  const time = formatClock(notBefore);
  if (detail) return `${detail} ${t("It is tried again at {0}.", time)}`;
  return begun
    ? t("Paused for the peak hours. It goes on at {0}.", time)
    : t("It starts at {0}, when prices halve.", time);
}

function noticeFor(ticket: Ticket, name: string): ItemBody | undefined {
  const { status, begun, text, detail } = ticket;
  const quoted = begun ? "" : `“${oneLine(text, 200)}” `;
  const start = (label: string): Action[] => [{ label, intent: { kind: "startTask" }, typed: `/waiting now ${name}` }];
  if (status === "failed") return { ...noticeItem("failed", quoted + detail, start(t("Try again"))), level: "warning" };
  if (status === "cancelled") return noticeItem("stopped", quoted + detail, start(t("Go on")));
  const when = status === "waiting" && whenItStarts(ticket);
  return when ? noticeItem(begun ? "task-paused" : "task-waiting", quoted + when, start(t("Start now"))) : undefined;
}

/** One notice stands for the task. It follows the log, so it is there after a reload too. */
export class TaskNotice implements ChatPart {
  private shown: string | undefined;

  constructor(private readonly chat: Services<"identity" | "log" | "view">) {}

  start(): void {
    this.show();
    this.chat.log.onRecord((record) => {
      if (record.type === "turnStart" || factIn(record, TASK) || factIn(record, TASK_STATUS))
        this.show(record.type === "turnStart");
    });
  }

  afterTurn(): void {
    this.show();
  }

  private show(isInTurn = false): void {
    const { identity, log, view } = this.chat;
    const ticket = isInTurn ? undefined : ticketIn(log);
    const item = ticket && noticeFor(ticket, identity.name);
    if (this.shown) view.list.remove(this.shown);
    this.shown = item && view.show(item);
  }
}

/** `run --off-peak` is no task: it waits where it stands, and ends with its process. */
export class OffPeakRun implements ChatPart {
  private waited: { from: number; peakAt: number } | undefined;

  constructor(private readonly chat: Services<"frontEnd" | "log" | "view" | "settings" | "options" | "turns">) {}

  async beforeMessage(signal: AbortSignal): Promise<void> {
    await this.beforeRequest(signal);
  }

  async beforeRequest(signal: AbortSignal): Promise<boolean> {
    const { frontEnd, log, view, turns } = this.chat;
    let wait = frontEnd.flags?.offPeak ? peakWait(this.chat) : undefined;
    if (!wait) return true;
    this.waited ??= { from: log.records.length, peakAt: wait.peakAt };
    const when = whenItStarts({ ...wait, begun: turns.inTurn });
    view.notice("task-waiting", `${when} ${t("It is lost if this window or terminal is closed before then.")}`);
    for (; wait; wait = peakWait(this.chat))
      await sleep(Math.min(LOOK_EVERY_MS, wait.notBefore - Date.now()), undefined, { signal });
    return true;
  }

  afterTurn(): void {
    if (this.waited) showSaving(this.chat, this.waited.from, this.waited.peakAt);
  }
}
