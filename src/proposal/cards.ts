import type { StoredEdit } from "../log/review-events";
import { t } from "../support/l10n";
import type { Workspace } from "../workspace/workspace";
import { BINARY, FOLDER, LARGE, LINK } from "./content";
import { byPath, type FileChange } from "./file-change";
import type { Decision, Ledger } from "./ledger";
import { cardOf } from "./shares";

/** Why a pending edit did not fit its file when it was last looked at. */
export interface Misfit {
  reason: string;
  clash: NonNullable<FileChange["clash"]>;
}

/** Each step asks for all of them several times, and thousands may be pending. */
const pendingRows = new WeakMap<StoredEdit, FileChange>();

export function pendingRow(workspace: Workspace, entry: StoredEdit, misfit?: Misfit): FileChange {
  let row = pendingRows.get(entry);
  if (!row) {
    const [detail, { warning }] = [detailOf(entry, entry.bytes !== undefined), entry];
    pendingRows.set(
      entry,
      (row = Object.assign(rowOf(workspace, entry, "pending"), detail && { detail }, warning && { warning })),
    );
  }
  return misfit ? { ...row, warning: misfit.reason, clash: misfit.clash } : row;
}

const KINDS: Record<string, () => string> = {
  [BINARY]: () => t("binary"),
  [LARGE]: () => t("large"),
  [LINK]: () => t("link"),
  [FOLDER]: () => t("folder"),
};

/** What a change's lines do not tell. */
export function detailOf(
  { operation, encoding, mode }: Pick<StoredEdit, "operation" | "encoding" | "mode">,
  isRecoded: boolean,
): string | undefined {
  const showsMode = mode !== undefined && (operation !== "create" || (mode & 0o7111) !== 0);
  const kind = KINDS[encoding]?.() ?? (isRecoded && encoding);
  return [kind, showsMode && t("mode {0}", mode.toString(8))].filter(Boolean).join(", ") || undefined;
}

function rowOf(workspace: Workspace, change: StoredEdit | Decision, status: FileChange["status"]): FileChange {
  const { file, operation, from, added, removed } = change;
  const movedFrom = from && workspace.display(from);
  const row = { file, path: workspace.display(file), operation, added, removed, status };
  return movedFrom ? { ...row, movedFrom } : row;
}

const ORDER: FileChange["status"][] = ["pending", "applied", "reverted", "undone", "discarded", "dropped"];

/** What two steps on one path come to. */
function together(first: FileChange["operation"], next: FileChange["operation"]): FileChange["operation"] {
  if (first === "delete" && next === "create") return "edit";
  return first === "delete" || next === "delete" ? next : first;
}

/** A turn's rows: one for each file and each thing that became of it. */
export function cardRows(workspace: Workspace, ledger: Ledger, card: string, pending: FileChange[]): FileChange[] {
  const rows = new Map<string, FileChange>();
  const branches = new Set([...ledger.decisions.values()].map((it) => it.status === "applied" && it.branch));
  const add = (decision: Decision, status: FileChange["status"], sign = 1): void => {
    const branch = branches.has(decision.branch) ? decision.branch : undefined;
    const key = `${status} ${branch} ${decision.file}`;
    const row =
      rows.get(key) ??
      Object.assign(rowOf(workspace, decision, status), { added: 0, removed: 0 }, branch && { branch });
    const mode = decision.changes.findLast(({ afterMode }) => afterMode !== undefined)?.afterMode;
    if (mode !== undefined && row.operation !== "create") row.detail = t("mode {0}", mode.toString(8));
    if (rows.has(key) && !decision.reverts) row.operation = together(row.operation, decision.operation);
    row.added = Math.max(0, row.added + sign * decision.added);
    row.removed = Math.max(0, row.removed + sign * decision.removed);
    if (sign < 0 && row.added + row.removed === 0 && row.operation !== "move") rows.delete(key);
    else rows.set(key, row);
  };
  for (const decision of ledger.decisions.values()) {
    if (cardOf(decision) !== card || decision.status === "restored" || decision.git) continue;
    if (!decision.reverts) add(decision, decision.status);
    else if (decision.status === "applied") {
      add(decision, "reverted");
      add(decision, "applied", -1);
    }
  }
  const rank = ({ status }: FileChange): number => ORDER.indexOf(status);
  return [...pending, ...rows.values()].sort((a, b) => byPath(a, b) || rank(a) - rank(b));
}
