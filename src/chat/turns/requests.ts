import { setTimeout as sleep } from "node:timers/promises";
import type { Reply } from "../../deepseek/reply";
import type { ModelChoice } from "../../deepseek/wire";
import { editsFit } from "../../file-tools/reply-edits";
import type { ChatLog } from "../../log/chat-log";
import type { History } from "../../log/history";
import { send, standAlone } from "../../loop/billed-call";
import type { Guards, Turn } from "../../loop/turn";
import type { Proposal } from "../../proposal/proposal";
import type { Settings } from "../../protocol/settings";
import { t } from "../../support/l10n";
import type { ToolRegistry } from "../../tools/registry";
import { PLACEHOLDER } from "../../workspace/secrets/mask";
import type { Secrets } from "../../workspace/secrets/secrets";
import type { ApiKey } from "../api-key";
import type { ModelOptions } from "../model-options";
import { refusalOf, type ChatPart } from "../part";
import type { Review } from "../review";
import type { View } from "../view/view";
import type { Briefing } from "./briefing";
import { fitImages, halveImages } from "./stored-images";

interface Needs {
  log: ChatLog;
  history: History;
  settings: () => Settings;
  secrets: Secrets;
  proposal: Proposal | undefined;
  review: Review | undefined;
  tools: ToolRegistry;
  parts: readonly ChatPart[];
  view: View;
  apiKey: ApiKey;
  options: ModelOptions;
  briefing: Briefing;
}

/** Calls the model for this chat, with the chat's parts as the guards. */
export class Requests {
  constructor(private readonly chat: Needs) {}

  /** What the loop needs for a turn, or for a call that extends the chat. */
  turn(signal: AbortSignal): Turn {
    const { log, history, tools, view, apiKey, options, settings } = this.chat;
    const { maxSteps, prices } = settings();
    return {
      client: apiKey.client(),
      log,
      history,
      tools,
      guards: this.guards(signal),
      options: { maxSteps, prices, stream: true, guided: false, harvest: options.current().harvest, branches: 1 },
      signal,
      emit: (event) => view.follow(event),
    };
  }

  /** One cheap, metered call that shares nothing with the chat, such as a commit message. */
  async askAlone(system: string, prompt: string, signal: AbortSignal): Promise<string> {
    return (await this.askAfresh(system, prompt, signal)).text.trim();
  }

  /** The same. With `choice`, that model thinks and writes for as long as it needs. */
  async askAfresh(system: string, prompt: string, signal: AbortSignal, choice?: ModelChoice): Promise<Reply> {
    const turn = this.turn(signal);
    if ((await turn.guards.mayRequest?.()) === false) throw new Error(t("Paused: the budget is reached."));
    await this.chat.secrets.refresh();
    const call = standAlone("aside", system, prompt);
    if (choice) call.request = { choice, messages: call.request.messages, stream: true };
    const { reply, bill } = await send(turn, call);
    turn.log.append(bill);
    return reply;
  }

  private guards(signal: AbortSignal): Guards {
    const { chat } = this;
    const { parts, view, review, proposal, log, briefing } = chat;
    let refreshed: Promise<unknown> | undefined;
    return {
      async mayRequest() {
        for (const part of parts) if ((await part.beforeRequest?.(signal)) === false) return false;
        fitImages(chat);
        // While the model works, so only once the request is out. A failure reaches whoever waits for it.
        refreshed = sleep(0)
          .then(() => chat.secrets.refresh())
          .catch(() => {});
        return true;
      },
      async beforeTool(name, args) {
        await refreshed;
        await chat.secrets.ready();
        const [placeholder] = JSON.stringify(args).match(PLACEHOLDER) ?? [];
        const passesItOn = "command" in args || chat.tools.get(name)?.external;
        if (placeholder && passesItOn)
          return `Not run: ${placeholder} only stands for a secret, and would be taken as it is.`;
        return refusalOf(parts, name, args, signal);
      },
      async afterTool(name, args, output) {
        // A question under the turn's own signal would mark the call as not begun, and a reload would run it again.
        const after = AbortSignal.any([signal]);
        for (const part of parts) await view.warnOnFailure(() => part.afterTool?.(name, args, output, after));
      },
      afterReply: async (text) => (await review?.takeBlocks(text, signal)) || undefined,
      editsFit: async (message) => !proposal || editsFit(proposal.scratch(), message),
      world: () => `${log.last("user")?.id} ${JSON.stringify(proposal?.pending())}`,
      lighten: () => halveImages(chat),
      recap: () => [briefing, ...parts].flatMap((part) => part.recap?.() || []).join("\n\n"),
    };
  }
}
