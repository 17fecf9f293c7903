import { explain } from "../../support/errors";
import { t } from "../../support/l10n";
import type { PlaceInFile } from "../../support/place";
import { anything, choice, flag, list, number, object, record, text, type Reader } from "../../support/schema";
import { spelledBy } from "../../support/spelling";
import { isObject } from "../../support/user-files";
import { splitWords, type ServerSpec } from "./client/spec";

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** Some agents count `timeout` in seconds, up to this, and others in milliseconds. */
const LONGEST_IN_SECONDS = 3600;

export interface ServerEntry {
  /** With its variables still in it. */
  spec: ServerSpec;
  envFile?: string;
  disabled?: boolean;
  /** By the server's own names. */
  includeTools?: string[];
  excludeTools?: string[];
}

function split(line: string, place: PlaceInFile): string[] | undefined {
  try {
    return splitWords(line);
  } catch (error) {
    return place.warn(explain(error));
  }
}

const words: Reader<string[]> = (value, place) =>
  typeof value === "string" ? split(value, place) : list(text)(value, place);

/** In one order, since an approval covers their text. */
const variables: Reader<Record<string, string>> = (value, place) => {
  const read = record(text)(value, place);
  const given = Object.values(isObject(value) ? value : {}).filter((one) => one !== null);
  if (!read || Object.keys(read).length < given.length) return undefined;
  return Object.fromEntries(Object.entries(read).sort(([a], [b]) => (a < b ? -1 : 1)));
};

const transports = choice(["stdio", "http", "sse", "streamable-http", "local", "remote"]);
const milliseconds = number({ min: 1, max: LONGEST_TIMER_MS });
const seconds = number({ min: 0.001, max: Math.floor(LONGEST_TIMER_MS / 1000) });

const schema = object(
  {
    // A command or a URL says enough, so a type that we do not know is only warned of.
    type: (value: unknown, place: PlaceInFile) => transports(isObject(value) ? value.type : value, place) ?? "",
    command: anything,
    args: words,
    env: variables,
    envFile: text,
    cwd: text,
    url: text,
    headers: variables,
    oauth: object(
      {
        clientId: text,
        clientSecret: text,
        callbackPort: number({ min: 0, max: 65_535, whole: true }),
        redirectUri: text,
        scopes: words,
      },
      { aliases: { scope: "scopes" }, harmless: ["enabled"] },
    ),
    scopes: words,
    disabled: flag,
    enabled: flag,
    includeTools: list(text),
    excludeTools: list(text),
    startupTimeoutMs: milliseconds,
    callTimeoutMs: milliseconds,
    startupTimeoutSec: seconds,
    toolTimeoutSec: seconds,
    timeout: (value: unknown, place: PlaceInFile) => milliseconds(value, place) ?? null,
  },
  {
    whole: true,
    aliases: {
      transport: "type",
      transportType: "type",
      serverUrl: "url",
      httpUrl: "url",
      environment: "env",
      httpHeaders: "headers",
      workingDirectory: "cwd",
      enabledTools: "includeTools",
      tools: "includeTools",
      disabledTools: "excludeTools",
    },
    harmless: ["name", "description", "version", "gallery"],
    explain: (key) =>
      spelledBy(key, ["autoApprove", "alwaysAllow", "trust"]) && t("A call asks first, until you /mcp allow its tool."),
  },
);

/** "npx -y x" is a whole command line, but "C:\Program Files\x.exe" is one path. */
function commandWords(command: unknown, hasArgs: boolean, place: PlaceInFile): string[] | undefined {
  if (typeof command !== "string") return list(text)(command ?? [], place);
  return !hasArgs && /^[\w.-]+\s/.test(command) ? split(command, place) : [command.trim()];
}

/** One value of `mcpServers` or of VS Code's `servers`. With a value that cannot be read, a server does not start. */
export const serverEntry: Reader<ServerEntry> = (value, place) => {
  const entry = isObject(value) ? schema(value, place) : {};
  const line = entry && commandWords(entry.command, entry.args !== undefined, place.at("command"));
  if (!entry || !line) return place.warn(t("This server is not started until that is corrected."));
  const { type = "", args = [], env, cwd, headers, oauth, timeout, includeTools, excludeTools } = entry;
  const inMs = (given: number | undefined): number | undefined => given && given * 1000;
  const either = timeout && timeout <= LONGEST_IN_SECONDS ? inMs(timeout) : (timeout ?? undefined);
  const timeouts = {
    startupTimeoutMs: entry.startupTimeoutMs ?? inMs(entry.startupTimeoutSec),
    callTimeoutMs: entry.callTimeoutMs ?? inMs(entry.toolTimeoutSec) ?? either,
  };
  const disabled = entry.disabled === true || entry.enabled === false;
  const rest = { envFile: entry.envFile || undefined, disabled, includeTools, excludeTools };
  const [command, ...leading] = line;
  const url = entry.url?.trim();
  const warnOf = (keys: readonly (keyof typeof entry)[], kind: string): void => {
    for (const key of keys.filter((one) => Object.keys(entry[one] ?? {}).length > 0)) {
      place.at(key).warn(t("This key is not used, since the server is reached by its {0}.", kind));
    }
  };
  if (url && (!command || /http|sse|remote/.test(type))) {
    warnOf(["command", "args", "env", "envFile", "cwd"], "url");
    // The keys of `oauth` are in the order in which approvals have hashed them.
    const { clientId, clientSecret, callbackPort, redirectUri, scopes = entry.scopes } = oauth ?? {};
    const login = (oauth ?? scopes) && { clientId, clientSecret, callbackPort, redirectUri, scopes };
    return { spec: { transport: type === "sse" ? "sse" : "http", url, headers, oauth: login, ...timeouts }, ...rest };
  }
  if (!command) return place.warn(t("Expected an object with a command or a url."));
  warnOf(["url", "headers", "oauth", "scopes"], "command");
  const spec = { command, args: [...leading, ...args], env, cwd: cwd || undefined };
  return { spec: { transport: "stdio", ...spec, ...timeouts }, ...rest };
};

export function offersTool({ includeTools, excludeTools }: ServerEntry, name: string): boolean {
  const has = (names: readonly string[]): boolean => names.includes(name) || names.includes("*");
  return has(includeTools ?? ["*"]) && !has(excludeTools ?? []);
}
