import type { PriceOverrides } from "../deepseek/charge";
import type { DeepSeekClient } from "../deepseek/client";
import type { AssistantMessage, ModelChoice } from "../deepseek/wire";
import { factKey, type ChatLog } from "../log/chat-log";
import type { History } from "../log/history";
import type { ToolRegistry } from "../tools/registry";
import type { ToolArgs, ToolOutput } from "../tools/tool";
import type { LoopEvent, LoopFacts } from "./events";

/** Aborting with this reason leaves the open calls unanswered, so that they can be taken up after a reload. */
export const SUSPENDED = new Error("The chat was closed.");

/** How workspaces, proposals, approvals and budgets reach a loop that knows nothing of them. */
export interface Guards {
  /** Runs before each reply is asked for, when messages may join the log. */
  beforeStep?(): Promise<void>;
  /** Runs before each billed request. `false` pauses the turn. */
  mayRequest?(): Promise<boolean>;
  /** A string refuses the call. */
  beforeTool?(name: string, args: ToolArgs): Promise<string | undefined>;
  afterTool?(name: string, args: ToolArgs, output: ToolOutput): Promise<void>;
  /** A string says why the edits in the text were refused. It goes to the model, and the turn goes on. */
  afterReply?(text: string): Promise<string | undefined>;
  /** Whether a sample's edits fit the files. */
  editsFit?(message: AssistantMessage): Promise<boolean>;
  /** Differs whenever something changed without a tool call. */
  world?(): string;
  /** A request had too many bytes. Leaves out some of what weighs much more than its tokens, if there is any. */
  lighten?(): boolean;
  /** What a summary must not lose. */
  recap?(): string;
}

export interface TurnOptions {
  maxSteps: number;
  stream: boolean;
  guided: boolean;
  harvest: boolean;
  branches: number;
  prices?: PriceOverrides;
}

/** All that one turn works with. The log must hold a prefix. */
export interface Turn {
  client: DeepSeekClient;
  log: ChatLog;
  history: History;
  tools: ToolRegistry;
  guards: Guards;
  options: TurnOptions;
  signal: AbortSignal;
  emit(event: LoopEvent): void;
}

export class RequestRefused extends Error {}

/** Comes before each request that the turn depends on. A refusal pauses the turn. */
export async function permitRequest(turn: Turn): Promise<void> {
  turn.signal.throwIfAborted();
  if ((await turn.guards.mayRequest?.()) === false) throw new RequestRefused();
}

export function recordFact<Key extends keyof LoopFacts>(turn: Turn, key: Key, value: LoopFacts[Key]): void {
  turn.log.setFact(factKey<LoopFacts[Key]>(key), value);
}

/** Speaks to the model in a user message: a later system message would break the cache. */
export function appendNote(log: ChatLog, text: string): void {
  log.append({ type: "user", message: { role: "user", content: noteText(text) } });
}

/** Outside text in a note cannot close it, and so pass for the user's own words. */
export function noteText(text: string): string {
  return `<note>${text.toWellFormed().replace(/<(?=\/?note>)/gi, "&lt;")}</note>`;
}

/** Logs a break where the history was sent with another model, effort or thinking. */
export function declareChoice(log: ChatLog, history: History, choice: ModelChoice): void {
  const reason = (["model", "thinking", "effort"] as const).find((key) => choice[key] !== history.choice?.[key]);
  if (history.choice && reason) log.append({ type: "break", reason, tokens: history.tokens(), choice });
}
