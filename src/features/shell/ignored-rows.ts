import type { IgnoredRow } from "../../protocol/state";

const MAX_ROWS = 12;

type Listed = Pick<IgnoredRow, "path" | "operation">;

const foldersOf = ({ path }: Listed): string[] => path.split("/").slice(0, -1);

/** The deepest folder that holds them all, ending in a slash. */
function commonFolder(files: readonly Listed[]): string {
  const [first = [], ...others] = files.map(foldersOf);
  const depth = first.findIndex((name, index) => others.some((names) => names[index] !== name));
  return `${(depth < 0 ? first : first.slice(0, depth)).join("/") || "."}/`;
}

function rowFor(files: readonly Listed[]): IgnoredRow {
  const operations = new Set(files.map(({ operation }) => operation));
  const [operation = "edit"] = operations.size === 1 ? operations : [];
  return { path: (files.length === 1 && files[0]?.path) || commonFolder(files), operation, files: files.length };
}

/** One row for each folder at the top, or for each file there. Those past the last row are folded into `./`. */
export function foldIgnored(files: readonly Listed[]): IgnoredRow[] {
  const groups = new Map<string, Listed[]>();
  for (const file of files.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const [top = ""] = file.path.split("/");
    if (!groups.get(top)?.push(file)) groups.set(top, [file]);
  }
  const all = [...groups.values()];
  return all.length > MAX_ROWS ? [...all.slice(0, MAX_ROWS - 1).map(rowFor), rowFor(files)] : all.map(rowFor);
}

/** For the model. */
export function describeIgnored(rows: readonly IgnoredRow[]): string {
  const words = { create: "new", edit: "changed", delete: "deleted" };
  return rows
    .map(({ path, operation, files }) => `${path} (${files > 1 ? `${files} files, ` : ""}${words[operation]})`)
    .join(", ");
}
