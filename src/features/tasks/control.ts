// Gives, changes and cancels tasks by writing to their logs. Whoever runs one reads it there.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import type { Services } from "../../chat/feature";
import { peakEndsAt } from "../../cost/prices";
import { ChatFile, newHeader } from "../../log/chat-file";
import { locateChat, newChatName, readTitle, safeChatName, titleFrom, writeTitle } from "../../log/chat-folder";
import { ChatLog } from "../../log/chat-log";
import { hasBegun, setTaskStatus, TASK, TASK_STATUS, ticketIn, writeTicket } from "../../log/task";
import type { StoredTask, TaskStatus } from "../../log/task";
import { splitCommand } from "../../protocol/intents";
import { message as messageSchema, type Message } from "../../protocol/message";
import type { TaskRequest, Tasks } from "../../protocol/tasks";
import { Failure } from "../../support/errors";
import { parseJson } from "../../support/json";
import { t } from "../../support/l10n";

/** The chat whose key, settings and trust a task gets. */
export type Giver = Services<
  "frontEnd" | "identity" | "settings" | "config" | "redact" | "apiKey" | "options" | "messages"
>;

interface TaskChat {
  file: string;
  log: ChatLog;
}

/** What an off-peak task waits for, where prices are at their peak now. */
export function peakWait({ options }: Services<"options">): Pick<TaskStatus, "notBefore" | "peakAt"> | undefined {
  const notBefore = peakEndsAt(Date.now());
  return notBefore && options.charge(options.current().model)?.peak ? { notBefore, peakAt: Date.now() } : undefined;
}

export function messageIn(log: ChatLog, { message = "" }: StoredTask): Message {
  const stored = messageSchema.safeParse(parseJson(log.blobs.get(message)?.toString() ?? "")).data;
  if (stored) return stored;
  throw new Error(t("The stored copy of a waiting task is missing or damaged. Cancel it, and send it again."));
}

export class TaskControl implements Tasks {
  constructor(private readonly giver: Giver) {}

  async add({ message, offPeak = false, name = newChatName() }: TaskRequest): Promise<string> {
    await this.check(message);
    const { file, log } = this.open(name);
    const task = { id: randomBytes(6).toString("hex"), ...this.stored(log, message), offPeak, givenAt: Date.now() };
    log.setFact(TASK, { ...task, account: "", runner: "", setup: {} });
    if (!readTitle(file)) await writeTitle(file, task.text);
    setTaskStatus(file, log, { kind: "waiting", ...(offPeak && peakWait(this.giver)) });
    return safeChatName(name);
  }

  async cancel(name: string): Promise<void> {
    const { file, log } = this.find(name);
    setTaskStatus(file, log, { kind: "cancelled", detail: t("Cancelled.") });
  }

  async start(name: string): Promise<void> {
    const { file, log, task } = this.find(name);
    const offPeak = task.offPeak && log.lastingFact(TASK_STATUS)?.kind !== "waiting";
    log.setFact(TASK, { ...task, offPeak });
    setTaskStatus(file, log, { kind: "waiting", ...(offPeak && peakWait(this.giver)) });
  }

  async edit(name: string, text: string): Promise<void> {
    const { file, log, task } = this.find(name);
    if (hasBegun(log, task))
      throw new Error(t("That task has begun, so it cannot be edited. Send a message to add to it."));
    const message = { ...messageIn(log, task), text, shown: undefined };
    await this.check(message);
    log.setFact(TASK, { ...task, ...this.stored(log, message) });
    if (readTitle(file) === titleFrom(task.text)) await writeTitle(file, this.giver.redact(text));
    writeTicket(file, log);
  }

  private async check(message: Message): Promise<void> {
    if (!message.shown && splitCommand(message.text.trim())?.name === "!")
      throw new Error(t("Only a message can wait for off-peak hours, and this is a command."));
    await this.giver.messages.check(message);
  }

  private stored(log: ChatLog, message: Message): Pick<StoredTask, "text" | "message"> {
    const { redact } = this.giver;
    return { text: redact(message.shown ?? message.text), message: log.blobs.put(redact(JSON.stringify(message))) };
  }

  private open(name: string): TaskChat {
    const { frontEnd, identity } = this.giver;
    const file = locateChat(frontEnd.home, identity.roots, name);
    const header = newHeader(safeChatName(name), identity.roots, identity.roots.length > 0 ? "code" : "chat");
    return { file, log: new ChatLog(new ChatFile(file, header)) };
  }

  private find(name: string): TaskChat & { task: StoredTask } {
    const chat = this.open(name);
    const task = chat.log.lastingFact(TASK);
    if (task && ticketIn(chat.log)) return { ...chat, task };
    if (task && fs.existsSync(chat.file)) throw new Failure("not-found", t("The task {0} has ended already.", name));
    throw new Failure("not-found", t("This folder has no task named {0}.", name));
  }
}
