import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseEnv } from "node:util";
import { projectSpellings } from "../../log/chat-folder";
import { t } from "../../support/l10n";
import { decodeUserText } from "../../support/user-files";
import { digest } from "./client/names";
import { withHome, type ServerSpec } from "./client/spec";
import type { ConfiguredServer } from "./sources";

const VARIABLE = /\$\{([^{}]*)\}/g;

export interface Scope {
  env: Record<string, string>;
  roots: readonly string[];
  inputs: ReadonlyMap<string, string>;
}

/** The ids of the `${input:ID}` variables that a server uses. */
export function inputsOf({ spec, envFile, written }: ConfiguredServer): string[] {
  const variables =
    written.spec !== undefined ? [] : [...JSON.stringify([spec, envFile]).matchAll(/\$\{input:([^{}"\\]+)\}/g)];
  return [...new Set(variables.map(([, id = ""]) => id))];
}

/**
 * The names of an answer among the secrets: where it is stored, and then under other spellings of the project's path.
 * An answer belongs to the file that asked, so that another project cannot ask for it by its id.
 */
export function inputSecrets(home: string, { origin, file = "", root = "" }: ConfiguredServer, id: string): string[] {
  const spelled = (spelling: string): string => path.join(spelling, path.relative(root, file));
  const files = origin === "project" ? projectSpellings(home, root).map(spelled) : [file];
  return files.map((one) => `mcp.input.${digest([one, id])}`);
}

function valueOf(variable: string, root: string | undefined, { env, roots, inputs }: Scope): string | undefined {
  const fromEnv = (name: string): string | undefined => {
    const key =
      process.platform === "win32" ? Object.keys(env).find((one) => one.toLowerCase() === name.toLowerCase()) : name;
    return key !== undefined && Object.hasOwn(env, key) ? env[key] : undefined;
  };
  const [, name = variable, argument] = /^(\w+):(.*)$/s.exec(variable) ?? [];
  if (argument?.startsWith("-")) return fromEnv(name) || argument.slice(1);
  switch (name) {
    case "env":
      return fromEnv(argument ?? "") ?? "";
    case "input":
      return inputs.get(argument ?? "");
    case "workspaceFolder":
    case "workspaceRoot":
    case "CLAUDE_PROJECT_DIR":
    case "cwd":
      return argument === undefined ? root : roots.find((one) => path.basename(one) === argument);
    case "workspaceFolderBasename":
      return root && path.basename(root);
    case "userHome":
      return os.homedir();
    case "pathSeparator":
    case "/":
      return path.sep;
    default:
      return fromEnv(variable);
  }
}

function mapValues(
  values: Record<string, string> | undefined,
  change: (text: string) => string,
): Record<string, string> {
  return Object.fromEntries(Object.entries(values ?? {}).map(([name, value]) => [name, change(value)]));
}

/** The spec as it will run. Throws, naming the variable, where one has no value. */
export function resolveSpec({ spec, root, envFile, written }: ConfiguredServer, scope: Scope): ServerSpec {
  const substitute = (whole: string, variable: string): string => {
    const value = valueOf(variable, root, scope);
    if (value === undefined) throw new Error(t("The variable {0} has no value here. Set it, or replace it.", whole));
    return value;
  };
  const expand = (text: string): string => (written.spec === undefined ? text.replace(VARIABLE, substitute) : text);
  const asPath = (text: string): string => withHome(expand(text));
  const locate = (text: string): string => path.resolve(root ?? "", asPath(text));
  // Gemini's form. It must be the whole value, and set: a password may have a `$` in it.
  const asVariable = (text: string): string =>
    (/^\$[A-Z_][A-Z\d_]*$/.test(text) ? valueOf(text.slice(1), root, scope) : undefined) ?? asPath(text);
  if (spec.transport !== "stdio") {
    const { clientId, clientSecret, ...rest } = spec.oauth ?? {};
    const oauth = {
      clientId: clientId && expand(clientId),
      clientSecret: clientSecret && expand(clientSecret),
      ...rest,
    };
    return { ...spec, url: expand(spec.url), headers: mapValues(spec.headers, expand), oauth };
  }
  const fromFile = envFile
    ? (parseEnv(decodeUserText(fs.readFileSync(locate(envFile)))) as Record<string, string>)
    : {};
  return {
    ...spec,
    command: asPath(spec.command),
    args: spec.args.map(asPath),
    env: { ...fromFile, ...mapValues(spec.env, asVariable) },
    cwd: locate(spec.cwd ?? "."),
  };
}
