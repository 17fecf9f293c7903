import type { SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { commandAction, type Action } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import { updateConfig } from "../../support/config";
import { t } from "../../support/l10n";
import { chooseShell, GIT_BASH, type Shell } from "../../workspace/processes/shells";

type Needs = Services<"frontEnd" | "settings" | "workspace" | "view" | "briefing">;

const DEFAULT = "default";
const NAMES = process.platform === "win32" ? [GIT_BASH, "pwsh", "powershell", "cmd"] : ["bash", "zsh", "pwsh"];

function find({ frontEnd }: Needs, setting: string): Shell | undefined {
  try {
    return chooseShell(setting, frontEnd.env);
  } catch {
    return undefined;
  }
}

function use(name: string): Action {
  return commandAction(t("Use {0}", name === GIT_BASH ? "Git Bash" : name), "shell", name);
}

/** On Windows, offers Git Bash after a chat's first turn, until a shell has been chosen. */
export class GitBashOffer implements ChatPart {
  private offered = false;

  constructor(private readonly chat: Needs) {}

  afterTurn(): void {
    const { chat } = this;
    if (process.platform !== "win32" || this.offered || !chat.workspace || chat.settings().shell.trim()) return;
    const current = find(chat, "");
    if (!current || !find(chat, GIT_BASH)) return;
    this.offered = true;
    const text = t("Commands run in {0}. Git Bash is installed, and the model knows bash best.", current.name);
    const keep = commandAction(t("Keep {0}", current.name), "shell", current.name);
    chat.view.show(noticeItem("git-bash-found", text, [{ ...use(GIT_BASH), primary: true }, keep]));
  }
}

async function store(chat: Needs, setting: string): Promise<void> {
  const { frontEnd } = chat;
  // Throws for a shell that is not there, before anything is stored.
  chooseShell(setting, frontEnd.env);
  if (frontEnd.flags?.noConfig) throw new Error(t("The choice is kept in config.json, which --no-config leaves out."));
  const outranking = frontEnd.settings().shell;
  if (outranking !== undefined && outranking !== setting) {
    const intent = { kind: "open", target: { kind: "settings", setting: "shell" } } as const;
    const text = t("The shell is set in VS Code's settings, which count first. Change it there.");
    return chat.view.notice("setting-overrides", text, [{ label: t("Settings"), intent }]);
  }
  await updateConfig(frontEnd.home, ["pair", "shell"], () => setting || undefined);
  chat.briefing.changed();
}

export const shellCommand: SlashCommand<Needs> = {
  name: "shell",
  usage: `[NAME | PATH | ${DEFAULT}]`,
  description: () => t("Show or choose the shell that runs commands"),
  needsWorkspace: true,
  complete: (chat, args) =>
    [...NAMES.filter((name) => find(chat, name)), DEFAULT]
      .filter((name) => name.startsWith(args))
      .map((name) => ({ insert: name, label: name, kind: "argument" })),
  async run(chat, args) {
    const wanted = args.trim();
    if (wanted) await store(chat, wanted === DEFAULT ? "" : wanted);
    const { file } = chooseShell(chat.settings().shell, chat.frontEnd.env);
    const others = wanted ? [] : NAMES.filter((name) => (find(chat, name)?.file ?? file) !== file);
    chat.view.notice("shell", t("Commands run in {0}.", file), others.map(use));
  },
};
