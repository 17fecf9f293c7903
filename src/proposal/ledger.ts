import { factIn } from "../log/chat-log";
import type { LogRecord } from "../log/records";
import {
  isNewsToModel,
  REVIEW,
  type Amendment,
  type AppliedBatch,
  type AppliedChange,
  type DecisionStatus,
  type PendingChange,
  type ReviewEvent,
  type StoredDecision,
  type StoredEdit,
  type StoredGit,
} from "../log/review-events";
import { atOnce, type Steps } from "../support/steps";

/** Where an event stands in the log. */
export interface EventPosition {
  /** Its number among the events, from 1. */
  count: number;
  record: string;
  /** No tool's result or note told the model of it. */
  untold: boolean;
}

export interface Decision extends StoredDecision {
  id: string;
  history: (EventPosition & { status: DecisionStatus })[];
  changes: AppliedChange[];
  /** Those that came or went with its apply. An undo or a redo removes the ones that it leaves empty. */
  folders: string[];
  /** Of its latest apply, among all applies. */
  order: number;
  /** Shared by what was applied between the same two messages, which /undo takes back together. */
  undoGroup: number;
  /** The last undo or redo passed it over, since later changes stood in the way. */
  kept?: boolean;
  /** Its status was read from the file, rather than chosen here. */
  noticed?: boolean;
}

/** The fold of all of a chat's records, those that a rewind left behind included: what is on disk stays so. */
export class Ledger {
  readonly pending = new Map<string, StoredEdit>();
  readonly decisions = new Map<string, Decision>();
  /** The few of those that are about git. */
  readonly gitDecisions: Decision[] = [];
  readonly amendments: (Amendment & EventPosition)[] = [];
  readonly events = new Map<string, ReviewEvent>();
  autoApply: boolean | undefined;
  /** What is pending of git. */
  git: StoredGit | undefined;
  /** Why the last apply left `git` pending. */
  withheld: (EventPosition & { files: string[] }) | undefined;
  private readonly byBatch = new Map<string, Map<string, Decision[]>>();
  private readonly changedCards = new Set<string>();
  private readonly prepared = new WeakMap<object, Decision[]>();
  private undoGroup = 0;
  private applies = 0;

  /** `respell` gives a stored path as the project is open now. */
  constructor(
    private readonly respell: (file: string) => string,
    private readonly spelledRight = new WeakSet<ReviewEvent>(),
  ) {}

  /** For folding some of the same records again. */
  blank(): Ledger {
    return new Ledger(this.respell, this.spelledRight);
  }

  /** For an event that this process is about to record. Its thousands of paths then need no second look. */
  *prepare(event: ReviewEvent): Steps<void> {
    this.spelledRight.add(event);
    this.prepared.set(event, yield* decisionsIn(event));
  }

  /** Returns the cards that the record changes, if it concerns the proposal. */
  take(record: LogRecord): string[] | undefined {
    if (record.type === "user" || record.type === "assistant") this.undoGroup++;
    const stored = factIn(record, REVIEW);
    if (!stored || this.events.has(stored.id)) return undefined;
    const event = this.spelledRight.has(stored) ? stored : respelled(stored, this.respell);
    this.events.set(event.id, event);
    this.changedCards.clear();
    // What is applied again, or reverted, is a group of its own, so that /undo takes back just that.
    if (standsAlone(event)) this.undoGroup++;
    const at = { count: this.events.size, record: record.id, untold: isNewsToModel(event) };
    this.decide(this.prepared.get(stored) ?? atOnce(decisionsIn(event)), at);
    this.fold(event, at);
    if (standsAlone(event)) this.undoGroup++;
    return [...this.changedCards];
  }

  /** In the order in which they were last applied. */
  having(...statuses: DecisionStatus[]): Decision[] {
    const decisions = [...this.decisions.values()].filter(({ status }) => statuses.includes(status));
    return decisions.sort((a, b) => a.order - b.order);
  }

  /** The decisions on a file that one apply has written. */
  inBatch(apply: string | undefined, file: string): Decision[] {
    return this.byBatch.get(apply ?? "")?.get(file) ?? [];
  }

  private fold(event: ReviewEvent, at: EventPosition): void {
    switch (event.kind) {
      case "proposed":
      case "discarded":
        return this.change(event);
      case "tracked":
      case "applied":
        this.change({ pending: [], gone: [], ...event });
        return this.attach(event.batch);
      case "amended":
        this.amendments.push({ ...event.amendment, ...at });
        return this.change({ pending: [event.edit], gone: [] });
      case "hooked":
        if (event.amendment) this.amendments.push({ ...event.amendment, ...at });
        return this.attach(event.batch);
      case "restored":
        this.withheld = undefined;
        this.change(event);
        for (const decision of this.named(event.decisions)) this.setStatus(decision, "restored", at);
        return;
      case "undone":
      case "redone":
        for (const decision of this.named(event.decisions))
          this.setStatus(decision, event.kind === "undone" ? "undone" : "applied", at);
        for (const decision of this.named(event.kept)) decision.kept = true;
        for (const [id, hash] of event.unsavedOver) for (const it of this.named([id])) it.unsavedOver = hash;
        return;
      case "noticed":
        for (const [id, status] of event.statuses)
          for (const it of this.named([id])) {
            this.setStatus(it, status, at);
            it.noticed = true;
          }
        for (const decision of this.named(event.saved)) decision.unsavedOver = undefined;
        return;
      case "withheld":
        this.withheld = { files: event.files, ...at };
        return this.redraw(this.git);
      case "autoApply":
        this.autoApply = event.on;
    }
  }

  private change({ pending, gone, git }: Omit<PendingChange, "decided">): void {
    this.redraw(this.git);
    if (git !== undefined) {
      [this.git, this.withheld] = [git ?? undefined, undefined];
      for (const shown of [this.git, ...this.pending.values()]) this.redraw(shown);
    }
    for (const file of gone) {
      this.redraw(this.pending.get(file));
      this.pending.delete(file);
    }
    for (const edit of pending) {
      this.redraw(this.pending.get(edit.file));
      this.pending.set(edit.file, edit);
      this.redraw(edit);
    }
  }

  private decide(decisions: readonly Decision[], at: EventPosition): void {
    for (const decision of decisions) {
      const { id, file, status, apply } = decision;
      this.decisions.set(id, decision);
      if (decision.git) this.gitDecisions.push(decision);
      this.setStatus(decision, status, at);
      if (apply === undefined) continue;
      const byFile = this.byBatch.get(apply) ?? new Map<string, Decision[]>();
      if (!byFile.get(file)?.push(decision)) this.byBatch.set(apply, byFile.set(file, [decision]));
    }
  }

  private setStatus(decision: Decision, status: DecisionStatus, at: EventPosition): void {
    decision.history.push({ count: at.count, record: at.record, untold: at.untold, status });
    if (status === "applied") {
      decision.order = ++this.applies;
      decision.undoGroup = this.undoGroup;
    }
    if (decision.history.length > 1 && status !== "restored") decision.unsavedOver = undefined;
    decision.status = status;
    decision.kept = decision.noticed = false;
    this.redraw(decision);
  }

  private attach({ id, changes, folders }: AppliedBatch): void {
    for (const change of changes) {
      const own = this.inBatch(id, change.file);
      (own.find(({ cards }) => cards.at(-1) === change.card) ?? own.at(-1))?.changes.push(change);
    }
    if (folders.length > 0) this.byBatch.get(id)?.forEach((own) => own.forEach((it) => (it.folders = folders)));
  }

  private redraw(shown: { cards: string[] } | undefined): void {
    shown?.cards.forEach((card) => this.changedCards.add(card));
  }

  private named(ids: readonly string[]): Decision[] {
    return ids.flatMap((id) => this.decisions.get(id) ?? []);
  }
}

function* decisionsIn(event: ReviewEvent): Steps<Decision[]> {
  const decisions: Decision[] = [];
  for (const [index, stored] of "decided" in event ? event.decided.entries() : []) {
    // To add fields to a spread copy takes ten times as long.
    const own = { id: `${event.id}.${index}`, history: [], changes: [], folders: [], order: 0, undoGroup: 0 };
    decisions.push(Object.assign(own, { kept: false, noticed: false }, stored));
    yield;
  }
  return decisions;
}

function standsAlone(event: ReviewEvent): boolean {
  if (event.kind === "noticed") return event.statuses.some(([, status]) => status === "applied");
  return event.kind === "redone" || (event.kind === "applied" && event.decided.some(({ reverts }) => reverts));
}

const PATH_KEYS = new Set(["file", "from", "files", "gone", "folders"]);

/** Gives the value itself where no path in it changes, as is usual. */
function respelled<Value>(value: Value, respell: (file: string) => string, isPath = false): Value {
  if (typeof value === "string") return isPath ? (respell(value) as Value) : value;
  if (typeof value !== "object" || value === null) return value;
  const isList = Array.isArray(value);
  const fields = value as Record<string, unknown>;
  let copy: typeof fields | undefined;
  for (const key in fields) {
    const next = respelled(fields[key], respell, isList ? isPath : PATH_KEYS.has(key));
    if (next !== fields[key]) (copy ??= Object.assign(isList ? [] : {}, fields))[key] = next;
  }
  return (copy as Value | undefined) ?? value;
}
