// `task add`, `list`, `wait` and `cancel`, and `sessions`.
import path from "node:path";
import { formatClock, formatDay } from "../cost/format";
import { splitCommand } from "../protocol/intents";
import { messageOf } from "../protocol/message";
import type { ChatSummary } from "../protocol/state";
import { describeStage } from "../protocol/tasks";
import { describeVerdict } from "../protocol/verdict";
import { t } from "../support/l10n";
import { escapeMarkdown, markdownTable, oneLine } from "../support/text";
import { priceOfAttempts } from "./attempts";
import { checkDelivery } from "./delivery";
import type { ChatFlags } from "./options";
import { print } from "./reports";
import { TerminalSession } from "./session";
import { pipedAttachments, readStdin } from "./stdin";
import { SILENT, streamOutput } from "./terminal/output";

/** A runner that dies sends no word. */
const LOOK_AGAIN_MS = 2000;

function sessionIn(folder: string, flags: ChatFlags = {}): TerminalSession {
  const others = streamOutput(process.stderr, process.env);
  return new TerminalSession([folder], flags, {
    answers: SILENT,
    others,
    recalls: false,
    answer: async () => undefined,
  });
}

const say = (text: string): void => void process.stderr.write(`${text}\n`);

/** Starts what a crash or a reboot has left waiting. Says which tasks this key cannot start. */
async function resume({ host }: TerminalSession): Promise<string[]> {
  const stranded = await host.tasks.resume();
  if (stranded.length > 0)
    say(
      t(
        "These wait for the key that they were given with: {0}. In a chat, /waiting now NAME uses the present one.",
        stranded.join(", "),
      ),
    );
  return stranded;
}

export async function addTask(task: string, waits: boolean, flags: ChatFlags): Promise<void> {
  if (flags.session === false) throw new Error(t("A task is stored, so it cannot take --no-session."));
  const text = task === "-" ? await readStdin(say) : task;
  if (!text.trim()) throw new Error(t("The task is empty. Say what to do, in quotes."));
  if (task !== "-" && splitCommand(text.trim()))
    throw new Error(t("Only a message can be a task, and this is a command."));
  if ((flags.attempts ?? 1) > 1) say(priceOfAttempts(flags));
  const session = sessionIn(process.cwd(), flags);
  if (flags.sandbox || flags.toBranch !== undefined || flags.patch !== undefined) {
    const chat = await session.host.open({ temporary: true });
    try {
      if (flags.sandbox) await chat.query({ kind: "sandbox" });
      await checkDelivery(chat, flags);
    } finally {
      await session.host.close(chat);
    }
  }
  const onLate = (): void =>
    say(t('Input came after the task was sent, so it was left out. To wait for it: run "TASK" -'));
  const attachments = task === "-" ? [] : await pipedAttachments(waits, say, onLate);
  const [patch, transcript] = [flags.patch, flags.transcript].map((file) => file && path.resolve(file));
  const name = await session.host.tasks.add({
    ...{
      message: messageOf({ text, attachments }),
      name: flags.session,
      offPeak: flags.offPeak,
      attempts: flags.attempts,
    },
    delivery: { apply: flags.autoApply, toBranch: flags.toBranch, patch, transcript },
  });
  process.stdout.write(`${flags.json ? JSON.stringify({ name }) : name}\n`);
  await resume(session);
}

async function tasksOf({ host }: TerminalSession): Promise<ChatSummary[]> {
  return (await host.list()).filter(({ isTask }) => isTask);
}

/** Any change of the files may have outdated a green verdict. Each is looked at again, and no check is waited for. */
async function lookAgainAtGreens({ host }: TerminalSession): Promise<void> {
  for (const { name, isTask, state, verdict } of await host.list()) {
    if (!isTask || state !== "ready" || (verdict !== "proven" && verdict !== "passed")) continue;
    // Why a chat cannot be opened is said when the user opens it.
    await host
      .open({ name })
      .then((chat) => chat.query({ kind: "verdict" }).finally(() => host.close(chat)))
      .catch(() => {});
  }
}

export async function listTasks(json: boolean): Promise<void> {
  const session = sessionIn(process.cwd());
  await resume(session);
  await lookAgainAtGreens(session);
  const tasks = await tasksOf(session);
  if (!json) return printChats(tasks, t("There are no tasks here yet."));
  const rows = tasks.map(({ name, title, state, verdict = null, pending, costUsd, task }) => {
    return {
      name,
      state,
      verdict: verdict === "stale" ? "untested" : verdict,
      pending,
      costUsd,
      title,
      detail: task?.detail ?? null,
    };
  });
  process.stdout.write(`${JSON.stringify(rows)}\n`);
}

export async function waitForTasks(): Promise<void> {
  const session = sessionIn(process.cwd());
  let wake = (): void => {};
  const stop = session.host.onListChange(() => wake());
  for (let resumedAt = -Infinity, stranded: string[] = []; ;) {
    if (performance.now() - resumedAt >= LOOK_AGAIN_MS)
      [stranded, resumedAt] = [await session.host.tasks.resume(), performance.now()];
    const open = (await tasksOf(session)).filter(({ state }) => state === "waiting" || state === "running");
    if (open.every(({ name }) => stranded.includes(name))) break;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, LOOK_AGAIN_MS);
      wake = () => resolve(clearTimeout(timer));
    });
  }
  stop();
  if ((await resume(session)).length > 0) process.exitCode = 1;
}

export async function cancelTask(name: string): Promise<void> {
  await sessionIn(process.cwd()).host.tasks.cancel(name);
}

export async function printSessions(folder: string): Promise<void> {
  const session = sessionIn(folder);
  await lookAgainAtGreens(session);
  printChats(await session.host.list(), t("There are no chats here yet."));
}

function printChats(chats: readonly ChatSummary[], ifNone: string): void {
  if (chats.length === 0) return print(ifNone);
  const rows = chats.map(({ name, title, updatedAt, source, state, verdict: kind, pending, cost, saved, task }) => {
    const standing = kind === "stale" ? kind : "current";
    const verdict =
      kind && describeVerdict({ kind: kind === "stale" ? "untested" : kind, standing, checks: [], weakenings: [] });
    const startsAt = state === "waiting" && task?.notBefore && formatClock(task.notBefore);
    const outcome = [describeStage(state), startsAt, task?.detail && oneLine(task.detail, 60), verdict?.title];
    return [
      name,
      `${formatDay(updatedAt)} ${formatClock(updatedAt)}`,
      source === "reasonix" ? `${title} (${t("from Reasonix")})` : title,
      outcome.filter(Boolean).join(" · "),
      pending.length > 0 ? String(pending.length) : "",
      saved ? t("{0}, saved {1}", cost ?? "", saved) : (cost ?? ""),
    ].map(escapeMarkdown);
  });
  print(markdownTable([t("Name"), t("Updated"), t("Title"), t("State"), t("Files"), t("Cost")], rows));
}
