import fs from "node:fs";
import { projectSpellings } from "../log/chat-folder";
import type { ChatLog } from "../log/chat-log";
import { History } from "../log/history";
import { ASKING } from "../loop/run-tools";
import { SUSPENDED } from "../loop/turn";
import type { ModelFiles } from "../file-tools/model-files";
import type { Proposal } from "../proposal/proposal";
import type { Chat, Query } from "../protocol/chat";
import type { FrontEnd } from "../protocol/front-end";
import type { Action, Intent } from "../protocol/intents";
import type { ItemBody, NoticeItem, Page } from "../protocol/items";
import { messageOf, type Attachment, type Draft } from "../protocol/message";
import { resolveSettings, type Settings } from "../protocol/settings";
import type { ChatEvent, ChatState, Completions, QuestionBody } from "../protocol/state";
import { StoredConfig, type Config } from "../support/config";
import { Emitter } from "../support/emitter";
import { explain } from "../support/errors";
import { VERSION } from "../support/version";
import { ToolRegistry } from "../tools/registry";
import type { ToolContext, ToolOutput } from "../tools/tool";
import { Workspace } from "../workspace/workspace";
import { ApiKey } from "./api-key";
import type { ChatCore, ChatPart, Feature, PartClass, SlashCommand } from "./core";
import { carryOut } from "./dispatch";
import { ModelOptions } from "./model-options";
import { Programs } from "./programs";
import { Questions } from "./questions";
import { Review } from "./review";
import { reportOnce } from "./sections";
import { Title } from "./title";
import { Briefing } from "./turns/briefing";
import { askModel, runAsUser, warnOnFailure } from "./turns/chat-turn";
import { Turns } from "./turns/turns";
import { Unsent } from "./turns/unsent";
import { View } from "./view/view";

const INPUTS_KEPT = 200;

export interface SessionOptions {
  frontEnd: FrontEnd;
  roots: readonly string[];
  name: string;
  mode: "code" | "chat";
  log: ChatLog;
  file: string | undefined;
  features: readonly Feature[];
}

/** Joins a chat's parts to its log and its front end. The work itself is the parts'. */
export class ChatSession implements Chat, ChatCore {
  readonly name: string;
  readonly frontEnd: FrontEnd;
  readonly roots: readonly string[];
  readonly file: string | undefined;
  readonly temporary: boolean;
  readonly log: ChatLog;
  readonly history: History;
  readonly workspace: Workspace | undefined;
  readonly tools = new ToolRegistry();
  readonly commands: readonly SlashCommand[];
  readonly view: View;
  readonly turns: Turns;
  readonly unsent: Unsent;
  readonly briefing: Briefing;
  readonly questions: Questions;
  readonly apiKey: ApiKey;
  readonly options: ModelOptions;
  readonly title: Title;
  readonly programs: Programs;
  readonly review: Review | undefined;
  readonly proposal: Proposal | undefined;
  readonly files: ModelFiles | undefined;
  readonly parts: readonly ChatPart[];
  readonly onAppend: ChatLog["onAppend"];
  private readonly features: readonly Feature[];
  private readonly instances = new Map<PartClass, ChatPart>();
  private readonly events = new Emitter<ChatEvent>();
  private readonly closing = new AbortController();
  private readonly storedConfig: StoredConfig;
  /** Most parts ask for the settings while one state is made, so they are read once for all. */
  private settingsForState: Settings | undefined;
  private closed: Promise<void> | undefined;
  private redrawDue = false;
  readonly onEvent = this.events.subscribe;

  constructor({ frontEnd, roots, name, mode, log, file, features }: SessionOptions) {
    this.features = features;
    this.commands = features.flatMap((feature) => feature.commands);
    this.name = name;
    this.frontEnd = frontEnd;
    this.roots = roots;
    this.file = file;
    this.temporary = file === undefined;
    this.log = log;
    this.history = new History(log);
    this.storedConfig = new StoredConfig(frontEnd.home, (problem) => queueMicrotask(() => reportOnce(this)(problem)));
    const { documents, ripgrepPaths } = frontEnd;
    const writableFolder = (): string => this.settings().writableFolder;
    const formerRoots = (): string[] => projectSpellings(frontEnd.home, roots[0] ?? "");
    this.workspace =
      mode === "code" ? new Workspace({ roots, documents, ripgrepPaths, writableFolder, formerRoots }) : undefined;
    this.onAppend = log.onAppend;
    log.onRecord(() => this.redraw());
    this.programs = new Programs(this);
    this.review = this.workspace && new Review(this, this.workspace);
    this.proposal = this.review?.proposal;
    this.files = this.review?.files;
    const own = [
      (this.view = new View(this)),
      (this.apiKey = new ApiKey(this)),
      (this.questions = new Questions(this)),
      (this.unsent = new Unsent(this)),
      (this.turns = new Turns(this)),
      (this.title = new Title(this)),
      (this.options = new ModelOptions(this)),
      ...(this.review ? [this.review] : []),
    ];
    this.briefing = new Briefing(this);
    const types = [...features.flatMap((feature) => feature.parts), ...(frontEnd.parts ?? [])];
    for (const type of types) this.instances.set(type, new type(this));
    this.parts = [...own, ...this.instances.values()];
  }

  get stored(): boolean {
    return this.file !== undefined && fs.existsSync(this.file);
  }

  get draft(): Draft {
    return this.unsent;
  }

  get signal(): AbortSignal | undefined {
    return this.turns.signal;
  }

  async start(): Promise<void> {
    for (const part of this.parts) await warnOnFailure(this, () => part.start?.());
    this.briefing.refreshTools();
  }

  part<Own extends object>(type: PartClass<Own>): Own {
    return this.instances.get(type) as Own;
  }

  async query(name: Query, argument: string): Promise<string> {
    const answer = this.features.find(({ queries }) => queries?.[name])?.queries?.[name];
    return (await answer?.(this, argument, this.closing.signal)) ?? "";
  }

  async refresh(): Promise<void> {
    await this.apiKey.reload();
    this.changed();
  }

  config(): Config {
    return this.frontEnd.flags?.noConfig ? {} : this.storedConfig.value();
  }

  settings(): Settings {
    return this.settingsForState ?? resolveSettings(this.config(), this.frontEnd.settings(), this.frontEnd.env);
  }

  state(): ChatState {
    const own: Partial<ChatState> = {
      name: this.name,
      version: VERSION,
      mode: this.workspace ? "code" : "chat",
      temporary: this.temporary,
      demo: this.frontEnd.env.REASONIX_PAIR_DEMO === "1",
      autoApply: false,
      pending: [],
    };
    this.settingsForState = this.settings();
    try {
      return Object.assign(own, ...this.parts.map((part) => part.state?.())) as ChatState;
    } finally {
      this.settingsForState = undefined;
    }
  }

  redact(text: string): string {
    return this.apiKey.redact(text);
  }

  async ask(question: QuestionBody, signal?: AbortSignal): ReturnType<Questions["ask"]> {
    const holder = this.turns.signal;
    const byTool = signal !== undefined && signal === holder && this.history.openCalls.length > 0;
    if (byTool) this.log.setFact(ASKING, true);
    try {
      return await this.questions.ask(question, signal ?? holder);
    } finally {
      // A call that was stopped or suspended at its question is known not to have run.
      if (byTool && !signal.aborted) this.log.setFact(ASKING, false);
    }
  }

  show(item: ItemBody, id?: string): string {
    return this.view.show(item, id);
  }

  keep(item: ItemBody, id?: string): string {
    return this.view.keep(item, id);
  }

  notice(level: NoticeItem["level"], text: string, actions?: Action[]): void {
    this.show({ kind: "notice", level, text: this.redact(text), actions });
  }

  tell(note: string): void {
    this.briefing.tell(note);
  }

  changed(): void {
    this.briefing.markStale();
    this.redraw();
  }

  redraw(): void {
    if (this.redrawDue) return;
    this.redrawDue = true;
    setImmediate(() => this.flushState());
  }

  emit(event: ChatEvent): void {
    this.events.emit(event);
  }

  runAsUser(
    name: string,
    subject: string,
    work: (context: ToolContext) => Promise<ToolOutput>,
    signal: AbortSignal,
  ): Promise<void> {
    return runAsUser(this, { name, subject }, work, signal);
  }

  send(text?: string, shown?: string): Promise<void> {
    return text === undefined ? this.turns.goOn() : this.turns.send(messageOf({ text, shown }));
  }

  askModel(system: string, prompt: string, signal: AbortSignal): Promise<string> {
    return askModel(this, system, prompt, signal);
  }

  async dispatch(intent: Intent, attachments: readonly Attachment[] = []): Promise<void> {
    if (this.closing.signal.aborted) return;
    try {
      this.log.catchUp();
      await carryOut(this, intent, attachments, this.closing.signal);
    } catch (error) {
      if (!this.closing.signal.aborted) this.notice("error", explain(error));
    }
    this.flushState();
  }

  page(options?: { before?: string; reaching?: string }): Page {
    this.log.catchUp();
    return this.view.list.page(options);
  }

  inputs(): string[] {
    return this.log.records.flatMap((record) => (record.type === "user" && record.typed) || []).slice(-INPUTS_KEPT);
  }

  async complete(text: string): Promise<Completions> {
    const asked = await Promise.allSettled(this.parts.map(async (part) => part.complete?.(text)));
    const answers = asked.flatMap((answer) =>
      answer.status === "fulfilled" && answer.value?.items.length ? answer.value : [],
    );
    const from = answers[0]?.from ?? text.length;
    return { from, items: answers.flatMap((answer) => (answer.from === from ? answer.items : [])) };
  }

  dispose(): Promise<void> {
    return (this.closed ??= this.close());
  }

  private async close(): Promise<void> {
    this.unsent.close();
    this.closing.abort(SUSPENDED);
    await Promise.all([this.proposal?.close(), this.turns.stop(SUSPENDED)]);
    await Promise.allSettled(this.parts.map(async (part) => part.dispose?.()));
  }

  private flushState(): void {
    if (!this.redrawDue || this.closing.signal.aborted) return;
    this.redrawDue = false;
    this.view.dropUntrue();
    this.emit({ kind: "state", state: this.state() });
  }
}
