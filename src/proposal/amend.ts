import type { StoredEdit } from "../log/review-events";
import { toLf, withEndingsOf } from "../support/lines";
import { Comparison } from "./comparison";
import { isText, withText } from "./content";
import { merge, mergeCleanly } from "../support/merge";
import type { PlacedEdit } from "./overlay";
import type { ProposalStore } from "./store";

export function isAmendable(entry: StoredEdit): boolean {
  return entry.operation !== "delete" && entry.operation !== "folder" && entry.bytes === undefined && isText(entry);
}

/** Records what the user typed on the proposed side of an edit. */
export async function amend(
  store: ProposalStore,
  stored: StoredEdit,
  placed: PlacedEdit,
  typed: string,
  shown?: string,
): Promise<void> {
  const entry = store.entry(stored);
  const { current, before, after, stale } = placed;
  const text = withEndingsOf(after, shown === undefined ? typed : merge(toLf(shown), toLf(after), toLf(typed)).text);
  if (text === after || !isAmendable(stored)) return;
  await withText(current ?? entry, text, store.workspace.display(stored.file));
  // The base stays where it can: what the file has gained since is no part of the proposal, and may yet be reverted.
  const carried = mergeCleanly(after, text, entry.text);
  const keepsBase =
    stale !== undefined ||
    entry.operation === "create" ||
    (carried !== undefined && mergeCleanly(entry.base, carried, before) === text);
  const counts = new Comparison(before, text).counts();
  const texts = keepsBase
    ? store.texts(stored.file, entry.base, carried ?? text, counts)
    : store.texts(stored.file, before, text, counts);
  const [from, to] = [store.put(after, stored.text), store.put(text, stored.text)];
  const amendment = { by: "user" as const, file: stored.file, before: from, after: to, cards: stored.cards };
  store.record({ kind: "amended", edit: { ...stored, ...texts, amended: true }, amendment });
}
