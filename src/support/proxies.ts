// Which proxy the environment names for an address. undici's `EnvHttpProxyAgent` knows neither ALL_PROXY nor the ranges
// and wildcards of NO_PROXY.
import net from "node:net";
import { unescape } from "node:querystring";
import { t } from "./l10n";

const SECURE = ["https_proxy", "HTTPS_PROXY"];
const PLAIN = ["http_proxy", "HTTP_PROXY"];
const ANY = ["all_proxy", "ALL_PROXY"];
const SCHEMES = ["http:", "https:", "socks:", "socks5:"];

/** Node's pattern for IPv6 takes milliseconds to compile, which each start would pay. */
const ipVersion = (text: string): number => (text.includes(":") ? net.isIP(text) : net.isIPv4(text) ? 4 : 0);

export const hasProxy = (env: NodeJS.ProcessEnv): boolean =>
  [...SECURE, ...PLAIN, ...ANY].some((it) => env[it]?.trim());

/** No host is exempt but those in NO_PROXY. `proxy` is missing where the variable's value cannot be used. */
export function proxyFor(env: NodeJS.ProcessEnv, url: URL): { variable: string; proxy?: URL } | undefined {
  const names = url.protocol === "https:" ? [...SECURE, ...PLAIN, ...ANY] : [...PLAIN, ...SECURE, ...ANY];
  const variable = names.find((name) => env[name]?.trim());
  if (!variable || isExempt(env.no_proxy?.trim() || (env.NO_PROXY ?? ""), url)) return undefined;
  return { variable, proxy: proxyUrl(env[variable] ?? "") };
}

/** Its value is never shown, since it may hold a password. */
export function unusableProxy(variable: string): string {
  return t(
    "{0} is not a proxy that can be used. Write it as http://HOST:PORT or socks5://HOST:PORT, or unset it.",
    variable,
  );
}

/** Reads a variable as curl does. */
function proxyUrl(value: string): URL | undefined {
  // cmd.exe keeps the quotes of `set HTTPS_PROXY="…"`.
  const bare = value.trim().replace(/^(["'])(.*)\1$/, "$2");
  // undici always lets a SOCKS proxy resolve names, which is what the "h" asks for.
  const url = URL.parse(bare.includes("://") ? bare.replace(/^socks5h:/i, "socks5:") : `http://${bare}`);
  if (!url?.hostname || !SCHEMES.includes(url.protocol)) return undefined;
  // A % that starts no escape stands for itself.
  for (const part of ["username", "password"] as const) url[part] = encodeURIComponent(unescape(url[part]));
  return url;
}

/** Whether NO_PROXY names a URL's host, in curl's spellings or in those of Windows' list of exceptions. */
export function isExempt(list: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$|\.$/g, "");
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  return (list.toLowerCase().match(/[^\s,;"']+/g) ?? []).some((entry) => {
    const [, name = entry, onlyPort = port] = ipVersion(entry) === 6 ? [] : (/^(.+):(\d+)$/.exec(entry) ?? []);
    return onlyPort === port && covers(name.replace(/[[\]]|\.$/g, ""), host);
  });
}

function covers(name: string, host: string): boolean {
  if (name === "<local>") return !/[.:]/.test(host);
  const [address = "", bits] = name.split("/");
  if (ipVersion(address)) return inRange(host, address, bits);
  const pattern = name
    .replace(/^\*?\./, "")
    .replace(/[^\w*]/g, "\\$&")
    .replace(/\*+/g, ".*");
  // A name covers its subdomains. An address has none.
  return new RegExp(`^${ipVersion(host) ? "" : "(.+\\.)?"}${pattern}$`).test(host);
}

function inRange(host: string, address: string, bits: string | undefined): boolean {
  const [family, width] = ipVersion(address) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  const prefix = bits === undefined ? width : Number(/^\d+$/.exec(bits)?.[0]);
  if (!(prefix <= width) || ipVersion(host) !== ipVersion(address)) return false;
  const range = new net.BlockList();
  range.addSubnet(address, prefix, family);
  return range.check(host, family);
}
