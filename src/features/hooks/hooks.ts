import type { Services } from "../../chat/feature";
import type { ChatPart, CheckUp } from "../../chat/part";
import type { TurnOutcome } from "../../log/records";
import type { AppliedFile } from "../../proposal/deciding";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { pace } from "../../support/pace";
import type { ToolArgs, ToolOutput } from "../../tools/tool";
import type { Report } from "../../workspace/load-text";
import { lostDenials } from "../../workspace/secrets/denied";
import { canBlock, runHook, type Hook, type HookEvent, type HookOutcome, type HookPayload } from "./hook";
import { matches } from "./matcher";
import { longTurnNotification, watchQuestions, type Notification } from "./notifications";
import { faultsOf, loadHookSources, type HookSource } from "./sources";
import { movedPaths, onlyProposes, usesSeenBy, withPathsFrom } from "./tool-calls";
import { describeHook, HookTrust } from "./trust";

type Needs = Services<
  "frontEnd" | "log" | "redact" | "workspace" | "tools" | "view" | "programs" | "title" | "questions"
>;

type Block = Exclude<HookOutcome, { kind: "pass" }>;

const withoutGuard = (cause: string): Failure =>
  new Failure("hook-blocked", `${t("Stopped, since a guard cannot do its work. Mend it, or turn it off.")} ${cause}`);

/** Runs the user's and the projects' hooks. Their files are read anew for each event. */
export class Hooks implements ChatPart {
  readonly trust: HookTrust;
  private readonly lifetime = new AbortController();
  private readonly running = new Set<Promise<unknown>>();
  private checked = false;
  /** A guard of this turn could not do its work, so no more is asked of the model. */
  private broken: unknown;

  constructor(private readonly chat: Needs) {
    this.trust = new HookTrust(chat);
  }

  start(): void {
    watchQuestions(this.chat, (payload) => void this.notify(payload), this.lifetime.signal);
  }

  sources(): HookSource[] {
    return loadHookSources(this.chat.frontEnd.home, this.chat.workspace?.roots ?? []);
  }

  faults(source: HookSource): string[] {
    return faultsOf(source, this.chat.frontEnd.home, this.chat.tools.all());
  }

  checkUp(report: Report): CheckUp {
    const lines = this.sources().flatMap((source) => {
      this.faults(source).forEach((problem) => report(problem));
      return source.hooks.map((hook) => `${describeHook(hook)} · ${this.trust.standing(source)} · ${source.file}`);
    });
    return { title: t("Hooks"), lines };
  }

  /** Only by a message's first request have the servers had their time to list their tools. */
  async beforeRequest(): Promise<boolean> {
    if (this.broken) throw this.broken;
    if (!this.checked && this.chat.frontEnd.isTrusted()) {
      for (const source of this.sources()) this.faults(source).forEach(this.chat.view.warnOnce);
    }
    this.checked = true;
    return true;
  }

  /** Names what is broken, once, and asks about a project's hooks before the work starts. */
  async review(signal: AbortSignal): Promise<void> {
    if (!this.chat.frontEnd.isTrusted()) return;
    for (const source of this.load()) if (source.hooks.length > 0) await this.trust.allows(source, signal);
  }

  async beforeSend(prompt: string, signal: AbortSignal): Promise<void> {
    this.checked = false;
    await this.review(signal);
    const block = await this.fire("UserPromptSubmit", () => [{ event: "UserPromptSubmit", prompt }], signal);
    if (block) throw new Failure("hook-blocked", `${t("Your message was not sent.")} ${block.message}`);
  }

  async beforeTool(toolName: string, toolArgs: ToolArgs, signal: AbortSignal): Promise<string | undefined> {
    const paths = await this.changedPaths(toolName, toolArgs);
    const payloads = (hook: Hook): HookPayload[] =>
      usesSeenBy(hook, { toolName, toolArgs }, paths, this.chat.tools.get(toolName)?.external).map((use) => ({
        event: "PreToolUse",
        ...use,
      }));
    const block = await this.fire("PreToolUse", payloads, signal).catch((error: unknown) => {
      if (!signal.aborted && this.isInTurn()) this.broken = error;
      throw error;
    });
    return block && (block.said ? `Blocked by a hook: ${block.said}` : `Blocked. ${block.message}`);
  }

  async afterTool(toolName: string, toolArgs: ToolArgs, output: ToolOutput, signal: AbortSignal): Promise<void> {
    if (!onlyProposes(toolName)) await this.afterUse(toolName, toolArgs, output.text, [], signal);
  }

  async afterApply(files: readonly AppliedFile[]): Promise<void> {
    for (const { path, toolName, toolArgs } of files) {
      await pace();
      // A formatter on edit_file or write_file has nothing to do for a deleted file or a folder.
      const paths = toolName === "edit_file" || toolName === "move_file" ? [path] : [];
      await this.afterUse(toolName, toolArgs, `Applied: ${path}`, paths, this.lifetime.signal);
    }
  }

  async afterTurn(outcome: TurnOutcome): Promise<void> {
    const { path } = this.chat.log;
    this.broken = undefined;
    const payloads = (): HookPayload[] => {
      const start = path.findLastIndex(({ type }) => type === "turnStart");
      const reply = path.slice(start + 1).findLast((record) => record.type === "assistant" && !record.guided);
      const lastAssistantText = reply?.type === "assistant" ? reply.message.content : "";
      return [{ event: "Stop", lastAssistantText, turn: path.filter(({ type }) => type === "turnStart").length }];
    };
    const notification = longTurnNotification(this.chat, outcome);
    const fired = this.fire("Stop", payloads, this.lifetime.signal).catch(() => {});
    // The user who pressed Stop must not wait for a hook.
    if (outcome !== "stopped") await fired;
    if (notification) await this.notify(notification);
  }

  async dispose(): Promise<void> {
    this.lifetime.abort();
    await Promise.allSettled(this.running);
  }

  private async notify(payload: Notification): Promise<void> {
    const payloads = ({ matcher }: Hook): HookPayload[] =>
      matches(matcher, { name: payload.notificationType }) ? [payload] : [];
    await this.fire("Notification", payloads, this.lifetime.signal).catch(() => {});
  }

  private async afterUse(
    toolName: string,
    toolArgs: ToolArgs,
    toolResult: string,
    paths: string[],
    signal: AbortSignal,
  ): Promise<void> {
    const payloads = (hook: Hook): HookPayload[] =>
      usesSeenBy(hook, { toolName, toolArgs }, paths, this.chat.tools.get(toolName)?.external).map((use) => ({
        event: "PostToolUse",
        ...use,
        toolResult,
      }));
    await this.fire("PostToolUse", payloads, signal);
  }

  /** The files of a block, a rename, a move or a deletion. */
  private async changedPaths(toolName: string, args: ToolArgs): Promise<unknown[]> {
    if (toolName === "move_file") return movedPaths(this.chat.workspace, args);
    if (toolName === "delete_file") return [args.path];
    if (toolName !== "edit_file") return [];
    const last = this.chat.log.path.findLast(({ type }) => /^(toolStart|toolResult|assistant)$/.test(type));
    const isRealCall = last?.type === "toolStart" && last.name === toolName;
    return isRealCall ? [] : [args.path];
  }

  private isInTurn(): boolean {
    return this.chat.log.path.findLast(({ type }) => type === "turnStart" || type === "turnEnd")?.type === "turnStart";
  }

  private load(): HookSource[] {
    const sources = this.sources();
    sources.flatMap(({ problems }) => problems).forEach(this.chat.view.warnOnce);
    return sources;
  }

  /** Runs an event's hooks in order, until one blocks. Throws where a guard cannot be read or run. */
  private async fire(
    event: HookEvent,
    payloadsFor: (hook: Hook) => HookPayload[],
    stop: AbortSignal,
  ): Promise<Block | undefined> {
    const [lost] = canBlock(event) ? (this.chat.workspace?.roots ?? []).flatMap(lostDenials) : [];
    if (lost) throw withoutGuard(lost);
    if (!this.chat.frontEnd.isTrusted() || this.lifetime.signal.aborted) return undefined;
    for (const source of this.load()) {
      const isSkipped = source.scope === "project" && this.chat.frontEnd.flags?.trust === false;
      if (canBlock(event) && !isSkipped && source.lostGuards[0]) throw withoutGuard(source.lostGuards[0]);
      const hooks = source.hooks.filter((hook) => hook.event === event);
      if (hooks.length === 0) continue;
      const signal = AbortSignal.any([stop, this.lifetime.signal]);
      // A turn's end must not wait on a question, and a question must not raise another.
      const allowed =
        event === "Stop" || event === "Notification"
          ? this.trust.isApproved(source)
          : await this.trust.allows(source, signal);
      for (const hook of allowed ? hooks : []) {
        for (const payload of payloadsFor(hook)) {
          const outcome = await this.run(
            hook,
            withPathsFrom(source.cwd, this.chat.workspace, payload),
            source.cwd,
            signal,
          );
          if (outcome.kind === "broken") throw withoutGuard(outcome.message);
          if (outcome.kind === "block") return outcome;
          if (outcome.kind !== "pass") this.chat.view.notice("hook-warning", outcome.message);
        }
      }
    }
    return undefined;
  }

  private run(hook: Hook, payload: HookPayload, cwd: string, signal: AbortSignal): Promise<HookOutcome> {
    const { chat } = this;
    const running = runHook(hook, JSON.parse(chat.redact(JSON.stringify(payload))) as HookPayload, {
      cwd,
      env: chat.programs.environment(),
      signal,
      lifetime: this.lifetime.signal,
      mask: async () => chat.programs.mask(),
    });
    this.running.add(running);
    return running.finally(() => this.running.delete(running));
  }
}
