import { send, standAlone } from "../../loop/billed-call";
import { capOutput } from "../../loop/run-tools";
import type { Guards, Turn } from "../../loop/turn";
import { editsFit } from "../../file-tools/reply-edits";
import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import type { ToolArgs, ToolContext, ToolOutput } from "../../tools/tool";
import type { ChatCore } from "../core";
import { toolItem } from "../view/record-items";
import { fitImages, halveImages } from "./stored-images";

/** The loop's turn for this chat, with the chat's parts as its guards. */
export function chatTurn(core: ChatCore, signal: AbortSignal): Turn {
  const { maxSteps, prices } = core.settings();
  return {
    client: core.apiKey.client(),
    log: core.log,
    history: core.history,
    tools: core.tools,
    guards: guardsOf(core, signal),
    options: { maxSteps, prices, stream: true, guided: false, harvest: core.state().harvest, branches: 1 },
    signal,
    emit: (event) => core.view.follow(event),
  };
}

function guardsOf(core: ChatCore, signal: AbortSignal): Guards {
  const parts = core.parts;
  return {
    async mayRequest() {
      for (const part of parts) if ((await part.beforeRequest?.(signal)) === false) return false;
      fitImages(core);
      return true;
    },
    beforeTool: (name, args) => refusalOf(core, name, args, signal),
    async afterTool(name, args, output) {
      // A question under the turn's own signal would mark the call as not begun, and a reload would run it again.
      const after = AbortSignal.any([signal]);
      for (const part of parts) await warnOnFailure(core, () => part.afterTool?.(name, args, output, after));
    },
    afterReply: async (text) => core.redact((await core.review?.takeBlocks(text, signal)) ?? "") || undefined,
    editsFit: async (message) => !core.proposal || editsFit(core.proposal.scratch(), message),
    world: () => `${core.log.last("user")?.id} ${JSON.stringify(core.state().pending)}`,
    lighten: () => halveImages(core),
    recap: () => [core.briefing, ...parts].flatMap((part) => part.recap?.() || []).join("\n\n"),
    redact: (text) => core.redact(text),
  };
}

/** For work whose failure must not undo what has already happened. */
export async function warnOnFailure(core: ChatCore, work: () => void | Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    core.notice("warning", explain(error));
  }
}

export async function refusalOf(
  core: ChatCore,
  name: string,
  args: ToolArgs,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const part of core.parts) {
    const refusal = await part.beforeTool?.(name, args, signal);
    if (refusal !== undefined) return refusal;
  }
  return undefined;
}

export async function askModel(core: ChatCore, system: string, prompt: string, signal: AbortSignal): Promise<string> {
  const turn = chatTurn(core, signal);
  if ((await turn.guards.mayRequest?.()) === false) throw new Error(t("Paused: the budget is reached."));
  const { reply, bill } = await send(turn, standAlone("aside", system, core.redact(prompt)));
  core.log.append(bill);
  return reply.text.trim();
}

export async function runAsUser(
  core: ChatCore,
  { name, subject }: { name: string; subject: string },
  work: (context: ToolContext) => Promise<ToolOutput>,
  signal: AbortSignal,
): Promise<void> {
  const view = core.view;
  const callId = `user-${core.log.records.length}-${Date.now()}`;
  const row = { name, subject: core.redact(subject) };
  view.startTool(callId, row);
  const output = await work({
    callId,
    signal,
    report: (progress) => view.follow({ kind: "toolProgress", callId, progress }),
  }).catch((error: unknown): ToolOutput => ({ text: signal.aborted ? "Stopped." : explain(error), failed: true }));
  const { log, tools } = core;
  const { content, blob } = capOutput({ log, tools, guards: { redact: (text) => core.redact(text) } }, output);
  view.keepTool(
    callId,
    toolItem({ ...row, failed: output.failed }, content, blob !== undefined),
    blob ?? log.blobs.put(content),
  );
  core.tell(`The user ran: ${subject}\n${content}`);
}
