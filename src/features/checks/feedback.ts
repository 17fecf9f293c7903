// What the model hears of the checks, and what its own commands tell of them.
import os from "node:os";
import { HAD_PRIVATE_FILES, type Check } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import { factIn } from "../../log/chat-log";
import type { LogRecord } from "../../log/records";
import { isByModel, REVIEW } from "../../log/review-events";
import { SUSPENDED } from "../../loop/turn";
import { noticeItem } from "../../protocol/items";
import type { Finding } from "../../protocol/verdict";
import { t } from "../../support/l10n";
import { condense } from "../../support/terminal-text";
import { capText } from "../../tools/output-cap";
import type { Ending } from "../../workspace/processes/child";
import type { DeclaredChecks } from "./declared";
import type { Subject } from "./subject";

type Needs = Services<"frontEnd" | "log" | "workspace" | "view" | "turns" | "briefing" | "permissions"> & {
  declared: DeclaredChecks;
};

export const MAX_FOLLOW_UPS = 2;
const OUTPUT_FOR_MODEL = 6000;
const RUN_AGAIN = "[As your commands run it, without the user's private files and true credentials:]\n";
const HELD_BACK =
  "[It fails only with the private files or true credentials that your commands lack, so only the user sees its output.]";
const MAX_OFFERS = 3;
const MAX_OFFER_LENGTH = 120;

const isDone = (mark: LogRecord | undefined): boolean => mark?.type === "turnEnd" && mark.outcome === "done";

export class Feedback {
  private commands: string[] = [];
  private isClosed = false;
  private askedOn: string | undefined;
  private sent: { finding: Finding; fingerprint: string } | undefined;

  constructor(private readonly chat: Needs) {}

  /** Starts a turn for a failure that the last one brought about. */
  async sendBack(finding: Finding, fingerprint: string): Promise<void> {
    const { turns, briefing, view, permissions } = this.chat;
    if (finding.kind !== "failed" || finding.without === "failed" || fingerprint === this.sent?.fingerprint) return;
    await turns.followUp(() => {
      if (this.isClosed || permissions.now().planMode || !this.mayFollowUp()) return false;
      this.sent = { finding, fingerprint };
      view.keep(noticeItem("check-sent-back", t("A check failed, so the model was asked to fix it.")));
      briefing.tell(`${this.describe(finding)}\nFix the cause, and weaken no test. If you cannot, say why.`);
      return true;
    });
  }

  /** A follow-up may have begun while the chat was closing. */
  close(): void {
    this.isClosed = true;
    void this.chat.turns.stop(SUSPENDED);
  }

  /** What costs no request goes with the user's next message. */
  news(finding: Finding): string {
    if (finding.reason?.code === "rests-on")
      return `The checks pass only with what Apply will not write: ${finding.reason.about}`;
    return finding.kind === "failed" && finding !== this.sent?.finding ? this.describe(finding) : "";
  }

  /** A command that passed and changed nothing may do for a check, unless it needs a scratch file. */
  noteCommand({ command, folder }: Check, ending: Ending): void {
    const isScratch = [os.tmpdir(), "/tmp/", "TMP", "TEMP"].some((name) => command.includes(name));
    const isPlain = command.length <= MAX_OFFER_LENGTH && /^[ -~]+$/.test(command);
    if (ending.kind !== "exit" || ending.code !== 0 || folder !== this.chat.workspace?.roots[0]) return;
    if (isPlain && !isScratch) this.commands = [...new Set([command, ...this.commands])].slice(0, MAX_OFFERS);
  }

  /** Only the first card in a project that has no check asks for one. */
  async askOnce({ card, obstacle }: Subject): Promise<void> {
    const { declared, frontEnd } = this.chat;
    if (obstacle?.code !== "no-checks" || this.askedOn !== undefined || !card || frontEnd.flags?.scripted) return;
    const { askedOn } = declared.choices();
    this.askedOn = askedOn ?? card;
    // Where that cannot be stored, the next chat asks again.
    if (askedOn === undefined) await declared.choose(() => ({ askedOn: card })).catch(() => {});
  }

  offers({ card, obstacle }: Subject): string[] | undefined {
    return obstacle?.code === "no-checks" && card && card === this.askedOn ? this.commands : undefined;
  }

  /** The last turn made a change, the user has taken none of it back, and the message has follow-ups left. */
  private mayFollowUp(): boolean {
    const { path } = this.chat.log;
    const since = path.slice(
      Math.max(
        0,
        path.findLastIndex((record) => record.type === "user" && record.typed !== undefined),
      ),
    );
    // A task's turn that goes on after a pause or a crash is still the same turn.
    const marks = since.filter(({ type }) => type === "turnStart" || type === "turnEnd");
    const followUps = marks.filter(
      (mark, index) => mark.type === "turnStart" && mark.followsUp && isDone(marks[index - 1]),
    );
    const start = followUps.at(-1) ?? marks.findLast((mark) => mark.type === "turnStart" && !mark.followsUp);
    const lastTurn = since.slice(start ? since.indexOf(start) : 0);
    const events = lastTurn.flatMap((record) => factIn(record, REVIEW) ?? []);
    const isIntact = !events.some(({ kind, told }) => !told && /^(discarded|amended|undone|reverted)$/.test(kind));
    return isDone(marks.at(-1)) && isIntact && events.some(isByModel) && followUps.length < MAX_FOLLOW_UPS;
  }

  private describe({ checks, without }: Finding): string {
    const failed = checks.filter(({ outcome }) => outcome === "failed");
    const before = { passed: " They passed before it.", failed: " They failed before it too.", unknown: "" };
    const outputs = failed.map(({ command, output, outputForModel }) => {
      const blob = outputForModel ?? output;
      const text = this.chat.log.blobs.get(blob ?? "")?.toString() ?? "";
      if (text.startsWith(HAD_PRIVATE_FILES)) return `$ ${command}\n${HELD_BACK}`;
      const limit = OUTPUT_FOR_MODEL / failed.length;
      const short = condense(text);
      return `$ ${command}\n${outputForModel ? RUN_AGAIN : ""}${short.length <= limit ? short : capText(text, { limit, keepEnd: true, blob })}`;
    });
    return [
      `The project's checks fail on your change, as Apply would leave it.${before[without ?? "unknown"]}`,
      ...outputs,
    ].join("\n");
  }
}
