// A port on this machine's loopback that leads to one behind the wall.
import { once } from "node:events";
import net from "node:net";
import type { Crossing } from "../../run/wall/crossing";
import { escapeRegex } from "../../support/text";

export const LOOPBACK = "127.0.0.1";
const TLS_HANDSHAKE = 0x16;
const LONGEST_HEAD = 2 ** 16;

/** Either side may go on after the other has finished sending. */
function join(one: net.Socket, other: net.Socket): void {
  one.allowHalfOpen = true;
  one.setNoDelay().on("error", () => other.destroy());
  one.on("close", () => other.destroySoon()).pipe(other);
}

/** The head of the first request, which stays to be read. */
function peekAtHead(socket: net.Socket): Promise<string> {
  return new Promise((resolve) => {
    let bytes = Buffer.alloc(0);
    socket.on("end", () => resolve(""));
    socket.on("data", function gather(more: Buffer) {
      bytes = Buffer.concat([bytes, more]);
      if (bytes[0] !== TLS_HANDSHAKE && bytes.length < LONGEST_HEAD && !bytes.includes("\r\n\r\n")) return;
      socket.pause().off("data", gather).unshift(bytes);
      resolve(bytes.toString("latin1").split("\r\n\r\n", 1)[0] ?? "");
    });
  });
}

/**
 * code-server also serves every loopback port under a path of its own address, where the model's page could act as the
 * editor. There a request has to name this port: as a port, or in a domain that code-server keeps for it.
 */
async function isForOwnOrigin(socket: net.Socket): Promise<boolean> {
  const template = process.env.VSCODE_PROXY_URI;
  if (!template) return true;
  const head = await peekAtHead(socket);
  const host = /^host: *(\S+)/im.exec(head)?.[1];
  if (!host) return head.charCodeAt(0) === TLS_HANDSHAKE;
  const domain = /\/\/([^/:]*\{\{port\}\}[^/:]*)/.exec(template)?.[1]?.replace("{{port}}", String(socket.localPort));
  const names = domain?.split("{{host}}").map(escapeRegex).join(".+") ?? "(?!)";
  return new RegExp(`:${socket.localPort}$|^${names}(:\\d+)?$`, "i").test(host);
}

/** Gives the port, which stays open `until` then. */
export async function forward(
  crossing: Crossing,
  host: string,
  port: number,
  until: Promise<unknown>,
): Promise<number> {
  const sockets = new Set<net.Socket>();
  const admit = async (outer: net.Socket): Promise<void> => {
    if (!(await isForOwnOrigin(outer))) return void outer.resume().end("HTTP/1.1 421 Misdirected Request\r\n\r\n");
    const inner = await crossing.connect(host, port);
    if (outer.destroyed) return void inner.destroy();
    join(outer, inner);
    join(inner, outer);
  };
  const server = net.createServer({ allowHalfOpen: true }, (outer) => {
    sockets.add(outer.on("error", () => {}).on("close", () => sockets.delete(outer)));
    admit(outer).catch(() => outer.destroy());
  });
  const close = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
    crossing.close();
  };
  // A page often names its own port, so that is kept where it is free. Through a tunnel, it could be code-server's.
  await once(server.listen(process.env.VSCODE_PROXY_URI ? 0 : port, LOOPBACK), "listening")
    .catch(() => once(server.listen(0, LOOPBACK), "listening"))
    .finally(() => void until.then(close, close));
  return (server.on("error", () => {}).address() as net.AddressInfo).port;
}
