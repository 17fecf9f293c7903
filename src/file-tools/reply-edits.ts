import type { AssistantMessage } from "../deepseek/wire";
import { explain } from "../support/errors";
import { isObject } from "../support/user-files";
import { parseEditBlocks, type EditBlock } from "../edits/blocks";
import type { Draft } from "../proposal/draft";
import type { EditCall } from "../proposal/proposing";
import { EditRefused, type Replacement } from "../edits/replace";
import { draftEdit, editArgs } from "./writing";

const MAX_BLOCKS = 200;
const MAX_EXPLAINED_BLOCKS = 5;

/** The blocks of a reply that do not fit. The user reads `summary`, and the model the whole message. */
export class BlocksRefused extends Error {
  readonly summary: string;

  constructor(failures: readonly [index: number, error: unknown][], total: number) {
    const label = (index: number): string => `Block ${index + 1} of ${total}: `;
    super(failures.map(([index, error]) => label(index) + explain(error)).join("\n\n"));
    const [index = 0, error] = failures[0] ?? [];
    this.summary = label(index) + (error instanceof EditRefused ? error.summary : explain(error));
  }
}

/** The user has yet to be asked whether the model may see this file. */
export class SecretNeeded extends Error {
  constructor(readonly file: string) {
    super("The user has not been asked about this secret file.");
  }
}

export function callOf({ path, search, replace }: EditBlock): EditCall {
  return { toolName: "edit_file", toolArgs: { path, search, replace } };
}

/** Tries every block, so that one retry can mend them all. */
export async function draftBlocks(draft: Draft, blocks: readonly EditBlock[]): Promise<void> {
  if (blocks.length > MAX_BLOCKS) throw new Error(`A reply can hold at most ${MAX_BLOCKS} blocks.`);
  const failures: [number, unknown][] = [];
  const changesAnything = blocks.some(({ search, replace }) => search !== replace);
  const runs: { path: string; indexes: number[]; replacements: Replacement[] }[] = [];
  for (const [index, { path, search, replace, removesLines, problem }] of blocks.entries()) {
    if (problem) failures.push([index, problem]);
    if (problem || (search === replace && search !== "" && changesAnything)) continue;
    if (runs.at(-1)?.path !== path) runs.push({ path, indexes: [], replacements: [] });
    runs.at(-1)?.indexes.push(index);
    runs.at(-1)?.replacements.push({ search, replace, block: { removesLines } });
  }
  const enough = new Error("Enough blocks have failed.");
  for (const { path, indexes, replacements } of runs) {
    const refuse = (error: unknown, at = 0): void => {
      if (failures.push([indexes[at] ?? 0, error]) >= MAX_EXPLAINED_BLOCKS) throw enough;
    };
    try {
      await draft.edit(path, replacements, refuse);
    } catch (error) {
      if (error instanceof SecretNeeded) throw error;
      if (error === enough || failures.push([indexes[0] ?? 0, error]) >= MAX_EXPLAINED_BLOCKS) break;
    }
  }
  if (failures.length > 0)
    throw new BlocksRefused(failures.sort(([a], [b]) => a - b).slice(0, MAX_EXPLAINED_BLOCKS), blocks.length);
}

/** Whether a reply's blocks and its calls of edit_file would match. */
export async function editsFit(draft: Draft, message: AssistantMessage): Promise<boolean> {
  try {
    await draftBlocks(draft, parseEditBlocks(message.content ?? ""));
    for (const { function: call } of message.tool_calls ?? []) {
      const args: unknown = /^(edit|write)_file$/.test(call.name) ? JSON.parse(call.arguments) : undefined;
      if (!isObject(args)) continue;
      if (call.name === "write_file") await draft.write(String(args.path), String(args.content));
      else await draftEdit(draft, editArgs.parse(args));
    }
    return true;
  } catch {
    return false;
  }
}
