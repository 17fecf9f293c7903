import { formatCount, formatMoney } from "../../cost/format";
import { currentModel, FLASH, PRO } from "../../deepseek/models";
import { MAX_BRANCHES } from "../../loop/branches";
import { effortNote, EFFORTS, modelNote } from "../../protocol/efforts";
import { commandAction } from "../../protocol/intents";
import { describeOptions, isPreset, PRESETS, type Options, type PresetName } from "../../protocol/settings";
import { t } from "../../support/l10n";
import type { Services } from "../feature";
import { badUsage, completeWords, readSwitch, type SlashCommand } from "./slash";

type Needs = Services<"frontEnd" | "history" | "settings" | "view" | "apiKey" | "options" | "questions">;

/** A gateway has its own model ids, so there a preset leaves the model as it is. */
export function presetFor(chat: Needs, name: PresetName): Partial<Options> {
  const { model, ...extras } = PRESETS[name];
  return chat.options.atGateway() ? extras : { model, ...extras };
}

/** Shows what a cache break would cost, and asks. A chat that has sent nothing has nothing to lose. */
export async function agreesToBreak(chat: Needs, model: string, signal: AbortSignal): Promise<boolean> {
  if (chat.history.lineage().kind !== "extends") return true;
  const tokens = chat.history.tokens();
  const { currency } = chat.settings();
  const detail = t(
    "The next request sends about {0} tokens uncached: {1} instead of {2}.",
    formatCount(tokens),
    formatMoney(chat.options.price(model, { miss: tokens }), currency),
    formatMoney(chat.options.price(chat.options.current().model, { hit: tokens }), currency),
  );
  return chat.questions.confirm(
    { title: t("This breaks the cache. Go on?"), detail, yes: t("Go on"), no: t("Cancel") },
    signal,
  );
}

export async function switchTo(chat: Needs, changes: Partial<Options>, signal: AbortSignal): Promise<void> {
  const options = chat.options;
  const before = options.current();
  const after = { ...before, ...changes };
  const breaks = after.model !== before.model || after.effort !== before.effort || after.thinking !== before.thinking;
  if (breaks && !(await agreesToBreak(chat, after.model, signal))) return;
  options.set(changes);
  chat.view.notice("model-options", describeOptions(after));
  // OpenRouter states each call's cost.
  const isStated = chat.apiKey.endpoint().dialectFor(after.model) === "openrouter";
  if (breaks && !isStated && chat.options.price(after.model, {}) === undefined) {
    chat.view.notice(
      "no-price",
      t("{0} has no known price, so its cost shows as unknown. The prices setting can give one.", after.model),
    );
  }
}

export const modelCommands: SlashCommand<Needs>[] = [
  {
    name: "model",
    usage: "ID",
    description: () => t("Switch this chat's model"),
    complete: (chat, args) => (chat.options.atGateway() ? [] : completeWords(FLASH, PRO)(chat, args)),
    async run(chat, args, signal) {
      if (!args) return listModels(chat, signal);
      if (/\s/.test(args) || args.length > 200) throw badUsage("model", "ID");
      return switchTo(chat, { model: await servedId(chat, args, signal) }, signal);
    },
  },
  {
    name: "models",
    description: () => t("List DeepSeek's models"),
    showsWith: [""],
    run: (chat, _args, signal) => listModels(chat, signal),
  },
  {
    name: "preset",
    usage: "fast|smart|max",
    description: () => t("Set model, harvest and branches together"),
    complete: completeWords(...Object.keys(PRESETS)),
    async run(chat, args, signal) {
      if (isPreset(args)) return switchTo(chat, presetFor(chat, args), signal);
      if (args) throw badUsage("preset", "fast|smart|max");
      const rows = Object.keys(PRESETS)
        .filter(isPreset)
        .map((name) => ({
          label: name,
          detail: describeOptions({ ...chat.options.current(), ...presetFor(chat, name) }),
          actions: [commandAction(t("Use"), "preset", name)],
        }));
      chat.view.show({ kind: "card", title: t("Presets"), rows });
    },
  },
  {
    name: "effort",
    usage: "low|high|max",
    description: () => t("Set how hard the model thinks"),
    complete: completeWords(...EFFORTS),
    async run(chat, args, signal) {
      if (!args) return showEfforts(chat);
      const effort = EFFORTS.find((known) => known === args.toLowerCase());
      if (!effort) throw badUsage("effort", "low|high|max");
      return switchTo(chat, { effort, thinking: true }, signal);
    },
  },
  {
    name: "thinking",
    usage: "[on|off]",
    description: () => t("Turn the model's own reasoning on or off"),
    complete: completeWords("on", "off"),
    run: (chat, args, signal) =>
      switchTo(chat, { thinking: readSwitch("thinking", args, chat.options.current().thinking) }, signal),
  },
  {
    name: "harvest",
    usage: "[on|off]",
    description: () => t("Distil each turn's reasoning into a card"),
    complete: completeWords("on", "off"),
    run: (chat, args, signal) =>
      switchTo(chat, { harvest: readSwitch("harvest", args, chat.options.current().harvest) }, signal),
  },
  {
    name: "branch",
    usage: "N|off",
    description: () => t("Sample each turn's first step N times, and keep the best"),
    complete: completeWords("2", "3", "5", "off"),
    run(chat, args, signal) {
      const branches = args === "off" ? 1 : Number(args);
      if (!Number.isInteger(branches) || branches < 1 || branches > MAX_BRANCHES) throw badUsage("branch", "2…8|off");
      return switchTo(chat, { branches }, signal);
    },
  },
];

function showEfforts(chat: Needs): void {
  const { effort: chosen, thinking, efforts } = chat.options.state();
  const rows = EFFORTS.map((effort) => ({
    label: thinking && effort === chosen ? t("{0} (in use)", effort) : effort,
    detail: efforts.costs[effort],
    actions: [commandAction(t("Use"), "effort", effort)],
  }));
  chat.view.show({ kind: "card", title: t("Effort"), markdown: effortNote(efforts.priced), rows });
}

/** A retired id means today's at DeepSeek and behind a plain proxy, but may be a gateway's own. */
async function servedId(chat: Needs, id: string, signal: AbortSignal): Promise<string> {
  if (chat.apiKey.endpoint().official || currentModel(id) === id) return currentModel(id);
  return (await chat.apiKey.client().route(id, signal)).model;
}

async function listModels(chat: Needs, signal: AbortSignal): Promise<void> {
  const { data } = await chat.apiKey.client().listModels(signal);
  const money = (id: string, tokens: { hit?: number; miss?: number }): string =>
    formatMoney(chat.options.price(id, tokens), chat.settings().currency);
  // A gateway may list hundreds of other makers' models. One that lists none of DeepSeek's has named them itself.
  const deepSeeks = data.filter(({ id }) => /deepseek/i.test(id) || id === chat.options.current().model);
  const rows = (deepSeeks.length > 0 ? deepSeeks : data).map(({ id }) => ({
    label: id === chat.options.current().model ? t("{0} (in use)", id) : id,
    detail: t("A million input tokens now: {0} cached, {1} fresh", money(id, { hit: 1e6 }), money(id, { miss: 1e6 })),
    actions: [commandAction(t("Use"), "model", id)],
  }));
  chat.view.show({
    kind: "card",
    title: t("Models"),
    markdown: chat.options.atGateway() ? undefined : modelNote(),
    rows,
  });
}
