import fs from "node:fs";
import path from "node:path";
import { addCall, cacheCounts, emptyTotals, hitRate } from "../cost/totals";
import { lastChatName } from "../log/chat-folder";
import { splitCommand } from "../protocol/intents";
import { describeOptions } from "../protocol/settings";
import { describeVerdict } from "../protocol/verdict";
import { readConfig } from "../support/config";
import { codeOf, explain } from "../support/errors";
import { defaultHome } from "../support/home";
import { t } from "../support/l10n";
import { VERSION } from "../support/version";
import { beginAttempts, chooseAmong, held, priceOfAttempts } from "./attempts";
import { checkDelivery, deliver } from "./delivery";
import { InteractiveConsole } from "./interactive";
import { reportLeftOut } from "./left-out";
import type { ChatFlags } from "./options";
import { leaveUnanswered, PipedConsole } from "./piped";
import { TerminalSession } from "./session";
import { pipedAttachments, readStdin } from "./stdin";
import { wrap } from "./terminal/layout";
import { SILENT, streamOutput, type Output } from "./terminal/output";
import { inert } from "./terminal/style";

interface ScriptedRun {
  session: TerminalSession;
  denied: string[];
  reply: string;
  noticed: Set<string>;
}

const CHECKS_FAILED = 2;
const INTERRUPTED = 130;

export function folderAt(given: string): string {
  const folder = path.resolve(given);
  if (fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder;
  throw new Error(t("{0} is not a folder. Name one that exists.", folder));
}

/** Closes the session however the work ends, so that no child process or lock is left. */
async function using(sessions: readonly TerminalSession[], work: () => Promise<void>): Promise<void> {
  const close = (): Promise<unknown> => Promise.all(sessions.map((session) => session.close()));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    // A second signal must not cut a batch of writes short.
    process.on(signal, () => void close().finally(() => process.exit(INTERRUPTED)));
  }
  try {
    await work();
  } finally {
    await close();
  }
}

function chatToResume(roots: readonly string[], flags: ChatFlags): { name?: string; temporary?: boolean } {
  if (flags.session !== undefined || flags.new) return { name: flags.session || undefined };
  const home = defaultHome();
  const { session } = roots.length > 0 || flags.config === false ? { session: undefined } : readConfig(home);
  if (session === null) return { temporary: true };
  return { name: typeof session === "string" ? session : lastChatName(home, roots) };
}

/** `chat` and `code`. */
export async function converse(roots: readonly string[], flags: ChatFlags): Promise<void> {
  const console = process.stdin.isTTY && process.stdout.isTTY ? new InteractiveConsole() : new PipedConsole();
  const session = new TerminalSession(roots, flags, console);
  await using([session], async () => {
    await session.open(chatToResume(roots, flags));
    await session.host.tasks.resume().catch((error: unknown) => session.chat.notice(codeOf(error), explain(error)));
    if (console instanceof PipedConsole) return console.run(session);
    const { others } = console;
    const place = roots[0] ?? t("chat mode");
    const options = describeOptions(session.chat.state());
    others.print(
      wrap(
        `${others.paint("bold", `Reasonix Pair ${VERSION}`)} ${others.paint("dim", inert(`${place} · ${options} · /help`))}`,
      ),
    );
    await console.run(session, session.chat.state().key.status === "missing" ? "/setup" : undefined);
  });
}

export async function setUp(): Promise<void> {
  if (!process.stdin.isTTY) {
    throw new Error(t("Setup asks questions, so it needs a terminal. In a script, set DEEPSEEK_API_KEY instead."));
  }
  const console = new InteractiveConsole();
  const session = new TerminalSession([], { session: false }, console);
  await using([session], async () => {
    await session.open({});
    await console.run(session, "/setup", true);
  });
}

/** One chat of `run`, and what its result will say of it. */
function scriptedRun(flags: ChatFlags, [answers = SILENT, others = SILENT]: readonly Output[]): ScriptedRun {
  const answer: PipedConsole["answer"] = async (question) => {
    if (question.topic !== "plan" && question.topic !== "choice") run.denied.push(question.code ?? question.title);
    return leaveUnanswered(question, others);
  };
  const session = new TerminalSession([process.cwd()], flags, {
    answers,
    others,
    recalls: false,
    oneTask: true,
    answer,
  });
  const run: ScriptedRun = { session, denied: [], reply: "", noticed: new Set() };
  session.onEvent((event) => {
    if (event.kind !== "item") return;
    if (event.item.kind === "reply" && !event.item.streaming) run.reply = event.item.text;
    if (event.item.kind === "notice") run.noticed.add(event.item.code);
  });
  return run;
}

/** `run`: one task, in a chat of its own unless one is named. A task of `-` is read from stdin; any other takes what is piped in along, and with `waits` however late that comes. */
export async function runTask(task: string, waits: boolean, flags: ChatFlags): Promise<void> {
  const others = streamOutput(process.stderr, process.env);
  const outputs = [flags.json ? SILENT : streamOutput(process.stdout, process.env), others];
  const say = (text: string): void => others.print(others.paint("dim", text));
  const text = task === "-" ? await readStdin(say) : task;
  if (!text.trim()) throw new Error(t("The task is empty. Say what to do, in quotes."));
  const [isCommand, isSeveral] = [task !== "-" && !!splitCommand(task.trim()), (flags.attempts ?? 1) > 1];
  if (isSeveral && isCommand) throw new Error(t("Only a message can be a task, and this is a command."));
  if (isSeveral) say(priceOfAttempts(flags));
  const names = isSeveral ? beginAttempts(flags) : [flags.session || undefined];
  const holds = names.map(() => held(outputs));
  const runs = holds.map((hold) => scriptedRun(flags, isSeveral ? hold.outputs : outputs));
  const sessions = runs.map(({ session }) => session);
  await using(sessions, async () => {
    const totals = emptyTotals();
    for (const [at, session] of sessions.entries()) {
      await session.open({ name: names[at] });
      await checkDelivery(session.chat, flags);
      session.onRecord((record) => void (record.type === "call" && addCall(totals, record)));
    }
    const late = t('Input came after the task was sent, so it was left out. To wait for it: run "TASK" -');
    const onLate = (): void => sessions.forEach(({ chat }) => chat.notice("input-late", late));
    const attachments = task === "-" || isCommand ? [] : await pipedAttachments(waits, say, onLate);
    // Piped text is often someone else's, such as an issue, and must not run as `!command`.
    await Promise.all(sessions.map((session) => session.send(text, task === "-", attachments)));
    const choice = isSeveral ? await chooseAmong(sessions) : undefined;
    holds[choice?.at ?? 0]?.release();
    const { session, reply, noticed, denied } = runs[choice?.at ?? 0] as ScriptedRun;
    if (choice) await session.chat.dispatch({ kind: "command", name: "attempts" });
    const { failures, outcome: ofTurn = "done" } = session;
    // The others may have taken much longer than the chosen one.
    const found = choice ? await session.chat.query({ kind: "verdict", wait: true }) : session.chat.state().verdict;
    const { standing, kind, checks = [] } = found ?? {};
    const delivered = ofTurn === "done" ? await deliver(session.chat, flags) : {};
    const ofDelivery = (["untested", "passed"] as const).find((each) => noticed.has(`delivery-${each}`));
    const verdict = (standing === "current" && (ofDelivery ?? kind)) || "untested";
    const leftOut = await reportLeftOut(session.chat, delivered);
    const outcome = ofTurn === "done" && failures.length > 0 ? "failed" : ofTurn;
    if (outcome !== "done") process.exitCode = 1;
    else if (verdict === "failed") process.exitCode = CHECKS_FAILED;
    if (!flags.json) return;
    const { name, temporary, model, pending, git } = session.chat.state();
    const { hit = null, miss = null } = cacheCounts(totals);
    const result = {
      outcome,
      answer: reply,
      error: failures.at(-1) ?? null,
      session: temporary ? null : name,
      model,
      usage: {
        calls: totals.calls,
        cacheHitTokens: hit,
        cacheMissTokens: miss,
        outputTokens: totals.output,
        cacheHitRatio: hitRate(totals) ?? (totals.calls > 0 ? null : 0),
      },
      costUsd: totals.unpriced > 0 ? null : totals.cost.USD,
      pending: pending.map((file) => file.path),
      leftOut,
      git: git.map(({ path = ".", commits, effects, blocked = null }) => ({ path, commits, effects, blocked })),
      branch: delivered.branch ?? null,
      patch: delivered.patch ?? null,
      verdict,
      caveats: found ? describeVerdict(found).caveats : [],
      checks: checks.map(({ command, outcome, summary = null }) => ({
        command,
        outcome,
        summary,
        stale: standing !== "current",
      })),
      denied,
      attempts: choice?.attempts ?? null,
      reason: choice?.reason ?? null,
    };
    process.stdout.write(`${JSON.stringify(result)}\n`);
  });
}
