import type { Services } from "../../chat/feature";
import { LiveCards } from "../../chat/live-cards";
import type { ChatPart, CheckUp } from "../../chat/part";
import { factKey } from "../../log/chat-log";
import type { Section } from "../../protocol/part";
import { t } from "../../support/l10n";
import { didYouMean } from "../../support/schema";
import { READ_OUTPUT } from "../../tools/output-cap";
import { USE_TOOL } from "../../tools/registry";
import type { Tool } from "../../tools/tool";
import type { Report } from "../../workspace/load-text";
import { announcement, describeChange, FIND_TOOLS, findToolsTool, type ServerTools } from "./client/announcement";
import { mcpTool } from "./client/mcp-tool";
import { digest, toolName } from "./client/names";
import { waitAtMost } from "./client/waiting";
import { offersTool } from "./entry";
import { grantsFile, guardTool, levelLabel, readGrants, type GuardedTool } from "./grants";
import { approvalText } from "./launch-plan";
import { askApproval, askInput } from "./launch-questions";
import { ServerSet, statusOf, type Server } from "./server-set";
import { scopeOf } from "./sources";

type Needs = Services<
  "frontEnd" | "identity" | "log" | "config" | "redact" | "workspace" | "parts" | "view" | "questions" | "briefing"
>;

/** How long the first message waits for a server that `--mcp` names, while its tools are unknown. */
const FLAG_WAIT_MS = 10_000;
/** A terminal run may be over before any other server is up, so one whose tools are unknown gets this long. */
const FIRST_START_WAIT_MS = 2000;
const DECLINED_FACT = factKey<string[]>("mcp.declined");

export interface OfferedTools extends ServerTools {
  tools: readonly GuardedTool[];
}

/** A chat's MCP servers and their tools. */
export class Mcp implements ChatPart {
  readonly set: ServerSet;
  readonly cards: LiveCards;
  private readonly finder = findToolsTool(() => this.offered());
  private cache?: readonly OfferedTools[];
  private hasWaited = false;
  private readonly saidStarting = new Set<string>();

  constructor(private readonly chat: Needs) {
    this.cards = new LiveCards(chat);
    this.set = new ServerSet(chat, () => this.serversChanged());
  }

  start(): Promise<void> {
    return this.set.open();
  }

  tools(): readonly Tool[] {
    const tools = this.offered().flatMap((server) => server.tools);
    return tools.length > 0 ? [this.finder, ...tools] : [];
  }

  sections(): readonly Section[] {
    const text = announcement(this.offered());
    const names = this.starting().join(", ");
    const starting = names && `MCP servers that are still starting, so their tools are not listed yet: ${names}`;
    return [
      { key: "mcp", text, change: (told) => describeChange(told, text) },
      // That they have started shows in their tools.
      { key: "mcp.starting", text: starting, change: () => starting },
    ];
  }

  async checkUp(report: Report, signal: AbortSignal): Promise<CheckUp> {
    const { set, chat } = this;
    await set.reload();
    await this.settle(signal);
    const { grants, problems } = readGrants(chat.frontEnd.home);
    for (const problem of [...set.problems, ...problems, ...this.unknownFilters()]) report(problem);
    const lines = set.servers.map((server) => {
      const { config, plan, running } = server;
      const failed = plan.kind === "broken" || running?.connection.status === "failed";
      const faults = [...(failed ? [statusOf(server)] : []), ...(running?.listing?.skipped ?? [])];
      for (const fault of faults) report(t("MCP server {0}: {1}", config.name, fault));
      return `${config.name}: ${failed ? t("see the warnings") : statusOf(server)} · ${scopeOf(config, String)}`;
    });
    lines.push(
      ...set.hidden.map((one) => `${one.name}: ${t("hidden by another of that name")} · ${scopeOf(one, String)}`),
      ...grants.map(({ tool, level }) => `${tool}: ${levelLabel(level)} · ${grantsFile(chat.frontEnd.home)}`),
    );
    return { title: t("MCP servers"), lines };
  }

  /** Gives the servers that are starting a moment to connect. */
  settle(signal: AbortSignal): Promise<void> {
    const connecting = this.set.servers.flatMap(({ running }) =>
      running?.connection.status === "connecting" ? [running.connection.connect()] : [],
    );
    return waitAtMost(FLAG_WAIT_MS, Promise.allSettled(connecting), signal);
  }

  async beforeMessage(signal: AbortSignal): Promise<void> {
    await this.set.reload();
    const declined = (): string[] => this.chat.log.fact(DECLINED_FACT) ?? [];
    for (const { config } of this.set.servers) {
      const mark = digest(approvalText(config));
      if (declined().includes(mark) || (await this.askToStart(config.name, signal))) continue;
      this.chat.log.setFact(DECLINED_FACT, [...declined(), mark]);
    }
    if (!this.hasWaited) await Promise.all(this.set.servers.map((server) => this.waitForTools(server, signal)));
    this.hasWaited = true;
    for (const name of this.starting().filter((one) => !this.saidStarting.has(one))) {
      this.saidStarting.add(name);
      const text = t("The MCP server {0} was still starting, so this message went without its tools.", name);
      this.chat.view.notice("mcp-starting", text);
    }
  }

  /** Asks for what a server still waits on: the user's approval, then its inputs. False where the user declines. */
  async askToStart(name: string, signal: AbortSignal): Promise<boolean> {
    const current = (): Server | undefined => this.set.servers.find(({ config }) => config.name === name);
    const unapproved = current();
    if (unapproved?.plan.kind === "unapproved") {
      if (!(await askApproval(this.chat, unapproved.config, signal))) return false;
      await this.set.reload();
    }
    const server = current();
    if (server?.plan.kind !== "needsInput") return true;
    for (const id of server.plan.ids) if (!(await askInput(this.chat, server.config, id, signal))) return false;
    await this.set.reload();
    return true;
  }

  /** In the order of `set.servers`. */
  offered(): readonly OfferedTools[] {
    return (this.cache ??= this.makeTools());
  }

  dispose(): Promise<void> {
    return this.set.close();
  }

  private async waitForTools({ config, running }: Server, signal: AbortSignal): Promise<void> {
    if (running?.connection.status !== "connecting" || running.listing) return;
    const { connection, startedAt } = running;
    if (config.origin === "flag") return waitAtMost(FLAG_WAIT_MS, connection.connect(), signal);
    if (this.chat.frontEnd.can.stayOpen) return;
    await waitAtMost(Math.max(0, startedAt + FIRST_START_WAIT_MS - Date.now()), connection.connect(), signal);
  }

  /** The servers whose tools are not known yet. */
  private starting(): string[] {
    return this.set.servers.flatMap(({ config, running }) =>
      running?.connection.status === "connecting" && !running.listing ? config.name : [],
    );
  }

  /** A misspelt name would leave on the very tool that was to be off. */
  private unknownFilters(): string[] {
    return this.set.servers.flatMap(({ config, running }) => {
      const names = running?.connection.listing?.tools.map(({ name }) => name);
      const listed = [...(config.includeTools ?? []), ...(config.excludeTools ?? [])];
      if (!names) return [];
      return listed
        .filter((name) => name !== "*" && !names.includes(name))
        .map((name) =>
          `${t("{0}: the server {1} has no tool {2}.", config.file ?? "", config.name, name)} ${didYouMean(name, names)}`.trim(),
        );
    });
  }

  private serversChanged(): void {
    this.cache = undefined;
    this.unknownFilters().forEach(this.chat.view.warnOnce);
    void this.cards.redraw();
    this.chat.briefing.changed();
  }

  private makeTools(): OfferedTools[] {
    const { servers } = this.set;
    if (servers.length === 0) return [];
    const others = this.chat.parts.flatMap((part) => (part === this ? [] : (part.tools?.() ?? [])));
    const builtIn = new Set([USE_TOOL, READ_OUTPUT, FIND_TOOLS, ...others.map(({ name }) => name)]);
    const configs = servers.map(({ config }) => config);
    return servers.map(({ config, running }) => {
      if (!running?.listing) return { name: config.name, instructions: "", tools: [] };
      const tools = running.listing.tools
        .filter((info) => offersTool(config, info.name))
        .map((info) => {
          const name = toolName(config, info.name, configs, (candidate) => builtIn.has(candidate));
          return guardTool(this.chat, mcpTool(name, info, running.connection), info, config);
        });
      return { name: config.name, instructions: running.listing.instructions, tools };
    });
  }
}
