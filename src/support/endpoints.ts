// One thing outside the wall that commands may connect to.
import net from "node:net";
import { t } from "./l10n";

export interface Endpoint {
  host: string;
  port: number;
}

const WEB_PORTS = [443, 80];

export const isLoopback = (host: string): boolean => /^(localhost|127\.0\.0\.1|\[::1\])$/.test(host);
/** No name server is asked for it, so its door has to be open before a command starts. */
export const isLiteral = (host: string): boolean => isLoopback(host) || net.isIPv4(host);
export const isSameEndpoint = (a: Endpoint, b: Endpoint): boolean =>
  a.port === b.port && (a.host === b.host || (isLoopback(a.host) && isLoopback(b.host)));
export const isSocket = (service: string): boolean => service.startsWith("/");

/** The one spelling of a service: `localhost:5432`, `db.example.com:5432`, `example.com`, or a socket's path. */
export function parseService(text: string): string {
  const given = text.trim();
  if (/^\/[^\0\n]*[^/\0\n]$/.test(given) && !/\/\.{0,2}\//.test(given)) return given;
  const address = /^:?\d+$/.test(given) ? `localhost:${given.replace(":", "")}` : given;
  const url = URL.parse(`tcp://${address}`);
  const host = URL.parse(`http://${url?.hostname}`)?.hostname.replace(/\.$/, "") ?? "";
  const isHost = isLoopback(host) || (/^[\w-]+(\.[\w-]+)*$/.test(host) && host !== "0.0.0.0");
  if (!url || !isHost || /[/@?#]/.test(address) || url.port === "0" || (isLoopback(host) && !url.port)) {
    throw new Error(t("{0} is not a port, a host, HOST:PORT, or the full path of a socket.", JSON.stringify(text)));
  }
  return (isLoopback(host) ? "localhost" : host) + (url.port && `:${url.port}`);
}

/** A host alone stands for its web ports. */
export function endpointsOf(service: string): Endpoint[] {
  const [host = "", port] = service.split(":");
  return isSocket(service) ? [] : (port ? [Number(port)] : WEB_PORTS).map((each) => ({ host, port: each }));
}

export function endpointOf(url: string): Endpoint {
  const { hostname, port, protocol } = new URL(url);
  return { host: hostname, port: Number(port || (protocol === "https:" ? 443 : 80)) };
}
