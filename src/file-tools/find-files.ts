import path from "node:path";
import picomatch from "picomatch/posix";
import * as z from "zod/mini";
import { defineTool, type Tool } from "../tools/tool";
import { listFiles } from "../workspace/ripgrep";
import { compilePattern, withRegexTimeout } from "../workspace/search";
import type { SearchScope } from "../workspace/walk";
import { nearestPaths } from "../proposal/near-path";
import type { Overlay } from "../proposal/overlay";
import { firstLines, foldersOf, type FileAccess } from "./file-access";
import { Unsearched, withGaps } from "./unsearched";

const MAX_FOUND_FILES = 200;
const MAX_FOUND_IGNORED = 20;
const MAX_LISTED_IGNORED = 100_000;

/**
 * A glob matches at any depth, as in an ignore file. Brackets may be part of a name, as in `app/(shop)/[id]`, and commas
 * or spaces may part several globs. A `!` leaves out what its glob fits; where it leads a list with no other, all of it.
 */
export function globMatcher(glob: string, roots: readonly string[]): (shown: string) => boolean {
  const [first = "", ...negated] = glob.normalize().split(/(?:^|[, ]+)!(?!\()/);
  const lists = negated.map(globsIn);
  const isOneList = first === "" && lists.length === 1;
  const unwanted = isOneList ? lists.flat() : lists.flatMap(([, head = ""]) => head);
  const wanted = [...globsIn(first), ...(isOneList ? [] : lists.flatMap((list) => list.slice(2)))];
  const [fits, isLeftOut] = [anyOf(wanted, roots), anyOf(unwanted, roots)];
  return (shown) => (fits?.(shown.normalize()) ?? true) && !isLeftOut?.(shown.normalize());
}

/** The list as one glob, since a name may hold a comma, and then each of its parts. */
function globsIn(list: string): string[] {
  return [list, ...list.split(/, *(?![^{]*\})|(?<=\*\S*) +(?=\S*\*)/)];
}

function anyOf(globs: readonly string[], roots: readonly string[]): ((shown: string) => boolean) | undefined {
  const starts = roots.map((folder) => `${folder.replaceAll(path.sep, "/")}/`);
  const patterns = globs
    .map((glob) => glob.slice(starts.find((start) => glob.startsWith(start))?.length ?? 0))
    .map((glob) => glob.replace(/^\.?\/|\/$/g, ""))
    .filter(Boolean)
    .flatMap((glob) => [glob, glob.replace(/[()[\]]/g, "\\$&")])
    .flatMap((glob) => [glob, `**/${glob}`, ...(glob.includes("*") ? [] : [`**/${glob}/**`])]);
  return patterns.length > 0 ? picomatch([...new Set(patterns)], { dot: true, nocase: true }) : undefined;
}

/** Models write all three: a part of a name, a glob, a regular expression. */
function matching(paths: readonly string[], pattern: string, roots: readonly string[]): string[] {
  const part = pattern.normalize().toLowerCase();
  const { regex } = compilePattern(pattern, false);
  const tests = [
    (shown: string) => shown.normalize().toLowerCase().includes(part),
    globMatcher(pattern, roots),
    (shown: string) => regex.test(path.posix.basename(shown)) || regex.test(shown),
  ];
  for (const test of tests) {
    const found = withRegexTimeout(() => paths.filter((shown) => test(shown)));
    if (found.length > 0) return [...new Set(found)].sort();
  }
  return [];
}

async function pathsIn(overlay: Overlay, scopes: readonly SearchScope[], limit?: number): Promise<string[]> {
  const { workspace } = overlay;
  let paths: string[] = [];
  for (const scope of scopes) {
    const shown = workspace.display(scope.folder);
    const prefix = shown === "." ? "" : `${shown}/`;
    const onDisk = (await listFiles(workspace.ripgrepPaths, scope, limit)).map((relative) => prefix + relative);
    const proposed = overlay.added(scope.folder).filter(({ operation }) => operation !== "folder");
    paths = paths.concat(
      onDisk,
      proposed.map(({ file }) => workspace.display(file)),
    );
  }
  const gone = new Set([...overlay.gone()].map((file) => workspace.display(file)));
  return gone.size > 0 ? paths.filter((shown) => !gone.has(shown)) : paths;
}

function noFiles(pattern: string, paths: readonly string[]): string {
  const near = path.posix.basename(pattern).includes("*") ? [] : nearestPaths(pattern, paths);
  return `No files match.${near.length > 0 ? ` Nearest: ${near.join(", ")}` : ""}`;
}

export function searchFilesTool(files: FileAccess): Tool {
  return defineTool({
    name: "search_files",
    description: "Find files by a part of their path or by a glob, such as src/**/*.test.ts.",
    args: z.object({ pattern: z.string(), path: z.optional(z.string()), include_deps: z.optional(z.boolean()) }),
    unlisted: ["include_deps"],
    listing: "schema",
    access: "read",
    subject: (args) => args.pattern,
    async run({ pattern, path: given, include_deps: includeDeps }, { signal }) {
      const view = await files.view(given, { includeDeps });
      const { workspace } = view;
      const folders = await foldersOf(view, given);
      const scopes = folders.map(({ root, file }) => ({ root, folder: file, includeDeps, signal }));
      const unsearched = await Unsearched.in(view, scopes);
      const [paths, gone] = [await pathsIn(unsearched.overlay, scopes), view.gone()];
      const passedOver = new Map(
        unsearched.entries
          .filter(({ file, isFolder, skipped }) => skipped && !isFolder && !gone.has(file))
          .map(({ file, skipped }) => [workspace.display(file), skipped]),
      );
      const found = matching(paths.concat([...passedOver.keys()]), pattern, workspace.roots);
      const linkedFolders = unsearched.links(() => false, found.length === 0);
      if (found.length > 0) {
        const marked = found.filter((shown) => passedOver.has(shown)).map((it) => `${it} [${passedOver.get(it)}]`);
        const lines = [...found.filter((shown) => !passedOver.has(shown)), ...marked];
        return withGaps(firstLines(lines, MAX_FOUND_FILES, "narrow the pattern"), linkedFolders);
      }
      const widened = includeDeps ? [] : scopes.map((scope) => ({ ...scope, includeDeps: true }));
      const all = await pathsIn(
        includeDeps ? view : await files.view(given, { includeDeps: true }),
        widened,
        MAX_LISTED_IGNORED,
      );
      const ignored = matching(all, pattern, workspace.roots).map((shown) => `${shown} [ignored]`);
      const text = firstLines(ignored, MAX_FOUND_IGNORED, "set include_deps: true") || noFiles(pattern, paths);
      const unlisted = all.length >= MAX_LISTED_IGNORED ? unsearched.ignored(() => false) : [];
      return withGaps(text, [...unlisted, ...linkedFolders]);
    },
  });
}
