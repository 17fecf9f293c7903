import { Mutex } from "async-mutex";
import { defineFeature, type Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { formatMoney } from "../../cost/format";
import { SEARCH_CHARGE } from "../../cost/prices";
import { factKey } from "../../log/chat-log";
import type { Turn } from "../../loop/turn";
import { commandAction, type Action } from "../../protocol/intents";
import type { QuestionBody, QuestionOption } from "../../protocol/state";
import { t } from "../../support/l10n";
import { escapeMarkdown } from "../../support/text";
import type { Tool } from "../../tools/tool";
import {
  directSearch,
  meteredSearch,
  SearchUnavailable,
  searxng,
  webSearchTool,
  type WebSearchProvider,
} from "./search";
import { wasSupplied } from "./supplied";
import { webFetchTool, type FetchGuard } from "./web-fetch";

type Needs = Services<"frontEnd" | "log" | "settings" | "workspace" | "view" | "apiKey" | "options" | "questions">;

/** Host names that may be sent any URL, and private origins that may be fetched. */
const ALLOWED_FACT = factKey<string[]>("web.allowed");

/** The web tools, and the questions that guard a fetch. */
export class Web implements ChatPart, FetchGuard {
  private offered?: readonly Tool[];
  private toldOfNoSearch = false;
  private readonly asking = new Mutex();

  constructor(private readonly chat: Needs) {}

  tools(): readonly Tool[] {
    if (!this.chat.settings().web) return [];
    return (this.offered ??= [
      webSearchTool((turn) => this.provider(turn)),
      webFetchTool({ guard: this, fetch: this.chat.frontEnd.fetch }),
    ]);
  }

  async checkRequested(url: URL, signal: AbortSignal): Promise<void> {
    if (wasSupplied(url, this.chat.log.path, this.chat.workspace)) return;
    await this.ask(url.hostname, signal, {
      title: t("Fetch from {0}?", url.host),
      detail: t("Neither you nor an earlier result gave this URL, and a URL can carry data out."),
      code: url.href,
      options: [{ id: "allow", label: t("Allow {0} in this chat", url.hostname), role: "yes" }],
    });
  }

  async checkPrivate(url: URL, address: string, signal: AbortSignal): Promise<void> {
    await this.ask(url.origin, signal, {
      title: t("Fetch from a private address?"),
      warning: t("{0} is on this machine or its network. What it answers is sent to DeepSeek.", address),
      code: url.href,
      options: [
        { id: "once", label: t("Fetch once"), role: "yes" },
        { id: "allow", label: t("Allow {0} in this chat", url.host) },
      ],
    });
  }

  private provider(turn: Turn | undefined): WebSearchProvider {
    const { chat } = this;
    const url = chat.settings().searxngUrl.trim();
    if (url) return searxng(url, chat.frontEnd.fetch);
    const own = turn ? meteredSearch(turn) : directSearch(chat.apiKey.client());
    return {
      search: (query, options) =>
        own.search(query, options).catch((error: unknown) => {
          if (error instanceof SearchUnavailable && !this.toldOfNoSearch) {
            this.toldOfNoSearch = true;
            chat.view.notice("no-web-search", noSearchAt(error.host), settingsActions(chat, "searxngUrl"));
          }
          throw error;
        }),
    };
  }

  /** Fetches run side by side, so each waits for the answer before it, which may cover it too. */
  private ask(grant: string, signal: AbortSignal, question: Omit<QuestionBody, "topic">): Promise<void> {
    const allowed = (): string[] => this.chat.log.fact(ALLOWED_FACT) ?? [];
    if (allowed().includes(grant)) return Promise.resolve();
    return this.asking.runExclusive(async () => {
      if (allowed().includes(grant)) return;
      const deny: QuestionOption = { id: "deny", label: t("Deny"), role: "no", asksText: t("Reason (optional)") };
      const answer = await this.chat.questions.ask(
        { ...question, topic: "confirm", options: [...question.options, deny] },
        signal,
      );
      if (!question.options.some(({ id }) => id === answer.option)) {
        throw new Error(`The user denied this fetch. ${answer.text ?? ""}`.trim());
      }
      if (answer.option === "allow") this.chat.log.setFact(ALLOWED_FACT, [...allowed(), grant]);
    });
  }
}

function noSearchAt(host: string): string {
  return t("{0} has no web search. To search, name a SearXNG server in the searxngUrl setting.", host);
}

function settingsActions(chat: Needs, setting: string): Action[] {
  if (!chat.frontEnd.can.openSettings) return [];
  return [{ label: t("Settings"), intent: { kind: "open", target: { kind: "settings", setting } } }];
}

function webStatus(chat: Needs): { title: string; markdown?: string; actions: Action[] } {
  const { web, searxngUrl, currency } = chat.settings();
  const actions = settingsActions(chat, "web");
  if (!web) {
    const markdown = t(
      'They are turned off by the `web` setting, by `"search": false` in config.json, or by `REASONIX_SEARCH`.',
    );
    return { title: t("The web tools are off"), markdown, actions };
  }
  if (searxngUrl.trim()) return { title: t("Web search is on, through {0}", "SearXNG"), actions };
  if (chat.options.atGateway()) {
    const markdown = escapeMarkdown(noSearchAt(chat.apiKey.endpoint().host));
    return { title: t("Web search is not set up"), markdown, actions: settingsActions(chat, "searxngUrl") };
  }
  const markdown = t(
    "A search that finds something costs {0}, and counts towards your budgets.",
    formatMoney(SEARCH_CHARGE.total[currency], currency),
  );
  return { title: t("Web search is on, through {0}", "DeepSeek"), markdown, actions };
}

function showWeb(chat: Needs): void {
  const rows = (chat.log.fact(ALLOWED_FACT) ?? []).map((grant) => ({
    label: grant,
    detail: t("Allowed in this chat"),
    actions: [commandAction(t("Revoke"), "web", `revoke ${grant}`)],
  }));
  chat.view.show({ kind: "card", ...webStatus(chat), rows });
}

export const webFeature = defineFeature({
  create: (chat: Needs) => ({ web: new Web(chat) }),
  commands: [
    {
      name: "web",
      usage: "[revoke HOST]",
      description: () => t("Show the search engine and the hosts allowed in this chat"),
      run(chat, args) {
        if (args.trim()) {
          const host = /^revoke\s+(\S+)$/.exec(args.trim())?.[1] ?? "";
          const allowed = chat.log.fact(ALLOWED_FACT) ?? [];
          if (!allowed.includes(host)) throw new Error(t("Type /web revoke and one of the hosts that /web lists."));
          chat.log.setFact(
            ALLOWED_FACT,
            allowed.filter((grant) => grant !== host),
          );
        }
        showWeb(chat);
      },
    },
  ],
});
