import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { Mutex } from "async-mutex";
import { recordTranscript } from "../cost/transcript-writer";
import { ChatHost, type ChatRequest } from "../host/chat-host";
import type { LogRecord, TurnOutcome } from "../log/records";
import type { Chat } from "../protocol/chat";
import type { Destination, FrontEnd } from "../protocol/front-end";
import type { Answer } from "../protocol/intents";
import type { FileChange, Item } from "../protocol/items";
import { messageOf, type Attachment } from "../protocol/message";
import type { ChatEvent, ChatState, Question } from "../protocol/state";
import { Emitter, type Unsubscribe } from "../support/emitter";
import { explain } from "../support/errors";
import { defaultHome } from "../support/home";
import { t } from "../support/l10n";
import { decodeUserText } from "../support/user-files";
import { childEnvironment } from "../workspace/processes/environment";
import { TERMINAL_CAN } from "./capabilities";
import { failOnDroppedWork } from "./left-out";
import { settingsFrom, type ChatFlags } from "./options";
import { Printer } from "./printer";
import { proxyFetch } from "./proxy";
import { quickPost } from "./quick-post";
import { secretsInHome } from "./secrets";
import type { Output } from "./terminal/output";
import { inert } from "./terminal/style";

/** These neither change nor show the verdict, and to renew it is to look at every file of the project. */
const REPORTS = /^\/(balance|context|cost|doctor|help|jobs|keys|sessions|stats)$/;

/** How one way of running the CLI talks to its user. */
export interface Console {
  answers: Output;
  others: Output;
  /** Shows a resumed chat's last messages. */
  recalls: boolean;
  /** It ends with its one task, so no slash command can follow. */
  oneTask?: boolean;
  /** A person is there. */
  attended?: boolean;
  /** `over` ends when the question is settled some other way. */
  answer(question: Question, over: AbortSignal): Promise<Answer | undefined>;
  /** Gives the terminal to another program for a while. */
  lend?<Result>(work: () => Result): Result;
}

/** The chat that a terminal shows, through /new and /sessions. */
export class TerminalSession {
  chat!: Chat;
  exited = false;
  outcome: TurnOutcome | undefined;
  /** Why something that was asked for did not happen, oldest first. */
  readonly failures: string[] = [];
  private readonly errorsSeen = new Set<string>();
  private lastWarning = "";
  private wasChecking = false;
  private readonly showing = new Mutex();
  readonly host: ChatHost;
  private printer!: Printer;
  private release: (() => void)[] = [];
  private asked: { question: Question; over: AbortController } | undefined;
  private readonly events = new Emitter<ChatEvent>();
  readonly onEvent = this.events.subscribe;

  constructor(
    roots: readonly string[],
    private readonly flags: ChatFlags,
    private readonly console: Console,
  ) {
    this.host = new ChatHost({
      home: defaultHome(),
      roots: () => roots,
      frontEndFor: () => this.frontEnd(),
      isInUse: () => true,
      onFailure: (error) => this.failures.push(explain(error)),
    });
  }

  async open(where: ChatRequest): Promise<void> {
    const temporary = this.flags.session === false || where.temporary;
    const chat = await this.host.open({ ...where, temporary });
    await this.close();
    this.chat = chat;
    this.printer = new Printer(chat, this.console.answers, this.console.others, this.console.oneTask);
    this.printer.recall(this.console.recalls);
    this.release.push(chat.onEvent((event) => this.take(event)));
    this.showUnsent();
    if (this.flags.sandbox && chat.mode === "code") await chat.query({ kind: "sandbox" });
    await chat.dispatch({ kind: "adoptSettings" });
    if (this.flags.transcript) this.startTranscript(this.flags.transcript);
  }

  /** Resolves when the input has been dealt with, its diffs shown. `asMessage` keeps it from being a command. */
  async send(text: string, asMessage = false, attachments: readonly Attachment[] = []): Promise<void> {
    const { chat } = this;
    const waiting = (): Pick<FileChange, "path" | "warning">[] => [
      ...chat.state().pending,
      ...chat
        .state()
        .git.map(({ blocked, effects }) => ({ path: t("the git history"), warning: blocked ?? effects.join("; ") })),
    ];
    const before = new Set(waiting().map((change) => JSON.stringify(change)));
    this.outcome = undefined;
    this.lastWarning = "";
    if (this.flags.offPeak && chat.mode === "code" && !this.flags.allow?.length) {
      const warning = t("Without the sandbox or --allow, this task cannot run its tests.");
      await chat.query({ kind: "sandbox" }).catch(() => chat.notice("cannot-test", warning));
    }
    await chat.dispatch({ kind: "send", text, literal: asMessage }, attachments);
    const mayChange = asMessage || !REPORTS.test(text.trim());
    if (!this.console.attended && mayChange) await chat.query({ kind: "verdict", wait: true });
    const { permitted, busy } = chat.state();
    const left = waiting().filter((change) => !before.has(JSON.stringify(change)));
    if (permitted.autoApply && this.outcome && !busy && left.length > 0) {
      const reasons = [...new Set(left.map(({ warning }) => warning ?? this.lastWarning))].join(" ");
      chat.notice(
        "left-pending",
        t("Auto-apply left {0} pending. {1}", left.map(({ path }) => path).join(", "), reasons),
      );
    }
    if (this.outcome && !this.console.attended) await failOnDroppedWork(chat);
    if (this.console.attended && mayChange && !this.exited) await this.chat.query({ kind: "verdict" });
    await this.showOutcome();
  }

  /** Asks again the question at which the chat's task stands, and takes the task on from there. */
  async takeUpTask(): Promise<void> {
    if (this.chat.state().task?.status !== "asking") return;
    await this.chat.dispatch({ kind: "runTask" });
    await this.showOutcome();
  }

  /** Gives each record that this process adds to the present chat. */
  onRecord(listener: (record: LogRecord) => void): Unsubscribe {
    return this.chat.onChange((change) => change.kind === "record" && listener(change.record));
  }

  async close(): Promise<void> {
    if (this.release.length > 0) await this.host.close(this.chat);
    for (const end of this.release.splice(0)) end();
    this.asked?.over.abort();
    this.asked = undefined;
  }

  private showOutcome(): Promise<void> {
    return this.showing.runExclusive(async () => {
      if (!this.exited && !this.chat.state().busy) await this.printer.showOutcome();
    });
  }

  /** A terminal keeps no draft: what an earlier run left is shown once. */
  private showUnsent(): void {
    const { text } = this.chat.draft();
    if (!text) return;
    this.console.others.print(t("Not sent: {0}", inert(text)));
    void this.chat.dispatch({ kind: "draft", ...messageOf() });
  }

  private startTranscript(file: string): void {
    const { chat } = this;
    const meta = { source: "reasonix-pair", model: chat.state().model };
    this.release.push(
      recordTranscript({ onAppend: (listener) => this.onRecord(listener) }, file, meta, (error) =>
        chat.notice("transcript-failed", explain(error)),
      ),
    );
  }

  private take(event: ChatEvent): void {
    this.printer.take(event);
    if (event.kind === "draft") void this.chat.dispatch({ kind: "draft", ...messageOf() });
    if (event.kind === "item") this.noteFailure(event.item);
    if (event.kind === "turnEnd") this.outcome = event.outcome;
    if (event.kind === "state") this.follow(event.state.question);
    if (event.kind === "state" && this.console.attended) this.followChecks(event.state);
    this.events.emit(event);
  }

  private noteFailure(item: Item): void {
    if (item.kind === "tool" && item.status === "failed" && item.id.startsWith("tool-user-")) {
      this.failures.push(t("This failed: {0}", item.subject));
    }
    if (item.kind !== "notice") return;
    if (item.level === "warning") this.lastWarning = item.text;
    // An earlier error comes again when its buttons are taken away.
    if (item.level === "error" && !this.errorsSeen.has(item.id)) this.failures.push(item.text);
    if (item.level === "error") this.errorsSeen.add(item.id);
  }

  /** A person has the prompt back while the checks run, and gets the verdict when it comes. */
  private followChecks({ verdict, busy }: ChatState): void {
    if (busy) return;
    const isChecking = verdict?.standing === "running";
    if (this.wasChecking && !isChecking) void this.showOutcome();
    this.wasChecking = isChecking;
  }

  private follow(question: Question | undefined): void {
    if (question === this.asked?.question) return;
    this.asked?.over.abort();
    this.asked = question && { question, over: new AbortController() };
    if (this.asked) void this.ask(this.asked.question, this.asked.over.signal);
  }

  private async ask(question: Question, over: AbortSignal): Promise<void> {
    await this.printer.showDiffs();
    const answer = await this.console.answer(question, over);
    if (answer) await this.chat.dispatch({ kind: "answer", question: question.id, answer });
  }

  private frontEnd(): FrontEnd {
    const { env } = process;
    const { mcp, check: checks, allow, reach, trust, config, sandbox, unconfined, offPeak } = this.flags;
    const home = defaultHome();
    const settings = { ...settingsFrom(this.flags), ...(sandbox !== undefined && { sandbox }) };
    return {
      id: "cli",
      can: TERMINAL_CAN,
      home,
      env,
      secrets: secretsInHome(home),
      fetch: proxyFetch(env),
      modelFetch: proxyFetch(env, quickPost),
      ripgrepPaths: packagedRipgrep(),
      flags: {
        mcp,
        checks,
        allow,
        reach,
        trust,
        sandbox,
        unconfined,
        offPeak,
        scripted: !this.console.attended,
        noConfig: config === false,
      },
      settings: () => settings,
      settingsSource: () => t("The command line"),
      keys: () => [
        ["\\ Enter", t("Break the line")],
        ["Ctrl+C", t("Stop the turn; when idle, leave")],
      ],
      isTrusted: () => true,
      open: (destination) => this.go(destination),
      editText: async (title, text, onChange) =>
        onChange(this.console.lend?.(() => editInEditor(title, text, env)) ?? text),
    };
  }

  private async switchTo(where: ChatRequest): Promise<void> {
    const { others } = this.console;
    // Unless the new chat is stored, the next run would go back to the one that was left.
    await this.open({ ...where, storeNow: !where.name && !where.mode && this.chat.stored });
    others.print(others.paint("dim", t("Chat: {0}", inert(this.chat.state().title))));
  }

  private async go(destination: Destination): Promise<void> {
    const { others } = this.console;
    switch (destination.kind) {
      case "exit":
        this.exited = true;
        return;
      case "chat":
        return destination.name === this.chat.name ? undefined : this.switchTo(destination);
      case "text":
        return others.print(inert(destination.text));
      case "file":
        return others.print(inert(destination.path));
      case "url":
        return others.print(t("Open this in your browser: {0}", inert(destination.url)));
      case "settings":
        return others.print(t('The terminal reads its settings from the "pair" object in ~/.reasonix/config.json.'));
      case "diff":
      case "applied":
      case "folderPicker":
        throw new Error(t("That needs the editor."));
    }
  }
}

function packagedRipgrep(): string[] {
  const binary = `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg${process.platform === "win32" ? ".exe" : ""}`;
  try {
    return [createRequire(__filename).resolve(binary)];
  } catch {
    return [];
  }
}

/** Opens a text in the user's own editor, and returns it as they left it. */
function editInEditor(title: string, text: string, env: NodeJS.ProcessEnv): string {
  // It goes through a shell, so only a plain file name is kept.
  const name = /^\w[\w.-]*\.\w+$/.test(title) ? title : "plan.md";
  const editor = env.VISUAL || env.EDITOR || (process.platform === "win32" ? "notepad" : "vi");
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "reasonix-pair-"));
  try {
    fs.writeFileSync(path.join(folder, name), text);
    const { status } = spawnSync(`${editor} ${name}`, {
      cwd: folder,
      shell: true,
      stdio: "inherit",
      env: childEnvironment(env),
    });
    if (status !== 0) throw new Error(t("{0} ended with an error, so nothing changed. Check EDITOR.", editor));
    return decodeUserText(fs.readFileSync(path.join(folder, name)));
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
