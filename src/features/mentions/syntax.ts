const MAX_MENTIONS = 50;
const MAX_NAME_LENGTH = 512;
const MAX_READINGS = 24;
/** An `@` inside a word belongs to an address or a version. Chinese has no spaces, so it may follow that. */
const AT = /(?<![\w@./\\-])@(?=[^\s@])/g;
const RANGE = /^(?::|#L)(\d+)(?:-L?(\d+))?/;
const MAY_END_A_NAME = /[\s,.;:!?)\]}"'`#]|[^ -~]/u;

export interface Mention {
  path: string;
  /** From 1, both ends included. */
  lines?: { first: number; last: number };
}

/** How a path is written in a message. */
export function mentionOf(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}

const WITH_ENDING =
  /^(?:[^\s()]*\/[^\s()]*|[^\s().]*(?:\.test|\.spec|\.config|\.d)?)\.(?:[a-z][a-z\d]{0,3}|swift|scala|svelte|proto|gradle|ipynb)$/;

/** `@Override`, `@types/node`, `@app.route(` and `@pytest.mark.skip` do not. */
export function looksLikePath(name: string): boolean {
  return WITH_ENDING.test(name);
}

function reading(path: string, rest: string): Mention {
  const [, first, last = first] = RANGE.exec(rest) ?? [];
  return first ? { path, lines: { first: Number(first), last: Number(last) } } : { path };
}

/** A name can hold spaces, and the sentence can go on without one, so only the disk can tell where it ends. */
function readingsOf(line: string): Mention[] {
  const [quoted, name] = /^"([^"]+)"/.exec(line) ?? [];
  if (quoted && name) return [reading(name, line.slice(quoted.length))];
  const readings: Mention[] = [];
  for (let end = 1; end <= line.length && readings.length < MAX_READINGS; end++) {
    const [last = "", next] = [line[end - 1], line[end]];
    const endsHere = next === undefined || MAY_END_A_NAME.test(next);
    const insideName = (next === "." && /\w/.test(line[end + 1] ?? "")) || (last === "/" && /\p{L}/u.test(next ?? ""));
    if (endsHere && !insideName && /[^\s.]/.test(last)) readings.push(reading(line.slice(0, end), line.slice(end)));
  }
  return readings.reverse();
}

/** For each `@` in a message, the ways to read it, the longest first. */
export function findMentions(text: string): Mention[][] {
  const found: Mention[][] = [];
  for (const { index } of text.matchAll(AT)) {
    const [line = ""] = text.slice(index + 1, index + 1 + MAX_NAME_LENGTH).split(/[\r\n]/, 1);
    if (found.push(readingsOf(line)) === MAX_MENTIONS) break;
  }
  return found;
}

/** The mention that the cursor is in, for input that is cut at the cursor. */
export function mentionAtEnd(text: string): { from: number; query: string; range: string } | undefined {
  const start = Math.max(0, text.length - MAX_NAME_LENGTH);
  const match = /(?<![\w@./\\-])@(?:"([^"\n]*)|([^\s"]*))$/.exec(text.slice(start));
  if (!match) return undefined;
  const typed = match[1] ?? match[2] ?? "";
  const range = /:\d*(-\d*)?$/.exec(typed)?.[0] ?? "";
  return { from: start + match.index, query: typed.slice(0, typed.length - range.length), range };
}
