import type { PendingChange, StoredEdit } from "../log/review-events";
import { paced } from "../support/pace";
import type { ToolArgs } from "../tools/tool";
import type { GitChange } from "../workspace/git/change";
import { Comparison } from "./comparison";
import { isText } from "./content";
import type { Draft } from "./draft";
import type { FileChange } from "./file-change";
import { withContents, type PendingEdit } from "./overlay";
import { ownersAfter } from "./shares";
import { decisionOn } from "./plan-apply";
import type { ProposalStore } from "./store";

export interface EditCall {
  toolName: string;
  toolArgs: ToolArgs;
}

export interface Proposing {
  change(draft: Draft): Promise<void>;
  callFor(file: string): EditCall;
  /** It throws for an entry that must not be proposed. */
  risk(entry: PendingEdit, comparison: Comparison, draft: Draft): Risk;
  mayLoad?(file: string): void;
  card?: string;
  /** It destroys work wholesale, as `git reset --hard` does, so an edit that it takes back can be brought back. */
  destroys?: boolean;
  /** All that is pending of git from now on, where a command has changed that. */
  git?: readonly GitChange[];
}

/** Why an entry must not be applied unseen. */
export interface Risk extends Pick<StoredEdit, "warning" | "unread"> {
  /** A line that seems to stand for lost code. */
  placeholder?: string;
}

export interface Proposed {
  /** The files that it changed. */
  changes: FileChange[];
  risks: Map<string, Risk>;
  /** The earlier edits that no longer fitted and gave way, each with its diff. */
  dropped: { file: string; comparison: Comparison }[];
}

/** The event that makes a draft the proposal. An earlier edit that gives way is recorded, so that it can be seen. */
export async function stepFor(
  store: ProposalStore,
  draft: Draft,
  { callFor, risk, destroys }: Proposing,
  card: string,
): Promise<{ step: PendingChange } & Omit<Proposed, "changes">> {
  const was = store.ledger.pending;
  const [changed, gone] = [draft.changed(), draft.dropped()];
  const deleted = [...changed.filter(({ operation }) => operation === "delete").map(({ file }) => file), ...gone];
  const losesTyping = (file: string): boolean =>
    was.get(file)?.amended === true && deleted.includes(file) && !draft.movedTo.has(file);
  const dropped = [...was.values()].filter(({ file }) => draft.superseded.has(file) || losesTyping(file));
  const wiped = destroys ? gone.flatMap((file) => (draft.movedTo.has(file) ? [] : (was.get(file) ?? []))) : [];
  const pending: StoredEdit[] = [];
  const risks = new Map<string, Risk>();
  const movedFrom = new Map<string, string[]>();
  for (const [from, to] of draft.movedTo) movedFrom.set(to, [...(movedFrom.get(to) ?? []), from]);
  for (const drafted of changed) {
    const entry = await withContents(drafted);
    const { file, base, text } = entry;
    const sources = [file, ...(movedFrom.get(file) ?? [])];
    const earlier = sources.flatMap((source) => was.get(source) ?? []).filter((each) => !dropped.includes(each));
    const comparison = await Comparison.of(base, text);
    risks.set(file, risk(entry, comparison, draft));
    const { warning, unread } = earlier.find((each) => each.unread) ?? risks.get(file) ?? {};
    pending.push({
      ...entry,
      ...(await paced(store.storeTexts(file, base, text))),
      ...(isText(entry) ? comparison.counts() : { added: 0, removed: 0 }),
      bytes: entry.bytes && (await store.putBytes(entry.bytes, file)),
      call: store.put(JSON.stringify(callFor(file))),
      cards: [...new Set(earlier.flatMap(({ cards }) => cards).filter((each) => each !== card)), card],
      owners: ownersAfter(store, earlier, comparison, card),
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
