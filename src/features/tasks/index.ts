// A task is a chat that nobody watches. `control` writes one into a log of its own and starts a runner, `driver` takes
// it forward in whichever process has it, and `setup` keeps what was in force when it was given.
// The model sees nothing of this, but for one note where a task starts from another chat's history.
import { badUsage, type SlashCommand, type TaskWay } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatClock } from "../../cost/format";
import { foldersFor } from "../../log/chat-folder";
import { oldTasksIn } from "../../log/old-formats";
import { ticketsIn } from "../../log/task";
import { isAtWork } from "../../log/turn-lock";
import { commandAction, splitCommand } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { messageOf, TASK_BOX, type Message } from "../../protocol/message";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { TaskControl } from "./control";
import { Driver, type DriverNeeds } from "./driver";
import { OffPeakRun, TaskNotice, whenItStarts } from "./notices";
import { peakWait, type Giver } from "./setup";

type Needs = Giver & Services<"parts" | "view" | "unsent" | "commands"> & { tasks: { control: TaskControl } };

const USAGE = "[now N | edit N TEXT | cancel N]";

function openTasks({ frontEnd, identity }: Needs): ReturnType<typeof ticketsIn> {
  return ticketsIn(foldersFor(frontEnd.home, identity.roots)[0]);
}

function list(chat: Needs): void {
  const tasks = openTasks(chat);
  const rows = tasks.map((task, index): Row => {
    const isWaiting = task.status === "waiting";
    return {
      label: `${index + 1}. ${oneLine(task.text, 200)}`,
      detail: !isWaiting ? task.detail : isAtWork(task.file) ? t("Running") : whenItStarts(task),
      actions: [commandAction(t("Open"), "sessions", task.name)],
    };
  });
  if (rows.length === 0)
    return chat.view.notice("no-task-waiting", t("No task is waiting. /later TASK sends one when prices halve."));
  const markdown = chat.frontEnd.can.redraw ? undefined : `/waiting ${USAGE}`;
  const id = chat.view.show({ kind: "card", title: t("Waiting tasks"), rows, markdown });
  chat.view.keepWhile(id, () => JSON.stringify(openTasks(chat)) === JSON.stringify(tasks));
}

/** A task goes to the model as it stands, so a command in its place would never run. */
function refuseCommand({ commands }: Needs, text: string): void {
  const name = splitCommand(text.trim())?.name;
  if (name === "!" || commands.named(name ?? ""))
    throw new Error(t("Only a message can be a task, and this is a command."));
}

/** What only this front end can attach, such as the editor's problems, is read now. */
async function withOwnContext({ frontEnd, parts }: Needs, message: Message): Promise<Message> {
  const own = parts.filter((part) => frontEnd.parts?.some((Part) => part instanceof Part));
  const attachments = [...message.attachments];
  for (const part of own)
    attachments.push(...((await part.beforeSend?.(message.text, new AbortController().signal)) ?? []));
  return { ...message, attachments };
}

async function give(chat: Needs, message: Message, offPeak: boolean, { fresh, attempts }: TaskWay = {}): Promise<void> {
  const { identity, tasks, view, options } = chat;
  refuseCommand(chat, message.text);
  if (!identity.file) throw new Error(t("A task is stored, and this chat stores nothing. Start a /new one first."));
  const name = await tasks.control.add({
    message: await withOwnContext(chat, message),
    offPeak,
    attempts,
    from: fresh ? undefined : identity.name,
  });
  const when = whenItStarts({ ...(offPeak && peakWait(chat)), begun: false });
  const whyNow = options.atGateway()
    ? t("A gateway has no off-peak price, so it starts now.")
    : t("Prices are not at their peak, so it starts now. It pauses if the peak comes.");
  const text = [t("“{0}” is a task of its own now.", oneLine(message.text, 80)), when ?? (offPeak && whyNow)];
  const code = when ? "task-waiting" : offPeak && options.atGateway() ? "no-off-peak-price" : "starts-now";
  view.notice(code, text.filter(Boolean).join(" "), [commandAction(t("Open"), "sessions", name)]);
}

async function edit(chat: Needs, name: string, text: string): Promise<void> {
  try {
    refuseCommand(chat, text);
    await chat.tasks.control.edit(name, text.trim());
  } catch (error) {
    chat.unsent.giveBack(messageOf({ text }));
    throw error;
  } finally {
    chat.unsent.write(TASK_BOX);
  }
}

function sending(name: string, description: () => string, offPeak: boolean): SlashCommand<Needs> {
  return {
    ...{ name, usage: "[TASK]", description, whileBusy: true },
    take: (chat, message, way) => give(chat, message, offPeak, way),
    run: (chat, args) => (args.trim() ? give(chat, messageOf({ text: args.trim() }), offPeak) : list(chat)),
  };
}

const waiting: SlashCommand<Needs> = {
  name: "waiting",
  usage: USAGE,
  description: () => t("List, edit, cancel or start the tasks that have not ended"),
  whileBusy: true,
  async run(chat, args) {
    if (!args.trim()) return list(chat);
    const [, verb, given = "", text] = /^(now|edit|cancel)\s+(\S+)(?:\s+(.+))?$/is.exec(args.trim()) ?? [];
    const action = verb?.toLowerCase();
    if (!action || (action === "edit") !== (text !== undefined)) throw badUsage("waiting", USAGE);
    const name = (/^\d{1,3}$/.test(given) && openTasks(chat)[Number(given) - 1]?.name) || given;
    refuseCommand(chat, text ?? "");
    if (text !== undefined) await chat.tasks.control.edit(name, text);
    else await (action === "now" ? chat.tasks.control.start(name) : chat.tasks.control.cancel(name));
    list(chat);
  },
};

/** A chat of 0.2.0 may hold a list of waiting tasks. A script starts none but its own. */
function lifting(chat: DriverNeeds, control: TaskControl): ChatPart & { control: TaskControl } {
  const start = async (): Promise<void> => {
    if (chat.frontEnd.flags?.scripted || oldTasksIn(chat.log).length === 0) return;
    await control.liftOld(chat.identity.name);
    chat.log.catchUp();
    await control.resume();
  };
  return { control, start };
}

export const tasksFeature = defineFeature({
  create(chat: DriverNeeds) {
    const control = new TaskControl(chat);
    const driver = new Driver(chat, control);
    return { tasks: lifting(chat, control), driver, notice: new TaskNotice(chat), offPeakRun: new OffPeakRun(chat) };
  },
  commands: [
    sending("task", () => t("Send a task, which runs in a chat of its own"), false),
    sending("later", () => t("Send a task when prices halve"), true),
    waiting,
  ],
  intents: {
    runTask: ({ driver }) => driver.run(),
    startTask: ({ tasks, identity }) => tasks.control.start(identity.name),
    cancelTask: ({ tasks, identity }) => tasks.control.cancel(identity.name),
    editTask: (chat, { text }) => edit(chat, chat.identity.name, text),
  },
  slice: { key: "task", read: ({ driver }) => driver.state() },
});

export const offPeakFeature = defineFeature({
  create: (chat: Services<"options">) => ({ peak: { wait: () => peakWait(chat) } }),
  slice: {
    key: "offPeak",
    read({ peak }) {
      const wait = peak.wait();
      return { startsAt: wait && formatClock(wait.notBefore) };
    },
  },
});
