import { setImmediate as nextTurn } from "node:timers/promises";

const LONGEST_STRETCH_MS = 15;
let stretchStart = 0;

/** Awaited in each round of a long loop, it keeps the editor's thread free. */
export async function pace(): Promise<void> {
  if (performance.now() - stretchStart < LONGEST_STRETCH_MS) return;
  await nextTurn();
  stretchStart = performance.now();
}
