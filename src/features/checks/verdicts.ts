// Keeps the verdict true. Whenever something may have changed, it looks at the subject; a finding counts only while the
// subject's key is the one that it was stored with. Checks run in the background, and a new failure starts a turn.
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Check, CheckLimits, CheckRun, Site } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { allPending, proposalOf } from "../../chat/review";
import { factIn } from "../../log/chat-log";
import type { LogRecord, TurnOutcome } from "../../log/records";
import { REVIEW } from "../../log/review-events";
import { VERDICT, type StoredVerdict } from "../../log/stored-verdict";
import { namesOf } from "../../proposal/names";
import { noticeItem } from "../../protocol/items";
import type { Section } from "../../protocol/part";
import type { Finding, Verdict } from "../../protocol/verdict";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import type { PathChange } from "../../workspace/path-state";
import type { Ending } from "../../workspace/processes/child";
import { untilSettled } from "../../workspace/stamp";
import { isSame, type DeclaredChecks } from "./declared";
import type { Feedback } from "./feedback";
import { OtherChanges } from "./other-changes";
import { untested } from "./prove";
import { changedBetween, NO_CHANGE, statesOf, Subjects, type Subject } from "./subject";
import { Trials, type Testable } from "./trials";

type Needs = Services<
  "frontEnd" | "log" | "settings" | "proposal" | "review" | "parts" | "view" | "turns" | "permissions" | "briefing"
> & { declared: DeclaredChecks; feedback: Feedback };

/** Why the checks are wanted, from the weakest reason to the strongest. */
const OCCASIONS = ["change", "turn", "user"] as const;
type Occasion = (typeof OCCASIONS)[number];

interface Running {
  stopper: AbortController;
  subject?: Testable;
  site?: Site;
  looksSoon?: NodeJS.Timeout;
}

const MAX_VOID_RUNS = 3;
/** A run that began on a guess at the files goes this long before they are looked at. */
const GUESS_MS = 2000;
const MAX_SECONDS = 3600;
const MAX_PAUSE_MS = 30_000;
const OUTDATED = new Error("The files have changed.");
const STOPPED = new Error("The checks were stopped.");

const isTestable = (subject: Subject): subject is Testable => subject.tree !== undefined;

export class Verdicts implements ChatPart {
  private readonly subjects: Subjects;
  private readonly trials: Trials;
  private readonly others: OtherChanges;
  private readonly stored = new Map<string, StoredVerdict>();
  private latest: StoredVerdict | undefined;
  /** As it was last looked at. */
  private subject: Subject = NO_CHANGE;
  /** Counts the changes that the last look may have missed. */
  private unseen = 1;
  private hasSandbox = false;
  /** The user has asked for the checks, so there is a verdict even without a change. */
  private isAskedFor = false;
  private hasApplied = false;
  private due: Occasion | undefined;
  private working: Promise<void> | undefined;
  private looking: Promise<void> = Promise.resolve();
  private running: Running | undefined;
  /** Runs in a row that a change has cut short. */
  private outdated = 0;
  private isClosed = false;

  constructor(private readonly chat: Needs) {
    this.subjects = new Subjects(chat);
    this.trials = new Trials(chat);
    this.others = new OtherChanges(this.subjects, this.trials, (signal) => this.limits(signal));
  }

  start(): void {
    const { log, proposal, turns } = this.chat;
    if (!proposal) return;
    const take = (record: LogRecord): void => {
      const verdict = factIn(record, VERDICT);
      if (verdict) this.stored.set(verdict.key, (this.latest = verdict));
    };
    log.records.forEach(take);
    log.onRecord(take);
    let { version } = proposal;
    proposal.onChange(() => {
      const isOwn = version !== (version = proposal.version);
      // Apply leaves the tree as it was, so the verdict need not flicker.
      const event = log.lastingFact(REVIEW);
      const isApply = event?.kind === "applied" && !event.decided.some(({ branch }) => branch);
      if (isOwn && !turns.inTurn && isApply) this.hasApplied = true;
      else this.unseen++;
      if (turns.inTurn) this.running?.stopper.abort(OUTDATED);
      if (turns.inTurn) this.warmUp();
      void this.refresh(isOwn);
    });
    void this.refresh(false, !this.chat.frontEnd.flags?.scripted);
  }

  state(): Verdict | undefined {
    const [verdict, unread] = [this.judgement(), this.storedFor(this.subject)?.unread];
    return verdict && { ...verdict, card: this.subject.card, weakenings: this.subject.weakenings, unread };
  }

  checks(): Check[] {
    return this.chat.declared.for(
      this.subject.files.map(({ file }) => file),
      statesOf(this.subject.files, "after"),
    );
  }

  sections(): Section[] {
    const found = this.unseen > 0 ? undefined : this.found();
    const text = found ? this.chat.feedback.news(found) : "";
    return [{ key: "verdict", text, change: () => text }];
  }

  async verdict(): Promise<Verdict | undefined> {
    await this.refresh();
    return this.state();
  }

  /** Resolves once no check runs, nor a turn that one has started. */
  async settled(): Promise<Verdict | undefined> {
    await this.looking;
    if (!this.working) await this.refresh();
    while (this.working) await this.working;
    return this.state();
  }

  change(): PathChange[] {
    return this.subject.files;
  }

  tryChange(changes: readonly PathChange[]): Promise<Finding> {
    return this.others.judge(changes);
  }

  tryTests(code: readonly PathChange[], tests: readonly PathChange[]): Promise<"passed" | "failed" | undefined> {
    return this.others.tryTests(code, tests);
  }

  /** What the user asks for is run afresh, and may ask for the real files. */
  async runNow(): Promise<void> {
    this.isAskedFor = true;
    this.running?.stopper.abort(OUTDATED);
    await this.request("user");
  }

  async stop(): Promise<void> {
    this.due = undefined;
    this.others.stop();
    this.running?.stopper.abort(STOPPED);
    if (!this.chat.turns.inTurn) await this.working;
  }

  /** Looks again. The checks follow a pending change wherever it goes, and an applied one only with `isOwn`. */
  refresh(isOwn = false, mayRun = true): Promise<void> {
    const { chat } = this;
    // A turn that is changing files would have it look again and again, and there is no finding to keep true.
    const isMoot = chat.turns.inTurn && (this.unseen > 0 || !this.found());
    const isElsewhere = chat.parts.some((part) => part.runsElsewhere?.());
    if (!chat.proposal || isMoot || isElsewhere || this.isClosed) return Promise.resolve();
    return (this.looking = chat.view.warnOnFailure(async () => {
      const subject = await this.look();
      const { running } = this;
      // On the real files, what has changed may be the checks' own doing.
      const logs = running?.subject?.tree.disk.logs;
      if (running?.site === "sandbox" && running.subject?.tree.key(logs) !== subject.tree?.key(logs))
        running.stopper.abort(OUTDATED);
      if (this.hasApplied) this.warnOfApply();
      const isWanted = mayRun && !chat.turns.inTurn && (isOwn || allPending(proposalOf(chat)).length > 0);
      if (isWanted && isTestable(subject) && (await this.siteFor(subject))) void this.request("change");
    }));
  }

  async beforeMessage(): Promise<void> {
    if (this.found()) await this.refresh(false, false);
  }

  isCheck(command: Check): boolean {
    return this.chat.declared.for([path.join(command.folder, "any")]).some((check) => isSame(check, command));
  }

  afterCommand(command: Check, ending: Ending): void {
    this.chat.feedback.noteCommand(command, ending);
  }

  async beforeCheck(check: Check, site: Site): Promise<(run: CheckRun) => Promise<void>> {
    const before = await this.subjects.look(true);
    await untilSettled(before.tree?.disk.fresh ?? []);
    return async (run) => {
      const after = await this.subjects.look(true);
      if (isTestable(after) && changedBetween(before, after, site)?.length === 0)
        this.trials.takeRun(site, after, check, run);
    };
  }

  afterTurn(outcome: TurnOutcome): void {
    const { proposal, frontEnd } = this.chat;
    if (!proposal) return;
    this.isAskedFor = frontEnd.flags?.checks !== undefined;
    if (outcome === "done") void this.request("turn");
    else void this.refresh(outcome === "paused", outcome === "paused");
  }

  async dispose(): Promise<void> {
    this.isClosed = true;
    this.chat.feedback.close();
    this.others.stop();
    this.running?.stopper.abort(OUTDATED);
    await Promise.all([this.working, this.looking]);
  }

  private judgement(): Verdict | undefined {
    const { subject, latest, chat } = this;
    const [{ card, obstacle }, found] = [subject, this.found()];
    const earlier = latest && (latest.card ?? card) === card ? latest.finding : undefined;
    if (this.working && !chat.turns.inTurn)
      return { ...(earlier ?? untested({ code: "not-run" })), standing: "running" };
    if (card === undefined && !this.isAskedFor) return undefined;
    if (obstacle) return { ...untested(obstacle), standing: "current", offers: chat.feedback.offers(subject) };
    if (found) return { ...found, standing: this.unseen > 0 || chat.frontEnd.hasTyping?.() ? "stale" : "current" };
    if (earlier) return { ...earlier, standing: "stale" };
    const isPending = allPending(proposalOf(chat)).length > 0;
    const code = this.hasSandbox ? "not-run" : isPending ? "apply-first" : "needs-approval";
    return { ...untested({ code }), standing: "current" };
  }

  private found(subject = this.subject): Finding | undefined {
    return this.storedFor(subject)?.finding;
  }

  private storedFor({ tree }: Subject): StoredVerdict | undefined {
    return tree && (this.stored.get(tree.key(this.latest?.unread)) ?? this.stored.get(tree.key()));
  }

  /** While the model still works. */
  private warmUp(): void {
    if (this.chat.settings().checkTimeoutSeconds === 0) return;
    void this.subjects.warmUp().then((isTestable) => isTestable && this.trials.runner.expect());
  }

  private async look(): Promise<Subject> {
    const { view, feedback } = this.chat;
    const { unseen } = this;
    try {
      const subject = await this.subjects.look(this.isAskedFor);
      if (subject.tree) this.hasSandbox = await this.trials.runner.hasSandbox();
      await feedback.askOnce(subject);
      this.subject = subject;
    } catch (error) {
      this.subject = { ...this.subject, tree: undefined, obstacle: { code: "other", about: explain(error) } };
    }
    if (unseen === this.unseen) this.unseen = 0;
    view.redraw();
    return this.subject;
  }

  /** Says whether the checks can start on the files as they were last seen. The look after them bears that out, or not. */
  private async guess(): Promise<boolean> {
    const { unseen } = this;
    const mayRun = this.chat.settings().checkTimeoutSeconds > 0 && (await this.trials.runner.hasSandbox());
    const subject = mayRun ? await this.subjects.guess(this.isAskedFor).catch(() => undefined) : undefined;
    if (!subject?.tree || this.found(subject)) return false;
    [this.subject, this.hasSandbox] = [subject, true];
    if (unseen === this.unseen) this.unseen = 0;
    this.chat.view.redraw();
    return true;
  }

  /** The edits are on disk by now, and the tree is the one that was there to be checked. */
  private warnOfApply(): void {
    const { subject, chat } = this;
    this.hasApplied = false;
    const couldRun = subject.obstacle ? subject.obstacle.code !== "no-checks" : this.hasSandbox || this.latest;
    if (this.found() || !couldRun || subject.checks.length === 0 || chat.settings().checkTimeoutSeconds === 0) return;
    const item = noticeItem("applied-unchecked", t("Applied, though the checks had not run on exactly these files."));
    chat.view.keepWhile(chat.view.show(item, "applied-unchecked"), () => !this.found());
  }

  /** Where the checks have yet to run, and may. With `asking`, they run again, and the user may be asked. */
  private async siteFor(
    subject: Testable,
    asking?: AbortSignal,
    isWanted = asking !== undefined,
  ): Promise<Site | undefined> {
    const found = asking ? undefined : this.found();
    if (!isWanted && this.chat.settings().checkTimeoutSeconds === 0) return undefined;
    const isWalled = found?.reason?.code === "walled" || found?.reason?.code === "install-failed";
    if (found && !isWalled) return undefined;
    if (!found && this.hasSandbox) return "sandbox";
    const mayAsk =
      asking ?? (isWanted && allPending(proposalOf(this.chat)).length === 0 ? this.running?.stopper.signal : undefined);
    return (await this.trials.canUseRealFiles(subject, mayAsk)) ? "real" : undefined;
  }

  private request(occasion: Occasion): Promise<void> {
    if (OCCASIONS.indexOf(occasion) >= OCCASIONS.indexOf(this.due ?? occasion)) this.due = occasion;
    this.chat.view.redraw();
    return (this.working ??= this.work());
  }

  private async work(): Promise<void> {
    const { view, turns, feedback } = this.chat;
    do {
      const occasion = this.due;
      this.due = undefined;
      await view.warnOnFailure(async () => {
        await this.judge(occasion);
        const [{ tree, files }, found] = [this.subject, this.found()];
        if (occasion === "turn" && tree && found && !this.isClosed)
          await feedback.sendBack(found, tree.fingerprint(files));
      });
    } while (this.due && !turns.inTurn && !this.isClosed);
    this.working = undefined;
    view.redraw();
  }

  /** Goes on until the subject has a finding, or nothing more may run. */
  private async judge(occasion: Occasion | undefined): Promise<void> {
    const byUser = occasion === "user";
    if (byUser) this.trials.forget();
    if (byUser) this.outdated = 0;
    for (
      let isFirst = true, isSettled = false, voided = 0;
      !this.isClosed && !this.chat.turns.inTurn;
      isFirst = false
    ) {
      const running: Running = (this.running = { stopper: new AbortController() });
      const { signal } = running.stopper;
      try {
        await proposalOf(this.chat).takeInTyping();
        const isGuess = isFirst && occasion === "turn" && (await this.guess());
        if (isGuess) running.looksSoon = setTimeout(() => void this.refresh(false, false), GUESS_MS);
        // A run ends with a look, which is as good as a new one.
        const subject = isGuess || (isSettled && this.unseen === 0) ? this.subject : await this.look();
        isSettled = false;
        if (!isTestable(subject)) return;
        running.subject = subject;
        const asking = byUser && isFirst ? signal : undefined;
        const site = (running.site = await this.siteFor(subject, asking, byUser));
        if (!site) return;
        const changed = await this.runOn(subject, site, signal);
        isSettled = changed?.length === 0;
        if (isSettled || (site === "sandbox" && ++voided <= MAX_VOID_RUNS)) continue;
        const about = changed ? namesOf(proposalOf(this.chat).workspace, changed) : t("The project");
        return this.store(untested({ code: "files-changed", about }));
      } catch (error) {
        if (signal.reason === OUTDATED && this.due === "user") return;
        if (signal.reason === OUTDATED) this.outdated++;
        else
          return this.store(untested(signal.aborted ? { code: "stopped" } : { code: "other", about: explain(error) }));
      } finally {
        clearTimeout(running.looksSoon);
        this.running = undefined;
      }
    }
  }

  /** Stores the finding, unless something changed meanwhile. Gives the files that did. */
  private async runOn(subject: Testable, site: Site, signal: AbortSignal): Promise<string[] | undefined> {
    // Files that never come to rest must not keep a core busy.
    if (this.outdated > 1) await sleep(Math.min(100 * 2 ** this.outdated, MAX_PAUSE_MS), undefined, { signal });
    await untilSettled(subject.tree.disk.fresh);
    const { finding, runs, unread } = await this.trials.judge(site, subject, this.limits(signal));
    const after = await this.look();
    const changed = changedBetween(subject, after, site, unread);
    if (changed?.length !== 0) return changed;
    this.outdated = 0;
    this.trials.remember(runs);
    const { blobs } = this.chat.log;
    const checks = finding.checks.map(({ output, outputForModel, ...check }) => ({
      ...check,
      output: output ? blobs.put(output) : undefined,
      ...(outputForModel !== undefined && { outputForModel: blobs.put(outputForModel) }),
    }));
    this.store({ ...finding, checks }, after, unread.length > 0 ? unread : undefined);
    return changed;
  }

  private limits(signal: AbortSignal): CheckLimits {
    return { signal, timeoutMs: (this.chat.settings().checkTimeoutSeconds || MAX_SECONDS) * 1000 };
  }

  private store(finding: Finding, { tree, card } = this.subject, unread?: string[]): void {
    const { log, briefing } = this.chat;
    if (!tree || this.isClosed) return;
    log.setFact(VERDICT, { key: tree.key(unread), card, finding, unread });
    briefing.changed();
  }
}
