// Secrets that are known by the line above them: the body of any private key, and the lines of a secret file in a
// git diff, whose old values are no longer on disk.
import type { Span } from "./forms";

/** What may follow a line of a key where it is a string in code. */
const TAIL = String.raw`(?:\\[nr]|[\s"'\`,+\\])*$`;
/** `--graph` draws before each line of a diff, and the prefixes `a/` and `b/` are a setting. */
const OPENER = new RegExp(
  String.raw`-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\[nr]|[ \r"'\`,+\\])*\n|diff --(?:git|cc) (.*)\r?\n`,
  "g",
);
/** A line number, a file's name or a diff's sign may stand before it. */
const LEAD = String.raw`^(?:\S*[:-](?!\S*-----)|\s*\d+\s)?[\s"'\`>#*+-]*`;
const KEY_LINE = new RegExp(String.raw`(?<![A-Za-z\d+/])([A-Za-z\d+/]{16,}={0,2})${TAIL}`, "d");
const LAST_KEY_LINE = new RegExp(String.raw`${LEAD}(?![A-Z]?[a-z]+\b(?!=))([A-Za-z\d+/=]{4,17})${TAIL}`, "d");
const KEY_HEADER = new RegExp(String.raw`${LEAD}((Proc-Type|DEK-Info|Version|Comment): .*)?${TAIL}`);
const DIFF_HEADER = /^(index |--- |\+\+\+ |new file |deleted file |old mode |new mode |similarity |rename |copy |\\ )/;
const DIFF_LINE = /^(?:@@+[^@]*@+ ?|[+ -](?:(?:export )?\w{1,60}=(?=[^=]))?)(.*)/d;
const LONGEST_KEY_LINE = 8192;

/** What to hide of a line, which may be nothing. Undefined where the block has ended. */
type LineReader = (line: string) => Span | undefined;

const inKey: LineReader = (line) => {
  if (line.length > LONGEST_KEY_LINE || line.includes("-----")) return undefined;
  return KEY_HEADER.test(line) ? [0, 0] : (KEY_LINE.exec(line) ?? LAST_KEY_LINE.exec(line))?.indices?.[1];
};

function inDiff(graphWidth: number): LineReader {
  return (line) => {
    if (!/^[|/\\ ]*$/.test(line.slice(0, graphWidth))) return undefined;
    if (DIFF_HEADER.test(line.slice(graphWidth))) return [0, 0];
    const span = DIFF_LINE.exec(line.slice(graphWidth))?.indices?.[1];
    return span && [span[0] + graphWidth, span[1] + graphWidth];
  };
}

/** `opener` is the first line of a block that is still open after the last line break. */
export function secretsInBlocks(
  text: string,
  isSecretFile: (name: string) => boolean,
): { spans: Span[]; opener?: string } {
  const spans: Span[] = [];
  for (const { 0: opening, 1: names, index } of text.matchAll(OPENER)) {
    const lead = text.slice(text.lastIndexOf("\n", index) + 1, index);
    if (names !== undefined && !(/^[|*/\\ ]*$/.test(lead) && names.split(/[" ]/).some(isSecretFile))) continue;
    const read = names === undefined ? inKey : inDiff(lead.length);
    for (let start = index + opening.length; ;) {
      const end = text.indexOf("\n", start);
      const span = read(text.slice(start, end < 0 ? undefined : end));
      if (span && span[1] > span[0]) spans.push([start + span[0], start + span[1]]);
      if (end < 0) return { spans, opener: lead + opening };
      if (!span) break;
      start = end + 1;
    }
  }
  return { spans };
}

const SEARCH_LINES = [/^([^\s:\0][^\n:\0]{0,250}):(?:\d+:)*(?!\d*$)(.+)/dgm, /^([^\s:\0]{1,250}?)-\d+-(.+)/dgm];

/** What a search prints after the name of such a file, as in `NAME:7:TEXT` and `NAME-8-TEXT`. */
export function matchesIn(text: string, isWanted: (name: string) => boolean): Span[] {
  const judged = new Map<string, boolean>();
  return SEARCH_LINES.flatMap((form) => [...text.matchAll(form)]).flatMap(({ 1: name = "", indices }) => {
    if (!judged.has(name)) judged.set(name, /[./]/.test(name) && isWanted(name));
    return judged.get(name) && indices?.[2] ? [indices[2]] : [];
  });
}
