import { factKey, type ChatLog } from "../log/chat-log";
import type { Proposal } from "../proposal/proposal";
import type { FrontEnd } from "../protocol/front-end";
import type { Settings } from "../protocol/settings";
import type { Permitted, QuestionOption } from "../protocol/state";
import { t } from "../support/l10n";
import type { Briefing } from "./turns/briefing";
import type { ChatPart } from "./part";
import type { View } from "./view/view";

export const PLAN_MODE = factKey<boolean>("planMode");

interface Needs {
  frontEnd: FrontEnd;
  log: ChatLog;
  settings: () => Settings;
  proposal: Proposal | undefined;
  view: View;
  briefing: Briefing;
}

/** What the model may do now. Whoever guards a tool, and whoever shows a switch, reads it here. */
export class ModelPermissions implements ChatPart {
  private runsTask = false;
  private commandsAsk = false;

  constructor(private readonly chat: Needs) {}

  now(): Permitted {
    const { log, proposal, settings, frontEnd } = this.chat;
    return {
      planMode: log.lastingFact(PLAN_MODE) ?? false,
      // The chat's own choice beats the setting. In an untrusted workspace every edit is reviewed.
      autoApply: proposal !== undefined && (proposal.autoApply ?? settings().autoApply) && frontEnd.isTrusted(),
      runsTask: this.runsTask,
      commandsAsk: this.commandsAsk,
    };
  }

  setPlanMode(on: boolean): void {
    if (on !== this.now().planMode) this.chat.log.setFact(PLAN_MODE, on);
    this.chat.briefing.changed();
  }

  setCommandsAsk(ask: boolean): void {
    this.commandsAsk = ask;
  }

  letTaskRun(): void {
    this.runsTask = this.chat.frontEnd.isTrusted();
    this.chat.view.redraw();
  }

  afterTurn(): void {
    this.runsTask = false;
  }
}

/** The answer that leads to `letTaskRun`. */
export function taskOption(label: string): QuestionOption {
  const detail = t(
    "Until this turn ends, edits are applied unseen and commands run without a question. Secrets, outside paths and git that destroys work still ask.",
  );
  return { id: "task", label, detail };
}
