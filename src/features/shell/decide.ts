// Where a command runs, and whether the user is asked first. Nothing here reads, writes or asks: a decision is a value,
// which consent.ts carries out.
import type { FileChange } from "../../protocol/items";
import type { Permitted } from "../../protocol/state";
import type { RunnerTraits } from "../../run/runner";
import type { StoredRule } from "../../workspace/approvals";
import type { Assessment, Step } from "./policy/judge";
import { covers, formatGrant, type Grant } from "./policy/grants";
import { askDuringTask, askInSandbox, askUnconfined } from "./policy/questions";

/** `sandbox` is the private tree, `network` the same with the network and the credentials, and `direct` the real files. */
export type Route = "sandbox" | "network" | "direct";

/** What the user has allowed beforehand. The answer for a task allows any command, and so names none. */
export type Rule =
  | (StoredRule & { source: "stored" | "flag" | "inherited" | "chat" })
  | { source: "task"; allows?: undefined; words?: undefined; line?: undefined; place?: undefined };

export interface Situation {
  /** `needs` is the model's request for a way out of the sandbox. */
  command: { line: string; needs?: "network" | "direct"; assessment: Assessment };
  rules: readonly Rule[];
  /** Of the runner that commands go to unless they leave it. */
  runner: RunnerTraits;
  pending: readonly FileChange[];
  permitted: Pick<Permitted, "planMode">;
  /** Whoever gave --sandbox counts on it, whatever was allowed before. */
  sandboxDemanded?: boolean;
}

export interface Run {
  run: Route;
  applyFirst: boolean;
  /** The rules that this answer adds. */
  adds?: Rule[];
}

export interface Option extends Run {
  id: "run" | "apply" | "always" | "apply-always" | "task" | Route | "always-network" | "always-direct";
}

export interface Ask {
  /** The first is the plain yes. */
  ask: Option[];
  /** To run it on the real files; to let it read something private in the sandbox; to let it out; or to let it reach past a copy. */
  about: "run" | "read" | "unconfined" | "network" | "direct";
  /** With only the problems that the question is about. */
  assessment: Assessment;
  /** The edits that an answer may apply. */
  pending: readonly FileChange[];
}

/** With `confirmInherited`, the user first keeps or drops those rules, and then it is decided again. */
export type Decision = Run | Ask | { confirmInherited: true };

const run = (route: Route, applyFirst = false): Run => ({ run: route, applyFirst });

/** No remembered words can stand for a line that is not plain, names what it should not, or destroys work. */
const isGrantable = ({ steps, problems, loss }: Assessment): boolean =>
  steps.length > 0 && problems.length === 0 && !loss;

const actingSteps = ({ steps }: Assessment): Step[] => steps.filter(({ reading }) => !reading);
const covered = (step: Step, rules: readonly Rule[]): boolean =>
  rules.some(({ words }) => words && covers(words, step.command));
const forTask = ({ rules, command }: Situation): boolean =>
  rules.some(({ source }) => source === "task") && !askDuringTask(command.assessment);
/** A flagged edit is never applied unseen. */
const canApplyUnseen = (pending: readonly FileChange[]): boolean => !pending.some(({ warning }) => warning);

/** The grants that would cover these steps; none unless each step has one. */
function grantsFor(assessment: Assessment, steps: readonly Step[]): Grant[] {
  const proposed = steps.flatMap(({ grant }) => (grant ? [[formatGrant(grant), grant] as const] : []));
  return isGrantable(assessment) && proposed.length === steps.length ? [...new Map(proposed).values()] : [];
}

/** Whether the rules of one kind, between them, allow the whole line. */
export function isAllowed(
  { command: { line, assessment }, rules }: Pick<Situation, "command" | "rules">,
  isOfKind: (rule: Rule) => boolean,
): boolean {
  const [own, steps] = [rules.filter((rule) => rule.source !== "inherited" && isOfKind(rule)), actingSteps(assessment)];
  if (own.some((rule) => rule.line === line)) return true;
  return isGrantable(assessment) && steps.length > 0 && steps.every((step) => covered(step, own));
}

/** A command that only reads needs no edit applied. */
function pendingFor({ command, pending }: Situation): readonly FileChange[] {
  const { steps } = command.assessment;
  return steps.length > 0 && steps.every((step) => step.reading) ? [] : pending;
}

export function decide(situation: Situation): Decision {
  const { confined, privateTree } = situation.runner;
  if (!privateTree) return onRealFiles(situation);
  return confined ? inSandbox(situation) : onCopy(situation);
}

/** For one of the project's checks, on the real files. It never applies edits unasked, nor runs without them. */
export function decideCheck(situation: Situation): Run | Ask {
  const { command, pending } = situation;
  const { assessment } = command;
  const isGranted =
    assessment.readOnly || isAllowed(situation, ({ allows }) => allows === "run" || allows === "direct");
  if (isGranted && pending.length === 0) return run("direct");
  const asking = askToRun(situation, isGranted ? [] : grantsFor(assessment, actingSteps(assessment)), pending);
  return {
    ...asking,
    ask: asking.ask.filter(({ id, applyFirst }) => id !== "task" && applyFirst === pending.length > 0),
  };
}

function inSandbox(situation: Situation): Decision {
  const { command, pending, permitted, sandboxDemanded } = situation;
  const { needs, assessment } = command;
  const allows = (what: StoredRule["allows"]): boolean => isAllowed(situation, (rule) => rule.allows === what);
  const privateReads = askInSandbox(assessment);
  const mayLeave = !privateReads && !assessment.loss;
  const isGranted = needs === "direct" && pending.length === 0 && allows("run");
  const wasAllowed = !sandboxDemanded && (allows("direct") || isGranted);
  const goesDirect = !permitted.planMode && mayLeave && (wasAllowed || (needs === "direct" && forTask(situation)));
  if (goesDirect && canApplyUnseen(pending)) return run("direct", pending.length > 0);

  const about = goesDirect ? "direct" : needs;
  if (about !== "direct" && !privateReads) {
    const onRequest = forTask(situation) || isAllowed(situation, ({ source }) => source === "flag");
    if (allows("network") || (needs && onRequest)) return run("network");
    if (!needs) return run("sandbox");
  }
  if (about) return askToLeave(situation, about, mayLeave);
  const ask = [{ id: "sandbox" as const, ...run("sandbox") }];
  return { ask, about: "read", assessment: privateReads ?? assessment, pending: [] };
}

/** With no wall there is always a network. git that reaches a remote gets the credentials, with the user's word. */
function onCopy(situation: Situation): Decision {
  const { needs, assessment } = situation.command;
  const asIfWalled = inSandbox({
    ...situation,
    command: { ...situation.command, needs: needs === "direct" ? needs : undefined },
  });
  if ("ask" in asIfWalled && asIfWalled.about === "direct")
    return { ...asIfWalled, ask: asIfWalled.ask.filter(({ id }) => id !== "network") };
  if ("run" in asIfWalled && asIfWalled.run === "direct") return asIfWalled;
  const reasons = askUnconfined(assessment);
  const isGranted = isAllowed(situation, ({ allows, source }) => allows === "network" || source === "flag");
  const route = assessment.remote || ("run" in asIfWalled && asIfWalled.run === "network") ? "network" : "sandbox";
  if (!reasons || (isGranted && reasons.problems.length === 0)) return run(route);
  return { ask: [{ id: "run", ...run(route) }], about: "unconfined", assessment: reasons, pending: [] };
}

function askToLeave(situation: Situation, about: "network" | "direct", mayRemember: boolean): Ask {
  const { line, assessment } = situation.command;
  const { planMode } = situation.permitted;
  const pending = planMode ? [] : pendingFor(situation);
  const grants = grantsFor(assessment, actingSteps(assessment));
  const once = (way: typeof about): Option => ({ id: way, ...run(way, way === "direct" && pending.length > 0) });
  const always = (allows: typeof about): Option[] => {
    const named = grants.length > 0 ? grants.map((words) => ({ words })) : [{ line }];
    const adds = named.map((names): Rule => ({ source: "stored", allows, ...names }));
    return mayRemember ? [{ ...once(allows), id: `always-${allows}`, adds }] : [];
  };
  const others = about === "network" ? [once("direct"), ...always("direct")] : [once("network")];
  const ask = [once(about), ...always(about), ...(planMode ? [] : others)];
  return { ask, about, pending, assessment: { ...assessment, problems: assessment.reach ?? assessment.problems } };
}

function onRealFiles(situation: Situation): Decision {
  const { command, rules } = situation;
  const { assessment } = command;
  if (assessment.readOnly) return run("direct");
  const pending = pendingFor(situation);
  if (forTask(situation) && canApplyUnseen(pending)) return run("direct", pending.length > 0);

  const from = (...sources: Rule["source"][]): Rule[] =>
    rules.filter(({ source, allows = "run" }) => sources.includes(source) && allows === "run");
  const ungranted = actingSteps(assessment).filter((step) => !covered(step, from("stored", "flag")));
  if (isGrantable(assessment)) {
    const mayBeInherited = from("task").length === 0 && ungranted.some((step) => covered(step, from("inherited")));
    if (mayBeInherited) return { confirmInherited: true };
    if (ungranted.length === 0 && pending.length === 0) return run("direct");
  }
  return askToRun(situation, grantsFor(assessment, ungranted), pending);
}

function askToRun(situation: Situation, grants: readonly Grant[], pending: readonly FileChange[]): Ask {
  const { assessment } = situation.command;
  const yes = run("direct", pending.length > 0);
  const adds = grants.map((words): Rule => ({ source: "stored", allows: "run", words }));
  const always = (id: Option["id"]): Option[] => (adds.length > 0 ? [{ id, ...yes, adds }] : []);
  const task: Option[] = assessment.loss ? [] : [{ id: "task", ...yes, adds: [{ source: "task" }] }];
  const asItIs: Option = { id: "run", ...run("direct") };
  const ask: Option[] = yes.applyFirst
    ? [{ id: "apply", ...yes }, ...task, ...always("apply-always"), asItIs]
    : [asItIs, ...always("always"), ...task];
  return { ask, about: "run", assessment, pending };
}
