// The wall around a copy on macOS. Seatbelt can only refuse a path, and has no network of its own to give: so commands
// get a home of links to what they are shown, the user's project is unreadable, and the gate is a proxy on loopback.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { t } from "../../support/l10n";
import { runChild } from "../../workspace/processes/child";
import { quoted } from "../../workspace/processes/shells";
import { isFolder, isWithin, look, namesIn, realPathIfPresent, textOf } from "../files";
import type { Gate } from "../gate/gate";
import { toolSettings, withoutCredentials } from "../gate/settings";
import { helperArguments } from "../helper";
import { NoSuchFolder, RunnerError } from "../runner";
import { Access } from "./access";
import { CEILINGS, limitsFor, memoryBelow, watchCeilings } from "./ceilings";
import { unknownProblem } from "./failure";
import { withoutWaysOut } from "./hidden";
import { gateOf } from "./passage";
import { PrivateFolders } from "./private-folders";
import type { Allowance, CopySite, Outcome, Program, Wall, WallMaker, WallOptions } from "./wall";

/** No program starts without these. */
const OWN_SYSTEM = [
  "/dev",
  "/proc",
  "/System",
  "/Library",
  "/Applications",
  "/private/var/db",
  "/private/var/select",
  "/private/var/run/resolv.conf",
];
/** A second way to all of the user's files. */
const DATA_VOLUME = "/System/Volumes/Data";
const DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/dtracehelper"];
/** What runs outside the wall must not be found by a command's PATH. */
const OUTSIDE = { PATH: "/usr/bin:/bin" };
const MOVED =
  /^(HOME|XDG_\w+_HOME|\w*(CACHE|cache|USERCONFIG|userconfig)\w*|(CARGO|PNPM|GRADLE_USER)_HOME|CARGO_TARGET_DIR|GOPATH|GIT_CONFIG_GLOBAL|PIP_CONFIG_FILE)$/;

/** Of paths within each other, the innermost decides. */
export interface Policy {
  command: string;
  denied: string[];
  readable: string[];
  writable: string[];
  /** Sockets, and folders of sockets, that can be connected to. */
  sockets: string[];
  network: boolean;
}

export interface BackEnd {
  /** Makes the gate's proxy listen, and gives the port on which commands find it. `folder` is empty. */
  listen(proxy: net.Server, folder: string): Promise<number>;
  /** The line of shell that runs the command under the policy. */
  lineFor(policy: Policy, folder: string): Promise<string>;
}

export const MACOS: BackEnd = {
  async listen(proxy) {
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    return (proxy.address() as net.AddressInfo).port;
  },
  lineFor: (policy) =>
    new Promise((resolve, reject) => {
      const options = { cwd: __dirname, env: { ...OUTSIDE, ELECTRON_RUN_AS_NODE: "1" } };
      const words = helperArguments("seatbelt.js", "wall/seatbelt-line.ts");
      const child = execFile(process.execPath, words, options, (error, line, said) =>
        error ? reject(new RunnerError(unknownProblem(said || error.message))) : resolve(line),
      );
      child.stdin?.on("error", () => {}).end(JSON.stringify(policy));
    }),
};

class Seatbelt implements Wall {
  isAlive = true;
  private readonly access: Access;
  private readonly folders: PrivateFolders;
  private readonly folder: string;
  private readonly temp: string;
  private readonly gate: Gate | undefined;
  /** Other users of the machine can connect to the proxy too. */
  private readonly login = `pair:${randomUUID()}`;
  private readonly proxy = net.createServer({ pauseOnConnect: true }, (it) => this.gate?.proxyFor(it, this.login));
  private readonly port: Promise<number>;
  private readonly lines = new Map<string, string>();
  private borrowed: string[] = [];

  constructor(
    private readonly options: WallOptions,
    private readonly site: CopySite,
    private readonly backEnd: BackEnd,
  ) {
    this.access = new Access(options, site.git, path.dirname(site.top));
    this.folders = new PrivateFolders(site.own, this.access.zones, options.env, String);
    // A socket's path can have only 104 bytes.
    fs.mkdirSync((this.temp = path.join(site.own, "t")), { recursive: true });
    this.folder = site.newFolder();
    this.gate = gateOf(this, options, site, (file) => site.files + file);
    this.port = backEnd.listen(this.proxy.unref(), this.folder);
  }

  async prepare(text: string, isBusy: boolean): Promise<void> {
    const { access, folders } = this;
    const port = await this.port;
    access.notePathsIn(text, (file) => isWithin(this.site.top, file));
    this.borrowed = this.aroundOurs(folders.borrowed(access.shown()));
    if (isBusy) return;
    await folders.seed([text, ...this.options.roots.flatMap(namesIn)].join(" "));
    const redacted = access.redacted(false);
    for (const file of this.borrowed) {
      const real = realPathIfPresent(file) ?? file;
      const shown = redacted.get(real);
      if (shown === undefined) folders.link(file, real);
      else folders.write(file, shown);
    }
    const maven = `${realPathIfPresent(this.options.env.HOME ?? "")}/.m2/settings.xml`;
    const real = realPathIfPresent(maven) ?? maven;
    folders.write(maven, withMavenProxy(redacted.get(real) ?? textOf(real), this.login, port));
  }

  async run(
    program: Program,
    { network = false, reveal = [], isJob = false, isOurs }: Allowance = {},
  ): Promise<Outcome> {
    const { file, args, cwd } = program;
    if (!isFolder(`${cwd}/.`)) throw new NoSuchFolder(cwd);
    const revealed = this.aroundOurs(reveal.flatMap((it) => realPathIfPresent(it) ?? []));
    for (const each of revealed) if (!look(this.view(each))) this.folders.link(each, each);
    const settled = this.moved(toolSettings(program.env, network).env);
    const own = network ? settled : withoutWaysOut(settled);
    const visitor = { text: [file, ...args].join(" "), cwd: cwd.replace(this.site.files, ""), isJob };
    const passage = isOurs || network ? undefined : await this.gate?.admit(visitor, own, false);
    const notes: string[] = [];
    try {
      const env = passage ? throughProxy(passage.env, this.login, await this.port) : own;
      const policy = this.policyFor(network, revealed, passage?.binds.map(([source]) => source) ?? []);
      const key = JSON.stringify(policy);
      const line = this.lines.get(key) ?? (await this.backEnd.lineFor(policy, this.folder));
      this.lines.set(key, line);

      const { ceilings = CEILINGS } = this.options;
      const words = [
        "/usr/bin/env",
        "-i",
        ...Object.entries(env).map((it) => it.join("=")),
        "/usr/bin/nice",
        "-n",
        "5",
      ];
      const PAIR_SCRIPT = `${limitsFor(this.folder, ceilings)}; cd${quoted([cwd], "bash")} && exec${quoted([...words, file, ...args], "bash")}`;
      const cut = new AbortController();
      let stopWatching = (): void => {};
      const ending = await runChild({
        ...{ ...program, file: "/bin/sh", args: ["-c", `exec ${line}`], cwd: "/", env: { ...OUTSIDE, PAIR_SCRIPT } },
        signal: AbortSignal.any([cut.signal, ...(program.signal ? [program.signal] : [])]),
        realPipes: true,
        onStart: (pid) => {
          const end = (why: string): void => (notes.push(`it was ended ${why}`), cut.abort());
          stopWatching = watchCeilings({ ceilings, folder: this.folder, memory: memoryBelow(pid), end });
          program.onStart?.(pid);
        },
      }).finally(() => stopWatching());
      const isKeptFrom = (it: string): boolean => this.isKept(policy, realPathIfPresent(it));
      return { ending: cut.signal.aborted ? { kind: "signal", signal: "SIGKILL" } : ending, notes, isKeptFrom };
    } finally {
      notes.push(...(passage?.end() ?? []));
    }
  }

  view(file: string): string {
    const isCopied = this.site.copied.some((folder) => isWithin(folder, file));
    return (isCopied ? undefined : this.folders.view(file)) ?? this.site.files + file;
  }

  original(folder: string): string {
    return folder;
  }

  crossing(): undefined {
    return undefined;
  }

  close(): Promise<void> {
    this.isAlive = false;
    this.gate?.close();
    this.proxy.close();
    return Promise.resolve(this.site.discard(this.folder));
  }

  /** Less the user's project and the trees. They cannot be refused within what is readable, as parts of them are. */
  private aroundOurs(files: readonly string[]): string[] {
    const ours = [...this.site.copied, path.dirname(this.site.top)];
    return files.flatMap((file) => {
      if (ours.some((it) => isWithin(it, file))) return [];
      const isAround = ours.some((it) => isWithin(file, it));
      return isAround ? this.aroundOurs(namesIn(file).map((name) => path.join(file, name))) : [file];
    });
  }

  private policyFor(network: boolean, revealed: readonly string[], passed: readonly string[]): Policy {
    const { access, site } = this;
    const covered = [
      ...access.unnamedHidden(),
      ...[...access.redacted(false).keys()].filter((it) => this.isRefused(it)),
    ].filter((it) => !revealed.includes(it));
    const shown = [...this.borrowed, ...this.aroundOurs(OWN_SYSTEM), ...this.folders.seeded, process.execPath];
    const readable = [...shown.filter((it) => !covered.includes(it)), ...revealed, ...site.originals(), ...passed];
    const writable = [site.files, site.own];
    const unshown = namesIn("/")
      .map((name) => `/${name}`)
      .filter((it) => isFolder(it) && !readable.includes(it));
    // Elsewhere they are refused already, and naming them would refuse what is readable within them.
    const inReadable = covered.filter((file) => readable.some((it) => it !== file && isWithin(it, file)));
    return {
      ...{ command: 'eval "$PAIR_SCRIPT"', network, sockets: [...writable, ...passed] },
      denied: [...unshown, DATA_VOLUME, ...inReadable],
      readable: [...readable, ...writable],
      writable: [...writable, ...DEVICES],
    };
  }

  /** Nothing can stand in for a tool's own settings, without which it does not start. Maven's has examples of logins. */
  private isRefused(redacted: string): boolean {
    const text = textOf(redacted).replace(/<!--[^]*?-->/g, "");
    return !!this.folders.zoneOf(redacted) || withoutCredentials((this.options.redact ?? String)(text)) !== text;
  }

  private isKept({ denied, readable }: Policy, file: string | undefined): boolean {
    if (!file || [...this.site.copied, this.site.top].some((it) => isWithin(it, file) || isWithin(file, it)))
      return false;
    const depth = (folders: string[]): number =>
      Math.max(0, ...folders.filter((it) => isWithin(it, file)).map((it) => it.length));
    return depth(denied) > depth(readable) && !readable.some((it) => isWithin(file, it));
  }

  /** The variables that name a folder which tools write to, or their settings, lead to the commands' own. */
  private moved(env: Record<string, string>): Record<string, string> {
    const entries = Object.entries(env).map(([name, value]): [string, string] => {
      const real = MOVED.test(name) && path.isAbsolute(value) && (realPathIfPresent(value) ?? value);
      const isOwn = real && !isWithin(this.site.top, real) && !this.borrowed.some((it) => it === real && isFolder(it));
      return [name, (isOwn && this.folders.view(real)) || value];
    });
    const moved = Object.fromEntries(entries);
    // Java takes these from no variable, and its options cannot be quoted.
    const java = [`-Duser.home=${moved.HOME}`, `-Djava.io.tmpdir=${this.temp}`, "-Djava.net.preferIPv4Stack=true"];
    const options = (name: string): string => [env[name], ...java.filter((it) => !/\s/.test(it))].join(" ").trim();
    return {
      ...{ ...moved, TMPDIR: this.temp, xcrun_db: `${this.temp}/xcrun_db`, PAIR_DIRECT: "*" },
      ...{ MAVEN_OPTS: options("MAVEN_OPTS"), GRADLE_OPTS: options("GRADLE_OPTS") },
    };
  }
}

/** Maven takes a proxy's login only from its settings. */
function withMavenProxy(settings: string, login: string, port: number): string {
  const [username, password] = login.split(":");
  const fields = { id: "gate", host: "127.0.0.1", port, username, password, nonProxyHosts: "${env.PAIR_DIRECT}" };
  const proxy = Object.entries(fields).map(([name, value]) => `<${name}>${value}</${name}>`);
  const whole = settings.includes("</settings>") ? settings : "<settings></settings>";
  return whole.replace("</settings>", () => `<proxies><proxy>${proxy.join("")}</proxy></proxies></settings>`);
}

function throughProxy(env: Record<string, string>, login: string, port: number): Record<string, string> {
  const names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
  const direct = "localhost,127.0.0.1,::1";
  return {
    ...{ ...env, no_proxy: direct, NO_PROXY: direct, PAIR_DIRECT: "localhost|127.0.0.1" },
    ...Object.fromEntries(names.map((name) => [name, `http://${login}@127.0.0.1:${port}`])),
    // pip would ask the keychain about the gate's certificate. The gate checks the registry's.
    PIP_TRUSTED_HOST: `${env.PIP_TRUSTED_HOST ?? ""} pypi.org files.pythonhosted.org`.trim(),
  };
}

export function seatbelt(backEnd: BackEnd): WallMaker {
  return {
    name: "seatbelt",
    atRealPath: false,
    gaps: {
      trials: ["port"],
      describe: () => [
        t("Seatbelt cannot part loopback: commands reach your own servers there, and others can reach theirs."),
        t("It cannot hide your preferences, or end a daemon that has left its command's process group."),
        t("Only programs that take a proxy reach a registry or a granted host. Go's downloads need the network."),
      ],
    },
    async open(options, site) {
      const wall = new Seatbelt(options, site, backEnd);
      await wall.prepare("", false).catch((error: unknown) => wall.close().then(() => Promise.reject(error as Error)));
      return wall;
    },
  };
}
