// What a verdict is about: the change, its checks, and the whole tree that Apply would leave.
import { createHash, randomUUID } from "node:crypto";
import { Mutex } from "async-mutex";
import { runnerOf, type Check, type Site } from "../../chat/checking";
import type { Services } from "../../chat/feature";
import { allPending, proposalOf } from "../../chat/review";
import { factIn } from "../../log/chat-log";
import { isByModel, REVIEW } from "../../log/review-events";
import { VERDICT } from "../../log/stored-verdict";
import { unsavedFiles } from "../../proposal/content";
import { namesOf } from "../../proposal/names";
import type { Reason, Weakening } from "../../protocol/verdict";
import { pace, paced } from "../../support/pace";
import { Spool } from "../../support/spool";
import { atOnce, type Steps } from "../../support/steps";
import { readState, sameState, type PathChange, type PathState } from "../../workspace/path-state";
import type { DeclaredChecks } from "./declared";
import { Disk, type DiskState } from "./disk";
import { headsAfter } from "./head";
import { TestParts, type ChangedFile } from "./test-parts";

type Needs = Services<"frontEnd" | "log" | "review" | "parts"> & { declared: DeclaredChecks };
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
  /** Stands for all of the subject but what the `unread` logs hold, and is the same after Apply. */
  key(unread?: readonly string[]): string;
  /** Of the tree that has each `after` in place. */
  fingerprint(changes: readonly PathChange[], unread?: readonly string[]): string;
  disk: DiskState;
  /** The chat's own files count by their content, since Apply gives them new stamps. */
  own: ReadonlyMap<string, bigint>;
  /** All that the key stands for, besides files. */
  rest: string;
}

/** With more paths, a look takes longer than a quick check does. */
export const LARGE = { paths: 10_000 };

export type Triable = Omit<Subject, "tree"> & { tree: Pick<Tree, "fingerprint"> & Partial<Tree> };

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
  private seen: DiskState | undefined;

  constructor(private readonly chat: Needs) {}

  /** With `evenUnchanged`, it has a tree also where the chat has changed nothing. */
  look(evenUnchanged: boolean): Promise<Subject> {
    const next =
      this.waiting.get(evenUnchanged) ??
      this.looking.runExclusive(async () => {
        this.waiting.delete(evenUnchanged);
        return this.readSteadily(evenUnchanged);
      });
    this.waiting.set(evenUnchanged, next);
    return next;
  }

  /** The first look is the long one, so it is taken ahead. Says whether there has been anything to check. */
  async warmUp(): Promise<boolean> {
    if (!this.disk && !this.looking.isLocked()) await this.look(false).catch(() => {});
    return this.disk !== undefined;
  }

  /** Takes the disk of a large project as it was last seen, so only a look can tell whether this is true. */
  guess(evenUnchanged: boolean): Promise<Subject | undefined> {
    return this.looking.runExclusive(() =>
      this.seen && this.seen.size > LARGE.paths ? this.readSteadily(evenUnchanged, this.seen) : undefined,
    );
  }

  /** A change other than the chat's own. It is tried once, so its fingerprints need not stand for the disk. */
  other(changes: readonly PathChange[]): Triable {
    const salt = randomUUID();
    const fingerprint = (files: readonly PathChange[]): string =>
      markOf(salt, ...files.map(({ file, after }) => (after ? markOfState(file, after).toString(36) : ""))).toString(
        36,
      );
    return { ...atOnce(this.describe(changes, statesOf(changes, "after"))), tree: { fingerprint } };
  }

  private async readSteadily(evenUnchanged: boolean, seen?: DiskState): Promise<Subject> {
    const proposal = proposalOf(this.chat);
    for (;;) {
      const { version } = proposal;
      const subject = await this.read(evenUnchanged, seen);
      if (version === proposal.version) return subject;
    }
  }

  private *describe(changes: readonly PathChange[], changed: States): Steps<Subject> {
    const { declared } = this.chat;
    const { workspace } = proposalOf(this.chat);
    const files = changes.map((change) => ({ ...change, path: workspace.display(change.file) }));
    const unchanged = statesOf(files, "before");
    yield;
    const checks = declared.for([...unchanged.keys()], changed);
    const former = declared.for([...unchanged.keys()], unchanged);
    yield;
    const parts = new TestParts(files, [...former, ...checks], declared.reader(unchanged));
    yield;
    return { files, checks, former, parts, weakenings: parts.weakenings() };
  }

  private async read(evenUnchanged: boolean, seen?: DiskState): Promise<Subject> {
    const { frontEnd, declared, log } = this.chat;
    const proposal = proposalOf(this.chat);
    const { workspace, applied, commits } = proposal;
    await pace();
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
    const subject = { ...(await paced(this.describe(ends, pending))), card: cards.at(-1) };
    const { files, checks } = subject;
    const obstacle = checks.length === 0 ? { code: "no-checks" as const } : this.obstacle(pending);
    if (obstacle) return { ...subject, obstacle };

    const runner = runnerOf(this.chat);
    this.disk ??= new Disk(workspace.roots, frontEnd.env, () => runner.surroundings());
    const [disk, branches] = await Promise.all([
      seen ?? this.disk.look(new Set(onDisk.keys()), log.lastingFact(VERDICT)?.unread ?? [], frozen),
      headsAfter(workspace.roots, frontEnd.env, commits.pending(), frozen),
    ]);
    this.seen = disk;
    const heads = `${branches}\n${runner.toolchainOf(checks)}`;
    const ownMarks = (changes: readonly PathChange[]): [string, bigint][] =>
      [...new Map([...onDisk, ...statesOf(changes, "after")])]
        .filter(([file, state]) => written.has(file) || !sameState(state, onDisk.get(file)))
        .map(([file, state]) => [file, state ? markOfState(workspace.display(file), state) : 0n]);
    const swapped = (marks: Iterable<[string, bigint]>): bigint =>
      [...marks].reduce((all, [file, mark]) => all ^ mark ^ (disk.marks.get(file) ?? disk.ignored.get(file) ?? 0n), 0n);
    const nameOf = (sum: bigint, unread: readonly string[] = []): string => {
      const logs = disk.logs.filter((file) => unread.includes(file));
      const all = disk.sum ^ sum ^ swapped(logs.map((file) => [file, markOf(file)]));
      return markOf(heads, all.toString(16)).toString(36);
    };
    const own = new Map(ownMarks(files));
    const [sum, rest] = [swapped(own), JSON.stringify([heads, subject.card, checks.map((it) => declared.show(it))])];
    const tree: Tree = {
      ...{ disk, own, rest },
      key: (unread) => markOf(nameOf(sum, unread), rest).toString(36),
      fingerprint: (changes, unread) => nameOf(changes === files ? sum : swapped(ownMarks(changes)), unread),
    };
    return { ...subject, tree };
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
    const stands = (card: string): boolean => proposal.stands(card) || proposal.commits.standOn(card);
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

function markOf(...parts: (string | Buffer)[]): bigint {
  const hash = parts.reduce((all, part) => all.update(part).update("\0"), createHash("sha1"));
  return BigInt(`0x${hash.digest("hex")}`);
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
export function changedBetween(
  { tree: then }: Subject,
  { tree: now }: Subject,
  site: Site,
  unread: readonly string[] = [],
): string[] | undefined {
  if (!then || !now) return undefined;
  if (then.key(unread) === now.key(unread)) return [];
  const markIn = ({ own, disk }: Tree, file: string): bigint | undefined =>
    own.get(file) ?? disk.marks.get(file) ?? (site === "sandbox" ? disk.ignored.get(file) : undefined);
  const changed = new Set<string>();
  const tracked = then.disk.marks === now.disk.marks ? [] : [then.disk.marks, now.disk.marks];
  for (const marks of [then.own, now.own, then.disk.ignored, now.disk.ignored, ...tracked])
    for (const file of marks.keys()) if (markIn(then, file) !== markIn(now, file)) changed.add(file);
  return changed.size > 0 || (site === "real" && then.rest === now.rest) ? [...changed] : undefined;
}
