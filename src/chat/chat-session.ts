import fs from "node:fs";
import { byPath } from "../proposal/file-change";
import type { ChatLog } from "../log/chat-log";
import { SUSPENDED } from "../loop/turn";
import type { Chat } from "../protocol/chat";
import type { ChatChange, ChatReader } from "../protocol/chat-reader";
import type { FrontEnd } from "../protocol/front-end";
import type { Action, FeatureIntent, Intent } from "../protocol/intents";
import type { Page } from "../protocol/items";
import type { Attachment, Message } from "../protocol/message";
import type { PartHost } from "../protocol/part";
import type { Query, QueryKind, QueryResult } from "../protocol/queries";
import type { ReviewIntent } from "../protocol/review";
import { resolveSettings, type Settings } from "../protocol/settings";
import type { ChatState, Completions, FeatureStates } from "../protocol/state";
import { Emitter } from "../support/emitter";
import { codeOf, explain } from "../support/errors";
import type { NoticeCode } from "../support/notice-codes";
import { VERSION } from "../support/version";
import type { ChatCommand } from "./commands/slash";
import { carryOut } from "./dispatch";
import { defineFeature, type Feature, type OpenFeature } from "./feature";
import type { ChatIdentity } from "./identity";
import type { OtherChats } from "./other-chats";
import type { ChatPart } from "./part";
import { reviewOf } from "./review";
import { decide } from "./review/decisions";
import { reviewQueries } from "./review/queries";
import { createServices, type ChatServices } from "./services";

const INPUTS_KEPT = 200;

export interface SessionOptions {
  frontEnd: FrontEnd;
  identity: ChatIdentity;
  mode: "code" | "chat";
  log: ChatLog;
  otherChats: OtherChats;
  features: readonly Feature[];
}

/** Joins a chat's services and features to its front end. The work itself is theirs. */
export class ChatSession implements Chat {
  readonly services: ChatServices;
  readonly name: string;
  readonly temporary: boolean;
  readonly mode: Chat["mode"];
  readonly roots: readonly string[];
  readonly settings: Chat["settings"];
  readonly onEvent: Chat["onEvent"];
  private readonly changes = new Emitter<ChatChange>();
  readonly onChange = this.changes.subscribe;
  private readonly features: readonly OpenFeature[];
  private readonly closing = new AbortController();
  /** Most parts ask for the settings while one state is made, so they are read once for all. */
  private settingsForState: Settings | undefined;
  private closed: Promise<void> | undefined;

  constructor({ features, ...given }: SessionOptions) {
    const { frontEnd, identity, log } = given;
    const parts: ChatPart[] = [];
    const allCommands: ChatCommand[] = [];
    const services = (this.services = createServices({
      ...given,
      parts,
      allCommands,
      state: () => this.state(),
      settings: (config) => this.settingsForState ?? resolveSettings(config(), frontEnd.settings(), frontEnd.env),
    }));
    const { apiKey, questions, unsent, title, permissions, review, commands, view } = services;
    this.name = identity.name;
    this.temporary = identity.file === undefined;
    this.mode = given.mode;
    this.roots = identity.roots;
    this.settings = services.settings;
    this.onEvent = view.onEvent;
    services.proposal?.onChange(() => this.changes.emit({ kind: "edits" }));
    unsent.onChange(() => this.changes.emit({ kind: "draft" }));
    log.onAppend((record) => this.changes.emit({ kind: "record", record }));
    this.features = [...features, defineFeature({ queries: reviewQueries })].map((feature) => feature.open(services));
    allCommands.push(...this.features.flatMap((feature) => feature.commands));
    parts.push(apiKey, questions, unsent, title, permissions, ...(review ? [review] : []), commands);
    parts.push(...this.features.flatMap((feature) => feature.parts));
    parts.push(...(frontEnd.parts ?? []).map((Part) => new Part(partHost(this, services))));
  }

  get stored(): boolean {
    const { file } = this.services.identity;
    return file !== undefined && fs.existsSync(file);
  }

  async start(): Promise<void> {
    const { parts, view, briefing } = this.services;
    for (const part of parts) await view.warnOnFailure(() => part.start?.());
    briefing.refreshTools();
  }

  async query<Kind extends QueryKind>(query: Query<Kind>): Promise<QueryResult<Kind>> {
    for (const feature of this.features) {
      const answer = feature.query(query, this.closing.signal);
      if (answer) return answer;
    }
    throw new Error(`No feature answers the query ${query.kind}.`);
  }

  draft(): Message {
    return this.services.unsent.get();
  }

  decide(intent: ReviewIntent): Promise<void> {
    return decide(this.services, intent, this.closing.signal);
  }

  async refresh(): Promise<void> {
    await this.services.apiKey.reload();
    this.services.briefing.changed();
  }

  state(): ChatState {
    const { frontEnd, proposal, title, apiKey, turns, view, questions } = this.services;
    const { unsent, options, permissions, settings } = this.services;
    this.settingsForState = settings();
    try {
      return {
        name: this.name,
        title: title.current(),
        version: VERSION,
        mode: this.mode,
        temporary: this.temporary,
        demo: frontEnd.env.REASONIX_PAIR_DEMO === "1",
        key: apiKey.state(),
        busy: turns.busy,
        activity: view.activity,
        question: questions.current,
        permitted: permissions.now(),
        pending: proposal?.pending().sort(byPath) ?? [],
        git: proposal?.commits.summaries() ?? [],
        ...unsent.state(),
        ...options.state(),
        ...(Object.assign({}, ...this.features.map((feature) => feature.state())) as FeatureStates),
      };
    } finally {
      this.settingsForState = undefined;
    }
  }

  notice(code: NoticeCode, text: string, actions?: Action[]): void {
    this.services.view.notice(code, text, actions);
  }

  async dispatch(intent: Intent, attachments: readonly Attachment[] = []): Promise<void> {
    const { log, view, unsent } = this.services;
    if (intent.kind === "draft") {
      const { kind: _, ...change } = intent;
      return unsent.set(change);
    }
    if (this.closing.signal.aborted) return;
    try {
      log.catchUp();
      const toFeatures = async (own: FeatureIntent): Promise<void> => {
        await Promise.all(this.features.map(async (feature) => feature.carryOut(own)));
      };
      await carryOut({ ...this.services, toFeatures }, intent, attachments, this.closing.signal);
    } catch (error) {
      if (!this.closing.signal.aborted) view.notice(codeOf(error), explain(error));
    }
    view.flushState();
  }

  page(options?: { before?: string; reaching?: string }): Page {
    this.services.log.catchUp();
    return this.services.view.list.page(options);
  }

  inputs(): string[] {
    const { records } = this.services.log;
    return records.flatMap((record) => (record.type === "user" && record.typed) || []).slice(-INPUTS_KEPT);
  }

  async complete(text: string): Promise<Completions> {
    const asked = await Promise.allSettled(this.services.parts.map(async (part) => part.complete?.(text)));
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
    const { unsent, view, proposal, turns, parts } = this.services;
    unsent.close();
    view.close();
    this.closing.abort(SUSPENDED);
    await Promise.all([proposal?.close(), turns.stop(SUSPENDED)]);
    await Promise.allSettled(parts.map(async (part) => part.dispose?.()));
  }
}

function partHost(chat: ChatReader, { review, state, view, briefing, turns }: ChatServices): PartHost {
  return {
    mode: chat.mode,
    roots: chat.roots,
    state,
    settings: chat.settings,
    query: (query) => chat.query(query),
    onChange: chat.onChange,
    proposeTexts: (changes, signal) => reviewOf({ review }).files.takeTexts(changes, signal),
    get signal() {
      return turns.signal;
    },
    show: (item, id) => view.show(item, id),
    tell: (note) => briefing.tell(note),
    changed: () => briefing.changed(),
  };
}
