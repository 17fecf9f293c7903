// Gives, changes and cancels tasks by writing to their logs. Whoever runs one reads it there.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { attemptsAt, attemptsOf, createAttempts, leadOf, type Attempts } from "../../log/attempts";
import { setTimeout as sleep } from "node:timers/promises";
import { ChatFile, companion, newHeader } from "../../log/chat-file";
import {
  foldersFor,
  locateChat,
  newChatName,
  readTitle,
  safeChatName,
  titleFrom,
  writeTitle,
} from "../../log/chat-folder";
import { ChatLog } from "../../log/chat-log";
import { clearOldTasks, oldTasksIn, oldWaitingChats } from "../../log/old-formats";
import {
  hasBegun,
  readTicket,
  setTaskStatus,
  TASK,
  TASK_STATUS,
  ticketIn,
  ticketsIn,
  writeTicket,
} from "../../log/task";
import type { StoredTask, TaskStatus } from "../../log/task";
import { isAtWork, isHeld } from "../../log/turn-lock";
import { message as messageSchema, messageOf, type Message } from "../../protocol/message";
import type { TaskRequest, Tasks } from "../../protocol/tasks";
import { explain, Failure, needsFolder } from "../../support/errors";
import { parseJson } from "../../support/json";
import { t } from "../../support/l10n";
import { withFileLock } from "../../support/storage";
import { freezeFor } from "./base";
import { FORK_NOTE, historyOf } from "./fork";
import { handOver, runnerLock } from "./hand-over";
import { isUnderWay, ownerOf, peakWait, setupOf, type Giver } from "./setup";

const STOPS_WITHIN_MS = 5000;
const STOP_POLL_MS = 25;

interface TaskChat {
  file: string;
  store: ChatFile;
  log: ChatLog;
}

/** Without `message`, the task is to finish the chat's last turn. `baseOf` is a task whose files it shares. */
type Request = Omit<TaskRequest, "message" | "name"> & { name: string; message?: Message; baseOf?: string };

export function messageIn(log: ChatLog, blob: string | undefined): Message | undefined {
  return messageSchema.safeParse(parseJson(log.blobs.get(blob ?? "")?.toString() ?? "")).data;
}

export class TaskControl implements Tasks {
  constructor(private readonly giver: Giver) {}

  async add({ name = newChatName(), attempts = 1, ...request }: TaskRequest): Promise<string> {
    await this.giver.messages.check(request.message);
    if (attempts > 1 && !this.giver.workspace) throw needsFolder();
    const { file } = this.open(name);
    const stored: TaskChat[] = [];
    // Or two that are given one name at the same moment would both find it free.
    await withFileLock(file, async () => {
      const several = this.attemptsAt(name);
      const chats = attempts > 1 ? createAttempts(file, attempts).chats : [(several && leadOf(several)) ?? { name }];
      for (const chat of chats) stored.push(await this.store({ ...request, name: chat.name, baseOf: stored[0]?.file }));
    });
    for (const chat of stored) await this.run(chat);
    return safeChatName(name);
  }

  async cancel(name: string): Promise<void> {
    const chats = this.findAll(name);
    for (const { file, log } of chats) setTaskStatus(file, log, { kind: "cancelled", detail: t("Cancelled.") });
    const isRunning = (): boolean => chats.some(({ file }) => isHeld(companion(file, "running")));
    for (let waited = 0; waited < STOPS_WITHIN_MS && isRunning(); waited += STOP_POLL_MS) await sleep(STOP_POLL_MS);
  }

  async start(name: string): Promise<void> {
    await this.giver.messages.check();
    for (const chat of this.findAll(name)) {
      const { file, log, task } = chat;
      const status = log.lastingFact(TASK_STATUS);
      if (status?.kind === "asking") throw new Error(t("That task waits for your answer. Open it."));
      const offPeak = task.offPeak && status?.kind !== "waiting";
      log.setFact(TASK, { ...task, ...ownerOf(this.giver), offPeak });
      setTaskStatus(file, log, this.waiting(offPeak));
      await this.run(chat);
    }
  }

  async edit(name: string, text: string): Promise<void> {
    const chats = this.findAll(name);
    if (chats.some(({ file, log, task }) => hasBegun(log, task) || isAtWork(file)))
      throw new Error(t("That task has begun, so it cannot be edited. Send a message to add to it."));
    for (const { file, log, task } of chats) {
      const message = messageOf({ ...messageIn(log, task.message), text, shown: undefined });
      await this.giver.messages.check(message);
      log.setFact(TASK, { ...task, ...this.stored(log, message) });
      if (readTitle(file) === titleFrom(task.text)) await writeTitle(file, this.giver.redact(text));
      writeTicket(file, log);
    }
  }

  /** For a task that this process has taken up, so that it goes on if this process does not. */
  async adopt(name: string): Promise<void> {
    const chat = this.find(name);
    const owner = ownerOf(this.giver);
    if (owner.account !== chat.task.account) chat.log.setFact(TASK, { ...chat.task, ...owner });
    writeTicket(chat.file, chat.log);
    await this.run(chat);
  }

  async resume(): Promise<string[]> {
    const { frontEnd, identity, apiKey } = this.giver;
    const [folder] = foldersFor(frontEnd.home, identity.roots);
    const old = oldWaitingChats(frontEnd.home, folder);
    if (old.length === 0 && !ticketsIn(folder).some(({ status }) => status === "waiting")) return [];
    await apiKey.reload();
    for (const name of old) await this.liftOld(name);
    const { account } = ownerOf(this.giver);
    const stranded: string[] = [];
    for (const ticket of ticketsIn(folder).filter(({ status }) => status === "waiting")) {
      if (account && !ticket.account) await this.adopt(ticket.name);
      else if (account && ticket.account === account) await handOver(this.giver, folder, ticket.runner);
      else if (!isHeld(runnerLock(frontEnd.home, folder, ticket.runner))) stranded.push(ticket.name);
    }
    return stranded;
  }

  /** In 0.2.0 a chat had a list of them. A paused one stays in that chat, which has its edits. */
  async liftOld(name: string): Promise<void> {
    const { file, log } = this.open(name);
    await withFileLock(file, async () => {
      log.catchUp();
      for (const { id, text, blob } of oldTasksIn(log)) {
        const message = blob === undefined ? undefined : (messageIn(log, blob) ?? messageOf({ text }));
        const own = message ? `${name.slice(0, 50)}-${id}` : name;
        if (this.open(own).log.lastingFact(TASK)) continue;
        await this.store({ name: own, message, offPeak: true, from: message && name }, text);
      }
      clearOldTasks(this.giver.frontEnd.home, file, log);
    });
  }

  private async store(
    { name, message, offPeak = false, from, delivery, baseOf }: Request,
    text = "",
  ): Promise<TaskChat> {
    const { giver } = this;
    let chat = this.open(name);
    if (isUnderWay(chat.log) || isAtWork(chat.file))
      throw new Failure("busy", t("The chat {0} is at work, or has a task that waits. Cancel that first.", name));
    if (from !== undefined && chat.log.records.length === 0) chat = this.fork(from, name);
    const { file, log } = chat;
    const setup: unknown = JSON.parse(giver.redact(JSON.stringify(setupOf(giver, delivery))));
    const task = { text, ...(message && this.stored(log, message)), offPeak, givenAt: Date.now(), setup };
    // What is applied as it goes has to be made for today's files.
    if (delivery?.apply) fs.rmSync(companion(file, "frozen"), { force: true });
    else if (baseOf && fs.existsSync(companion(baseOf, "frozen")))
      fs.copyFileSync(companion(baseOf, "frozen"), companion(file, "frozen"));
    else await freezeFor(giver, file, log);
    if (from !== undefined || !readTitle(file)) await writeTitle(file, task.text);
    log.setFact(TASK, { ...task, id: randomBytes(6).toString("hex"), ...ownerOf(giver) });
    setTaskStatus(file, log, this.waiting(offPeak));
    return chat;
  }

  private fork(from: string, name: string): TaskChat {
    const parent = this.open(from);
    const { records, blobs } = historyOf(parent.log);
    const { store } = this.open(name, parent.store.header.mode);
    for (const bytes of blobs) store.blobs.put(bytes);
    for (const record of records) store.write(record);
    const chat = this.open(name, parent.store.header.mode);
    if (chat.log.last("assistant") && store.header.mode === "code") chat.log.append({ type: "note", text: FORK_NOTE });
    return chat;
  }

  /** The task is stored by now, so a failure belongs to it, and not to whoever gave it. */
  private async run({ file, log }: TaskChat): Promise<void> {
    await handOver(this.giver, path.dirname(file), log.lastingFact(TASK)?.runner ?? "").catch((error: unknown) => {
      setTaskStatus(file, log, { kind: "failed", detail: explain(error) });
    });
  }

  private waiting(offPeak: boolean): TaskStatus {
    return { kind: "waiting", ...(offPeak && peakWait(this.giver)) };
  }

  private stored(log: ChatLog, message: Message): Pick<StoredTask, "text" | "message"> {
    const { redact } = this.giver;
    return { text: redact(message.shown ?? message.text), message: log.blobs.put(redact(JSON.stringify(message))) };
  }

  private open(name: string, mode: "code" | "chat" = this.giver.workspace ? "code" : "chat"): TaskChat {
    const { frontEnd, identity } = this.giver;
    const file = locateChat(frontEnd.home, identity.roots, name);
    const store = new ChatFile(file, newHeader(safeChatName(name), identity.roots, mode));
    return { file, store, log: new ChatLog(store) };
  }

  private attemptsAt(name: string): Attempts | undefined {
    return attemptsAt(locateChat(this.giver.frontEnd.home, this.giver.identity.roots, name));
  }

  /** What is asked of a task with attempts, or of one of them before any is chosen, is asked of all that are open. */
  private findAll(name: string): ReturnType<TaskControl["find"]>[] {
    const own = attemptsOf(this.open(name).file);
    const chats = (this.attemptsAt(name) ?? (own?.chosen ? undefined : own))?.chats ?? [{ name, file: "" }];
    const open = chats.filter(({ file }) => file && readTicket(file));
    return (open.length > 0 ? open : chats.slice(0, 1)).map((chat) => this.find(chat.name));
  }

  private find(name: string): TaskChat & { task: StoredTask } {
    const chat = this.open(name);
    const task = chat.log.lastingFact(TASK);
    if (task && ticketIn(chat.log)) return { ...chat, task };
    if (task) throw new Failure("not-found", t("The task {0} has ended already.", name));
    throw new Failure("not-found", t("This folder has no task named {0}.", name));
  }
}
