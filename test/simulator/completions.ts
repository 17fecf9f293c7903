import type { ServerResponse } from "node:http";
import { DEFAULT_CACHE, UnitCache } from "./cache";
import { breakPoint, Transmission } from "./deliver";
import { GATEWAYS, throughGateway, type Gateway } from "./gateways";
import { Lineage } from "./lineage";
import { CONTEXT_WINDOW, FLASH, PRO, servedModel } from "./models";
import { truncate, writeOutput } from "./output";
import { costUsd } from "./prices";
import { MODERATED, Refusal } from "./refusal";
import { renderOutput, renderPrompt, textOf, type Prompt } from "./render";
import { countTokens, joinTokens, lengthOf } from "./tokenizer";
import type { Reply, ScriptedReply, SimulatedRequest, SimulatorOptions, WireUsage } from "./types";
import { checkWindow, validate } from "./validate";

function usageOf({ hit, miss, output }: NonNullable<ScriptedReply["usage"]>, reasoning: number): WireUsage {
  return {
    prompt_tokens: hit + miss,
    completion_tokens: output,
    total_tokens: hit + miss + output,
    prompt_tokens_details: { cached_tokens: hit },
    completion_tokens_details: { reasoning_tokens: Math.min(reasoning, output) },
    prompt_cache_hit_tokens: hit,
    prompt_cache_miss_tokens: miss,
  };
}

/** POST /chat/completions: checks a request, takes its reply from the script, bills it and sends it. */
export class Completions {
  readonly queue: Reply[] = [];
  readonly cache: UnitCache;
  private readonly lineage = new Lineage();

  constructor(private readonly options: SimulatorOptions) {
    this.cache = new UnitCache({ ...DEFAULT_CACHE, ...options.cache });
  }

  get models(): string[] {
    return [FLASH, PRO, ...(this.options.extraModels ?? [])];
  }

  get gateway(): Gateway | undefined {
    return this.options.gateway && GATEWAYS[this.options.gateway];
  }

  get contextWindow(): number {
    return this.options.contextWindow ?? CONTEXT_WINDOW;
  }

  async answer(request: SimulatedRequest, response: ServerResponse, beta: boolean): Promise<void> {
    const prompt = this.admit(request, beta);
    const reply = await this.nextReply(request);
    const { body } = request;
    const model = servedModel(body.model);
    const now = this.now();

    const planned = writeOutput(body, reply);
    const cutAt = breakPoint(reply, planned);
    const output = cutAt === undefined ? planned : truncate(planned, cutAt);
    const transmission = new Transmission(response, request, reply, now, this.gateway);
    if (cutAt === 0) return transmission.send(output, undefined, () => {});

    const partition = `${model}/${body.user_id ?? ""}`;
    const asked = [...prompt.input, ...prompt.opening];
    const written = renderOutput(body, output);
    const sequence = this.cache.sequence(partition, joinTokens(asked));
    const hit = this.cache.hit(sequence, now);
    const counts = reply.usage ?? { hit, miss: sequence.tokens.length - hit, output: lengthOf(written) };
    request.output = output;
    request.usage = usageOf(counts, countTokens(output.reasoning));
    request.costUsd = costUsd(model, request.usage, now, this.options.prices);
    this.cache.store(sequence, lengthOf(prompt.input), now);

    await transmission.send(output, request.usage, () => {
      this.lineage.remember(output);
      if (!this.cache.options.storeOutputs) return;
      this.cache.storeWhole(this.cache.sequence(partition, joinTokens([...asked, ...written]), sequence), this.now());
    });
  }

  private admit(request: SimulatedRequest, beta: boolean): Prompt {
    const { gateway } = this;
    const extra = this.options.refusedFields?.find((field) => request.raw.includes(`"${field}":`));
    if (extra) throw new Refusal(400, `Unrecognized request argument supplied: ${extra}`);
    request.invalid = true;
    const body = (request.body = gateway ? throughGateway(gateway, request.body, FLASH) : request.body);
    validate(body, this.models, beta);
    request.invalid = false;
    request.lastText = textOf(body.messages.at(-1));
    let prompt = renderPrompt(body);
    while (gateway && !gateway.overflow && lengthOf(prompt.input) > this.contextWindow && body.messages.length > 2) {
      body.messages.splice(1, 1);
      prompt = renderPrompt(body);
    }
    checkWindow(lengthOf(prompt.input) + lengthOf(prompt.opening), body, this.contextWindow, gateway);
    if (this.options.balance && this.options.balance.total <= 0) throw new Refusal(402);
    if (this.options.moderate && request.raw.search(this.options.moderate) >= 0) throw new Refusal(400, MODERATED);
    Object.assign(request, this.lineage.place(request.index, servedModel(body.model), prompt.input));
    request.reasoning = this.lineage.reasoningIn(body);
    return prompt;
  }

  private async nextReply(request: SimulatedRequest): Promise<ScriptedReply> {
    const { script, chunkSize, writeSize, paceMs } = this.options;
    const next = this.queue.shift() ?? (await script?.(request)) ?? "OK.";
    const reply = { chunkSize, writeSize, paceMs, ...(typeof next === "string" ? { text: next } : next) };
    request.fault = reply.fault;
    if (reply.fault === "evict") this.cache.clear();
    if (reply.fault === "moderation") throw new Refusal(400, MODERATED);
    if (typeof reply.fault !== "number") return reply;
    if (reply.hold) await Promise.race([reply.hold.wait(), request.closed]);
    throw new Refusal(reply.fault, reply.message, reply.retryAfter, reply.errorBody);
  }

  private now(): number {
    return Number(this.options.now?.() ?? Date.now());
  }
}
