import http from "node:http";
import type { AddressInfo } from "node:net";
import { afterTest } from "../../../support/scratch";

type Route = string | ((response: http.ServerResponse, request: http.IncomingMessage) => void);

/** A loopback web site. Its `fetch` sends every URL here, whatever the host, so no test reaches another address. */
export async function startSite(routes: Record<string, Route>) {
  const seen: string[] = [];
  const server = http.createServer((request, response) => {
    seen.push(`${request.headers["x-host"] ?? request.headers.host}${request.url}`);
    const route = routes[request.url!.split("?")[0]!];
    if (typeof route === "function") route(response, request);
    else response.writeHead(route === undefined ? 404 : 200, { "content-type": "text/html" }).end(route);
  });
  afterTest(() => server.close().closeAllConnections());
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;
  const reroute: typeof fetch = (input, init) => {
    const { host, pathname, search } = new URL(String(input));
    return fetch(`${url}${pathname}${search}`, {
      ...init,
      redirect: "manual",
      headers: { ...init?.headers, "x-host": host },
    });
  };
  return { url, port, seen, fetch: reroute };
}

export const send =
  (type: string, body: string | Buffer, status = 200): Route =>
  (response) =>
    response.writeHead(status, { "content-type": type }).end(body);

export const redirect =
  (location: string): Route =>
  (response) =>
    response.writeHead(302, { location }).end();

/** An address that is reserved for documentation. Fake resolvers give it, and nothing connects to it. */
export const PUBLIC_ADDRESS = "203.0.113.7";
