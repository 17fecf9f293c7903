import type { DecisionStatus, PendingChange, StoredDecision, StoredEdit } from "../log/review-events";
import { t } from "../support/l10n";
import type { GitChange } from "../workspace/git/change";
import type { Workspace } from "../workspace/workspace";
import { diskHash } from "./applied";
import { completeBatch, describeBlock, type Batch, type Write } from "./batch";
import type { Commits, GitPlan } from "./commits";
import { Comparison } from "./comparison";
import { isText, readCurrent, sameContent } from "./content";
import { Draft } from "./draft";
import type { Decision } from "./ledger";
import type { Proposed, Proposing, Risk } from "./proposal";
import { newId, type Step, type Store } from "./store";

export function decisionOn(
  entry: StoredEdit,
  status: DecisionStatus,
  about: Partial<StoredDecision> = {},
): StoredDecision {
  const { file, operation, from, cards, added, removed, begun: rest } = entry;
  const kept = status === "applied" ? undefined : { ...entry, begun: undefined };
  return { file, operation, from, cards, added, removed, status, rest, entry: kept, ...about };
}

/** The event that makes a draft the proposal. An earlier edit that gives way is recorded, so that it can be seen. */
export function stepFor(
  store: Store,
  draft: Draft,
  { callFor, risk, destroys }: Proposing,
  card: string,
): { step: PendingChange } & Omit<Proposed, "changes"> {
  const was = store.ledger.pending;
  const [changed, gone] = [draft.changed(), draft.dropped()];
  const deleted = [...changed.filter(({ operation }) => operation === "delete").map(({ file }) => file), ...gone];
  const losesTyping = (file: string): boolean =>
    was.get(file)?.amended === true && deleted.includes(file) && !draft.movedTo.has(file);
  const dropped = [...was.values()].filter(({ file }) => draft.superseded.has(file) || losesTyping(file));
  const wiped = destroys ? gone.flatMap((file) => (draft.movedTo.has(file) ? [] : (was.get(file) ?? []))) : [];
  const pending: StoredEdit[] = [];
  const risks = new Map<string, Risk>();
  for (const entry of changed) {
    const { file, base, text } = entry;
    const sources = [file, ...[...draft.movedTo].flatMap(([from, to]) => (to === file ? from : []))];
    const earlier = sources.flatMap((source) => was.get(source) ?? []).filter((each) => !dropped.includes(each));
    const comparison = new Comparison(base, text);
    risks.set(file, risk(entry, comparison, draft));
    const { warning, unread } = earlier.find((each) => each.unread) ?? risks.get(file) ?? {};
    pending.push({
      ...entry,
      ...store.texts(file, base, text, isText(entry) ? comparison.counts() : { added: 0, removed: 0 }),
      bytes: entry.bytes && store.put(entry.bytes),
      call: store.put(JSON.stringify(callFor(file))),
      cards: [...new Set(earlier.flatMap(({ cards }) => cards).filter((each) => each !== card)), card],
      ...{ warning, unread },
      amended: earlier.find(({ amended }) => amended)?.amended,
      begun: earlier[0]?.begun,
    });
  }
  return {
    step: { pending, gone, decided: [...new Set([...dropped, ...wiped])].map((entry) => decisionOn(entry, "dropped")) },
    risks,
    dropped: dropped.map(({ file, base, text }) => {
      return { file, comparison: new Comparison(store.text(base, file), store.text(text, file)) };
    }),
  };
}

/** An entry that no longer fits its file, so that nothing was applied. */
export class StaleEdit extends Error {
  constructor(
    readonly file: string,
    reason: string,
  ) {
    super(t("Nothing was applied. {0} Discard that edit, or ask for it again.", reason));
  }
}

export interface Application {
  entries: StoredEdit[];
  /** What stays pending of a file whose one hunk is applied. */
  rest?: StoredEdit;
  about?: Partial<StoredDecision>;
  /** A tool's result tells the model. */
  told?: boolean;
}

type Planned = Pick<Write, "current" | "next"> & { stored: StoredEdit };

/** Works out the bytes for each entry against the files as they are now. */
export async function planWrites(
  store: Store,
  entries: StoredEdit[],
): Promise<{ writes: Write[]; planned: Planned[] }> {
  const [{ workspace }, overlay] = [store, store.overlay()];
  const writes: Write[] = [];
  const planned: Planned[] = [];
  for (const stored of entries) {
    const { file, from } = stored;
    const placed = await overlay.place(store.entry(stored));
    if (placed.stale !== undefined) throw new StaleEdit(file, placed.stale);
    const [current, next] = [placed.current, await overlay.result(store.entry(stored), placed)];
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
  store: Store,
  commits: Commits,
  { entries, rest, about, told }: Application,
): Promise<Batch & Pick<GitPlan, "withheld"> & { id: string; git: GitChange[]; step: Step }> {
  const [{ workspace }, id] = [store, newId()];
  const { writes, planned } = await planWrites(store, entries);
  const batch = await completeBatch(workspace, writes);
  for (const [file, obstacle] of batch.blocked) {
    throw new Error(
      t("Nothing was applied. {0} Apply the edits that clear the way too.", describeBlock(workspace, file, obstacle)),
    );
  }
  const decided = planned.map(({ stored, current, next }) => {
    if (batch.occupied.includes(stored.file)) return decisionOn(stored, "discarded");
    return decisionOn(stored, "applied", {
      ...about,
      apply: id,
      unsavedOver: current?.unsaved && !sameContent(current, next) ? diskHash(current) : undefined,
    });
  });
  const changes = planned
    .filter(({ stored, current, next }) => stored.from !== undefined || !sameContent(current, next))
    .map(({ stored, current, next }) => store.change(stored.file, stored.from, current, next));
  const gone = rest ? [] : entries.map(({ file }) => file);
  const git = await commits.planApply(writes, gone.length === store.ledger.pending.size, id);
  const step = {
    told,
    gone,
    pending: rest ? [rest] : [],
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

/** Those that an absolute, a shown or a typed path names. A stored name counts first: it may have become a link. */
export function named<Item extends Pick<StoredEdit, "file" | "from">>(
  workspace: Workspace,
  items: Item[],
  input: string,
): Item[] {
  const known = items.filter(({ file }) => file === input || workspace.display(file) === input);
  if (known.length > 0) return known;
  const name = workspace.canonical(workspace.resolve(input, "read"));
  const there = items.filter(({ file }) => file === name);
  return there.length > 0 ? there : items.filter(({ from }) => from === name);
}

/** The discards that a choice names, the latest first. Without a card, those of the latest step that fits. */
function discardsFor(store: Store, { file, card }: { file?: string; card?: string }): Decision[] {
  const { workspace, ledger } = store;
  const discards = [...ledger.decisions.values()].filter(({ entry, git, status, cards }) => {
    return (
      (entry ?? git) && (status === "discarded" || status === "dropped") && (card === undefined || cards.includes(card))
    );
  });
  const fitting = file === undefined ? discards : named(workspace, discards, file);
  const stepOf = (decision?: Decision): number | undefined => decision?.history[0]?.count;
  return fitting.filter((decision) => card !== undefined || stepOf(decision) === stepOf(fitting.at(-1))).reverse();
}

/** Makes discards pending again, all or none. Returns their files. */
export async function restore(store: Store, choice: { file?: string; card?: string }): Promise<string[]> {
  const { workspace, ledger } = store;
  const decisions = discardsFor(store, choice);
  const draft = new Draft(workspace, store.entries());
  const origins = new Map<string, StoredEdit[]>();
  const gits = decisions.filter(({ git }) => git);
  const git = gits[0]?.git;
  if (git && ledger.git)
    throw new Error(t("Nothing was brought back: other commits are pending. Apply or discard them first."));
  for (const { file, entry } of decisions.filter((decision) => !decision.git)) {
    if (!entry || !(await draft.restore(store.entry(entry)))) {
      const name = workspace.display(file);
      throw new Error(
        t("Nothing was brought back: other edits to {0} are pending. Apply or discard them first.", name),
      );
    }
    origins.set(file, [...(origins.get(file) ?? []), entry]);
  }
  const pending = draft.changed().map((entry): StoredEdit => {
    const all = [origins.get(entry.file) ?? [], ledger.pending.get(entry.file) ?? []].flat();
    const cards = [...new Set(all.flatMap((each) => each.cards))];
    const bytes = entry.bytes && store.put(entry.bytes);
    const earlier = Object.assign({}, ...all) as StoredEdit;
    const warning = all.find((each) => each.warning)?.warning;
    return { ...earlier, ...entry, ...store.texts(entry.file, entry.base, entry.text), bytes, cards, warning };
  });
  const ids = decisions.filter((decision) => gits.indexOf(decision) < 1).map(({ id }) => id);
  if (ids.length > 0)
    store.record({ kind: "restored", pending, gone: draft.dropped(), decided: [], decisions: ids, git });
  return [...origins.keys()].filter((file) => draft.isPending(file)).concat(gits[0]?.file ?? []);
}
