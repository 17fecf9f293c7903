// This side of the proxy's process, which starts with the first connection, and again should it ever die.
import { fork, type ChildProcess } from "node:child_process";
import type net from "node:net";
import { helperArguments } from "../helper";
import { BUNDLE_VARIABLES } from "./certificates";
import type { IndexKind } from "./links";
import type { Endpoint } from "../../support/endpoints";

const MOST_WAITING_CONNECTIONS = 256;

/** How a registry is reached from the user's machine. */
export interface Way {
  proxy?: string;
  caFile?: string;
  insecure?: boolean;
}

/** How the user shows a registry who they are. */
export interface Credentials {
  authorization?: string;
  /** A client certificate, which may have its key in the same file. */
  certFile?: string;
  keyFile?: string;
}

export interface Passed extends Way, Credentials {
  /** It is a page of such an index. */
  index?: IndexKind;
}

export interface Answered {
  url: string;
  method: string;
  status: number;
  /** Those from which the page offers files. */
  origins: string[];
  redirect?: string;
}

/** What the proxy asks and tells. */
export interface Calls {
  decide(method: string, url: string): Promise<Passed | { refusal: string }>;
  routeByName(to: Endpoint): Promise<Route | { refusal: string }>;
  answered(answer: Answered): Promise<void>;
  failed(host: string, why: string): void;
  sampled(url: string): void;
}

/** What is done with a connection. */
export type Route =
  | { kind: "filter"; identity?: { key: string; cert: string } }
  | { kind: "tunnel"; to: Endpoint; proxy?: string };

export type ToProxy =
  | Route
  /** The connection says itself where it goes, as to any HTTP proxy, and has to give this login. */
  | { kind: "proxy"; login: string }
  | { kind: "sample"; url: string; passed: Passed }
  | { kind: "result"; id: number; result: unknown };

type FromProxy = "taken" | { id: number; name: keyof Calls; args: never[] };

export class Relay {
  private child: ChildProcess | undefined;
  /** The connections that each process has been sent, and has yet to take, in order. */
  private readonly untaken = new WeakMap<ChildProcess, net.Socket[]>();

  constructor(
    private readonly calls: Calls,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  send(message: ToProxy, socket?: net.Socket): void {
    const child = this.child?.connected ? this.child : (this.child = this.start());
    const untaken = this.untaken.get(child) ?? [];
    if (untaken.length >= MOST_WAITING_CONNECTIONS) return void socket?.destroy();
    if (socket) untaken.push(socket);
    // Node would close it for us, but never does where the process dies first, and the tool then waits for good.
    child.send(message, socket, { keepOpen: true }, () => {});
  }

  close(): void {
    this.child?.kill();
  }

  private start(): ChildProcess {
    const execArgv = helperArguments("gate.js", "gate/proxy.ts");
    const file = execArgv.pop() ?? "";
    const env = {
      ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, this.env[name]])),
      ELECTRON_RUN_AS_NODE: "1",
    };
    // In a group of its own, Ctrl+C at the terminal leaves it alone.
    const child = fork(file, { cwd: __dirname, execArgv, env, detached: true, stdio: "ignore" });
    const untaken: net.Socket[] = [];
    const letGo = (): void => untaken.splice(0).forEach((socket) => socket.destroy());
    this.untaken.set(child, untaken);
    child.on("error", letGo).on("exit", letGo).unref();
    child.channel?.unref();
    return child.on("message", (message: FromProxy) => {
      if (message === "taken") return void untaken.shift()?.destroy();
      const { id, name, args } = message;
      void Promise.resolve()
        .then(() => (this.calls[name] as (...args: never[]) => unknown)(...args))
        .catch((error: unknown) => ({ refusal: `failed: ${String(error)}` }))
        .then((result) => child.send({ kind: "result", id, result }, () => {}));
    });
  }
}
