import { completeWords, readSwitch } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { messageOf, type Message } from "../../protocol/message";
import { codeOf, explain, needsFolder } from "../../support/errors";
import { t } from "../../support/l10n";
import { Planning } from "./planning";

type Needs = Services<
  "log" | "workspace" | "tools" | "view" | "title" | "unsent" | "questions" | "briefing" | "permissions" | "turns"
>;

const WORDS = ["on", "off", "close"];

function switchTo({ permissions, view }: Needs, isOn: boolean): void {
  permissions.setPlanMode(isOn);
  const on = t("Plan mode is on: nothing changes until you approve a plan.");
  view.notice("plan-mode", isOn ? on : t("Plan mode is off."));
}

async function planTask(chat: Needs, task: Message): Promise<void> {
  if (!chat.workspace) throw needsFolder();
  if (!chat.permissions.now().planMode) switchTo(chat, true);
  // A turn hands back by itself what it cannot send.
  await chat.turns.submit(task).catch((error: unknown) => chat.view.notice(codeOf(error), explain(error)));
}

export const planFeature = defineFeature({
  create: (chat: Needs) => ({ planning: new Planning(chat) }),
  commands: [
    {
      name: "plan",
      usage: "[on|off|close|TASK]",
      description: () => t("Only read until a plan is approved"),
      whileBusy: true,
      needsWorkspace: true,
      words: WORDS,
      complete: completeWords(...WORDS),
      take: planTask,
      run(chat, args) {
        const word = args.toLowerCase();
        if (word === "close") return chat.planning.closeChecklist();
        if (word && !WORDS.includes(word)) return planTask(chat, messageOf({ text: args }));
        switchTo(chat, readSwitch("plan", args, chat.permissions.now().planMode));
      },
    },
    {
      name: "apply-plan",
      description: () => t("Approve the plan and carry it out"),
      whileBusy: true,
      needsWorkspace: true,
      async run({ planning, questions, turns }) {
        if (questions.current?.topic === "plan") return questions.answer(questions.current.id, { option: "approve" });
        await turns.exclusively((signal) => planning.applyWaiting(signal));
      },
    },
  ],
  slice: { key: "plan", read: ({ planning }) => planning.checklist() },
});
