// The way across the wall's network, in either direction. A socket stays in the namespace where it was made,
// so a small process in there makes sockets and hands them to this one. It carries no data itself.
import { spawn } from "node:child_process";
import type dgram from "node:dgram";
import type { Server, Socket } from "node:net";
import { t } from "../../support/l10n";

// A paused socket reads nothing before it is handed over. The process ends with its channel.
const INSIDE = `const net = require("net");
process.on("disconnect", () => process.exit()).on("message", ({ id, kind, host, port, ip }) => {
  const fail = ({ message }) => process.send({ id, error: message });
  try {
    if (ip) require("child_process").execFileSync(ip, ["address", "replace", host + "/32", "dev", "lo"]);
  } catch (error) {
    return fail(error);
  }
  const made =
    kind === "udp" ? require("dgram").createSocket("udp4").bind(port, host)
    : kind === "tcp" ? net.createServer().listen(port, host)
    : net.connect(port, host).pause();
  made.on("error", fail).on(kind ? "listening" : "connect", () => process.send({ id }, made));
});`;

type Answer = { id: number; error?: string };

export class Crossing {
  private readonly child;
  private readonly waiting = new Map<number, (handle: unknown, error?: string) => void>();
  private lastId = 0;

  /** With the words that run a program in the wall's network. */
  constructor([nsenter = "", ...entering]: readonly string[]) {
    const words = [...entering, process.execPath, "-e", INSIDE];
    const env = { ELECTRON_RUN_AS_NODE: "1" };
    this.child = spawn(nsenter, words, { cwd: "/", env, detached: true, stdio: ["ignore", "ignore", "ignore", "ipc"] });
    this.child.on("message", ({ id, error }: Answer, handle) => this.waiting.get(id)?.(handle, error));
    const giveUp = (): void => this.waiting.forEach((answer) => answer(undefined));
    this.child.on("error", giveUp).on("disconnect", giveUp);
  }

  /** What it has handed over stays open. */
  close(): void {
    if (this.child.connected) this.child.disconnect();
  }

  /** A connection to a server behind the wall. */
  connect(host: string, port: number): Promise<Socket> {
    return this.ask({ host, port });
  }

  /** A socket that listens behind the wall, after which this closes. `ip` is the program with which the wall first gets that address. */
  async listen<Made extends Server | dgram.Socket>(
    kind: "tcp" | "udp",
    host: string,
    port: number,
    ip?: string,
  ): Promise<Made> {
    const ended = new Promise((resolve) => this.child.on("error", resolve).on("exit", resolve));
    // While the process lasts, it could take a connection itself.
    return this.ask<Made>({ kind, host, port, ip }).finally(() => (this.close(), ended));
  }

  private ask<Made>(request: object): Promise<Made> {
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      const answer = (handle: unknown, error = t("The sandbox's network cannot be reached.")): void => {
        this.waiting.delete(id);
        if (handle) resolve(handle as Made);
        else reject(new Error(error));
      };
      this.waiting.set(id, answer);
      this.child.send({ id, ...request }, (error) => error && answer(undefined));
    });
  }
}
