import { objectsIn, type JsonObject } from "../support/json";
import { isObject } from "../support/user-files";
import { FLASH } from "./models";
import type { Usage } from "./wire";

/** DeepSeek searches only through its Anthropic-style API, where the search is a tool that the server runs. */
export const SEARCH_PATH = "/anthropic/v1/messages";
export const SEARCH_MODEL = FLASH;

export interface SearchHit {
  title: string;
  url: string;
  snippet: string;
}

/** A search that failed is billed too, so a failure is part of the reply. */
export type SearchReply = { usage?: Usage } & ({ hits: SearchHit[] } | { failure: string });

export function searchBody(query: string): object {
  return {
    model: SEARCH_MODEL,
    max_tokens: 2048,
    // Only the hits and the passages cited from them are used.
    thinking: { type: "disabled" },
    tools: [{ type: "web_search_20250305", name: "web_search", max_uses: 1 }],
    messages: [{ role: "user", content: `Search the web for this, and cite the results briefly: ${query}` }],
  };
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

export function readSearchReply(body: unknown): SearchReply {
  const { content, usage: counts } = isObject(body) ? body : ({} as JsonObject);
  const usage = isObject(counts) ? readUsage(counts) : undefined;
  const blocks = objectsIn(content);
  const outcomes = blocks.filter(({ type }) => type === "web_search_tool_result").map((block) => block.content);
  if (!outcomes.some(Array.isArray)) {
    return { usage, failure: textOf(objectsIn(outcomes)[0]?.error_code) || "no search was run" };
  }
  const citations = blocks.flatMap((block) => objectsIn(block.citations));
  const hits = new Map<string, SearchHit>();
  for (const item of outcomes.flatMap(objectsIn)) {
    const url = textOf(item.url);
    if (item.type !== "web_search_result" || !url || hits.has(url)) continue;
    const passage = textOf(citations.find((citation) => citation.url === url)?.cited_text);
    const snippet = [textOf(item.page_age), passage].filter(Boolean).join(": ");
    hits.set(url, { title: textOf(item.title), url, snippet });
  }
  return { usage, hits: [...hits.values()] };
}

/** In this format `input_tokens` leaves out what the cache gave or took. */
function readUsage(counts: JsonObject): Usage | undefined {
  if (typeof counts.input_tokens !== "number") return undefined;
  const count = (name: string): number => (typeof counts[name] === "number" ? Math.max(0, counts[name]) : 0);
  return {
    hit: count("cache_read_input_tokens"),
    miss: count("input_tokens") + count("cache_creation_input_tokens"),
    output: count("output_tokens"),
    reasoning: 0,
  };
}
