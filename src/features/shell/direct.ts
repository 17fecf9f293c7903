import fs from "node:fs";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { reviewOf } from "../../chat/review";
import { nearestFolders } from "../../proposal/near-path";
import { describeChanges } from "../../file-tools/command-changes";
import { ownPath } from "../../support/home";
import { t } from "../../support/l10n";
import { runChild } from "../../workspace/processes/child";
import { runInShell, type Ran, type RunOptions } from "./run";
import type { Order } from "./shell";
import { Tracker, whyLeftOut, type Tracked, type TrackedCommand } from "../../run/tracking/tracker";

type Needs = Services<"frontEnd" | "review" | "view" | "programs" | "briefing">;

interface Watch {
  card: string;
  tracked: TrackedCommand;
  remarks: string[];
}

/** Runs commands on the real files, and adds what they change to the applied edits, so that it can be undone. */
export class DirectRunner implements ChatPart {
  private tracker: Tracker | undefined;
  private readonly watches = new Set<Watch>();
  /** When the files were last looked at. */
  private lookedAt = 0;
  private applying: TrackedCommand | undefined;
  private lastRefusal = "";

  constructor(private readonly chat: Needs) {}

  async run(order: Order, options: RunOptions): Promise<Ran> {
    const { proposal } = reviewOf(this.chat);
    if (!fs.statSync(order.cwd, { throwIfNoEntry: false })?.isDirectory()) {
      const near = await nearestFolders(proposal.overlay(), order.cwd);
      throw new Error([`cwd: there is no folder ${order.cwd} on disk.`, ...near].join(" "));
    }
    const unseen = proposal.pending().length > 0 ? ["pending edits are not on disk"] : [];
    const watch = order.judged.verdict.readOnly ? undefined : await this.begin(order.card, options.signal);
    const ending = await runInShell(order, options, runChild).finally(() => watch && this.finish(watch));
    const remarks = watch?.remarks ?? [];
    return { ending, remarks: [...unseen, ...remarks], changedFiles: remarks.length > 0 };
  }

  /** What is applied while a command runs is not that command's doing. */
  async beforeApply(): Promise<void> {
    const running = [...this.watches].at(-1);
    if (!running) return;
    this.applying = await this.tracker?.begin();
    // It is recorded once the apply has let go of the proposal.
    if (this.applying) void this.record(this.applying.earlier, running);
  }

  async afterApply(): Promise<void> {
    await this.applying?.finish();
    this.applying = undefined;
  }

  /** A job that outlives its turn is watched no longer, or all that the user does next would pass for its work. */
  async afterTurn(): Promise<void> {
    for (const watch of [...this.watches]) {
      await this.finish(watch);
      for (const remark of watch.remarks.splice(0)) this.chat.briefing.tell(`A job that is still running: ${remark}`);
    }
  }

  async close(): Promise<void> {
    await this.tracker?.dispose();
  }

  private async begin(card: string, signal: AbortSignal): Promise<Watch> {
    const { programs, frontEnd } = this.chat;
    const storage = ownPath(frontEnd.home, "tracking");
    this.tracker ??= new Tracker({ roots: programs.roots(), storage, env: programs.environment() });
    const running = [...this.watches].at(-1);
    const tracked = await this.tracker.begin(signal);
    if (running) await this.record(tracked.earlier, running);
    this.lookedAt = Date.now();
    const watch = { card, tracked, remarks: [] };
    this.watches.add(watch);
    return watch;
  }

  private async finish(watch: Watch): Promise<void> {
    if (this.watches.delete(watch)) await this.record(await watch.tracked.finish(), watch);
  }

  private async record(tracked: Tracked, { card, remarks }: Watch): Promise<void> {
    const { chat } = this;
    const { proposal } = reviewOf(chat);
    const { workspace } = proposal;
    if (tracked.kind === "untracked") {
      if (tracked.message !== this.lastRefusal) chat.view.notice("warning", tracked.message);
      this.lastRefusal = tracked.message;
      return;
    }
    const saved = new Set(workspace.documents?.savedSince?.(this.lookedAt).map((file) => workspace.respell(file)));
    this.lookedAt = Date.now();
    const changes = tracked.changes.filter(({ file }) => !saved.has(file));
    const leftOut = [
      ...tracked.leftOut.map((each) => `${workspace.display(each.file)} (${whyLeftOut(each)})`),
      ...tracked.changes
        .filter(({ file }) => saved.has(file))
        .map(({ file }) => `${workspace.display(file)} (${t("you saved it meanwhile")})`),
    ];
    if (leftOut.length > 0)
      chat.view.notice(
        "warning",
        t("These changed while a command ran, and /undo leaves them alone: {0}", someOf(leftOut)),
      );
    if (changes.length === 0) return;
    remarks.push(`changed on disk: ${describeChanges(workspace, changes)}`);
    await chat.view.warnOnFailure(async () => {
      await proposal.applied.track(changes, card);
      await proposal.refresh(changes.map(({ file }) => file));
    });
  }
}
