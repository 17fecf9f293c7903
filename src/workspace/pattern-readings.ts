// What else a pattern may have meant. A search that found nothing tries these before it says so.
import { escapeRegex } from "../support/text";
import { isRegex } from "./search";

export interface PatternReading {
  source: string;
  /** For the model: "As plain text". */
  title: string;
}

/** In `a || b` and `string | null` the bars are code, and as a choice they would match nearly every line. */
const isChoice = (parts: readonly string[]): boolean => parts.every((part) => /^\S(.*\S)?$/.test(part));

/** For grep without -E, `\|` is a choice and `\<` the edge of a word, while `|` and `(` are text. */
function asBasicGrep(given: string): string | undefined {
  if (!/\\[|<>]/.test(given) || !isChoice(given.split("\\|"))) return undefined;
  return given.replace(/\\.|\[(?:\\.|[^\]\\])*\]|[|(){}+?]/g, (piece) => {
    if (/^\\[<>]/.test(piece)) return "\\b";
    if (piece === "\\|") return "|";
    // Models escape a call's bracket by habit, so that stays text too.
    return piece.length === 1 ? `\\${piece}` : piece;
  });
}

/** One open bracket, as in `open(|close(`, spoils the whole expression. */
function asChoices(given: string): string | undefined {
  const parts = given.split(/(?<!\\)\|/);
  if (isRegex(given) || parts.length < 2 || !isChoice(parts)) return undefined;
  return parts.map((part) => (isRegex(part) ? part : escapeRegex(part))).join("|");
}

export function otherReadings(given: string): PatternReading[] {
  // Code such as `items[0]` or `split("\n")` is a valid expression that does not match itself.
  const plain = isRegex(given) && /[([$*+?^]|\\n/.test(given) ? escapeRegex(given) : undefined;
  const readings = {
    "As plain text": plain,
    "As grep reads it": asBasicGrep(given),
    "With its brackets as text": asChoices(given),
  };
  return Object.entries(readings).flatMap(([title, source]) => (source === undefined ? [] : { source, title }));
}
