import { badUsage, type SlashCommand } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { commandAction } from "../../protocol/intents";
import type { Row } from "../../protocol/items";
import { laterBox, messageOf } from "../../protocol/message";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { Schedule, type ScheduleNeeds } from "./schedule";

type Needs = Services<"frontEnd" | "otherChats" | "view" | "unsent"> & { schedule: Schedule };

const USAGE = "[now N | edit N TEXT | cancel N]";

/** This chat's tasks, which the panel also shows above the input, and the other chats that have any. */
function list(chat: Needs): void {
  const { can } = chat.frontEnd;
  const { waiting, startsAt } = chat.schedule.state();
  const rows: Row[] = [
    ...waiting.map(({ text, paused }, index) => ({
      label: `${index + 1}. ${oneLine(text, 200)}`,
      detail: paused ? t("Paused") : undefined,
    })),
    ...chat.otherChats.waiting().map(({ name, title }) => ({
      label: title,
      detail: t("In another chat"),
      actions: [commandAction(t("Open"), "sessions", name)],
    })),
  ];
  if (rows.length === 0)
    return chat.view.notice("no-task-waiting", t("No task is waiting. /later TASK sends one when prices halve."));
  const title = startsAt ? t("Waiting until {0}", startsAt) : t("Waiting tasks");
  const id = chat.view.show({ kind: "card", title, rows, markdown: can.redraw ? undefined : `/waiting ${USAGE}` });
  const shown = JSON.stringify(waiting);
  chat.view.keepWhile(id, () => JSON.stringify(chat.schedule.state().waiting) === shown);
}

/** Empty text cancels the task. */
async function edit({ schedule, unsent }: Needs, { id, text }: { id: string; text: string }): Promise<void> {
  try {
    if (text.trim()) await schedule.edit(id, text.trim());
    else schedule.cancel(id);
  } catch (error) {
    unsent.giveBackBox(laterBox(id));
    throw error;
  }
  unsent.write(laterBox(id));
}

const later: SlashCommand<Needs> = {
  name: "later",
  usage: "[TASK]",
  description: () => t("Send a task when prices halve"),
  whileBusy: true,
  take: (chat, message) => chat.schedule.add(message),
  run: (chat, args) => (args.trim() ? chat.schedule.add(messageOf({ text: args.trim() })) : list(chat)),
};

const waiting: SlashCommand<Needs> = {
  name: "waiting",
  usage: USAGE,
  description: () => t("List, edit, cancel or start the tasks that wait for off-peak hours"),
  whileBusy: true,
  async run(chat, args) {
    if (!args.trim()) return list(chat);
    const [, action, id = "", text] = /^(now|edit|cancel)\s+(\w+)(?:\s+(.+))?$/is.exec(args.trim()) ?? [];
    if (!action || (action.toLowerCase() === "edit") !== (text !== undefined)) throw badUsage("waiting", USAGE);
    if (action.toLowerCase() === "now") return chat.schedule.startNow(id);
    await edit(chat, { id, text: text ?? "" });
    if (!chat.frontEnd.can.redraw) list(chat);
  },
};

export const offPeakFeature = defineFeature({
  create: (chat: ScheduleNeeds) => ({ schedule: new Schedule(chat) }),
  commands: [later, waiting],
  intents: { editWaiting: edit, startWaiting: ({ schedule }, { id }) => schedule.startNow(id) },
  slice: { key: "offPeak", read: ({ schedule }) => schedule.state() },
});
