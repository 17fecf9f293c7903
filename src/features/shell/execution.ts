// Runs a command that has been decided on, and takes in what it changed: from a private tree into the proposal, and
// from the real files into the applied edits, so that it can be undone.
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { reviewOf } from "../../chat/review";
import { describeChanges } from "../../file-tools/command-changes";
import { nearestFolders } from "../../proposal/near-path";
import { commandAction } from "../../protocol/intents";
import { NoSuchFolder, RunnerError } from "../../run/runner";
import type { Changes, CommandResult, LeftOut, Obstacle, Runner, RunOptions } from "../../run/runner";
import { TRACKING_LIMITS } from "../../run/tracking/tracker";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { unattended } from "../../workspace/processes/shells";
import type { AssessedCommand, CommandReport, Controls } from "./command";
import type { Route } from "./decide";
import type { Intake } from "./intake";
import { runInShell, type Launch } from "./output";
import { harden } from "./policy/harden";
import { outline } from "./policy/outline";
import { secretFilesOf } from "./policy/questions";
import type { Reached } from "./reached";
import type { Runners } from "./runners";

type Needs = Services<"review" | "view" | "programs" | "briefing" | "permissions"> & {
  runners: Runners;
  intake: Intake;
  reached: Reached;
};

const DIRECT = 'If the task requires it, run it again with needs: "direct" and a reason';

const WAYS_AROUND: Record<Obstacle["kind"], string> = {
  network:
    'the sandbox reaches only package registries, what the user has granted, and your own run_background servers. If the task requires more, run it again with a reason and reach: "PORT" or "HOST[:PORT]", or failing that needs: "network"',
  "read-only": `the sandbox cannot write there. ${DIRECT}`,
  socket: `the sandbox cannot reach the host's sockets, and with needs: "network" none at all. If the task requires one, run it again with a reason and reach: its path, without needs`,
  hidden:
    "the sandbox does not show that. If the task requires it, ask the user to /show it, or name it in a command, which asks them",
  privilege: `the sandbox gives no privileges, which a snap's launcher needs too: its programs may run from /snap/NAME/current/bin. ${DIRECT}`,
  signing: "the sandbox has no key. Leave out -S and -s: where the user's git signs, Apply signs your commits and tags",
  rename: "the sandbox cannot rename a folder in place: use plain mv, which copies it",
};

function whyNotUndone({ reason }: LeftOut): string {
  const reasons: Partial<Record<typeof reason, string>> = {
    large: t("larger than {0} MB", TRACKING_LIMITS.fileBytes / 2 ** 20),
    many: t("the command changed more than {0} MB", TRACKING_LIMITS.changedBytes / 2 ** 20),
    ignored: t("was ignored before the command"),
    raced: t("you saved it meanwhile"),
    overtaken: t("a chat applied or undid an edit to it meanwhile"),
  };
  return reasons[reason] ?? t("could not be read");
}

export class Execution implements ChatPart {
  /** What last stood in a command's way, for the question that follows. */
  lastObstacle: Obstacle | undefined;
  private lastUntracked = "";

  constructor(private readonly chat: Needs) {}

  beforeMessage(): void {
    this.lastObstacle = undefined;
  }

  /** `card` shows what it changes. */
  async prepare(
    command: AssessedCommand,
    route: Route,
    card: string,
  ): Promise<(controls: Controls) => Promise<CommandReport>> {
    const { programs, runners } = this.chat;
    const { shell, folder: cwd, assessment } = command;
    const env = unattended(programs.environment(), assessment.readOnly);
    const named = secretFilesOf(assessment);
    const mask = await programs.mask(named);
    // A search that names a secret file has been approved, so that file is not left out.
    const around = { dialect: shell.dialect, env, secretFiles: named.length > 0 ? [] : programs.secretFiles() };
    const line = await harden(command.command, assessment.steps, around);
    const launch = { shell, cwd, env, mask, command: line };
    const reveal = assessment.reach?.flatMap((it) => (it.private ? it.path : []));
    const leave = { network: route === "network", reveal };
    if (route === "direct") return (controls) => this.run(command, launch, runners.realFiles, leave, card, controls);
    const { withholding, sandbox } = runners;
    const inTree = { ...launch, env: withholding.environment(env, leave.network) };
    return (controls) =>
      withholding.during({ ...leave, runsGit: /\bgit\b/.test(line) }, () =>
        this.run(command, inTree, sandbox, leave, card, controls),
      );
  }

  private async run(
    command: AssessedCommand,
    launch: Launch,
    runner: Runner,
    leave: Pick<RunOptions, "network" | "reveal">,
    card: string,
    controls: Controls,
  ): Promise<CommandReport> {
    const { intake, permissions, briefing, runners } = this.chat;
    const { proposal } = reviewOf(this.chat);
    const { assessment, background = false, shell } = command;
    const { privateTree } = runner.traits;
    const writes = assessment.readOnly ? "none" : privateTree && permissions.now().planMode ? "drop" : "keep";
    const remarks = !privateTree && proposal.pending().length > 0 ? ["pending edits are not on disk"] : [];
    const take = async (result: Changes & Partial<CommandResult>): Promise<Omit<CommandReport, "ending">> => {
      const destroys = assessment.loss !== undefined;
      const source = { card, command: command.command, folder: command.folder, unread: result.unread, destroys };
      return privateTree ? intake.take({ ignored: [], ...result }, source) : this.track(result, card);
    };
    let settle = (): void => {};
    const options: Omit<RunOptions, "onData"> = {
      ...{ git: proposal.commits.pending(), taken: new Promise((resolve) => (settle = resolve)) },
      ...{ writes, background, ...leave },
      watched: () => (writes === "keep" ? runners.withholding.madeUpFiles() : []),
      async onChanges(changes) {
        const early = await take(changes);
        if (background) for (const remark of early.remarks) briefing.tell(`A job that is still running: ${remark}`);
        else remarks.push(...early.remarks);
      },
    };
    const start = (more = {}): Promise<CommandResult> => this.launch(runner, launch, controls, { ...options, ...more });
    const running = this.chat.reached.watching(runner, options, start, (remark) => remarks.push(remark));
    running.catch(settle);
    const result = await (background && privateTree ? intake.showingEditsTo(running) : running);
    this.lastObstacle = result.obstacle ?? this.lastObstacle;
    const taken = writes === "keep" ? await take(result).finally(settle) : { remarks: [], changedFiles: false };
    const leftRunning =
      privateTree &&
      !background &&
      shell.dialect !== "other" &&
      outline(command.command, shell.dialect).some(({ joint }) => joint === "&");
    const more = [
      ...result.notes.map((note) => oneLine(note, 1500)),
      result.obstacle && this.explain(result.obstacle),
      leftRunning && "what it put in the background has ended with it; use run_background for a server",
      writes === "drop" && "plan mode: anything that it wrote was dropped",
    ];
    remarks.push(...taken.remarks, ...more.flatMap((remark) => remark || []));
    return { ...taken, ending: result.ending, remarks, obstacle: result.obstacle?.evidence, doubt: result.doubt };
  }

  /** Gives what the model is told. What is hidden, the user can show in one step. */
  private explain({ kind, evidence }: Obstacle): string {
    if (kind !== "hidden") return WAYS_AROUND[kind];
    const actions = [commandAction(t("Show it"), "show", evidence)];
    this.chat.view.notice(
      "not-shown",
      t("A command looked for {0}, which the sandbox does not show.", evidence),
      actions,
    );
    return `${evidence}: ${WAYS_AROUND[kind]}`;
  }

  private async launch(
    runner: Runner,
    launch: Launch,
    controls: Controls,
    options: Omit<RunOptions, "onData">,
  ): Promise<CommandResult> {
    const overlay = reviewOf(this.chat).proposal.overlay();
    const layer = runner.traits.privateTree ? await overlay.layer() : new Map();
    try {
      return await runInShell(launch, controls, ({ file, args, cwd, env, ...given }) =>
        runner.run({ file, args, cwd, env }, layer, { ...given, ...options }),
      );
    } catch (error) {
      if (error instanceof RunnerError) throw this.chat.runners.giveUp(error);
      if (!(error instanceof NoSuchFolder)) throw error;
      throw new Error([error.message, ...(await nearestFolders(overlay, error.folder))].join(" "), { cause: error });
    }
  }

  private async track({ changes, leftOut, untracked }: Changes, card: string): Promise<Omit<CommandReport, "ending">> {
    const { view } = this.chat;
    const { proposal } = reviewOf(this.chat);
    const { workspace } = proposal;
    if (untracked && untracked !== this.lastUntracked) view.notice("not-tracked", (this.lastUntracked = untracked));
    const names = someOf(leftOut.map((each) => `${workspace.display(each.file)} (${whyNotUndone(each)})`));
    if (names)
      view.notice("not-undoable", t("These changed while a command ran, and /undo leaves them alone: {0}", names));
    if (changes.length === 0) return { remarks: [], changedFiles: false };
    await view.warnOnFailure(async () => {
      await proposal.applied.track(await proposal.applied.storeFound(changes, card));
      await proposal.refresh(changes.map(({ file }) => file));
    });
    return { remarks: [`changed on disk: ${describeChanges(workspace, changes)}`], changedFiles: true };
  }
}
