const LOCKFILE =
  /(^|\/)([^/]+\.lock(b|file)?|(package-lock|npm-shrinkwrap|packages\.lock)\.json|(pnpm|conda)-lock\.ya?ml|go\.(work\.)?sum|Package\.resolved|\.terraform\.lock\.hcl)"?$/;
const FILE_START = /^diff --(git|cc) /;
const IN_FILE = /^([-+ @\\]|index |(new|deleted) file |(old|new) mode |(dis)?similarity |rename |copy |Binary files )/;
/** A lockfile's diff that is no longer than this is shown. */
const SHORT_LOCKFILE = 1000;
const NOTE_ROOM = 100;

interface FileDiff {
  header: string;
  lines: string[];
  /** What follows it and is no part of a diff, such as the next commit's message. */
  after: string;
}

export function isLockfile(file: string): boolean {
  return LOCKFILE.test(file);
}

export function leftOutLine({ added, removed }: { added: number; removed: number }, ofLockfile: boolean): string {
  return `[${ofLockfile ? "lockfile: " : ""}+${added} -${removed} lines left out; diff this file alone to see them]\n`;
}

const lengthOf = (lines: readonly string[]): number => lines.reduce((sum, line) => sum + line.length, 0);

function cut(lines: readonly string[], share: number, ofLockfile: boolean): string {
  let room = share - NOTE_ROOM;
  const firstCut = lines.findIndex((line) => (room -= line.length) < 0);
  // The two lines that name the file are no changes.
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const rest = lines.slice(Math.max(firstCut, firstHunk));
  const count = (sign: string): number => rest.filter((line) => line.startsWith(sign)).length;
  return lines.slice(0, firstCut).join("") + leftOutLine({ added: count("+"), removed: count("-") }, ofLockfile);
}

/** The most that any one may have so that all fit: what the short ones leave goes to the long ones. */
export function fairShare(lengths: readonly number[], room: number): number {
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(room / (lengths.length - index));
    if (length > share) return Math.max(share, NOTE_ROOM);
    room -= length;
  }
  return Infinity;
}

/**
 * In a text that holds git's diffs of several files, a lockfile gets one line, and past `limit` characters each other
 * file gets its share. The diff of one file alone stays whole.
 */
export function shareDiff(text: string, limit: number): string {
  if (!text.includes("diff --")) return text;
  const files: FileDiff[] = [];
  let opening = "";
  for (const line of text.split(/(?<=\n)/)) {
    const file = files.at(-1);
    if (FILE_START.test(line)) files.push({ header: line, lines: [], after: "" });
    else if (!file) opening += line;
    else if (!file.after && IN_FILE.test(line)) file.lines.push(line);
    else file.after += line;
  }
  if (new Set(files.map(({ header }) => header)).size < 2) return text;
  for (const file of files) {
    // With diff.noprefix, only a space stands before a name at the top.
    const isLong = isLockfile(file.header.trimEnd().replace(/.* "?/, "")) && lengthOf(file.lines) > SHORT_LOCKFILE;
    if (isLong) file.lines = [cut(file.lines, 0, true)];
  }
  const room = limit - opening.length - lengthOf(files.flatMap(({ header, after }) => [header, after]));
  const share = fairShare(
    files.map(({ lines }) => lengthOf(lines)),
    room,
  );
  const shown = files.map(({ header, lines, after }) => {
    return header + (lengthOf(lines) > share ? cut(lines, share, false) : lines.join("")) + after;
  });
  return opening + shown.join("");
}
