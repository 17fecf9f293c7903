// How each package tool is asked where it downloads from. uv and Maven have no command that says so without a
// download, and Yarn from 2 on lives in the project, so their settings are read.
import path from "node:path";
import { unescape } from "node:querystring";
import { webUrl, type IndexKind } from "./links";
import type { Credentials, Way } from "./relay";

export type Env = Record<string, string | undefined>;

export interface Registry extends Way {
  url: string;
  kind?: IndexKind;
  /** A page that names its file host, for a tool that goes there straight from its cache or its lockfile. */
  sample?: string;
}

/** For the addresses that start with `prefix`, which has no scheme. */
export interface Login extends Credentials {
  prefix: string;
}

export type Finding = Registry | Login;

interface Asking {
  env: Env;
  /** The texts of the tool's settings, weakest first. */
  texts: string[];
  /** Its output, or nothing where it is absent or fails. */
  run(...words: string[]): Promise<string>;
}

export interface Tool {
  /** A command or a file's name that speaks of it. */
  words: RegExp;
  variables: RegExp;
  /** Weakest first. */
  files(env: Env): string[];
  ask(asking: Asking): Promise<Finding[]>;
}

type Fields = Record<string, unknown>;

const home = (env: Env, name: string): string => path.join(env.HOME ?? "", name);
const config = (env: Env, name: string): string => path.join(env.XDG_CONFIG_HOME ?? home(env, ".config"), name);
const string = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);
const fields = (value: unknown): Fields => Object(value) as Fields;
const basic = (login: string): string => `Basic ${Buffer.from(login).toString("base64")}`;
const found = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, it = ""]) => it);
const urlsIn = (text = ""): string[] => text.match(/https?:\/\/[^\s"',|\\\]]+/g) ?? [];
const expand = (text: string, env: Env): string =>
  text.replace(/\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}/g, (_, name: string, other = "") => env[name] ?? other);

function json(text: string): Fields {
  try {
    return fields(JSON.parse(text));
  } catch {
    return {};
  }
}

/** With its login, be that in the address or given. */
export function registry(
  address: unknown,
  { certFile, keyFile, ...more }: Omit<Registry, "url"> & Credentials = {},
  authorization?: string,
): Finding[] {
  const url = webUrl(string(address)?.replace(/^sparse\+/, ""));
  if (!url) return [];
  const prefix = `//${url.host}${url.pathname.replace(/\/?$/, "/")}`;
  authorization ??= url.username ? basic(unescape(`${url.username}:${url.password}`)) : undefined;
  const logins = [
    ...(authorization ? [{ prefix, authorization }] : []),
    ...(certFile ? [{ prefix, certFile, keyFile }] : []),
  ];
  return [{ ...more, url: url.protocol + prefix }, ...logins];
}

/** From the settings of npm, pnpm or yarn 1. */
export function npmRegistries(settings: Fields): Finding[] {
  const proxy = string(settings["https-proxy"]) ?? string(settings.proxy);
  const way = {
    kind: "npm",
    proxy,
    caFile: string(settings.cafile),
    insecure: settings["strict-ssl"] === false,
  } as const;
  return Object.entries(settings).flatMap(([key, url]) => (/(^|:)registry$/.test(key) ? registry(url, way) : []));
}

/** npm keeps these to itself. */
export function npmLogins(texts: readonly string[], env: Env): Login[] {
  const lines = texts.flatMap((text) => [
    ...expand(text, env).matchAll(/^\s*"?(\/\/[^\s="]+)"?\s*[= ]\s*"?([^"\r\n]*)/gm),
  ]);
  const values = new Map([
    ...lines.map(([, key = "", value = ""]) => [key, value.trim()] as const),
    ...Object.entries(env).map(([name, value]) => [name.replace(/^npm_config_/i, ""), value] as const),
  ]);
  return [...values].flatMap(([key, value]): Login | [] => {
    const [, place, kind] = /^(\/\/.*):(_authToken|_auth|_password|certfile)$/.exec(key) ?? [];
    if (!place || !value) return [];
    const prefix = place.replace(/\/?$/, "/");
    if (kind === "certfile") return { prefix, certFile: value, keyFile: values.get(`${place}:keyfile`) };
    const login = basic(`${values.get(`${place}:username`)}:${Buffer.from(value, "base64").toString()}`);
    const authorization = kind === "_password" ? login : `${kind === "_auth" ? "Basic" : "Bearer"} ${value}`;
    return { prefix, authorization };
  });
}

const npmFiles = (env: Env): string[] => [
  ...["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", env.NVM_BIN ? `${env.NVM_BIN}/../etc/npmrc` : ""],
  env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? home(env, ".npmrc"),
];

export const NPM: Tool = {
  words: /\b(np[mx]|corepack)\b/,
  variables: /^(npm_config_|COREPACK_)/i,
  files: npmFiles,
  ask: async ({ env, texts, run }) => [
    ...npmRegistries(json(await run("npm", "config", "list", "--json"))),
    ...registry(env.COREPACK_NPM_REGISTRY, { kind: "npm" }),
    ...npmLogins(texts, env),
  ],
};

export const askNpm = async (run: Asking["run"]): Promise<Finding[]> => NPM.ask({ env: {}, texts: [], run });

const PNPM: Tool = {
  words: /\bpnp[mx]\b/,
  variables: /^p?npm_config_/i,
  files: (env) => [...npmFiles(env), ...["rc", "auth.ini", "config.yaml"].map((name) => config(env, `pnpm/${name}`))],
  ask: async ({ env, texts, run }) => [
    ...npmRegistries(json(await run("pnpm", "config", "list", "--json"))),
    ...npmLogins(texts, env),
  ],
};

const YARN: Tool = {
  words: /\byarn(pkg|rc)?\b/,
  variables: /^(yarn|npm_config)_/i,
  files: (env) => [...npmFiles(env), home(env, ".yarnrc")],
  async ask({ env, texts, run }) {
    const parts = (await run("yarn", "config", "list", "--json")).split("\n").map((line) => json(line).data);
    return [...parts.flatMap((part) => npmRegistries(fields(part))), ...npmLogins(texts, env)];
  },
};

const YARN_BERRY: Tool = {
  words: YARN.words,
  variables: /^yarn_/i,
  files: (env) => [home(env, ".yarnrc.yml")],
  async ask({ env, texts: [text] }) {
    const all = fields(text && (await import("../../support/yaml.vendor")).parseYaml(expand(text, env)));
    const server = env.YARN_NPM_REGISTRY_SERVER ?? all.npmRegistryServer ?? "https://registry.yarnpkg.com";
    const [proxy, caFile] = [string(all.httpsProxy ?? all.httpProxy), string(all.httpsCaFilePath ?? all.caFilePath)];
    const entries: Fields[] = [
      { ...all, npmRegistryServer: server, npmAuthToken: env.YARN_NPM_AUTH_TOKEN ?? all.npmAuthToken },
      ...Object.values(fields(all.npmScopes)).map((scope) => ({ npmRegistryServer: server, ...fields(scope) })),
      ...Object.entries(fields(all.npmRegistries)).map(([url, it]) => ({
        ...fields(it),
        npmRegistryServer: url.replace(/^\/\//, "https://"),
      })),
    ];
    return entries.flatMap(({ npmRegistryServer: url, npmAuthToken, npmAuthIdent }) => {
      const [token, ident] = [string(npmAuthToken), string(npmAuthIdent)];
      const login = token ? `Bearer ${token}` : ident && (ident.includes(":") ? basic(ident) : `Basic ${ident}`);
      const client = { certFile: string(all.httpsCertFilePath), keyFile: string(all.httpsKeyFilePath) };
      return registry(url, { kind: "npm", proxy, caFile, insecure: all.enableStrictSsl === false, ...client }, login);
    });
  },
};

const PYPI = "https://pypi.org/simple";

const PIP: Tool = {
  words: /\b(pip[3x]?|python[\d.]*|tox|nox)\b/,
  variables: /^PIP_/,
  files: (env) => [
    ...["/etc/xdg/pip/pip.conf", "/etc/pip.conf", home(env, ".pip/pip.conf"), config(env, "pip/pip.conf")],
    env.PIP_CONFIG_FILE ?? "",
  ],
  async ask({ env, texts, run }) {
    const fromEnv = Object.entries(env).map(
      ([name, value]) => `${name.replace(/^PIP_/, "").replaceAll("_", "-")}=${value}`,
    );
    // Debian's Python has pip only in a virtual environment.
    const said =
      (await run("python3", "-m", "pip", "config", "list")) ||
      [...texts, ...fromEnv.filter((_, at) => PIP.variables.test(Object.keys(env)[at] ?? ""))].join("\n");
    const values = (key: string): string[] => found(said, new RegExp(`^(?:.*?\\.)?${key} *= *'?([^'\\n]*)`, "gim"));
    const indexes = values("index-url").length > 0 ? values("index-url") : [PYPI];
    const way = {
      kind: "python",
      proxy: values("proxy")[0],
      caFile: values("cert")[0],
      certFile: values("client-cert")[0],
    } as const;
    const unchecked = values("trusted-host").flatMap((hosts) => hosts.split(/\s+|\\n/));
    return urlsIn([...indexes, ...values("(?:extra-index-url|find-links)")].join(" ")).flatMap((url) => {
      const { host = "", hostname = "" } = webUrl(url) ?? {};
      return registry(url, { ...way, insecure: unchecked.includes(host) || unchecked.includes(hostname) });
    });
  },
};

const UV: Tool = {
  words: /\buvx?\b/,
  variables: /^UV_|^SSL_CLIENT_CERT$/,
  files: (env) => ["/etc/uv/uv.toml", config(env, "uv/uv.toml"), env.UV_CONFIG_FILE ?? ""],
  ask({ env, texts }) {
    const text = texts.join("\n").replace(/^\s*#.*/gm, "");
    const named = (name: string | undefined, url: string): Finding[] => {
      const variable = `UV_INDEX_${name?.toUpperCase().replace(/\W/g, "_")}`;
      const password = env[`${variable}_PASSWORD`];
      const login = password && basic(`${env[`${variable}_USERNAME`] ?? ""}:${password}`);
      return registry(url, { kind: "python", sample: "pip/", certFile: env.SSL_CLIENT_CERT }, login);
    };
    const given = ["DEFAULT_INDEX", "INDEX", "INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS"].map((it) => env[`UV_${it}`]);
    const hasDefault = env.UV_DEFAULT_INDEX ?? env.UV_INDEX_URL ?? /default *= *true|^index-url/m.test(text);
    return Promise.resolve([
      ...[...given.join(" ").matchAll(/(?:([\w-]+)=)?(https?:\S+)/g)].flatMap(([, name, url = ""]) => named(name, url)),
      ...text.split(/^(?=\[)/m).flatMap((table) => {
        const lines = found(table, /(?:(?<![\w-])url|index-url|find-links) *= *(\[[^\]]*|\S+)/g).join(" ");
        return urlsIn(lines).flatMap((url) => named(found(table, /^name *= *"(.*)"/gm)[0], url));
      }),
      ...(hasDefault ? [] : named(undefined, PYPI)),
    ]);
  },
};

const CARGO: Tool = {
  words: /\bcargo\b/i,
  variables: /^CARGO_/,
  files: (env) =>
    ["config", "config.toml", "credentials", "credentials.toml"].map((name) =>
      path.join(env.CARGO_HOME ?? home(env, ".cargo"), name),
    ),
  async ask({ env, texts, run }) {
    const said = await run("cargo", "-Zunstable-options", "config", "get", "--format", "json");
    const { source, registries, http } = json(said);
    const [proxy, caFile] = [env.CARGO_HTTP_PROXY ?? fields(http).proxy, env.CARGO_HTTP_CAINFO ?? fields(http).cainfo];
    const way = { kind: "cargo", sample: "config.json", proxy: string(proxy), caFile: string(caFile) } as const;
    const fromEnv = Object.entries(env).map(
      ([name, index]) => [/^CARGO_REGISTRIES_(.+)_INDEX$/.exec(name)?.[1], { index }] as const,
    );
    const named = [...Object.entries(fields(source)), ...Object.entries(fields(registries)), ...fromEnv];
    const isReplaced = fields(fields(source)["crates-io"])["replace-with"];
    return [
      ...(said && !isReplaced ? registry("https://index.crates.io", way) : []),
      ...named.flatMap(([name, entry]) => {
        if (!name) return [];
        const tables = texts.flatMap((text) => text.split(/^(?=\[)/m));
        const own = tables.filter((table) => table.replaceAll('"', "").startsWith(`[registries.${name}]`)).join("");
        const token = env[`CARGO_REGISTRIES_${name.toUpperCase().replaceAll("-", "_")}_TOKEN`];
        const { index, registry: url = index } = fields(entry);
        return registry(url, way, token ?? found(own, /^token *= *["'](.*)["']/gm).at(-1));
      }),
    ];
  },
};

const GO: Tool = {
  words: /\bgo\b/,
  variables: /^GO(PROXY|SUMDB|ENV|ROOT)$/,
  files: (env) => [env.GOENV ?? config(env, "go/env")],
  async ask({ run }) {
    const { GOPROXY, GOSUMDB } = json(await run("go", "env", "-json", "GOPROXY", "GOSUMDB"));
    const [name = "off", url = `https://${name.split("+")[0]}`] = string(GOSUMDB)?.split(" ") ?? [];
    return [...urlsIn(string(GOPROXY)), ...(name === "off" ? [] : [url])].flatMap((it) => registry(it));
  },
};

const elements = (xml: string, name: string): string[] =>
  found(xml.replace(/<!--[^]*?-->/g, ""), new RegExp(`<${name}>\\s*([^]*?)\\s*</${name}>`, "g"));
const valueIn = (xml: string, name: string): string | undefined =>
  elements(xml, name)[0]?.replace(/&(amp|lt|gt);/g, (_, it: string) => ({ lt: "<", gt: ">" })[it] ?? "&");

export const mavenRepositories = (xml: string): string[] =>
  elements(xml, "(?:repositories|pluginRepositories)").flatMap((list) => elements(list, "url"));

const MAVEN: Tool = {
  words: /\b(mvn[wd]?|pom\.xml)\b/,
  variables: /^MAVEN_(HOME|ARGS)$/,
  files: (env) => [
    ...["/etc/maven/settings.xml", env.MAVEN_HOME ? `${env.MAVEN_HOME}/conf/settings.xml` : ""],
    home(env, ".m2/settings.xml"),
  ],
  ask({ env, texts }) {
    const xml = expand(texts.toReversed().join("\n"), env);
    const loginIn = (it: string): string => `${valueIn(it, "username")}:${valueIn(it, "password")}`;
    const [proxy] = elements(xml, "proxy")
      .filter((it) => valueIn(it, "active") !== "false")
      .map(
        (it) =>
          `http://${valueIn(it, "username") ? `${loginIn(it)}@` : ""}${valueIn(it, "host")}:${valueIn(it, "port") ?? 8080}`,
      );
    const all = elements(xml, "(?:mirror|repository|pluginRepository)").filter((it) => !valueIn(it, "blocked"));
    const isMirrored = all.some((it) => /(^|,)(\*|central|external:\*)(,|$)/.test(valueIn(it, "mirrorOf") ?? ""));
    return Promise.resolve([
      ...all.flatMap((it) => {
        const server = elements(xml, "server").find((each) => valueIn(each, "id") === valueIn(it, "id"));
        const login = server && valueIn(server, "password") ? basic(loginIn(server)) : undefined;
        return registry(valueIn(it, "url"), { proxy }, login);
      }),
      ...(isMirrored ? [] : registry("https://repo.maven.apache.org/maven2", { proxy })),
    ]);
  },
};

export const TOOLS: readonly Tool[] = [NPM, PNPM, YARN, YARN_BERRY, PIP, UV, CARGO, GO, MAVEN];

/** pip, uv and Go take a host's login from ~/.netrc. */
export function netrcLogin(text: string, host: string): string | undefined {
  const entry = text.split(/\b(?=machine\s|default\s)/).find((it) => it.split(/\s+/)[1] === host) ?? "";
  const [[login = ""], [password]] = [found(entry, /\slogin\s+(\S+)/g), found(entry, /\spassword\s+(\S+)/g)];
  return password && basic(`${login}:${password}`);
}
