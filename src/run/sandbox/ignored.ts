import path from "node:path";
import ignore, { type Ignore } from "ignore";
import { runGit } from "../../workspace/git/git";
import { DEPENDENCY_FOLDERS } from "../../workspace/ignore";
import { findRepository, repositoryAt, type RepositoryFolders } from "./git";
import type { Stage } from "./stage";
import { foldersAbove, isWithin, look, realPathIfPresent, stampOf, textOf } from "./trees";

const OUTPUT_MARKERS = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];

/** Asks the real git, and remembers its answers from command to command. */
export class GitFacts {
  private readonly tracked = new Map<string, { stamp: string; paths: Set<string> }>();
  private readonly excludeFiles = new Map<string, string>();

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** Whether the path is a tracked file, or a folder with one. */
  async isTracked({ top, own }: RepositoryFolders, file: string): Promise<boolean> {
    const stamp = stampOf(look(path.join(own, "index")));
    let known = this.tracked.get(top);
    if (known?.stamp !== stamp) {
      const paths = new Set<string>();
      for (const name of (await this.ask(top, ["ls-files", "-z"])).split("\0")) {
        for (let each = name; each !== "." && !paths.has(each); each = path.dirname(each)) paths.add(each);
      }
      this.tracked.set(top, (known = { stamp, paths }));
    }
    return known.paths.has(path.relative(top, file));
  }

  /** The user's own rules, for every project. */
  async excludes(folder: string): Promise<string> {
    let file = this.excludeFiles.get(folder);
    if (file === undefined) {
      const config = this.env.XDG_CONFIG_HOME ?? path.join(this.env.HOME ?? "/", ".config");
      const named = (await this.ask(folder, ["config", "--path", "core.excludesFile"])).trim();
      this.excludeFiles.set(folder, (file = path.resolve(folder, named || path.join(config, "git/ignore"))));
    }
    return textOf(realPathIfPresent(file) ?? file);
  }

  /** Without git, nothing is tracked and nothing is set. */
  private ask(folder: string, args: readonly string[]): Promise<string> {
    return runGit(folder, this.env, ["-c", "core.fsmonitor=false", ...args]).then(
      ({ stdout }) => stdout.toString(),
      () => "",
    );
  }
}

/** git's rules as they stand in one folder, after a command. */
export class IgnoreRules {
  private constructor(
    private readonly stage: Stage,
    private readonly facts: GitFacts,
    private readonly repository: RepositoryFolders | undefined,
    /** The weakest first. */
    private readonly lists: readonly { folder: string; patterns: Ignore }[],
  ) {}

  static async at(root: string, stage: Stage, facts: GitFacts): Promise<IgnoreRules> {
    const repository = findRepository(root);
    const top = repository?.top ?? root;
    const general = [...DEPENDENCY_FOLDERS, await facts.excludes(top)].join("\n");
    const bare = new IgnoreRules(stage, facts, repository, []);
    let rules = bare.with(top, general).enter(top);
    for (const folder of [...foldersAbove(root), root].filter((each) => each !== top && isWithin(top, each))) {
      // Whoever opens an ignored folder, as under a home that is a repository, wants to review what changes in it.
      if (rules.verdict(folder, true)) return bare.with(root, general).enter(root);
      rules = rules.enter(folder);
    }
    return rules;
  }

  enter(folder: string): IgnoreRules {
    const nested = repositoryAt(folder);
    const outer = nested
      ? new IgnoreRules(this.stage, this.facts, nested, this.lists.slice(0, 1)).with(
          folder,
          textOf(path.join(nested.common, "info/exclude")),
        )
      : this;
    const file = path.join(folder, ".gitignore");
    return outer.with(folder, textOf(this.stage.view("after", file)) || textOf(this.stage.view("before", file)));
  }

  matches(file: string, isFolder: boolean): boolean {
    const isMarked = (): boolean => OUTPUT_MARKERS.some((name) => look(this.stage.view("after", `${file}/${name}`)));
    return this.verdict(file, isFolder) ?? (isFolder && isMarked());
  }

  async isTracked(file: string): Promise<boolean> {
    return this.repository !== undefined && this.facts.isTracked(this.repository, file);
  }

  private verdict(file: string, isFolder: boolean): boolean | undefined {
    for (const { folder, patterns } of this.lists.toReversed()) {
      const { ignored, unignored } = patterns.test(`${file.slice(folder.length + 1)}${isFolder ? "/" : ""}`);
      if (ignored || unignored) return ignored;
    }
    return undefined;
  }

  private with(folder: string, text: string): IgnoreRules {
    if (!text.trim()) return this;
    const patterns = ignore({ ignorecase: false, allowRelativePaths: true }).add(text.replace(/^\uFEFF/, ""));
    return new IgnoreRules(this.stage, this.facts, this.repository, [...this.lists, { folder, patterns }]);
  }
}
