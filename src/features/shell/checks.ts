import { createHash } from "node:crypto";
import { Mutex } from "async-mutex";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { reviewOf } from "../../chat/review";
import { factIn, factKey } from "../../log/chat-log";
import type { LogRecord } from "../../log/records";
import { isNewsToModel, REVIEW } from "../../log/review-events";
import type { CheckResult } from "../../protocol/state";
import { revealInvisible } from "../../support/terminal-text";
import { oneLine } from "../../support/text";
import { readState } from "../../workspace/path-state";
import type { Shell } from "../../workspace/processes/shells";
import { excerpt } from "./excerpt";
import { checkOf } from "./policy/checks";
import { outline } from "./policy/outline";
import { commandSubject, type AssessedCommand, type CommandReport, type Controls } from "./command";
import type { Route } from "./decide";
import { hasFailed } from "./output";

type Needs = Services<"log" | "redact" | "proposal" | "review" | "view" | "permissions">;

const MAX_SHOWN = 6;
const KEPT_TAIL = 4000;
const PIPEFAIL = "set -o pipefail; ";
const SWAPS_FILES = /\bgit\b[^;&|\n]* (stash|checkout|restore|switch|apply)\b|\b(sed -i|mv|cp|patch) /;
const NO_PROPOSAL = "none";
const TALLY = /\b\d+ (passed|passing|failed|failing|errors?|problems?)\b|^(OK|FAILED)\b/;

/** One run of a test suite, a linter, a type checker or a build. */
interface StoredCheck extends Pick<CheckResult, "outcome" | "summary"> {
  command: string;
  cwd?: string;
  route: Route;
  /** It can be run again as it stands here, and then does nothing but check. */
  repeatable: boolean;
  /** Of the files that it ran on. */
  fingerprint: string;
}

const CHECK = factKey<StoredCheck>("check");

/** A run's own count of its results. Node's test runner gives each on a line of its own. */
export function tallyIn(output: string): string | undefined {
  const [, passed, failed] = [...output.matchAll(/^[#ℹ] pass (\d+)\r?\n[#ℹ] fail (\d+)/gm)].at(-1) ?? [];
  if (passed) return failed === "0" ? `${passed} passed` : `${failed} failed, ${passed} passed`;
  return output.split("\n").findLast((line) => TALLY.test(line));
}

/** `pytest | tail` ends as tail does. Where the filters read everything, the check's own status can be had. */
export function statusPrefix(command: string, { name, dialect }: Shell): string {
  if (!/^(bash|zsh)$/.test(name) || checkOf(command, dialect)?.statusIsOwn !== false) return "";
  const commands = outline(command, dialect);
  const readAll = commands.every(
    ({ words }, index) => commands[index - 1]?.joint !== "|" || /^(tail|cat|tee)$/.test(words[0]?.text ?? ""),
  );
  return readAll && checkOf(PIPEFAIL + command, dialect)?.statusIsOwn ? PIPEFAIL : "";
}

/** Keeps the results of checks, and knows whether each ran on the proposal as it is now. */
export class Checks implements ChatPart {
  private shown: StoredCheck[] = [];
  /** The checks of earlier turns, which give way to a later turn's unless they still hold. */
  private earlier = new Set<StoredCheck>();
  /** Undefined until it has been worked out. */
  private current: string | undefined;
  private turnBegan = false;
  private isRefreshDue = false;
  private readonly refreshing = new Mutex();

  constructor(private readonly chat: Needs) {}

  async start(): Promise<void> {
    const { log, proposal } = this.chat;
    const rebuild = (): void => {
      this.shown = [];
      log.path.forEach((record) => this.take(record));
    };
    rebuild();
    log.onRecord((record) => (record.type === "rewind" ? rebuild() : this.take(record)));
    proposal?.onChange(() => void this.refresh());
    await this.refresh();
  }

  beforeMessage(): Promise<void> {
    return this.refresh();
  }

  afterTurn(): Promise<void> {
    return this.refresh();
  }

  state(): CheckResult[] {
    return this.listed().map(({ outcome, summary, fingerprint, repeatable, ...request }): CheckResult => {
      const command = revealInvisible(commandSubject(request));
      return { command, outcome, summary, repeatable, stale: fingerprint !== this.current };
    });
  }

  /** Runs a command, and keeps its result if it is a check that sees the proposal. */
  async watch(
    assessed: AssessedCommand,
    route: Route,
    options: Controls,
    run: (options: Controls) => Promise<CommandReport>,
  ): Promise<CommandReport> {
    const { chat } = this;
    const { command, cwd, shell, background } = assessed;
    const check = background ? undefined : checkOf(statusPrefix(command, shell) + command, shell.dialect);
    // In plan mode, what a line writes before its check is dropped.
    const seesOther =
      route === "direct"
        ? reviewOf(chat).proposal.pending().length > 0
        : chat.permissions.now().planMode && !check?.onlyChecks;
    if (!check || seesOther) return run(options);
    const [before, startedAt] = [await this.fingerprint(), chat.log.records.length];
    let tail = "";
    const onText = (text: string): void => {
      tail = (tail + text).slice(-KEPT_TAIL);
      options.onText(text);
    };
    const report = await run({ ...options, onText });
    if (report.ending.kind === "stopped") return report;
    const own = excerpt(command, shell.dialect, (each) => checkOf(each, shell.dialect) !== undefined);
    // What the line wrote before its check has been tested. What the user decided meanwhile has not.
    const userDecided = chat.log.records
      .slice(startedAt)
      .flatMap((record) => factIn(record, REVIEW) ?? [])
      .some(isNewsToModel);
    const sawOwnChanges = (check.onlyChecks || own?.endsLine) && !userDecided;
    // A line that stashes, tests and pops leaves no trace of what it tested.
    const sawOther = !check.onlyChecks && (report.lostChanges || (!own?.endsLine && SWAPS_FILES.test(command)));
    const summary = tallyIn(tail);
    chat.log.setFact(CHECK, {
      ...{ command: chat.redact(own?.line ?? command), cwd, route, repeatable: own !== undefined || check.onlyChecks },
      outcome: !check.statusIsOwn ? "unknown" : hasFailed(report.ending) ? "failed" : "passed",
      summary: summary && oneLine(summary.replace(/^[\s=#]+|[\s=]+$/g, ""), 100),
      fingerprint: sawOther ? NO_PROPOSAL : report.changedFiles && sawOwnChanges ? await this.fingerprint() : before,
    });
    await this.refresh();
    return report;
  }

  repeatable(): StoredCheck[] {
    return this.listed().filter(({ repeatable }) => repeatable);
  }

  private listed(): StoredCheck[] {
    const hasLater = this.shown.some((check) => !this.earlier.has(check));
    const holds = ({ fingerprint }: StoredCheck): boolean => fingerprint === this.current;
    const stale = this.shown.filter((check) => !holds(check) && !(hasLater && this.earlier.has(check)));
    // A failure that still holds is the last to be left out.
    const fresh = this.shown
      .filter(holds)
      .sort((a, b) => Number(a.outcome === "failed") - Number(b.outcome === "failed"));
    const kept = [...stale, ...fresh].slice(-MAX_SHOWN);
    return this.shown.filter((check) => kept.includes(check));
  }

  private take(record: LogRecord): void {
    if (record.type === "turnStart") this.turnBegan = true;
    const check = factIn(record, CHECK);
    if (!check) return;
    if (this.turnBegan) this.earlier = new Set(this.shown);
    this.turnBegan = false;
    const others = this.shown.filter(({ command, cwd }) => command !== check.command || cwd !== check.cwd);
    this.shown = [...others, check];
  }

  /** Works out again which checks still hold. */
  async refresh(): Promise<void> {
    // One refresh that has yet to begin serves all who ask.
    if (this.shown.length === 0 || this.isRefreshDue) return this.refreshing.waitForUnlock();
    this.isRefreshDue = true;
    await this.refreshing.runExclusive(async () => {
      this.isRefreshDue = false;
      this.current = await this.fingerprint().catch(() => undefined);
      this.chat.view.redraw();
    });
  }

  /** It covers each file that the chat has changed, as a command sees it. Applying an edit leaves it the same. */
  private async fingerprint(): Promise<string> {
    const { proposal } = reviewOf(this.chat);
    const layer = await proposal.overlay().layer();
    const files = new Set([...proposal.pending().map(({ file }) => file), ...proposal.applied.files()]);
    const hash = createHash("sha1");
    for (const file of [...files].sort()) {
      const state = layer.has(file) ? layer.get(file) : await readState(file);
      hash.update(`${proposal.workspace.display(file)}\0${state?.kind}\0`);
      if (state?.kind === "link") hash.update(state.target);
      if (state?.kind === "file")
        hash.update(`${(state.mode ?? 0) & 0o100} ${state.bytes.length}\0`).update(state.bytes);
    }
    return hash.digest("hex");
  }
}
