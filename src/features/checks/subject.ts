// What a verdict is about: the change, its checks, and the whole tree that Apply would leave.
import { randomUUID } from "node:crypto";
import { Mutex } from "async-mutex";
import type { Check, Site } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import { allPending, proposalOf } from "../../chat/review";
import { factIn } from "../../log/chat-log";
import { isByModel, REVIEW } from "../../log/review-events";
import { unsavedFiles } from "../../proposal/content";
import { namesOf } from "../../proposal/store";
import type { Reason, Weakening } from "../../protocol/verdict";
import { pace } from "../../support/pace";
import { Spool } from "../../support/spool";
import { readState, sameState, type PathChange, type PathState } from "../../workspace/path-state";
import type { Stamp } from "../../workspace/stamp";
import type { DeclaredChecks } from "./declared";
import { Disk, markOf } from "./disk";
import { headsAfter } from "./head";
import { TestParts, type ChangedFile } from "./test-parts";

type Needs = Services<"frontEnd" | "log" | "review"> & { declared: DeclaredChecks };
type States = Map<string, PathState | undefined>;

export interface Subject {
  /** The latest card that has something pending or applied. */
  card?: string;
  /** All that is pending, and what was applied for the same message as that card. */
  files: ChangedFile[];
  checks: Check[];
  /** The checks that the project had before the change. */
  former: Check[];
  parts: TestParts;
  weakenings: Weakening[];
  /** Why no check can run. Then there is no tree. */
  obstacle?: Reason;
  tree?: Tree;
}

export interface Tree {
  /** Stands for all of the subject, and is the same after Apply. */
  key: string;
  /** Of the tree that has each `after` in place. */
  fingerprint(changes: readonly PathChange[]): string;
  /** Each file, with a number that changes when it does. */
  marks(withIgnored: boolean): Map<string, bigint>;
  isIgnored(file: string): boolean;
  /** The ignored paths that it does not stand for. */
  unfollowed: string[];
  /** All that the key stands for, besides files. */
  rest: string;
  fresh: Stamp[];
}

export const MAX_VOID_RUNS = 3;

export type Triable = Omit<Subject, "tree"> & { tree: Pick<Tree, "fingerprint"> };

export const statesOf = (files: readonly PathChange[], side: "before" | "after"): States =>
  new Map(files.map((changed) => [changed.file, changed[side]]));

export const NO_CHANGE: Subject = {
  files: [],
  checks: [],
  former: [],
  parts: new TestParts([], [], () => undefined),
  weakenings: [],
};

export class Subjects {
  private readonly looking = new Mutex();
  /** A look that has not begun serves all who ask meanwhile. */
  private readonly waiting = new Map<boolean, Promise<Subject>>();
  private disk: Disk | undefined;

  constructor(private readonly chat: Needs) {}

  /** With `evenUnchanged`, it has a tree also where the chat has changed nothing. */
  look(evenUnchanged: boolean): Promise<Subject> {
    const proposal = proposalOf(this.chat);
    const next =
      this.waiting.get(evenUnchanged) ??
      this.looking.runExclusive(async () => {
        this.waiting.delete(evenUnchanged);
        for (;;) {
          const { version } = proposal;
          const subject = await this.read(evenUnchanged);
          if (version === proposal.version) return subject;
        }
      });
    this.waiting.set(evenUnchanged, next);
    return next;
  }

  /** The first look is the long one, so it is taken while the model still works. */
  warmUp(): void {
    if (!this.disk && !this.looking.isLocked()) this.look(false).catch(() => {});
  }

  /** Whether the last look passed over a large ignored folder. */
  get needsSweep(): boolean {
    return this.disk?.folders.needsSweep ?? false;
  }

  /** Says whether such a folder has changed, which the next look then shows. */
  async sweep(signal: AbortSignal): Promise<boolean> {
    return (await this.disk?.folders.sweep(signal)) ?? false;
  }

  /**
   * An ignored path that has cut three runs in a row short, such as a running database's, would let none finish. It
   * stops counting, which the verdict then says. `tried` are those runs' subjects, and the next.
   */
  unfollowRestless(tried: readonly Subject[]): boolean {
    if (tried.length <= MAX_VOID_RUNS) return false;
    const changes = tried.slice(1).map((next, at) => changedBetween(tried[at] ?? next, next, "sandbox") ?? []);
    const isRestless = (file: string): boolean =>
      tried.some(({ tree }) => tree?.isIgnored(file)) && changes.every((files) => files.includes(file));
    const restless = (changes[0] ?? []).filter(isRestless);
    for (const file of restless) this.disk?.restless.add(file);
    return restless.length > 0;
  }

  /** A change other than the chat's own. It is tried once, so its fingerprints need not stand for the disk. */
  other(changes: readonly PathChange[]): Triable {
    const salt = randomUUID();
    const fingerprint = (files: readonly PathChange[]): string =>
      markOf(salt, ...files.map(({ file, after }) => (after ? markOfState(file, after).toString(36) : ""))).toString(
        36,
      );
    return { ...this.describe(changes, statesOf(changes, "after")), tree: { fingerprint } };
  }

  private describe(changes: readonly PathChange[], changed: States): Subject {
    const { declared } = this.chat;
    const { workspace } = proposalOf(this.chat);
    const files = changes.map((change) => ({ ...change, path: workspace.display(change.file) }));
    const unchanged = statesOf(files, "before");
    const checks = declared.for([...unchanged.keys()], changed);
    const former = declared.for([...unchanged.keys()], unchanged);
    const parts = new TestParts(files, [...former, ...checks], declared.reader(unchanged));
    return { files, checks, former, parts, weakenings: parts.weakenings() };
  }

  private async read(evenUnchanged: boolean): Promise<Subject> {
    const { frontEnd, declared } = this.chat;
    const proposal = proposalOf(this.chat);
    const { workspace, applied, commits } = proposal;
    const cards = this.cards();
    if (cards.length === 0 && !evenUnchanged) return NO_CHANGE;

    const { frozen } = workspace;
    await frozen?.refresh();
    const overlay = proposal.overlay();
    // Apply does not save what the user has typed into other files.
    const pending: States = new Map(
      [...(await overlay.layer())].filter(([file, state]) => !state || overlay.isPending(file)),
    );
    const [befores, written] = [await proposal.withoutApplied(cards), new Set(applied.files())];
    const onDisk: States = new Map();
    const spool = new Spool();
    for (const file of new Set([...pending.keys(), ...befores.keys(), ...written])) {
      await pace();
      onDisk.set(file, (frozen?.at(file) ?? { state: spool.aside(await readState(file)) }).state);
    }
    const ends = [...new Set([...pending.keys(), ...befores.keys()])].sort().map((file) => ({
      file,
      before: (befores.has(file) ? befores : onDisk).get(file),
      after: (pending.has(file) ? pending : onDisk).get(file),
    }));
    const subject = { ...this.describe(ends, pending), card: cards.at(-1) };
    const { files, checks } = subject;
    const obstacle = checks.length === 0 ? { code: "no-checks" as const } : this.obstacle(pending);
    if (obstacle) return { ...subject, obstacle };

    this.disk ??= new Disk(workspace.roots, frontEnd.env);
    const [disk, heads] = await Promise.all([
      this.disk.look([...onDisk.keys()], frozen),
      headsAfter(workspace.roots, frontEnd.env, commits.pending(), frozen),
    ]);
    // The chat's own files count by their content, since Apply gives them new stamps.
    const ownMarks = (changes: readonly PathChange[]): [string, bigint][] =>
      [...new Map([...onDisk, ...statesOf(changes, "after")])]
        .filter(([file, state]) => written.has(file) || !sameState(state, onDisk.get(file)))
        .map(([file, state]) => [file, state ? markOfState(workspace.display(file), state) : 0n]);
    const fingerprint = (changes: readonly PathChange[]): string => {
      const sum = ownMarks(changes).reduce((all, [file, mark]) => all ^ mark ^ (disk.marks.get(file) ?? 0n), disk.sum);
      return markOf(heads, sum.toString(16)).toString(36);
    };
    const marks = (withIgnored: boolean): Map<string, bigint> =>
      new Map([...[...disk.marks].filter(([file]) => withIgnored || !disk.ignored.has(file)), ...ownMarks(files)]);
    const rest = JSON.stringify([heads, subject.card, checks.map((check) => declared.show(check))]);
    const key = markOf(fingerprint(files), rest).toString(36);
    const { fresh, unfollowed, ignored } = disk;
    const isIgnored = (file: string): boolean => ignored.has(file);
    return { ...subject, tree: { key, rest, fingerprint, marks, isIgnored, unfollowed, fresh } };
  }

  private obstacle(pending: States): Reason | undefined {
    const proposal = proposalOf(this.chat);
    const { workspace } = proposal;
    if (!this.chat.frontEnd.isTrusted()) return { code: "untrusted" };
    const halfway = proposal.commits.obstacle();
    if (halfway !== undefined) return { code: "other", about: halfway };
    const misfits = proposal.pending().flatMap(({ file }) => (pending.has(file) ? [] : file));
    if (misfits.length > 0) return { code: "conflict", about: namesOf(workspace, misfits) };
    const typedIn = workspace.frozen ? [] : [...unsavedFiles(workspace).keys()];
    const unsaved = typedIn.filter((file) => pending.has(file) || proposal.applied.unsaved().includes(file));
    return unsaved.length > 0 ? { code: "unsaved", about: namesOf(workspace, unsaved) } : undefined;
  }

  /** Those of the latest message that has led to a change which still stands. */
  private cards(): string[] {
    const proposal = proposalOf(this.chat);
    const stands = (card: string): boolean =>
      proposal.card(card).some(({ status }) => /^(pending|applied)$/.test(status)) || proposal.commits.standOn(card);
    const [cards, seen] = [[] as string[], new Set<string>()];
    for (const record of this.chat.log.records.toReversed()) {
      if (record.type === "user" && record.typed !== undefined && cards.length > 0) break;
      const event = factIn(record, REVIEW);
      if (!event || !isByModel(event)) continue;
      const card = ((event.kind === "proposed" && (event.pending[0] ?? event.git)) || event.decided[0])?.cards.at(-1);
      if (card && !seen.has(card) && stands(card)) cards.unshift(card);
      seen.add(card ?? "");
    }
    return cards.length > 0 || allPending(proposal).length === 0 ? cards : [""];
  }
}

function markOfState(name: string, state: PathState): bigint {
  if (state.kind === "file")
    return markOf(
      name,
      (state.mode ?? 0) & 0o100 ? "program" : "file",
      Buffer.isBuffer(state.bytes) ? state.bytes : String(state.bytes),
    );
  return markOf(name, state.kind, state.kind === "link" ? state.target : "");
}

/** Undefined where it is more than files that changed. On the real files, what is ignored may be the checks' own work. */
export function changedBetween(before: Subject, after: Subject, site: Site): string[] | undefined {
  if (!before.tree || !after.tree) return undefined;
  if (before.tree.key === after.tree.key) return [];
  const [then, now] = [before.tree.marks(site === "sandbox"), after.tree.marks(site === "sandbox")];
  const changed = [...new Set([...then.keys(), ...now.keys()])].filter((file) => then.get(file) !== now.get(file));
  return changed.length > 0 || (site === "real" && before.tree.rest === after.tree.rest) ? changed : undefined;
}
