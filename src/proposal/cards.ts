import { isDeepStrictEqual } from "node:util";
import type { StoredEdit } from "../log/review-events";
import { t } from "../support/l10n";
import { mapPaced } from "../support/pace";
import type { Steps } from "../support/steps";
import type { Workspace } from "../workspace/workspace";
import { BINARY, FOLDER, LARGE, LINK } from "./content";
import { byPath, type FileChange } from "./file-change";
import type { Decision, Ledger } from "./ledger";
import { cardOf, shownOn } from "./shares";
import type { ProposalStore } from "./store";

/** Why a pending edit did not fit its file when it was last looked at. */
export interface Misfit {
  reason: string;
  clash: NonNullable<FileChange["clash"]>;
}

/** Each step asks for all of them several times, and thousands may be pending. */
const pendingRows = new WeakMap<StoredEdit, FileChange>();

function pendingRow(workspace: Workspace, entry: StoredEdit, misfit?: Misfit): FileChange {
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
function* cardRows(workspace: Workspace, ledger: Ledger, card: string, pending: FileChange[]): Steps<FileChange[]> {
  const rows = new Map<string, FileChange>();
  const branches = new Set<string | undefined>();
  ledger.decisions.forEach(({ status, branch }) => branch && status === "applied" && branches.add(branch));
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
    yield;
    if (!decision.reverts) add(decision, decision.status);
    else if (decision.status === "applied") {
      add(decision, "reverted");
      add(decision, "applied", -1);
    }
  }
  yield;
  const rank = ({ status }: FileChange): number => ORDER.indexOf(status);
  return [...pending, ...rows.values()].sort((a, b) => byPath(a, b) || rank(a) - rank(b));
}

/** The rows of a proposal and of its cards, which are asked for many times between two changes. */
export class Rows {
  /** Why an entry did not fit when it was last looked at. */
  private readonly misfits = new WeakMap<StoredEdit, Misfit>();
  private known = { version: 0, cards: new Map<string, FileChange[]>() };

  constructor(private readonly store: ProposalStore) {}

  isStale(entry: StoredEdit): boolean {
    return this.misfits.has(entry);
  }

  /** Says whether that is news. */
  noteFit(entry: StoredEdit, misfit: Misfit | undefined): boolean {
    if (isDeepStrictEqual(misfit, this.misfits.get(entry))) return false;
    if (misfit) this.misfits.set(entry, misfit);
    else this.misfits.delete(entry);
    this.known = { ...this.known, cards: new Map() };
    return true;
  }

  of(entry: StoredEdit): FileChange {
    return pendingRow(this.store.workspace, entry, this.misfits.get(entry));
  }

  /** Works out ahead what the rows of these will take. */
  async prepare(entries: Iterable<StoredEdit>): Promise<void> {
    const { store } = this;
    await mapPaced(entries, (entry) => {
      store.entry(entry);
      for (const card of entry.cards) this.of(shownOn(store, entry, card) ?? entry);
      this.of(entry);
    });
  }

  *onCard(card: string): Steps<FileChange[]> {
    const { store } = this;
    const version = store.ledger.events.size;
    if (this.known.version !== version) this.known = { version, cards: new Map() };
    const { cards } = this.known;
    if (!cards.has(card)) {
      const pending: FileChange[] = [];
      for (const edit of store.ledger.pending.values()) {
        const shown = edit.cards.includes(card) && shownOn(store, edit, card);
        if (shown) yield void pending.push(pendingRow(store.workspace, shown, this.misfits.get(edit)));
      }
      cards.set(card, yield* cardRows(store.workspace, store.ledger, card, pending));
    }
    return [...(cards.get(card) ?? [])];
  }
}
