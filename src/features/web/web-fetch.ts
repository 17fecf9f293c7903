import * as z from "zod/mini";
import { defineTool, type Tool } from "../../tools/tool";
import { addressesOf, isPrivateAddress, looksPrivate, systemResolver, type Resolver } from "./addresses";
import { download, parseWebUrl } from "./download";
import { pageText } from "./page-text";

const PAGE_CHARS = 16_000;
const MAX_URL_CHARS = 8192;
const KEPT_DOCUMENTS = 4;

/** Decides what may be fetched. Each method throws to refuse. */
export interface FetchGuard {
  /** The URL that the model gave, before anything leaves the machine: a DNS query can carry data too. */
  checkRequested(url: URL, signal: AbortSignal): Promise<void>;
  checkPrivate(url: URL, address: string, signal: AbortSignal): Promise<void>;
}

export interface FetchOptions {
  guard?: FetchGuard;
  pageChars?: number;
  fetch?: typeof fetch;
  resolve?: Resolver;
  timeoutMs?: number;
}

const unattended: FetchGuard = {
  checkRequested: () => Promise.resolve(),
  checkPrivate: (url) => Promise.reject(new Error(`Refused: ${url.host} is a private or local address.`)),
};

export function webFetchTool(options: FetchOptions = {}): Tool {
  // Later pages come from the same text as the first, without a second download.
  const documents = new Map<string, string[]>();
  return defineTool({
    name: "web_fetch",
    description: "Read a web page as text; a long one comes in pages",
    args: z.object({ url: z.string(), page: z.optional(z.number()) }),
    listing: "signature",
    external: true,
    access: "read",
    subject: ({ url }) => url,
    async run({ url: given, page = 1 }, { signal }) {
      if (given.length > MAX_URL_CHARS) throw new Error(`The URL is longer than ${MAX_URL_CHARS} characters.`);
      const url = parseWebUrl(given.trim());
      const kept = page === 1 ? undefined : documents.get(url.href);
      const pages = kept ?? paginate(await readDocument(url, options, signal), options.pageChars ?? PAGE_CHARS);
      documents.delete(url.href);
      if (pages.length > 1) documents.set(url.href, pages);
      for (const old of [...documents.keys()].slice(0, -KEPT_DOCUMENTS)) documents.delete(old);
      const text = pages[page - 1];
      if (text === undefined) throw new Error(`There is no page ${page}: the last is ${pages.length}.`);
      return pages.length === 1 ? text : `${text}\n\n[page ${page} of ${pages.length}]`;
    },
  });
}

async function readDocument(url: URL, options: FetchOptions, signal: AbortSignal): Promise<string> {
  const { guard = unattended, resolve = systemResolver } = options;
  const cleared = new Set<string>();
  const clearPrivate = async (hop: URL, address: string): Promise<void> => {
    if (!cleared.has(hop.origin)) await guard.checkPrivate(hop, address, signal);
    cleared.add(hop.origin);
  };
  const admit = async (hop: URL): Promise<string[]> => {
    if (looksPrivate(hop)) await clearPrivate(hop, hop.hostname);
    else if (hop === url) await guard.checkRequested(url, signal);
    const addresses = await addressesOf(hop, resolve);
    const inside = addresses.find(isPrivateAddress);
    if (inside) await clearPrivate(hop, inside);
    return addresses;
  };
  const result = await download(url, { admit, signal, fetch: options.fetch, timeoutMs: options.timeoutMs });
  if (result.status >= 300) throw new Error(`${result.url.host} answered HTTP ${result.status}.`);
  const text = (await pageText(result)) || "The page has no text; it may need JavaScript.";
  return result.url.href === url.href ? text : `Redirected to ${result.url.href}\n\n${text}`;
}

/** Cuts at a line's end where one is near, and never inside a character. */
export function paginate(text: string, pageChars: number): string[] {
  const size = Math.max(2, Math.floor(pageChars));
  const pages: string[] = [];
  for (let start = 0; start < text.length;) {
    let page = text.slice(start, start + size);
    if (start + size < text.length) {
      const lineEnd = page.lastIndexOf("\n") + 1;
      page = lineEnd > size * 0.8 ? page.slice(0, lineEnd) : page.replace(/[\uD800-\uDBFF]$/, "");
    }
    pages.push(page);
    start += page.length;
  }
  return pages;
}
