import { formatMoney } from "../cost/format";
import { chargeFor, type Tokens } from "../cost/prices";
import type { Charge } from "../deepseek/charge";
import { takesImages } from "../deepseek/models";
import type { ModelChoice } from "../deepseek/wire";
import { factKey, type ChatLog } from "../log/chat-log";
import type { History } from "../log/history";
import { contextWindow } from "../loop/compaction";
import { declareChoice } from "../loop/turn";
import { OUTPUT_SHARE, TASK_OUTPUT_TOKENS } from "../protocol/efforts";
import type { Options, Settings } from "../protocol/settings";
import type { ChatState } from "../protocol/state";
import type { ApiKey } from "./api-key";

interface Needs {
  log: ChatLog;
  history: History;
  settings: () => Settings;
  apiKey: ApiKey;
}

const OPTIONS = factKey<Partial<Options>>("options");

/** With the model's id as the user wrote it. */
export function givenOptions({ settings, history, log }: Omit<Needs, "apiKey">): Options {
  const { model, effort, nativeThinking: thinking, harvest, branches } = settings();
  return { model, effort, thinking, harvest, branches, ...history.choice, ...log.lastingFact(OPTIONS) };
}

/** This chat's model and extras. Settings only seed them, since a changed setting must not break a running cache. */
export class ModelOptions {
  constructor(private readonly chat: Needs) {}

  current(): Options {
    const options = givenOptions(this.chat);
    return { ...options, model: this.chat.apiKey.endpoint().modelId(options.model) };
  }

  choice(): ModelChoice {
    const { model, effort, thinking } = this.current();
    return { model, effort, thinking };
  }

  /** Whether a gateway serves this chat: as the latest call to this address showed, or before any as the address says. */
  atGateway(): boolean {
    const { official, gateway, host } = this.chat.apiKey.endpoint();
    if (official) return false;
    const call = this.chat.log.last("call", (made) => made.purpose !== "search" && made.host === host);
    return call ? call.gateway === true : gateway;
  }

  /** What `tokens` would cost now, where that is known. */
  charge(model: string, tokens: Partial<Tokens> = {}): Charge | undefined {
    const usage = { hit: 0, miss: 0, output: 0, ...tokens };
    return chargeFor(model, usage, Date.now(), this.chat.settings().prices, this.atGateway());
  }

  /** The same in the user's currency. */
  price(model: string, tokens: Partial<Tokens>): number | undefined {
    return this.charge(model, tokens)?.total[this.chat.settings().currency];
  }

  set(changes: Partial<Options>): void {
    this.chat.log.setFact(OPTIONS, { ...this.chat.log.lastingFact(OPTIONS), ...changes });
    this.declareChoice();
  }

  /** Lets these settings outrank what a resumed chat had chosen. */
  adopt(given: Partial<Settings>): void {
    const keys = (["model", "effort", "harvest", "branches"] as const).filter((key) => key in given);
    if (!this.chat.history.prefix || keys.length === 0) return;
    this.set(Object.fromEntries(keys.map((key) => [key, this.chat.settings()[key]])));
  }

  /** Also needed after a rewind past a switch, since the user's choice outlives it. */
  declareChoice(): void {
    declareChoice(this.chat.log, this.chat.history, this.choice());
  }

  state(): Options & Pick<ChatState, "atGateway" | "efforts" | "takesImages" | "guided" | "thinkBlocks" | "context"> {
    const { history, apiKey } = this.chat;
    const { enableThinking: guided, thinkBlocks } = this.chat.settings();
    const options = this.current();
    const context = { used: history.tokens(), window: contextWindow(this.chat, apiKey.endpoint()) };
    const [atGateway, efforts] = [this.atGateway(), this.efforts()];
    return { ...options, atGateway, efforts, takesImages: takesImages(options.model), guided, thinkBlocks, context };
  }

  efforts(): ChatState["efforts"] {
    const { currency } = this.chat.settings();
    const atMax = this.price(this.current().model, { output: TASK_OUTPUT_TOKENS });
    const costs = Object.entries(OUTPUT_SHARE).map(([effort, { sign, share }]): [string, string] => {
      return [effort, atMax ? sign + formatMoney(atMax * share, currency, 2) : `${share < 1 ? sign : ""}${share}×`];
    });
    return { priced: Boolean(atMax), costs: Object.fromEntries(costs) };
  }
}
