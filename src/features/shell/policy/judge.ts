import fs from "node:fs";
import path from "node:path";
import { quoted, type Dialect } from "../../../workspace/processes/shells";
import { isVersionCheck, PROGRAMS } from "./allowlist";
import { findCmdlet, readCmdlet } from "./cmdlets";
import { lossOf, reachesRemote, type Loss } from "./dangers";
import { findGitRule, readGitCall, type GitRule } from "./git-rules";
import { proposeGrant, type Grant } from "./grants";
import type { Reading } from "./options";
import { outline } from "./outline";
import { parseScript } from "./parse";
import { PathCheck, possiblePaths, withGitPath, type PathProblem } from "./paths";
import { ReachFinder, type Reach } from "./reach";
import type { SimpleCommand, Word } from "./script";
import { isHarmlessVariable, unwrap } from "./wrappers";

const MAX_FOLDERS = 8;

/** One program of a command line. */
export interface Step {
  command: SimpleCommand;
  /** Present when the allowlist proves that it changes nothing. */
  reading?: Reading;
  git?: { safety: GitRule["safety"]; folders: readonly string[] };
  /** What "Always allow" may remember of it. */
  grant?: Grant;
}

export interface Assessment {
  /** Every step is on the allowlist and stays inside the workspace, away from secrets. */
  readOnly: boolean;
  /** Empty where the line is not plain enough to judge. */
  steps: Step[];
  /** With any of these, no grant applies. */
  problems: PathProblem[];
  loss?: Loss;
  /** It runs git that reaches a remote. */
  remote?: boolean;
  /** The secrets and outside paths that it names, plain or not. questions.ts says which of them matter where. */
  reach?: Reach[];
}

/** Judges a command line that would run in `folder`. It reads the disk, and runs nothing. */
export async function judge(
  source: string,
  dialect: Dialect,
  roots: readonly string[],
  env: NodeJS.ProcessEnv = process.env,
  folder = roots[0] ?? "",
): Promise<Assessment> {
  const assessment = await judgeLine(source, dialect, roots, env, folder);
  if (folder === roots[0]) return assessment;
  const entering = await judgeLine(`cd${quoted([folder], dialect)}`, dialect, roots, env, roots[0] ?? "");
  if (entering.problems.length === 0) return assessment;
  const [problems, reach] = [
    [...entering.problems, ...assessment.problems],
    [...(entering.reach ?? []), ...(assessment.reach ?? [])],
  ];
  return { ...assessment, readOnly: false, problems, reach };
}

async function judgeLine(
  source: string,
  dialect: Dialect,
  roots: readonly string[],
  env: NodeJS.ProcessEnv,
  root: string,
): Promise<Assessment> {
  const { plain, commands } = await parseScript(source, dialect);
  const line = new Line(new PathCheck(roots, dialect), dialect, root);
  for (const command of commands) await line.add(command);
  const { steps } = line;
  if (plain && line.problems.length === 0 && steps.every((step) => step.reading)) {
    return { readOnly: true, steps, problems: [], reach: [] };
  }

  const rough = outline(source, dialect);
  const finder = new ReachFinder(new PathCheck(roots, dialect), root, env);
  const reach = await finder.find(rough, line.behindLinks);
  const isPath = (word: string): boolean =>
    /[*?$:]/.test(word) ||
    /\.[a-z]\w*$/i.test(word) ||
    [...line.visited].some((folder) => fs.existsSync(path.resolve(folder, word)));
  const unproved = [...steps.filter((step) => !step.reading).map((step) => step.command), ...rough];
  const loss = unproved.map(({ words }) => lossOf(words, isPath)).find(Boolean);
  const remote = unproved.some(({ words }) => reachesRemote(words));
  return { readOnly: false, steps, problems: plain ? line.problems : reach, loss, reach, ...(remote && { remote }) };
}

const union = (...lists: (readonly string[])[]): string[] => [...new Set(lists.flat())];

class Line {
  readonly steps: Step[] = [];
  readonly problems: PathProblem[] = [];
  /** The problems that no word of the line names. */
  readonly behindLinks: PathProblem[] = [];
  readonly visited = new Set<string>();
  /** Every folder that the current command may run in. */
  private folders: string[];
  /** Where the shell may be if the line so far has succeeded, and if it has failed. */
  private ends: Record<"succeeded" | "failed", string[]>;
  /** The same for the ways on which the current pipeline does not run. */
  private skipped: Line["ends"] = { succeeded: [], failed: [] };
  /** A shell takes `..` back along the links that it came by. */
  private cameByLink = false;
  private listed = false;

  constructor(
    private readonly paths: PathCheck,
    private readonly dialect: Dialect,
    root: string,
  ) {
    this.folders = [root];
    this.ends = { succeeded: [root], failed: [] };
    this.visited.add(root);
  }

  async add(command: SimpleCommand): Promise<void> {
    this.arriveBy(command);
    const step = await this.classify(command);
    const folders = step.git?.folders ?? this.folders;
    const { reading } = step;
    const { variables, words } = this.unwrapped(command);
    const args = words.slice(1);
    await this.check(this.folders, command.inputs, "contents");
    if (reading) {
      await this.check(folders, step.git ? reading.contents.flatMap(withGitPath) : reading.contents, "contents");
      await this.check(folders, reading.names, "names");
      await this.checkPatterns(args, reading);
      if (reading.followsLinks) await this.checkLinks(reading.contents);
      if (reading.exclude) await this.checkBelow(reading.contents);
    }
    for (const folder of reading ? [] : folders) {
      const named = [...variables, ...args].flatMap((word) => possiblePaths(word, folder));
      await this.check([folder], named, "contents", true);
    }
    this.steps.push(step);
  }

  private arriveBy({ after }: SimpleCommand): void {
    const { succeeded, failed } = this.ends;
    if (after !== "|") {
      const runsIn = after === "&&" ? succeeded : after === "||" ? failed : [];
      this.folders = runsIn.length > 0 ? runsIn : union(succeeded, failed);
      this.skipped = { succeeded: after === "||" ? succeeded : [], failed: after === "&&" ? failed : [] };
    }
    this.leave(this.folders, this.folders);
  }

  private leave(succeeded: readonly string[], failed: readonly string[]): void {
    this.ends = { succeeded: union(this.skipped.succeeded, succeeded), failed: union(this.skipped.failed, failed) };
    for (const folder of succeeded) this.visited.add(folder);
  }

  private unwrapped({ words }: SimpleCommand): ReturnType<typeof unwrap> {
    return this.dialect === "powershell" ? { variables: [], words } : unwrap(words);
  }

  private async classify(command: SimpleCommand): Promise<Step> {
    const { variables, words } = this.unwrapped(command);
    const step = await this.classifyProgram({ ...command, words }, words.length === command.words.length);
    // A variable can make any program run another.
    if (step.reading && variables.every(isHarmlessVariable)) return { ...step, command };
    return { command, grant: step.grant && proposeGrant(command) };
  }

  /** `isBare`: nothing stands before the program. */
  private async classifyProgram(command: SimpleCommand, isBare: boolean): Promise<Step> {
    const [program, ...args] = command.words;
    const name = program?.text ?? "";
    const nothing = { contents: [], names: [] };
    if (isVersionCheck(command.words)) return { command, reading: nothing };
    if (name === "cd") return { command, reading: isBare && (await this.changeFolder(command)) ? nothing : undefined };
    if (name === "git") return this.classifyGit(command);
    const cmdlet = this.dialect === "powershell" ? findCmdlet(name) : undefined;
    if (cmdlet) {
      const reading = readCmdlet(cmdlet, command, this.listed);
      this.listed ||= cmdlet.paths === "names";
      return { command, reading };
    }
    // On Windows, `find` and `sort` are other programs altogether.
    const foreign = this.dialect === "powershell" && process.platform === "win32" && name !== "rg";
    const rule = foreign ? undefined : PROGRAMS.get(name);
    return rule ? { command, reading: rule(args) } : { command, grant: proposeGrant(command) };
  }

  private async classifyGit(command: SimpleCommand): Promise<Step> {
    const call = readGitCall(command.words);
    let folders: string[] | undefined = this.folders;
    for (const word of call.folders) folders &&= await this.enter(folders, word);
    const rule = findGitRule(call.rest);
    if (!rule) return { command, grant: proposeGrant(command) };
    const reading = folders && !call.reconfigured ? rule.read() : undefined;
    return reading && folders ? { command, reading, git: { safety: rule.safety, folders } } : { command };
  }

  private async changeFolder({ words: [, target, extra], feedsPipe, fedByPipe }: SimpleCommand): Promise<boolean> {
    // zsh takes `+1` from its folder stack.
    if (!target || extra || /^$|^[-+]/.test(target.text)) return false;
    if (this.dialect === "powershell" && /:(?![\\/])|\w\w:/.test(target.text)) return false;
    const text = this.dialect === "powershell" ? target.text.replaceAll("\\", "/") : target.text;
    const goesUp = text.split("/").includes("..");
    const [entered, missed]: [string[], string[]] = [[], []];
    for (const start of this.folders) {
      let folder: string | undefined = start;
      // Step by step, so that the way neither leaves the workspace nor comes back out of a link.
      for (const part of goesUp && !path.isAbsolute(text) ? text.split("/").filter(Boolean) : [text]) {
        const from: string | undefined = folder;
        [folder] = (from && (await this.enter([from], { ...target, text: part }))) || [];
        if (from && folder) this.cameByLink ||= this.paths.isLinked(from, part);
      }
      if (goesUp && (this.cameByLink || path.isAbsolute(text))) return false;
      if (folder) entered.push(folder);
      // An earlier program may have removed the folder.
      const isCertain = folder && this.steps.every((step) => step.reading) && canEnter(folder);
      if (!isCertain) missed.push(start);
    }
    if (entered.length === 0) return false;
    const stays = feedsPipe || fedByPipe ? this.folders : [];
    this.leave(union(entered, stays), union(missed, stays));
    if (union(this.ends.succeeded, this.ends.failed).length > MAX_FOLDERS) this.problems.push({ kind: "unproved" });
    return true;
  }

  /** The real folders that `word` leads to; undefined when it leads nowhere, or out of the workspace. */
  private async enter(folders: readonly string[], word: Word): Promise<string[] | undefined> {
    if (word.glob || this.problems.length > 0) return undefined;
    const text = this.dialect === "powershell" ? word.text.replaceAll("\\", "/") : word.text;
    const entered: string[] = [];
    for (const folder of folders) {
      const place = await this.paths.inside(folder, text);
      if (!place) {
        this.problems.push({ kind: "outside", path: word.text });
        return undefined;
      }
      if (await this.paths.isFolder(folder, text)) entered.push(place.real);
    }
    return entered.length > 0 ? entered : undefined;
  }

  /** `lenient`: these words may be no paths at all, so only a definite problem counts. */
  private async check(
    folders: readonly string[],
    words: readonly Word[],
    use: "names" | "contents",
    lenient = false,
  ): Promise<void> {
    for (const folder of folders) {
      for (const word of words) {
        const problem = await this.paths.problem(folder, word, use);
        if (problem && !(lenient && problem.kind === "unproved")) this.problems.push(problem);
      }
    }
  }

  private async checkBelow(operands: readonly Word[]): Promise<void> {
    for (const folder of this.folders) {
      for (const { text, glob } of operands.length > 0 ? operands : [{ text: ".", glob: false }]) {
        const problem = await this.paths.problemBelow(folder, glob ? "." : text);
        if (problem) this.problems.push(problem);
      }
    }
  }

  private async checkLinks(operands: readonly Word[]): Promise<void> {
    for (const folder of this.folders) {
      for (const { text, glob } of operands.length > 0 ? operands : [{ text: ".", glob: false }]) {
        for (const name of (glob && (await this.paths.expand(folder, text))) || [text]) {
          const place = this.problems.length === 0 ? await this.paths.inside(folder, name) : undefined;
          const problem = place && (await this.paths.problemBehindLinks(place.real));
          if (!problem) continue;
          this.problems.push(problem);
          this.behindLinks.push(problem);
        }
      }
    }
  }

  /** A pattern can expand to an option, from a file named `-delete`, or push a file into the place of a search term. */
  private async checkPatterns(args: readonly Word[], reading: Reading): Promise<void> {
    const key = ({ end, text }: Word): string => `${end} ${text.replaceAll("\\", "/")}`;
    const checked = new Set([...reading.contents, ...reading.names].map(key));
    const patterns = args.filter(({ glob }) => glob);
    const printsFiles = reading.contents.length > 0 || reading.names.length === 0;
    await this.check(
      this.folders,
      patterns.filter((word) => !checked.has(key(word))),
      printsFiles ? "contents" : "names",
    );
    for (const folder of this.folders) {
      for (const { text } of patterns.filter((word) => /^[-*?]/.test(word.text))) {
        const matches = await this.paths.expand(folder, text);
        if (matches?.some((match) => match.startsWith("-")) ?? true) this.problems.push({ kind: "unproved" });
      }
      for (const { text, glob } of reading.filesOnly ? reading.contents : []) {
        if (glob || (await this.paths.isFolder(folder, text))) this.problems.push({ kind: "unproved" });
      }
    }
  }
}

function canEnter(folder: string): boolean {
  try {
    fs.accessSync(folder, fs.constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
