import type { SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { messageOf } from "../../protocol/message";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { plainLine, withoutControls } from "../../support/terminal-text";
import { fenced } from "../../support/text";
import { promptText } from "./client/content";
import { listPrompts, promptSignature, type PromptInfo } from "./client/listing";
import { legalName } from "./client/names";
import { splitWords } from "./client/spec";
import type { Mcp } from "./mcp";
import { chooseServers, gather, listCard, markExternal, recentOfferings, type Offering } from "./offerings";

type Needs = Services<"log" | "view" | "questions" | "turns"> & { mcp: Mcp };

const recentPrompts = recentOfferings(listPrompts);

function promptRow(prompt: Offering<PromptInfo>): Row {
  return {
    label: promptSignature(prompt),
    detail: [prompt.server, prompt.description].filter(Boolean).join(" · "),
    actions: [commandAction(t("Send"), "prompt", `${prompt.server} ${legalName(prompt.name)}`)],
  };
}

/** `KEY=VALUE` words go by their key. The other words fill the remaining arguments in order, and the last takes the rest. */
function bindArguments(prompt: PromptInfo, text: string): Map<string, string> {
  const names = prompt.arguments.map(({ name }) => name);
  const values = new Map<string, string>();
  const loose: string[] = [];
  // In a sentence, an apostrophe opens no quote.
  for (const word of splitWords(text.replace(/(?<=\p{L})'(?=\p{L})/gu, "\0")).map((one) => one.replaceAll("\0", "'"))) {
    const name = names.find((candidate) => word.startsWith(`${candidate}=`));
    if (name === undefined) loose.push(word);
    else values.set(name, word.slice(name.length + 1));
  }
  const open = names.filter((name) => !values.has(name));
  if (loose.length > 0 && open.length === 0) throw new Error(t("Too many arguments for {0}.", promptSignature(prompt)));
  for (const [index, name] of open.slice(0, loose.length).entries()) {
    values.set(name, loose.slice(index, index === open.length - 1 ? undefined : index + 1).join(" "));
  }
  return values;
}

/** Resolves to false where the user cancels. */
async function askForMissing(
  chat: Needs,
  prompt: PromptInfo,
  values: Map<string, string>,
  signal: AbortSignal,
): Promise<boolean> {
  for (const { name, description } of prompt.arguments.filter((one) => one.required && !values.has(one.name))) {
    const { option, text = "" } = await chat.questions.ask(
      {
        topic: "confirm",
        title: t("The prompt {0} needs {1}", plainLine(prompt.name, 80), plainLine(name, 80)),
        detail: description || undefined,
        input: {},
        options: [
          { id: "ok", label: t("Continue"), role: "yes" },
          { id: "cancel", label: t("Cancel"), role: "no" },
        ],
      },
      signal,
    );
    if (option !== "ok") return false;
    if (!text.trim()) throw new Error(t("The prompt {0} needs {1}", promptSignature(prompt), plainLine(name, 80)));
    values.set(name, text);
  }
  return true;
}

export const promptCommand: SlashCommand<Needs> = {
  name: "prompt",
  usage: "[SERVER] [NAME] [KEY=VALUE …]",
  description: () => t("List MCP prompts, or send one"),
  async complete(chat, args) {
    return (await recentPrompts(chat))
      .filter(({ name }) => legalName(name).startsWith(args.trimStart()))
      .map((prompt) => ({
        kind: "argument",
        insert: legalName(prompt.name),
        label: promptSignature(prompt),
        detail: prompt.description,
      }));
  },
  async run(chat, args, signal) {
    const { servers, rest } = await chooseServers(chat, args);
    const prompts = await gather(chat, servers, listPrompts, signal);
    const [given = ""] = rest.split(/\s/, 1);
    if (!given) return void chat.view.show(listCard(t("MCP prompts"), prompts.map(promptRow)));
    const [prompt, other] = prompts.filter(({ name }) => name === given || legalName(name) === given);
    if (!prompt) throw new Failure("not-found", t("There is no MCP prompt named {0}. /prompt lists them.", given));
    if (other) throw new Error(t("Several servers have {0}. Name one, as in /prompt {1} {0}.", given, prompt.server));
    const values = bindArguments(prompt, rest.slice(given.length));
    if (!(await askForMissing(chat, prompt, values, signal))) return;
    const params = { name: prompt.name, arguments: Object.fromEntries(values) };
    const text = promptText(await prompt.connection.request("prompts/get", params, { signal }));
    if (!text.trim()) throw new Error(t("The prompt {0} is empty, so nothing was sent.", given));
    markExternal(chat);
    chat.view.show({
      kind: "card",
      title: promptSignature(prompt),
      markdown: fenced(withoutControls(text)),
      folded: true,
    });
    await chat.turns.send(messageOf({ text, shown: `/prompt ${args.trim()}` }));
  },
};
