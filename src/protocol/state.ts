import type { FileChange, GitSummary, Item, Page } from "./items";
import type { ChatStage, OpenTask } from "./tasks";
import type { Verdict } from "./verdict";

export interface QuestionOption {
  id: string;
  label: string;
  detail?: string;
  /** A risk of this answer alone. */
  warning?: string;
  /** The options that the keys y and n stand for. */
  role?: "yes" | "no";
  /** Choosing it offers a text box with this placeholder, as for a reason. */
  asksText?: string;
  /** A message that is sent while the question waits chooses it, and is read next. */
  takesMessage?: boolean;
}

/** Files to tick, of which an answer needs at least one. */
export interface FileChoice {
  rows: {
    id: string;
    label: string;
    /** git's letter for the change. */
    letter: string;
    note?: string;
    warning?: string;
    chosen: boolean;
    /** It cannot be left out. */
    required: boolean;
  }[];
  /** Choices that take one step. */
  sets: { label: string; ids: string[] }[];
  /** The box that keeps the ids that were unticked, each ended by NUL, until there is an answer. */
  keptAs: string;
}

export interface QuestionBody {
  /** `command`, `mcp` and `trust` let the CLI's flags answer for the user. */
  topic: "command" | "plan" | "choice" | "mcp" | "trust" | "confirm";
  title: string;
  detail?: string;
  /** Shown whole, in a fixed-width font. */
  code?: string;
  /** Markdown that the user can open and change first; the answer carries it back. */
  document?: string;
  warning?: string;
  /** A text box that is always shown; its text comes with the answer. */
  input?: { value?: string; placeholder?: string; multiline?: boolean; secret?: boolean; required?: boolean };
  files?: FileChoice;
  /** The box that keeps `input` or `document` until there is an answer, also past Stop and a reload. */
  keptAs?: string;
  options: QuestionOption[];
}

/** `box` holds what is typed at it. */
export type Question = QuestionBody & { id: string; box: string };

export interface MeterState {
  /** Formatted in the user's currency; "unknown" rather than zero where a price is missing. */
  chatCost: string;
  turnCost: string;
  /** The billed requests so far. */
  calls: number;
  /** 0 to 1; missing before the first call, and where the server reports no hits. */
  hitRate?: number;
  /** Label and value pairs for a tooltip: tokens, the Claude figure, balance. */
  details: [label: string, value: string][];
  /** What one message may cost, unless there is no limit. */
  budget?: string;
  /** A budget that is near. */
  hint?: string;
  /** During peak hours, when they end. */
  peak?: string;
}

export interface PlanState {
  title: string;
  steps: { id: string; title: string; done: boolean }[];
}

export interface OffPeakState {
  /** During peak hours, the local time at which prices halve. */
  startsAt?: string;
}

/** An ignored file, or a folder of them, in which the sandbox differs from the user's files. */
export interface IgnoredRow {
  /** As shown, and as `/keep` takes it. A folder's ends in a slash. */
  path: string;
  /** `edit` also for a mixture. */
  operation: "create" | "edit" | "delete";
  files: number;
}

export interface ShellState {
  /**
   * Where commands run: behind a wall, on a copy with none, or on the real files. `problem` says why that is not the
   * sandbox, and `copied` how many percent of a copy are made. Missing where none can, and until it is probed.
   */
  runner?: { kind: "sandbox" | "copy" | "direct"; isCopy?: boolean; copied?: number; problem?: string };
  /** How many commands run in the background. */
  runningJobs: number;
  /** The running jobs that listen on a port, each with the id of its tool row. */
  previews: { job: number; row: string }[];
  /** Apply leaves these out, unless they are kept. */
  ignored: IgnoredRow[];
}

/** One slice for each feature that has state. Only that feature writes it, and only front ends read it. */
export interface FeatureStates {
  plan: PlanState | undefined;
  shell: ShellState;
  verdict: Verdict | undefined;
  /** The second reading whose findings stand, with the files that it cites. */
  reading: { id: string; files: string[]; ofChat: boolean } | undefined;
  offPeak: OffPeakState;
  /** This chat's own. With `running`, some process is at work on it. */
  task: (OpenTask & { running: boolean }) | undefined;
  meter: MeterState;
}

/** What the model may do now. */
export interface Permitted {
  /** Nothing may change until a plan is approved. */
  planMode: boolean;
  autoApply: boolean;
  /** Until this turn ends, edits are applied and commands run without a question. */
  runsTask: boolean;
  /** Commands run on the real files, so each needs the user's word. */
  commandsAsk: boolean;
}

export interface ChatState extends FeatureStates {
  name: string;
  title: string;
  version: string;
  mode: "code" | "chat";
  temporary: boolean;
  /** The replies come from the scripted simulator. */
  demo: boolean;
  /** `gateway` is the host whose key it is, where that is not DeepSeek. */
  key: { status: "present" | "missing" | "checking"; problem?: string; gateway?: string };
  busy: boolean;
  /** What a busy chat is doing, with the time that a countdown runs to. */
  activity?: { text: string; until?: number };
  question?: Question;
  /** A message that is on its way, and not in the chat yet. */
  sending?: string;
  queued: { id: string; text: string; attached: string[]; images: number }[];
  /** By name, the open text boxes other than the input. */
  boxes: Record<string, string>;
  model: string;
  /** A gateway serves the chat, under model ids of its own. */
  atGateway: boolean;
  effort: string;
  /** What each effort would cost: in money where the price is known, and otherwise as a share of max. */
  efforts: { priced: boolean; costs: Record<string, string> };
  thinking: boolean;
  takesImages: boolean;
  guided: boolean;
  harvest: boolean;
  branches: number;
  thinkBlocks: "show" | "fold" | "hide";
  context: { used: number; window: number };
  permitted: Permitted;
  pending: FileChange[];
  /** What is pending of git. It can be, while no file is. */
  git: GitSummary[];
}

/** A turn that took this long is announced when it ends, since the user has likely turned away. */
export const LONG_TURN_MS = 30_000;

export type ChatEvent =
  /** The view starts again from this page. */
  | ({ kind: "reset" } & Page)
  /** Replaces the item with this id, or adds it at the end. */
  | { kind: "item"; item: Item }
  /** Appends to an item's `text`. */
  | { kind: "delta"; id: string; text: string }
  | { kind: "remove"; id: string }
  | { kind: "state"; state: ChatState }
  /** Input that was not sent has gone back into the draft, and this is its text. */
  | { kind: "draft"; text: string; guided?: boolean }
  | { kind: "turnEnd"; outcome: "done" | "stopped" | "failed" | "paused" };

export interface Completion {
  /** Replaces the input from `Completions.from` up to the cursor. */
  insert: string;
  label: string;
  detail?: string;
  /** It does not go on from what was typed, which may be a word of its own, so only Tab or an arrow key takes it. */
  loose?: boolean;
  kind: "command" | "argument" | "file" | "folder" | "symbol" | "context";
}

export interface Completions {
  from: number;
  items: Completion[];
}

export interface ChatSummary {
  name: string;
  title: string;
  updatedAt: number;
  /** A Reasonix chat, which is copied when opened. */
  source: "pair" | "reasonix";
  state: ChatStage;
  /** As it stood when the chat was last open. */
  verdict?: Verdict["kind"] | "stale";
  /** The files with pending edits, as shown. */
  pending: string[];
  /** Null where a price is unknown. */
  costUsd: number | null;
  /** Formatted in the user's currency, and missing where nothing was spent, or saved by waiting. */
  cost?: string;
  saved?: string;
  /** What the user last did with its edits. */
  outcome?: "applied" | "branch" | "discarded" | "undone";
  /** It was given a task, now or earlier. */
  isTask: boolean;
  task?: OpenTask;
}
