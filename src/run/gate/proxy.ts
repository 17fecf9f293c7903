// The process that carries bytes through the wall, so that nothing which a command sends can crash or hold up the
// editor. It is handed each connection, and decides nothing: it asks about every request. esbuild makes it dist/gate.js.
import fs from "node:fs";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { unescape } from "node:querystring";
import { Readable, type Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import tls from "node:tls";
import zlib from "node:zlib";
import type { Dispatcher } from "undici";
import { rootCause } from "../../support/terminal-text";
import { trustedBy } from "./certificates";
import { fileOrigins, webUrl } from "./links";
import type { Calls, Passed, Route, ToProxy } from "./relay";
import { endpointOf, type Endpoint } from "../../support/endpoints";

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/;
/** A download has no body, and cannot be turned into anything else. */
const NOT_SENT = /^(host|expect|content-.*|x-(http-)?method(-override)?|x-forwarded-.*|x-(original|rewrite)-url)$/;

const waiting = new Map<number, (result: never) => void>();
const dispatchers = new Map<string, Dispatcher>();
let calls = 0;

function call<Name extends keyof Calls>(
  name: Name,
  ...args: Parameters<Calls[Name]>
): Promise<Awaited<ReturnType<Calls[Name]>>> {
  process.send?.({ id: ++calls, name, args });
  return new Promise((resolve) => waiting.set(calls, resolve));
}

const without = (headers: object, ...names: RegExp[]): Record<string, string> =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !names.some((it) => it.test(name))));

async function dispatcherFor({ proxy, caFile, insecure, certFile, keyFile }: Passed): Promise<Dispatcher> {
  const { Agent, proxyAgent } = await import("../../support/undici.vendor");
  const key = JSON.stringify([proxy, caFile, insecure, certFile, keyFile]);
  const make = (): Dispatcher => {
    const ca = trustedBy(process.env, caFile);
    const client = certFile && { cert: fs.readFileSync(certFile), key: fs.readFileSync(keyFile ?? certFile) };
    const proxyTls = { secureContext: tls.createSecureContext({ ca }), rejectUnauthorized: !insecure };
    const connect = client ? { ...proxyTls, secureContext: tls.createSecureContext({ ca, ...client }) } : proxyTls;
    return proxy ? proxyAgent(new URL(proxy), { requestTls: connect, proxyTls }) : new Agent({ connect });
  };
  const dispatcher = dispatchers.get(key) ?? make();
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

interface Download {
  status: number;
  headers: Record<string, string>;
  body: Readable;
}

/** Tells what the answer leads to before it passes it on, so that those doors are open in time. */
async function download(url: URL, method: string, given: object, passed: Passed): Promise<Download> {
  const { authorization, index } = passed;
  // A page that the tool has in its cache would not be seen here.
  const headers = without(given, HOP_BY_HOP, NOT_SENT, ...(index ? [/^if-/] : []));
  if (index && headers["accept-encoding"]) headers["accept-encoding"] = "gzip";
  if (authorization) headers.authorization = authorization;
  const dispatcher = await dispatcherFor(passed);
  const answer = await dispatcher.request({ origin: url.origin, path: url.pathname + url.search, method, headers });
  const { statusCode: status, body } = answer;
  const page = index && status === 200 && method === "GET" ? await buffer(body) : undefined;
  const text = page && String(answer.headers["content-encoding"] === "gzip" ? zlib.gunzipSync(page) : page);
  const origins = index && text ? fileOrigins(index, url.href, text) : [];
  const redirect = status >= 300 && status < 400 ? webUrl(answer.headers.location, url.href)?.href : undefined;
  await call("answered", { url: url.href, method, status, origins, redirect });
  return {
    status,
    headers: without(answer.headers, HOP_BY_HOP, /^(set-cookie|alt-svc)$/),
    body: page ? Readable.from([page]) : body,
  };
}

async function serve(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
  const { method = "", headers } = request;
  const refuse = (status: number, why: string): void => {
    const reason = why.replace(/[^ -~]/g, "?");
    response.writeHead(status, reason, { "content-type": "text/plain" }).end(`${reason}\n`);
  };
  request.resume();
  const scheme = request.socket instanceof tls.TLSSocket ? "https" : "http";
  const url = request.url?.startsWith("/") ? webUrl(`${scheme}://${headers.host}${request.url}`) : undefined;
  if (!url) return refuse(400, "This is no proxy");
  const passed = await call("decide", method, url.origin + url.pathname + url.search);
  if ("refusal" in passed) return refuse(403, `The sandbox ${passed.refusal}`);
  try {
    const answer = await download(url, method, headers, passed);
    await pipeline(answer.body, response.writeHead(answer.status, answer.headers));
  } catch (error) {
    if (response.headersSent) return void response.destroy();
    await call("failed", url.host, rootCause(error));
    refuse(502, `The sandbox could not reach ${url.host}: ${rootCause(error)}`);
  }
}

function connectTo({ host, port }: Endpoint, proxy: string | undefined): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    if (!proxy?.startsWith("http")) {
      const socket = net.connect({ host, port, allowHalfOpen: true, noDelay: true }, () => resolve(socket));
      return void socket.on("error", reject);
    }
    const { origin, username, password } = new URL(proxy);
    const login = Buffer.from(unescape(`${username}:${password}`)).toString("base64");
    const headers = { host: `${host}:${port}`, ...(username && { "proxy-authorization": `Basic ${login}` }) };
    const [client, more] = origin.startsWith("https") ? [https, { ca: trustedBy(process.env) }] : [http, {}];
    const asking = client.request(origin, { method: "CONNECT", path: headers.host, headers, ...more });
    asking.on("error", reject).on("connect", ({ statusCode }, socket, head) => {
      socket.unshift(head);
      if (statusCode === 200) return resolve(socket);
      socket.destroy();
      reject(new Error(`the proxy answered ${statusCode}`));
    });
    asking.end();
  });
}

async function tunnel(socket: net.Socket, to: Endpoint, proxy: string | undefined): Promise<void> {
  socket.allowHalfOpen = true;
  try {
    const onward = await connectTo(to, proxy);
    await Promise.all([pipeline(socket, onward), pipeline(onward, socket)]).catch(() => {});
  } catch (error) {
    await call("failed", `${to.host}:${to.port}`, rootCause(error));
    socket.destroy();
  }
}

// An answer can take as long as the user does over a question.
const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
  serve(request, response).catch(() => response.destroy());
});

function follow(route: Route, socket: net.Socket): void {
  if (route.kind === "tunnel") return void tunnel(socket, route.to, route.proxy);
  const secureContext = route.identity && tls.createSecureContext(route.identity);
  server.emit("connection", secureContext ? new tls.TLSSocket(socket, { isServer: true, secureContext }) : socket);
}

/** Without a route, the connection has been answered and ended. */
async function routeOf({ socket, headers }: http.IncomingMessage, url: URL | undefined): Promise<Route | undefined> {
  const refuse = (status: string): undefined => void socket.end(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\n`);
  if (headers["proxy-authorization"] !== logins.get(socket))
    return refuse('407 Login\r\nproxy-authenticate: Basic realm="gate"');
  const route = url ? await call("routeByName", endpointOf(url.href)) : { refusal: "cannot read that address" };
  return "refusal" in route ? refuse(`403 The sandbox ${route.refusal.replace(/[^ -~]/g, "?")}`) : route;
}

/** A request in plain HTTP, which names its whole address. */
async function forward(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
  const url = webUrl(request.url);
  const route = await routeOf(request, url);
  if (!url || !route) return;
  [request.url, request.headers.host] = [url.pathname + url.search, url.host];
  if (route.kind === "filter") return serve(request, response);
  const onward = await connectTo(route.to, route.proxy);
  const { method, url: path, headers } = request;
  const sent = http.request({ method, path, headers: without(headers, /^proxy-/), createConnection: () => onward });
  const [[answer]] = await Promise.all([
    once(sent, "response") as Promise<[http.IncomingMessage]>,
    pipeline(request, sent),
  ]);
  await pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers)).finally(() => onward.destroy());
}

// For a wall that has no network of its own in which to put doors.
const logins = new WeakMap<Duplex, string>();
const front = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
  forward(request, response).catch(() => response.destroy());
});
front.on("connect", (request: http.IncomingMessage, socket: net.Socket) => {
  void routeOf(request, webUrl(`https://${request.url}`)).then((route) => {
    if (route) socket.write("HTTP/1.1 200 OK\r\n\r\n", () => follow(route, socket));
  });
});

process.on("message", (message: ToProxy, handle) => {
  const socket = (handle as net.Socket | undefined)?.on("error", () => {}).setNoDelay();
  if (message.kind !== "result" && message.kind !== "sample") process.send?.("taken");
  if (message.kind === "result") {
    waiting.get(message.id)?.(message.result as never);
    waiting.delete(message.id);
  } else if (message.kind === "sample") {
    download(new URL(message.url), "GET", { accept: "text/html, */*" }, message.passed)
      .then(({ body }) => buffer(body))
      .catch(() => {})
      .then(() => call("sampled", message.url), String);
  } else if (socket && message.kind === "proxy") {
    logins.set(socket, `Basic ${btoa(message.login)}`);
    front.emit("connection", socket);
  } else if (socket && message.kind !== "proxy") follow(message, socket);
});
process.on("disconnect", () => process.exit());
