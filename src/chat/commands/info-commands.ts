import { formatCount, formatPercent } from "../../cost/format";
import { withoutLeak } from "../../loop/repair/scavenge";
import { describeOptions } from "../../protocol/settings";
import type { ChatState } from "../../protocol/state";
import { t } from "../../support/l10n";
import { escapeMarkdown, markdownTable } from "../../support/text";
import type { Services } from "../feature";
import { badUsage, type SlashCommand } from "./slash";

type Needs = Services<"frontEnd" | "identity" | "log" | "workspace" | "view" | "apiKey" | "options" | "commands"> & {
  state: () => ChatState;
};

function showPairs(chat: Needs, title: string, header: [string, string], pairs: [string, string][]): void {
  chat.view.show({
    kind: "card",
    title,
    markdown: markdownTable(
      header,
      pairs.map((pair) => pair.map(escapeMarkdown)),
    ),
  });
}

/** A sidebar has no room for a second column beside the longest usage or chord. */
function showList(chat: Needs, title: string, heading: string, pairs: [string, string][]): void {
  if (chat.frontEnd.can.showWideTables) showPairs(chat, title, [heading, t("What it does")], pairs);
  else chat.view.show({ kind: "card", title, rows: pairs.map(([label, detail]) => ({ label, detail })) });
}

export const infoCommands: SlashCommand<Needs>[] = [
  {
    name: "help",
    aliases: ["?"],
    description: () => t("List the commands"),
    whileBusy: true,
    run(chat) {
      const commands = chat.commands.offered().map((command): [string, string] => {
        const names = [command.name, ...(command.aliases ?? [])].map((name) => `/${name}`).join(", ");
        return [`${names} ${command.usage ?? ""}`.trim(), command.description()];
      });
      const prefixes: [string, string][] = [
        ["@path", t("Send a file with your message")],
        ["!command", t("Run your own command; its output joins the chat")],
      ];
      const pairs = [...(chat.workspace ? prefixes : []), ...commands];
      showList(chat, t("Commands"), t("Command"), pairs);
    },
  },
  {
    name: "keys",
    description: () => t("List the keys"),
    whileBusy: true,
    run: (chat) => showList(chat, t("Keys"), t("Press"), keysOf(chat)),
  },
  { name: "status", description: () => t("Show the model, flags, context and chat"), whileBusy: true, run: showStatus },
  {
    name: "think",
    description: () => t("Show the last reasoning in full"),
    whileBusy: true,
    run(chat) {
      const reply = chat.log.last("assistant", ({ message }) => message.reasoning_content.trim() !== "");
      if (!reply) return chat.view.notice("no-reasoning", t("There is no reasoning yet."));
      chat.view.show({
        kind: "card",
        title: t("The last reasoning"),
        markdown: withoutLeak(reply.message.reasoning_content),
      });
    },
  },
  {
    name: "tool",
    usage: "[N]",
    description: () => t("Show a tool call's whole output; 1 is the latest"),
    whileBusy: true,
    async run(chat, args) {
      if (!/^([1-9]\d*)?$/.test(args)) throw badUsage("tool", "[N]");
      const view = chat.view;
      const rows = view.toolRows();
      const id = rows.at(-Number(args || 1));
      if (id === undefined) throw new Error(t("This chat has made {0} tool calls.", rows.length));
      await chat.frontEnd.open({ kind: "text", title: t("Tool output"), text: view.output(id) });
    },
  },
];

function keysOf(chat: Needs): [string, string][] {
  return [
    ["Enter", t("Send; during a turn, queue the message for its next step")],
    ["↑ ↓", t("Walk through what you sent")],
    ["Tab", t("Complete a /command or an @path")],
    ["Esc", t("Stop the turn")],
    ["y n", t("Answer the question that has the focus")],
    ...chat.frontEnd.keys(),
  ];
}

function showStatus(chat: Needs): void {
  const state = chat.state();
  const { used, window } = state.context;
  const flags = [
    state.permitted.planMode && t("plan mode"),
    state.permitted.autoApply && t("auto-apply"),
    state.guided && t("guided thinking"),
  ];
  const repairs = chat.log.records.filter((record) => record.type === "fact" && record.key === "repair").length;
  showPairs(
    chat,
    t("Status"),
    ["Reasonix Pair", state.version],
    [
      [t("Model"), describeOptions(chat.options.current())],
      [t("Flags"), flags.filter(Boolean).join(", ") || t("none")],
      [t("Context"), `${formatCount(used)} / ${formatCount(window)} (${formatPercent(used / window)})`],
      [t("Cost"), t("{0}, cache hit {1}", state.meter.chatCost, formatPercent(state.meter.hitRate))],
      [t("Chat"), !chat.identity.file ? t("temporary: nothing is stored") : state.name],
      [t("Folder"), chat.workspace?.roots.join(", ") ?? t("none (chat mode)")],
      [t("Pending files"), String(state.pending.length)],
      [t("Repairs"), String(repairs)],
      [t("API key"), chat.apiKey.source() ?? t("none")],
    ],
  );
}
