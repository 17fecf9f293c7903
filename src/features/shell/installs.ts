import os from "node:os";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { factKey } from "../../log/chat-log";
import type { AppliedFile } from "../../proposal/proposal";
import { commandAction } from "../../protocol/intents";
import { t } from "../../support/l10n";
import { pathWithin } from "../../workspace/boundary";
import type { Dialect } from "../../workspace/processes/shells";
import { excerpt } from "./excerpt";
import { installsDependencies } from "./policy/checks";
import { commandSubject, type CommandRequest } from "./run-command";
import type { Install } from "../../run/sandbox/output";

type Needs = Services<"frontEnd" | "log" | "redact" | "workspace" | "proposal" | "view">;

interface Installed {
  command: string;
  cwd: string;
  /** Where it put its packages. */
  folder: string;
  /** No install can be cut out of it, and all of it would make its edits again. */
  byHand?: boolean;
}

/** It outlasts the sandbox, since edits can be applied after a reload. */
const INSTALLED = factKey<Installed[]>("installedInSandbox");
const MAKES_VENV = /^(\S*python[\d.]* -m venv|uv venv|virtualenv)( |$)/;
const NOTICE = "installed-in-sandbox";

/** Knows which dependencies exist only in the sandbox, and offers to install them once edits are applied. */
export class Installs implements ChatPart {
  /** What this sandbox has reported, done with or not. */
  private readonly seen = new Map<string, Installed>();
  private offered: Installed[] = [];

  constructor(private readonly chat: Needs) {}

  private get waiting(): Installed[] {
    return this.chat.log.lastingFact(INSTALLED) ?? [];
  }

  /** A reload installs nothing, so the offer that an apply made still stands. */
  start(): void {
    const { proposal, frontEnd } = this.chat;
    if (!proposal || frontEnd.flags?.scripted || this.waiting.length === 0) return;
    if (proposal.pending().length === 0 && proposal.applied.files().length > 0) this.offer();
  }

  note(installs: readonly Install[], dialect: Dialect): void {
    const { workspace } = this.chat;
    const added: Installed[] = [];
    for (const { folder, commands } of installs) {
      const isScratch = workspace?.rootOf(folder) === undefined && pathWithin(os.tmpdir(), folder) !== undefined;
      for (const label of isScratch ? [] : commands.map(({ command }) => command)) {
        const { command, cwd } = JSON.parse(label) as Omit<Installed, "folder">;
        const isWanted = (each: string): boolean => installsDependencies(each, dialect) || MAKES_VENV.test(each);
        const line = excerpt(command, dialect, isWanted)?.line;
        const isFirst = ![...this.seen.values()].some((each) => each.folder === folder);
        if (this.seen.has(label) || !(line ?? isFirst)) continue;
        const installed = { command: this.chat.redact(line ?? command), cwd, folder, ...(!line && { byHand: true }) };
        this.seen.set(label, installed);
        added.push(installed);
      }
    }
    const isNew = (one: Installed): boolean =>
      !this.waiting.some((it) => it.command === one.command && it.cwd === one.cwd);
    if (added.some(isNew)) this.chat.log.setFact(INSTALLED, [...this.waiting, ...added.filter(isNew)]);
    this.keepOnly(installs);
  }

  /** Forgets what this sandbox held and has dropped. */
  keepOnly(installs: readonly Install[]): void {
    const gone = [...this.seen].filter(([, { folder }]) => !installs.some((install) => install.folder === folder));
    for (const [label] of gone) this.seen.delete(label);
    const left = this.waiting.filter(({ folder }) => !gone.some(([, each]) => each.folder === folder));
    if (left.length < this.waiting.length) this.chat.log.setFact(INSTALLED, left);
  }

  afterApply(files: readonly AppliedFile[]): void {
    if (files.length > 0) this.offer();
  }

  private offer(): void {
    const { chat, waiting } = this;
    if (waiting.length === 0) return;
    const root = chat.workspace?.roots[0];
    const lines = waiting.map(({ command, cwd, folder, byHand }) => {
      const line = someOf([commandSubject({ command, cwd: cwd === root ? "." : cwd })]);
      const name = someOf([chat.workspace?.display(folder) ?? folder]);
      return byHand ? t("{0} (install it yourself; it came from {1})", name, line) : line;
    });
    const text = t(
      "These dependencies were installed only in the sandbox, so your project lacks them: {0}",
      lines.join("; "),
    );
    const shown = JSON.stringify(waiting);
    const actions = [
      ...(waiting.every(({ byHand }) => byHand) ? [] : [commandAction(t("Install them"), "install")]),
      commandAction(t("Not needed"), "install", "no"),
    ];
    chat.view.show({ kind: "notice", level: "warning", text, actions }, NOTICE);
    chat.view.keepWhile(NOTICE, () => JSON.stringify(this.waiting) === shown);
    this.offered = [...waiting];
  }

  /** Runs only what has been shown. `run` gives whether the command failed. */
  async install(wanted: boolean, run: (request: CommandRequest) => Promise<boolean>): Promise<void> {
    const { chat } = this;
    if (this.waiting.length === 0) return chat.view.notice("info", t("Nothing is installed only in the sandbox."));
    if (JSON.stringify(this.offered) !== JSON.stringify(this.waiting)) return this.offer();
    for (const { command, cwd } of this.offered.splice(0).filter(({ byHand }) => !(wanted && byHand))) {
      const request = { command, cwd: cwd === chat.workspace?.roots[0] ? undefined : cwd };
      const failed = wanted && (await run(request));
      if (failed) return this.offer();
      chat.log.setFact(
        INSTALLED,
        this.waiting.filter((it) => it.command !== command || it.cwd !== cwd),
      );
    }
    this.offer();
  }
}
