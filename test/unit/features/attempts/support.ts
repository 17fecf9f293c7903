import { FIX, TEST, write } from "../checks/support";

export const SLOPPY = [write("a.txt", "fixed badly\n"), TEST];
/** Its test is the stricter one. */
export const CAREFUL = [
  FIX,
  write("tests/exact.sh", "grep -qx fixed a.txt\n"),
  write("notes.txt", "word ".repeat(200)),
];

/** Each attempt gets the next of these as its first reply, and then says that it is done. */
export function inTurn(...plays) {
  return ({ body: { messages } }) => {
    const play = messages.some(({ role }) => role === "assistant") ? "Done." : plays.shift();
    return Array.isArray(play) ? { calls: play } : play;
  };
}
