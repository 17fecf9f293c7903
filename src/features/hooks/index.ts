import fs from "node:fs";
import path from "node:path";
import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { ensureFolder } from "../../support/storage";
import { revealInvisible } from "../../support/terminal-text";
import { Hooks } from "./hooks";
import type { HookSource } from "./sources";
import { describeHook } from "./trust";

type Needs = Services<"frontEnd" | "workspace" | "view"> & { hooks: Hooks };

const EMPTY_SETTINGS = '{\n  "hooks": {}\n}\n';

function rowsOf(chat: Needs, source: HookSource): Row[] {
  const part = chat.hooks;
  const hooks = source.hooks.map((hook) => {
    const details = [part.trust.standing(source), `${hook.timeoutMs} ms`, revealInvisible(hook.description ?? "")];
    return { label: describeHook(hook), detail: details.filter(Boolean).join(" · ") };
  });
  return [...part.faults(source).map((label) => ({ label })), ...hooks];
}

function show(chat: Needs): void {
  const rows = chat.hooks.sources().flatMap((source) => rowsOf(chat, source));
  const actions = [
    ...(chat.workspace ? [commandAction(t("Edit the project's"), "hooks", "edit project")] : []),
    commandAction(t("Edit yours"), "hooks", "edit user"),
    commandAction(t("Reload"), "hooks", "reload"),
  ];
  const none = t(
    "There are no hooks. A hook is a command of yours that runs before or after a tool, a message or a turn.",
  );
  chat.view.show({ kind: "card", title: t("Hooks"), markdown: rows.length > 0 ? undefined : none, rows, actions });
}

async function edit(chat: Needs, scope: string): Promise<void> {
  const source = chat.hooks.sources().find((candidate) => candidate.scope === scope);
  if (!source) throw new Failure("needs-folder", t("A project's hooks need an open folder."));
  const file = scope === "project" ? (chat.workspace?.resolve(source.file, "read").file ?? source.file) : source.file;
  if (!fs.existsSync(file)) {
    ensureFolder(path.dirname(file));
    fs.writeFileSync(file, EMPTY_SETTINGS, { flag: "wx" });
  }
  await chat.frontEnd.open({ kind: "file", path: file });
}

const hooksCommand: SlashCommand<Needs> = {
  name: "hooks",
  usage: "[reload | edit project | edit user]",
  description: () => t("List your hooks, or read and approve them again"),
  showsWith: ["", "list", "edit"],
  complete: (_chat, args) =>
    ["reload", "edit project", "edit user"]
      .filter((text) => text.startsWith(args))
      .map((text) => ({ insert: text, label: text, kind: "argument" })),
  async run(chat, args, signal) {
    const action = args.trim();
    const scope = /^edit\s+(project|user)$/.exec(action)?.[1];
    if (scope) return edit(chat, scope);
    if (action === "reload") {
      const hooks = chat.hooks;
      hooks.trust.forgetAnswers();
      await hooks.review(signal);
    } else if (action && action !== "list") throw badUsage("hooks", hooksCommand.usage);
    show(chat);
  },
};

type PartNeeds = Services<
  "frontEnd" | "log" | "redact" | "workspace" | "tools" | "view" | "programs" | "title" | "questions"
>;

export const hooksFeature = defineFeature({
  create: (chat: PartNeeds) => ({ hooks: new Hooks(chat) }),
  commands: [hooksCommand],
});
