// Going back to a record: what was pending then is pending again, with the user's typing since, and without the hunks
// that the user has decided since. What the model proposed later is dropped, and can be brought back.

import { factIn } from "../log/chat-log";
import { REVIEW, type StoredDecision, type StoredEdit } from "../log/review-events";
import { wholeLines } from "../support/lines";
import type { AppliedEdits } from "./applied";
import type { Commits } from "./commits";
import { Comparison } from "./comparison";
import type { Decision } from "./ledger";
import { merge, mergeCleanly } from "../support/merge";
import { pace } from "../support/pace";
import { decisionOn } from "./plan-apply";
import type { ProposalStore } from "./store";

export interface Rewound {
  /** The files that are as they were again. */
  restored: string[];
  /** The files whose later edits stay applied. */
  kept: string[];
  /** The files whose dropped edit held the user's own typing. */
  typedIn: string[];
}

type Named = Pick<StoredEdit, "file" | "from">;
type Texts = [before: string, after: string];

export async function rewind(
  store: ProposalStore,
  applied: AppliedEdits,
  commits: Commits,
  id: string,
  files?: { keep: readonly string[] },
): Promise<Rewound> {
  const { ledger, log } = store;
  await applied.followBuffers();
  const then = await store.ledgerOf(log.records.slice(0, log.records.findLastIndex((record) => record.id === id) + 1));
  await pace();
  const left = log.path.slice(log.path.findLastIndex((record) => record.id === id) + 1);
  const steps = left.flatMap((record) => ledger.events.get(factIn(record, REVIEW)?.id ?? "") ?? []);
  const touched = new Set(
    steps.flatMap((step) => (step.kind === "proposed" ? [...step.pending.map(({ file }) => file), ...step.gone] : [])),
  );
  const later = ledger.having("applied").filter((decision) => then.decisions.get(decision.id)?.status !== "applied");
  const outcome = files
    ? await applied.carry(later, "undo", files.keep)
    : { files: [], kept: later.map(({ file }) => file) };

  // What an earlier rewind dropped says nothing about what was pending before it.
  const since = [...ledger.decisions.values()].filter(({ id: decision, status, history }) => {
    return !then.decisions.has(decision) && status !== "restored" && !(status === "dropped" && history[0]?.untold);
  });
  const back: StoredEdit[] = [];
  const decisions: string[] = [];
  const decidedOn = byName(since);
  for (const entry of then.pending.values()) {
    await pace();
    const own = decidedOn(entry).filter((it) => it.cards.some((card) => entry.cards.includes(card)));
    const lifted = own.filter(({ status }) => status === "dropped" || (status === "undone" && files));
    if (!touched.has(entry.file) && lifted.length === 0) continue;
    const final = own.filter((decision) => !lifted.includes(decision));
    const rest = await undecided(store, withTypingSince(store, entry, then.events.size), final);
    if (!rest) continue;
    back.push(rest);
    for (const decision of lifted) {
      if (!losesTyping(store, await textsOf(store, decision), rest)) decisions.push(decision.id);
    }
  }

  const comingBack = byName(back);
  const gone = [...ledger.pending.values()].filter((it) => touched.has(it.file) || comingBack(it).length > 0);
  const typedIn: string[] = [];
  const decided: StoredDecision[] = [];
  for (const entry of gone) {
    await pace();
    const { file, operation, from } = entry;
    const next = comingBack(entry).find((each) => each.file === file);
    const { base, text } = store.entry(entry);
    const kept = next?.operation === operation && next.from === from && store.text(next.text, file);
    if (kept !== false && next?.mode === entry.mode && mergeCleanly(base, text, kept) === kept) continue;
    if (entry.amended && losesTyping(store, [base, text], next)) typedIn.push(file);
    const cards = entry.cards.filter((card) => !next?.cards.includes(card));
    decided.push(decisionOn(entry, "dropped", cards.length > 0 ? { cards } : {}));
  }
  const isGitTouched = steps.some((step) => step.kind === "proposed" && step.git !== undefined);
  const git = commits.planRewind(then, isGitTouched);
  if (gone.length + back.length > 0 || git) {
    const change = {
      gone: gone.map(({ file }) => file),
      pending: back,
      decided: [...decided, ...(git?.decided ?? [])],
    };
    await store.recordMany({ kind: "restored", ...change, decisions, git: git?.git });
  }
  return { restored: outcome.files, kept: outcome.kept, typedIn };
}

/** Finds those that share a name with another, in their order. */
function byName<Item extends Named>(items: readonly Item[]): (other: Named) => Item[] {
  const namesOf = ({ file, from = file }: Named): string[] => [file, from];
  const places = new Map<string, number[]>();
  for (const [index, item] of items.entries())
    for (const name of namesOf(item)) if (!places.get(name)?.push(index)) places.set(name, [index]);
  return (other) =>
    [...new Set(namesOf(other).flatMap((name) => places.get(name) ?? []))]
      .sort((a, b) => a - b)
      .flatMap((index) => items[index] ?? []);
}

async function textsOf(store: ProposalStore, { file, entry, changes: [change] }: Decision): Promise<Texts> {
  if (entry) return [store.text(entry.base, file), store.text(entry.text, file)];
  const sides = change ? [await store.side(change, "before"), await store.side(change, "after")] : [];
  return [sides[0]?.text ?? "", sides[1]?.text ?? ""];
}

function withTypingSince(store: ProposalStore, entry: StoredEdit, count: number): StoredEdit {
  const { file } = entry;
  const typing = store.ledger.amendments.filter((it) => it.count > count && it.by === "user" && it.file === file);
  if (typing.length === 0 || entry.operation === "delete" || entry.bytes !== undefined) return entry;
  const text = typing.reduce(
    (sum, { before, after }) => merge(store.text(before, file), store.text(after, file), sum).text,
    store.text(entry.text, file),
  );
  return { ...entry, ...store.texts(file, store.text(entry.base, file), text), amended: true };
}

/** The entry without its hunks that lie where these decisions do. Undefined where nothing is left to decide. */
async function undecided(store: ProposalStore, entry: StoredEdit, final: Decision[]): Promise<StoredEdit | undefined> {
  const { file, operation, mode, bytes } = entry;
  const hasHunks = (operation === "edit" || operation === "move") && bytes === undefined;
  if (final.some((it) => !hasHunks || it.line === undefined || it.operation !== "edit")) return undefined;
  if (!hasHunks) return entry;
  const base = store.text(entry.base, file);
  let text = store.text(entry.text, file);
  for (const decision of final) {
    const decided = merge(...(await textsOf(store, decision)), base).text;
    text = merge(decided, merge(base, text, decided).text, base).text;
  }
  if (text === base && operation === "edit" && mode === undefined) return undefined;
  const begun = entry.begun ?? (final.some(({ status }) => status === "applied") || undefined);
  return { ...entry, ...store.texts(file, base, text), begun };
}

/** Whether a change adds a line that the user typed on the proposed side, and that `next` lacks. */
function losesTyping(store: ProposalStore, texts: Texts, next: StoredEdit | undefined): boolean {
  if (!next) return true;
  const added = (comparison: Comparison): string[] => comparison.changes.flatMap((it) => comparison.addedLines(it));
  const stays = new Set(wholeLines(store.text(next.text, next.file)));
  const lost = new Set(added(new Comparison(...texts)).filter((line) => !stays.has(line)));
  return store.ledger.amendments.some(({ by, file, before, after }) => {
    if (by !== "user" || lost.size === 0) return false;
    return added(new Comparison(store.text(before, file), store.text(after, file))).some((line) => lost.has(line));
  });
}
