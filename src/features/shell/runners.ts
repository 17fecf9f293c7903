import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { factKey } from "../../log/chat-log";
import { describeRunner } from "../../protocol/runner";
import type { ShellState } from "../../protocol/state";
import type { GatePolicy } from "../../run/gate/gate";
import { RealFiles, type RealFilesOptions } from "../../run/real-files";
import { RunnerError, type Layer, type Runner, type RunnerProblem } from "../../run/runner";
import { TRACKING_LIMITS } from "../../run/tracking/tracker";
import { chooseTree, mayHaveWall, type Choice } from "../../run/tree/choose";
import { CleanTrees } from "../../run/tree/clean";
import type { TreeOptions } from "../../run/tree/options";
import { TreeRunner } from "../../run/tree/runner";
import { storedTrees, TREE_LIMITS, treesFolder } from "../../run/tree/store";
import { describeProof, proofsClearedAway } from "../../run/wall/proof";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import type { PrivateTree } from "../../file-tools/tree-view";
import { gitFoldersAt, usersSite } from "../../workspace/git/site";
import { repositoryTop } from "../../workspace/ignore";
import { statOf } from "../../workspace/stamp";
import { BesideCopy } from "./beside-copy";
import { shownFolders } from "./show";
import { Unconfined } from "./unconfined";
import { Withholding } from "./withholding";

type Needs = Services<
  | "frontEnd"
  | "settings"
  | "redact"
  | "workspace"
  | "view"
  | "programs"
  | "briefing"
  | "identity"
  | "log"
  | "proposal"
  | "questions"
> & { gatekeeper: GatePolicy };

/** Set once a command may have left something in the chat's tree. */
const USED = factKey<true>("sandboxUsed");

/** A script's first request is out by then, and does not share the processor with the probe. */
const PROBE_AFTER_MS = 100;
const SYNC_AFTER_MS = 300;
/** About 50 files. */
const SMALL_INDEX_BYTES = 4096;

type Kind = NonNullable<ShellState["runner"]>["kind"];

const inWords = ({ cause, mend }: RunnerProblem): string => `${cause} ${mend}`;

/** A chat's runners, and which of them can be had. Each is made when it is first needed. */
export class Runners implements ChatPart {
  private made: { sandbox?: TreeRunner; cleanTrees?: CleanTrees; withheldTrees?: CleanTrees } = {};
  private readonly watchers: { realFiles?: RealFiles; besideCopy?: RealFiles } = {};
  private beside: BesideCopy | undefined;
  private probing: Promise<void> | undefined;
  private preparing: Promise<void> | undefined;
  private choice: Choice | undefined;
  /** In percent, while a copy is being made. */
  private copied: number | undefined;
  private readonly closing = new AbortController();
  readonly unconfined: Unconfined;
  readonly withholding: Withholding;

  constructor(private readonly chat: Needs) {
    this.unconfined = new Unconfined(chat);
    const reachesOut = (): boolean => this.kind !== "sandbox" || chat.gatekeeper.services().length > 0;
    this.withholding = new Withholding({ ...chat, reachesOut });
  }

  get sandbox(): TreeRunner {
    const { identity, log, proposal } = this.chat;
    const chat = identity.file && {
      file: identity.file,
      hasPending: () =>
        !!proposal && !!log.lastingFact(USED) && proposal.pending().length + proposal.commits.pending().length > 0,
      markUsed: () => log.lastingFact(USED) ?? (log.setFact(USED, true), false),
    };
    const proposed: TreeOptions["proposed"] =
      proposal && (async () => ({ layer: await proposal.overlay().layer(), git: proposal.commits.pending() }));
    return (this.made.sandbox ??= new TreeRunner(Object.assign(this.withheldOptions, { proposed }, chat && { chat })));
  }

  /** Each of its commands starts from all of the user's files, as a check on the real ones would, and leaves nothing. */
  get cleanTrees(): CleanTrees {
    return (this.made.cleanTrees ??= new CleanTrees(() => this.treeOptions));
  }

  /** The same, less what the model's commands are kept from. */
  get withheldTrees(): CleanTrees {
    return (this.made.withheldTrees ??= new CleanTrees(() => this.withheldOptions));
  }

  private get withheldOptions(): TreeOptions {
    return Object.assign(this.treeOptions, {
      withhold: (layer: Layer) => this.withholding.over(layer),
      withheld: () => this.withholding.now.files,
    });
  }

  private get treeOptions(): TreeOptions {
    const { programs, frontEnd, redact, settings } = this.chat;
    const { home } = frontEnd;
    const stateFolder = (): string => this.choice?.stateFolder ?? treesFolder(home);
    return {
      ...{
        roots: programs.roots(),
        hidden: [home],
        redact,
        gate: this.chat.gatekeeper,
      },
      copy: () => this.choice?.copy,
      frozen: () => this.chat.workspace?.frozen,
      onProgress: (share) => this.showProgress(share),
      shown: () => [...shownFolders(this.chat), ...[settings().shell].filter(path.isAbsolute)],
      get stateFolder() {
        return stateFolder();
      },
      get env() {
        return programs.environment();
      },
    };
  }

  get realFiles(): RealFiles {
    return (this.watchers.realFiles ??= this.newWatcher(TRACKING_LIMITS));
  }

  /** It watches the user's files, ignored ones too, while a command runs on a copy with no wall. */
  get besideCopy(): RealFiles {
    return (this.watchers.besideCopy ??= this.newWatcher(this.watched.limits, this.watched.roots));
  }

  get watched(): BesideCopy {
    return (this.beside ??= new BesideCopy(this.chat.programs.roots(), this.chat.frontEnd.home));
  }

  private newWatcher(
    limits: RealFilesOptions["limits"],
    roots: readonly string[] = this.chat.programs.roots(),
  ): RealFiles {
    const { programs, frontEnd, workspace } = this.chat;
    const { home } = frontEnd;
    return new RealFiles({
      ...{ home, limits, roots, storage: ownPath(home, "tracking"), env: programs.environment() },
      savedSince: (time) => workspace?.documents?.savedSince?.(time).map((file) => workspace.respell(file)) ?? [],
    });
  }

  /** Why a wall, or a tree, is wanted and cannot be had. */
  get problem(): RunnerProblem | undefined {
    const problem = this.choice?.refusal ?? this.choice?.problem;
    return problem && this.isWanted ? problem : undefined;
  }

  /** Whether it is the user's to say if commands run on a copy. */
  get lacksOnlyWall(): boolean {
    return this.choice?.problem !== undefined && !this.choice.refusal && this.isWanted;
  }

  private get isWanted(): boolean {
    const { chat } = this;
    return chat.workspace !== undefined && chat.settings().sandbox && chat.frontEnd.isTrusted();
  }

  /** Once the probe is through. */
  private get kind(): Kind {
    if (!this.isWanted || this.choice?.refusal) return "direct";
    if (!this.choice?.problem) return "sandbox";
    return this.unconfined.isAllowed ? "copy" : "direct";
  }

  start(): void {
    if (!this.chat.frontEnd.flags?.scripted) this.hasSandbox().catch(() => {});
  }

  /** Whether commands have a private tree, with a wall or without. */
  async hasSandbox(): Promise<boolean> {
    await (this.probing ??= this.isWanted ? this.probe() : undefined);
    return this.kind !== "direct";
  }

  /** For the model, whose first request does not wait for the proof of a wall. It gets a note if this was wrong. */
  async expected(): Promise<Kind> {
    if (!this.isGuessing) await this.hasSandbox();
    // Its first command brings the question.
    return this.lacksOnlyWall && this.unconfined.isAllowed === undefined ? "copy" : this.kind;
  }

  /** The one that commands go to, unless they leave it. */
  async usual(): Promise<Runner> {
    return (await this.hasSandbox()) ? this.sandbox : this.realFiles;
  }

  /** Where there is no wall, asks about the copy, unless the user has answered for this project. */
  async settle(signal: AbortSignal): Promise<void> {
    const { unconfined, chat } = this;
    await this.hasSandbox();
    if (!this.lacksOnlyWall || !this.problem || unconfined.isAllowed !== undefined) return;
    await unconfined.ask(this.problem, signal);
    chat.briefing.changed();
    chat.view.redraw();
  }

  /** Throws the cause and the way out, where there is no private tree even when probed again. */
  async demandSandbox(): Promise<void> {
    if (this.kind === "direct") this.probing = undefined;
    if (await this.hasSandbox()) return;
    this.chat.programs.roots();
    throw this.problem ? new RunnerError(this.problem) : new Error(this.whyOff());
  }

  /** A command did not run, and it does not run on the real files in the tree's place. */
  giveUp(error: RunnerError): Error {
    const isKnown = this.choice?.refusal?.cause === error.problem.cause;
    this.choice = { ...this.choice, refusal: error.problem };
    if (!isKnown) this.chat.view.notice("sandbox-failed", error.message);
    this.chat.briefing.changed();
    return new Error(`Not run: the sandbox failed. ${error.problem.cause}`, { cause: error });
  }

  /** Where commands run, in a sentence or two. */
  describe(): string {
    const why = this.problem ? inWords(this.problem) : this.isWanted ? "" : this.whyOff();
    return describeRunner({ kind: this.kind, isCopy: this.choice?.copy !== undefined, problem: why });
  }

  /** That a system has no wall at all is nothing for the user to correct. */
  async checkUp(report: (problem: string) => void): Promise<CheckUp> {
    const saying = (...lines: string[]): CheckUp => ({ title: t("Sandbox"), lines });
    if (!this.chat.settings().sandbox) return saying(this.whyOff());
    if (!this.isWanted) return saying(t("Not tried: it needs an open, trusted folder."));
    await (this.probing = this.probe(true));
    const { problem, kind } = this;
    if (kind !== "direct")
      return saying(this.describe(), ...(problem ? [] : describeProof(this.choice?.copy)), await this.describeDisk());
    if (!problem || problem.kind === "system") return saying(this.describe());
    report(inWords(problem));
    return saying(t("see the warnings"));
  }

  async beforeMessage(signal: AbortSignal): Promise<void> {
    const { workspace, frontEnd, log } = this.chat;
    // A failure can be mended, but a project is not measured again for each message.
    if (this.kind === "direct" && this.problem?.kind !== "size") this.probing = undefined;
    if (workspace && frontEnd.flags?.sandbox) await this.demandSandbox();
    // A task that nobody watches goes as far as it can first.
    else if (!this.isGuessing && !frontEnd.flags?.unwatched) await this.settle(signal);
    // A tree is made while the model thinks. A command meets any failure.
    const getReady = async (): Promise<void> => {
      if (!this.probing) await sleep(PROBE_AFTER_MS, undefined, { ref: false, signal: this.closing.signal });
      if (!(await this.hasSandbox()) || !this.chat.proposal || this.closing.signal.aborted) return;
      if (this.choice?.copy) await this.prepareCopy();
      else if (log.lastingFact(USED) || this.isWorthPreparing) await this.prepareTree();
    };
    this.preparing = getReady().catch((error: unknown) => void (error instanceof RunnerError && this.giveUp(error)));
  }

  async afterTool(name: string): Promise<void> {
    if (name === "job_output" || name === "run_background") await this.made.sandbox?.catchUp();
  }

  async privateTree(): Promise<PrivateTree | undefined> {
    if (!this.chat.log.lastingFact(USED)) return undefined;
    await this.prepareTree();
    return this.made.sandbox;
  }

  async beforeApply(): Promise<void> {
    for (const watcher of Object.values(this.watchers)) await watcher.pauseWatching();
  }

  async afterApply(): Promise<void> {
    for (const watcher of Object.values(this.watchers)) await watcher.resumeWatching();
  }

  async afterTurn(): Promise<void> {
    await this.made.sandbox?.catchUp();
    for (const watcher of Object.values(this.watchers)) await watcher.stopWatching();
  }

  state(): ShellState["runner"] {
    const { chat, problem, choice, kind, copied } = this;
    if (!chat.workspace || !chat.frontEnd.isTrusted() || (this.isWanted && !choice)) return undefined;
    if (kind === "direct") return { kind, problem: problem && inWords(problem) };
    return {
      kind,
      ...(choice?.copy && { isCopy: true }),
      ...(copied !== undefined && { copied }),
      ...(problem && { problem: inWords(problem) }),
    };
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.probing;
    await Promise.all([
      this.preparing,
      proofsClearedAway(),
      ...Object.values(this.made).map((runner) => runner.dispose()),
    ]);
    for (const watcher of Object.values(this.watchers)) await watcher.dispose();
  }

  private get isGuessing(): boolean {
    const { programs, frontEnd } = this.chat;
    return this.isWanted && !this.choice && mayHaveWall(treesFolder(frontEnd.home), programs.environment());
  }

  /** For a handful of files, an overlay is made in no time. */
  private get isWorthPreparing(): boolean {
    const top = repositoryTop(this.chat.programs.roots()[0]);
    const index = top && gitFoldersAt(usersSite({}), top)?.own.concat("/index");
    return (statOf(index || "")?.size ?? 0) > SMALL_INDEX_BYTES;
  }

  /** A command brings the copy in step itself, so one that comes at once is not kept waiting for the same. */
  private async prepareCopy(): Promise<void> {
    const [{ sandbox, closing }, startedAt] = [this, performance.now()];
    this.beside?.lookDeeper();
    await sandbox.lookDeeper();
    if (sandbox.lastRunAt > 0) await sleep(SYNC_AFTER_MS, undefined, { ref: false, signal: closing.signal });
    if (sandbox.lastRunAt < startedAt) await this.prepareTree();
    if (this.kind === "copy" && !closing.signal.aborted && sandbox.lastRunAt < startedAt)
      await this.besideCopy.watching({}, async () => {});
  }

  private async prepareTree(): Promise<void> {
    const { proposal } = this.chat;
    if (!proposal || !(await this.hasSandbox())) return;
    const layer = await proposal.overlay().layer();
    if (!this.closing.signal.aborted) await this.sandbox.prepare(layer, proposal.commits.pending());
  }

  private showProgress(share: number | undefined): void {
    const copied = share === undefined ? undefined : Math.min(Math.floor(share * 20) * 5, 100);
    if (copied === this.copied) return;
    this.copied = copied;
    this.chat.view.redraw();
  }

  private async describeDisk(): Promise<string> {
    const folder = this.treeOptions.stateFolder;
    const trees = await storedTrees(folder);
    const megabytes = Math.ceil(trees.reduce((sum, { bytes }) => sum + bytes, 0) / 2 ** 20);
    return t(
      "Checkouts in {0}: {1}, of {2} MB. One goes after {3} days unused, and the oldest past {4} GB in all.",
      folder,
      trees.length,
      megabytes,
      TREE_LIMITS.days,
      TREE_LIMITS.bytes / 2 ** 30,
    );
  }

  private whyOff(): string {
    return this.chat.frontEnd.flags?.sandbox === false
      ? t("The sandbox is off for this run, by --no-sandbox.")
      : t("The sandbox is switched off in the settings.");
  }

  private async probe(isAfresh = this.choice?.refusal !== undefined): Promise<void> {
    const { treeOptions, chat } = this;
    this.choice = await chooseTree(treesFolder(chat.frontEnd.home), treeOptions, isAfresh);
    chat.briefing.changed();
    chat.view.redraw();
  }
}
