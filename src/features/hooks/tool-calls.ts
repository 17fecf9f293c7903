import { dirname } from "node:path";
import { MAX_PENDING_FILES } from "../../proposal/many-files";
import type { ToolArgs } from "../../tools/tool";
import { pathWithin } from "../../workspace/boundary";
import { ignoresCase, spelledAsIn, withCaseOf } from "../../workspace/letter-case";
import { walk } from "../../workspace/walk";
import type { ResolvedPath, Workspace } from "../../workspace/workspace";
import type { Hook, HookPayload } from "./hook";
import { matches } from "./matcher";

export interface ToolUse {
  toolName: string;
  toolArgs: Record<string, unknown>;
}

const PROPOSING_TOOLS = new Set(["edit_file", "write_file", "move_file", "delete_file", "create_directory"]);

/** Its work reaches the disk only when the user applies it. */
export function onlyProposes(toolName: string): boolean {
  return PROPOSING_TOOLS.has(toolName);
}

/**
 * How a hook sees a call: not at all, or under a name that it matches. `changedPaths` are the files of a change that
 * came as neither `edit_file` nor `write_file`, and that a hook on either must still see.
 */
export function usesSeenBy(hook: Hook, use: ToolUse, changedPaths: readonly unknown[], external?: boolean): ToolUse[] {
  if (matches(hook.matcher, { name: use.toolName, external })) return [use];
  const toolName = ["edit_file", "write_file"].find((name) => matches(hook.matcher, { name }));
  if (toolName === undefined) return [];
  const { replace } = use.toolArgs;
  const content = toolName === "write_file" && typeof replace === "string" ? { content: replace } : {};
  return changedPaths.map((path) => ({ toolName, toolArgs: { ...use.toolArgs, path, ...content } }));
}

const PATH_ARGUMENTS = ["path", "source", "destination"];

/** The tool itself reports a path that it refuses. */
function tryResolve(workspace: Workspace | undefined, input: unknown): ResolvedPath | undefined {
  try {
    return typeof input === "string" ? workspace?.resolve(input, "read") : undefined;
  } catch {
    return undefined;
  }
}

/** Both ends of a move and, for a folder, of each file in it. */
export async function movedPaths(
  workspace: Workspace | undefined,
  { source, destination }: ToolArgs,
): Promise<unknown[]> {
  const paths = [source, destination];
  const [from, to] = paths.map((input) => tryResolve(workspace, input));
  if (!from || !to) return paths;
  const inside: string[] = [];
  for await (const { file, isFolder } of walk({ root: from.root, folder: from.file, includeDeps: true })) {
    // A larger folder is refused anyway.
    if (!isFolder && inside.push(pathWithin(from.file, file) ?? "") > MAX_PENDING_FILES) return paths;
  }
  return [...paths, ...inside.flatMap((name) => [`${from.file}/${name}`, `${to.file}/${name}`])];
}

/** However the model spelled a file, a hook gets its path from `root`, or its absolute one in another root. */
export function withPathsFrom(root: string, workspace: Workspace | undefined, payload: HookPayload): HookPayload {
  if (!("toolArgs" in payload) || !(onlyProposes(payload.toolName) || payload.toolName === "read_file")) return payload;
  const toolArgs = { ...payload.toolArgs };
  for (const name of PATH_ARGUMENTS) {
    const resolved = tryResolve(workspace, toolArgs[name]);
    if (!workspace || !resolved) continue;
    const onDisk = ignoresCase(dirname(resolved.file))
      ? spelledAsIn([workspace.canonical(resolved)], resolved.file)
      : resolved.file;
    // A move may change nothing but the case.
    const file = name === "destination" ? withCaseOf(resolved.file, onDisk) : onDisk;
    toolArgs[name] = pathWithin(root, file) || file;
  }
  return { ...payload, toolArgs };
}
