import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { reviewOf } from "../../chat/review";
import { factIn } from "../../log/chat-log";
import { REVIEW } from "../../proposal/ledger";
import { commandAction } from "../../protocol/intents";
import type { FileChange } from "../../protocol/items";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { isUntracked, Repository } from "../../workspace/git/repository";
import { commandQuestion, type Asking } from "./command-question";
import { Permissions } from "./permissions";
import { covers, formatGrant, type Grant } from "./policy/grants";
import type { Step, Verdict } from "./policy/judge";
import { askDuringTask, askInSandbox } from "./policy/questions";
import { SandboxRunner } from "./sandboxed";
import type { Judged, Route } from "./shell";

type Needs = Services<
  | "frontEnd"
  | "log"
  | "settings"
  | "config"
  | "workspace"
  | "proposal"
  | "review"
  | "view"
  | "programs"
  | "questions"
  | "permissions"
> & { sandbox: SandboxRunner };

type Subject = Pick<Asking, "about" | "verdict" | "why" | "grants" | "remembers">;

/** The user said no, or nobody answered. */
class Refused extends Error {}

/** No remembered words can stand for a line that is not plain, names what it should not, or destroys work. */
const isGrantable = ({ steps, problems, loss }: Verdict): boolean => steps.length > 0 && problems.length === 0 && !loss;

/** The grants that would cover these steps; none unless each step has one. */
function grantsFor(verdict: Verdict, steps: readonly Step[]): Grant[] {
  const proposed = steps.flatMap(({ grant }) => (grant ? [[formatGrant(grant), grant] as const] : []));
  return isGrantable(verdict) && proposed.length === steps.length ? [...new Map(proposed).values()] : [];
}

const actingSteps = ({ steps }: Verdict): Step[] => steps.filter(({ reading }) => !reading);

function coverAll(grants: readonly Grant[], verdict: Verdict): boolean {
  const steps = actingSteps(verdict);
  return (
    isGrantable(verdict) &&
    steps.length > 0 &&
    steps.every(({ command }) => grants.some((grant) => covers(grant, command)))
  );
}

/** Decides where a command runs, gets the user's word where that takes one, and applies edits first if they say so. */
export class Consent implements ChatPart {
  readonly permissions: Permissions;
  /** The remembered commands that the user has been warned of since auto-apply was turned on. */
  private warnedOf = "";

  constructor(private readonly chat: Needs) {
    this.permissions = new Permissions(chat);
  }

  start(): void {
    this.chat.proposal?.onChange(() => this.warnOfAutoApply());
  }

  /** Before the model is asked, so that the user can still turn auto-apply off. */
  async beforeMessage(): Promise<void> {
    await this.permissions.warnOfUselessFlags();
    this.warnOfAutoApply();
  }

  /** Throws when the answer is no. */
  async route(judged: Judged, signal: AbortSignal): Promise<Route> {
    const sandbox = this.chat.sandbox;
    if (await sandbox.works()) return this.fromSandbox(judged, signal);
    if (this.chat.frontEnd.flags?.sandbox) await sandbox.insist();
    return judged.verdict.readOnly ? "direct" : this.onRealFiles(judged, signal);
  }

  /** For a check that the user has asked to run again. Undefined where it takes an apply that they refuse. */
  async routeAgain(judged: Judged, was: Route, signal: AbortSignal): Promise<Route | undefined> {
    const { proposal } = reviewOf(this.chat);
    if (was !== "direct" && (await this.chat.sandbox.works())) return was;
    if (was === "direct" && proposal.pending().length === 0) return was;
    const why = [t("It runs on the real files, so it sees only edits that are applied.")];
    return this.ask(judged, { about: "run", verdict: judged.verdict, why, grants: [] }, signal).catch(
      (error: unknown) => {
        if (error instanceof Refused) return undefined;
        throw error;
      },
    );
  }

  /** Whether the user has chosen this way out of the sandbox for such a command, for good. */
  isKept(route: Route, { command, verdict }: Judged): boolean {
    const kept = this.permissions.stored().waysOut.filter((way) => way.route === route);
    const grants = kept.flatMap(({ words }) => (words ? [words] : []));
    return kept.some(({ line }) => line === command) || coverAll(grants, verdict);
  }

  warnOfAutoApply(): void {
    const isExposed = this.chat.permissions.now().autoApply && this.chat.sandbox.state()?.kind === "direct";
    const names = revealInvisible((isExposed ? this.permissions.all() : []).map(formatGrant).join(", "));
    if (names && names !== this.warnedOf) {
      this.chat.view.notice(
        "warning",
        t(
          "Auto-apply is on, and these commands run without a question, so they will run the model's code unseen: {0}",
          names,
        ),
        [commandAction(t("Turn off auto-apply"), "auto-apply", "off")],
      );
    }
    this.warnedOf = names;
  }

  private async fromSandbox(judged: Judged, signal: AbortSignal): Promise<Route> {
    const { chat, permissions } = this;
    const { needs, verdict, reason } = judged;
    const { proposal } = reviewOf(chat);
    const { runsTask } = chat.permissions.now();
    const reads = askInSandbox(verdict);
    const [pending, planMode] = [proposal.pending(), chat.permissions.now().planMode];
    const mayLeave = !reads && !verdict.loss;
    const underTask = runsTask && needs !== undefined && !askDuringTask(verdict);
    const isGranted = needs === "direct" && pending.length === 0 && coverAll(permissions.all(), verdict);
    // Whoever gave --sandbox counts on it, whatever was allowed before.
    const wasAllowed = !chat.frontEnd.flags?.sandbox && (this.isKept("direct", judged) || isGranted);
    const goesDirect = !planMode && mayLeave && (wasAllowed || (underTask && needs === "direct"));
    if (goesDirect && (await this.applyUnflagged(pending))) return "direct";
    const about = goesDirect ? "direct" : needs;
    if (about !== "direct" && !reads) {
      if (this.isKept("network", judged) || (needs && (underTask || coverAll(permissions.fromFlags(), verdict))))
        return "network";
      if (!needs) return "sandbox";
    }
    if (!about) return this.ask(judged, { about: "read", verdict: reads ?? verdict, why: [], grants: [] }, signal);
    const evidence = chat.sandbox.lastObstacle?.evidence;
    const why = [
      reason && t("The model says: {0}", reason),
      evidence && t("In the sandbox: {0}", (await chat.programs.mask()).apply(evidence)),
    ];
    const shown = { ...verdict, problems: verdict.reach ?? verdict.problems };
    return this.ask(
      judged,
      { about, verdict: shown, why, grants: grantsFor(verdict, actingSteps(verdict)), remembers: mayLeave },
      signal,
    );
  }

  private async onRealFiles(judged: Judged, signal: AbortSignal): Promise<Route> {
    const { verdict } = judged;
    const { proposal } = reviewOf(this.chat);
    const { runsTask } = this.chat.permissions.now();
    const ungranted = (): Step[] => actingSteps(verdict).filter(({ command }) => !this.permissions.allows(command));
    if (isGrantable(verdict) && !runsTask) {
      const commands = ungranted().map((step) => step.command);
      await this.permissions.confirmInheritedFor(commands, signal);
    }
    const pending = this.pendingFor(verdict, proposal.pending());
    if (runsTask && !askDuringTask(verdict) && (await this.applyUnflagged(pending))) return "direct";
    if (isGrantable(verdict) && ungranted().length === 0 && pending.length === 0) {
      this.warnOfAutoApply();
      return "direct";
    }
    const { problem } = this.chat.sandbox;
    const why = problem ? [t("It would run on your real files. {0}", problem.cause), problem.mend] : [];
    return this.ask(judged, { about: "run", verdict, why, grants: grantsFor(verdict, ungranted()) }, signal);
  }

  /** A command that only reads needs no edit applied. */
  private pendingFor({ steps }: Verdict, pending: FileChange[]): FileChange[] {
    return steps.length > 0 && steps.every((step) => step.reading) ? [] : pending;
  }

  /** A flagged edit is never applied unseen. */
  private async applyUnflagged(pending: readonly FileChange[]): Promise<boolean> {
    if (pending.some(({ warning }) => warning)) return false;
    if (pending.length > 0) await reviewOf(this.chat).proposal.apply();
    return true;
  }

  private async ask(judged: Judged, subject: Subject, signal: AbortSignal): Promise<Route> {
    const { chat, permissions } = this;
    const { proposal } = reviewOf(chat);
    const planMode = chat.permissions.now().planMode && subject.about !== "run";
    const pending = subject.about === "read" || planMode ? [] : this.pendingFor(judged.verdict, proposal.pending());
    const version = chat.log.records.length;
    const question = commandQuestion({
      ...{ ...subject, pending, planMode, command: judged.command, autoApply: chat.permissions.now().autoApply },
      folder: judged.folder === chat.programs.roots()[0] ? undefined : proposal.workspace.display(judged.folder),
      atStake: await this.atStake(subject.verdict, signal),
      display: (file) => proposal.workspace.display(file),
    });
    const { option, text } = await chat.questions.ask(question, signal);
    if (option === "deny")
      throw new Refused(
        text?.trim() ? `The user denied this command: ${text.trim()}` : "The user denied this command.",
      );
    if (!question.options.some(({ id }) => id === option)) throw new Refused(this.unanswered(subject.about));
    const route = option === "sandbox" ? option : option.endsWith("network") ? "network" : "direct";
    const applies =
      route === "direct" && option !== "run" && option !== "always" && (pending.length > 0 || option === "task");
    // A job can add to the proposal while the question waits. The answer was not about that.
    if (applies && chat.log.records.slice(version).some((record) => factIn(record, REVIEW)?.proposed))
      return this.ask(judged, subject, signal);
    if (option === "always" || option === "apply-always") await permissions.remember(subject.grants);
    if (route !== "sandbox" && option === `always-${route}`)
      await permissions.rememberWayOut(route, subject.grants, judged.command);
    if (option === "task") chat.permissions.letTaskRun();
    if (applies && pending.length > 0 && proposal.pending().length > 0) await proposal.apply();
    return route;
  }

  private unanswered(about: Asking["about"]): string {
    const granted = this.permissions.all().map(formatGrant).join(", ");
    const allowed =
      about === "run"
        ? `read-only commands${granted && `, and, while no edit is pending, those that start with: ${granted}`}`
        : "commands that stay in the sandbox and name no secret";
    return `Not run: it needs approval, and nobody answered. Without approval you can run ${allowed}.`;
  }

  private async atStake({ loss }: Verdict, signal: AbortSignal): Promise<string[]> {
    if (loss === undefined || loss === "history") return [];
    try {
      const repository = await Repository.open(this.chat.programs.roots()[0], this.chat.programs.environment(), signal);
      const changes = await repository.changes();
      return changes.filter((change) => isUntracked(change) === (loss === "untracked")).map(({ path }) => path);
    } catch {
      // The warning stands without its list.
      return [];
    }
  }
}
