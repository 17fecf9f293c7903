import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { factKey } from "../../log/chat-log";
import type { TurnOutcome } from "../../log/records";
import { recentTurns, tokensIn, type KeptHistory } from "../../loop/summarized-history";
import { commandAction } from "../../protocol/intents";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import type { Tool } from "../../tools/tool";
import { HISTORY_TOOLS_NOTE, historyTools } from "./history-tools";

type Needs = Services<"log" | "history" | "settings" | "redact" | "view" | "compaction" | "turns">;

// Shares of the `summarizeAtTokens` setting.
const RECENT_TURNS = 1 / 12;
const OWN_WORDS = 1 / 16;
/** Where the prefix and what stays fill most of the size, a summary would follow every turn and save nothing. */
const LEAST_LEFT_BEHIND = 1 / 3;
const GROWTH_BEFORE_RETRY = 1 / 10;

/** The chat's size when a summary last failed or was stopped, and the summary that it then began with. */
const GIVEN_UP = factKey<{ tokens: number; opening: string }>("summaryGivenUp");

/** Summarises a long chat as a turn ends, while DeepSeek still has all of it cached. */
class LongChats implements ChatPart {
  private readonly offered: readonly Tool[];

  constructor(private readonly chat: Needs) {
    this.offered = historyTools(chat.log);
  }

  tools(): readonly Tool[] {
    return this.offered;
  }

  recap(): string {
    return HISTORY_TOOLS_NOTE;
  }

  async afterTurn(outcome: TurnOutcome): Promise<void> {
    const { chat } = this;
    const { history, log } = chat;
    const { signal } = chat.turns;
    const kept = outcome === "done" ? this.due() : undefined;
    if (!kept || !signal || signal.aborted) return;
    try {
      if (await chat.compaction.summarize(signal, kept)) return;
    } catch (error) {
      if (!signal.aborted) {
        const text = t("This long chat was not summarised. {0}", explain(error));
        chat.view.offer("not-summarised", chat.redact(text), [commandAction(t("Try again"), "compact", "summary")]);
      }
    }
    log.setFact(GIVEN_UP, { tokens: history.tokens(), opening: history.entries[0]?.id ?? "" });
  }

  /** What would stay, if a summary is due. */
  private due(): KeptHistory | undefined {
    const { history, log } = this.chat;
    const { entries } = history;
    const size = this.chat.settings().summarizeAtTokens;
    if (size === 0 || history.tokens() <= size) return undefined;
    const givenUp = log.fact(GIVEN_UP);
    const isSame = givenUp !== undefined && givenUp.opening === entries[0]?.id;
    if (isSame && history.tokens() < givenUp.tokens + size * GROWTH_BEFORE_RETRY) return undefined;
    const from = recentTurns(log, entries, size * RECENT_TURNS);
    // An earlier summary would only give way to another.
    const start = log.last("break", ({ id }) => id === entries[0]?.id) ? 1 : 0;
    if (tokensIn(entries.slice(start, from)) < size * LEAST_LEFT_BEHIND) return undefined;
    return { from, words: size * OWN_WORDS };
  }
}

export const longChatsFeature = defineFeature({
  create: (chat: Needs) => ({ longChats: new LongChats(chat) }),
});
