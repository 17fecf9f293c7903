import * as z from "zod/mini";
import type { DeepSeekClient } from "../../deepseek/client";
import { DeepSeekError } from "../../deepseek/errors";
import { FLASH } from "../../deepseek/models";
import { withRetry } from "../../deepseek/retry";
import { chatRoute, sendSearch, type TurnContext } from "../../loop/billed-call";
import type { Turn } from "../../loop/turn";
import { parseJson } from "../../support/json";
import { plainLine } from "../../support/terminal-text";
import { isObject } from "../../support/user-files";
import { defineTool, type Tool } from "../../tools/tool";
import { addressesOf, systemResolver } from "./addresses";
import { decodePage } from "./charset";
import { download, parseWebUrl } from "./download";

export interface SearchResult {
  title: string;
  url: string;
  snippet: string;
}

export interface WebSearchProvider {
  /** An empty list means that nothing matched. A search that was blocked or failed must throw. */
  search(query: string, options: { topK: number; signal: AbortSignal }): Promise<SearchResult[]>;
}

/** The address serves DeepSeek's models, but not its search. */
export class SearchUnavailable extends Error {
  constructor(readonly host: string) {
    super(
      `${host} has no web search. The user can name a SearXNG instance in the setting searxngUrl (in the library, a provider). Do not search again; web_fetch still works.`,
    );
  }
}

/**
 * DeepSeek's own search in a turn: with its key, under its budgets and on its bill.
 * @internal The library's types must not need Node's, as those of a turn do.
 */
export function meteredSearch(turn: Turn): WebSearchProvider {
  return {
    async search(query, { topK, signal }) {
      const { host } = turn.client.endpoint;
      if ((await chatRoute(turn, signal)).dialect !== "deepseek") throw new SearchUnavailable(host);
      if ((await turn.guards.mayRequest?.()) === false) throw new Error("Not searched: the user's budget is reached.");
      return hitsOf(sendSearch(turn, query, topK, signal), host);
    },
  };
}

/**
 * The same for a program that calls the tool itself, where there is no bill to add to.
 * @internal
 */
export function directSearch(client: DeepSeekClient): WebSearchProvider {
  return {
    async search(query, { topK, signal }) {
      const { host } = client.endpoint;
      if ((await client.route(FLASH, signal)).dialect !== "deepseek") throw new SearchUnavailable(host);
      const attempt = (): Promise<SearchResult[]> => client.search(query, topK, signal);
      return hitsOf(
        withRetry(client.retry, signal, () => {}, attempt),
        host,
      );
    },
  };
}

function hitsOf(asked: Promise<SearchResult[]>, host: string): Promise<SearchResult[]> {
  return asked.catch((error: unknown) => {
    if (!(error instanceof DeepSeekError)) throw error;
    // A proxy may pass on nothing but the chat.
    if (error.details.status === 404 || error.details.status === 405) throw new SearchUnavailable(host);
    throw error.kind === "moderation" ? new Error("DeepSeek's content filter refused this search.") : error;
  });
}

async function askEngine(url: URL, signal: AbortSignal, get?: typeof fetch): Promise<{ status: number; text: string }> {
  const admit = async (hop: URL): Promise<string[]> => {
    if (hop.hostname !== url.hostname) throw new Error(`The search was redirected to ${hop.host}, so it was dropped.`);
    return get ? [] : addressesOf(hop, systemResolver);
  };
  const { status, bytes, contentType } = await download(url, { admit, signal, fetch: get });
  return { status, text: decodePage(bytes, contentType) };
}

/** Asks a SearXNG instance, which must have `json` among its `search.formats`. */
export function searxng(baseUrl: string, get?: typeof fetch): WebSearchProvider {
  return {
    async search(query, { signal }) {
      if (!/^https?:\/\/./i.test(baseUrl)) throw new Error("The setting searxngUrl must start with http(s)://.");
      const url = parseWebUrl(baseUrl);
      url.pathname = url.pathname.replace(/(\/search)?\/?$/, "/search");
      url.searchParams.set("q", query);
      url.searchParams.set("format", "json");
      const { status, text } = await askEngine(url, signal, get);
      if (status === 403) throw new Error("SearXNG refused (HTTP 403). Its search.formats setting must include json.");
      if (status !== 200) throw new Error(`SearXNG refused the search (HTTP ${status}).`);
      return readSearxngReply(text);
    },
  };
}

function readSearxngReply(text: string): SearchResult[] {
  const reply = parseJson(text);
  if (!isObject(reply) || !Array.isArray(reply.results)) {
    throw new Error("The reply holds no SearXNG results. The user should check the setting searxngUrl.");
  }
  const silent = reply.unresponsive_engines;
  if (reply.results.length === 0 && Array.isArray(silent) && silent.length > 0) {
    throw new Error(`SearXNG's engines did not answer: ${plainLine(JSON.stringify(silent), 200)}`);
  }
  const textOf = (value: unknown): string => (typeof value === "string" ? value : "");
  return reply.results
    .filter(isObject)
    .map(({ title, url, content }) => ({ title: textOf(title), url: textOf(url), snippet: textOf(content) }))
    .filter(({ url }) => url !== "");
}

export const MAX_RESULTS = 10;
const MAX_QUERY_CHARS = 500;

/**
 * `providerFor` is given the turn that calls the tool, if one does.
 * @internal
 */
export function webSearchTool(providerFor: (turn: Turn | undefined) => WebSearchProvider, defaultTopK = 5): Tool {
  return defineTool({
    name: "web_search",
    description: "Search the web; gives titles, addresses and excerpts",
    args: z.object({ query: z.string(), topK: z.optional(z.number()) }),
    listing: "signature",
    external: true,
    access: "read",
    subject: ({ query }) => query,
    async run({ query, topK: wanted = defaultTopK }, { signal, turn }: TurnContext) {
      if (!query.trim() || query.length > MAX_QUERY_CHARS) {
        throw new Error(`The query must have 1 to ${MAX_QUERY_CHARS} characters.`);
      }
      const topK = Math.min(Math.max(Math.floor(wanted), 1), MAX_RESULTS);
      const masked = turn?.log.mask(query) ?? query;
      const results = (await providerFor(turn).search(masked.trim(), { topK, signal })).slice(0, topK);
      const entries = results.map(({ title, url, snippet }, index) =>
        [`${index + 1}. ${plainLine(title, 150)}`, plainLine(url, 2000), plainLine(snippet, 300)].join("\n").trim(),
      );
      return entries.join("\n\n") || "No results.";
    },
  });
}
