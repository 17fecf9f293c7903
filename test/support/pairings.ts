// The pairings of tree and wall. REASONIX_PAIR_WALL=NAME runs any test of commands on that one.
import { NO_WALL } from "../../src/run/wall/none";
import { COPY_WALLS } from "../../src/run/wall/walls";

const WALLS = [...COPY_WALLS, NO_WALL];

/** The wall around the copy that this run is about. Undefined for the overlay. */
export const COPY = WALLS.find(({ name }) => name === process.env.REASONIX_PAIR_WALL);

const FACTS = {
  "an overlay": !COPY,
  "a wall": COPY !== NO_WALL,
  namespaces: COPY?.atRealPath ?? true,
};

/** For what holds only on some pairings. */
export function needing(fact: keyof typeof FACTS): {
  it: Mocha.PendingTestFunction;
  describe: Mocha.PendingSuiteFunction;
} {
  return process.platform === "linux" && FACTS[fact] ? { it, describe } : { it: it.skip, describe: describe.skip };
}
