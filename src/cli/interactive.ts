import type { Key } from "node:readline";
import { formatPercent } from "../cost/format";
import { splitCommand, type Answer } from "../protocol/intents";
import {
  LONG_TURN_MS,
  type ChatEvent,
  type ChatState,
  type FileChoice,
  type Question,
  type QuestionOption,
} from "../protocol/state";
import { nameOfRunner } from "../protocol/runner";
import { t } from "../support/l10n";
import { oneLine } from "../support/text";
import type { Console, TerminalSession } from "./session";
import { filesText, questionText } from "./terminal/item-text";
import { columns } from "./terminal/layout";
import { Screen } from "./terminal/screen";
import { inert, isPlain } from "./terminal/style";

const YELLOW_AT = 0.5;
const RED_AT = 0.8;
const LONGEST_STATUS = 50;
const BELL = "\x07";

/** Takes a typed line for itself, or leaves it to be a message. */
interface LineReader {
  prompt: string;
  takes(line: string): boolean;
}

/** A person at a terminal. They can type during a turn, and only an exact key answers a question. */
export class InteractiveConsole implements Console {
  private readonly screen = new Screen((line, done) => void this.complete(line).then((found) => done(null, found)));
  readonly answers = this.screen;
  readonly others = this.screen;
  readonly recalls = true;
  readonly attended = true;
  private busySince: number | undefined;
  private session: TerminalSession | undefined;
  private claim: LineReader | undefined;
  private earlierLines: string[] = [];
  private pasting = false;

  /** `start` is a first command to run. With `once`, the console leaves after it. */
  async run(session: TerminalSession, start?: string, once = false): Promise<void> {
    const { input } = this.screen;
    this.session = session;
    session.onEvent((event) => this.take(event));
    input.on("line", (line) => this.takeLine(line));
    input.on("SIGINT", () => this.interrupt());
    input.on("history", (history) => void (this.screen.muted && history.shift()));
    process.stdin.on("keypress", (_text, key?: Key) => this.takeKey(key?.name));
    const closed = new Promise((resolve) => input.once("close", resolve));
    this.redraw();
    if (start) void this.send(start).then(() => once && input.close());
    else void session.takeUpTask();
    await closed;
  }

  lend<Result>(work: () => Result): Result {
    return this.screen.lend(work);
  }

  async answer(question: Question, over: AbortSignal): Promise<Answer | undefined> {
    this.screen.print(questionText(question, true, this.screen.paint));
    if (this.busySince !== undefined) process.stdout.write(BELL);
    const files = question.files && (await this.chooseFiles(question.files, over));
    if (question.files && !files) return over.aborted ? undefined : { option: optionFor(question, "n")?.id ?? "" };
    if (question.input) return { ...(await this.fillIn(question, over)), files };
    for (;;) {
      const line = await this.read(t("Your choice"), over, (typed) => {
        return optionFor(question, typed) !== undefined || (typed === "e" && question.document !== undefined);
      });
      if (line === undefined) return undefined;
      const option = optionFor(question, line);
      if (!option) await this.session?.chat.dispatch({ kind: "editDocument", question: question.id });
      else return { option: option.id, text: option.asksText && (await this.read(option.asksText, over)) };
    }
  }

  /** Resolves to nothing on `n`. */
  private async chooseFiles(files: FileChoice, over: AbortSignal): Promise<string[] | undefined> {
    const { rows, sets } = files;
    const { screen } = this;
    let chosen = new Set(rows.flatMap((row) => (row.chosen ? row.id : [])));
    if (rows.length === 1 && chosen.size === 1) return [...chosen];
    const letterOf = (index: number): string => String.fromCharCode("a".charCodeAt(0) + index);
    for (const [index, { label }] of sets.entries())
      screen.print(`  ${screen.paint("bold", `[${letterOf(index)}]`)} ${label}`);
    for (;;) {
      const line = (await this.read(t("Numbers tick or untick; Enter goes on; n cancels"), over))?.toLowerCase();
      if (line === undefined || line === "n") return undefined;
      if (line === "" || line === "y") return [...chosen];
      const set = sets.find((_, index) => letterOf(index) === line);
      const picked = set ? [] : line.split(/[\s,]+/).map((number) => rows[Number(number) - 1]);
      if (set) chosen = new Set(set.ids);
      if (picked.includes(undefined)) screen.print(t("Type numbers from 1 to {0}.", rows.length));
      else {
        for (const row of picked) if (row && !row.required && !chosen.delete(row.id)) chosen.add(row.id);
        screen.print(filesText(files, screen.paint, chosen));
      }
    }
  }

  private async fillIn({ input, options }: Question, over: AbortSignal): Promise<Answer> {
    const [yes, no] = ["yes", "no"].map((role) => options.find((option) => option.role === role));
    const hint = input?.value ? t("Enter keeps it; or type another, or n") : t("Type it; Enter alone skips");
    const reading = this.read(hint, over);
    this.screen.muted = input?.secret === true;
    const line = (await reading) ?? "n";
    if (this.screen.muted) {
      // Half of a key must neither show nor become a message.
      this.screen.clearInput();
      process.stdout.write("\n");
    }
    this.screen.muted = false;
    const text = line || input?.value;
    return line === "n" || !text ? { option: no?.id ?? "" } : { option: yes?.id ?? "", text };
  }

  private read(
    prompt: string,
    over: AbortSignal,
    wanted: (line: string) => boolean = () => true,
  ): Promise<string | undefined> {
    return new Promise((resolve) => {
      const settle = (line?: string): true => {
        if (this.claim === claim) this.claim = undefined;
        resolve(line);
        return true;
      };
      const claim: LineReader = { prompt, takes: (line) => wanted(line.trim()) && settle(line.trim()) };
      if (over.aborted) return resolve(undefined);
      over.addEventListener("abort", () => settle());
      this.claim = claim;
      this.redraw();
    });
  }

  private takeLine(line: string): void {
    const goesOn = line.endsWith("\\") && !this.pasting;
    this.earlierLines.push(goesOn ? line.slice(0, -1) : line);
    if (!goesOn && !this.pasting) {
      const text = this.earlierLines.splice(0).join("\n");
      if (!this.claim?.takes(text) && text.trim()) void this.send(text);
    }
    this.redraw();
  }

  private async send(text: string): Promise<void> {
    await this.session?.send(text);
    if (this.session?.exited) this.screen.input.close();
    this.redraw();
  }

  private takeKey(name: string | undefined): void {
    if (name === "paste-start" || name === "paste-end") this.pasting = name === "paste-start";
    if (name === "escape") void this.session?.chat.dispatch({ kind: "stop" });
  }

  private interrupt(): void {
    const { input } = this.screen;
    if (this.session?.chat.state().busy) return void this.session.chat.dispatch({ kind: "stop" });
    if (!input.line && this.earlierLines.length === 0) return input.close();
    this.earlierLines = [];
    this.screen.clearInput();
    this.redraw();
  }

  private take(event: ChatEvent): void {
    if (event.kind === "state") {
      this.busySince = event.state.busy ? (this.busySince ?? Date.now()) : undefined;
      this.redraw(event.state);
    }
    const wasLong = Date.now() - (this.busySince ?? Infinity) >= LONG_TURN_MS;
    if (event.kind === "turnEnd" && event.outcome !== "stopped" && wasLong) process.stdout.write(BELL);
    // A command that failed is one ↑ away, and would be in the way of the next one.
    if (event.kind !== "draft" || splitCommand(event.text)) return;
    if (this.screen.input.line || /\p{Cc}/u.test(event.text)) this.screen.print(t("Not sent: {0}", inert(event.text)));
    else this.screen.input.write(event.text);
  }

  private redraw(state: ChatState | undefined = this.session?.chat.state()): void {
    if (!state) return;
    const { paint } = this.screen;
    const marks = [
      state.permitted.planMode && t("plan"),
      state.permitted.autoApply && t("auto-apply"),
      state.permitted.runsTask && t("runs freely"),
    ];
    const { runner: where } = state.shell;
    const runner = where && where.kind !== "direct" ? paint("dim", nameOfRunner(where).toLowerCase()) : "";
    const full = state.context.used / state.context.window;
    const gauge = full < YELLOW_AT ? "" : paint(full < RED_AT ? "yellow" : "red", `${formatPercent(full)} /compact`);
    const queued = state.queued.length > 0 ? ` ${t("({0} queued)", state.queued.length)}` : "";
    const activity = oneLine(state.activity?.text ?? "…", Math.min(Math.floor(columns() / 2), LONGEST_STATUS));
    const doing = state.busy && !isPlain(process.env) ? inert(activity) + queued : "";
    const label = this.claim ? paint("yellow", inert(this.claim.prompt)) : paint("dim", doing);
    const parts = [
      runner,
      paint("yellow", marks.filter(Boolean).join(" ")),
      gauge,
      label,
      paint("cyan", this.earlierLines.length > 0 ? "…" : "›"),
    ];
    this.screen.setPrompt(`${parts.filter(Boolean).join(" ")} `);
  }

  private async complete(line: string): Promise<[string[], string]> {
    const { from, items } = (await this.session?.chat.complete(line)) ?? { from: 0, items: [] };
    const typed = line.slice(from);
    const inserts = items.map((item) => inert(item.insert));
    const extending = inserts.filter((insert) => insert.startsWith(typed));
    // readline can only extend what is typed, so a fuzzy match takes its place instead.
    return [extending.length > 0 ? extending : inserts.slice(0, 1), typed];
  }
}

function optionFor({ options }: Question, typed: string): QuestionOption | undefined {
  const word = typed.toLowerCase();
  if (/^[1-9]\d?$/.test(word)) return options[Number(word) - 1];
  return options.find(({ role }) => role !== undefined && (word === role || word === role.charAt(0)));
}
