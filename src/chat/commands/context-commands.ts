import { formatCount, formatPercent } from "../../cost/format";
import { estimateMessage, estimateTokens } from "../../deepseek/tokens";
import { messageText } from "../../deepseek/wire";
import type { HistoryEntry } from "../../log/history";
import { DEFAULT_RESULT_TOKENS } from "../../loop/compaction";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import { escapeMarkdown, markdownTable, oneLine } from "../../support/text";
import type { Services } from "../feature";
import { agreesToBreak } from "./model-commands";
import { badUsage, completeWords, type SlashCommand } from "./slash";

type Needs = Services<
  "frontEnd" | "log" | "history" | "settings" | "view" | "apiKey" | "options" | "questions" | "briefing" | "compaction"
>;

const LARGEST_SHOWN = 5;
const SMALLEST_RESULT_TOKENS = 100;

export const contextCommands: SlashCommand<Needs>[] = [
  { name: "context", description: () => t("Show what fills the context"), whileBusy: true, run: showContext },
  {
    name: "compact",
    usage: "[tokens|summary]",
    description: () => t("Shorten long tool results, or replace the history with a summary"),
    complete: completeWords("summary"),
    async run(chat, args, signal) {
      if (args === "summary") {
        if (!chat.history.prefix) return chat.view.notice("nothing-sent", t("This chat has sent nothing yet."));
        return void (await chat.compaction.summarize(signal));
      }
      const tokens = args ? Number(args) : DEFAULT_RESULT_TOKENS;
      if (!(tokens >= SMALLEST_RESULT_TOKENS)) throw badUsage("compact", `[${SMALLEST_RESULT_TOKENS}…|summary]`);
      chat.compaction.shrinkResults(tokens);
    },
  },
  {
    name: "refresh",
    description: () => t("Write this chat's prefix again from today's notes, memory and tools"),
    async run(chat, _args, signal) {
      if (!chat.history.prefix) return chat.view.notice("nothing-sent", t("This chat has sent nothing yet."));
      if (!(await agreesToBreak(chat, chat.options.current().model, signal))) return;
      chat.log.append({ type: "break", reason: "refresh", tokens: chat.history.tokens() });
      await chat.briefing.pin(chat.options.choice());
    },
  },
];

function showContext(chat: Needs): void {
  const { history } = chat;
  const { used, window } = chat.options.state().context;
  const system = estimateTokens(history.prefix?.system ?? "");
  const tools = history.prefixTokens() - system;
  const parts: [string, number][] = [
    [t("System prompt"), system],
    [t("Tools"), tools],
    [t("History"), Math.max(0, used - system - tools)],
  ];
  const largest = history.entries
    .map((entry) => ({ entry, tokens: estimateMessage(entry.message) }))
    .sort((a, b) => b.tokens - a.tokens)
    .slice(0, LARGEST_SHOWN)
    .map(({ entry, tokens }): [string, number] => [escapeMarkdown(nameOf(chat, entry)), tokens]);
  const table = (title: string, rows: [string, number][]): string =>
    markdownTable(
      [title, t("Tokens")],
      rows.map(([name, tokens]) => [name, formatCount(tokens)]),
    );
  chat.view.show({
    kind: "card",
    title: t("Context: {0} of {1} tokens ({2})", formatCount(used), formatCount(window), formatPercent(used / window)),
    markdown: [
      table(t("Part"), parts),
      largest.length > 0 ? table(t("Largest items"), largest) : "",
      t("The total is DeepSeek's last count plus what came since; the parts are estimates."),
    ].join("\n\n"),
    actions: largest.length > 0 ? [commandAction(t("Compact"), "compact")] : [],
  });
}

function nameOf(chat: Needs, { id, message }: HistoryEntry): string {
  const result = chat.log.last("toolResult", (record) => record.id === id);
  const calls = message.role === "assistant" ? (message.tool_calls ?? []).map((call) => call.function.name) : [];
  const text = oneLine(result ? `${result.name} ${result.subject}` : messageText(message) || calls.join(", "), 60);
  if (result) return text;
  if (chat.log.last("user", (record) => record.id === id)?.notes) return t("Notes from the app");
  return message.role === "user" ? t("Message: {0}", text) : t("Reply: {0}", text);
}
