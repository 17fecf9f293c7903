import type { Delta } from "../deepseek/reply";
import { t } from "../support/l10n";
import { toolNamed } from "../tools/dialects";
import { send, type BilledReply, type PreparedCall } from "./billed-call";
import type { Harvest } from "./events";
import { LeakFilter } from "./repair/leak-filter";
import { mendReply, type MendedReply } from "./repair/mend-reply";
import type { Turn } from "./turn";

export class RepeatedThought extends Error {
  override readonly message = t("the model's thinking was in a loop");
}

export interface Sample extends BilledReply, MendedReply {
  thinkingMs?: number;
  /** Where choosing among branches has paid for one already. */
  harvest?: Harvest;
}

/** Asks for one reply and mends it. `live` shows it as it streams. */
export async function takeSample(turn: Turn, call: PreparedCall, live: boolean): Promise<Sample> {
  const looping = new AbortController();
  let stream = newStream();

  const show = (kind: "text" | "reasoning", text: string): void => {
    if (kind === "text") stream.shownText += text;
    if (text) turn.emit({ kind, text });
  };
  const endReasoning = (): void => show("reasoning", stream.reasoning.push("", true));
  const onDelta = (delta: Delta): void => {
    if (delta.kind === "reasoning") {
      stream.thinkingMs = Date.now() - stream.startedAt;
      if (stream.repetition.loops(delta.text)) looping.abort(new RepeatedThought());
    }
    if (!live) return;
    stream.shown = true;
    if (delta.kind !== "reasoning") endReasoning();
    if (delta.kind === "call") turn.emit({ ...delta, name: toolNamed(delta.name, turn.tools)?.name ?? delta.name });
    else show(delta.kind, stream[delta.kind].push(delta.text));
  };
  const onDiscard = (): void => {
    if (stream.shown) turn.emit({ kind: "discard", stopped: turn.signal.aborted });
    stream = newStream();
  };

  const answered = await send(turn, call, { signal: looping.signal, onDelta, onDiscard });
  // A short or unstreamed reply can finish before the abort lands.
  if (looping.signal.aborted && !answered.reply.text && answered.reply.calls.length === 0) {
    turn.log.append(answered.bill);
    onDiscard();
    throw new RepeatedThought();
  }
  const mended = mendReply(answered.reply, turn.tools, (id) => turn.history.hasCall(id));
  if (live) {
    // What was held back as a possible leak, and turned out to be prose.
    const { content } = mended.message;
    endReasoning();
    if (content.startsWith(stream.shownText)) show("text", content.slice(stream.shownText.length));
  }
  return { ...answered, ...mended, thinkingMs: stream.thinkingMs };
}

interface Stream {
  startedAt: number;
  thinkingMs?: number;
  shown?: true;
  shownText: string;
  repetition: RepetitionWatch;
  text: LeakFilter;
  reasoning: LeakFilter;
}

function newStream(): Stream {
  return {
    startedAt: Date.now(),
    shownText: "",
    repetition: new RepetitionWatch(),
    text: new LeakFilter(),
    reasoning: new LeakFilter(),
  };
}

const CHECK_EVERY = 250;
const WINDOW = 40_000;
const PROBE = 100;
const REPEATS = 8;
const SHORTEST_LOOP = 1000;

/** Notices reasoning that has begun to repeat one word or paragraph, in time that grows with its length alone. */
export class RepetitionWatch {
  private recent = "";
  private unchecked = 0;

  loops(delta: string): boolean {
    this.recent += delta;
    this.unchecked += delta.length;
    if (this.unchecked < CHECK_EVERY) return false;
    this.unchecked = 0;
    const text = (this.recent = this.recent.slice(-WINDOW));
    const earlier = text.lastIndexOf(text.slice(-PROBE), text.length - PROBE - 1);
    const period = text.length - PROBE - earlier;
    const span = Math.max(SHORTEST_LOOP, period * REPEATS);
    if (earlier < 0 || period <= 0 || span > text.length) return false;
    return text.slice(-span, -period) === text.slice(period - span);
  }
}
