import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { explain } from "../support/errors";
import { likeness, nearest } from "../support/spelling";
import { pathWithin } from "../workspace/boundary";
import { namesIn } from "../workspace/load-text";
import { linkTarget } from "../workspace/real-path";
import { listFiles } from "../workspace/ripgrep";
import type { ResolvedPath, Workspace } from "../workspace/workspace";
import { nameOfOdd } from "../edits/miss";
import type { Overlay } from "./overlay";

const MAX_COMPARED_FILES = 50_000;
const MAX_OFFERED = 3;
const NEAR = 0.65;

/** The longest end of a path that names something in the project, as in `/workspace/src/a.ts`. */
function endInProject(workspace: Workspace, input: string): string | undefined {
  const names = input.split(/[\\/]/).filter((name) => name !== "" && name !== "..");
  const files = names.flatMap((_, from) => workspace.roots.map((root) => path.join(root, ...names.slice(from))));
  const file = files.find((each) => fs.existsSync(each));
  try {
    return file && workspace.resolve(file, "read").path;
  } catch {
    return undefined;
  }
}

/** A path out of the project is mostly a root from the model's training, or the prompt's temp folder. */
function resolveOrAdvise(workspace: Workspace, input: string, access: "read" | "write"): ResolvedPath {
  try {
    return workspace.resolve(input, access);
  } catch (error) {
    const holds = (folder: string): boolean => pathWithin(folder, input) !== undefined;
    if (!path.isAbsolute(input) || workspace.roots.some(holds)) throw error;
    const near = endInProject(workspace, input);
    const advice = [
      [os.tmpdir(), "/tmp"].some(holds) && "Scratch files in the temp folder are made and read with run_command.",
      near !== undefined && `Nearest in the project: ${near}`,
    ];
    throw new Error([explain(error), ...advice].filter(Boolean).join(" "), { cause: error });
  }
}

/** The model cannot see whether an accent is composed, so a name on disk that differs only in that is the one meant. */
export function resolveAnySpelling(workspace: Workspace, input: string, access: "read" | "write"): ResolvedPath {
  const resolved = resolveOrAdvise(workspace, input, access);
  if (resolved.file.normalize("NFC") === resolved.file.normalize("NFD") || fs.existsSync(resolved.file))
    return resolved;
  const spelled = path
    .relative(resolved.root, resolved.file)
    .split(path.sep)
    .reduce((folder, name) => {
      const names = namesIn(folder);
      const twin = names.includes(name) ? name : names.find((other) => other.normalize() === name.normalize());
      return path.join(folder, twin ?? name);
    }, resolved.root);
  return workspace.resolve(spelled, access);
}

const stemOf = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "").toLowerCase();

/** The name counts most, and the folder decides among equal names. */
function closeness(wanted: string, candidate: string): number {
  const [name, other] = [path.posix.basename(wanted), path.posix.basename(candidate)];
  if (Math.abs(stemOf(name).length - stemOf(other).length) > 3) return 0;
  const byName = Math.max(likeness(name, other), likeness(stemOf(name), stemOf(other)) - 0.05);
  // A shared extension alone makes short names look alike.
  if (byName < NEAR || likeness(stemOf(name), stemOf(other)) < 0.5) return 0;
  return byName + likeness(path.posix.dirname(wanted), path.posix.dirname(candidate)) / 2;
}

/** The files and folders of the root, and whatever stands beside the missing one, ignored or not. */
async function candidates(overlay: Overlay, { root, file }: Pick<ResolvedPath, "root" | "file">): Promise<Set<string>> {
  const { workspace } = overlay;
  const listed = await listFiles(workspace.ripgrepPaths, { root, folder: root }, MAX_COMPARED_FILES);
  const files = new Set([...listed.map((name) => path.join(root, name)), ...overlay.added(root).map((it) => it.file)]);
  for (const known of files) if (known.length > root.length) files.add(path.dirname(known));
  const folder = path.dirname(file);
  const siblings = (await overlay.kind(folder)) === "folder" ? await overlay.list(folder) : [];
  for (const name of siblings) files.add(path.resolve(folder, name));
  for (const gone of [root, file, ...overlay.gone()]) files.delete(gone);
  return files;
}

/** The few of `paths` that `wanted` may be a slip for, with any character that passes for another. */
export function nearestPaths(wanted: string, paths: readonly string[]): string[] {
  const withSlashes = wanted.replaceAll("\\", "/");
  const scored = paths
    .slice(0, 2 * MAX_COMPARED_FILES)
    .map((shown) => ({ shown, score: closeness(withSlashes, shown) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || (a.shown < b.shown ? -1 : 1));
  return scored.slice(0, MAX_OFFERED).map(({ shown }) => {
    const [odd] = [...shown].flatMap((character) => (wanted.includes(character) ? [] : (nameOfOdd(character) ?? [])));
    return odd ? `${shown} (with ${odd})` : shown;
  });
}

/** As a remark, the folders that a missing one may be a slip for. None where it lies outside the workspace. */
export async function nearestFolders(overlay: Overlay, folder: string): Promise<string[]> {
  const { workspace } = overlay;
  const root = workspace.roots.find((each) => folder.startsWith(each + path.sep));
  if (!root) return [];
  const known = await candidates(overlay, { root, file: folder });
  const parents = new Set([...known].map((file) => path.dirname(file)));
  const isFolder = (file: string): boolean =>
    parents.has(file) ||
    (path.dirname(file) === path.dirname(folder) && !!fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory());
  const folders = [...known].filter(isFolder).map((file) => workspace.display(file));
  const wanted = workspace.display(folder);
  const near = nearestPaths(wanted, folders).join(", ") || nearest(wanted, folders);
  return near ? [`Nearest: ${near}`] : [];
}

/** The error for a path at which nothing stands, with the paths that it may be a slip for. */
export async function noSuchPath(overlay: Overlay, wanted: ResolvedPath): Promise<Error> {
  const paths = [...(await candidates(overlay, wanted))].map((file) => overlay.workspace.display(file));
  const near = nearestPaths(wanted.path, paths);
  const target = linkTarget(path.resolve(wanted.root, wanted.path));
  const frozen = overlay.workspace.frozen?.at(wanted.file);
  const isNewer = frozen !== undefined && !frozen.state;
  const cause =
    overlay.gone().has(wanted.file) && !isNewer
      ? ": a pending edit deletes or moves it"
      : target === undefined
        ? ""
        : `: it is a link to ${target}, which is missing`;
  return new Error(`${wanted.path} does not exist${cause}.${near.length > 0 ? ` Nearest: ${near.join(", ")}` : ""}`);
}

export const NAMES_FOLDER = /[\\/]$/;

export function checkFileName(input: string): void {
  if (NAMES_FOLDER.test(input))
    throw new Error(`${input} names a folder. Give a file's path, or use create_directory.`);
}
