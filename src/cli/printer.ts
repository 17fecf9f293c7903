import type { Chat } from "../protocol/chat";
import type { EditsItem, Item, ThinkItem, ToolItem } from "../protocol/items";
import type { ChatEvent, ChatState } from "../protocol/state";
import { t } from "../support/l10n";
import {
  cardText,
  fileText,
  gitText,
  ignoredText,
  noticeText,
  planText,
  toolFailureText,
  toolText,
  verdictText,
} from "./terminal/item-text";
import { wrap } from "./terminal/layout";
import type { Output } from "./terminal/output";
import { inert } from "./terminal/style";

const RECALLED_ITEMS = 6;

interface PrintedItem {
  item: Item;
  /** What was printed for it, so that an update prints only the rest. */
  text: string;
}

/** Prints a chat's events as lines. What is printed cannot be taken back, so a dropped reply is said to be. */
export class Printer {
  private readonly shown = new Map<string, PrintedItem>();
  private readonly cardRows = new Map<string, Set<string>>();
  private readonly unseenDiffs = new Set<string>();
  /** The call whose row was printed last, and so seems to own what is printed next. */
  private lastTool: string | undefined;
  private lastPlan = "";
  private lastVerdict = "";
  private lastIgnored = "";
  /** The pending commits, as they were last printed. */
  private lastGit = "";
  /** What a question has just shown, which its card need not repeat. */
  private lastDocument: string | undefined;
  private lastCountdown: number | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly answers: Output,
    private readonly others: Output,
    private readonly oneTask = false,
  ) {}

  /** Shows where a resumed chat stands: with `conversation` its last few messages, and always what waits there. */
  recall(conversation: boolean): void {
    const { items } = this.chat.page();
    const waiting = items.findLastIndex((item) => item.kind !== "notice");
    for (const [index, item] of items.entries()) {
      const recent = conversation && index >= items.length - RECALLED_ITEMS;
      if (item.kind === "user" && recent) this.print(this.others.paint("bold", `› ${inert(item.text)}`));
      else if (index > waiting || (recent && item.kind === "reply")) this.show(item);
      else if (item.kind === "edits") this.noteRows(item);
    }
    this.unseenDiffs.clear();
    this.lastPlan = JSON.stringify(this.chat.state().plan ?? "");
    const pending = this.chat.state().pending.map((file) => fileText(file, this.others.paint));
    this.lastGit = this.pendingGit();
    if (this.lastGit) pending.push(this.lastGit);
    if (pending.length > 0) this.print([...pending, ...this.decisionHint()].join("\n"));
  }

  take(event: ChatEvent): void {
    if (event.kind === "item") this.show(event.item);
    else if (event.kind === "delta") this.extend(event.id, event.text);
    else if (event.kind === "state") this.showState(event.state);
    else if (event.kind === "turnEnd") this.print();
    else if (event.kind === "remove" && this.shown.get(event.id)?.text && this.shown.delete(event.id)) {
      this.print(this.others.paint("dim", t("(The text above was dropped.)")));
    }
  }

  /** Prints the diff of each file that was proposed or changed since the last time. */
  async showDiffs(): Promise<boolean> {
    const files = this.chat.state().pending.filter(({ file }) => this.unseenDiffs.has(file));
    this.unseenDiffs.clear();
    for (const { file } of files) await this.chat.dispatch({ kind: "command", name: "diff", args: file });
    const git = this.pendingGit();
    const isShown = git !== "" && (git !== this.lastGit || files.length > 0);
    if (isShown) this.print(git);
    this.lastGit = git;
    return files.length > 0 || isShown;
  }

  /** The work is done: its diffs, and how the checks stand where that has changed. */
  async showOutcome(): Promise<void> {
    const hasDiffs = await this.showDiffs();
    const { verdict } = this.chat.state();
    const said = verdict ? verdictText(verdict, this.others.paint) : "";
    if (said && (hasDiffs || said !== this.lastVerdict)) this.print(said);
    this.lastVerdict = said;
    const ignored = ignoredText(this.chat.state().shell.ignored, this.others.paint);
    if (ignored && ignored !== this.lastIgnored) this.print(ignored);
    this.lastIgnored = ignored;
    if (hasDiffs) this.decisionHint().forEach((hint) => this.print(hint));
  }

  private pendingGit(): string {
    return this.chat
      .state()
      .git.map((git) => gitText(git, this.others.paint))
      .join("\n");
  }

  private decisionHint(): string[] {
    const hint = this.chat.state().pending.some(({ clash }) => clash)
      ? t("/merge merges what clashes, /rework has the model redo it, /discard drops it.")
      : t("/apply writes the edits, /discard drops them, /diff shows them.");
    return this.oneTask ? [] : [this.others.paint("dim", hint)];
  }

  private print(text?: string): void {
    this.answers.print();
    this.others.print(text);
  }

  private show(item: Item): void {
    // A stream can break off, and whoever takes the answers alone would not hear that its start was dropped.
    if (item.kind === "reply" && item.streaming && this.answers.isRedirected && this.answers !== this.others) return;
    const before = this.shown.get(item.id);
    const entry = { item, text: before?.text ?? "" };
    const { paint } = this.others;
    this.shown.set(item.id, entry);
    switch (item.kind) {
      case "reply":
        this.catchUp(entry, item.text);
        return item.streaming ? undefined : this.answers.print();
      case "think":
        return this.showThought(entry, item);
      case "tool":
        return this.showTool(entry, item, before === undefined);
      case "edits":
        return this.showEdits(item);
      case "notice":
        return before?.item.kind === "notice" && before.item.text === item.text
          ? undefined
          : this.print(noticeText(item, paint));
      case "card":
        return this.print(cardText(item.markdown === this.lastDocument ? { ...item, markdown: "" } : item, paint));
      case "cost":
        return this.print(paint("dim", wrap(inert(item.text))));
      case "user":
        return;
    }
  }

  private extend(id: string, delta: string): void {
    const entry = this.shown.get(id);
    if (!entry || (entry.item.kind === "think" && this.chat.settings().thinkBlocks !== "show")) return;
    if (entry.item.kind === "tool") this.printRow(entry.item);
    entry.text += delta;
    (entry.item.kind === "reply" ? this.answers : this.others).stream(
      inert(delta),
      entry.item.kind === "tool" ? "verbatim" : "markdown",
    );
  }

  /** Prints what follows the part that `text` shares with what is already printed. */
  private catchUp(entry: PrintedItem, text: string): void {
    let shared = 0;
    while (shared < entry.text.length && entry.text[shared] === text[shared]) shared++;
    entry.text = entry.text.slice(0, shared);
    this.extend(entry.item.id, text.slice(shared));
  }

  private showThought(entry: PrintedItem, item: Item & ThinkItem): void {
    const { thinkBlocks } = this.chat.settings();
    if (thinkBlocks === "show") this.catchUp(entry, item.text);
    if (item.streaming || thinkBlocks === "hide" || this.shown.has(`${item.id} ended`)) return;
    this.shown.set(`${item.id} ended`, entry);
    const seconds = ((item.ms ?? 0) / 1000).toFixed(1);
    const line =
      item.source === "guided" ? `THINK <think>${inert(item.text)}</think>` : t("Thought for {0} s", seconds);
    this.print(this.others.paint("dim", line));
  }

  /** Calls run in parallel, so a row is printed again where another has come between it and its output. */
  private printRow(item: Item & ToolItem): void {
    if (this.lastTool !== item.id) this.print(toolText(item, this.others.paint));
    this.lastTool = item.id;
  }

  private showTool(entry: PrintedItem, item: Item & ToolItem, isNew: boolean): void {
    const failsUnseen = item.status === "failed" && !entry.text;
    if (isNew || failsUnseen || (item.clipped && entry.text)) this.printRow(item);
    if (item.status === "running") return;
    const isUsers = item.id.startsWith("tool-user-");
    if (isUsers && !entry.text) this.extend(item.id, item.text);
    this.print(failsUnseen ? toolFailureText(item, this.others.paint) : undefined);
    if (item.clipped && entry.text) this.print(this.others.paint("dim", t("/tool shows the whole output.")));
    entry.text = "";
  }

  private showEdits(item: Item & EditsItem): void {
    const known = this.cardRows.get(item.card);
    const changed = this.noteRows(item);
    for (const row of changed) if (row.status !== "pending") this.print(fileText(row, this.others.paint));
    for (const git of item.git ?? [])
      if (git.status !== "pending" && !known?.has(JSON.stringify(git))) this.print(gitText(git, this.others.paint));
    for (const row of changed) if (row.status === "pending") this.unseenDiffs.add(row.file);
    if (this.chat.state().busy)
      for (const row of item.files) if (row.status === "pending") this.unseenDiffs.add(row.file);
  }

  /** Returns the rows that the card did not have before. */
  private noteRows({ card, files, git = [] }: EditsItem): EditsItem["files"] {
    const key = ({ file, status, added, removed }: EditsItem["files"][number]): string =>
      `${file} ${status} ${added} ${removed}`;
    const known = this.cardRows.get(card);
    this.cardRows.set(card, new Set([...files.map(key), ...git.map((it) => JSON.stringify(it))]));
    return files.filter((row) => !known?.has(key(row)));
  }

  private showState({ plan, activity, question }: ChatState): void {
    const { paint } = this.others;
    this.lastDocument = question?.document ?? this.lastDocument;
    if (activity?.until !== undefined && activity.until !== this.lastCountdown) {
      const seconds = Math.ceil((activity.until - Date.now()) / 1000);
      this.print(paint("yellow", t("{0}, in {1} s", inert(activity.text), Math.max(0, seconds))));
    }
    this.lastCountdown = activity?.until;
    const planNow = JSON.stringify(plan ?? "");
    if (plan && planNow !== this.lastPlan) this.print(planText(plan, paint));
    this.lastPlan = planNow;
  }
}
