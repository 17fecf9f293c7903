import path from "node:path";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import { wholeLines } from "../support/lines";
import type { PathChange } from "../workspace/path-state";
import type { Workspace } from "../workspace/workspace";
import { Comparison } from "../proposal/comparison";
import { contentOf } from "../proposal/content";
import type { Call, Proposal, Proposed, Proposing } from "../proposal/proposal";
import type { Risks } from "./risks";

const MAX_NAMED = 20;

/** Those that every edit passes. */
interface Guards {
  refusal(call: Call, signal: AbortSignal): Promise<string | undefined>;
  risks: Risks;
  autoApplies(): boolean;
  settle(proposed: Proposed, withGit: boolean): Promise<string>;
  warn(text: string): void;
}

export interface Taken {
  /** What the model is told. */
  remarks: string[];
  isWhole: boolean;
}

/** Proposes what a command wrote. A file that a guard refuses is dropped by itself, since the rest cannot be sent again. */
export async function takeChanges(
  proposal: Proposal,
  guards: Guards,
  all: readonly PathChange[],
  source: Pick<Proposing, "card" | "destroys" | "git">,
): Promise<Taken> {
  const { workspace } = proposal;
  const toolNames = new Map<string, string>();
  const refusals = new Map<PathChange, string>();
  const allowed = (): PathChange[] => all.filter((change) => !refusals.has(change));
  const eachAllowed = async (work: (change: PathChange) => Promise<unknown>): Promise<void> => {
    for (const change of allowed()) await work(change).catch((error: unknown) => refusals.set(change, explain(error)));
  };
  await eachAllowed(async (change) => {
    workspace.named(change.file, "write");
    const call = await callFor(workspace, change);
    // What a stopped command changed counts too, so the turn's signal is of no use here.
    const refusal = await guards.refusal(call, new AbortController().signal);
    if (refusal !== undefined) throw new Error(refusal);
    toolNames.set(change.file, call.toolName);
  });

  const outcomes: Proposed[] = [];
  const propose = async (changes: readonly PathChange[]): Promise<number> =>
    outcomes.push(
      await guards.risks.propose({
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
      }),
    );
  await propose(allowed()).catch(() => eachAllowed((change) => propose([change])));

  const status = await guards.settle(
    {
      changes: outcomes.flatMap(({ changes }) => changes),
      risks: new Map(outcomes.flatMap(({ risks }) => [...risks])),
      dropped: outcomes.flatMap(({ dropped }) => dropped),
    },
    source.git !== undefined,
  );
  const [refused, [reason]] = [describeChanges(workspace, [...refusals.keys()]), refusals.values()];
  if (reason !== undefined) guards.warn(t("A command's changes to {0} were dropped. {1}", refused, reason));
  const remarks = [
    ...(allowed().length > 0
      ? [`changed: ${describeChanges(workspace, allowed())}. ${status}`]
      : source.git?.length
        ? [`git: ${status}`]
        : []),
    ...(reason === undefined ? [] : [`refused and dropped: ${refused}. ${reason}`]),
  ];
  return { remarks, isWhole: refusals.size === 0 };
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
async function callFor(workspace: Workspace, { file, before, after }: PathChange): Promise<Call> {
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
