import { isLocked } from "../../log/turn-lock";
import { waitsForUser } from "../../loop/run-tools";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import type { Services } from "../feature";
import type { ChatPart } from "../part";

type Needs = Services<"frontEnd" | "identity" | "log" | "history" | "parts" | "view" | "unsent" | "turns">;

const FOLLOW_MS = 500;

/** Takes up a chat whose last turn did not finish. While another process still runs that turn, it looks on. */
export class Resumption implements ChatPart {
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly chat: Needs) {}

  start(): void {
    const { chat } = this;
    if (chat.turns.busy) return;
    const locked = chat.identity.file !== undefined && isLocked(chat.identity.file);
    chat.log.catchUp();
    if (locked) this.timer = setTimeout(() => void chat.view.warnOnFailure(() => this.start()), FOLLOW_MS).unref();
    else {
      chat.unsent.recover();
      this.offerToGoOn();
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
  }

  private offerToGoOn(): void {
    const { chat } = this;
    const last = chat.log.path.findLast((record) => record.type === "turnStart" || record.type === "turnEnd");
    // A task goes on by itself. Taken up here, it might run at the full price.
    const isScheduled = chat.parts.some((part) => part.resumesTurn?.());
    if (last?.type === "turnStart" && waitsForUser(chat) && chat.frontEnd.can.stayOpen) {
      if (isScheduled) return;
      // Going on runs the waiting call again, up to its question. It waits until every part has started.
      this.timer = setTimeout(() => void chat.view.warnOnFailure(() => chat.turns.goOn()));
      return;
    }
    chat.unsent.sweep();
    if (!last || (last.type === "turnEnd" && (last.outcome === "done" || last.outcome === "stopped"))) return;
    const view = chat.view;
    view.interruptTools();
    if (isScheduled) return;
    const id = view.offer("turn-unfinished", t("The last turn did not finish."), [
      { ...commandAction(t("Continue"), "continue"), primary: true },
    ]);
    const unfinished = chat.log.last("turnStart");
    view.keepWhile(id, () => chat.log.last("turnStart")?.id === unfinished?.id);
  }
}
