// Stands around a wall that cannot show the copy at the project's path. Its callers use only the project's paths.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { lineOf } from "../../../workspace/processes/shells";
import { look, textOf } from "../../files";
import { NoSuchFolder } from "../../runner";
import type { Crossing } from "../../wall/crossing";
import type { Allowance, Outcome, Program, Wall } from "../../wall/wall";
import { writeGitFilter } from "./git-filter";
import { editableInstalls, pointBack, REPORT_VARIABLE, writePythonHook } from "./python";
import type { Relocation } from "./relocation";
import { packageOfOriginal, scriptOfOriginal, standInForPrograms } from "./ways-back";

/** The messages of a commit or a tag, which go to the user as they are. */
const GIT_MESSAGES = /(\bgit\s+(?:commit|tag|stash|merge)\b(?:[^\n;&|"']|"(?:[^"\\]|\\[^])*"|'[^']*')*)/;

const nameOfPath = (env: NodeJS.ProcessEnv): string => Object.keys(env).find((it) => /^path$/i.test(it)) ?? "PATH";
const programFolders = (env: NodeJS.ProcessEnv): string[] =>
  (env[nameOfPath(env)] ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));

export class RelocatedWall implements Wall {
  private readonly hooks: string;
  private readonly gitFilter: string;
  private readonly hasStandIns: boolean;

  constructor(
    private readonly inner: Wall,
    private readonly relocation: Relocation,
    env: NodeJS.ProcessEnv,
  ) {
    this.hooks = `${relocation.files}/.pair`;
    fs.rmSync(this.hooks, { recursive: true, force: true });
    writePythonHook(`${this.hooks}/python`, relocation);
    this.gitFilter = writeGitFilter(this.hooks, relocation, env);
    if (process.platform !== "win32") standInForPrograms(programFolders(env), `${this.hooks}/bin`, relocation);
    this.hasStandIns = look(`${this.hooks}/bin`) !== undefined;
  }

  get isAlive(): boolean {
    return this.inner.isAlive;
  }

  prepare(text: string, isBusy: boolean): Promise<void> {
    return this.inner.prepare(text, isBusy);
  }

  async run(program: Program, allowance: Allowance = {}): Promise<Outcome> {
    const { relocation } = this;
    const report = `${this.hooks}/${randomUUID()}`;
    const home = program.env.HOME;
    const inward = (text: string): string =>
      allowance.isOurs && !path.isAbsolute(text) ? text : this.command(text, home);
    const output = new RestoredOutput(relocation, program.onData);
    const moved = {
      ...{ ...program, file: relocation.inward(program.file), args: program.args.map(inward) },
      ...{ cwd: relocation.inward(program.cwd), env: this.environment({ ...program.env, PWD: program.cwd }, report) },
      onData: allowance.isOurs ? program.onData : output.add,
    };
    const outcome = await this.inner.run(moved, allowance).catch((error: unknown) => {
      throw error instanceof NoSuchFolder ? new NoSuchFolder(program.cwd) : error;
    });
    output.end();
    const reported = look(report) && textOf(report);
    fs.rmSync(report, { force: true });
    if (allowance.isOurs) return outcome;
    const doubt = reported?.split("\n")[0] || output.original || this.unturned(program, reported !== undefined);
    const { cwd, env } = program;
    const wayBack = (): string | undefined =>
      packageOfOriginal(cwd, relocation, env.NODE_PATH) ?? scriptOfOriginal(lineOf(program), cwd, relocation, home);
    return { ...outcome, doubt: doubt ?? wayBack() };
  }

  view(file: string): string {
    return this.inner.view(file);
  }

  original(folder: string): string {
    return this.inner.original(folder);
  }

  crossing(): Crossing | undefined {
    return this.inner.crossing();
  }

  close(): Promise<void> {
    return this.inner.close();
  }

  private command(text: string, home: string | undefined): string {
    const { relocation } = this;
    const fromHome = (written: string, rest: string): string =>
      home && /^[\w/.-]+$/.test(home) && relocation.covers(home + rest) ? home + rest : written;
    const keepMessages = (call: string): string =>
      call.replace(/(-\w*m|--message)[= ]*("(?:[^"\\]|\\[^])*"|'[^']*')/g, (message) => relocation.outward(message));
    return relocation
      .inward(text.replace(/(?:(?<![\w"'/])~|\$HOME|\$\{HOME\})(\/[\w/.-]+)/g, fromHome))
      .replace(new RegExp(GIT_MESSAGES, "g"), keepMessages);
  }

  private environment(given: Record<string, string>, report: string): Record<string, string> {
    const { relocation, hooks } = this;
    const env = Object.fromEntries(
      Object.entries(given).map(([name, value]) => [name, this.command(value, given.HOME)]),
    );
    const prepend = (name: string, value: string, joint: string = path.delimiter): string =>
      (env[name] = [value, env[name] || []].flat().join(joint));
    prepend("PYTHONPATH", path.resolve(hooks, "python"));
    prepend("GIT_CONFIG_PARAMETERS", this.gitFilter, " ");
    // A repository around the trees is none of the project's.
    prepend("GIT_CEILING_DIRECTORIES", relocation.files);
    if (this.hasStandIns) prepend(nameOfPath(env), `${hooks}/bin`);
    return { ...env, [REPORT_VARIABLE]: report };
  }

  /** An install that leads to the original, where Python may have run without the hook. */
  private unturned({ args, env }: Program, wasHooked: boolean): string | undefined {
    const { relocation } = this;
    const text = lineOf({ args, env });
    const named = text.match(/\/[\w/.-]+\/bin(?=\/)/g) ?? [];
    const folders = [...programFolders(env), ...named, ...(env.HOME ? [`${env.HOME}/.local/bin`] : [])];
    const isSure = wasHooked && !/PYTHONPATH=(?!\S*\$\{?PYTHONPATH)|python\S* -\w*[IE]\b/.test(text);
    if (isSure && !/\b(install|develop|sync)\b/.test(text)) return undefined;
    const installs = editableInstalls(folders.filter((folder) => !relocation.covers(folder)));
    for (const file of installs) pointBack(file, relocation);
    return isSure ? undefined : installs.find((file) => relocation.inward(textOf(file)) !== textOf(file));
  }
}

/** Output with the project's paths in place of the copy's, also where one is split between two chunks. */
class RestoredOutput {
  /** A line that named the original, which only something that got there can know. */
  original: string | undefined;
  private readonly waiting = { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) } as Record<
    "stdout" | "stderr",
    Buffer
  >;

  constructor(
    private readonly relocation: Relocation,
    private readonly onData: Program["onData"],
  ) {}

  readonly add: Program["onData"] = (chunk, stream) => {
    const bytes = this.waiting[stream].length > 0 ? Buffer.concat([this.waiting[stream], chunk]) : chunk;
    const end = bytes.length - this.relocation.unfinished(bytes);
    this.waiting[stream] = bytes.subarray(end);
    this.emit(bytes, end, stream);
  };

  end(): void {
    for (const stream of ["stdout", "stderr"] as const) this.emit(this.waiting[stream], Infinity, stream);
  }

  private emit(bytes: Buffer, end: number, stream: "stdout" | "stderr"): void {
    const { relocation } = this;
    const ready = bytes.subarray(0, end);
    if (!this.original && relocation.relocate(ready) !== ready) {
      const lines = ready.toString().split("\n");
      this.original = relocation.outward(lines.find((line) => relocation.inward(line) !== line) ?? "").trim();
    }
    if (ready.length > 0) this.onData(relocation.restore(ready), stream);
  }
}
