import { objectsIn } from "../support/json";
import { isObject } from "../support/user-files";

export const SEARCH_PATH = "/v1/tools/search";
/** Stands where a bill names its model. */
export const SEARCH_SERVICE = "web-search";
const MAX_QUERY_CHARS = 128;

export interface SearchHit {
  title: string;
  url: string;
  snippet: string;
}

export function searchBody(query: string, count: number): object {
  const { length } = Array.from(query);
  if (length > MAX_QUERY_CHARS) {
    throw new Error(`Not searched: the query has ${length} characters, and may have ${MAX_QUERY_CHARS}. Shorten it.`);
  }
  return { query: query.toWellFormed(), count, need_content: false };
}

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

export function readSearchReply(body: unknown): SearchHit[] {
  if (!isObject(body) || !Array.isArray(body.results)) throw new Error("DeepSeek's search gave no list of results.");
  const hits = new Map<string, SearchHit>();
  for (const { url, title, date, summary, snippet } of objectsIn(body.results)) {
    if (typeof url !== "string" || !url || hits.has(url)) continue;
    const told = [textOf(date), textOf(summary) || textOf(snippet)];
    hits.set(url, { title: textOf(title), url, snippet: told.filter(Boolean).join(": ") });
  }
  return [...hits.values()];
}
