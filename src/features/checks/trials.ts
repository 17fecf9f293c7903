// Gives `prove` its runs: each in the right tree, and none twice.
import {
  runnerOf,
  type Check,
  type CheckLimits,
  type CheckRun,
  type CheckRunner,
  type Site,
} from "../../chat/checking";
import type { Services } from "../../chat/feature";
import { allPending, proposalOf } from "../../chat/review";
import type { Finding } from "../../protocol/verdict";
import { canariesOf, withBroken } from "./canary";
import type { DeclaredChecks } from "./declared";
import { outcomeOf, type Outcome } from "./outcome";
import { prove, type Trial } from "./prove";
import { type Subject, type Tree, type Triable } from "./subject";
import type { ChangedFile } from "./test-parts";

type Needs = Services<"review" | "parts" | "turns" | "permissions"> & { declared: DeclaredChecks };
export type Testable = Subject & { tree: Tree };

const MAX_REMEMBERED = 64;

export class Trials {
  /** By site, tree and check. */
  private readonly known = new Map<string, Outcome>();

  /** The logs that a check was seen to read, or that it cannot be shown not to. */
  private readonly read = new Set<string>();
  /** A check has passed only in a thorough tree, which it may need without saying so. */
  private isThorough = false;

  constructor(private readonly chat: Needs) {}

  get runner(): CheckRunner {
    return runnerOf(this.chat);
  }

  /** The model's own run of a check, on this very tree. */
  takeRun(site: Site, { tree, files }: Testable, check: Check, run: CheckRun): void {
    const outcome = outcomeOf(run);
    const lacksInstall = site === "sandbox" && this.runner.needInstall(files).length > 0;
    if (!outcome.reason && !lacksInstall) this.remember([[keyOf(site, tree.fingerprint(files), check), outcome]]);
  }

  remember(runs: Iterable<[string, Outcome]>): void {
    for (const [key, outcome] of runs) this.known.set(key, outcome);
    for (const key of [...this.known.keys()].slice(0, -MAX_REMEMBERED)) this.known.delete(key);
  }

  forget(): void {
    this.known.clear();
    this.read.clear();
  }

  /** Whether every check has run on the real files, or may. With `asking`, the user is asked. */
  async canUseRealFiles({ checks, tree, files }: Testable, asking?: AbortSignal): Promise<boolean> {
    const isApplied = (): boolean => allPending(proposalOf(this.chat)).length === 0;
    if (!asking && (!isApplied() || this.chat.permissions.now().planMode)) return false;
    for (const check of checks) {
      const isKnown = this.known.has(keyOf("real", tree.fingerprint(files), check));
      if (!isKnown && !(await this.runner.mayRunOnRealFiles(check, asking))) return false;
    }
    return isApplied();
  }

  /** Its `runs` are worth remembering only if the files have stayed as they were, but for what the `unread` logs hold. */
  async judge(
    site: Site,
    subject: Triable,
    limits: CheckLimits,
    isOwn = true,
  ): Promise<{ finding: Finding; runs: Map<string, Outcome>; unread: string[] }> {
    const { runner, chat } = this;
    const { files, checks, former, parts, weakenings, tree } = subject;
    const [runs, changed] = [new Map<string, Outcome>(), tree.fingerprint(files)];
    let unread = (site === "sandbox" && tree.disk?.logs.filter((file) => !this.read.has(file))) || [];
    const filesIn = (wanted: Parameters<Trial["run"]>[1]): ChangedFile[] => {
      // A test that lacks its packages fails for no fault of the old code.
      if (wanted === "onlyTests") return parts.onlyTests(runner.needInstall(files));
      if (typeof wanted !== "string" && "broken" in wanted) return withBroken(files, wanted.broken);
      if (typeof wanted !== "string")
        return "formerTests" in wanted
          ? parts.withFormerTests(wanted.formerTests)
          : parts.mixed(wanted, runner.needInstall(files));
      return wanted === "unchanged" ? files.map((file) => ({ ...file, after: file.before })) : files;
    };

    const run: Trial["run"] = async (check, wanted) => {
      limits.signal.throwIfAborted();
      if (site === "real" && wanted !== "changed") return undefined;
      if (wanted === "models")
        return chat.turns.inTurn ? undefined : outcomeOf(await runner.inModelsTree(check, limits));
      if (wanted === "withheld")
        return isOwn ? outcomeOf(await runner.inCleanTree(check, files, limits, { withheld: true })) : undefined;
      const layer = filesIn(wanted);
      const fingerprint = tree.fingerprint(layer);
      if (wanted === "onlyTests" && fingerprint === changed) return undefined;
      const key = keyOf(site, tree.fingerprint(layer, unread), check);
      const known = runs.get(key) ?? this.known.get(key) ?? this.known.get(keyOf(site, fingerprint, check));
      if (known && wanted !== "again") {
        // The model's own run may have read them.
        if (!runs.has(key) && !this.known.has(key)) unread = [];
        return known;
      }
      const how = {
        standIns: unread,
        thorough: this.isThorough || wanted === "again",
        hasSequel: wanted === "changed",
      };
      const result = await (site === "real"
        ? runner.onRealFiles(check, limits)
        : runner.inCleanTree(check, layer, limits, how));
      const read = unread.filter((file) => !result.unread?.includes(file));
      if (read.length > 0) {
        limits.signal.throwIfAborted();
        for (const file of read) this.read.add(file);
        unread = unread.filter((file) => !read.includes(file));
        return run(check, wanted);
      }
      const outcome = outcomeOf(result);
      this.isThorough ||= wanted === "again" && outcome.outcome === "passed";
      if (!outcome.reason && wanted !== "again") runs.set(key, outcome);
      return outcome;
    };
    const finding = await prove({
      ...{ checks, former, run, weakenings, rewritten: parts.rewritten(), rewrites: () => parts.rewrites() },
      canaries: site === "sandbox" && !runner.isConfined() ? canariesOf(files, parts.onlyTests([])) : [],
      extras: async () => (site === "real" || !isOwn ? [] : runner.extras()),
      show: (check) => chat.declared.show(check),
    });
    limits.signal.throwIfAborted();
    return { finding, runs, unread };
  }
}

function keyOf(site: Site, fingerprint: string, { folder, command }: Check): string {
  return [site, fingerprint, folder, command].join("\0");
}
