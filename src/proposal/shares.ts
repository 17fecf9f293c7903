// Several turns may change one file before the user decides. Each hunk is then on one card, that of the last turn that
// changed it, and a card's buttons act on its own hunks. What is no plain edit of lines is whole on the last card.

import type { HunkOwner, StoredEdit } from "../log/review-events";
import { Comparison, type Hunk } from "./comparison";
import { isText } from "./content";
import type { ProposalStore } from "./store";

/** Some hunks of an edit. */
export interface Share {
  /** They alone, as an edit. */
  edit: StoredEdit;
  /** What is left once they are applied, or discarded. Missing where they are the whole. */
  rest?: { applied: StoredEdit; discarded: StoredEdit };
  /** Where they start, from 1. */
  lines?: number[];
}

interface CardHunks {
  comparison: Comparison;
  byCard: Map<string, Hunk[]>;
  /** The edit with the line counts of each card's hunks. */
  shown: Map<string, StoredEdit>;
}

export const cardOf = ({ cards }: { cards: readonly string[] }): string => cards.at(-1) ?? "";

/** Without the place, by which twins are told apart. */
const contentOf = ({ id }: Hunk): string => id.split("-")[0] ?? "";

function nearest<Item>(items: Item[], distance: (item: Item) => number): Item | undefined {
  return items.sort((a, b) => Math.abs(distance(a)) - Math.abs(distance(b)))[0];
}

function isPlainEdit(edit: Pick<StoredEdit, "operation" | "mode" | "encoding"> & { bytes?: unknown }): boolean {
  return edit.operation === "edit" && edit.mode === undefined && edit.bytes === undefined && isText(edit);
}

export function ownerOf(edit: StoredEdit, hunk: Hunk): string {
  const alike = (isPlainEdit(edit) && edit.owners?.filter((owner) => owner.hunk === contentOf(hunk))) || [];
  return nearest(alike, ({ line }) => line - hunk.start)?.card ?? cardOf(edit);
}

/** The turns up to `card`, whose edit a share of that card rests on. */
export function cardsUpTo({ cards }: StoredEdit, card: string): string[] {
  return cards.slice(0, cards.indexOf(card) + 1);
}

const compared = new WeakMap<StoredEdit, CardHunks>();

function hunksOf(store: ProposalStore, edit: StoredEdit): CardHunks {
  const known = compared.get(edit);
  if (known) return known;
  const { base, text } = store.entry(edit);
  const comparison = new Comparison(base, text);
  const byCard = new Map(edit.cards.map((card): [string, Hunk[]] => [card, []]));
  for (const hunk of comparison.hunks()) byCard.get(ownerOf(edit, hunk))?.push(hunk);
  for (const [card, hunks] of byCard) if (hunks.length === 0) byCard.delete(card);
  const shown = new Map([...byCard].map(([card, hunks]) => [card, { ...edit, ...comparison.counts(hunks) }]));
  const found = { comparison, byCard, shown };
  compared.set(edit, found);
  return found;
}

/** For an edit that `card` has made of `earlier` ones: the hunks that it left as they were stay on their cards. */
export function ownersAfter(
  store: ProposalStore,
  earlier: readonly StoredEdit[],
  next: Comparison,
  card: string,
): HunkOwner[] | undefined {
  const shared = earlier.filter(isPlainEdit);
  if (shared.every(({ cards }) => cards.every((each) => each === card))) return undefined;
  const owners = new Map<Hunk, string | undefined>(next.hunks().map((hunk) => [hunk, undefined]));
  for (const [owner, hunks] of shared.flatMap((edit) => [...hunksOf(store, edit).byCard])) {
    for (const old of hunks) {
      const free = [...owners.keys()].filter((hunk) => !owners.get(hunk) && contentOf(hunk) === contentOf(old));
      const same = nearest(free, ({ start }) => start - old.start);
      if (same) owners.set(same, owner);
    }
  }
  return [...owners].map(([hunk, owner]) => ({ hunk: contentOf(hunk), line: hunk.start, card: owner ?? card }));
}

/** Undefined where the last card has it whole. A damaged copy is reported when it is applied, not when it is shown. */
function divided(store: ProposalStore, edit: StoredEdit): CardHunks | undefined {
  try {
    const hunks = edit.owners && isPlainEdit(edit) ? hunksOf(store, edit) : undefined;
    return hunks?.byCard.size ? hunks : undefined;
  } catch {
    return undefined;
  }
}

/** The edit with the line counts of this card's hunks. Undefined where the card has none. */
export function shownOn(store: ProposalStore, edit: StoredEdit, card: string): StoredEdit | undefined {
  const shown = divided(store, edit)?.shown;
  if (shown) return shown.get(card);
  return cardOf(edit) === card ? edit : undefined;
}

/** One for each card, the earliest first. */
export function sharesOf(store: ProposalStore, edit: StoredEdit): Share[] {
  const { comparison, byCard } = divided(store, edit) ?? {};
  if (!comparison || !byCard) return [{ edit }];
  return [...byCard].map(([card, hunks]) => {
    const share = byCard.size > 1 ? shareOf(store, edit, comparison, hunks) : { edit };
    return { ...share, edit: { ...share.edit, cards: cardsUpTo(edit, card), owners: undefined } };
  });
}

/** `comparison` is the whole edit's. A move goes with the first hunk that is applied, and a new mode with the last. */
export function shareOf(store: ProposalStore, edit: StoredEdit, comparison: Comparison, hunks: Hunk[]): Share {
  const others = comparison.changes.filter(({ start }) => !hunks.some((hunk) => hunk.start === start));
  const [before, only, after] = [[], hunks, comparison.changes].map((changes) => comparison.withOnly(changes));
  const between = (base = "", text = ""): StoredEdit => ({ ...edit, ...store.texts(edit.file, base, text) });
  // The hunks below move with those that are applied.
  const shift = (line: number): number =>
    hunks.reduce(
      (sum, it) => (it.end <= line && it.start < line ? sum + it.newEnd - it.newStart - (it.end - it.start) : sum),
      line,
    );
  const owners = edit.owners?.filter(
    ({ line, hunk }) => !hunks.some((it) => it.start === line && contentOf(it) === hunk),
  );
  return {
    edit: { ...between(before, only), mode: undefined },
    rest: {
      applied: {
        ...between(only, after),
        ...{ operation: "edit", from: undefined, begun: true },
        owners: owners?.map((owner) => ({ ...owner, line: shift(owner.line) })),
      },
      discarded: { ...between(before, comparison.withOnly(others)), owners },
    },
    lines: hunks.map(({ start }) => start + 1),
  };
}
