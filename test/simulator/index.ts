/**
 * A DeepSeek on loopback with a scripted model. types.ts lists every option, fault and recorded field.
 *
 *   const sim = await startSimulator();                        // sim.url, sim.apiKey, sim.env
 *   sim.reply({ reasoning: "Hm.", calls: [{ name: "add", args: { a: 1 } }] }, "Done.");
 *   sim.reply({ fault: 429, retryAfter: 1 }, { text: "Half of this", fault: "cut" });
 *   sim.reply({ text: dsml([{ name: "add", args: {} }]) });    // a leaked call
 *   const hold = holdAfter(5);
 *   sim.reply({ text: "Hello, world", hold });                 // await hold.reached; hold.release();
 *   sim.search({ hits: [{ url, title, summary }] });            // the next web search; see sim.searches
 *   sim.options.gateway = "vllm";                              // sim.baseUrl, GATEWAYS.vllm.model
 *   sim.options.contextWindow = 4000;
 *   assert.deepEqual(sim.problems(), []);
 *   await sim.close();
 */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { Completions } from "./completions";
import { describeModel } from "./models";
import { Refusal } from "./refusal";
import { Searches } from "./search";
import type { Reply, ScriptedSearch, SimulatedRequest, SimulatedSearch, SimulatorOptions } from "./types";
import { parseBody } from "./validate";

export { dsml, DSML_VARIANTS, type DsmlVariant } from "./dsml";
export { GATEWAYS, OPENROUTER_RATE, type GatewayName } from "./gateways";
export { holdAfter, type Hold } from "./hold";
export { imageSize } from "./images";
export { costUsd, PRICES, type PricePeriod } from "./prices";
export { textOf } from "./render";
export { countTokens } from "./tokenizer";
export type * from "./types";

const DEFAULT_KEY = "sk-51a1a7ed51a1a7ed51a1a7ed51a1a7ed";
const MAX_BODY_BYTES = 48 * 1024 * 1024;

function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

function within(folder: string, path: string): string | undefined {
  return path.startsWith(`${folder}/`) ? path.slice(folder.length) : undefined;
}

export class Simulator {
  /** Every POST to /chat/completions, refused ones too, in order of arrival. */
  readonly requests: SimulatedRequest[] = [];
  /** The path of every GET. */
  readonly gets: string[] = [];
  url = "";
  private readonly completions: Completions;
  private readonly searching: Searches;
  private readonly server = createServer((incoming, response) => void this.serve(incoming, response));
  private readonly waiting = new Set<() => void>();

  /** All options but `cache` can be changed while it runs. */
  constructor(readonly options: SimulatorOptions) {
    this.completions = new Completions(options);
    this.searching = new Searches(options);
    // Closing an idle connection races with a client that reuses it, and would be a fault that no test asked for.
    this.server.keepAliveTimeout = 0;
  }

  get apiKey(): string {
    return this.options.apiKey ?? DEFAULT_KEY;
  }

  /** `url`, with a gateway's path. */
  get baseUrl(): string {
    return this.url + (this.completions.gateway?.path ?? "");
  }

  get env(): { DEEPSEEK_API_KEY: string; DEEPSEEK_BASE_URL: string } {
    return { DEEPSEEK_API_KEY: this.apiKey, DEEPSEEK_BASE_URL: this.baseUrl };
  }

  get costUsd(): number {
    return [...this.requests, ...this.searches].reduce((sum, request) => sum + request.costUsd, 0);
  }

  /** Replies that are queued and not yet used. */
  get queued(): Reply[] {
    return this.completions.queue;
  }

  reply(...replies: Reply[]): void {
    this.completions.queue.push(...replies);
  }

  /** Every web search, refused ones too. */
  get searches(): SimulatedSearch[] {
    return this.searching.made;
  }

  /** Scripts the next searches. Any other finds nothing. */
  search(...searches: ScriptedSearch[]): void {
    this.searching.queue.push(...searches);
  }

  evict(): void {
    this.completions.cache.clear();
  }

  /** The request with this index, once it has arrived. */
  async request(index: number): Promise<SimulatedRequest> {
    while (!this.requests[index]) await new Promise<void>((arrived) => this.waiting.add(arrived));
    return this.requests[index];
  }

  /** What no client should ever do: break the API's rules, or alter or drop reasoning. */
  problems(): string[] {
    const ofSearches = this.searches.flatMap(({ invalid }, index) => (invalid ? `search ${index}: ${invalid}` : []));
    const ofRequests = this.requests.flatMap(({ index, invalid, error, reasoning }) => {
      if (invalid) return [`request ${index}: ${error}`];
      return reasoning === "intact" ? [] : [`request ${index}: reasoning ${reasoning}`];
    });
    return [...ofRequests, ...ofSearches];
  }

  async listen(): Promise<this> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async close(): Promise<void> {
    const closed = new Promise((done) => this.server.close(done));
    this.server.closeAllConnections();
    await closed;
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = (incoming.url ?? "").replace(/\?.*/, "");
    const { gateway } = this.completions;
    const route = `${incoming.method} ${gateway ? within(gateway.path, path) : path.replace(/^\/(v1|beta)\//, "/")}`;
    let request: SimulatedRequest | undefined;
    try {
      if (!gateway && `${incoming.method} ${path}` === "POST /v1/tools/search") {
        this.authenticate(incoming);
        const [raw, closed] = [String(await buffer(incoming)), once(response, "close")];
        return sendJson(response, 200, await this.searching.answer(raw, incoming.headers, closed));
      }
      if (route !== "POST /chat/completions") return sendJson(response, 200, this.get(route, path, incoming));
      const bytes = await buffer(incoming);
      request = this.record(bytes.toString(), incoming, response);
      if (bytes.length > (this.options.maxBodyBytes ?? MAX_BODY_BYTES))
        throw new Refusal(413, "Request body is too large");
      request.invalid = true;
      request.body = parseBody(request.raw);
      request.invalid = false;
      this.authenticate(incoming);
      await this.completions.answer(request, response, path.startsWith("/beta/"));
    } catch (error) {
      // A script that throws is a broken test: 400 is not retried, and problems() reports it.
      const refusal = error instanceof Refusal ? error : new Refusal(400, `The simulator failed: ${String(error)}`);
      if (request) Object.assign(request, { status: refusal.status, error: refusal.message });
      if (request && refusal !== error) request.invalid = true;
      if (response.headersSent) return void response.destroy();
      const headers = refusal.retryAfter === undefined ? {} : { "retry-after": String(refusal.retryAfter) };
      const { status, body } = gateway?.error(refusal) ?? refusal;
      if (typeof refusal.scripted === "string") response.writeHead(status, headers).end(refusal.scripted);
      else sendJson(response, status, refusal.scripted ?? body, headers);
    }
  }

  private authenticate({ headers }: IncomingMessage): void {
    if (headers.authorization === `Bearer ${this.apiKey}`) return;
    const ending = (headers.authorization ?? "").slice(-4);
    throw new Refusal(401, `Authentication Fails, Your api key: ****${ending} is invalid`);
  }

  private get(route: string, path: string, incoming: IncomingMessage): object {
    this.gets.push(path);
    const { models, contextWindow, gateway } = this.completions;
    const isOpenRouter = this.options.gateway === "openrouter";
    if (!isOpenRouter || route !== "GET /models") this.authenticate(incoming);
    if (isOpenRouter && route === "GET /key") return { data: { label: "test", usage: 0 } };
    if (gateway?.listing && route === "GET /models") return { object: "list", data: gateway.listing };
    if (gateway) throw new Refusal(404);
    if (route === "GET /models") return { object: "list", data: models.map((id) => describeModel(id, contextWindow)) };
    if (route !== "GET /user/balance") throw new Refusal(404);
    const { currency, total } = this.options.balance ?? { currency: "USD", total: 10 };
    const amount = total.toFixed(2);
    return {
      is_available: total > 0,
      balance_infos: [{ currency, total_balance: amount, granted_balance: "0.00", topped_up_balance: amount }],
    };
  }

  private record(raw: string, { headers }: IncomingMessage, response: ServerResponse): SimulatedRequest {
    const request: SimulatedRequest = {
      index: this.requests.length,
      body: { model: "", messages: [] },
      raw,
      headers,
      status: 0,
      invalid: false,
      costUsd: 0,
      extendsPrevious: false,
      reasoning: "intact",
      lastText: "",
      aborted: false,
      closed: new Promise((closed) =>
        response.once("close", () => {
          request.aborted = !response.writableEnded && request.fault !== "reset";
          closed();
          this.options.onRequest?.(request);
        }),
      ),
    };
    this.requests.push(request);
    for (const arrived of this.waiting) arrived();
    this.waiting.clear();
    return request;
  }
}

export function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  return new Simulator({ ...options }).listen();
}
