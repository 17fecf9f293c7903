// The way into the wall's network from outside. A socket stays in the namespace where it was made,
// so a small process in there makes sockets and hands them to this one. It carries no data itself.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { t } from "../../support/l10n";

// A paused socket reads nothing before it is handed over. The process ends with its channel.
const INSIDE = `const net = require("net");
process.on("disconnect", () => process.exit()).on("message", ({ id, host, port }) => {
  const made = net.connect(port, host, () => process.send({ id }, made)).pause();
  made.on("error", ({ message }) => process.send({ id, error: message }));
});`;

type Answer = { id: number; error?: string };

export class Crossing {
  private readonly child;
  private readonly waiting = new Map<number, (handle: unknown, error?: string) => void>();
  private lastId = 0;

  /** `pid` holds the tree's namespaces. */
  constructor(nsenter: string, pid: number) {
    const words = ["-t", String(pid), "-U", "-n", "--preserve-credentials", process.execPath, "-e", INSIDE];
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
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      const answer = (handle: unknown, error = t("The sandbox's network cannot be reached.")): void => {
        this.waiting.delete(id);
        if (handle) resolve(handle as Socket);
        else reject(new Error(error));
      };
      this.waiting.set(id, answer);
      this.child.send({ id, host, port }, (error) => error && answer(undefined));
    });
  }
}
