import { formatCount, formatMoney } from "../../cost/format";
import type { ChatLog } from "../../log/chat-log";
import type { History } from "../../log/history";
import { planShrinking, shrink, summarize } from "../../loop/compaction";
import { closeOpenCalls } from "../../loop/run-tools";
import { tokensIn, type KeptHistory } from "../../loop/summarized-history";
import { RequestRefused } from "../../loop/turn";
import { commandAction } from "../../protocol/intents";
import { noticeItem } from "../../protocol/items";
import type { Settings } from "../../protocol/settings";
import { t } from "../../support/l10n";
import type { ModelOptions } from "../model-options";
import type { View } from "../view/view";
import type { Briefing } from "./briefing";
import type { Requests } from "./requests";

interface Needs {
  log: ChatLog;
  history: History;
  settings: () => Settings;
  view: View;
  options: ModelOptions;
  briefing: Briefing;
  requests: Requests;
}

/** Makes the history shorter, and says what that cost and when it pays. */
export class Compaction {
  constructor(private readonly chat: Needs) {}

  shrinkResults(maxTokens: number): void {
    const { log, history, view } = this.chat;
    const plan = planShrinking(log, history, maxTokens);
    if (plan.savedTokens === 0) {
      const text = t("No tool result is longer than {0} tokens, so nothing changed.", formatCount(maxTokens));
      return view.notice("nothing-to-shorten", text, [commandAction(t("Summarise instead"), "compact", "summary")]);
    }
    const before = history.tokens();
    shrink(log, plan);
    view.notice("compaction-payback", this.payback(before, Math.max(0, before - plan.savedTokens), 0));
  }

  /** False where a budget forbade it. */
  async summarize(signal: AbortSignal, kept?: KeptHistory): Promise<boolean> {
    const { log, history, view, requests, briefing, settings } = this.chat;
    const turn = requests.turn(signal);
    closeOpenCalls(turn);
    await briefing.deliver();
    const [before, start] = [history.tokens(), log.records.length];
    // What no bill has counted yet is an estimate, which this chat's bills can correct.
    const scale = before / (history.prefixTokens() + tokensIn(history.entries));
    try {
      await summarize(turn, kept);
    } catch (error) {
      if (error instanceof RequestRefused) return false;
      throw error;
    }
    const { currency } = settings();
    const amounts = log.records
      .slice(start)
      .flatMap((record) =>
        record.type === "call" && record.purpose === "summary" ? [record.charge?.total[currency]] : [],
      );
    const paid = amounts.every((amount) => amount !== undefined) ? amounts.reduce((a, b) => a + b, 0) : undefined;
    view.keep(noticeItem("compaction-payback", this.payback(before, history.tokens() * scale, paid)));
    return true;
  }

  /** What going from `before` to `after` tokens costs and saves. `paid` is the bill of making the change, if known. */
  private payback(before: number, after: number, paid: number | undefined): string {
    const { options, settings } = this.chat;
    if (after >= before) return t("Requests are no shorter for it.");
    const shorter = t("Each request is now about {0} tokens shorter.", formatCount(before - after));
    // DeepSeek hits only whole stored requests, so what stands before the first change may be fresh again too.
    const [fresh, cached, saved] = [{ miss: after }, { hit: after }, { hit: before - after }].map((tokens) => {
      return options.price(options.current().model, tokens);
    });
    if (paid === undefined || fresh === undefined || cached === undefined || !saved) return shorter;
    const once = paid + fresh - cached;
    const payback = t(
      "That costs about {0} once, and pays for itself after {1} requests.",
      formatMoney(once, settings().currency),
      formatCount(Math.ceil(once / saved)),
    );
    return `${shorter} ${payback}`;
  }
}
