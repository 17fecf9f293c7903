import { Mutex } from "async-mutex";
import type { Services } from "../../chat/feature";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { planLaunch, type LaunchPlan } from "./launch-plan";
import { RunningServer } from "./running-server";
import { findServers, type ConfiguredServer } from "./sources";

type Needs = Services<"frontEnd" | "identity" | "config" | "redact" | "workspace" | "view">;

export interface Server {
  config: ConfiguredServer;
  plan: LaunchPlan;
  running?: RunningServer;
}

const openSets = new Set<ServerSet>();
const reloading = new Mutex();

/** The servers of one chat, kept in step with their files. */
export class ServerSet {
  servers: readonly Server[] = [];
  problems: readonly string[] = [];
  hidden: readonly ConfiguredServer[] = [];
  private releasing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly chat: Needs,
    private readonly onChange: () => void,
  ) {}

  open(): Promise<void> {
    openSets.add(this);
    return this.reload();
  }

  /** All chats reload together: one that still held a server's old form would keep a second copy running. */
  reload(): Promise<void> {
    return reloading.runExclusive(async () => {
      const planned = await Promise.all([...openSets].map(async (set) => ({ set, servers: await set.plan() })));
      const stillOpen = planned.filter(({ set }) => openSets.has(set));
      for (const { set, servers } of stillOpen) set.keepOnly(servers);
      for (const { set, servers } of stillOpen) set.start(servers);
    });
  }

  named(name: string): Server {
    const server = this.servers.find(({ config }) => config.name === name);
    if (server) return server;
    const names = this.servers.map(({ config }) => config.name).join(", ");
    const text = names ? t("Name one of the MCP servers: {0}.", names) : t("No MCP server is configured.");
    throw new Failure("name-a-server", text);
  }

  async close(): Promise<void> {
    openSets.delete(this);
    this.keepOnly([]);
    this.servers = [];
    await this.releasing;
  }

  private async plan(): Promise<Server[]> {
    const { servers, hidden, problems } = findServers(this.chat);
    [this.hidden, this.problems] = [hidden, problems];
    return Promise.all(servers.map(async (config) => ({ config, plan: await planLaunch(this.chat, config) })));
  }

  /** Hands each running server over to its unchanged successor, and lets go of the others. */
  private keepOnly(next: readonly Server[]): void {
    for (const { running } of this.servers) {
      if (!running) continue;
      const successor = next.find(({ plan }) => plan.kind === "run" && plan.key === running.key);
      if (successor) successor.running = running;
      else this.releasing = Promise.all([this.releasing, running.release()]);
    }
  }

  private start(servers: readonly Server[]): void {
    const hadAny = this.servers.length > 0;
    this.servers = servers;
    const problems = [...this.problems];
    for (const server of servers) {
      const { config, plan } = server;
      if (plan.kind === "run") server.running ??= new RunningServer(this.chat, config.name, plan, this.onChange);
      if (plan.kind === "broken") problems.push(t("MCP server {0}: {1}", config.name, plan.reason));
    }
    problems.forEach(this.chat.view.warnOnce);
    if (hadAny || servers.length > 0) this.onChange();
  }
}

export function statusOf({ plan, running }: Server): string {
  switch (plan.kind) {
    case "disabled":
      return t("disabled");
    case "untrusted":
      return t("not started: the workspace is not trusted");
    case "unapproved":
      return t("waiting for your approval");
    case "needsInput":
      return t("waiting for a value from you");
    case "broken":
      return t("failed: {0}", plan.reason);
    case "run": {
      const { status, failure } = running?.connection ?? {};
      if (status === "connected") return t("connected");
      if (status === "reconnecting") return t("reconnecting");
      return failure ? t("failed: {0}", failure.message) : t("connecting");
    }
  }
}
