import fs from "node:fs";
import path from "node:path";
import type { Currency } from "../deepseek/charge";
import type { RecordOf } from "../log/records";
import { isMissing } from "../support/errors";
import { amountIn, parseJsonLines } from "../support/json";
import { formatDay } from "./format";
import { claudeEquivalent, type Tokens } from "./prices";
import type { PricedUsage } from "./totals";

const USAGE_FORMAT = 1;
export const MAX_USAGE_LINE_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

/** One line of usage.jsonl. */
export interface UsageEntry extends PricedUsage {
  at: number;
  model: string;
  claudeUsd: number;
  /** Shared by the calls of one turn, and null outside any. Reasonix has none: it counts each line as a turn. */
  turn?: string | null;
}

export function usageFile(home: string): string {
  return path.join(home, "usage.jsonl");
}

/** Reasonix's keys come first, and it ignores ours. No key holds anything that the user or the model wrote. */
export function usageLine(call: RecordOf<"call">, chat: string | null, turn: string | null): string {
  const { usage, charge } = call;
  return JSON.stringify({
    ts: call.startedAt,
    session: chat,
    model: call.model,
    promptTokens: usage.hit + usage.miss,
    completionTokens: usage.output,
    cacheHitTokens: usage.hit,
    cacheMissTokens: usage.miss,
    // Reasonix drops a line that has no number here or above. `usdUnknown` and `cacheUnknown` mark the fillers.
    costUsd: charge?.total.USD ?? 0,
    claudeEquivUsd: claudeEquivalent(usage),
    v: USAGE_FORMAT,
    turn,
    purpose: call.purpose,
    costCny: charge?.total.CNY,
    usdUnknown: charge?.total.USD === undefined || undefined,
    cacheUnknown: usage.cacheUnknown,
    estimated: call.estimated,
  });
}

const isAmount = (value: unknown): value is number => amountIn(value) !== undefined;

function toEntry(line: Record<string, unknown>): UsageEntry | undefined {
  const { ts, model, cacheHitTokens: hit, cacheMissTokens: miss, completionTokens: output, costUsd, costCny } = line;
  if (typeof model !== "string" || Number(line.v) > USAGE_FORMAT) return undefined;
  if (!isAmount(ts) || !isAmount(hit) || !isAmount(miss) || !isAmount(output) || !isAmount(costUsd)) return undefined;
  const usage: Tokens = line.cacheUnknown ? { hit, miss, output, cacheUnknown: true } : { hit, miss, output };
  return {
    at: ts,
    model,
    usage,
    charge: { total: { USD: line.usdUnknown ? undefined : costUsd, CNY: amountIn(costCny) } },
    estimated: line.estimated === true,
    claudeUsd: amountIn(line.claudeEquivUsd) ?? claudeEquivalent(usage),
    turn: typeof line.turn === "string" || line.turn === null ? line.turn : undefined,
  };
}

/** Streams the entries from the byte `start`. `next` is where to go on, and `skipped` counts unreadable lines. */
export async function readUsage(
  home: string,
  visit: (entry: UsageEntry) => void,
  start = 0,
): Promise<{ next: number; skipped: number }> {
  let [next, skipped] = [start, 0];
  let rest = Buffer.alloc(0);
  const take = (bytes: Buffer): void => {
    const { objects, damaged } = parseJsonLines(bytes.toString());
    skipped += damaged.length;
    next += bytes.length;
    for (const entry of objects.map(toEntry)) {
      if (entry) visit(entry);
      else skipped++;
    }
  };
  try {
    for await (const chunk of fs.createReadStream(usageFile(home), { start })) {
      rest = Buffer.concat([rest, chunk as Buffer]);
      const end = rest.length > MAX_USAGE_LINE_BYTES ? rest.length : rest.lastIndexOf(NEWLINE) + 1;
      take(rest.subarray(0, end));
      rest = rest.subarray(end);
    }
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  // A last line that does not parse may still be on its way from another process.
  if (parseJsonLines(rest.toString()).objects.length > 0) take(rest);
  return { next, skipped };
}

/** What every window and terminal on this home has spent today. Each refresh reads only the new lines. */
export class DailySpend {
  private spent = { USD: 0, CNY: 0 };
  private source = "";
  private next = 0;

  constructor(private readonly home: string) {}

  in(currency: Currency): number {
    return this.spent[currency];
  }

  async refresh(now: number): Promise<void> {
    const today = formatDay(now);
    const stats = await fs.promises.stat(usageFile(this.home)).catch(() => undefined);
    const source = `${today} ${stats?.ino}`;
    const goesOn = source === this.source && (stats?.size ?? 0) >= this.next;
    const spent = goesOn ? { ...this.spent } : { USD: 0, CNY: 0 };
    const add = ({ at, charge }: UsageEntry): void => {
      if (formatDay(at) !== today) return;
      spent.USD += charge?.total.USD ?? 0;
      spent.CNY += charge?.total.CNY ?? 0;
    };
    this.next = (await readUsage(this.home, add, goesOn ? this.next : 0)).next;
    this.spent = spent;
    this.source = source;
  }
}
