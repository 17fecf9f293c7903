import { Mutex } from "async-mutex";
import { randomBytes } from "node:crypto";
import path from "node:path";
import { projectKeys } from "../log/chat-folder";
import type { ChatLog } from "../log/chat-log";
import { CHAT_FORMAT, type LogRecord } from "../log/records";
import { REVIEW, type AppliedChange, type ReviewEvent, type ReviewStep, type StoredEdit } from "../log/review-events";
import { LargeBytes, type Bytes } from "../support/bytes";
import { fromUtf8 } from "../support/decode";
import { Emitter } from "../support/emitter";
import { Failure } from "../support/errors";
import { ownPath } from "../support/home";
import { t } from "../support/l10n";
import { withJsonAhead } from "../support/large-json";
import type { NoticeCode } from "../support/notice-codes";
import { mapPaced, pace, paced } from "../support/pace";
import { atOnce, type Steps } from "../support/steps";
import { withFileLock } from "../support/storage";
import type { GitChange } from "../workspace/git/change";
import { usersSite } from "../workspace/git/site";
import type { Workspace } from "../workspace/workspace";
import { announceWrites } from "../workspace/write-notices";
import { writeBatch, type FileWrite } from "./batch";
import { Comparison, type Counts } from "./comparison";
import { contentOf, FOLDER, stateOf, type Content } from "./content";
import { Ledger } from "./ledger";
import { namesOf } from "./names";
import { Overlay, PendingEdits, type PendingEdit } from "./overlay";
import { recover } from "./recovery";
import { holds, STAND_IN, standInFor, swapped } from "./stand-ins";

export interface StoreOptions {
  workspace: Workspace;
  log: ChatLog;
  /** `~/.reasonix`, which holds the journals. */
  home: string;
  /** For running git. */
  env: NodeJS.ProcessEnv;
  /** The chat that a batch is recorded in after a crash. Missing where the log does not last. */
  owner: string | undefined;
  /** The keys that no stored copy may hold. */
  keys(): Promise<string[]>;
}

/** For what the listeners to a change will ask for at one go. */
interface WorkAhead {
  willRecord(event: ReviewEvent): Promise<unknown>;
  willTell(cards: string[]): Promise<unknown>;
}

/** Something that the user should know, and that no caller waits for. */
export interface ProposalProblem {
  code: NoticeCode;
  text: string;
}

/** More would outlive the young heap as thousands pass through. The two sides of one edit are kept at any size. */
const RECENT_CHARACTERS = 2 ** 20;
const LONGEST_KEY_BYTES = 1024;
/** From this many, each listener to a change has a look at them all that is worth a pause. */
const MANY_FILES = 1000;

type Texts = Pick<StoredEdit, "base" | "text">;

export type NewEvent = ReviewStep & Pick<ReviewEvent, "told">;

export function newId(): string {
  return randomBytes(6).toString("hex");
}

/** Where a proposal lasts: its events in the log, its copies of files in blobs, and its batches in a journal. */
export class ProposalStore {
  readonly workspace: Workspace;
  readonly log: ChatLog;
  readonly env: NodeJS.ProcessEnv;
  readonly owner: string | undefined;
  readonly ledger: Ledger;
  readonly changes = new Emitter<string[]>();
  readonly problems = new Emitter<ProposalProblem>();
  private readonly steps = new Mutex();
  private readonly writing = new Mutex();
  private readonly keys = new Set<string>();
  private readonly loaded = new WeakMap<StoredEdit, PendingEdit>();
  private readonly spellings = new Map<string, string>();
  private readonly recent = { texts: new Map<string, string>(), length: 0 };
  private lastCopies = { version: 0, blobs: new Map<string, string | undefined>() };
  private latest: { version: number; overlay: Overlay } | undefined;
  private told = Promise.resolve();
  private closed = false;

  constructor(private readonly options: StoreOptions & WorkAhead) {
    this.workspace = options.workspace;
    this.log = options.log;
    this.env = options.env;
    this.owner = options.owner;
    this.ledger = new Ledger((file) => {
      const spelling = this.spellings.get(file) ?? this.workspace.respell(file);
      this.spellings.set(file, spelling);
      return spelling;
    });
    for (const record of this.log.records) this.ledger.take(record);
    this.log.onRecord((record) => {
      const cards = this.ledger.take(record);
      // A listener that throws must not pass for a record that could not be written.
      if (cards) this.told = Promise.resolve().then(() => this.tell(cards));
    });
  }

  /** As it stood after these records. */
  async ledgerOf(records: readonly LogRecord[]): Promise<Ledger> {
    const ledger = this.ledger.blank();
    await mapPaced(records, (record) => ledger.take(record));
    return ledger;
  }

  /** Steps run one at a time, each on what other windows have recorded so far. */
  step<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    return this.steps.runExclusive(async () => {
      for (const key of await this.options.keys()) this.keys.add(key);
      this.log.catchUp();
      const result = await work();
      await Promise.allSettled([this.told]);
      return result;
    });
  }

  record(step: NewEvent): void {
    this.log.setFact(REVIEW, { id: newId(), ...step });
  }

  /** The same for what may name thousands of files. */
  recordMany(step: NewEvent): Promise<void> {
    return this.prepared(step, (event) => this.log.setFact(REVIEW, event));
  }

  /** Does ahead what it can, since an event is recorded at one go. */
  private async prepared<Result>(
    step: NewEvent,
    work: (event: ReviewEvent) => Result | Promise<Result>,
  ): Promise<Result> {
    const event = { id: newId(), ...step };
    await paced(this.ledger.prepare(event));
    await this.options.willRecord(event);
    return withJsonAhead(event, () => pace().then(() => work(event)));
  }

  private async tell(cards: string[]): Promise<void> {
    if (this.ledger.pending.size + this.ledger.decisions.size < MANY_FILES) return this.changes.emit(cards);
    await this.options.willTell(cards);
    await paced(this.changes.emitInSteps(cards));
  }

  /** On disk, a stand-in takes the place of the DeepSeek key. */
  put(data: Uint8Array | string, like?: string): string {
    return atOnce(this.putInSteps(data, like));
  }

  private *putInSteps(data: Uint8Array | string, like?: string): Steps<string> {
    let bytes: Buffer = Buffer.isBuffer(data) ? data : Buffer.from(data);
    for (const key of this.keys) bytes = swapped(bytes, key, standInFor(key));
    yield;
    return yield* this.log.blobs.putInSteps(bytes, like);
  }

  /** The same for a file of any size. A large one is stored as it is, so it must not hold the key. */
  async putBytes(bytes: Bytes, file: string, like?: string): Promise<string> {
    if (!(bytes instanceof LargeBytes)) return paced(this.putInSteps(bytes, like));
    if (this.log.blobs.getLarge(bytes.hash)?.length === bytes.length) return bytes.hash;
    let end: Buffer = Buffer.alloc(0);
    for await (const chunk of bytes.chunks()) {
      const text = Buffer.concat([end, chunk]);
      if ([...this.keys].some((key) => holds(text, key)))
        throw new Error(
          t("{0} holds your DeepSeek key, and is too large to be stored without it.", this.workspace.display(file)),
        );
      end = text.subarray(-LONGEST_KEY_BYTES);
    }
    await this.log.blobs.putLarge(bytes);
    return bytes.hash;
  }

  bytes(blob: string, file: string): Bytes {
    return this.log.blobs.getLarge(blob) ?? this.read(blob, file);
  }

  private read(blob: string, file: string): Buffer {
    let bytes = this.log.blobs.get(blob);
    if (!bytes) {
      const name = this.workspace.display(file);
      throw new Failure(
        "copy-damaged",
        t("This chat's stored copy of {0} is missing or damaged, so no file was changed.", name),
      );
    }
    for (const key of this.keys) bytes = swapped(bytes, standInFor(key), key);
    return bytes;
  }

  text(blob: string, file: string): string {
    return fromUtf8(this.read(blob, file));
  }

  /** Its contents are read when they are first used. */
  entry(stored: StoredEdit): PendingEdit {
    const known = this.loaded.get(stored);
    if (known) return known;
    const { file, operation, from, byCommand, encoding, mode, unmerged } = stored;
    const text = (blob: string): string => this.recentText(blob, file);
    const bytes = (): Bytes | undefined => (stored.bytes === undefined ? undefined : this.bytes(stored.bytes, file));
    const entry = {
      ...{ file, operation, from, byCommand, encoding, mode, unmerged },
      get base() {
        return text(stored.base);
      },
      get text() {
        return text(stored.text);
      },
      get bytes() {
        return bytes();
      },
    };
    this.loaded.set(stored, entry);
    return entry;
  }

  /** The same for one that is asked for again and again. */
  recentText(blob: string, file: string): string {
    const { texts } = this.recent;
    const known = texts.get(blob);
    if (known !== undefined) return known;
    const text = this.text(blob, file);
    this.recent.length += text.length;
    for (const [oldest, { length }] of texts.set(blob, text)) {
      if (this.recent.length <= RECENT_CHARACTERS || texts.size <= 2) break;
      texts.delete(oldest);
      this.recent.length -= length;
    }
    return text;
  }

  entries(): PendingEdits {
    return new PendingEdits([...this.ledger.pending.values()].map((stored) => this.entry(stored)));
  }

  overlay(): Overlay {
    const version = this.ledger.events.size;
    if (this.latest?.version !== version)
      this.latest = { version, overlay: new Overlay(this.workspace, this.entries()) };
    return this.latest.overlay;
  }

  /** The fields of a stored entry that follow from its two texts. */
  texts(file: string, base: string, text: string, counts = new Comparison(base, text).counts()): Texts & Counts {
    return { ...atOnce(this.storeTexts(file, base, text)), ...counts };
  }

  *storeTexts(file: string, base: string, text: string): Steps<Texts> {
    const earlier = this.ledger.pending.get(file);
    const baseBlob = yield* this.putInSteps(base, earlier?.base ?? this.lastCopy(file));
    return { base: baseBlob, text: yield* this.putInSteps(text, earlier?.text ?? baseBlob) };
  }

  /** Stores both sides of a change. */
  async change(
    file: string,
    from: string | undefined,
    before: Content | undefined,
    after: Content | undefined,
  ): Promise<AppliedChange> {
    const beforeBlob = before && (await this.putBytes(before.bytes, from ?? file, this.lastCopy(file)));
    await pace();
    const { encoding = "utf8", mode } = before ?? after ?? {};
    return {
      ...{ file, from, encoding, mode },
      before: beforeBlob,
      after: after && (await this.putBytes(after.bytes, file, beforeBlob)),
      afterEncoding: after?.encoding === encoding ? undefined : after?.encoding,
      afterMode: after?.mode === mode ? undefined : after?.mode,
    };
  }

  async side(change: AppliedChange, side: "before" | "after"): Promise<Content | undefined> {
    const blob = change[side];
    if (blob === undefined) return undefined;
    const encoding = (side === "after" ? change.afterEncoding : undefined) ?? change.encoding;
    const mode = (side === "after" ? change.afterMode : undefined) ?? change.mode;
    await pace();
    const bytes = encoding === FOLDER ? Buffer.alloc(0) : this.bytes(blob, change.file);
    return contentOf(stateOf({ bytes, encoding, mode }), this.workspace.display(change.file), encoding);
  }

  /** Plans and writes while every other chat and window waits, so that none writes over what another just wrote. */
  transact<Plan extends { writes: FileWrite[]; git?: GitChange[]; step: NewEvent }>(
    plan: () => Promise<Plan>,
  ): Promise<Plan> {
    const { workspace, home, owner } = this.options;
    const lastDecision = (): ReviewEvent | undefined =>
      [...this.ledger.events.values()].findLast(({ kind }) => /^(applied|discarded|undone|redone)$/.test(kind));
    const known = lastDecision();
    return this.writing.runExclusive(() =>
      withFileLock(ownPath(home, "journal", "apply"), async () => {
        if (this.closed) throw new Error(t("The chat was closed, so no file was changed."));
        // The wait may have been for another window on this very chat.
        this.log.catchUp();
        if (lastDecision() !== known)
          throw new Failure(
            "changed-meanwhile",
            t("Another window or terminal has just decided on these edits, so this one changed no file."),
          );
        await recover(this);
        const planned = await this.log.blobs.together(plan, true);
        const { writes, git = [], step } = planned;
        const lasts = owner !== undefined && !writes.some(({ current }) => current?.unsaved);
        const files = writes.map(({ file }) => file);
        announceWrites(home, files);
        const unlinked = await this.prepared(step, (event) =>
          writeBatch(workspace, writes, {
            journals: this.journals()[0] ?? "",
            attributes: this.log.blobs.folder && path.join(this.log.blobs.folder, "attributes"),
            receipt: lasts ? { chat: owner, format: CHAT_FORMAT, event } : undefined,
            git: { site: usersSite(this.env), changes: git },
            commit: () => this.log.setFact(REVIEW, event),
          }),
        ).finally(() => announceWrites(home, files));
        for (const write of writes) await pace().then(() => this.warnOfLostKey(write));
        if (unlinked.length === 0) return planned;
        const names = namesOf(workspace, unlinked);
        this.warn(
          "hard-link-parted",
          t(
            "{0} was a hard link to a file that may not be edited. That file is unchanged, and the two are now apart.",
            names,
          ),
        );
        return planned;
      }),
    );
  }

  /** Resolves once no batch is half written. No other begins after it. */
  async close(): Promise<void> {
    this.closed = true;
    await this.writing.waitForUnlock();
  }

  warn(code: NoticeCode, text: string): void {
    this.problems.emit({ code, text });
  }

  /** One for each spelling of the project's path. The first takes new journals. */
  journals(): string[] {
    const { home } = this.options;
    return projectKeys(home, this.workspace.roots[0] ?? "").map((key) => ownPath(home, "journal", key));
  }

  private lastCopy(file: string): string | undefined {
    const { events, decisions } = this.ledger;
    if (this.lastCopies.version !== events.size) {
      const copies = [...decisions.values()].map(
        (it) => [it.file, it.changes.at(-1)?.after ?? it.entry?.base] as const,
      );
      this.lastCopies = { version: events.size, blobs: new Map(copies.filter(([, blob]) => blob)) };
    }
    return this.lastCopies.blobs.get(file);
  }

  private warnOfLostKey({ file, current, next }: FileWrite): void {
    const lost = STAND_IN.exec(next?.text ?? "")?.[0];
    if (lost === undefined || current?.text.includes(lost)) return;
    const name = this.workspace.display(file);
    this.warn(
      "key-lost",
      t("{0} held a DeepSeek key that is no longer set. Put it back in the place of {1}.", name, lost),
    );
  }
}

export const changedSinceShown = (): Error =>
  new Failure("changed-since-shown", t("That change is no longer as it was shown. Look at the diff again."));
