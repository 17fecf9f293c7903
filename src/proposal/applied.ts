import path from "node:path";
import type { AppliedBatch, Operation, DecisionStatus, StoredDecision } from "../log/review-events";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import type { LineChange } from "../support/line-diff";
import type { PathChange } from "../workspace/path-state";
import type { Workspace } from "../workspace/workspace";
import { removeIfEmpty, type FileWrite } from "./batch";
import { detailOf } from "./cards";
import { byFile, carryOne, planCarry, type Direction } from "./plan-undo";
import type { Commits } from "./commits";
import { Comparison, reviewHunk, type Hunk } from "./comparison";
import {
  contentOf,
  diskHash,
  FOLDER,
  isText,
  readCurrent,
  sameContent,
  unsavedFiles,
  withText,
  type Content,
} from "./content";
import type { FileChange, ReviewHunk } from "./file-change";
import { warnOfOrphans } from "./halves";
import type { Decision } from "./ledger";
import { mergeCleanly } from "../support/merge";
import { cardOf } from "./shares";
import { changedSinceShown, newId, type NewEvent, type ProposalStore } from "./store";

export type FoundStep = { decided: StoredDecision[]; batch: AppliedBatch };

/** The last batch, the last turn that applied anything, or one turn's card. */
export type UndoScope = "batch" | "turn" | { card: string };

/** Later changes, the user's or the model's, stand in the way. Ask, and call again with these files to keep. */
export class UndoConflict extends Failure {
  constructor(readonly files: string[]) {
    super("changed-meanwhile", t("The files changed meanwhile, so nothing was restored. Try again."));
  }
}

export interface UndoResult {
  files: string[];
  /** The files that stay as they are. */
  kept: string[];
}

/** What a chat has applied to one file. */
export interface AppliedDiff {
  change: FileChange;
  before: string;
  after: string;
  hunks: ReviewHunk[];
}

/** What has reached the files: it can be looked at, taken back and done again. Each is a merge with the file as it is. */
export class AppliedEdits {
  constructor(
    private readonly store: ProposalStore,
    private readonly commits: Commits,
  ) {}

  files(): string[] {
    return [...new Set(this.standing().flatMap(({ file, git }) => (git ? [] : file)))];
  }

  /** The files in which an apply, an undo or a redo has reached only the editor's buffer so far. */
  unsaved(): string[] {
    return [...new Set(this.inBuffers().map(({ file }) => file))];
  }

  /** The card of the last turn that has applied edits. */
  lastCard(): string | undefined {
    return this.standing()
      .findLast(({ kept }) => !kept)
      ?.cards.at(-1);
  }

  undo(scope: UndoScope, keep: readonly string[] = []): Promise<UndoResult> {
    return this.store.step(async () => {
      await this.followBuffers();
      const open = this.standing().filter(({ kept }) => !kept);
      if (scope === "batch")
        return this.carry(
          open.filter(({ undoGroup }) => undoGroup === open.at(-1)?.undoGroup),
          "undo",
          keep,
        );
      return this.carry(this.standing(scope === "turn" ? (this.lastCard() ?? "") : scope.card), "undo", keep);
    });
  }

  /** Brings back files that were last deleted, for a caller that tells the model itself. */
  undoDeletions(files: readonly string[]): Promise<UndoResult> {
    return this.store.step(() => {
      const last = files.flatMap((file) => this.standing().findLast((decision) => decision.file === file) ?? []);
      return this.carry(
        last.filter(({ operation }) => operation === "delete"),
        "undo",
        [],
        { told: true },
      );
    });
  }

  /** Without a card, it takes back the last undo. */
  redo(card?: string, keep: readonly string[] = []): Promise<UndoResult> {
    return this.store.step(async () => {
      await this.followBuffers();
      const undone = this.store.ledger.having("undone").filter((it) => card === undefined || cardOf(it) === card);
      const open = undone.filter(({ kept }) => card !== undefined || !kept);
      const last = open.reduce((latest, decision) => Math.max(latest, stepOf(decision)), 0);
      // A revert that was undone on its own is no part of its card's edits.
      const isAlone = (revert: Decision): boolean =>
        !open.some((other) => !other.reverts && stepOf(other) === stepOf(revert));
      const wanted = open.filter((it) => (card === undefined ? stepOf(it) === last : !it.reverts || !isAlone(it)));
      return this.carry(wanted, "redo", keep);
    });
  }

  /** File by file, for one card or the whole chat. The user's own changes are on both sides, so they do not show. */
  async diffs(card?: string, only?: string): Promise<AppliedDiff[]> {
    const diffs: AppliedDiff[] = [];
    for (const group of byFile(this.standing(card))) {
      const file = group.at(-1)?.file ?? "";
      if (only !== undefined && file !== only) continue;
      const { from, before, after, isExact } = await this.ends(group);
      if (!before && !after) continue;
      if (from === file && sameContent(before, after)) continue;
      const comparison = new Comparison(before?.text ?? "", after?.text ?? "");
      const hasLines = [before, after].every((side) => !side || isText(side));
      const { workspace } = this.store;
      const operation = before && after && from !== file ? "move" : operationOf(before, after);
      const mode = after?.mode === before?.mode ? undefined : after?.mode;
      const detail =
        after && detailOf({ operation, encoding: after.encoding, mode }, (before ?? after).encoding !== after.encoding);
      const change: FileChange = {
        ...{ file, path: workspace.display(file), status: "applied", operation },
        ...(hasLines ? comparison.counts() : { added: 0, removed: 0 }),
        ...(detail && { detail }),
        ...(operation === "move" && { movedFrom: workspace.display(from) }),
        ...(!isExact && { warning: t("These lines have changed since. This is the edit as it was applied.") }),
      };
      const hunks = hasLines && before && after ? comparison.hunks().map(reviewHunk) : [];
      diffs.push({ change, before: before?.text ?? "", after: after?.text ?? "", hunks });
    }
    return diffs;
  }

  /** Takes one hunk of a file's diff back. Without a hunk, the whole of that diff. */
  revert(file: string, hunkId: string | undefined, card?: string): Promise<void> {
    const { store } = this;
    return store.step(async () => {
      await this.followBuffers();
      const group = byFile(this.standing(card)).findLast((decisions) => decisions.at(-1)?.file === file) ?? [];
      if (hunkId === undefined && group.length > 0) {
        await this.carry(group, "undo", []);
        return warnOfOrphans(store, group);
      }
      await store.transact(async () => {
        const { before, after } = await this.ends(group);
        const comparison = new Comparison(before?.text ?? "", after?.text ?? "");
        const hunk = comparison.hunks().find(({ id }) => id === hunkId);
        const current = await readCurrent(store.workspace, file, after?.encoding);
        if (!hunk || !after || !current) throw changedSinceShown();
        const name = store.workspace.display(file);
        if (current.unsaved && group.every(({ changes }) => changes.every(({ underTyping }) => underTyping)))
          throw new Failure("unsaved-typing", t("{0} has unsaved typing. Save or revert it, and try again.", name));
        const text = mergeCleanly(after.text, comparison.without(hunk), current.text);
        if (text === undefined) throw new Failure("clash", t("Later changes to {0} stand in the way.", name));
        const next = await withText(current, text, name);
        const id = newId();
        const decision: StoredDecision = {
          ...{ file, operation: "edit", status: "applied", apply: id, reverts: true },
          ...{ added: hunk.newEnd - hunk.newStart, removed: hunk.end - hunk.start },
          cards: await this.cardsBehind(group, comparison, hunk),
          unsavedOver: current.unsaved ? diskHash(current) : undefined,
        };
        const batch = { id, changes: [await store.change(file, undefined, current, next)], folders: [] };
        const step: NewEvent = { kind: "applied", pending: [], gone: [], decided: [decision], batch };
        return { writes: [{ file, current, next }], step };
      });
    });
  }

  /** Records it as if it had been applied. */
  track(step: FoundStep): Promise<void> {
    return this.store.step(async () => {
      if (step.decided.length > 0) await this.store.recordMany({ kind: "tracked", ...step });
    });
  }

  /** Stores both sides of what changed in the real files while a command ran. */
  storeFound(changes: readonly PathChange[], card: string): Promise<FoundStep> {
    const { store } = this;
    return store.step(async () => {
      const id = newId();
      const step: FoundStep = { decided: [], batch: { id, changes: [], folders: [] } };
      const unsaved = unsavedFiles(store.workspace);
      const parents = new Set(changes.map(({ file }) => path.dirname(file)));
      for (const { file, ...states } of changes) {
        // A folder that comes or goes with its files is no change of its own.
        const isFolder = !(states.before && states.after) && (states.before ?? states.after)?.kind === "folder";
        if (isFolder && parents.has(file)) {
          step.batch.folders.push(file);
          continue;
        }
        const name = store.workspace.display(file);
        const before = states.before && (await contentOf(states.before, name));
        const after = states.after && (await contentOf(states.after, name, before?.encoding));
        const hasLines = [before, after].every((side) => !side || isText(side));
        const counts = new Comparison(
          hasLines ? (before?.text ?? "") : "",
          hasLines ? (after?.text ?? "") : "",
        ).counts();
        const operation = operationOf(before, after);
        step.decided.push({ file, operation, ...counts, cards: [card], status: "applied", apply: id });
        const change = await store.change(file, undefined, before, after);
        step.batch.changes.push(unsaved.has(file) ? { ...change, underTyping: true } : change);
      }
      return step;
    });
  }

  /** What went into a buffer is saved with it, or lost when that is reverted. Call it within a step. */
  async followBuffers(): Promise<void> {
    const { store } = this;
    // Without an editor, nothing is known of the buffer.
    if (!store.workspace.documents) return;
    const [held, lost, saved] = [this.inBuffers(), new Set<Decision>(), [] as string[]];
    const signed = ({ status, order }: Decision): number => (status === "applied" ? order : -order);
    for (const file of this.unsaved()) {
      const current = await readCurrent(store.workspace, file).catch(() => undefined);
      const latestFirst = held
        .filter((it) => it.file === file)
        .sort((a, b) => stepOf(b) - stepOf(a) || signed(b) - signed(a));
      // A step that is still there may have changed the lines of those before it, so they cannot be looked for.
      let isLost = true;
      for (const decision of latestFirst) {
        const isReverted = current?.unsaved === false && diskHash(current) === decision.unsavedOver;
        isLost &&= isReverted || (await this.isTakenBack(decision).catch(() => false));
        if (isLost) lost.add(decision);
        else if (!current?.unsaved) saved.push(decision.id);
      }
    }
    const statuses = held
      .filter((decision) => lost.has(decision))
      .map(({ id, status }): [string, DecisionStatus] => [id, status === "applied" ? "undone" : "applied"]);
    if (statuses.length + saved.length > 0) store.record({ kind: "noticed", statuses, saved });
  }

  /** All or nothing, except for `keep`. Call it within a step. */
  async carry(
    decisions: readonly Decision[],
    direction: Direction,
    keep: readonly string[],
    { told = false } = {},
  ): Promise<UndoResult> {
    if (decisions.length === 0) return { files: [], kept: [] };
    const { store } = this;
    const { done, kept } = await store.transact(async () => {
      const { writes, clashes } = await planCarry(store, decisions, direction);
      const git = await this.commits.planCarry(decisions, direction);
      clashes.push(...git.clashes);
      const keptFiles = [...new Set(clashes.map(({ file }) => file))];
      if (keptFiles.some((file) => !keep.includes(file))) throw new UndoConflict(keptFiles);
      const others = decisions.filter((decision) => !clashes.includes(decision));
      const [inBuffers, typedIn] = [[] as [string, string][], unsavedFiles(store.workspace)];
      for (const { id, file, changes, unsavedOver } of others) {
        // To take back what only the buffer holds is to agree with the disk again.
        if (changes.every(({ underTyping }) => underTyping) || unsavedOver !== undefined) continue;
        const current = typedIn.has(file) ? await readCurrent(store.workspace, file) : undefined;
        if (current?.unsaved) inBuffers.push([id, diskHash(current)]);
      }
      const step: NewEvent = {
        kind: direction === "undo" ? "undone" : "redone",
        decisions: others.map(({ id }) => id),
        kept: clashes.map(({ id }) => id),
        unsavedOver: inBuffers,
        told,
      };
      return { writes, git: git.changes, step, done: others, kept: keptFiles };
    });
    const made = done.flatMap(({ file, operation }) => (direction === "redo" && operation === "folder" ? file : []));
    const left = direction === "redo" ? done.flatMap((it) => foldersLeftBy(store.workspace, it)) : [];
    const emptied = new Set([...new Set(done.map(({ folders }) => folders)), left].flat());
    await removeIfEmpty(
      store.workspace,
      [...emptied].filter((folder) => !made.includes(folder)),
    );
    const named = byFile(done).flatMap(([first, ...later]) => {
      return (direction === "undo" ? (first?.from ?? first?.file) : (later.at(-1) ?? first)?.file) ?? [];
    });
    return { files: [...new Set(named)], kept };
  }

  standing(card?: string): Decision[] {
    return this.store.ledger.having("applied").filter((it) => card === undefined || cardOf(it) === card);
  }

  private inBuffers(): Decision[] {
    return this.store.ledger.having("applied", "undone", "restored").filter((it) => it.unsavedOver !== undefined);
  }

  /** Whether the file no longer holds what the decision's last step did. */
  private async isTakenBack(decision: Decision): Promise<boolean> {
    const { writes, clashes } = await planCarry(
      this.store,
      [decision],
      decision.status === "applied" ? "undo" : "redo",
    );
    return writes.length + clashes.length === 0;
  }

  /** A file as it is now, and as it would be without these decisions; where they clash, as it was when applied. */
  async ends(
    group: readonly Decision[],
  ): Promise<{ from: string; before?: Content; after?: Content; isExact: boolean }> {
    const changes = group.flatMap((decision) => decision.changes);
    const [first, last] = [changes[0], changes.at(-1)];
    if (!first || !last) return { from: "", isExact: true };
    const from = first.from ?? first.file;
    const writes = new Map<string, FileWrite>();
    let isExact = true;
    for (const change of changes.toReversed())
      isExact &&= await carryOne(this.store, change, "undo", writes).catch(() => false);
    // The editor's text shows nothing of what was changed only beneath it.
    const isBeneath = writes.get(from)?.beneath && changes.every(({ underTyping }) => underTyping);
    if (isExact && !isBeneath)
      return {
        from,
        before: writes.get(from)?.next,
        after: last.after === undefined ? undefined : writes.get(last.file)?.current,
        isExact,
      };
    return {
      from,
      before: await this.store.side(first, "before"),
      after: await this.store.side(last, "after"),
      isExact,
    };
  }

  /** The cards of the latest decision that wrote one of a hunk's lines. */
  private async cardsBehind(group: readonly Decision[], whole: Comparison, hunk: Hunk): Promise<string[]> {
    const [added, removed] = [new Set(whole.addedLines(hunk)), new Set(whole.removedLines(hunk))];
    for (const { changes, cards } of group.toReversed().filter(({ reverts }) => !reverts)) {
      for (const change of changes) {
        const [before, after] = [await this.store.side(change, "before"), await this.store.side(change, "after")];
        const own = new Comparison(before?.text ?? "", after?.text ?? "");
        const shares = (it: LineChange): boolean =>
          own.addedLines(it).some((line) => added.has(line)) || own.removedLines(it).some((line) => removed.has(line));
        if (own.changes.some(shares)) return cards;
      }
    }
    return group.at(-1)?.cards ?? [];
  }
}

function operationOf(before: Content | undefined, after: Content | undefined): Operation {
  if (!after) return "delete";
  return after.encoding === FOLDER ? "folder" : before ? "edit" : "create";
}

function stepOf({ history }: Decision): number {
  return history.at(-1)?.count ?? 0;
}

/** The folders that a tool's move may have emptied, up to the root. */
export function foldersLeftBy(
  workspace: Workspace,
  { from, byCommand }: { from?: string; byCommand?: true },
): string[] {
  const root = from && workspace.rootOf(from);
  if (!root || byCommand) return [];
  const names = path.relative(root, from).split(path.sep);
  return names.slice(1).map((_name, index) => path.join(root, ...names.slice(0, index + 1)));
}
