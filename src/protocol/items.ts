import type { FileChange, GitSummary } from "../proposal/file-change";
import { levelOf, type NoticeCode, type NoticeLevel } from "../support/notice-codes";
import type { Action } from "./intents";

export type { FileChange, GitSummary };

export interface UserItem {
  kind: "user";
  text: string;
  /** The labels of all context that it had, also what the model knew already. */
  attached: string[];
  /** Those that go along when it is resent. The rest come from its text, as mentions do. */
  context: string[];
  images: number;
}

/** Markdown, without edit blocks or leaked markup. */
export interface ReplyItem {
  kind: "reply";
  text: string;
  streaming: boolean;
}

export interface ThinkItem {
  kind: "think";
  source: "native" | "guided";
  text: string;
  streaming: boolean;
  ms?: number;
  cost?: string;
}

export interface ToolItem {
  kind: "tool";
  name: string;
  subject: string;
  status: "running" | "done" | "failed";
  /** The output's start, or its end while it runs. Deltas append to it. */
  text: string;
  /** There is more: the `openOutput` intent shows it. */
  clipped: boolean;
  /** What the model was shown, by the name that the `image` query takes. */
  image?: string;
  progress?: { done: number; total?: number; message?: string };
}

/** The files that one turn proposed. */
export interface EditsItem {
  kind: "edits";
  /** Names it in intents, queries and targets. */
  card: string;
  files: FileChange[];
  /** What git commands did, for each repository. */
  git?: GitSummary[];
}

/** Plain text. */
export interface NoticeItem {
  kind: "notice";
  /** What happened. Code and tests read this, and never the text. */
  code: NoticeCode;
  level: NoticeLevel;
  text: string;
  actions?: Action[];
}

export function noticeItem(code: NoticeCode, text: string, actions?: Action[]): NoticeItem {
  return { kind: "notice", code, level: levelOf(code), text, actions };
}

/** A row with buttons, such as one memory or one MCP server. Plain text. */
export interface Row {
  mark?: { level: "good" | "info" | "warning" | "bad"; label: string };
  label: string;
  detail?: string;
  /** The places that it speaks of. */
  links?: Action[];
  actions?: Action[];
}

/** Stacked bars: each bar has one value for each series. */
export interface Chart {
  title: string;
  series: string[];
  bars: { label: string; values: number[]; shown: string[]; total: string }[];
  /** The value axis: a round number that no bar passes, and even steps from zero up to it. */
  scale: { top: number; ticks: string[] };
}

export type FormValues = Record<string, string>;

export type FormField = { id: string; label: string } & (
  | { type: "text" | "document"; placeholder?: string; hint?: string }
  /** The first option is chosen at first. Choosing one also writes its `fills` into other fields. */
  | { type: "radio" | "select"; options: { value: string; label: string; fills?: FormValues }[] }
);

/** It is sent with the `submitForm` intent, and stays, with the `problem`, until what it holds is taken. */
export interface Form {
  name: "mcp" | "memory";
  fields: FormField[];
  submit: string;
  sending?: boolean;
  problem?: string;
}

/** A slash command's answer, a harvest, the other branches. */
export interface CardItem {
  kind: "card";
  title: string;
  markdown?: string;
  form?: Form;
  rows?: Row[];
  charts?: Chart[];
  /** Markdown for those who want every figure. It is folded where that can be done. */
  details?: string;
  actions?: Action[];
  folded?: boolean;
}

/** The line under a turn. */
export interface CostItem {
  kind: "cost";
  text: string;
  detail: string;
}

export type ItemBody = UserItem | ReplyItem | ThinkItem | ToolItem | EditsItem | NoticeItem | CardItem | CostItem;
export type Item = ItemBody & { id: string };

export interface Page {
  items: Item[];
  hasOlder: boolean;
}
