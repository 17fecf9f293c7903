// An edit's way: `propose` records a draft's entries; the user looks at `sides` and `hunks`, and may `amend`;
// `apply` places each entry on its file as it is now, and writes all or nothing; `applied` can take that back.

import type { StoredDecision, StoredEdit } from "../log/review-events";
import type { Emitter, Unsubscribe } from "../support/emitter";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import { withEndingsOf } from "../support/lines";
import type { ToolArgs } from "../tools/tool";
import { pathWithin } from "../workspace/boundary";
import type { GitChange } from "../workspace/git/change";
import type { Workspace } from "../workspace/workspace";
import { amend, isAmendable } from "./amend";
import { AppliedEdits, foldersLeftBy } from "./applied";
import { removeIfEmpty } from "./batch";
import { cardRows, pendingRow } from "./cards";
import { Commits } from "./commits";
import { Comparison, reviewHunk, type Hunk } from "./comparison";
import { FOLDER, isText } from "./content";
import { Draft } from "./draft";
import type { FileChange, ReviewHunk } from "./file-change";
import { News } from "./news";
import type { Entry, Overlay, Placed } from "./overlay";
import { patchOf } from "./patch";
import { rewind, type Rewound } from "./rewind";
import { decisionOn, named, planApply, restore, StaleEdit, stepFor, type Application } from "./steps";
import { namesOf, Store, type Mishap, type StoreOptions } from "./store";
import { toBranch, type Branched } from "./to-branch";

export interface ProposalOptions extends StoreOptions {
  /** The card on which what is proposed now is shown. */
  card(): string;
  /** Neither can stop an apply. What `after` changes in those files, as a formatter does, joins the batch. */
  around: Record<"before" | "after", (files: AppliedFile[]) => Promise<void>>;
}

export interface Call {
  toolName: string;
  toolArgs: ToolArgs;
}

/** With the call that proposed it. A SEARCH/REPLACE block or a rename counts as `edit_file`. */
export interface AppliedFile extends Call {
  file: string;
  path: string;
}

export interface Proposing {
  change(draft: Draft): Promise<void>;
  callFor(file: string): Call;
  /** It throws for an entry that must not be proposed. */
  risk(entry: Entry, comparison: Comparison, draft: Draft): Risk;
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

/** A chat's pending edits. Nothing that the model writes reaches a file except through here. */
export class Proposal {
  readonly workspace: Workspace;
  readonly applied: AppliedEdits;
  readonly commits: Commits;
  readonly news: News;
  /** Gives the cards that changed. */
  readonly onChange: Emitter<string[]>["subscribe"];
  readonly onMishap: Emitter<Mishap>["subscribe"];
  private readonly store: Store;
  private readonly willDecide = new Set<() => Promise<void>>();
  /** Why an entry did not fit when it was last looked at. */
  private readonly misfits = new WeakMap<StoredEdit, string>();

  constructor(private readonly options: ProposalOptions) {
    this.workspace = options.workspace;
    this.store = new Store(options);
    this.commits = new Commits(this.store);
    this.applied = new AppliedEdits(this.store, this.commits);
    this.news = new News(this.store);
    this.onChange = this.store.changes.subscribe;
    this.onMishap = this.store.mishaps.subscribe;
  }

  open(): Promise<void> {
    return this.store.step(() => this.store.recover());
  }

  close(): Promise<void> {
    return this.store.close();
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
    return this.select(files).map((entry) => pendingRow(this.workspace, entry, this.misfits.get(entry)));
  }

  pendingOfTurn(): FileChange[] {
    return this.card(this.options.card()).filter(({ status }) => status === "pending");
  }

  card(card: string): FileChange[] {
    const pending = this.select().filter(({ cards }) => cards.includes(card));
    const rows = pending.map((entry) => pendingRow(this.workspace, entry, this.misfits.get(entry)));
    return cardRows(this.workspace, this.store.ledger, card, rows);
  }

  /** Adds all that is drafted, or nothing. */
  propose(proposing: Proposing): Promise<Proposed> {
    return this.store.step(async () => {
      const draft = new Draft(this.workspace, this.store.entries(), proposing.mayLoad);
      await proposing.change(draft);
      const card = proposing.card ?? this.options.card();
      const { step, ...outcome } = stepFor(this.store, draft, proposing, card);
      const git = proposing.git && this.commits.proposed(proposing.git, card);
      if (step.pending.length + step.gone.length > 0 || proposing.git)
        this.store.record({ kind: "proposed", ...step, git });
      return { changes: this.pending(step.pending.map(({ file }) => file)), ...outcome };
    });
  }

  /** The file as it is now, unsaved typing included, and as it would be. A missing side is empty. */
  async sides(file: string): Promise<{ before: string; after: string }> {
    const stored = this.find(file);
    const { before, after } = stored ? await this.place(stored) : { before: "", after: "" };
    return { before, after };
  }

  /** With `typed`, those that it would have once that is its proposed side. */
  async hunks(file: string, typed?: string): Promise<ReviewHunk[]> {
    const stored = this.find(file);
    return stored ? (await this.compare(stored, typed)).hunks.map(reviewHunk) : [];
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
    });
  }

  /** All or nothing; without `files`, all that is pending. Commits go with the last file. With `told`, the caller tells the model. */
  apply(files?: readonly string[], { told = false } = {}): Promise<void> {
    return this.decide(() => this.write({ entries: this.select(files), told }));
  }

  /** With `git`, the commits go too. */
  async discard(files?: readonly string[], comment?: string, { git = !files } = {}): Promise<void> {
    // Typing that a file cannot hold must not keep its edit from being thrown away.
    await this.takeInTyping().catch(() => {});
    return this.store.step(() => this.drop(this.select(files), { comment: comment?.trim() || undefined }, git));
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
  decideHunk(file: string, hunkId: string, accept: boolean, comment?: string): Promise<void> {
    return this.decide(async () => {
      const { store } = this;
      const [stored] = this.select([file]);
      if (!stored) return;
      const { before, after, comparison, hunks } = await this.compare(stored);
      const hunk = hunks.find(({ id }) => id === hunkId);
      if (!hunk) throw new Error(t("That change is no longer as it was shown. Look at the diff again."));
      const about = { comment: comment?.trim() || undefined, line: hunk.start + 1 };
      const isLast = hunks.length === 1;
      if (accept && isLast) return this.write({ entries: [stored], about: { ...about, line: undefined } });
      const withHunk = comparison.withOnly(hunk);
      const only = { ...stored, ...store.texts(stored.file, before, withHunk), mode: undefined };
      const plain = { operation: "edit" as const, from: undefined };
      if (accept) {
        const rest: StoredEdit = { ...stored, ...store.texts(stored.file, withHunk, after), ...plain, begun: true };
        return this.write({ entries: [only], rest, about });
      }
      if (isLast && stored.operation !== "move" && stored.mode === undefined) return this.drop([stored], about);
      const rest = { ...stored, ...store.texts(stored.file, before, comparison.without(hunk)) };
      const decided = [decisionOn({ ...only, ...plain }, "discarded", about)];
      store.record({ kind: "discarded", pending: [rest], gone: [], decided });
    });
  }

  /** Makes discarded edits pending again: those of `choice`, or else the latest. Returns their files. */
  restore(choice: { file?: string; card?: string } = {}): Promise<string[]> {
    return this.decide(async () => {
      const files = await restore(this.store, choice);
      await this.lookAgain(files);
      return files;
    });
  }

  /** Looks at the files again, since the user may have changed, saved or reverted them. Without `files`, at all. */
  refresh(files?: readonly string[]): Promise<void> {
    return this.store.step(async () => {
      await this.applied.followBuffers();
      await this.lookAgain(files);
    });
  }

  isStale(file: string): boolean {
    const entry = this.store.ledger.pending.get(file);
    return entry !== undefined && this.misfits.has(entry);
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
      if (!entry) throw new Error(t("No edit to {0} is pending.", file));
      return entry;
    });
    return [...new Set(entries)];
  }

  private async place(stored: StoredEdit, overlay = this.overlay()): Promise<Placed> {
    const placed = await overlay.place(this.store.entry(stored));
    this.noteFit(stored, placed.stale);
    return placed;
  }

  private noteFit(stored: StoredEdit, misfit: string | undefined): void {
    if (misfit === this.misfits.get(stored)) return;
    if (misfit === undefined) this.misfits.delete(stored);
    else this.misfits.set(stored, misfit);
    this.store.changes.emit(stored.cards);
  }

  private async lookAgain(files?: readonly string[]): Promise<void> {
    const overlay = this.overlay();
    for (const entry of this.select()) {
      if (files && !files.includes(entry.file) && !files.includes(entry.from ?? "")) continue;
      await this.place(entry, overlay).catch((error: unknown) => this.noteFit(entry, explain(error)));
    }
  }

  /** An entry that no longer fits has no hunks: they would take back the user's own change. */
  private async compare(
    stored: StoredEdit,
    typed?: string,
  ): Promise<Placed & { comparison: Comparison; hunks: Hunk[] }> {
    const placed = await this.place(stored);
    const after = typed === undefined ? placed.after : withEndingsOf(placed.after, typed);
    const comparison = new Comparison(placed.before, after);
    const hasHunks = placed.stale === undefined && stored.bytes === undefined && isText(stored);
    return { ...placed, comparison, hunks: hasHunks ? comparison.hunks() : [] };
  }

  private async drop(chosen: StoredEdit[], about: Partial<StoredDecision>, withGit = false): Promise<void> {
    const { store } = this;
    // A folder cannot go while a file in it stays.
    const above = this.select().filter(({ file, encoding }) => {
      return encoding === FOLDER && chosen.some((entry) => pathWithin(file, entry.from ?? entry.file));
    });
    const entries = [...new Set([...chosen, ...above])];
    const git = withGit ? store.ledger.git : undefined;
    const decided = entries.map((entry) => decisionOn(entry, "discarded", about));
    if (git) decided.push(this.commits.decision(git, "discarded"));
    if (decided.length === 0) return;
    store.record({ kind: "discarded", pending: [], gone: entries.map(({ file }) => file), decided, git: git && null });
    // Hunks that were accepted earlier get their hooks once the file is decided.
    for (const entry of entries.filter(({ begun }) => begun)) {
      const apply = store.ledger.having("applied").findLast(({ file }) => file === entry.file)?.apply;
      if (apply && !this.workspace.documents?.get(entry.file)?.dirty) await this.runHooks(apply, [entry]);
    }
  }

  private async write(application: Application): Promise<void> {
    const { entries, rest } = application;
    if (entries.length === 0 && (!this.store.ledger.git || this.store.ledger.pending.size > 0)) return;
    this.commits.checkReady();
    const { around } = this.options;
    await around.before(entries.map((entry) => this.appliedFile(entry)));
    const plan = await this.store
      .transact(() => planApply(this.store, this.commits, application))
      .catch(async (error: unknown) => {
        await around.after([]);
        if (error instanceof StaleEdit) await this.lookAgain([error.file]);
        throw error instanceof StaleEdit ? error : new Error(explain(error), { cause: error });
      });
    await removeIfEmpty(
      this.workspace,
      entries.flatMap((entry) => foldersLeftBy(this.workspace, entry)),
    );
    this.commits.noteWithheld(plan.withheld);
    if (plan.occupied.length > 0)
      this.store.warn(t("{0} holds other files, so it stays.", namesOf(this.workspace, plan.occupied)));
    const unsaved = new Set(plan.writes.filter(({ current }) => current?.unsaved).map(({ file }) => file));
    // A formatter would change the lines under the hunks that are still open, so it waits for the last.
    await this.runHooks(plan.id, rest ? [] : entries.filter(({ file }) => !unsaved.has(file)));
  }

  private appliedFile({ file, call }: StoredEdit): AppliedFile {
    const { toolName, toolArgs } = JSON.parse(this.store.text(call, file)) as Call;
    const path = this.workspace.display(file);
    return { file, path, toolName, toolArgs: { path, ...toolArgs } };
  }

  private async runHooks(apply: string, entries: readonly StoredEdit[]): Promise<void> {
    const files = entries.map((entry) => this.appliedFile(entry));
    await this.applied.watching(apply, entries, () => this.options.around.after(files));
  }
}
