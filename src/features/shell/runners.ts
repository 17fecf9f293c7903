import fs from "node:fs";
import path from "node:path";
import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { factKey } from "../../log/chat-log";
import type { ShellState } from "../../protocol/state";
import type { GatePolicy } from "../../run/gate/gate";
import { RealFiles } from "../../run/real-files";
import { RunnerError, type Runner, type RunnerProblem } from "../../run/runner";
import { TreeRunner, type TreeOptions } from "../../run/tree/runner";
import { storedTrees, TREE_LIMITS, treesFolder } from "../../run/tree/store";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { shownFolders } from "./show";
import type { FileState } from "../../workspace/path-state";

type Needs = Services<
  "frontEnd" | "settings" | "redact" | "workspace" | "view" | "programs" | "briefing" | "identity" | "log" | "proposal"
> & { gatekeeper: GatePolicy };

/** Set once a command may have left something in the chat's tree. */
const USED = factKey<true>("sandboxUsed");

/** Where the probe has passed in this process. A failure is probed again with each message, since it can be mended. */
const proven = new Set<string>();

/** What the sandbox depends on in a folder, which need not exist yet: its file system and its owner. */
function diskOf(folder: string): string {
  const stats = fs.statSync(folder, { throwIfNoEntry: false });
  return stats || folder === path.dirname(folder) ? `${stats?.dev}:${stats?.uid}` : diskOf(path.dirname(folder));
}

/** A chat's runners, and whether its sandbox can be had. Each is made when it is first needed. */
export class Runners implements ChatPart {
  private made: { sandbox?: TreeRunner; cleanTree?: Runner; realFiles?: RealFiles } = {};
  private probing: Promise<void> | undefined;
  private outcome: { problem?: RunnerProblem } | undefined;

  constructor(private readonly chat: Needs) {}

  get sandbox(): TreeRunner {
    const { identity, log, proposal } = this.chat;
    const chat = identity.file && {
      file: identity.file,
      hasPending: () => !!proposal && proposal.pending().length + proposal.commits.pending().length > 0,
      markUsed: () => log.lastingFact(USED) ?? (log.setFact(USED, true), false),
    };
    return (this.made.sandbox ??= new TreeRunner(Object.assign(this.treeOptions, chat && { chat })));
  }

  /** Each of its commands starts from the user's files, and leaves nothing. */
  get cleanTree(): Runner {
    return (this.made.cleanTree ??= new TreeRunner(Object.assign(this.treeOptions, { forgets: true })));
  }

  private get treeOptions(): TreeOptions {
    const { programs, frontEnd, redact, settings } = this.chat;
    const { home } = frontEnd;
    return {
      ...{
        roots: programs.roots(),
        stateFolder: treesFolder(home),
        hidden: [home],
        redact,
        gate: this.chat.gatekeeper,
      },
      shown: () => [...shownFolders(this.chat), ...[settings().shell].filter(path.isAbsolute)],
      get env() {
        return programs.environment();
      },
    };
  }

  get realFiles(): Runner {
    const { programs, frontEnd, workspace } = this.chat;
    const { home } = frontEnd;
    return (this.made.realFiles ??= new RealFiles({
      ...{ home, roots: programs.roots(), storage: ownPath(home, "tracking"), env: programs.environment() },
      savedSince: (time) => workspace?.documents?.savedSince?.(time).map((file) => workspace.respell(file)) ?? [],
    }));
  }

  /** Why the sandbox is wanted and cannot be had. */
  get problem(): RunnerProblem | undefined {
    return this.isWanted ? this.outcome?.problem : undefined;
  }

  private get isWanted(): boolean {
    const { chat } = this;
    return chat.workspace !== undefined && chat.settings().sandbox && chat.frontEnd.isTrusted();
  }

  start(): void {
    this.hasSandbox().catch(() => {});
  }

  async hasSandbox(): Promise<boolean> {
    if (!this.isWanted) return false;
    await (this.probing ??= this.probe());
    return this.problem === undefined;
  }

  /** The one that commands go to, unless they leave it. */
  async usual(): Promise<Runner> {
    return (await this.hasSandbox()) ? this.sandbox : this.realFiles;
  }

  /** Throws the cause and the way out, where the sandbox does not work even when probed again. */
  async demandSandbox(): Promise<void> {
    this.forgetFailure();
    if (await this.hasSandbox()) return;
    this.chat.programs.roots();
    throw this.problem ? new RunnerError(this.problem) : new Error(this.whyOff());
  }

  /** A command did not run, and it does not run unconfined in the sandbox's place. */
  giveUp(error: RunnerError): Error {
    proven.delete(this.place);
    this.outcome = { problem: error.problem };
    this.chat.view.notice("sandbox-failed", error.message);
    this.chat.briefing.changed();
    return new Error(`Not run: the sandbox failed. ${error.problem.cause}`, { cause: error });
  }

  /** That a system has no sandbox at all is nothing for the user to correct. */
  async checkUp(report: (problem: string) => void): Promise<CheckUp> {
    const saying = (line: string): CheckUp => ({ title: t("Sandbox"), lines: [line] });
    if (!this.chat.settings().sandbox) return saying(this.whyOff());
    if (!this.isWanted) return saying(t("Not tried: it needs an open, trusted folder."));
    proven.delete(this.place);
    await (this.probing = this.probe());
    const { problem } = this;
    if (!problem) {
      const works = t("It works: a trial command saw a pending edit, and left the disk alone.");
      return { title: t("Sandbox"), lines: [works, await this.describeDisk()] };
    }
    if (problem.kind === "system") return saying(`${problem.cause} ${problem.mend}`);
    report(`${problem.cause} ${problem.mend}`);
    return saying(t("see the warnings"));
  }

  async beforeMessage(): Promise<void> {
    if (this.chat.workspace && this.chat.frontEnd.flags?.sandbox) await this.demandSandbox();
    else this.forgetFailure();
    // A chat that has run commands will again, so its tree is made ready while the model thinks. A command meets any failure.
    if (this.chat.log.lastingFact(USED)) this.prepareTree().catch(() => {});
  }

  async afterTool(name: string): Promise<void> {
    if (name === "job_output" || name === "run_background") await this.made.sandbox?.catchUp();
  }

  async writtenByCommands(file: string): Promise<FileState | undefined> {
    if (!this.chat.log.lastingFact(USED)) return undefined;
    await this.prepareTree();
    return this.made.sandbox?.written(file);
  }

  async beforeApply(): Promise<void> {
    await this.made.realFiles?.pauseWatching();
  }

  async afterApply(): Promise<void> {
    await this.made.realFiles?.resumeWatching();
  }

  async afterTurn(): Promise<void> {
    await this.made.sandbox?.catchUp();
    await this.made.realFiles?.stopWatching();
  }

  state(): ShellState["runner"] {
    const { chat, problem } = this;
    if (!chat.workspace || !chat.frontEnd.isTrusted() || (this.isWanted && !this.outcome)) return undefined;
    if (this.isWanted && !problem) return { kind: "sandbox" };
    return { kind: "direct", problem: problem && `${problem.cause} ${problem.mend}` };
  }

  async close(): Promise<void> {
    await this.probing;
    await Promise.all(Object.values(this.made).map((runner) => runner.dispose()));
  }

  private async prepareTree(): Promise<void> {
    const { proposal } = this.chat;
    if (proposal && (await this.hasSandbox()))
      await this.sandbox.prepare(await proposal.overlay().layer(), proposal.commits.pending());
  }

  private async describeDisk(): Promise<string> {
    const folder = treesFolder(this.chat.frontEnd.home);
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

  private get place(): string {
    const { home, env } = this.chat.frontEnd;
    return JSON.stringify([[...this.chat.programs.roots(), home].map(diskOf), env.PATH]);
  }

  private async probe(): Promise<void> {
    const { place } = this;
    const problem = proven.has(place) ? undefined : await this.sandbox.probe();
    if (!problem) proven.add(place);
    this.outcome = { problem };
    this.chat.briefing.changed();
  }

  private forgetFailure(): void {
    if (this.outcome?.problem) this.probing = undefined;
  }
}
