import { setMaxListeners } from "node:events";
import type { ToolCall } from "../deepseek/wire";
import { factKey } from "../log/chat-log";
import { OUTCOME_UNKNOWN } from "../log/history";
import { explain } from "../support/errors";
import { meansEdit, NEW_SHELL } from "../tools/dialects";
import { capText, OUTPUT_LIMIT, READ_OUTPUT } from "../tools/output-cap";
import type { Access, ToolOutput, ToolProgress } from "../tools/tool";
import type { TurnContext } from "./billed-call";
import type { RepeatedCallWatch } from "./repair/storm";
import { resolveCall, subjectOf, type AnsweredCall, type RunnableCall } from "./resolve-call";
import { recordFact, SUSPENDED, type Turn } from "./turn";

/** The fact that is true while a tool waits for the user. After a reload, that tool may ask again. */
export const ASKING = factKey<boolean>("asking");

const PARALLEL_READS = 16;
/** How long a stopped tool may take to hand over what it had so far. */
const STOP_GRACE_MS = 400;
const NOT_RUN = "Not run: the turn ended first.";
const UNANSWERED = "Not run: the user stopped the turn at its question.";
const STOPPED = "Stopped by the user before it finished; its outcome is unknown.";
const LOOP = "this is a loop. Try another way; to wait for something, wait inside one command.";
const SAME_AGAIN = `The same result as the last two times: ${LOOP}`;
const NOT_AGAIN = `Not run: it gave the same result twice and nothing has changed since, so ${LOOP}`;
const EDIT_FAILED = "Not run: an edit before it failed. Mend that edit, then send this again.";
const SETUP_FAILED = "Not run: it may rely on the command before it, which would not have lasted.";

type PendingCall = (RunnableCall | AnsweredCall) & { id: string; access: Access };

/**
 * Answers the open calls in order; neighbours that only read run together. Resolves to whether one ended the turn.
 * `blocksFailed` says that the edits in the reply's own text were refused.
 */
export async function runTools(turn: Turn, storms: RepeatedCallWatch, blocksFailed = false): Promise<boolean> {
  const refused = new Map([...Object.entries(turn.log.last("assistant")?.refused ?? {}), ...begunCalls(turn)]);
  setMaxListeners(0, turn.signal);
  const waiting = [...turn.history.openCalls];
  let ended = false;
  while (waiting.length > 0 && !ended && !turn.signal.aborted) {
    const hindrance = blocksFailed ? EDIT_FAILED : hindranceIn(turn);
    const jobs = (await nextCalls(turn, waiting, refused)).map((job) => heldBack(job, storms, hindrance) ?? job);
    const running = jobs.map((job) => run(turn, job));
    for (const [index, job] of jobs.entries()) {
      const output = (await running[index]) as ToolOutput;
      if (turn.signal.reason === SUSPENDED) throw SUSPENDED;
      appendResult(turn, job, unlessLooping(turn, job, output, storms));
      ended ||= output.endsTurn === true;
    }
  }
  if (turn.signal.reason !== SUSPENDED) closeOpenCalls(turn, NOT_RUN);
  turn.signal.throwIfAborted();
  return ended;
}

/** Why the rest of this reply may only read and edit, if it may. */
function hindranceIn({ log, tools }: Turn): string | undefined {
  const reply = log.path.findLastIndex((record) => record.type === "assistant");
  const failed = log.path
    .slice(reply + 1)
    .flatMap((record) => (record.type === "toolResult" && record.failed ? record : []));
  if (failed.some(({ name }) => meansEdit(name, tools))) return EDIT_FAILED;
  return failed.some(({ message }) => message.content.endsWith(NEW_SHELL)) ? SETUP_FAILED : undefined;
}

/** A read is always run, since only its result shows a loop. What has an effect is stopped before it has it again. */
function heldBack(job: PendingCall, storms: RepeatedCallWatch, hindrance: string | undefined): PendingCall | undefined {
  if (!("tool" in job)) return undefined;
  const { id, access, name, args, tool } = job;
  if (hindrance && !tool.alwaysReads && !tool.edits) {
    return { id, access, name, args, output: { text: hindrance, failed: true } };
  }
  if (access === "read" || tool.repeatable || !storms.isDue(name, args)) return undefined;
  return { id, access, name, args, output: { text: NOT_AGAIN, failed: true, unchanged: true } };
}

function unlessLooping(turn: Turn, job: PendingCall, output: ToolOutput, storms: RepeatedCallWatch): ToolOutput {
  if (("tool" in job && job.tool.repeatable) || !storms.loops(job.name, job.args, output)) return output;
  recordFact(turn, "repair", { kind: "storm", tool: job.name });
  return job.access === "read" ? { text: SAME_AGAIN, failed: true } : output;
}

/** Whether the latest call to begin was still waiting for the user, and so has had no effect. */
export function waitsForUser({ log, history }: Pick<Turn, "log" | "history">): boolean {
  if (history.openCalls.length === 0) return false;
  const last = log.path.findLast((record) =>
    record.type === "fact" ? record.key === ASKING : record.type === "toolStart" || record.type === "assistant",
  );
  return last?.type === "fact" && last.value === true;
}

/** The open calls that had begun when the chat was interrupted. They are never run again. */
function begunCalls({ log, history }: Pick<Turn, "log" | "history">): Map<string, string> {
  if (waitsForUser({ log, history })) return new Map();
  const reply = log.path.findLastIndex((record) => record.type === "assistant");
  const begun = log.path.slice(reply + 1).flatMap((record) => (record.type === "toolStart" ? [record.callId] : []));
  const open = history.openCalls.filter((call) => begun.includes(call.id));
  return new Map(open.map((call) => [call.id, OUTCOME_UNKNOWN]));
}

/** Gives each open call an answer without running it, so that the next request is valid. */
export function closeOpenCalls(turn: Turn, text = NOT_RUN): void {
  const begun = begunCalls(turn);
  for (const call of [...turn.history.openCalls]) {
    const job: PendingCall = { ...resolveCall(call.function, turn.tools), id: call.id, access: "read" };
    if (begun.has(call.id)) recordFact(turn, "repair", { kind: "interrupted", tool: job.name });
    appendResult(turn, job, { text: begun.get(call.id) ?? text, failed: true });
  }
}

async function nextCalls(
  turn: Turn,
  waiting: ToolCall[],
  refused: ReadonlyMap<string, string>,
): Promise<PendingCall[]> {
  const jobs: PendingCall[] = [];
  for (const call of waiting.slice(0, PARALLEL_READS)) {
    const job = await prepare(turn, call, refused.get(call.id));
    if (job.access === "read" || jobs.length === 0) jobs.push(job);
    // A call that is refused already may hold back those after it.
    if (job.access !== "read" || (!("tool" in job) && job.output.failed)) break;
  }
  waiting.splice(0, jobs.length);
  return jobs;
}

async function prepare(
  turn: Turn,
  { id, function: call }: ToolCall,
  refusal: string | undefined,
): Promise<PendingCall> {
  const resolved = resolveCall(call, turn.tools);
  const refuse = (text: string): PendingCall => {
    return { id, access: "read", name: resolved.name, args: resolved.args, output: { text, failed: true } };
  };
  if (refusal) return refuse(refusal);
  try {
    return { ...resolved, id, access: "tool" in resolved ? await resolved.tool.access(resolved.args) : "read" };
  } catch (error) {
    return refuse(explain(error));
  }
}

/** Never rejects. */
async function run(turn: Turn, job: PendingCall): Promise<ToolOutput> {
  const { id: callId, name, args } = job;
  const { guards, signal } = turn;
  try {
    if (!("tool" in job)) return job.output;
    for (const repair of job.repairs) recordFact(turn, "repair", repair);
    turn.log.append({ type: "toolStart", callId, name, subject: subjectOf(job) });
    const refusal = await guards.beforeTool?.(name, args);
    if (signal.aborted) return { text: NOT_RUN, failed: true };
    if (refusal !== undefined) return { text: refusal, failed: true };

    const output = await unlessStopped(signal, async () => {
      const report = (progress: ToolProgress): void => turn.emit({ kind: "toolProgress", callId, progress });
      const result = await job.tool.run(args, { callId, signal, report, turn } as TurnContext);
      return typeof result === "string" ? { text: result } : result;
    });
    if (!signal.aborted) await guards.afterTool?.(name, args, output);
    return output;
  } catch (error) {
    if (!signal.aborted) return { text: explain(error), failed: true };
    return { text: waitsForUser(turn) ? UNANSWERED : STOPPED, failed: true };
  }
}

/** A tool that ignores its signal must not hold up Stop. */
function unlessStopped(signal: AbortSignal, work: () => Promise<ToolOutput>): Promise<ToolOutput> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const giveUp = (): void => void (timer = setTimeout(() => reject(signal.reason), STOP_GRACE_MS));
    signal.addEventListener("abort", giveUp, { once: true });
    work()
      .finally(() => {
        signal.removeEventListener("abort", giveUp);
        clearTimeout(timer);
      })
      .then(resolve, reject);
  });
}

function appendResult(turn: Turn, job: PendingCall, output: ToolOutput): void {
  const { content, blob } = capOutput(turn, output);
  turn.log.append({
    type: "toolResult",
    name: job.name,
    subject: subjectOf(job),
    failed: output.failed || undefined,
    external: ("tool" in job && job.tool.external) || undefined,
    blob,
    image: output.image && turn.log.blobs.put(output.image),
    message: { role: "tool", tool_call_id: job.id, content },
  });
}

/** The text that enters a request, and the blob with all that the user can read. */
export function capOutput(
  { log, tools }: Pick<Turn, "log" | "tools">,
  output: ToolOutput,
): { content: string; blob?: string } {
  // Before the cut, which could halve a secret.
  const clean = (text: string): string => log.mask(text).toWellFormed();
  const text = clean(output.text);
  const whole = text.length > OUTPUT_LIMIT ? log.blobs.put(text) : undefined;
  const content = capText(text, { keepEnd: output.keepEnd, blob: tools.has(READ_OUTPUT) ? whole : undefined });
  const hasDisplay = output.display !== undefined && output.display !== output.text;
  const blob = hasDisplay ? log.blobs.put(clean(output.display ?? "")) : whole;
  const wayOut =
    output.folded && hasDisplay && tools.has(READ_OUTPUT) ? `[unfolded: ${READ_OUTPUT}(id="${blob}")]\n` : "";
  return { content: wayOut + content, blob };
}
