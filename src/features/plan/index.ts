import { completeWords, readSwitch } from "../../chat/commands/slash";
import { defineFeature, type Services } from "../../chat/feature";
import { t } from "../../support/l10n";
import { Planning } from "./planning";

type Needs = Services<
  "log" | "workspace" | "tools" | "view" | "title" | "unsent" | "questions" | "briefing" | "permissions" | "turns"
>;

export const planFeature = defineFeature({
  create: (chat: Needs) => ({ planning: new Planning(chat) }),
  commands: [
    {
      name: "plan",
      usage: "[on|off|close]",
      description: () => t("Only read until a plan is approved"),
      whileBusy: true,
      needsWorkspace: true,
      complete: completeWords("on", "off", "close"),
      run({ planning, permissions, view }, args) {
        if (args.toLowerCase() === "close") return planning.closeChecklist();
        const isOn = readSwitch("plan", args, permissions.now().planMode);
        permissions.setPlanMode(isOn);
        const on = t("Plan mode is on: nothing changes until you approve a plan.");
        view.notice("plan-mode", isOn ? on : t("Plan mode is off."));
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
