import type { Charge } from "../deepseek/charge";
import type { AssistantMessage, ModelChoice, ToolMessage, ToolSpec, Usage, UserMessage } from "../deepseek/wire";
import { isObject } from "../support/user-files";

export const CHAT_FORMAT = 3;

/** The first line of a chat file. Another stands where a newer format goes on from an older one. */
export interface ChatHeader {
  type: "header";
  format: number;
  name: string;
  roots: string[];
  mode: "code" | "chat";
}

/** The exact start of every request after it. A second one follows a declared break. */
export interface PrefixBody {
  type: "prefix";
  system: string;
  tools: ToolSpec[];
  choice: ModelChoice;
}

export interface UserBody {
  type: "user";
  message: UserMessage;
  /** What the user typed. Without it, the message is one of our notes. */
  typed?: string;
  /** The labels of what was attached. */
  attached?: string[];
  /** The message as the user gave it. `context` is the blob with the attachments that `labels` name. The images of its mentions come last. */
  given?: { id: string; labels: string[]; context?: string; guided?: boolean; mentionedImages?: number };
  /** It carries the `note` records that were waiting. */
  notes?: true;
}

export interface AssistantBody {
  type: "assistant";
  message: AssistantMessage;
  /** Guided thinking, rather than a reply. */
  guided?: true;
  thinkingMs?: number;
  /** The answers of the calls that must not run, such as a cut-off write, by id. */
  refused?: Record<string, string>;
}

/** Logged before a tool's effect, so that it is never run again after a crash. */
export interface ToolStartBody {
  type: "toolStart";
  callId: string;
  name: string;
  subject: string;
}

export interface ToolResultBody {
  type: "toolResult";
  message: ToolMessage;
  /** The inner name, also for a call made through `use_tool`. */
  name: string;
  subject: string;
  failed?: true;
  external?: true;
  /** The blob with the whole output, where the message holds less. */
  blob?: string;
  /** The blob with the data URL of an image, which the next notes carry. */
  image?: string;
}

export type CallPurpose = "reply" | "branch" | "guided" | "harvest" | "summary" | "aside" | "search";

export type BreakReason = "model" | "effort" | "thinking" | "compaction" | "import" | "refresh" | "repair";

/** How a request relates to the one before it, which is what the cache doctor judges. */
export type Lineage =
  | { kind: "first" }
  /** It shares nothing with the chat, by design. */
  | { kind: "standalone" }
  /** `sent` is the parent's prompt in tokens, and `kept` its output if that went back. */
  | { kind: "extends"; sent: number; kept: number }
  | { kind: "break"; reason: BreakReason; sent: number; kept: number }
  /** It should have extended its parent and did not: a fault of ours. */
  | { kind: "diverged"; sent: number; kept: number };

/** One billed request. */
export interface CallBody {
  type: "call";
  purpose: CallPurpose;
  model: string;
  startedAt: number;
  ms: number;
  usage: Usage;
  /** The stream ended before its usage came. */
  estimated?: true;
  /** A gateway served it, so DeepSeek's price list does not apply. */
  gateway?: true;
  /** Where it was sent, unless to DeepSeek itself. */
  host?: string;
  /** Missing where the model's price is unknown. */
  charge?: Charge;
  prefixHash: string;
  lineage: Lineage;
  /** The count and hash of the history that it sent, for its successor's lineage. */
  history?: { count: number; hash: string };
}

/** The one way in which a request may differ from its parent. */
export interface BreakBody {
  type: "break";
  reason: BreakReason;
  /** The tokens that it was expected to make fresh again. */
  tokens: number;
  choice?: ModelChoice;
  /** New text for earlier messages, by record id. */
  replace?: Record<string, string>;
  /** Stands in for all history before the record `keepFrom`, or for the whole of it. */
  summary?: { text: string; keepFrom?: string };
}

/** The chat goes on from this record's parent. What followed the parent stays in the file, off the path. */
export interface RewindBody {
  type: "rewind";
}

/** Waits for the next request, which carries it in a user message. */
export interface NoteBody {
  type: "note";
  text: string;
}

export type TurnOutcome = "done" | "stopped" | "failed" | "paused";

/** With `followsUp`, the app started the turn, to finish the work of the one before. */
export type TurnBody = { type: "turnStart"; followsUp?: boolean } | { type: "turnEnd"; outcome: TurnOutcome };

/** What a part of the chat stores for itself, under a key of its own. */
export interface FactBody {
  type: "fact";
  key: string;
  value: unknown;
}

export type RecordBody =
  | PrefixBody
  | UserBody
  | AssistantBody
  | ToolStartBody
  | ToolResultBody
  | CallBody
  | BreakBody
  | RewindBody
  | NoteBody
  | TurnBody
  | FactBody;

export interface Stamp {
  id: string;
  parent: string | null;
  /** Milliseconds since 1970. */
  at: number;
}

export type LogRecord = RecordBody & Stamp;
export type RecordOf<Type extends RecordBody["type"]> = Extract<LogRecord, { type: Type }>;

type Fields = Record<string, unknown>;

const isText = (value: unknown): boolean => typeof value === "string";
const isNumber = (value: unknown): boolean => typeof value === "number";
const having = (value: unknown, check: (fields: Fields) => boolean): boolean => isObject(value) && check(value);
const optional = (value: unknown, check: (value: unknown) => boolean): boolean => value === undefined || check(value);
const listOf = (value: unknown, check: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(check);

const isChoice = (value: unknown): boolean => having(value, (choice) => isText(choice.model) && isText(choice.effort));
const isSpec = (value: unknown): boolean => having(value, (spec) => having(spec.function, (it) => isText(it.name)));
const isCall = (value: unknown): boolean =>
  having(value, (call) => isText(call.id) && having(call.function, (it) => isText(it.name) && isText(it.arguments)));
const isPart = (value: unknown): boolean =>
  having(value, (part) => (part.type === "text" ? isText(part.text) : having(part.image_url, (it) => isText(it.url))));
const isCharge = (value: unknown): boolean => having(value, ({ total, rates }) => isObject(total) && isObject(rates));

const CHECKS: Record<RecordBody["type"], (record: Fields) => boolean> = {
  prefix: ({ system, tools, choice }) => isText(system) && listOf(tools, isSpec) && isChoice(choice),
  user: ({ message, typed, attached, given }) =>
    optional(given, (value) => having(value, (it) => listOf(it.labels, isText))) &&
    optional(typed, isText) &&
    optional(attached, (labels) => listOf(labels, isText)) &&
    having(message, ({ role, content }) => role === "user" && (isText(content) || listOf(content, isPart))),
  assistant: ({ message }) =>
    having(
      message,
      (it) =>
        it.role === "assistant" &&
        isText(it.content) &&
        isText(it.reasoning_content) &&
        optional(it.tool_calls, (calls) => listOf(calls, isCall)),
    ),
  toolStart: ({ callId, name, subject }) => [callId, name, subject].every(isText),
  toolResult: ({ message, name, subject }) =>
    having(message, (it) => it.role === "tool" && [it.tool_call_id, it.content, name, subject].every(isText)),
  call: ({ model, usage, lineage, charge }) =>
    isText(model) &&
    isObject(lineage) &&
    optional(charge, isCharge) &&
    having(usage, (it) => [it.hit, it.miss, it.output, it.reasoning].every(isNumber)),
  break: ({ reason, choice, replace, summary }) =>
    isText(reason) &&
    optional(choice, isChoice) &&
    optional(replace, (texts) => having(texts, (it) => Object.values(it).every(isText))) &&
    optional(summary, (value) => having(value, (it) => isText(it.text))),
  rewind: () => true,
  note: ({ text }) => isText(text),
  turnStart: () => true,
  turnEnd: ({ outcome }) => isText(outcome),
  fact: ({ key }) => isText(key),
};

/** Written by hand, since it runs on every line of a chat that is being opened. */
export function isRecord(value: unknown): value is LogRecord {
  if (!isObject(value) || !isText(value.id) || !isNumber(value.at)) return false;
  return Object.hasOwn(CHECKS, String(value.type)) && CHECKS[value.type as RecordBody["type"]](value);
}
