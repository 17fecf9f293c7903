// Small texts with mixed line endings, for property tests.
import fc from "fast-check";

export const line = fc
  .tuple(fc.constantFrom("", "a", "b", "}", "  c"), fc.constantFrom("\n", "\r\n"))
  .map((parts) => parts.join(""));
export const text = fc
  .tuple(fc.array(line, { maxLength: 12 }), fc.constantFrom("", "end"))
  .map(([lines, end]) => lines.join("") + end);
export const check = (...property) => fc.assert(fc.property(...property), { seed: 3, numRuns: 1000 });
export const rows = (count, name = "row") => Array.from({ length: count }, (_, index) => `${name} ${index}\n`);

/** A placeholder's tag differs from machine to machine. */
export const untagged = (masked: string) => masked.replace(/\[masked:[\da-f]{6}\]/g, "[masked]");
