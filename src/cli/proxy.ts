import type { Dispatcher } from "undici";
import { DeepSeekError, fromConnection } from "../deepseek/errors";
import { t } from "../support/l10n";
import { rootCause } from "../support/terminal-text";
import { hasProxy, proxyFor, unusableProxy } from "../support/proxies";

/** Node's own `fetch` ignores the proxy variables. */
export function proxyFetch(env: NodeJS.ProcessEnv, direct?: typeof fetch): typeof fetch | undefined {
  if (!hasProxy(env)) return direct;
  const agents = new Map<string, Dispatcher>();
  let hasWorked = false;
  return async (url, init) => {
    const target = new URL(url as URL);
    const chosen = proxyFor(env, target);
    if (!chosen) return (direct ?? fetch)(url, init);
    const { variable, proxy } = chosen;
    if (!proxy) throw new DeepSeekError("proxy", unusableProxy(variable));
    // Loaded late, since it costs a third of a start.
    const undici = await import("../support/undici.vendor");
    const dispatcher = agents.get(variable) ?? undici.proxyAgent(proxy);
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
