// Node's `fetch` takes 20 ms to load and connect, and copies each request's body several times. A request to the model
// needs none of what that pays for.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";

const CONNECT_WITHIN_MS = 10_000;
const USUAL_HEADERS = { accept: "*/*", "accept-encoding": "identity", "user-agent": "node" };

/** It follows no redirect. Any other kind of request is left to `fetch`. */
export const quickPost: typeof fetch = async (url, init) => {
  const { method, body, signal, headers } = init ?? {};
  if (method !== "POST" || !(body instanceof Uint8Array)) return fetch(url, init);
  const target = new URL(url as string);
  const { request } = target.protocol === "https:" ? await import("node:https") : await import("node:http");
  const sent = request(target, {
    method,
    signal: signal ?? undefined,
    headers: { ...USUAL_HEADERS, ...(headers as object) },
  });
  const giveUp = (): unknown => sent.destroy(Object.assign(new Error("No connection"), { code: "EHOSTUNREACH" }));
  const timer = setTimeout(giveUp, CONNECT_WITHIN_MS);
  const connected = (): void => clearTimeout(timer);
  sent.once("socket", (socket) => (socket.connecting ? socket.once("connect", connected) : connected()));
  // A later error also ends the reply, whose reader hears of it. `Response` is loaded while the model thinks.
  sent.on("error", connected).end(body, () => Response);
  const [reply] = (await once(sent, "response")) as [IncomingMessage];
  const { statusCode: status = 0, headersDistinct } = reply;
  const said = Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [
    name,
    values.join(", "),
  ]);
  const isEmpty = [204, 205, 304].includes(status) && reply.resume();
  return new Response(isEmpty ? null : reply, { status: Math.min(status, 599), headers: said });
};
