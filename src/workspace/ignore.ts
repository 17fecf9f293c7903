// What git ignores, and the dependencies and caches that count as ignored in any project.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import ignore, { type Ignore } from "ignore";
import { askGitSync, INERT_OPTIONS, runGit } from "./git/git";
import { settingsAtOnce } from "./git/settings";
import { sameStamp, statOf, type Stamp } from "./stamp";

const LISTED_AT_ONCE = 10_000;
const MAX_IGNORE_FILE_BYTES = 1024 * 1024;

/** Patterns for a name. They are ignored wherever no rule takes them in. */
export const DEPENDENCY_FOLDERS = [
  ...["node_modules", ".venv", "*.egg-info", ".tox", ".nox"],
  ...["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"],
];
const DEPENDENCY_MARKERS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

export function isDependencyName(name: string): boolean {
  return DEPENDENCY_FOLDERS.some((pattern) =>
    pattern[0] === "*" ? name.endsWith(pattern.slice(1)) : name === pattern,
  );
}

/** By its name, or by the file with which an environment or a cache of any name marks itself. */
export function isDependencyFolder(folder: string): boolean {
  return (
    isDependencyName(path.basename(folder)) || DEPENDENCY_MARKERS.some((name) => fs.existsSync(path.join(folder, name)))
  );
}

/** The nearest folder with a `.git`, from `folder` up. */
export function repositoryTop(folder: string): string | undefined {
  if (fs.existsSync(path.join(folder, ".git"))) return folder;
  return path.dirname(folder) === folder ? undefined : repositoryTop(path.dirname(folder));
}

function readPatterns(file: string, stats = statOf(file)): string {
  try {
    const isReadable = stats?.isFile() && stats.size <= MAX_IGNORE_FILE_BYTES;
    return isReadable ? fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "") : "";
  } catch {
    return "";
  }
}

function addWithFolders(names: Set<string>, files: readonly string[]): Set<string> {
  for (let name of files.filter(Boolean)) {
    for (; !names.has(name); name = name.slice(0, Math.max(0, name.lastIndexOf("/")))) names.add(name);
  }
  return names;
}

/** What only git knows of the part of a repository that is in `folder`. */
class GitFacts {
  private static readonly known = new Map<string, GitFacts>();
  readonly ignoreCase: boolean;
  readonly excludeFiles: string[];
  private readonly indexFile: string;
  private readonly configs: [file: string, stamp: Stamp | undefined][];
  private index: { stamp: Stamp | undefined; names: Set<string> } | undefined;
  private isIndexChecked = false;

  /** git is asked again only when its files have changed. */
  static of(top: string, folder: string, env: NodeJS.ProcessEnv): GitFacts {
    const key = [top, folder, env.HOME].join("\0");
    let facts = GitFacts.known.get(key);
    if (!facts?.configs.every(([file, stamp]) => sameStamp(stamp, statOf(file)))) {
      GitFacts.known.set(key, (facts = new GitFacts(top, folder, env)));
    }
    facts.isIndexChecked = false;
    return facts;
  }

  private constructor(
    top: string,
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    const names = ["index", "config", "info/exclude"];
    // Each question to git stops this process, so the usual layout is not asked about.
    const isUsual =
      statOf(path.join(top, ".git/config")) &&
      !Object.keys(env).some((name) => /^GIT_(DIR|COMMON_DIR|INDEX_FILE)$/.test(name));
    const answer = isUsual
      ? []
      : askGitSync(top, env, ["rev-parse", ...names.flatMap((name) => ["--git-path", name])]).split("\n");
    const [index = "", config = "", exclude = ""] = names.map((name, line) =>
      path.resolve(top, answer[line] || `.git/${name}`),
    );
    const home = env.HOME || os.homedir();
    const settings = path.join(env.XDG_CONFIG_HOME || path.join(home, ".config"), "git");
    this.indexFile = index;
    this.configs = [config, path.join(home, ".gitconfig"), path.join(settings, "config")].map((file) => [
      file,
      statOf(file),
    ]);
    const said = settingsAtOnce(top, env);
    const setting = (name: string): string | undefined => said.findLast((it) => it.name === `core.${name}`)?.value;
    this.excludeFiles = [
      path.resolve(top, setting("excludesfile")?.replace(/^~(?=\/)/, () => home) || path.join(settings, "ignore")),
      exclude,
    ];
    this.ignoreCase = /^(true|yes|on|1|)$/i.test(setting("ignorecase") ?? "false");
  }

  /** A tracked file, or a folder with one. `name` is from `folder`, with forward slashes. */
  tracks(name: string): boolean {
    if (!this.index || !this.isIndexChecked) {
      const stamp = statOf(this.indexFile);
      if (!this.index || !sameStamp(this.index.stamp, stamp)) this.index = { stamp, names: this.listIndex() };
      this.isIndexChecked = true;
    }
    return this.index.names.has(this.spelled(name));
  }

  /** Lists the index ahead of `tracks`, which would stop this process for that. */
  async loadIndex(): Promise<void> {
    const stamp = statOf(this.indexFile);
    if (this.index && sameStamp(this.index.stamp, stamp)) return;
    const listing = await runGit(this.folder, this.env, [...INERT_OPTIONS, "ls-files", "-z"]).catch(() => undefined);
    if (listing?.code !== 0) return;
    const [files, names] = [this.spelled(listing.stdout.toString()).split("\0"), new Set<string>()];
    while (files.length > 0) await nextTurn(addWithFolders(names, files.splice(-LISTED_AT_ONCE)));
    this.index = { stamp, names };
  }

  private listIndex(): Set<string> {
    return addWithFolders(new Set(), this.spelled(askGitSync(this.folder, this.env, ["ls-files", "-z"])).split("\0"));
  }

  private spelled(name: string): string {
    return (this.ignoreCase ? name.toLowerCase() : name).normalize();
  }
}

export interface IgnoreOptions {
  env: NodeJS.ProcessEnv;
  /** A copy of the project, whose ignore files are read in place of the project's own. */
  copy?: string;
  /** Files like .gitignore, which outrank it. */
  alsoRead?: readonly string[];
}

interface PatternList {
  patterns: Ignore;
  /** The way from the patterns' folder to the one in question: empty, or with a slash at the end. */
  prefix: string;
}

/** The rules in force in one folder. Each ignore file is read once, so take new rules after files have changed. */
export class IgnoreRules {
  /** Rules for the same folder that have the same fingerprint match the same names. */
  fingerprint = "";
  /** The folder is itself ignored. */
  ignoresEverything = false;
  /** The nearest first. */
  private layers: PatternList[] = [];
  private git: { facts: GitFacts; prefix: string } | undefined;
  private readonly subfolders = new Map<string, IgnoreRules>();

  private constructor(
    private readonly folder: string,
    /** Where this folder's ignore files are read. */
    private readonly source: string,
    private readonly options: IgnoreOptions,
  ) {}

  /** The rules at the top of a project, which may be a repository, a subfolder of one, or neither. */
  static at(root: string, options: IgnoreOptions): IgnoreRules {
    const source = options.copy ?? root;
    const top = repositoryTop(root);
    if (top === undefined) return new IgnoreRules(root, source, options).start().read();
    const facts = GitFacts.of(top, root, options.env);
    let rules = new IgnoreRules(top, top === root ? source : top, options).start(facts).read();
    for (const name of path.relative(top, root).split(path.sep).filter(Boolean)) {
      const folder = path.join(rules.folder, name);
      rules = new IgnoreRules(folder, folder === root ? source : folder, options).inherit(rules, name).read();
    }
    rules.git = { facts, prefix: "" };
    // A repository above that ignores the project, or only keeps the home's dotfiles, is not the project's.
    const isDotfiles = top !== root && top === (options.env.HOME || os.homedir()) && !facts.tracks("");
    return rules.ignoresEverything || isDotfiles ? new IgnoreRules(root, source, options).start().read() : rules;
  }

  get isInRepository(): boolean {
    return this.git !== undefined;
  }

  /** Afterwards, no question has to wait for git's list of tracked files. */
  async load(): Promise<this> {
    await this.git?.facts.loadIndex();
    return this;
  }

  /** As git decides. `relative` is a name in this folder, or a path from it with forward slashes. */
  ignores(relative: string, isFolder: boolean): boolean {
    const [rules, name] = this.locate(relative);
    return rules.matches(name, isFolder) && !rules.isTracked(name);
  }

  /** By the patterns alone, as ripgrep decides. */
  matches(relative: string, isFolder: boolean): boolean {
    const [rules, name] = this.locate(relative);
    if (rules.ignoresEverything) return true;
    for (const { patterns, prefix } of rules.layers) {
      const { ignored, unignored } = patterns.test(prefix + name + (isFolder ? "/" : ""));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** A file in git's index, or a folder with one. */
  isTracked(relative: string): boolean {
    const [{ git }, name] = this.locate(relative);
    return git?.facts.tracks(git.prefix + name) ?? false;
  }

  /** The rules in a subfolder. Whoever has listed it can spare the disk with `holds`. */
  enter(name: string, holds: (child: string) => boolean = () => true): IgnoreRules {
    let rules = this.subfolders.get(name);
    if (rules) return rules;
    const folder = path.join(this.folder, name);
    rules = new IgnoreRules(folder, path.join(this.source, name), this.options);
    const isRepository = holds(".git") && fs.existsSync(path.join(folder, ".git")) && !this.ignores(name, true);
    if (isRepository) rules.start(GitFacts.of(folder, folder, this.options.env));
    else rules.inherit(this, name);
    this.subfolders.set(name, rules.read(holds));
    return rules;
  }

  private locate(relative: string): [IgnoreRules, string] {
    const slash = relative.indexOf("/");
    return slash < 0 ? [this, relative] : this.enter(relative.slice(0, slash)).locate(relative.slice(slash + 1));
  }

  private start(facts?: GitFacts): this {
    this.git = facts && { facts, prefix: "" };
    this.fingerprint = `${facts?.ignoreCase}`;
    return this.add(
      [...DEPENDENCY_FOLDERS, ...(facts?.excludeFiles ?? []).map((file) => readPatterns(file))].join("\n"),
    );
  }

  private inherit(outer: IgnoreRules, name: string): this {
    this.git = outer.git && { facts: outer.git.facts, prefix: `${outer.git.prefix}${name}/` };
    this.fingerprint = outer.fingerprint;
    this.ignoresEverything = outer.matches(name, true);
    if (this.ignoresEverything) return this;
    this.layers = outer.layers.map(({ patterns, prefix: above }) => {
      const prefix = `${above}${name}/`;
      if (!patterns.ignores(prefix)) return { patterns, prefix };
      // A nearer file has taken the folder back in, so a farther one must not go on hiding what is in it.
      const exception = `!/${prefix.replace(/[\\*?[\]]/g, "\\$&")}`;
      return { patterns: this.noPatterns().add(patterns).add([exception]), prefix };
    });
    return this;
  }

  /** Like git, this follows no link to an ignore file. */
  private read(holds: (child: string) => boolean = () => true): this {
    for (const name of this.ignoresEverything ? [] : [".gitignore", ...(this.options.alsoRead ?? [])].filter(holds)) {
      const file = path.join(this.source, name);
      this.add(readPatterns(file, statOf(file, fs.lstatSync)));
    }
    return this;
  }

  private add(text: string): this {
    if (!text) return this;
    this.layers.unshift({ patterns: this.noPatterns().add(text), prefix: "" });
    this.fingerprint += `\0${this.folder}\0${text}`;
    return this;
  }

  private noPatterns(): Ignore {
    return ignore({ ignorecase: this.git?.facts.ignoreCase ?? false, allowRelativePaths: true });
  }
}
