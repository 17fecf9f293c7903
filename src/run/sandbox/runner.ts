import fs from "node:fs";
import path from "node:path";
import { isDependencyFolder } from "../../workspace/ignore";
import { mergeCleanly } from "../../proposal/merge";
import { sameState, type PathChange, type PathState } from "../../workspace/path-state";
import { isCachePath } from "../cache-folders";
import { NoSuchFolder } from "../runner";
import type { Command, CommandResult, Layer, Runner, RunnerProblem, RunOptions, UnproposedFile } from "../runner";
import type { GitEffect } from "./git";
import { probeSandbox } from "./probe";
import { Sandbox, type SandboxOptions, type SandboxResult } from "./sandbox";
import { isWhiteout, isWithin, look, namesIn, readState, realPathIfPresent, stampOf } from "./trees";

const NO_FOLDER = "sandbox: no such folder";
/** The folder may exist only in the sandbox, so it is entered there. */
const ENTER = `cd -- "$0" 2>/dev/null || { echo "${NO_FOLDER}"; exit 2; }; exec "$@"`;

const GIT_LOSSES: Record<GitEffect, string> = {
  commit: "the commit",
  switch: "the change of branch",
  stash: "the stash",
  refs: "the branch or tag",
  staging: "the staging",
  config: "the setting",
  repository: "the repository's creation or removal",
};

/** Runs commands in overlays that are mounted for each. */
export class SandboxRunner implements Runner {
  readonly traits = { confined: true, privateTree: true };
  private readonly sandbox: Sandbox;
  private layer: Layer = new Map();
  private readonly leftOut = new Set<string>();

  constructor(private readonly options: SandboxOptions) {
    this.sandbox = new Sandbox(options);
  }

  probe(): Promise<RunnerProblem | undefined> {
    return probeSandbox(this.options);
  }

  async run({ file, args, cwd, env }: Command, layer: Layer, options: RunOptions): Promise<CommandResult> {
    this.layer = layer;
    const stamp = (each: UnproposedFile): string =>
      `${each.file} ${each.operation === "delete" || stampOf(look(this.stored(each.file)))}`;
    const before = new Set((await this.ignoredFiles()).map(stamp));
    let lacksFolder = false;
    const result = await this.sandbox.run({
      ...options,
      ...{ file: "/bin/sh", args: ["-c", ENTER, cwd, file, ...args], cwd: this.options.roots[0] ?? "/", env },
      ...{ layer, keepWrites: (options.writes ?? "keep") === "keep" },
      onData(bytes, stream) {
        lacksFolder ||= bytes.toString().startsWith(NO_FOLDER);
        if (!lacksFolder) options.onData(bytes, stream);
      },
    });
    if (lacksFolder) throw new NoSuchFolder(cwd);
    const { ending, leftOut, obstacle } = result;
    // A job's writes are collected only as it ends. Where one clashes with an edit that was made since, the edit stands.
    const isOvertaken = (change: PathChange): boolean =>
      !!options.background && this.layer.has(change.file) && clashes(change, this.layer.get(change.file));
    const changes = result.changes.filter((change) => !isOvertaken(change));
    for (const each of result.changes.filter(isOvertaken))
      leftOut.push({ file: each.file, reason: "overtaken", kept: false });
    for (const each of leftOut) this.leftOut.add(each.file);
    if (result.undone) leftOut.push({ file: cwd, reason: "overtaken", kept: false });
    const ignored = (await this.ignoredFiles()).filter((each) => !before.has(stamp(each)));
    return { ending, changes, leftOut, obstacle, ignored, notes: this.notesOn(result) };
  }

  update(layer: Layer): Promise<void> {
    this.layer = layer;
    return this.sandbox.update(layer);
  }

  async ignoredFiles(): Promise<UnproposedFile[]> {
    return this.options.roots.flatMap((root) => {
      const isStray = (file: string): boolean =>
        this.leftOut.has(file) ||
        isCachePath(path.relative(root, file)) ||
        [this.stored(file), file].some(isDependencyFolder);
      return this.filesIn(root, (file) => file !== root && isStray(file));
    });
  }

  async strayFiles(): Promise<UnproposedFile[]> {
    const ignored = new Set((await this.ignoredFiles()).map(({ file }) => file));
    return this.filesIn("/", (file) => ignored.has(file)).filter(({ operation }) => operation !== "delete");
  }

  async read(file: string): Promise<PathState | undefined> {
    return readState(this.stored(file));
  }

  dispose(): Promise<void> {
    return this.sandbox.dispose();
  }

  private stored(file: string): string {
    const root = this.options.roots.find((each) => isWithin(each, file));
    return this.sandbox.outputTree + (root ? (realPathIfPresent(root) ?? root) + file.slice(root.length) : file);
  }

  private filesIn(file: string, skip: (file: string) => boolean, isDeleted = false): UnproposedFile[] {
    if (!this.sandbox.outputTree || skip(file)) return [];
    const [stored, real] = [look(this.stored(file)), look(file)];
    const isGone = isDeleted || (stored !== undefined && isWhiteout(stored));
    if (isGone ? real?.isDirectory() : stored?.isDirectory()) {
      const names = namesIn(isGone ? file : this.stored(file));
      return names.flatMap((name) => this.filesIn(path.join(file, name), skip, isGone));
    }
    if (this.layer.has(file)) return [];
    if (isGone) return real ? [{ file, operation: "delete", size: 0 }] : [];
    if (!stored?.isFile() && !stored?.isSymbolicLink()) return [];
    const isAlike = stored.isFile() && real?.isFile() && real.size === stored.size;
    if (isAlike && fs.readFileSync(file).equals(fs.readFileSync(this.stored(file)))) return [];
    return [{ file, operation: real ? "edit" : "create", size: stored.size }];
  }

  private notesOn({ git, undone, dropped }: SandboxResult): string[] {
    const names = dropped.map((file) => path.relative(this.options.roots[0] ?? "/", file)).join(", ");
    const lost = git.map((effect) => GIT_LOSSES[effect]).join(", ");
    return [
      names && `dropped first, as an edit was taken back or the user has built or installed since: ${names}`,
      lost &&
        `git is reset after each command, so this did not last: ${lost}. If the task requires it, run it again with needs: "direct" and a reason`,
      undone && "so its changes to files were undone too, and the proposal is as it was. Stash and pop in one command",
    ].flatMap((note) => note || []);
  }
}

function clashes({ before, after }: PathChange, now: PathState | undefined): boolean {
  if (sameState(now, before) || sameState(now, after)) return false;
  if (before?.kind !== "file" || after?.kind !== "file" || now?.kind !== "file") return true;
  return mergeCleanly(before.bytes.toString(), after.bytes.toString(), now.bytes.toString()) === undefined;
}
