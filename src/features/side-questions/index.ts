// `/btw`: a request that extends the chat, so that it is cached, and whose answer is only shown. The log gets its bill
// and its card, and no message.
import { randomUUID } from "node:crypto";
import { badUsage } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { withImages } from "../../chat/turns/stored-images";
import { addCall, emptyTotals, formatCost } from "../../cost/totals";
import type { HistoryMessage } from "../../deepseek/wire";
import { wellFormed } from "../../log/history";
import { extendChat, standAlone, type PreparedCall } from "../../loop/billed-call";
import { promptRoom } from "../../loop/compaction";
import type { LoopEvent } from "../../loop/events";
import { takeSample } from "../../loop/sample";
import { noteText, type Turn } from "../../loop/turn";
import type { Action } from "../../protocol/intents";
import { noticeItem, type CardItem } from "../../protocol/items";
import { distinct, messageOf, type Message } from "../../protocol/message";
import { codeOf, explain, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { escapeMarkdown } from "../../support/text";

type Needs = Services<"frontEnd" | "settings" | "redact" | "view" | "requests" | "messages" | "unsent" | "turns">;

const ATTEMPTS = 2;
const FRAME_MS = 100;
const INSTRUCTION =
  "The user has a side question. Answer it briefly from what you know, and do not go on with the task. " +
  "No tool can run and no edit is taken: if you would have to look something up, say so.";
const NO_TOOLS = "Not run: no tool can run for a side question. Answer in words.";

class SideQuestions implements ChatPart {
  /** By the id of the card. */
  private readonly open = new Map<string, { stopper: AbortController; done: Promise<void> }>();

  constructor(private readonly chat: Needs) {}

  /** In an idle chat it holds the chat, so that Stop is offered. Beside a turn, that turn's Stop ends it too. */
  async ask(question: Message): Promise<void> {
    const { chat } = this;
    if (!question.text) throw badUsage("btw", "QUESTION");
    const run = async (stopped: AbortSignal): Promise<void> => {
      const [id, stopper] = [`btw-${randomUUID()}`, new AbortController()];
      const done = this.answer(id, question, AbortSignal.any([stopped, stopper.signal]));
      this.open.set(id, { stopper, done });
      await done.finally(() => this.open.delete(id));
    };
    if (!chat.turns.signal) return chat.turns.exclusively(run);
    // An error in the midst of a turn's rows would read as that turn's end.
    await run(chat.turns.signal).catch((error: unknown) => {
      const text = t("Your side question got no answer. The turn is not affected. {0}", chat.redact(explain(error)));
      chat.view.show({ ...noticeItem(codeOf(error), text), level: "warning" });
      chat.unsent.giveBack({ ...question, text: `/btw ${question.text}` });
    });
  }

  stop(id: string): void {
    this.open.get(id)?.stopper.abort();
  }

  /** Waits, so that the bill and the question reach the log. */
  async dispose(): Promise<void> {
    for (const id of this.open.keys()) this.stop(id);
    await Promise.allSettled([...this.open.values()].map(({ done }) => done));
  }

  private async answer(id: string, question: Message, signal: AbortSignal): Promise<void> {
    const { chat } = this;
    const card = new AnswerCard(chat, id, chat.redact(quoted(question)));
    try {
      await chat.messages.check(question);
      // Prompt hooks guard it, and its context and mentions are read, as for any message.
      const { attachments, derived, allImages } = await chat.messages.withContext({ ...question, id }, signal);
      const texts = [question, ...distinct([...attachments, ...derived])].map(({ text }) => text);
      card.draw();
      const turn = { ...chat.requests.turn(signal), emit: (event: LoopEvent) => card.follow(event) };
      const { text, footer } = await this.sample(turn, texts.join("\n\n"), allImages);
      card.finish(text, footer);
    } catch (error) {
      if (signal.aborted) return card.finish(card.text, t("Stopped."));
      card.remove();
      throw error;
    }
  }

  private async sample(turn: Turn, question: string, images: string[]): Promise<{ text: string; footer: string }> {
    const totals = emptyTotals();
    let call: PreparedCall | undefined;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if ((await turn.guards.mayRequest?.()) === false) throw new Error(t("Paused: the budget is reached."));
      call ??= this.request(turn, question, images);
      const { message, reply, bill } = await takeSample(turn, call, true);
      turn.log.append(bill);
      addCall(totals, bill);
      if (message.content.trim() && !message.tool_calls) {
        const cost = t("{0} · not added to the history", formatCost(totals, this.chat.settings().currency));
        return {
          text: message.content,
          footer: reply.finish === "stop" ? cost : `${t("The answer is cut off.")} ${cost}`,
        };
      }
      turn.emit({ kind: "discard", stopped: false });
      const refusals = (message.tool_calls ?? []).map(({ id }) => toolAnswer(id, NO_TOOLS));
      if (refusals.length > 0) call.request.messages = [...call.request.messages, message, ...refusals];
    }
    throw new Failure("no-answer", t("The model gave no answer without its tools. Send the question as a message."));
  }

  private request(turn: Turn, question: string, images: string[]): PreparedCall {
    const { history, log } = turn;
    if (!history.prefix) return standAlone("aside", INSTRUCTION, withImages(question, images));
    // What waits for the next request, such as the output of the user's own command, is often what is asked about.
    const delivered = log.path.findLastIndex((record) => record.type === "user" && record.notes);
    const notes = log.path.slice(delivered + 1).flatMap((record) => (record.type === "note" ? record.text : []));
    const content = withImages([...[...notes, INSTRUCTION].map(noteText), question].join("\n"), images);
    const running = history.openCalls.map(({ id }) => toolAnswer(id, "No result yet."));
    const call = extendChat(turn, "aside", wellFormed<HistoryMessage[]>([...running, { role: "user", content }]));
    call.request.maxTokens = promptRoom(turn).maxTokens;
    return call;
  }
}

/** The question as its card shows it, with the names of what went with it. */
function quoted({ text, attachments, images }: Message): string {
  const labels = [...attachments.map(({ label }) => label), ...images.map((_, index) => t("Image {0}", index + 1))];
  return labels.length > 0 ? `${text} (${labels.join(", ")})` : text;
}

function toolAnswer(id: string, content: string): HistoryMessage {
  return { role: "tool", tool_call_id: id, content };
}

/** A terminal cannot redraw a card, so there it is shown only once it is whole. */
class AnswerCard {
  text = "";
  private status = t("Thinking…");
  private frame: NodeJS.Timeout | undefined;

  constructor(
    private readonly chat: Needs,
    private readonly id: string,
    private readonly question: string,
  ) {}

  follow(event: LoopEvent): void {
    if (event.kind === "text") this.text += event.text;
    else if (event.kind === "discard" && !event.stopped) this.text = "";
    else if (event.kind === "retry") this.status = event.error.message;
    else return;
    this.frame ??= setTimeout(() => this.draw(), FRAME_MS);
  }

  draw(): void {
    this.frame = undefined;
    if (!this.chat.frontEnd.can.redraw) return;
    const stop: Action = { label: t("Stop"), intent: { kind: "stopSideQuestion", item: this.id } };
    this.chat.view.show(this.item(this.text, this.text ? "" : this.status, [stop]), this.id);
  }

  finish(text: string, footer: string): void {
    clearTimeout(this.frame);
    this.chat.view.keep(this.item(text, footer), this.id);
  }

  remove(): void {
    clearTimeout(this.frame);
    this.chat.view.list.remove(this.id);
  }

  private item(text: string, footer: string, actions?: Action[]): CardItem {
    const markdown = `> ${escapeMarkdown(this.question)}\n\n${this.chat.redact(text)}`;
    const rows = footer ? [{ label: "", detail: footer }] : undefined;
    return { kind: "card", title: t("Side question"), markdown, rows, actions };
  }
}

export const sideQuestionsFeature = defineFeature({
  create: (chat: Needs) => ({ sideQuestions: new SideQuestions(chat) }),
  commands: [
    {
      name: "btw",
      usage: "QUESTION",
      description: () => t("Ask a side question that does not enter the history"),
      whileBusy: true,
      take: (chat, message) => chat.sideQuestions.ask(message),
      run: (chat, args) => chat.sideQuestions.ask(messageOf({ text: args.trim() })),
    },
  ],
  intents: { stopSideQuestion: ({ sideQuestions }, { item }) => sideQuestions.stop(item) },
});
