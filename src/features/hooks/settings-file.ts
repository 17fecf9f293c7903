import fs from "node:fs";
import type { JSONPath } from "jsonc-parser";
import { explain, isMissing } from "../../support/errors";
import { t } from "../../support/l10n";
import { parseUserFile, type PlaceInFile } from "../../support/place";
import { anything, choice, each, flag, list, number, object, text, type Reader } from "../../support/schema";
import { loosely, nearest, spelledBy } from "../../support/spelling";
import { decodeUserText, isObject } from "../../support/user-files";
import { PATH_RULE } from "../../workspace/secrets/denied";
import { BLOCKING_TIMEOUT_MS, canBlock, HOOK_EVENTS, OTHER_TIMEOUT_MS, type Hook, type HookEvent } from "./hook";
import { compileMatch } from "./matcher";

const MAX_SETTINGS_BYTES = 256 * 1024;
const MAX_HOOKS = 100;
/** Hardly any program starts in less, so such a timeout was meant in seconds. */
const SHORTEST_LIKELY_MS = 100;

export type Scope = "project" | "user";

export interface HookFile {
  hooks: Hook[];
  /** Each names the file and the line. Faults that show only later, at a hook's place, join them. */
  problems: string[];
  /** Those of the problems for which a guard may be missing. */
  lostGuards: string[];
  /** It has a `hooks` key, if only an empty one. */
  declaresHooks: boolean;
  /** It has Claude Code's `permissions.deny` rules on something else than paths. */
  denies: boolean;
}

const entrySchema = object(
  {
    command: anything,
    match: anything,
    description: text,
    timeout: number({ min: 0.001 }),
    timeoutMs: number({ min: 1 }),
    timeoutSec: number({ min: 0.001 }),
    cwd: anything,
    type: anything,
    hooks: anything,
    enabled: flag,
    disabled: flag,
  },
  { aliases: { matcher: "match", name: "description", cmd: "command" }, harmless: ["statusMessage"] },
);

type WrittenHook = NonNullable<ReturnType<typeof entrySchema>>;
type Match = Pick<Hook, "match" | "matcher">;

function readMatch(event: HookEvent, given: unknown, place: PlaceInFile): Match | undefined {
  const match = given === undefined ? "" : list(text)(given, place)?.join("|");
  if (match === undefined) return undefined;
  try {
    const matcher = compileMatch(match);
    if (event.endsWith("ToolUse") || event === "Notification")
      return { match: given === undefined ? undefined : match, matcher };
    if (matcher) place.warn(t("{0} is about no tool, so this hook always runs.", event));
    return {};
  } catch {
    return place.warn(t("match is not a valid regular expression, so this hook does not run."));
  }
}

/** Ours counts in milliseconds. Claude Code's, which stands in a group, counts in seconds. */
function readTimeout(
  { timeout, timeoutMs, timeoutSec }: WrittenHook,
  inGroup: boolean,
  place: PlaceInFile,
): number | undefined {
  const seconds = timeoutSec ?? (inGroup ? timeout : undefined);
  if (timeoutMs !== undefined || seconds !== undefined) return timeoutMs ?? (seconds ?? 0) * 1000;
  if (timeout !== undefined && timeout < SHORTEST_LIKELY_MS) {
    place.at("timeout").warn(t("This is {0} milliseconds. For seconds, write timeoutSec.", timeout));
  }
  return timeout;
}

/** A hook, its command alone, or Claude Code's group of hooks under one matcher. */
function readEntry(event: HookEvent, value: unknown, place: PlaceInFile, group?: Match): Hook[] {
  const entry = entrySchema(typeof value === "string" ? { command: value } : value, place);
  if (!entry || entry.enabled === false || entry.disabled) return [];
  const match = group && entry.match === undefined ? group : readMatch(event, entry.match, place.at("match"));
  if (!match) return [];
  const members: Reader<Hook[]> = (member, at) => readEntry(event, member, at, match);
  const grouped = entry.hooks === undefined ? [] : each(members)(entry.hooks, place.at("hooks")).flat();
  if (entry.hooks !== undefined && entry.command === undefined) return grouped;
  if (entry.type !== undefined && !choice(["command"])(entry.type, place.at("type"))) return grouped;
  const { command, description } = entry;
  if (typeof command !== "string" || !command.trim() || command.includes("\0")) {
    place.warn(t('A hook needs a command, as in { "command": "npm test" }.'));
    return grouped;
  }
  const cwd = entry.cwd === undefined ? undefined : text(entry.cwd, place.at("cwd"));
  // In another folder than the one that was meant, a command could do harm.
  if (entry.cwd !== undefined && cwd === undefined) return grouped;
  const usual = canBlock(event) ? BLOCKING_TIMEOUT_MS : OTHER_TIMEOUT_MS;
  const timeoutMs = readTimeout(entry, group !== undefined || entry.type !== undefined, place) ?? usual;
  return [{ event, command, ...match, description, timeoutMs, cwd, place }, ...grouped];
}

function hooksOf(event: HookEvent): Reader<Hook[]> {
  return (value, place) => each((entry, at) => readEntry(event, entry, at))(value, place).flat();
}

const EVENT_ALIASES = { BeforeTool: "PreToolUse", AfterTool: "PostToolUse", beforeSubmitPrompt: "UserPromptSubmit" };
const eventsSchema = object(Object.fromEntries(HOOK_EVENTS.map((event) => [event, hooksOf(event)])), {
  aliases: EVENT_ALIASES,
});

/** The MCP feature checks a project's servers, which stand in the same file. */
const MCP_KEYS = ["mcpServers", "servers", "inputs"];

function fileSchema(scope: Scope): Reader<{ hooks?: Record<string, Hook[] | undefined>; disableAllHooks?: boolean }> {
  return object(
    { hooks: eventsSchema, disableAllHooks: flag },
    {
      harmless: ["version", ...(scope === "project" ? MCP_KEYS : [])],
      explain(key) {
        if (spelledBy(key, HOOK_EVENTS)) return t('Events belong inside "hooks".');
        if (loosely(key) === "permissions")
          return t("/permissions allows a command, and a PreToolUse hook denies one.");
        return spelledBy(key, [...MCP_KEYS, "mcp", "pair"]) && t("It belongs in ~/.reasonix/config.json.");
      },
    },
  );
}

/** Whether a fault at these keys is one of the whole file, or of a guard that is not among `hooks` for it. */
function costsGuard(keys: JSONPath, hooks: readonly Hook[]): boolean {
  if (keys.length === 0 || loosely(keys.join()) === "hooks") return true;
  const events = keys.slice(0, 2).map((key) => nearest(String(key), [...HOOK_EVENTS, ...Object.keys(EVENT_ALIASES)]));
  if (!events.some((event) => /^(PreToolUse|UserPromptSubmit|before)/i.test(event ?? ""))) return false;
  const isWithin = ({ place }: Hook): boolean => place.keys.slice(0, keys.length).every((key, at) => key === keys[at]);
  return !hooks.some(isWithin);
}

export function parseHooks(json: string, file: string, scope: Scope = "user"): HookFile {
  const problems: string[] = [];
  const faults: { problem: string; keys: JSONPath }[] = [];
  const { value, place } = parseUserFile(json, file, (problem, keys = []) => {
    problems.push(problem);
    faults.push({ problem, keys });
  });
  const { hooks: events, disableAllHooks } = fileSchema(scope)(value, place) ?? {};
  const hooks = disableAllHooks ? [] : Object.values(events ?? {}).flatMap((listed) => listed ?? []);
  hooks[MAX_HOOKS]?.place.warn(t("A file can have at most {0} hooks.", MAX_HOOKS));
  const denied = isObject(value.permissions) && value.permissions.deny;
  const denies = Array.isArray(denied) && denied.some((rule) => !PATH_RULE.test(String(rule)));
  const lostGuards = disableAllHooks
    ? []
    : faults.flatMap(({ problem, keys }) => (costsGuard(keys, hooks) ? problem : []));
  return { hooks: hooks.slice(0, MAX_HOOKS), problems, lostGuards, declaresHooks: isObject(events), denies };
}

export function noHooks(...problems: string[]): HookFile {
  return { hooks: [], problems, lostGuards: problems, declaresHooks: false, denies: false };
}

/** The hooks of a settings.json. A broken entry is named, and the rest still works. */
export function readHooks(file: string, scope?: Scope): HookFile {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats) return noHooks();
    if (stats.isFile() && stats.size <= MAX_SETTINGS_BYTES)
      return parseHooks(decodeUserText(fs.readFileSync(file)), file, scope);
    return noHooks(t("{0} must be a file of at most {1} KB.", file, MAX_SETTINGS_BYTES / 1024));
  } catch (error) {
    if (isMissing(error)) return noHooks();
    return noHooks(t("{0} could not be read: {1}", file, explain(error)));
  }
}
