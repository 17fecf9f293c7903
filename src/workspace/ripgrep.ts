import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { childEnvironment } from "./processes/environment";
import { DEPENDENCY_FOLDERS } from "./ignore";
import { findProgram } from "./processes/shells";
import { rulesOf, walk, type SearchScope } from "./walk";

export function findRipgrep(preferred: readonly string[]): string | undefined {
  return [...preferred, "rg"].map((name) => findProgram(name, process.env)).find(Boolean);
}

function scopeFlags(scope: SearchScope): string[] {
  const rules = rulesOf(scope);
  const skipped = [".git", ...(rules ? DEPENDENCY_FOLDERS : [])].map((name) => `--glob=!${name}`);
  const outsideGit = ["--no-require-git", "--no-ignore-parent", "--no-ignore-global"];
  const ignoring = !rules ? ["--no-ignore"] : rules.isInRepository ? [] : outsideGit;
  return ["--no-config", "--no-messages", "--hidden", ...ignoring, ...skipped];
}

/** Outside a repository, ripgrep reads either all the ignore files above a folder or none. This adds the project's. */
export function ignoredFromAbove(scope: SearchScope): (relative: string) => boolean {
  const rules = scope.folder === scope.root ? undefined : rulesOf(scope);
  return (relative) => rules?.isInRepository === false && rules.matches(relative, false);
}

/** Runs ripgrep in the scope's folder until `onRecord` has had enough. Resolves to what it complained of. */
export function runRipgrep(
  program: string,
  scope: SearchScope,
  args: readonly string[],
  separator: string,
  onRecord: (record: string) => "enough" | void,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, [...scopeFlags(scope), ...args, "--", "."], {
      cwd: scope.folder,
      env: childEnvironment(process.env),
      signal: scope.signal,
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    let [unfinished, complaint] = ["", ""];
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const records = (unfinished + chunk).split(separator);
      unfinished = records.pop() ?? "";
      if (!child.killed && records.some((record) => onRecord(record) === "enough")) child.kill();
    });
    child.stderr.on("data", (chunk: Buffer) => (complaint ||= chunk.toString()));
    child.on("error", reject);
    child.on("close", (code) => resolve(code === 2 ? complaint.trim() : ""));
  });
}

/** What ripgrep prints for a file, as a path from the scope's folder with forward slashes. */
export function printedPath(printed: string): string {
  return path.sep === "/" ? printed.slice(2) : printed.slice(2).replaceAll(path.sep, "/");
}

export const MAX_LISTED_FILES = 500_000;

/** The files that are not ignored, as paths from the scope's folder with forward slashes, in no order. */
export async function listFiles(
  ripgrepPaths: readonly string[],
  scope: SearchScope,
  limit = MAX_LISTED_FILES,
): Promise<string[]> {
  const files: string[] = [];
  if (!fs.existsSync(scope.folder)) return files;
  const program = findRipgrep(ripgrepPaths);
  if (!program) {
    for await (const { file, isFolder } of walk(scope)) {
      if (!isFolder && files.push(path.relative(scope.folder, file).replaceAll(path.sep, "/")) >= limit) break;
    }
    return files;
  }
  const isIgnored = ignoredFromAbove(scope);
  await runRipgrep(program, scope, ["--files", "--null"], "\0", (printed) => {
    const file = printedPath(printed);
    return !isIgnored(file) && files.push(file) >= limit ? "enough" : undefined;
  });
  return files;
}
