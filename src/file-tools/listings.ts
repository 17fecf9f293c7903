import * as z from "zod/mini";
import { hasMixedEndings, wholeLines } from "../support/lines";
import { defineTool, type Tool } from "../tools/tool";
import { pathWithin } from "../workspace/boundary";
import { walk, type SearchScope } from "../workspace/walk";
import { BINARY, MAX_FILE_BYTES, statIfPresent } from "../proposal/content";
import type { Overlay } from "../proposal/overlay";
import { firstLines, foldersOf, locate, type FileAccess } from "./file-access";
import { noSuchPath } from "../proposal/near-path";
import { Unsearched, withGaps } from "./unsearched";

export const MAX_LISTED_NAMES = 500;
const DEFAULT_TREE_DEPTH = 2;

export async function listFolder(overlay: Overlay, input: string | undefined): Promise<string> {
  const folders = await foldersOf(overlay, input);
  const [only] = folders.length === 1 ? folders : [];
  const names = only ? await overlay.list(only.file) : folders.map((root) => `${root.path}/`);
  return firstLines(names, MAX_LISTED_NAMES, "use search_files") || "[empty folder]";
}

export function listDirectoryTool(files: FileAccess): Tool {
  return defineTool({
    name: "list_directory",
    description: "List all that one folder holds; by default the root.",
    args: z.object({ path: z.optional(z.string()) }),
    listing: "schema",
    access: "read",
    subject: (args) => args.path || ".",
    run: async (args) => listFolder(await files.view(args.path, { depth: 1 }), args.path),
  });
}

async function treeOf(overlay: Overlay, scope: SearchScope, maxDepth: number): Promise<string[]> {
  const gone = overlay.gone();
  const paths = new Set<string>();
  for await (const { file, isFolder } of walk(scope, maxDepth)) {
    if (!gone.has(file)) paths.add(`${pathWithin(scope.folder, file)}${isFolder ? "/" : ""}`);
    if (paths.size > MAX_LISTED_NAMES) break;
  }
  for (const { file, operation } of overlay.added(scope.folder)) {
    const relative = `${pathWithin(scope.folder, file)}${operation === "folder" ? "/" : ""}`;
    const names = (relative.match(/[^/]+\/?/g) ?? []).slice(0, maxDepth);
    for (const depth of names.keys()) paths.add(names.slice(0, depth + 1).join(""));
  }
  return [...paths].sort().map((relative) => relative.replace(/[^/]*\/(?!$)/g, " "));
}

export function directoryTreeTool(files: FileAccess): Tool {
  return defineTool({
    name: "directory_tree",
    description: "Nested folders and files, 2 deep by default",
    args: z.object({
      path: z.optional(z.string()),
      maxDepth: z.optional(z.number()),
      include_deps: z.optional(z.boolean()),
    }),
    listing: "signature",
    access: "read",
    subject: (args) => args.path || ".",
    async run(args, { signal }) {
      const depth = Math.max(1, args.maxDepth ?? DEFAULT_TREE_DEPTH);
      const view = await files.view(args.path, { depth, includeDeps: args.include_deps });
      const folders = await foldersOf(view, args.path);
      const scopes = folders.map(({ root, file }) => ({ root, folder: file, includeDeps: args.include_deps, signal }));
      const unsearched = await Unsearched.in(view, scopes, depth);
      const { overlay } = unsearched;
      const lines: string[] = [];
      for (const scope of scopes) {
        const shown = overlay.workspace.display(scope.folder);
        const tree = await treeOf(overlay, scope, depth);
        lines.push(...(folders.length > 1 ? [`${shown}/`, ...tree.map((line) => ` ${line}`)] : tree));
      }
      const more = lines.length > MAX_LISTED_NAMES ? ["[more; give a path or a smaller maxDepth]"] : [];
      const gaps = [...unsearched.ignored(() => true), ...unsearched.links(() => true, true)];
      const text = [...lines.slice(0, MAX_LISTED_NAMES), ...more].join("\n");
      return withGaps(text || (gaps.length > 0 ? "[nothing else]" : "[empty folder]"), gaps, "Not shown");
    },
  });
}

function endingsOf(text: string): string {
  if (hasMixedEndings(text)) return "mixed line endings";
  return text.includes("\r\n") ? "CRLF" : text.includes("\r") ? "CR" : "LF";
}

export function fileInfoTool(files: FileAccess): Tool {
  return defineTool({
    name: "get_file_info",
    description: "Size, lines, encoding and line endings",
    args: z.object({ path: z.string() }),
    listing: "signature",
    access: "read",
    subject: (args) => args.path,
    async run(args) {
      const overlay = await files.view(args.path, { depth: 1 });
      const located = locate(overlay, args.path);
      const { file } = located;
      const kind = await overlay.kind(file);
      if (!kind) throw await noSuchPath(overlay, located);
      const stats = overlay.unproposed.has(file) ? undefined : await statIfPresent(file);
      const readable = kind === "file" && (!stats || (stats.isFile() && stats.size <= MAX_FILE_BYTES));
      const seen = readable ? await overlay.read(file) : undefined;
      const isText = seen && seen.encoding !== BINARY;
      const facts = [
        kind,
        stats?.isFile() && `${stats.size} bytes`,
        seen?.encoding,
        isText && `${wholeLines(seen.text).length} lines, ${endingsOf(seen.text)}`,
        stats && `modified ${stats.mtime.toISOString()}`,
        overlay.isPending(file) && "edit pending",
        overlay.unproposed.has(file) && "as in the sandbox",
      ];
      return facts.filter(Boolean).join(", ");
    },
  });
}
