import fs from "node:fs";
import path from "node:path";
import type { HistoryMessage, ToolCall } from "../deepseek/wire";
import { objectsIn, parseJsonLines } from "../support/json";
import { t } from "../support/l10n";
import { readIfPresent } from "../support/storage";
import { oneLine } from "../support/text";
import { decodeUserText, isObject } from "../support/user-files";
import { safeChatName } from "./chat-folder";

const MAX_REASONIX_CHAT_BYTES = 256 * 1024 * 1024;
const TITLE_BYTES = 16 * 1024;
const TITLE_LENGTH = 60;

export interface ReasonixChat {
  messages: HistoryMessage[];
  pending: { path: string; search: string; replace: string }[];
  plan?: { title: string; steps: { id: string; title: string; done: boolean }[] };
}

export interface ReasonixChatSummary {
  name: string;
  title: string;
  updatedAt: number;
}

/** Reasonix's one chat for a folder. Folders with the same name share it. */
export function reasonixChatName(root: string): string {
  return safeChatName(`code-${path.basename(path.resolve(root))}`);
}

function textOf(content: unknown): string {
  if (Array.isArray(content))
    return objectsIn(content)
      .map(({ text }) => textOf(text))
      .join("");
  return typeof content === "string" ? content.toWellFormed() : "";
}

function toCalls({ id, function: called }: Record<string, unknown>): ToolCall[] {
  if (typeof id !== "string" || !isObject(called) || typeof called.name !== "string") return [];
  const args = isObject(called.arguments) ? JSON.stringify(called.arguments) : textOf(called.arguments);
  return [{ id, type: "function", function: { name: called.name, arguments: args || "{}" } }];
}

function toMessages(line: Record<string, unknown>): HistoryMessage[] {
  const content = textOf(line.content);
  if (line.role === "user" && content !== "") return [{ role: "user", content }];
  if (line.role === "tool" && typeof line.tool_call_id === "string") {
    return [{ role: "tool", tool_call_id: line.tool_call_id, content }];
  }
  if (line.role !== "assistant") return [];
  const calls = objectsIn(line.tool_calls).flatMap(toCalls);
  const reasoning_content = textOf(line.reasoning_content);
  return [{ role: "assistant", content, reasoning_content, ...(calls.length > 0 && { tool_calls: calls }) }];
}

function readStart(file: string): string {
  const handle = fs.openSync(file, "r");
  try {
    const start = Buffer.alloc(TITLE_BYTES);
    return start.toString("utf8", 0, fs.readSync(handle, start));
  } finally {
    fs.closeSync(handle);
  }
}

function summarize(file: string): ReasonixChatSummary[] {
  try {
    const name = path.basename(file, ".jsonl");
    const stats = fs.statSync(file);
    if (!stats.isFile() || stats.size === 0 || name !== safeChatName(name)) return [];
    const { objects } = parseJsonLines(readStart(file));
    const first = objects.flatMap(toMessages).find((message) => message.role === "user");
    return [{ name, title: oneLine(textOf(first?.content), TITLE_LENGTH) || name, updatedAt: stats.mtimeMs }];
  } catch {
    return [];
  }
}

/** Newest first. It reads only the start of each file. */
export function listReasonixChats(home: string): ReasonixChatSummary[] {
  const folder = path.join(home, "sessions");
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return fs
    .readdirSync(folder)
    .filter((name) => name.endsWith(".jsonl"))
    .flatMap((name) => summarize(path.join(folder, name)))
    .sort((a, b) => b.updatedAt - a.updatedAt);
}

function readSidecar(file: string): unknown {
  try {
    return JSON.parse(decodeUserText(readIfPresent(file) ?? Buffer.from("null")));
  } catch {
    return undefined;
  }
}

function toPending({ path, search, replace }: Record<string, unknown>): ReasonixChat["pending"] {
  const isEdit = typeof path === "string" && typeof search === "string" && typeof replace === "string";
  return isEdit ? [{ path, search, replace }] : [];
}

function toPlan(stored: unknown): ReasonixChat["plan"] {
  if (!isObject(stored) || stored.version !== 1) return undefined;
  const done = new Set(Array.isArray(stored.completedStepIds) ? stored.completedStepIds : []);
  const steps = objectsIn(stored.steps)
    .map((step) => ({ id: textOf(step.id), title: textOf(step.title), done: done.has(step.id) }))
    .filter((step) => step.id !== "" && step.title !== "");
  const title = oneLine(textOf(stored.summary) || textOf(stored.body), TITLE_LENGTH) || t("Plan");
  return steps.length > 0 ? { title, steps } : undefined;
}

/** Damaged lines are left out, so a call may lack its result. Reasonix's files are never written. */
export function readReasonixChat(home: string, name: string): ReasonixChat | undefined {
  const base = path.join(home, "sessions", safeChatName(name));
  const file = `${base}.jsonl`;
  const stats = fs.existsSync(file) ? fs.statSync(file) : undefined;
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_REASONIX_CHAT_BYTES) {
    throw new Error(t("{0} is larger than {1} MB, so it was not read.", file, MAX_REASONIX_CHAT_BYTES / 2 ** 20));
  }
  const plan = toPlan(readSidecar(`${base}.plan.json`));
  return {
    messages: parseJsonLines(fs.readFileSync(file, "utf8")).objects.flatMap(toMessages),
    pending: objectsIn(readSidecar(`${base}.pending.json`)).flatMap(toPending),
    ...(plan && { plan }),
  };
}
