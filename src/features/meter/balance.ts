import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatMoney } from "../../cost/format";
import { CURRENCIES, type Currency } from "../../deepseek/charge";
import type { Balance } from "../../deepseek/client";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";

type Needs = Services<"frontEnd" | "view" | "apiKey" | "options">;

const REFRESH_MS = 60_000;
export const TOP_UP_URL = "https://platform.deepseek.com/top_up";

export function formatBalance(amount: string, currency: string): string {
  const isKnown = CURRENCIES.includes(currency as Currency) && Number.isFinite(Number(amount));
  return isKnown ? formatMoney(Number(amount), currency as Currency, 2) : oneLine(`${amount} ${currency}`, 30);
}

/** The account's balance. Only the editor has a place to show it unasked, so only there is it fetched unasked. */
export class BalancePart implements ChatPart {
  text: string | undefined;
  private askedAt = -Infinity;
  private readonly closing = new AbortController();

  constructor(private readonly chat: Needs) {}

  afterTurn(): void {
    if (!this.chat.frontEnd.can.showMeter || Date.now() - this.askedAt < REFRESH_MS) return;
    if (this.chat.options.atGateway()) return;
    // Nobody is waiting for it, and /balance names the cause of a failure.
    this.fetch(this.closing.signal).catch(() => {});
  }

  dispose(): void {
    this.closing.abort();
  }

  async fetch(signal: AbortSignal): Promise<Balance> {
    const client = this.chat.apiKey.client();
    this.askedAt = Date.now();
    if ((await client.route(this.chat.options.current().model, signal)).dialect !== "deepseek") {
      const text = t("Only DeepSeek's balance can be shown here. See {0} for yours.", client.endpoint.host);
      throw new Failure("no-balance", text);
    }
    const balance = await client.getBalance(signal);
    if (!Array.isArray(balance?.balance_infos)) throw new Error(t("{0} did not give a balance.", client.baseUrl));
    const funded = balance.balance_infos.filter((info) => Number(info.total_balance) !== 0);
    const shown = funded.length > 0 ? funded : balance.balance_infos;
    this.text = shown.map((info) => formatBalance(info.total_balance, info.currency)).join(" + ") || undefined;
    this.chat.view.redraw();
    return balance;
  }
}
