import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { allPending, applyAll, reviewOf } from "../../chat/review";
import { contenders } from "../../log/attempts";
import { factIn } from "../../log/chat-log";
import { isByModel, REVIEW } from "../../log/review-events";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { isUntracked, Repository } from "../../workspace/git/repository";
import type { AssessedCommand } from "./command";
import { commandQuestion } from "./command-question";
import { decide, decideCheck, isAllowed } from "./decide";
import type { Ask, Decision, Option, Route, Situation } from "./decide";
import type { Execution } from "./execution";
import type { Assessment } from "./policy/judge";
import type { Rules } from "./rules";
import type { Runners } from "./runners";

type Needs = Services<
  "frontEnd" | "identity" | "log" | "proposal" | "review" | "view" | "programs" | "questions" | "permissions"
> & {
  runners: Runners;
  rules: Rules;
  execution: Pick<Execution, "lastObstacle">;
};

/** The user said no, or nobody answered. */
class Refused extends Error {}

/** Carries out what decide.ts decides: gets the user's word where that takes one, and applies edits first. */
export class Consent implements ChatPart {
  /** The remembered commands that the user has been warned of since auto-apply was turned on. */
  private warnedOf = "";
  private hasAskedOfInherited = false;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.chat.proposal?.onChange(() => this.warnOfAutoApply());
  }

  /** Before the model is asked, so that the user can still turn auto-apply off. */
  async beforeMessage(): Promise<void> {
    await this.chat.rules.warnOfUselessFlags();
    this.warnOfAutoApply();
  }

  /** Throws when the answer is no. */
  async route(command: AssessedCommand, signal: AbortSignal): Promise<Route> {
    const { runners, frontEnd } = this.chat;
    await (frontEnd.flags?.sandbox ? runners.demandSandbox() : runners.settle(signal));
    return this.carryOut(command, decide, (ask) => this.reasons(command, ask), signal);
  }

  /** Whether a check may run on the real files. With `asking`, the user is asked where no rule says so. */
  async allowsCheck(command: AssessedCommand, asking?: AbortSignal): Promise<boolean> {
    if (!asking) return "run" in decideCheck(await this.situation(command));
    const why = async (): Promise<string[]> => [
      t("It runs on the real files, so it sees only edits that are applied."),
    ];
    try {
      return (await this.carryOut(command, decideCheck, why, asking)) === "direct";
    } catch (error) {
      if (error instanceof Refused) return false;
      throw error;
    }
  }

  /** The user's own command stays in the sandbox, and has the network if a rule gives it that. */
  async routeInSandbox(command: AssessedCommand): Promise<Route> {
    return isAllowed(await this.situation(command), ({ allows }) => allows === "network") ? "network" : "sandbox";
  }

  warnOfAutoApply(): void {
    const { permissions, runners, rules, view } = this.chat;
    const isExposed = permissions.now().autoApply && runners.state()?.kind === "direct";
    const names = isExposed ? revealInvisible(rules.granted()) : "";
    if (names && names !== this.warnedOf) {
      view.notice(
        "runs-unseen",
        t(
          "Auto-apply is on, and these commands run without a question, so they will run the model's code unseen: {0}",
          names,
        ),
        [commandAction(t("Turn off auto-apply"), "auto-apply", "off")],
      );
    }
    this.warnedOf = names;
  }

  private async situation({ command: line, needs, assessment }: AssessedCommand): Promise<Situation> {
    const { runners, rules, permissions, frontEnd, identity } = this.chat;
    return {
      command: { line, needs, assessment },
      runner: (await runners.usual()).traits,
      rules: rules.list().filter(({ source }) => source !== "inherited" || !this.hasAskedOfInherited),
      pending: allPending(reviewOf(this.chat).proposal),
      permitted: permissions.now(),
      sandboxDemanded: frontEnd.flags?.sandbox || contenders(identity.file) > 1,
    };
  }

  private async carryOut(
    command: AssessedCommand,
    choose: (situation: Situation) => Decision,
    why: (ask: Ask) => Promise<string[]>,
    signal: AbortSignal,
  ): Promise<Route> {
    const { log, rules } = this.chat;
    const { proposal } = reviewOf(this.chat);
    for (;;) {
      const decision = choose(await this.situation(command));
      if ("confirmInherited" in decision) {
        await rules.confirmInherited(signal);
        this.hasAskedOfInherited = true;
        continue;
      }
      const decidedAt = log.records.length;
      const chosen = "ask" in decision ? await this.ask(command, decision, await why(decision), signal) : decision;
      const { run, applyFirst, adds = [] } = chosen;
      // A job can add to the proposal while the question waits. The answer was not about that.
      const later = log.records.slice(decidedAt).flatMap((record) => factIn(record, REVIEW) ?? []);
      if ((applyFirst || adds.some(({ source }) => source === "task")) && later.some(isByModel)) continue;
      await rules.addOrWarn(adds);
      if (applyFirst) await applyAll(proposal);
      if (chosen === decision && !command.assessment.readOnly) this.warnOfAutoApply();
      return run;
    }
  }

  /** The lines that say why it comes to a question. */
  private async reasons({ reason }: AssessedCommand, { about }: Ask): Promise<string[]> {
    const { runners, execution, programs } = this.chat;
    const { problem } = runners;
    if (about === "read") return [];
    if (about === "unconfined") return [t("It runs on a copy of the project, but nothing confines it there.")];
    if (about === "run") return problem ? [t("It would run on your real files. {0}", problem.cause), problem.mend] : [];
    const evidence = execution.lastObstacle?.evidence;
    return [
      reason ? t("The model says: {0}", reason) : [],
      evidence ? t("In the sandbox: {0}", (await programs.mask()).apply(evidence)) : [],
    ].flat();
  }

  private async ask(command: AssessedCommand, ask: Ask, why: string[], signal: AbortSignal): Promise<Option> {
    const { programs, permissions, questions } = this.chat;
    const { workspace } = reviewOf(this.chat).proposal;
    const question = commandQuestion({
      ...{ ...ask, why, command: command.command, autoApply: permissions.now().autoApply },
      folder: command.folder === programs.roots()[0] ? undefined : workspace.display(command.folder),
      atStake: await this.atStake(ask.assessment, signal),
      display: (file) => workspace.display(file),
    });
    const { option, text } = await questions.ask(question, signal);
    const chosen = ask.ask.find(({ id }) => id === option);
    if (chosen) return chosen;
    if (option !== "deny") throw new Refused(this.unanswered(ask));
    throw new Refused(text?.trim() ? `The user denied this command: ${text.trim()}` : "The user denied this command.");
  }

  private unanswered({ about }: Ask): string {
    const granted = this.chat.rules.granted();
    const allowed =
      about === "run"
        ? `read-only commands${granted && `, and, while no edit is pending, those that start with: ${granted}`}`
        : `commands that stay in the sandbox and name no secret${granted && `. The user has granted those that start with: ${granted}`}`;
    return `Not run: it needs approval, and nobody answered. Without approval you can run ${allowed}.`;
  }

  private async atStake({ loss }: Assessment, signal: AbortSignal): Promise<string[]> {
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
