import { setTimeout as sleep } from "node:timers/promises";
import { FIND } from "../../src/run/written";
import { afterTest } from "./scratch";

/** For this test, any project counts as large, so that only what a search finds is looked at. */
export function asIfLarge() {
  const usual = { ...FIND };
  Object.assign(FIND, { worthFiles: 0, marginMs: 20 });
  afterTest(() => Object.assign(FIND, usual));
}

/** Takes steps until no file counts as written lately, and whole folders are passed over. */
export async function comeToRest(step) {
  for (let round = 0; round < 4; round++) await sleep(60).then(step);
}
