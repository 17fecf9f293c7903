import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { Bill } from "../../cost/doctor";
import type { Currency } from "../../deepseek/charge";
import type { ChatLog } from "../../log/chat-log";
import type { RecordOf } from "../../log/records";

type Needs = Services<"log" | "settings">;

/** A chat's bills, folded from all of its records, since a rewind gives no money back. */
export class Ledger {
  readonly total: Bill;
  /** The running turn, or else the latest. */
  turn: Bill;
  /** The id of the running turn, or of the one that it follows up. */
  turnId: string | undefined;
  readonly calls: RecordOf<"call">[] = [];
  private folded = 0;
  /** The same, also once the turn has ended. */
  firstTurnId: string | undefined;
  private resumedBy: string | undefined;
  /** The requests since the last break. */
  private readonly requests = new Set<string>();

  constructor(
    private readonly log: ChatLog,
    readonly currency: Currency,
  ) {
    this.total = new Bill(currency);
    this.turn = new Bill(currency);
  }

  catchUp(): this {
    for (const record of this.log.records.slice(this.folded)) {
      if (record.type === "turnStart") {
        // A turn that a reload cut off goes on in this one, unless a new message begins it.
        this.resumedBy = this.turnId === undefined ? undefined : record.id;
        this.startTurn(record.followsUp || this.resumedBy ? undefined : record.id);
      }
      if (record.type === "user" && record.typed !== undefined && this.resumedBy) this.startTurn(this.resumedBy);
      if (record.type === "assistant") this.resumedBy = undefined;
      if (record.type === "turnEnd") this.turnId = undefined;
      if (record.type === "break") this.requests.clear();
      if (record.type !== "call") continue;
      const call = this.withRepeatMarked(record);
      this.calls.push(call);
      this.total.add(call);
      if (this.turnId !== undefined) this.turn.add(call);
    }
    this.folded = this.log.records.length;
    return this;
  }

  /** Without `id`, the last turn's bill goes on. */
  private startTurn(id: string | undefined): void {
    if (id !== undefined) [this.turn, this.firstTurnId, this.resumedBy] = [new Bill(this.currency), id, undefined];
    this.turnId = this.firstTurnId;
  }

  /** A branch or a retry has the same parent as the request that it repeats, but nothing in it is new. */
  private withRepeatMarked(call: RecordOf<"call">): RecordOf<"call"> {
    const { model, prefixHash, lineage, usage, estimated } = call;
    if (estimated || lineage.kind === "standalone" || lineage.kind === "diverged") return call;
    const sent = usage.hit + usage.miss;
    const request = JSON.stringify([model, prefixHash, lineage, sent]);
    if (this.requests.has(request)) return { ...call, lineage: { kind: "extends", sent, kept: 0 } };
    this.requests.add(request);
    return call;
  }
}

/** Keeps the ledger in the user's currency, for the parts and commands that read it. */
export class LedgerPart implements ChatPart {
  private ledger: Ledger | undefined;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.current();
  }

  current(): Ledger {
    const { currency } = this.chat.settings();
    if (this.ledger?.currency !== currency) this.ledger = new Ledger(this.chat.log, currency);
    return this.ledger.catchUp();
  }
}
