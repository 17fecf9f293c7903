import path from "node:path";
import type { SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import type { CheckUp } from "../../chat/part";
import { commandAction } from "../../protocol/intents";
import type { CardItem } from "../../protocol/items";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import { escapeMarkdown } from "../../support/text";
import { orReport } from "../../workspace/load-text";
import { SettingsCheck } from "./settings-check";
import { StorageCheck } from "./storage-check";
import { SystemCheck } from "./system-check";

type Needs = Services<"frontEnd" | "settings" | "config" | "redact" | "workspace" | "parts" | "view" | "apiKey">;

/** A sidebar is narrow, so the first root is `.` and the user's home `~`. */
function withShortPaths({ workspace, frontEnd }: Needs, text: string): string {
  const shorten = (within: string, folder: string, short: string): string =>
    within.replaceAll(folder + path.sep, (whole, at: number) =>
      at === 0 || /[\s(（]/.test(within.charAt(at - 1)) ? short + path.sep : whole,
    );
  const [root] = workspace?.roots ?? [];
  return shorten(root === undefined ? text : shorten(text, root, "."), path.dirname(frontEnd.home), "~");
}

/** Each part says what it loaded. The card's rows are the warnings, and nothing else. */
async function doctorCard(chat: Needs, signal: AbortSignal): Promise<CardItem> {
  const results = await Promise.all(
    chat.parts.map(async (part) => {
      const problems: string[] = [];
      const report = (problem: string): void => void problems.push(problem);
      return { problems, found: await orReport(report, () => part.checkUp?.(report, signal)) };
    }),
  );
  signal.throwIfAborted();
  const shown = (text: string): string => revealInvisible(withShortPaths(chat, chat.redact(text)));
  const section = ({ title, lines }: CheckUp): string => {
    const items = lines.map((line) => `- ${escapeMarkdown(shown(line))}`);
    return `**${escapeMarkdown(title)}**${items.length > 0 ? `\n\n${items.join("\n")}` : ` · ${t("None")}`}`;
  };
  const problems = [...new Set(results.flatMap((result) => result.problems))];
  const sections = results.flatMap(({ found }) => (found ? section(found) : []));
  return {
    kind: "card",
    // The panel shows a long card from its top, and the warnings are at its end.
    title: problems.length > 0 ? t("Check-up (warnings: {0})", problems.length) : t("Check-up"),
    markdown: [...sections, problems.length > 0 ? `**${t("Warnings")}**` : t("Nothing is wrong.")].join("\n\n"),
    rows: problems.map((problem) => ({ label: shown(problem) })),
    actions: [commandAction(t("Check again"), "doctor"), commandAction(t("Cost of this chat"), "cost")],
  };
}

const doctorCommand: SlashCommand<Needs> = {
  name: "doctor",
  description: () => t("Show what is loaded and from where, and what is wrong"),
  whileBusy: true,
  run: async (chat, _args, signal) => void chat.view.show(await doctorCard(chat, signal)),
};

export const doctorFeature = defineFeature({
  create: (chat: Needs) => ({
    system: new SystemCheck(chat),
    settingsCheck: new SettingsCheck(chat),
    storage: new StorageCheck(chat),
  }),
  commands: [doctorCommand],
});
