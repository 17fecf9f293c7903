import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { SYSTEM, toolchainFolders } from "../../../run/wall/shown";
import { LOCAL_RULES, pathWithin } from "../../../workspace/boundary";
import { isSecretPath } from "../../../workspace/secrets/files";
import { PROGRAMS } from "./allowlist";
import { findGitRule, readGitCall } from "./git-rules";
import type { RoughCommand } from "./outline";
import { possiblePaths, withGitPath, type NamedProblem, type PathCheck, type PathProblem } from "./paths";
import type { Word } from "./script";
import { programOf, unwrap } from "./wrappers";

const list = (text: string): string[] => text.trim().split(/\s+/);

const PUBLIC = [...SYSTEM, ...list("/dev /proc /tmp /var/tmp")];
const PRIVATE_IN_SYSTEM = list("/etc/shadow /etc/gshadow /etc/sudoers /etc/ssh /etc/ssl/private /var/lib/docker");

/** Each lookup below a missing folder costs a step for each of its names. */
const LONGEST_FOLDER = 260;
const CHANGES_FOLDER = /^(cd|pushd|set-location)$/;
const STREAM = /^(\/dev\/(null|zero|u?random|tty|std(in|out|err)|fd\/\d+)|nul|\$null)$/i;
const TAKES_TEXT = /^(echo|printf|tr|expr|write-(output|host))$/;
/** Their arguments are often patterns or code, such as `/^a/d`. */
const TAKES_PATTERNS = /^(sed|[gm]?awk|[ef]?grep|rg|perl|jq|git|curl|python[\d.]*|node)$/;
const READS_TREES = /^([ef]?grep|rg|tar|zip|cp|rsync)$/;
const VARIABLE = /^(?:~(?=$|[\\/])|\$\{(\w+)\}|\$(?:env:)?(\w+)|%(\w+)%)/i;

/** A secret file, or a path outside the workspace, that a command line names. */
export type Reach = NamedProblem & {
  /** Something is there that is the user's own, rather than the system's or a toolchain's. */
  private: boolean;
  /** Nothing is there yet, but what a command wrote there would be among the user's own. */
  vacant?: boolean;
};

function realPath(file: string): string {
  try {
    return LOCAL_RULES.realPath(file);
  } catch {
    return file;
  }
}

/** Finds what a line names, whether or not it is plain. What a script or a program then opens is not seen. */
export class ReachFinder {
  private readonly home: string;
  private places: { folder: string; private: boolean }[] | undefined;

  constructor(
    private readonly paths: PathCheck,
    private readonly root: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.home = env.HOME || env.USERPROFILE || os.homedir();
  }

  async find(commands: readonly RoughCommand[], known: readonly PathProblem[]): Promise<Reach[]> {
    const found: Reach[] = known.flatMap((problem) =>
      problem.kind === "unproved"
        ? []
        : { ...problem, private: problem.kind === "secret" || this.isPrivate(problem.path) },
    );
    const seen = new Set<string>();
    /** The folder of the shell, and of each open subshell. */
    let folders = [this.root];
    for (const command of commands) {
      folders = folders.slice(0, command.depth + 1);
      const folder = folders.at(-1) ?? this.root;
      const expand = (word: Word): Word => ({ ...word, text: this.expanded(word.text, folder) });
      const { variables, words } = unwrap(command.words);
      const program = programOf(words);
      const { contents, names } = this.operands(program, words, folder);
      contents.push(...command.redirects, ...variables.flatMap((word) => possiblePaths(word, folder)));
      for (const word of new Set([...contents, ...names])) {
        const use = contents.includes(word) ? "contents" : "names";
        const key = [folder, word.text, word.glob, use, program].join("\0");
        if (seen.has(key)) continue;
        seen.add(key);
        const reach = await this.reachOf(expand(word), folder, use, program);
        if (reach) found.push(reach);
      }
      if (CHANGES_FOLDER.test(program)) {
        const target = path.resolve(folder, names[0] ? expand(names[0]).text : ".");
        while (folders.length <= command.depth) folders.push(folder);
        if (target.length <= LONGEST_FOLDER) folders[command.depth] = target;
      }
    }
    return found;
  }

  private operands(program: string, words: readonly Word[], folder: string): { contents: Word[]; names: Word[] } {
    const args = words.slice(1);
    if (TAKES_TEXT.test(program)) return { contents: [], names: [] };
    if (CHANGES_FOLDER.test(program)) {
      const home = { text: "~", glob: false, end: 0 };
      return { contents: [], names: args.length > 0 ? args.filter(({ text }) => !text.startsWith("-")) : [home] };
    }
    const git = program === "git" ? readGitCall(words) : undefined;
    // On Windows, `type` prints a file.
    const rule = program === "type" ? undefined : PROGRAMS.get(program);
    const reading = git ? !git.reconfigured && findGitRule(git.rest)?.read() : rule?.(args);
    if (!reading) return { contents: args.flatMap((word) => possiblePaths(word, folder)), names: [] };
    const contents = git ? reading.contents.flatMap(withGitPath) : [...reading.contents];
    return { contents, names: [...reading.names, ...(git?.folders ?? [])] };
  }

  /** Only a variable that starts the word and holds one absolute path is filled in. */
  private expanded(text: string, folder: string): string {
    return text.replace(VARIABLE, (written, ...groups: (string | undefined)[]) => {
      const name = groups[0] ?? groups[1] ?? groups[2] ?? "HOME";
      const value = name === "HOME" ? this.home : name === "PWD" ? folder : (this.env[name] ?? "");
      return path.isAbsolute(value) && !value.includes(path.delimiter) ? value : written;
    });
  }

  private async reachOf(
    word: Word,
    folder: string,
    use: "names" | "contents",
    program: string,
  ): Promise<Reach | undefined> {
    if (STREAM.test(word.text) || word.text === "") return undefined;
    const found = await this.paths.problem(folder, word, use);
    const problem = found?.kind === "unproved" ? await this.paths.problemOfName(folder, word.text, use) : found;
    if (!problem) return undefined;
    const named = path.resolve(folder, problem.path);
    // Of a pattern, the folder before its first wildcard.
    const file = word.glob && /[*?]/.test(named) ? path.dirname(`${named.split(/[*?]/, 1)[0]}_`) : named;
    const exists = fs.existsSync(file);
    const isOutside = !(await this.paths.inside(folder, problem.path));
    if (problem.kind === "secret") {
      // The system's own .pem files are certificates.
      const isPublic = isOutside && file.endsWith(".pem") && /cert|ca-/.test(file) && !this.isPrivate(file);
      // `: FILE` asks for the file, also where only another branch has it.
      if (!isPublic) return { ...problem, private: exists || problem.stored !== undefined || program === ":" };
    }
    const top = path.parse(file).root;
    if (file === top) return { kind: "outside", path: problem.path, private: READS_TREES.test(program) };
    const topFolder = path.join(top, file.slice(top.length).split(path.sep, 1)[0] ?? "");
    if (TAKES_PATTERNS.test(program) && !fs.existsSync(topFolder)) return undefined;
    const isPrivate = exists && (this.isPrivate(file) || (problem.kind === "outside" && isSecretPath(file)));
    const vacant = !exists && this.isPrivate(file) && fs.existsSync(topFolder);
    return { kind: "outside", path: problem.path, private: isPrivate, ...(vacant && { vacant }) };
  }

  /** The nearest folder that we know of decides, since a home can lie in /tmp, and a toolchain in the home. */
  private isPrivate(file: string): boolean {
    const place = (isPrivate: boolean) => (folder: string) => ({ folder: realPath(folder), private: isPrivate });
    this.places ??= [
      ...[this.home, ...PRIVATE_IN_SYSTEM].map(place(true)),
      ...[...PUBLIC, this.env.TMPDIR ?? "", ...toolchainFolders(this.env, this.home)]
        .filter((folder) => path.isAbsolute(folder))
        .map(place(false)),
    ].sort((a, b) => b.folder.length - a.folder.length);
    const real = realPath(file);
    return this.places.find(({ folder }) => pathWithin(folder, real) !== undefined)?.private ?? true;
  }
}
