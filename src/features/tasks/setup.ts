// What was in force when a task was given, and stays so until it ends, in whichever process it runs.
import { createHash } from "node:crypto";
import type { Services } from "../../chat/feature";
import { peakEndsAt } from "../../cost/prices";
import type { ChatLog } from "../../log/chat-log";
import { TASK, TASK_STATUS, type StoredTask, type TaskStatus } from "../../log/task";
import type { FrontEnd } from "../../protocol/front-end";
import { givenSettings, type Settings } from "../../protocol/settings";
import type { TaskRequest } from "../../protocol/tasks";
import { childEnvironment } from "../../workspace/processes/environment";

/** The chat whose key, settings and trust a task gets. */
export type Giver = Services<
  "frontEnd" | "identity" | "log" | "settings" | "config" | "redact" | "apiKey" | "options" | "messages" | "workspace"
>;

export interface Setup {
  settings: Partial<Settings>;
  /** What flags have named, which outranks what a resumed chat had chosen. */
  named?: Partial<Settings>;
  trusted: boolean;
  flags: FrontEnd["flags"];
  delivery?: TaskRequest["delivery"];
}

/** These differ from one command of a shell to the next. */
const PASSING_VARIABLES = /^(_|PWD|OLDPWD|SHLVL)$/;

const fingerprint = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);

export function setupOf({ frontEnd, settings, config, options }: Giver, delivery: TaskRequest["delivery"]): Setup {
  // The default budget must stay a default, since one that the user has chosen is stricter with unknown prices.
  const { turnBudget: _, ...inForce } = settings();
  const { thinking: nativeThinking, ...chosen } = options.current();
  const { offPeak: __, scripted, ...flags } = frontEnd.flags ?? {};
  const given = givenSettings(config(), frontEnd.settings());
  return {
    settings: { ...given, ...inForce, ...chosen, nativeThinking, autoApply: delivery?.apply ?? false },
    named: scripted ? frontEnd.settings() : undefined,
    trusted: frontEnd.isTrusted(),
    flags,
    delivery,
  };
}

/** The runner's own. The key reaches it another way. */
export function runnerEnvironment({ frontEnd, redact }: Giver): Record<string, string> {
  return { ...childEnvironment(frontEnd.env, redact), ...frontEnd.proxies?.() };
}

/** Tasks that are given with one key and in one environment share a runner. Neither is stored. */
export function ownerOf(giver: Giver): Pick<StoredTask, "account" | "runner"> {
  const [key, { baseUrl, query }] = [giver.apiKey.value(), giver.apiKey.endpoint()];
  const account = key === undefined ? "" : fingerprint([key, baseUrl, query]);
  const variables = Object.entries(runnerEnvironment(giver)).filter(([name]) => !PASSING_VARIABLES.test(name));
  return { account, runner: fingerprint([account, giver.identity.roots, variables.sort()]) };
}

export function taskIn(log: ChatLog): StoredTask<Setup> | undefined {
  return log.lastingFact(TASK) as StoredTask<Setup> | undefined;
}

/** Its task has yet to run, or to go on. */
export function isUnderWay(log: ChatLog): boolean {
  const kind = log.lastingFact(TASK_STATUS)?.kind;
  return kind === "waiting" || kind === "asking";
}

/** The front end as the chat's task was given it. The checks that it named go on judging its result. */
export function asGiven(frontEnd: FrontEnd, log: ChatLog): FrontEnd {
  const setup = (): Setup | undefined => (isUnderWay(log) ? taskIn(log)?.setup : undefined);
  const overrides: Partial<FrontEnd> = {
    settings: () => setup()?.settings ?? frontEnd.settings(),
    isTrusted: () => frontEnd.isTrusted() && setup()?.trusted !== false,
    get flags() {
      const [given, checks] = [setup()?.flags, taskIn(log)?.setup.flags?.checks];
      return given || checks
        ? { ...frontEnd.flags, checks: frontEnd.flags?.checks ?? checks, ...given }
        : frontEnd.flags;
    },
  };
  return Object.defineProperties({ ...frontEnd }, Object.getOwnPropertyDescriptors(overrides));
}

/** What an off-peak task waits for, where prices are at their peak now. */
export function peakWait({
  options,
}: Services<"options">): Required<Pick<TaskStatus, "notBefore" | "peakAt">> | undefined {
  const notBefore = peakEndsAt(Date.now());
  return notBefore && options.charge(options.current().model)?.peak ? { notBefore, peakAt: Date.now() } : undefined;
}
