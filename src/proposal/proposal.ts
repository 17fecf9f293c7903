// An edit's way: `propose` records a draft's entries; the user looks at `sides` and `hunks`, and may `amend`;
// `apply` places each entry on its file as it is now, and writes all or nothing; `applied` can take that back.

import type { StoredEdit } from "../log/review-events";
import { held } from "../support/bytes";
import type { Emitter, Unsubscribe } from "../support/emitter";
import { explain, Failure } from "../support/errors";
import { t } from "../support/l10n";
import { withEndingsOf } from "../support/lines";
import { pace, paced } from "../support/pace";
import { Spool } from "../support/spool";
import { atOnce } from "../support/steps";
import type { PathState } from "../workspace/path-state";
import type { Workspace } from "../workspace/workspace";
import { amend, isAmendable } from "./amend";
import { AppliedEdits } from "./applied";
import { Rows, type Misfit } from "./cards";
import { Commits } from "./commits";
import { Comparison, reviewHunk, type Hunk } from "./comparison";
import { isText, stateOf } from "./content";
import { Deciding, type AroundApply } from "./deciding";
import { Draft } from "./draft";
import type { FileChange, ReviewHunk } from "./file-change";
import { byFile } from "./plan-undo";
import { ReviewNotes } from "./review-notes";
import { OutsideUndo } from "./outside-undo";
import type { Overlay, PlacedEdit } from "./overlay";
import { patchOf } from "./patch";
import { stepFor, type Proposed, type Proposing } from "./proposing";
import { recover } from "./recovery";
import { rewind, type Rewound } from "./rewind";
import { cardOf, cardsUpTo, ownerOf, shareOf, sharesOf, shownOn, type Share } from "./shares";
import { named, restore } from "./restore";
import { StaleEdit, type Application } from "./plan-apply";
import { changedSinceShown, ProposalStore, type ProposalProblem, type StoreOptions } from "./store";
import { toBranch, type Branched } from "./to-branch";

export interface ProposalOptions extends StoreOptions {
  /** The card on which what is proposed now is shown. */
  card(): string;
  around: AroundApply;
}

/** A chat's pending edits. Nothing that the model writes reaches a file except through here. */
export class Proposal {
  readonly workspace: Workspace;
  readonly applied: AppliedEdits;
  readonly commits: Commits;
  readonly notes: ReviewNotes;
  /** Gives the cards that changed. */
  readonly onChange: Emitter<string[]>["subscribe"];
  readonly onProblem: Emitter<ProposalProblem>["subscribe"];
  private readonly store: ProposalStore;
  private readonly deciding: Deciding;
  private readonly outside: OutsideUndo;
  private willApply: (() => Promise<void>) | undefined;
  private readonly willDecide = new Set<() => Promise<void>>();
  private readonly rows: Rows;

  constructor(private readonly options: ProposalOptions) {
    this.workspace = options.workspace;
    this.store = new ProposalStore({
      ...options,
      willRecord: (event) => this.rows.prepare("pending" in event ? event.pending : []),
      willTell: async (cards) => {
        for (const card of cards) await paced(this.rows.onCard(card));
      },
    });
    this.rows = new Rows(this.store);
    this.commits = new Commits(this.store);
    this.applied = new AppliedEdits(this.store, this.commits);
    this.outside = new OutsideUndo(this.store);
    this.deciding = new Deciding(this.store, this.commits, options.around);
    this.notes = new ReviewNotes(this.store);
    this.onChange = this.store.changes.subscribe;
    this.onProblem = this.store.problems.subscribe;
  }

  open(): Promise<void> {
    return this.store.step(async () => {
      await recover(this.store);
      await this.rows.prepare(this.select());
      await this.checkFit();
    });
  }

  close(): Promise<void> {
    return this.store.close();
  }

  /** For git. */
  get env(): NodeJS.ProcessEnv {
    return this.store.env;
  }

  /** Counts up with each change. */
  get version(): number {
    return this.store.ledger.events.size;
  }

  /** The chat's own choice, if the user made one. */
  get autoApply(): boolean | undefined {
    return this.store.ledger.autoApply;
  }

  setAutoApply(autoApply: boolean): void {
    this.store.record({ kind: "autoApply", on: autoApply });
  }

  /** Runs before every decision, so that an editor can hand over typing on the proposed side with `amend`. */
  onWillDecide(listener: () => Promise<void>): Unsubscribe {
    this.willDecide.add(listener);
    return () => this.willDecide.delete(listener);
  }

  /** Runs before anything pending is written. It stops that by throwing. */
  onWillApply(listener: () => Promise<void>): void {
    this.willApply = listener;
  }

  async takeInTyping(): Promise<void> {
    for (const listener of this.willDecide) await listener();
  }

  overlay(): Overlay {
    return this.store.overlay();
  }

  /** A draft that is never recorded, for trying edits out. */
  scratch(): Draft {
    return new Draft(this.workspace, this.store.entries());
  }

  /** `files` are absolute or shown paths. It throws for one that is not pending. */
  pending(files?: readonly string[]): FileChange[] {
    return this.select(files).map((entry) => this.rows.of(entry));
  }

  pendingOfTurn(): FileChange[] {
    return this.card(this.options.card()).filter(({ status }) => status === "pending");
  }

  /** Whether a card has a file that is pending or applied. */
  stands(card: string): boolean {
    const isShown = (edit: StoredEdit): boolean => edit.cards.includes(card) && !!shownOn(this.store, edit, card);
    if (this.select().some(isShown)) return true;
    const applied = this.store.ledger.having("applied").filter((it) => cardOf(it) === card && !it.git);
    return applied.some((it) => it.reverts)
      ? this.card(card).some(({ status }) => status === "applied")
      : applied.length > 0;
  }

  card(card: string): FileChange[] {
    return atOnce(this.rows.onCard(card));
  }

  /** Adds all that is drafted, or nothing. */
  propose(proposing: Proposing): Promise<Proposed> {
    return this.store.step(async () => {
      const draft = new Draft(this.workspace, this.store.entries(), proposing.mayLoad);
      await proposing.change(draft);
      const card = proposing.card ?? this.options.card();
      const { step, ...outcome } = await this.store.log.blobs.together(
        () => stepFor(this.store, draft, proposing, card),
        false,
      );
      const git = proposing.git && (await this.commits.proposed(proposing.git, card));
      if (step.pending.length + step.gone.length > 0 || proposing.git)
        await this.store.recordMany({ kind: "proposed", ...step, git });
      await pace();
      return { changes: this.pending(step.pending.map(({ file }) => file)), ...outcome };
    });
  }

  /** The file as it is now, unsaved typing included, and as it would be. A missing side is empty. */
  async sides(file: string): Promise<{ before: string; after: string }> {
    const stored = this.find(file);
    const { before, after } = stored ? await this.place(stored) : { before: "", after: "" };
    return { before, after };
  }

  /** The same for a file that is no text. With `applied`, of what that card or the whole chat has applied. */
  async bytes(file: string, applied?: { card?: string }): Promise<{ before?: Buffer; after?: Buffer }> {
    const stored = applied ? undefined : this.find(file);
    if (stored)
      return { before: held((await this.place(stored)).current?.bytes), after: await this.overlay().bytes(file) };
    const groups = applied ? byFile(this.applied.standing(applied.card)) : [];
    const { before, after } = await this.applied.ends(groups.findLast((group) => group.at(-1)?.file === file) ?? []);
    return { before: held(before?.bytes), after: held(after?.bytes) };
  }

  /** With `typed`, those that it would have once that is its proposed side. */
  async hunks(file: string, typed?: string): Promise<ReviewHunk[]> {
    const stored = this.find(file);
    return stored ? (await this.compare(stored, typed)).hunks.map(reviewHunk) : [];
  }

  /** Each file to which these cards have applied something, as it would be without that. */
  async withoutApplied(cards: readonly string[]): Promise<Map<string, PathState | undefined>> {
    const decisions = this.store.ledger.having("applied").filter((it) => !it.git && cards.includes(cardOf(it)));
    const [states, spool] = [new Map<string, PathState | undefined>(), new Spool()];
    for (const group of byFile(decisions)) {
      const [{ from, before }, file] = [await this.applied.ends(group), group.at(-1)?.file ?? ""];
      if (!states.has(file)) states.set(file, undefined);
      states.set(from || file, before && spool.aside(stateOf(before)));
    }
    return states;
  }

  isAmendable(file: string): boolean {
    const stored = this.find(file);
    return stored !== undefined && isAmendable(stored);
  }

  /** Where this chat's applied and undone moves have left a file. */
  movedTo(file: string): string {
    const { ledger } = this.store;
    const steps = [...ledger.having("applied"), ...ledger.having("undone")].filter(({ from }) => from !== undefined);
    return steps
      .sort((a, b) => (a.history.at(-1)?.count ?? 0) - (b.history.at(-1)?.count ?? 0))
      .map(({ from = "", file: to, status }) => (status === "applied" ? [from, to] : [to, from]))
      .reduce((now, [from, to = now]) => (from === now ? to : now), file);
  }

  /** The user changed the proposed side from `shown` to `typed`. What was proposed since stays, unless it clashes. */
  amend(file: string, typed: string, shown?: string): Promise<void> {
    return this.store.step(async () => {
      for (const stored of this.select([file])) await amend(this.store, stored, await this.place(stored), typed, shown);
      await this.checkFit(this.select([file]).map((stored) => stored.file));
    });
  }

  /**
   * All or nothing; without `files`, all that is pending, and with `card`, only what that shows. Commits go with the
   * last file. With `told`, the caller tells the model.
   */
  async apply(files?: readonly string[], { card, told }: { card?: string; told?: boolean } = {}): Promise<void> {
    await this.beforeWriting();
    return this.decide(() => this.write({ shares: this.shares(files, card), told }));
  }

  /** With `git`, the commits go too. */
  async discard(
    files?: readonly string[],
    comment?: string,
    { card, git = !files }: { card?: string; git?: boolean } = {},
  ): Promise<void> {
    // Typing that a file cannot hold must not keep its edit from being thrown away.
    await this.takeInTyping().catch(() => {});
    return this.store.step(() => {
      const shares = git && this.commits.isHalfway() ? this.shares(undefined, undefined) : this.shares(files, card);
      return this.deciding.discard(shares, comment?.trim() || undefined, git);
    });
  }

  /** Commits the chat's result to a new branch, and leaves the user's files, index and current branch alone. */
  toBranch(name: string, message: string): Promise<Branched> {
    return this.decide(() =>
      toBranch({ store: this.store, commits: this.commits, applied: this.applied }, name, message),
    );
  }

  patch(): Promise<Buffer> {
    return this.decide(() => patchOf(this.store, this.commits));
  }

  /** Accepting writes that hunk. The file stops being pending with its last hunk. */
  async decideHunk(file: string, hunkId: string, accept: boolean, given?: string): Promise<void> {
    if (accept) await this.beforeWriting();
    return this.decide(async () => {
      const [stored] = this.select([file]);
      if (!stored) return;
      const { comparison, hunks } = await this.compare(stored);
      const hunk = hunks.find(({ id }) => id === hunkId);
      if (!hunk) throw changedSinceShown();
      const [comment, isLast] = [given?.trim() || undefined, hunks.length === 1];
      const own = { cards: cardsUpTo(stored, ownerOf(stored, hunk)), owners: undefined };
      if (accept && isLast) return this.write({ shares: [{ edit: { ...stored, ...own } }], comment });
      if (isLast && stored.operation !== "move" && stored.mode === undefined)
        return this.deciding.discard([{ edit: { ...stored, ...own }, lines: [hunk.start + 1] }], comment);
      const share = shareOf(this.store, stored, comparison, [hunk]);
      if (accept) return this.write({ shares: [{ ...share, edit: { ...share.edit, ...own } }], comment });
      return this.deciding.discard(
        [{ ...share, edit: { ...share.edit, ...own, operation: "edit", from: undefined } }],
        comment,
      );
    });
  }

  /** Makes discarded edits pending again: those of `choice`, or else the latest. Returns their files. */
  restore(choice: { file?: string; card?: string } = {}): Promise<string[]> {
    return this.decide(async () => {
      const files = await restore(this.store, choice);
      await this.checkFit(files);
      return files;
    });
  }

  /** Looks at the files again, since the user may have changed, saved or reverted them. Without `files`, at all. */
  refresh(files?: readonly string[]): Promise<void> {
    return this.store.step(async () => {
      await this.applied.followBuffers();
      await this.outside.follow(files);
      await this.checkFit(files);
    });
  }

  isStale(file: string): boolean {
    const entry = this.store.ledger.pending.get(file);
    return entry !== undefined && this.rows.isStale(entry);
  }

  /** Prepares the files and the pending edits for going back to the record `id`. */
  async rewind(id: string, files?: { keep: readonly string[] }): Promise<Rewound> {
    return this.decide(() => rewind(this.store, this.applied, this.commits, id, files));
  }

  private async decide<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.takeInTyping();
    return this.store.step(work);
  }

  private find(input: string): StoredEdit | undefined {
    return this.store.ledger.pending.get(input) ?? named(this.workspace, this.select(), input)[0];
  }

  private select(files?: readonly string[]): StoredEdit[] {
    if (!files) return [...this.store.ledger.pending.values()];
    const entries = files.map((file) => {
      const entry = this.find(file);
      if (!entry) throw new Failure("not-pending", t("No edit to {0} is pending.", file));
      return entry;
    });
    return [...new Set(entries)];
  }

  /** What is written must fit the files as they are today. */
  private async beforeWriting(): Promise<void> {
    this.workspace.frozen = undefined;
    await this.willApply?.();
  }

  private async place(stored: StoredEdit, overlay = this.overlay()): Promise<PlacedEdit> {
    const placed = await overlay.place(this.store.entry(stored));
    this.noteFit(stored, placed.stale, placed.mergeable);
    return placed;
  }

  private noteFit(stored: StoredEdit, reason: string | undefined, mergeable = false): void {
    const misfit: Misfit | undefined =
      reason === undefined ? undefined : { reason, clash: mergeable ? "mergeable" : "whole" };
    if (this.rows.noteFit(stored, misfit)) this.store.changes.emit(stored.cards);
  }

  private async checkFit(files?: readonly string[]): Promise<void> {
    const overlay = this.overlay();
    const asked = files && new Set(files);
    for (const entry of this.select()) {
      if (asked && !asked.has(entry.file) && !asked.has(entry.from ?? "")) continue;
      await this.place(entry, overlay).catch((error: unknown) => this.noteFit(entry, explain(error)));
    }
  }

  /** An entry that no longer fits has no hunks: they would take back the user's own change. */
  private async compare(
    stored: StoredEdit,
    typed?: string,
  ): Promise<PlacedEdit & { comparison: Comparison; hunks: Hunk[] }> {
    const placed = await this.place(stored);
    const after = typed === undefined ? placed.after : withEndingsOf(placed.after, typed);
    const comparison = new Comparison(placed.before, after);
    const hasHunks = placed.stale === undefined && stored.bytes === undefined && isText(stored);
    return { ...placed, comparison, hunks: hasHunks ? comparison.hunks() : [] };
  }

  /** The whole edits to these files, or only what `card` shows of them. */
  private shares(files: readonly string[] | undefined, card: string | undefined): Share[] {
    return this.select(files).flatMap((edit) => {
      if (card === undefined) return { edit };
      const own = sharesOf(this.store, edit).filter((share) => cardOf(share.edit) === card);
      if (files && own.length === 0) throw changedSinceShown();
      return own;
    });
  }

  private async write(application: Application): Promise<void> {
    await this.deciding.apply(application).catch(async (error: unknown) => {
      if (error instanceof StaleEdit) await this.checkFit([error.file]);
      throw error;
    });
  }
}
