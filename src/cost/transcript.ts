import fs from "node:fs";
import { amountIn, parseJsonLines } from "../support/json";
import { t } from "../support/l10n";
import { decodeUserText, isObject } from "../support/user-files";
import { addCall, emptyTotals, type PricedUsage, type Totals } from "./totals";

export const TRANSCRIPT_FORMAT = 1;
const MAX_TRANSCRIPT_BYTES = 256 * 1024 * 1024;

export interface TranscriptEntry {
  /** Counted from 1: one file can hold several runs, each under its own `_meta` line. */
  run: number;
  turn: number;
  role: string;
  content: string;
  tool?: string;
  args?: string;
  /** Why a call was made, where that was not for the reply. */
  purpose?: string;
  call?: PricedUsage & { model?: string; prefixHash?: string };
}

export interface Transcript {
  file: string;
  entries: TranscriptEntry[];
  /** The numbers of the lines that could not be read. */
  damaged: number[];
}

function text(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function toCall(line: Record<string, unknown>): TranscriptEntry["call"] {
  if (!isObject(line.usage)) return undefined;
  const reported = amountIn(line.usage.prompt_cache_hit_tokens);
  const hit = reported ?? 0;
  const miss =
    amountIn(line.usage.prompt_cache_miss_tokens) ?? Math.max(0, (amountIn(line.usage.prompt_tokens) ?? 0) - hit);
  return {
    usage: {
      hit,
      miss,
      output: amountIn(line.usage.completion_tokens) ?? 0,
      ...(reported === undefined && { cacheUnknown: true }),
    },
    charge: { total: { USD: amountIn(line.cost) } },
    estimated: line.estimated === true,
    model: text(line.model),
    prefixHash: text(line.prefixHash),
  };
}

function readText(file: string): string {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new Error(t("There is no file at {0}. Check the path.", file));
  if (stats.size > MAX_TRANSCRIPT_BYTES) {
    throw new Error(t("{0} is larger than {1} MB, so it was not read.", file, MAX_TRANSCRIPT_BYTES / 2 ** 20));
  }
  const bytes = fs.readFileSync(file);
  // A crash can cut a character in half, which must not pass for a sign of another encoding.
  return bytes[0] === 0xff || bytes[0] === 0xfe ? decodeUserText(bytes) : bytes.toString();
}

/** Reads a transcript of ours or of Reasonix's. Its costs are those of the day it was recorded. */
export function readTranscript(file: string): Transcript {
  const { objects, damaged } = parseJsonLines(readText(file));
  const entries: TranscriptEntry[] = [];
  let run = 1;
  for (const line of objects) {
    const { role, turn, meta } = line;
    if (role === "_meta" && isObject(meta) && Number(meta.version) > TRANSCRIPT_FORMAT) {
      throw new Error(t("{0} is a transcript from a newer version. Update Reasonix Pair to read it.", file));
    }
    if (role === "_meta" && entries.at(-1)?.run === run) run++;
    if (typeof role !== "string" || typeof turn !== "number") continue;
    const [content, tool, args] = [text(line.error) ?? text(line.content) ?? "", text(line.tool), text(line.args)];
    entries.push({ run, turn, role, content, tool, args, purpose: text(line.purpose), call: toCall(line) });
  }
  if (entries.length === 0 && !objects.some((line) => line.role === "_meta")) {
    throw new Error(t("{0} is not a transcript. Record one with --transcript FILE.", file));
  }
  return { file, entries, damaged };
}

export function transcriptTotals(...transcripts: readonly Pick<Transcript, "entries">[]): Totals {
  const totals = emptyTotals();
  for (const { entries } of transcripts) for (const { call } of entries) if (call) addCall(totals, call);
  return totals;
}
