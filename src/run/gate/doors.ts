// Sockets that listen inside the wall's network, and are served from outside. Each outside host has an address of its
// own on the wall's loopback, which the wall's name server gives out: no program needs to know of a proxy.
import type dgram from "node:dgram";
import net from "node:net";
import { findProgram } from "../../workspace/processes/shells";
import type { Crossing } from "../wall/crossing";
import { isLoopback, type Endpoint } from "../../support/endpoints";

export const NAME_SERVER = "127.77.0.1";
const MOST_WAITING_LOOKUPS = 64;
const [TYPE_A, NO_SUCH_NAME] = [1, 3];

export class Doors {
  private readonly addresses = new Map<string, string>();
  private readonly doors = new Map<string, Promise<net.Server | dgram.Socket>>();

  constructor(
    private readonly crossing: () => Crossing,
    private readonly onConnection: (socket: net.Socket, to: Endpoint) => void,
  ) {}

  addressOf(host: string): string {
    if (isLoopback(host)) return "127.0.0.1";
    if (net.isIPv4(host)) return host;
    const number = this.addresses.size + 2;
    if (!this.addresses.has(host)) this.addresses.set(host, `127.77.${number >> 8}.${number & 255}`);
    return this.addresses.get(host) ?? "";
  }

  /** Whether the name has been given out, so that a tool may not look it up again. */
  knows(host: string): boolean {
    return this.addresses.has(host);
  }

  /** `resolve` says whether a name exists, and has opened its doors by then. */
  async serveNames(resolve: (name: string) => Promise<boolean>): Promise<void> {
    await this.once("names", async () => {
      const socket = await this.listen<dgram.Socket>("udp", NAME_SERVER, 53);
      let waiting = 0;
      return socket.on("message", (query, from) => {
        const question = questionIn(query);
        if (!question || waiting >= MOST_WAITING_LOOKUPS) return;
        waiting++;
        resolve(question.name)
          .catch(() => false)
          .then((exists) => answer(query, question, exists ? this.addressOf(question.name) : undefined))
          .then((reply) => socket.send(reply, from.port, from.address))
          .finally(() => waiting--)
          .catch(() => {});
      });
    });
  }

  async open(to: Endpoint): Promise<void> {
    const address = this.addressOf(to.host);
    const openAt = (at: string): Promise<unknown> =>
      this.once(`${at} ${to.port}`, async () => {
        const server = await this.listen<net.Server>("tcp", at, to.port);
        return Object.assign(server, { pauseOnConnect: true }).on("connection", (it) => this.onConnection(it, to));
      });
    await Promise.all([openAt(address), to.host === "[::1]" && openAt("::1")]);
  }

  /** Frees the ports on loopback that are no longer wanted, for the chat's own servers. */
  closeLoopback(isWanted: (port: number) => boolean): void {
    for (const key of this.doors.keys()) {
      const [address, port] = key.split(" ");
      if (address === "127.0.0.1" && !isWanted(Number(port))) this.shut(key);
    }
  }

  close(): void {
    for (const key of this.doors.keys()) this.shut(key);
  }

  private shut(key: string): void {
    this.doors
      .get(key)
      ?.then((door) => void door.close())
      .catch(() => {});
    this.doors.delete(key);
  }

  private once(key: string, make: () => Promise<net.Server | dgram.Socket>): Promise<unknown> {
    const door = this.doors.get(key) ?? make();
    this.doors.set(key, door);
    return door.catch((error: unknown) => {
      this.doors.delete(key);
      throw error;
    });
  }

  private async listen<Door extends net.Server | dgram.Socket>(
    kind: "tcp" | "udp",
    at: string,
    port: number,
  ): Promise<Door> {
    const isForeign = net.isIPv4(at) && !at.startsWith("127.");
    const ip = isForeign
      ? findProgram("ip", { PATH: "/usr/sbin:/sbin:/usr/bin:/bin:/run/current-system/sw/bin" })
      : undefined;
    if (isForeign && !ip) throw new Error("an IP address takes the program ip, of iproute2; use the host's name");
    const door = await this.crossing().listen<Door>(kind, at, port, ip);
    door.unref().on("error", () => {});
    return door;
  }
}

interface Question {
  name: string;
  type: number;
  end: number;
}

export function questionIn(query: Buffer): Question | undefined {
  const labels: string[] = [];
  let at = 12;
  for (let size; (size = query[at++]) && size < 64; at += size) labels.push(query.toString("latin1", at, at + size));
  const name = labels.join(".").toLowerCase();
  if (query[at - 1] !== 0 || at + 4 > query.length || !/^[\w.-]{1,253}$/.test(name)) return undefined;
  return { name, type: query.readUInt16BE(at), end: at + 4 };
}

function answer(query: Buffer, { type, end }: Question, address: string | undefined): Buffer {
  // The name as it was asked, its type and class, no time to live, and four bytes.
  const record = address && type === TYPE_A ? [192, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".")] : [];
  const header = [0x85, 0x80 + (address ? 0 : NO_SUCH_NAME), 0, 1, 0, Math.sign(record.length), 0, 0, 0, 0];
  const parts = [query.subarray(0, 2), header, query.subarray(12, end), record.map(Number)];
  return Buffer.concat(parts.map((part) => Buffer.from(part)));
}
