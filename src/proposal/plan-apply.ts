import type { AppliedChange, DecisionStatus, StoredDecision, StoredEdit } from "../log/review-events";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { Spool } from "../support/spool";
import type { GitChange } from "../workspace/git/change";
import { completeBatch, describeBlock, type Batch, type FileWrite } from "./batch";
import type { Commits, GitPlan } from "./commits";
import { diskHash, readCurrent, sameContent, withText, type Content } from "./content";
import { mergeCleanly } from "../support/merge";
import { contentAside } from "./many-files";
import { cardOf, sharesOf, type Share } from "./shares";
import { newId, type NewEvent, type ProposalStore } from "./store";

export function decisionOn(
  entry: StoredEdit,
  status: DecisionStatus,
  about: Partial<StoredDecision> = {},
): StoredDecision {
  const { file, operation, from, byCommand, cards, added, removed, begun: rest } = entry;
  const kept = status === "applied" ? undefined : { ...entry, begun: undefined };
  return { file, operation, from, byCommand, cards, added, removed, status, rest, entry: kept, ...about };
}

/** An entry that no longer fits its file, so that nothing was applied. */
export class StaleEdit extends Failure {
  constructor(
    readonly file: string,
    reason: string,
  ) {
    super("stale-edit", t("Nothing was applied. {0}", reason));
  }
}

export interface Application {
  shares: Share[];
  comment?: string;
  /** A tool's result tells the model. */
  told?: boolean;
}

/** Says which hunks a decision is about. */
export function linesOf([line, ...more]: number[] = []): Partial<StoredDecision> {
  return { line, moreLines: more.length > 0 ? more : undefined };
}

/** An edit's way from `current` to `next` in a step for each card, so that each card can take back its own. */
async function stepsByCard(
  store: ProposalStore,
  stored: StoredEdit,
  current: Content | undefined,
  next: Content | undefined,
): Promise<{ edit: StoredEdit; before?: Content; after?: Content }[]> {
  const edits = sharesOf(store, stored).map(({ edit }) => edit);
  const sides = [current];
  for (const edit of edits.slice(0, -1)) {
    const [{ base, text }, last] = [store.entry(edit), sides.at(-1)];
    const merged = last && mergeCleanly(base, text, last.text);
    if (!last || merged === undefined) return [{ edit: stored, before: current, after: next }];
    sides.push(await withText(last, merged, store.workspace.display(stored.file)));
  }
  return edits.map((edit, index) => ({ edit, before: sides[index], after: sides[index + 1] ?? next }));
}

type Planned = Pick<FileWrite, "current" | "next"> & { stored: StoredEdit };

/** Works out the bytes for each entry against the files as they are now. */
export async function planWrites(
  store: ProposalStore,
  entries: StoredEdit[],
): Promise<{ writes: FileWrite[]; planned: Planned[] }> {
  const [{ workspace }, overlay, spool] = [store, store.overlay(), new Spool()];
  const writes: FileWrite[] = [];
  const planned: Planned[] = [];
  for (const stored of entries) {
    const { file, from } = stored;
    const placed = await overlay.place(store.entry(stored));
    if (placed.stale !== undefined) throw new StaleEdit(file, placed.stale);
    const current = contentAside(spool, placed.current);
    const next = contentAside(spool, await overlay.result(store.entry(stored), placed));
    if (from === undefined) writes.push({ file, current, next });
    else
      writes.push(
        { file, current: await readCurrent(workspace, file), next, movedFrom: from },
        { file: from, current, next: undefined },
      );
    planned.push({ stored, current, next });
  }
  return { writes, planned };
}

/** It writes nothing but blobs. */
export async function planApply(
  store: ProposalStore,
  commits: Commits,
  { shares, comment, told }: Application,
): Promise<Batch & Pick<GitPlan, "withheld"> & { id: string; git: GitChange[]; step: NewEvent }> {
  const [{ workspace }, id] = [store, newId()];
  const { writes, planned } = await planWrites(
    store,
    shares.map(({ edit }) => edit),
  );
  const batch = await completeBatch(workspace, writes);
  for (const [file, obstacle] of batch.blocked) {
    throw new Failure(
      "blocked",
      t("Nothing was applied. {0} Apply the edits that clear the way too.", describeBlock(workspace, file, obstacle)),
    );
  }
  const [decided, changes] = [[] as StoredDecision[], [] as AppliedChange[]];
  for (const [index, { stored, current, next }] of planned.entries()) {
    for (const { edit, before, after } of await stepsByCard(store, stored, current, next)) {
      const differs = !sameContent(before, after);
      const unsavedOver = current?.unsaved && differs ? diskHash(current) : undefined;
      const about = { ...linesOf(shares[index]?.lines), comment, apply: id, unsavedOver };
      if (differs || edit.from !== undefined)
        changes.push({
          ...(await store.change(edit.file, edit.from, before, after)),
          card: edit === stored ? undefined : cardOf(edit),
        });
      decided.push(
        batch.occupied.includes(edit.file) ? decisionOn(edit, "discarded") : decisionOn(edit, "applied", about),
      );
    }
  }
  const gone = shares.flatMap(({ edit, rest }) => (rest ? [] : edit.file));
  const git = await commits.planApply(writes, gone.length === store.ledger.pending.size, id);
  const step = {
    told,
    gone,
    pending: shares.flatMap(({ rest }) => rest?.applied ?? []),
    git: git.left,
    batch: { id, changes, folders: batch.folders },
  };
  const { withheld } = git;
  return {
    ...batch,
    id,
    withheld,
    git: git.changes,
    step: { kind: "applied", ...step, decided: [...decided, ...git.decided] },
  };
}
