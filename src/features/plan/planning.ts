import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { CLEARED } from "../../chat/view/view";
import { PLAN_MODE, taskOption } from "../../chat/permissions";
import { factIn, factKey } from "../../log/chat-log";
import { noticeItem } from "../../protocol/items";
import type { Section } from "../../protocol/part";
import type { PlanState } from "../../protocol/state";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { toLf } from "../../support/lines";
import type { Tool, ToolArgs, ToolOutput } from "../../tools/tool";
import { stepsIn, titleOf } from "./outline";
import { choiceTool, planTools, stepOf, type Choice, type Plan, type Planner } from "./tools";

type Needs = Services<
  "log" | "workspace" | "tools" | "view" | "title" | "unsent" | "questions" | "briefing" | "permissions" | "turns"
>;

export const PLAN = factKey<Plan | null>("plan");
const SUBMITTED = factKey<Plan | null>("submittedPlan");
/** The checklist was closed. The model still ticks its steps. */
const CLOSED = factKey<boolean>("planClosed");
/** Holds the user's version of the submitted plan. */
const PLAN_BOX = "plan";
const CANCELLED = "The user cancelled the plan. Do not carry it out.";
const REFUSAL =
  "Refused: plan mode is on, so nothing may change yet. Explore with read-only tools, then call submit_plan.";

function editsTo(plan: Plan, document = plan.body): string {
  return toLf(document).trim() === toLf(plan.body).trim() ? "" : `\nThe user edited it to:\n${document}`;
}

/** The model's own summary stays the title, unless the user changed the heading. */
function edited(plan: Plan, body: string): Plan {
  return { title: (titleOf(body) !== titleOf(plan.body) && titleOf(body)) || plan.title, body, steps: stepsIn(body) };
}

/** Plans and the read-only phase before one. The phase is enforced here, where tools run, and never by the prefix. */
export class Planning implements ChatPart, Planner {
  private readonly offered: Tool[];

  constructor(private readonly chat: Needs) {
    const choice = choiceTool((question, signal) => this.askChoice(question, signal));
    this.offered = chat.workspace ? [...planTools(this), choice] : [choice];
    chat.log.onAppend((record) => factIn(record, CLEARED) && this.closeChecklist());
  }

  closeChecklist(): void {
    if (this.checklist()) this.chat.log.setFact(CLOSED, true);
  }

  private get planMode(): boolean {
    return this.chat.permissions.now().planMode;
  }

  approved(): Plan | undefined {
    return this.chat.log.fact(PLAN) ?? undefined;
  }

  /** /apply-plan, where no question is open: the plan that was left undecided, or one that a reply has just given. */
  async applyWaiting(signal: AbortSignal): Promise<void> {
    const { chat } = this;
    const { path } = chat.log;
    const submitted = path.findLastIndex((record) => factIn(record, SUBMITTED) !== undefined);
    const since = path.slice(submitted + 1);
    const plan = chat.log.fact(SUBMITTED);
    if (plan && since.some((record) => record.type === "user" && record.typed !== undefined)) {
      const { text, endsTurn } = await this.submit(plan, signal);
      chat.briefing.tell(`About the submitted plan: ${text}`);
      if (endsTurn) return;
    } else if (plan) {
      chat.briefing.tell(`About the submitted plan: ${this.approve(plan, chat.unsent.box(PLAN_BOX))}`);
    } else if (this.hasPlanInReply()) {
      chat.briefing.tell("The user approved your plan. Carry it out.");
      this.chat.permissions.setPlanMode(false);
    } else throw new Failure("no-plan", t("No plan is waiting. Turn on /plan and describe the change."));
    await chat.turns.send();
  }

  async submit(plan: Plan, signal: AbortSignal): Promise<ToolOutput> {
    const { log, unsent } = this.chat;
    if (log.fact(SUBMITTED)?.body !== plan.body) unsent.write(PLAN_BOX);
    log.setFact(SUBMITTED, plan);
    const { commandsAsk } = this.chat.permissions.now();
    const { option, text, document } = await this.chat.questions.ask(
      {
        topic: "plan",
        title: t("Approve this plan?"),
        document: plan.body,
        keptAs: PLAN_BOX,
        options: [
          { id: "approve", label: t("Approve"), role: "yes" },
          ...(commandsAsk ? [taskOption(t("Approve, and let it apply and run"))] : []),
          { id: "refine", label: t("Refine"), asksText: t("What should change?"), takesMessage: true },
          { id: "cancel", label: t("Cancel"), role: "no" },
        ],
      },
      signal,
    );
    if (option === "task" && commandsAsk) this.chat.permissions.letTaskRun();
    if (option === "approve" || option === "task") return { text: this.approve(plan, document) };
    if (option !== "refine" && option !== "cancel") {
      return { text: "The user has not decided yet. Change nothing.", endsTurn: true };
    }
    log.setFact(SUBMITTED, null);
    if (option === "refine") {
      return { text: `Not approved. Submit a revised plan. Feedback: ${text || "none"}${editsTo(plan, document)}` };
    }
    // What was queued for the planning must not go out once the model may write.
    if (this.planMode) unsent.giveBackAll();
    const said = this.planMode ? t("The plan is cancelled, and plan mode is off.") : t("The plan is cancelled.");
    this.chat.view.keep(noticeItem("plan-mode", said));
    this.chat.permissions.setPlanMode(false);
    return { text: CANCELLED, endsTurn: true };
  }

  /** The chat ends with a reply that was written in plan mode. */
  private hasPlanInReply(): boolean {
    const last = this.chat.log.path.findLast(
      (record) =>
        record.type === "assistant" ||
        (record.type === "user" && record.typed !== undefined) ||
        factIn(record, PLAN_MODE),
    );
    return this.planMode && last?.type === "assistant" && !last.guided && !last.message.tool_calls;
  }

  /** Returns what the model is told. */
  private approve(submitted: Plan, document = submitted.body): string {
    const { log, unsent } = this.chat;
    const edits = editsTo(submitted, document);
    const final = edits ? edited(submitted, document) : submitted;
    const plan = { ...final, title: final.title || this.chat.title.current() };
    log.setFact(PLAN, plan);
    log.setFact(SUBMITTED, null);
    if (log.fact(CLOSED)) log.setFact(CLOSED, false);
    unsent.write(PLAN_BOX);
    this.chat.permissions.setPlanMode(false);
    this.chat.view.keep({
      kind: "card",
      title: t("Approved plan: {0}", plan.title),
      markdown: plan.body,
      folded: true,
    });
    const ids = plan.steps.filter((step) => !step.done).map((step) => step.id);
    if (ids.length === 0) return `Approved. Carry it out.${edits}`;
    return (
      `Approved. Carry it out. Beside your other calls, call mark_step_complete(stepId) for each finished step ` +
      `(${ids.join(", ")}). To change course: revise_plan(reason, remainingSteps).${edits}`
    );
  }

  tick(stepId: string): string {
    const plan = this.approved();
    if (!plan) throw new Error("No plan is approved.");
    const step = stepOf(plan, stepId);
    if (!step) throw new Error(`No such step. The ids are: ${plan.steps.map(({ id }) => id).join(", ")}.`);
    const steps = plan.steps.map((other) => (other === step ? { ...step, done: true } : other));
    this.chat.log.setFact(PLAN, { ...plan, steps });
    return `${steps.filter(({ done }) => done).length}/${steps.length} done.`;
  }

  tools(): Tool[] {
    return this.offered;
  }

  sections(): Section[] {
    const text = this.planMode ? "Plan mode is on: only read, then call submit_plan." : "";
    return [{ key: PLAN_MODE, text, change: () => text || "Plan mode is off." }];
  }

  /** A finished checklist has served its purpose once the user moves on. */
  beforeMessage(): void {
    if (this.approved()?.steps.every((step) => step.done)) this.chat.log.setFact(PLAN, null);
  }

  async beforeTool(name: string, args: ToolArgs): Promise<string | undefined> {
    if (!this.planMode) return undefined;
    const access = await this.chat.tools.get(name)?.access(args);
    return access === "read" || access === "chat" ? undefined : REFUSAL;
  }

  recap(): string | undefined {
    const plan = this.approved();
    const steps = plan?.steps.map(({ id, title, done }) => `[${done ? "x" : " "}] ${id}: ${title}`) ?? [];
    return plan && `The approved plan (tick steps with mark_step_complete(stepId)):\n${plan.body}\n${steps.join("\n")}`;
  }

  checklist(): PlanState | undefined {
    const plan = this.chat.log.fact(CLOSED) ? undefined : this.approved();
    return plan?.steps.length ? { title: plan.title, steps: plan.steps } : undefined;
  }

  private async askChoice({ question, options, allowCustom }: Choice, signal: AbortSignal): Promise<ToolOutput> {
    const offered = options.map(({ title, summary }, index) => ({ id: String(index), label: title, detail: summary }));
    const other =
      allowCustom === false
        ? []
        : [{ id: "other", label: t("Something else"), asksText: t("Your answer"), takesMessage: true }];
    const skip = { id: "skip", label: t("Skip"), role: "no" as const };
    const { option, text } = await this.chat.questions.ask(
      { topic: "choice", title: question, options: [...offered, ...other, skip] },
      signal,
    );
    const chosen = options[offered.findIndex(({ id }) => id === option)];
    if (chosen) return { text: `The user chose ${chosen.id}: ${chosen.title}` };
    if (option === "other" && text) return { text: `The user answered: ${text}` };
    return { text: "The user did not choose.", endsTurn: true };
  }
}
