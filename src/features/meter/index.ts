import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { CURRENCIES } from "../../deepseek/charge";
import { commandAction, type Action } from "../../protocol/intents";
import { updateConfig } from "../../support/config";
import { t } from "../../support/l10n";
import { settingsAction } from "./advice";
import { BalancePart, formatBalance, TOP_UP_URL } from "./balance";
import { BudgetsPart } from "./budgets";
import { doctorCard } from "./doctor-card";
import { LedgerPart } from "./ledger";
import { MeterPart } from "./meter";
import { UsagePart } from "./usage";
import { usageCard } from "./usage-card";

type Needs = Services<"frontEnd" | "log" | "settings" | "view" | "options"> & {
  budgets: BudgetsPart;
  ledger: LedgerPart;
  balance: BalancePart;
  meter: MeterPart;
};

async function showStats({ frontEnd, settings, view }: Needs): Promise<void> {
  view.show(await usageCard(frontEnd.home, settings().currency, !frontEnd.can.showWideTables));
}

async function showBalance(chat: Needs, _args: string, signal: AbortSignal): Promise<void> {
  const balance = await chat.balance.fetch(signal);
  const rows = balance.balance_infos.map(({ currency, total_balance, granted_balance, topped_up_balance }) => ({
    label: formatBalance(total_balance, currency),
    detail: t(
      "{0} topped up, {1} granted",
      formatBalance(topped_up_balance, currency),
      formatBalance(granted_balance, currency),
    ),
  }));
  const topUp: Action = { label: t("Top up"), intent: { kind: "open", target: { kind: "url", url: TOP_UP_URL } } };
  const markdown = balance.is_available ? undefined : t("The balance is too low for any call. Top it up to go on.");
  chat.view.show({ kind: "card", title: t("Balance"), markdown, rows, actions: [topUp] });
}

async function setCurrency(chat: Needs, args: string): Promise<void> {
  const { frontEnd } = chat;
  const { currency: current } = chat.settings();
  if (args.trim() === "") {
    const others = CURRENCIES.filter((other) => other !== current);
    const actions = others.map((other) => commandAction(t("Use {0}", other), "currency", other));
    return chat.view.notice("currency", t("Costs are shown from DeepSeek's {0} price list.", current), actions);
  }
  const currency = CURRENCIES.find((known) => known === args.trim().toUpperCase());
  if (!currency) throw badUsage("currency", "USD|CNY");
  if (frontEnd.flags?.noConfig)
    throw new Error(t("The currency is kept in config.json, which --no-config leaves out."));
  if ((frontEnd.settings().currency ?? currency) !== currency) {
    const text = t("Your settings fix the currency at {0}. Change it there.", current);
    return chat.view.notice("setting-overrides", text, [settingsAction(t("Open the setting"), "currency")]);
  }
  await updateConfig(frontEnd.home, ["pair", "currency"], () => currency);
  chat.view.redraw();
  const said = [t("Costs are shown from DeepSeek's {0} price list.", currency)];
  if (currency !== current && chat.budgets.areChosen()) {
    said.push(t("Your budgets keep their numbers, which now mean {0}.", currency));
  }
  chat.view.notice("currency", said.join(" "));
}

const meterCommands: readonly SlashCommand<Needs>[] = [
  {
    name: "cost",
    description: () => t("Show what each call cost, why, and how to pay less"),
    whileBusy: true,
    run: (chat) => void chat.view.show(doctorCard(chat)),
  },
  {
    name: "stats",
    description: () => t("Show usage for today, the week, the month and all time"),
    whileBusy: true,
    run: showStats,
  },
  { name: "balance", description: () => t("Show the account's balance"), whileBusy: true, run: showBalance },
  {
    name: "currency",
    usage: "[USD|CNY]",
    description: () => t("Choose the price list that costs are shown from"),
    whileBusy: true,
    complete: (_chat, args) =>
      CURRENCIES.filter((currency) => currency.startsWith(args.trim().toUpperCase())).map((currency) => {
        return { insert: currency, label: currency, kind: "argument" };
      }),
    run: setCurrency,
  },
];

type PartNeeds = Services<
  "frontEnd" | "identity" | "log" | "settings" | "config" | "view" | "apiKey" | "options" | "questions"
>;

export const meterFeature = defineFeature({
  create(chat: PartNeeds) {
    const ledger = new LedgerPart(chat);
    const budgets = new BudgetsPart({ ...chat, ledger });
    const balance = new BalancePart(chat);
    const meter = new MeterPart({ ...chat, ledger, budgets, balance });
    return { ledger, usage: new UsagePart(chat), meter, budgets, balance };
  },
  commands: meterCommands,
  slice: { key: "meter", read: ({ meter }) => meter.state() },
});
