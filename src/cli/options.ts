import type { Effort } from "../deepseek/wire";
import { isPreset, PRESETS, type Settings } from "../protocol/settings";

/** The flags that every chatting subcommand takes. */
export interface ChatFlags {
  preset?: string;
  model?: string;
  effort?: Effort;
  harvest?: boolean;
  branch?: number;
  enableThinking?: boolean;
  mcp?: string[];
  allow?: string[];
  reach?: string[];
  check?: string[];
  trust?: boolean;
  maxCost?: number;
  sandbox?: boolean;
  unconfined?: boolean;
  autoApply?: boolean;
  transcript?: string;
  /** A name, or `false` for `--no-session`. */
  session?: string | false;
  new?: boolean;
  config?: boolean;
  json?: boolean;
  offPeak?: boolean;
  attempts?: number;
  toBranch?: string;
  patch?: string;
}

export function settingsFrom(flags: ChatFlags): Partial<Settings> {
  const { model, effort, harvest, branch: branches, enableThinking, toBranch, patch } = flags;
  const autoApply = (toBranch ?? patch) === undefined ? flags.autoApply : false;
  const given = Object.entries({
    model,
    effort,
    harvest,
    branches,
    enableThinking,
    autoApply,
    turnBudget: flags.maxCost,
  });
  return {
    ...(isPreset(flags.preset) && PRESETS[flags.preset]),
    ...Object.fromEntries(given.filter(([, value]) => value !== undefined)),
  };
}
