// What comes out of a private tree. A command's changes join the proposal whole or not at all, each deletion with its
// other half. The ignored files that it wrote are named and listed, and join when the user keeps them.
import { isDeepStrictEqual } from "node:util";
import { Mutex } from "async-mutex";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { currentCard, reviewOf } from "../../chat/review";
import { factIn, factKey } from "../../log/chat-log";
import { isByModel, REVIEW } from "../../log/review-events";
import type { Proposal } from "../../proposal/proposal";
import { noticeItem } from "../../protocol/items";
import type { IgnoredRow } from "../../protocol/state";
import { changesFor, otherHalves, pastLimits, type MissingHalf, type Step } from "../../run/other-half";
import { CHANGE_LIMITS, type Changes, type UnproposedFile } from "../../run/runner";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { pathWithin } from "../../workspace/boundary";
import { readState, sameState, type PathChange } from "../../workspace/path-state";
import type { CommandReport } from "./command";
import { describeIgnored, foldIgnored } from "./ignored-rows";
import { isUsersWork, LEFT_OUT, warningsOf } from "./left-out";
import type { Runners } from "./runners";

type Needs = Services<"log" | "proposal" | "review" | "view" | "programs" | "briefing"> & { runners: Runners };

/** As the card lists them, and the card of the last command that wrote one. */
const IGNORED = factKey<{ card: string; rows: IgnoredRow[] }>("ignoredFiles");
/** The shown paths that the user has kept. */
const KEPT = factKey<string[]>("keptIgnored");

interface Source {
  card: string;
  command?: string;
  /** Where it ran. */
  folder?: string;
  /** The files with stand-ins that it is sure not to have read. */
  unread?: readonly string[];
  destroys?: boolean;
  git?: Changes["git"];
}

type Taken = Omit<CommandReport, "ending">;

export class Intake implements ChatPart {
  /** The files whose changes were dropped since the last message, and have not been made again. */
  private readonly dropped = new Set<string>();
  /** Like those, but still in the tree, where a later command may take the change back. */
  private readonly stranded = new Set<string>();
  private readonly refreshing = new Mutex();
  /** The ignored files as they were last listed. */
  private listed = new Set<string>();
  private runningJobs = 0;
  private isRefreshDue = false;
  private isClosed = false;

  constructor(private readonly chat: Needs) {}

  private get proposal(): Proposal {
    return reviewOf(this.chat).proposal;
  }

  start(): void {
    this.chat.proposal?.onChange(() => this.refreshSoon());
    this.chat.log.onAppend((record) => {
      const event = factIn(record, REVIEW);
      if (event && isByModel(event))
        for (const { file } of event.kind === "proposed" ? event.pending : event.decided) this.dropped.delete(file);
    });
    void this.chat.view.warnOnFailure(async () => void (await this.refreshAfterPause()));
  }

  async beforeMessage(): Promise<void> {
    this.dropped.clear();
    this.stranded.clear();
    await this.refreshAfterPause();
  }

  /** A deletion by the file tool can have its other half in the tree too. */
  async afterTool(name: string): Promise<void> {
    if (name !== "delete_file" || this.rows().length === 0) return;
    const step = { changes: (await this.pendingDeletions()).slice(-1), ignored: [], leftOut: [] };
    const halves = await this.otherHalves(step);
    if (!Array.isArray(halves) || halves.length === 0) return;
    const { remarks } = await reviewOf(this.chat).files.takeChanges(halves, { card: currentCard(this.chat.log) });
    this.chat.briefing.tell(`Ignored files that hold what you deleted go with it; ${remarks.join(" ")}`);
  }

  rows(): IgnoredRow[] {
    return this.chat.log.lastingFact(IGNORED)?.rows ?? [];
  }

  /** Every file that Apply will not write, as shown paths. */
  async leftOut(): Promise<{ ignored: string[]; dropped: string[] }> {
    if (!this.chat.proposal) return { ignored: [], dropped: [] };
    const shown = (files: string[]): string[] => files.map((file) => this.proposal.workspace.display(file)).sort();
    const ignored = await this.refreshIfListed();
    const dropped = new Set([...this.dropped, ...(await this.stillStranded())]);
    return { ignored: shown(ignored.map(({ file }) => file)), dropped: shown([...dropped]) };
  }

  /** For as long as a job runs, the tree follows each change of the proposal. */
  showingEditsTo<Result>(job: Promise<Result>): Promise<Result> {
    this.runningJobs++;
    return job.finally(() => this.runningJobs--);
  }

  async take(result: Step & Pick<Changes, "git">, source: Source): Promise<Taken> {
    const { workspace } = this.proposal;
    const { leftOut } = result;
    const { withholding } = this.chat.runners;
    const [isKept, isLent] = [this.keptTest(), await withholding.lentTest(result.ignored)];
    const follows = result.ignored.filter((it) => isKept(it) || isLent(it));
    const kept = pastLimits(follows) ? [] : await changesFor(this.chat.runners.sandbox, follows);
    const changes = [...result.changes, ...kept].filter((change) => !withholding.isScratch(change));
    const taken = await this.propose({ ...result, changes }, { ...source, git: result.git });
    // What it built from refused changes goes with them, unless an earlier command or a job may have a share in it.
    const isRefused = taken.isRefused || leftOut.some((it) => !it.kept);
    const undone =
      isRefused && this.runningJobs === 0 ? result.ignored.filter(({ file }) => !this.listed.has(file)) : [];
    if (undone.length > 0) await this.chat.runners.sandbox.forget(undone.map(({ file }) => file));
    const written = new Set(result.ignored.map(({ file }) => file));
    const isQuiet = written.size === 0 && this.rows().length === 0;
    const listed = isQuiet ? [] : await this.refresh(written.size > 0 ? source.card : undefined);
    const ignored = describeIgnored(this.fold(listed.filter(({ file }) => written.has(file))));

    const lost = leftOut.filter((each) => each.reason !== "outside" || isUsersWork(each.file, this.chat.programs));
    for (const text of warningsOf(lost, workspace)) this.chat.view.notice("left-out-of-proposal", text);
    for (const { file, reason, kept } of lost)
      if (reason !== "special") (kept ? this.stranded : this.dropped).add(file);
    const left = leftOut.slice(0, 10).map(({ file, reason, kept }) => {
      return `${workspace.display(file)} (${LEFT_OUT[reason]}; ${kept ? "in the sandbox only" : "dropped"})`;
    });
    const remarks = [
      ignored && `ignored, so in the sandbox only, unless the user keeps it with /keep: ${ignored}`,
      left.length > 0 && `not proposed: ${left.join(", ")}${leftOut.length > left.length ? ", and more" : ""}`,
    ];
    return {
      changedFiles: taken.changedFiles,
      remarks: [...taken.remarks, ...remarks.flatMap((remark) => (remark ? oneLine(remark, 1500) : []))],
    };
  }

  /** Makes the ignored files at or under a path part of the proposal. */
  async keep(given: string): Promise<void> {
    const { log, view, runners, briefing } = this.chat;
    const { workspace } = this.proposal;
    await this.proposal.takeInTyping();
    const listed = await this.refreshAfterPause();
    if (listed.length === 0) throw new Failure("nothing-kept", t("No command has left an ignored file to keep."));
    const place = workspace.canonical(workspace.resolve(given, "read"));
    const files = listed.filter(({ file }) => isAtOrUnder(place, file));
    if (files.length === 0) {
      const choices = someOf(this.rows().map((row) => row.path));
      throw new Failure("nothing-kept", t("{0} is not among the ignored files that can be kept: {1}", given, choices));
    }
    const past = pastLimits(files);
    if (past) {
      const megabytes = (past.reason === "large" ? CHANGE_LIMITS.fileBytes : CHANGE_LIMITS.bytes) / 2 ** 20;
      throw new Failure(
        "nothing-kept",
        past.reason === "large"
          ? t(
              "{0} is larger than {1} MB, so nothing was kept. Apply, and run the command that made it with !COMMAND.",
              workspace.display(past.file),
              megabytes,
            )
          : t(
              "That is more than {0} files or {1} MB, so nothing was kept. Keep a part at a time.",
              CHANGE_LIMITS.files,
              megabytes,
            ),
      );
    }
    const step = { changes: await changesFor(runners.sandbox, files), ignored: [], leftOut: [], isChosen: true };
    const { remarks, isRefused } = await this.propose(step, { card: log.lastingFact(IGNORED)?.card ?? "" });
    if (isRefused) return view.notice("nothing-kept", t("Nothing was kept."));
    log.setFact(KEPT, [...new Set([...(log.lastingFact(KEPT) ?? []), workspace.display(place)])]);
    briefing.tell(`The user kept ignored files; ${remarks.join(" ")}`);
    await this.refresh();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.refreshing.waitForUnlock();
  }

  private async propose(
    step: Step,
    { command, folder = "", unread, ...source }: Source,
  ): Promise<Taken & { isRefused?: boolean }> {
    const earlier = step.ignored.length > 0 ? await this.pendingDeletions() : [];
    const halves = await this.otherHalves({ ...step, command, earlier });
    const changes = [...step.changes, ...(Array.isArray(halves) ? halves : [])];
    if (changes.length === 0 && !source.git) return { remarks: [], changedFiles: false };
    const { withholding, sandbox } = this.chat.runners;
    const refusal = Array.isArray(halves)
      ? ((await withholding.refusal(changes, source.git)) ??
        (command === undefined || source.git
          ? undefined
          : await withholding.refusalOfDerived(step.changes, {
              command,
              folder,
              unread,
              read: (it) => sandbox.read(it),
            })))
      : this.explain(halves);
    const { remarks, isWhole } = refusal
      ? { remarks: [refusal], isWhole: false }
      : await reviewOf(this.chat).files.takeChanges(changes, source);
    if (isWhole) withholding.noteTaken(changes);
    for (const { file, before, after } of isWhole ? [] : changes)
      if ((after ?? before)?.kind !== "folder") this.dropped.add(file);
    return { remarks, changedFiles: isWhole, isRefused: !isWhole };
  }

  private otherHalves(step: Step): Promise<PathChange[] | MissingHalf> {
    const { programs, runners } = this.chat;
    return otherHalves(step, { runner: runners.sandbox, roots: programs.roots(), env: programs.environment() });
  }

  /** Warns the user, and gives what the model is told. */
  private explain({ deleted, holder, reason }: MissingHalf): string {
    const { workspace } = this.proposal;
    const [name, place] = [workspace.display(deleted), reason === "outside" ? holder : workspace.display(holder)];
    const text =
      reason === "outside"
        ? t(
            "A command's changes were dropped: it moved {0} to {1}, outside the project, where Apply cannot write.",
            name,
            place,
          )
        : t(
            "A command's changes were dropped: it deleted {0}, and {1}, which has to go with that, is too much to propose.",
            name,
            place,
          );
    this.chat.view.notice("changes-dropped", text);
    return `all its changes were dropped: to apply them would lose ${name}, since ${place} cannot be proposed (${LEFT_OUT[reason]}). If the deletion alone is meant, remove that first. Otherwise run it again with needs: "direct" and a reason`;
  }

  private async stillStranded(): Promise<string[]> {
    const { sandbox } = this.chat.runners;
    const strays = this.stranded.size > 0 ? await sandbox.strayFiles() : [];
    const files: string[] = [];
    for (const file of this.stranded) {
      if (this.proposal.overlay().isPending(file)) continue;
      const isLarge = strays.some((stray) => stray.file === file && stray.size > CHANGE_LIMITS.fileBytes);
      if (isLarge || !sameState(await sandbox.read(file), await readState(file))) files.push(file);
    }
    return files;
  }

  private async pendingDeletions(): Promise<PathChange[]> {
    const files = this.proposal.pending().filter(({ operation }) => operation === "delete");
    return Promise.all(files.map(async ({ file }) => ({ file, before: await readState(file), after: undefined })));
  }

  /** What lies in a kept folder, or was kept and applied, follows without another word. Discarding it ends that. */
  private keptTest(): (ignored: UnproposedFile) => boolean {
    const { proposal } = this;
    const kept = this.chat.log.lastingFact(KEPT) ?? [];
    if (kept.length === 0) return () => false;
    const standing = [...proposal.pending().map(({ file }) => file), ...proposal.applied.files()];
    const places = kept
      .map((shown) => proposal.workspace.resolve(shown, "read").file)
      .filter((place) => standing.some((file) => isAtOrUnder(place, file)));
    return ({ file }) => places.some((place) => isAtOrUnder(place, file));
  }

  private fold(files: readonly UnproposedFile[]): IgnoredRow[] {
    const { workspace } = this.proposal;
    return foldIgnored(files.map(({ file, operation }) => ({ path: workspace.display(file), operation })));
  }

  private refreshSoon(): void {
    if (this.isRefreshDue || (this.runningJobs === 0 && this.rows().length === 0)) return;
    this.isRefreshDue = true;
    setImmediate(() => {
      this.isRefreshDue = false;
      void this.chat.view.warnOnFailure(async () => void (await this.refresh()));
    });
  }

  private async refreshIfListed(): Promise<UnproposedFile[]> {
    return this.rows().length > 0 || this.runningJobs > 0 ? this.refresh() : [];
  }

  /** No command has run since the list was made, so the user is told of what has left it. */
  private async refreshAfterPause(): Promise<UnproposedFile[]> {
    const before = this.rows();
    const files = await this.refreshIfListed();
    if (before.length === 0 || this.isClosed || this.runningJobs > 0) return files;
    const { workspace, applied } = this.proposal;
    const held = [...[...files, ...this.proposal.pending()].map(({ file }) => file), ...applied.files()];
    const names = held.map((file) => workspace.display(file));
    const holds = (row: string): boolean =>
      row === "./" || names.some((name) => (row.endsWith("/") ? name.startsWith(row) : name === row));
    const gone = before.filter(({ path }) => !holds(path));
    if (gone.length > 0) {
      const text = t(
        "What commands did to {0} can no longer be kept: you have written there since, or the sandbox is new.",
        someOf(gone.map(({ path }) => path)),
      );
      this.chat.view.show(noticeItem("ignored-gone", text), "ignored-gone");
    }
    return files;
  }

  /** Shows the tree the proposal as it is now, and lists its ignored files. With `card`, they are new on that one. */
  private refresh(card?: string): Promise<UnproposedFile[]> {
    const { log, view, runners } = this.chat;
    return this.refreshing.runExclusive(async () => {
      if (this.isClosed) return [];
      const runner = await runners.usual();
      await runner.update(await this.proposal.overlay().layer());
      const files = await runner.ignoredFiles();
      await runners.withholding.keepOpen(files);
      this.listed = new Set(files.map(({ file }) => file));
      const stored = log.lastingFact(IGNORED);
      const now = { card: card ?? stored?.card ?? currentCard(log), rows: this.fold(files) };
      const isSame = now.rows.length === 0 ? !stored?.rows.length : isDeepStrictEqual(now, stored);
      if (isSame) return files;
      log.setFact(IGNORED, now);
      const id = `edits-${now.card}`;
      if (now.rows.length > 0 && !view.list.get(id)) view.keep({ kind: "edits", card: now.card, files: [] }, id);
      return files;
    });
  }
}

function isAtOrUnder(place: string, file: string): boolean {
  return pathWithin(place, file) !== undefined;
}
