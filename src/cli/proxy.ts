import { unescape } from "node:querystring";
import type { Dispatcher } from "undici";
import { DeepSeekError, fromConnection } from "../deepseek/errors";
import { t } from "../support/l10n";
import { rootCause } from "../support/terminal-text";
import { isExempt } from "./no-proxy";

const SECURE = ["https_proxy", "HTTPS_PROXY"];
const PLAIN = ["http_proxy", "HTTP_PROXY"];
const ANY = ["all_proxy", "ALL_PROXY"];
const SCHEMES = ["http:", "https:", "socks:", "socks5:"];

/**
 * Node's own `fetch` ignores the proxy variables. undici's `EnvHttpProxyAgent` knows neither ALL_PROXY nor the ranges
 * and wildcards of NO_PROXY, so the proxy is chosen here. No host is exempt but those in NO_PROXY.
 */
export function proxyFetch(env: NodeJS.ProcessEnv): typeof fetch | undefined {
  const firstSet = (...names: string[]): string | undefined => names.find((name) => env[name]?.trim());
  const forSecure = firstSet(...SECURE, ...PLAIN, ...ANY);
  const forPlain = firstSet(...PLAIN, ...SECURE, ...ANY);
  if (!forSecure || !forPlain) return undefined;
  const exempt = env.no_proxy?.trim() || (env.NO_PROXY ?? "");
  const agents = new Map<string, Dispatcher>();
  let hasWorked = false;
  return async (url, init) => {
    const target = new URL(url as URL);
    if (isExempt(exempt, target)) return fetch(url, init);
    const variable = target.protocol === "https:" ? forSecure : forPlain;
    const proxy = proxyUrl(variable, env[variable] ?? "");
    // Loaded late, since it costs a third of a start.
    const undici = await import("./undici.vendor");
    // For SOCKS, undici would send the login with its escapes.
    const login = { username: unescape(proxy.username), password: unescape(proxy.password) };
    const dispatcher = agents.get(variable) ?? new undici.ProxyAgent({ uri: proxy.href, proxyTunnel: false, ...login });
    agents.set(variable, dispatcher);
    try {
      const response = await undici.fetch(target, { ...(init as object), dispatcher });
      hasWorked = true;
      return response as unknown as Response;
    } catch (error) {
      const { kind, details } = fromConnection(error, target.host);
      if (init?.signal?.aborted || kind === "certificate") throw error;
      const text = t(
        "The connection to {0} through the proxy {1} failed ({2}). Check the proxy, and {3}.",
        target.host,
        proxy.host,
        rootCause(error),
        variable,
      );
      throw new DeepSeekError("network", text, { unreachable: !hasWorked || details.unreachable });
    }
  };
}

/** Reads a variable as curl does. Its value is never shown, since it may hold a password. */
function proxyUrl(variable: string, value: string): URL {
  // cmd.exe keeps the quotes of `set HTTPS_PROXY="…"`.
  const bare = value.trim().replace(/^(["'])(.*)\1$/, "$2");
  // undici always lets a SOCKS proxy resolve names, which is what the "h" asks for.
  const address = bare.includes("://") ? bare.replace(/^socks5h:/i, "socks5:") : `http://${bare}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url?.hostname || !SCHEMES.includes(url.protocol)) {
    const text = t(
      "{0} is not a proxy that can be used. Write it as http://HOST:PORT or socks5://HOST:PORT, or unset it.",
      variable,
    );
    throw new DeepSeekError("proxy", text);
  }
  // A % that starts no escape stands for itself.
  for (const part of ["username", "password"] as const) url[part] = encodeURIComponent(unescape(url[part]));
  return url;
}
