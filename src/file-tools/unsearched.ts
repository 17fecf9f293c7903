import { someOf } from "../tools/output-cap";
import { pathWithin } from "../workspace/boundary";
import { linkTarget } from "../workspace/real-path";
import { survey, type SearchScope, type Survey, type SurveyEntry } from "../workspace/walk";
import type { Workspace } from "../workspace/workspace";
import { statIfPresent } from "../proposal/content";

/** What searches and trees pass over in some folders, so that no result passes for the whole truth. */
export class Unsearched {
  private constructor(
    private readonly workspace: Workspace,
    private readonly scopes: readonly SearchScope[],
    readonly entries: readonly SurveyEntry[],
    readonly complete: boolean,
  ) {}

  static async in(workspace: Workspace, scopes: readonly SearchScope[], maxDepth?: number): Promise<Unsearched> {
    const surveys: Survey[] = await Promise.all(scopes.map((scope) => survey(scope, maxDepth)));
    const entries = surveys.flatMap((each) => each.entries);
    for (const link of entries.filter(({ skipped }) => skipped === "link")) {
      link.isFolder = (await statIfPresent(link.file).catch(() => undefined))?.isDirectory() ?? false;
    }
    return new Unsearched(
      workspace,
      scopes,
      entries,
      surveys.every((each) => each.complete),
    );
  }

  /** `wants` says which files matter. A folder always may. */
  ignored(wants: (file: string) => boolean): string[] {
    const names = this.skipped("ignored", wants).map((entry) => this.shown(entry));
    const deeper = !this.complete && !this.scopes.every((scope) => scope.includeDeps);
    if (names.length === 0) return deeper ? ["ignored files, if any (set include_deps: true)"] : [];
    return [`ignored: ${someOf(names)}${deeper ? ", maybe others" : ""} (set include_deps: true)`];
  }

  /** With `all`, also those that lead to what was searched under its own name. */
  links(wants: (file: string) => boolean, all = false): string[] {
    const [inside, outside] = [[] as string[], [] as string[]];
    for (const link of this.skipped("link", wants)) {
      const target = this.targetOf(link.file);
      const arrow = `${this.shown(link)} → ${target === undefined ? linkTarget(link.file) : this.workspace.display(target)}`;
      if (target === undefined) outside.push(arrow);
      else if (all || !this.wasSearched(target) || !(link.isFolder || wants(target))) inside.push(arrow);
    }
    return [
      ...(inside.length > 0 ? [`links: ${someOf(inside)} (give one as path)`] : []),
      ...(outside.length > 0 ? [`links out of the workspace: ${someOf(outside)} (use a command)`] : []),
    ];
  }

  secrets(wants: (file: string) => boolean): string[] {
    const isSecret = this.workspace.secretTest();
    const names = this.entries
      .filter(({ file, isFolder }) => !isFolder && isSecret(file) && wants(file))
      .map((entry) => this.shown(entry));
    return names.length > 0 ? [`may hold secrets: ${someOf(names)} (read_file asks the user)`] : [];
  }

  private skipped(why: SurveyEntry["skipped"], wants: (file: string) => boolean): SurveyEntry[] {
    return this.entries.filter(({ file, isFolder, skipped }) => skipped === why && (isFolder || wants(file)));
  }

  private shown({ file, isFolder }: SurveyEntry): string {
    return this.workspace.display(file) + (isFolder ? "/" : "");
  }

  private targetOf(link: string): string | undefined {
    try {
      return this.workspace.canonical(this.workspace.resolve(link, "read"));
    } catch {
      return undefined;
    }
  }

  private wasSearched(target: string): boolean {
    const holds = (folder: string): boolean => pathWithin(folder, target) !== undefined;
    const isIgnored = this.entries.some(({ file, skipped }) => skipped === "ignored" && holds(file));
    return !isIgnored && this.scopes.some(({ folder }) => holds(folder));
  }
}

/** A result, and under it one line for all that it leaves out. */
export function withGaps(text: string, gaps: readonly string[], title = "Not searched"): string {
  return gaps.length > 0 ? `${text}\n[${title}. ${gaps.join("; ")}]` : text;
}
