import type { OpenAI } from "openai";
import { parseJson } from "../support/json";
import { t } from "../support/l10n";
import { isObject } from "../support/user-files";
import { DEEPSEEK_KEY, dialectOf, Endpoint, type ApiDialect, type ModelInfo, type ModelRoute } from "./endpoint";
import { cutOff, DeepSeekError, fromConnection, fromRefusal, missingKey, redirected, webPageFrom } from "./errors";
import { currentModel, FLASH } from "./models";
import { addChunk, emptyReply, type Delta, type Reply, type WireChunk } from "./reply";
import { blamedField, requestBody, type CompletionRequest, type OptionalField } from "./request-body";
import { DEFAULT_RETRY, type RetryPolicy } from "./retry";
import { readSearchReply, SEARCH_PATH, searchBody, type SearchHit } from "./search";

const SILENCE_LIMIT_MS = 90_000;
/** Ollama sends nothing while it loads a model, which it allows five minutes, or while the model writes a call. */
const GATEWAY_SILENCE_LIMIT_MS = 300_000;
const LOOKUP_LIMIT_MS = 15_000;
const SEARCH_LIMIT_MS = 30_000;
const GIVEN_UP = new Set(["insufficient_system_resource", "aborted", "abort", "repetition", "error"]);
const OPENROUTER_KEY = /^sk-or-/;

export interface ClientOptions {
  /** By default DEEPSEEK_API_KEY, unless that is for another address. */
  apiKey?: string;
  /** By default DEEPSEEK_BASE_URL, or DeepSeek's own. */
  baseUrl?: string;
  /** The address is a gateway's, though it may use DeepSeek's model ids. */
  gateway?: boolean;
  /** At a gateway, the model for side calls. By default the chat's own. */
  sideModel?: string;
  /** How long a stream may stay silent. */
  timeoutMs?: number;
  /** How long a request may bring nothing but keep-alives. */
  queueTimeoutMs?: number;
  fetch?: typeof fetch;
  retry?: Partial<RetryPolicy>;
}

export interface AttemptOptions {
  signal?: AbortSignal;
  /** Filled as the reply arrives, so that the caller knows how much of a failed one was billed. */
  reply?: Reply;
  onDelta?(delta: Delta): void;
  onSlow?(): void;
  /** What this server is known to refuse. */
  leftOut?: readonly OptionalField[];
  /** It took the request only without these, which are more than was known. */
  onLeftOut?(fields: OptionalField[]): void;
}

export interface Balance {
  is_available: boolean;
  balance_infos: { currency: string; total_balance: string; granted_balance: string; topped_up_balance: string }[];
}

/** What one exchange does differently from the others. */
interface ExchangeOptions {
  dialect?: ApiDialect;
  baseUrl?: string;
  watch?(response: Response): Response;
}

let library: Promise<typeof import("./openai.vendor")> | undefined;

/** Every request goes to the one address that the client was given, so its key can reach no other. */
export class DeepSeekClient {
  readonly endpoint: Endpoint;
  readonly baseUrl: string;
  readonly retry: RetryPolicy;
  readonly sideModel: string | undefined;
  private readonly apiKey: string;
  private listed: ApiDialect | undefined;

  constructor(private readonly options: ClientOptions = {}) {
    this.endpoint = new Endpoint(options.baseUrl ?? process.env.DEEPSEEK_BASE_URL, options.gateway);
    this.apiKey = options.apiKey?.trim() ?? keyInEnvironment(this.endpoint, options.gateway);
    this.baseUrl = this.endpoint.baseUrl;
    this.retry = { ...DEFAULT_RETRY, ...options.retry };
    this.sideModel = options.sideModel;
    const { url, host, gateway, official } = this.endpoint;
    if (!url) {
      throw new Error(
        t(
          "The baseUrl setting or DEEPSEEK_BASE_URL is not an http or https address: {0}. Correct or unset it.",
          this.baseUrl,
        ),
      );
    }
    if (url.username || url.password) {
      throw new Error(t("The address of {0} holds a user name or password. Remove them, and give an API key.", host));
    }
    if (!this.apiKey) throw missingKey(gateway ? host : undefined);
    if (/[^\x21-\x7e]/.test(this.apiKey)) {
      throw new DeepSeekError("key", t("The API key holds a space or an unusual character. Copy it again."));
    }
    if (official && OPENROUTER_KEY.test(this.apiKey)) {
      throw new DeepSeekError(
        "key",
        t("This is an OpenRouter key, so it was not sent to DeepSeek. Set baseUrl first."),
      );
    }
  }

  /** How to ask for `model`. Where the address does not tell, the server's list of models is read, once. */
  async route(model: string, signal?: AbortSignal): Promise<ModelRoute> {
    const dialect = this.endpoint.dialectFor(model) ?? (this.listed ??= await this.identify(signal));
    return { dialect, model: dialect === "deepseek" ? currentModel(model) : model };
  }

  /** One attempt. Throws a `DeepSeekError`, or the signal's reason. */
  async complete(request: CompletionRequest, attempt: AttemptOptions = {}): Promise<Reply> {
    const route = await this.route(request.choice.model, attempt.signal);
    const known = attempt.leftOut ?? [];
    // A strict server names a field that it does not take. That is believed once the request passes without it.
    for (const refused = [...known]; ;) {
      try {
        const reply = await this.receive(request, route, refused, attempt);
        if (refused.length > known.length) attempt.onLeftOut?.(refused);
        return reply;
      } catch (error) {
        const { status, said } = error instanceof DeepSeekError && error.kind === "request" ? error.details : {};
        const mayBeStrict = !this.endpoint.official && (status === 400 || status === 422);
        const field = mayBeStrict && said && blamedField(said, request, route, refused);
        if (!field) throw error;
        refused.push(field);
      }
    }
  }

  private async receive(
    request: CompletionRequest,
    route: ModelRoute,
    refused: readonly OptionalField[],
    attempt: AttemptOptions,
  ): Promise<Reply> {
    const { reply = emptyReply(), onDelta = () => {}, onSlow = () => {} } = attempt;
    const streamMs = route.dialect === "deepseek" ? SILENCE_LIMIT_MS : GATEWAY_SILENCE_LIMIT_MS;
    const queueMs = this.options.queueTimeoutMs ?? QUEUE_LIMIT_MS;
    // An unstreamed reply is rightly silent while it is written.
    const silenceMs = this.options.timeoutMs ?? (request.stream ? streamMs : queueMs);
    const watchdog = new Watchdog(silenceMs, queueMs, onSlow);
    const signal = AbortSignal.any([watchdog.signal, ...(attempt.signal ? [attempt.signal] : [])]);
    try {
      await this.exchange({ dialect: route.dialect, watch: (response) => watchdog.watch(response) }, async (api) => {
        const options = { body: requestBody(request, route, refused), stream: request.stream, signal };
        let isWhole = false;
        for await (const chunk of this.chunksOf(api, options, watchdog)) {
          signal.throwIfAborted();
          const error = chunk.error ?? chunk.choices?.[0]?.error ?? (chunk.message && chunk);
          if (error) throw this.refusal(route.dialect, error);
          watchdog.sawData();
          addChunk(reply, chunk, onDelta);
          isWhole ||= chunk.choices?.[0]?.message !== undefined && !chunk.choices[0].delta;
        }
        // Some servers give no reason for the end, which a whole body or `[DONE]` marks as well.
        const answered = reply.calls.length > 0 ? "tool_calls" : reply.text ? "stop" : undefined;
        if (isWhole || watchdog.sawDone) reply.finish ??= answered;
      });
    } catch (error) {
      // A connection lost after the last chunk has cost us nothing.
      if (!reply.finish) throw signal.aborted ? signal.reason : error;
    } finally {
      watchdog.stop();
    }
    // `openai` ends an aborted stream as if it were complete.
    if (!reply.finish) throw signal.aborted ? signal.reason : cutOff();
    if (GIVEN_UP.has(reply.finish)) throw cutOff();
    return reply;
  }

  /** One attempt at DeepSeek's own web search, which no gateway has. */
  async search(query: string, count: number, signal?: AbortSignal): Promise<SearchHit[]> {
    const baseUrl = this.baseUrl.replace(/\/(v1|beta)$/, "");
    const options = { body: searchBody(query, count), signal, timeout: SEARCH_LIMIT_MS };
    return readSearchReply(await this.exchange({ baseUrl }, (api) => api.post(SEARCH_PATH, options), signal));
  }

  async listModels(signal?: AbortSignal): Promise<{ data: ModelInfo[] }> {
    const data = (await this.get<{ data?: ModelInfo[] } | undefined>("/models", signal))?.data;
    if (Array.isArray(data)) return { data: data.filter((model) => typeof model?.id === "string") };
    throw new DeepSeekError("request", t("{0} gave no list of models. Check the base URL.", this.baseUrl));
  }

  /** Throws unless the server takes the key. Resolves to the dialect of whoever took it. */
  async checkKey(signal?: AbortSignal): Promise<ApiDialect> {
    if (this.endpoint.dialectFor(FLASH) === "openrouter") {
      // It lists its models to anyone.
      await this.get("/key", signal);
      return "openrouter";
    }
    try {
      return dialectOf((await this.listModels(signal)).data);
    } catch (error) {
      if (!(error instanceof DeepSeekError) || error.details.status !== 404) throw error;
    }
    // With no list to ask for, an empty request shows for free whether the key gets as far as the model.
    const body = { model: this.sideModel ?? FLASH, messages: [] };
    const options = { body, signal, timeout: LOOKUP_LIMIT_MS };
    await this.exchange({}, (api) => api.post("/chat/completions", options), signal).catch((error: unknown) => {
      if (!(error instanceof DeepSeekError)) throw error;
      if (error.kind !== "model" && error.details.status !== 400 && error.details.status !== 422) throw error;
    });
    return "relay";
  }

  getBalance(signal?: AbortSignal): Promise<Balance> {
    return this.get("/user/balance", signal);
  }

  /** A server may answer with one body where it was asked for a stream, and with an error or a page under status 200. */
  private async *chunksOf(api: OpenAI, options: OpenAI.RequestOptions, watchdog: Watchdog): AsyncGenerator<WireChunk> {
    const asked = api.post<AsyncIterable<WireChunk>>("/chat/completions", options);
    if (options.stream) yield* await asked;
    const text = options.stream ? watchdog.beforeAnyData() : await (await asked.asResponse()).text();
    if (/^\s*</.test(text)) throw webPageFrom(this.endpoint.host);
    const body = parseJson(text);
    if (isObject(body)) yield body.choices ? body : { error: body.error ?? body };
  }

  private async identify(signal?: AbortSignal): Promise<ApiDialect> {
    try {
      return dialectOf((await this.listModels(signal)).data);
    } catch (error) {
      // Some gateways have no list. Any other failure says nothing about the server.
      if (error instanceof DeepSeekError && error.kind === "request") return "relay";
      throw error;
    }
  }

  private get<Body>(path: string, signal?: AbortSignal): Promise<Body> {
    return this.exchange({}, (api) => api.get<Body>(path, { signal, timeout: LOOKUP_LIMIT_MS }), signal);
  }

  /** Runs `work` against the API, and turns whatever goes wrong into a `DeepSeekError`. */
  private async exchange<Result>(
    { dialect, baseUrl = this.baseUrl, watch = (response) => response }: ExchangeOptions,
    work: (api: OpenAI) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { OpenAI } = await (library ??= import("./openai.vendor"));
    // Our own headers only: `openai` would add the user's OPENAI_* variables, which are not DeepSeek's business.
    const headers = { authorization: `Bearer ${this.apiKey}`, "content-type": "application/json" };
    // Kept aside, since `openai` drops some causes, and the body of an error that has no `error` key.
    let failure: unknown;
    const send: typeof fetch = async (url, asked) => {
      try {
        const response = await (this.options.fetch ?? fetch)(`${url as string}${this.endpoint.query}`, {
          ...asked,
          headers,
          redirect: asked?.body instanceof Uint8Array ? "manual" : "follow",
        });
        if (response.ok) return watch(response);
        const [text, location] = [await response.text(), response.headers.get("location")];
        if (response.status < 400 && location) throw redirected(this.endpoint.host, location);
        throw this.refusal(dialect, parseJson(text) ?? text, response);
      } catch (error) {
        throw (failure = error);
      }
    };
    const settings = { apiKey: this.apiKey, baseURL: baseUrl, maxRetries: 0, timeout: 2 * QUEUE_LIMIT_MS };
    const api = new OpenAI({ ...settings, logLevel: "off", fetch: send });
    // To build its own headers, which are not sent, would load all of Node's `fetch`.
    api.buildRequest = async ({ method, path, body, signal, timeout = settings.timeout }) => {
      const sent = body === undefined || body instanceof Uint8Array ? body : JSON.stringify(body);
      return { url: api.buildURL(path, null), timeout, req: { method, body: sent, signal } as never };
    };
    try {
      return await work(api);
    } catch (error) {
      if (signal?.aborted) throw signal.reason;
      if (error instanceof OpenAI.APIError && error.error) throw this.refusal(dialect, error.error);
      throw fromConnection(failure ?? error, this.endpoint.host);
    }
  }

  private refusal(dialect: ApiDialect | undefined, body: unknown, response?: Response): DeepSeekError {
    const isGateway = dialect ? dialect !== "deepseek" : this.endpoint.gateway;
    return fromRefusal({
      status: response?.status,
      retryAfter: response?.headers.get("retry-after"),
      body,
      gateway: isGateway ? this.endpoint.host : undefined,
      apiKey: this.apiKey,
    });
  }
}

/** DEEPSEEK_API_KEY belongs to DEEPSEEK_BASE_URL, or without that to DeepSeek. Only its form can say otherwise. */
function keyInEnvironment(endpoint: Endpoint, namedAsGateway = false): string {
  const key = process.env.DEEPSEEK_API_KEY?.trim() ?? "";
  const own = new Endpoint(process.env.DEEPSEEK_BASE_URL);
  if (own.host === endpoint.host) return key;
  if (endpoint.official) return DEEPSEEK_KEY.test(key) ? key : "";
  return endpoint.gateway && (namedAsGateway || DEEPSEEK_KEY.test(key)) ? "" : key;
}

/** DeepSeek itself closes a request that has been queued for ten minutes. */
const QUEUE_LIMIT_MS = 11 * 60_000;

const TAIL_BYTES = 32;

/** Ends a request that has gone silent, or that brings nothing but keep-alives. A slow but live one goes on. */
class Watchdog {
  private readonly controller = new AbortController();
  private readonly silence: NodeJS.Timeout;
  private readonly queue: NodeJS.Timeout;
  private readonly slow: NodeJS.Timeout;
  private early: Uint8Array[] | undefined = [];
  private tail = "";
  readonly signal: AbortSignal = this.controller.signal;

  constructor(silenceMs: number, queueMs: number, onSlow: () => void) {
    const endAfter = (ms: number): NodeJS.Timeout =>
      setTimeout(() => {
        const text = t("No reply came for {0} seconds.", Math.ceil(ms / 1000));
        this.controller.abort(new DeepSeekError("stalled", text));
      }, ms);
    this.silence = endAfter(silenceMs);
    this.queue = endAfter(queueMs);
    this.slow = setTimeout(onSlow, Math.min(10_000, silenceMs / 2));
  }

  /** The same response, with each of its bytes counted as a sign of life. */
  watch(response: Response): Response {
    this.silence.refresh();
    if (!response.body) return response;
    const watcher = new TransformStream<Uint8Array, Uint8Array>({
      transform: (bytes, controller) => {
        this.silence.refresh();
        this.early?.push(bytes);
        this.tail = (this.tail + String.fromCharCode(...bytes.subarray(-TAIL_BYTES))).slice(-TAIL_BYTES);
        controller.enqueue(bytes);
      },
    });
    return new Response(response.body.pipeThrough(watcher), response);
  }

  /** `openai` keeps the stream's last event to itself. */
  get sawDone(): boolean {
    return /\ndata: ?\[DONE\]\s*$/.test(this.tail);
  }

  /** All that has come, as long as none of it was a chunk of a reply. */
  beforeAnyData(): string {
    return Buffer.concat(this.early ?? []).toString();
  }

  sawData(): void {
    this.early = undefined;
    this.queue.refresh();
    this.slow.refresh();
  }

  stop(): void {
    for (const timer of [this.silence, this.queue, this.slow]) clearTimeout(timer);
  }
}
