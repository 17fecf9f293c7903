import path from "node:path";
import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import { reviewOf } from "../../chat/review";
import { mergeCleanly } from "../../proposal/merge";
import { nearestFolders } from "../../proposal/near-path";
import { factKey } from "../../log/chat-log";
import { namesOf } from "../../proposal/store";
import type { ShellState } from "../../protocol/state";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { sameState, type PathChange, type PathState } from "../../workspace/path-state";
import type { Workspace } from "../../workspace/workspace";
import { Installs } from "./installs";
import { outline } from "./policy/outline";
import { runInShell, type Ran, type RunOptions } from "./run";
import type { LeftOut } from "../../run/sandbox/collect";
import { RunnerError, type RunnerProblem } from "../../run/runner";
import type { GitEffect } from "../../run/sandbox/git";
import type { Obstacle } from "../../run/sandbox/obstacle";
import { probeSandbox } from "../../run/sandbox/probe";
import { Sandbox, type SandboxOptions, type SandboxResult } from "../../run/sandbox/sandbox";
import type { Order } from "./shell";

type Needs = Services<
  | "frontEnd"
  | "log"
  | "settings"
  | "redact"
  | "workspace"
  | "proposal"
  | "review"
  | "view"
  | "programs"
  | "briefing"
  | "permissions"
> & { installs: Installs };

const USED = factKey<true>("sandboxUsed");
const NO_FOLDER = "cwd: there is no folder";
/** The folder may exist only in the sandbox, so it is entered there. */
const ENTER = `cd -- "$0" 2>/dev/null || { echo "${NO_FOLDER} $0"; exit 2; }; exec "$@"`;

/** Where the probe has passed in this process. A failure is probed again with each message, since it can be mended. */
const proven = new Set<string>();

/** Runs commands on the proposal, confined, and adds what they change to it. */
export class SandboxRunner implements ChatPart {
  /** What last stood in a command's way, for the question that follows. */
  lastObstacle: Obstacle | undefined;
  private sandbox: Sandbox | undefined;
  private probing: Promise<void> | undefined;
  private outcome: { problem?: RunnerProblem } | undefined;
  private runningJobs = 0;
  private following = false;

  constructor(private readonly chat: Needs) {}

  /** Why it is wanted and cannot be had. */
  get problem(): RunnerProblem | undefined {
    return this.isWanted ? this.outcome?.problem : undefined;
  }

  private get isWanted(): boolean {
    const { chat } = this;
    return chat.workspace !== undefined && chat.settings().sandbox && chat.frontEnd.isTrusted();
  }

  start(): void {
    this.works().catch(() => {});
    this.chat.proposal?.onChange(() => this.follow());
  }

  async works(): Promise<boolean> {
    if (!this.isWanted) return false;
    await (this.probing ??= this.probe());
    return this.problem === undefined;
  }

  /** Throws the cause and the way out, where it does not work even when probed again. */
  async insist(): Promise<void> {
    this.forgetFailure();
    if (await this.works()) return;
    this.chat.programs.roots();
    throw this.problem ? new RunnerError(this.problem) : new Error(this.whyOff());
  }

  /** That a system has no sandbox at all is nothing for the user to correct. */
  async checkUp(report: (problem: string) => void): Promise<CheckUp> {
    const saying = (line: string): CheckUp => ({ title: t("Sandbox"), lines: [line] });
    if (!this.chat.settings().sandbox) return saying(this.whyOff());
    if (!this.isWanted) return saying(t("Not tried: it needs an open, trusted folder."));
    this.forgetFailure();
    await this.works();
    const { problem } = this;
    if (!problem) return saying(t("It works: a trial command saw a pending edit, and left the disk alone."));
    if (problem.kind === "system") return saying(`${problem.cause} ${problem.mend}`);
    report(`${problem.cause} ${problem.mend}`);
    return saying(t("see the warnings"));
  }

  async beforeMessage(): Promise<void> {
    this.lastObstacle = undefined;
    if (this.chat.workspace && this.chat.frontEnd.flags?.sandbox) await this.insist();
    else this.forgetFailure();
  }

  state(): ShellState["runner"] {
    const { chat, problem } = this;
    if (!chat.workspace || !chat.frontEnd.isTrusted() || (this.isWanted && !this.outcome)) return undefined;
    if (this.isWanted && !problem) return { kind: "sandbox" };
    return { kind: "direct", problem: problem && `${problem.cause} ${problem.mend}` };
  }

  async run(order: Order, network: boolean, options: RunOptions): Promise<Ran> {
    const { chat } = this;
    const { proposal, files } = reviewOf(chat);
    const { command, verdict, background = false, shell } = order.judged;
    const isDropped = chat.permissions.now().planMode;
    const remarks = !this.sandbox && chat.log.fact(USED) ? [RESTARTED] : [];
    if (!verdict.readOnly && !chat.log.fact(USED)) chat.log.setFact(USED, true);
    const sandbox = (this.sandbox ??= new Sandbox(this.options()));
    const layer = await proposal.overlay().layer();
    this.runningJobs += Number(background);
    let lacksFolder = false;
    const onText = (text: string): void => {
      lacksFolder ||= text.startsWith(NO_FOLDER);
      options.onText(text);
    };
    const result = await runInShell(order, { ...options, onText }, ({ file, args, cwd, ...program }) =>
      sandbox.run({
        ...program,
        ...{ file: "/bin/sh", args: ["-c", ENTER, cwd, file, ...args], cwd: chat.programs.roots()[0] },
        ...{ layer, network, background, keepWrites: !isDropped && !verdict.readOnly },
        reveal: verdict.reach?.map(({ path }) => path),
        named: [...new Set(command.split(/[\s"'<>|;&()=]+/).map((word) => path.resolve(cwd, word)))],
        label: JSON.stringify({ command, cwd }),
      }),
    )
      .catch((error: unknown) => this.giveUp(error))
      .finally(() => (this.runningJobs -= Number(background)));
    if (lacksFolder) remarks.push(...(await nearestFolders(proposal.overlay(), order.cwd)));
    this.lastObstacle = result.obstacle ?? this.lastObstacle;
    if (background && result.changes.length > 0) await this.leaveOutOvertaken(result);
    const source = { card: order.card, destroys: verdict.loss !== undefined };
    const taken = result.changes.length > 0 ? await files.takeChanges(result.changes, source) : undefined;
    remarks.push(...(taken?.remarks ?? []));
    const isLost = ({ reason, kept }: LeftOut): boolean => reason === "many" || (!kept && reason !== "special");
    const lostChanges = taken?.isWhole === false || result.undone || result.leftOut.some(isLost);
    if (!verdict.readOnly) chat.installs.note(sandbox.installs(), shell.dialect);
    this.warnOf(result);
    const leftRunning = !background && outline(command, shell.dialect).some(({ joint }) => joint === "&");
    remarks.push(...remarksOn(result, proposal.workspace), ...(leftRunning ? [ENDED_WITH_IT] : []));
    if (isDropped && !verdict.readOnly) remarks.push("plan mode: anything that it wrote was dropped");
    return { ending: result.ending, remarks, changedFiles: result.changes.length > 0, lostChanges };
  }

  async close(): Promise<void> {
    await this.probing;
    await this.sandbox?.dispose();
  }

  /** A job's writes are collected only as it ends. Where one clashes with an edit that was made since, the edit stands. */
  private async leaveOutOvertaken(result: SandboxResult): Promise<void> {
    const { proposal } = reviewOf(this.chat);
    const layer = await proposal.overlay().layer();
    const pending = new Set(proposal.pending().map(({ file }) => file));
    const overtaken = result.changes.filter(
      (change) => pending.has(change.file) && layer.has(change.file) && clashes(change, layer.get(change.file)),
    );
    result.changes = result.changes.filter((change) => !overtaken.includes(change));
    for (const { file } of overtaken) result.leftOut.push({ file, reason: "overtaken", kept: false });
  }

  private whyOff(): string {
    const { scripted, sandbox } = this.chat.frontEnd.flags ?? {};
    return scripted || sandbox === false
      ? t("The sandbox is off for this run. --sandbox turns it on.")
      : t("The sandbox is switched off in the settings.");
  }

  private options(): SandboxOptions {
    const { chat } = this;
    const { home, env } = chat.frontEnd;
    const redact = (text: string): string => chat.redact(text);
    return { roots: chat.programs.roots(), stateFolder: ownPath(home, "sandbox"), hidden: [home], redact, env };
  }

  private get place(): string {
    const { roots, stateFolder, env } = this.options();
    return JSON.stringify([roots, stateFolder, env.PATH]);
  }

  private async probe(): Promise<void> {
    const { place } = this;
    const problem = proven.has(place) ? undefined : await probeSandbox(this.options());
    if (!problem) proven.add(place);
    this.outcome = { problem };
    this.chat.briefing.changed();
  }

  private forgetFailure(): void {
    if (this.outcome?.problem) this.probing = undefined;
  }

  /** The command did not run, and it does not run unconfined in the sandbox's place. */
  private giveUp(error: unknown): never {
    if (!(error instanceof RunnerError)) throw error;
    proven.delete(this.place);
    this.outcome = { problem: error.problem };
    this.chat.view.notice("warning", error.message);
    this.chat.briefing.changed();
    throw new Error(`Not run: the sandbox failed. ${error.problem.cause}`, { cause: error });
  }

  /** A running job sees later edits, and an install goes with the manifest that was rejected. */
  private follow(): void {
    const { chat, sandbox } = this;
    if (!sandbox || this.following || (this.runningJobs === 0 && sandbox.installs().length === 0)) return;
    this.following = true;
    setImmediate(() => {
      this.following = false;
      void chat.view.warnOnFailure(async () => {
        await sandbox.update(await reviewOf(chat).proposal.overlay().layer());
        chat.installs.keepOnly(sandbox.installs());
      });
    });
  }

  private warnOf({ leftOut }: SandboxResult): void {
    const { workspace } = reviewOf(this.chat).proposal;
    const files = leftOut.filter(({ reason }) => reason !== "outside").map(({ file }) => file);
    if (files.length === 0) return;
    const text = t(
      "A command wrote to {0}, which could not join the proposal. Its row says why.",
      namesOf(workspace, files),
    );
    this.chat.view.notice("warning", text);
  }
}

function clashes({ before, after }: PathChange, now: PathState | undefined): boolean {
  if (sameState(now, before) || sameState(now, after)) return false;
  if (before?.kind !== "file" || after?.kind !== "file" || now?.kind !== "file") return true;
  return mergeCleanly(before.bytes.toString(), after.bytes.toString(), now.bytes.toString()) === undefined;
}

const RESTARTED = "the sandbox is new since your last command: its temp files, builds and installs are gone";
const ENDED_WITH_IT = "what it put in the background has ended with it; use run_background for a server";

const DIRECT = 'If the task requires it, run it again with needs: "direct" and a reason';

const WAYS_AROUND: Record<Obstacle["kind"], string> = {
  network:
    'the sandbox has no network, and reaches only your own run_background servers. If the task requires more, run it again with needs: "network" and a reason',
  "read-only": `the sandbox cannot write there. ${DIRECT}`,
  socket: `the sandbox cannot reach the host's services. ${DIRECT}`,
  hidden: `the sandbox hides credentials and private folders. ${DIRECT}`,
  privilege: `the sandbox gives no privileges. ${DIRECT}`,
  rename: "the sandbox cannot rename a folder in place: use plain mv, which copies it",
};

const GIT_LOSSES: Record<GitEffect, string> = {
  commit: "the commit",
  switch: "the change of branch",
  stash: "the stash",
  refs: "the branch or tag",
  staging: "the staging",
  config: "the setting",
  repository: "the repository's creation or removal",
};

const LEFT_OUT: Record<LeftOut["reason"], string> = {
  large: "too large",
  many: "too many files",
  special: "no ordinary file",
  outside: "outside the project",
  raced: "the user saved it meanwhile",
  overtaken: "a later edit clashes with it",
};

function remarksOn(result: SandboxResult, workspace: Workspace): string[] {
  const { obstacle, git, undone, leftOut, dropped, ignored } = result;
  const left = leftOut.slice(0, 10).map(({ file, reason, kept }) => {
    return `${workspace.display(file)} (${LEFT_OUT[reason]}; ${kept ? "in the sandbox only" : "dropped"})`;
  });
  const lost = git.map((effect) => GIT_LOSSES[effect]).join(", ");
  const remarks = [
    dropped.length > 0 &&
      `dropped first, as an edit was taken back or the user has built or installed since: ${namesOf(workspace, dropped)}`,
    ignored.length > 0 && `ignored, so changed in the sandbox only and not proposed: ${namesOf(workspace, ignored)}`,
    left.length > 0 && `not proposed: ${left.join(", ")}${leftOut.length > left.length ? ", and more" : ""}`,
    lost && `git is reset after each command, so this did not last: ${lost}. ${DIRECT}`,
    undone && "so its changes to files were undone too, and the proposal is as it was. Stash and pop in one command",
    obstacle && WAYS_AROUND[obstacle.kind],
  ];
  return remarks.flatMap((remark) => (remark ? oneLine(remark, 1500) : []));
}
