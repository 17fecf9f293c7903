import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { runGit } from "../../workspace/git/git";
import { sameStamp, type Stamp } from "../../workspace/stamp";
import { DEPENDENCY_FOLDERS } from "../../workspace/walk";

const MAX_IGNORE_FILE_BYTES = 1024 * 1024;

function statOf(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function readPatterns(file: string): string {
  const stats = statOf(file);
  try {
    const text = stats?.isFile() && stats.size <= MAX_IGNORE_FILE_BYTES ? fs.readFileSync(file, "utf8") : "";
    return text.replace(/^\uFEFF/, "");
  } catch {
    return "";
  }
}

/** `path.relative` for a file that is known to be in `folder`, at a fraction of the cost. */
function below(folder: string, file: string): string {
  const relative = file.slice(folder.endsWith(path.sep) ? folder.length : folder.length + 1);
  return path.sep === "/" ? relative : relative.replaceAll(path.sep, "/");
}

/** What only git knows of a repository: its own exclude files, and the paths that it tracks whatever is ignored. */
class GitFacts {
  ignoreCase = false;
  private excludeFiles: string[] = [];
  private indexed = new Set<string>();
  /** git is asked again only when one of these has changed. */
  private sources: [file: string, stamp: Stamp | undefined][] | undefined;

  constructor(
    private readonly top: string,
    /** The part of the repository that matters. */
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** The text of the exclude files, as they are now. */
  async refresh(): Promise<string> {
    if (!this.sources?.every(([file, stamp]) => sameStamp(stamp, statOf(file)))) await this.ask();
    return this.excludeFiles.map(readPatterns).join("\n");
  }

  tracks(file: string): boolean {
    return this.indexed.has(this.spelled(below(this.folder, file)));
  }

  private async ask(): Promise<void> {
    const names = ["index", "config", "info/exclude"];
    const answer = (await this.git("rev-parse", ...names.flatMap((name) => ["--git-path", name]))).split("\n");
    const [index = "", config = "", exclude = ""] = names.map((name, line) =>
      path.resolve(this.folder, answer[line] || path.join(this.top, ".git", name)),
    );
    this.sources = [index, config].map((file) => [file, statOf(file)]);
    const [globalExclude, ignoreCase, listing] = await Promise.all([
      this.git("config", "--path", "core.excludesFile"),
      this.git("config", "--bool", "core.ignoreCase"),
      this.git("ls-files", "-z"),
    ]);
    const settings = this.env.XDG_CONFIG_HOME || path.join(this.env.HOME || os.homedir(), ".config");
    this.excludeFiles = [path.resolve(this.top, globalExclude || path.join(settings, "git", "ignore")), exclude];
    this.ignoreCase = ignoreCase === "true";
    this.indexed = new Set();
    for (let name of this.spelled(listing).split("\0")) {
      for (; name && !this.indexed.has(name); name = name.slice(0, Math.max(0, name.lastIndexOf("/")))) {
        this.indexed.add(name);
      }
    }
  }

  /** Empty where git is missing or refuses: the .gitignore files then decide alone. */
  private async git(...args: string[]): Promise<string> {
    const inert = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"];
    const result = await runGit(this.folder, this.env, [...inert, ...args]).catch(() => undefined);
    return result?.code === 0 ? result.stdout.toString().replace(/\n$/, "") : "";
  }

  private spelled(name: string): string {
    return (this.ignoreCase ? name.toLowerCase() : name).normalize();
  }
}

interface Layer {
  folder: string;
  patterns: Ignore;
}

/** The ignore rules in force in one folder. They never change, so a verdict holds as long as its rules are in use. */
export class Rules {
  constructor(
    /** The nearest first. In an ignored folder, everything matches. */
    private readonly layers: readonly Layer[] | "everything" = [],
    private readonly git?: GitFacts,
  ) {}

  /** Where a project or a repository starts. As in searches, dependencies are left out unless a rule takes them in. */
  static startingAt(folder: string, excludes = "", git?: GitFacts): Rules {
    return new Rules([], git).with(folder, [...DEPENDENCY_FOLDERS, excludes].join("\n"));
  }

  matches(file: string, isFolder: boolean): boolean {
    if (this.layers === "everything") return true;
    for (const { folder, patterns } of this.layers) {
      const { ignored, unignored } = patterns.test(below(folder, file) + (isFolder ? "/" : ""));
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  /** No rule hides a file that git tracks. */
  isExempt(file: string): boolean {
    return this.git?.tracks(file) ?? false;
  }

  with(folder: string, text: string): Rules {
    if (this.layers === "everything" || !text) return this;
    return new Rules([{ folder, patterns: this.noPatterns().add(text) }, ...this.layers], this.git);
  }

  inside(subfolder: string): Rules {
    if (this.layers === "everything" || this.matches(subfolder, true)) return new Rules("everything", this.git);
    // Where a nearer file has taken the folder back in, a farther one must not go on hiding what is in it.
    const layers = this.layers.map(({ folder, patterns }) => {
      const name = `${below(folder, subfolder)}/`;
      if (!patterns.ignores(name)) return { folder, patterns };
      const exception = `!/${name.replace(/[\\*?[\]]/g, "\\$&")}`;
      return { folder, patterns: this.noPatterns().add(patterns).add(exception) };
    });
    return new Rules(layers, this.git);
  }

  private noPatterns(): Ignore {
    return ignore({ ignorecase: this.git?.ignoreCase ?? false, allowRelativePaths: true });
  }
}

/** Gives one folder's rules: the same object for as long as nothing that they rest on has changed. */
export class FolderRules {
  private git: GitFacts | undefined;
  private last: { basis: unknown[]; rules: Rules } | undefined;

  constructor(
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly root = folder,
  ) {}

  /** For the top of a repository, where the rules of the folders above end. */
  async ofRepository(hasIgnoreFile: boolean): Promise<Rules> {
    const git = (this.git ??= new GitFacts(this.folder, this.root, this.env));
    const excludes = await git.refresh();
    return this.current([excludes, git.ignoreCase], hasIgnoreFile, () => Rules.startingAt(this.folder, excludes, git));
  }

  /** For any other folder. A root that the rules above it ignore, or that has none, starts afresh. */
  under(parent: Rules | undefined, hasIgnoreFile: boolean, isRoot = false): Rules {
    return this.current([parent, undefined], hasIgnoreFile, () =>
      !parent || (isRoot && parent.matches(this.folder, true))
        ? Rules.startingAt(this.folder)
        : parent.inside(this.folder),
    );
  }

  private current(sources: unknown[], hasIgnoreFile: boolean, inherit: () => Rules): Rules {
    const text = hasIgnoreFile ? readPatterns(path.join(this.folder, ".gitignore")) : "";
    const basis = [...sources, text];
    if (!this.last?.basis.every((value, index) => value === basis[index])) {
      this.last = { basis, rules: inherit().with(this.folder, text) };
    }
    return this.last.rules;
  }
}

/** The rules that reach a root from the repository that it is a subfolder of. */
export class RulesAbove {
  /** From the root's parent up. */
  private readonly ancestors: { dotGit: string; rules: FolderRules }[] = [];

  constructor(root: string, env: NodeJS.ProcessEnv) {
    for (let folder = root; folder !== path.dirname(folder);) {
      folder = path.dirname(folder);
      this.ancestors.push({ dotGit: path.join(folder, ".git"), rules: new FolderRules(folder, env, root) });
    }
  }

  async current(): Promise<Rules | undefined> {
    const depth = this.ancestors.findIndex(({ dotGit }) => fs.existsSync(dotGit));
    const [top, ...between] = this.ancestors.slice(0, depth + 1).reverse();
    return top && between.reduce((parent, { rules }) => rules.under(parent, true), await top.rules.ofRepository(true));
  }
}
