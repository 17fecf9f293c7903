import type { DecisionStatus } from "../log/review-events";
import { hashOf } from "../support/bytes";
import { pace } from "../support/pace";
import { lstatIfPresent, readState } from "../workspace/path-state";
import type { FileWrite } from "./batch";
import { byFile, carryOne, type Direction } from "./plan-undo";
import { readCurrent, sameContent, unsavedFiles } from "./content";
import type { Decision } from "./ledger";
import type { ProposalStore } from "./store";

/** Notices an applied edit that was taken back by other means, such as Ctrl+Z or git, and one that came back so. */
export class OutsideUndo {
  /** For each file, its decisions and its state on disk when they were last held against each other. */
  private readonly checked = new Map<string, string>();

  constructor(private readonly store: ProposalStore) {}

  /** Without `files`, it looks at all. Unsaved typing is judged once it is saved. Call it within a step. */
  async follow(files?: readonly string[]): Promise<void> {
    if (files?.length === 0) return;
    const { ledger, workspace } = this.store;
    const unsaved = unsavedFiles(workspace);
    const decisions = ledger.having("applied", "undone").filter(({ status, noticed, operation, changes }) => {
      return (status === "applied" || noticed) && operation !== "folder" && changes.length > 0;
    });
    const statuses: [string, DecisionStatus][] = [];
    for (const group of byFile(decisions)) {
      const names = namesIn(group);
      if (files && !names.some((name) => files.includes(name))) continue;
      if (names.some((name) => unsaved.has(name)) || group.some((it) => it.unsavedOver !== undefined)) continue;
      await pace();
      // A file that cannot be read, or a damaged copy, is reported by the undo that needs it.
      statuses.push(...(await this.changesIn(group).catch(() => [])));
    }
    if (statuses.length > 0) this.store.record({ kind: "noticed", statuses, saved: [] });
  }

  private async changesIn(group: Decision[]): Promise<[string, DecisionStatus][]> {
    const names = namesIn(group);
    const stats = await Promise.all(names.map((name) => lstatIfPresent(name)));
    const state = JSON.stringify([
      stats.map((it) => [it?.ino, it?.size, it?.ctimeMs]),
      group.map((it) => it.history.length),
    ]);
    // The clock of a disk is coarse, so a file that has only just changed may change again unseen.
    const isSettled = stats.every((it) => !it || Date.now() - it.ctimeMs > 2000);
    if (this.checked.get(names.join()) === state) return [];
    if (isSettled) this.checked.set(names.join(), state);
    if (await standsAsApplied(group)) return [];

    const applied = group.filter(({ status }) => status === "applied");
    const lastStep = (it: Decision): number => it.history.at(-1)?.count ?? 0;
    // What a later edit has made again is that edit's.
    const undone = group.filter(
      (it) => it.status === "undone" && applied.every((other) => other.noticed || lastStep(other) <= lastStep(it)),
    );
    const back = await this.alreadyCarried(undone, "redo");
    if (back.length > 0) return back.map(({ id }) => [id, "applied"]);
    return (await this.alreadyCarried(applied.reverse(), "undo")).map(({ id }) => [id, "undone"]);
  }

  /** Those of one file's decisions, given in the order of carrying them, whose undo or redo the file shows already. */
  private async alreadyCarried(decisions: Decision[], direction: Direction): Promise<Decision[]> {
    const writes = new Map<string, FileWrite>();
    const snapshot = (): FileWrite["next"][] => [...writes.values()].map(({ next }) => next);
    const found: Decision[] = [];
    for (const [index, decision] of decisions.entries()) {
      const changes = direction === "undo" ? decision.changes.toReversed() : decision.changes;
      const before = snapshot();
      let fits = true;
      for (const change of changes) fits &&= await carryOne(this.store, change, direction, writes);
      // Where steps overlap, the file can only be held against how each of them left it.
      if (!fits) return this.upToExactMatch(decisions, index, direction).then((all) => all ?? found);
      const isSame = [...writes.values()].every(({ current, next }, at) =>
        sameContent(at < before.length ? before[at] : current, next),
      );
      if (isSame) found.push(decision);
    }
    return found;
  }

  private async upToExactMatch(
    decisions: Decision[],
    from: number,
    direction: Direction,
  ): Promise<Decision[] | undefined> {
    const { store } = this;
    for (let last = from; last < decisions.length; last++) {
      const carried = decisions.slice(0, last + 1);
      const change = carried.at(-1)?.changes.at(direction === "undo" ? 0 : -1);
      if (!change) continue;
      const file = direction === "undo" ? (change.from ?? change.file) : change.file;
      const wanted = await store.side(change, direction === "undo" ? "before" : "after");
      let matches = true;
      for (const name of namesIn(carried))
        matches &&= sameContent(
          await readCurrent(store.workspace, name, change.encoding),
          name === file ? wanted : undefined,
        );
      if (matches) return carried;
    }
    return undefined;
  }
}

/** The usual case, which needs no stored copy: one change, and the file has just the bytes that it left. */
async function standsAsApplied([decision, ...others]: readonly Decision[]): Promise<boolean> {
  const [change, ...later] = decision?.status === "applied" ? decision.changes : [];
  if (!change || others.length + later.length > 0 || change.before === change.after) return false;
  const state = await readState(change.file);
  return state?.kind === "file" && hashOf(state.bytes) === change.after;
}

function namesIn(decisions: readonly Decision[]): string[] {
  return [...new Set(decisions.flatMap(({ file, from }) => [file, from ?? file]))];
}
