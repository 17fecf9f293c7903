// A task waits in the chat's log. Whichever window finds it due takes the chat's lock, and strikes it off before it
// sends it, so it starts once. When the peak returns, the turn pauses and the rest of the task waits in its place.
import { randomBytes } from "node:crypto";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatClock, formatMoney } from "../../cost/format";
import { chargeFor, peakEndsAt } from "../../cost/prices";
import { titleFrom } from "../../log/chat-folder";
import { factIn, factKey } from "../../log/chat-log";
import type { TurnOutcome } from "../../log/records";
import { waitsForUser } from "../../loop/run-tools";
import { SUSPENDED } from "../../loop/turn";
import { commandAction, splitCommand } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import { laterBox, message as messageSchema, type Message } from "../../protocol/message";
import type { OffPeakState, WaitingTask } from "../../protocol/state";
import { codeOf, explain } from "../../support/errors";
import { t } from "../../support/l10n";

export type ScheduleNeeds = Services<
  | "frontEnd"
  | "identity"
  | "log"
  | "history"
  | "settings"
  | "redact"
  | "view"
  | "options"
  | "title"
  | "unsent"
  | "messages"
  | "turns"
  | "commands"
>;

/** A timer stands still while the machine sleeps, so the clock is read this often. */
const LOOK_EVERY_MS = 15_000;

/** The calls after the record `since` would have cost what they did at the time `peakAt`. */
interface Saving {
  since: string;
  peakAt: number;
}

interface Task extends Omit<WaitingTask, "paused"> {
  /** Names the whole message. The rest of a paused task has none. */
  blob?: string;
  /** For a task that has begun, `since` is known. */
  saving?: Partial<Saving>;
}

interface Running {
  text: string;
  saving?: Saving;
  isPausing?: boolean;
}

const WAITING = factKey<Task[]>("offPeakTasks");

function waitingText(chat: ScheduleNeeds, tasks: readonly Task[], startsAt: number | undefined): string | undefined {
  const [first] = tasks;
  if (!first || startsAt === undefined) return undefined;
  const time = formatClock(startsAt);
  const sentences = [
    first.blob
      ? t("It starts at {0}, when prices halve.", time)
      : t("Paused for the peak hours. It goes on at {0}.", time),
    tasks.length > 1 && t("{0} more will follow.", tasks.length - 1),
    chat.frontEnd.flags?.offPeak || !chat.identity.file
      ? t("It is lost if this window or terminal is closed before then.")
      : t("VS Code must be running then, with this folder open, or this chat in a terminal."),
  ];
  return sentences.filter(Boolean).join(" ");
}

/** A task goes to the model as it stands, so a command in its place would never run. */
function refuseCommand(chat: ScheduleNeeds, text: string): void {
  const name = splitCommand(text.trim())?.name;
  if (chat.commands.named(name ?? ""))
    throw new Error(t("Only a message can wait for off-peak hours, and this is a command."));
}

/** Holds messages until DeepSeek's prices halve, and keeps their turns out of the peak. */
export class Schedule implements ChatPart {
  private running: Running | undefined;
  /** A turn that follows it up keeps out of the peak too. */
  private lastRun: { text: string } | undefined;
  private announced: { id: string; text: string } | undefined;
  /** A script starts no task but its own. */
  private readonly own = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(private readonly chat: ScheduleNeeds) {}

  get tasks(): Task[] {
    return this.chat.log.lastingFact(WAITING) ?? [];
  }

  /** When prices halve; undefined where they are not at their peak, or have none. */
  get startsAt(): number | undefined {
    const { options } = this.chat;
    const endsAt = peakEndsAt(Date.now());
    return endsAt !== undefined && options.charge(options.current().model)?.peak ? endsAt : undefined;
  }

  private get startable(): Task[] {
    return this.tasks.filter(({ id }) => this.own.has(id) || !this.chat.frontEnd.flags?.scripted);
  }

  start(): void {
    this.announce();
    this.lookIn(0);
    // Another window may add one.
    this.chat.log.onRecord((record) => {
      if (!factIn(record, WAITING)) return;
      this.announce();
      this.lookIn(LOOK_EVERY_MS);
    });
  }

  async add(given: Message): Promise<void> {
    const { chat } = this;
    refuseCommand(chat, given.text);
    await chat.messages.check(given);
    const { startsAt } = this;
    const saving = startsAt === undefined ? undefined : { peakAt: Date.now() };
    const task = this.append({ ...this.stored(given), saving });
    if (!chat.log.last("user", ({ typed }) => typed !== undefined) && this.tasks.length === 1)
      await chat.title.rename(task.text);
    if (startsAt !== undefined) return;
    if (chat.options.atGateway())
      chat.view.notice("no-off-peak-price", t("A gateway has no off-peak price, so it starts now."));
    else
      chat.view.notice("starts-now", t("Prices are not at their peak, so it starts now. It pauses if the peak comes."));
    await this.startDue();
  }

  async edit(id: string, text: string): Promise<void> {
    const { chat } = this;
    refuseCommand(chat, text);
    const task = this.find(id);
    if (!task.blob) throw new Error(t("That task has begun, so it cannot be edited. Send a message to add to it."));
    const edited = { ...task, ...this.stored({ ...this.messageOf(task.blob), text, shown: undefined }) };
    this.save(this.tasks.map((other) => (other === task ? edited : other)));
    if (chat.title.current() === titleFrom(task.text)) await chat.title.rename(edited.text);
  }

  cancel(id: string): void {
    const task = this.find(id);
    this.save(this.tasks.filter((other) => other !== task));
  }

  /** At any price. */
  startNow(id: string): Promise<void> {
    return this.chat.turns.exclusively(() => this.run(this.find(id), this.startsAt === undefined));
  }

  async beforeRequest(): Promise<boolean> {
    if (this.chat.turns.inTurn && this.chat.log.last("turnStart")?.followsUp) this.running ??= this.lastRun;
    if (this.running && this.startsAt !== undefined) this.running.isPausing = true;
    return !this.running?.isPausing;
  }

  afterTurn(outcome: TurnOutcome): void {
    const { running, chat } = this;
    [this.running, this.lastRun] = [undefined, running && { text: running.text }];
    if (!running) this.giveUpPaused();
    else if (running.isPausing && outcome === "paused") {
      const { saving = { since: chat.log.records.at(-1)?.id ?? "", peakAt: Date.now() } } = running;
      this.pause({ ...running, saving });
    } else if (running.saving) this.showSaving(running.saving);
  }

  resumesTurn(): boolean {
    return this.tasks.some(({ blob }) => !blob);
  }

  state(): OffPeakState {
    const { startsAt } = this;
    const waiting = this.tasks.map(({ id, text, attached, images, blob }) => ({
      id,
      text,
      attached,
      images,
      paused: !blob,
    }));
    return { waiting, startsAt: startsAt === undefined ? undefined : formatClock(startsAt) };
  }

  /** A task that a reload cuts short goes on by itself. One of `run --off-peak` ends with its process. */
  dispose(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    if (this.chat.frontEnd.flags?.offPeak) {
      if (this.tasks.some(({ id }) => this.own.has(id))) this.save(this.tasks.filter(({ id }) => !this.own.has(id)));
    } else if (this.running) this.pause(this.running);
  }

  private pause({ text, saving }: Running): void {
    this.append({ text, attached: [], images: 0, saving }, true);
  }

  private append(fields: Omit<Task, "id">, first = false): Task {
    const task = { ...fields, id: randomBytes(4).toString("hex") };
    this.own.add(task.id);
    this.save(first ? [task, ...this.tasks] : [...this.tasks, task]);
    return task;
  }

  private find(id: string): Task {
    const task = this.tasks.find((each) => each.id === id) ?? (id.length < 4 ? this.tasks[Number(id) - 1] : undefined);
    if (!task) throw new Error(t("That task is not waiting any more. /waiting lists those that are."));
    return task;
  }

  private stored(given: Message): Omit<Task, "id"> {
    const { chat } = this;
    return {
      blob: chat.log.blobs.put(chat.redact(JSON.stringify(given))),
      text: chat.redact(given.shown ?? given.text),
      attached: given.attachments.filter(({ implicit }) => !implicit).map(({ label }) => label),
      images: given.images.length,
    };
  }

  private messageOf(blob: string): Message {
    const json = this.chat.log.blobs.get(blob)?.toString();
    if (!json)
      throw new Error(t("The stored copy of a waiting task is missing or damaged. Cancel it, and send it again."));
    return messageSchema.parse(JSON.parse(json));
  }

  private save(tasks: Task[]): void {
    this.chat.log.setFact(WAITING, tasks);
  }

  /** One notice stands for all that waits. It follows the list and the clock, so it is there after a reload too. */
  private announce(): void {
    const { chat, announced } = this;
    const text = this.isClosed ? undefined : waitingText(chat, this.startable, this.startsAt);
    if (text === announced?.text) return;
    if (announced) chat.view.list.remove(announced.id);
    const code = this.startable[0]?.blob ? "task-waiting" : "task-paused";
    this.announced = text === undefined ? undefined : { text, id: chat.view.show(noticeItem(code, text)) };
  }

  /** The user has taken a paused task up by hand. A message of theirs may have been about something else. */
  private giveUpPaused(): void {
    const { chat } = this;
    if (this.tasks.every(({ blob }) => blob)) return;
    this.save(this.tasks.filter(({ blob }) => blob));
    const { path } = chat.log;
    const turn = path.slice(path.findLastIndex(({ type }) => type === "turnStart"));
    if (!turn.some((record) => record.type === "user" && record.typed !== undefined)) return;
    const goOn = commandAction(t("Go on off-peak"), "later", t("Go on with the task that was paused."));
    const text = t("Your message took the paused task's place, so that no longer goes on by itself.");
    const left = this.tasks.length;
    chat.view.keepWhile(chat.view.offer("task-replaced", text, [goOn]), () => this.tasks.length <= left);
  }

  private lookIn(ms: number): void {
    clearTimeout(this.timer);
    if (this.tasks.length === 0 || this.isClosed) return;
    const untilStart = (this.startsAt ?? Infinity) - Date.now();
    this.timer = setTimeout(() => void this.startDue(), Math.min(ms, untilStart));
  }

  private async startDue(): Promise<void> {
    const { chat } = this;
    const due = (): Task | undefined => {
      const [task] = this.startable;
      const isEdited = task && chat.unsent.box(laterBox(task.id)) !== undefined;
      // A question that a reload cut short is asked again at any hour. The turn pauses before its next request.
      const mayStart = this.startsAt === undefined || (!task?.blob && waitsForUser(chat));
      return mayStart && !isEdited ? task : undefined;
    };
    let hasLock = false;
    try {
      chat.log.catchUp();
      this.announce();
      if (!due() || chat.turns.busy) return;
      await chat.turns.exclusively(async () => {
        hasLock = true;
        for (let task; !chat.turns.signal?.aborted && (task = due());) await this.run(task, true);
      });
    } catch (error) {
      // Without the lock, another window is at work in this chat.
      if (hasLock) chat.view.show(noticeItem(codeOf(error), explain(error)), "off-peak-failure");
    } finally {
      this.lookIn(LOOK_EVERY_MS);
    }
  }

  /** For the holder of the chat. */
  private async run(task: Task, keepsOffPeak: boolean): Promise<void> {
    const { chat } = this;
    const taken = task.blob === undefined ? undefined : chat.unsent.take(this.messageOf(task.blob));
    this.save(this.tasks.filter(({ id }) => id !== task.id));
    chat.unsent.giveBackBox(laterBox(task.id));
    const { since = chat.log.records.at(-1)?.id ?? "", peakAt } = task.saving ?? {};
    const saving = peakAt === undefined ? undefined : { since, peakAt };
    this.running = keepsOffPeak ? { text: task.text, saving } : undefined;
    await (taken ? chat.turns.sendTaken(taken) : chat.turns.send());
    // A turn that could not begin has had no end.
    if (chat.turns.signal?.reason !== SUSPENDED) this.running = undefined;
  }

  private showSaving({ since, peakAt }: Saving): void {
    const { chat } = this;
    const { currency, prices } = chat.settings();
    const { records } = chat.log;
    let [paid, atPeak] = [0, 0];
    for (const record of records.slice(records.findLastIndex(({ id }) => id === since) + 1)) {
      if (record.type !== "call") continue;
      paid += record.charge?.total[currency] ?? 0;
      atPeak += chargeFor(record.model, record.usage, peakAt, prices, record.gateway)?.total[currency] ?? 0;
    }
    if (atPeak <= paid) return;
    const [cost, saved] = [formatMoney(paid, currency), formatMoney(atPeak - paid, currency)];
    chat.view.keep(noticeItem("off-peak-saved", t("Off-peak, this task cost {0} and saved {1}.", cost, saved)));
  }
}
