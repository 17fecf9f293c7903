import * as z from "zod/mini";
import { someOf } from "../tools/output-cap";
import { defineTool, type Tool } from "../tools/tool";
import { pathWithin } from "../workspace/boundary";
import { otherReadings } from "../workspace/pattern-readings";
import {
  compilePattern,
  isRegex,
  MAX_COLLECTED_HITS,
  MAX_HITS_PER_FILE,
  searchDisk,
  searchFiles,
  searchText,
  type SearchResults,
  type SearchPattern,
} from "../workspace/search";
import type { SearchScope } from "../workspace/walk";
import type { ResolvedPath } from "../workspace/workspace";
import { statIfPresent, TooLarge } from "../proposal/content";
import { isNotebook } from "../edits/notebook";
import type { Overlay } from "../proposal/overlay";
import { foldersOf, locate, type FileAccess } from "./file-access";
import { globMatcher } from "./find-files";
import { layOut, readableText } from "./hits";
import type { TreeView } from "./tree-view";
import { Unsearched, withGaps } from "./unsearched";

const MAX_OPENED_NOTEBOOKS = 200;

const count = z.optional(z.number().check(z.minimum(0)));
const args = z.object({
  pattern: z.string(),
  path: z.optional(z.string().check(z.describe("folder or file"))),
  glob: z.optional(z.string()),
  context: z.optional(z.number().check(z.describe("lines around each hit"))),
  case_sensitive: z.optional(z.boolean()),
  include_deps: z.optional(z.boolean().check(z.describe("also ignored files and node_modules"))),
  before: count,
  after: count,
  limit: count,
  multiline: z.optional(z.boolean()),
  output_mode: z.optional(z.enum(["content", "files_with_matches", "count"])),
});
type Args = z.output<typeof args>;

/** Where a search looks. */
interface SearchTarget {
  search(pattern: SearchPattern): Promise<SearchResults>;
  /** What it passes over. A search that found something names less. */
  gaps(isEmpty: boolean): string[];
}

/** As the model reads the file: with the proposal and unsaved typing, and a notebook as cells. */
async function searchAsRead(
  overlay: Overlay,
  file: string,
  pattern: SearchPattern,
  found: SearchResults,
  limit: number,
): Promise<void> {
  const text = await readableText(overlay, file);
  if (text !== undefined) found.hits.push(...searchText(file, text, pattern, limit));
  else if ((await overlay.kind(file)) && (await statIfPresent(file))) await searchFiles([file], pattern, found);
}

function inFile(overlay: Overlay, { file, path, secret }: ResolvedPath): SearchTarget {
  if (secret) throw new Error(`${path} may hold secrets, so searches leave it out. read_file asks the user.`);
  return {
    async search(pattern) {
      const found: SearchResults = { hits: [], binary: [], tooLarge: [] };
      await searchAsRead(overlay, file, pattern, found, MAX_COLLECTED_HITS);
      return found;
    },
    gaps: () => [],
  };
}

async function inFolders(view: TreeView, request: Args, signal: AbortSignal): Promise<SearchTarget> {
  const { workspace } = view;
  const { glob = "", include_deps: includeDeps } = request;
  const folders = await foldersOf(view, request.path);
  const scopes: SearchScope[] = folders.map(({ root, file }) => ({ root, folder: file, includeDeps, signal }));
  const matchesGlob = globMatcher(glob, workspace.roots);
  const fitsGlob = (file: string): boolean => !glob || matchesGlob(workspace.display(file));
  const isSecret = workspace.secretTest();
  const isWanted = (file: string): boolean => !isSecret(file) && fitsGlob(file);
  const nameGlob = /^(?:[^!,][^, ]*\/)?(\*\.(?:\w+|\{\w+(?:,\w+)*\}))$/.exec(glob)?.[1];
  const unsearched = await Unsearched.in(view, scopes);
  const { overlay } = unsearched;
  const surveyed = unsearched.entries.filter(({ isFolder, skipped }) => !isFolder && !skipped).map(({ file }) => file);
  const differing = [...overlay.differing()].filter((file) => {
    return scopes.some(({ folder }) => pathWithin(folder, file) !== undefined);
  });

  return {
    async search(pattern) {
      const notebooks = surveyed.filter(isNotebook).slice(0, MAX_OPENED_NOTEBOOKS);
      const asRead = new Set([...differing, ...notebooks].filter(isWanted));
      const wants = (file: string): boolean => {
        if (!isWanted(file)) return false;
        if (isNotebook(file)) asRead.add(file);
        return !asRead.has(file);
      };
      const found: SearchResults = { hits: [], binary: [], tooLarge: [] };
      for (const scope of scopes) {
        if (!(await statIfPresent(scope.folder))) continue;
        const onDisk = await searchDisk(workspace.ripgrepPaths, scope, { ...pattern, nameGlob, wants });
        found.hits.push(...onDisk.hits);
        found.binary.push(...onDisk.binary);
        found.tooLarge.push(...onDisk.tooLarge);
      }
      for (const file of asRead) {
        signal.throwIfAborted();
        await searchAsRead(overlay, file, pattern, found, MAX_HITS_PER_FILE).catch((error: unknown) => {
          if (!(error instanceof TooLarge)) throw error;
          found.tooLarge.push(file);
        });
      }
      return found;
    },
    gaps(isEmpty) {
      if (!isEmpty) return unsearched.links(fitsGlob);
      const fitsNothing = glob && unsearched.complete && ![...surveyed, ...differing].some(fitsGlob);
      return [
        ...(fitsNothing ? [`everything, since no file fits the glob ${glob}`] : []),
        ...unsearched.ignored(isWanted),
        ...unsearched.links(fitsGlob, Boolean(glob)),
        ...unsearched.secrets(fitsGlob),
      ];
    },
  };
}

const isEmpty = ({ hits, binary }: SearchResults): boolean => hits.length + binary.length === 0;

async function searchContent(overlay: TreeView, request: Args, signal: AbortSignal): Promise<string> {
  const { pattern: given, context, case_sensitive: caseSensitive = false } = request;
  if (given === "") throw new Error("pattern is empty.");
  const target = request.path ? locate(overlay, request.path) : undefined;
  const named = target !== undefined && (await overlay.kind(target.file)) === "file";
  const place = named ? inFile(overlay, target) : await inFolders(overlay, request, signal);

  let pattern = compilePattern(given, caseSensitive, request.multiline);
  let found = await place.search(pattern);
  let heading = "";
  for (const { source, title } of otherReadings(given)) {
    if (!isEmpty(found)) break;
    pattern = compilePattern(source, caseSensitive);
    found = await place.search(pattern);
    if (!isEmpty(found)) heading = `[No match as a regex. ${title}:]`;
  }
  if (isEmpty(found) && !isRegex(given)) heading = "[That is no valid regex, so it was taken as plain text.]";

  const lines = (number: number | undefined): number | undefined => number && Math.max(0, Math.floor(number));
  const hits = await layOut(overlay, found.hits, {
    regex: pattern.regex,
    before: lines(request.before ?? context),
    after: lines(request.after ?? context),
    limit: request.limit || undefined,
    filesOnly: (request.output_mode ?? "content") !== "content",
    named,
  });
  const names = (files: string[]): string => someOf(files.map((file) => overlay.workspace.display(file)).sort());
  const binary = found.binary.length > 0 ? `[Binary files that match: ${names(found.binary)}]` : "";
  const tooLarge = found.tooLarge.length > 0 ? [`too large: ${names(found.tooLarge)} (use a command)`] : [];
  const text = [heading, hits || (binary ? "No matches in text." : "No matches."), binary].filter(Boolean).join("\n");
  return withGaps(text, [...place.gaps(hits === ""), ...tooLarge]);
}

export function searchContentTool(files: FileAccess): Tool {
  return defineTool({
    name: "search_content",
    description:
      "Search files by regex, ignoring case; \\n spans lines. Hits are exact and numbered, and a few come with " +
      "context, so an edit can follow without a read.",
    args,
    unlisted: ["before", "after", "limit", "multiline", "output_mode"],
    listing: "schema",
    access: "read",
    subject: (request) => request.pattern,
    run: async (request, { signal }) =>
      searchContent(await files.view(request.path, { includeDeps: request.include_deps }), request, signal),
  });
}
