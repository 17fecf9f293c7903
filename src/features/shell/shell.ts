// A command's way: the policy assesses it; decide.ts gives its route, and `Consent` asks where it must; `Execution` gives
// it to a runner and takes in what it changed; and if it was one of the project's checks, its result may count.
import { randomBytes } from "node:crypto";
import path from "node:path";
import type { Services } from "../../chat/feature";
import { LiveCards } from "../../chat/live-cards";
import type { ChatPart } from "../../chat/part";
import { currentCard, reviewOf } from "../../chat/review";
import type { TurnOutcome } from "../../log/records";
import type { Section } from "../../protocol/part";
import { t } from "../../support/l10n";
import type { Access, Tool, ToolContext, ToolOutput } from "../../tools/tool";
import { chooseShell, describeShell, type Shell } from "../../workspace/processes/shells";
import type { ChecksInShell } from "./check-runner";
import { commandSubject, type AssessedCommand, type CommandRequest, type ReadyCommand } from "./command";
import type { Consent } from "./consent";
import type { Route } from "./decide";
import type { Execution } from "./execution";
import type { Gatekeeper } from "./gatekeeper";
import type { Intake } from "./intake";
import { Jobs, jobTools } from "./jobs";
import { isTestRun } from "./passing-tests";
import { judge } from "./policy/judge";
import { Foreground, runCommandTool, type CommandGate } from "./run-command";
import type { Runners } from "./runners";
import { acceptShown } from "./show";

type Needs = Services<
  "frontEnd" | "log" | "settings" | "workspace" | "review" | "view" | "programs" | "briefing" | "permissions" | "turns"
> & {
  runners: Runners;
  intake: Intake;
  execution: Execution;
  consent: Consent;
  gatekeeper: Gatekeeper;
  checks: ChecksInShell;
};

/** Windows takes 32,767 characters for a whole command line. */
export const MAX_COMMAND_LENGTH = 30_000;
export const USER_COMMAND_SECONDS = 60;
const ASSESSMENT_LASTS_MS = 10;
const SAMPLE = "cd . && cat > a << 'EOF' | head -1\nb\nEOF";

const RUNNERS = {
  sandbox: `Commands run at once, in a private checkout that has your pending edits. What they change in the project joins the proposal, git commits too; ignored files and /tmp last between commands. Package managers can download; there is no other network. If that blocks you, give a reason and reach: one port, host, host:port or socket path; failing that needs: "network", or "direct" to apply the edits and run on the real files; the user is asked.`,
  copy: `Commands run at once, in a private checkout that has your pending edits. What they change in the project joins the proposal, git commits too; ignored files last between commands. Nothing confines them: change nothing outside the project but temp files, and install into the project's own environment. They have the network, but no credentials. If the task requires those, give a reason and needs: "direct" to apply the edits and run on the real files; the user is asked.`,
  direct: `Commands run on the real files. Read-only ones run at once, and do not see pending edits. Others need the user's approval, which applies your edits first.`,
};

function checkCommand(command: string): void {
  if (!command.trim()) throw new Error(t("The command is empty."));
  if (command.includes("\0")) throw new Error(t("A command cannot hold a NUL character."));
  if (command.length > MAX_COMMAND_LENGTH) {
    throw new Error(t("A command can have at most {0} characters. Put it in a script file.", MAX_COMMAND_LENGTH));
  }
}

/** The shell tools of a chat, and the owner of every process that they start. */
export class Commands implements ChatPart, CommandGate {
  readonly jobs = new Jobs();
  readonly jobCards: LiveCards;
  private readonly foreground = new Foreground();
  private definitions: Tool[] | undefined;
  /** The loop asks for a call's access, and then has it prepared. */
  private justAssessed: { assessed: AssessedCommand; until: number } | undefined;
  private loading: NodeJS.Timeout | undefined;
  private lastJobOfEarlierTurns = 0;

  constructor(private readonly chat: Needs) {
    this.jobCards = new LiveCards(chat);
    const redraw = (): void => {
      chat.view.redraw();
      void this.jobCards.redraw();
    };
    this.jobs.onStart(redraw);
    // A tool that waits for the job reads its remarks first.
    this.jobs.onEnd((job) =>
      setImmediate(() => {
        if (job.remarks.length > 0) chat.briefing.tell(`Job ${job.id} has ended. ${job.remarks.splice(0).join(" ")}`);
        redraw();
      }),
    );
  }

  tools(): readonly Tool[] {
    if (!this.chat.workspace) return [];
    const seconds = (): number => this.chat.settings().commandTimeoutSeconds;
    return (this.definitions ??= [runCommandTool(this, this.foreground, seconds), ...jobTools(this, this.jobs)]);
  }

  runningJobs(): number {
    return this.jobs.list().filter((job) => !job.ending).length;
  }

  async sections(): Promise<Section[]> {
    if (!this.chat.workspace) return [];
    const kind = await this.chat.runners.expected();
    const hasTree = kind !== "direct";
    this.chat.permissions.setCommandsAsk(!hasTree && this.chat.frontEnd.isTrusted());
    const planNote =
      hasTree && this.chat.permissions.now().planMode ? "You can run commands; what they write is dropped." : "";
    return [
      ...this.shellSection(),
      { key: "runner", pin: "user", text: RUNNERS[kind] },
      kind === "sandbox" ? this.chat.gatekeeper.section() : { key: "gate", text: "", change: () => "" },
      { key: "planCommands", text: planNote, change: () => planNote },
    ];
  }

  /** The parser is loaded while the model thinks. A script's request is out first. */
  async beforeRequest(): Promise<boolean> {
    const load = (): void => void this.assess({ command: SAMPLE }).catch(() => {});
    if (this.chat.workspace) this.loading ??= setTimeout(load, this.chat.frontEnd.flags?.scripted ? 100 : 0).unref();
    return true;
  }

  async access(request: CommandRequest): Promise<Access> {
    const assessed = await this.assess(request);
    const { assessment } = assessed;
    this.justAssessed = { assessed, until: performance.now() + ASSESSMENT_LASTS_MS };
    if (assessment.readOnly && !request.needs) return "read";
    const isDropped =
      this.chat.permissions.now().planMode && request.needs !== "direct" && (await this.chat.runners.hasSandbox());
    return isDropped ? "chat" : "write";
  }

  async prepare(request: CommandRequest, signal: AbortSignal): Promise<ReadyCommand> {
    const { assessed: last, until = 0 } = this.justAssessed ?? {};
    const isSame = last?.command === request.command && last.cwd === request.cwd && performance.now() < until;
    const { shell, folder, assessment } = isSame ? last : await this.assess(request);
    const assessed = { ...request, shell, folder, assessment };
    const route = await this.chat.consent.route(assessed, signal);
    if (route === "sandbox" && this.chat.runners.sandbox.traits.confined)
      await this.chat.gatekeeper.grant(request, signal);
    return this.ready(assessed, route, currentCard(this.chat.log));
  }

  /** The user's own command, as a row of the chat. It asks nothing, runs as typed, and gives whether it failed. */
  async runForUser(request: CommandRequest, route: Route, seconds: number, signal: AbortSignal): Promise<boolean> {
    const assessed = await this.assess(request);
    const assessment = { ...assessed.assessment, steps: [] };
    const ready = await this.ready({ ...assessed, assessment }, route, randomBytes(6).toString("hex"));
    let failed = true;
    const work = async (context: ToolContext): Promise<ToolOutput> => {
      const output = await this.foreground.run(ready, seconds, context);
      failed = output.failed === true;
      return output;
    };
    await this.chat.turns.runAsUser("run_command", commandSubject(request), work, signal);
    return failed;
  }

  /** Stop ends all that runs in the sandbox. On the real files, it leaves a server from an earlier turn alone. */
  async afterTurn(outcome: TurnOutcome): Promise<void> {
    if (outcome === "stopped")
      await this.jobs.stopAfter((await this.chat.runners.hasSandbox()) ? 0 : this.lastJobOfEarlierTurns);
    this.lastJobOfEarlierTurns = this.jobs.list().at(-1)?.id ?? 0;
  }

  recap(): string | undefined {
    const running = this.jobs.list().filter((job) => !job.ending);
    const lines = running.map((job) => `Job ${job.id} is running (job_output, stop_job): ${job.command.slice(0, 200)}`);
    return lines.join("\n").toWellFormed() || undefined;
  }

  /** The runners go last, since they collect what the commands have changed. */
  async dispose(): Promise<void> {
    clearTimeout(this.loading);
    await Promise.all([this.foreground.stopAll(), this.jobs.stopAfter()]);
    await this.chat.intake.close();
    await this.chat.runners.close();
  }

  async assess(request: CommandRequest): Promise<AssessedCommand> {
    checkCommand(request.command);
    const { programs, frontEnd } = this.chat;
    const [shell, roots] = [this.shell(), programs.roots()];
    const folder = this.folderOf(request.cwd?.trim() || ".");
    const assessment = await judge(request.command, shell.dialect, roots, frontEnd.env, folder);
    acceptShown(this.chat, assessment.reach ?? [], folder);
    return { ...request, shell, folder, assessment };
  }

  private folderOf(cwd: string): string {
    const { workspace } = reviewOf(this.chat).proposal;
    if (cwd === ".") return this.chat.programs.roots()[0];
    if (path.isAbsolute(cwd)) return path.resolve(cwd);
    return workspace.resolve(cwd, "read").file;
  }

  private shell(): Shell {
    return chooseShell(this.chat.settings().shell, this.chat.frontEnd.env);
  }

  private shellSection(): Section[] {
    try {
      return [{ key: "shell", pin: "user", text: describeShell(this.shell(), this.chat.frontEnd.env) }];
    } catch {
      // The first command reports the missing shell.
      return [];
    }
  }

  private async ready(command: AssessedCommand, route: Route, card: string): Promise<ReadyCommand> {
    const { execution, checks } = this.chat;
    const run = await execution.prepare(command, route, card);
    return {
      isTestRun: !command.assessment.readOnly && isTestRun(command.command, command.shell.dialect),
      run: (controls) => checks.watch(command, route, controls, run),
    };
  }
}
