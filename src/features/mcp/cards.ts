import path from "node:path";
import type { Services } from "../../chat/feature";
import { estimateTokens } from "../../deepseek/tokens";
import { commandAction, type Action } from "../../protocol/intents";
import type { CardItem, Row } from "../../protocol/items";
import { t } from "../../support/l10n";
import { plainLine } from "../../support/terminal-text";
import { fenced } from "../../support/text";
import { signature, type Tool } from "../../tools/tool";
import { announcedLines } from "./client/announcement";
import { catalogue } from "./client/catalogue";
import { LoginNeeded } from "./client/oauth";
import { describeSpec } from "./client/spec";
import { grantFor, levelLabel, readGrants } from "./grants";
import type { Mcp } from "./mcp";
import { statusOf, type Server } from "./server-set";
import { scopeOf } from "./sources";

type Needs = Services<"frontEnd" | "redact" | "workspace">;

function action(label: string, args: string): Action {
  return commandAction(label, "mcp", args);
}

function joined(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

function schemaTokens({ name, description, parameters }: Tool): number {
  return estimateTokens(JSON.stringify({ name, description, parameters }));
}

function actionsOf({ config: { name, origin, file }, plan, running }: Server): Action[] {
  const actions: Action[] = [];
  if (plan.kind === "unapproved" || plan.kind === "needsInput") actions.push(action(t("Start"), `start ${name}`));
  if (running?.connection.failure instanceof LoginNeeded) actions.push(action(t("Sign in"), `login ${name}`));
  if (running?.listing) actions.push(action(t("Tools"), `tools ${name}`));
  if (running) actions.push(action(t("Logs"), `logs ${name}`), action(t("Restart"), `restart ${name}`));
  if (origin === "config") actions.push(action(t("Remove"), `remove ${name}`));
  if (origin === "project" && file) {
    actions.push({ label: t("Open file"), intent: { kind: "open", target: { kind: "file", path: file } } });
  }
  return actions;
}

export function serversCard(chat: Needs, mcp: Mcp): CardItem {
  const offered = mcp.offered();
  const announced = announcedLines(offered);
  const rows = mcp.set.servers.map((server, index): Row => {
    const tools = offered[index]?.tools ?? [];
    const sent = estimateTokens(announced[index]?.join("\n") ?? "");
    const full = tools.reduce((sum, tool) => sum + schemaTokens(tool), 0);
    const weight =
      tools.length > 0 && t("{0} tools, about {1} tokens ({2} with all schemas)", tools.length, sent, full);
    const scope = scopeOf(server.config, (file) =>
      server.config.origin === "project" ? (chat.workspace?.display(file) ?? file) : path.basename(file),
    );
    const detail = joined(statusOf(server), weight, scope, plainLine(describeSpec(server.config.spec), 160));
    return { label: server.config.name, detail: chat.redact(detail), actions: actionsOf(server) };
  });
  return {
    kind: "card",
    title: t("MCP servers"),
    markdown:
      rows.length === 0
        ? t("No MCP server is configured. A server gives the model more tools, such as a browser or a database.")
        : undefined,
    rows: [...rows, ...mcp.set.problems.map((detail) => ({ label: t("Problem"), detail }))],
    actions: [action(t("Add a server"), "add"), action(t("Permissions"), "grants")],
  };
}

export function toolsCard(chat: Needs, mcp: Mcp, name: string): CardItem {
  const { grants } = readGrants(chat.frontEnd.home);
  const rows = (mcp.offered().find((server) => server.name === name)?.tools ?? []).map((tool): Row => {
    const grant = grantFor(tool.identity, grants);
    const claim = tool.info.readOnlyHint && t("The server says that it only reads.");
    return {
      label: plainLine(signature(tool), 300),
      detail: joined(
        grant ? levelLabel(grant.level) : t("asks first"),
        t("{0} tokens", schemaTokens(tool)),
        claim,
        plainLine(tool.description, 200),
      ),
      actions: grant
        ? [action(t("Revoke"), `revoke ${grant.id}`)]
        : [action(t("Always allow"), `allow ${tool.name}`), action(t("Mark read-only"), `readonly ${tool.name}`)],
    };
  });
  const skipped = mcp.set.servers.find(({ config }) => config.name === name)?.running?.listing?.skipped ?? [];
  return {
    kind: "card",
    title: t("Tools of {0}", name),
    markdown: rows.length === 0 ? t("It has listed no tools.") : undefined,
    rows: [...rows, ...skipped.map((detail) => ({ label: t("Problem"), detail }))],
  };
}

export function logsCard(chat: Needs, server: Server): CardItem {
  const logs = chat.redact(server.running?.connection.logs.join("\n") ?? "");
  return {
    kind: "card",
    title: t("Log of {0}", server.config.name),
    markdown: logs ? fenced(logs) : t("The log is empty."),
  };
}

export function grantsCard(chat: Needs): CardItem {
  const { grants, problems } = readGrants(chat.frontEnd.home);
  const rows = grants.map(({ id, server, tool, level }): Row => {
    return { label: tool, detail: joined(server, levelLabel(level)), actions: [action(t("Revoke"), `revoke ${id}`)] };
  });
  return {
    kind: "card",
    title: t("MCP permissions"),
    markdown: rows.length === 0 ? t("Every MCP tool asks first.") : undefined,
    rows: [...rows, ...problems.map((detail) => ({ label: t("Problem"), detail }))],
  };
}

export function catalogueCard(chat: Needs): CardItem {
  const actionsFor = (name: string): Action[] => [
    ...(chat.workspace ? [action(t("For this project"), `add --project ${name}`)] : []),
    action(t("For all projects"), `add --global ${name}`),
  ];
  return {
    kind: "card",
    title: t("Add an MCP server"),
    markdown: t("Pick one, or type `/mcp add NAME=COMMAND ARGS` or `/mcp add NAME=URL`."),
    rows: catalogue().map(({ name, description, spec }) => ({
      label: name,
      detail: joined(description, spec.slice(name.length + 1)),
      actions: actionsFor(name),
    })),
  };
}
