import type { StoredEdit } from "../log/review-events";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { pace, paced } from "../support/pace";
import type { Workspace } from "../workspace/workspace";
import { Comparison } from "./comparison";
import { Draft } from "./draft";
import type { Decision } from "./ledger";
import { withContents } from "./overlay";
import { cardOf, ownersAfter } from "./shares";
import type { ProposalStore } from "./store";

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
function discardsFor(store: ProposalStore, { file, card }: { file?: string; card?: string }): Decision[] {
  const { workspace, ledger } = store;
  const discards = [...ledger.decisions.values()].filter(({ entry, git, status, cards }) => {
    return (
      (entry ?? git) &&
      (status === "discarded" || status === "dropped") &&
      (card === undefined || cardOf({ cards }) === card)
    );
  });
  const fitting = file === undefined ? discards : named(workspace, discards, file);
  const stepOf = (decision?: Decision): number | undefined => decision?.history[0]?.count;
  return fitting.filter((decision) => card !== undefined || stepOf(decision) === stepOf(fitting.at(-1))).reverse();
}

/** Makes discards pending again, all or none. Returns their files. */
export async function restore(store: ProposalStore, choice: { file?: string; card?: string }): Promise<string[]> {
  const { workspace, ledger } = store;
  const decisions = discardsFor(store, choice);
  const draft = new Draft(workspace, store.entries());
  const origins = new Map<string, StoredEdit[]>();
  const gits = decisions.filter(({ git }) => git);
  const git = gits[0]?.git;
  if (git && ledger.git)
    throw new Failure(
      "other-edits-pending",
      t("Nothing was brought back: other commits are pending. Apply or discard them first."),
    );
  for (const { file, entry } of decisions.filter((decision) => !decision.git)) {
    await pace();
    if (!entry || !(await draft.restore(store.entry(entry)))) {
      const name = workspace.display(file);
      const text = t("Nothing was brought back: other edits to {0} are pending. Apply or discard them first.", name);
      throw new Failure("other-edits-pending", text);
    }
    origins.set(file, [...(origins.get(file) ?? []), entry]);
  }
  const pending: StoredEdit[] = [];
  for (const changed of draft.changed()) {
    const entry = await withContents(changed);
    const all = [origins.get(entry.file) ?? [], ledger.pending.get(entry.file) ?? []].flat();
    const cards = [...new Set(all.flatMap((each) => each.cards))];
    const bytes = entry.bytes && (await store.putBytes(entry.bytes, entry.file));
    const earlier = Object.assign({}, ...all) as StoredEdit;
    const warning = all.find((each) => each.warning)?.warning;
    const comparison = await Comparison.of(entry.base, entry.text);
    const owners = ownersAfter(store, all, comparison, cardOf({ cards }));
    pending.push({
      ...earlier,
      ...entry,
      ...(await paced(store.storeTexts(entry.file, entry.base, entry.text))),
      ...comparison.counts(),
      bytes,
      cards,
      owners,
      warning,
    });
  }
  const ids = decisions.filter((decision) => gits.indexOf(decision) < 1).map(({ id }) => id);
  if (ids.length > 0)
    await store.recordMany({ kind: "restored", pending, gone: draft.dropped(), decided: [], decisions: ids, git });
  return [...origins.keys()].filter((file) => draft.isPending(file)).concat(gits[0]?.file ?? []);
}
