// What a chat's git commands did: commits, and with them branches, tags, the stash and the index. It is pending as one
// whole beside the files, goes to the user with the last of them, and is then a decision that undo and redo take along.
import path from "node:path";
import type { PendingChange, StoredDecision, StoredGit } from "../log/review-events";
import type { Bytes } from "../support/bytes";
import { explain, Failure } from "../support/errors";
import { t } from "../support/l10n";
import { pathWithin } from "../workspace/boundary";
import {
  conflicts,
  filterSlots,
  moving,
  reversed,
  tipsIn,
  withSide,
  type GitChange,
  type Slots,
} from "../workspace/git/change";
import { signingIn, withSignatures } from "../workspace/git/signing";
import { Git, topAbove, usersSite } from "../workspace/git/site";
import { INDEX, readGitState, stashEntries, SYMBOLIC, type GitState } from "../workspace/git/state";
import { realPath } from "../workspace/real-path";
import { isSecretPath } from "../workspace/secrets/files";
import type { FileWrite } from "./batch";
import type { Direction } from "./plan-undo";
import type { GitSummary } from "./file-change";
import { describeConflict, describeEffects, describeObstacle, shown, type Outline } from "./git-words";
import type { Decision, Ledger } from "./ledger";
import { rejectedIn } from "./rejected";
import { gitPlace, namesOf } from "./names";
import type { ProposalStore } from "./store";

/** The git part of an apply. */
export interface GitPlan {
  changes: GitChange[];
  /** For the event: the decision, and what stays pending. */
  decided: StoredDecision[];
  left?: StoredGit | null;
  /** The files whose rejected changes keep the commits from going. */
  withheld: string[];
}

export class Commits {
  private readonly loaded = new WeakMap<StoredGit, GitChange[]>();
  private readonly outlines = new WeakMap<StoredGit, Outline[]>();
  private readonly effects = new WeakMap<Outline, string[]>();

  constructor(private readonly store: ProposalStore) {}

  /** The same array for as long as nothing changes. */
  pending(): readonly GitChange[] {
    const { git } = this.store.ledger;
    const changes = git && (this.loaded.get(git) ?? this.load(git));
    if (git && changes) this.loaded.set(git, changes);
    return changes ?? [];
  }

  checkReady(): void {
    const obstacle = this.obstacle();
    if (obstacle !== undefined) throw new Failure("git-not-ready", t("Nothing was applied. {0}", obstacle));
  }

  /** The files then stand half-way too, and must not be applied without it. */
  isHalfway(): boolean {
    const { git } = this.store.ledger;
    return git !== undefined && this.outline(git).some(({ halfway }) => halfway);
  }

  /** Why nothing at all can be applied now. */
  obstacle(): string | undefined {
    const { git } = this.store.ledger;
    return git && this.outline(git).flatMap((change) => describeObstacle(change) ?? [])[0];
  }

  /**
   * Whether auto-apply may take it. That adds commits, branches and tags, and stages; it may move on to a branch that it
   * made. Whatever rewrites, deletes, stashes or leaves for other history waits for the user, and so do the files.
   */
  onlyAdds(): boolean {
    return this.pending().every(({ slots, rewritten, touched, halfway, obstacle }) => {
      if (halfway || obstacle || rewritten?.length || touched?.listed.some(isSecretPath)) return false;
      const branch = slots.HEAD?.[1]?.replace(SYMBOLIC, "") ?? "";
      const adds = ([slot, [from]]: [string, Slots[string]]): boolean => {
        if (slot === "HEAD") return slots[branch]?.[0] === null;
        return slot.startsWith(INDEX) || slot === branch || (from === null && /^refs\/(heads|tags)\//.test(slot));
      };
      return slots.repository !== undefined || Object.entries(moving(slots)).every(adds);
    });
  }

  /** What is pending, or with `card` all that this card shows. */
  summaries(card?: string): GitSummary[] {
    const { git, gitDecisions, pending } = this.store.ledger;
    const decided = gitDecisions.flatMap(({ git: stored, status, cards, branch }) =>
      stored && status !== "restored" && card !== undefined && cards[0] === card && !(branch && status === "discarded")
        ? this.summarize(stored, status)
        : [],
    );
    if (!git) return decided;
    // They go with the last file, on whichever card that is.
    const isShown = card === undefined || [git, ...pending.values()].some((it) => it.cards.at(-1) === card);
    return [...(isShown ? this.summarize(git, "pending") : []), ...decided];
  }

  /** Whether a card has any that are pending, or applied here. What went to a new branch is not in the user's tree. */
  standOn(card: string): boolean {
    const isApplied = this.store.ledger.gitDecisions.some(
      ({ status, cards, branch }) => status === "applied" && cards[0] === card && !branch,
    );
    return isApplied || this.summaries(card).some(({ status }) => status === "pending");
  }

  /** What a step of the model's records: these changes in the place of the pending ones. */
  proposed(changes: readonly GitChange[], card: string): Promise<StoredGit | null> {
    const { git, events } = this.store.ledger;
    const cards = [...(git?.cards ?? []).filter((it) => it !== card), card];
    return this.save(changes, { cards, since: git?.since ?? events.size });
  }

  /** Null for none. Each top is stored as seen from the project, which may be moved. */
  async save(changes: readonly GitChange[], { cards, since }: Omit<StoredGit, "changes">): Promise<StoredGit | null> {
    if (changes.length === 0) return null;
    const { store } = this;
    const from = (top: string): string => path.relative(this.root(), top);
    const stored: Outline[] = [];
    for (const { pack, lfs, top, worktreeOf, ...change } of changes) {
      const blob = pack && (await store.putBytes(pack, this.place()));
      const blobs = lfs && (await Promise.all(lfs.map((bytes) => store.putBytes(bytes, this.place()))));
      stored.push({ ...change, top: from(top), worktreeOf: worktreeOf && from(worktreeOf), pack: blob, lfs: blobs });
    }
    return { changes: store.put(JSON.stringify(stored)), cards, since };
  }

  decision(git: StoredGit, status: StoredDecision["status"], about: Partial<StoredDecision> = {}): StoredDecision {
    return {
      file: this.place(),
      operation: "edit",
      added: 0,
      removed: 0,
      cards: git.cards.slice(-1),
      status,
      git,
      ...about,
    };
  }

  /** What goes to the user with `writes`. A new stash goes at once, since any of them may take the work that it holds. */
  async planApply(writes: readonly FileWrite[], isLast: boolean, apply: string): Promise<GitPlan> {
    const { git } = this.store.ledger;
    if (!git) return { changes: [], decided: [], withheld: [] };
    const pending = this.pending();
    let changes = isLast ? await this.fitted(pending, writes) : undefined;
    const withheld = changes?.withheld ?? [];
    let rest: GitChange[] = [];
    if (!changes || withheld.length > 0) {
      changes = await this.fitted(pending.filter(onlyStashes).map(stashOf), writes);
      if (changes.withheld.length > 0 || changes.fitted.length === 0) return { changes: [], decided: [], withheld };
      rest = pending.map((it) =>
        onlyStashes(it) ? { ...it, slots: filterSlots(it.slots, (slot) => slot !== "stash") } : it,
      );
    }
    const signed: GitChange[] = [];
    for (const change of changes.fitted) signed.push(await this.signed(change));
    const applied = (await this.save(signed, git)) ?? git;
    const left = rest.filter(({ slots }) => Object.keys(moving(slots)).length > 0);
    const decided = [this.decision(applied, "applied", { apply })];
    return { changes: signed, decided, left: await this.save(left, git), withheld };
  }

  /** With its new commits and tags signed, where the user's settings ask for that. */
  async signed(change: GitChange, fellows = this.pending()): Promise<GitChange> {
    const { env, workspace } = this.store;
    const home = change.worktreeOf ?? change.top;
    const hasNews = change.commits ?? Object.keys(moving(change.slots)).some((slot) => slot.startsWith("refs/tags/"));
    const signing = hasNews && (await signingIn(topAbove(usersSite(env), home) ?? this.root(), env));
    if (!signing) return change;
    // The commits of the repository above name a submodule's by their ids.
    const isNamed = fellows.some(({ top }) => pathWithin(top, home));
    const { signed, unsigned } = isNamed
      ? { signed: change, unsigned: signing.commits ? (change.commits?.count ?? 0) : 0 }
      : await withSignatures(change, { fellows, env, signing, state: await this.stateAt(home) });
    if (unsigned > 0) {
      const text = t(
        "Commits in {0} that could not be signed: {1}. They are a submodule's, or another committer's.",
        workspace.display(change.top),
        unsigned,
      );
      this.store.warn("not-signed", text);
    }
    return signed;
  }

  /** For a rewind to `then`: what is to be pending. Undefined where that is as it is now. */
  planRewind(then: Ledger, isTouched: boolean): Pick<PendingChange, "git" | "decided"> | undefined {
    const { git, decisions } = this.store.ledger;
    const since = [...decisions.values()].filter(({ id, git: decided }) => {
      return !then.decisions.has(id) && decided && decided.since === then.git?.since;
    });
    const isFinal =
      since.some(({ status }) => status === "applied" || status === "discarded") && git?.since !== then.git?.since;
    const back = isFinal ? undefined : then.git;
    if (back?.changes === git?.changes || !(isTouched || (!git && since.length > 0))) return undefined;
    return { git: back ?? null, decided: git ? [this.decision(git, "dropped")] : [] };
  }

  /** What an undo or a redo has to replay. Where the user's repository has moved on, all of these decisions clash. */
  async planCarry(
    all: readonly Decision[],
    direction: Direction,
  ): Promise<{ changes: GitChange[]; clashes: Decision[] }> {
    const decisions = all.filter(({ git }) => git);
    const forwards = decisions.flatMap(({ git }) => (git ? this.load(git) : []));
    for (const { obstacle } of forwards) if (obstacle !== undefined) throw new Failure("copy-damaged", obstacle);
    const states = new Map<string, GitState>();
    const changes: GitChange[] = [];
    for (const change of direction === "undo" ? reversed(forwards) : forwards) {
      const state = states.get(change.top) ?? (await this.stateAt(change.top));
      if (conflicts(change, state).length > 0) return { changes: [], clashes: decisions };
      changes.push(fit(change, state));
      states.set(change.top, withSide(state, change.slots, "to"));
    }
    return { changes, clashes: [] };
  }

  noteWithheld(files: string[]): void {
    if (files.length === 0) return;
    this.store.record({ kind: "withheld", files });
    this.store.warn("commits-withheld", this.describeWithheld(files));
  }

  private describeWithheld(files: readonly string[]): string {
    const names = namesOf(this.store.workspace, files);
    return t(
      "The commits were not applied, since they hold a change to {0} that you rejected. Ask the model to amend them, or discard them.",
      names,
    );
  }

  stateAt(top: string): Promise<GitState> {
    return readGitState(new Git(usersSite(this.store.env), top));
  }

  /** The changes as they fit the user's repositories now. It throws where one does not. */
  private async fitted(
    changes: readonly GitChange[],
    writes: readonly FileWrite[],
  ): Promise<{ fitted: GitChange[]; withheld: string[] }> {
    const [fitted, withheld] = [[] as GitChange[], [] as string[]];
    for (const given of changes) {
      const state = await this.stateAt(given.top);
      const change = onlyStashes(given) ? ontoStash(given, state) : given;
      const moved = conflicts(change, state);
      if (moved.length > 0) {
        const ways = t(
          "Ask the model to rebase, use /apply --to-branch NAME, or discard the commits to apply only the files.",
        );
        throw new Failure("git-moved", t("Nothing was applied. {0}", `${describeConflict(moved, change.top)} ${ways}`));
      }
      fitted.push(fit(change, state));
      const known = change.worktreeOf === undefined ? state : await this.stateAt(change.worktreeOf);
      withheld.push(...(await rejectedIn(this.store, change, this.pending(), tipsIn(known), writes)));
    }
    return { fitted, withheld };
  }

  private summarize(git: StoredGit, status: GitSummary["status"]): GitSummary[] {
    const [{ workspace }, { withheld }] = [this.store, this.store.ledger];
    return this.outline(git).map((change) => {
      const root = workspace.roots.find((it) => pathWithin(realPath(it), change.top) !== undefined) ?? "";
      const isProjects = !root || (workspace.roots.length === 1 && change.top === this.root());
      const { listed = [], count = 0 } = change.commits ?? {};
      const effects = this.effects.get(change) ?? describeEffects(change);
      this.effects.set(change, effects);
      const blocked = status === "pending" ? describeObstacle(change) : undefined;
      return {
        ...(!isProjects && { path: workspace.display(workspace.canonical({ root, real: change.top })) }),
        file: this.place(),
        commits: listed.map(({ id, subject }) => ({ id, subject: shown(subject) })),
        more: count - listed.length,
        effects,
        status,
        ...(blocked && { blocked }),
        ...(status === "pending" && withheld && { warning: this.describeWithheld(withheld.files) }),
      };
    });
  }

  /** A damaged copy must not keep the chat from opening. */
  private outline(git: StoredGit): Outline[] {
    const to = (top: string): string => path.resolve(this.root(), top);
    let outline = this.outlines.get(git);
    try {
      outline ??= (JSON.parse(this.store.text(git.changes, this.place())) as Outline[]).map((change) => {
        const { top, worktreeOf } = change;
        return { ...change, top: to(top), worktreeOf: worktreeOf === undefined ? undefined : to(worktreeOf) };
      });
    } catch (error) {
      outline = [{ top: this.root(), slots: {}, obstacle: explain(error) }];
    }
    this.outlines.set(git, outline);
    return outline;
  }

  private load(git: StoredGit): GitChange[] {
    const bytes = (blob: string): Bytes => this.store.bytes(blob, this.place());
    return this.outline(git).map(({ pack, lfs, ...change }) => {
      return { ...change, pack: pack ? bytes(pack) : undefined, lfs: lfs?.map(bytes) };
    });
  }

  private root(): string {
    return realPath(this.store.workspace.roots[0] ?? "");
  }

  private place(): string {
    return gitPlace(this.store.workspace);
  }
}

/** What is already as the change would leave it, it only rests on. So an undo leaves that alone. */
function fit(change: GitChange, state: GitState): GitChange {
  const slots = { ...change.slots };
  for (const [slot, [, to]] of Object.entries(slots)) if ((state.get(slot) ?? null) === to) slots[slot] = [to, to];
  return { ...change, slots };
}

/** Whether it puts entries on the user's stash, and drops none. */
function onlyStashes({ slots: { stash, repository } }: GitChange): boolean {
  const [from = [], to = []] = (stash ?? []).map(stashEntries);
  return !repository && to.length > from.length && from.every(({ id }, index) => to[index]?.id === id);
}

/** New entries go on top of the user's stash, whatever that holds by now. */
function ontoStash(change: GitChange, state: GitState): GitChange {
  const [from, to] = change.slots.stash ?? [];
  const now = state.get("stash");
  const added =
    to
      ?.split("\n")
      .slice(stashEntries(from).length)
      .filter((entry) => !now?.includes(entry)) ?? [];
  return { ...change, slots: { ...change.slots, stash: [now ?? null, [now ?? [], added].flat().join("\n")] } };
}

function stashOf({ top, slots, pack, lfs }: GitChange): GitChange {
  return { top, pack, lfs, slots: filterSlots(slots, (slot) => slot === "stash") };
}
