// The package tools' settings as commands get them: whole, less the credentials. A made-up word stands for each, since
// some tools will not ask a private registry without one.
import path from "node:path";
import { whileFilesStay } from "../../workspace/file-memo";
import { realPathIfPresent, textOf } from "../files";
import { TOOLS } from "./tools";

const STAND_IN = "masked";
const LOGIN_IN_URL = /(?<=:\/\/)[^\s/"'<>]+@/g;
const SECRET_NAME = String.raw`(?:token|password|passphrase|_auth|npmAuthIdent|secret-key|(?<![\w.-])key)`;
/** In ini, TOML and YAML, and in the lines of yarn 1, which have no sign. */
const SECRET_LINE = new RegExp(
  String.raw`(${SECRET_NAME}["']?(?:[ \t]*[=:][ \t]*|[ \t]+(?=["'])))("[^"\n]*"|'[^'\n]*'|[^\s].*)`,
  "gi",
);
const SECRET_ELEMENT = /(<(password|passphrase|httpHeaders|[\w.-]*(?:token|secret|password))>)[^]*?(?=<\/\2>)/gi;
const SECRET_VARIABLE = /token|password|_auth(_ident)?$/i;
/** Behind the gate, these would lead a tool past it, or make it distrust it. */
const WAY_LINE =
  /^[ \t]*((https?-?)?proxy|cafile|cainfo|(client-)?cert|ca(\[\])?|(https(Ca|Cert|Key)|ca)FilePath|\/\/\S*:(cert|key)file)[ \t=:].*\n?|<proxies>[^]*?<\/proxies>/gim;
const WAY_VARIABLE = /^(npm_config|yarn|pip|cargo)_(https?_)?(proxy|ca|cafile|ca_file_path)$|^(pip|ssl)_client_cert$/i;
/** git has no key behind the wall. Apply signs what it made there. */
const UNSIGNED = "'commit.gpgsign=false' 'tag.gpgsign=false'";

export interface ToolSettings {
  /** By real path, those that differ from the user's. */
  files: ReadonlyMap<string, string>;
  env: Readonly<Record<string, string>>;
}

export function withoutCredentials(text: string): string {
  return text
    .replace(LOGIN_IN_URL, "")
    .replace(SECRET_ELEMENT, (_, tag: string) => (/headers/i.test(tag) ? tag : tag + STAND_IN))
    .replace(SECRET_LINE, (_, name: string) => `${name}"${STAND_IN}"`);
}

export const toolSettings = whileFilesStay((env: NodeJS.ProcessEnv, network: boolean): ToolSettings => {
  const files = new Map<string, string>();
  const npmrc = realPathIfPresent(`${env.HOME}/.npmrc`);
  const secretVariables = new Set<string>();
  for (const [file, text] of TOOLS.flatMap((tool) => settingsOf(tool.files(env)))) {
    const shown = withoutCredentials(text);
    for (const name of variablesIn(text)) if (!variablesIn(shown).includes(name)) secretVariables.add(name);
    const last = network ? shown : shown.replace(WAY_LINE, "");
    // The wall hides ~/.npmrc, whatever it holds.
    if (last !== text || file === npmrc) files.set(file, last);
  }
  const entries = Object.entries(env).flatMap(([name, value]) => {
    if (value === undefined) return [];
    const isOwn = TOOLS.some(({ variables }) => variables.test(name));
    if (secretVariables.has(name) || (isOwn && SECRET_VARIABLE.test(name))) return [[name, STAND_IN]];
    if (WAY_VARIABLE.test(name)) return network ? [[name, value]] : [];
    return [[name, isOwn ? value.replace(LOGIN_IN_URL, "") : value]];
  });
  const GIT_CONFIG_PARAMETERS = `${env.GIT_CONFIG_PARAMETERS ?? ""} ${UNSIGNED}`.trim();
  return { files, env: { ...Object.fromEntries(entries), GIT_CONFIG_PARAMETERS } };
});

/** Those of the files that exist, by real path, with their text. */
export function settingsOf(files: readonly string[]): [file: string, text: string][] {
  return files.flatMap((name) => {
    const file = path.isAbsolute(name) && realPathIfPresent(name);
    return file ? [[file, textOf(file)]] : [];
  });
}

const variablesIn = (text: string): string[] => text.match(/(?<=\$\{(?:env\.)?)\w+(?![\w.])/g) ?? [];
