import { createHash, randomUUID } from "node:crypto";
import type { ChatLog } from "../log/chat-log";
import type { History } from "../log/history";
import { ASKING } from "../loop/run-tools";
import type { FrontEnd } from "../protocol/front-end";
import type { Answer } from "../protocol/intents";
import { SEE_NEXT_MESSAGE } from "../protocol/message";
import type { Question, QuestionBody } from "../protocol/state";
import { t } from "../support/l10n";
import { revealInvisible } from "../support/terminal-text";
import type { ChatPart } from "./part";
import { QUESTION_BOX, type Unsent } from "./turns/unsent";
import type { View } from "./view/view";

interface Needs {
  frontEnd: FrontEnd;
  log: ChatLog;
  history: History;
  view: View;
  unsent: Unsent;
  holder: () => AbortSignal | undefined;
}

export type Reply = Answer & { document?: string };

interface Waiting {
  question: Question;
  settle(reply: Reply): void;
  /** Ends when the question does. */
  over: AbortController;
}

/** Puts questions to the user, one at a time. */
export class Questions implements ChatPart {
  private readonly waiting: Waiting[] = [];
  private dismissed = new AbortController();

  constructor(private readonly chat: Needs) {}

  get current(): Question | undefined {
    return this.waiting[0]?.question;
  }

  /** Rejects when `signal` ends, which by default is with the turn or command. Any unknown option means no. */
  async ask(body: QuestionBody, signal?: AbortSignal): Promise<Reply> {
    const { log, history, holder } = this.chat;
    const byTool = signal !== undefined && signal === holder() && history.openCalls.length > 0;
    if (byTool) log.setFact(ASKING, true);
    try {
      return await this.waitFor(body, signal ?? holder());
    } finally {
      // A call that was stopped or suspended at its question is known not to have run.
      if (byTool && !signal.aborted) log.setFact(ASKING, false);
    }
  }

  async confirm(
    { yes, no, ...question }: { title: string; detail?: string; warning?: string; yes: string; no: string },
    signal?: AbortSignal,
  ): Promise<boolean> {
    const options: QuestionBody["options"] = [
      { id: "yes", label: yes, role: "yes" },
      { id: "no", label: no, role: "no" },
    ];
    return (await this.ask({ ...question, topic: "confirm", options }, signal)).option === "yes";
  }

  /** A question that no turn waits on. Stop or `signal` closes it, and then there is no answer. */
  async askAside(body: QuestionBody, signal: AbortSignal): Promise<Reply | undefined> {
    const over = AbortSignal.any([signal, this.dismissed.signal]);
    return this.waitFor(body, over).catch(() => undefined);
  }

  dismissAside(): void {
    this.dismissed.abort();
    this.dismissed = new AbortController();
  }

  /** An answer to a question that is no longer open, as from a double click, decides nothing. */
  answer(id: string, answer: Answer): void {
    const entry = this.find(id);
    if (!entry) return;
    const { box, keptAs, document, files, options } = entry.question;
    if (options.some(({ id }) => id === answer.option)) {
      for (const name of [box, keptAs ?? box, files?.keptAs ?? box]) this.chat.unsent.write(name);
    }
    entry.settle({ ...answer, document });
  }

  answerWithMessage(): void {
    const { current } = this;
    const option = current?.options.find(({ takesMessage }) => takesMessage);
    if (!current || !option) return;
    const typed = this.chat.unsent.box(current.box)?.trim();
    this.answer(current.id, { option: option.id, text: [typed, SEE_NEXT_MESSAGE].filter(Boolean).join(" ") });
  }

  async editDocument(id: string): Promise<void> {
    const entry = this.find(id);
    const { frontEnd, unsent } = this.chat;
    if (entry?.question.keptAs) unsent.write(entry.question.keptAs, entry.question.document);
    if (entry) await this.edit(entry, frontEnd.editText);
  }

  shows(box: string): boolean {
    return this.waiting.some(({ question }) => question.box === box);
  }

  dispose(): void {
    for (const entry of this.waiting) entry.settle({ option: "" });
  }

  private async waitFor(body: QuestionBody, signal?: AbortSignal): Promise<Reply> {
    signal?.throwIfAborted();
    const { frontEnd, unsent } = this.chat;
    const over = new AbortController();
    const question = this.withTyping(body);
    try {
      return await new Promise<Reply>((settle, reject) => {
        const entry = { question, settle, over };
        this.waiting.push(entry);
        if (body.keptAs && unsent.box(body.keptAs) !== undefined) {
          void this.chat.view.warnOnFailure(() => this.edit(entry, frontEnd.resumeEditing));
        }
        signal?.addEventListener("abort", () => reject(signal.reason), { signal: over.signal });
        this.chat.view.redraw();
      });
    } finally {
      over.abort(signal?.reason);
      const index = this.waiting.findIndex((entry) => entry.over === over);
      this.waiting.splice(index, 1);
      if (question.box !== body.keptAs) unsent.giveBackBox(question.box);
      this.chat.view.redraw();
    }
  }

  /** The same question has the same box, so that what was typed at it is there again after a reload. */
  private withTyping(body: QuestionBody): Question {
    const { topic, title, code, document, keptAs, input } = body;
    const hash = createHash("sha1").update(JSON.stringify([topic, title, code, document]));
    const question = { ...body, id: randomUUID(), box: (input && keptAs) ?? QUESTION_BOX + hash.digest("hex") };
    const edited = keptAs && document !== undefined ? this.chat.unsent.box(keptAs) : undefined;
    return edited === undefined ? question : { ...question, document: edited };
  }

  private async edit(entry: Waiting, editor: FrontEnd["resumeEditing"]): Promise<void> {
    const { title, document, keptAs } = entry.question;
    if (document === undefined) return;
    const onChange = (changed: string): void => {
      entry.question = { ...entry.question, document: changed };
      if (keptAs) this.chat.unsent.write(keptAs, changed);
      this.chat.view.redraw();
    };
    await editor?.(title, document, onChange, entry.over.signal);
  }

  private find(id: string): Waiting | undefined {
    return this.waiting.find((entry) => entry.question.id === id);
  }
}

export const LISTED_FILES = 5;

/** Outside names for a question, which stay on one line and show every character. */
export function someOf(names: readonly string[]): string {
  const shown = revealInvisible(names.slice(0, LISTED_FILES).join(", ")).replaceAll("\n", " ");
  return names.length > LISTED_FILES ? t("{0} and {1} more", shown, names.length - LISTED_FILES) : shown;
}
