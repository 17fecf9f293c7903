import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { foldersFromTop } from "../support/project";
import { pathWithin } from "../workspace/boundary";
import { settingsAtOnce } from "../workspace/git/settings";
import { gitFoldersAt, usersSite } from "../workspace/git/site";
import { importsIn } from "../workspace/note-imports";
import { realPath } from "../workspace/real-path";
import { RULE_FOLDERS, ruleFiles } from "../workspace/rule-files";
import type { Workspace } from "../workspace/workspace";

const NOTES = /^((reasonix|agents(\.override)?|claude(\.local)?|copilot-instructions)\.md|\.cursorrules)$/i;
const MAX_NOTES_BYTES = 1024 * 1024;

/**
 * Finds the files that steer the agent or git although their names are ordinary: what notes import, git's hooks
 * wherever they are kept, and settings that git includes. It looks at each folder once, so it serves for one turn.
 */
export class SteeringFiles {
  private readonly searched = new Set<string>();
  /** Real paths, of files and of folders. They need not exist yet. */
  private readonly found = new Set<string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** The notes and the repositories above `file` count, and those above the files in `read`. */
  includes(file: string, read: Iterable<string>): boolean {
    for (const each of [file, ...read]) this.search(path.dirname(each));
    const { real, root } = this.workspace.named(file, "read");
    const isWholeProject = (place: string): boolean => pathWithin(place, realPath(root)) !== undefined;
    return [...this.found].some((place) => pathWithin(place, real) !== undefined && !isWholeProject(place));
  }

  private search(folder: string): void {
    if (this.searched.has(folder)) return;
    this.searched.add(folder);
    if (this.workspace.roots.includes(folder))
      for (const above of foldersFromTop(folder, os.homedir())) this.search(above);
    else if (this.workspace.rootOf(folder)) this.search(path.dirname(folder));
    for (const file of ["", ".claude", ".github"].flatMap((inner) => filesIn(path.join(folder, inner)))) {
      if (NOTES.test(path.basename(file))) this.followImports(file);
      if (path.basename(file) === ".git") this.askGit(folder);
    }
    for (const file of RULE_FOLDERS.flatMap((kind) => orNothing(() => ruleFiles(folder, kind)) ?? [])) {
      // A rule is often a link to a page of the project.
      if (this.add(file)) this.followImports(file);
    }
  }

  private followImports(notes: string): void {
    const stats = orNothing(() => fs.statSync(notes));
    const text = stats?.isFile() && stats.size <= MAX_NOTES_BYTES && orNothing(() => fs.readFileSync(notes, "utf8"));
    for (const { target } of importsIn(text || "")) {
      const file = this.resolve(path.dirname(notes), target);
      // A folder is only mentioned.
      if (!this.isForeignShare(file) && !orNothing(() => fs.statSync(file))?.isDirectory() && this.add(file))
        this.followImports(file);
    }
  }

  private askGit(top: string): void {
    const hooks = [`${gitFoldersAt(usersSite({}), top)?.common ?? ".git"}/hooks`];
    for (const { file, name, value } of settingsAtOnce(top, this.env)) {
      if (file) this.add(this.resolve(top, file));
      if (name === "core.hookspath") hooks.push(value);
    }
    // A hook is often a link to a script of the project.
    for (const folder of hooks.map((each) => this.resolve(top, each)))
      for (const place of [folder, ...filesIn(folder)]) this.add(place);
  }

  private resolve(folder: string, name: string): string {
    return name.startsWith("~/") ? path.join(os.homedir(), name.slice(2)) : path.resolve(folder, name);
  }

  /** Merely looking at one would send it the user's Windows credentials. */
  private isForeignShare(file: string): boolean {
    return file.startsWith("\\\\") && !this.workspace.rootOf(file);
  }

  /** Whether it is new. */
  private add(place: string): boolean {
    const real = orNothing(() => realPath(place));
    return real !== undefined && !this.found.has(real) && Boolean(this.found.add(real));
  }
}

function filesIn(folder: string): string[] {
  return (orNothing(() => fs.readdirSync(folder)) ?? []).map((name) => path.join(folder, name));
}

function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
