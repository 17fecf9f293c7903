// With no wall, a command or a check can write to the user's own project. Nothing tells that from what the user or
// their programs write meanwhile. So it is named and its earlier bytes are kept, but it counts as no applied edit, and
// goes back only when the user asks for just that.
import { randomUUID } from "node:crypto";
import type { Services } from "../../chat/feature";
import type { ChatPart } from "../../chat/part";
import { someOf } from "../../chat/questions";
import { currentCard, reviewOf } from "../../chat/review";
import { factKey } from "../../log/chat-log";
import type { FoundStep } from "../../proposal/applied";
import { commandAction } from "../../protocol/intents";
import { CHANGE_LIMITS, type Changes, type Runner, type RunOptions } from "../../run/runner";
import { Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { readState, type PathChange } from "../../workspace/path-state";
import { statOf } from "../../workspace/stamp";
import type { Runners } from "./runners";

type Needs = Services<"log" | "review" | "view"> & { runners: Runners };

/** What changed during one command. Those of a turn that changed the same files share a number. */
interface Incident {
  number: number;
  card: string;
  names: string;
  byCheck: boolean;
  /** Its `FoundStep`, as JSON. */
  blob: string;
}

const INCIDENTS = factKey<Incident[]>("reachedProject");
const MOST_KEPT = 50;
/** In a row. More are the work of a program of the user's, such as a dev server with its database. */
const MOST_TOLD = 2;
const MOST_CHECK_RUNS = 6;

export class Reached implements ChatPart {
  private lastUntracked = "";
  private hasRun = false;
  /** The turn in which a check has kept writing, or its writes were put back. Each change would set it off again. */
  private checksHeldOn: string | undefined;

  constructor(private readonly chat: Needs) {}

  private get incidents(): Incident[] {
    return this.chat.log.lastingFact(INCIDENTS) ?? [];
  }

  /** `tell` gets what the model should know of its command. Without it, `work` is a check. */
  async watching<Result>(
    { traits }: Pick<Runner, "traits">,
    { writes, background }: Omit<RunOptions, "onData">,
    work: (more?: Pick<RunOptions, "askedAt" | "onEnd">) => Promise<Result>,
    tell?: (remark: string) => void,
  ): Promise<Result> {
    if (traits.confined || !traits.privateTree || writes === "none") return work();
    if (!tell && this.checksHeldOn === currentCard(this.chat.log))
      throw new Error(
        t("Your own files changed while the checks ran, so they do not run again before your next message."),
      );
    const onChanges = (found: Changes): Promise<void> => this.chat.view.warnOnFailure(() => this.note(found, tell));
    const askedAt = Date.now();
    const { besideCopy, watched } = this.chat.runners;
    const [result, found] = await besideCopy.watching({ background, onChanges }, (onEnd) => {
      if (tell) this.hasRun = true;
      else watched.lookDeeper();
      return work({ askedAt, onEnd });
    });
    await onChanges(found);
    return result;
  }

  /** A step has time only for a sample of the user's packages. */
  async afterTurn(): Promise<void> {
    if (!this.hasRun || !this.chat.runners.watched.hasPackages) return;
    this.hasRun = false;
    const { besideCopy, watched } = this.chat.runners;
    const [, found] = await besideCopy.watching({}, async () => watched.lookDeeper());
    await this.chat.view.warnOnFailure(() => this.note(found, () => {}));
  }

  /** The latest incident, or the latest with that number. */
  async undo(number: number | undefined, signal: AbortSignal): Promise<void> {
    const { log, view } = this.chat;
    const incident = this.incidents.findLast((it) => it.number === (number ?? it.number));
    if (!incident) return view.notice("nothing-to-undo", t("There is nothing to undo."));
    if (incident.byCheck) this.checksHeldOn = currentCard(log);
    const review = reviewOf(this.chat);
    const { applied } = review.proposal;
    const stored = log.blobs.get(incident.blob);
    if (!stored)
      throw new Failure(
        "copy-damaged",
        t("This chat's stored copy of {0} is missing or damaged, so no file was changed.", incident.names),
      );
    const step = JSON.parse(stored.toString()) as FoundStep;
    await applied.track(step);
    const card = step.decided[0]?.cards[0] ?? "";
    const rest = this.incidents.filter((it) => it !== incident);
    log.setFact(INCIDENTS, rest);
    review.sayUndone(await review.askingOnClash((keep) => applied.undo({ card }, keep), signal));
    const earlier = rest.findLast((it) => it.number === incident.number);
    // One verdict takes several runs.
    if (earlier?.byCheck && incident.byCheck) await this.undo(earlier.number, signal);
    else if (earlier) this.offer(earlier);
  }

  private async note(found: Changes, tell?: (remark: string) => void): Promise<void> {
    const { log, view, runners } = this.chat;
    const [{ untracked }, all] = [found, [...found.changes, ...found.leftOut]];
    const sizeOf = (state: PathChange["before"]): { size: number } | undefined =>
      state?.kind === "file" ? { size: state.bytes.length } : undefined;
    const small = found.changes.filter(({ file, before }) => !runners.watched.isUsual(file, sizeOf(before), all));
    const leftOut = found.leftOut.filter(({ file, stamp }) => !runners.watched.isUsual(file, stamp, all));
    const { proposal } = reviewOf(this.chat);
    if (untracked && untracked !== this.lastUntracked) view.notice("not-tracked", (this.lastUntracked = untracked));
    // What the user has saved in the editor, or applied, is no news to them.
    const others = leftOut.filter(({ reason }) => reason !== "raced" && reason !== "overtaken");
    const namesOf = (all: { file: string }[]): string =>
      someOf(all.map(({ file }) => proposal.workspace.display(file)));
    const [names, card, last] = [namesOf([...small, ...others]), currentCard(log), this.incidents.at(-1)];
    if (!names) return;
    tell?.(`the user's own ${names} changed meanwhile; if that was this command, use relative paths`);
    const isRepeat = last?.card === card && last.names === names;
    const changes: PathChange[] = [...small];
    // A large database that the user's server keeps writing is not stored again for each command.
    for (const { file, stamp, reason } of isRepeat ? [] : others) {
      const fits = Math.max(stamp?.size ?? 0, statOf(file)?.size ?? 0) <= CHANGE_LIMITS.fileBytes;
      const before = stamp && fits ? await runners.sandbox.read(file, stamp) : undefined;
      if (before || (!stamp && fits && reason === "large"))
        changes.push({ file, before, after: await readState(file) });
    }
    const kept = new Set(changes.map(({ file }) => file));
    const lost = isRepeat ? "" : namesOf(others.filter(({ file }) => !kept.has(file)));
    if (lost) view.notice("not-undoable", t("These changed while a command ran, and cannot be put back: {0}", lost));
    if (changes.length === 0) return;
    const blob = log.blobs.put(JSON.stringify(await proposal.applied.storeFound(changes, `reached-${randomUUID()}`)));
    const incident = { number: isRepeat ? last.number : log.records.length, card, names, blob, byCheck: !tell };
    log.setFact(INCIDENTS, [...this.incidents, incident].slice(-MOST_KEPT));
    const count = this.incidents.filter(({ number }) => number === incident.number).length;
    if (count <= MOST_TOLD) this.offer(incident);
    if (!tell && count >= MOST_CHECK_RUNS) this.checksHeldOn = card;
    if (tell) await proposal.refresh(changes.map(({ file }) => file));
  }

  private offer({ names, number }: Incident): void {
    const text = t(
      "Your own files changed while a command ran on the copy: {0}. If that was not you or a program of yours, put them back.",
      names,
    );
    this.chat.view.notice("reached-project", text, [commandAction(t("Put them back"), "sandbox", `undo ${number}`)]);
  }
}
