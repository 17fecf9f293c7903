// Where commands may download from: the registries that the user's own tools name, asked outside the project; those
// that only the project names, once the user has agreed; and the file hosts to which any of these lead.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { proxyFor, unusableProxy } from "../../support/proxies";
import { findProgram } from "../../workspace/processes/shells";
import { foldersAbove, isWithin, textOf } from "../files";
import { packageAt, type IndexKind } from "./links";
import type { Answered, Credentials, Passed } from "./relay";
import { endpointOf, isLiteral, isLoopback } from "../../support/endpoints";
import { settingsOf } from "./settings";
import { askNpm, mavenRepositories, netrcLogin, npmLogins, registry, TOOLS } from "./tools";
import type { Env, Finding, Login, Registry, Tool } from "./tools";

const ASK_TIMEOUT_MS = 20_000;
/** A tool that is only asked must not fetch itself first. */
const QUIET = {
  COREPACK_ENABLE_NETWORK: "0",
  RUSTUP_AUTO_INSTALL: "0",
  GOTOOLCHAIN: "local",
  npm_config_update_notifier: "false",
};
const LITERAL_URL = /:\/\/([^\s/]*@)?(localhost|\d+\.\d+\.\d+\.\d+|\[::1\])[:/]/;

type ProjectFiles = Record<string, IndexKind | undefined>;
const PROJECT_SETTINGS: ProjectFiles = {
  ...{ ".npmrc": "npm", ".yarnrc": "npm", ".yarnrc.yml": "npm", "pnpm-workspace.yaml": "npm" },
  ...{ "requirements.txt": "python", "pyproject.toml": "python", "uv.toml": "python" },
  ...{ ".cargo/config.toml": "cargo", "pom.xml": undefined },
};
const LOCKFILES: ProjectFiles = {
  ...{ "package-lock.json": undefined, "yarn.lock": undefined, "pnpm-lock.yaml": undefined, "uv.lock": undefined },
  "Cargo.lock": "cargo",
};
const NAMED =
  /(?:(?:registry(?:Server)?|index|index-url|find-links|resolved|tarball|(?:^|\{ )url|^source)["' =:]+|^-[if] +)(?:sparse\+)?(https?:\/\/[^\s"',}]+)/gim;

/** A command that is running. */
export interface Visitor {
  text: string;
  cwd: string;
  isJob: boolean;
}

export interface Project {
  roots: readonly string[];
  env: Env;
  /** Where this process finds a file as commands see it. */
  view(file: string): string;
  /** A program's output, from inside the wall. */
  runInside(cwd: string, words: string[]): Promise<string>;
}

export interface Source extends Registry {
  /** Only the project names it. */
  needsConsent?: boolean;
  /** It is reached only by redirects, each of which opens one address. */
  isByRedirect?: boolean;
}

const answers = new Map<Tool, { key: string; findings: Promise<Finding[]> }>();
const isRegistry = (finding: Finding): finding is Registry => "url" in finding;
const originOf = (url: string): string => new URL(url).origin;

export class Registries {
  private readonly fromTools = new Map<Tool, Finding[]>();
  private readonly fromProject = new Map<string, Source>();
  /** By origin. */
  private readonly followed = new Map<string, Source>();
  private readonly redirects = new Map<string, Source>();

  /** `proxies` are variables that outrank the project's. */
  constructor(
    private readonly project: Project,
    private readonly proxies: () => Env | undefined = () => undefined,
  ) {}

  /** Those that are known so far, the user's own first. */
  all(): Source[] {
    const own = [...this.fromTools.values()].flat().filter(isRegistry);
    return [...own, ...this.followed.values(), ...this.fromProject.values()];
  }

  at(host: string): Source[] {
    return this.all().filter(({ url }) => endpointOf(url).host === host);
  }

  /** Those for which no name is looked up. No tool is asked unless its settings hold such an address. */
  async literal(visitor: Visitor): Promise<Source[]> {
    const tools = TOOLS.filter((tool) =>
      LITERAL_URL.test(this.inputOf(tool).key.replace(/<!--.*?-->|\/\/0\.0\.0\.0/gs, "")),
    );
    await this.ask(tools);
    this.readProject(visitor, PROJECT_SETTINGS);
    return this.all().filter(({ url }) => isLiteral(endpointOf(url).host));
  }

  /** The tools that a command, or the project around it, speaks of. */
  toolsOf(visitor: Visitor): Tool[] {
    const has = (name: string): boolean =>
      this.foldersOf(visitor).some((it) => fs.existsSync(this.project.view(`${it}/${name}`)));
    const words = [visitor.text, ...["uv.lock", "Cargo.toml", ".yarnrc.yml", "yarn.lock"].filter(has)].join(" ");
    return TOOLS.filter((tool) => tool.words.test(words));
  }

  /** Gives their registries. Each answer holds until that tool's settings change. */
  async ask(tools: readonly Tool[]): Promise<Registry[]> {
    const asking = tools.map(async (tool) => {
      const { key, texts } = this.inputOf(tool);
      if (answers.get(tool)?.key !== key) {
        const findings = tool.ask({ env: this.project.env, texts, run: (...words) => this.runOutside(words) });
        answers.set(tool, { key, findings: findings.catch(() => []) });
      }
      const findings = (await answers.get(tool)?.findings) ?? [];
      this.fromTools.set(tool, findings);
      return findings.filter(isRegistry);
    });
    return (await Promise.all(asking)).flat();
  }

  async askProject(visitor: Visitor): Promise<void> {
    const { view, runInside } = this.project;
    this.readProject(visitor, { ...PROJECT_SETTINGS, ...LOCKFILES });
    const folder = this.foldersOf(visitor).find((it) => /registry *=.*\$\{/.test(textOf(view(`${it}/.npmrc`))));
    if (folder) this.addFromProject(await askNpm((...words) => runInside(folder, words)));
  }

  /** The one that this address belongs to. */
  sourceOf(url: string): Source | undefined {
    const same = this.all().filter((it) => !it.isByRedirect && originOf(it.url) === originOf(url));
    const around = same.filter((it) => url.startsWith(it.url)).sort((a, b) => b.url.length - a.url.length);
    const source = [...around, ...same].find((it) => !it.needsConsent) ?? this.redirects.get(url) ?? same[0];
    return source && { ...source, kind: this.redirects.get(url)?.kind ?? around.find((it) => it.kind)?.kind };
  }

  wayTo(address: string, { kind, proxy, caFile, insecure }: Source): Passed {
    const url = new URL(address);
    const isPage =
      kind === "cargo"
        ? url.pathname.endsWith("/config.json")
        : !/\/-\/|\.(whl|gz|zip|bz2|tgz|metadata)$/.test(url.pathname);
    return {
      ...{ caFile, insecure, index: isPage ? kind : undefined, ...this.loginFor(url) },
      proxy: this.proxyTo(url, proxy),
    };
  }

  proxyTo(url: URL, own?: string): string | undefined {
    const env = { ...this.project.env, ...this.proxies() };
    if (isLoopback(url.hostname)) return undefined;
    const chosen = proxyFor(own ? { ...env, https_proxy: own, http_proxy: own } : env, url);
    if (chosen && !chosen.proxy) throw new Error(unusableProxy(chosen.variable));
    return chosen?.proxy?.href;
  }

  /** Gives the addresses that may be fetched from now on. */
  follow({ url, origins, redirect }: Answered): string[] {
    const { kind, proxy, caFile } = this.sourceOf(url) ?? {};
    const from = new URL(url);
    const places = [...origins, ...(redirect ? [redirect.replace(/#.*/, "")] : [])].filter((it) => {
      // A registry elsewhere has no say over the user's own machine.
      const isLocal = /^(localhost$|127\.|\[|0\.|169\.254\.)/.test(endpointOf(it).host);
      return (!isLocal || isLoopback(from.hostname)) && !(originOf(it) === from.origin && this.sourceOf(it));
    });
    for (const place of places) {
      const isByRedirect = !origins.includes(place);
      const source = { url: originOf(place), proxy, caFile, isByRedirect };
      if (isByRedirect) this.redirects.set(place, { ...source, kind });
      if (!isByRedirect || !this.followed.has(source.url)) this.followed.set(source.url, source);
    }
    return places;
  }

  /** A token often opens more than packages, so it goes only to the registry's pages and to packages' files. */
  loginFor(url: URL): Credentials | undefined {
    const { env, roots } = this.project;
    const own = npmLogins(
      roots.map((root) => textOf(`${root}/.npmrc`)),
      env,
    ).filter(({ certFile }) => !certFile); // A project has no say over which of the user's keys is used.
    const logins = [...own, ...[...this.fromTools.values()].flat().filter((it): it is Login => !isRegistry(it))]
      .filter(({ prefix }) => prefix.startsWith(`//${url.host}/`))
      .sort((a, b) => b.prefix.length - a.prefix.length);
    const place = `//${url.host}${url.pathname}`;
    if (/(\.|%2e){2}|\/-\/(npm\/v1\/(tokens|user)|user|whoami|org|team)\b/i.test(place)) return undefined;
    const isFile = packageAt(new URL(url.href.replace(/\.metadata$/, ""))) !== undefined;
    const fitting = [...logins.filter(({ prefix }) => place.startsWith(prefix)), ...(isFile ? logins : [])];
    const named = [...this.fromTools.values()].flat().filter(isRegistry);
    const mayUseNetrc = named.some(
      (it) => it.kind !== "npm" && (isFile ? originOf(it.url) === url.origin : url.href.startsWith(it.url)),
    );
    const netrc = settingsOf(mayUseNetrc ? [env.NETRC ?? `${env.HOME}/.netrc`] : [])[0]?.[1] ?? "";
    const authorization = fitting.find((it) => it.authorization)?.authorization ?? netrcLogin(netrc, url.hostname);
    const { certFile, keyFile } = fitting.find((it) => it.certFile) ?? {};
    return authorization || certFile ? { authorization, certFile, keyFile } : undefined;
  }

  private inputOf(tool: Tool): { key: string; texts: string[] } {
    const { env } = this.project;
    const texts = settingsOf(tool.files(env)).map(([, text]) => text);
    const isUsed = (name: string): boolean =>
      tool.variables.test(name) ||
      /^(PATH|HOME)$/.test(name) ||
      texts.some((it) => it.includes(`{${name}`) || it.includes(`{env.${name}`));
    return { texts, key: JSON.stringify([texts, Object.entries(env).filter(([name]) => isUsed(name))]) };
  }

  private runOutside([name = "", ...args]: string[]): Promise<string> {
    const { env, roots } = this.project;
    const folders = env.PATH?.split(":").filter(
      (folder) => path.isAbsolute(folder) && !roots.some((root) => isWithin(root, folder)),
    );
    // Cargo tells its settings only as a nightly build would.
    const outside = { ...env, ...QUIET, RUSTC_BOOTSTRAP: "1", PATH: folders?.join(":") };
    const file = findProgram(name, outside);
    const options = { cwd: "/", env: outside, timeout: ASK_TIMEOUT_MS, maxBuffer: 2 ** 24 };
    return new Promise((resolve) =>
      file ? execFile(file, args, options, (error, output) => resolve(error ? "" : output)) : resolve(""),
    );
  }

  /** Its own, those that it enters, and those above them in the project. */
  private foldersOf({ text, cwd }: Visitor): string[] {
    const entered = [...text.matchAll(/(?:\bcd|--prefix|--dir|--directory|-C)[ =]+["']?([^\s;&"']+)/g)].map(
      ([, it = ""]) => path.resolve(cwd, it),
    );
    const folders = [...entered.slice(0, 5), cwd].flatMap((folder) => [folder, ...foldersAbove(folder).reverse()]);
    return [...new Set(folders)].filter((folder) => this.project.roots.some((root) => isWithin(root, folder)));
  }

  private readProject(visitor: Visitor, files: ProjectFiles): void {
    const lists = (visitor.text.match(/(?<=-r +)[\w./-]+/g) ?? []).map((name) => [name, "python"] as const);
    for (const folder of this.foldersOf(visitor)) {
      for (const [name, kind] of [...Object.entries(files), ...lists]) {
        const text = textOf(this.project.view(path.join(folder, name)));
        const urls =
          name === "pom.xml" ? mavenRepositories(text) : [...text.matchAll(NAMED)].map(([, url = ""]) => url);
        const places = name in LOCKFILES && !kind ? new Set(urls.map((url) => url.split("/", 3).join("/"))) : urls;
        this.addFromProject(
          [...places].flatMap((url) => registry(url, { kind, sample: kind === "cargo" ? "config.json" : undefined })),
        );
      }
    }
  }

  private addFromProject(findings: Finding[]): void {
    for (const { url, kind, sample } of findings.filter(isRegistry)) {
      if (!this.fromProject.get(url)?.kind) this.fromProject.set(url, { url, kind, sample, needsConsent: true });
    }
  }
}
