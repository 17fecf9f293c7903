import type { StoredDecision, StoredEdit } from "../log/review-events";
import { explain } from "../support/errors";
import { t } from "../support/l10n";
import { mapPaced, pace } from "../support/pace";
import { Spool } from "../support/spool";
import { pathWithin } from "../workspace/boundary";
import { readState, sameState } from "../workspace/path-state";
import { foldersLeftBy } from "./applied";
import { removeIfEmpty } from "./batch";
import type { Commits } from "./commits";
import { contentOf, FOLDER, readCurrent, sameContent, stateOf, type Content } from "./content";
import { orphanedBy } from "./halves";
import { contentAside } from "./many-files";
import type { EditCall } from "./proposing";
import { sharesOf, type Share } from "./shares";
import { decisionOn, linesOf, planApply, StaleEdit, type Application } from "./plan-apply";
import { namesOf } from "./names";
import type { ProposalStore } from "./store";

/** With the call that proposed it. A SEARCH/REPLACE block or a rename counts as `edit_file`. */
export interface AppliedFile extends EditCall {
  file: string;
  path: string;
}

/** Neither can stop an apply. What `after` changes in those files, as a formatter does, joins the batch. */
export type AroundApply = Record<"before" | "after", (files: AppliedFile[]) => Promise<void>>;

/** Carries out an apply or a discard, with the hooks around it. Call it within a step. */
export class Deciding {
  constructor(
    private readonly store: ProposalStore,
    private readonly commits: Commits,
    private readonly around: AroundApply,
  ) {}

  async discard(asked: Share[], comment: string | undefined, withGit = false): Promise<void> {
    const { store } = this;
    await pace();
    const orphaned = orphanedBy(
      store,
      asked.map(({ edit }) => edit),
    );
    const chosen: Share[] = [...asked, ...orphaned.pending.map((edit) => ({ edit }))];
    // A folder cannot go while a file in it stays.
    const above = [...store.ledger.pending.values()].filter(({ file, encoding }) => {
      if (encoding !== FOLDER || chosen.some(({ edit }) => edit.file === file)) return false;
      return chosen.some(({ edit, rest }) => !rest && pathWithin(file, edit.from ?? edit.file));
    });
    const shares: Share[] = [...chosen, ...above.map((edit) => ({ edit }))];
    const decide = ({ edit, lines }: Share): StoredDecision[] =>
      sharesOf(store, edit).map((share) => decisionOn(share.edit, "discarded", { ...linesOf(lines), comment }));
    const decided = (await mapPaced(shares, decide)).flat();
    const git = withGit ? store.ledger.git : undefined;
    if (git) decided.push(this.commits.decision(git, "discarded"));
    if (decided.length === 0) return;
    const gone = shares.flatMap(({ edit, rest }) => (rest ? [] : edit));
    const pending = shares.flatMap(({ rest }) => rest?.discarded ?? []);
    await store.recordMany({
      kind: "discarded",
      pending,
      gone: gone.map(({ file }) => file),
      decided,
      git: git && null,
    });
    const [spared = "", lost = ""] = [orphaned.pending.map(({ file }) => file), orphaned.applied].map((files) =>
      namesOf(store.workspace, files),
    );
    if (spared)
      store.warn(
        "other-half",
        t(
          "Your {0} stays, since what you discarded may have held its content. If it is to go anyway, bring that edit back with /restore FILE.",
          spared,
        ),
      );
    if (lost)
      store.warn(
        "other-half",
        t(
          "What you discarded may have held the content of {0}, whose removal is applied. /revert FILE brings that back.",
          lost,
        ),
      );
    // Hunks that were accepted earlier get their hooks once the file is decided.
    for (const entry of gone.filter(({ begun }) => begun)) {
      const apply = store.ledger.having("applied").findLast(({ file }) => file === entry.file)?.apply;
      if (apply && !this.store.workspace.documents?.get(entry.file)?.dirty) await this.runHooks(apply, [entry]);
    }
  }

  async apply(application: Application): Promise<void> {
    const entries = application.shares.map(({ edit }) => edit);
    if (entries.length === 0 && (!this.store.ledger.git || this.store.ledger.pending.size > 0)) return;
    this.commits.checkReady();
    const { around } = this;
    await around.before(await this.appliedFiles(entries));
    const plan = await this.store
      .transact(() => planApply(this.store, this.commits, application))
      .catch(async (error: unknown) => {
        await around.after([]);
        throw error instanceof StaleEdit ? error : new Error(explain(error), { cause: error });
      });
    await removeIfEmpty(
      this.store.workspace,
      entries.flatMap((entry) => foldersLeftBy(this.store.workspace, entry)),
    );
    this.commits.noteWithheld(plan.withheld);
    if (plan.occupied.length > 0)
      this.store.warn(
        "folder-stays",
        t("{0} holds other files, so it stays.", namesOf(this.store.workspace, plan.occupied)),
      );
    const unsaved = new Set(plan.writes.filter(({ current }) => current?.unsaved).map(({ file }) => file));
    // A formatter would change the lines under the hunks that are still open, so it waits for the last.
    const decided = application.shares.flatMap(({ edit, rest }) => (rest || unsaved.has(edit.file) ? [] : edit));
    await this.runHooks(plan.id, decided);
  }

  private appliedFiles(entries: readonly StoredEdit[]): Promise<AppliedFile[]> {
    return mapPaced(entries, ({ file, call }) => {
      const { toolName, toolArgs } = JSON.parse(this.store.recentText(call, file)) as EditCall;
      const path = this.store.workspace.display(file);
      return { file, path, toolName, toolArgs: { path, ...toolArgs } };
    });
  }

  /** What the hooks change in these files joins the apply that has just written them. */
  private async runHooks(id: string, entries: readonly StoredEdit[]): Promise<void> {
    const { store } = this;
    const read = async ({ file, encoding }: StoredEdit): Promise<Content | undefined> => {
      const current = await readCurrent(store.workspace, file, encoding).catch(() => undefined);
      return current?.unsaved ? contentOf(current.disk, file, encoding) : current;
    };
    const [written, spool] = [[] as (Content | undefined)[], new Spool()];
    for (const entry of entries) written.push(contentAside(spool, await read(entry)));
    await this.around.after(await this.appliedFiles(entries));
    for (const [index, entry] of entries.entries()) {
      await pace();
      const [{ file, cards }, before] = [entry, written[index]];
      if (sameState(before && stateOf(before), await readState(file).catch(() => undefined))) continue;
      const after = await read(entry);
      if (sameContent(before, after)) continue;
      const change = await store.change(file, undefined, before, after);
      const [from = "", to = ""] = [before, after].map((side) => store.put(side?.text ?? "", change.before));
      const amendment = { by: "hook" as const, file, before: from, after: to, cards };
      store.record({ kind: "hooked", batch: { id, changes: [change], folders: [] }, amendment });
      await store.workspace.documents?.reloaded(file);
    }
  }
}
