import type { Transport, TransportSendOptions } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage, JSONRPCRequest } from "@modelcontextprotocol/sdk/types.js";
import { objectsIn, parseJson, type JsonObject } from "../../../support/json";
import { t } from "../../../support/l10n";
import { digitsOf } from "../../../support/long-numbers";
import { plainLine } from "../../../support/terminal-text";
import { isObject } from "../../../support/user-files";

const STATELESS_REVISION = "2026-07-28";
const UNSUPPORTED_REVISION = -32022;
/** Also a mismatch of headers, and an invalid request, method or parameter, as a server without a handshake sees it. */
const REFUSALS: readonly unknown[] = [UNSUPPORTED_REVISION, -32020, -32600, -32601, -32602];
const META = "io.modelcontextprotocol";

/**
 * The SDK knows only the revisions that begin with a handshake. Where a server refuses that, this speaks the stateless
 * revision for it: `server/discover` stands in for `initialize`, and each request says who is asking.
 */
export class EitherRevision implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: Transport["onmessage"];
  private handshake?: JSONRPCRequest;
  /** Why the handshake was refused. Set from then on. */
  private refusal?: { code: number; message: string; data?: unknown };
  private readonly inputSchemas = new Map<unknown, unknown>();

  constructor(private readonly inner: Transport) {
    inner.onclose = () => this.onclose?.();
    inner.onerror = (error) => this.onerror?.(error);
    inner.onmessage = (message) => this.receive(message);
  }

  get wasRefused(): boolean {
    return this.refusal !== undefined;
  }

  start(): Promise<void> {
    return this.inner.start();
  }

  close(): Promise<void> {
    return this.inner.close();
  }

  setProtocolVersion(version: string): void {
    if (!this.refusal) this.inner.setProtocolVersion?.(version);
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const isRequest = "method" in message && "id" in message;
    if (isRequest && message.method === "initialize") this.handshake = message;
    if (this.refusal && isRequest) return this.inner.send(this.stateless(message), options);
    if (this.refusal && "method" in message && message.method === "notifications/initialized") return;
    return this.inner.send(message, options);
  }

  /** Over HTTP the stateless revision repeats parts of a request in headers, and gives its errors a failing status. */
  async post(body: unknown, send: (headers: Record<string, string>) => Promise<Response>): Promise<Response> {
    const request = typeof body === "string" ? parseJson(body) : undefined;
    if (!isObject(request) || typeof request.method !== "string") return send({});
    const response = await send(this.refusal ? this.headersFor(request.method, request.params) : {});
    const isJson = response.headers.get("content-type")?.includes("json");
    if (![400, 404].includes(response.status) || !isJson || request.id === undefined) return response;
    const answer = parseJson(await response.clone().text());
    const error = isObject(answer) && isObject(answer.error) ? answer.error : undefined;
    const refusesHandshake = request.method === "initialize" && REFUSALS.includes(error?.code);
    if (typeof error?.code !== "number" || !(this.refusal || refusesHandshake)) return response;
    return Response.json({ jsonrpc: "2.0", id: request.id, error: { ...error, message: String(error.message) } });
  }

  private stateless(request: JSONRPCRequest): JSONRPCRequest {
    const isGreeting = request.method === "initialize" || request.method === "ping";
    const _meta = {
      ...request.params?._meta,
      [`${META}/protocolVersion`]: STATELESS_REVISION,
      [`${META}/clientCapabilities`]: {},
      [`${META}/clientInfo`]: this.handshake?.params?.clientInfo,
    };
    return isGreeting
      ? { ...request, method: "server/discover", params: { _meta } }
      : { ...request, params: { ...request.params, _meta } };
  }

  private receive(message: JSONRPCMessage): void {
    const { handshake, refusal } = this;
    const greets = handshake !== undefined && !("method" in message) && message.id === handshake.id;
    if (greets && "error" in message) {
      if (refusal) return this.fail(handshake, this.whyNot(message.error));
      if (REFUSALS.includes(message.error.code)) {
        this.refusal = message.error;
        this.inner.setProtocolVersion?.(STATELESS_REVISION);
        return void this.send(handshake).catch((error: unknown) => this.fail(handshake, this.whyNot(error)));
      }
    }
    if (!refusal || !("result" in message)) return this.onmessage?.(message);
    const { result } = message;
    if (result.resultType === "input_required") {
      return this.fail(message, t("It asks for more input, which Reasonix Pair cannot give."));
    }
    for (const tool of objectsIn(result.tools)) this.inputSchemas.set(tool.name, tool.inputSchema);
    if (!greets) return this.onmessage?.(message);
    const { capabilities = {}, instructions } = result;
    const { protocolVersion } = handshake.params ?? {};
    const serverInfo = { name: "", version: "" };
    this.onmessage?.({ ...message, result: { protocolVersion, capabilities, instructions, serverInfo } });
  }

  private whyNot(error: unknown): string {
    const [supported] = [error, this.refusal].flatMap((one) =>
      isObject(one) && isObject(one.data) && Array.isArray(one.data.supported) ? one.data.supported.join(", ") : [],
    );
    if (supported === undefined || supported.includes(STATELESS_REVISION)) {
      // Either refusal may be the one that says what is wrong.
      const said = new Set([this.refusal?.message, isObject(error) ? error.message : undefined]);
      return [...said]
        .filter(Boolean)
        .map((message) => plainLine(message, 300))
        .join(" · ");
    }
    return t("It speaks only MCP {0}, and we speak up to {1}.", plainLine(supported, 100), STATELESS_REVISION);
  }

  private fail({ id }: Pick<JSONRPCRequest, "id">, message: string): void {
    this.onmessage?.({ jsonrpc: "2.0", id, error: { code: UNSUPPORTED_REVISION, message } });
  }

  private headersFor(method: string, given: unknown): Record<string, string> {
    const params = isObject(given) ? given : {};
    const name = params.name ?? params.uri;
    const entries: [string, string][] = [["mcp-method", method]];
    if (typeof name === "string") entries.push(["mcp-name", name]);
    if (method === "tools/call") entries.push(...mirrored(this.inputSchemas.get(name), params.arguments));
    return Object.fromEntries(entries.map(([header, value]) => [header, headerValue(value)]));
  }
}

/** The arguments that a tool's schema wants repeated in headers. */
function mirrored(schema: unknown, value: unknown): [string, string][] {
  if (!isObject(schema)) return [];
  const properties: JsonObject = isObject(schema.properties) ? schema.properties : {};
  if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => mirrored(properties[key], inner));
  const name = schema["x-mcp-header"];
  const isScalar = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
  return isScalar && typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)
    ? [[`mcp-param-${name}`, digitsOf(value) ?? String(value)]]
    : [];
}

function headerValue(text: string): string {
  const isSafe = /^[ -~]*$/.test(text) && text === text.trim() && !text.startsWith("=?base64?");
  return isSafe ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
