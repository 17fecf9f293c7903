import readline from "node:readline";
import type { Answer } from "../protocol/intents";
import type { Question } from "../protocol/state";
import { t } from "../support/l10n";
import type { Console, TerminalSession } from "./session";
import { overlongLine } from "./stdin";
import { questionText } from "./terminal/item-text";
import { streamOutput, type Output } from "./terminal/output";

/** No option at all: a refusal that decides nothing more, so that a plan still waits for /apply-plan. */
const UNANSWERED: Answer = { option: "" };

export function leaveUnanswered(question: Question, output: Output): Answer {
  output.print(questionText(question, false, output.paint));
  output.print(output.paint("dim", t("No answer was given, so it is no.")));
  return UNANSWERED;
}

/** Input that is no terminal: one line at a time, each finished before the next is read. */
export class PipedConsole implements Console {
  readonly answers = streamOutput(process.stdout, process.env);
  readonly others = this.answers;
  readonly recalls = false;
  private readonly input = readline.createInterface({ input: process.stdin, crlfDelay: Infinity });
  private readonly lines = this.input[Symbol.asyncIterator]();
  private readonly overlong = overlongLine();
  private failure: Error | undefined;
  private peeked: Promise<string | undefined> | undefined;

  async run(session: TerminalSession): Promise<void> {
    // Any other line would refuse the question of a task that was only to be looked at.
    if (session.chat.state().task && /^[yn]$/i.test((await this.peek())?.trim() ?? "")) await session.takeUpTask();
    for (let line; !session.exited && (line = await this.peek()) !== undefined;) {
      this.peeked = undefined;
      await session.send(line);
      if (session.failures.length > 0 || (session.outcome ?? "done") !== "done") process.exitCode = 1;
    }
    if (this.failure) throw this.failure;
  }

  async answer(question: Question): Promise<Answer> {
    const { others } = this;
    others.print(questionText(question, false, others.paint));
    const line = (await this.peek())?.trim().toLowerCase();
    if (line !== "y" && line !== "n") {
      others.print(others.paint("dim", t("No answer was given, so it is no.")));
      return UNANSWERED;
    }
    this.peeked = undefined;
    const option = question.options.find(({ role }) => role === (line === "y" ? "yes" : "no"));
    return option ? { option: option.id, text: question.input?.value } : UNANSWERED;
  }

  private peek(): Promise<string | undefined> {
    return (this.peeked ??= Promise.race([this.lines.next(), this.overlong]).then((next) => {
      if (next instanceof Error) this.failure = next;
      return next instanceof Error ? undefined : (next.value as string | undefined)?.replace(/^\uFEFF/, "");
    }));
  }
}
