import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import type { Gatekeeper } from "./gatekeeper";
import type { Reached } from "./reached";
import type { Runners } from "./runners";

type Needs = Services<"frontEnd" | "view" | "briefing" | "turns"> & {
  runners: Runners;
  gatekeeper: Gatekeeper;
  reached: Reached;
};

export const sandboxCommand: SlashCommand<Needs> = {
  name: "sandbox",
  usage: "[packages | copy | real | undo]",
  description: () => t("Say where commands run, and why"),
  needsWorkspace: true,
  whileBusy: true,
  async run({ runners, gatekeeper, reached, frontEnd, view, briefing, turns }, args, signal) {
    const word = args.trim();
    const [isUndo, number] = /^undo(?: (\d+))?$/.exec(word) ?? [];
    if (isUndo) return turns.exclusively((held) => reached.undo(number ? Number(number) : undefined, held));
    if (word === "packages") {
      const text = [...gatekeeper.packages].sort().join("\n") || t("Nothing has been downloaded.");
      return frontEnd.open({ kind: "text", title: t("Packages downloaded into the sandbox"), text });
    }
    if (!/^(copy|real)?$/.test(word)) throw badUsage("sandbox", sandboxCommand.usage);
    // This tries again what has failed.
    await runners.demandSandbox().catch(() => {});
    const { lacksOnlyWall, problem, unconfined } = runners;
    if (word && lacksOnlyWall && problem) {
      await (word === "copy" ? unconfined.ask(problem, signal) : unconfined.set(false));
      briefing.changed();
    }
    const isOn = await runners.hasSandbox();
    const other = isOn
      ? commandAction(t("Use the real files"), "sandbox", "real")
      : commandAction(t("Run on a copy"), "sandbox", "copy");
    const setting = { kind: "open", target: { kind: "settings", setting: "sandbox" } } as const;
    const action = lacksOnlyWall ? other : { label: t("Settings"), intent: setting };
    view.notice(isOn ? "sandbox-on" : "sandbox-off", runners.describe(), [action]);
  },
};
