import type { IncomingHttpHeaders } from "node:http";
import { Refusal } from "./refusal";
import type { ScriptedSearch, SimulatedSearch, SimulatorOptions } from "./types";

const USD_A_SEARCH = 0.75 / 1000;

/** The rule that a request breaks, if any. */
function faultIn({ query, count = 10, need_content: content = false }: Record<string, unknown>): string | undefined {
  if (typeof query !== "string" || !/^\P{Surrogate}{1,128}$/u.test(query)) return "query: 1 to 128 characters";
  if (!Number.isInteger(count) || Number(count) < 1 || Number(count) > 50) return "count: 1 to 50";
  return typeof content === "boolean" ? undefined : "need_content: expected a boolean";
}

/** POST /v1/tools/search. Only a search that finds something is charged for. */
export class Searches {
  readonly made: SimulatedSearch[] = [];
  readonly queue: ScriptedSearch[] = [];

  constructor(private readonly options: SimulatorOptions) {}

  async answer(raw: string, headers: IncomingHttpHeaders, closed: Promise<unknown>): Promise<object> {
    const body = JSON.parse(raw);
    const search: SimulatedSearch = { raw, headers, text: body.query, invalid: faultIn(body), costUsd: 0 };
    this.made.push(search);
    if (search.invalid) throw new Refusal(400, search.invalid);
    if (this.options.balance && this.options.balance.total <= 0) throw new Refusal(402);
    const { hits = [], fault, message, hold } = this.queue.shift() ?? {};
    if (hold) await Promise.race([hold.wait(), closed]);
    if (typeof fault === "number") throw new Refusal(fault, message);
    if (fault) return {};
    if (hits.length > 0) search.costUsd = USD_A_SEARCH;
    return { results: hits.slice(0, body.count).map((hit) => ({ snippet: null, summary: null, date: null, ...hit })) };
  }
}
