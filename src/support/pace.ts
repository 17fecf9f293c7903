// Synchronous calls are several times faster than the others, so long work is done in short stretches of them. All such
// work shares one clock, so that several loops together do not hold the editor's thread either.
import { setImmediate as nextTurn } from "node:timers/promises";

const LONGEST_STRETCH_MS = 10;
let stretchStart = 0;
/** Those that wait get a turn of the event loop each. Woken in one, their stretches would add up. */
let lastTurn = Promise.resolve();

/** For a loop that is too tight to await `pace` in each round. */
export const isPauseDue = (): boolean => performance.now() - stretchStart >= LONGEST_STRETCH_MS;

/** Awaited in each round of a long loop. */
export async function pace(signal?: AbortSignal): Promise<void> {
  if (!isPauseDue()) return;
  await (lastTurn = lastTurn.then(() => nextTurn()));
  signal?.throwIfAborted();
  stretchStart = performance.now();
}
