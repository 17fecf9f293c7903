import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { usageFile, usageLine } from "../../cost/usage-log";
import type { LogRecord } from "../../log/records";
import { explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { appendLine } from "../../support/storage";

type Needs = Services<"frontEnd" | "identity" | "log" | "settings" | "view">;

/** Adds a line to usage.jsonl as each call is billed. Only the process that made the call writes it. */
export class UsagePart implements ChatPart {
  private readonly unwritten: string[] = [];
  private turn: string | null = null;
  private hasWarned = false;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.chat.log.onAppend((record) => this.take(record));
  }

  async beforeRequest(): Promise<boolean> {
    const failure = this.chat.settings().dayBudget > 0 ? this.flush() : undefined;
    if (failure === undefined) return true;
    throw new Failure("budget-unchecked", t("The day's budget cannot be checked. {0}", failure));
  }

  afterTurn(): void {
    const failure = this.flush();
    if (failure !== undefined && !this.hasWarned) {
      const text = t("Usage is not being saved, so /stats and the day's budget miss it for now. {0}", failure);
      this.chat.view.notice("usage-not-saved", text);
    }
    this.hasWarned = failure !== undefined;
  }

  dispose(): void {
    this.flush();
  }

  private take(record: LogRecord): void {
    if (record.type === "turnStart") this.turn = record.id;
    if (record.type === "turnEnd") this.turn = null;
    if (record.type !== "call") return;
    this.unwritten.push(usageLine(record, !this.chat.identity.file ? null : this.chat.identity.name, this.turn));
    this.flush();
  }

  /** Gives the cause of a failure. What could not be written waits for the next try. */
  private flush(): string | undefined {
    try {
      for (; this.unwritten[0] !== undefined; this.unwritten.shift()) {
        appendLine(usageFile(this.chat.frontEnd.home), this.unwritten[0]);
      }
      return undefined;
    } catch (error) {
      return explain(error);
    }
  }
}
