import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JsonObject } from "../../../support/json";
import { t } from "../../../support/l10n";
import { unmarkLongNumbers } from "../../../support/long-numbers";
import { rootCause } from "../../../support/terminal-text";
import { VERSION } from "../../../support/version";
import type { ToolProgress } from "../../../tools/tool";
import { LoginNeeded, storedLogin, type Challenge, type SecretStore } from "./oauth";
import { ProcessTransport } from "./process-transport";
import { endpointOf, inWholeMessages } from "./server-fetch";
import type { HttpSpec, ServerSpec } from "./spec";
import { EitherRevision } from "./stateless";

const REQUEST_TIMEOUT_MS = 60_000;
const PING_TIMEOUT_MS = 10_000;
const GOODBYE_MS = 1000;
const NEVER_MS = 2 ** 31 - 1;

type Sdk = typeof import("./mcp-sdk.vendor");

export interface Surroundings {
  /** For a server's process; the DeepSeek key must be out of it already. */
  env: Record<string, string>;
  fetch?: typeof fetch;
  secrets?: SecretStore;
}

export interface RequestOptions {
  signal?: AbortSignal;
  /** Progress starts it again. */
  timeoutMs?: number;
  onProgress?(progress: Extract<ToolProgress, { kind: "progress" }>): void;
}

export interface SessionEvents {
  log(line: string): void;
  toolsChanged(): void;
  lost(reason: Error): void;
}

/** The server no longer knows the session, and so did not act on the request. */
export class SessionExpired extends Error {}

/** One connection to a server, from its handshake to its end. */
export class Session {
  private client?: Client;
  private transport?: Transport;
  private revision?: EitherRevision;
  private challenge: Challenge = {};
  private failure?: Error;
  private ready = false;
  private probing = false;
  private closing?: Promise<void>;

  constructor(
    private readonly sdk: Sdk,
    private readonly spec: ServerSpec,
    private readonly surroundings: Surroundings,
    private readonly events: SessionEvents,
  ) {}

  get instructions(): string | undefined {
    return this.client?.getInstructions();
  }

  /** It has no time limit of its own, since `initialize` may not be cancelled: close the session instead. */
  async open(): Promise<void> {
    const { spec, sdk } = this;
    try {
      if (spec.transport !== "stdio") await this.openHttp(spec);
      else await this.connect(new ProcessTransport(sdk, spec, this.surroundings.env, this.events.log));
      this.ready = true;
    } catch (error) {
      throw this.explained(error);
    }
  }

  async request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    const { signal, onProgress, timeoutMs = REQUEST_TIMEOUT_MS } = options;
    const { client, sdk } = this;
    const [area = ""] = method.split("/");
    signal?.throwIfAborted();
    if (!client) throw new Error(t("It is not connected."));
    if (method.endsWith("/list") && !(client.getServerCapabilities() as JsonObject | undefined)?.[area]) return {};
    // The SDK never lets go of a signal, and would cancel this request long after its answer.
    const cancel = new AbortController();
    const onAbort = (): void => cancel.abort("The user stopped it.");
    signal?.addEventListener("abort", onAbort);
    try {
      return await client.request({ method, params }, sdk.ResultSchema, {
        signal: cancel.signal,
        timeout: timeoutMs,
        resetTimeoutOnProgress: true,
        onprogress:
          onProgress &&
          (({ progress, total, message }) => onProgress({ kind: "progress", done: progress, total, message })),
      });
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof sdk.McpError && error.code === Number(sdk.ErrorCode.RequestTimeout)) {
        throw new Error(t("It did not answer within {0} s.", timeoutMs / 1000), { cause: error });
      }
      const reason = this.explained(error);
      if (reason instanceof LoginNeeded || reason instanceof SessionExpired) this.lose(reason);
      throw reason;
    } finally {
      signal?.removeEventListener("abort", onAbort);
    }
  }

  close(): Promise<void> {
    return (this.closing ??= this.end());
  }

  private async end(): Promise<void> {
    const { transport } = this;
    if (transport instanceof this.sdk.StreamableHTTPClientTransport && !this.failure) {
      const timer = setTimeout(() => void transport.close(), GOODBYE_MS);
      await transport.terminateSession().catch(() => {});
      clearTimeout(timer);
    }
    await transport?.close();
  }

  private async openHttp(spec: HttpSpec): Promise<void> {
    const { sdk, surroundings } = this;
    const { url, headers } = endpointOf(spec);
    const authProvider = surroundings.secrets && (await storedLogin(surroundings.secrets, spec));
    const options = { authProvider, fetch: this.fetchFor(url, headers) };
    if (spec.transport === "sse") return this.connect(new sdk.SSEClientTransport(url, options));
    try {
      await this.connect(new sdk.StreamableHTTPClientTransport(url, options));
    } catch (error) {
      const byStatus = error instanceof sdk.StreamableHTTPError && [400, 404, 405, -1].includes(error.code ?? 0);
      // A server of the oldest kind may refuse a POST in the words of the newest.
      if (!byStatus && !(error instanceof sdk.McpError && this.revision?.wasRefused)) throw error;
      await this.connect(new sdk.SSEClientTransport(url, options)).catch((second: unknown) => {
        throw second instanceof sdk.SseError && second.code !== 401 ? error : second;
      });
    }
  }

  /** The SDK would send the user's headers to the authorization server too. */
  private fetchFor(server: URL, own: Headers): (url: string | URL, init?: RequestInit) => Promise<Response> {
    return async (url, init) => {
      const headers = new Headers(init?.headers);
      if (new URL(url).origin === server.origin) own.forEach((value, name) => headers.set(name, value));
      const body = typeof init?.body === "string" ? unmarkLongNumbers(init.body) : init?.body;
      const send = (more: Record<string, string>): Promise<Response> =>
        (this.surroundings.fetch ?? fetch)(url, {
          ...init,
          body,
          headers: { ...Object.fromEntries(headers), ...more },
        });
      const response = await (this.revision?.post(init?.body, send) ?? send({}));
      if (response.headers.has("www-authenticate")) {
        const { resourceMetadataUrl, scope } = this.sdk.extractWWWAuthenticateParams(response);
        this.challenge = { resourceMetadataUrl, scope };
      }
      return inWholeMessages(response, (error) => this.lose(error));
    };
  }

  private async connect(transport: Transport): Promise<void> {
    if (this.closing) throw new Error(t("It is not connected."));
    // No roots are offered: a file server would put them in place of the folders that the user gave it.
    const client = new this.sdk.Client({ name: "reasonix-pair", version: VERSION });
    [this.client, this.transport] = [client, transport];
    client.onclose = () => this.lose(this.explained(new Error(t("The connection closed."))));
    client.onerror = (error) => this.noticeError(error);
    client.fallbackNotificationHandler = ({ method, params }) => {
      if (method === "notifications/tools/list_changed") this.events.toolsChanged();
      if (method === "notifications/message")
        this.events.log(`${String(params?.level)}: ${JSON.stringify(params?.data)}`);
      return Promise.resolve();
    };
    this.revision = new EitherRevision(transport);
    await client.connect(this.revision, { timeout: NEVER_MS });
  }

  /** The HTTP transports never report a dead server as closed. */
  private noticeError(error: Error): void {
    if (!this.ready || this.closing) return;
    this.events.log(rootCause(error));
    // Its event source would reconnect by itself, to a session that had no handshake.
    if (error instanceof this.sdk.SseError) return this.lose(new Error(t("The connection closed.")));
    if (this.spec.transport === "stdio" || this.probing) return;
    this.probing = true;
    this.client
      ?.ping({ timeout: PING_TIMEOUT_MS })
      .catch((failure: unknown) => {
        if (!(failure instanceof this.sdk.McpError)) this.lose(this.explained(failure));
      })
      .finally(() => (this.probing = false));
  }

  private lose(reason: Error): void {
    if (!this.ready || this.closing || this.failure) return;
    this.failure = reason;
    this.events.lost(reason);
  }

  private explained(error: unknown): Error {
    const { sdk, transport } = this;
    if (transport instanceof ProcessTransport && transport.failure) return new Error(transport.failure);
    if (error instanceof sdk.McpError) {
      return this.failure ? new Error(this.failure.message) : error;
    }
    const status = error instanceof sdk.StreamableHTTPError || error instanceof sdk.SseError ? error.code : undefined;
    if (error instanceof sdk.UnauthorizedError || status === 401) return new LoginNeeded(this.challenge);
    if (status === 404 && this.ready) return new SessionExpired(t("The connection closed."));
    return new Error(status && status > 0 ? `HTTP ${status}. ${rootCause(error)}` : rootCause(error));
  }
}
