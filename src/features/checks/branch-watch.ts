// Edits are made for one branch. When the user switches, both sides are told, and Apply asks.
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { allPending } from "../../chat/review";
import { factKey } from "../../log/chat-log";
import { noticeItem } from "../../protocol/items";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { revealInvisible } from "../../support/terminal-text";
import type { ToolArgs } from "../../tools/tool";
import { branchesOf } from "./head";

type Needs = Services<"frontEnd" | "log" | "proposal" | "view" | "briefing" | "questions" | "permissions">;

/** The branch that the chat's work is meant for, and the one that was seen last. */
const BRANCH = factKey<{ meant: string; seen: string }>("branch");

export class BranchWatch implements ChatPart {
  private inTurn = false;

  constructor(private readonly chat: Needs) {}

  start(): void {
    this.chat.proposal?.onWillApply(() => this.confirm());
  }

  async beforeStep(): Promise<void> {
    await this.look();
    this.inTurn = true;
  }

  /** The model's own git, on the real files. */
  async afterTool(name: string, { command, needs }: ToolArgs): Promise<void> {
    const isReal = needs === "direct" || this.chat.permissions.now().commandsAsk;
    if (name === "run_command" && isReal && /\b(checkout|switch|rebase|bisect|branch|init)\b/.test(String(command)))
      await this.afterApply();
  }

  /** The commits that were applied may have gone to another branch. */
  async afterApply(): Promise<void> {
    const now = await this.now();
    this.remember(now, now);
  }

  async afterTurn(): Promise<void> {
    await this.look().finally(() => (this.inTurn = false));
  }

  private async now(): Promise<string> {
    const { proposal, frontEnd } = this.chat;
    return frontEnd.isTrusted()
      ? branchesOf(proposal?.workspace.roots ?? [], frontEnd.env, proposal?.workspace.frozen)
      : "";
  }

  private remember(meant: string, seen: string): void {
    const was = this.chat.log.lastingFact(BRANCH);
    if (seen && (was?.meant !== meant || was.seen !== seen)) this.chat.log.setFact(BRANCH, { meant, seen });
  }

  private async look(): Promise<void> {
    const { log, proposal, view, briefing } = this.chat;
    const now = await this.now();
    if (!proposal || !now) return;
    const { meant, seen } = log.lastingFact(BRANCH) ?? { meant: now, seen: now };
    const isAtWork = this.inTurn || allPending(proposal).length > 0;
    this.remember(isAtWork ? meant : now, now);
    if (now === seen) return;
    briefing.tell(`The user switched from branch ${seen} to ${now}, so files that you have read may differ now.`);
    if (!isAtWork || now === meant) return;
    const text = t("You are now on the branch {0}, and this chat's work began on {1}.", now, meant);
    view.keepWhile(view.show(noticeItem("branch-switched", revealInvisible(text))), () => {
      const branch = log.lastingFact(BRANCH);
      return branch?.meant === meant && branch.seen === now;
    });
  }

  private async confirm(): Promise<void> {
    const [meant, now] = [this.chat.log.lastingFact(BRANCH)?.meant, await this.now()];
    if (!meant || !now || now === meant) return;
    const question = {
      title: revealInvisible(t("Apply on the branch {0}?", now)),
      detail: revealInvisible(t("These edits were made for {0}.", meant)),
    };
    if (!(await this.chat.questions.confirm({ ...question, yes: t("Apply here"), no: t("Cancel") })))
      throw new Failure("other-branch", t("Nothing was applied. Switch back to {0}, or apply again.", meant));
    await this.look();
    this.remember(now, now);
  }
}
