// The pairings of tree and wall. REASONIX_PAIR_WALL=NAME runs any test of commands on that one.
import { createRequire } from "node:module";
import { NO_WALL } from "../../src/run/wall/none";
import { COPY_WALLS } from "../../src/run/wall/walls";
import { whyNoSandbox } from "./machine";

const WALLS = [...COPY_WALLS, NO_WALL];

if (process.env.REASONIX_PAIR_WALL === "seatbelt" && process.platform === "linux") {
  // A chat finds it in this list too.
  const { SEATBELT_ON_LINUX } = createRequire(__filename)("../unit/run/wall/linux-back-end");
  for (const list of [WALLS, COPY_WALLS]) list.push(SEATBELT_ON_LINUX);
}

/** The wall around the copy that this run is about. Undefined for the overlay. */
export const COPY = WALLS.find(({ name }) => name === process.env.REASONIX_PAIR_WALL);

const FACTS = {
  "an overlay": !COPY,
  "a wall": COPY !== NO_WALL,
  "one network": COPY?.name !== "seatbelt",
  namespaces: COPY?.atRealPath ?? true,
};

/** For what holds only on some pairings. */
export function needing(fact: keyof typeof FACTS): {
  it: Mocha.PendingTestFunction;
  describe: Mocha.PendingSuiteFunction;
} {
  return FACTS[fact] && !whyNoSandbox(!COPY) ? { it, describe } : { it: it.skip, describe: describe.skip };
}
