// Takes a chat's task as far as it can go now: its turn, the checks, and any turn that those start. All that it needs
// is in the log, so any process can go on where another stopped, and one that looks on learns of each step there.
import fs from "node:fs";
import path from "node:path";
import { verdictOf } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { allPending } from "../../chat/review";
import { decide } from "../../chat/review/decisions";
import { beforeDelivery } from "../../chat/review/delivered";
import { recordTranscript } from "../../cost/transcript-writer";
import { DEFAULT_RETRY } from "../../deepseek/retry";
import { companion } from "../../log/chat-file";
import { factIn } from "../../log/chat-log";
import type { LogRecord, TurnOutcome } from "../../log/records";
import { REVIEW } from "../../log/review-events";
import { hasBegun, setTaskStatus, TASK, TASK_STATUS, ticketIn, writeTicket } from "../../log/task";
import type { StoredTask, TaskStatus } from "../../log/task";
import { isAtWork, tryLock } from "../../log/turn-lock";
import type { Item } from "../../protocol/items";
import type { ChatState } from "../../protocol/state";
import { codeOf, explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { watchFolder } from "../../support/watch-folder";
import { hasReachedDisk, standOnBase } from "./base";
import { messageIn, type TaskControl } from "./control";
import { showSaving } from "./notices";
import { isUnderWay, peakWait, taskIn, type Giver, type Setup } from "./setup";

export type DriverNeeds = Giver &
  Services<
    "history" | "parts" | "otherChats" | "review" | "view" | "questions" | "title" | "turns" | "briefing" | "unsent"
  >;

type Task = StoredTask<Setup>;
type Notice = Extract<Item, { kind: "notice" }>;

const OUTAGE = /^api-(busy|network|stalled|cut|proxy)$/;
const LONGEST_PAUSE_MS = 5 * 60_000;
const LONGEST_OUTAGE_MS = 24 * 3_600_000;

/** One go at the task. */
interface Run {
  done?: Promise<void>;
  /** Where the log stood as it began. */
  from: number;
  outcome?: TurnOutcome;
  /** The latest error or warning, which is why a turn has failed or paused. */
  notice?: Notice;
  question?: string;
  peak?: ReturnType<typeof peakWait>;
}

export class Driver implements ChatPart {
  private current: Run | undefined;
  private watcher: fs.FSWatcher | undefined;
  private isClosed = false;

  constructor(
    private readonly chat: DriverNeeds,
    private readonly control: TaskControl,
  ) {}

  start(): void {
    const { log, view } = this.chat;
    view.onEvent((event) => {
      const run = this.current;
      if (!run) return;
      if (event.kind === "turnEnd") run.outcome = event.outcome;
      if (event.kind === "item" && event.item.kind === "notice" && /error|warning/.test(event.item.level))
        run.notice = event.item.level === "error" || run.notice?.level !== "error" ? event.item : run.notice;
      if (event.kind === "state") this.followQuestion(run, event.state);
    });
    log.onRecord((record) => this.take(record));
    if (log.records.length > 0) this.watch();
    if (this.file && log.lastingFact(TASK)) writeTicket(this.file, log);
    // It waits until every part has started.
    setTimeout(() => this.askAgain());
  }

  state(): ChatState["task"] {
    const { text = "", status, begun = false, notBefore, detail } = ticketIn(this.chat.log) ?? {};
    return status && { text, status, begun, notBefore, detail, running: isAtWork(this.file) };
  }

  /** Resolves when the task has ended, failed or has to wait. Nothing happens where another process runs it. */
  run(): Promise<void> {
    if (this.current || this.isClosed) return this.current?.done ?? Promise.resolve();
    const run: Run = (this.current = { from: this.chat.log.records.length });
    return (run.done = this.holdAndDrive(run).finally(() => {
      this.current = undefined;
      this.chat.view.redraw();
    }));
  }

  async beforeRequest(): Promise<boolean> {
    const { current: run, chat } = this;
    if (!run) return true;
    chat.log.catchUp();
    if (taskIn(chat.log)?.offPeak) run.peak ??= peakWait(chat);
    return !run.peak && isUnderWay(chat.log);
  }

  /** Searches and listings read the disk, and must know where that differs. */
  async beforeTool(): Promise<undefined> {
    await this.chat.workspace?.frozen?.refresh();
  }

  /** The user has gone on by hand where the task had stopped. */
  afterTurn(outcome: TurnOutcome): void {
    const ticket = this.current || outcome !== "done" ? undefined : ticketIn(this.chat.log);
    if (ticket?.begun && !isUnderWay(this.chat.log)) this.set({ kind: "ended" });
  }

  resumesTurn(): boolean {
    return ticketIn(this.chat.log) !== undefined;
  }

  runsElsewhere(): boolean {
    return !this.current && !this.chat.turns.busy && isUnderWay(this.chat.log) && isAtWork(this.file);
  }

  async dispose(): Promise<void> {
    this.isClosed = true;
    this.watcher?.close();
    await this.current?.done;
  }

  private get file(): string {
    return this.chat.identity.file ?? "";
  }

  private set(status: TaskStatus): void {
    setTaskStatus(this.file, this.chat.log, status);
  }

  private take(record: LogRecord): void {
    this.watch();
    const { workspace } = this.chat;
    if (!this.current) return;
    if (workspace && hasReachedDisk(record)) workspace.frozen = undefined;
    if (factIn(record, TASK_STATUS)?.kind === "cancelled") void this.chat.turns.stop();
    if (record.type === "user" && record.given) queueMicrotask(() => writeTicket(this.file, this.chat.log));
  }

  private watch(): void {
    const { identity, log, view, parts, turns, unsent } = this.chat;
    if (!this.file || this.isClosed) return;
    this.watcher ??= watchFolder(path.dirname(this.file), (entry) => {
      const isOwn =
        entry === `${identity.name}.task` || (log.lastingFact(TASK) && entry.startsWith(`${identity.name}.`));
      if (!isOwn || entry.includes(".summary")) return;
      void view.warnOnFailure(() => log.catchUp());
      if (entry.endsWith(".running") && !this.current) {
        view.redraw();
        if (!turns.busy) unsent.sweep();
        void verdictOf(parts);
      }
      this.askAgain();
    });
  }

  /** A window takes up a task that stands at a question. Going on runs the waiting call again, up to that question. */
  private askAgain(): void {
    const { frontEnd, log, view } = this.chat;
    if (frontEnd.can.stayOpen && log.lastingFact(TASK_STATUS)?.kind === "asking" && !isAtWork(this.file))
      void view.warnOnFailure(() => this.run());
  }

  private followQuestion(run: Run, { question }: ChatState): void {
    const { log, view, identity } = this.chat;
    if (question?.id === run.question || !isUnderWay(log)) return;
    run.question = question?.id;
    const detail = question && [question.title, question.code].filter(Boolean).join(" ");
    void view.warnOnFailure(() => {
      this.set(question ? { kind: "asking", detail } : { kind: "waiting" });
      return question ? undefined : this.control.adopt(identity.name);
    });
  }

  private async holdAndDrive(run: Run): Promise<void> {
    const { log, view, frontEnd, options, redact, identity, workspace, review } = this.chat;
    const unlock = await tryLock(companion(this.file, "running"));
    if (!unlock) return;
    let endTranscript = (): void => {};
    try {
      writeTicket(this.file, log);
      const [task, before] = [taskIn(log), log.lastingFact(TASK_STATUS)];
      if (!task || !before || !isUnderWay(log)) return;
      const drive = async (): Promise<TaskStatus> => {
        const { transcript } = task.setup.delivery ?? {};
        const meta = { source: "reasonix-pair", model: options.current().model };
        if (transcript) endTranscript = recordTranscript(log, transcript, meta);
        await standOnBase(this.chat, task);
        return (await this.work(run, task, before)) ?? this.finish(task);
      };
      const status = await drive().catch((error: unknown): TaskStatus => {
        // The user has begun a turn of their own just now.
        return codeOf(error).startsWith("busy") ? before : { kind: "failed", detail: redact(explain(error)) };
      });
      log.catchUp();
      if (this.isClosed || !isUnderWay(log)) return;
      if (status.kind === "failed" || status.kind === "cancelled")
        await view.warnOnFailure(async () => void (await this.reportEnd(false)));
      if (this.isClosed) return;
      // The summary has the verdict before anyone is told that the task has ended.
      view.redraw();
      view.flushState();
      this.set(status);
      if (status.kind === "waiting" && before.kind === "asking" && !frontEnd.flags?.scripted)
        await this.control.adopt(identity.name);
    } finally {
      endTranscript();
      if (workspace) workspace.frozen = undefined;
      unlock();
      if (!frontEnd.flags?.scripted && !this.isClosed) await view.warnOnFailure(() => review?.proposal.refresh());
    }
  }

  /** Gives what stands in the way, or nothing once the work is done and checked. */
  private async work(run: Run, task: Task, before: TaskStatus): Promise<TaskStatus | undefined> {
    const { chat } = this;
    await this.closeAnsweredTurn();
    if (!this.isAnswered(task)) {
      // A question is asked again at any hour. The turn then pauses before its next request.
      run.peak = task.offPeak && before.kind !== "asking" ? peakWait(chat) : undefined;
      if (!run.peak) await this.takeTurn(task);
    }
    if (!run.peak && (run.outcome ?? "done") === "done" && !this.isClosed)
      await chat.parts.find((part) => part.settled)?.settled?.();
    if (this.isClosed || (run.peak && run.outcome !== "done")) return { kind: "waiting", ...run.peak };
    if (run.outcome === "stopped") return { kind: "cancelled", detail: t("Stopped.") };
    if ((run.outcome ?? "done") === "done") return undefined;
    const detail = run.notice?.text ?? t("The last turn did not finish.");
    return (OUTAGE.test(run.notice?.code ?? "") && this.rideOut(run, before, detail)) || { kind: "failed", detail };
  }

  private async takeTurn(task: Task): Promise<void> {
    const { log, turns, briefing, options } = this.chat;
    if (hasBegun(log, task)) {
      if (this.lastTyped()?.given?.id !== task.id && task.message) briefing.tell(`Go on with this task: ${task.text}`);
      return turns.followUp(() => !this.isClosed);
    }
    const message = messageIn(log, task.message);
    if (!message)
      throw new Error(t("The stored copy of a waiting task is missing or damaged. Cancel it, and send it again."));
    await turns.exclusively(() => {
      options.adopt(task.setup.named ?? {});
      return turns.sendTaken({ ...message, id: task.id });
    });
  }

  private lastTyped(): Extract<LogRecord, { type: "user" }> | undefined {
    return this.chat.log.last("user", ({ typed }) => typed !== undefined);
  }

  /** A turn that the user has put in since is no answer to the task. */
  private isAnswered(task: Task): boolean {
    const { log } = this.chat;
    const last = log.path.findLastIndex(({ type }) => type === "turnStart" || type === "turnEnd");
    const start = log.last("turnStart");
    const end = log.path[last];
    const isOwn = start?.followsUp || this.lastTyped()?.given?.id === task.id;
    return hasBegun(log, task) && end?.type === "turnEnd" && end.outcome === "done" && isOwn;
  }

  /** A crash just after the last reply must not lose its edit blocks, nor cost another request. */
  private async closeAnsweredTurn(): Promise<void> {
    const { log, history, review, turns, briefing } = this.chat;
    const reply = log.last("assistant");
    if (!reply || reply.guided || reply.message.tool_calls || history.entries.at(-1)?.id !== reply.id) return;
    const since = log.path.slice(log.path.lastIndexOf(reply));
    if (since.some(({ type }) => type === "turnEnd" || type === "turnStart" || type === "note")) return;
    await turns.exclusively(async (signal) => {
      const isTaken = since.some((record) => factIn(record, REVIEW));
      const refusal = isTaken ? undefined : await review?.takeBlocks(reply.message.content, signal);
      if (refusal) briefing.tell(refusal);
      else log.append({ type: "turnEnd", outcome: "done" });
    });
  }

  /** Each pause is half as long as the outage has been. */
  private rideOut(run: Run, before: TaskStatus, detail: string): TaskStatus | undefined {
    const { log, frontEnd } = this.chat;
    const wasAnswered = log.records.slice(run.from).some(({ type }) => type === "assistant");
    const outageSince = (!wasAnswered && before.outageSince) || Date.now();
    const [lasted, shortest] = [
      Date.now() - outageSince,
      frontEnd.patience?.retry?.initialBackoffMs ?? DEFAULT_RETRY.initialBackoffMs,
    ];
    const pause = Math.min(Math.max(shortest, lasted / 2), LONGEST_PAUSE_MS);
    return lasted < LONGEST_OUTAGE_MS
      ? { kind: "waiting", detail, outageSince, notBefore: Date.now() + pause }
      : undefined;
  }

  private async reportEnd(finished: boolean): Promise<boolean> {
    return (await this.chat.parts.find((part) => part.endAttempt)?.endAttempt?.(finished)) ?? true;
  }

  private async finish(task: Task): Promise<TaskStatus> {
    const { chat } = this;
    const { toBranch, patch } = task.setup.delivery ?? {};
    chat.log.catchUp();
    if (!isUnderWay(chat.log)) return { kind: "cancelled" };
    const start = chat.log.records.findIndex((record) => factIn(record, TASK)?.id === task.id);
    const isResult = (await this.reportEnd(true)) && !this.isOnBranch(start);
    const proposal = isResult ? chat.review?.proposal : undefined;
    if (proposal && patch !== undefined) {
      const tryDelivered = await beforeDelivery(chat);
      fs.writeFileSync(patch, await proposal.patch());
      await tryDelivered();
    }
    if (isResult && toBranch !== undefined)
      await decide(chat, { kind: "applyToBranch", name: toBranch }, new AbortController().signal);
    showSaving(chat, start);
    return { kind: "ended" };
  }

  /** A crash after the branch was made must not fail the task, nor empty its patch. */
  private isOnBranch(start: number): boolean {
    const { log, review } = this.chat;
    const events = log.records.slice(start).map((record) => factIn(record, REVIEW));
    const hasGone = events.some((event) => event?.kind === "applied" && event.decided.some(({ branch }) => branch));
    return hasGone && !!review && allPending(review.proposal).length === 0;
  }
}
