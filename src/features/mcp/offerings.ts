import type { Services } from "../../chat/feature";
import { EXTERNAL } from "../../chat/part";
import type { CardItem, Row } from "../../protocol/items";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { plainLine } from "../../support/terminal-text";
import type { Connection } from "./client/connection";
import { Mcp } from "./mcp";

type Needs = Services<"log" | "view"> & { mcp: Mcp };

const MAX_ROWS = 200;
const COMPLETION_WAIT_MS = 2000;
const COMPLETION_KEPT_MS = 10_000;

export interface LiveServer {
  server: string;
  connection: Connection;
}

/** A resource or a prompt, with the server that has it. */
export type Offering<Item> = Item & LiveServer;

type List<Item> = (connection: Connection, signal: AbortSignal) => Promise<Item[]>;

function liveServers(chat: Needs): LiveServer[] {
  return chat.mcp.set.servers.flatMap(({ config, running }) =>
    running && running.connection.status !== "failed" ? [{ server: config.name, connection: running.connection }] : [],
  );
}

/** Takes a server's name off the front of a command's arguments, where it has one. */
export async function chooseServers(chat: Needs, args: string): Promise<{ servers: LiveServer[]; rest: string }> {
  await chat.mcp.set.reload();
  const servers = liveServers(chat);
  if (servers.length === 0) throw new Error(t("No MCP server is running. /mcp shows them and adds one."));
  const [first = ""] = args.trim().split(/\s/, 1);
  const named = servers.filter(({ server }) => server === first);
  return named.length > 0
    ? { servers: named, rest: args.trim().slice(first.length).trim() }
    : { servers, rest: args.trim() };
}

/** Asks all the servers at once. One that fails is named, and the others still count. */
export async function gather<Item>(
  chat: Needs,
  servers: readonly LiveServer[],
  list: List<Item>,
  signal: AbortSignal,
): Promise<Offering<Item>[]> {
  const lists = servers.map(async (live) => {
    try {
      return (await list(live.connection, signal)).map((item) => ({ ...item, ...live }));
    } catch (error) {
      if (!signal.aborted)
        chat.view.notice("mcp-not-listed", t("MCP server {0}: {1}", live.server, plainLine(explain(error), 300)));
      return [];
    }
  });
  const items = (await Promise.all(lists)).flat();
  signal.throwIfAborted();
  return items;
}

/** For completion, which must not wait on a server, nor ask it again at each key. */
export function recentOfferings<Item>(list: List<Item>): (chat: Needs) => Promise<Offering<Item>[]> {
  const recent = new WeakMap<Connection, { at: number; items: Promise<Item[]> }>();
  return async (chat) => {
    const connected = liveServers(chat).filter(({ connection }) => connection.status === "connected");
    const lists = connected.map(async (live) => {
      let entry = recent.get(live.connection);
      if (!entry || Date.now() - entry.at > COMPLETION_KEPT_MS) {
        entry = {
          at: Date.now(),
          items: list(live.connection, AbortSignal.timeout(COMPLETION_WAIT_MS)).catch(() => []),
        };
        recent.set(live.connection, entry);
      }
      return (await entry.items).map((item) => ({ ...item, ...live }));
    });
    return (await Promise.all(lists)).flat();
  };
}

export function listCard(title: string, rows: Row[]): CardItem {
  const hidden = rows.length - MAX_ROWS;
  const more = hidden > 0 ? t("{0} more are not shown. Completion offers them all.", hidden) : undefined;
  return {
    kind: "card",
    title,
    rows: rows.slice(0, MAX_ROWS),
    markdown: rows.length === 0 ? t("The servers offer none.") : more,
  };
}

/** From here on, a write to memory asks first. */
export function markExternal(chat: Needs): void {
  if (!chat.log.fact(EXTERNAL)) chat.log.setFact(EXTERNAL, true);
}
