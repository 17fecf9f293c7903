import type { FrontEnd, HandOver } from "../protocol/front-end";
import { t } from "../support/l10n";
import { TERMINAL_CAN } from "./capabilities";
import { proxyFetch } from "./proxy";
import { secretsInHome } from "./secrets";

/** Each task brings its own settings, flags and trust. */
export function runnerFrontEnd({ home, key, ripgrepPaths, patience }: HandOver, env: NodeJS.ProcessEnv): FrontEnd {
  const stored = secretsInHome(home);
  const isKey = (name: string): boolean => /^apiKey\b/.test(name);
  return {
    ...{ id: "runner", can: TERMINAL_CAN, home, env, ripgrepPaths, patience, fetch: proxyFetch(env) },
    // A task reaches this runner only if its address is the one that the key belongs to.
    secrets: {
      get: async (name) => (isKey(name) ? key : stored.get(name)),
      set: async (name, value) => (isKey(name) ? undefined : stored.set(name, value)),
      place: () => t("where the task was given"),
    },
    flags: { scripted: true, unwatched: true },
    settings: () => ({}),
    settingsSource: () => t("where the task was given"),
    isTrusted: () => true,
    open: async () => {},
    editText: async () => {},
    keys: () => [],
  };
}
