// What a command line is for: checking the code, or installing dependencies. It rests on the outline, so it is a label
// and never a permission.
import type { Dialect } from "../../../workspace/processes/shells";
import { outline, type RoughCommand } from "./outline";
import { texts, type Word } from "./script";
import { programOf, unwrap } from "./wrappers";

export type CheckKind = "test" | "lint" | "types" | "build";

export interface Check {
  /** In the order in which they run. */
  kinds: CheckKind[];
  /** Exit status 0 means that all of them passed. A pipe into `tail`, `|| true` or a command after `;` hides that. */
  statusIsOwn: boolean;
  /** The line does nothing else but change folder, set variables and filter output, so it can be run again. */
  onlyChecks: boolean;
}

/** Matches a command that starts with one of these, which are split by commas. */
const startsWith = (choices: string): RegExp => new RegExp(`^(?:${choices.trim().replace(/,\s+/g, "|")})(?= |$)`);

/** They run the rest of the line in some environment. */
const RUNNER = startsWith(String.raw`npx, pnpx, bunx, uvx, (npm|pnpm|yarn|bundle|composer) (exec|dlx), cross-env,
  (uv|poetry|pipenv|pdm|hatch|pipx|rye|pixi|conda|coverage) run, xvfb-run, nyc, c8, sudo, nohup,
  (python[\d.]*|py)( -[^m ]\S*| [a-z:]+)* -m(?= )`);
const OPTION_WITH_VALUE =
  /^(-[CFfnp]|--(prefix|cwd|dir|filter|workspace|package|with|python|project|directory|group|extra|source|name))$/;

const TOOLS: [CheckKind, RegExp][] = [
  [
    "test",
    startsWith(String.raw`pytest, py\.test, unittest, doctest, nose2, nosetests, tox, nox, jest, vitest, mocha, ava, tap,
      jasmine, karma start, playwright test, cypress run, rspec, phpunit, pest, ctest, bats, prove, gotestsum, invoke-pester,
      (go|cargo|dotnet|deno|swift|mix|dart|flutter|zig|bazel|stack|cabal|sbt|meson|rails|ng|hatch|django|django-admin) test,
      cargo nextest, (node|tsx)( \S+)* --test(-reporter\S*)?, (python[\d.]* |php )?\S*(manage\.py|setup\.py|artisan) test,
      ((python[\d.]*|node|tsx|ruby|bash|sh) (\S*/)?)?((run[_-]?)?tests?(_\w+)?|[\w-]+[._](test|spec))\.(py|[cm]?[jt]s|rb|sh)`),
  ],
  ["types", startsWith("tsc, tsgo, vue-tsc, svelte-check, mypy, pyright, basedpyright, (ty|flow|cargo|deno) check")],
  [
    "lint",
    startsWith(String.raw`eslint, oxlint, stylelint, biome (check|lint|ci), ruff check, flake8, pylint, pyflakes, pycodestyle,
      rubocop, phpstan, psalm, phpcs, shellcheck, golangci-lint run, staticcheck, go vet, cargo clippy, (deno|ng|next) lint,
      (dart|flutter) analyze, mix credo, swiftlint, ktlint, clang-tidy, pre-commit run,
      (prettier|black|isort|ruff format|cargo fmt|deno fmt|mix format|dotnet format)( \S+)* --(check\S*|verify-no-changes)`),
  ],
  [
    "build",
    startsWith(String.raw`(go|cargo|dotnet|swift|zig|bazel|stack|cabal|vite|next|nuxt|astro|ng) build, cmake --build,
      (mix|sbt|meson) compile, webpack(?! serve), msbuild, xcodebuild, py_compile, compileall`),
  ],
];

/** They run the project's own tasks, whose names say what they are. */
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|composer)$/;
const TASK_RUNNER = /^(g?make|just|task|rake|ninja|mvnw?|gradlew?|turbo|nx)$/;
const TASKS: [CheckKind, RegExp][] = [
  ["types", /^(type-?check|types|tsc|mypy|check[:_-]types)([:_-]|$)/],
  ["lint", /^(lint|eslint|clippy|vet|(format|fmt|prettier)[:_-]check)([:_-]|$)/],
  ["test", /^(t|tests?|spec|e2e|check|verify|coverage)([:_-]|$)|:test$/],
  ["build", /^(build|compile|all|assemble|package)([:_-]|$)|:build$/],
];
/** With one of these it checks nothing, changes files, or never ends. */
const NO_VERDICT =
  /(^| )(--(help|version|watch(all)?|collect-only|co|list\S*|init|fix|write|dry-run|showconfig)|-h|(\S+:)?(watch|fix))( |$)/i;

const HARMLESS = /^(cd|pushd|popd|set-location|export|set|source|\.|echo|printf|pwd|true|exit|)$/;
const FILTER = /^(tail|head|[ef]?grep|rg|cat|wc|sort|uniq|cut|sed|awk|tee|select-(object|string)|out-string)$/;

/** In PowerShell a program's status outlasts the cmdlets that read all of its output. */
const KEEPS_STATUS =
  /^(select(-object)?(?![^]*\s-(f|in))|select-string|sls|out-(string|null|host)|tee(-object)?)( |$)/i;

/** From the program that does the work on, and without the options that come before a subcommand. */
function essence({ words: all }: RoughCommand): string[] {
  let { words } = unwrap(all);
  for (let layer = 0; layer < 4; layer++) {
    const line = [programOf(words), ...texts(words.slice(1))];
    const length = RUNNER.exec(line.map((word) => word.replaceAll(" ", "_")).join(" "))?.[0].split(" ").length;
    if (!length) break;
    const rest = words.slice(length);
    words = unwrap(rest.slice(leadingOptions(texts(rest)))).words;
  }
  return [programOf(words).replace(/(?<=.)@.*/, ""), ...texts(words.slice(1))].map((word) => word.replace(/\s/g, "_"));
}

function leadingOptions(words: readonly string[]): number {
  let count = 0;
  while (/^[-+]/.test(words[count] ?? "")) count += OPTION_WITH_VALUE.test(words[count] ?? "") ? 2 : 1;
  return count;
}

/** The subcommand and what follows it. `-w` takes a workspace's name only for npm. */
function subcommand([program, ...args]: readonly string[]): string[] {
  const spelled = args.map((word) =>
    word === "workspace" || (word === "-w" && program === "npm") ? "--workspace" : word,
  );
  return spelled.slice(leadingOptions(spelled));
}

function kindOf(command: RoughCommand): CheckKind | undefined {
  const words = essence(command);
  const [program = "", ...args] = words;
  if (NO_VERDICT.test(args.join(" "))) return undefined;
  const named = (table: typeof TOOLS, text: string): CheckKind | undefined =>
    table.find(([, pattern]) => pattern.test(text))?.[0];
  const rest = subcommand(words);
  if (PACKAGE_MANAGER.test(program)) {
    const script = /^run(-script)?$/.test(rest[0] ?? "") ? subcommand([program, ...rest.slice(1)]) : rest;
    return named(TASKS, script[0] ?? "") ?? named(TOOLS, script.join(" "));
  }
  if (TASK_RUNNER.test(program)) {
    const tasks = rest.filter((word) => !/^-|=|^\d+$|^\$/.test(word));
    if (tasks.length === 0) return /make|ninja/.test(program) ? "build" : undefined;
    return tasks.map((task) => named(TASKS, task)).findLast(Boolean);
  }
  return named(TOOLS, words.join(" ")) ?? named(TOOLS, [program, ...rest].join(" "));
}

/** Whether the line fails when the command at `index` fails, or does not get to run. */
function decidesStatus(commands: readonly RoughCommand[], index: number, dialect: Dialect): boolean {
  const settings = commands.slice(0, index).filter(({ words }) => words[0]?.text === "set");
  const options = settings.flatMap(({ words }) => texts(words)).join(" ");
  const [pipefail, errexit] = [/ -\w*o pipefail/.test(options), / -[a-z]*e| -\w*o errexit/.test(options)];
  const { enclosed, depth = 0 } = commands[index] ?? {};
  const before = commands.slice(0, index);
  const reachedBy = before.findLast(({ joint }) => joint !== "|")?.joint;
  if (enclosed || reachedBy === "||") return false;
  const mayLeaveEarly = ({ words }: RoughCommand, at: number): boolean =>
    words[0]?.text === "exit" && !(isFailingExit(words) && (words[1] || before[at - 1]?.joint === "||"));
  if (before.some(mayLeaveEarly)) return false;
  // `set -e` overlooks a failure before `&&`, and in a subshell that comes before one.
  let isInList = false;
  for (let at = index; at < commands.length; at++) {
    const { joint } = commands[at] ?? {};
    const [next, afterNext] = [commands[at + 1], commands[at + 2]];
    const leaves = next !== undefined && isFailingExit(next.words) && (!afterNext || next.joint === ";");
    const passesOn = pipefail || (dialect === "powershell" && KEEPS_STATUS.test(next?.typed ?? ""));
    if (joint === "&" || (joint === "|" && !isInList && !passesOn)) return false;
    if (joint === "||") return leaves && next.depth === 0;
    if (joint === ";" && next) {
      const stops = errexit && reachedBy !== "&&" && !isInList && (depth === 0 || next.depth === 0);
      return stops || (leaves && next.depth === 0);
    }
    isInList ||= joint === "&&";
  }
  return true;
}

/** An `exit` that passes a failure on. */
function isFailingExit(words: readonly Word[]): boolean {
  return /^exit( \$\?| [1-9]\d?)?$/.test(texts(words).join(" "));
}

/** Undefined unless the line runs tests, a linter, a type checker or a build. */
export function checkOf(source: string, dialect: Dialect): Check | undefined {
  const commands = outline(source, dialect);
  const kinds = commands.map(kindOf);
  if (!kinds.some(Boolean)) return undefined;
  const isBeside = ({ words, redirects }: RoughCommand, index: number): boolean => {
    const program = programOf(unwrap(words).words);
    const filters = commands[index - 1]?.joint === "|" && FILTER.test(program);
    return redirects.every(({ text }) => text === "/dev/null") && (filters || HARMLESS.test(program));
  };
  return {
    kinds: [...new Set(kinds.filter((kind) => kind !== undefined))],
    statusIsOwn: kinds.every((kind, index) => !kind || decidesStatus(commands, index, dialect)),
    onlyChecks: commands.every((command, index) => kinds[index] ?? isBeside(command, index)),
  };
}
