// Runs the checks on a change that is not the chat's own: what is delivered, or another attempt's. Nothing is kept.
import type { CheckLimits } from "../../chat/checking";
import type { Finding } from "../../protocol/verdict";
import { explain } from "../../support/errors";
import type { PathChange } from "../../workspace/path-state";
import { outcomeOf } from "./outcome";
import { untested } from "./prove";
import type { Subjects } from "./subject";
import type { Trials } from "./trials";

export class OtherChanges {
  private stopper = new AbortController();

  constructor(
    private readonly subjects: Subjects,
    private readonly trials: Trials,
    private readonly limits: (signal: AbortSignal) => CheckLimits,
  ) {}

  async judge(changes: readonly PathChange[]): Promise<Finding> {
    const [subject, { signal }] = [this.subjects.other(changes), this.stopper];
    if (subject.checks.length === 0) return untested({ code: "no-checks" });
    if (!(await this.trials.runner.hasSandbox())) return untested({ code: "apply-first" });
    return this.trials.judge("sandbox", subject, this.limits(signal), false).then(
      ({ finding }) => finding,
      (error) => untested(signal.aborted ? { code: "stopped" } : { code: "other", about: explain(error) }),
    );
  }

  async tryTests(code: readonly PathChange[], tests: readonly PathChange[]): Promise<"passed" | "failed" | undefined> {
    const files = this.subjects.other(tests).parts.testing(this.subjects.other(code).parts);
    if (!files) return undefined;
    const [limits, outcomes] = [this.limits(this.stopper.signal), [] as string[]];
    for (const check of this.subjects.other(files).checks) {
      const run = await this.trials.runner.inCleanTree(check, files, limits).catch(() => undefined);
      outcomes.push(run ? outcomeOf(run).outcome : "unknown");
      if (outcomes.at(-1) === "failed") return "failed";
    }
    return outcomes.length > 0 && !outcomes.includes("unknown") ? "passed" : undefined;
  }

  stop(): void {
    this.stopper.abort();
    this.stopper = new AbortController();
  }
}
