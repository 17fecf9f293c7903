import { Mutex } from "async-mutex";
import { setTimeout as sleep } from "node:timers/promises";
import { noticeItem } from "../../protocol/items";
import type { Part, PartHost, Section } from "../../protocol/part";
import type { Unsubscribe } from "../../support/emitter";
import { t } from "../../support/l10n";
import type { NoticeCode } from "../../support/notice-codes";
import type { ToolArgs } from "../../tools/tool";
import type { Workspace } from "../../workspace/workspace";
import { workspaceOf } from "../chat-workspace";
import { Baseline, stateOf } from "./baseline";
import { errorsAdded, errorsKept, type FileState } from "./introduced";
import { listed } from "./lookups";
import { describeProblem } from "./problems";
import { loadSource, NotReloaded } from "./sources";
import { WarmFiles } from "./warm-files";

const MAX_ERRORS_TOLD = 20;
/** How long a request waits for a check that is under way. A slower check reaches the request after it. */
export const MAX_CHECK_WAIT_MS = 2500;
/** VS Code closes a document that no tab shows after a few minutes. */
const REWARM_MS = 20_000;

/** Finds the errors that an apply introduced, behind its back, and tells the user and the model. */
export class NewErrors implements Part {
  private warm: WarmFiles | undefined;
  /** Lasts until a check finishes with no apply after it, so that a half-applied change raises no alarm. */
  private baseline: Baseline | undefined;
  private applies = 0;
  private waitedFor = 0;
  private readonly checks = new Mutex();
  private errors = new Map<string, FileState>();
  private untold = false;
  private lastUnchecked = "";
  private noticeId: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private unsubscribe: Unsubscribe | undefined;
  private readonly workspace: Workspace | undefined;

  constructor(private readonly chat: PartHost) {
    this.workspace = workspaceOf(chat);
  }

  start(): void {
    if (!this.workspace) return;
    this.warm = new WarmFiles(this.workspace);
    this.unsubscribe = this.chat.onChange(({ kind }) => kind === "edits" && this.warmIn(50));
    this.warmIn(1000);
  }

  /** Auto-apply leaves no time between a proposal and its apply, so there a file is opened when it is read. */
  async afterTool(name: string, { path }: ToolArgs): Promise<void> {
    if (name === "read_file" && typeof path === "string" && this.chat.state().permitted.autoApply)
      void this.warm?.add([path]);
  }

  async beforeApply(files: readonly { file: string }[]): Promise<void> {
    const { workspace } = this;
    if (!workspace || !this.warm) return;
    this.applies++;
    const paths = files.map(({ file }) => file);
    const baseline = (this.baseline ??= new Baseline(workspace, paths, this.warm.ready()));
    const pending = this.chat.state().pending;
    const sources = new Map(pending.map(({ file, movedFrom }) => [file, movedFrom]));
    for (const file of paths) {
      const source = sources.get(file);
      await baseline.willApply(file, source && workspace.resolve(source, "read").file);
    }
  }

  afterApply(): void {
    const { baseline, applies } = this;
    const { workspace } = this;
    if (!baseline || !workspace) return;
    this.check(async () => {
      const findings = await baseline.compare().catch(() => baseline.unknown());
      const lasting = await stillThere(workspace, this.errors);
      if (applies !== this.applies || baseline !== this.baseline) return;
      this.baseline = undefined;
      this.errors = lasting;
      for (const [file, found] of findings.introduced) this.add(file, found);
      this.showNotice(workspace);
      this.reportUnchecked(findings.unchecked.map((file) => workspace.display(file)));
      this.chat.changed();
      baseline.followLate(findings, (file, found) => {
        const known = this.errors.get(file) ?? { text: found.text, errors: [] };
        // A check that is under way will see them itself.
        if (!this.warm || this.baseline) return;
        if (this.add(file, { ...found, errors: errorsAdded(known, found) })) this.showNotice(workspace);
      });
    });
    this.chat.changed();
  }

  /** Speaks once, and at the last moment, so that the model never hears of errors that are gone already. */
  async sections(): Promise<Section[]> {
    const { workspace } = this;
    if (!workspace || (!this.baseline && this.errors.size === 0)) return [];
    this.check(async () => {
      this.errors = await stillThere(workspace, this.errors);
      this.showNotice(workspace);
    });
    if (this.untold || this.waitedFor !== this.applies) await this.waitForCheck();
    const lines = this.lines(workspace);
    if (this.untold && lines.length > 0) {
      this.chat.tell(`The applied edits introduced these errors:\n${listed(lines, MAX_ERRORS_TOLD)}`);
    }
    this.untold = false;
    return [];
  }

  dispose(): void {
    this.applies++;
    this.warm = undefined;
    this.unsubscribe?.();
    clearTimeout(this.timer);
  }

  /** Says whether there were any. */
  private add(file: string, { text, errors }: FileState): boolean {
    if (errors.length === 0) return false;
    this.errors.set(file, { text, errors: [...(this.errors.get(file)?.errors ?? []), ...errors] });
    if (!this.untold) this.endNotice("errors-moved", t("The errors are listed further down."));
    return (this.untold = true);
  }

  /** Stop ends the wait, and leaves it to the next request. */
  private async waitForCheck(): Promise<void> {
    const { applies } = this;
    const { signal } = this.chat;
    await Promise.race([
      this.checks.waitForUnlock(),
      sleep(MAX_CHECK_WAIT_MS, undefined, { ref: false, signal }).catch(() => undefined),
    ]);
    if (!signal?.aborted) this.waitedFor = applies;
  }

  // A failing language server must not fail a turn; the errors then simply go unreported.
  private check(work: () => Promise<void>): void {
    this.checks.runExclusive(work).catch(() => undefined);
  }

  private warmIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (!this.warm || this.chat.state().pending.length === 0) return;
      this.warm.prepare(this.chat).catch(() => undefined);
      this.warmIn(REWARM_MS);
    }, ms);
  }

  /** Silence would pass for "no errors". A run of applies to the same files is told once. */
  private reportUnchecked(paths: readonly string[]): void {
    const names = paths.join(", ");
    if (names && names !== this.lastUnchecked) {
      const text = t("The editor could not check {0} for new errors. Open it to see its problems.", names);
      this.chat.show(noticeItem("errors-unchecked", text));
      this.chat.tell(`The editor could not check the applied edits to ${names} for errors.`);
    }
    this.lastUnchecked = names;
  }

  private lines(workspace: Workspace): string[] {
    return [...this.errors].flatMap(([file, { errors }]) =>
      errors.toSorted((a, b) => a.line - b.line).map((error) => describeProblem(workspace.display(file), error)),
    );
  }

  private endNotice(code: NoticeCode, text: string): void {
    if (this.noticeId) this.chat.show(noticeItem(code, text), this.noticeId);
    this.noticeId = undefined;
  }

  private showNotice(workspace: Workspace): void {
    const lines = this.lines(workspace);
    if (lines.length === 0) return this.endNotice("errors-gone", t("The errors that the edits introduced are gone."));
    const title =
      lines.length === 1 ? t("The edits introduced an error:") : t("The edits introduced {0} errors:", lines.length);
    const intent = { kind: "send", text: t("Fix the errors that the edits introduced.") } as const;
    const actions = [{ label: t("Fix these"), intent }];
    const text = [title, ...lines.slice(0, MAX_ERRORS_TOLD)].join("\n");
    this.noticeId = this.chat.show(noticeItem("errors-introduced", text, actions), this.noticeId);
  }
}

async function stillThere(workspace: Workspace, known: Map<string, FileState>): Promise<Map<string, FileState>> {
  const lasting = new Map<string, FileState>();
  for (const [file, earlier] of known) {
    // Errors that cannot be checked again are not said to be gone, unless their file is.
    const now = await loadSource(workspace, file).then(
      async ({ document }) => (await stateOf(document)) ?? earlier,
      (error: unknown) => (error instanceof NotReloaded ? earlier : undefined),
    );
    const errors = now ? errorsKept(earlier, now) : [];
    if (now && errors.length > 0) lasting.set(file, { text: now.text, errors });
  }
  return lasting;
}
