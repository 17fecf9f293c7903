import { readGitCall } from "./git-rules";
import { texts, type SimpleCommand, type Word } from "./script";
import { isAssignment, isHarmlessVariable, unwrap } from "./wrappers";

/** The first words of the commands that may run without a question, such as `["npm", "test"]`. */
export type Grant = readonly string[];

const oneOf = (names: string): RegExp => new RegExp(`^(${names.trim().split(/\s+/).join("|")})$`, "i");

/** Remembering one of these would allow any command at all, or any deletion or upload. */
const NEVER_OFFERED = oneOf(`sudo doas su env xargs eval exec source \\. builtin command nohup nice time timeout watch
  setsid stdbuf busybox noglob nocorrect repeat coproc trap alias export set cd pushd popd awk gawk printf ssh scp rsync nc curl
  wget rm rmdir dd shred chmod chown kill pkill killall cmd wsl start start-process invoke-\\w+ iex iwr irm remove-item ri
  del rd set-location`);
const INTERPRETER = oneOf(
  "node deno bun tsx ts-node python[\\d.]* py ruby perl php sh bash dash zsh fish pwsh powershell",
);
const HAS_SUBCOMMANDS = oneOf(`git npm npx pnpm pnpx yarn bunx uv uvx pip3? pipx poetry cargo go dotnet docker podman
  kubectl gh bundle gem composer brew apt apt-get conda terraform aws gcloud az`);
/** The word after these names what really runs. */
const RUNS_NEXT_WORD = oneOf("run run-script exec x dlx compose -m");
const SUBCOMMAND = /^[a-z][\w:-]*$/i;

/**
 * What "Always allow" would remember: the program and its subcommand, after the variables that could change what they
 * do. Undefined where that would allow too much.
 */
export function proposeGrant(command: SimpleCommand): Grant | undefined {
  const { variables, words } = unwrap(command.words);
  const start = firstWords(words);
  return start && [...texts(variables.filter((variable) => !isHarmlessVariable(variable))), ...start];
}

function firstWords(all: readonly Word[]): Grant | undefined {
  const words = texts(all);
  const [program = "", second, third] = words;
  const name = program.replace(/^.*[\\/]|\.(exe|cmd)$/gi, "");
  const isOperand = (word: string | undefined): boolean => word !== undefined && !word.startsWith("-");
  const first = (count: number): Grant | undefined =>
    all.slice(0, count).some(({ glob }) => glob) ? undefined : words.slice(0, count);
  if (NEVER_OFFERED.test(name)) return undefined;
  if (!INTERPRETER.test(name) && !HAS_SUBCOMMANDS.test(name)) return first(SUBCOMMAND.test(second ?? "") ? 2 : 1);
  if (RUNS_NEXT_WORD.test(second ?? "")) {
    const runsAnything = NEVER_OFFERED.test(third ?? "") || INTERPRETER.test(third ?? "");
    return isOperand(third) && !runsAnything ? first(3) : undefined;
  }
  if (second === "eval" || /^(node|bash|sh)$/.test(second ?? "")) return undefined;
  return isOperand(second) || (name === "node" && second === "--test") ? first(2) : undefined;
}

/** Other spellings of one subcommand. */
const SAME_AS: Record<string, Record<string, string>> = {
  npm: { i: "install", add: "install", t: "test", "run-script": "run", un: "uninstall", rm: "uninstall", up: "update" },
  pnpm: { i: "install", t: "test", rm: "remove", up: "update" },
  bun: { i: "install", a: "add" },
  cargo: { b: "build", c: "check", t: "test", r: "run" },
};

function spelledOut(words: Grant): Grant {
  return words.map((word, index) => (index === 1 && SAME_AS[words[0] ?? ""]?.[word]) || word);
}

/** A last `*`, as other agents write it, says what holds anyway: any words may follow. */
export function covers(grant: Grant, command: SimpleCommand): boolean {
  const wanted = grant.at(-1) === "*" ? grant.slice(0, -1) : grant;
  const given = unwrap(wanted.map((text) => ({ text, glob: false, end: 0 })));
  const { variables, words } = unwrap(command.words);
  const names = (list: readonly Word[]): string[] =>
    texts(list.filter((variable) => !isHarmlessVariable(variable) || texts(given.variables).includes(variable.text)));
  const startsWith = (start: Grant, line: readonly Word[]): boolean => {
    const spelled = spelledOut(texts(line));
    return start.length > 0 && spelledOut(start).every((text, index) => spelled[index] === text && !line[index]?.glob);
  };
  if (texts(given.words).join(" ") === "git" && readGitCall(words).reconfigured) return false;
  if (wanted.every(isAssignment)) return false;
  const sameVariables = names(variables).sort().join("\0") === texts(given.variables).sort().join("\0");
  return startsWith(wanted, command.words) || (sameVariables && startsWith(texts(given.words), words));
}

/** A grant as the user types it, in `--allow` or in Reasonix's config. */
export function parseGrant(text: string): Grant {
  const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

export function formatGrant(grant: Grant): string {
  const quoted = (word: string): string =>
    word.includes('"') && !word.includes("'") ? `'${word}'` : `"${word.replaceAll('"', `"'"'"`)}"`;
  return grant.map((word) => (/^[^\s"']+$/.test(word) ? word : quoted(word))).join(" ");
}
