import { factKey } from "../log/chat-log";
import type { Amendment, DecisionStatus } from "../log/review-events";
import { safeSlice } from "../support/text";
import type { Workspace } from "../workspace/workspace";
import { Comparison } from "./comparison";
import type { Decision, EventPosition } from "./ledger";
import { namesOf } from "./names";
import type { ProposalStore } from "./store";

/** How many events the model has heard of. It lies on the path, so a rewind makes the later ones news again. */
const TOLD = factKey<number>("review.told");
const MAX_DIFF_CHARACTERS = 2000;

/** The card of what was proposed before any turn, as by an import. */
export const BEFORE_ANY_TURN = "start";

/** Ends a sentence to the model with a short diff. That of a secret file stays here. */
export function withDiff(workspace: Workspace, file: string, comparison: Comparison): string {
  if (workspace.named(file, "read").secret) return ".";
  const diff = comparison.unified(0);
  if (diff.length <= MAX_DIFF_CHARACTERS) return `:\n${diff}`;
  return `:\n${safeSlice(diff, 0, MAX_DIFF_CHARACTERS)}\n[cut; read the file for the rest]`;
}

/** A sentence around the names of files. Those with the same words are joined. */
interface Sentence {
  count: number;
  start: string;
  file?: string;
  end: string;
}

const WITHHELD = "Your commits, stash and staging were not applied, since they hold what the user rejected of";
const OF_GIT: Record<DecisionStatus, string> = {
  applied: "The user applied what you did with git",
  undone: "The user undid what you did with git",
  discarded: "The user discarded what you did with git, so the repository is as theirs",
  dropped: "What you did with git in the dropped part of this chat is taken back",
  restored: "The user brought back, as pending, what you did with git",
};

function aboutGit({ git, branch, status }: Decision, known: DecisionStatus | undefined): Omit<Sentence, "count">[] {
  if (branch === undefined || status === "restored")
    return [{ start: git ? OF_GIT[status] : "The user brought back your work", end: "." }];
  if (status === "undone") return known ? [{ start: `The user deleted the branch ${branch}`, end: "." }] : [];
  return [
    {
      start: `The user put your work on a new branch, ${branch}. It is no longer pending, so files may differ`,
      end: ".",
    },
  ];
}

/** In the order of events. A sentence joins an earlier one only where nothing about its file is said in between. */
function joined(sentences: Sentence[]): { start: string; files: string[]; end: string }[] {
  const groups: ReturnType<typeof joined> = [];
  for (const { start, file, end } of sentences.sort((a, b) => a.count - b.count)) {
    const isAlike = (group: (typeof groups)[number]): boolean => group.start === start && group.end === end;
    const last = groups.findLast((group) => isAlike(group) || file === undefined || group.files.includes(file));
    const files = file === undefined ? [] : [file];
    if (last && isAlike(last)) last.files.push(...files);
    else groups.push({ start, files, end });
  }
  return groups;
}

/** What the model has yet to hear of the user's review. It is worked out from the state just before each request. */
export class ReviewNotes {
  /** The ledger and the path as they were when there was last nothing to tell. */
  private checked = "";
  private isDelivering = false;

  constructor(private readonly store: ProposalStore) {}

  /** `tell` may call this again, to keep the notes in order. */
  deliver(tell: (note: string) => void): void {
    const { log, ledger, workspace } = this.store;
    const told = log.fact(TOLD) ?? 0;
    const state = (): string => `${ledger.events.size} ${log.records.length - log.path.length}`;
    if (this.isDelivering || told === ledger.events.size || this.checked === state()) return;
    const onPath = new Set([BEFORE_ANY_TURN, ...log.path.map(({ id }) => id)]);
    const sentences = [...ledger.decisions.values()].flatMap((decision) => this.about(decision, told, onPath));
    if (ledger.withheld && ledger.withheld.count > told) {
      const { count, files } = ledger.withheld;
      sentences.push(
        ...files.map((file) => ({ count, start: WITHHELD, file, end: ". Amend them to match the files." })),
      );
    }
    const groups = joined([...sentences, ...this.amendments(told, onPath)]);
    this.isDelivering = true;
    try {
      for (const { start, files, end } of groups)
        tell([start, namesOf(workspace, files)].filter(Boolean).join(" ") + end);
    } finally {
      this.isDelivering = false;
    }
    if (groups.length > 0) log.setFact(TOLD, ledger.events.size);
    this.checked = state();
  }

  private about(decision: Decision, told: number, onPath: Set<string>): Sentence[] {
    const { file, status, history, line, moreLines = [], comment } = decision;
    const known = history.findLast(
      ({ count, untold, record }) => count <= told || (!untold && onPath.has(record)),
    )?.status;
    const isNew = history[0]?.untold && history[0].count > told;
    const says = comment !== undefined && isNew ? `\nThe user says: ${comment}` : "";
    const say = (start: string, end = "."): Sentence[] => [
      { count: history.at(-1)?.count ?? 0, start, file, end: end + says },
    ];
    if (known === status) return [];
    if (decision.git || decision.branch)
      return aboutGit(decision, known).map((it) => ({ ...it, count: history.at(-1)?.count ?? 0 }));
    const edits = decision.rest ? "the rest of your edits" : "your edits";
    const isRemembered = decision.cards.some((card) => onPath.has(card));
    const diff = (): string => {
      const { before, after } = decision.changes[0] ?? { before: decision.entry?.base, after: decision.entry?.text };
      return this.diff(file, before, after);
    };
    if (decision.reverts) {
      if (status === "applied") return say("The user took back an applied change, by this edit to", diff());
      return known ? say("The user no longer takes back that change to") : [];
    }
    if (!isRemembered && status === "discarded") {
      return say("In an answer that was taken back, the user rejected this change to", decision.entry ? diff() : ".");
    }
    if (!isRemembered && status === "applied") {
      return say("Edits from a part of this chat that the user dropped are still applied. Read before editing:");
    }
    switch (status) {
      case "applied":
        if (known) return say("The user applied again the undone edits to");
        if (line === undefined) return say(`The user applied ${edits} to`);
        return say(
          `The user applied ${decision.from === undefined ? "" : "the move and "}your change at`,
          `:${[line, ...moreLines].join(", ")}.`,
        );
      case "undone":
        if (decision.changes[0]?.card && this.isPartOfApply(decision) && (known === "applied" || isRemembered || says))
          return say("Of your applied edits, the user undid only this change to", diff());
        if (known === "applied") return say("The user undid the applied edits to");
        return isRemembered || says ? say("The user applied, and then undid, your edits to") : [];
      case "discarded":
        return line === undefined
          ? say(`The user discarded ${edits} to`)
          : say("The user rejected this change to", diff());
      case "dropped":
        return isRemembered ? say("Your pending edits are dropped for") : [];
      case "restored":
        return known || says || !isRemembered ? say("The user brought back, as pending, your edits to") : [];
    }
  }

  /** Whether another card's share of the same edit stays applied. */
  private isPartOfApply({ file, apply }: Decision): boolean {
    return this.store.ledger.inBatch(apply, file).some(({ status }) => status === "applied");
  }

  /** Typing comes in many small steps, so those that follow on from each other with no decision between are told as one. */
  private amendments(told: number, onPath: Set<string>): Sentence[] {
    const decisions = [...this.store.ledger.decisions.values()];
    const runs: (Amendment & EventPosition)[] = [];
    for (const amendment of this.store.ledger.amendments) {
      if (amendment.count <= told || !amendment.cards.some((card) => onPath.has(card))) continue;
      const run = runs.findLast(({ file }) => file === amendment.file);
      const isDecidedBetween = ({ file, history: [first] }: Decision): boolean =>
        file === amendment.file && (first?.count ?? 0) > (run?.count ?? 0) && (first?.count ?? 0) < amendment.count;
      if (run?.by === amendment.by && run.after === amendment.before && !decisions.some(isDecidedBetween))
        run.after = amendment.after;
      else runs.push({ ...amendment });
    }
    return runs
      .filter(({ before, after }) => before !== after)
      .map(({ count, by, file, before, after }) => {
        const start = by === "user" ? "The user changed your edit to" : "A hook then changed";
        return { count, start, file, end: this.diff(file, before, after) };
      });
  }

  /** A damaged copy must not keep the chat from going on. */
  private diff(file: string, before: string | undefined, after: string | undefined): string {
    try {
      const [from = "", to = ""] = [before, after].map((blob) =>
        blob === undefined ? "" : this.store.text(blob, file),
      );
      return withDiff(this.store.workspace, file, new Comparison(from, to));
    } catch {
      return ".";
    }
  }
}
