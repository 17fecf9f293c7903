import type { IncomingMessage } from "node:http";
import net from "node:net";
import { unescape } from "node:querystring";
import { pipeline, type Readable, type Transform } from "node:stream";
import { rootCause } from "../../support/terminal-text";
import { VERSION } from "../../support/version";

export const MAX_DOWNLOAD_BYTES = 5 * 1024 * 1024;
const MAX_REDIRECTS = 10;
const DOWNLOAD_TIMEOUT_MS = 20_000;

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HEADERS = {
  "user-agent": `reasonix-pair/${VERSION}`,
  accept: "text/html,text/markdown,text/plain,application/json;q=0.9,*/*;q=0.5",
};

export interface DownloadOptions {
  /** Runs before each request, redirects included. Gives the addresses to connect to, or throws to refuse. */
  admit(url: URL): Promise<readonly string[]>;
  signal: AbortSignal;
  fetch?: typeof fetch;
  /** For each request; time spent in `admit` does not count. */
  timeoutMs?: number;
}

export interface Download {
  /** After redirects. */
  url: URL;
  status: number;
  contentType: string;
  bytes: Buffer;
}

export function parseWebUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") throw new Error("Only http(s):// URLs can be fetched.");
  url.hash = "";
  return url;
}

export async function download(start: URL, options: DownloadOptions): Promise<Download> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const outcome = await requestOnce(url, await options.admit(url), options);
    if (typeof outcome !== "string") return outcome;
    url = parseWebUrl(outcome, url);
  }
  throw new Error(`Could not fetch from ${start.host}: more than ${MAX_REDIRECTS} redirects.`);
}

/** Gives the download, or the location that it redirects to. */
async function requestOnce(
  url: URL,
  addresses: readonly string[],
  options: DownloadOptions,
): Promise<Download | string> {
  const timeoutMs = options.timeoutMs ?? DOWNLOAD_TIMEOUT_MS;
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), timeoutMs);
  const signal = AbortSignal.any([options.signal, request.signal]);
  try {
    signal.throwIfAborted();
    const reply = options.fetch
      ? await getThrough(options.fetch, url, signal)
      : await pinnedGet(url, addresses, HEADERS, signal);
    const location = reply.header("location");
    if (REDIRECTS.has(reply.status) && location) return location;
    const bytes = await readBody(reply);
    signal.throwIfAborted();
    return { url, status: reply.status, contentType: reply.header("content-type") ?? "", bytes };
  } catch (error) {
    options.signal.throwIfAborted();
    const reason = request.signal.aborted ? `no complete answer within ${timeoutMs / 1000} s` : rootCause(error);
    throw new Error(`Could not fetch from ${url.host}: ${reason}.`, { cause: error });
  } finally {
    clearTimeout(timer);
    request.abort();
  }
}

async function getThrough(get: typeof fetch, url: URL, signal: AbortSignal): Promise<Reply> {
  // Unlike `node:http`, `fetch` refuses a user name in the address, and quotes the password when it does.
  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
  const headers = url.username || url.password ? { ...HEADERS, authorization: `Basic ${login}` } : HEADERS;
  const response = await get(url.origin + url.pathname + url.search, { headers, redirect: "manual", signal });
  return {
    status: response.status,
    header: (name) => response.headers.get(name) ?? undefined,
    body: response.body ?? [],
  };
}

async function readBody(reply: Reply): Promise<Buffer> {
  const tooLarge = new Error(`the page is larger than ${MAX_DOWNLOAD_BYTES / 1024 / 1024} MB`);
  if (Number(reply.header("content-length")) > MAX_DOWNLOAD_BYTES) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of reply.body) {
    size += chunk.length;
    if (size > MAX_DOWNLOAD_BYTES) throw tooLarge;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export interface Reply {
  status: number;
  header(name: string): string | undefined;
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/**
 * A GET that connects only to the addresses that were checked, so that a second DNS answer cannot change the target.
 * `fetch` has no such option, and VS Code applies the user's proxy to `node:http` as well.
 */
async function pinnedGet(
  url: URL,
  addresses: readonly string[],
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<Reply> {
  const { get } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const lookup: net.LookupFunction = (hostname, options, done) => {
    const all = addresses.map((address) => ({ address, family: net.isIP(address) }));
    const [first] = all;
    setImmediate(() => {
      if (!first) done(new Error(`the host ${hostname} was not found`), []);
      else if (options.all) done(null, all);
      else done(null, first.address, first.family);
    });
  };
  const options = { headers: { ...headers, "accept-encoding": "gzip, br" }, lookup, signal, agent: false };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(url, options, resolve).on("error", reject);
  });
  return {
    status: response.statusCode ?? 0,
    header: (name) => response.headers[name]?.toString(),
    body: await decompressed(response),
  };
}

async function decompressed(response: IncomingMessage): Promise<Readable> {
  const zlib = await import("node:zlib");
  const through = (stream: Transform): Readable => pipeline(response, stream, () => {});
  switch (response.headers["content-encoding"]?.toLowerCase()) {
    case "gzip":
    case "x-gzip":
    case "deflate":
      return through(zlib.createUnzip());
    case "br":
      return through(zlib.createBrotliDecompress());
    default:
      return response;
  }
}
