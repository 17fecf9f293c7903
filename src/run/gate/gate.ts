// The only ways through a wall's network: downloads from package registries, and the services that the user has named.
//
//   a command looks a name up ─▶ a registry or a service? ─▶ its door opens ─▶ the proxy tunnels a service, and
//                                 otherwise there is no such name               filters what goes to a registry
//
// Until then no tool is asked and no proxy runs.
import fs from "node:fs";
import type net from "node:net";
import os from "node:os";
import { explain } from "../../support/errors";
import { look, realPathIfPresent, textOf } from "../files";
import type { Crossing } from "../wall/crossing";
import { Authority, BUNDLE_VARIABLES, javaTrustStore, trustedBy } from "./certificates";
import { Doors, NAME_SERVER } from "./doors";
import { packageAt } from "./links";
import { Registries, type Project, type Source, type Visitor } from "./registries";
import { Relay, type Answered, type Calls, type Passed, type Route } from "./relay";
import {
  endpointOf,
  endpointsOf,
  isLiteral,
  isLoopback,
  isSameEndpoint,
  isSocket,
  type Endpoint,
} from "../../support/endpoints";
import { TOOLS } from "./tools";

const INSIDE = "/run/pair/gate";
const MOST_NOTES = 5;
const SAMPLE_TIMEOUT_MS = 10_000;

/** What the user allows. It is read anew for each connection, so that a revocation holds at once. */
export interface GatePolicy {
  allowsDownloads(): boolean;
  /** As `parseService` spells them. */
  services(): readonly string[];
  /** About a registry that only the project names. Undefined where the user has yet to say. */
  trusts(origin: string): boolean | undefined;
  askToTrust(origin: string): Promise<boolean>;
  onDownload(name: string): void;
  /** The proxy that the user has set elsewhere than in the environment, as variables. */
  proxies?(): NodeJS.ProcessEnv | undefined;
}

/** What one command needs in order to pass. */
export interface Passage {
  env: Record<string, string>;
  /** Files that are shown with this text. */
  files: [file: string, text: string][];
  binds: [source: string, at: string][];
  /** Gives the model's notes on what was refused. */
  end(): string[];
}

type Visit = Visitor & { notes: Set<string>; lookups: Map<string, Promise<void>> };

export class Gate implements Calls {
  private readonly doors: Doors | undefined;
  private readonly relay: Relay;
  private readonly registries: Registries;
  private readonly visits = new Set<Visit>();
  private readonly samples = new Map<string, { done: Promise<void>; finish(): void }>();
  private authority: Authority | undefined;
  private isClosed = false;

  /** `folder` is empty and hidden from commands. Without a `crossing` there are no doors, and they come by `proxyFor`. */
  constructor(
    private readonly policy: GatePolicy,
    private readonly project: Project,
    crossing: (() => Crossing) | undefined,
    private readonly folder: string,
  ) {
    this.doors = crossing && new Doors(crossing, (socket, to) => this.onConnection(socket, to));
    this.relay = new Relay(this, project.env);
    this.registries = new Registries(project, () => policy.proxies?.());
  }

  /** A command that has the whole `network` does not come by the gate. */
  async admit(visitor: Visitor, env: Record<string, string>, network: boolean): Promise<Passage> {
    const visit: Visit = { ...visitor, notes: new Set(), lookups: new Map() };
    const [services, downloads] = [this.policy.services(), this.policy.allowsDownloads()];
    if (network) return { env, files: [], binds: [], end: () => [] };
    const registries = downloads ? (await this.registries.literal(visitor)).filter((it) => this.deservesDoor(it)) : [];
    const literal = [...services.flatMap(endpointsOf), ...registries.map(({ url }) => endpointOf(url))].filter(
      ({ host }) => isLiteral(host),
    );
    this.doors?.closeLoopback((port) => literal.some((it) => it.port === port && isLoopback(it.host)));
    const isUsed = downloads || services.length > 0;
    this.visits.add(visit);
    const naming =
      isUsed &&
      this.doors
        ?.serveNames((name) => this.resolve(name))
        .catch((error: unknown) => this.failed("its name server", explain(error)));
    const trust = downloads ? this.trust(visitor, env) : undefined;
    await Promise.all([naming, this.open(literal)]);
    const sockets = services
      .filter(isSocket)
      .flatMap((file) => realPathIfPresent(file) ?? [])
      .filter((file) => look(file)?.isSocket());
    return {
      env: { ...env, ...trust },
      files: isUsed ? nameFiles() : [],
      binds: [
        ...sockets.map((file): [string, string] => [file, file]),
        ...(trust ? [[this.folder, INSIDE] as [string, string]] : []),
      ],
      end: () => (this.visits.delete(visit), [...visit.notes]),
    };
  }

  /** Takes a connection that speaks to it as to an HTTP proxy. */
  proxyFor(socket: net.Socket, login: string): void {
    this.relay.send(
      { kind: "proxy", login },
      socket.on("error", () => {}),
    );
  }

  async routeByName(to: Endpoint): Promise<Route | { refusal: string }> {
    if (!isLiteral(to.host)) await this.resolve(to.host);
    return this.routeTo(to) ?? { refusal: `refused ${to.host}:${to.port}` };
  }

  async decide(method: string, url: string): Promise<Passed | { refusal: string }> {
    const { host, origin, pathname } = new URL(url);
    const source = this.policy.allowsDownloads() ? this.registries.sourceOf(url) : undefined;
    const refuse = (refusal: string): { refusal: string } => {
      // npm sends one with each install, and does without.
      if (!pathname.includes("/-/npm/v1/security/")) this.note(`the sandbox ${refusal}`);
      return { refusal };
    };
    if (method !== "GET" && method !== "HEAD") return refuse(`allows only downloads, and refused ${method} to ${host}`);
    if (!source) return refuse(`refused ${host}, which is no package registry`);
    if (source.needsConsent && !this.policy.trusts(origin) && !this.isGranted(endpointOf(url))) {
      const waiting = `the user is being asked about the registry ${origin}; run it again once you are told the answer`;
      if (this.policy.trusts(origin) === undefined) this.note(waiting);
      const isTrusted = await this.policy.askToTrust(origin);
      for (const { notes } of this.visits) notes.delete(waiting);
      if (!isTrusted)
        return refuse(`refused ${host}: only the project names this registry, and the user has not allowed it`);
    }
    return this.registries.wayTo(url, source);
  }

  async answered(answer: Answered): Promise<void> {
    const { url, method, status } = answer;
    const name = method === "GET" && status < 400 && packageAt(new URL(url));
    if (name) this.policy.onDownload(name);
    await this.open(
      this.registries
        .follow(answer)
        .map(endpointOf)
        .filter(({ host }) => isLiteral(host) || this.doors?.knows(host)),
    );
  }

  failed(host: string, why: string): void {
    this.note(`the sandbox could not reach ${host}: ${why}`);
  }

  sampled(url: string): void {
    this.samples.get(url)?.finish();
  }

  close(): void {
    this.isClosed = true;
    this.doors?.close();
    this.relay.close();
  }

  private async resolve(name: string): Promise<boolean> {
    const granted = this.policy
      .services()
      .flatMap(endpointsOf)
      .filter(({ host }) => host === name);
    const downloads = this.policy.allowsDownloads();
    for (const visit of downloads ? this.suspects() : []) {
      if (!visit.lookups.has(name)) visit.lookups.set(name, this.search(name, visit, granted.length > 0));
      await visit.lookups.get(name);
    }
    const endpoints = [...granted, ...(downloads ? this.registries.at(name).map(({ url }) => endpointOf(url)) : [])];
    if (endpoints.length === 0 && !/\.(arpa|localhost)$/.test(name)) {
      this.note(
        `the sandbox refused ${name}, which is ${downloads ? "no package registry" : "not granted (downloads are off)"}`,
      );
    }
    await this.open(endpoints);
    return endpoints.length > 0;
  }

  /** From the cheapest step to the dearest, until the name is one that the user trusts. */
  private async search(name: string, visit: Visit, isGranted: boolean): Promise<void> {
    const { registries } = this;
    const isTrusted = (): boolean => registries.at(name).some(({ needsConsent }) => !needsConsent);
    const tools = registries.toolsOf(visit);
    const own = await registries.ask(tools);
    if (isGranted) return tools.length > 0 ? registries.askProject(visit) : undefined;
    if (tools.length === 0 || !isTrusted()) await registries.ask(TOOLS);
    if (isTrusted()) return;
    await registries.askProject(visit);
    if (registries.at(name).some(({ kind }) => kind)) return;
    const agreed = registries.all().filter((it) => it.needsConsent && this.policy.trusts(new URL(it.url).origin));
    await Promise.all([...own, ...agreed].flatMap((it) => (it.sample ? this.sample(it.url + it.sample, it) : [])));
  }

  private sample(url: string, source: Source): Promise<void> {
    let sample = this.samples.get(url);
    if (!sample && !this.isClosed) {
      let finish = (): void => {};
      const done = new Promise<void>((resolve) => setTimeout((finish = resolve), SAMPLE_TIMEOUT_MS).unref());
      this.samples.set(url, (sample = { done, finish }));
      void done.then(() => this.samples.delete(url));
      this.relay.send({ kind: "sample", url, passed: this.registries.wayTo(url, source) });
    }
    return Promise.resolve(sample?.done);
  }

  private isGranted(to: Endpoint): boolean {
    return this.policy
      .services()
      .flatMap(endpointsOf)
      .some((it) => isSameEndpoint(it, to));
  }

  /** A port that only the project names is left to the chat's own servers, unless the user has one there. */
  private deservesDoor({ url, needsConsent }: Source): boolean {
    const { host, port } = endpointOf(url);
    if (!needsConsent || !isLoopback(host)) return true;
    const listening = new RegExp(`:${port.toString(16).padStart(4, "0")} 0+:0000 0A`, "i");
    return ["tcp", "tcp6"].some(
      (it) => fs.existsSync(`/proc/net/${it}`) && listening.test(fs.readFileSync(`/proc/net/${it}`, "utf8")),
    );
  }

  private async open(endpoints: readonly Endpoint[]): Promise<void> {
    const opening = endpoints.map(async (to) =>
      this.doors?.open(to).catch((error: unknown) => this.failed(`${to.host}:${to.port}`, explain(error))),
    );
    await Promise.all(opening);
    if (this.isClosed) this.doors?.close();
  }

  private onConnection(socket: net.Socket, to: Endpoint): void {
    socket.on("error", () => {});
    try {
      const route = this.routeTo(to);
      if (route) this.relay.send(route, socket);
      else socket.destroy();
    } catch (error) {
      this.failed(to.host, explain(error));
      socket.destroy();
    }
  }

  private routeTo(to: Endpoint): Route | undefined {
    const source = this.registries.all().find(({ url }) => isSameEndpoint(endpointOf(url), to));
    // Only the filter can add a token.
    const needsToken = source && this.policy.allowsDownloads() && this.registries.loginFor(new URL(source.url));
    if (this.isGranted(to) && !needsToken) {
      const scheme = { 443: "https", 80: "http" }[to.port];
      return { kind: "tunnel", to, proxy: scheme && this.registries.proxyTo(new URL(`${scheme}://${to.host}`)) };
    }
    const names = isLoopback(to.host) ? ["localhost", "127.0.0.1"] : [to.host];
    return (
      source && { kind: "filter", identity: source.url.startsWith("https:") ? this.authority?.issue(names) : undefined }
    );
  }

  /** The variables that make tools trust the gate, beside all that the user trusts. */
  private trust(visitor: Visitor, env: Record<string, string>): Record<string, string> {
    if (!this.authority) {
      const authority = new Authority();
      const all = [...trustedBy(this.project.env), authority.certificate];
      fs.writeFileSync(`${this.folder}/ca.pem`, all.join("\n"));
      fs.writeFileSync(`${this.folder}/ca.jks`, javaTrustStore(all));
      this.authority = authority;
    }
    // That one slows each start of Node down, and only Corepack and Yarn from 2 on need it.
    const needsNode =
      env.NODE_EXTRA_CA_CERTS ||
      /\b(corepack|pnpm)\b/.test(visitor.text) ||
      this.registries.toolsOf(visitor).some(({ words }) => words.test("yarn"));
    const names = [...BUNDLE_VARIABLES, "npm_config_cafile", "PIP_CERT", "CARGO_HTTP_CAINFO"].filter(
      (name) => needsNode || !name.startsWith("NODE_"),
    );
    const inside = this.doors ? INSIDE : this.folder;
    const java = `-Djavax.net.ssl.trustStore=${inside}/ca.jks -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStorePassword=changeit`;
    return {
      ...Object.fromEntries(names.map((name) => [name, `${inside}/ca.pem`])),
      MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} ${java}`.trim(),
    };
  }

  /** All share one network, so a job is taken to be the one that asks only while no command runs. */
  private suspects(): Visit[] {
    const commands = [...this.visits].filter(({ isJob }) => !isJob);
    return commands.length > 0 ? commands : [...this.visits];
  }

  private note(text: string): void {
    for (const { notes } of this.suspects()) if (notes.size < MOST_NOTES) notes.add(text);
  }
}

/** Every name but the machine's own is put to the gate. */
function nameFiles(): [string, string][] {
  const [resolver, hosts] = ["/etc/resolv.conf", "/etc/hosts"].map(realPathIfPresent);
  const own = textOf(hosts ?? "").match(/^(127\.|::1\s).*/gm) ?? [];
  const files: [string | undefined, string][] = [
    [resolver, `nameserver ${NAME_SERVER}\nsearch .\noptions timeout:30 attempts:1\n`],
    [hosts, [...own, `127.0.0.1 localhost ${os.hostname()}`, ""].join("\n")],
  ];
  return files.flatMap(([file, text]) => (file ? [[file, text]] : []));
}
