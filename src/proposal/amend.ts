import type { StoredEdit } from "../log/review-events";
import { firstMarker, withConflicts } from "../support/conflicts";
import { toLf, withEndingsOf } from "../support/lines";
import { Comparison } from "./comparison";
import { isText, withText } from "./content";
import { merge, mergeCleanly } from "../support/merge";
import type { PlacedEdit } from "./overlay";
import type { ProposalStore } from "./store";

export function isAmendable(entry: StoredEdit): boolean {
  return entry.operation !== "delete" && entry.operation !== "folder" && entry.bytes === undefined && isText(entry);
}

/** Where the side has changed under the typing, that stands. In a merge the change is the user's too, so both do. */
function typedOn(shown: string, now: string, typed: string, isMerging = false): string {
  const { text } = merge(shown, now, typed);
  return isMerging ? withConflicts(merge(shown, typed, now).text, text) : text;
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
  const { current, before, stale } = placed;
  // What was typed before the markers came into view settles nothing.
  const isMerging = placed.mergeable && (shown === undefined || firstMarker(shown) >= 0);
  const after = placed.mergeable && !isMerging ? entry.text : placed.after;
  const text = withEndingsOf(
    after,
    shown === undefined ? typed : typedOn(toLf(shown), toLf(after), toLf(typed), isMerging),
  );
  if (text === after || !isAmendable(stored)) return;
  await withText(current ?? entry, text, store.workspace.display(stored.file));
  // The base stays where it can: what the file has gained since is no part of the proposal, and may yet be reverted.
  const carried = mergeCleanly(after, text, entry.text);
  const keepsBase =
    !isMerging &&
    (stale !== undefined ||
      entry.operation === "create" ||
      (carried !== undefined && mergeCleanly(entry.base, carried, before) === text));
  const counts = new Comparison(before, text).counts();
  const texts = keepsBase
    ? store.texts(stored.file, entry.base, carried ?? text, counts)
    : store.texts(stored.file, before, text, counts);
  const [from, to] = [store.put(after, stored.text), store.put(text, stored.text)];
  const amendment = { by: "user" as const, file: stored.file, before: from, after: to, cards: stored.cards };
  const edit: StoredEdit = { ...stored, ...texts, amended: true };
  if (isMerging) {
    edit.unmerged = firstMarker(text) >= 0 || undefined;
    if (edit.operation === "create") edit.operation = "edit";
  }
  store.record({ kind: "amended", edit, amendment });
}
