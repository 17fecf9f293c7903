import { randomUUID } from "node:crypto";
import { formatMoney } from "../../cost/format";
import { factIn, factKey, type FactKey, type ChatLog } from "../../log/chat-log";
import type { CallBody, LogRecord, RecordOf } from "../../log/records";
import type { LoopEvent } from "../../loop/events";
import { withoutLeak } from "../../loop/repair/scavenge";
import type {} from "../../loop/turn";
import { withoutEditBlocks } from "../../edits/blocks";
import { isByModel, REVIEW, type ReviewEvent } from "../../log/review-events";
import type { Proposal } from "../../proposal/proposal";
import { namesOf } from "../../proposal/names";
import type { FrontEnd } from "../../protocol/front-end";
import { commandAction, type Action } from "../../protocol/intents";
import { noticeItem, type Item, type ItemBody, type ToolItem } from "../../protocol/items";
import type { Settings } from "../../protocol/settings";
import type { ChatEvent, ChatState } from "../../protocol/state";
import { Emitter } from "../../support/emitter";
import { codeOf, explain } from "../../support/errors";
import { t } from "../../support/l10n";
import { levelOf, type NoticeCode } from "../../support/notice-codes";
import { safeSlice } from "../../support/text";
import { isObject } from "../../support/user-files";
import type { ToolProgress } from "../../tools/tool";
import type { Workspace } from "../../workspace/workspace";
import { ItemList } from "./item-list";
import { LiveReply } from "./live-reply";
import { activityFor, breakItem, factItem, PREVIEW_LENGTH, toolItem, userItem } from "./record-items";

interface Needs {
  frontEnd: FrontEnd;
  log: ChatLog;
  settings: () => Settings;
  redact: (text: string) => string;
  workspace: Workspace | undefined;
  proposal: Proposal | undefined;
  state: () => ChatState;
}

const FRAME_MS = 16;
const KEPT = "item:";
export const CLEARED = factKey<true>("cleared");

const keptKey = (id: string): FactKey<ItemBody & { blob?: string }> => factKey(KEPT + id);

/** Also for a chat that is not open. */
export function keepItem(log: ChatLog, body: ItemBody, id: string = randomUUID()): string {
  log.setFact(keptKey(id), body);
  return id;
}

/** What the user sees: a fold over the log, with what is streaming at its end. */
export class View {
  readonly list: ItemList;
  private reply: LiveReply | undefined;
  /** What a busy chat is doing. */
  activity: ChatState["activity"];
  /** The record that the next reply follows. */
  private answering = "";
  /** The edit card of the turn that is running. */
  private turnCard: string | undefined;
  private lastCall: CallBody | undefined;
  private readonly thinkCalls = new Map<string, CallBody>();
  /** A tool row's whole output: a blob's name, or the text itself. */
  private readonly outputs = new Map<string, { blob?: string; text: string }>();
  /** Notices whose buttons make sense only until the next turn. */
  private offers: string[] = [];
  /** Notices that go when they stop being true. */
  private readonly conditions = new Map<string, () => boolean>();
  private readonly warned = new Set<string>();
  private readonly events = new Emitter<ChatEvent>();
  readonly onEvent = this.events.subscribe;
  private isStateDue = false;
  private isClosed = false;

  constructor(private readonly chat: Needs) {
    this.list = new ItemList(
      (event) => this.emit(event),
      (item) => this.present(item),
    );
    this.rebuild();
    chat.proposal?.onChange((cards) => this.redrawCards(cards));
    chat.log.onRecord((record) => {
      this.redraw();
      if (record.type !== "rewind" && !(record.type === "fact" && record.key === CLEARED)) return this.take(record);
      this.rebuild();
      this.emit({ kind: "reset", ...this.list.page() });
    });
  }

  /** Adds an item, or replaces the one with this `id`. It lasts until the chat is closed. */
  show(body: ItemBody, id: string = randomUUID()): string {
    this.list.put({ ...body, id });
    return id;
  }

  /** Like `show`, but stored in the log. */
  keep(body: ItemBody, id?: string): string {
    return keepItem(this.chat.log, body, id);
  }

  notice(code: NoticeCode, text: string, actions?: Action[]): void {
    const item = noticeItem(code, this.chat.redact(text), actions);
    // A fault in the user's files is found again by whoever opens the chat.
    const mustLast = this.chat.frontEnd.flags?.unwatched && levelOf(code) === "warning" && code !== "file-problem";
    if (mustLast) this.keep(item, `${code} ${this.chat.redact(text)}`);
    else this.show(item);
  }

  /** The user's files are read again for each turn, some by several parts, but a chat shows each fault only once. */
  readonly warnOnce = (problem: string): void => {
    if (!this.warned.has(problem)) this.notice("file-problem", problem);
    this.warned.add(problem);
  };

  /** For work whose failure must not undo what has already happened. */
  async warnOnFailure(work: () => void | Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.show({ ...noticeItem(codeOf(error), this.chat.redact(explain(error))), level: "warning" });
    }
  }

  /** A notice whose buttons go with the next turn. */
  offer(code: NoticeCode, text: string, actions: Action[], id?: string): string {
    const shown = this.show(noticeItem(code, text, actions), id);
    this.offers.push(shown);
    return shown;
  }

  keepWhile(id: string, isTrue: () => boolean): void {
    this.conditions.set(id, isTrue);
  }

  emit(event: ChatEvent): void {
    this.events.emit(event);
  }

  /** The state has changed, and nothing that the model must hear of. */
  redraw(): void {
    if (this.isStateDue) return;
    this.isStateDue = true;
    // A step changes it several times within a frame.
    if (this.activity) setTimeout(() => this.flushState(), FRAME_MS);
    else setImmediate(() => this.flushState());
  }

  flushState(): void {
    if (!this.isStateDue || this.isClosed) return;
    this.isStateDue = false;
    for (const [id, isTrue] of this.conditions) {
      if (isTrue()) continue;
      this.conditions.delete(id);
      this.list.remove(id);
    }
    this.emit({ kind: "state", state: this.chat.state() });
  }

  close(): void {
    this.isClosed = true;
  }

  clear(): void {
    this.chat.log.setFact(CLEARED, true);
  }

  startTool(callId: string, { name, subject }: { name: string; subject: string }): void {
    this.show({ kind: "tool", name, subject, status: "running", text: "", clipped: false }, `tool-${callId}`);
  }

  keepTool(callId: string, item: ToolItem, blob: string): void {
    this.chat.log.setFact(keptKey(`tool-${callId}`), { ...item, blob });
  }

  /** Rows that were running when their process ended. */
  interruptTools(): void {
    for (const item of this.list.all) {
      if (item.kind === "tool" && item.status === "running") this.list.put({ ...item, status: "failed" });
    }
  }

  /** The ids of the finished tool rows, oldest first, also those that /clear has hidden. */
  toolRows(): string[] {
    return [...this.outputs.keys()];
  }

  output(id: string): string {
    const output = this.outputs.get(id);
    if (!output) throw new Error(t("That call has no output yet."));
    return this.chat.log.blobs.get(output.blob ?? "")?.toString() ?? output.text;
  }

  follow(event: LoopEvent): void {
    if (event.kind === "text") this.liveReply().addText(event.text);
    else if (event.kind === "reasoning") this.liveReply().addReasoning(event.text);
    else if (event.kind === "call") this.reply?.endThinking();
    else if (event.kind === "discard") this.discardReply(event.stopped);
    else if (event.kind === "toolProgress") this.showProgress(`tool-${event.callId}`, event.progress);
    const activity = activityFor(event);
    if (!activity || (activity.text === this.activity?.text && activity.until === this.activity.until)) return;
    this.activity = activity;
    this.redraw();
    // What is out of the ordinary is told, however soon it is over.
    const isUsual =
      event.kind === "phase"
        ? event.phase === "reply" || event.phase === "tools"
        : !/^(retry|branching)$/.test(event.kind);
    if (!isUsual) this.flushState();
  }

  /** The work is over, however it ended. */
  settle(): void {
    this.discardReply(false);
    this.activity = undefined;
    this.redraw();
  }

  /** The same while a reply streams and after a reload, so that a scroll position can name it. */
  private replyIds(): [think: string, reply: string] {
    return [`think-${this.answering}`, `reply-${this.answering}`];
  }

  private liveReply(): LiveReply {
    return (this.reply ??= new LiveReply(...this.replyIds(), this.list, (event) => this.emit(event)));
  }

  /** What the user stopped stays readable, though it is never sent back. */
  private discardReply(stopped: boolean): void {
    const { reply } = this;
    if (!reply) return;
    this.reply = undefined;
    reply.close();
    this.list.remove(reply.thinkId);
    if (stopped && reply.text.trim()) this.keep({ kind: "reply", text: reply.text, streaming: false }, reply.replyId);
    else this.list.remove(reply.replyId);
  }

  private showProgress(id: string, progress: ToolProgress): void {
    const item = this.list.get(id);
    if (item?.kind !== "tool" || item.status !== "running") return;
    if (progress.kind === "progress") return this.list.put({ ...item, progress });
    const added = this.chat.redact(progress.text);
    const text = item.text + added;
    if (text.length > 4 * PREVIEW_LENGTH) {
      return this.list.put({ ...item, text: safeSlice(text, text.length - PREVIEW_LENGTH), clipped: true });
    }
    this.list.put({ ...item, text }, true);
    this.emit({ kind: "delta", id, text: added });
  }

  private rebuild(): void {
    this.list.live = false;
    this.list.clear();
    this.outputs.clear();
    for (const record of this.chat.log.path) this.take(record);
    this.list.live = true;
  }

  private take(record: LogRecord): void {
    if (record.type === "turnStart" || record.type === "user" || record.type === "toolResult")
      this.answering = record.id;
    switch (record.type) {
      case "user":
        if (record.typed !== undefined) this.show(userItem(record), record.id);
        return;
      case "call":
        this.lastCall = record;
        return;
      case "assistant":
        return this.takeReply(record);
      case "toolStart":
        return this.startTool(record.callId, record);
      case "toolResult": {
        const id = `tool-${record.message.tool_call_id}`;
        this.outputs.set(id, { blob: record.blob, text: record.message.content });
        return void this.show(toolItem(record, record.message.content, record.blob !== undefined), id);
      }
      case "break":
        return void this.show(breakItem(record), record.id);
      case "turnStart":
        this.turnCard = undefined;
        return this.withdrawOffers();
      case "turnEnd":
        this.moveCardToEnd();
        if (record.outcome === "stopped")
          this.offer("stopped", t("Stopped."), [commandAction(t("Continue"), "continue")], record.id);
        return;
      case "rewind":
        return this.showCommentsBefore(record);
      case "fact":
        return this.takeFact(record);
      default:
        return;
    }
  }

  private takeReply({ id, message, guided, thinkingMs: ms }: RecordOf<"assistant">): void {
    const [thinkId, replyId] = this.replyIds();
    this.answering = id;
    this.reply?.close();
    this.reply = undefined;
    const thought = guided ? message.content : message.reasoning_content;
    if (thought.trim()) {
      if (this.lastCall) this.thinkCalls.set(thinkId, this.lastCall);
      this.show({ kind: "think", source: guided ? "guided" : "native", text: thought, streaming: false, ms }, thinkId);
    }
    const hasProse = message.content.includes("<<<<<<<") ? withoutEditBlocks(message.content) : message.content;
    if (!guided && hasProse.trim()) this.show({ kind: "reply", text: message.content, streaming: false }, replyId);
    else this.list.remove(replyId);
  }

  /** A card holds only its name. Its rows are worked out from the proposal whenever it is shown. */
  private takeReview(event: ReviewEvent): void {
    if (!isByModel(event)) return this.showComment(event);
    const card = ((event.kind === "proposed" && (event.pending[0] ?? event.git)) || event.decided[0])?.cards.at(-1);
    if (card && !this.list.get(`edits-${card}`))
      this.turnCard = this.show({ kind: "edits", card, files: [] }, `edits-${card}`);
  }

  private showComment(event: ReviewEvent): void {
    if (event.kind !== "applied" && event.kind !== "discarded") return;
    const { id, decided } = event;
    const comment = decided.find((decision) => decision.comment)?.comment;
    if (comment === undefined || !this.chat.workspace) return;
    const names = namesOf(
      this.chat.workspace,
      decided.map(({ file }) => this.chat.workspace?.respell(file) ?? file),
    );
    this.show(noticeItem("comment", t("Your comment on {0}: {1}", names, comment)), `comment-${id}`);
  }

  /** The model hears of a comment that a rewind left behind, so the user goes on seeing it. */
  private showCommentsBefore(rewind: RecordOf<"rewind">): void {
    const { records } = this.chat.log;
    const left = records.slice(
      records.findLastIndex(({ id }) => id === rewind.parent) + 1,
      records.lastIndexOf(rewind),
    );
    for (const event of left.flatMap((record) => factIn(record, REVIEW) ?? [])) this.showComment(event);
  }

  /** Who comes back to a finished turn finds its changes at its end. */
  private moveCardToEnd(): void {
    const card = this.list.get(this.turnCard ?? "");
    if (!card || this.list.all.at(-1) === card) return;
    this.list.remove(card.id);
    this.list.put(card);
  }

  private redrawCards(cards: readonly string[]): void {
    for (const item of cards.flatMap((card) => this.list.get(`edits-${card}`) ?? [])) this.list.put(item);
  }

  private takeFact(record: RecordOf<"fact">): void {
    const { id, key, value } = record;
    const event = factIn(record, REVIEW);
    if (event) return this.takeReview(event);
    if (key === CLEARED) return this.list.clear();
    if (key.startsWith(KEPT) && isObject(value)) {
      const { blob, ...body } = value as unknown as ItemBody & { blob?: string };
      if (blob) this.outputs.set(key.slice(KEPT.length), { blob, text: "" });
      // A follow-up's line holds what the turn before it cost, so there is one, at the end.
      if (body.kind === "cost") this.list.remove(key.slice(KEPT.length));
      if (body.kind === "edits") this.turnCard = key.slice(KEPT.length);
      return void this.show(body, key.slice(KEPT.length));
    }
    const item = value ? factItem(key, value) : undefined;
    if (item) this.show(item, id);
    if (key === "paused") this.offers.push(id);
  }

  private withdrawOffers(): void {
    for (const id of this.offers.splice(0)) {
      const item = this.list.get(id);
      if (item?.kind === "notice") this.list.put({ ...item, actions: undefined });
    }
  }

  private present(item: Item): Item {
    if (item.kind === "edits") {
      const { proposal } = this.chat;
      const git = proposal?.commits.summaries(item.card) ?? [];
      return { ...item, files: proposal?.card(item.card) ?? [], git: git.length > 0 ? git : undefined };
    }
    if (item.kind === "reply") return { ...item, text: withoutEditBlocks(item.text) };
    if (item.kind !== "think" || item.streaming) return item;
    const text = withoutLeak(item.text);
    const call = this.thinkCalls.get(item.id);
    if (!call) return { ...item, text };
    const { currency } = this.chat.settings();
    const rate = call.charge?.rates[currency]?.output;
    const native = rate === undefined ? undefined : (rate * call.usage.reasoning) / 1e6;
    return {
      ...item,
      text,
      cost: formatMoney(item.source === "guided" ? call.charge?.total[currency] : native, currency),
    };
  }
}
