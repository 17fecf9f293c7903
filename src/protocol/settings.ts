import type { Currency, PriceOverrides, Rates } from "../deepseek/charge";
import { FLASH, PRO } from "../deepseek/models";
import type { Effort, ModelChoice } from "../deepseek/wire";
import type { Config } from "../support/config";
import { t } from "../support/l10n";
import { unchecked, type PlaceInFile } from "../support/place";
import { choice, each, flag, number, object, record, text, type Reader } from "../support/schema";

/** Each key is also the VS Code setting `reasonixPair.KEY`. Model, effort, harvest and branches seed a new chat. */
export interface Settings {
  /** A gateway that serves DeepSeek's models; empty means DeepSeek itself. */
  baseUrl: string;
  model: string;
  effort: Effort;
  nativeThinking: boolean;
  enableThinking: boolean;
  thinkBlocks: "show" | "fold" | "hide";
  harvest: boolean;
  branches: number;
  maxSteps: number;
  /** A chat that is longer is summarised as its turn ends; zero means never. */
  summarizeAtTokens: number;
  autoApply: boolean;
  /** Relative to the root; empty means all of it. */
  writableFolder: string;
  /** Empty means the user's own. */
  shell: string;
  sandbox: boolean;
  /** Commands in the sandbox can download packages. */
  downloads: boolean;
  commandTimeoutSeconds: number;
  /** Commands, in the place of those that the project's manifests declare. */
  checks: string[];
  /** For each run of a check; zero means that they run only when asked to. */
  checkTimeoutSeconds: number;
  currency: Currency;
  prices: PriceOverrides;
  /** In `currency`; zero means no budget. */
  turnBudget: number;
  chatBudget: number;
  dayBudget: number;
  memory: boolean;
  web: boolean;
  searxngUrl: string;
  checkForUpdates: boolean;
}

export const DEFAULT_TURN_BUDGET: Record<Currency, number> = { USD: 2, CNY: 14 };

export const DEFAULT_SETTINGS: Settings = {
  baseUrl: "",
  model: FLASH,
  effort: "max",
  nativeThinking: true,
  enableThinking: false,
  thinkBlocks: "fold",
  harvest: false,
  branches: 1,
  maxSteps: 500,
  summarizeAtTokens: 256_000,
  autoApply: false,
  writableFolder: "",
  shell: "",
  sandbox: true,
  downloads: true,
  commandTimeoutSeconds: 120,
  checks: [],
  checkTimeoutSeconds: 600,
  currency: "USD",
  prices: {},
  turnBudget: DEFAULT_TURN_BUDGET.USD,
  chatBudget: 0,
  dayBudget: 0,
  memory: true,
  web: true,
  searxngUrl: "",
  checkForUpdates: true,
};

export const PRESETS = {
  fast: { model: FLASH, harvest: false, branches: 1 },
  smart: { model: FLASH, harvest: true, branches: 1 },
  max: { model: PRO, harvest: true, branches: 3 },
} as const satisfies Record<string, Partial<Settings>>;

export type PresetName = keyof typeof PRESETS;

export function isPreset(name: unknown): name is PresetName {
  return typeof name === "string" && Object.hasOwn(PRESETS, name);
}

const effort = choice(["low", "high", "max"]);
const amount = number({ min: 0 });
const trimmed: Reader<string> = (value, place) => text(value, place)?.trim();
const someRates = object({ hit: amount, miss: amount, output: amount, halfOffPeak: flag }, { whole: true });

const rates: Reader<Rates> = (value, place) => {
  const read = someRates(value, place);
  if (!read) return undefined;
  const { hit, miss, output } = read;
  if (hit !== undefined && miss !== undefined && output !== undefined) return { ...read, hit, miss, output };
  return place.warn(t("A price needs hit, miss and output, so this one is not used."));
};

const FIELDS: { [Key in keyof Settings]: Reader<Settings[Key]> } = {
  baseUrl: trimmed,
  model: (value, place) => trimmed(value, place) || undefined,
  effort,
  nativeThinking: flag,
  enableThinking: flag,
  thinkBlocks: choice(["show", "fold", "hide"]),
  harvest: flag,
  branches: number({ min: 1, max: 8, whole: true }),
  maxSteps: number({ min: 1 }),
  summarizeAtTokens: number({ min: 0, whole: true }),
  autoApply: flag,
  writableFolder: text,
  shell: text,
  sandbox: flag,
  downloads: flag,
  commandTimeoutSeconds: number({ min: 0.001 }),
  checks: each((value, place) => trimmed(value, place) || undefined),
  checkTimeoutSeconds: number({ min: 0, max: 86_400 }),
  currency: choice(["USD", "CNY"]),
  prices: record(object({ USD: rates, CNY: rates })),
  turnBudget: amount,
  chatBudget: amount,
  dayBudget: amount,
  memory: flag,
  web: flag,
  searxngUrl: trimmed,
  checkForUpdates: flag,
};

const schema = object(FIELDS, {
  aliases: {
    reasoningEffort: "effort",
    search: "web",
    ...Object.fromEntries(Object.keys(FIELDS).map((key) => [`reasonixPair.${key}`, key as keyof Settings])),
  },
});

/** What one source sets. */
export type SettingsLayer = Partial<Settings>;

function defined(values: SettingsLayer): SettingsLayer {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined));
}

/** Reasonix's keys in config.json, and over them ours under its `pair` key. */
export function settingsInConfig({ preset, reasoningEffort, search, pair }: Config, place: PlaceInFile): SettingsLayer {
  // A preset meant no harvest or branches to Reasonix 0.11, so it must not raise that user's bill here.
  const named = preset === undefined ? undefined : choice(Object.keys(PRESETS))(preset, place.at("preset"));
  const inherited = defined({
    model: isPreset(named) ? PRESETS[named].model : undefined,
    effort: reasoningEffort === undefined ? undefined : effort(reasoningEffort, place.at("reasoningEffort")),
    web: search,
  });
  return { ...inherited, ...schema(pair ?? {}, place.at("pair")) };
}

/** VS Code's settings, or flags. VS Code marks a value of the wrong type, and hands it over all the same. */
export function settingsChosen(chosen: object, place: PlaceInFile): SettingsLayer {
  return schema(chosen, place) ?? {};
}

/** The environment can only turn things off. */
export function settingsInEnvironment(env: NodeJS.ProcessEnv, place: PlaceInFile): SettingsLayer {
  const off = (name: string, value: string | undefined): false | undefined =>
    value?.trim() && flag(value, place.at(name)) === false ? false : undefined;
  return defined({
    memory: off("REASONIX_MEMORY", env.REASONIX_MEMORY),
    web: off("REASONIX_SEARCH", env.REASONIX_SEARCH),
  });
}

/** From the weakest to the strongest: defaults, config.json, the front end's settings or flags, the environment. */
export function resolveSettings(config: Config, chosen: Partial<Settings>, env: NodeJS.ProcessEnv): Settings {
  const given = { ...givenSettings(config, chosen), ...settingsInEnvironment(env, unchecked()) };
  const turnBudget = DEFAULT_TURN_BUDGET[given.currency ?? DEFAULT_SETTINGS.currency];
  return { ...DEFAULT_SETTINGS, turnBudget, ...given };
}

/** Only what the user has set. */
export function givenSettings(config: Config, chosen: Partial<Settings>): SettingsLayer {
  return { ...settingsInConfig(config, unchecked()), ...settingsChosen(chosen, unchecked()) };
}

/** What a chat asks of the model. */
export interface Options extends ModelChoice {
  harvest: boolean;
  branches: number;
}

export function describeOptions({
  model,
  effort,
  thinking,
  harvest,
  branches,
}: Omit<Options, "effort"> & { effort: string }): string {
  const extras = [harvest && t("harvest"), branches > 1 && t("{0} branches", branches)];
  return [model, thinking ? t("{0} effort", effort) : t("no thinking"), ...extras].filter(Boolean).join(" · ");
}
