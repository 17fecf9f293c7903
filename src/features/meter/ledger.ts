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
  /** The requests since the last break. */
  private firstTurnId: string | undefined;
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
        if (!record.followsUp) [this.turn, this.firstTurnId] = [new Bill(this.currency), record.id];
        this.turnId = this.firstTurnId;
      }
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
