import { unescape } from "node:querystring";
import { ProxyAgent } from "undici";

export { Agent, fetch } from "undici";

export function proxyAgent(proxy: URL, more: Partial<ProxyAgent.Options> = {}): ProxyAgent {
  // For SOCKS, undici would send the login with its escapes.
  const login = { username: unescape(proxy.username), password: unescape(proxy.password) };
  return new ProxyAgent({ uri: proxy.href, proxyTunnel: false, ...login, ...more });
}
