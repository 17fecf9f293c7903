import { DeepSeekError } from "../../deepseek/errors";
import type { ChatLog } from "../../log/chat-log";
import type { History } from "../../log/history";
import type { TurnOutcome } from "../../log/records";
import { lockForTurn } from "../../log/turn-lock";
import { runTurn } from "../../loop/loop";
import { capOutput, closeOpenCalls } from "../../loop/run-tools";
import { SUSPENDED, type Turn } from "../../loop/turn";
import { commandAction, type Action } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import type { Message } from "../../protocol/message";
import type { Settings } from "../../protocol/settings";
import { codeOf, explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import type { ToolRegistry } from "../../tools/registry";
import type { ToolContext, ToolOutput } from "../../tools/tool";
import type { ApiKey } from "../api-key";
import type { ChatIdentity } from "../identity";
import type { ModelOptions } from "../model-options";
import type { ChatPart } from "../part";
import type { Questions } from "../questions";
import type { Review } from "../review";
import { toolItem } from "../view/record-items";
import type { View } from "../view/view";
import type { Briefing } from "./briefing";
import type { Requests } from "./requests";
import { entriesWithImages } from "./stored-images";
import type { Outgoing, Unsent } from "./unsent";
import type { Messages } from "./user-message";

interface Needs {
  identity: ChatIdentity;
  log: ChatLog;
  history: History;
  settings: () => Settings;
  redact: (text: string) => string;
  review: Review | undefined;
  tools: ToolRegistry;
  parts: readonly ChatPart[];
  view: View;
  apiKey: ApiKey;
  options: ModelOptions;
  unsent: Unsent;
  questions: Questions;
  briefing: Briefing;
  requests: Requests;
  messages: Messages;
}

interface Hold {
  controller: AbortController;
  done: Promise<void>;
  turn?: Promise<void>;
  inTurn?: boolean;
  followsUp?: true;
}

/** Lets one thing at a time work on the chat, a turn or a command, and queues what the user types meanwhile. */
export class Turns {
  private hold: Hold | undefined;

  constructor(private readonly chat: Needs) {}

  get busy(): boolean {
    return this.hold !== undefined;
  }

  /** From a turn's start until its parts are told of its end. */
  get inTurn(): boolean {
    return this.hold?.inTurn === true;
  }

  /** The signal of the turn or command that holds the chat. */
  get signal(): AbortSignal | undefined {
    return this.hold?.controller.signal;
  }

  /** Runs `work` with the chat locked against other windows. Throws when something else has it. */
  async exclusively(work: (signal: AbortSignal) => void | Promise<void>): Promise<void> {
    if (this.hold) throw new Failure("busy", t("The chat is busy. Wait for it, or stop it first."));
    let finish = (): void => {};
    const hold: Hold = { controller: new AbortController(), done: new Promise((resolve) => (finish = resolve)) };
    const { signal } = hold.controller;
    const { unsent } = this.chat;
    let unlock: (() => void) | undefined;
    let ended = false;
    this.hold = hold;
    this.chat.view.redraw();
    try {
      if (this.chat.identity.file) unlock = await lockForTurn(this.chat.identity.file);
      this.chat.log.catchUp();
      unsent.recover();
      await work(signal);
      await hold.turn;
      while (unsent.hasNext && !signal.aborted) await this.startTurn(hold, unsent.next());
      ended = !signal.aborted;
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      this.hold = undefined;
      finish();
      if (!ended) unsent.giveBackAll();
      unsent.sweep();
      this.chat.view.settle();
      unlock?.();
    }
  }

  /** A typed message: it starts a turn, or joins the running one at its next step. */
  async submit(message: Message): Promise<void> {
    const { unsent } = this.chat;
    if (this.hold) {
      unsent.enqueue(message);
      return this.chat.questions.answerWithMessage();
    }
    const taken = unsent.take(message);
    let began = false;
    try {
      await this.exclusively(() => {
        began = true;
        return this.sendTaken(taken);
      });
    } catch (error) {
      if (!began) this.chat.view.emit({ kind: "turnEnd", outcome: "failed" });
      throw error;
    }
  }

  /** Runs a turn, also for the command that holds the chat. Without a message it goes on from the log as it is. */
  async send(message?: Message, fresh = message !== undefined): Promise<void> {
    const { unsent } = this.chat;
    if (!this.hold) return message ? this.submit(message) : this.exclusively(() => this.send(undefined, fresh));
    if (!this.hold.turn) return this.startTurn(this.hold, message && unsent.take(message), fresh);
    if (message) unsent.enqueue(message);
  }

  /** For the holder of the chat, with a message that it took before it knew whether that could be sent. */
  async sendTaken(message: Outgoing): Promise<void> {
    if (this.hold) await this.startTurn(this.hold, message);
  }

  /** For the messages that waited for an edit past the end of their turn. */
  async sendQueued(): Promise<void> {
    if (!this.hold && this.chat.unsent.hasNext) await this.exclusively(() => {});
  }

  /** For a caller that does not hold the chat. A running turn takes the waiting notes itself. */
  async goOn(): Promise<void> {
    const { hold } = this;
    if (!hold) return this.send();
    if (hold.turn) return;
    await hold.done;
    if (!hold.controller.signal.aborted) await this.goOn();
  }

  /** A turn that the app starts, once the chat is free. It is part of the last message's work, and of its budget. */
  async followUp(isWanted: () => boolean): Promise<void> {
    for (let hold; (hold = this.hold);) {
      await hold.done;
      if (hold.controller.signal.aborted) return;
    }
    await this.exclusively(async () => {
      const { hold } = this;
      if (!hold || !isWanted()) return;
      hold.followsUp = true;
      await this.startTurn(hold, undefined, false).finally(() => delete hold.followsUp);
    });
  }

  async stop(reason?: Error): Promise<void> {
    this.hold?.controller.abort(reason);
    await this.hold?.done;
  }

  /** Runs the user's own work as a tool row, and tells the model of its capped output with the next request. */
  async runAsUser(
    name: string,
    subject: string,
    work: (context: ToolContext) => Promise<ToolOutput>,
    signal: AbortSignal,
  ): Promise<void> {
    const { log, tools, view, briefing, redact } = this.chat;
    const callId = `user-${log.records.length}-${Date.now()}`;
    const row = { name, subject: redact(subject) };
    view.startTool(callId, row);
    const output = await work({
      callId,
      signal,
      report: (progress) => view.follow({ kind: "toolProgress", callId, progress }),
    }).catch((error: unknown): ToolOutput => ({ text: signal.aborted ? "Stopped." : explain(error), failed: true }));
    const { content, blob } = capOutput({ log, tools }, output);
    const item = toolItem({ ...row, failed: output.failed }, content, blob !== undefined);
    view.keepTool(callId, item, blob ?? log.blobs.put(content));
    briefing.tell(`The user ran: ${subject}\n${content}`);
  }

  private startTurn(hold: Hold, input: Outgoing | undefined, fresh = true): Promise<void> {
    hold.turn = this.turn(input, fresh, hold.controller.signal).finally(() => (hold.turn = undefined));
    return hold.turn;
  }

  /** `fresh` means the first answer to a message, which guided thinking and branches apply to. */
  private async turn(input: Outgoing | undefined, fresh: boolean, signal: AbortSignal): Promise<void> {
    const { chat } = this;
    let outcome: TurnOutcome;
    let turn: Turn;
    try {
      turn = await this.begin(input, fresh, signal);
    } catch (error) {
      if (!signal.aborted) showRefusal(chat, error);
      return this.end(signal.aborted ? "stopped" : "failed");
    }
    try {
      outcome = await runTurn(turn);
    } catch (error) {
      if (signal.reason === SUSPENDED) return;
      outcome = signal.aborted ? "stopped" : "failed";
      if (!signal.aborted) showFailure(chat, error);
    }
    await chat.view.warnOnFailure(() => {
      closeOpenCalls(turn);
      chat.log.append({ type: "turnEnd", outcome });
    });
    if (this.hold) this.hold.inTurn = false;
    for (const part of chat.parts) await chat.view.warnOnFailure(() => part.afterTurn?.(outcome));
    this.end(outcome);
  }

  private async begin(input: Outgoing | undefined, fresh: boolean, signal: AbortSignal): Promise<Turn> {
    const { chat } = this;
    const briefing = chat.briefing;
    if (!input) await chat.messages.check();
    const prepared = input && (await chat.messages.prepare(input, signal));
    const turn = chat.requests.turn(signal);
    const [guided, { branches }] = [chat.settings().enableThinking, chat.options.current()];
    if (fresh) turn.options = { ...turn.options, guided: input?.guided ?? guided, branches };
    turn.guards.beforeStep = () => this.beforeStep(signal);

    briefing.changed();
    briefing.refreshTools();
    if (!chat.history.prefix) await briefing.pin(chat.options.choice());
    if (prepared) closeOpenCalls(turn);
    chat.options.declareChoice();
    chat.log.append({ type: "turnStart", ...(this.hold?.followsUp && { followsUp: true }) });
    if (this.hold) this.hold.inTurn = true;
    if (prepared) {
      await this.brief();
      chat.messages.append(prepared);
    }
    return turn;
  }

  private async beforeStep(signal: AbortSignal): Promise<void> {
    const { chat } = this;
    await this.brief();
    for (let input; (input = chat.unsent.next());) {
      try {
        chat.messages.append(await chat.messages.prepare(input, signal));
      } catch (error) {
        signal.throwIfAborted();
        chat.unsent.giveBack(input);
        chat.view.notice(codeOf(error), explain(error));
      }
    }
    if (chat.history.entries.at(-1)?.message.role !== "assistant") return;
    chat.briefing.tell("Continue.");
    await chat.briefing.deliver();
  }

  private async brief(): Promise<void> {
    const { chat } = this;
    await chat.review?.catchUp();
    for (const part of chat.parts) await part.beforeStep?.();
    await chat.briefing.deliver();
  }

  private end(outcome: TurnOutcome): void {
    if (outcome !== "done") this.chat.unsent.giveBackAll();
    this.chat.view.settle();
    this.chat.view.emit({ kind: "turnEnd", outcome });
  }
}

const PLATFORM_URL = "https://platform.deepseek.com";

/** Shows why a turn failed, with the buttons that lead on from there. */
function showFailure(chat: Needs, error: unknown): void {
  let text = explain(error);
  const kind = error instanceof DeepSeekError ? error.kind : undefined;
  if (kind === "key") {
    chat.apiKey.refuse(error);
    text += ` ${t("The key came from {0}.", chat.apiKey.source() ?? "?")}`;
  }
  const id = chat.view.offer(codeOf(error), chat.redact(text), waysOut(chat, error));
  if (kind === "key") chat.view.keepWhile(id, () => chat.apiKey.state().status !== "present");
}

/** Shows why a turn could not begin. */
function showRefusal(chat: Needs, error: unknown): void {
  const id = chat.view.show(noticeItem(codeOf(error), chat.redact(explain(error))));
  const needsKey = error instanceof DeepSeekError && error.kind === "key" && chat.apiKey.state().status !== "present";
  if (needsKey) chat.view.keepWhile(id, () => chat.apiKey.state().status !== "present");
}

function waysOut(chat: Needs, error: unknown): Action[] {
  const { kind, details } = error instanceof DeepSeekError ? error : {};
  const hasImages = entriesWithImages(chat).length > 0;
  const again = commandAction(t("Try again"), "continue");
  const drop = commandAction(t("Drop the latest message"), "drop");
  const withoutImages = hasImages ? [commandAction(t("Go on without the images"), "drop", "images")] : [];
  switch (kind) {
    case "balance":
      if (details?.gateway) return [again];
      return [
        { label: t("Top up"), intent: { kind: "open", target: { kind: "url", url: `${PLATFORM_URL}/top_up` } } },
        again,
      ];
    case "moderation":
      return [drop, ...withoutImages];
    case "request":
      return [again, drop, ...withoutImages];
    case "overflow":
      return [commandAction(t("Compact"), "compact"), drop];
    case "model":
      return [commandAction(t("Choose a model"), "models"), again];
    default:
      return [again];
  }
}
