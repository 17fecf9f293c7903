import type { SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { t } from "../../support/l10n";
import { plainLine } from "../../support/terminal-text";
import { resourceContents } from "./client/content";
import { listResources, type ResourceInfo } from "./client/listing";
import type { Mcp } from "./mcp";
import {
  chooseServers,
  gather,
  listCard,
  markExternal,
  recentOfferings,
  type LiveServer,
  type Offering,
} from "./offerings";

type Needs = Services<"log" | "view" | "turns"> & { mcp: Mcp };

const recentResources = recentOfferings(listResources);

function resourceRow({ server, uri, template, description }: Offering<ResourceInfo>): Row {
  return {
    label: plainLine(uri, 300),
    detail: [server, description].filter(Boolean).join(" · "),
    actions: template ? [] : [commandAction(t("Add to chat"), "resource", `${server} ${uri}`)],
  };
}

/** The server that lists the URI, or else a template that begins like it. No other server gets to see it. */
async function ownerOf(chat: Needs, servers: LiveServer[], uri: string, signal: AbortSignal): Promise<LiveServer> {
  if (servers.length === 1 && servers[0]) return servers[0];
  const resources = await gather(chat, servers, listResources, signal);
  const owner =
    resources.find((resource) => resource.uri === uri) ??
    resources.find((resource) => resource.template && uri.startsWith(resource.uri.split("{")[0] || "{"));
  if (!owner) throw new Error(t("No server lists {0}. Name one, as in /resource SERVER URI.", plainLine(uri, 200)));
  return owner;
}

export const resourceCommand: SlashCommand<Needs> = {
  name: "resource",
  usage: "[SERVER] [URI]",
  description: () => t("List MCP resources, or add one to the chat"),
  async complete(chat, args) {
    return (await recentResources(chat))
      .map(({ uri, description }) => ({ uri: plainLine(uri, 2000), description }))
      .filter(({ uri }) => uri.includes(args.trim()))
      .map(({ uri, description }) => ({ kind: "argument", insert: uri, label: uri, detail: description }));
  },
  async run(chat, args, signal) {
    const { servers, rest: uri } = await chooseServers(chat, args);
    if (!uri) {
      const resources = await gather(chat, servers, listResources, signal);
      return void chat.view.show(listCard(t("MCP resources"), resources.map(resourceRow)));
    }
    const { connection } = await ownerOf(chat, servers, uri, signal);
    const text = resourceContents(await connection.request("resources/read", { uri }, { signal }));
    markExternal(chat);
    await chat.turns.runAsUser("mcp", `/resource ${plainLine(uri, 300)}`, () => Promise.resolve({ text }), signal);
  },
};
