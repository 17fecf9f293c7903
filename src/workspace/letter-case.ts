// Some disks take Foo.ts and foo.ts for one file, and keep the spelling that it was made with: those of Windows and
// macOS as a rule, and under Linux a Windows drive, a container's share or a single folder.
import fs from "node:fs";
import path from "node:path";

const caseBlind = new Map<string, boolean>();

export function sameButForCase(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** Whether names in this folder ignore case. One that is missing or empty is taken to be like its parent. */
export function ignoresCase(folder: string): boolean {
  return answersToOtherCase(folder) ?? (path.dirname(folder) !== folder && ignoresCase(path.dirname(folder)));
}

function namesIn(folder: string): string[] {
  try {
    return fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  } catch {
    return [];
  }
}

/** Undefined where the folder holds no name to ask with. */
function answersToOtherCase(folder: string): boolean | undefined {
  if (caseBlind.has(folder)) return caseBlind.get(folder);
  const names = namesIn(folder);
  const name = names.find((each) => /[a-z]/i.test(each) && fs.existsSync(path.join(folder, each)));
  // Asking again would list all of its numbered files for each one of them.
  if (name === undefined && names.length > 0) caseBlind.set(folder, ignoresCase(path.dirname(folder)));
  if (name === undefined) return caseBlind.get(folder);
  const other = name.replace(/[a-z]/i, (letter) => (letter < "a" ? letter.toLowerCase() : letter.toUpperCase()));
  const answers = !names.includes(other) && fs.existsSync(path.join(folder, other));
  caseBlind.set(folder, answers);
  return answers;
}

/** For a second after a file has gone, Linux may still answer to its other spellings from its cache. */
export function isOnlyCached(file: string): boolean {
  const [folder, name] = [path.dirname(file), path.basename(file)];
  if (process.platform !== "linux" || !ignoresCase(folder)) return false;
  return !namesIn(folder).some((each) => sameButForCase(each, name));
}

/** `root` and the way down from it, with each name that exists spelled as its folder lists it. */
export function spelledAsListed(root: string, way: string): string {
  return way.split("/").reduce((folder, name) => {
    const names = answersToOtherCase(folder) ? namesIn(folder) : [];
    const listed = names.includes(name) ? name : names.find((each) => sameButForCase(each, name));
    return path.join(folder, listed ?? name);
  }, root);
}

/** `file`, with as much of it as any of `names` shares spelled as there. */
export function spelledAsIn(names: Iterable<string>, file: string): string {
  const own = file.split(path.sep);
  let longest: string[] = [];
  for (const name of names) {
    const segments = name.split(path.sep);
    const differsAt = segments.findIndex((segment, index) => !sameButForCase(segment, own[index] ?? ""));
    const shared = differsAt < 0 ? segments : segments.slice(0, differsAt);
    if (shared.length > longest.length) longest = shared;
  }
  return [...longest, ...own.slice(longest.length)].join(path.sep);
}

/** `file`, with its last name in the case of `given`'s. */
export function withCaseOf(given: string, file: string): string {
  const name = path.basename(given);
  return sameButForCase(name, path.basename(file)) ? path.join(path.dirname(file), name) : file;
}
