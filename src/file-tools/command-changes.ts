import path from "node:path";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import { wholeLines } from "../support/lines";
import type { NoticeCode } from "../support/notice-codes";
import { pace } from "../support/pace";
import type { PathChange } from "../workspace/path-state";
import type { Workspace } from "../workspace/workspace";
import { Comparison } from "../proposal/comparison";
import { contentOf } from "../proposal/content";
import { MAX_PENDING_FILES } from "../proposal/many-files";
import type { Proposal } from "../proposal/proposal";
import type { EditCall, Proposed, Proposing } from "../proposal/proposing";
import type { Risks } from "./risks";

const MAX_NAMED = 20;

/** Those that every edit passes. */
interface Guards {
  refusal(call: EditCall, signal: AbortSignal): Promise<string | undefined>;
  risks: Risks;
  autoApplies(): boolean;
  settle(proposed: Proposed, withGit: boolean): Promise<string>;
  warn(code: NoticeCode, text: string): void;
}

export interface TakenChanges {
  /** What the model is told. */
  remarks: string[];
  /** False means that none of it was taken, and the proposal is as it was. */
  isWhole: boolean;
}

/** Proposes what a command wrote, whole or not at all: any part of it may be half of a move. */
export async function takeChanges(
  proposal: Proposal,
  guards: Guards,
  changes: readonly PathChange[],
  source: Pick<Proposing, "card" | "destroys" | "git">,
): Promise<TakenChanges> {
  const names = describeChanges(proposal.workspace, changes) || "git";
  let proposed: Proposed;
  try {
    checkRoom(proposal, changes);
    const toolNames = await checkGuards(proposal.workspace, guards, changes);
    proposed = await guards.risks.propose({
      ...source,
      async change(draft) {
        await draft.take(changes);
        // A command that leaves little of a file has replaced it, as write_file does.
        for (const { file, operation, base, text } of guards.autoApplies() ? draft.changed() : []) {
          if (operation === "edit" && new Comparison(base, text).counts().removed * 2 > wholeLines(base).length + 1)
            draft.rewritten.add(file);
        }
      },
      callFor: (file) => ({ toolName: toolNames.get(file) ?? "edit_file", toolArgs: {} }),
    });
  } catch (error) {
    guards.warn("changes-dropped", t("None of a command's changes were taken: {0}. {1}", names, explain(error)));
    return { remarks: [`refused, so all of its changes are undone: ${names}. ${explain(error)}`], isWhole: false };
  }
  const status = await guards.settle(proposed, source.git !== undefined);
  if (changes.length > 0) return { remarks: [`changed: ${names}. ${status}`], isWhole: true };
  return { remarks: source.git?.length ? [`git: ${status}`] : [], isWhole: true };
}

/** By names alone, so a move counts as two. */
function checkRoom(proposal: Proposal, changes: readonly PathChange[]): void {
  const pending = new Map(proposal.pending().map(({ file, operation }) => [file, operation]));
  const parents = new Set(changes.map(({ file }) => path.dirname(file)));
  let count = pending.size;
  for (const { file, before, after } of changes) {
    if (!pending.has(file)) count += !before && parents.has(file) ? 0 : 1;
    else if (!after && pending.get(file) === "create") count--;
  }
  if (count > MAX_PENDING_FILES) {
    throw new Error(
      t("{0} files would be pending, and the limit is {1}. Apply or discard some first.", count, MAX_PENDING_FILES),
    );
  }
}

/** Throws at the first refusal. Returns the name of the tool that stands for each file's change. */
async function checkGuards(
  workspace: Workspace,
  guards: Guards,
  changes: readonly PathChange[],
): Promise<Map<string, string>> {
  for (const { file } of changes) await pace().then(() => workspace.named(file, "write"));
  const toolNames = new Map<string, string>();
  for (const change of changes) {
    await pace();
    const call = await callFor(workspace, change);
    // What a stopped command changed counts too, so the turn's signal is of no use here.
    const refusal = await guards.refusal(call, new AbortController().signal);
    if (refusal !== undefined) throw new Error(`${workspace.display(change.file)}: ${refusal}`);
    toolNames.set(change.file, call.toolName);
  }
  return toolNames;
}

/** What a command did, on one line for the model. A folder is named only where nothing in it is. */
export function describeChanges(workspace: Workspace, changes: readonly PathChange[]): string {
  const parents = new Set(changes.map(({ file }) => path.dirname(file)));
  const names = changes
    .filter(({ file }) => !parents.has(file))
    .map(({ file, before, after }) => `${workspace.display(file)}${!before ? " (new)" : !after ? " (deleted)" : ""}`);
  const more = names.length > MAX_NAMED ? `, and ${names.length - MAX_NAMED} more` : "";
  return (names.slice(0, MAX_NAMED).join(", ") + more).replace(/\p{Cc}/gu, "?");
}

/** The call of a file tool that would have made this change, for the guards that watch those. */
async function callFor(workspace: Workspace, { file, before, after }: PathChange): Promise<EditCall> {
  const shown = workspace.display(file);
  if (!after) return { toolName: "delete_file", toolArgs: { path: shown } };
  if (after.kind === "folder") return { toolName: "create_directory", toolArgs: { path: shown } };
  const { text } = await contentOf(after, shown);
  if (!before) return { toolName: "write_file", toolArgs: { path: shown, content: text } };
  return {
    toolName: "edit_file",
    toolArgs: { path: shown, search: (await contentOf(before, shown)).text, replace: text },
  };
}
