import { commandAction } from "../../protocol/intents";
import { describeOptions, isPreset, PRESETS } from "../../protocol/settings";
import { updateConfig } from "../../support/config";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { isObject } from "../../support/user-files";
import type { Services } from "../feature";
import { presetFor, switchTo } from "./model-commands";
import type { SlashCommand } from "./slash";

type Needs = Services<"frontEnd" | "history" | "settings" | "view" | "apiKey" | "options" | "questions">;

export const setupCommands: SlashCommand<Needs>[] = [
  {
    name: "setup",
    description: () => t("Set the key, a preset and MCP servers"),
    async run(chat, _args, signal) {
      await askForKey(chat, signal);
      await askForPreset(chat, signal);
      chat.view.notice("setup-done", t("Setup is done. MCP servers can give the model more tools."), [
        commandAction(t("Add an MCP server"), "mcp", "add"),
      ]);
    },
  },
];

async function askForKey(chat: Needs, signal: AbortSignal): Promise<void> {
  const key = chat.apiKey;
  for (let warning: string | undefined; ;) {
    const source = key.source();
    const { gateway } = key.state();
    const wayToOne = gateway
      ? t("Enter the gateway's own key, not DeepSeek's. If it needs none, enter any word.")
      : t("Create one at platform.deepseek.com/api_keys.");
    const { option, text } = await chat.questions.ask(
      {
        topic: "confirm",
        title: gateway ? t("Your API key for {0}", gateway) : t("Your DeepSeek API key"),
        detail: source ? t("A key from {0} is in use.", source) : wayToOne,
        warning,
        input: { secret: true, placeholder: "sk-…" },
        options: [
          { id: "save", label: t("Check and save"), role: "yes" },
          { id: "skip", label: source ? t("Keep the current key") : t("Skip"), role: "no" },
        ],
      },
      signal,
    );
    if (option !== "save" || !text?.trim()) return;
    try {
      await key.enter(text, signal);
      return chat.view.notice("key-saved", t("The key works, and is saved."));
    } catch (error) {
      warning = explain(error);
    }
  }
}

async function askForPreset(chat: Needs, signal: AbortSignal): Promise<void> {
  const current = chat.options.current();
  const presets = Object.keys(PRESETS)
    .filter(isPreset)
    .map((id) => {
      return { id, label: id, detail: describeOptions({ ...current, ...presetFor(chat, id) }) };
    });
  const { option } = await chat.questions.ask(
    {
      topic: "choice",
      title: t("Which preset should new chats use?"),
      detail: t("fast is the cheapest, and right for most work."),
      options: [...presets, { id: "skip", label: t("Skip"), role: "no" }],
    },
    signal,
  );
  if (!isPreset(option)) return;
  const preset = presetFor(chat, option);
  await updateConfig(chat.frontEnd.home, ["pair"], ({ pair }) => ({ ...(isObject(pair) && pair), ...preset }));
  await switchTo(chat, preset, signal);
}
