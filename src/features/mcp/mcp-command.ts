import type { SlashCommand } from "../../chat/commands/slash";
import type { Services } from "../../chat/feature";
import { t } from "../../support/l10n";
import { addServer, removeServer } from "./add-server";
import { catalogueCard, grantsCard, logsCard, serversCard, toolsCard } from "./cards";
import { catalogue } from "./client/catalogue";
import { LoginNeeded, loginSecret, signIn } from "./client/oauth";
import { changeGrants, readGrants, saveGrant, type Grant } from "./grants";
import { Mcp } from "./mcp";
import type { RunningServer } from "./running-server";
import { showServerForm } from "./server-form";
import { statusOf, type Server } from "./server-set";
import { inputSecrets, inputsOf } from "./variables";

type Needs = Services<"frontEnd" | "config" | "redact" | "workspace" | "view"> & { mcp: Mcp };

interface Request {
  chat: Needs;
  mcp: Mcp;
  argument: string;
  signal: AbortSignal;
}

interface Subcommand {
  choices?(chat: Needs): string[];
  run(request: Request): void | Promise<void>;
}

const serverNames = (chat: Needs): string[] => chat.mcp.set.servers.map(({ config }) => config.name);
const toolNames = (chat: Needs): string[] => chat.mcp.offered().flatMap(({ tools }) => tools.map(({ name }) => name));

function runningOf(server: Server): RunningServer {
  if (server.running) return server.running;
  throw new Error(t("MCP server {0}: {1}", server.config.name, statusOf(server)));
}

/** A terminal cannot redraw a card, so there the servers get a moment to connect first. */
async function showServers({ chat, mcp, signal }: Request): Promise<void> {
  if (!chat.frontEnd.can.redraw) await mcp.settle(signal);
  await mcp.cards.show(() => serversCard(chat, mcp));
}

async function restart(request: Request): Promise<void> {
  const { mcp, argument, signal } = request;
  const { running } = mcp.set.named(argument);
  running?.connection.restart();
  if (await mcp.askToStart(argument, signal)) runningOf(mcp.set.named(argument));
  await showServers(request);
}

async function login(request: Request): Promise<void> {
  const { chat, mcp, argument, signal } = request;
  const { connection } = runningOf(mcp.set.named(argument));
  const { spec } = connection;
  if (spec.transport === "stdio") throw new Error(t("{0} runs on this machine, and has no sign-in.", argument));
  await connection.connect(signal).catch(() => {});
  const { secrets, fetch } = chat.frontEnd;
  const challenge = connection.failure instanceof LoginNeeded ? connection.failure.challenge : undefined;
  const visit = async (url: string): Promise<void> => {
    chat.view.notice("mcp-signing-in", t("Finish signing in to {0} in your browser: {1}", argument, url));
    await chat.frontEnd.open({ kind: "url", url });
  };
  await signIn(spec, { secrets, fetch, challenge, signal, visit });
  await restart(request);
}

async function logout({ chat, mcp, argument }: Request): Promise<void> {
  const { config, plan, running } = mcp.set.named(argument);
  const names = inputsOf(config).flatMap((id) => inputSecrets(chat.frontEnd.home, config, id));
  if (plan.kind === "run" && plan.spec.transport !== "stdio") names.push(loginSecret(plan.spec));
  for (const name of names) await chat.frontEnd.secrets.set(name, undefined);
  await mcp.set.reload();
  running?.connection.restart();
  chat.view.notice("mcp-signed-out", t("The sign-in and the values that you gave {0} are forgotten.", argument));
}

async function grant({ chat, mcp, argument }: Request, level: Grant["level"]): Promise<void> {
  const tool = mcp
    .offered()
    .flatMap(({ tools }) => tools)
    .find(({ name }) => name === argument);
  if (!tool) throw new Error(t("There is no MCP tool named {0}. /mcp tools SERVER lists them.", argument || '""'));
  await saveGrant(chat.frontEnd.home, tool.identity, level);
  await mcp.cards.redraw();
  chat.view.notice("mcp-allowed", t("{0} now runs without asking.", tool.name));
}

async function revoke({ chat, mcp, argument }: Request): Promise<void> {
  const matches = ({ id, tool, server }: Grant): boolean => [id, tool, server].includes(argument);
  const revoked = readGrants(chat.frontEnd.home).grants.filter(matches);
  if (revoked.length === 0) throw new Error(t("No permission matches {0}. /mcp grants lists them.", argument || '""'));
  await changeGrants(chat.frontEnd.home, (grants) => grants.filter((one) => !matches(one)));
  await mcp.cards.redraw();
  chat.view.notice("mcp-revoked", t("Asks first again: {0}", revoked.map(({ tool }) => tool).join(", ")));
}

const SUBCOMMANDS: Record<string, Subcommand> = {
  list: { run: showServers },
  add: {
    choices: () => [...catalogue().map(({ name }) => name), "--project", "--global"],
    async run(request) {
      if (!request.argument && request.chat.frontEnd.can.redraw) return showServerForm(request.chat);
      if (!request.argument) return void request.chat.view.show(catalogueCard(request.chat));
      await addServer(request.chat, request.argument);
      await showServers(request);
    },
  },
  remove: {
    choices: serverNames,
    async run(request) {
      await removeServer(request.chat, request.mcp.set.named(request.argument).config);
      await showServers(request);
    },
  },
  tools: {
    choices: serverNames,
    async run({ chat, mcp, argument, signal }) {
      const running = runningOf(mcp.set.named(argument));
      if (!running.listing) await running.connection.connect(signal);
      await mcp.cards.show(() => toolsCard(chat, mcp, argument));
    },
  },
  logs: {
    choices: serverNames,
    run: ({ chat, mcp, argument }) => void chat.view.show(logsCard(chat, mcp.set.named(argument))),
  },
  start: { choices: serverNames, run: restart },
  restart: { choices: serverNames, run: restart },
  login: { choices: serverNames, run: login },
  logout: { choices: serverNames, run: logout },
  grants: { run: ({ chat, mcp }) => mcp.cards.show(() => grantsCard(chat)) },
  allow: { choices: toolNames, run: (request) => grant(request, "allow") },
  readonly: { choices: toolNames, run: (request) => grant(request, "readOnly") },
  revoke: { choices: (chat) => readGrants(chat.frontEnd.home).grants.map(({ tool }) => tool), run: revoke },
};

function split(args: string): { word: string; subcommand?: Subcommand; argument?: string } {
  const [, word = "", argument] = /^\s*(\S*)(?:\s+(.*))?$/s.exec(args) ?? [];
  return { word, subcommand: Object.hasOwn(SUBCOMMANDS, word) ? SUBCOMMANDS[word] : undefined, argument };
}

export const mcpCommand: SlashCommand<Needs> = {
  name: "mcp",
  usage: "[add|remove|tools|logs|restart|login|grants …]",
  description: () => t("Show, add and restart MCP servers"),
  showsWith: ["", "list", "tools", "logs", "grants"],
  complete(chat, args) {
    const { word, subcommand, argument } = split(args);
    const choices = argument === undefined ? Object.keys(SUBCOMMANDS) : (subcommand?.choices?.(chat) ?? []);
    return choices
      .filter((choice) => choice.startsWith(argument ?? word))
      .map((label) => ({ kind: "argument", label, insert: argument === undefined ? label : `${word} ${label}` }));
  },
  async run(chat, args, signal) {
    const { word, subcommand, argument = "" } = split(args.trim() || "list");
    if (!subcommand) throw new Error(t("/mcp has no {0}. Use one of: {1}.", word, Object.keys(SUBCOMMANDS).join(", ")));
    const mcp = chat.mcp;
    await mcp.set.reload();
    await subcommand.run({ chat, mcp, argument, signal });
  },
};
