import { randomBytes } from "node:crypto";
import { Emitter } from "../support/emitter";
import { blobsInMemory, type Blobs } from "./blobs";
import { masked } from "./masking";
import type { LogRecord, RecordBody, RecordOf, Stamp } from "./records";

/** The key of a fact, which carries the type of its value. */
export type FactKey<Value> = string & { readonly value: Value };

export function factKey<Value>(key: string): FactKey<Value> {
  return key as FactKey<Value>;
}

/** The value that a record stores under `key`, if it is such a fact. */
export function factIn<Value>(record: LogRecord, key: FactKey<Value>): Value | undefined {
  return record.type === "fact" && record.key === key ? (record.value as Value) : undefined;
}

/** Where a log's records last. */
export interface LogStore {
  readonly blobs: Blobs;
  write(record: LogRecord): void;
  /** The records that this store has not yet handed over or written, such as another process's. */
  readNew(): LogRecord[];
}

function storeInMemory(): LogStore {
  return { blobs: blobsInMemory(), write: () => {}, readNew: () => [] };
}

/** A chat's append-only records. The request, the panel and the meter are all folds over it. */
export class ChatLog {
  private readonly all: LogRecord[] = [];
  private readonly current: LogRecord[] = [];
  private readonly facts = new Map<string, unknown>();
  private readonly lastingFacts = new Map<string, unknown>();
  private readonly added = new Emitter<LogRecord>();
  private readonly appended = new Emitter<LogRecord>();
  readonly onRecord = this.added.subscribe;
  /** Only the records that this process appends, for what must be counted once. */
  readonly onAppend = this.appended.subscribe;
  readonly blobs: Blobs;
  /** Hides secrets in each record that the model will be sent, as it is appended. What is stored is never masked anew. */
  mask: (text: string) => string = (text) => text;

  constructor(private readonly store: LogStore = storeInMemory()) {
    this.blobs = store.blobs;
    this.catchUp();
  }

  /** Everything that happened, in order: money spent and files applied stay so after a rewind. */
  get records(): readonly LogRecord[] {
    return this.all;
  }

  /** The records that the chat goes on from: those that no rewind has left behind. */
  get path(): readonly LogRecord[] {
    return this.current;
  }

  append<Body extends RecordBody>(body: Body): Body & Stamp {
    this.catchUp();
    return this.add(masked(body, this.mask) as Body, this.current.at(-1)?.id ?? null);
  }

  /** Goes on from the record `id`, which stays; `null` goes back to before the first. */
  rewindTo(id: string | null): void {
    this.catchUp();
    this.add({ type: "rewind" }, id);
  }

  /** Takes in what another process appended. */
  catchUp(): void {
    for (const record of this.store.readNew()) this.take(record);
  }

  last<Type extends RecordBody["type"]>(
    type: Type,
    matches: (record: RecordOf<Type>) => boolean = () => true,
  ): RecordOf<Type> | undefined {
    return this.current.findLast((record): record is RecordOf<Type> => {
      return record.type === type && matches(record as RecordOf<Type>);
    });
  }

  /** The latest value under `key` on the path. */
  fact<Value>(key: FactKey<Value>): Value | undefined {
    return this.facts.get(key) as Value | undefined;
  }

  /** The latest value under `key` anywhere, for a choice of the user's that a rewind must not take back. */
  lastingFact<Value>(key: FactKey<Value>): Value | undefined {
    return this.lastingFacts.get(key) as Value | undefined;
  }

  setFact<Value>(key: FactKey<Value>, value: NoInfer<Value>): void {
    this.append({ type: "fact", key, value });
  }

  private add<Body extends RecordBody>(body: Body, parent: string | null): Body & Stamp {
    const record = { ...body, id: randomBytes(6).toString("hex"), parent, at: Date.now() };
    this.store.write(record);
    this.take(record);
    this.appended.emit(record);
    return record;
  }

  // Only a rewind follows its parent link. Otherwise file order rules, so a lost line cannot cut off the history.
  private take(record: LogRecord): void {
    if (record.type === "rewind") this.cutAfter(record.parent);
    if (record.type === "fact")
      for (const facts of [this.facts, this.lastingFacts]) facts.set(record.key, record.value);
    this.all.push(record);
    this.current.push(record);
    this.added.emit(record);
  }

  private cutAfter(id: string | null): void {
    const index = this.current.findLastIndex((record) => record.id === id);
    if (index < 0 && id !== null) return;
    this.current.length = index + 1;
    this.facts.clear();
    for (const record of this.current) if (record.type === "fact") this.facts.set(record.key, record.value);
  }
}
