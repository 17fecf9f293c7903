import * as z from "zod/mini";
import { Emitter } from "../../support/emitter";
import { t } from "../../support/l10n";
import { oneLine } from "../../support/text";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../../tools/tool";
import type { Ending } from "../../workspace/processes/child";
import { OutputBuffer } from "../../workspace/processes/output";
import { commandArgs, commandSubject, type ReadyCommand } from "./command";
import { commandOutput, describeEnding, hasFailed, LiveOutput } from "./output";
import type { CommandGate } from "./run-command";

export const MAX_RUNNING_JOBS = 16;
export const MAX_JOB_OUTPUT = 1_000_000;
const MAX_ENDED_JOBS = 16;

/** A command in the background, such as a dev server. */
export class Job {
  readonly output = new OutputBuffer(MAX_JOB_OUTPUT);
  /** Rejects when the shell cannot start. */
  readonly ended: Promise<void>;
  ending: Ending | undefined;
  pid: number | undefined;
  /** How much of the output the model has seen. */
  readUpTo = 0;
  /** What its end brought, such as changed files, until the model has heard of it. */
  readonly remarks: string[] = [];
  private readonly printed = new Emitter<string>();
  readonly onText = this.printed.subscribe;
  private readonly stopper = new AbortController();

  constructor(
    readonly id: number,
    readonly command: string,
    ready: ReadyCommand,
    /** The id of the tool row that started it. */
    readonly row: string,
  ) {
    this.ended = this.run(ready);
  }

  async stop(): Promise<void> {
    this.stopper.abort();
    await this.ended.catch(() => {});
  }

  private async run(ready: ReadyCommand): Promise<void> {
    const onText = (text: string): void => {
      this.output.add(text);
      this.printed.emit(text);
    };
    try {
      const { ending, remarks } = await ready.run({
        signal: this.stopper.signal,
        onText,
        onStart: (pid) => (this.pid = pid),
      });
      this.remarks.push(...remarks);
      this.ending = ending;
    } finally {
      this.ending ??= { kind: "stopped" };
    }
  }
}

export class Jobs {
  private jobs: Job[] = [];
  private lastId = 0;
  private readonly finished = new Emitter<Job>();
  private readonly started = new Emitter<Job>();
  readonly onStart = this.started.subscribe;
  readonly onEnd = this.finished.subscribe;

  list(): readonly Job[] {
    return this.jobs;
  }

  get(id: number): Job {
    const job = this.jobs.find((candidate) => candidate.id === id);
    if (!job) throw new Error(t("There is no job {0}. Jobs end when the chat closes.", id));
    return job;
  }

  checkRoom(): void {
    if (this.jobs.filter((job) => !job.ending).length < MAX_RUNNING_JOBS) return;
    throw new Error(t("{0} jobs are running already. Stop one first.", MAX_RUNNING_JOBS));
  }

  start(command: string, ready: ReadyCommand, row: string): Job {
    this.checkRoom();
    const forgotten = this.jobs.filter((job) => job.ending).slice(0, -MAX_ENDED_JOBS);
    const job = new Job(++this.lastId, command, ready, row);
    void job.ended.catch(() => {}).then(() => this.finished.emit(job));
    this.jobs = [...this.jobs.filter((other) => !forgotten.includes(other)), job];
    this.started.emit(job);
    return job;
  }

  /** Stops the jobs that were started after the job `id`; by default, all of them. */
  async stopAfter(id = 0): Promise<void> {
    await Promise.all(this.jobs.filter((job) => job.id > id).map((job) => job.stop()));
  }
}

export const MAX_WAIT_SECONDS = 120;
const DEFAULT_WAIT_SECONDS = 3;
const DEFAULT_TAIL_LINES = 80;
const READY = /\b(listening|ready in|compiled successfully|serving)\b|:\/\/(localhost|127\.0\.0\.1|0\.0\.0\.0):\d/i;
/** A server's address usually follows its first sign of life. */
const AFTER_READY_MS = 150;

function status(job: Job): string {
  return `job ${job.id}: ${job.ending ? describeEnding(job.ending) : "running"}`;
}

function read(job: Job, since = job.readUpTo, tailLines = DEFAULT_TAIL_LINES): ToolOutput {
  const from = Math.max(0, since);
  const lines = job.output.text(from).trimEnd().split("\n");
  const shown = tailLines > 0 ? lines.slice(-Math.ceil(tailLines)) : lines;
  job.readUpTo = job.output.length;
  const skipped = shown.length < lines.length ? `; since=${from} tailLines=0 gives all ${lines.length} lines` : "";
  return commandOutput(shown.join("\n"), [`${status(job)}${skipped}`, ...job.remarks.splice(0)], false);
}

/** Waits until the job ends or prints what is `awaited`, or the time is up. */
async function watch(job: Job, seconds: number, context: ToolContext, awaited?: RegExp): Promise<void> {
  const live = new LiveOutput(context);
  const timers: NodeJS.Timeout[] = [];
  let done = (): void => {};
  const enough = new Promise<void>((resolve) => (done = resolve));
  timers.push(setTimeout(done, Math.min(Math.max(0, seconds), MAX_WAIT_SECONDS) * 1000));
  context.signal.addEventListener("abort", done);
  const unsubscribe = job.onText((text) => {
    live.add(text);
    if (timers.length === 1 && awaited?.test(text)) timers.push(setTimeout(done, AFTER_READY_MS));
  });
  try {
    await Promise.race([job.ended, enough]);
  } finally {
    timers.forEach(clearTimeout);
    context.signal.removeEventListener("abort", done);
    unsubscribe();
    live.flush();
  }
}

/** Only run_background is in the prefix; its result names the others. */
export function jobTools(gate: CommandGate, jobs: Jobs): Tool[] {
  const subject = ({ jobId }: { jobId: number }): string => String(jobId);
  return [
    defineTool({
      name: "run_background",
      description: "Start a server or watcher, which later commands can reach.",
      listing: "signature",
      args: z.object({ ...commandArgs, waitSec: z.optional(z.number()) }),
      access: (request) => gate.access(request),
      subject: commandSubject,
      async run({ waitSec = DEFAULT_WAIT_SECONDS, ...request }, context) {
        jobs.checkRoom();
        const ready = await gate.prepare({ ...request, background: true }, context.signal);
        context.signal.throwIfAborted();
        const job = jobs.start(commandSubject(request), ready, `tool-${context.callId}`);
        await watch(job, waitSec, context, READY);
        if (context.signal.aborted) await job.stop();
        const output = { ...read(job), failed: hasFailed(job.ending) };
        const tools = "Tools: job_output(jobId, since?, tailLines?, waitSec?), stop_job(jobId), list_jobs()";
        return job.ending ? output : { ...output, text: `${output.text}\n${tools}` };
      },
    }),
    defineTool({
      name: "job_output",
      description: "A job's new output, or all from the character offset `since`. waitSec waits that long for its end.",
      listing: "none",
      access: "read",
      repeatable: true,
      args: z.object({
        jobId: z.number(),
        since: z.optional(z.number()),
        tailLines: z.optional(z.number()),
        waitSec: z.optional(z.number()),
      }),
      subject,
      async run({ jobId, since, tailLines, waitSec }, context) {
        const job = jobs.get(jobId);
        if (waitSec && !job.ending) await watch(job, waitSec, context);
        return read(job, since, tailLines);
      },
    }),
    defineTool({
      name: "stop_job",
      description: "End a job.",
      listing: "none",
      access: "chat",
      args: z.object({ jobId: z.number() }),
      subject,
      async run({ jobId }) {
        const job = jobs.get(jobId);
        await job.stop();
        return read(job);
      },
    }),
    defineTool({
      name: "list_jobs",
      description: "List the jobs.",
      listing: "none",
      access: "read",
      repeatable: true,
      args: z.object({}),
      subject: () => "",
      run() {
        const lines = jobs.list().map((job) => `${status(job)}: ${oneLine(job.command, 200)}`);
        return lines.join("\n") || "No jobs.";
      },
    }),
  ];
}
