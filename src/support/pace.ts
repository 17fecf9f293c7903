// Synchronous calls are several times faster than the others, so long work is done in short stretches of them. All such
// work shares one clock, so that several loops together do not hold the editor's thread either.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Steps } from "./steps";

const LONGEST_STRETCH_MS = 6;
let [stretchStart, idleAtStart] = [0, 0];
/** Those that wait get a turn of the event loop each. Woken in one, their stretches would add up. */
let lastTurn = Promise.resolve();

/** For a loop that is too tight to await `pace` in each round. */
export function isPauseDue(): boolean {
  // All work since the last pause counts, as nothing tells when the running task began.
  const since = performance.now() - stretchStart;
  return since >= LONGEST_STRETCH_MS && since - (performance.nodeTiming.idleTime - idleAtStart) >= LONGEST_STRETCH_MS;
}

export async function paced<Result>(steps: Steps<Result>): Promise<Result> {
  for (;;) {
    if (isPauseDue()) await pace();
    const step = steps.next();
    if (step.done) return step.value;
  }
}

export async function mapPaced<Item, Result>(items: Iterable<Item>, make: (item: Item) => Result): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    if (isPauseDue()) await pace();
    results.push(make(item));
  }
  return results;
}

/** Awaited in each round of a long loop. */
export async function pace(signal?: AbortSignal): Promise<void> {
  if (!isPauseDue()) return;
  // Where work was woken by input, the first comes before any other input or timer has its turn.
  await (lastTurn = lastTurn.then(() => nextTurn()).then(() => nextTurn()));
  signal?.throwIfAborted();
  [stretchStart, idleAtStart] = [performance.now(), performance.nodeTiming.idleTime];
}
