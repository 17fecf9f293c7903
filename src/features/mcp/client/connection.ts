import { Emitter } from "../../../support/emitter";
import { explain } from "../../../support/errors";
import type { JsonObject } from "../../../support/json";
import { t } from "../../../support/l10n";
import { plainLine } from "../../../support/terminal-text";
import { listTools, longText, type Requester, type ToolListing } from "./listing";
import { LoginNeeded } from "./oauth";
import { Session, SessionExpired, type RequestOptions, type Surroundings } from "./session";
import type { ServerSpec } from "./spec";
import { until } from "./waiting";

const STARTUP_TIMEOUT_MS = 30_000;
const MAX_LOG_LINES = 200;
const RECONNECT_DELAYS_MS = [250, 2000, 10_000];
/** A server that stayed up this long gets all its reconnections back. */
const STEADY_MS = 60_000;

export type Status = "connecting" | "connected" | "reconnecting" | "failed" | "closed";

/** No session could be had, so the request was never sent. */
export class NotConnected extends Error {}

/** A server for as long as it is configured: its session, which is replaced when it dies, its tools and its log. */
export class Connection implements Requester {
  status: Status = "connecting";
  failure?: Error;
  /** The latest that the server gave. It outlasts a session, so that a reconnection changes nothing for the model. */
  listing?: ToolListing;
  readonly logs: string[] = [];
  private readonly changed = new Emitter();
  readonly onChange = this.changed.subscribe;
  private attempt?: { session: Promise<Session>; stop: AbortController };
  /** Every earlier session has ended. A new one waits for it, so that two processes never overlap. */
  private ended: Promise<unknown>;
  private reconnections = 0;
  private timer?: NodeJS.Timeout;
  /** How many of the log's lines are from the latest session. */
  private freshLines = 0;

  constructor(
    readonly spec: ServerSpec,
    private readonly surroundings: Surroundings,
    after: Promise<unknown> = Promise.resolve(),
  ) {
    this.ended = after;
  }

  /** Resolves once connected, and connects first where no session is open or on its way. */
  async connect(signal?: AbortSignal): Promise<Session> {
    if (this.status === "closed") throw new NotConnected(t("It is not connected."));
    if (!this.attempt) {
      clearTimeout(this.timer);
      const stop = new AbortController();
      this.attempt = { session: this.open(stop), stop };
      this.attempt.session.catch(() => {});
      if (this.status === "failed") this.update("connecting");
    }
    return until(this.attempt.session, signal);
  }

  async request(method: string, params: JsonObject, options: RequestOptions = {}): Promise<JsonObject> {
    const send = async (): Promise<JsonObject> => (await this.connect(options.signal)).request(method, params, options);
    return send().catch((error: unknown) => {
      if (error instanceof SessionExpired) return send();
      throw error;
    });
  }

  /** Starts again, without waiting for the outcome. */
  restart(): void {
    if (this.status === "closed") return;
    this.drop(new Error(t("It was restarted.")));
    this.reconnections = 0;
    this.update("connecting");
    this.connect().catch(() => {});
  }

  async close(): Promise<void> {
    this.drop(new Error(t("It is not connected.")));
    this.update("closed");
    await this.ended;
  }

  private drop(reason: Error): void {
    clearTimeout(this.timer);
    this.attempt?.stop.abort(reason);
    this.attempt = undefined;
  }

  private async open(stop: AbortController): Promise<Session> {
    const startedAt = Date.now();
    const timeoutMs = this.spec.startupTimeoutMs ?? STARTUP_TIMEOUT_MS;
    const stopped = new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
    const created = this.ended.then(() => this.createSession(stop, startedAt));
    this.ended = stopped.then(async () => (await created).close()).catch(() => {});
    let timer: NodeJS.Timeout | undefined;
    try {
      const session = await until(created, stop.signal);
      const timeLimit = (step: string): NodeJS.Timeout =>
        setTimeout(
          () => this.fail(stop, new Error(t("It did not answer {0} within {1} s.", step, timeoutMs / 1000))),
          timeoutMs,
        );
      timer = timeLimit("initialize");
      await until(session.open(), stop.signal);
      clearTimeout(timer);
      timer = timeLimit("tools/list");
      await until(this.readTools(session), stop.signal);
      this.update("connected");
      return session;
    } catch (error) {
      this.fail(stop, error as Error);
      throw new NotConnected(explain(stop.signal.reason));
    } finally {
      clearTimeout(timer);
    }
  }

  private async createSession(stop: AbortController, startedAt: number): Promise<Session> {
    const sdk = await import("./mcp-sdk.vendor");
    this.freshLines = 0;
    let reading: Promise<unknown> = Promise.resolve();
    let stale = false;
    const session: Session = new Session(sdk, this.spec, this.surroundings, {
      log: (line) => this.log(line),
      toolsChanged: () => {
        if (stale) return;
        stale = true;
        reading = Promise.all([reading, this.attempt?.session])
          .finally(() => (stale = false))
          .then(() => (stop.signal.aborted ? undefined : this.readTools(session)))
          .catch((error: unknown) => this.log(explain(error)));
      },
      lost: (reason) => {
        if (Date.now() - startedAt > STEADY_MS) this.reconnections = 0;
        this.fail(stop, reason);
      },
    });
    return session;
  }

  private async readTools(session: Session): Promise<void> {
    const listing = { ...(await listTools(session)), instructions: longText(session.instructions) };
    if (JSON.stringify(listing) === JSON.stringify(this.listing)) return;
    this.listing = listing;
    this.changed.emit();
  }

  private fail(stop: AbortController, reason: Error): void {
    if (stop.signal.aborted) return;
    const lastWords = this.status === "connecting" && this.spec.transport === "stdio" ? this.lastError() : undefined;
    this.log(reason.message);
    const failure = lastWords ? new Error(`${reason.message} ${t("It printed: {0}", lastWords)}`) : reason;
    this.drop(failure);
    const wasUp = this.status === "connected" || this.status === "reconnecting";
    const delay = wasUp && !(reason instanceof LoginNeeded) ? RECONNECT_DELAYS_MS[this.reconnections++] : undefined;
    if (delay !== undefined) this.timer = setTimeout(() => void this.connect().catch(() => {}), delay).unref();
    this.update(delay === undefined ? "failed" : "reconnecting", failure);
  }

  private lastError(): string | undefined {
    const printed = this.logs.slice(-this.freshLines || this.logs.length);
    return printed.find((line) => /^\W*(\w*error|npm err)/i.test(line)) ?? printed.at(-1);
  }

  private update(status: Status, failure?: Error): void {
    [this.status, this.failure] = [status, failure];
    this.changed.emit();
  }

  private log(text: string): void {
    const line = plainLine(text, 500);
    if (!line) return;
    this.freshLines++;
    if (this.logs.push(line) > MAX_LOG_LINES) this.logs.shift();
  }
}
