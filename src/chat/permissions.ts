import { contenders } from "../log/attempts";
import { factKey, type ChatLog } from "../log/chat-log";
import type { Proposal } from "../proposal/proposal";
import type { FrontEnd } from "../protocol/front-end";
import type { Settings } from "../protocol/settings";
import type { Permitted, QuestionOption } from "../protocol/state";
import { t } from "../support/l10n";
import type { ChatIdentity } from "./identity";
import type { Briefing } from "./turns/briefing";
import type { ChatPart } from "./part";
import type { View } from "./view/view";

export const PLAN_MODE = factKey<boolean>("planMode");

interface Needs {
  frontEnd: FrontEnd;
  identity: ChatIdentity;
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
    const { log, proposal, settings, frontEnd, identity } = this.chat;
    // The chat's own choice beats the setting.
    const isWanted = proposal !== undefined && (proposal.autoApply ?? settings().autoApply);
    return {
      planMode: log.lastingFact(PLAN_MODE) ?? false,
      // In an untrusted workspace every edit is reviewed, and of several attempts only the chosen one is applied.
      autoApply: isWanted && frontEnd.isTrusted() && contenders(identity.file) === 1,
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
