import { TERMINAL_CAN } from "../../src/cli/capabilities";
import type { FrontEnd } from "../../src/protocol/front-end";

/** The least that a chat needs around it. */
export function bareFrontEnd(home: string, env: NodeJS.ProcessEnv, more: Partial<FrontEnd>): FrontEnd {
  return {
    id: "cli",
    can: TERMINAL_CAN,
    settingsSource: () => "",
    keys: () => [],
    home,
    env,
    secrets: { get: async () => undefined, set: async () => {} },
    settings: () => ({ checkForUpdates: false, maxSteps: 10_000 }),
    isTrusted: () => true,
    open: async () => {},
    editText: async () => {},
    ...more,
  };
}
