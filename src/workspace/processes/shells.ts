import fs from "node:fs";
import path from "node:path";
import { errorCode, Failure } from "../../support/errors";
import { t } from "../../support/l10n";
import { LEGACY_HABITS, powershellArguments } from "./powershell";

/** `other` is a shell whose syntax we cannot parse, so each of its commands asks. */
export type Dialect = "bash" | "zsh" | "powershell" | "other";

export interface Shell {
  file: string;
  name: string;
  dialect: Dialect;
}

const DIALECTS = new Map<string, Dialect>([
  ["bash", "bash"],
  ["sh", "bash"],
  ["dash", "bash"],
  ["zsh", "zsh"],
  ["pwsh", "powershell"],
  ["powershell", "powershell"],
]);

export const GIT_BASH = "git-bash";
const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { win32: "Windows", darwin: "macOS", linux: "Linux" };

const DEVELOPER_TOOLS = [
  "/var/db/xcode_select_link",
  "/Library/Developer/CommandLineTools",
  "/Applications/Xcode.app/Contents/Developer",
];
const MAC_HABITS = "Tools are BSD's (sed -i '', no timeout, no grep -P). Keep temp files in $TMPDIR, not /tmp.";
const ZSH_HABITS =
  "Unlike bash, it reserves $status, does not split $var into words, and its echo expands backslashes.";

const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  GH_PAGER: "cat",
  AWS_PAGER: "",
  // Takes the message as it stands, so that `git rebase --continue` goes on. An empty one still aborts a commit.
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  TERM: "dumb",
  NO_COLOR: "1",
  PYTHONUNBUFFERED: "1",
  // In a new home, npm would spend a tenth of a second on it each time.
  npm_config_update_notifier: "false",
};
/** Each of these would make a shell read a command otherwise than the policy did. */
const CHANGES_MEANING = /^(BASH_ENV|BASHOPTS|SHELLOPTS|CDPATH|GLOBIGNORE|POSIXLY_CORRECT)$/;

function isPathName(name: string): boolean {
  return process.platform === "win32" ? name.toUpperCase() === "PATH" : name === "PATH";
}

/** A relative entry would let a file in the project pose as `ls` or `git`. */
function absoluteFolders(searchPath: string): string[] {
  return searchPath
    .split(path.delimiter)
    .map(unquoted)
    .filter((folder) => path.isAbsolute(folder));
}

/** Windows ignores the case of a variable's name, and a copy of its environment does not. */
function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const key = process.platform === "win32" ? Object.keys(env).find((one) => one.toUpperCase() === name) : name;
  return env[key ?? name];
}

function unquoted(text: string): string {
  return text.trim().replace(/^"(.*)"$/, "$1");
}

/** On a Mac without the developer tools, these only raise a dialog that offers to install them. */
function isInstallerStub(file: string, env: NodeJS.ProcessEnv): boolean {
  if (process.platform !== "darwin" || !/^\/usr\/bin\/(git|python3|pip3|make|cc|clang|gcc|swift)$/.test(file))
    return false;
  return !(env.DEVELOPER_DIR ? [env.DEVELOPER_DIR] : DEVELOPER_TOOLS).some((folder) =>
    fs.existsSync(`${folder}/usr/bin`),
  );
}

function isProgram(file: string): boolean {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    return !!stats?.isFile() && (process.platform === "win32" || (stats.mode & 0o111) !== 0);
  } catch (error) {
    // A program from the Microsoft Store is an alias that can be started, but not followed.
    return (errorCode(error) === "EACCES" || errorCode(error) === "EPERM") && isListed(file);
  }
}

function isListed(file: string): boolean {
  try {
    return !fs.lstatSync(file).isDirectory();
  } catch {
    return false;
  }
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const searchPath = variable(env, "PATH") ?? process.env.PATH ?? "";
  const places = path.isAbsolute(name) ? [name] : absoluteFolders(searchPath).map((folder) => path.join(folder, name));
  return places
    .flatMap((file) => (process.platform === "win32" ? [`${file}.exe`, file] : [file]))
    .find((file) => isProgram(file) && !isInstallerStub(file, env));
}

function findUnder(folders: readonly (string | undefined)[], below: string): string | undefined {
  return folders.flatMap((folder) => (folder ? path.join(folder, below) : [])).find(isProgram);
}

/** Git for Windows puts git on PATH, but not its bash. */
function findGitBash(env: NodeJS.ProcessEnv): string | undefined {
  const git = findProgram("git", env);
  return (
    findUnder(git ? [path.join(git, "../.."), path.join(git, "../../..")] : [], "bin/bash.exe") ??
    findUnder([variable(env, "PROGRAMFILES"), variable(env, "PROGRAMFILES(X86)")], "Git/bin/bash.exe") ??
    findUnder([variable(env, "LOCALAPPDATA")], "Programs/Git/bin/bash.exe") ??
    findUnder([variable(env, "USERPROFILE")], "scoop/apps/git/current/bin/bash.exe")
  );
}

function findOnWindows(name: string, env: NodeJS.ProcessEnv): string | undefined {
  // git-bash.exe opens a window.
  if (path.isAbsolute(name) && /[\\/]git-bash(\.exe)?$/i.test(name)) {
    return findUnder([path.dirname(name)], "bin/bash.exe");
  }
  const found = findProgram(name, env);
  const system = variable(env, "SYSTEMROOT");
  switch (name.toLowerCase().replace(/\.exe$/, "")) {
    case GIT_BASH:
    case "git bash":
      return findGitBash(env);
    case "bash":
      // Windows' own bash.exe enters WSL, where paths are not those that the policy judged.
      return findGitBash(env) ?? (/\\(System32|WindowsApps)\\bash\.exe$/i.test(found ?? "") ? undefined : found);
    case "pwsh":
      return found ?? findUnder([variable(env, "PROGRAMFILES")], "PowerShell/7/pwsh.exe");
    case "powershell":
      return found ?? findUnder([system], "System32/WindowsPowerShell/v1.0/powershell.exe");
    case "cmd":
      return found ?? findUnder([system], "System32/cmd.exe");
    default:
      return found;
  }
}

function describe(file: string): Shell {
  const name = path
    .basename(file)
    .toLowerCase()
    .replace(/\.exe$/, "");
  return { file, name, dialect: DIALECTS.get(name) ?? "other" };
}

/** The shell of the setting; else bash, which the model writes; else the user's own where we can parse it. */
export function chooseShell(setting: string, env: NodeJS.ProcessEnv): Shell {
  const own = env.SHELL && describe(env.SHELL).dialect !== "other" ? [env.SHELL] : [];
  const usual = process.platform === "win32" ? ["pwsh", "powershell"] : ["bash", ...own, "/bin/sh"];
  const names = setting.trim() ? [unquoted(setting)] : usual;
  for (const name of names) {
    const file = process.platform === "win32" ? findOnWindows(name, env) : findProgram(name, env);
    if (file) return describe(file);
  }
  const text = t("The shell {0} was not found. Put its full path in the shell setting.", names.join(", "));
  throw new Failure("shell-not-found", text);
}

/** For the model, which writes bash unless it is told otherwise. */
export function describeShell({ file, name, dialect }: Shell, env: NodeJS.ProcessEnv): string {
  const shell = `Shell: ${name} on ${SYSTEMS[process.platform] ?? process.platform}.`;
  if (name === "powershell") return `${shell} ${LEGACY_HABITS}`;
  if (name === "pwsh") return `${shell} It is PowerShell 7.`;
  if (process.platform === "win32") return dialect === "bash" ? `${shell} Write paths as C:/dir/file.` : shell;
  const isMac = process.platform === "darwin";
  const differences = [
    isMac && file === "/bin/bash" && "It is bash 3.2.",
    dialect === "zsh" && ZSH_HABITS,
    isMac && MAC_HABITS,
    !findProgram("python", env) && findProgram("python3", env) && "Python is python3.",
  ];
  return [shell, ...differences].filter(Boolean).join(" ");
}

/** What to start, so that `shell` runs `command`. */
export function shellProgram(
  shell: Shell,
  command: string,
  env: Record<string, string>,
): { file: string; args: string[]; env: Record<string, string> } {
  if (process.platform !== "win32" || shell.dialect !== "bash") {
    return { file: shell.file, args: shellArguments(shell, command), env };
  }
  const handed = byEnvironment(command);
  return { file: shell.file, args: shellArguments(shell, handed.script), env: { ...env, ...handed.env } };
}

const HANDED_LINE = "REASONIX_PAIR_COMMAND";

/** In an argument, Git Bash halves doubled backslashes and stops reading after 8 KB. A variable reaches it whole. */
export function byEnvironment(command: string): { script: string; env: Record<string, string> } {
  return { script: `eval "unset ${HANDED_LINE}; $${HANDED_LINE}"`, env: { [HANDED_LINE]: command } };
}

/** All that a program is told to run, by its arguments or `byEnvironment`. */
export function lineOf({ args, env }: { args: readonly string[]; env: NodeJS.ProcessEnv }): string {
  return [...args, env[HANDED_LINE]].join(" ");
}

/** Start-up files are skipped, since an alias or an option in them could change what a command means. */
export function shellArguments({ name, dialect }: Shell, command: string): string[] {
  const inOrder = `exec 2>&1; ${command}`;
  switch (dialect) {
    case "bash":
      return [...(name === "bash" ? ["--norc"] : []), "-c", inOrder];
    case "zsh":
      return ["-f", "+o", "nomatch", "-c", inOrder];
    case "powershell":
      return powershellArguments(command);
    case "other":
      return name === "cmd" ? cmdArguments(command) : ["-c", command];
  }
}

export function cmdArguments(command: string): string[] {
  if (/[\r\n]/.test(command.trim())) {
    throw new Error(t("cmd.exe would run only the first line. Join the lines with &&, or put them in a .cmd file."));
  }
  return ["/d", "/s", "/c", `"${command.trim()}"`];
}

/** `env` for a command that nobody can type to: no pager, editor, prompt or colours. */
export function unattended(env: Record<string, string>, readOnly: boolean): Record<string, string> {
  const entries = Object.entries(env)
    .filter(([name]) => !CHANGES_MEANING.test(name))
    .map(([name, value]): [string, string] => {
      return [name, readOnly && isPathName(name) ? absoluteFolders(value).join(path.delimiter) : value];
    });
  return { ...Object.fromEntries(entries), ...UNATTENDED };
}

/** Each word quoted, with a space before it. */
export function quoted(words: readonly string[], dialect: Dialect): string {
  const escape = (word: string): string =>
    dialect === "powershell" ? word.replace(/['\u2018-\u201b]/g, "$&$&") : word.replaceAll("'", "'\\''");
  return words.map((word) => ` '${escape(word)}'`).join("");
}
