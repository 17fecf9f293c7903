import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "./gateways";
import { isThinking, servedModel } from "./models";
import { sizeOf } from "./output";
import { Refusal } from "./refusal";
import type { Output, ScriptedReply, SimulatedRequest, WireUsage } from "./types";

const DEFAULT_CHUNK_SIZE = 24;
const KEEP_ALIVE_MS = 50;
const NOT_STARTED = "We were unable to start processing your request within the 900-second timeout limit.";
const BREAKING_FAULTS: unknown[] = ["error", "keep-alive", "stall", "reset", "cut"];

/** How many characters get out before the reply's fault strikes; undefined for a reply that ends well. */
export function breakPoint(reply: ScriptedReply, output: Output): number | undefined {
  if (!BREAKING_FAULTS.includes(reply.fault)) return undefined;
  return Math.min(reply.faultAfter ?? (reply.fault === "cut" ? Math.ceil(sizeOf(output) / 2) : 0), sizeOf(output));
}

/** The deltas of an output, each with the count of characters sent before it. One always begins at `boundary`. */
function* deltas(
  output: Output,
  reply: ScriptedReply,
  boundary: number,
  wholeCalls = false,
): Generator<[object, number]> {
  let sent = 0;
  function* pieces(text: string, wrap: (piece: string) => object): Generator<[object, number]> {
    for (let at = 0; at < text.length;) {
      let size = Math.min(reply.chunkSize ?? DEFAULT_CHUNK_SIZE, sent < boundary ? boundary - sent : Infinity);
      if ((text.codePointAt(at + size - 1) ?? 0) > 0xffff) size++;
      const piece = text.slice(at, (at += size));
      yield [wrap(piece), sent];
      sent += piece.length;
    }
  }
  yield* pieces(output.reasoning, (piece) => ({ content: null, reasoning_content: piece }));
  yield* pieces(output.text, (piece) => ({ content: piece, reasoning_content: null }));
  if (reply.callsInOneChunk)
    return yield [{ tool_calls: output.calls.map((call, index) => ({ index, ...call })) }, sent];
  for (const [index, call] of output.calls.entries()) {
    if (wholeCalls) {
      yield [{ tool_calls: [{ index: 0, ...call }] }, sent];
      continue;
    }
    yield [{ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] }, sent];
    yield* pieces(call.function.arguments, (piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] }));
  }
}

/** Sends one reply, streamed or whole, with its pace, hold and fault. */
export class Transmission {
  private readonly id = randomUUID();

  constructor(
    private readonly response: ServerResponse,
    private readonly request: SimulatedRequest,
    private readonly reply: ScriptedReply,
    private readonly now: number,
    private readonly gateway?: Gateway,
  ) {}

  /** `output` is already cut short where a fault breaks it. `finish` runs when a sound reply is all but sent. */
  async send(output: Output, usage: WireUsage | undefined, finish: () => void): Promise<void> {
    const { reply, request, response } = this;
    const broken = BREAKING_FAULTS.includes(reply.fault);
    const silent = (reply.fault === "stall" || reply.fault === "reset") && sizeOf(output) === 0;
    if (!silent) {
      request.status = 200;
      response.writeHead(200, { "content-type": request.body.stream ? "text/event-stream" : "application/json" });
      response.flushHeaders();
      for (let count = 0; count < (reply.keepAlives ?? 0); count++) await this.keepAlive();
    }
    if (request.body.stream && (!broken || sizeOf(output) > 0)) await this.stream(output);
    else await this.hold();
    if (response.destroyed) return;
    if (broken) return this.fail();
    finish();
    const shown = reply.wireUsage === undefined ? usage && (this.gateway?.usage(usage) ?? usage) : reply.wireUsage;
    if (request.body.stream) await this.endStream(output, shown ?? undefined);
    else await this.write(JSON.stringify(this.whole(output, shown ?? undefined)));
    response.end();
  }

  /** DeepSeek's usage rides on the last delta. A gateway's has a chunk of its own. */
  private async endStream({ finish }: Output, usage?: object): Promise<void> {
    const { gateway, request } = this;
    await this.chunk(
      { content: "", reasoning_content: null },
      this.reply.noFinishReason ? null : finish,
      gateway ? undefined : usage,
    );
    if (gateway && usage && (!gateway.usageOnRequest || request.body.stream_options?.include_usage)) {
      await this.write(
        `data: ${JSON.stringify({ ...this.envelope("chat.completion.chunk", {}, usage), choices: [] })}\n\n`,
      );
    }
    await this.write("data: [DONE]\n\n");
  }

  /** A delta or a message, with its reasoning under this server's name for it. */
  private named({ reasoning_content: reasoning, ...rest }: { reasoning_content?: unknown }): object {
    return { ...rest, [this.gateway?.writes ?? "reasoning_content"]: reasoning };
  }

  private async stream(output: Output): Promise<void> {
    const { reply, request, response } = this;
    const opening = isThinking(request.body) ? { content: null, reasoning_content: "" } : { content: "" };
    await this.chunk({ role: "assistant", ...opening });
    const holdAt = reply.hold?.after ?? Infinity;
    for (const [delta, sent] of deltas(output, reply, holdAt, this.gateway?.wholeCalls)) {
      if (sent >= holdAt) await this.hold();
      if (response.destroyed) return;
      await this.chunk(delta);
      if (reply.paceMs) await sleep(reply.paceMs);
    }
    await this.hold();
  }

  private async hold(): Promise<void> {
    if (this.reply.hold) await Promise.race([this.reply.hold.wait(), this.request.closed]);
  }

  private async fail(): Promise<void> {
    const { reply, request, response } = this;
    if (reply.fault === "stall") return;
    if (reply.fault === "keep-alive") {
      for (; !response.destroyed; await sleep(KEEP_ALIVE_MS)) await this.keepAlive();
    } else if (reply.fault === "reset") {
      if (response.headersSent) await new Promise((flushed) => response.write("\n", flushed));
      response.destroy();
    } else if (reply.fault === "error") {
      request.error = reply.message ?? NOT_STARTED;
      const own = { error: { message: request.error, type: "server_error", param: null, code: null } };
      const error = JSON.stringify(reply.errorBody ?? this.gateway?.error(new Refusal(502, request.error)).body ?? own);
      response.end(request.body.stream ? `data: ${error}\n\n` : error);
    } else {
      response.end(request.body.stream ? "" : `{"id":"${this.id}","choices":[`);
    }
  }

  private whole({ reasoning, text, calls, finish }: Output, usage?: object): object {
    const message = {
      role: "assistant",
      content: text,
      reasoning_content: isThinking(this.request.body) ? reasoning : undefined,
      tool_calls: calls.length > 0 ? calls.map((call, index) => ({ index, ...call })) : undefined,
    };
    const reason = this.reply.noFinishReason ? null : finish;
    return this.envelope("chat.completion", { message: this.named(message), finish_reason: reason }, usage);
  }

  private envelope(object: string, choice: object, usage?: object): object {
    const model = this.gateway?.model ?? servedModel(this.request.body.model);
    const created = Math.floor(this.now / 1000);
    return { id: this.id, object, created, model, choices: [{ index: 0, logprobs: null, ...choice }], usage };
  }

  private chunk(delta: object, finish: string | null = null, usage?: object): Promise<void> {
    const chunk = this.envelope("chat.completion.chunk", { delta: this.named(delta), finish_reason: finish }, usage);
    return this.write(`data: ${JSON.stringify(chunk)}\n\n`);
  }

  private keepAlive(): Promise<void> {
    return this.write(this.request.body.stream ? ": keep-alive\n\n" : "\n");
  }

  private async write(text: string): Promise<void> {
    const size = this.reply.writeSize;
    if (!size) return void this.response.write(text);
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length && !this.response.destroyed; at += size) {
      this.response.write(bytes.subarray(at, at + size));
      await nextTick();
    }
  }
}
