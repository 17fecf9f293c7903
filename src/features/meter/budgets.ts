import { Mutex } from "async-mutex";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatDay, formatMoney } from "../../cost/format";
import { chargeFor } from "../../cost/prices";
import { DailySpend } from "../../cost/usage-log";
import { FLASH } from "../../deepseek/models";
import { contenders } from "../../log/attempts";
import { factKey, type FactKey } from "../../log/chat-log";
import type { TurnOutcome } from "../../log/records";
import { commandAction } from "../../protocol/intents";
import { givenSettings } from "../../protocol/settings";
import type { MeterState } from "../../protocol/state";
import { explain, Failure } from "../../support/errors";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import type { NoticeCode } from "../../support/notice-codes";
import { writePrivate } from "../../support/storage";
import { readUserJson } from "../../support/user-files";
import { settingsAction } from "./advice";
import { LedgerPart } from "./ledger";

type Needs = Services<"frontEnd" | "identity" | "log" | "settings" | "config" | "view" | "questions"> & {
  ledger: LedgerPart;
};

const WARNING_SHARE = 0.8;
const DAY_FORMAT = 1;
/** The user has chosen to go on although their budgets cannot count the calls. */
const UNCOUNTED = factKey<true>("budget.uncounted");

type Span = "turn" | "chat" | "day";

interface Budget {
  span: Span;
  /** Changes with the turn, the day and the setting, which ends any leave to go on. */
  key: string;
  limit: number;
  /** The limit, or more once the user has chosen to go on. */
  ceiling: number;
  spent: number;
}

interface Raised {
  key: string;
  ceiling: number;
}

const raisedKey = (span: string): FactKey<Raised> => factKey(`budget.${span}`);

function spanLabel(span: Span): string {
  return { turn: t("Turn budget"), chat: t("Chat budget"), day: t("Day budget") }[span];
}

/** Warns as a budget nears, and once it is reached asks before the next request. */
export class BudgetsPart implements ChatPart {
  private readonly today: DailySpend;
  private readonly warned = new Set<string>();
  private readonly asking = new Mutex();
  private paused: { span: Span; turnId: string } | undefined;
  /** The day's budget is shared by every chat, and so is the leave to go past it. */
  private readonly dayFile: string;
  private raisedToday: Raised | undefined;

  constructor(private readonly chat: Needs) {
    this.today = new DailySpend(chat.frontEnd.home);
    this.dayFile = ownPath(chat.frontEnd.home, "day-budget.json");
  }

  start(): void {
    if (this.chat.settings().dayBudget > 0) void this.tryToday().then(() => this.chat.view.redraw());
  }

  /** Searches and branches run side by side, and one answer covers them all. */
  beforeRequest(signal: AbortSignal): Promise<boolean> {
    return this.asking.runExclusive(() => this.check(signal));
  }

  /** An answer covers the figures that were shown. Spending and settings can move meanwhile, so all is checked again. */
  private async check(signal: AbortSignal): Promise<boolean> {
    for (;;) {
      await this.readToday();
      const { turnId } = this.chat.ledger.current();
      if (this.paused && this.paused.turnId === turnId) return false;
      const budgets = this.budgets().filter(({ span }) => span !== "turn" || turnId !== undefined);
      const reached = budgets.find(({ spent, ceiling }) => spent >= ceiling);
      if (!reached) {
        if (!(await this.mayGoUncounted(signal))) return false;
        for (const budget of budgets) this.warnIfNear(budget);
        return true;
      }
      if (await this.askToGoOn(reached, signal)) continue;
      if (turnId !== undefined) this.paused = { span: reached.span, turnId };
      return false;
    }
  }

  async afterTurn(outcome: TurnOutcome): Promise<void> {
    if (this.paused && outcome === "paused") {
      const actions = [
        commandAction(t("Continue"), "continue"),
        settingsAction(t("Open the setting"), `${this.paused.span}Budget`),
      ];
      this.chat.view.offer("budget-reached", t("Paused: the budget is reached."), actions);
    }
    this.paused = undefined;
    await this.tryToday();
    for (const budget of this.budgets()) if (budget.span !== "turn") this.warnIfNear(budget);
    if (this.chat.ledger.current().turn.uncounted > 0 && this.areChosen())
      this.warnOnce("budget-unpriced", this.whyUncounted());
  }

  /** Whether the user has set any budget, beyond the default one. */
  areChosen(): boolean {
    const { turnBudget, chatBudget, dayBudget } = givenSettings(this.chat.config(), this.chat.frontEnd.settings());
    return Boolean(turnBudget || chatBudget || dayBudget);
  }

  /** A budget that the user has set stops a turn that it cannot count. The default one does once it may be spent. */
  private async mayGoUncounted(signal: AbortSignal): Promise<boolean> {
    const { log, ledger, questions } = this.chat;
    const { turn, turnId } = ledger.current();
    if (turnId === undefined || turn.uncounted === 0 || log.lastingFact(UNCOUNTED)) return true;
    if (!this.areChosen() && !this.mayBeSpent()) return true;
    const question = {
      title: t("Go on without a budget?"),
      detail: this.whyUncounted(),
      yes: t("Go on"),
      no: t("Pause"),
    };
    if (!(await questions.confirm(question, signal))) return false;
    log.setFact(UNCOUNTED, true);
    return true;
  }

  /** At DeepSeek's own price for flash, and with a prompt that the server did not split taken as cached. */
  private mayBeSpent(): boolean {
    const { turnBudget, currency } = this.chat.settings();
    const { hit, miss, unsplit, output } = this.chat.ledger.current().turn.totals;
    const guess = chargeFor(FLASH, { hit: hit + unsplit, miss: miss - unsplit, output }, Date.now())?.total[currency];
    return turnBudget > 0 && (guess ?? 0) >= turnBudget / contenders(this.chat.identity.file);
  }

  private whyUncounted(): string {
    const { turn, currency } = this.chat.ledger.current();
    const why =
      turn.totals.unsplit > 0
        ? t(
            "Budgets cannot count these calls, since the server does not say what was cached. In the prices setting, give hit and miss the same price in {0}.",
            currency,
          )
        : t("Budgets cannot count this model, since it has no price in {0}. Add one to the prices setting.", currency);
    return `${why} ${t("Until then, only maxSteps stops a turn, after {0} steps.", this.chat.settings().maxSteps)}`;
  }

  details(): MeterState["details"] {
    const { turn, total } = this.chat.ledger.current();
    return this.budgets().map((budget) => {
      const isUnknown = budget.spent === 0 && (budget.span === "turn" ? turn : total).uncounted > 0;
      const text = isUnknown ? t("{0} of {1}", t("unknown"), this.money(budget.ceiling)) : this.progress(budget);
      return [spanLabel(budget.span), text];
    });
  }

  forMessage(): string | undefined {
    const { turnBudget } = this.chat.settings();
    return turnBudget > 0 ? this.money(turnBudget) : undefined;
  }

  hint(): string | undefined {
    const near = this.budgets().find(isNear);
    return near && this.status(near);
  }

  private budgets(): Budget[] {
    const { turnBudget, chatBudget, dayBudget, currency } = this.chat.settings();
    const ledger = this.chat.ledger.current();
    const shares = contenders(this.chat.identity.file);
    const all: [Span, number, number, string | undefined][] = [
      ["turn", turnBudget / shares, ledger.turn.paid, ledger.turnId],
      ["chat", chatBudget / shares, ledger.total.paid, ""],
      ["day", dayBudget, this.today.in(currency), formatDay(Date.now())],
    ];
    return all
      .filter(([, limit]) => limit > 0)
      .map(([span, limit, spent, period]) => {
        const key = `${period} ${limit} ${currency}`;
        // A rewind gives no money back, so it does not take the leave back either.
        const raised = [this.chat.log.lastingFact(raisedKey(span)), span === "day" ? this.raisedToday : undefined];
        const ceiling = Math.max(limit, ...raised.map((leave) => (leave?.key === key ? leave.ceiling : 0)));
        return { span, key, limit, spent, ceiling };
      });
  }

  private async readToday(): Promise<void> {
    if (this.chat.settings().dayBudget === 0) return;
    const { format, key, ceiling } = readUserJson(this.dayFile).value;
    const isSound = format === DAY_FORMAT && typeof key === "string" && typeof ceiling === "number";
    this.raisedToday = isSound ? { key, ceiling } : undefined;
    await this.today.refresh(Date.now()).catch((error: unknown) => {
      throw new Failure("budget-unchecked", t("The day's budget cannot be checked. {0}", explain(error)));
    });
  }

  /** For the figures alone. The next request says what is wrong. */
  private tryToday(): Promise<void> {
    return this.readToday().catch(() => {});
  }

  private money(amount: number): string {
    return formatMoney(amount, this.chat.settings().currency);
  }

  private progress({ spent, ceiling }: Budget): string {
    return t("{0} of {1}", this.money(spent), this.money(ceiling));
  }

  private status(budget: Budget): string {
    const percent = Math.floor((budget.spent / budget.ceiling) * 100);
    return t("{0}: {1}% used ({2}).", spanLabel(budget.span), percent, this.progress(budget));
  }

  private warnIfNear(budget: Budget): void {
    if (isNear(budget))
      this.warnOnce("budget-near", this.status(budget), `${budget.span} ${budget.key} ${budget.ceiling}`);
  }

  private warnOnce(code: NoticeCode, text: string, key: string = code): void {
    if (!this.warned.has(key)) this.chat.view.notice(code, text);
    this.warned.add(key);
  }

  private async askToGoOn(budget: Budget, signal: AbortSignal): Promise<boolean> {
    const { span, key, limit, spent } = budget;
    this.warned.add(`${span} ${key} ${budget.ceiling}`);
    const answer = await this.chat.questions.ask(
      {
        topic: "confirm",
        title: t("{0} reached: {1} spent. Go on?", spanLabel(span), this.progress(budget)),
        detail: t("Going on allows another {0}. The setting is {1}.", this.money(limit), `${span}Budget`),
        options: [
          { id: "yes", label: t("Go on"), role: "yes" },
          { id: "no", label: t("Pause"), role: "no" },
        ],
      },
      signal,
    );
    if (answer.option !== "yes") return false;
    const raised = { key, ceiling: spent + limit };
    this.chat.log.setFact(raisedKey(span), raised);
    if (span !== "day") return true;
    await writePrivate(this.dayFile, JSON.stringify({ format: DAY_FORMAT, ...raised })).catch((error: unknown) => {
      this.warnOnce("not-remembered", t("Other chats will ask about the day's budget again. {0}", explain(error)));
    });
    return true;
  }
}

function isNear({ spent, ceiling, limit }: Budget): boolean {
  return ceiling - spent <= limit - limit * WARNING_SHARE;
}
