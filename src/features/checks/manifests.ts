// The checks that a project's manifests declare.
import path from "node:path";
import type { Check } from "../../chat/checking";
import { parseJson } from "../../support/json";
import { isObject } from "../../support/user-files";
import { pathWithin } from "../../workspace/boundary";

/** A file's text in some tree, by its absolute path. */
export type ReadText = (file: string) => string | undefined;

interface Place {
  read(name: string): string | undefined;
  /** In this folder, or the nearest one above it. */
  nearest(name: string): string | undefined;
}

function says({ read }: Place, name: string, pattern = /^/): boolean {
  const text = read(name);
  return text !== undefined && pattern.test(text);
}

const LOCKFILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };
const ALL_PACKAGES: Record<string, string[]> = {
  npm: ["npm test --workspaces --if-present"],
  pnpm: ["pnpm -r test"],
  bun: ["bun run --filter '*' test"],
};
/** A script that runs nothing, such as the one that `npm init` writes. */
const PLACEHOLDER = /^(echo\b("[^"]*"|'[^']*'|[^"';&|\n])*(;|&&|$))?\s*(true|:|exit \d+)?\s*$/;
const IS_WINDOWS = process.platform === "win32";

export function scriptsIn(text: string | undefined): Record<string, unknown> {
  const manifest = parseJson(text ?? "");
  return isObject(manifest) && isObject(manifest.scripts) ? manifest.scripts : {};
}

function node(place: Place): string[] {
  const scripts = scriptsIn(place.read("package.json"));
  const first = (...names: string[]): string[] => {
    const isCheck = (script: unknown): boolean =>
      typeof script === "string" && !PLACEHOLDER.test(script) && !/--(fix|write|watch(All)?)(?![\w=-])/.test(script);
    return names.filter((name) => isCheck(scripts[name])).slice(0, 1);
  };
  const names = [...first("test", "ci", "check"), ...first("typecheck", "type-check", "check-types"), ...first("lint")];
  const isTop = says(place, "pnpm-workspace.yaml") || says(place, "package.json", /"workspaces"\s*:/);
  if (names.length === 0 && !isTop) return [];
  const declared = /"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@/.exec(place.read("package.json") ?? "")?.[1];
  const manager =
    declared ?? Object.entries(LOCKFILES).find(([name]) => place.nearest(name) !== undefined)?.[1] ?? "npm";
  // A package that has no tests of its own is tested by those that use it.
  if (names.length === 0) return ALL_PACKAGES[manager] ?? [];
  // `bun test` is bun's own runner, and not the script.
  return names.map((name) => (name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}`));
}

function python(place: Place): string[] {
  const usesPytest =
    says(place, "pytest.ini") ||
    ["pyproject.toml", "setup.cfg", "requirements.txt", "requirements-dev.txt"].some((name) =>
      says(place, name, /\bpytest\b/),
    ) ||
    says(place, "tox.ini", /^\[pytest\]/m);
  if (!usesPytest) return says(place, "tox.ini", /^\[(tox|testenv)\]/m) ? ["tox"] : [];
  if (place.nearest("uv.lock") !== undefined) return ["uv run pytest"];
  if (place.nearest("poetry.lock") !== undefined) return ["poetry run pytest"];
  const venv = [".venv", "venv"].find((name) => says(place, `${name}/pyvenv.cfg`));
  return [venv ? `${venv}/${IS_WINDOWS ? "Scripts" : "bin"}/python -m pytest` : "pytest"];
}

/** A manifest, what it must say, and the command that then runs the tests. */
type Rule = [file: string, says: RegExp, command: string];

/** A project that has one has said there how its tests are run, whatever else it has. */
const TASK_RUNNERS: Rule[] = [
  ["Makefile", /^test *:(?!=)/m, "make test"],
  ["Makefile", /^check *:(?!=)/m, "make check"],
  ["justfile", /^test\b.*:/m, "just test"],
];
const PACKAGES: Rule[] = [
  ["Cargo.toml", /^\[workspace\]/m, "cargo test --workspace"],
  ["Cargo.toml", /^\[package\]/m, "cargo test"],
  ["go.mod", /^module /m, "go test ./..."],
  ["deno.json", /"test" *:/, "deno task test"],
  ["composer.json", /"test" *:/, "composer test"],
  ["mix.exs", /^/, "mix test"],
  [".rspec", /^/, "bundle exec rspec"],
];
/** Their modules are built from the top. */
const BUILDS: Rule[] = [
  ["mvnw", /^/, "./mvnw test"],
  ["pom.xml", /<project/, "mvn test"],
  ["gradlew", /^/, "./gradlew test"],
  ["build.gradle", /^/, "gradle test"],
  ["build.gradle.kts", /^/, "gradle test"],
  [
    "CMakeLists.txt",
    /\b(enable_testing\s*\(|include\s*\(\s*CTest)/i,
    "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
  ],
];

function firstOf(rules: readonly Rule[], place: Place): string[] {
  return rules.flatMap(([name, pattern, command]) => (says(place, name, pattern) ? command : [])).slice(0, 1);
}

/** This folder, and those above it as far as the root. */
function upFrom(folder: string, root: string): string[] {
  return pathWithin(root, folder) ? [folder, ...upFrom(path.dirname(folder), root)] : [root];
}

function commandsIn(folder: string, root: string, read: ReadText): string[] {
  const folders = upFrom(folder, root);
  const placeAt = (at: string): Place => ({
    read: (name) => read(path.join(at, name)),
    nearest: (name) => folders.map((each) => read(path.join(each, name))).find((text) => text !== undefined),
  });
  const place = placeAt(folder);
  const task = firstOf(TASK_RUNNERS, place);
  if (task.length > 0) return task;
  const build = firstOf(BUILDS, place);
  const isModule = build.length > 0 && folders.slice(1).some((above) => firstOf(BUILDS, placeAt(above)).length > 0);
  return [...node(place), ...python(place), ...firstOf(PACKAGES, place), ...(isModule ? [] : build)];
}

/** A manifest in there is something that a test works on. */
const SAMPLES = /(^|\/)(node_modules|_*fixtures?_*|testdata)(\/|$)/;

/** Those of the nearest package that has any, for each of these folders. */
export function declaredChecks(folders: Iterable<[folder: string, root: string]>, read: ReadText): Check[] {
  const found = new Map<string, string[]>();
  for (const [start, root] of folders) {
    for (const folder of upFrom(start, root).filter((each) => !SAMPLES.test(pathWithin(root, each) ?? ""))) {
      if (!found.has(folder)) found.set(folder, commandsIn(folder, root, read));
      if (found.get(folder)?.length) break;
    }
  }
  return [...found.keys()]
    .sort()
    .flatMap((folder) => (found.get(folder) ?? []).map((command) => ({ command, folder })));
}
