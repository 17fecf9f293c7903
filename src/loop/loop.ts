import { DeepSeekError } from "../deepseek/errors";
import type { TurnOutcome } from "../log/records";
import { Failure } from "../support/errors";
import { t } from "../support/l10n";
import { extendChat } from "./billed-call";
import { sampleBranches } from "./branches";
import { droppedImagesFor, makeRoom, promptRoom, recoverFromOverflow } from "./compaction";
import { noticeDroppedHistory } from "./dropped-history";
import type { PauseReason } from "./events";
import { thinkGuided } from "./guided";
import { harvest } from "./harvest";
import { RepeatedCallWatch } from "./repair/storm";
import { closeOpenCalls, runTools } from "./run-tools";
import { RepeatedThought, takeSample, type Sample } from "./sample";
import { appendNote, permitRequest, recordFact, RequestRefused, type Turn } from "./turn";

const WHY_STOPPED = {
  steps: "this turn's step limit is reached",
  repeatedCall: "you kept repeating one call",
  repeatedThought: "your thinking went round in a loop",
} as const;

/**
 * Goes on from the log as it stands until the model is done. Calls that are still open run first. Throws
 * when the turn fails or is stopped; the log can go on either way.
 */
export async function runTurn(turn: Turn): Promise<TurnOutcome> {
  try {
    return await runSteps(turn).catch((error: unknown) => {
      if (error instanceof RepeatedThought) return wrapUp(turn, "repeatedThought");
      throw error;
    });
  } catch (error) {
    if (error instanceof RequestRefused) return "paused";
    throw error;
  }
}

async function runSteps(turn: Turn): Promise<TurnOutcome> {
  const { guards, options, log } = turn;
  const storms = new RepeatedCallWatch();
  const thoughts: string[] = [];
  if (await runTools(turn, storms)) return "done";

  for (let step = 0; step < options.maxSteps; step++) {
    await guards.beforeStep?.();
    if (step === 0 && options.guided) await thinkGuided(turn);
    const sample = await requestReply(turn, step === 0 && options.branches > 1);
    const { message, reply } = sample;
    if (options.harvest) thoughts.push(reply.reasoning);
    if (reply.finish === "length" && !message.tool_calls) {
      appendNote(log, "Your reply was cut off at the output limit, so no edit block in it was taken.");
      return pause(turn, "length");
    }

    const feedback = await guards.afterReply?.(message.content);
    if (message.tool_calls) turn.emit({ kind: "phase", phase: "tools" });
    // After a compaction the model may rightly ask again for what it has lost.
    storms.observe(`${log.last("break")?.id} ${guards.world?.()}`);
    const ended = await runTools(turn, storms, Boolean(feedback));
    if (feedback) appendNote(log, feedback);
    if (storms.hopeless) return wrapUp(turn, "repeatedCall");
    if (!ended && (feedback || message.tool_calls)) continue;

    const harvested = sample.harvest ?? (await harvest(turn, thoughts.join("\n\n")));
    if (harvested) recordFact(turn, "harvest", harvested);
    return "done";
  }
  return wrapUp(turn, "steps");
}

/** Ends a turn that cannot finish with the model's own account of where it stands. */
async function wrapUp(turn: Turn, reason: keyof typeof WHY_STOPPED): Promise<TurnOutcome> {
  await permitRequest(turn);
  appendNote(turn.log, `Stopped: ${WHY_STOPPED[reason]}. Call no tool. Say briefly what is done and what is left.`);
  await requestReply(turn, false).catch((error: unknown) => {
    if (!(error instanceof RepeatedThought)) throw error;
  });
  closeOpenCalls(turn);
  return pause(turn, reason);
}

function pause(turn: Turn, reason: PauseReason): TurnOutcome {
  recordFact(turn, "paused", reason);
  return "paused";
}

const EMPTY_REPLIES = 3;
const OVERFLOWS = 3;

/** Gets one usable reply into the log, through empty replies and a full window. */
async function requestReply(turn: Turn, branching: boolean): Promise<Sample> {
  for (let empty = 1; ; empty++) {
    const sample = await sampleWithRoom(turn, branching && empty === 1);
    noticeDroppedHistory(turn, sample.bill);
    turn.log.append({ ...sample.bill, history: turn.history.mark() });
    const filtered = sample.reply.finish === "content_filter";
    if (!sample.unusable && !filtered) {
      const refused = sample.refused.size > 0 ? Object.fromEntries(sample.refused) : undefined;
      turn.log.append({ type: "assistant", message: sample.message, thinkingMs: sample.thinkingMs, refused });
      for (const repair of sample.repairs) recordFact(turn, "repair", repair);
      return sample;
    }
    turn.emit({ kind: "discard", stopped: false });
    if (filtered) {
      throw new DeepSeekError("moderation", t("The content filter stopped the reply. Reword or drop the message."));
    }
    if (sample.reply.finish === "length") {
      throw new Error(t("The model reached its output limit before it answered. Ask for a smaller step."));
    }
    if (empty === EMPTY_REPLIES)
      throw new Failure("no-usable-reply", t("The model gave no usable reply {0} times in a row.", empty));
    recordFact(turn, "repair", { kind: "empty" });
  }
}

async function sampleWithRoom(turn: Turn, branching: boolean): Promise<Sample> {
  const { history, log } = turn;
  await makeRoom(turn);
  for (let overflows = 0; ;) {
    await permitRequest(turn);
    if (history.healed > 0 && history.lineage().kind === "diverged") {
      log.append({ type: "break", reason: "repair", tokens: history.tokens() });
    }
    turn.emit({ kind: "phase", phase: "reply" });
    const call = extendChat(turn, branching ? "branch" : "reply");
    call.request.maxTokens = promptRoom(turn).maxTokens;
    try {
      return await (branching ? sampleBranches(turn, call) : takeSample(turn, call, true));
    } catch (error) {
      if (droppedImagesFor(turn, error)) continue;
      if (!(error instanceof DeepSeekError) || error.kind !== "overflow" || overflows++ === OVERFLOWS) throw error;
      await recoverFromOverflow(turn, error);
    }
  }
}
