// What applied manifests and lockfiles ask for, held against what is installed. It reads files, and runs nothing.
import fs from "node:fs";
import path from "node:path";
import satisfies from "semver/functions/satisfies";
import validRange from "semver/ranges/valid";
import { pathWithin } from "../../workspace/boundary";

/** A file's text before and after the chat's applied edits. */
export interface AppliedText {
  file: string;
  before: string;
  after: string;
  /** What was installed for it stays behind. */
  isMoved?: boolean;
}

export interface Install {
  command: string;
  /** Absolute. */
  cwd: string;
  /** The packages that are missing, or there in another version. */
  packages: string[];
}

type Requirement = [name: string, version: string];

/** One language's files, each kind with the packages that it names. */
interface Ecosystem {
  manifests: [name: RegExp, read: (text: string) => Requirement[]][];
  lockfiles: Record<string, string>;
  locked(text: string): Requirement[];
  /** Undefined where it is not installed. */
  installed(name: string, folders: readonly string[], env: NodeJS.ProcessEnv): string | undefined;
  fits(version: string, wanted: string): boolean;
  /** Where no lockfile tells. */
  command(manifest: string, folders: readonly string[], env: NodeJS.ProcessEnv): string;
}

function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const textOf = (file: string): string => attempt(() => fs.readFileSync(file, "utf8")) ?? "";
const fieldsOf = (text: string): Record<string, unknown> => Object(attempt(() => JSON.parse(text) as unknown));
const packageIn = (folder: string): Record<string, unknown> => fieldsOf(textOf(path.join(folder, "package.json")));
const pairs = (text: string, pattern: RegExp): Requirement[] =>
  [...text.matchAll(pattern)].map(([, name = "", version = ""]) => [name, version]);

const NODE: Ecosystem = {
  manifests: [
    [
      /^package\.json$/,
      (text) => {
        const { dependencies, devDependencies } = fieldsOf(text);
        const wanted = Object.entries({ ...Object(dependencies), ...Object(devDependencies) });
        return wanted.map(([name, range]) => [name, String(range)]);
      },
    ],
  ],
  lockfiles: {
    "pnpm-lock.yaml": "pnpm install",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "bun.lockb": "bun install",
    "npm-shrinkwrap.json": "npm install",
    "package-lock.json": "npm install",
  },
  locked: (text) =>
    [
      /node_modules\/((?:@[^/"]+\/)?[^/"]+)": \{\s+(?:"name": "[^"]*",\s+)?"(?:version|resolved)": "([^"]+)"/g,
      /^"?(@?[^\s@"]+)@.*:\r?\n +version:? "?([^"\s]+)/gm,
      /(?:^ {2}'?\/?|\[")(@?[^\s@"']+)@(\d[^\s:('"]*)/gm,
    ].flatMap((pattern) => pairs(text, pattern)),
  installed(name, folders) {
    const folder = folders.map((each) => path.join(each, "node_modules", name)).find(fs.existsSync);
    return folder && String(packageIn(folder).version ?? "");
  },
  // A path, a URL or a tag says nothing of the version.
  fits: (version, wanted) => !validRange(wanted) || satisfies(version, wanted, { includePrerelease: true }),
  command(_manifest, folders) {
    const named = folders.map((folder) => /^(pnpm|yarn|bun|npm)@/.exec(String(packageIn(folder).packageManager))?.[1]);
    return `${named.find(Boolean) ?? "npm"} install`;
  },
};

const plainName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "-");
/** One that has a marker may not be meant for this machine. */
const requirementsIn = (lines: string): Requirement[] =>
  pairs(lines, /^([a-z\d][\w.-]*)(?:\[.*\])? *([<>=~!@][^;#\\\n]*)?(?:[#\\].*)?\r?$/gim);

function tomlRequirements(text: string): Requirement[] {
  return text.split(/^(?=\[[\w.-]+\]\s*$)/m).flatMap((table) => {
    if (/^\[(tool\.poetry\.[\w.-]*dependencies|(dev-)?packages)\]/.test(table))
      return pairs(table, /^"?(?!python\b)([\w.-]+)"? *= *(.*)/gm);
    const key = /^\[(dependency-groups|project\.optional-dependencies)\]/.test(table)
      ? "[\\w-]+"
      : "(?:dev-)?dependencies";
    const lists = table.match(new RegExp(`^${key} *= *\\[(?:"[^"]*"|'[^']*'|[^\\]"'])*`, "gm")) ?? [];
    return requirementsIn([...lists.join("\n").matchAll(/(["'])(.*?)\1/g)].map(([, , item]) => item).join("\n"));
  });
}

function environmentOf(folders: readonly string[], env: NodeJS.ProcessEnv): string | undefined {
  const own = folders.flatMap((folder) => [".venv", "venv"].map((name) => path.join(folder, name)));
  return own.find(fs.existsSync) ?? env.VIRTUAL_ENV ?? env.CONDA_PREFIX;
}

const namesIn = (folder: string): string[] => attempt(() => fs.readdirSync(folder)) ?? [];

const PYTHON: Ecosystem = {
  manifests: [
    [/^requirements[\w.-]*\.txt$/, requirementsIn],
    [/^(pyproject\.toml|Pipfile)$/, tomlRequirements],
  ],
  lockfiles: { "uv.lock": "uv sync", "poetry.lock": "poetry install", "Pipfile.lock": "pipenv install --dev" },
  locked: (text) => pairs(text, /^name = "(.+)"\r?\nversion = "(.+)"/gm),
  installed(name, folders, env) {
    const home = environmentOf(folders, env);
    if (!home) return undefined;
    const libraries = ["Lib", ...namesIn(path.join(home, "lib")).map((python) => path.join("lib", python))];
    const names = libraries.flatMap((library) => namesIn(path.join(home, library, "site-packages")));
    return pairs(names.join("\n"), /^(.+?)-([^-]+)\.dist-info$/gm).find(
      ([it]) => plainName(it) === plainName(name),
    )?.[1];
  },
  fits(version, wanted) {
    const order = (other: string): number =>
      version.replace(/(\.0)+$/, "").localeCompare(other.replace(/(\.0)+$/, ""), "en", { numeric: true });
    return pairs(wanted, /(==|[<>~]=|[<>^]) *(\d[\w.]*)(?![\w.*])/g).every(([sign, other]) => {
      if (sign === "==") return order(other) === 0;
      if (sign.length === 1 && sign !== "^" && order(other) === 0) return false;
      return sign.startsWith("<") ? order(other) <= 0 : order(other) >= 0;
    });
  },
  command(manifest, folders, env) {
    const name = path.basename(manifest);
    if (name === "Pipfile") return "pipenv install --dev";
    const [home, isWindows] = [environmentOf(folders, env), process.platform === "win32"];
    const install = `-m pip install ${name === "pyproject.toml" ? "-e ." : `-r ${name}`}`;
    if (home && /venv$/.test(home) === false) return `python ${install}`;
    const venv = home ? path.relative(path.dirname(manifest), home).replaceAll("\\", "/") : ".venv";
    // One that is active, somewhere else.
    if (!/^(\.\.\/)*\.?venv$/.test(venv)) return `python ${install}`;
    const make = home ? "" : isWindows ? "python -m venv .venv; " : "python3 -m venv .venv && ";
    return `${make}${venv}/${isWindows ? "Scripts" : "bin"}/python ${install}`;
  },
};

const composerLocked = (text: string): Requirement[] =>
  pairs(text, /"name": "([^"]+\/[^"]+)",\s+"version": "v?([^"]+)"/g);

const PHP: Ecosystem = {
  manifests: [
    [
      /^composer\.json$/,
      (text) => {
        const { require: needed, "require-dev": forTests } = fieldsOf(text);
        const wanted = Object.entries({ ...Object(needed), ...Object(forTests) });
        // The rest are PHP itself and its extensions.
        return wanted.flatMap(([name, range]) => (name.includes("/") ? [[name, String(range)]] : []));
      },
    ],
  ],
  lockfiles: { "composer.lock": "composer install" },
  locked: composerLocked,
  installed: (name, folders) =>
    folders
      .flatMap((it) => composerLocked(textOf(path.join(it, "vendor/composer/installed.json"))))
      .find(([it]) => it === name)?.[1],
  fits: (version, wanted) => NODE.fits(version, wanted.replace(/~(\d+\.\d+)(?![.\d])/g, "^$1")),
  command: () => "composer install",
};

/** Where files do not tell what is installed, whatever is newly asked for counts as missing. */
function unverified(manifest: [RegExp, RegExp], lockfile: [string, RegExp], command: string): Ecosystem {
  return {
    manifests: [[manifest[0], (text) => pairs(text, manifest[1])]],
    lockfiles: { [lockfile[0]]: command },
    locked: (text) => pairs(text, lockfile[1]),
    ...{ installed: () => undefined, fits: () => true, command: () => command },
  };
}

/** Cargo, Go, Maven, Gradle, .NET, Swift and Dart fetch what they lack as they build. */
const ECOSYSTEMS = [
  ...[NODE, PYTHON, PHP],
  unverified(
    [/^Gemfile$/, /^[ \t]*gem[ (]+["']([^"']+)["']([^#\r\n]*[^#\s])?/gm],
    ["Gemfile.lock", /^ {4}(\S+) \((.+)\)/gm],
    "bundle install",
  ),
  unverified(
    [/^Podfile$/, /^[ \t]*pod +["']([^"']+)["']([^#\r\n]*[^#\s])?/gm],
    ["Podfile.lock", /^ {2}- "?(\S+) \((\d.*)\)/gm],
    "pod install",
  ),
  unverified(
    [/^mix\.exs$/, /\{:(\w+), *("[~>=<\d][^"]*"|git(?:hub)?: [^}]*)/g],
    ["mix.lock", /^ {2}"(\w+)": \{:\w+, [^,]+, "([^"]+)"/gm],
    "mix deps.get",
  ),
];

function kindOf(file: string): { ecosystem: Ecosystem; read?: (text: string) => Requirement[] } | undefined {
  const name = path.basename(file);
  for (const ecosystem of ECOSYSTEMS) {
    const read = ecosystem.manifests.find(([pattern]) => pattern.test(name))?.[1];
    if (read || Object.hasOwn(ecosystem.lockfiles, name)) return { ecosystem, read };
  }
  return undefined;
}

export const namesDependencies = (file: string): boolean => kindOf(file) !== undefined;

/** The file's own folder, and those above it as far as the root. */
function foldersOf(file: string, root: string): string[] {
  const folder = path.dirname(file);
  return pathWithin(root, folder) ? [folder, ...foldersOf(folder, root)] : [folder];
}

/** What the edits added to a manifest, or changed in it. */
function newRequirements({ file, before, after }: AppliedText): Requirement[] {
  const read = kindOf(file)?.read ?? (() => []);
  const old = new Set(read(before).map(String));
  return read(after).filter((requirement) => !old.has(String(requirement)));
}

/** The lockfile that has to follow this change of a manifest, if the project has one. */
export function lockfileOf(
  applied: AppliedText,
  root: string,
  isPending: (file: string) => boolean,
): string | undefined {
  const reversed = { ...applied, before: applied.after, after: applied.before };
  const isChanged = [applied, reversed].some((each) => newRequirements(each).length > 0);
  return isChanged ? nearestLockfile(applied.file, root, isPending) : undefined;
}

function nearestLockfile(file: string, root: string, isPending?: (file: string) => boolean): string | undefined {
  if (file.endsWith(".txt")) return undefined;
  const names = Object.keys(kindOf(file)?.ecosystem.lockfiles ?? {});
  return foldersOf(file, root)
    .flatMap((folder) => names.map((name) => path.join(folder, name)))
    .find((lockfile) => fs.existsSync(lockfile) || isPending?.(lockfile));
}

/** Undefined where what is installed will do. */
export function installFor(applied: AppliedText, root: string, env: NodeJS.ProcessEnv): Install | undefined {
  const { file, after } = applied;
  const before = applied.isMoved ? "" : applied.before;
  const { ecosystem, read } = kindOf(file) ?? {};
  if (!ecosystem) return undefined;
  const folders = foldersOf(file, root);
  const [locked, lockedBefore] = [ecosystem.locked(after), new Set(ecosystem.locked(before).map(String))];
  const isUnmet = ([name, wanted]: Requirement): boolean => {
    const version = ecosystem.installed(name, folders, env);
    if (read) return version === undefined || !ecosystem.fits(version, wanted);
    // A lockfile also names the packages of other systems, so only a wrong version tells, or no install at all.
    return version === undefined
      ? isBare
      : !locked.some((each) => each[0] === name && each[1] === version) && /^\d/.test(wanted);
  };
  const isBare = !read && locked.every(([name]) => ecosystem.installed(name, folders, env) === undefined);
  const wanted = read
    ? newRequirements({ file, before, after })
    : locked.filter((each) => !lockedBefore.has(String(each)));
  const packages = [...new Set(wanted.filter(isUnmet).map(([name]) => name))];
  if (packages.length === 0) return undefined;
  const lockfile = read ? nearestLockfile(file, root) : file;
  const command = ecosystem.lockfiles[path.basename(lockfile ?? "")] ?? ecosystem.command(file, folders, env);
  return { command, cwd: path.dirname(lockfile ?? file), packages };
}
